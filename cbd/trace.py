"""Trace: what a run recorded."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.graph import choices
from cbd.program import Program

SHOWN = 20  # rows


class Trace(Mapping[str, Array]):
    """`trace["y"]` has one row for each step, at the times in `trace.time`."""

    def __init__(
        self,
        program: Program,
        rows: Array,
        state: Array | None,
        dt: float,
        ends: Mapping[int, float],
        backend: str,
    ) -> None:
        self._row, self._layout = program.row, program.state
        self._rows, self._state, self._dt, self._ends = rows, state, dt, dict(ends)
        self.steps = len(rows)
        self.backend = backend  # the one that ran the last step

    def __getitem__(self, name: str) -> Array:
        if name not in self._row.shapes:
            raise KeyError(f'"{name}" was not recorded; ask with record=.{choices(name, self)}')
        return self._row.view(self._rows, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._row.shapes)

    def __len__(self) -> int:
        return len(self._row.shapes)

    @cached_property
    def time(self) -> Array:
        return times(0, self.steps, self._dt, self._ends)

    @cached_property
    def final(self) -> dict[str, Any]:
        """Each named Delay, after its last update."""
        if self._state is None:
            return {}
        state, layout = self._state.copy(), self._layout
        return {node.path: layout.view(state, node)[()] for node in layout.shapes if node.name}

    def __repr__(self) -> str:
        """A table, without its middle if it is long."""
        shown = list(range(min(self.steps, SHOWN)))
        if self.steps > SHOWN:
            shown[SHOWN // 2 :] = range(self.steps - SHOWN // 2, self.steps)
        columns = [["step", *map(str, shown)], ["time", *(f"{t:.10g}" for t in self.time[shown])]]
        columns += [[name, *map(cell, values[shown])] for name, values in self.items()]
        widths = [max(map(len, column)) for column in columns]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
        if self.steps > SHOWN:
            lines.insert(SHOWN // 2 + 1, "...".rjust(widths[0]))
        return "\n".join(lines)


def times(first: int, count: int, dt: float, ends: Mapping[int, float]) -> Array:
    """Tick k is at k * dt, but a tick at which a run ended is at exactly its `until`."""
    result = np.arange(first, first + count, dtype=np.float64)
    result *= dt
    for tick, time in ends.items():
        if first <= tick < first + count:
            result[tick - first] = time
    return result


def cell(value: Any) -> str:
    if value.ndim == 0:
        return f"{value:.6g}"
    if value.size > 16:
        return f"[{' '.join(map(cell, value.flat[:4]))} ... {'x'.join(map(str, value.shape))}]"
    return f"[{' '.join(map(cell, value))}]"
