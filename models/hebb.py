"""The Hebb net: a weight grows when its input and its target agree. Both are -1 or +1."""

from numpy.typing import ArrayLike

import cbd
from cbd.models.parts import choose_class, fixed, learned


def training(weights: ArrayLike, bias: ArrayLike) -> cbd.Diagram:
    """W += t x', b += t. Each row of W belongs to one output."""
    d = cbd.Diagram("Hebb net, training")
    w = learned(d, "W", weights)
    b = learned(d, "b", bias)
    x = d.input("x", w.shape[1])
    t = d.input("t", w.shape[0])
    w.next = w + cbd.outer(t, x)
    b.next = b + t
    return d


def recall(
    weights: ArrayLike, bias: ArrayLike, name: str = "Hebb net", classify: bool = True
) -> cbd.Diagram:
    """y = W x + b. In a classifier, a unit is on where y is not below 0."""
    d = cbd.Diagram(name)
    w = fixed(d, "W", weights)
    b = fixed(d, "b", bias)
    x = d.input("x", w.shape[1])
    y = d.output("y", w @ x + b)
    if classify:
        choose_class(y)
    return d
