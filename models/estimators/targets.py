"""Labels and values, as the input `t` of a diagram and back from its outputs."""

from math import prod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from cbd import Array
from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns
from cbd.models.parts import unmasked


def is_plain_target(y: Any) -> bool:
    """Whether `y` can skip scikit-learn's checks: it is an array of words or of finite numbers."""
    if type(y) is not np.ndarray or y.ndim not in (1, 2) or y.size == 0:
        return False
    return y.dtype.kind in "iU" or (y.dtype.kind == "f" and bool(np.isfinite(y).all()))


class Supervised(Network):
    """A network that learns from targets."""

    def _pairs(self, X: Any, y: Any, first: bool) -> tuple[Array, NDArray[Any]]:
        """X and y as arrays, after scikit-learn's checks."""
        if first or not (is_plain_target(y) and self._is_plain(X) and len(X) == len(y)):
            options = {"dtype": np.float64, "order": "C", "multi_output": True}
            X, y = validate_data(self, unmasked("X", X), unmasked("y", y), reset=first, **options)
        return X, y

    def _values(self, y: NDArray[Any], first: bool) -> Array:
        """A row of numbers for each sample."""
        if first:
            self._target_shape = y.shape[1:]
        if prod(y.shape[1:]) != (columns := prod(self._target_shape)):
            raise ValueError(f"y must keep the {columns} column(s) that it first had.")
        return np.asarray(y, dtype=np.float64).reshape(len(y), -1)


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
    """One output unit for two classes, and one for each of more.

    A `y` of several columns, 0/1 or -1/+1, gives each column a unit of its own.
    """

    _off: ClassVar[float] = -1  # the target of a unit that should be off
    _units_are_classes: ClassVar[bool] = False  # then even two classes have a unit each

    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        X, y = self._pairs(X, y, first)
        classes = unmasked("classes", classes)
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        if first:
            self._set_classes(y, classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as in the first call.")
        numbers = np.minimum(self.classes_.searchsorted(y), len(self.classes_) - 1)
        if y.shape[1:] != self._target_shape or (self.classes_[numbers] != y).any():
            raise ValueError(
                f"y must hold only the classes {self.classes_.tolist()}, in the shape that it "
                "first had. Declare them all with classes= in the first call of partial_fit."
            )
        return {"x": X, "t": self._encode(numbers)}

    def _set_classes(self, y: NDArray[Any], classes: Any) -> None:
        check_classification_targets(y)
        self.classes_ = np.unique(y if classes is None else classes)
        self._target_shape = y.shape[1:]
        if y.ndim > 1 and (len(self.classes_) != 2 or self._units_are_classes):
            raise ValueError(f"{type(self).__name__} cannot learn these {y.shape[1]} columns of y.")
        if len(self.classes_) < 2 and not self._units_are_classes:
            raise ValueError("y has only one class, so there is nothing to tell apart.")

    def _encode(self, numbers: NDArray[np.intp]) -> Array:
        """From the number of each sample's class to the target of each unit."""
        if len(self.classes_) == 2 and not self._units_are_classes:
            return np.where(numbers.reshape(len(numbers), -1), 1.0, self._off)
        targets = np.full((len(numbers), len(self.classes_)), self._off, dtype=np.float64)
        targets[np.arange(len(numbers)), numbers] = 1
        return targets

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each sample."""
        trace = self._recall_on(X)
        labels: NDArray[Any] = self.classes_
        return labels[trace["on" if self._target_shape else "winner"].astype(np.intp)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The fraction of samples that are classified rightly."""
        return float(super().score(X, unmasked("y", y), unmasked("sample_weight", sample_weight)))

    def decision_function(self, X: ArrayLike) -> Array:
        """A score for each class. With two classes there is one, above 0 for the second."""
        scores = self._scores(X)
        if scores.shape[1] == 2 and self._units_are_classes:
            return scores[:, 1] - scores[:, 0]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _scores(self, X: ArrayLike) -> Array:
        return self._recall_on(X)["y"]


class Regressor(RegressorMixin, Supervised):  # type: ignore[misc]
    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        X, y = self._pairs(X, y, first)
        return {"x": X, "t": self._values(y, first)}

    def predict(self, X: ArrayLike) -> Array:
        """The network's values for each sample."""
        y = self._recall_on(X)["y"]
        return y.reshape(len(y), *self._target_shape)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R^2."""
        return float(super().score(X, unmasked("y", y), unmasked("sample_weight", sample_weight)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
