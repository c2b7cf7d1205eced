"""Blocks with no inputs, whose values a run hands in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cbd.blocks.shapes import as_shape
from cbd.core.block import Shape
from cbd.core.errors import DiagramError
from cbd.core.five import Given, Source


class Parameter(Given):
    """y = value, unless the run gives another in `parameters=`."""


@dataclass(unsafe_hash=True)
class Input(Source):
    """y = this step's row of the run's `inputs=`."""

    size: int | Shape = ()
    time_varying = True

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return as_shape(self.size)


@dataclass(unsafe_hash=True)
class Noise(Source):
    """y = a new draw at each step: standard normal, or uniform on [0, 1)."""

    size: int | Shape = ()
    distribution: Literal["normal", "uniform"] = "normal"
    time_varying = True

    def __post_init__(self) -> None:
        if self.distribution not in ("normal", "uniform"):
            raise DiagramError(f'noise is "normal" or "uniform", not {self.distribution!r}.')
        self.symbol = f"{self.distribution} noise"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return as_shape(self.size)


@dataclass(unsafe_hash=True)
class Clock(Source):
    """A reading of the run's one clock."""

    needs_clock = True

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ()


class Time(Clock):
    """y = k dt"""

    time_varying = True
    symbol = "t"


class Tick(Clock):
    """y = k, the number of the step."""

    time_varying = True
    symbol = "k"


class Age(Tick):
    """y = k, plus the ticks of any run that this one resumes. Sampled blocks count with it."""


class TimeStep(Clock):
    """y = dt"""

    symbol = "dt"


class Span(Clock):
    """y = the time since the last step. It is dt, unless one of the two was between ticks."""

    symbol = "h"


class OnTick(Clock):
    """y = 1, but 0 in the short last step of a run that ends between ticks."""

    symbol = "on a tick"
