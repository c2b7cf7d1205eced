"""The controller: whether a trial step is accurate enough, and how long the next should be.

Each measure of a step is a ratio, which is above 1 if the step was too long.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from cbd.build.signals import Signal
from cbd.solvers.evaluation import Evaluation
from cbd.solvers.methods import Trial
from cbd.solvers.system import HUGE, System
from cbd.solvers.vectors import Vector, any_of, clip, finite_or, maximum, minimum, sqrt, where

FINEST = 2.0**-48  # the shortest step, relative to the time: a few units in its last place
MOST_SHRINKING = 0.2  # from one step to the next
MOST_GROWTH = 5


def finest_step(t: Any, dt: Signal) -> Any:
    """The shortest step that can be told apart at the time t."""
    return FINEST * maximum(t, dt * 2.0**-40)


def error_ratios(trial: Trial, allowed: Vector) -> Vector:
    """Each state's estimated error over its allowed one, or HUGE if anything is not finite."""
    estimates = trial.errors or [trial.x - trial.x]  # a fixed-step method makes none
    error = reduce(maximum, map(abs, estimates))
    for values in (trial.x, trial.slope, *trial.errors[:-1]):
        error = error + (values - values)  # this adds 0, or NaN if they are not finite
    ratios: Vector = finite_or(error / allowed, HUGE)
    return ratios


def feature_ratio(system: System, stages: Sequence[Evaluation]) -> Any:
    """Whether a step may have passed over a narrow bump, such as exp(-1e6 (t - 5)^2).

    The stages may all miss the bump itself, but they show how far its argument moved.
    """
    gates = system.wiring.feature_gates
    features = [system.flow.features[node] for node in gates]
    arguments = [feature.argument.node for feature in features]
    seen = [Vector(stage.values(arguments)) for stage in stages]
    matters = any_of(*[stage.gates(gates.values()) for stage in stages])
    low = reduce(minimum, seen)
    high = reduce(maximum, seen)
    distances = maximum(low, -high)  # from 0, or negative if the argument crossed 0
    rooms = Vector(
        feature.room if feature.periodic else maximum(distance, max(feature.room, 1e-300))
        for feature, distance in zip(features, distances, strict=True)
    )
    return finite_or(minimum(HUGE, (high - low) / rooms) * matters, 0).max()


def growth(error: Any, order: int) -> Any:
    """The factor for the next step's size: a little under error^(-1 / order).

    It is made of square roots, which are quick and give the same bits on every machine.
    """
    eighth_root = sqrt(sqrt(sqrt(error)))
    if order == 8:
        return 0.75 / eighth_root
    return 0.9 / (eighth_root * sqrt(eighth_root))  # 3/16 is near enough to 1/5


def next_size(taken: Signal, wanted: Signal, growth: Any) -> Any:
    """If a step was cut short and went well, the size that was wanted is still worth trying."""
    size = taken * clip(growth, MOST_SHRINKING, MOST_GROWTH)
    return where(growth >= 1, maximum(wanted, size), size)
