"""Blocks that combine the elements of arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbd.blocks.arrays import AddAt, Broadcast, Take
from cbd.blocks.calls import call
from cbd.blocks.shapes import spliced
from cbd.core.block import Block, Gradients, Shape
from cbd.core.errors import DiagramError
from cbd.core.five import HardLimit

MOST_RANKED = 32  # elements, of which a solver watches every pair


def outer(a: Any, b: Any) -> Any:
    if not (a.ndim and b.ndim):
        return a * b
    return a.reshape(*a.shape, *[1] * b.ndim) * b


@dataclass(unsafe_hash=True)
class MatMul(Block):
    """y = in1 @ in2, for vectors and matrices."""

    ports = ("in1", "in2")
    symbol = "A·B"
    port_labels = ("A", "B")

    def compute(self, a: Any, b: Any) -> Any:
        return a @ b

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        a, b = inputs
        if not {len(a), len(b)} <= {1, 2}:
            raise ValueError("it multiplies vectors and matrices")
        if a[-1] != b[0]:
            raise ValueError(f"the inner sizes {a[-1]} and {b[0]} differ")
        return a[:-1] + b[1:]

    def is_linear(self, varying: Collection[int]) -> bool:
        return len(varying) <= 1

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        a, b = x
        return [
            lambda: g @ b.T if b.ndim == 2 else outer(g, b),
            lambda: a.T @ g if a.ndim == 2 else outer(a, g),
        ]


@dataclass(unsafe_hash=True)
class Solve(Block):
    """y such that matrix @ y = right. A singular matrix gives NaN."""

    ports = ("matrix", "right")

    def compute(self, matrix: Any, right: Any) -> Any:
        return call("solve", matrix, right)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        matrix, right = inputs
        if len(right) not in (1, 2) or matrix != (right[0], right[0]):
            raise ValueError("it needs a square matrix, and a right side with as many rows")
        return right

    def is_linear(self, varying: Collection[int]) -> bool:
        return 0 not in varying

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        back = x[0].T.through(self, g)
        return [lambda: -(back @ y.T if y.ndim == 2 else outer(back, y)), lambda: back]


@dataclass(unsafe_hash=True)
class Reduce(Block):
    """y = the sum, min, max, argmin or argmax along an axis. The first wins a tie; NaN spreads."""

    operation: str
    axis: int = 0

    def __post_init__(self) -> None:
        if self.operation not in ("sum", "min", "max", "argmin", "argmax"):
            raise DiagramError(
                f"Reduce takes sum, min, max, argmin or argmax, not {self.operation!r}."
            )
        self.symbol = self.operation
        self.selects = self.operation in ("min", "max")

    @property
    def gives_position(self) -> bool:
        return self.operation.startswith("arg")

    def compute(self, u: Any) -> Any:
        if self.gives_position:
            return call(self.operation, u, self.axis)
        return getattr(u, self.operation)(self.axis)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return spliced(inputs[0], self.axis, ())

    def is_linear(self, varying: Collection[int]) -> bool:
        return self.operation == "sum"

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        """The winner changes where two elements are equal, so it is chosen by their ranks."""
        if self.operation == "sum":
            return None
        [u] = x
        size = u.shape[self.axis]
        if size > MOST_RANKED or size == 1:
            return watch.cannot_see(u.through(self))
        first, second = np.triu_indices(size, 1)
        gaps = u.through(Take(self.axis), first) - u.through(Take(self.axis), second)
        if not self.gives_position:
            watch.corner(gaps)
            return None
        wins = watch.side(gaps).through(HardLimit(at_zero=0))
        ranks = u.filled(0).through(AddAt(self.axis), first, wins)
        return ranks.through(AddAt(self.axis), second, -wins).through(self)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        [u] = x
        kept = spliced(u.shape, self.axis, (1,))

        def to_all() -> Any:
            return g.reshape(kept).through(Broadcast(u.shape))

        def to_winner() -> Any:
            winner = u.through(Reduce("arg" + self.operation, self.axis)).reshape(kept)
            later_axes = [1] * (u.ndim - self.axis - 1)
            positions = np.arange(u.shape[self.axis]).reshape(-1, *later_axes)
            return g.reshape(kept) * (winner == positions)

        if self.gives_position:
            return [None]
        return [to_winner if self.selects else to_all]
