"""Blocks that remember."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from numpy.typing import ArrayLike

from cbd.blocks.base import Block, Shape
from cbd.core.errors import DiagramError


@dataclass(frozen=True, eq=False)
class State(Block):
    """A block whose output does not wait for this step's input, and so may close a loop.

    A value for `initial` is short for a Constant wired to the port of that name.
    """

    initial: ArrayLike | None = None
    steady = False

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", "initial")

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return inputs[1]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] != inputs[1]:
            raise ValueError("its initial value fixes its shape")
        return inputs[1]


@dataclass(frozen=True, eq=False)
class Delay(State):
    """y[0] = initial, y[k] = u[k - 1]

    With a `period`, it reads its input once a period and gives that value through the next.
    """

    period: float | None = None

    def __post_init__(self) -> None:
        if self.period is not None and not 0 < self.period < inf:
            raise DiagramError(f"a Delay's period must be a time above 0, not {self.period}.")
