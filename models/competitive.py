"""The competitive layer: the nearest unit wins, and it alone moves toward the sample.

With `gaps`, a diagram has a second input, `known`, which is 0 where the sample lacks a value.
"""

from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.distances import distance, length
from cbd.models.parts import fixed, learned
from cbd.models.schedules import falling, horizon_of


def training(weights: ArrayLike, metric: str = "euclidean", gaps: bool = False) -> cbd.Diagram:
    """Kohonen's rule: W[winner] += rate (x - W[winner])."""
    d = cbd.Diagram("competitive layer, training")
    w = learned(d, "W", weights)
    x, known = sample(d, w.shape[1], gaps)
    distances = distance(x, w, metric, known).named("distances")
    winner = distances.argmin().named("winner")
    rate = falling("rate", 0.5, 0.5, horizon_of(d))
    nearest = w[winner].named("W[winner]")
    w.next = cbd.add_at(w, winner, rate * only(known, x - nearest))
    d.output("error", length(distances.min(), metric))
    return d


def recall(
    weights: ArrayLike,
    metric: str = "euclidean",
    gaps: bool = False,
    name: str = "competitive layer",
) -> cbd.Diagram:
    """The number of the nearest unit, and its distance."""
    d = cbd.Diagram(name)
    w = fixed(d, "W", weights)
    x, known = sample(d, w.shape[1], gaps)
    distances = distance(x, w, metric, known).named("distances")
    d.output("winner", distances.argmin())
    d.output("distance", length(distances.min(), metric))
    return d


def sample(d: cbd.Diagram, shape: int | cbd.Shape, gaps: bool) -> tuple[Signal, Signal | None]:
    """The inputs `x` and, if there are gaps, `known`."""
    x = d.input("x", shape)
    known = d.input("known", shape) if gaps else None
    return x, known


def only(known: Signal | None, values: Signal) -> Signal:
    """The values, with 0 in the gaps."""
    return values if known is None else values * known
