"""Blocks that pass a verdict. A failure travels as a NaN does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from cbd.core.block import Elementwise, Gradients, Shape, numbered
from cbd.core.errors import SimulationError


class Verdict(Elementwise):
    """y = 1 where its first input is not 0, and NaN elsewhere."""

    def compute(self, condition: Any, *others: Any) -> Any:
        return np.where(abs(condition) > 0, 1.0, nan)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return inputs[0]

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None] * len(x)


@dataclass(unsafe_hash=True)
class Check(Verdict):
    """Stops the run with `message` at a step where any of its input is 0 or NaN."""

    message: str
    checks = True

    def __post_init__(self) -> None:
        self.notes = (self.message,)


@dataclass(unsafe_hash=True)
class Guard(Verdict):
    """Says whether a solver succeeded. The solver's result is multiplied by it.

    So a failure is a NaN, which is harmless if that result is never used. If it does stop the run,
    `describe` is called with the `count` further inputs. It returns the error, whose message will
    follow a phrase such as "at step 3".
    """

    describe: Callable[..., SimulationError]
    count: int = 0

    def __post_init__(self) -> None:
        self.ports = ("in", *numbered(self.count))


@dataclass(unsafe_hash=True)
class Finite(Elementwise):
    """y = 0 where u is NaN or infinite, else 1. No other block makes a number of a NaN."""

    symbol = "is finite"

    def compute(self, u: Any) -> Any:
        return np.where(np.isfinite(u), 1.0, 0.0)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None]
