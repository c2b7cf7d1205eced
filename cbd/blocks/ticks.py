"""Turning times into ticks."""

from collections.abc import Mapping
from math import floor, isclose, isfinite
from typing import NamedTuple

import numpy as np

from cbd.blocks import Array
from cbd.core.errors import DiagramError

ROUNDING = 1e-13  # relative; a few hundred units in the last place


def whole_ticks(time: float, dt: float) -> int | None:
    """The tick that `time` is within rounding of, if any: 3 * 0.3 is a little below 0.9."""
    tick = round(time / dt)
    return tick if isclose(tick * dt, time, rel_tol=ROUNDING) else None


def last_tick(until: float, dt: float) -> int:
    """The last tick that is not past `until`."""
    if not (isfinite(until / dt) and until >= 0):
        raise DiagramError(f"until must be a time of 0 or more, not {until}.")
    tick = whole_ticks(until, dt)
    return floor(until / dt) if tick is None else tick


class Stretch(NamedTuple):
    """Some steps that generated code runs in one call."""

    tick: int  # of the first
    steps: int
    span: float  # the time from each to the one before
    short: float | None = None  # the time of a last step that is no tick


def tick_times(first: int, count: int, dt: float, ends: Mapping[int, float]) -> Array:
    """Tick k is at k * dt, but a tick at which a run ended is at exactly its `until`."""
    result = np.arange(first, first + count, dtype=np.float64)
    result *= dt
    for tick, time in ends.items():
        if first <= tick < first + count:
            result[tick - first] = time
    return result
