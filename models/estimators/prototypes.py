"""Networks whose units are points among the samples. `weights_` has a row for each."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import check_consistent_length, column_or_1d

import cbd
from cbd.models import competitive, lvq
from cbd.models.estimators.base import Columns, Decaying, given, whole_number
from cbd.models.estimators.targets import Classifier
from cbd.models.parts import unmasked


class Quantiser(Decaying):
    """`errors_` is each epoch's mean distance from a sample to its winner."""

    metric: str = "euclidean"

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """The winner's row in `weights_`."""
        return self._run(X)["winner"].astype(np.intp)

    def quantisation_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its winner."""
        return float(self._run(X)["distance"].mean())

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the quantisation error, so that higher is better."""
        return -self.quantisation_error(X)

    def hits(self, X: ArrayLike) -> NDArray[np.intp]:
        """How many of the samples each unit wins."""
        return np.bincount(self.predict(X), minlength=len(self.weights_))

    def labels(self, X: ArrayLike, y: ArrayLike) -> NDArray[np.object_]:
        """For each unit, the commonest label among the samples that it wins, or None."""
        check_consistent_length(X, y)
        classes, numbers = np.unique(column_or_1d(unmasked("y", y)), return_inverse=True)
        votes = np.zeros((len(self.weights_), len(classes)))
        np.add.at(votes, (self.predict(X), numbers), 1)
        return np.where(votes.any(1), classes.astype(object)[votes.argmax(1)], np.array(None))


class Competitive(Quantiser):
    """Winner takes all. The units start on samples that lie well apart."""

    n_units: int = 8

    def _begin(self, columns: Columns) -> None:
        x, units = columns["x"], whole_number("n_units", self.n_units)
        if self.initial_weights is not None:
            self._start = given("initial_weights", self.initial_weights, (units, x.shape[1]))
        elif len(x) <= units:
            self._start = np.resize(x, (units, x.shape[1]))
        else:
            some = x[self._random.permutation(len(x))[: max(2000, 10 * units)]]
            self._start = kmeans_plusplus(some, units, random_state=self._random)[0]

    def _training(self, batch: int | None) -> cbd.Diagram:
        return competitive.training(self._start, self.metric)

    def _recall(self) -> cbd.Diagram:
        return competitive.recall(self.weights_, self.metric)


class LVQ(Classifier, Decaying):
    """LVQ1. Unless they are given, a class's prototypes start on its first samples.

    The rows of `weights_` go class by class, as `prototype_classes_` lists.
    """

    prototypes_per_class: int = 3
    learning_rate: float = 0.1
    metric: str = "euclidean"
    _units_are_classes: ClassVar[bool] = True

    def _encode(self, numbers: NDArray[np.intp]) -> cbd.Array:
        return numbers.astype(np.float64)

    def _begin(self, columns: Columns) -> None:
        each = whole_number("prototypes_per_class", self.prototypes_per_class)
        self._owners = np.arange(len(self.classes_)).repeat(each)
        self.prototype_classes_ = self.classes_[self._owners]
        shape = len(self._owners), columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)

    def _training(self, batch: int | None) -> cbd.Diagram:
        placed = np.full(len(self._owners), self.initial_weights is not None)
        return lvq.training(self._start, self._owners, placed, self.metric)

    def _recall(self) -> cbd.Diagram:
        placed = self._state["placed"] > 0
        return lvq.recall(self.weights_[placed], self._owners[placed], self.metric)
