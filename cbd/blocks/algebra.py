"""Blocks that combine the elements of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbd.blocks.arithmetic import Broadcast
from cbd.blocks.arrays import spliced
from cbd.blocks.base import Block, Gradients, Shape, Term, numbered
from cbd.core.errors import DiagramError


def outer(a: Any, b: Any) -> Any:
    return a.reshape(*a.shape, *[1] * b.ndim) * b if a.ndim and b.ndim else a * b


@dataclass(frozen=True)
class MatMul(Block):
    """y = in1 @ in2, for vectors and matrices."""

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(2)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        a, b = inputs
        if not {len(a), len(b)} <= {1, 2}:
            raise ValueError("it multiplies vectors and matrices")
        if a[-1] != b[0]:
            raise ValueError(f"the inner sizes {a[-1]} and {b[0]} differ")
        return a[:-1] + b[1:]

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return " @ ".join(inputs)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        a, b = x
        return [
            lambda: g @ b.T if b.ndim == 2 else outer(g, b),
            lambda: a.T @ g if a.ndim == 2 else outer(a, g),
        ]


@dataclass(frozen=True)
class Solve(Block):
    """y such that matrix @ y = right. A singular matrix gives NaN."""

    @property
    def ports(self) -> tuple[str, ...]:
        return ("matrix", "right")

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        matrix, right = inputs
        if len(right) not in (1, 2) or matrix != (right[0], right[0]):
            raise ValueError("it needs a square matrix, and a right side with as many rows")
        return right

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"solve({', '.join(inputs)})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        back = x[0].T.through(self, g)
        return [lambda: -(back @ y.T if y.ndim == 2 else outer(back, y)), lambda: back]


@dataclass(frozen=True)
class Reduce(Block):
    """y = the sum, min, max, argmin or argmax along an axis. The first wins a tie; NaN spreads."""

    operation: str
    axis: int = 0

    def __post_init__(self) -> None:
        if self.operation not in ("sum", "min", "max", "argmin", "argmax"):
            raise DiagramError(
                f"Reduce takes sum, min, max, argmin or argmax, not {self.operation!r}."
            )

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return spliced(inputs[0], self.axis, ())

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        if self.operation.startswith("arg"):
            return f"{self.operation}({inputs[0]}, {self.axis})"
        return f"{inputs[0]}.{self.operation}({self.axis})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        (u,) = x
        kept = spliced(u.shape, self.axis, (1,))

        def to_winner() -> Any:
            winner = u.through(Reduce("arg" + self.operation, self.axis)).reshape(kept)
            positions = np.arange(u.shape[self.axis]).reshape(-1, *[1] * (u.ndim - self.axis - 1))
            return g.reshape(kept) * (winner == positions)

        if self.operation == "sum":
            return [lambda: g.reshape(kept).through(Broadcast(u.shape))]
        return [None if self.operation.startswith("arg") else to_winner]
