"""The Loop that takes as many solver steps as the error, and any zero crossing, call for."""

from collections.abc import Sequence
from functools import partial, reduce
from math import inf
from operator import or_
from typing import NamedTuple, Protocol

import numpy as np

from cbd.blocks import Guard
from cbd.functions import clip, maximum, minimum, sqrt, where
from cbd.graph import Node
from cbd.rewrite.cones import Body, Vector, largest, or_else
from cbd.rewrite.methods import METHODS, Step, System, mixed
from cbd.signals import Signal, apply

ROUNDS = 10_000  # then the solver pauses, so that the driver can look up
FINEST = 2.0**-49  # step, beside the time: a few units in its last place
PROBES = (0.38, 0.71)  # where in a step to look for crossings; not symmetric, so not fooled by it


class Watched(System, Protocol):
    """A system, with the functions g(t, x) whose zero crossings are events."""

    states: Sequence[Node]
    directions: Sequence[int]

    def levels(self, t: Signal, x: Vector) -> Vector: ...


class Reached(NamedTuple):
    t: Signal
    h: Signal  # the step to try next
    strain: Signal  # the steps that stability held back, less those that it did not
    x: Vector
    before: Vector  # each g at the start of the last step, and at its end
    after: Vector


def crossed(direction: int, before: Signal, after: Signal) -> Signal:
    rising, falling = (before < 0) & (after >= 0), (before > 0) & (after <= 0)
    return {1: rising, -1: falling}[direction] if direction else rising | falling


def integrate(
    f: Watched, method: str, start: Reached, end: Signal, rtol: Signal, atol: Signal
) -> Reached:
    """From `start` toward `end`, stopping just past the first zero crossing."""
    body = Body(end.diagram, method)
    t, h = body.delay("t", start.t), body.delay("h", start.h)
    x = [body.delay(f"{node.path} so far", x) for node, x in zip(f.states, start.x, strict=True)]
    finest = FINEST * t + 1e-300
    then = t + maximum(h, finest)
    then, smallest = where(then >= end - finest, end, then), h <= finest
    if f.directions:
        # Once a step has crossed, its end is moved by halves until it only just does.
        early, late = body.delay("too early", 0), body.delay("late enough", inf)
        searching, pinned = late < inf, late * (1 - FINEST) <= early + 1e-300
        then = where(pinned, late, where(searching, (early + late) / 2, then))
    size = then - t

    # How far each state is from its tolerance, and by how much the step may therefore grow.
    step = METHODS[method](f, t, size, then, x) if x else Step([], None, [], [[]])
    scales = [atol + rtol * maximum(abs(old), abs(new)) for old, new in zip(x, step.x, strict=True)]
    errors = step.error or [0 * new for new in step.x]
    ratios = [largest([abs(e) / s + 0 * s]) for e, s in zip(errors, scales, strict=True)]
    error = or_else(largest([body.constant(0), *ratios]), inf)
    accurate, growth = error <= 1, 0.9 * error ** (-1 / METHODS[method].order)

    accepted = accurate | (smallest & (error < inf))  # a jump in f is passed with the finest step
    found = searched = body.constant(0)
    before: Vector = []
    after: Vector = []
    if f.directions:
        before, after = f.levels(t, x), f.levels(then, step.x)
        bend = or_else(bending(f, t, size, x, step, before, after, atol), inf)
        growth, searched = minimum(growth, 0.9 / sqrt(bend)), searching
        crossing = or_else(reduce(or_, map(crossed, f.directions, before, after)), 0)
        trusted = searching | (accepted & (smallest | (bend <= 1)))
        late.next = where(trusted & crossing, then, late)
        early.next = where(searching, where(crossing, early, then), t)
        found, accepted = pinned, pinned | (trusted & ~crossing & ~searching)
        after = [where(accepted, new, old) for old, new in zip(before, after, strict=True)]

    wanted = size * clip(growth, 0.2, 5)
    h.next = where(searched, h, where(growth >= 1, maximum(h, wanted), wanted))
    t.next = where(accepted, then, t)
    for old, new in zip(x, step.x, strict=True):
        old.next = where(accepted, new, old)

    forced = body.delay("forced steps", 0)
    forced.next = where(smallest & ~accurate & ~searched, forced + 1, where(accepted, 0, forced))
    stuck = forced.next > 3
    describe = partial(too_fast, f.states)
    verdict = apply(Guard(describe, 1 + 2 * len(x)), ~stuck, t, *step.x, *ratios)

    strain = body.delay("strain", 0)
    strain.next = strained(strain, step, size, scales) if method == "auto" and x else 0
    done = (accepted & (then >= end)) | found | stuck | (strain.next > patience(f))
    results = [verdict * t.next, h.next, strain.next, *(verdict * old.next for old in x)]
    t, h, strain, *rest = body.repeat(ROUNDS, done, [*results, *before, *after])
    middle = len(x) + len(before)
    return Reached(t, h, strain, rest[: len(x)], rest[len(x) : middle], rest[middle:])


def bending(
    f: Watched,
    t: Signal,
    h: Signal,
    x: Vector,
    step: Step,
    before: Vector,
    after: Vector,
    atol: Signal,
) -> Signal:
    """Above 1 if some g strays so far from a straight line that it might cross 0 and come back."""
    ends = [x, step.x, step.slopes[0], f.slope(t + h, step.x)]
    strays = []
    for s in PROBES:
        blend = s * s * (3 - 2 * s)  # Hermite's cubic
        inside = mixed([1 - blend, blend, h * (s * (1 - s) ** 2), h * (s * s * (s - 1))], ends)
        for g, g0, g1 in zip(f.levels(t + s * h, inside), before, after, strict=True):
            strays.append(abs(g - g0 - s * (g1 - g0)) / (0.1 * maximum(abs(g0), abs(g1)) + atol))
    return largest(strays)


def strained(strain: Signal, step: Step, h: Signal, scales: Vector) -> Signal:
    """The last two stages are at one time, so they show the largest eigenvalue: the stiffness."""

    def gap(pair: Sequence[Vector]) -> Signal:
        return largest([abs(a - b) / s for a, b, s in zip(*pair[-2:], scales, strict=True)])

    return maximum(strain + 2 * or_else(h * gap(step.slopes) > gap(step.points), 0) - 1, 0)


def patience(f: Watched) -> float:
    """The strain at which the stiff method is worth its cost, which grows with the system."""
    size = sum(int(np.prod(node.shape)) for node in f.states)
    return min(100 + size**2 / 20, ROUNDS / 2)


def too_fast(states: Sequence[Node], t: float, *values: float) -> str:
    worst = int(np.argmax(values[len(states) :]))
    return (
        f"{states[worst]} changes too fast to follow at t = {t:.10g}, where it has reached "
        f"{np.max(np.abs(values[worst])):.3g}. It may be growing without bound."
    )
