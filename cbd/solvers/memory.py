"""A solver's variables. Each is a Delay: of the While blocks within a tick, and between ticks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cbd.solvers.history import History
from cbd.solvers.methods import Curve
from cbd.solvers.system import Context, Reading
from cbd.solvers.vectors import Vector, where

NEVER = 1e300  # a time


class Control(NamedTuple):
    """The controller's."""

    h: Any  # the step to try next
    stop_at: Any  # a time that the next step must not pass
    stop_at_ticks: Any  # whether it must not pass the tick either
    leap: Any  # whether it is to pass over a pole
    peak: Vector  # of each state's size
    at_rest_until: Vector  # when a state was last 0, for as long as it is only beginning to move
    forced: Any  # steps in a row that were accepted only because none could be smaller
    attempts: Any  # since the time `checked`
    checked: Any


class Switches(NamedTuple):
    """For each surface."""

    side: Vector
    sliding: Vector
    reading: Reading  # at the time t
    crossed: Vector  # 1 upward or -1 downward, at the end of the last step


class Instants(NamedTuple):
    """What settling remembers of each surface, from one instant to the next."""

    g: Vector  # as it was before a held value changed
    came_from: Vector  # an event's last side other than 0
    fired: Vector  # whether an event has, since the last sample
    last_crossed: Vector
    longest_gap: Vector
    largest_swing: Vector
    idle: Vector  # crossings in a row that got nowhere


class Status(NamedTuple):
    unsettled: Any  # the switches must settle at the time t, before the next step
    rewound: Any  # and that is because a held value changed, or a pole was passed
    starting: Any
    ended: Any  # by an event
    failure: Any
    culprit: Any  # the number of an element
    stiffness: Any
    effort: Any  # since the driver last had a chance to hear Ctrl-C


class Memory(NamedTuple):
    t: Any
    x: Vector
    slope: Vector
    discrete: Sequence[Any]
    curve: Curve  # through the last step
    control: Control
    switches: Switches
    instants: Instants
    histories: Sequence[History]
    smoothness: Any  # the order of the break at the time t, for the histories
    status: Status

    def context(self, held: Sequence[Any]) -> Context:
        windows = [history.window for history in self.histories]
        return Context(self.switches.side, self.switches.sliding, self.discrete, held, windows)


def failing(status: Status, condition: Any, failure: int, culprit: Any) -> Status:
    return status._replace(
        failure=where(condition, int(failure), status.failure),
        culprit=where(condition, culprit, status.culprit),
    )
