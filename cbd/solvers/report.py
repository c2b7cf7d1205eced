"""What a solver tells the driver, and how it fails."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

from cbd.core.errors import SimulationError
from cbd.core.node import Node
from cbd.solvers.vectors import Packing

T = TypeVar("T")
STOP = ""  # the output that ends a run; no user's output has this name
SOLVER = "(solver)"  # the group of all that it adds to a diagram
CURVE = "(curve)"  # the group of the Delays that hold the last step's dense output


class Report(NamedTuple, Generic[T]):
    """After each step of the diagram. If it has not arrived, the driver asks for the tick again."""

    time: T
    arrived: T  # at the step's own time
    ended: T  # by an event
    asked_to_stop: T  # by the run's `stop`
    too_stiff: T


class Failure(IntEnum):
    NONE = 0
    TOO_FAST = 1
    NOT_FINITE = 2
    CRAWLING = 3
    ZENO = 4
    UNSETTLED = 5
    SHARED_SURFACE = 6
    LONG_DELAY = 7


MESSAGES = {
    Failure.TOO_FAST: (
        "{} changes too fast to follow at t = {:.10g}.",
        "It may be growing without bound.",
    ),
    Failure.NOT_FINITE: (
        "{} has no finite derivative just after t = {:.10g}.",
        "It may have overflowed.",
    ),
    Failure.CRAWLING: (
        "{} needs steps so small that the run cannot get on from t = {:.10g}.",
        'If the model is stiff, use method="stiff". If a switch hidden in a Python function or a '
        "loop flips back and forth there, build it from blocks.",
    ),
    Failure.ZENO: (
        "{} chatters: it switches ever faster near t = {:.10g} (Zeno behaviour), so the run cannot "
        "pass that time.",
        "For a body that comes to rest against a stop, use cbd.motion. Otherwise give the switch "
        "hysteresis, or end the run sooner.",
    ),
    Failure.UNSETTLED: (
        "{} keeps switching at t = {:.10g}, while no time passes.",
        "Do two events set each other off for ever? For a hard stop, use cbd.motion.",
    ),
    Failure.SHARED_SURFACE: (
        "{} is tied to a switch that slides at t = {:.10g}, and so has no single value.",
        "Make both switches from the same signal, and do not compare what a sliding switch gives.",
    ),
    Failure.LONG_DELAY: (
        "{} has more steps on their way through it than it can hold, at t = {:.10g}.",
        "Use a larger rtol or, for a signal that changes at every tick, cbd.delay_by.",
    ),
}


class Culprits(NamedTuple):
    """The user's blocks, so that a failure can turn the number of an element into a name."""

    integrators: Sequence[Node]
    states: Packing
    switches: Sequence[Node]
    surfaces: Packing
    delays: Sequence[Node]

    def error(self, failure: float, element: float, time: float, *causes: Any) -> SimulationError:
        """The error, for a Guard to give."""
        if failure == Failure.LONG_DELAY or not (self.integrators or self.switches):
            node = self.delays[int(element)]
        elif failure >= Failure.ZENO or not self.integrators:
            node = self.switches[self.surfaces.part_of(min(int(element), self.surfaces.size - 1))]
        else:
            node = self.integrators[self.states.part_of(min(int(element), self.states.size - 1))]
        problem, remedy = MESSAGES[Failure(int(failure))]
        return SimulationError(problem.format(node, time), remedy=remedy, block=node.owner.path)
