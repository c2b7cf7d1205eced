"""The solver's arithmetic: vectors of signals, and logic on them.

A `Vector` holds the states, or a number for each surface. Its pieces keep their own shapes, so that
a model of scalars stays scalar, which is far quicker than small arrays.

Any piece may be a plain number, if it is known in advance. The functions here then work it out at
once and place no block. So a diagram with no events, say, pays nothing for them.

A truth value is 1 or 0. For Vectors, write `&`, `|` and `~`. For a mixture with scalar signals,
write `all_of`, `any_of` and `not_`, which place fewer blocks than a Signal's own operators do.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from cbd.blocks import Shape
from cbd.build import functions, gradients
from cbd.build.signals import Signal
from cbd.rewrite.pieces import split

MOST_PIECES = 32  # more are joined into one array, so that the solver's size does not grow


def each(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, piece by piece if any of its arguments is a Vector."""

    def mapped(*arguments: Any) -> Any:
        counts = [len(x) for x in arguments if isinstance(x, Vector)]
        if not counts:
            return function(*arguments)
        columns = [x if isinstance(x, Vector) else [x] * counts[0] for x in arguments]
        return Vector(function(*pieces) for pieces in zip(*columns, strict=True))

    return mapped


def is_number(x: Any) -> bool:
    """Whether it is a plain number, known while the blocks are being placed."""
    return isinstance(x, int | float | np.number | np.bool_)


@each
def where(condition: Any, then: Any, otherwise: Any) -> Any:
    if then is otherwise:
        return then
    if is_number(condition):
        return then if condition else otherwise
    if not any(isinstance(x, Signal) for x in (condition, then, otherwise)):
        return np.where(condition, then, otherwise)
    return functions.where(condition, then, otherwise)


@each
def times(a: Any, b: Any) -> Any:
    """A product that leaves out a known 0 or 1. Of truth values, which are 0 or 1, it is `and`."""
    for known, other in ((a, b), (b, a)):
        if is_number(known) and known in (0, 1):
            return other if known else 0.0
    return a * b


@each
def either(a: Any, b: Any) -> Any:
    if a is b:
        return a
    for known, other in ((a, b), (b, a)):
        if is_number(known):
            return 1.0 if known else other
    return np.maximum(a, b)


def all_of(*truths: Any) -> Any:
    return reduce(times, truths)


def any_of(*truths: Any) -> Any:
    return reduce(either, truths)


@each
def not_(truth: Any) -> Any:
    return 1 - truth


@each
def finite_or(x: Any, otherwise: Any) -> Any:
    return gradients.finite_or(x, otherwise) if isinstance(x, Signal) else x


maximum = each(np.maximum)
minimum = each(np.minimum)
sqrt = each(np.sqrt)
sign = each(np.sign)
floor = each(np.floor)
ceil = each(np.ceil)
rint = each(np.rint)


def clip(x: Any, low: Any, high: Any) -> Any:
    return minimum(high, maximum(low, x))  # in this order, a NaN in x is passed on


class Vector(list[Any]):
    """A list whose operators work piece by piece. Write it to the left of a signal: `x * h`."""

    __add__ = each(operator.add)
    __sub__ = each(operator.sub)
    __mul__ = times
    __truediv__ = each(operator.truediv)
    __neg__ = each(operator.neg)
    __abs__ = each(abs)
    __lt__ = each(operator.lt)
    __le__ = each(operator.le)
    __gt__ = each(operator.gt)
    __ge__ = each(operator.ge)
    __eq__ = each(operator.eq)
    __ne__ = each(operator.ne)
    __and__ = times
    __or__ = either
    __invert__ = not_

    def max(self, least: Any = 0.0) -> Any:
        """The largest element, or `least` if that is more."""
        return reduce(np.maximum, [x.max() if is_array(x) else x for x in self], least)

    def min(self, most: Any) -> Any:
        return reduce(np.minimum, [x.min() if is_array(x) else x for x in self], most)

    def sum(self) -> Any:
        return sum(x.sum() if is_array(x) else x for x in self)

    def any(self) -> Any:
        """Whether any of these truth values is 1."""
        return any_of(0.0, *[x.max() if is_array(x) else x for x in self])


def differs(a: Vector, b: Vector) -> Vector:
    """Unlike `a != b`, it holds of a NaN. In a solver, every comparison with NaN is false."""
    return Vector(~(a == b))


def is_nan(x: Vector) -> Vector:
    return differs(x, x)


def or_zero(x: Vector) -> Vector:
    """With 0 for each element that is not finite."""
    return Vector(finite_or(x, 0))


def is_array(piece: Any) -> bool:
    return bool(getattr(piece, "shape", ()))


class Packing:
    """How signals of some shapes are held as a Vector: a piece each, or all in one array."""

    def __init__(self, shapes: Iterable[Shape]) -> None:
        self.parts = list(shapes)
        self.size = sum(map(prod, self.parts))
        self.is_joined = len(self.parts) > MOST_PIECES
        self.shapes: list[Shape] = [(self.size,)] if self.is_joined else self.parts
        self.is_scalar = not any(self.shapes)

    def pack(self, parts: Sequence[Any]) -> Vector:
        whole = list(map(spread, parts, self.parts))
        return Vector([join(whole)] if self.is_joined else whole)

    def unpack(self, vector: Vector) -> list[Any]:
        return cut(vector[0], self.parts) if self.is_joined else list(vector)

    def full(self, value: float) -> Vector:
        return Vector(np.full(shape, float(value))[()] for shape in self.shapes)

    def from_array(self, numbers: Any) -> Vector:
        """From a flat array or signal, with a number for each element."""
        return Vector(cut(numbers, self.shapes))

    def to_array(self, vector: Vector) -> Any:
        return join(list(map(spread, vector, self.shapes)))

    def first(self, truths: Vector) -> Any:
        """The number of the first element that is true."""
        numbers = self.from_array(np.arange(float(self.size)))
        return where(truths, numbers, self.size).min(self.size)

    def part_of(self, element: int) -> int:
        """Which of the signals an element is in."""
        return int(np.searchsorted(list(accumulate(map(prod, self.parts))), element, "right"))


def spread(x: Any, shape: Shape) -> Any:
    """A signal or plain numbers, broadcast to a shape."""
    if isinstance(x, Signal):
        return functions.broadcast_to(x, shape)
    return np.broadcast_to(np.asarray(x, dtype=float), shape)[()]


def join(pieces: Sequence[Any]) -> Any:
    flat = [x.reshape(-1) for x in pieces]
    if len(flat) == 1:
        return flat[0]
    is_known = not any(isinstance(x, Signal) for x in flat)
    return np.concatenate(flat) if is_known else functions.concatenate(flat)


def cut(flat: Any, shapes: Sequence[Shape]) -> list[Any]:
    """Undo `join`. A plain array of shape () becomes a number."""
    return [part if isinstance(part, Signal) else part[()] for part in split(flat, shapes)]
