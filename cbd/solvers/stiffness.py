"""The stiffness detector: it counts the steps that stability held back, and not accuracy."""

from typing import Any

from cbd.build.signals import Signal
from cbd.solvers.methods import Trial
from cbd.solvers.vectors import Vector, maximum, where

STRAINED = 1.5  # h times the largest eigenvalue; no accurate step goes so far
FEW_STEPS = 4  # a tick, which cost little more than its sample does
MANY_STEPS = 10_000


def patience(states: int) -> float:
    """The count at which the stiff method is worth its cost, which grows with the system."""
    return 40 + min(states**2 / 20, 260)


def counted(count: Signal, trial: Trial, scale: Vector, dt: Signal) -> Any:
    """Two slopes at one time differ by the Jacobian times the gap between their points."""
    (first, first_slope), (second, second_slope) = trial.twins
    h = trial.curve.size
    gap = (abs(second - first) / scale).max()
    change = (abs(second_slope - first_slope) / scale).max()
    strained = (h * change > STRAINED * gap) * (h * FEW_STEPS < dt)
    evidence = where(h * MANY_STEPS < dt, 4, 1)  # with more at stake, less patience
    return maximum(count + where(strained, evidence, -1), 0)
