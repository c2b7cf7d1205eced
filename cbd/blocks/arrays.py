"""Blocks that carry values along, and rearrange the elements of arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from cbd.blocks.calls import call
from cbd.blocks.shapes import as_shape, spliced
from cbd.core.block import Block, Elementwise, Gradients, Shape, numbered


@dataclass(unsafe_hash=True)
class Wire(Elementwise):
    """y = u. It carries a name, or is a sub-diagram's port, which takes only shape `size`."""

    size: Shape | None = None
    rearranges = True
    icon = "wire"

    def compute(self, u: Any, *others: Any) -> Any:
        return u

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if self.size not in (None, inputs[0]):
            raise ValueError(f"it is declared with shape {self.size}")
        return inputs[0]

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return self.size

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g, *[None] * len(x[1:])]


@dataclass(unsafe_hash=True)
class Broadcast(Elementwise):
    """y = u, repeated to fill the shape `size`."""

    size: Shape
    rearranges = True
    icon = "diamond"

    def compute(self, u: Any) -> Any:
        return np.broadcast_to(u, self.size)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if super().shape([*inputs, self.size]) != self.size:
            raise ValueError(f"that does not fit in shape {self.size}")
        return self.size

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g]


@dataclass(unsafe_hash=True)
class Reshape(Block):
    """y = the same elements in the same order, with shape `size`."""

    size: Shape
    rearranges = True
    icon = "diamond"

    def compute(self, u: Any) -> Any:
        return np.reshape(u, self.size)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if prod(inputs[0]) != prod(self.size):
            raise ValueError(f"shape {self.size} has another number of elements")
        return as_shape(self.size)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g.reshape(x[0].shape)]


@dataclass(unsafe_hash=True)
class Transpose(Block):
    """y = u, with its axes in the order `axes`."""

    axes: tuple[int, ...]
    rearranges = True
    symbol = "Aᵀ"

    def compute(self, u: Any) -> Any:
        return np.transpose(u, self.axes)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if sorted(self.axes) != list(range(len(inputs[0]))):
            raise ValueError(f"{self.axes} is not an order of its axes")
        return tuple(inputs[0][axis] for axis in self.axes)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        back = [self.axes.index(axis) for axis in range(len(self.axes))]
        return [lambda: g.transpose(back)]


@dataclass(unsafe_hash=True)
class Concatenate(Block):
    """y = the inputs, end to end along an axis."""

    count: int = 2
    axis: int = 0
    rearranges = True
    symbol = "join"

    def __post_init__(self) -> None:
        self.ports = numbered(self.count)

    def compute(self, *pieces: Any) -> Any:
        return np.concatenate(pieces, self.axis)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if len({spliced(shape, self.axis, ()) for shape in inputs}) != 1:
            raise ValueError(f"they must agree on every axis but {self.axis}")
        length = sum(shape[self.axis] for shape in inputs)
        return spliced(inputs[0], self.axis, (length,))

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        sizes = [piece.shape[self.axis] for piece in x]
        return [
            partial(g.through, Slice(self.axis, end - size, end))
            for size, end in zip(sizes, accumulate(sizes), strict=True)
        ]


@dataclass(unsafe_hash=True)
class Slice(Block):
    """y = the positions `range(start, stop, step)` along an axis."""

    axis: int
    start: int
    stop: int
    step: int = 1
    rearranges = True
    selects = True
    hides_nan = True

    def __post_init__(self) -> None:
        stop = self.stop if self.stop >= 0 else ""
        step = f":{self.step}" if self.step != 1 else ""
        self.symbol = f"[{':, ' * min(self.axis, 16)}{self.start}:{stop}{step}]"

    @property
    def positions(self) -> range:
        return range(self.start, self.stop, self.step)

    def compute(self, u: Any) -> Any:
        stop = self.stop if self.stop >= 0 else None  # to a slice, -1 would be the last position
        whole_axes = [slice(None)] * self.axis
        return u[*whole_axes, self.start : stop : self.step]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        shape = spliced(inputs[0], self.axis, (len(self.positions),))
        valid = range(inputs[0][self.axis])
        if not (self.positions and self.start in valid and self.positions[-1] in valid):
            raise ValueError("the slice is empty or out of range")
        return shape

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: x[0].filled(0).through(AddAt(self.axis), np.array(self.positions), g)]


@dataclass(unsafe_hash=True)
class Take(Block):
    """y = u[index] along an axis. An index that is not a position gives NaN."""

    axis: int = 0
    ports = ("in", "index")
    symbol = "u[i]"
    port_labels = ("u", "i")
    selects = True
    hides_nan = True

    def compute(self, u: Any, index: Any) -> Any:
        return call("take", u, index, self.axis)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return spliced(inputs[0], self.axis, inputs[1])

    def is_linear(self, varying: Collection[int]) -> bool:
        return 1 not in varying

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: x[0].filled(0).through(AddAt(self.axis), x[1], g), None]


@dataclass(unsafe_hash=True)
class AddAt(Block):
    """y = u, with `amount` added to u[index] along an axis. Repeated positions add up.

    An index that is not a position makes all of y NaN.
    """

    axis: int = 0
    ports = ("in", "index", "amount")
    symbol = "u[i] += a"
    port_labels = ("u", "i", "a")

    def compute(self, u: Any, index: Any, amount: Any) -> Any:
        return call("add_at", u, index, amount, self.axis)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        wanted = spliced(inputs[0], self.axis, inputs[1])
        if inputs[2] != wanted:
            raise ValueError(f"the amount must have shape {wanted}")
        return inputs[0]

    def is_linear(self, varying: Collection[int]) -> bool:
        return 1 not in varying

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g, None, lambda: g.through(Take(self.axis), x[1])]
