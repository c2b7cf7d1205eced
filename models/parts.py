"""Pieces that several networks share."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Array, Signal
from cbd.core.block import is_masked
from cbd.models.errors import bad_setting

METRICS = ("euclidean", "manhattan", "cosine")
T = TypeVar("T")


def require(option: str, value: object, allowed: tuple[object, ...]) -> None:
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


def learned(d: cbd.Diagram, name: str, start: ArrayLike | Signal) -> Signal:
    """A weight that is being learned is a Delay."""
    return d.delay(name, initial=unmasked(name, start)).as_weight()


def fixed(d: cbd.Diagram, name: str, value: ArrayLike) -> Signal:
    """A weight that has been learned is a Constant."""
    return d.constant(unmasked(name, value), name).as_weight()


def answer(d: cbd.Diagram, y: Signal, threshold: float = 0) -> None:
    """A classifier's outputs: each unit's value `y`, whether it is `on`, and the `winner`."""
    d.output("y", y)
    on = d.output("on", y >= threshold)
    d.output("winner", y.argmax() if y.size > 1 else on[0])


def progress(d: cbd.Diagram) -> Signal:
    """From 0 to 1 over the parameter `horizon`, in steps. A Delay counts, so a run can resume."""
    seen = d.delay("seen", initial=0)
    seen.next = seen + 1
    return cbd.minimum(seen / d.parameter("horizon", 1000), 1).named("progress")


def falling(d: cbd.Diagram, name: str, first: float, last: float, progress: Signal) -> Signal:
    """A value that falls like 1 / t, from the parameter `name` to the parameter `final name`."""
    return decay(d.parameter(name, first), d.parameter(f"final {name}", last), progress)


@cbd.block
def decay(first: Signal, last: Signal, progress: Signal) -> Signal:
    return first / (1 + (first / last - 1) * progress)


def unit_length(v: Signal) -> Signal:
    length = cbd.sqrt((v**2).sum(-1, keepdims=True))
    return v / cbd.where(length > 0, length, 1)


def inner(x: Signal, w: Signal) -> Signal:
    return w @ x if x.ndim == 1 else x @ w.T


@cbd.block
def distance(x: Signal, w: Signal, metric: str = "euclidean") -> Signal:
    """From a sample, or from each of a batch, to each unit. A Euclidean one is left squared."""
    require("metric", metric, METRICS)
    if metric == "cosine":
        return 1 - inner(unit_length(x), unit_length(w))
    if metric == "euclidean" and x.ndim == 2:
        middle = w.mean(0)  # far from the origin, the three terms would cancel to noise
        x, w = x - middle, w - middle
        squares: Signal = (x**2).sum(1, keepdims=True) + (w**2).sum(1)
        return cbd.maximum(squares - 2 * inner(x, w), 0)
    size: Callable[[Signal], Signal] = abs if metric == "manhattan" else lambda v: v**2
    total: Signal = size((x if x.ndim == 1 else x[:, None]) - w).sum(-1)
    return total


def length(distance: Signal, metric: str) -> Signal:
    """A distance in the metric's own units."""
    return cbd.sqrt(distance) if metric == "euclidean" else distance


def real_rows(d: cbd.Diagram, batch: int) -> tuple[Signal, Signal]:
    """The input `count` of a batch's real rows, and a column with 1 for each and 0 for filler."""
    count = d.input("count")
    return count, (count > np.arange(batch)[:, None]).named("real")
