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
    epoch: int  # the number of steps in one
    is_whole: bool  # or else it is only the beginning of the fit


class StopRecording(Exception):
    """Ends a fit early, once enough of its steps have been recorded."""


def replay(estimator: Network, X: ArrayLike, y: ArrayLike | None, most: int) -> Replay:
    """Fit a copy of the estimator, and record its steps until they hold about `most` numbers.

    They are the estimator's own steps if it was fitted to the same data, with a whole number as
    its `random_state`.
    """
    recorded: list[Columns] = []
    epoch = 0

    class Recorder(type(estimator)):  # type: ignore[misc]
        def _steps(self, columns: Columns, *settings: Any) -> Iterator[tuple[int, Columns]]:
            nonlocal epoch
            epoch = ceil(samples_in(columns) / (self._batch_rows or 1))
            for steps, inputs in super()._steps(columns, *settings):
                recorded.append(with_rows(inputs, steps, self._diagram))
                is_over = sum(map(samples_in, recorded)) >= epoch * estimator.n_iter_
                if is_over or sum(map(numbers_in, recorded)) >= most:
                    raise StopRecording
                yield steps, inputs

    with suppress(StopRecording):
        Recorder(**estimator.get_params()).fit(X, y)
    wanted = epoch * estimator.n_iter_
    steps = min(wanted, sum(map(samples_in, recorded)))
    if steps > epoch:
        steps -= steps % epoch  # whole epochs only
    inputs = {}
    for name in recorded[0]:
        inputs[name] = np.concatenate([part[name] for part in recorded])[:steps]
    return Replay(inputs, epoch, steps == wanted)


def numbers_in(inputs: Columns) -> int:
    return sum(values.size for values in inputs.values())


def with_rows(inputs: Columns, steps: int, diagram: Any) -> Columns:
    """Repeat an input that is the same at every step, so that each has a row for each step."""
    return {name: np.broadcast_to(x, (steps, *diagram[name].shape)) for name, x in inputs.items()}
