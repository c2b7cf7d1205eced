"""The self-organising map. `weights_` has a row for each unit, and units go row by row."""

from collections.abc import Iterator
from math import prod, sqrt

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models import batch_som, som
from cbd.models.errors import bad_setting
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, not_negative, whole_numbers
from cbd.models.estimators.prototypes import Quantiser, filled
from cbd.models.grid import Grid
from cbd.models.parts import require, some_rows


class SOM(Quantiser):
    """Kohonen's self-organising map: units on a grid, where neighbours learn similar weights.

    `weights_` has a row for each unit, and `errors_` is each epoch's mean distance from a sample to
    its winner. A NaN in a sample is a gap: it counts in no distance, and moves no weight.

    Parameters
    ----------
    shape : (rows, columns), default (10, 10)
        The size of the grid.
    topology : {"rectangular", "hexagonal", "toroidal"}
        How the units lie. On a torus, opposite edges of the grid meet.
    rule : {"online", "batch"}
        Whether a step takes one sample, or all of them. The batch rule has no learning rate.
    neighbourhood : {"gaussian", "bubble"}
        Whether the winner's pull on other units fades with distance, or ends at the radius.
    radius, final_radius : float, optional
        The reach of that pull at the start and at the end. At 0, only the winner moves. By default
        it falls from half the longer side to about a tenth of a side.
    init : {"pca", "sample", "random"}
        Whether the units start on a flat sheet through the data, on samples, or anywhere in the
        data's range. `initial_weights` overrides it.
    epochs : int, default 20
        Passes over the samples.
    learning_rate : float, default 0.5
        The rate at the start. Over `decay_steps` steps, by default the whole fit, it falls to
        `final_learning_rate`, by default a fiftieth of it.
    metric : {"euclidean", "manhattan", "cosine"}
        How distance is measured.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    """

    shape: tuple[int, int] = (10, 10)
    rule: str = "online"
    topology: str = "rectangular"
    neighbourhood: str = "gaussian"
    radius: float | None = None
    final_radius: float | None = None
    init: str = "pca"

    def _choose_start(self, columns: Columns) -> None:
        require("rule", self.rule, ("online", "batch"))
        require("init", self.init, ("pca", "sample", "random"))
        if np.shape(self.shape) != (2,):
            raise bad_setting("shape", f"is (rows, columns), not {self.shape!r}.")
        rows, across = whole_numbers("shape", self.shape)
        self.grid_ = Grid((rows, across), self.topology)
        units = rows * across
        x = filled(columns)
        if self.initial_weights is not None:
            self._start = given("initial_weights", self.initial_weights, (units, x.shape[1]))
        elif self.init == "sample":
            self._start = x[np.resize(self._random.permutation(len(x)), units)]
        elif self.init == "random":
            self._start = self._random.uniform(x.min(0), x.max(0), (units, x.shape[1]))
        else:
            self._start = principal_sheet(x[some_rows(len(x), 2000)], self.grid_)

    def _batch_size_for(self, samples: int) -> int | None:
        return samples if self.rule == "batch" else None

    def _steps(self, columns: Columns, epochs: int, shuffle: bool) -> Iterator[tuple[int, Columns]]:
        if self.rule == "batch":
            return iter([(epochs, columns)])  # every step sees the same data, which is not copied
        return super()._steps(columns, epochs, shuffle)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        values = super()._parameters(columns)
        if self.rule == "batch":
            del values["rate"], values["final rate"]
        first, last = default_radii(self.grid_)
        if self.radius is not None:
            first = not_negative("radius", self.radius)
        if self.final_radius is None:
            last = min(first, last)
        else:
            last = not_negative("final_radius", self.final_radius)
        return values | {"radius": first, "final radius": last}

    def _training(self, batch: int | None) -> cbd.Diagram:
        settings = self.grid_, self.metric, self.neighbourhood, self._has_gaps
        if batch:
            return batch_som.training(self._start, batch, *settings)
        return som.training(self._start, *settings)

    def _recall(self, gaps: bool = False) -> cbd.Diagram:
        return som.recall(self.weights_, self.grid_, self.metric, gaps)

    def topographic_error(self, X: ArrayLike) -> float:
        """The fraction of samples whose two nearest units do not touch on the grid."""
        return float(self._recall_on(X)["torn"].mean())

    def u_matrix(self) -> cbd.Array:
        """In the map's shape, the mean distance from each unit's weights to its neighbours'."""
        self._require_fitted()
        diagram = som.u_matrix(self.weights_, self.grid_, self.metric)
        trace = cbd.simulate(diagram, steps=len(self.weights_), backend=self.backend)
        return trace["height"].reshape(self.grid_.shape)


def default_radii(grid: Grid) -> tuple[float, float]:
    """The first radius covers most of the map, to order it. The last keeps a large map smooth.

    A small map has no units to spare for the ground between clusters, so there it ends below 1.
    """
    side = sqrt(prod(grid.shape))  # of a square with as many units
    first = max(1, max(grid.shape) / 2)
    last = min(side / 10, max(1, side / 12))
    return first, last


def principal_sheet(x: cbd.Array, grid: Grid) -> cbd.Array:
    """Units spread evenly over the data's two principal components, long side to the first."""
    mean = x.mean(axis=0)
    covariance = (x - mean).T @ (x - mean) / len(x)
    variances, axes = np.linalg.eigh(covariance)  # the largest comes last
    components = (axes * np.sqrt(variances.clip(0))).T[::-1][:2]

    long_side_first = np.argsort(grid.shape)[::-1]
    places = grid.places[long_side_first][: len(components)]
    places = places - places.mean(axis=1, keepdims=True)
    half_sides = abs(places).max(axis=1, keepdims=True)
    places = places / np.where(half_sides > 0, half_sides, 1)  # from -1 to 1
    weights: cbd.Array = mean + places.T @ components
    return weights
