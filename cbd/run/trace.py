"""Trace: what a run recorded."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np

from cbd.backends.program import Program
from cbd.blocks import Array
from cbd.build.elements import element_name, element_names, shape_among
from cbd.core.errors import choices

SHOWN = 20  # rows


class Happening(NamedTuple):
    """An event in a trace."""

    name: str
    time: float


class Trace(Mapping[str, Array]):
    """`trace["y"]` has one row for each step, at the times in `trace.time`."""

    def __init__(
        self,
        program: Program,
        rows: Array,
        state: Array | None,
        times: Callable[[], Array],
        events: Sequence[Happening],
        backend: str,
    ) -> None:
        self._row, self._layout, self._delays = program.row, program.state, program.finals
        self._rows, self._state, self._times = rows, state, times
        self.steps = len(rows)
        self.events = list(events)
        self.backend = backend  # the one that ran the last step

    def __getitem__(self, name: str) -> Array:
        if name not in self._row.shapes:
            if shape := shape_among(name, self._row.shapes):
                columns = [self[element] for element in element_names(name, shape)]
                return np.stack(columns, axis=1).reshape(self.steps, *shape)
            raise KeyError(f'"{name}" was not recorded; ask with record=.{choices(name, self)}')
        return self._row.view(self._rows, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._row.shapes)

    def __len__(self) -> int:
        return len(self._row.shapes)

    @cached_property
    def time(self) -> Array:
        return self._times()

    @cached_property
    def final(self) -> dict[str, Any]:
        """Each Delay after its last update, and each Integrator at the last sample."""
        if self._state is None:
            return {}
        state, layout = self._state.copy(), self._layout
        return {path: layout.view(state, node)[()] for path, node in self._delays.items()}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the numbers, and none of the program."""
        program = {"_layout": None, "_delays": None, "_state": None, "_times": None}
        return vars(self) | {"time": self.time, "final": self.final} | program

    def columns(self) -> dict[str, Array]:
        """A column for `time`, and one for each number recorded: y, or y[0], y[1] and so on."""
        table = {"time": self.time}
        for name, values in self.items():
            for at in np.ndindex(values.shape[1:]):
                title = element_name(name, at)
                table[title + " (signal)" * (title in table)] = values[(slice(None), *at)]
        return table

    def to_pandas(self) -> Any:
        """A DataFrame of `columns`, with the time as its index. It needs pandas."""
        import pandas

        return pandas.DataFrame(self.columns()).set_index("time")

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        from cbd.formats.tables import write_table

        table = self.columns()
        write_table(path, list(table), zip(*table.values(), strict=True))

    def plot(self, *names: str, path: str | os.PathLike[str] | None = None, ax: Any = None) -> Any:
        """Plot signals, by default all, against time: to a file, on `ax`, or in a pyplot figure."""
        from cbd.drawing.plotting import plot_trace

        signals = {name: self[name] for name in names or self}
        return plot_trace(self.time, signals, self.events, path, ax)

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
        head, *body = ([escape(text) for text in row] for row in self._cells())
        rows = ["<th>" + "<th>".join(head), *("<td>" + "<td>".join(row) for row in body)]
        return "<table><tr>" + "<tr>".join(rows) + "</table>"

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
        lines += [f"{name} at t = {time:.10g}" for name, time in self.events[:SHOWN]]
        if len(self.events) > SHOWN:
            lines.append(f"and {len(self.events) - SHOWN} more events")
        return "\n".join(lines)


def cell(value: Any) -> str:
    if value.ndim == 0:
        return f"{value:.6g}"
    if value.size > 16:
        return f"[{' '.join(map(cell, value.flat[:4]))} ... {'x'.join(map(str, value.shape))}]"
    return f"[{' '.join(map(cell, value))}]"
