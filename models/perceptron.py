"""The perceptron: a unit learns only from its mistakes. Targets are -1 or +1."""

from numpy.typing import ArrayLike

import cbd
from cbd.models import hebb
from cbd.models.parts import choose_class, learned, require


def training(
    weights: ArrayLike, bias: ArrayLike, at_zero: float = 0, tolerance: float = 0
) -> cbd.Diagram:
    """Where a unit is wrong, W += rate t x'.

    A net input within `tolerance` of 0 gives `at_zero`. If that is 0, the unit is undecided, which
    is always wrong, so training goes on until no sample lies on the boundary. If it is 1, the unit
    is on, as it is in recall.
    """
    require("at_zero", at_zero, (0, 1))
    d = cbd.Diagram("perceptron, training")
    w = learned(d, "W", weights)
    b = learned(d, "b", bias)
    x = d.input("x", w.shape[1])
    t = d.input("t", w.shape[0])
    y = cbd.hardlimit(w @ x + b, at_zero, tolerance).named("y")
    wrong = (y != t).named("wrong")
    change = d.parameter("rate", 1) * wrong * t
    w.next = w + cbd.outer(change, x)
    b.next = b + change
    d.output("error", wrong.max())
    return d


def recall(weights: ArrayLike, bias: ArrayLike, tolerance: float = 0) -> cbd.Diagram:
    """y = W x + b. A unit is on where y is above 0, or within `tolerance` of it."""
    d = hebb.recall(weights, bias, "perceptron", classify=False)
    choose_class(d["y"], at=0 - tolerance)
    return d
