"""Checking and changing shapes."""

from collections.abc import Sequence

import numpy as np

from cbd.core.block import Shape
from cbd.core.errors import DiagramError


def as_shape(shape: int | Sequence[int]) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise DiagramError(f"a shape is made of whole numbers above 0, not {shape!r}.")
    return tuple(map(int, sizes))


def spliced(shape: Shape, axis: int, middle: Shape) -> Shape:
    """`shape` with `middle` in the place of one axis."""
    if not 0 <= axis < len(shape):
        raise ValueError(f"there is no axis {axis}")
    return (*shape[:axis], *middle, *shape[axis + 1 :])
