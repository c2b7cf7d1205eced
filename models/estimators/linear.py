"""Networks of one layer. `weights_` has a row for each output unit, and `bias_` a number."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

import cbd
from cbd.models import adaline, hebb, perceptron
from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, positive
from cbd.models.estimators.targets import Regressor, Scoring

ROUNDING = 1e-12


def squared_lengths(x: cbd.Array) -> cbd.Array:
    """The squared length of each sample, counting the bias's input of 1."""
    squares: cbd.Array = np.einsum("ij,ij->i", x, x) + 1
    return squares


class Layer(Network):
    initial_weights: ArrayLike | None = None
    initial_bias: ArrayLike | None = None

    def _start_layer(self, outputs: int, inputs: int) -> None:
        self._start = (
            given("initial_weights", self.initial_weights, (outputs, inputs)),
            given("initial_bias", self.initial_bias, (outputs,)),
        )

    def _begin(self, columns: Columns) -> None:
        self._start_layer(columns["t"].shape[1], columns["x"].shape[1])


class HebbClassifier(Scoring, Layer):
    """The Hebb net, for inputs of -1 and +1. It learns in one pass."""

    def _declare(self, y: NDArray[Any], classes: Any) -> None:
        """One pattern is enough: a lone target of 1, -1 or 0 implies its opposite."""
        labels = np.unique(y).tolist()
        if classes is None and labels in ([1], [-1], [0]):
            classes = np.array([0, 1] if labels == [0] else [-1, 1])
        super()._declare(y, classes)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return hebb.training(*self._start)

    def _recall(self) -> cbd.Diagram:
        return hebb.recall(self.weights_, self.bias_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class Perceptron(Scoring, Layer):
    """`errors_` is the share of samples that were wrong in each epoch. It stops at none.

    In training, a net input of exactly 0 is undecided, and so wrong. With `at_zero=1` it turns the
    unit on, as it does in recall.
    """

    epochs: int = 100
    learning_rate: float = 1.0
    at_zero: float = 0
    shuffle: bool = True
    random_state: Any = None

    def _begin(self, columns: Columns) -> None:
        super()._begin(columns)
        # 0.1 + 0.2 - 0.3 is not quite 0, and its sign may differ between back ends. So a net input
        # counts as 0 if it is tiny beside the change that one update makes to it.
        rate = positive("learning_rate", self.learning_rate)
        self._tolerance = ROUNDING * rate * float(squared_lengths(columns["x"]).max())

    def _training(self, batch: int | None) -> cbd.Diagram:
        return perceptron.training(*self._start, self.at_zero, self._tolerance)

    def _recall(self) -> cbd.Diagram:
        return perceptron.recall(self.weights_, self.bias_, self._tolerance)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        return {"rate": positive("learning_rate", self.learning_rate)}

    def _converged(self, errors: list[float]) -> int | None:
        return errors.index(0) if 0 in errors else None


class LMS(Layer):
    """`errors_` is each epoch's mean squared error. By default the rate suits the first data."""

    epochs: int = 100
    learning_rate: float | None = None
    shuffle: bool = True
    random_state: Any = None

    def _powers(self, x: cbd.Array) -> cbd.Array:
        """The squared length of each sample as the weights see it, with the bias's input of 1."""
        return squared_lengths(x)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        powers = self._powers(columns["x"])
        t = columns["t"]
        if not self.errors_:
            self.learning_rate_ = min(0.05 / powers.mean(), 1 / powers.max())
            self._seen = np.zeros(3)  # the samples so far, their power, and their targets'
        if self.learning_rate is not None:
            self.learning_rate_ = positive("learning_rate", self.learning_rate)
        seen = self._seen + np.array([len(t), powers.sum(), np.vdot(t, t)])
        # A step scales its sample's error by 1 - rate * power. Past -1 on average, errors grow.
        if self.learning_rate_ * seen[1] / seen[0] > 2:
            limit = 2 * seen[0] / seen[1]
            raise self._failure(f"it would diverge, as these data need a rate below {limit:.3g}.")
        self._seen = seen
        return {"rate": self.learning_rate_}

    def _converged(self, errors: list[float]) -> int | None:
        untrained = sum(np.vdot(start, start) for start in self._start) * self._seen[1]
        if errors and errors[-1] > 100 * (self._seen[2] + untrained) / self._seen[0]:
            raise self._failure("it diverged, and the error grew.")
        return None

    def _rate(self) -> float:
        return float(self.learning_rate_)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return adaline.training(*self._start)

    def _recall(self) -> cbd.Diagram:
        return adaline.recall(self.weights_, self.bias_, is_classifier(self))


class AdalineClassifier(Scoring, LMS):
    """Adaline, with targets of -1 and +1."""


class AdalineRegressor(Regressor, LMS):
    """Adaline, as a linear regression."""
