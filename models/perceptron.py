"""The perceptron: a unit learns only from its mistakes. Targets are -1 or +1."""

from numpy.typing import ArrayLike

import cbd
from cbd.models import hebb
from cbd.models.parts import learned, require


def training(weights: ArrayLike, bias: ArrayLike, at_zero: float = 0) -> cbd.Diagram:
    """Where a unit is wrong, W += rate t x'.

    A net input of exactly 0 gives `at_zero`. If that is 0, the unit is undecided, which is always
    wrong. If it is 1, the unit is on, as it is in recall.
    """
    require("at_zero", at_zero, (0, 1))
    d = cbd.Diagram("perceptron, training")
    w, b = learned(d, "W", weights), learned(d, "b", bias)
    x, t = d.input("x", w.shape[1]), d.input("t", w.shape[0])
    y = cbd.hardlimit(w @ x + b, at_zero).named("y")
    wrong = (y != t).named("wrong")
    change = d.parameter("rate", 1) * wrong * t
    w.next = w + cbd.outer(change, x)
    b.next = b + change
    d.output("error", wrong.max())
    return d


def recall(weights: ArrayLike, bias: ArrayLike) -> cbd.Diagram:
    return hebb.recall(weights, bias, "perceptron")
