"""The stiffness detector.

A system is stiff if it has a motion that dies out far more quickly than anything of interest
changes. An explicit method must then keep its steps tiny just to stay stable. The detector counts
such steps, and when there have been enough, the driver changes to the stiff method.
"""

from typing import Any

from cbd.build.signals import Signal
from cbd.solvers.methods import Trial
from cbd.solvers.vectors import Vector, all_of, maximum, where

STABILITY_BOUND = 1.5  # for h times the largest eigenvalue; a step held by accuracy stays below
FEW_STEPS = 4  # so few in a tick cost little more than its row does, and are not counted
MANY_STEPS = 10_000  # with so many in a tick, each counts four times


def patience(states: int) -> float:
    """The count at which the stiff method is worth its cost, which grows with the system."""
    return 40 + min(states**2 / 20, 260)


def counted(count: Signal, trial: Trial, scale: Vector, dt: Signal) -> Any:
    """The count after one more step: up if stability held that step back, and otherwise down."""
    # Two slopes at one time differ by the Jacobian times the gap between their points.
    (first, first_slope), (second, second_slope) = trial.points_at_end
    gap = (abs(second - first) / scale).max()
    change = (abs(second_slope - first_slope) / scale).max()
    h = trial.curve.size
    is_stiff = all_of(h * change > STABILITY_BOUND * gap, h * FEW_STEPS < dt)
    weight = where(h * MANY_STEPS < dt, 4, 1)
    return maximum(count + where(is_stiff, weight, -1), 0)
