"""Blocks that speak of the time between ticks, or of equations. Rewrites give them meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

from cbd.blocks.arrays import Wire
from cbd.core.block import Block, Shape
from cbd.core.errors import DiagramError
from cbd.core.five import Delay, State

CROSSINGS = {1: "rises past 0", -1: "falls past 0", 0: "crosses 0"}


class Integrator(State):
    """y(0) = initial, y' = u"""

    needs_clock = True
    symbol = "1/s"


class Hold(Delay):
    """y = u as it was when the solver last paused: at a tick, an event or a switching time.

    It may hold a NaN, which does harm only if it goes on to reach something else.
    """

    symbol = "hold"


class Sample(Wire):
    """y = u as it was at the last tick."""

    time_varying = True
    icon = "sample"
    notes = ("sample",)


class Piecewise(Wire):
    """y = u, which stays as it is until the time `until`, or an event. The solver pauses there."""

    ports = ("in", "until")
    time_varying = True
    icon = ""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[1]:
            raise ValueError("a switching time is a scalar")
        return inputs[0]


class Unknown(Wire):
    """y = u, where u may depend on y. A solver looks for y, starting from `guess`."""

    ports = ("in", "guess")
    icon = ""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] != inputs[1]:
            raise ValueError("its guess fixes its shape")
        return inputs[1]

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return inputs[1]


@dataclass(unsafe_hash=True)
class Event(Block):
    """y = 1 at the moment when u crosses 0: upward, downward, or either way for direction 0.

    It then sets each of `resets` integrators to a value, and ends the run if `ends`.
    """

    direction: int = 0
    resets: int = 0
    ends: bool = False
    time_varying = True
    needs_clock = True

    def __post_init__(self) -> None:
        if self.direction not in CROSSINGS:
            raise DiagramError(f"an event's direction is 1, -1 or 0, not {self.direction!r}.")
        pairs = [f"{part}{i + 1}" for i in range(self.resets) for part in ("state", "value")]
        self.ports = ("in", *pairs)
        self.port_labels = ("", *("set", "to") * self.resets)
        self.symbol = CROSSINGS[self.direction]
        self.notes = ("ends the run",) if self.ends else ()

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0]:
            raise ValueError("it watches a scalar")
        for state, value in zip(inputs[1::2], inputs[2::2], strict=True):
            if value not in ((), state):
                raise ValueError("a new value must have its integrator's shape")
        return ()

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return ()
