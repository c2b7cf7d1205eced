"""How well a network does: its learning curve, and its answers beside the targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from cbd.models.parts import coding_of, some_rows
from cbd.models.plots.canvas import axes_or_new, ink_on, label, name_ticks, short, whole_ticks
from cbd.models.plots.reading import view_of

MOST_POINTS = 3000
MOST_ROWS = 30  # of patterns
MOST_NAMED = 40  # classes, or columns of a pattern
ERRORS = {
    "perceptron": "fraction of rows wrong",
    "lvq": "fraction of rows wrong",
    "mlp": "mean cost",
    "competitive": "mean distance to the winner",
    "som": "mean distance to the winner",
}


def learning_curve(network: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the error of each epoch, and the error on the validation rows if there were any.

    Parameters
    ----------
    network : fitted estimator, or a pipeline that ends in one
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network)
    if not len(view.errors):
        raise ValueError("this network has no error for each epoch, so it has no learning curve.")
    ax = axes_or_new(ax)
    for name, errors in {"training": view.errors, "validation": view.validation_errors}.items():
        if len(errors):
            epochs = np.arange(1, len(errors) + 1)
            marker = "." if len(errors) < 30 else ""
            ax.plot(epochs, errors, marker=marker, label=name, clip_on=False)
    if len(view.validation_errors):
        ax.legend(frameon=False)
    ax.set_ylim(0, 1.05 * max([*view.errors, *view.validation_errors]) or 1)
    ax.grid(alpha=0.3)
    if falls_at_once(view.errors):
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        whole_ticks(ax.xaxis)
    label(ax, "Learning curve", "epoch", ERRORS.get(view.network, "mean squared error"))
    return ax


def falls_at_once(errors: Sequence[float]) -> bool:
    """Whether most of the fall is so early that it would hug the axis."""
    early = min(errors[: len(errors) // 20 + 1])
    return len(errors) >= 100 and errors[0] - early > 0.8 * (errors[0] - min(errors))


def confusion_matrix(
    network: Any, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Count the rows by their class and their prediction.

    The accuracy is given beside that of always guessing the commonest class of `y`.

    Parameters
    ----------
    network : fitted classifier, or a pipeline that ends in one
    X, y : array or DataFrame
        Rows and their classes. Use held-out rows: the training rows flatter a network.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y)
    view.require("classification")
    if not view.known.any():
        raise ValueError("a confusion matrix needs rows X and their classes y.")
    size = len(view.classes)
    counts = np.zeros((size, size), int)
    np.add.at(counts, (view.t[view.known, 0].astype(int), view.winners[view.known]), 1)

    ax = axes_or_new(ax)
    image = ax.imshow(counts, "Blues", vmin=0)
    if size <= MOST_NAMED:
        points = min(12, 330 / size / max(3, len(str(counts.max()))))
        shades = image.to_rgba(counts)
        for row, column in np.argwhere((counts > 0) | (size <= 5)):
            style: Any = {"size": points, "color": ink_on(shades[row, column])}
            ax.text(column, row, str(counts[row, column]), ha="center", va="center", **style)
        name_ticks(ax.xaxis, range(size), view.classes)
        name_ticks(ax.yaxis, range(size), view.classes)
    total = counts.sum()
    accuracy = counts.trace() / total
    guessing = counts.sum(axis=1).max() / total
    note = f"accuracy {accuracy:.1%}; guessing the commonest class {guessing:.1%}"
    label(ax, f"Confusion matrix of {view.counted(total)}", "prediction", "target", note)
    return ax


def fitted_values(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot predictions against targets. A perfect network puts them on the diagonal.

    Parameters
    ----------
    network : fitted regressor, or a pipeline that ends in one
    X, y : array or DataFrame
        Rows, best held out, and their targets. With no `y`, each row's prediction is shown.
    target : int
        Which column of the targets, if there are several.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y)
    view.require("regression")
    if not len(view.x):
        raise ValueError("this plot needs rows X.")
    ax = axes_or_new(ax)
    name = short(view.targets[target], 30)
    predicted = view.y[:, target]
    known = np.isfinite(view.t[:, target])
    drawn = some_rows(int(known.sum()) or len(known), MOST_POINTS)
    if not known.any():
        ax.scatter(drawn + 1, predicted[drawn], 18)
        whole_ticks(ax.xaxis)
        label(ax, f"Predictions for {view.counted(len(predicted))}", "row", f"prediction of {name}")
        return ax

    truth = view.t[known, target]
    predicted = predicted[known]
    ax.scatter(truth[drawn], predicted[drawn], 22, alpha=0.7, linewidths=0)
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    ax.plot(ends, ends, color="0.5", linewidth=0.8, zorder=0)
    ax.set_box_aspect(1)
    unit = np.abs(ends).max() or 1  # in these units no square overflows
    error = unit * np.sqrt(np.mean(((predicted - truth) / unit) ** 2))
    guessing = unit * np.std(truth / unit)
    note = f"RMS error {error:.3g}; guessing the mean {guessing:.3g}"
    label(ax, f"Fitted values of {view.counted(len(truth))}", name, f"prediction of {name}", note)
    return ax


def recalled_patterns(
    network: Any, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show the pattern of on and off that each row calls up, with a cross on each mistake.

    Parameters
    ----------
    network : fitted estimator whose outputs are on or off, or a pipeline that ends in one
    X, y : array or DataFrame
        Rows, of which the first 30 are shown, and optionally the patterns that they should give.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y)
    view.require("patterns")
    if not len(view.x):
        raise ValueError("this plot needs rows X.")
    ax = axes_or_new(ax)
    on = view.y[:MOST_ROWS] > 0
    rows = np.arange(len(on) + 1) + 0.5
    columns = np.arange(on.shape[1] + 1) - 0.5
    cells: Any = {"vmin": 0, "vmax": 1.25, "edgecolor": "0.6", "linewidth": 0.5}
    ax.pcolormesh(columns, rows, on, cmap="Blues", **cells)
    places = list(range(on.shape[1]))
    names = view.targets
    note = "dark is on"
    if len(view.features) <= MOST_NAMED / 2 and coding_of(view.x) != "linear":
        inputs = np.arange(-len(view.features) - 1, 0) - 0.5
        ax.pcolormesh(inputs, rows, view.x[:MOST_ROWS] > 0, cmap="Greys", **cells)
        for row in range(1, len(on) + 1):
            ax.text(-1, row, "→", ha="center", va="center")
        places = [*range(-len(view.features) - 1, -1), *places]
        names = view.features + names

    wrong = np.isfinite(view.t) & ((view.y > 0) != (view.t > 0))
    row_numbers, column_numbers = np.nonzero(wrong[:MOST_ROWS])
    ax.scatter(column_numbers, row_numbers + 1, color="red", marker="x")
    if view.known.any():
        right = np.sum(view.known & ~wrong.any(axis=1))
        note += f"; {right:,} of {view.known.sum():,} right"
    if len(row_numbers):
        note += "; a cross is wrong"
    if len(names) <= MOST_NAMED:
        name_ticks(ax.xaxis, places, names)
    if view.names:
        name_ticks(ax.yaxis, range(1, len(on) + 1), view.names[:MOST_ROWS])
    else:
        whole_ticks(ax.yaxis)
    ax.set(ylim=(len(on) + 0.5, 0.5), frame_on=False)
    ax.set_box_aspect(np.clip(len(on) / (len(names) + 1), 0.3, 1))
    ax.tick_params(length=0)
    first = "the first " if len(view.y) > MOST_ROWS else ""
    label(ax, f"Recalled from {first}{view.counted(len(on))}", "", "row", note)
    return ax
