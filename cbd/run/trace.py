"""Trace: what a run recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cbd.backends.layout import Layout
from cbd.blocks import Array
from cbd.build.elements import element_name, element_names, shape_among
from cbd.build.naming import name_in_trace
from cbd.build.signals import Signal
from cbd.core.errors import choices
from cbd.lazy import html
from cbd.run.events import EventRecord
from cbd.run.recipe import Recipe
from cbd.run.states import FinalState

SHOWN = 20  # rows


class Trace(Mapping[str, Array]):
    """`trace["y"]` has one row for each step, at the times in `trace.time`.

    With `record=True` it lists each of the user's blocks. What is inside a library block is not
    listed, but can still be asked for, as in `trace["pid/integral"]`.
    """

    # Files and pictures are the work of the outer packages, which give it these methods.
    to_csv: ClassVar[Callable[..., None]]
    plot: ClassVar[Callable[..., Any]]
    recipe: Recipe | None = None  # how it was run, which a pickle does not keep

    def __init__(
        self,
        layout: Layout[str],
        rows: Array,
        listed: Sequence[str],
        backend: str,
        recipe: Recipe | None = None,
        **makers: Callable[[], Any],
    ) -> None:
        """`makers` give `time`, `final` and `events`, so that only those asked for cost time."""
        self._layout = layout
        self.rows = rows
        self._listed = listed
        self._makers = makers
        self.steps = len(rows)
        self.backend = backend  # the one that ran the last step
        self.recipe = recipe

    def __getitem__(self, name: str | Signal) -> Array:
        if isinstance(name, Signal):
            name = name_in_trace(name)
        if name in self._layout.shapes:
            return self._layout.view(self.rows, name)
        if shape := shape_among(name, self._layout.shapes):
            columns = [self[element] for element in element_names(name, shape)]
            return np.stack(columns, axis=1).reshape(self.steps, *shape)
        raise KeyError(f'"{name}" was not recorded; ask with record=.{choices(name, self)}')

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def with_rows(self, rows: Array, time: Array) -> "Trace":
        """The same run, seen at other times."""
        makers = self._makers | {"time": time.copy}
        return Trace(self._layout, rows, self._listed, self.backend, self.recipe, **makers)

    @property
    def recorded(self) -> list[str]:
        """Every name that it knows, with those inside library blocks."""
        return list(self._layout.shapes)

    @cached_property
    def time(self) -> Array:
        """The time of each row."""
        return np.asarray(self._makers["time"]())

    @cached_property
    def final(self) -> FinalState:
        """Each Delay after its last update, and each Integrator at the last sample."""
        final: FinalState = self._makers["final"]()
        return final

    @cached_property
    def events(self) -> list[EventRecord]:
        """Each event that fired, in order, with its `name`, `time` and `states`."""
        return list(self._makers["events"]())

    @property
    def later_events(self) -> Callable[[], list[Any]]:
        """A function that lists the events, and does not keep the rows alive."""
        return self._makers.get("events") or self.events.copy

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the numbers, and none of the program."""
        made = {"time": self.time, "final": self.final, "events": self.events}
        return vars(self) | made | {"_makers": {}, "recipe": None}

    def columns(self) -> dict[str, Array]:
        """A column for `time`, and one for each number recorded: y, or y[0], y[1] and so on."""
        table = {"time": self.time}
        for name, values in self.items():
            for at in np.ndindex(values.shape[1:]):
                title = element_name(name, at)
                if title in table:
                    title += " (signal)"
                table[title] = values[:, *at]
        return table

    def to_pandas(self) -> Any:
        """A DataFrame of `columns`, with the time as its index. It needs pandas."""
        import pandas

        return pandas.DataFrame(self.columns()).set_index("time")

    def _cells(self) -> list[tuple[str, ...]]:
        """A table, without its middle if it is long."""
        shown = list(range(min(self.steps, SHOWN)))
        if self.steps > SHOWN:
            shown[SHOWN // 2 :] = range(self.steps - SHOWN // 2, self.steps)
        columns = [["step", *map(str, shown)], ["time", *(f"{t:.10g}" for t in self.time[shown])]]
        columns += [[name, *map(cell, values[shown])] for name, values in self.items()]
        rows = list(zip(*columns, strict=True))
        if self.steps > SHOWN:
            rows.insert(SHOWN // 2 + 1, ("...", *[""] * (len(columns) - 1)))
        return rows

    def _repr_html_(self) -> str:
        head, *body = ([html.escape(text) for text in row] for row in self._cells())
        rows = ["<th>" + "<th>".join(head), *("<td>" + "<td>".join(row) for row in body)]
        return "<table><tr>" + "<tr>".join(rows) + "</table>"

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
        lines += [f"{name} at t = {time:.10g}" for name, time in self.events[:SHOWN]]
        if len(self.events) > SHOWN:
            lines.append(f"and {len(self.events) - SHOWN} more events")
        if not self and not self.events:
            lines.append("No signal was recorded. Add a d.output, or run with record=True.")
        return "\n".join(lines)


def cell(value: Any) -> str:
    if value.ndim == 0:
        return f"{value:.6g}"
    if value.size > 16:
        return f"[{' '.join(map(cell, value.flat[:4]))} ... {'x'.join(map(str, value.shape))}]"
    return f"[{' '.join(map(cell, value))}]"
