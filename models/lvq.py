"""LVQ1: the nearest prototype moves toward a sample of its own class, and away from any other."""

from numpy.typing import ArrayLike

import cbd
from cbd.models.distances import distance
from cbd.models.parts import fixed, learned, unmasked
from cbd.models.schedules import falling, horizon_of


def training(weights: ArrayLike, classes: ArrayLike, metric: str = "euclidean") -> cbd.Diagram:
    """W[winner] += sign rate (x - W[winner]). `classes` has the number of each row's class."""
    d = cbd.Diagram("LVQ, training")
    w = learned(d, "W", weights)
    x = d.input("x", w.shape[1])
    winner = distance(x, w, metric).argmin().named("winner")
    y = d.constant(unmasked("classes", classes), "classes")[winner].named("y")
    wrong = d.output("error", y != d.input("t"))
    sign = cbd.where(wrong, -1, 1).named("sign")
    rate = falling("rate", 0.1, 0.1, horizon_of(d))
    w.next = cbd.add_at(w, winner, sign * rate * (x - w[winner].named("W[winner]")))
    return d


def recall(weights: ArrayLike, classes: ArrayLike, metric: str = "euclidean") -> cbd.Diagram:
    """The output `winner` is the class of the nearest prototype."""
    d = cbd.Diagram("LVQ")
    w = fixed(d, "W", weights)
    x = d.input("x", w.shape[1])
    distances = distance(x, w, metric).named("distances")
    nearest = distances.argmin().named("nearest")
    d.output("winner", d.constant(unmasked("classes", classes), "classes")[nearest])
    return d
