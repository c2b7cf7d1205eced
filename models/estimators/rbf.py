"""The radial basis function network. `weights_` has a row for each output, over `centres_`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import pairwise_distances

import cbd
from cbd.models import rbf
from cbd.models.errors import TrainingError, bad_setting
from cbd.models.estimators.base import read_only
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, not_negative, positive, whole_number
from cbd.models.estimators.linear import LMS
from cbd.models.estimators.prototypes import Competitive
from cbd.models.estimators.targets import Regressor, Scoring
from cbd.models.parts import require

BATCH = 1024  # rows between solutions, enough for solving to cost less than adding them up


class RBF(LMS):
    """`centres` is "competitive", "samples" or an array; `rule` is "solve" or "lms".

    The centres and `sigma_` are chosen from the first data. Up to `n_centres` samples are all used.
    """

    centres: str | ArrayLike = "competitive"
    n_centres: int = 100
    sigma: float | None = None
    rule: str = "solve"
    ridge: float = 1e-3
    bias: bool = True

    @property
    def centres_(self) -> cbd.Array:
        return read_only(self._points)

    @property
    def sigma_(self) -> float:
        return self._width

    def _begin(self, columns: Columns) -> None:
        require("rule", self.rule, ("solve", "lms"))
        not_negative("ridge", self.ridge)
        if self.rule == "lms" and not self.bias:
            raise bad_setting("bias", 'can be left out only with rule="solve".')
        x = columns["x"]
        self._points = self._centres(x)
        self._width = (
            width(x, self.centres_) if self.sigma is None else positive("sigma", self.sigma)
        )
        self._start_layer(columns["t"].shape[1], len(self.centres_))

    def _present(self, columns: Columns, first: bool, whole: bool) -> Self:
        """A stream that starts with few samples keeps them, and begins again as they double."""
        if first:
            self._early = columns if not whole and isinstance(self.centres, str) else None
        elif self._early:
            early = self._early = {k: np.vstack([x, columns[k]]) for k, x in self._early.items()}
            if len(early["x"]) >= min(2 * len(self.centres_), self.n_centres):
                del self._state
                columns, first = early, True
        if self._early:
            enough = len(self._early["x"]) >= self.n_centres
            self._early = None if enough else {k: x.copy() for k, x in self._early.items()}
        return super()._present(columns, first, whole)

    def _centres(self, x: cbd.Array) -> cbd.Array:
        if not isinstance(self.centres, str):
            return given("centres", self.centres, (len(np.asarray(self.centres)), x.shape[1]))
        require("centres", self.centres, ("competitive", "samples"))
        units = whole_number("n_centres", self.n_centres)
        if len(x) <= units:
            return x.copy()
        if self.centres == "samples":
            return np.asarray(x[self._random.permutation(len(x))[:units]])
        layer = Competitive(
            n_units=units, epochs=10, random_state=self._random, backend=self.backend
        )
        return np.asarray(layer.fit(x).weights_)

    def _batch(self, samples: int) -> int | None:
        return min(samples, max(BATCH, len(self.centres_))) if self.rule == "solve" else None

    def _learn(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        once = self.rule == "solve"
        super()._learn(columns, 1 if once else epochs, shuffle and not once)

    def _powers(self, x: cbd.Array) -> cbd.Array:
        d = cbd.Diagram("hidden power")
        h = rbf.gaussians(d.input("x", x.shape[1]), self.centres_, self.sigma_)
        d.output("power", h @ h + 1)
        return cbd.simulate(d, inputs={"x": x})["power"]

    def _parameters(self, columns: Columns) -> dict[str, float]:
        return {"ridge": self.ridge} if self.rule == "solve" else super()._parameters(columns)

    def _converged(self, errors: list[float]) -> int | None:
        return None if self.rule == "solve" else super()._converged(errors)

    def _failure(self, problem: str) -> TrainingError:
        if self.rule == "lms":
            return super()._failure(problem)
        remedy = f"The centres overlap too much for ridge={self.ridge}: raise it."
        return TrainingError(problem, remedy=remedy, setting="ridge", value=self.ridge)

    def _training(self, batch: int | None) -> cbd.Diagram:
        if batch:
            outputs = len(self._start[1])
            return rbf.solved_training(self.centres_, self.sigma_, outputs, batch, self.bias)
        return rbf.lms_training(self.centres_, self.sigma_, *self._start)

    def _recall(self) -> cbd.Diagram:
        hidden = self.centres_, self.sigma_
        return rbf.recall(*hidden, self.weights_, self.bias_, is_classifier(self))


def width(x: cbd.Array, centres: cbd.Array) -> float:
    """The geometric mean of the data's spread and of the gap from a centre to the nearest other."""
    gaps = pairwise_distances(np.unique(centres, axis=0) - centres.mean(axis=0))
    spread = np.sqrt(x.var(axis=0).sum())
    gap = np.sort(gaps, axis=1)[:, 1].mean() if len(gaps) > 1 else spread
    return float(np.sqrt(gap * spread) or gap or 1)


class RBFClassifier(Scoring, RBF):
    """An RBF network with targets of -1 and +1."""


class RBFRegressor(Regressor, RBF):
    """An RBF network that fits values."""
