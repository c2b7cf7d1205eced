"""Sweep: what the members of a sweep recorded."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cbd.blocks import Array
from cbd.graph import choices
from cbd.trace import Happening, Trace


class Part(NamedTuple):
    """The trace of one member, or of several that ran in lanes."""

    members: slice
    trace: Trace
    error: Exception | None = None
    lanes: bool = False


class Sweep(Mapping[str, Array]):
    """`sweep["y"]` has the members' axes, and then one for the steps unless `final_only`.

    After a member's last row, and for all that is final of one that failed, there is NaN.
    """

    def __init__(
        self,
        members: dict[str, Array],
        shape: tuple[int, ...],
        parts: Sequence[Part],
        final_only: bool,
    ) -> None:
        self.shape, self._final_only = shape, final_only
        self.parameters = {name: x.reshape(shape + x.shape[1:]) for name, x in members.items()}
        self.errors: dict[tuple[int, ...], Exception] = {}
        self.events: dict[tuple[int, ...], list[Happening]] = {}
        self.time = np.empty(0)  # of the rows; a member that ends between ticks has its own last
        self.end = np.full(shape, np.nan)  # the time of each member's last row
        self.final: dict[str, Array] = {}
        self._signals: dict[str, Array] = {}  # steps by members, which is how lanes record them
        self._gather(parts)

    def __getitem__(self, name: str) -> Array:
        if name not in self._signals:
            raise KeyError(f'"{name}" was not recorded; ask with record=.{choices(name, self)}')
        table = self._signals[name]
        table = np.moveaxis(
            table.reshape(len(table), *self.shape, *table.shape[2:]), 0, len(self.shape)
        )
        return table.squeeze(len(self.shape)) if self._final_only else table

    def __iter__(self) -> Iterator[str]:
        return iter(self._signals)

    def __len__(self) -> int:
        return len(self._signals)

    def __repr__(self) -> str:
        title = f"Sweep of {', '.join(self.parameters)}, of shape {self.shape}"
        lines = [f"<{title}: {len(self.errors)} failed>"]
        return "\n".join(lines + [f"{at}: {error}" for at, error in [*self.errors.items()][:5]])

    def _gather(self, parts: Sequence[Part]) -> None:
        count, longest = self.end.size, max((part.trace for part in parts), key=lambda t: t.steps)
        self.time, rows = longest.time, 1 if self._final_only else longest.steps
        for members, trace, error, lanes in parts:
            width, at = members.stop - members.start, np.unravel_index(members.start, self.shape)
            index = tuple(map(int, at))
            if error:
                self.errors[index] = error
            if trace.events:
                self.events[index] = trace.events
            self.end.flat[members] = trace.time[-1] if trace.steps else np.nan
            for name, values in trace.items():
                values = per_member(values, 1, width, lanes)[
                    : 0 if error and self._final_only else None
                ]
                if name not in self._signals:
                    self._signals[name] = np.empty((rows, count, *values.shape[2:]))
                self._signals[name][: len(values), members] = values
                self._signals[name][len(values) :, members] = np.nan
            for name, value in trace.final.items():
                value = per_member(np.asarray(value), 0, width, lanes)
                if name not in self.final:
                    self.final[name] = np.full(self.shape + value.shape[1:], np.nan)
                self.final[name].reshape(count, *value.shape[1:])[members] = (
                    np.nan if error else value
                )


def per_member(values: Array, axis: int, width: int, lanes: bool) -> Array:
    """With an axis for the members. In lanes, what no swept value reaches has stayed a scalar."""
    return values[..., :width] if lanes and values.ndim > axis else np.expand_dims(values, axis)
