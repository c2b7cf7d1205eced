"""What every primitive block is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbd.core.errors import DiagramError

Shape: TypeAlias = tuple[int, ...]
Array: TypeAlias = NDArray[np.float64]
# Gradient rules are handed Signals, which are built on blocks and so cannot be imported here.
Gradients: TypeAlias = Sequence[Any]


class Term(str):
    """A signal's name in generated Python, with its shape."""

    __slots__ = ("shape",)
    shape: Shape


class Block:
    """An operation with ordered input ports and one output.

    A block holds only its settings. Its name and its wires belong to the diagram, so one block
    may be placed many times.
    """

    #: The output is the same whenever the inputs are, so it need not be computed twice.
    steady: ClassVar[bool] = True

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in",)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        """The output's shape. Raises ValueError if the inputs do not fit."""
        raise NotImplementedError

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        """The output's shape, if it is known before all the inputs' shapes are."""
        return None

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        """The output as a Python expression: floats for scalars, NumPy for arrays."""
        raise NotImplementedError

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        """Given `g`, the gradient at the output `y`, build the gradient at each input in `x`.

        None stands for zero. Each is wrapped in a lambda, so that only those wanted add blocks.
        """
        raise NotImplementedError


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"in{i}" for i in range(1, count + 1))


def as_shape(shape: int | Sequence[int]) -> Shape:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
        raise DiagramError(f"a shape is made of whole numbers above 0, not {shape!r}.")
    return tuple(map(int, sizes))


def as_array(value: ArrayLike, what: str) -> Array:
    """`value` as contiguous float64, copied only if it has to be."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf" or isinstance(value, int):
            return np.asarray(array, dtype=np.float64, order="C")
    except (ValueError, OverflowError) as error:
        raise DiagramError(f"{what} must be a number or an array of numbers: {error}") from None
    raise DiagramError(f"{what} must be a real number or an array of them, not {value!r:.60}.")
