"""Associative memories. Patterns are 0/1 or -1/+1, and in recall NaN is an unknown pixel."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

import cbd
from cbd import Array
from cbd.models import autoassociator, heteroassociator, hopfield
from cbd.models.errors import bad_setting
from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given
from cbd.models.estimators.targets import Supervised
from cbd.models.parts import coding_of, require, unmasked


def bipolar(values: Array, coding: str) -> Array:
    return 2 * values - 1 if coding == "binary" else values


def matches(recalled: Array, wanted: Array) -> NDArray[np.bool_]:
    """Which rows are as wanted. Rounding is judged by each column's own size, whatever its unit."""
    size = np.nan_to_num(abs(wanted)).max(axis=0)
    return np.asarray(np.isclose(recalled, wanted, atol=1e-8 * size).all(axis=1))


class Memory(Network):
    """A network that stores patterns in one pass. It keeps them, in case its rule must change."""

    rule: str = "auto"
    initial_weights: ArrayLike | None = None
    _finite: ClassVar[bool | str] = "allow-nan"

    def _checked(self, X: Any, y: Any, first: bool) -> tuple[Array, Array]:
        """The patterns, and what each should recall."""
        x = self._samples(X, first)
        if coding_of(x if first else np.vstack([self.patterns_, x])) == "linear":
            raise ValueError("patterns to store must be all 0/1 or all -1/+1, with none unknown.")
        return x, x

    def _fit(self, X: Any, y: Any, classes: Any, whole: bool) -> Self:
        rules = autoassociator.rules_to_try(self.rule)
        first = not self.__sklearn_is_fitted__()
        x, t = self._checked(X, y, first)
        self.patterns_: Array = x.copy() if first else np.vstack([self.patterns_, x])
        self._answers: Array = t.copy() if first else np.vstack([self._answers, t])
        codings = coding_of(self.patterns_), coding_of(self._answers)
        if first or codings != self._codings:  # as where a first 0 follows patterns of only 1
            self._codings: tuple[str, str] = codings
            self._restart(rules[0])
        else:
            self._store(x, t)
        if self.rule_ != rules[-1] and not self.stable_.all():
            self._restart(rules[-1])
        return self

    def _restart(self, rule: str) -> None:
        """Store all the patterns so far afresh, by this rule."""
        self.rule_ = rule
        self.errors_ = []
        self._epochs_run = 0
        self._batch_rows = None
        self._start = None
        if self.initial_weights is not None:
            if self.rule != "hebb":
                raise bad_setting("initial_weights", 'need rule="hebb", which simply adds to them.')
            shape = self._answers.shape[1], self.patterns_.shape[1]
            self._start = given("initial_weights", self.initial_weights, shape)
        self._choose_start({})
        self._diagram = self._training(None)
        self._set_state({})
        self._store(self.patterns_, self._answers)

    def _store(self, x: Array, t: Array) -> None:
        columns = {"p": bipolar(x, self._codings[0]), "t": bipolar(t, self._codings[1])}
        inputs = {name: columns[name] for name in self._diagram.inputs}
        self._run_epochs(inputs, epochs=1, shuffle=False)

    @property
    def stable_(self) -> Any:
        """For each stored pattern, whether it is recalled rightly."""
        recalled = self._simulate_recall({"p": self.patterns_})["recalled"]
        return matches(recalled, self._answers)

    def _recall_on(self, X: ArrayLike, *record: str) -> cbd.Trace:
        self._require_fitted()
        x = self._samples(X)
        coding = self._codings[0]
        if coding == "binary" and (x < 0).any():
            raise ValueError("the stored patterns are 0/1, but these have values below 0.")
        if coding == "linear" and np.isnan(x).any():
            raise ValueError("NaN is an unknown pixel only among patterns of 0/1 or -1/+1.")
        probes = np.where(np.isnan(x), self._unknown(), x)
        return self._simulate_recall({"p": probes}, *record)

    def _unknown(self) -> float:
        """An unknown pixel lies halfway between on and off."""
        return 0.5 if self._codings[0] == "binary" else 0

    def predict(self, X: ArrayLike) -> Array:
        """The recalled patterns."""
        return self._recall_on(X)["recalled"]

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The fraction of rows that recall their row of `y` or, by default, themselves."""
        recalled = self.predict(X)
        recalled = recalled.reshape(len(recalled), -1)
        wanted = np.asarray(X if y is None else unmasked("y", y), dtype=np.float64)
        return float(matches(recalled, wanted.reshape(recalled.shape)).mean())


class AutoAssociator(Memory):
    """Kunzle's network: it recalls a stored pattern from a damaged one, by HardLimit(W p).

    The rows of X are patterns of 0/1 or of -1/+1. In `predict`, NaN is an unknown pixel.

    Parameters
    ----------
    rule : {"auto", "hebb", "pseudoinverse"}
        With "auto", Hebb's rule is used as long as every stored pattern is recalled rightly.
        `rule_` is the one in use, and `stable_` says which of `patterns_` are recalled rightly.
    """

    def _training(self, batch: int | None) -> cbd.Diagram:
        return autoassociator.training(self.n_features_in_, self.rule_, self._start)

    def _recall(self) -> cbd.Diagram:
        return autoassociator.recall(self.weights_, self._codings[0] == "binary")


class HeteroAssociator(Memory, Supervised):
    """A memory that recalls a row of y from its row of X.

    Both may hold any numbers. A y of 0/1 or -1/+1 is recalled as HardLimit(W p), any other as W p.

    Parameters
    ----------
    rule : {"auto", "hebb", "pseudoinverse"}
        With "auto", Hebb's rule is used as long as every stored pattern is recalled rightly.
        `rule_` is the one in use, and `stable_` says which of `patterns_` are recalled rightly.
    """

    def _checked(self, X: Any, y: Any, first: bool) -> tuple[Array, Array]:
        x, y = self._pairs(X, y, first)
        return x, self._values(y, first)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return heteroassociator.training(
            self.n_features_in_, self._answers.shape[1], self.rule_, self._start
        )

    def _recall(self) -> cbd.Diagram:
        is_binary = self._codings[0] == "binary"
        size = 1 if is_binary else abs(self.patterns_).max(axis=0)
        return heteroassociator.recall(self.weights_, is_binary, self._codings[1], size)

    def predict(self, X: ArrayLike) -> Array:
        return super().predict(X).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


class Hopfield(Memory):
    """Hopfield's network: a memory whose output is fed back until no unit changes.

    The rows of X are patterns of 0/1 or of -1/+1. In `predict`, NaN is an unknown pixel.

    Parameters
    ----------
    rule : {"auto", "hebb", "pseudoinverse"}
        With "auto", Hebb's rule is used as long as every stored pattern is recalled rightly.
        `rule_` is the one in use, and `stable_` says which of `patterns_` are recalled rightly.
    update : {"asynchronous", "synchronous"}
        Whether the units move one at a time, or all at once. All at once, they may swing between
        two states for ever, which is called a two-cycle.
    order : array, optional
        The order in which units move. By default it is drawn from `random_state`.
    units : {"bipolar", "binary"}
        Whether a unit is -1/+1, or 0/1 as in some textbooks. Binary units need 0/1 patterns.
    hold_input : bool, default False
        Whether the probe stays on as an input while the network settles.
    """

    update: str = "asynchronous"
    order: ArrayLike | None = None
    units: str = "bipolar"
    hold_input: bool = False
    random_state: Any = None

    def _choose_start(self, columns: Columns) -> None:
        require("update", self.update, ("asynchronous", "synchronous"))
        require("units", self.units, ("bipolar", "binary"))
        if self.units == "binary" and self.patterns_.min() < 0:
            raise bad_setting("units", 'can be "binary" only for patterns of 0 and 1.')
        shuffled = check_random_state(self.random_state).permutation(self.n_features_in_)
        self._order = shuffled if self.order is None else self.order

    def _training(self, batch: int | None) -> cbd.Diagram:
        return hopfield.training(self.n_features_in_, self.rule_, self._start)

    @property
    def settling_diagram_(self) -> cbd.Diagram:
        """The loop inside `recall_diagram_`, to watch one probe settle."""
        self._require_fitted()
        w = self.weights_
        binary = self.units == "binary"
        if not np.allclose(w, w.T):
            name = "weights_" if self.initial_weights is None else "initial_weights"
            raise bad_setting(name, "must be symmetric in a Hopfield network.")
        # With these thresholds 0/1 units act as -1/+1 ones, for which the pseudoinverse is made.
        thresholds = w.sum(axis=1) / 2 if binary and self.rule_ == "pseudoinverse" else None
        order = self._order if self.update == "asynchronous" else None
        return hopfield.settling(w, order, binary, self.hold_input, thresholds)

    def _recall(self) -> cbd.Diagram:
        recode = self._codings[0] == "binary" and self.units == "bipolar"
        return hopfield.recall(self.settling_diagram_, recode)

    def settle(self, X: ArrayLike) -> cbd.Trace:
        """For each probe: what is `recalled`, its `energy`, and `settled` or `two-cycle`."""
        return self._recall_on(X)

    def predict(self, X: ArrayLike) -> Array:
        """The patterns that the probes settle into. A warning names any that never settle."""
        trace = self.settle(X)
        if unsettled := np.flatnonzero(trace["settled"] == 0).tolist():
            message = f"rows {unsettled[:10]} ended in a two-cycle, not at a fixed point."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return trace["recalled"]
