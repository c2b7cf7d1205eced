"""The multilayer perceptron. As in scikit-learn, each of `weights_` has a column for each unit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models import mlp
from cbd.models.errors import bad_setting
from cbd.models.estimators.base import (
    Columns,
    Network,
    given,
    positive,
    whole_number,
    whole_numbers,
)
from cbd.models.estimators.targets import Classifier, Regressor


class MLP(Network):
    """`errors_` is each epoch's mean cost. `momentum` is for "sgd"; `alpha` is weight decay."""

    hidden_layer_sizes: int | Sequence[int] = (32,)
    activation: str = "relu"
    solver: str = "adam"
    epochs: int = 200
    learning_rate: float = 0.01
    momentum: float = 0.9
    alpha: float = 1e-4
    batch_size: int = 32
    initial_weights: Sequence[ArrayLike] | None = None
    initial_bias: Sequence[ArrayLike] | None = None
    shuffle: bool = True
    random_state: Any = None

    def _ending(self) -> tuple[str, str]:
        """The last layer's activation, and the loss."""
        raise NotImplementedError

    def _begin(self, columns: Columns) -> None:
        if not 0 <= self.momentum < 1:
            raise bad_setting("momentum", f"must be from 0 to below 1, not {self.momentum!r}.")
        if not self.alpha >= 0:
            raise bad_setting("alpha", f"must be 0 or more, not {self.alpha!r}.")
        hidden = whole_numbers("hidden_layer_sizes", self.hidden_layer_sizes)
        shapes = list(pairwise([columns["x"].shape[1], *hidden, columns["t"].shape[1]]))
        for name in ("initial_weights", "initial_bias"):
            layers = getattr(self, name)
            if layers is not None and len(layers) != len(shapes):
                raise bad_setting(name, f"must be a list, for {len(shapes)} layers.")
        self._scale = 1.0  # of the targets' squares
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

    def _batch(self, samples: int) -> int:
        return min(samples, whole_number("batch_size", self.batch_size))

    def _parameters(self, columns: Columns) -> dict[str, float]:
        t = columns["t"]
        self._scale = max(self._scale, float(np.vdot(t, t)) / len(t))
        return {"rate": positive("learning_rate", self.learning_rate)}

    def _converged(self, errors: list[float]) -> int | None:
        if errors[-1] > 1000 * max(self._scale, (self.errors_ or errors)[0]):
            raise self._failure("it diverged, and the cost grew.")
        return None

    def _training(self, batch: int | None) -> cbd.Diagram:
        output, loss = self._ending()
        settings = self.activation, output, loss, self.solver, self.momentum, self.alpha
        return mlp.training(self._start, batch or 1, *settings)

    def _read(self, state: Columns) -> None:
        layers = [f"layer {i + 1}/" for i in range(len(self._start))]
        self.weights_, self.bias_ = ([state[layer + part] for layer in layers] for part in "Wb")

    def _recall(self) -> cbd.Diagram:
        layers = list(zip(self.weights_, self.bias_, strict=True))
        return mlp.recall(layers, self.activation, self._ending()[0])


class MLPClassifier(Classifier, MLP):
    """`loss` is "cross-entropy", on a softmax for more than two classes; or "squared"."""

    loss: str = "cross-entropy"
    _off: ClassVar[float] = 0

    def _ending(self) -> tuple[str, str]:
        exclusive = len(self.classes_) > 2 and self.loss == "cross-entropy"
        return "softmax" if exclusive else "sigmoid", self.loss

    def predict_proba(self, X: ArrayLike) -> cbd.Array:
        y = self._run(X)["y"]
        if self._target_shape:
            return y
        return np.hstack([1 - y, y]) if y.shape[1] == 1 else y / y.sum(axis=1, keepdims=True)


class MLPRegressor(Regressor, MLP):
    """A linear last layer, and half the squared error as the cost."""

    hidden_layer_sizes: int | Sequence[int] = (32, 32)  # one layer of ReLUs often misses a bend

    def _ending(self) -> tuple[str, str]:
        return "linear", "squared"
