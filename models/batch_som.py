"""The map's batch rule: each unit becomes the mean of the samples won in its neighbourhood."""

from math import ceil

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.competitive import only, sample
from cbd.models.distances import distance, length
from cbd.models.grid import Grid, neighbourhood
from cbd.models.parts import learned
from cbd.models.schedules import falling, horizon_of

PART = 1024  # samples whose distances are held at once


def training(
    weights: ArrayLike,
    samples: int,
    grid: Grid,
    metric: str = "euclidean",
    kind: str = "gaussian",
    gaps: bool = False,
) -> cbd.Diagram:
    """One step is all the samples: W = (neighbourhood sums) / (neighbourhood hits)."""
    d = cbd.Diagram("self-organising map, batch training")
    w = learned(d, "W", weights)
    x, known = sample(d, (samples, w.shape[1]), gaps)
    data = [x] if known is None else [x, known]
    parts = ceil(samples / PART)
    counting = tally(x.shape, parts, w.shape, metric, gaps)
    won = cbd.loop(counting, *data, w, limit=parts)
    radius = falling("radius", 3, 1, horizon_of(d))
    units = d.constant(np.arange(len(w)), "units")
    pull = neighbourhood(units, grid, radius, kind)
    w.next = mean(pull @ won["sums"], pull @ won["hits"], w)
    d.output("error", won["error"])
    return d


@cbd.block
def mean(total: Signal, count: Signal, otherwise: Signal) -> Signal:
    """A unit with no sample near it stays where it is."""
    return cbd.where(count > 1e-200, total / count, otherwise)


def tally(data: cbd.Shape, parts: int, weights: cbd.Shape, metric: str, gaps: bool) -> cbd.Diagram:
    """The number and the sum of the samples that each unit wins. One step is one part of them."""
    d = cbd.Diagram("tally")
    x, known = sample(d, data, gaps)
    w = d.input("W", weights)
    samples = len(x)
    size = ceil(samples / parts)
    rows = d.delay("rows", initial=np.arange(size))
    rows.next = rows + size
    is_real = rows < samples  # the last part may be short
    rows = cbd.minimum(rows, samples - 1)
    x = x[rows]
    known = None if known is None else known[rows]

    distances = distance(x, w, metric, known)
    winners = distances.argmin(1).named("winners")
    counted = only(known, is_real[:, None])
    for name, values in {"hits": counted, "sums": counted * x}.items():
        total = d.delay(name, initial=d.zeros((len(w), values.shape[1])))
        total.next = d.output(name, cbd.add_at(total, winners, values))
    error = d.delay("error", initial=0)
    error.next = d.output("error", error + is_real @ length(distances.min(1), metric) / samples)
    return d
