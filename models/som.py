"""The self-organising map: the winner moves toward the sample, and so do its neighbours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Array, Signal
from cbd.models import competitive
from cbd.models.parts import distance, falling, learned, length, progress, require, unmasked

ROUNDING = 1e-9  # of squared distances on a hexagonal grid


@dataclass(frozen=True)
class Grid:
    """Where the units lie. They are numbered row by row, and neighbours are 1 apart."""

    shape: tuple[int, int]
    topology: str = "rectangular"

    def __post_init__(self) -> None:
        require("topology", self.topology, ("rectangular", "hexagonal", "toroidal"))

    @property
    def places(self) -> Array:
        """Two rows: each unit's distance down, and across."""
        row, column = np.indices(self.shape, dtype=float).reshape(2, -1)
        if self.topology == "hexagonal":
            return np.array([row * np.sqrt(3) / 2, column + row % 2 / 2])
        return np.array([row, column])

    def spread(self, units: Signal) -> Signal:
        """The squared distance on the grid to every unit, from one unit or from each of several."""
        d = units.diagram
        with d.group("grid"):
            squares = []
            for name, values, size in zip(("down", "across"), self.places, self.shape, strict=True):
                place = d.constant(values, name)
                gap = abs((place[units][:, None] if units.ndim else place[units]) - place)
                squares.append(
                    (cbd.minimum(gap, size - gap) if self.topology == "toroidal" else gap) ** 2
                )
            return squares[0] + squares[1]

    def touching(self, spread: Signal) -> Signal:
        """Six units touch on a hexagonal grid. On the others eight do, at sides and corners."""
        return spread <= (1 if self.topology == "hexagonal" else 2) + ROUNDING


@cbd.block
def neighbourhood(spread: Signal, radius: Signal, kind: str = "gaussian") -> Signal:
    require("neighbourhood", kind, ("gaussian", "bubble"))
    if kind == "bubble":
        return spread <= radius**2 + ROUNDING
    return cbd.exp(spread * (-0.5 / radius**2))


def training(
    weights: ArrayLike, grid: Grid, metric: str = "euclidean", kind: str = "gaussian"
) -> cbd.Diagram:
    """Online. One step is one sample: W += rate pull (x - W)."""
    d = cbd.Diagram("self-organising map, training")
    w = learned(d, "W", weights)
    x = d.input("x", w.shape[1])
    distances = distance(x, w, metric).named("distances")
    winner = distances.argmin().named("winner")
    elapsed = progress(d)
    rate, radius = falling(d, "rate", 0.5, 0.01, elapsed), falling(d, "radius", 3, 1, elapsed)
    pull = rate * neighbourhood(grid.spread(winner), radius, kind)
    w.next = w + pull[:, None] * (x - w)
    d.output("error", length(distances[winner], metric))
    return d


def batch_training(
    weights: ArrayLike, samples: int, grid: Grid, metric: str = "euclidean", kind: str = "gaussian"
) -> cbd.Diagram:
    """One step is all the samples: each unit becomes the mean of those won in its neighbourhood."""
    d = cbd.Diagram("self-organising map, batch training")
    w = learned(d, "W", weights)
    x = d.input("x", (samples, w.shape[1]))
    parts = -(-samples // 1024)
    won = cbd.loop(tally(samples, -(-samples // parts), w.shape, metric), x, w, limit=parts)
    radius = falling(d, "radius", 3, 1, progress(d))
    pull = neighbourhood(grid.spread(d.constant(np.arange(len(w)))), radius, kind)
    mass = (pull @ won["hits"])[:, None]
    w.next = cbd.where(mass > 1e-200, (pull @ won["sums"]) / mass, w)
    d.output("error", won["error"])
    return d


def tally(samples: int, part: int, shape: cbd.Shape, metric: str) -> cbd.Diagram:
    """The number and the sum of the samples that each unit wins, counted a part at a time."""
    d = cbd.Diagram("tally")
    data, w = d.input("x", (samples, shape[1])), d.input("W", shape)
    rows = d.delay("rows", initial=np.arange(part))
    rows.next = rows + part
    x, real = data[cbd.minimum(rows, samples - 1)], rows < samples
    distances = distance(x, w, metric)
    winners = distances.argmin(1).named("winners")
    hits, sums = d.delay("hits", d.zeros(shape[0])), d.delay("sums", d.zeros(shape))
    error = d.delay("error", initial=0)
    hits.next = d.output("hits", cbd.add_at(hits, winners, real))
    sums.next = d.output("sums", cbd.add_at(sums, winners, real[:, None] * x))
    error.next = d.output("error", error + real @ length(distances.min(1), metric))
    return d


def recall(weights: ArrayLike, grid: Grid, metric: str = "euclidean") -> cbd.Diagram:
    """The winner, its distance, and whether the map is `torn` there: the runner-up lies apart."""
    d = competitive.recall(weights, metric, "self-organising map")
    distances, winner = d["distances"], d["winner"]
    second = cbd.where(winner == np.arange(len(distances)), np.inf, distances).argmin()
    d.output("torn", ~grid.touching(grid.spread(winner)[second]))
    return d


def u_matrix(weights: Array, grid: Grid, metric: str = "euclidean") -> cbd.Diagram:
    """Step k gives the mean distance from unit k's weights to those of the units that touch it."""
    d = cbd.Diagram("U-matrix")
    w = d.constant(unmasked("W", weights), "W")
    unit = d.tick
    near = grid.touching(grid.spread(unit)) & (unit != np.arange(len(weights)))
    gaps = length(distance(w[unit], w, metric), metric)
    d.output("height", (near @ gaps) / cbd.maximum(near.sum(), 1))
    return d
