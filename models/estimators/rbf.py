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
from cbd.models.estimators.batches import Columns, samples_in
from cbd.models.estimators.checks import given, not_negative, positive, whole_number
from cbd.models.estimators.linear import LMS
from cbd.models.estimators.prototypes import Competitive
from cbd.models.estimators.targets import Classifier, Regressor
from cbd.models.parts import require

BATCH = 1024  # rows between solutions, enough for solving to cost less than adding them up


class RBF(LMS):
    """What the classifier and the regressor share. `RBFClassifier` describes the settings."""

    centres: str | ArrayLike = "competitive"
    n_centres: int = 100
    sigma: float | None = None
    rule: str = "solve"
    ridge: float = 1e-3
    bias: bool = True

    @property
    def centres_(self) -> cbd.Array:
        """A row for the centre of each Gaussian."""
        return read_only(self._centres_used)

    @property
    def sigma_(self) -> float:
        """The width of the Gaussians."""
        return self._width

    def _choose_start(self, columns: Columns) -> None:
        require("rule", self.rule, ("solve", "lms"))
        not_negative("ridge", self.ridge)
        if self.rule == "lms" and not self.bias:
            raise bad_setting("bias", 'can be left out only with rule="solve".')
        x = columns["x"]
        self._centres_used = self._centres(x)
        if self.sigma is None:
            self._width = default_sigma(x, self.centres_)
        else:
            self._width = positive("sigma", self.sigma)
        self._start_layer(columns["t"].shape[1], len(self.centres_))

    def _train(self, columns: Columns, first: bool, whole: bool) -> Self:
        """`partial_fit` may begin with too few samples to choose all the centres from.

        The first samples are then kept. Each time that they double, training starts again on them.
        """
        if first:
            needs_samples = not whole and isinstance(self.centres, str)
            self._first_samples = columns if needs_samples else {}
        elif kept := self._first_samples:
            kept = {name: np.vstack([kept[name], columns[name]]) for name in kept}
            self._first_samples = kept
            if samples_in(kept) >= min(2 * len(self.centres_), self.n_centres):
                del self._state
                columns = kept
                first = True
        if self._first_samples and samples_in(self._first_samples) >= self.n_centres:
            self._first_samples = {}
        # Copies, since the caller may fill its arrays again for the next call.
        self._first_samples = {name: x.copy() for name, x in self._first_samples.items()}
        return super()._train(columns, first, whole)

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

    def _batch_size_for(self, samples: int) -> int | None:
        return min(samples, max(BATCH, len(self.centres_))) if self.rule == "solve" else None

    def _run_epochs(self, columns: Columns, epochs: int, shuffle: bool) -> None:
        if self.rule == "solve":  # one pass gives the exact solution
            epochs = 1
            shuffle = False
        super()._run_epochs(columns, epochs, shuffle)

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
        return rbf.recall(
            self.centres_, self.sigma_, self.weights_, self.bias_, is_classifier(self)
        )


def default_sigma(x: cbd.Array, centres: cbd.Array) -> float:
    """The geometric mean of the data's spread and of the gap from a centre to the nearest other."""
    gaps = pairwise_distances(np.unique(centres, axis=0) - centres.mean(axis=0))
    spread = np.sqrt(x.var(axis=0).sum())
    gap = np.sort(gaps, axis=1)[:, 1].mean() if len(gaps) > 1 else spread
    return float(np.sqrt(gap * spread) or gap or 1)


class RBFClassifier(Classifier, RBF):
    """A radial basis function network: Gaussian units around fixed centres, then a linear layer.

    `centres_` and `sigma_` describe the Gaussians, and `weights_` has a row for each output.

    Parameters
    ----------
    n_centres : int, default 100
        The number of Gaussians. With no more samples than this, each sample is a centre.
    centres : {"competitive", "samples"} or array
        Whether a competitive layer finds the centres, or random samples are taken, or they are
        given.
    sigma : float, optional
        The Gaussians' width. By default it is chosen from the data.
    rule : {"solve", "lms"}
        Whether the linear layer is solved by least squares, or trained as in `AdalineClassifier`.
    ridge : float, default 1e-3
        For "solve": a penalty on large weights, which keeps the network from overfitting.
    bias : bool, default True
        For "solve": whether the linear layer has a bias.
    """


class RBFRegressor(Regressor, RBF):
    """An RBF network that fits values. It has the parameters of `RBFClassifier`."""
