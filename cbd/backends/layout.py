"""Many arrays in one flat one: a run's state, or a row of its trace."""

from collections.abc import Hashable, Mapping
from math import prod
from typing import Generic, TypeVar

from cbd.blocks import Array, Shape

K = TypeVar("K", bound=Hashable)
CACHE_LINE = 8  # numbers


class Layout(Generic[K]):
    """Where each array lies. Each that is no scalar starts at a multiple of `align`."""

    def __init__(self, shapes: Mapping[K, Shape], align: int = 1) -> None:
        self.shapes = dict(shapes)
        self.offsets: dict[K, int] = {}
        self.spans: dict[K, slice] = {}
        self.size = 0
        for key, shape in shapes.items():
            if shape:
                self.size += -self.size % align
            self.offsets[key] = self.size
            self.size += prod(shape)
            self.spans[key] = slice(self.offsets[key], self.size)

    def view(self, flat: Array, key: K) -> Array:
        return flat[..., self.spans[key]].reshape(flat.shape[:-1] + self.shapes[key])
