"""The times of a run's rows."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from cbd.blocks import Array


class Chunk(NamedTuple):
    """Some steps that a back end runs in one call."""

    tick: int  # that of the first step
    steps: int
    span: float  # the time from each step back to the one before
    off_tick: float | None = None  # for a lone step that is not on a tick, its time


class Timeline:
    """Tick k is at k * dt. Only the exceptions are stored, so a long run takes no memory here."""

    def __init__(self, dt: float, chosen: Array | None = None) -> None:
        self.dt = dt
        self.chosen = chosen  # the time of every tick, if they are not evenly spaced
        self.ends: list[tuple[int, float]] = []  # ticks at exactly the `until` of a run, in order
        self.extras: list[tuple[int, float]] = []  # the rows that are no ticks, in order

    def end_at(self, tick: int, time: float) -> None:
        """Put a tick that is still to come at exactly this time."""
        self.ends[bisect_left(self.ends, (tick,)) :] = [(tick, time)]

    def add_extra(self, row: int, time: float) -> None:
        self.extras[bisect_left(self.extras, (row,)) :] = [(row, time)]

    def time_of(self, tick: int) -> float:
        if self.chosen is not None:
            return float(self.chosen[tick])
        moved = between(self.ends, tick, tick + 1)
        return moved[0][1] if moved else tick * self.dt

    def ticks(self, first: int, count: int) -> Array:
        if self.chosen is not None:
            return self.chosen[first : first + count].copy()
        times = np.arange(first, first + count, dtype=np.float64)
        times *= self.dt
        for tick, time in between(self.ends, first, first + count):
            times[tick - first] = time
        return times

    def rows(self, rows: int, ticks: int, kept: int) -> Array:
        """The times of the last `kept` rows, when this many `rows` and `ticks` were done."""
        first = rows - kept
        extras = between(self.extras, first, rows)
        count = kept - len(extras)
        times = self.ticks(ticks - count, count)
        if not extras:
            return times
        places = [row - first - earlier for earlier, (row, _) in enumerate(extras)]
        return np.insert(times, places, [time for _, time in extras])


def between(entries: list[tuple[int, float]], start: int, stop: int) -> list[tuple[int, float]]:
    return entries[bisect_left(entries, (start,)) : bisect_left(entries, (stop,))]
