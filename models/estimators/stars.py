"""Grossberg's instar and outstar rules."""

from math import ceil
from typing import ClassVar

from numpy.typing import ArrayLike

import cbd
from cbd.models import instar, outstar
from cbd.models.estimators.base import Decaying
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given
from cbd.models.estimators.targets import Regressor, Scoring

FEWEST_EPOCHS = 20
UPDATES = 1000  # at the default rates, so many leave only rounding of a unit's starting weights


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
        return max(FEWEST_EPOCHS, ceil(UPDATES / max(fewest, 1)))

    def _begin(self, columns: Columns) -> None:
        shape = columns["t"].shape[1], columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)


class Instar(Scoring, Star):
    """One instar for each class, active on its samples. Its row of `weights_` nears their mean."""

    _activity: ClassVar[str] = "t"
    _off: ClassVar[float] = 0
    _units_are_classes: ClassVar[bool] = True

    def _training(self, batch: int | None) -> cbd.Diagram:
        return instar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return instar.recall(self.weights_)

    def _scores(self, X: ArrayLike) -> cbd.Array:
        """The responses, less |x|^2 / 2. They all share that, and it would drown the rest."""
        return -self._run(X, "distances")["distances"] / 2


class Outstar(Regressor, Star):
    """One outstar for each column of X, an activity from 0 to 1. It learns to call up `y`."""

    _activity: ClassVar[str] = "x"

    def _parameters(self, columns: Columns) -> dict[str, float]:
        if columns["x"].min() < 0 or columns["x"].max() > 1:
            raise ValueError("an outstar's inputs are activities, which lie from 0 to 1.")
        return super()._parameters(columns)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return outstar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return outstar.recall(self.weights_)
