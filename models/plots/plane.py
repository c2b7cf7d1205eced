"""A plane through the space of the inputs, on which rows and prototypes can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbd import Array
from cbd.models.parts import some_rows
from cbd.models.plots.view import View

SAMPLE = 1000  # rows that are enough to place the plane


@dataclass
class Plane:
    """The point (u, v) of the plane is the row `origin + (u, v) @ directions`."""

    names: list[str]  # of its two axes; the second is "" where there is only one input
    typical: Array  # a row, which stands in for gaps
    origin: Array
    onto: Array  # two columns, which take a row to its u and its v
    directions: Array  # two rows: how the inputs change along u, and along v

    def project(self, x: Array) -> Array:
        return (np.where(np.isnan(x), self.typical, x) - self.origin) @ self.onto

    def rows_at(self, points: Array) -> Array:
        return self.origin + points @ self.directions


def plane_of(view: View, inputs: Sequence[int | str] | None = None) -> Plane:
    """The plane of two inputs, or else of two principal components. It passes near the rows."""
    x = view.x[some_rows(len(view.x), SAMPLE)]
    if len(x) <= 2 and view.prototypes is not None:  # two rows span no plane of their own
        x = np.vstack([x, view.prototypes])
    if not len(x):
        raise ValueError("this plot needs rows X.")
    mean = np.ma.masked_invalid(x).mean(axis=0).filled(0)
    centred = np.nan_to_num(x - mean)
    width = len(mean)
    if inputs is None and (width <= 2 or len(x) <= 2):
        inputs = range(min(width, 2))
    elif inputs is not None and len(inputs) != 2:
        raise ValueError(f"inputs must name two columns, not {inputs!r}.")

    moving = measured_columns(x)
    if inputs is None:
        onto = principal_axes(centred * moving)
        directions = np.linalg.lstsq(centred @ onto, centred * moving)[0]
        names = ["principal component 1", "principal component 2"]
        return Plane(names, mean, mean, onto, directions)

    chosen = [column_number(view.features, column) for column in inputs]
    onto = np.zeros((width, 2))
    onto[chosen, range(len(chosen))] = 1
    directions = np.linalg.lstsq(centred @ onto, centred * moving)[0]  # the others follow
    directions[:, chosen] = onto[chosen].T
    names = [view.features[column] for column in chosen] + [""]
    return Plane(names[:2], mean, mean - mean @ onto @ directions, onto, directions)


def measured_columns(x: Array) -> NDArray[np.bool_]:
    """The columns that change across the plane.

    Columns of on and off, such as coded words, are held still if there are others. They would
    break the rows into stripes, and put kinks into a straight boundary.
    """
    # A third value may stand for a gap.
    measured = np.array([len(np.unique(column)) > 3 for column in x.T])
    return measured if measured.sum() >= 2 else np.ones_like(measured)


def principal_axes(centred: Array) -> Array:
    """Two columns that take a row to its principal components, each input in units of its range."""
    reach = np.ptp(centred, axis=0)
    weights = 1 / np.where(reach > 0, reach, np.inf)
    axes = np.linalg.svd(centred * weights, full_matrices=False).Vh[:2]
    largest = axes[[0, 1], abs(axes).argmax(axis=1)]  # the signs would differ between computers
    return np.asarray((axes * np.sign(largest)[:, None] * weights).T)


def column_number(features: list[str], column: int | str) -> int:
    if column in features:
        return features.index(str(column))
    if isinstance(column, int | np.integer) and 0 <= column < len(features):
        return int(column)
    raise ValueError(f"there is no input {column!r}. The inputs are {', '.join(features)}.")
