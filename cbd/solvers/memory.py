"""A solver's variables, grouped by the part that uses them.

Each is a Delay: of the While blocks within a tick, and of the diagram from one tick to the next.
A field of type Any is a scalar signal, or a plain number while its value is known in advance.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cbd.solvers.history import History
from cbd.solvers.methods import Curve
from cbd.solvers.system import Context, Reading
from cbd.solvers.vectors import Vector, where

NEVER = 1e300  # as a time


class Control(NamedTuple):
    """For choosing the size of steps."""

    h: Any  # the size to try next
    stop_at: Any  # a time that the next step must not pass
    stop_at_ticks: Any  # whether it must not pass the tick either
    leap: Any  # whether it is to jump over a pole, such as that of tan
    peak: Vector  # each state's largest size so far
    at_rest_until: Vector  # when each state was last 0, or -1 once it has got going
    forced: Any  # steps in a row that were accepted only because none could be smaller
    attempts: Any  # the steps tried since the solver last checked its pace
    checked: Any  # the time at which it did


class Switches(NamedTuple):
    """How each switch is frozen. Each vector has an element for each surface."""

    side: Vector  # see `surfaces`
    sliding: Vector  # whether the solution slides along it
    reading: Reading  # at the time t
    crossed: Vector  # at the end of the last step: 1 upward, -1 downward, or 0


class Instants(NamedTuple):
    """What settling remembers of each surface, from one instant to the next."""

    g: Vector  # its signal as last seen, by which a jump is known
    came_from: Vector  # an event's last side other than 0
    unshown: Vector  # whether an event has fired, and no row has shown that yet
    last_crossed: Vector  # a time; this and the rest are for `zeno`
    longest_gap: Vector  # between two crossings
    largest_swing: Vector  # of its signal, between two crossings
    idle: Vector  # crossings in a row that got nowhere


class Status(NamedTuple):
    """What the solver must do next, or why it cannot go on."""

    unsettled: Any = 0.0  # the switches must settle at the time t, before the next step
    rewound: Any = 0.0  # and that is because a held value changed, or a pole was passed
    starting: Any = 1.0  # they have not settled yet at time 0
    ended: Any = 0.0  # an event has ended the run
    failure: Any = 0.0  # a `Failure`
    culprit: Any = 0.0  # the number of the state or the surface that it is about
    stiffness: Any = 0.0  # the detector's count
    effort: Any = 0.0  # steps and passes since the driver last had a chance to hear Ctrl-C


class Memory(NamedTuple):
    t: Any
    x: Vector  # the integrators' states
    slope: Vector  # x' at that point
    discrete: Sequence[Any]  # the modes, and memories such as a relay's
    curve: Curve  # through the last step
    modes_on_curve: Sequence[Any]  # the modes during that step, before any reset at its end
    control: Control
    switches: Switches
    instants: Instants
    histories: Sequence[History]  # one for each transport delay
    smoothness: Any  # the order of the break at the time t; see `history`
    status: Status

    def context(self, held: Sequence[Any]) -> Context:
        windows = [history.window for history in self.histories]
        return Context(self.switches.side, self.switches.sliding, self.discrete, held, windows)


def failing(status: Status, condition: Any, failure: int, culprit: Any) -> Status:
    """The status, with this failure if the condition holds."""
    return status._replace(
        failure=where(condition, int(failure), status.failure),
        culprit=where(condition, culprit, status.culprit),
    )
