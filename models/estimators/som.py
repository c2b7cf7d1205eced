"""The self-organising map. `weights_` has a row for each unit, and units go row by row."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models import som
from cbd.models.errors import bad_setting
from cbd.models.estimators.base import Columns, given, positive, whole_numbers
from cbd.models.estimators.prototypes import Quantiser
from cbd.models.parts import require


class SOM(Quantiser):
    """By default the radius falls from half the map's longer side to a twelfth, or to 1."""

    shape: tuple[int, int] = (10, 10)
    rule: str = "online"
    topology: str = "rectangular"
    neighbourhood: str = "gaussian"
    radius: float | None = None
    final_radius: float | None = None
    init: str = "pca"

    def _begin(self, columns: Columns) -> None:
        require("rule", self.rule, ("online", "batch"))
        require("init", self.init, ("pca", "sample"))
        if np.shape(self.shape) != (2,):
            raise bad_setting("shape", f"is (rows, columns), not {self.shape!r}.")
        rows, across = whole_numbers("shape", self.shape)
        self.grid_ = som.Grid((rows, across), self.topology)
        units = rows * across
        x = columns["x"]
        if self.initial_weights is not None:
            self._start = given("initial_weights", self.initial_weights, (units, x.shape[1]))
        elif self.init == "sample":
            self._start = x[np.resize(self._random.permutation(len(x)), units)]
        else:
            self._start = sheet(x[:: len(x) // 2000 + 1], self.grid_)

    def _batch(self, samples: int) -> int | None:
        return samples if self.rule == "batch" else None

    def _steps(
        self, columns: Columns, samples: int, epochs: int, shuffle: bool
    ) -> Iterator[tuple[int, Columns]]:
        if self._built_for:
            return iter([(epochs, columns)])  # every step sees the same data, which is not copied
        return super()._steps(columns, samples, epochs, shuffle)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        side, values = max(self.grid_.shape), super()._parameters(columns)
        first = max(1, side / 2) if self.radius is None else positive("radius", self.radius)
        last = min(first, max(1, side / 12)) if self.final_radius is None else self.final_radius
        values |= {"radius": first, "final radius": positive("final_radius", last)}
        return {name: x for name, x in values.items() if not (self._built_for and "rate" in name)}

    def _training(self, batch: int | None) -> cbd.Diagram:
        settings = self.grid_, self.metric, self.neighbourhood
        if batch:
            return som.batch_training(self._start, batch, *settings)
        return som.training(self._start, *settings)

    def _recall(self) -> cbd.Diagram:
        return som.recall(self.weights_, self.grid_, self.metric)

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of samples whose two nearest units do not touch on the grid."""
        return float(self._run(X)["torn"].mean())

    def u_matrix(self) -> cbd.Array:
        """In the map's shape, the mean distance from each unit's weights to its neighbours'."""
        self._require_fitted()
        diagram = som.u_matrix(self.weights_, self.grid_, self.metric)
        trace = cbd.simulate(diagram, steps=len(self.weights_), backend=self.backend)
        return trace["height"].reshape(self.grid_.shape)


def sheet(x: cbd.Array, grid: som.Grid) -> cbd.Array:
    """Units spread evenly over the data's two principal components, long side to the first."""
    mean = x.mean(axis=0)
    variances, axes = np.linalg.eigh((x - mean).T @ (x - mean) / len(x))
    spans = (axes * np.sqrt(variances.clip(0))).T[::-1][:2]
    places = grid.places[np.argsort(grid.shape)[::-1]][: len(spans)]
    places = places - places.mean(axis=1, keepdims=True)
    reach = abs(places).max(axis=1, keepdims=True)
    weights: cbd.Array = mean + (places / np.where(reach > 0, reach, 1)).T @ spans
    return weights
