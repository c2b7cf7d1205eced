"""The self-organising map: the winner moves toward the sample, and so do its neighbours."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models import competitive
from cbd.models.competitive import only, sample
from cbd.models.distances import distance, length
from cbd.models.grid import Grid, grid_distance, neighbourhood
from cbd.models.parts import fixed, learned
from cbd.models.schedules import falling, horizon_of


def training(
    weights: ArrayLike,
    grid: Grid,
    metric: str = "euclidean",
    kind: str = "gaussian",
    gaps: bool = False,
) -> cbd.Diagram:
    """One step is one sample: W += rate neighbourhood (x - W)."""
    d = cbd.Diagram("self-organising map, training")
    w = learned(d, "W", weights)
    x, known = sample(d, w.shape[1], gaps)
    distances = distance(x, w, metric, known).named("distances")
    winner = distances.argmin().named("winner")
    horizon = horizon_of(d)
    radius = falling("radius", 3, 1, horizon)
    rate = falling("rate", 0.5, 0.01, horizon)
    pull = rate * neighbourhood(winner, grid, radius, kind)
    w.next = w + pull[:, None] * only(known, x - w)
    d.output("error", length(distances[winner], metric))
    return d


def recall(
    weights: ArrayLike, grid: Grid, metric: str = "euclidean", gaps: bool = False
) -> cbd.Diagram:
    """The winner, its distance, and whether the map is torn there."""
    d = competitive.recall(weights, metric, gaps, "self-organising map")
    d.output("torn", is_torn(d["distances"], d["winner"], grid))
    return d


@cbd.block
def is_torn(distances: Signal, winner: Signal, grid: Grid) -> Signal:
    """Whether the runner-up lies apart from the winner on the grid."""
    others = cbd.where(winner == np.arange(len(distances)), np.inf, distances)
    return ~grid.touching(grid_distance(winner, grid)[others.argmin()])


def u_matrix(weights: ArrayLike, grid: Grid, metric: str = "euclidean") -> cbd.Diagram:
    """Step k gives the mean distance from unit k's weights to those of the units that touch it."""
    d = cbd.Diagram("U-matrix")
    w = fixed(d, "W", weights)
    unit = d.tick
    near = grid.touching(grid_distance(unit, grid)) & (unit != np.arange(len(w)))
    lengths = length(distance(w[unit], w, metric), metric)
    d.output("height", (near @ lengths) / cbd.maximum(near.sum(), 1))
    return d
