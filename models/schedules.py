"""Rates and radii that fall as training goes on."""

import cbd
from cbd import Signal


def falling(name: str, first: float, last: float, horizon: Signal) -> Signal:
    """A value that goes from the parameter `name` to the parameter `final name`."""
    d = horizon.diagram
    return decay(d.parameter(name, first), d.parameter(f"final {name}", last), horizon)


def horizon_of(d: cbd.Diagram) -> Signal:
    """The number of steps over which values fall."""
    return d.parameter("horizon", 1000)


@cbd.block
def decay(first: Signal, last: Signal, steps: Signal) -> Signal:
    """A value that falls from `first` to `last` over this many steps, and then stays there.

    It falls like 1 / t. That never reaches 0, so to a `last` of 0 it falls in a straight line.
    """
    seen = first.diagram.delay("seen", initial=0)  # and not the clock, so that a run can resume
    seen.next = seen + 1
    progress = cbd.minimum(seen / steps, 1)
    is_above_zero = last > 0
    curve = first / (1 + (first / last - 1) * progress)
    line = first * (1 - progress)
    return cbd.where(is_above_zero, curve, line)
