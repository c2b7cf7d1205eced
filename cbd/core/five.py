"""The five blocks: Constant, Adder, Product, HardLimit and Delay."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .block import Array, Block, Elementwise, Gradients, Shape, as_array, numbered
from .errors import DiagramError


class Source(Block):
    """A block with no inputs."""

    ports = ()


@dataclass(init=False, eq=False)
class Given(Source):
    """A source that carries its own value."""

    value: Array
    icon = "value"

    def __init__(self, value: ArrayLike) -> None:
        self.value = as_array(value, f"the value of a {self.kind}").copy()
        self.value.flags.writeable = False

    def compute(self) -> Any:
        return self.value

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.value.shape


class Constant(Given):
    """y = value"""


@dataclass(init=False, unsafe_hash=True)
class Adder(Elementwise):
    """y = in1 + in2 + ..., from left to right. `Adder(3)` adds three; `Adder("+-")` subtracts."""

    signs: str
    icon = "sum"

    def __init__(self, signs: int | str = 2) -> None:
        self.signs = signs if isinstance(signs, str) else "+" * signs
        if not self.signs or self.signs.strip("+-"):
            raise DiagramError(f'an Adder takes a count or signs such as "+-", not {signs!r}.')
        self.ports = numbered(len(self.signs))

    def compute(self, first: Any, *others: Any) -> Any:
        total = first if self.signs[0] == "+" else -first
        for sign, term in zip(self.signs[1:], others, strict=True):
            total = total + term if sign == "+" else total - term
        return total

    def is_linear(self, varying: Collection[int]) -> bool:
        return True

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [(lambda: g) if sign == "+" else (lambda: -g) for sign in self.signs]


@dataclass(unsafe_hash=True)
class Product(Elementwise):
    """y = in1 * in2 * ..., from left to right."""

    count: int = 2
    icon = "product"

    def __post_init__(self) -> None:
        if not isinstance(self.count, int) or self.count < 1:
            raise DiagramError(f"a Product takes its number of inputs, not {self.count!r}.")
        self.ports = numbered(self.count)

    def compute(self, first: Any, *others: Any) -> Any:
        product = first
        for factor in others:
            product = product * factor
        return product

    def is_linear(self, varying: Collection[int]) -> bool:
        return len(varying) <= 1

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [partial(g.through, self, *x[:i], *x[i + 1 :]) for i in range(self.count)]


@dataclass(unsafe_hash=True)
class HardLimit(Elementwise):
    """y = +1 above 0 and -1 below. Within `tolerance` of 0 it is `at_zero`. NaN stays NaN."""

    at_zero: float = 1.0
    tolerance: float = 0.0
    icon = "hard limit"

    def __post_init__(self) -> None:
        if not (abs(self.at_zero) < inf and 0 <= self.tolerance < inf):
            raise DiagramError("a HardLimit needs a finite at_zero and a tolerance of 0 or more.")
        if self.tolerance > 1e-6:  # a smaller one only allows for rounding
            self.notes = (f"{self.at_zero:g} within ±{self.tolerance:g}",)
        elif self.at_zero != 1:
            self.notes = (f"{self.at_zero:g} at 0",)

    def compute(self, u: Any) -> Any:
        return np.where(abs(u) <= float(self.tolerance), float(self.at_zero), np.sign(u))

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        if not self.tolerance:
            return watch.side(x[0]).through(self)
        above = watch.side(x[0] - self.tolerance) > 0
        below = watch.side(x[0] + self.tolerance) < 0
        return above - below + self.at_zero * (1 - above - below)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None]


@dataclass(eq=False)
class State(Block):
    """A block that gives what it remembers. It waits for no input, and so may close a loop.

    A value for `initial` is short for a Constant wired to the port of that name.
    """

    initial: ArrayLike | None = None
    ports = ("in", "initial")
    feedthrough = False
    time_varying = True

    def compute(self, initial: Any) -> Any:
        """Only the initial value is computed. After that, the interpreter gives what it stored."""
        return initial

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] != inputs[1]:
            raise ValueError("its initial value fixes its shape")
        return inputs[1]

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return inputs[1]

    def is_linear(self, varying: Collection[int]) -> bool:
        return True


@dataclass(eq=False)
class Delay(State):
    """y[0] = initial, y[k] = u[k - 1]

    With a `period`, it reads its input once a period and gives that value through the next.
    """

    period: float | None = None
    symbol = "z⁻¹"

    def __post_init__(self) -> None:
        if self.period is not None:
            if not 0 < self.period < inf:
                raise DiagramError(f"a Delay's period must be a time above 0, not {self.period}.")
            self.needs_clock = True
            self.notes = (f"period {self.period:g}",)
