"""Many arrays in one flat one: a run's state, or a row of its trace."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import Generic, TypeVar

from cbd.blocks import Array, Shape

K = TypeVar("K", bound=Hashable)
CACHE_LINE = 8  # the numbers that a processor fetches from memory at once


def rounded_up(size: int, unit: int) -> int:
    return size + -size % unit


class Layout(Generic[K]):
    """Where each array lies. All but scalars start at a multiple of `align`."""

    def __init__(self, shapes: Mapping[K, Shape], align: int = 1) -> None:
        self.shapes = dict(shapes)
        self.offsets: dict[K, int] = {}
        self.spans: dict[K, slice] = {}
        self.size = 0
        for key, shape in shapes.items():
            if shape:
                self.size = rounded_up(self.size, align)
            self.offsets[key] = self.size
            self.size += prod(shape)
            self.spans[key] = slice(self.offsets[key], self.size)

    def view(self, flat: Array, key: K) -> Array:
        """One array, in the memory of `flat`. If that has many rows, so has the result."""
        return flat[..., self.spans[key]].reshape(flat.shape[:-1] + self.shapes[key])
