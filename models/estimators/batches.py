"""From samples to the steps of a training diagram, and from its errors back to epochs."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from cbd import Array
from cbd.backends.base import Picked

Columns = dict[str, Array]  # a diagram's inputs, with a row for each sample
SLICE = 1 << 17  # numbers handed over at once, which then stay in cache
FEWEST_ROWS = 256  # in a slice, however wide they are


def samples_in(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def batch_sizes(samples: int, batch: int) -> Array:
    """The real rows in each batch of an epoch. Only the last can be short."""
    return np.minimum(batch, np.arange(samples, 0, -batch), dtype=np.float64)


def slices(
    columns: Columns, batch: int | None, epochs: int, random: Any = None
) -> Iterator[tuple[int, Columns]]:
    """The number of steps and their inputs, a slice at a time. `random` shuffles each epoch.

    With no `batch`, a step is one sample. Otherwise a short batch is padded to the full size, and
    the input `count` says how many of its rows are real.
    """
    samples = samples_in(columns)
    rows = batch or 1
    order: Any = np.zeros((epochs, ceil(samples / rows) * rows), dtype=np.int64)
    for epoch in order:
        epoch[:samples] = np.arange(samples) if random is None else random.permutation(samples)
    if not batch:
        yield order.size, {name: picked(values, order.ravel()) for name, values in columns.items()}
        return
    if batch == 1:
        inputs = {name: picked(values[:, None], order.ravel()) for name, values in columns.items()}
        yield order.size, inputs | {"count": np.ones(order.size)}
        return

    batches = order.reshape(-1, batch)
    width = sum(values.size for values in columns.values()) // samples
    rows_per_slice = max(FEWEST_ROWS, SLICE // width)
    length = max(1, rows_per_slice // batch)
    for start in range(0, len(batches), length):
        chosen = batches[start : start + length]
        inputs = {name: values.take(chosen, axis=0) for name, values in columns.items()}
        steps = np.arange(start, start + len(chosen))
        inputs["count"] = batch_sizes(samples, batch).take(steps, mode="wrap")
        yield len(chosen), inputs


def picked(values: Array, order: Any) -> Any:
    """The rows in that order. They are not copied, which would take as long as a simple rule."""
    if values.ndim == 1:
        return values[order]
    return Picked(np.ascontiguousarray(values, dtype=np.float64), order)


def epoch_means(errors: Array, samples: int, batch: int | None) -> list[float]:
    """The mean over each epoch's samples, from the mean over each step's."""
    sizes = batch_sizes(samples, batch or 1)
    means: list[float] = (errors.reshape(-1, len(sizes)) @ sizes / samples).tolist()
    return means
