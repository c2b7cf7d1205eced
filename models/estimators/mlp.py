"""The multilayer perceptron. As in scikit-learn, each of `weights_` has a column for each unit."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.class_weight import compute_class_weight

import cbd
from cbd.models import mlp
from cbd.models.errors import bad_setting
from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns, epoch_means, samples_in, slices
from cbd.models.estimators.checks import given, not_negative, positive, whole_number, whole_numbers
from cbd.models.estimators.targets import Classifier, Regressor
from cbd.models.parts import require
from cbd.run.progress import Progress


class MLP(Network):
    """What the classifier and the regressor share. `MLPClassifier` describes the settings."""

    hidden_layer_sizes: int | Sequence[int] = (32,)
    activation: str = "relu"
    solver: str = "adam"
    epochs: int = 200
    learning_rate: float = 0.01
    final_learning_rate: float | None = None
    momentum: float = 0.9
    alpha: float = 1e-4
    batch_size: int = 32
    early_stopping: bool = False
    validation_fraction: float | None = None
    n_iter_no_change: int = 10
    initial_weights: Sequence[ArrayLike] | None = None
    initial_bias: Sequence[ArrayLike] | None = None
    shuffle: bool = True
    random_state: Any = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Learn from the start. `X_val` and `y_val`, if given, are the validation samples."""
        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither.")
        self._forget()
        columns = self._columns(X, y, None, first=True)
        self._validation: Columns = {}
        if X_val is not None:
            self._validation = self._columns(X_val, y_val, None, first=False)
        try:
            return self._train(columns, first=True, whole=True)
        finally:
            self._validation = {}  # a fitted network keeps no samples

    def _output_and_loss(self) -> tuple[str, str]:
        """The last layer's activation, and the loss."""
        raise NotImplementedError

    def _choose_start(self, columns: Columns) -> None:
        if not 0 <= self.momentum < 1:
            raise bad_setting("momentum", f"must be from 0 to below 1, not {self.momentum!r}.")
        not_negative("alpha", self.alpha)
        hidden = whole_numbers("hidden_layer_sizes", self.hidden_layer_sizes)
        shapes = list(pairwise([columns["x"].shape[1], *hidden, columns["t"].shape[1]]))
        for name in ("initial_weights", "initial_bias"):
            layers = getattr(self, name)
            if layers is not None and len(layers) != len(shapes):
                raise bad_setting(name, f"must be a list, for {len(shapes)} layers.")
        self._rate_falls = self.final_learning_rate is not None
        self._target_power = 1.0  # their mean squared length, by which a cost is judged large
        self._class_weights: cbd.Array | None = None
        self.validation_errors_: list[float] = []
        self._start = [self._start_layer(i, shape) for i, shape in enumerate(shapes)]

    def _start_layer(self, layer: int, shape: tuple[int, int]) -> tuple[cbd.Array, cbd.Array]:
        """A layer's W and b: those that were given, or random ones."""
        bound = np.sqrt(6 / sum(shape))  # Glorot and Bengio's
        w = self._random.uniform(-bound, bound, shape)
        b = self._random.uniform(-bound, bound, shape[1])
        if self.initial_weights is not None:
            w = given("initial_weights", self.initial_weights[layer], shape)
        if self.initial_bias is not None:
            b = given("initial_bias", self.initial_bias[layer], shape[1:])
        return w, b

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        """Set the validation samples aside, unless `fit` was given some."""
        if not whole:
            self._validation = {}
            return columns
        if self._validation or not (self.validation_fraction or self.early_stopping):
            return columns
        fraction = 0.1 if self.validation_fraction is None else self.validation_fraction
        held = held_out(columns["t"], positive("validation_fraction", fraction, 1), self._random)
        if held.all():
            raise bad_setting("validation_fraction", "leaves no sample to learn from.")
        self._validation = {name: values[held] for name, values in columns.items()}
        return {name: values[~held] for name, values in columns.items()}

    def _run_epochs(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        if not self._validation:
            return super()._run_epochs(columns, epochs, shuffle)
        patience = whole_number("n_iter_no_change", self.n_iter_no_change)
        parameters = self._parameters(columns)
        costs = self.validation_errors_
        best = 0
        with Progress(type(self).__name__, epochs, "epoch") as progress:
            for epoch in range(epochs):
                self._run_round(columns, 1, shuffle, parameters)
                costs.append(self._cost(self._validation))
                if epoch == 0 or costs[epoch] < costs[best]:
                    best = epoch
                    best_state = self._state
                if self.early_stopping and epoch - best >= patience:
                    break
                progress.reach(epoch)
        if self.early_stopping:
            self._set_state(best_state)

    def _cost(self, columns: Columns) -> float:
        """The training diagram's mean cost on these samples: at a rate of 0 it learns nothing."""
        weights = {path: self._state[path] for path in self._paths("W") + self._paths("b")}
        rates = {"rate": 0, "final rate": 0} if self._rate_falls else {"rate": 0}
        frozen = cbd.Simulation(
            self._diagram, initial=weights, parameters=rates, backend=self.backend
        )
        for steps, inputs in slices(columns, self._batch_rows, epochs=1):
            frozen.run(steps, inputs=inputs)
        return epoch_means(frozen.trace["error"], samples_in(columns), self._batch_rows)[0]

    def _batch_size_for(self, samples: int) -> int:
        return min(samples, whole_number("batch_size", self.batch_size))

    def _parameters(self, columns: Columns) -> dict[str, float]:
        t = columns["t"]
        self._target_power = max(self._target_power, float(np.vdot(t, t)) / len(t))
        rates = {"rate": positive("learning_rate", self.learning_rate)}
        if self._rate_falls != (self.final_learning_rate is not None):
            raise bad_setting("final_learning_rate", "was set or unset after training: fit again.")
        if not self._rate_falls:
            return rates
        final = not_negative("final_learning_rate", self.final_learning_rate)
        if not self.errors_:
            self._horizon = self.epochs * ceil(len(t) / self._batch_size_for(len(t)))
        elif final == 0 and self._state["decay/seen"] >= self._horizon:
            raise bad_setting("final_learning_rate", "must be above 0 for learning to go on.")
        return rates | {"final rate": final, "horizon": self._horizon}

    def _converged(self, errors: list[float]) -> int | None:
        first_cost = (self.errors_ or errors)[0]
        if errors[-1] > 1000 * max(self._target_power, first_cost):
            raise self._failure("it diverged, and the cost grew.")
        return None

    def _training(self, batch: int | None) -> cbd.Diagram:
        output, loss = self._output_and_loss()
        return mlp.training(
            self._start,
            batch=batch or 1,
            hidden=self.activation,
            output=output,
            loss=loss,
            solver=self.solver,
            momentum=self.momentum,
            alpha=self.alpha,
            class_weights=self._class_weights,
            rate_falls=self._rate_falls,
        )

    def _paths(self, name: str) -> list[str]:
        """Where each layer's block of this name is in the diagram."""
        return [f"layer {number}/{name}" for number in range(1, len(self._start) + 1)]

    def _learned(self, name: str) -> tuple[cbd.Array, ...]:
        return tuple(map(super()._learned, self._paths(name)))

    def _assign(self, name: str, setting: str, values: Any) -> None:
        paths = self._paths(name)
        if len(values) != len(paths):
            raise bad_setting(setting, f"must be a list, for {len(paths)} layers.")
        for path, layer in zip(paths, values, strict=True):
            super()._assign(path, setting, layer)

    def _recall(self) -> cbd.Diagram:
        layers = list(zip(self.weights_, self.bias_, strict=True))
        return mlp.recall(layers, self.activation, self._output_and_loss()[0])


def held_out(t: cbd.Array, fraction: float, random: Any) -> NDArray[np.bool_]:
    """A random choice of rows, at least one, in which each target has its fair share."""
    shuffled = random.permutation(len(t))
    by_target = shuffled[np.lexsort(t[shuffled].T)]
    count = max(1, round(fraction * len(t)))
    evenly_spaced = ((np.arange(count) + 0.5) * len(t) / count).astype(int)
    held = np.zeros(len(t), bool)
    held[by_target[evenly_spaced]] = True
    return held


class MLPClassifier(Classifier, MLP):
    """A multilayer perceptron, trained by backpropagation.

    `weights_` and `bias_` have an array for each layer, and `errors_` is each epoch's mean cost.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default (32,)
        The number of units in each hidden layer.
    activation : {"relu", "sigmoid", "tanh"}
        The function of the hidden units.
    solver : {"adam", "sgd"}
        How a step goes down the gradient. "sgd" uses `momentum`, which is 0.9 by default.
    epochs : int, default 200
        Passes over the samples.
    learning_rate : float, default 0.01
        It is constant, unless it is to fall to a `final_learning_rate` over the first fit.
    alpha : float, default 1e-4
        Weight decay, which pulls the weights toward 0 to keep the network from overfitting.
    batch_size : int, default 32
        The number of samples in a step.
    validation_fraction : float, optional
        The fraction of the samples that `fit` sets aside. `validation_errors_` lists their cost
        after each epoch.
    early_stopping : bool, default False
        Stop once that cost has not fallen for `n_iter_no_change` epochs, and keep the best epoch's
        weights. By default this sets a tenth of the samples aside.
    loss : {"cross-entropy", "squared"}
        The cost. With more than two classes, cross-entropy makes the last layer a softmax.
    class_weight : "balanced" or dict, optional
        How much the samples of each class count. With "balanced", each class counts as much in all.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    initial_weights, initial_bias : list of arrays, optional
        The starting values of each layer. By default they are random.
    """

    loss: str = "cross-entropy"
    class_weight: str | Mapping[Any, float] | None = None
    _off: ClassVar[float] = 0

    def _choose_start(self, columns: Columns) -> None:
        super()._choose_start(columns)
        if self.class_weight is None:
            return
        if self._target_shape:
            raise bad_setting("class_weight", "needs a y of one column.")
        t = columns["t"]
        y = self.classes_[t.argmax(1) if t.shape[1] > 1 else t[:, 0].astype(int)]
        if not isinstance(self.class_weight, Mapping):
            require("class_weight", self.class_weight, ("balanced",))
            if len(np.unique(y)) < len(self.classes_):
                raise bad_setting("class_weight", 'can be "balanced" only if y has every class.')
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        self._class_weights = np.array([not_negative("class_weight", w) for w in weights.tolist()])

    def _scores(self, X: ArrayLike) -> cbd.Array:
        """The last layer's net input."""
        self._require_fitted()
        net = self._paths("net")[-1]
        return self._recall_on(X, net)[net]

    def _output_and_loss(self) -> tuple[str, str]:
        exclusive = len(self.classes_) > 2 and self.loss == "cross-entropy"
        return "softmax" if exclusive else "sigmoid", self.loss

    def predict_proba(self, X: ArrayLike) -> cbd.Array:
        """The probability of each class or, if `y` had several columns, of each being on."""
        y = self._recall_on(X)["y"]
        return y if self._target_shape else mlp.class_probabilities(y)


class MLPRegressor(Regressor, MLP):
    """A multilayer perceptron with a linear last layer. Its cost is half the squared error.

    It has the parameters of `MLPClassifier`, but for `loss` and `class_weight`. By default it has
    two hidden layers of 32 units.
    """

    hidden_layer_sizes: int | Sequence[int] = (32, 32)  # one layer of ReLUs often misses a bend

    def _output_and_loss(self) -> tuple[str, str]:
        return "linear", "squared"
