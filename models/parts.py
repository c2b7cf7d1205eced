"""Pieces that several networks share."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import cbd
from cbd import Array, Signal
from cbd.core.block import is_masked
from cbd.models.errors import bad_setting

T = TypeVar("T")


def require(option: str, value: object, allowed: tuple[object, ...]) -> None:
    """Refuse a setting whose value is not one of those allowed."""
    if value not in allowed:
        raise bad_setting(option, f"is one of {', '.join(map(str, allowed))}, not {value!r}.")


def unmasked(name: str, value: T) -> T:
    """`value`, unless it has masked entries: NumPy would read what they hide."""
    if is_masked(value):
        raise cbd.DiagramError(
            f"{name} has masked entries, which are not data.",
            remedy="Give them a value with .filled(), or leave them out.",
        )
    return value


def coding_of(values: Array) -> str:
    """Patterns are "bipolar" (-1/+1) or "binary" (0/1). Any other numbers are "linear"."""
    if np.isin(values, (-1, 1)).all():
        return "bipolar"
    return "binary" if np.isin(values, (0, 1)).all() else "linear"


def some_rows(rows: int, most: int) -> NDArray[np.intp]:
    """The numbers of up to `most` random rows. Every nth row could miss classes that alternate."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


@cbd.block
def to_bipolar(p: Signal) -> Signal:
    """From 0/1 to -1/+1."""
    return 2 * p - 1


@cbd.block
def to_binary(p: Signal) -> Signal:
    """From -1/+1 to 0/1."""
    return (p + 1) / 2


def learned(d: cbd.Diagram, name: str, start: ArrayLike | Signal) -> Signal:
    """A weight that is being learned is a Delay."""
    return d.delay(name, initial=unmasked(name, start)).as_weight()


def fixed(d: cbd.Diagram, name: str, value: ArrayLike) -> Signal:
    """A weight that has been learned is a Constant."""
    return d.constant(unmasked(name, value), name).as_weight()


def choose_class(y: Signal, at: float = 0) -> None:
    """Add a classifier's outputs: which units are `on`, and the number of the `winner`."""
    d = y.diagram
    on = d.output("on", threshold(y, at))
    d.output("winner", y.argmax() if y.size > 1 else on.reshape(()))


@cbd.block(icon="hard limit")
def threshold(y: Signal, at: float) -> Signal:
    """1 from `at` upward, and 0 below it."""
    return y >= at


@cbd.block
def unpadded(rows: Signal, count: Signal) -> Signal:
    """A short batch is padded to the usual size. This makes all rows 0 but the first `count`."""
    return rows * (count > np.arange(len(rows))[:, None])
