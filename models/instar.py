"""Grossberg's instar: while a unit is active, its incoming weights become its input."""

from numpy.typing import ArrayLike

import cbd
from cbd.models.distances import distance
from cbd.models.parts import fixed, learned
from cbd.models.schedules import falling, horizon_of


def training(weights: ArrayLike) -> cbd.Diagram:
    """W[i] += rate t[i] (x - W[i]), where t[i] is the activity of unit i."""
    d = cbd.Diagram("instar, training")
    w = learned(d, "W", weights)
    x = d.input("x", w.shape[1])
    t = d.input("t", w.shape[0])
    rate = falling("rate", 1, 1, horizon_of(d))
    w.next = w + (rate * t)[:, None] * (x - w)
    d.output("error", t @ distance(x, w))
    return d


def recall(weights: ArrayLike) -> cbd.Diagram:
    """y = W x + b. With b = -|W[i]|^2 / 2, the unit whose weights are nearest responds most.

    Far from the origin, rounding hides the differences between the responses. So the winner is
    found from the distances themselves.
    """
    d = cbd.Diagram("instar")
    w = fixed(d, "W", weights)
    x = d.input("x", w.shape[1])
    d.output("y", w @ x + bias(w).named("b"))
    d.output("winner", distance(x, w).named("distances").argmin())
    return d


@cbd.block
def bias(w: cbd.Signal) -> cbd.Signal:
    """-|W[i]|^2 / 2"""
    squares: cbd.Signal = (w**2).sum(1)
    return -squares / 2
