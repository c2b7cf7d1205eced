"""Grossberg's outstar: while a unit is active, its outgoing weights become the pattern shown."""

from numpy.typing import ArrayLike

import cbd
from cbd.models.parts import fixed, learned
from cbd.models.schedules import falling, horizon_of


def training(weights: ArrayLike) -> cbd.Diagram:
    """W[:, j] += rate x[j] (t - W[:, j]), where x[j] is the activity of unit j."""
    d = cbd.Diagram("outstar, training")
    w = learned(d, "W", weights)
    x = d.input("x", w.shape[1])
    t = d.input("t", w.shape[0])
    rate = falling("rate", 1, 1, horizon_of(d))
    w.next = w + (t[:, None] - w) * (rate * x)
    miss = t - (w @ x).named("y")
    d.output("error", miss @ miss)
    return d


def recall(weights: ArrayLike) -> cbd.Diagram:
    """y = W x"""
    d = cbd.Diagram("outstar")
    w = fixed(d, "W", weights)
    d.output("y", w @ d.input("x", w.shape[1]))
    return d
