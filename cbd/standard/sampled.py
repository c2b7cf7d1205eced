"""Blocks that act at ticks and hold between them, so that they depend on dt by definition."""

from cbd.blocks import Age, Delay, Sample, Wire
from cbd.blocks.ticks import ROUNDING
from cbd.build.composites import block
from cbd.build.diagram import Diagram
from cbd.build.functions import add_at, broadcast_to, clip, fmod, rint, stack, where
from cbd.build.signals import Signal, Value, at_rest
from cbd.core.errors import DiagramError


@block(icon="derivator")
def derivator(u: Signal, initial: Value = 0) -> Signal:
    """y[0] = initial, y[k] = (u[k] - u[k - 1]) / dt"""
    d = u.diagram
    last = d.put(Delay(), u, at_rest(u), name="last")
    return where(d.put(Age()) == 0, initial, (u - last) / d.dt).through(Sample())


def is_due(d: Diagram, period: Value) -> Signal:
    """Whether a period starts at this tick."""
    ticks = rint(period / d.dt)
    whole = (ticks >= 1) & (abs(ticks * d.dt - period) <= ROUNDING * ticks * d.dt)
    d.check(whole, "its period must be a whole number of ticks. Choose a dt that divides it.")
    return fmod(d.put(Age()), ticks) == 0


@block(icon="sample_and_hold")
def sample_and_hold(u: Signal, period: Value | None = None) -> Signal:
    """u as it was at the start of this period: by default, at the last tick."""
    d = u.diagram
    if period is None:
        return u.through(Sample())
    held = d.delay("held", initial=at_rest(u))
    y = where(is_due(d, period), u, held).through(Sample())
    held.next = y
    return y


@block(icon="rate_limiter")
def rate_limiter(u: Signal, rising: Value = 1, falling: Value | None = None) -> Signal:
    """y starts at u and follows it, no faster than these rates. Both are above 0."""
    d = u.diagram
    last = d.delay("last", initial=u)
    down = d.dt * (rising if falling is None else falling)
    up = d.dt * rising
    d.check((down > 0) & (up > 0), "both of its rates must be above 0.")
    y = clip(u, last - down, last + up).through(Sample())
    last.next = y
    return y


@block(icon="delay_by")
def delay_by(u: Signal, ticks: int = 1, initial: Value = 0) -> Signal:
    """y[k] = u[k - ticks], and `initial` before that."""
    if not isinstance(ticks, int) or ticks < 1:
        raise DiagramError(f"delay_by takes a whole number of ticks above 0, not {ticks!r}.")
    d = u.diagram
    shape = u.node.shape or ()
    ring = d.delay("ring", initial=broadcast_to(d.signal_of(initial), (ticks, *shape)))
    place = fmod(d.put(Age()), ticks)
    y = ring[place]
    # This is ring[place] = u: take the old value away, and then add the new one.
    ring.next = add_at(ring, stack([place, place]), stack([-y, u.through(Wire(shape))]))
    return y
