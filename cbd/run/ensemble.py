"""Sweep: what the members of a sweep recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cbd.blocks import Array
from cbd.core.errors import choices
from cbd.run.events import EventRecord
from cbd.run.states import FinalState
from cbd.run.trace import Trace


class Part(NamedTuple):
    """The trace of one member, or of several that ran in lanes."""

    members: slice
    trace: Trace
    error: Exception | None = None
    lanes: bool = False


class Sweep(Mapping[str, Array]):
    """`sweep["y"]` has the members' axes, and then one for the steps unless `final_only`.

    After a member's last row, and for all that is final of one that failed, there is NaN.
    If dt is swept, the members' rows are at different times, so `time` has their axes too.
    """

    plot: ClassVar[Callable[..., Any]]  # the drawing package gives it

    def __init__(
        self, members: dict[str, Array], shape: tuple[int, ...], final_only: bool, own_times: bool
    ) -> None:
        self.shape = shape
        self.final_only = final_only
        self._own_times = own_times
        self.parameters = {name: x.reshape(shape + x.shape[1:]) for name, x in members.items()}
        self.errors: dict[tuple[int, ...], Exception] = {}
        self._logs: list[tuple[slice, Callable[[], list[Any]], bool]] = []
        self.time = np.empty(0)  # of the rows; a member that ends between ticks has its own last
        self.end = np.full(shape, np.nan)  # the time of each member's last row
        self._last_rows = np.full(self.end.size, -1)  # or -1 for a member that has none
        self.final = FinalState()
        self._listed: list[str] = []
        self._signals: dict[str, Array] = {}  # steps by members, which is how lanes record them

    def _table(self, name: str) -> Array:
        if name not in self._signals:
            raise KeyError(f'"{name}" was not recorded; ask with record=.{choices(name, self)}')
        return self._signals[name]

    def last(self, name: str) -> Array:
        """A signal in each member's last row, or NaN for a member that failed."""
        table = self._table(name)
        values = np.full(table.shape[1:], np.nan)
        members = np.flatnonzero(self._last_rows >= 0)
        values[members] = table[self._last_rows[members], members]
        return values.reshape(self.shape + table.shape[2:])

    def __getitem__(self, name: str) -> Array:
        table = self._table(name)
        table = np.moveaxis(
            table.reshape(len(table), *self.shape, *table.shape[2:]), 0, len(self.shape)
        )
        return table.squeeze(len(self.shape)) if self.final_only else table

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    @cached_property
    def events(self) -> dict[tuple[int, ...], list[EventRecord]]:
        """By member's index, for those that had any."""
        found = {}
        for members, listed, lanes in self._logs:
            each = listed() if lanes else [listed()]
            for member, events in zip(range(members.start, members.stop), each, strict=False):
                found[member] = events  # in the place of any from lanes that dropped it
        return {self._index(member): events for member, events in sorted(found.items()) if events}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"events": self.events, "_logs": []}

    def _index(self, member: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(member, self.shape)))

    def __repr__(self) -> str:
        title = f"Sweep of {', '.join(self.parameters)}, of shape {self.shape}"
        lines = [f"<{title}: {len(self.errors)} failed>"]
        return "\n".join(lines + [f"{at}: {error}" for at, error in [*self.errors.items()][:5]])

    def gather(self, parts: Sequence[Part]) -> None:
        """Take in the members' traces. Of two for one member, the later counts."""
        longest = max(parts, key=lambda part: part.trace.steps)
        self.time = longest.trace.time
        count = self.end.size
        rows = 1 if self.final_only else longest.trace.steps
        if self._own_times:
            self.time = np.full((*self.shape, rows), np.nan)
        self._listed = list(longest.trace)
        for name in longest.trace.recorded:
            values = per_member(longest.trace[name], 1, longest)
            is_whole = values.shape[:2] == (rows, count)  # then it needs no copy
            self._signals[name] = values if is_whole else np.empty((rows, count, *values.shape[2:]))
        self.final.aliases = longest.trace.final.aliases
        for name, value in longest.trace.final.items():
            self.final[name] = np.full(self.shape + per_member(value, 0, longest).shape[1:], np.nan)
        self._logs = [(x.members, x.trace.later_events, x.lanes) for x in parts]
        for members, _, error, _ in parts:
            if error:
                self.errors[self._index(members.start)] = error
        for part in parts:
            self._copy(part)

    def _copy(self, part: Part) -> None:
        members, trace, error, _ = part
        self.end.reshape(-1)[members] = trace.time[-1] if trace.steps else np.nan
        rows = 0 if error and self.final_only else trace.steps
        self._last_rows[members] = -1 if error else rows - 1
        if self._own_times:
            self.time.reshape(self.end.size, -1)[members, :rows] = trace.time[:rows]
        for name, table in self._signals.items():
            table[:rows, members] = per_member(trace[name][:rows], 1, part)
            table[rows:, members] = np.nan
        for name, table in self.final.items():
            value = np.nan if error else per_member(trace.final[name], 0, part)
            table.reshape(self.end.size, *table.shape[len(self.shape) :])[members] = value


def per_member(values: Array, axis: int, part: Part) -> Array:
    """With an axis for the members."""
    if part.lanes:
        return values[..., : part.members.stop - part.members.start]
    return np.expand_dims(values, axis)
