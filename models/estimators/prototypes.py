"""Networks whose units are points among the samples. `weights_` has a row for each."""

from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_consistent_length, column_or_1d

import cbd
from cbd.lazy import Lazy
from cbd.models import competitive
from cbd.models.estimators.base import Decaying
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given, whole_number
from cbd.models.parts import unmasked

kmeans_plusplus = Lazy("sklearn.cluster:kmeans_plusplus")  # most networks never need it


class Quantiser(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Decaying):  # type: ignore[misc]
    """A network that learns without targets, and answers with the unit nearest to a sample.

    A NaN in a sample is a gap. It counts in no distance, and moves no weight.
    """

    metric: str = "euclidean"
    _finite: ClassVar[bool | str] = "allow-nan"

    @property
    def gaps_diagram_(self) -> cbd.Diagram:
        """The recall diagram with a second input, `known`, which is 0 in a sample's gaps."""
        return self._cached("gaps", lambda: self._recall(gaps=True))

    @property
    def labels_(self) -> NDArray[np.intp]:
        """The winner for each sample of the last `fit` or `partial_fit`."""
        self._require_fitted()
        if self._labels is None:  # labelled only if asked, which takes as long as an epoch
            self._labels: Any = self._simulate_recall(self._unlabelled)["winner"].astype(np.intp)
            self._unlabelled: Columns = {}
        return np.asarray(self._labels)

    def fit_predict(self, X: ArrayLike, y: Any = None) -> NDArray[np.intp]:
        """Learn, and give each sample's winner."""
        return self.fit(X).labels_

    def transform(self, X: ArrayLike) -> cbd.Array:
        """The distance from each sample to each unit."""
        distances = self._recall_on(X, "distances")["distances"]
        return np.sqrt(distances) if self.metric == "euclidean" else distances

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """The winner's row in `weights_`."""
        return self._recall_on(X)["winner"].astype(np.intp)

    def quantisation_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its winner."""
        return float(self._recall_on(X)["distance"].mean())

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the quantisation error, so that higher is better."""
        return -self.quantisation_error(X)

    def hits(self, X: ArrayLike) -> NDArray[np.intp]:
        """How many of the samples each unit wins."""
        return np.bincount(self.predict(X), minlength=len(self.weights_))

    def labels(self, X: ArrayLike, y: ArrayLike) -> NDArray[np.object_]:
        """For each unit, the commonest label among the samples that it wins, or None."""
        check_consistent_length(X, y)
        classes, numbers = np.unique(column_or_1d(unmasked("y", y)), return_inverse=True)
        votes = np.zeros((len(self.weights_), len(classes)))
        np.add.at(votes, (self.predict(X), numbers), 1)
        commonest = classes.astype(object)[votes.argmax(axis=1)]
        return np.where(votes.any(axis=1), commonest, np.array(None))

    def _recall(self, gaps: bool = False) -> cbd.Diagram:
        raise NotImplementedError

    def _columns(self, X: Any, y: Any, classes: Any, first: bool) -> Columns:
        columns = with_gaps_marked(self._samples(X, first))
        self._has_gaps: bool = "known" in columns or (not first and self._has_gaps)
        if self._has_gaps:
            columns.setdefault("known", np.ones_like(columns["x"]))
        return columns

    def _structure(self) -> bool:
        return self._has_gaps

    def _prepare(self, columns: Columns, whole: bool) -> Columns:
        # A copy, since the caller may edit X before asking for `labels_`.
        self._unlabelled = {name: values.copy() for name, values in columns.items()}
        self._labels = None
        return columns

    def _recall_on(self, X: ArrayLike, *record: str) -> cbd.Trace:
        self._require_fitted()
        return self._simulate_recall(with_gaps_marked(self._samples(X)), *record)

    def _recall_diagram_for(self, inputs: Columns) -> cbd.Diagram:
        return self.gaps_diagram_ if "known" in inputs else self.recall_diagram_

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the samples' labels, and never the samples."""
        with suppress(NotFittedError):
            self.labels_  # noqa: B018
        return {name: x for name, x in super().__getstate__().items() if name != "_unlabelled"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def with_gaps_marked(x: cbd.Array) -> Columns:
    """The inputs `x` and, if it has any NaN, `known`."""
    if not np.isnan(x.min()):
        return {"x": x}
    known = ~np.isnan(x)
    if not known.any(axis=1).all():
        raise ValueError(f"row {known.any(axis=1).argmin()} of X has only NaN, so no unit is near.")
    return {"x": np.where(known, x, 0), "known": known.astype(np.float64)}


def filled(columns: Columns) -> cbd.Array:
    """The samples with each gap at its column's mean, to choose starting weights from."""
    x = columns["x"]
    if "known" not in columns:
        return x
    known = columns["known"]
    return np.where(known, x, x.sum(0) / np.maximum(known.sum(0), 1))


class Competitive(Quantiser):
    """A competitive layer, which finds clusters: the nearest unit moves toward each sample.

    `weights_` has a row for each unit, and `errors_` is each epoch's mean distance from a sample to
    its winner. A NaN in a sample is a gap: it counts in no distance, and moves no weight.

    Parameters
    ----------
    n_units : int, default 8
        The number of clusters to find.
    epochs : int, default 20
        Passes over the samples.
    learning_rate : float, default 0.5
        The rate at the start. Over `decay_steps` steps, by default the whole fit, it falls to
        `final_learning_rate`, by default a fiftieth of it.
    metric : {"euclidean", "manhattan", "cosine"}
        How distance is measured.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    initial_weights : array, optional
        By default the units start on samples that lie well apart (k-means++).
    """

    n_units: int = 8

    def _choose_start(self, columns: Columns) -> None:
        x = filled(columns)
        units = whole_number("n_units", self.n_units)
        if self.initial_weights is not None:
            self._start = given("initial_weights", self.initial_weights, (units, x.shape[1]))
        elif len(x) <= units:
            self._start = np.resize(x, (units, x.shape[1]))
        else:
            some = x[self._random.permutation(len(x))[: max(2000, 10 * units)]]
            centred = some - some.mean(0)  # its distances are only noise far from the origin
            _, chosen = kmeans_plusplus(centred, units, random_state=self._random)
            self._start = some[chosen]

    def _training(self, batch: int | None) -> cbd.Diagram:
        return competitive.training(self._start, self.metric, self._has_gaps)

    def _recall(self, gaps: bool = False) -> cbd.Diagram:
        return competitive.recall(self.weights_, self.metric, gaps)
