"""Blocks that rearrange the elements of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from cbd.blocks.base import Block, Gradients, Shape, Term, as_shape, numbered


def require_axis(axis: int, shape: Shape) -> None:
    if not 0 <= axis < len(shape):
        raise ValueError(f"there is no axis {axis}")


def spliced(shape: Shape, axis: int, middle: Shape) -> Shape:
    """`shape` with `middle` in the place of one axis."""
    require_axis(axis, shape)
    return (*shape[:axis], *middle, *shape[axis + 1 :])


@dataclass(frozen=True)
class Reshape(Block):
    """y = the same elements in the same order, with shape `size`."""

    size: Shape

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if prod(inputs[0]) != prod(self.size):
            raise ValueError(f"shape {self.size} has another number of elements")
        return as_shape(self.size)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"np.reshape({inputs[0]}, {shape})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g.reshape(x[0].shape)]


@dataclass(frozen=True)
class Transpose(Block):
    """y = u, with its axes in the order `axes`."""

    axes: tuple[int, ...]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if sorted(self.axes) != list(range(len(inputs[0]))):
            raise ValueError(f"{self.axes} is not an order of its axes")
        return tuple(inputs[0][axis] for axis in self.axes)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"np.transpose({inputs[0]}, {self.axes})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g.transpose(*map(self.axes.index, range(len(self.axes))))]


@dataclass(frozen=True)
class Concatenate(Block):
    """y = the inputs, end to end along an axis."""

    count: int = 2
    axis: int = 0

    @property
    def ports(self) -> tuple[str, ...]:
        return numbered(self.count)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if len({spliced(shape, self.axis, ()) for shape in inputs}) != 1:
            raise ValueError(f"they must agree on every axis but {self.axis}")
        return spliced(inputs[0], self.axis, (sum(shape[self.axis] for shape in inputs),))

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"np.concatenate([{', '.join(inputs)}], axis={self.axis})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        sizes = [piece.shape[self.axis] for piece in x]
        parts = [
            Slice(self.axis, end - size, end)
            for size, end in zip(sizes, accumulate(sizes), strict=True)
        ]
        return [lambda part=part: g.through(part) for part in parts]


@dataclass(frozen=True)
class Slice(Block):
    """y = the positions `range(start, stop, step)` along an axis."""

    axis: int
    start: int
    stop: int
    step: int = 1

    @property
    def positions(self) -> range:
        return range(self.start, self.stop, self.step)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        shape = spliced(inputs[0], self.axis, (len(self.positions),))
        valid = range(inputs[0][self.axis])
        if not (self.positions and self.start in valid and self.positions[-1] in valid):
            raise ValueError("the slice is empty or out of range")
        return shape

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        stop = self.stop if self.stop >= 0 else ""
        return f"{inputs[0]}[{':, ' * self.axis}{self.start}:{stop}:{self.step}]"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: x[0].filled(0).through(AddAt(self.axis), np.array(self.positions), g)]


@dataclass(frozen=True)
class Take(Block):
    """y = u[index] along an axis. An index that is not a position gives NaN."""

    axis: int = 0

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", "index")

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return spliced(inputs[0], self.axis, inputs[1])

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"take({', '.join(inputs)}, {self.axis})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: x[0].filled(0).through(AddAt(self.axis), x[1], g), None]


@dataclass(frozen=True)
class AddAt(Block):
    """y = u, with `amount` added to u[index] along an axis. Repeated positions add up.

    An index that is not a position makes all of y NaN.
    """

    axis: int = 0

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", "index", "amount")

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        wanted = spliced(inputs[0], self.axis, inputs[1])
        if inputs[2] != wanted:
            raise ValueError(f"the amount must have shape {wanted}")
        return inputs[0]

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"add_at({', '.join(inputs)}, {self.axis})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g, None, lambda: g.through(Take(self.axis), x[1])]
