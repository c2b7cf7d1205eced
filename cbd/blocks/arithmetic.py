"""Blocks that work element by element, with NumPy's broadcasting."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from cbd.blocks.base import Block, Gradients, Shape, Term, numbered
from cbd.core.errors import DiagramError

LONGEST_LINE = 200  # terms; Python's compiler recurses once for each


class Elementwise(Block):
    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if len(set(inputs)) == 1:
            return inputs[0]
        try:
            return np.broadcast_shapes(*set(inputs))
        except ValueError:
            raise ValueError("these shapes do not broadcast") from None


@dataclass(frozen=True)
class Wire(Elementwise):
    """y = u. It carries a name, or is a sub-diagram's port, which takes only shape `size`."""

    size: Shape | None = None

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return self.size

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if self.size not in (None, inputs[0]):
            raise ValueError(f"it is declared with shape {self.size}")
        return inputs[0]

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return inputs[0]

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g]


@dataclass(frozen=True)
class Broadcast(Elementwise):
    """y = u, repeated to fill the shape `size`."""

    size: Shape

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if super().shape([*inputs, self.size]) != self.size:
            raise ValueError(f"that does not fit in shape {self.size}")
        return self.size

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"np.broadcast_to({inputs[0]}, {shape})" if shape else inputs[0]

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g]


@dataclass(init=False, unsafe_hash=True)
class Adder(Elementwise):
    """y = in1 + in2 + ..., from left to right. `Adder(3)` adds three; `Adder("+-")` subtracts."""

    signs: str

    def __init__(self, signs: int | str = 2) -> None:
        self.signs = signs if isinstance(signs, str) else "+" * signs
        if not self.signs or self.signs.strip("+-"):
            raise DiagramError(f'an Adder takes a count or signs such as "+-", not {signs!r}.')

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(len(self.signs))

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        terms = list(zip(self.signs, inputs, strict=True))
        if len(terms) > LONGEST_LINE:
            return f"reduce(operator.add, [{', '.join(sign + x for sign, x in terms)}])"
        first = "".join(terms[0]).removeprefix("+")
        return first + "".join(f" {sign} {x}" for sign, x in terms[1:])

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [(lambda: g) if sign == "+" else (lambda: -g) for sign in self.signs]


@dataclass(frozen=True)
class Product(Elementwise):
    """y = in1 * in2 * ..., from left to right."""

    count: int = 2

    def __post_init__(self) -> None:
        if not isinstance(self.count, int) or self.count < 1:
            raise DiagramError(f"a Product takes its number of inputs, not {self.count!r}.")

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(self.count)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        if self.count > LONGEST_LINE:
            return f"reduce(operator.mul, [{', '.join(inputs)}])"
        return " * ".join(inputs)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda i=i: g.through(self, *x[:i], *x[i + 1 :]) for i in range(self.count)]


@dataclass(frozen=True)
class Divide(Elementwise):
    """y = in1 / in2"""

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(2)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        a, b = inputs
        return f"{a} / {b}" if shape else f"divide({a}, {b})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g / x[1], lambda: -(g * y) / x[1]]


@dataclass(frozen=True)
class HardLimit(Elementwise):
    """y = +1 above 0 and -1 below. Within `tolerance` of 0 it is `at_zero`. NaN stays NaN."""

    at_zero: float = 1.0
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        if not (abs(self.at_zero) < inf and 0 <= self.tolerance < inf):
            raise DiagramError("a HardLimit needs a finite at_zero and a tolerance of 0 or more.")

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        (x,), tie, band = inputs, float(self.at_zero), float(self.tolerance)
        if shape:
            return f"np.where(abs({x}) <= {band}, {tie}, np.sign({x}))"
        return f"1.0 if {x} > {band} else -1.0 if {x} < -{band} else {tie} if {x} == {x} else nan"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None]


@dataclass(frozen=True)
class Compare(Elementwise):
    """y = 1 if `in1 relation in2` holds, else 0. NaN stays NaN."""

    relation: str

    def __post_init__(self) -> None:
        if self.relation not in ("<", "<=", "==", "!=", ">=", ">"):
            raise DiagramError(f"Compare takes <, <=, ==, !=, >= or >, not {self.relation!r}.")

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(2)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        a, b = inputs
        if shape:
            return f"np.where(np.isnan({a}) | np.isnan({b}), nan, {a} {self.relation} {b})"
        return f"float({a} {self.relation} {b}) if {a} == {a} and {b} == {b} else nan"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None, None]


@dataclass(frozen=True)
class Select(Elementwise):
    """y = `then` where the condition is not 0, `else` where it is 0, and NaN where it is NaN."""

    @property
    def ports(self) -> tuple[str, ...]:
        return ("condition", "then", "else")

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        condition, a, b = inputs
        if shape:
            return f"np.where(np.isnan({condition}), nan, np.where({condition}, {a}, {b}))"
        return f"nan if {condition} != {condition} else {a} if {condition} else {b}"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None, lambda: x[0].through(self, g, 0), lambda: x[0].through(self, 0, g)]
