"""The grid that a map's units lie on, and who is whose neighbour there."""

from dataclasses import dataclass

import numpy as np

import cbd
from cbd import Array, Signal
from cbd.models.distances import gaussian
from cbd.models.parts import require

ROUNDING = 1e-9  # of squared distances on a hexagonal grid


@dataclass(frozen=True)
class Grid:
    """Units are numbered row by row, and neighbours are 1 apart."""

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

    def neighbours(self) -> list[tuple[int, int]]:
        """Each pair of units that share a side. A torus is left cut open."""
        from scipy.spatial import KDTree  # slow to import, and needed only for pictures

        return sorted(KDTree(self.places.T).query_pairs(1.01))

    def touching(self, squares: Signal) -> Signal:
        """Six units touch on a hexagonal grid. On the others eight do, at sides and corners."""
        return squares <= (1 if self.topology == "hexagonal" else 2) + ROUNDING


@cbd.block
def grid_distance(unit: Signal, grid: Grid) -> Signal:
    """The squared distance on the grid from a unit, or from each of several, to every unit."""
    squares = []
    for name, values, side in zip(("down", "across"), grid.places, grid.shape, strict=True):
        places = unit.diagram.constant(values, name)
        gap = abs(places[unit].reshape((*unit.shape, 1)) - places)
        if grid.topology == "toroidal":
            gap = cbd.minimum(gap, side - gap)
        squares.append(gap**2)
    return squares[0] + squares[1]


def neighbourhood(unit: Signal, grid: Grid, radius: Signal, kind: str) -> Signal:
    """How strongly a winning unit pulls each other along: 1 for itself, and 0 far away."""
    require("neighbourhood", kind, ("gaussian", "bubble"))
    shape = gaussian if kind == "gaussian" else bubble
    return shape(grid_distance(unit, grid), radius).named("neighbourhood")


@cbd.block
def bubble(squares: Signal, radius: Signal) -> Signal:
    """1 within the radius, and 0 outside it."""
    return squares <= radius**2 + ROUNDING
