"""Blocks with no inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from cbd.blocks.base import Array, Block, Shape, as_array, as_shape
from cbd.core.errors import DiagramError


class Source(Block):
    """A block whose value is handed to the generated code, not computed by it."""

    @property
    def ports(self) -> tuple[str, ...]:
        return ()


@dataclass(init=False, eq=False)
class Given(Source):
    """A source that carries its own value."""

    value: Array

    def __init__(self, value: ArrayLike) -> None:
        self.value = as_array(value, f"the value of a {self.kind}").copy()
        self.value.flags.writeable = False

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return as_shape(self.value.shape)


class Constant(Given):
    """y = value"""


class Parameter(Given):
    """y = value, unless the run gives another in `parameters=`."""


@dataclass(frozen=True)
class Input(Source):
    """y = this step's row of the run's `inputs=`."""

    size: int | Shape = ()
    steady = False

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return as_shape(self.size)


@dataclass(frozen=True)
class Noise(Source):
    """y = a new draw at each step: standard normal, or uniform on [0, 1)."""

    size: int | Shape = ()
    distribution: Literal["normal", "uniform"] = "normal"
    steady = False

    def __post_init__(self) -> None:
        if self.distribution not in ("normal", "uniform"):
            raise DiagramError(f'noise is "normal" or "uniform", not {self.distribution!r}.')

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return as_shape(self.size)


class Clock(Source):
    """A reading of the run's one clock."""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ()


@dataclass(frozen=True)
class Time(Clock):
    """y = k dt"""

    steady = False


@dataclass(frozen=True)
class Tick(Clock):
    """y = k, the number of the step."""

    steady = False


@dataclass(frozen=True)
class TimeStep(Clock):
    """y = dt"""


@dataclass(frozen=True)
class Span(Clock):
    """y = the time from the last step to this one: dt, or less around a pause between ticks."""


@dataclass(frozen=True)
class OnTick(Clock):
    """y = 1, but 0 in the short last step of a run that ends between ticks."""
