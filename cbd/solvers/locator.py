"""The locator: whether a step crossed a switching surface, and if so, when it first did."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from cbd.build.signals import Signal
from cbd.rewrite.control_flow import repeat
from cbd.solvers.controller import finest_step
from cbd.solvers.memory import Switches
from cbd.solvers.system import HUGE, Reading
from cbd.solvers.vectors import (
    Vector,
    all_of,
    ceil,
    clip,
    finite_or,
    floor,
    maximum,
    minimum,
    not_,
    sign,
    sqrt,
    where,
)
from cbd.solvers.wiring import Wiring

PROBES = (0.38, 0.71)  # where in a step to look; not symmetric, so not fooled by symmetry
PATIENCE = 9  # rounds, after which every fourth halves the bracket, so that it is sure to end

# Distances from a pole, such as that of tan, in units of the finest step.
NEAR_POLE = 2**10  # from here the solver leaps over it
LEAP = 2**15  # by this much
TOO_NEAR_POLE = 2**7  # no step may end so near, unless it started nearly as near


class Bounds(NamedTuple):
    """What each surface's value must stay between."""

    low: Vector
    high: Vector

    def crossed(self, value: Vector) -> Vector:
        """1 above, -1 below, and otherwise 0."""
        return Vector((value > self.high) - (value < self.low))


def bounds_of(wiring: Wiring, side: Vector) -> Bounds:
    """The range of each signal in which its frozen side is the true one."""
    low = where(wiring.is_stairs, floor(side), where(side < 0, -2 * HUGE, 0))
    high = where(wiring.is_stairs, ceil(side), where(side > 0, 2 * HUGE, 0))
    return Bounds(low, high)


def bounds_for_step(
    wiring: Wiring,
    switches: Switches,
    end: Reading,
    drift: Vector,
    leeway: Vector | None,
    ignored: Vector,
) -> tuple[Bounds, Vector]:
    """The bounds that each value must leave to have crossed, and the noise allowed for in them.

    They are widened by rounding errors, and to take in the value at the step's start. `leeway`
    moves the surface itself, so that a value cannot creep through it step by step.
    """
    start = switches.reading
    low, high = bounds_of(wiring, switches.side)
    if leeway is not None:
        low = low - leeway
        high = high + leeway
    noise = maximum(start.noise, end.noise) + where(switches.sliding, 0, drift)
    low = minimum(where(switches.sliding, 0, low), start.value)
    high = maximum(where(switches.sliding, 1, high), start.value)
    noise = where(ignored, 4 * HUGE, noise)
    return Bounds(low - noise, high + noise), noise


def arrivals(
    wiring: Wiring,
    switches: Switches,
    end: Reading,
    size: Signal,
    finest: Signal,
    leeway: Vector | None,
) -> Vector:
    """Crossings at a step's very end, which its bounds cannot show: 1 upward, or -1 downward."""
    low, high = bounds_of(wiring, switches.side)
    margin = end.noise + abs(end.rate) * finest
    has_speed = abs(end.rate) * size > end.rate_noise * size + end.noise * 16  # or it only touches
    up = has_speed & (end.rate > 0) & (abs(end.value - high) <= margin)
    down = has_speed & (end.rate < 0) & (abs(end.value - low) <= margin)
    if leeway is not None:
        # An event's signal may creep past within its leeway and stay there, as in an empty tank.
        has_stopped = wiring.is_event & (leeway == 0) & (end.rate == 0)
        has_stopped = has_stopped & not_(switches.sliding.any())
        up = up | (has_stopped & (end.value > high + margin))
        down = down | (has_stopped & (end.value < low - margin))
    return Vector((up - down) * ~switches.sliding)


def toward_pole(start: Reading, end: Reading, finest: Signal) -> tuple[Any, Any]:
    """Whether a step rushed at a value's pole, and whether rounding is about to blur its sign."""
    before = abs(start.value / start.rate)  # about the time that is left until the pole
    now = abs(end.value / end.rate)
    grows = (abs(end.value) > abs(start.value)) & (abs(start.value) > start.noise * 64)
    rushed = grows & (now * 8 < before) & (now < TOO_NEAR_POLE * finest)
    near = grows & (now < before) & (now < NEAR_POLE * finest)
    return rushed.any(), near.any()


def bend_ratios(
    switches: Switches,
    probes: list[Vector],
    end: Reading,
    bounds: Bounds,
    noise: Vector,
    size: Signal,
) -> Vector:
    """Above 1 if a value strays so far from its chord that it might have crossed and come back.

    One that only rises, or only falls, may stray by half its change. One that turns may stray by a
    quarter of its distance from the surface.
    """
    start = switches.reading
    chord = end.value - start.value
    strays = [abs(x - start.value - chord * s) for x, s in zip(probes, PROBES, strict=True)]
    way = sign(chord)
    turns = (start.rate * way < -start.rate_noise) | (end.rate * way < -end.rate_noise)
    room_below = minimum(start.value, end.value) - bounds.low
    room_above = bounds.high - maximum(start.value, end.value)
    nearest = minimum(room_below, room_above)  # negative if it has crossed
    # By Fritsch and Carlson's rule, a cubic with such end slopes is nearly flat somewhere.
    a = abs(start.rate) * size
    b = abs(end.rate) * size
    flattens = a + b - sqrt(a * b) > abs(chord) * 2.5 + noise
    turns = turns | (flattens & ((nearest < 0) | (minimum(a, b) > abs(chord))))
    fraction = where(switches.sliding, 0.2, ~turns * 0.5)
    room = maximum(abs(chord) * fraction, nearest * 0.25) + noise * 2 + 1e-300
    ratios: Vector = minimum(HUGE, reduce(maximum, strays) / room)
    return ratios


class Bracket(NamedTuple):
    """Nothing is crossed at the time `early`, and something is at `late`."""

    early: Any
    late: Any
    before: Vector  # the surfaces' values at those two times
    after: Vector
    bias: Any = 1.0  # the weight of the early end against the late one
    moved: Any = 0.0  # 1 if the late end was the last to move, and -1 if the early one was
    rounds: Any = 0.0


def locate(
    wanted: Signal,
    bracket: Bracket,
    bounds: Bounds,
    dt: Signal,
    values_at: Callable[[Signal], Vector],
) -> Bracket:
    """Narrow a bracket down to the earliest crossing, by the Illinois method.

    Each round draws a straight line through the two ends, and tries the earliest time at which one
    of those lines crosses. An end that keeps its place is given less weight, so that it moves too.
    """

    def is_wide(b: Bracket) -> Signal:
        wide: Signal = b.late - b.early > finest_step(b.late, dt)
        return wide

    def narrower(b: Bracket) -> tuple[Bracket, Signal]:
        finest = finest_step(b.late, dt)
        edge = where(b.after < bounds.low, bounds.low, bounds.high)
        ahead = abs(edge - b.before) * b.bias
        fractions = where(bounds.crossed(b.after), ahead / (ahead + abs(b.after - edge)), 1)
        halves = b.rounds >= PATIENCE
        fraction = where(halves, 0.5, finite_or(fractions, 0.5).min(1))
        t = clip(b.early + fraction * (b.late - b.early), b.early + finest / 2, b.late - finest / 2)
        values = values_at(t)
        hit = abs(bounds.crossed(values)).any()
        moved = 2 * hit - 1
        b = Bracket(
            early=where(hit, b.early, t),
            late=where(hit, t, b.late),
            before=where(hit, b.before, values),
            after=where(hit, values, b.after),
            bias=where(moved == b.moved, b.bias * where(hit, 0.5, 2), 1),
            moved=moved,
            rounds=where(halves, PATIENCE - 3, b.rounds + 1),  # three more before it halves again
        )
        return b, is_wide(b)

    return repeat("locator", all_of(wanted, is_wide(bracket)), bracket, narrower)


def exact_time(bracket: Bracket, bounds: Bounds, noise: Vector, start: Signal, dt: Signal) -> Any:
    """A crossing shows only beyond the noise, so look back from there to the surface itself."""
    way = bounds.crossed(bracket.after)
    beyond = where(way < 0, bounds.low - bracket.after, bracket.after - bounds.high) + noise
    fractions = where(way, finite_or(beyond / abs(bracket.after - bracket.before), 0), HUGE)
    back = fractions.min(HUGE) * (bracket.late - bracket.early)
    back = minimum(back, 8 * finest_step(bracket.late, dt))
    return maximum(bracket.late - back, (start + bracket.late) / 2)
