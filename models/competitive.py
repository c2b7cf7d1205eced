"""The competitive layer: the nearest unit wins, and it alone moves toward the sample."""

from numpy.typing import ArrayLike

import cbd
from cbd.models.parts import distance, falling, fixed, learned, length, progress


def training(weights: ArrayLike, metric: str = "euclidean") -> cbd.Diagram:
    """Kohonen's rule: W[winner] += rate (x - W[winner])."""
    d = cbd.Diagram("competitive layer, training")
    w = learned(d, "W", weights)
    x = d.input("x", w.shape[1])
    distances = distance(x, w, metric).named("distances")
    winner = distances.argmin().named("winner")
    rate = falling(d, "rate", 0.5, 0.5, progress(d))
    w.next = cbd.add_at(w, winner, rate * (x - w[winner]))
    d.output("error", length(distances[winner], metric))
    return d


def recall(
    weights: ArrayLike, metric: str = "euclidean", name: str = "competitive layer"
) -> cbd.Diagram:
    d = cbd.Diagram(name)
    w = fixed(d, "W", weights)
    distances = distance(d.input("x", w.shape[1]), w, metric).named("distances")
    winner = d.output("winner", distances.argmin())
    d.output("distance", length(distances[winner], metric))
    return d
