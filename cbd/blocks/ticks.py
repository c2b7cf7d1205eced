"""Turning times into ticks."""

from math import floor, isclose, isfinite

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
