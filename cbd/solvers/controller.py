"""The controller: whether a trial step is accurate enough, and how long the next should be.

No constant here has units, so results do not depend on those of the states or of time.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from cbd.build.signals import Signal
from cbd.rewrite.control_flow import repeat
from cbd.solvers.evaluation import Evaluation
from cbd.solvers.memory import Control
from cbd.solvers.methods import Trial
from cbd.solvers.system import HUGE, System
from cbd.solvers.vectors import Vector, clip, either, finite_or, maximum, minimum, sqrt, where

FINEST = 2.0**-48  # step, beside the time: a few units in its last place
FORGOTTEN = 1e-12  # of a state's peak, below which it counts as 0
REVIVING = 1e-100  # the same, for a state that may grow again from almost nothing
TERMS = 1e-14  # of the terms of a slope, which rounding makes uncertain
CANCELLED = 1e-3  # of its terms, below which a slope has lost digits
ALL_NOISE = 1e-3  # of a state's peak: with more rounding than that, it is nothing but noise
DEEPEST = 5  # of the states in a row that inherit it
UNBORN = 1e-16  # of the largest state, below which one that has not begun to move counts as 0
ONSET = 2.5  # a state has begun to move once it grows more slowly than this power of the time
BRIEF = 1e-9  # of the time: in so short a first step from rest, a state cannot get far
BLURRED = 2.0**-34  # of the time: for so long after an onset, its own rounding still shows
SHRINK, GROW = 0.2, 5  # the most that a step changes by


class Tolerances(NamedTuple):
    rtol: Signal
    atol: Signal  # or 0, for a floor that each state finds for itself


def finest_step(t: Any, dt: Signal) -> Any:
    return FINEST * maximum(t, dt * 2.0**-40)


def error_scale(
    system: System, control: Control, trial: Trial, end: Signal, tolerances: Tolerances, dt: Signal
) -> tuple[Vector, Vector]:
    """The error that each state may have, and whether it is still only beginning to move."""
    curve = trial.curve
    size = maximum(abs(curve.origin), abs(trial.x))
    peak = maximum(control.peak, size)
    terms = system.slope_noise(end, trial.x)
    cancelled = abs(trial.slope) < terms * CANCELLED  # or a wild step would excuse its own error
    rounding = inherited(system, trial, end, peak, where(cancelled, terms * TERMS, 0))
    floor = maximum(peak * where(system.wiring.may_revive, REVIVING, FORGOTTEN), rounding)

    # Far down a chain, a state starts as a high power of t, which no step gets relatively right.
    age = -control.at_rest_until + end
    steep = (trial.slope * age * trial.x >= trial.x * trial.x * ONSET) & (
        control.at_rest_until >= 0
    )
    floor = where(steep, maximum(floor, peak.max() * UNBORN), floor)
    just_started = steep & (control.peak == 0) & (curve.size < BRIEF * maximum(end, dt))
    just_started = just_started | (steep & (age < BLURRED * end))
    floor = where(just_started, maximum(floor, size), floor)
    atol = where(tolerances.atol > 0, tolerances.atol, floor + 1e-300)
    return size * tolerances.rtol + atol, steep


def inherited(system: System, trial: Trial, end: Signal, peak: Vector, noise: Vector) -> Vector:
    """The rounding in each state, from the `noise` in its slope, and from states that are noise."""

    def over_the_step(noise: Vector) -> Vector:
        change: Vector = noise * trial.curve.size
        return change if trial.damping is None else change / trial.damping

    def passed_on(rounding: Vector) -> Vector:
        return Vector(where(rounding > peak * ALL_NOISE, minimum(rounding, peak), 0))

    def further(variables: tuple[Any, Vector]) -> tuple[tuple[Any, Vector], Any]:
        depth, rounding = variables
        more = over_the_step(system.afresh().slope_doubt(end, trial.x, passed_on(rounding)))
        return (depth + 1, maximum(rounding, more)), depth < DEEPEST

    own = over_the_step(noise)
    if system.states.size < 2:
        return own
    return repeat("inherit", (passed_on(own) > 0).any(), (0.0, own), further)[1]


def error_ratios(trial: Trial, scale: Vector) -> Vector:
    """Above 1 for a state that is too far out, and HUGE for one that is not finite."""
    size = reduce(maximum, map(abs, trial.errors or [trial.x - trial.x]))
    for values in (trial.x, trial.slope, *trial.errors[:-1]):
        size = size + (values - values)  # 0, unless they are not finite
    ratios: Vector = finite_or(size / scale, HUGE)
    return ratios


def feature_ratio(system: System, stages: Sequence[Evaluation]) -> Any:
    """Above 1 if the argument of an exp, a sine or a divisor moved so far as to hide a bump."""
    gates = system.wiring.feature_gates
    features = [system.flow.features[node] for node in gates]
    nodes = [feature.argument.node for feature in features]
    seen = [Vector(stage.values(nodes)) for stage in stages]
    matters = reduce(either, [stage.gates(gates.values()) for stage in stages])
    low = reduce(minimum, seen)
    high = reduce(maximum, seen)
    distance = maximum(low, -high)  # from 0, or below 0 if it was crossed
    rooms = Vector(
        feature.room if feature.periodic else maximum(away, max(feature.room, 1e-300))
        for feature, away in zip(features, distance, strict=True)
    )
    return finite_or(minimum(HUGE, (high - low) / rooms) * matters, 0).max()


def growth(error: Any, order: int) -> Any:
    """A little under error^(-1 / order). Square roots are quick, and exact on every machine."""
    fourth = sqrt(sqrt(error))
    eighth = sqrt(fourth)
    return {5: 0.9 / (eighth * sqrt(eighth)), 8: 0.75 / eighth}[order]


def next_size(size: Signal, h: Signal, growth: Any) -> Any:
    """A step that was cut short, and went well, says nothing against the one that was wanted."""
    wanted = size * clip(growth, SHRINK, GROW)
    return where(growth >= 1, maximum(h, wanted), wanted)
