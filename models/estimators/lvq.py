"""Learning vector quantisation. `weights_` has a row for each prototype."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import cbd
from cbd.models import lvq
from cbd.models.estimators.base import Decaying
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, whole_number
from cbd.models.estimators.targets import Scoring


class LVQ(Scoring, Decaying):
    """LVQ1. Unless they are given, a class's prototypes start on its first samples.

    The rows of `weights_` go class by class, as `prototype_classes_` lists. A class has no more
    prototypes than it has had samples.
    """

    prototypes_per_class: int = 3
    learning_rate: float = 0.1
    metric: str = "euclidean"
    _units_are_classes: ClassVar[bool] = True

    @property
    def prototype_classes_(self) -> NDArray[Any]:
        labels: NDArray[Any] = self.classes_[self._owners]
        return labels

    def _encode(self, numbers: NDArray[np.intp]) -> cbd.Array:
        return numbers.astype(np.float64)

    def _begin(self, columns: Columns) -> None:
        each = whole_number("prototypes_per_class", self.prototypes_per_class)
        ready = 0 if self.initial_weights is None else each
        self._owners: NDArray[Any] = np.arange(len(self.classes_)).repeat(ready)
        shape = len(self._owners), columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        """Give a class that lacks prototypes one on each of its next samples."""
        lacking = self.prototypes_per_class - np.bincount(
            self._owners, minlength=len(self.classes_)
        )
        if not lacking.any():
            return columns
        t = columns["t"].astype(np.intp)
        order = self._random.permutation(len(t)) if whole and self.shuffle else np.arange(len(t))
        new = np.concatenate([order[t[order] == c][:count] for c, count in enumerate(lacking)])
        is_fitted = self.__sklearn_is_fitted__()
        weights = np.vstack([self.weights_ if is_fitted else self._start, columns["x"][new]])
        owners = np.concatenate([self._owners, t[new]])
        self._start = weights[owners.argsort(kind="stable")]
        self._owners = np.sort(owners)
        if is_fitted:
            self._set_state(self._state | {"W": self._start})
        return columns

    def _form(self) -> int:
        return len(self._owners)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return lvq.training(self._start, self._owners, self.metric)

    def _recall(self) -> cbd.Diagram:
        return lvq.recall(self.weights_, self._owners, self.metric)

    def _scores(self, X: ArrayLike) -> cbd.Array:
        """Minus the distance to each class's nearest prototype."""
        distances = self._run(X, "distances")["distances"]
        if self.metric == "euclidean":
            distances = np.sqrt(distances)
        nearest = np.full((len(self.classes_), len(distances)), np.inf)
        np.minimum.at(nearest, self._owners, distances.T)
        return -nearest.T
