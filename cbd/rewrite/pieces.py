"""Several signals of any shapes, taken as one long vector."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any, TypeAlias

from cbd.blocks import Shape
from cbd.build.functions import concatenate, maximum
from cbd.build.signals import Signal

Pieces: TypeAlias = Sequence[Signal]


def joined(pieces: Pieces) -> Signal:
    """All their elements, end to end."""
    return concatenate([piece.reshape(-1) for piece in pieces])


def split(vector: Any, shapes: Sequence[Shape]) -> list[Any]:
    """Undo `joined`, on a signal or on an array."""
    pieces = []
    start = 0
    for shape in shapes:
        end = start + prod(shape)
        pieces.append(vector[start:end].reshape(shape))
        start = end
    return pieces


def split_like(vector: Signal, pieces: Pieces) -> list[Signal]:
    return split(vector, [piece.shape for piece in pieces])


def largest(pieces: Pieces) -> Signal:
    """The largest of all their elements."""
    return reduce(maximum, [piece.max() if piece.shape else piece for piece in pieces])
