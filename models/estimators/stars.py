"""Grossberg's instar and outstar rules."""

from math import ceil
from typing import ClassVar

from numpy.typing import ArrayLike

import cbd
from cbd.models import instar, outstar
from cbd.models.estimators.base import USUAL_EPOCHS, Decaying
from cbd.models.estimators.batches import Columns, samples_in
from cbd.models.estimators.checks import given
from cbd.models.estimators.targets import Classifier, Regressor

UPDATES = 1000  # at the default rates, this many make a unit forget its starting weights
MOST_STEPS = 5_000_000  # so that one rare class cannot make a large table fifty times slower


class Star(Decaying):
    """A star's weights start at 0, and each update takes them only part of the way to a pattern.

    So by default training goes on until even the least active unit has had enough updates.
    """

    epochs: int | None = None
    _activity: ClassVar[str]  # the input that says how active each unit is

    def _epochs_for(self, columns: Columns) -> int:
        if self.epochs is not None:
            return super()._epochs_for(columns)
        updates = columns[self._activity].sum(axis=0)  # of each unit, in one epoch
        fewest = updates[updates > 0].min(initial=UPDATES)
        needed = ceil(UPDATES / max(fewest, 1))
        affordable = MOST_STEPS // samples_in(columns)
        return max(USUAL_EPOCHS, min(needed, affordable))

    def _choose_start(self, columns: Columns) -> None:
        shape = columns["t"].shape[1], columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)


class Instar(Classifier, Star):
    """An instar for each class, whose row of `weights_` moves toward that class's samples.

    The row ends near their mean, and a sample gets the class of the nearest row.

    Parameters
    ----------
    epochs : int, optional
        Passes over the samples. By default 20, or as many as give each unit 1,000 updates.
    learning_rate : float, default 0.5
        The rate at the start. Over `decay_steps` steps, by default the whole fit, it falls to
        `final_learning_rate`, by default a fiftieth of it.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    """

    _activity: ClassVar[str] = "t"
    _off: ClassVar[float] = 0
    _units_are_classes: ClassVar[bool] = True

    def _training(self, batch: int | None) -> cbd.Diagram:
        return instar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return instar.recall(self.weights_)

    def _scores(self, X: ArrayLike) -> cbd.Array:
        """Each response less |x|^2 / 2, which is the same for all and would hide the rest."""
        return -self._recall_on(X, "distances")["distances"] / 2


class Outstar(Regressor, Star):
    """An outstar for each column of X, which learns the `y` that is shown while it is active.

    X holds activities from 0 to 1. Recall adds up the patterns of the active columns, so it is
    right where each row has a single 1.

    Parameters
    ----------
    epochs : int, optional
        Passes over the samples. By default 20, or as many as give each unit 1,000 updates.
    learning_rate : float, default 0.5
        The rate at the start. Over `decay_steps` steps, by default the whole fit, it falls to
        `final_learning_rate`, by default a fiftieth of it.
    shuffle : bool, default True
        Whether each epoch takes the samples in a new order, which `random_state` seeds.
    """

    _activity: ClassVar[str] = "x"

    def _parameters(self, columns: Columns) -> dict[str, float]:
        if columns["x"].min() < 0 or columns["x"].max() > 1:
            raise ValueError("an outstar's inputs are activities, which lie from 0 to 1.")
        return super()._parameters(columns)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return outstar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return outstar.recall(self.weights_)
