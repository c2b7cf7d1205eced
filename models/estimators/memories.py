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
    """`rule` is "hebb", "pseudoinverse", or "auto": Hebb's while every pattern recalls rightly.

    `rule_` is the one in use, and `stable_` says which of `patterns_` are recalled rightly.
    """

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
        if first or codings != self._codings:
            self._codings: tuple[str, str] = codings
            self._restart(rules[0])
        else:
            self._store(x, t)
        if self.rule_ != rules[-1] and not self.stable_.all():
            self._restart(rules[-1])
        return self

    def _restart(self, rule: str) -> None:
        self.rule_ = rule
        self.errors_ = []
        self._epochs = 0
        self._rows = None
        self._start = None
        if self.initial_weights is not None:
            if self.rule != "hebb":
                raise bad_setting("initial_weights", 'need rule="hebb", which simply adds to them.')
            shape = self._answers.shape[1], self.patterns_.shape[1]
            self._start = given("initial_weights", self.initial_weights, shape)
        self._begin({})
        self._diagram = self._training(None)
        self._set_state({})
        self._store(self.patterns_, self._answers)

    def _store(self, x: Array, t: Array) -> None:
        columns = {"p": bipolar(x, self._codings[0]), "t": bipolar(t, self._codings[1])}
        self._learn({name: columns[name] for name in self._diagram.inputs}, 1, False)

    @property
    def stable_(self) -> Any:
        recalled = self._answer({"p": self.patterns_})["recalled"]
        return matches(recalled, self._answers)

    def _run(self, X: ArrayLike, *record: str) -> cbd.Trace:
        self._require_fitted()
        x = self._samples(X)
        coding = self._codings[0]
        if coding == "binary" and (x < 0).any():
            raise ValueError("the stored patterns are 0/1, but these have values below 0.")
        if coding == "linear" and np.isnan(x).any():
            raise ValueError("NaN is an unknown pixel only among patterns of 0/1 or -1/+1.")
        probes = np.where(np.isnan(x), self._unknown(), x)
        return self._answer({"p": probes}, *record)

    def _unknown(self) -> float:
        return 0.5 if self._codings[0] == "binary" else 0

    def predict(self, X: ArrayLike) -> Array:
        """The recalled patterns."""
        return self._run(X)["recalled"]

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The share of rows that recall their row of `y` or, by default, themselves."""
        recalled = self._run(X)["recalled"]
        wanted = np.asarray(X if y is None else unmasked("y", y), dtype=np.float64)
        return float(matches(recalled, wanted.reshape(recalled.shape)).mean())


class AutoAssociator(Memory):
    """Kunzle's network: one pass of HardLimit(W p)."""

    def _training(self, batch: int | None) -> cbd.Diagram:
        return autoassociator.training(self.n_features_in_, self.rule_, self._start)

    def _recall(self) -> cbd.Diagram:
        return autoassociator.recall(self.weights_, self._codings[0] == "binary")


class HeteroAssociator(Memory, Supervised):
    """Recalls `y` from X. Either may hold any numbers; such a `y` is recalled with no limiter."""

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
    """`update` is "asynchronous", in `order` or in a random one, or "synchronous".

    `units` is "bipolar", or "binary" for the textbook's 0/1 units, which need 0/1 patterns.
    `hold_input` keeps the probe on as an input.
    """

    update: str = "asynchronous"
    order: ArrayLike | None = None
    units: str = "bipolar"
    hold_input: bool = False
    random_state: Any = None

    def _begin(self, columns: Columns) -> None:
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
        return self._run(X)

    def predict(self, X: ArrayLike) -> Array:
        trace = self.settle(X)
        if restless := np.flatnonzero(trace["settled"] == 0).tolist():
            message = f"rows {restless[:10]} ended in a two-cycle, not at a fixed point."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return trace["recalled"]
