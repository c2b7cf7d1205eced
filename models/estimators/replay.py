"""The inputs that an estimator's fit gave its training diagram, step by step."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cbd.models.estimators.base import Network
from cbd.models.estimators.batches import Columns, samples_in


class Replay(NamedTuple):
    inputs: Columns  # with a row for each step
    epoch: int  # steps
    is_whole: bool  # or else it is only the beginning


class HeardEnough(Exception):
    pass


def replay(estimator: Network, X: ArrayLike, y: ArrayLike | None, most: int) -> Replay:
    """Fit a twin, and listen to its steps until there are about `most` numbers in them.

    They are the estimator's own steps if it was fitted to the same data, with a whole number as
    its `random_state`.
    """
    heard: list[Columns] = []
    epoch = 0

    class Twin(type(estimator)):  # type: ignore[misc]
        def _steps(self, columns: Columns, *settings: Any) -> Iterator[tuple[int, Columns]]:
            nonlocal epoch
            epoch = ceil(samples_in(columns) / (self._rows or 1))
            for steps, inputs in super()._steps(columns, *settings):
                heard.append(with_rows(inputs, steps, self._diagram))
                is_over = sum(map(samples_in, heard)) >= epoch * estimator.n_iter_
                if is_over or sum(x.size for part in heard for x in part.values()) >= most:
                    raise HeardEnough
                yield steps, inputs

    with suppress(HeardEnough):
        Twin(**estimator.get_params()).fit(X, y)
    wanted = epoch * estimator.n_iter_
    steps = min(wanted, sum(map(samples_in, heard)))
    if steps > epoch:
        steps -= steps % epoch
    inputs = {name: np.concatenate([part[name] for part in heard])[:steps] for name in heard[0]}
    return Replay(inputs, epoch, steps == wanted)


def with_rows(inputs: Columns, steps: int, diagram: Any) -> Columns:
    """An input that is held gets a row for each step too."""
    return {name: np.broadcast_to(x, (steps, *diagram[name].shape)) for name, x in inputs.items()}
