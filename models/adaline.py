"""Adaline: a linear unit that follows the gradient of its squared error (the LMS rule)."""

from numpy.typing import ArrayLike

import cbd
from cbd.models import hebb
from cbd.models.parts import learned


def lms(x: cbd.Signal, weights: ArrayLike, bias: ArrayLike) -> None:
    """W += rate (t - y) x', where y = W x + b."""
    d = x.diagram
    w = learned(d, "W", weights)
    b = learned(d, "b", bias)
    t = d.input("t", w.shape[0])
    y = (w @ x + b).named("y")
    miss = (t - y).named("t - y")
    change = d.parameter("rate", 0.01) * miss
    w.next = w + cbd.outer(change, x)
    b.next = b + change
    d.output("error", miss @ miss)


def training(weights: cbd.Array, bias: ArrayLike) -> cbd.Diagram:
    """One step is one sample. Each row of W belongs to one output."""
    d = cbd.Diagram("Adaline, training")
    lms(d.input("x", len(weights[0])), weights, bias)
    return d


def recall(weights: ArrayLike, bias: ArrayLike, classify: bool = True) -> cbd.Diagram:
    """y = W x + b, as in the Hebb net."""
    return hebb.recall(weights, bias, "Adaline", classify)
