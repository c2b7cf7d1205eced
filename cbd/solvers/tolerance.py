"""The error that each state may have in a step: atol + rtol |x|.

A fixed atol has units, so it suits some models and not others. Unless the user gives one, each
state gets an automatic atol from its own history, and from the rounding in its slope.
"""

from typing import Any, NamedTuple

from cbd.build.signals import Signal
from cbd.rewrite.control_flow import repeat
from cbd.solvers.memory import Control
from cbd.solvers.methods import Trial
from cbd.solvers.system import System
from cbd.solvers.vectors import Vector, maximum, minimum, where

# A state counts as 0 below this fraction of its peak so far.
NEGLIGIBLE = 1e-12
# With x' = r x, as for a population, even a tiny x matters, since it may grow again.
NEGLIGIBLE_IF_MULTIPLICATIVE = 1e-100

TERM_ROUNDING = 1e-14  # the rounding in a slope, relative to the summed sizes of its terms
CANCELLED = 1e-3  # a slope below this fraction of its terms has lost digits by cancellation
ALL_NOISE = 1e-3  # a state whose rounding passes this fraction of its peak is only noise
NOISE_DEPTH = 5  # how far along a chain of states such noise is followed

STEEP = 2.5  # a state is starting up while it grows as this power of the time, or a higher one
START_UP_FLOOR = 1e-16  # meanwhile it counts as 0 below this fraction of the largest state
BRIEF = 1e-9  # a first step from rest is not judged if it is this fraction of the time, or less
CLOCK_ROUNDING = 2.0**-34  # nor is one so soon after rest that the time's own rounding shows


class Tolerances(NamedTuple):
    rtol: Signal
    atol: Signal  # or 0, for the automatic one


def allowed_errors(
    system: System, control: Control, trial: Trial, end: Signal, tolerances: Tolerances, dt: Signal
) -> tuple[Vector, Vector]:
    """The error that each state may have, and whether that state is still starting up."""
    size = maximum(abs(trial.curve.origin), abs(trial.x))
    peak = maximum(control.peak, size)
    fraction = where(system.wiring.is_multiplicative, NEGLIGIBLE_IF_MULTIPLICATIVE, NEGLIGIBLE)
    floor = maximum(peak * fraction, rounding_errors(system, trial, end, peak))

    # Far down a chain of lags, a state leaves 0 as a high power of t. No step can get that right
    # relative to the state itself, so until it has got going it is judged more loosely.
    age = -control.at_rest_until + end
    is_steep = trial.slope * age * trial.x >= trial.x * trial.x * STEEP
    starting_up = is_steep & (control.at_rest_until >= 0)
    floor = where(starting_up, maximum(floor, peak.max() * START_UP_FLOOR), floor)
    is_brief_first_step = (control.peak == 0) & (trial.curve.size < BRIEF * maximum(end, dt))
    is_excused = starting_up & (is_brief_first_step | (age < CLOCK_ROUNDING * end))
    floor = where(is_excused, maximum(floor, size), floor)

    atol = where(tolerances.atol > 0, tolerances.atol, floor + 1e-300)
    return size * tolerances.rtol + atol, starting_up


def rounding_errors(system: System, trial: Trial, end: Signal, peak: Vector) -> Vector:
    """How far rounding may move each state in this step. No smaller step would reduce that."""

    def over_the_step(slope_error: Vector) -> Vector:
        change: Vector = slope_error * trial.curve.size
        return change if trial.damping is None else change / trial.damping

    def noise_in(errors: Vector) -> Vector:
        """The error of each state that is only noise, and 0 for the others."""
        return Vector(where(errors > peak * ALL_NOISE, minimum(errors, peak), 0))

    def pass_noise_on(variables: tuple[Any, Vector]) -> tuple[tuple[Any, Vector], Any]:
        """A state whose slope reads noise is uncertain too."""
        depth, errors = variables
        inherited = over_the_step(system.afresh().slope_error(end, trial.x, noise_in(errors)))
        return (depth + 1, maximum(errors, inherited)), depth < NOISE_DEPTH

    # Only cancellation counts. Otherwise the huge slopes of a wild step would excuse its error.
    terms = system.slope_terms(end, trial.x)
    has_cancelled = abs(trial.slope) < terms * CANCELLED
    own = over_the_step(where(has_cancelled, terms * TERM_ROUNDING, 0))
    if system.states.size < 2:
        return own
    _, errors = repeat("inherit", (noise_in(own) > 0).any(), (0.0, own), pass_noise_on)
    return errors
