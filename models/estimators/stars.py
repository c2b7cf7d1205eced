"""Grossberg's instar and outstar rules."""

from typing import ClassVar

import cbd
from cbd.models import instar, outstar
from cbd.models.estimators.base import Decaying
from cbd.models.estimators.batches import Columns
from cbd.models.estimators.checks import given
from cbd.models.estimators.targets import Regressor, Scoring


class Star(Decaying):
    def _begin(self, columns: Columns) -> None:
        shape = columns["t"].shape[1], columns["x"].shape[1]
        self._start = given("initial_weights", self.initial_weights, shape)


class Instar(Scoring, Star):
    """One instar for each class, active on its samples. Its row of `weights_` nears their mean."""

    _off: ClassVar[float] = 0
    _units_are_classes: ClassVar[bool] = True

    def _training(self, batch: int | None) -> cbd.Diagram:
        return instar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return instar.recall(self.weights_)


class Outstar(Regressor, Star):
    """One outstar for each column of X, an activity from 0 to 1. It learns to call up `y`."""

    def _parameters(self, columns: Columns) -> dict[str, float]:
        if columns["x"].min() < 0 or columns["x"].max() > 1:
            raise ValueError("an outstar's inputs are activities, which lie from 0 to 1.")
        return super()._parameters(columns)

    def _training(self, batch: int | None) -> cbd.Diagram:
        return outstar.training(self._start)

    def _recall(self) -> cbd.Diagram:
        return outstar.recall(self.weights_)
