"""LVQ1: the nearest prototype moves toward a sample of its own class, and away from any other."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.parts import distance, falling, fixed, learned, progress, unmasked


def training(
    weights: ArrayLike, classes: ArrayLike, placed: ArrayLike, metric: str = "euclidean"
) -> cbd.Diagram:
    """`classes` numbers each prototype's class. One not yet `placed` takes its next sample."""
    d = cbd.Diagram("LVQ, training")
    w = learned(d, "W", weights)
    in_use = d.delay("placed", initial=unmasked("placed", placed))
    x = d.input("x", w.shape[1])
    t = d.input("t")
    own = (d.constant(unmasked("classes", classes), "classes") == t).named("own class")
    vacant = cbd.where(own, -1, np.inf)  # nearer than any other, but only to its own class
    winner = cbd.where(in_use, distance(x, w, metric), vacant).argmin().named("winner")
    rate = falling(d, "rate", 0.1, 0.1, progress(d))
    move = cbd.where(in_use[winner], cbd.where(own[winner], rate, -rate), 1)
    w.next = cbd.add_at(w, winner, move * (x - w[winner]))
    in_use.next = cbd.add_at(in_use, winner, ~in_use[winner])
    d.output("error", ~own[winner])
    return d


def recall(weights: ArrayLike, classes: ArrayLike, metric: str = "euclidean") -> cbd.Diagram:
    d = cbd.Diagram("LVQ")
    w = fixed(d, "W", weights)
    nearest = distance(d.input("x", w.shape[1]), w, metric).argmin().named("nearest")
    d.output("winner", d.constant(unmasked("classes", classes), "classes")[nearest])
    return d
