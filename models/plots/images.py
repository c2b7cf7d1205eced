"""Prototypes as pictures, where the inputs are pixels."""

import re
from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from cbd.models.plots.canvas import axes_or_new, label, name_ticks
from cbd.models.plots.reading import view_of
from cbd.models.plots.space import prototype_word
from cbd.models.plots.view import View
from cbd.models.saving.assembly import squarest

SHORTEST_SIDE = 5  # of a picture that is recognised as one


def prototype_images(
    network: Any, *, shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """Show each prototype as a picture: a map's on its grid, and LVQ's class by class.

    Parameters
    ----------
    network : fitted SOM, Competitive, LVQ or RBF network, or a pipeline that ends in one
    shape : (rows, columns), optional
        Of one picture. By default it is found from the prototypes, or is as square as can be.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network)
    prototypes = view.points()
    height, width = picture_shape(prototypes.shape[1], shape or pixel_shape(view))
    rows, columns = arrangement(view)
    down = rows.max() + 1
    across = columns.max() + 1
    gap = ceil(width / 10)
    shift = (width + gap) // 2 if view.grid and view.grid.topology == "hexagonal" else 0

    sheet = np.full((down * (height + gap) + gap, across * (width + gap) + gap + shift), np.nan)
    for prototype, row, column in zip(prototypes, rows, columns, strict=True):
        top = gap + row * (height + gap)
        left = gap + column * (width + gap) + row % 2 * shift
        sheet[top : top + height, left : left + width] = prototype.reshape(height, width)
    ax = axes_or_new(ax)
    shades = colormaps["gray_r"].with_extremes(bad="#d5e0ec")
    # LVQ pushes prototypes past the pixels' range, which would turn white paper grey.
    low, high = np.percentile(prototypes, [5, 99.5])
    ax.imshow(sheet, shades, vmin=low, vmax=high, interpolation="nearest")
    ax.set(xticks=[], yticks=[], frame_on=False)
    if view.prototype_classes is not None:
        middles = np.arange(across) * (width + gap) + gap + (width - 1) / 2
        owners = np.unique(view.prototype_classes)
        name_ticks(ax.xaxis, middles, [view.classes[int(owner)] for owner in owners])
        ax.tick_params(length=0)
    label(ax, f"The {len(prototypes):,} {prototype_word(view)}s as pictures")
    return ax


def arrangement(view: View) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of each unit's picture."""
    units = np.arange(len(view.points()))
    if view.prototype_classes is not None:  # a column for each class, which may have few or many
        _, first, columns = np.unique(
            view.prototype_classes, return_index=True, return_inverse=True
        )
        return units - first[columns], columns
    across = view.grid.shape[1] if view.grid else ceil(sqrt(len(units)))
    return units // across, units % across


def picture_shape(pixels: int, shape: tuple[int, int] | None) -> tuple[int, int]:
    """The shape given, or else the squarest."""
    if shape is None:
        return squarest(pixels)
    if shape[0] * shape[1] != pixels:
        raise ValueError(f"shape {shape} does not fit pictures of {pixels} pixels.")
    return shape


def pixel_shape(view: View) -> tuple[int, int] | None:
    """The shape of the pictures, if the inputs seem to be pixels.

    They do if their names differ only in digits, and each is much like the one a fixed number of
    places further on. That one is the pixel below it, so the number is the picture's width.
    """
    pixels = len(view.features)
    stems = {re.sub(r"\d", "", name) for name in view.features}
    sides = range(SHORTEST_SIDE, pixels // SHORTEST_SIDE + 1)
    widths = [side for side in sides if pixels % side == 0]
    if view.prototypes is None or len(stems) > 1 or not widths:
        return None
    prototypes = view.prototypes

    def change(lag: int) -> float:
        return float(np.mean(abs(prototypes[:, lag:] - prototypes[:, :-lag])))

    width = min(widths, key=change)
    beside = min(change(width - 2), change(width + 2))
    return (pixels // width, width) if change(width) < 0.8 * beside else None
