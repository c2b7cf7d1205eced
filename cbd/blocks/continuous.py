"""Blocks that speak of the time between ticks, or of equations. Rewrites give them meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cbd.blocks.arithmetic import Wire
from cbd.blocks.base import Block, Gradients, Shape
from cbd.blocks.state import Delay, State
from cbd.core.errors import DiagramError


@dataclass(frozen=True, eq=False)
class Integrator(State):
    """y(0) = initial, y' = u"""


@dataclass(frozen=True, eq=False)
class Hold(Delay):
    """y = u as it was when the solver last paused: at a tick, an event or a switching time.

    It may hold a NaN, which does harm only if it goes on to reach something else.
    """


@dataclass(frozen=True)
class Sample(Wire):
    """y = u as it was at the last tick."""

    steady = False


@dataclass(frozen=True)
class Piecewise(Wire):
    """y = u, which stays as it is until the time `until`, or an event. The solver pauses there."""

    steady = False

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", "until")

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[1]:
            raise ValueError("a switching time is a scalar")
        return inputs[0]

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g, None]


@dataclass(frozen=True)
class Unknown(Wire):
    """y = u, where u may depend on y. A solver looks for y, starting from `guess`."""

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", "guess")

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return inputs[1]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] != inputs[1]:
            raise ValueError("its guess fixes its shape")
        return inputs[1]

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g, None]


@dataclass(frozen=True)
class Event(Block):
    """y = 1 at the moment when u crosses 0: upward, downward, or either way for direction 0.

    It then sets each of `resets` integrators to a value, and ends the run if `ends`.
    """

    direction: int = 0
    resets: int = 0
    ends: bool = False
    steady = False

    def __post_init__(self) -> None:
        if self.direction not in (-1, 0, 1):
            raise DiagramError(f"an event's direction is 1, -1 or 0, not {self.direction!r}.")

    @property
    def ports(self) -> tuple[str, ...]:
        pairs = (f"{part}{i + 1}" for i in range(self.resets) for part in ("state", "value"))
        return ("in", *pairs)

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return ()

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0]:
            raise ValueError("it watches a scalar")
        if any(new not in ((), old) for old, new in zip(inputs[1::2], inputs[2::2], strict=True)):
            raise ValueError("a new value must have its integrator's shape")
        return ()
