"""The Loop that takes as many solver steps as the error, corners and zero crossings call for."""

from collections.abc import Sequence
from functools import partial, reduce
from math import inf, prod
from operator import or_
from typing import NamedTuple, Protocol

import numpy as np

from cbd.blocks import Guard
from cbd.build.functions import clip, maximum, minimum, sqrt, where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, apply
from cbd.core.node import Node
from cbd.rewrite.cones import Body, Vector, largest
from cbd.solvers.methods import METHODS, Step, System, mixed

FINEST = 2.0**-49  # step, beside the time: a few units in its last place
DISTRUST = 200  # how far the estimate of a step's error falls short where it holds a jump
MOST_HALVINGS = 1100  # of a search for a crossing, which is never cut short by a pause
PROBES = (0.38, 0.71)  # where in a step to look for crossings; not symmetric, so not fooled by it


class Watched(System, Protocol):
    """A system, with the functions g(t, x) whose zero crossings are events."""

    states: Sequence[Node]
    directions: Sequence[int]
    has_kinks: bool
    work: int  # the numbers that f computes

    def levels(self, t: Signal, x: Vector) -> Vector: ...

    def kinks(self, t: Signal, x: Vector) -> Sequence[tuple[Signal, Signal]]: ...


class Limits(NamedTuple):
    end: Signal
    rtol: Signal
    atol: Signal
    feature: Signal | None  # the shortest step that a kink may call for; None to ignore kinks
    overshoots: Vector  # how far past 0 each g was left by its last reset, which counts as on 0


class Reached(NamedTuple):
    t: Signal
    h: Signal  # the step to try next
    strain: Signal  # the steps that stability held back, less those that it did not
    effort: Signal  # a count of rounds
    x: Vector
    before: Vector  # each g at the start of the last step, and at its end
    after: Vector


def rounds(f: Watched) -> int:
    """How many the Loop runs before it pauses: some milliseconds' worth."""
    return int(np.clip(5e6 / (f.work + size_of(f) ** 2 / 100 + 1), 3, 10_000))


def size_of(f: Watched) -> int:
    return sum(prod(node.shape) for node in f.states)


def patience(f: Watched) -> float:
    """The strain at which the stiff method is worth its cost, which grows with the system."""
    return 100 + size_of(f) ** 2 / 20


def crossed(direction: int, before: Signal, after: Signal) -> Signal:
    rising, falling = (before < 0) & (after >= 0), (before > 0) & (after <= 0)
    return {1: rising, -1: falling}[direction] if direction else rising | falling


def integrate(f: Watched, method: str, start: Reached, limits: Limits) -> Reached:
    """From `start` toward the end, stopping just past the first zero crossing."""
    body, end = Body(start.t.diagram, method), limits.end
    t, h = body.delay("t", start.t), body.delay("h", start.h)
    x = [body.delay(f"{node.path} so far", x) for node, x in zip(f.states, start.x, strict=True)]
    finest, searching = FINEST * t + 1e-300, body.constant(0)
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
    spans = [maximum(abs(old), abs(new)) for old, new in zip(x, step.x, strict=True)]
    scales = [limits.atol + limits.rtol * span for span in spans]
    errors = step.error or [0 * new for new in step.x]
    ratios = [largest([abs(e) / s + 0 * s]) for e, s in zip(errors, scales, strict=True)]
    error, path = finite_or(largest([body.constant(0), *ratios]), inf), Path(f, t, then, x, step)
    wary = f.has_kinks and limits.feature is not None
    if wary:
        longest, kinked = clear_of_kinks(path, limits)
        error = error * where(kinked, DISTRUST, 1)
    accurate, growth = error <= 1, 0.9 * error ** (-1 / METHODS[method].order)
    accepted = accurate | (smallest & (error < inf))  # a jump in f is passed with the finest step
    wanted = size * clip(growth, 0.2, 5)
    wanted = where(growth >= 1, maximum(h, wanted), wanted)

    if wary:
        longest = maximum(longest, 4 * finest)
        accepted, wanted = accepted & (size <= longest + 2 * finest), minimum(wanted, longest)
    found = body.constant(0)
    before: Vector = []
    after: Vector = []
    if f.directions:
        before, *inside, after = (f.levels(*point) for point in path.points())
        bend = largest([bent(g, limits.atol) for g in zip(before, *inside, after, strict=True)])
        wanted = minimum(wanted, allowed(size, bend))
        before = [
            where(g * past >= g * g, 0, g)
            for g, past in zip(before, limits.overshoots, strict=True)
        ]
        crossing = finite_or(reduce(or_, map(crossed, f.directions, before, after)), 0)
        trusted = searching | (accepted & (smallest | (bend <= 1)))
        late.next = where(trusted & crossing, then, late)
        early.next = where(searching, where(crossing, early, then), t)
        found, accepted = pinned, pinned | (trusted & ~crossing & ~searching)
        after = [where(accepted, new, old) for old, new in zip(before, after, strict=True)]

    t.next, h.next = where(accepted, then, t), where(searching, h, wanted)
    for old, new in zip(x, step.x, strict=True):
        old.next = where(accepted, new, old)
    forced = body.delay("forced steps", 0)
    forced.next = where(smallest & ~accurate & ~searching, forced + 1, where(accepted, 0, forced))
    stuck = forced.next > 3
    verdict = apply(Guard(partial(too_fast, f.states), 1 + 2 * len(x)), ~stuck, t, *step.x, *ratios)

    strain, count = body.delay("strain", start.strain), body.delay("rounds", 1)
    strain.next = strained(strain, step, size, scales) if method == "auto" and x else 0
    count.next = count + 1
    done = (accepted & (then >= end)) | found | stuck | (strain.next > patience(f))
    done = done | ((count >= rounds(f)) & ~searching & (late.next == inf if f.directions else 1))
    results = [verdict * t.next, h.next, strain.next, start.effort + count]
    results += [*(verdict * old.next for old in x), *before, *after]
    t, h, strain, effort, *rest = body.repeat(rounds(f) + MOST_HALVINGS, done, results)
    middle = len(x) + len(before)
    return Reached(t, h, strain, effort, rest[: len(x)], rest[len(x) : middle], rest[middle:])


class Path:
    """The way that a step takes: its start, the probes along Hermite's cubic, and its end."""

    def __init__(self, f: Watched, t: Signal, then: Signal, x: Vector, step: Step) -> None:
        self.f, self.t, self.then, self.x, self.step = f, t, then, x, step
        self.inside: list[tuple[Signal, Vector]] = []

    def points(self) -> list[tuple[Signal, Vector]]:
        step = self.step
        if not self.inside:
            h, known = self.then - self.t, step.points and step.points[-1] is step.x
            last = step.slopes[-1] if known else self.f.slope(self.then, step.x)
            for s in PROBES:
                blend = s * s * (3 - 2 * s)
                weights = [1 - blend, blend, h * (s * (1 - s) ** 2), h * (s * s * (s - 1))]
                point = mixed(weights, [self.x, step.x, step.slopes[0], last])  # type: ignore[arg-type]
                self.inside.append((self.t + s * h, point))
        return [(self.t, self.x), *self.inside, (self.then, step.x)]


def bent(g: Sequence[Signal], noise: Signal) -> Signal:
    """Above 1 if g strays so far from a straight line that it might cross 0 and come back."""
    first, *inside, last = g
    strays = [abs(y - first - s * (last - first)) for s, y in zip(PROBES, inside, strict=True)]
    return finite_or(maximum(*strays) / (0.1 * maximum(abs(first), abs(last)) + noise), 0)


def allowed(size: Signal, bend: Signal) -> Signal:
    """The step at which the bend would be just below 1."""
    return where(bend > 0.01, size * maximum(0.9 / sqrt(bend), 0.2), inf)


def clear_of_kinks(path: Path, limits: Limits) -> tuple[Signal, Signal]:
    """The longest step that is sure to miss no corner or jump, and whether this one holds any.

    Where f is flat the error is 0, and the step would grow until it strode over a whole pulse.
    """
    assert limits.feature is not None
    f, size, bounds, flips = path.f, path.then - path.t, [], []
    for pairs in zip(*(f.kinks(*point) for point in path.points()), strict=True):
        g, (a, b) = [a - b for a, b in pairs], pairs[0]
        noise = limits.atol + 10 * limits.rtol * (abs(a) + abs(b))
        bend = bent(g, noise)
        gentle = allowed(size, bend)
        # Stop just short of a crossing. The next step then has it at its very start.
        way = size * finite_or(g[0] / (g[0] - g[-1]), 0)
        ahead = finite_or((g[0] * g[-1] < 0) & (abs(g[0]) > noise) & (way > limits.feature), 0)
        bounds.append(-minimum(gentle, where(ahead, way * (1 - 1e-9), inf)))
        flips.append(finite_or(g[0] * g[-1] <= 0, 0) * finite_or(g[0] != g[-1], 0))
    return maximum(-largest(bounds), limits.feature), largest(flips)


def strained(strain: Signal, step: Step, h: Signal, scales: Vector) -> Signal:
    """The last two stages are at one time, so they show the largest eigenvalue: the stiffness."""

    def gap(pair: Sequence[Vector]) -> Signal:
        return largest([abs(a - b) / s for a, b, s in zip(pair[-2], pair[-1], scales, strict=True)])

    return maximum(strain + 2 * finite_or(h * gap(step.slopes) > gap(step.points), 0) - 1, 0)


def too_fast(states: Sequence[Node], t: float, *values: float) -> str:
    worst = int(np.argmax(values[len(states) :]))
    return (
        f"{states[worst]} changes too fast to follow at t = {t:.10g}, where it has reached "
        f"{np.max(np.abs(values[worst])):.3g}. It may be growing without bound."
    )
