"""Hard stops, play and dead time, which the solver's switches and events make exact."""

from math import inf

from cbd.blocks import Hold, Piecewise, TransportDelay, Turning
from cbd.build.composites import block
from cbd.build.functions import broadcast_to, clip, maximum, where
from cbd.build.signals import Signal, Value

AT_REST = 1e-9  # a rebound is dropped if it is this small relative to the time or the position


@block(icon="motion")
def motion(
    acceleration: Signal,
    position: Value = 0,
    speed: Value = 0,
    low: Value | None = None,
    high: Value | None = None,
    restitution: Value = 0,
) -> tuple[Signal, Signal]:
    """The position and the speed of a body between hard stops. Each impact is an event.

    Parameters
    ----------
    acceleration
        The force on the body, over its mass.
    position, speed
        At the start.
    low, high
        The positions of the stops, if it has them.
    restitution
        It leaves a stop at this fraction of the speed at which it hit. In the end it comes to rest
        there exactly, until its acceleration points away.
    """
    d = acceleration.diagram
    restitution = d.signal_of(restitution)
    d.check((restitution >= 0) & (restitution <= 1), "its restitution must be from 0 to 1.")
    x = d.integrator("position", position, low, high)
    # On a stop, the speed is itself limited to 0, so it stays there until it is pulled away.
    least = None if low is None else where((x <= low).through(Piecewise()), 0, -inf)
    most = None if high is None else where((x >= high).through(Piecewise()), 0, inf)
    v = d.integrator("speed", None, least, most)
    stops = {name: stop for name, stop in (("low", low), ("high", high)) if stop is not None}
    start = d.signal_of(speed)
    for name, stop in stops.items():
        away = 1 if name == "low" else -1
        stop = d.signal_of(stop)
        hits_at_once = ((position - stop) * away <= 0) & (start * away < 0)
        start = where(hits_at_once, -restitution * start, start)
        rebound = -restitution * v
        pressing = maximum(-away * acceleration, 0)
        brief = abs(rebound) <= AT_REST * pressing * d.time
        shallow = rebound * rebound <= AT_REST * pressing * abs(stop)
        d.event(name, x - stop, -away, reset={x: stop, v: where(brief | shallow, 0, rebound)})
    v.initial = start
    v.derivative = acceleration
    x.derivative = v
    return x, v


@block(icon="backlash")
def backlash(u: Signal, width: Value) -> Signal:
    """It starts at u, and follows once u is half the width away."""
    d = u.diagram
    half = d.signal_of(width) / 2
    d.check(half >= 0, "its width must be 0 or more.")
    memory = d.put(Hold(u))
    turning = u.through(Turning())
    y = clip(memory, turning - half, turning + half)
    memory.next = y
    return y


@block(icon="transport_delay")
def transport_delay(u: Signal, delay: Value, initial: Value = 0) -> Signal:
    """u(t - delay) in continuous time, jumps included, and `initial` until then."""
    d = u.diagram
    initial = d.signal_of(initial)
    if u.node.shape:
        initial = broadcast_to(initial, u.shape)
    return d.put(TransportDelay(), u, initial, delay)
