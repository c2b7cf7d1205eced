"""From samples to the steps of a training diagram, and from its errors back to epochs."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from cbd import Array

Columns = dict[str, Array]  # a diagram's inputs, with a row for each sample
SLICE = 1 << 17  # numbers handed over at once, which then stay in cache
FEWEST_ROWS = 256


def samples_in(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def batch_sizes(samples: int, batch: int) -> Array:
    """The real rows in each batch of an epoch. Only the last can be short."""
    return np.minimum(batch, np.arange(samples, 0, -batch), dtype=np.float64)


def slices(
    columns: Columns, batch: int | None, epochs: int, random: Any = None
) -> Iterator[tuple[int, Columns]]:
    """The number of steps and their inputs, a slice at a time. `random` shuffles each epoch.

    A step is a bare sample if there is no `batch`. A short batch is padded, and has its `count`.
    """
    samples = samples_in(columns)
    rows = batch or 1
    order: Any = np.zeros((epochs, ceil(samples / rows) * rows), dtype=np.intp)
    for epoch in order:
        epoch[:samples] = np.arange(samples) if random is None else random.permutation(samples)
    order = order.reshape(-1, batch) if batch else order.ravel()

    width = sum(values.size for values in columns.values()) // samples
    length = max(1, max(FEWEST_ROWS, SLICE // width) // rows)
    for start in range(0, len(order), length):
        chosen = order[start : start + length]
        inputs = {name: values.take(chosen, axis=0) for name, values in columns.items()}
        if batch:
            steps = np.arange(start, start + len(chosen))
            inputs["count"] = batch_sizes(samples, batch).take(steps, mode="wrap")
        yield len(chosen), inputs


def epoch_means(errors: Array, samples: int, batch: int | None) -> list[float]:
    """The mean over each epoch's samples, from the mean over each step's."""
    sizes = batch_sizes(samples, batch or 1)
    means: list[float] = (errors.reshape(-1, len(sizes)) @ sizes / samples).tolist()
    return means
