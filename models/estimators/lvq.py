"""Learning vector quantisation. `weights_` has a row for each prototype."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import cbd
from cbd.models import lvq
from cbd.models.estimators.base import Decaying
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, whole_number
from cbd.models.estimators.targets import Classifier


class LVQ(Classifier, Decaying):
    """Learning vector quantisation (LVQ1): a sample gets the class of the nearest prototype.

    The rows of `weights_` are the prototypes, and `prototype_classes_` has the class of each.

    Parameters
    ----------
    prototypes_per_class : int, default 3
        A class with fewer samples than this gets one prototype for each sample.
    epochs : int, default 20
        Passes over the samples.
    learning_rate : float, default 0.1
        The rate at the start. Over `decay_steps` steps, by default the whole fit, it falls to
        `final_learning_rate`, by default a fiftieth of it.
    metric : {"euclidean", "manhattan", "cosine"}
        How distance is measured.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    initial_weights : array, optional
        The starting prototypes, class by class. By default they are samples of their class.
    """

    prototypes_per_class: int = 3
    learning_rate: float = 0.1
    metric: str = "euclidean"
    _units_are_classes: ClassVar[bool] = True

    @property
    def prototype_classes_(self) -> NDArray[Any]:
        """The class of each row of `weights_`."""
        labels: NDArray[Any] = self.classes_[self._owners]
        return labels

    def _encode(self, numbers: NDArray[np.intp]) -> cbd.Array:
        return numbers.astype(np.float64)

    def _choose_start(self, columns: Columns) -> None:
        each = whole_number("prototypes_per_class", self.prototypes_per_class)
        ready = 0 if self.initial_weights is None else each
        # The number of each prototype's class. Without given weights, `_prepare` adds them all.
        self._owners: NDArray[Any] = np.arange(len(self.classes_)).repeat(ready)
        shape = len(self._owners), columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        """Give a class that lacks prototypes one on each of its next samples."""
        owned = np.bincount(self._owners, minlength=len(self.classes_))
        lacking = self.prototypes_per_class - owned
        if not lacking.any():
            return columns
        t = columns["t"].astype(np.intp)
        order = self._random.permutation(len(t)) if whole and self.shuffle else np.arange(len(t))
        rows_by_class = [order[t[order] == number] for number in range(len(lacking))]
        new = np.concatenate([rows[:n] for rows, n in zip(rows_by_class, lacking, strict=True)])
        is_fitted = self.__sklearn_is_fitted__()
        weights = np.vstack([self.weights_ if is_fitted else self._start, columns["x"][new]])
        owners = np.concatenate([self._owners, t[new]])
        self._start = weights[owners.argsort(kind="stable")]
        self._owners = np.sort(owners)
        if is_fitted:
            self._set_state(self._state | {"W": self._start})
        return columns

    def _structure(self) -> int:
        return len(self._owners)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return lvq.training(self._start, self._owners, self.metric)

    def _recall(self) -> cbd.Diagram:
        return lvq.recall(self.weights_, self._owners, self.metric)

    def _scores(self, X: ArrayLike) -> cbd.Array:
        """Minus the distance to each class's nearest prototype."""
        distances = self._recall_on(X, "distances")["distances"]
        if self.metric == "euclidean":
            distances = np.sqrt(distances)
        nearest = np.full((len(self.classes_), len(distances)), np.inf)
        np.minimum.at(nearest, self._owners, distances.T)
        return -nearest.T
