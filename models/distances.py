"""How far a sample is from each unit's weights."""

import cbd
from cbd import Signal
from cbd.models.parts import require

METRICS = ("euclidean", "manhattan", "cosine")
NARROWEST = 1e-150  # of a Gaussian: its square is still a float


@cbd.block
def distance(
    x: Signal, w: Signal, metric: str = "euclidean", known: Signal | None = None
) -> Signal:
    """The distance from a sample, or from each sample of a batch, to each row of `w`.

    A Euclidean distance is left squared, which is enough to find the nearest row.

    `known` has the shape of `x`. Where it is 0, the sample has a gap, which does not count.
    """
    require("metric", metric, METRICS)
    if x.ndim == 2 and known is None and metric != "manhattan":
        return by_one_product(x, w, metric)
    if x.ndim == 2:
        x = x[:, None]
    if known is not None:
        known = known.reshape(x.shape)
        x = x * known
        w = w * known
    total: Signal
    if metric == "cosine":
        total = 1 - (unit_length(x) * unit_length(w)).sum(-1)
    elif metric == "manhattan":
        total = abs(x - w).sum(-1)
    else:
        total = ((x - w) ** 2).sum(-1)
    return total


def by_one_product(x: Signal, w: Signal, metric: str) -> Signal:
    """For a batch, a matrix product is far quicker: |x - w|^2 = |x|^2 + |w|^2 - 2 x.w"""
    if metric == "cosine":
        return 1 - unit_length(x) @ unit_length(w).T
    middle = w.mean(0)  # far from the origin, the three terms would cancel to noise
    x = x - middle
    w = w - middle
    squares: Signal = (x**2).sum(1, keepdims=True) + (w**2).sum(1)
    return cbd.maximum(squares - 2 * (x @ w.T), 0)


def unit_length(v: Signal) -> Signal:
    size = cbd.sqrt((v**2).sum(-1, keepdims=True))
    return v / cbd.where(size > 0, size, 1)


def length(distance: Signal, metric: str) -> Signal:
    """The true distance, from a result of `distance`: a Euclidean one needs its square root."""
    return cbd.sqrt(distance) if metric == "euclidean" else distance


@cbd.block(icon="gaussian")
def gaussian(squares: Signal, width: Signal) -> Signal:
    """exp(-r^2 / (2 width^2)), from r^2. With no width, it is 1 at r = 0 and 0 elsewhere."""
    return cbd.exp(squares * (-0.5 / cbd.maximum(abs(width), NARROWEST) ** 2))
