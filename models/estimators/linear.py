"""Networks of one layer. `weights_` has a row for each output unit, and `bias_` a number."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

import cbd
from cbd.models import adaline, hebb, perceptron
from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, positive
from cbd.models.estimators.targets import Classifier, Regressor

ROUNDING = 1e-12  # a net input this small, relative to one update's effect, counts as 0


def squared_lengths(x: cbd.Array) -> cbd.Array:
    """The squared length of each sample, counting the bias's input of 1."""
    squares: cbd.Array = np.einsum("ij,ij->i", x, x) + 1
    return squares


class Layer(Network):
    """A network with one layer of weights and biases, which start at 0 unless they are given."""

    initial_weights: ArrayLike | None = None
    initial_bias: ArrayLike | None = None

    def _start_layer(self, outputs: int, inputs: int) -> None:
        self._start = (
            given("initial_weights", self.initial_weights, (outputs, inputs)),
            given("initial_bias", self.initial_bias, (outputs,)),
        )

    def _choose_start(self, columns: Columns) -> None:
        self._start_layer(columns["t"].shape[1], columns["x"].shape[1])


class HebbClassifier(Classifier, Layer):
    """The Hebb net, for inputs of -1 and +1. It learns in one pass.

    Parameters
    ----------
    initial_weights, initial_bias : array, optional
        The starting values. By default they are 0.
    """

    def _set_classes(self, y: NDArray[Any], classes: Any) -> None:
        """One pattern is enough: a lone target of 1, -1 or 0 implies its opposite."""
        labels = np.unique(y).tolist()
        if classes is None and labels in ([1], [-1], [0]):
            classes = np.array([0, 1] if labels == [0] else [-1, 1])
        super()._set_classes(y, classes)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return hebb.training(*self._start)

    def _recall(self) -> cbd.Diagram:
        return hebb.recall(self.weights_, self.bias_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class Perceptron(Classifier, Layer):
    """Rosenblatt's perceptron. It stops after an epoch with no mistake.

    `errors_` is the fraction of samples that were wrong in each epoch. If its last value is not 0,
    training did not converge: perhaps no straight boundary separates the classes.

    Parameters
    ----------
    epochs : int, default 100
        The most passes over the samples.
    learning_rate : float, default 1
        The size of an update.
    at_zero : {0, 1}
        In training, a net input of 0 leaves a unit undecided, which counts as wrong. With 1 it
        turns the unit on, as it does in recall.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    initial_weights, initial_bias : array, optional
        The starting values. By default they are 0.
    """

    epochs: int = 100
    learning_rate: float = 1.0
    at_zero: float = 0
    shuffle: bool = True
    random_state: Any = None

    def _choose_start(self, columns: Columns) -> None:
        super()._choose_start(columns)
        # A sum such as 0.1 + 0.2 - 0.3 is not quite 0, and its sign may differ between back ends.
        rate = positive("learning_rate", self.learning_rate)
        effect = rate * squared_lengths(columns["x"]).max()
        # A power of ten, so that similar data give the same diagram, which is compiled only once.
        self._tolerance = ROUNDING * float(10 ** np.floor(np.log10(effect)))

    def _training(self, batch: int | None) -> cbd.Diagram:
        return perceptron.training(*self._start, self.at_zero, self._tolerance)

    def _recall(self) -> cbd.Diagram:
        return perceptron.recall(self.weights_, self.bias_, self._tolerance)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        return {"rate": positive("learning_rate", self.learning_rate)}

    def _converged(self, errors: list[float]) -> int | None:
        return errors.index(0) if 0 in errors else None


class Totals(NamedTuple):
    """Sums over all the samples that a network has been given."""

    samples: int = 0
    power: float = 0  # of the inputs: their squared lengths
    target_power: float = 0


class LMS(Layer):
    """A layer that learns by the least-mean-squares rule, which diverges at too high a rate."""

    epochs: int = 100
    learning_rate: float | None = None
    shuffle: bool = True
    random_state: Any = None

    def _powers(self, x: cbd.Array) -> cbd.Array:
        """The squared length of each sample as it reaches the weights."""
        return squared_lengths(x)

    def _parameters(self, columns: Columns) -> dict[str, float]:
        powers = self._powers(columns["x"])
        t = columns["t"]
        if not self.errors_:
            self.learning_rate_ = min(0.05 / powers.mean(), 1 / powers.max())
            self._totals = Totals()
        if self.learning_rate is not None:
            self.learning_rate_ = positive("learning_rate", self.learning_rate)
        totals = Totals(
            samples=self._totals.samples + len(t),
            power=self._totals.power + powers.sum(),
            target_power=self._totals.target_power + float(np.vdot(t, t)),
        )
        # A step scales its sample's error by 1 - rate * power. Past -1 on average, errors grow.
        limit = 2 * totals.samples / totals.power
        if self.learning_rate_ > limit:
            raise self._failure(f"it would diverge, as these data need a rate below {limit:.3g}.")
        self._totals = totals
        return {"rate": self.learning_rate_}

    def _converged(self, errors: list[float]) -> int | None:
        totals = self._totals
        start_power = sum(np.vdot(start, start) for start in self._start)
        untrained_error = (totals.target_power + start_power * totals.power) / totals.samples
        if errors and errors[-1] > 100 * untrained_error:
            raise self._failure("it diverged, and the error grew.")
        return None

    def _rate(self) -> float:
        return float(self.learning_rate_)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return adaline.training(*self._start)

    def _recall(self) -> cbd.Diagram:
        return adaline.recall(self.weights_, self.bias_, is_classifier(self))


class AdalineClassifier(Classifier, LMS):
    """Adaline: a linear unit for each class, trained by the LMS rule on targets of -1 and +1.

    `errors_` is each epoch's mean squared error.

    Parameters
    ----------
    epochs : int, default 100
        Passes over the samples.
    learning_rate : float, optional
        By default, a rate at which the first data cannot diverge. It is kept as `learning_rate_`.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    initial_weights, initial_bias : array, optional
        The starting values. By default they are 0.
    """


class AdalineRegressor(Regressor, LMS):
    """Adaline, as a linear regression. It has the parameters of `AdalineClassifier`."""
