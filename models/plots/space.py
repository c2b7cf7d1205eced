"""Pictures of the space of the inputs: rows, prototypes, decision regions and a map's lattice."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from cbd import Array
from cbd.drawing.fonts import as_typed
from cbd.models.parts import some_rows
from cbd.models.plots.canvas import axes_or_new, class_keys, colours, label, legend, short
from cbd.models.plots.plane import Plane, plane_of
from cbd.models.plots.reading import view_of
from cbd.models.plots.view import View

MOST_POINTS = 3000
MOST_NAMES = 25
PIXELS = 400  # along a side of the regions
MOST_NUMBERS = 4e6  # in all the rows that are tried for the regions

Keys = list[tuple[Artist, str]]


def decision_regions(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    inputs: Sequence[int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Shade a plane by the network's answer, under the rows and any prototypes.

    With more than two inputs the plane is a slice, and the rows lie above or below it. The plot
    says for how many of the rows the slice shows the network's true answer.

    Parameters
    ----------
    network : fitted classifier or clusterer, or a pipeline that ends in one
    X, y : array or DataFrame
        Rows, and optionally the classes to colour them by.
    inputs : two names or numbers of columns, optional
        The axes. By default they are the only two inputs, or two principal components.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y)
    view.require("classification", "clustering")
    plane = plane_of(view, inputs)
    ax = axes_or_new(ax)
    low, high = frame(view, plane)
    side = min(PIXELS, int(np.sqrt(MOST_NUMBERS / len(view.features))))
    edges = np.linspace(low, high, side + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    points = np.stack(np.meshgrid(*middles.T), axis=-1).reshape(-1, 2)
    answers = view.predict(plane.rows_at(points)).reshape(side, side).astype(int)

    by_class = view.task == "clustering" and view.known.any()
    shades = colours(view.unit_classes()[answers] if by_class else answers)
    shades[..., 3] = 0.22
    shades[borders(answers)] = (0.3, 0.3, 0.3, 0.8)
    ax.imshow(shades, origin="lower", extent=(low[0], high[0], low[1], high[1]), aspect="auto")
    legend(ax, draw_rows(ax, view, plane) + draw_prototypes(ax, view, plane))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    note = ""
    if len(view.features) > 2 and len(view.x):
        share = agreement(view, plane)
        note = f"a slice of {len(view.features)} inputs, true to {share:.0%} of the rows' answers"
    finish(ax, plane, "Decision regions", note)
    return ax


def scatter(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    inputs: Sequence[int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the rows and any prototypes as points, with a ring around each wrong answer.

    Parameters
    ----------
    network : fitted estimator, or a pipeline that ends in one
    X, y : array or DataFrame, optional
        Rows, and the classes to colour them by. With no `y`, the answers colour them.
    names : list of str, optional
        A name for each row. They are written if there are at most 25.
    inputs : two names or numbers of columns, optional
        The axes. By default they are the only two inputs, or two principal components.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y, names)
    plane = plane_of(view, inputs)
    ax = axes_or_new(ax)
    keys = draw_rows(ax, view, plane) + draw_prototypes(ax, view, plane)
    wrong = view.known & (view.y != view.t).any(axis=1)
    if view.task == "classification" and wrong.any():
        drawn = some_rows(len(view.x), MOST_POINTS)
        u, v = plane.project(view.x[drawn][wrong[drawn]]).T
        size = np.sqrt(dot_area(view)) + 3.5
        [rings] = ax.plot(u, v, "o", markersize=size, color="black", fillstyle="none", mew=0.7)
        keys.append((rings, "wrong"))
    legend(ax, keys)
    shown = [view.counted(len(view.x))] if len(view.x) else []
    if view.prototypes is not None:
        shown.append(f"{len(view.prototypes):,} {prototype_word(view)}s")
    finish(ax, plane, " and ".join(shown))
    return ax


def lattice(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    inputs: Sequence[int | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a map as a net over the rows: a knot at each unit's weights, tied to its neighbours.

    Parameters
    ----------
    network : fitted SOM, or a pipeline that ends in one
    X, y : array or DataFrame, optional
        Rows, and the classes to colour them by.
    inputs : two names or numbers of columns, optional
        The axes. By default they are the only two inputs, or two principal components.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y)
    pairs = np.array(view.map_grid().neighbours(), dtype=np.intp).reshape(-1, 2)
    plane = plane_of(view, inputs)
    ax = axes_or_new(ax)
    keys = draw_rows(ax, view, plane, faint=True)
    knots = plane.project(view.points())
    ax.add_collection(LineCollection(list(knots[pairs]), colors="black", linewidths=0.8, zorder=3))
    ax.scatter(knots[:, 0], knots[:, 1], min(20, 1200 / len(knots)), "black", zorder=3)
    legend(ax, keys)
    finish(ax, plane, "The map's lattice")
    return ax


def fitted_curve(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot the answer of a network with one input, over the rows.

    Parameters
    ----------
    network : fitted regressor of one input, or a pipeline that ends in one
    X, y : array or DataFrame
        Rows, and optionally their targets.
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
    if len(view.features) != 1 or not len(view.x):
        raise ValueError("a fitted curve needs rows X of one input. For more, use fitted_values.")
    ax = axes_or_new(ax)
    drawn = some_rows(len(view.x), MOST_POINTS)
    known = view.known.any()
    heights = (view.t if known else view.y)[drawn, target]
    dots = ax.scatter(view.x[drawn, 0], heights, 18, alpha=0.6, linewidths=0)
    seen = view.x if view.bounds is None else np.vstack([view.x, view.bounds])
    line = np.linspace(np.nanmin(seen), np.nanmax(seen), PIXELS)[:, None]
    [curve] = ax.plot(line, view.predict(line)[:, target], "C1", linewidth=2)
    legend(ax, [(dots, view.rows if known else "predictions"), (curve, "network")])
    label(ax, "Fitted curve", view.features[0], view.targets[target])
    return ax


def agreement(view: View, plane: Plane) -> float:
    """The fraction of the rows that keep their answer when they are moved onto the plane."""
    drawn = some_rows(len(view.x), MOST_POINTS)
    moved = plane.rows_at(plane.project(view.x[drawn]))
    return float(np.mean(view.predict(moved) == view.y[drawn]))


def frame(view: View, plane: Plane) -> tuple[Array, Array]:
    """Two corners, around the rows and the prototypes. Few rows are framed by training's range."""
    seen = [view.x, view.prototypes, view.bounds if len(view.x) <= 2 else None]
    points = plane.project(np.vstack([rows for rows in seen if rows is not None]))
    reach = np.ptp(points, axis=0)
    margin = np.where(reach > 0, reach * (0.25 if len(view.x) < 20 else 0.08), 1)
    return points.min(axis=0) - margin, points.max(axis=0) + margin


def borders(answers: Array) -> NDArray[np.bool_]:
    """The pixels whose answer is not that of the one before, or of the one below."""
    across = np.diff(answers, axis=1, prepend=answers[:, :1])
    up = np.diff(answers, axis=0, prepend=answers[:1])
    return np.asarray((across != 0) | (up != 0))


def dot_area(view: View) -> float:
    """The fewer the rows, the larger their dots."""
    return float(np.clip(400 / np.sqrt(len(view.x) + 1), 8, 110))


def draw_rows(ax: Axes, view: View, plane: Plane, faint: bool = False) -> Keys:
    """Draw the rows as dots, coloured by class or by answer, and return the legend's entries."""
    drawn = some_rows(len(view.x), MOST_POINTS)
    points = plane.project(view.x[drawn])
    keys: Keys = []
    if view.classes and view.known.any():
        inks = colours(view.t[drawn, 0])
        keys = class_keys(view.classes)
    elif view.task == "classification":
        inks = colours(view.y[drawn, 0])
        keys = class_keys(view.classes)
    elif view.task == "clustering" and view.grid is None:
        inks = colours(view.y[drawn, 0])
    else:
        inks = colours(np.zeros(len(points)))
    size = dot_area(view)
    style: Any = {"alpha": 0.5, "linewidths": 0} if faint else {"linewidths": 0.4}
    rims = np.where((inks == 1).all(axis=1), "black", "white")  # a row with no class is white
    style["zorder"] = 4 if len(points) <= 2 else 2  # a lone row must not hide under a prototype
    ax.scatter(points[:, 0], points[:, 1], size, inks, edgecolors=list(rims), **style)
    if view.names and len(view.names) <= MOST_NAMES:
        place: Any = {"textcoords": "offset points", "in_layout": False, "zorder": 4}
        for name, point in zip(view.names, points, strict=True):
            ax.annotate(short(name), point, (4, 3), size=7, **as_typed(name), **place)
    return keys


def draw_prototypes(ax: Axes, view: View, plane: Plane) -> Keys:
    """Mark the prototypes, if there are any, and return the legend's entries."""
    if view.prototypes is None:
        return []
    u, v = plane.project(view.prototypes).T
    if view.network == "rbf":  # its centres are many, have no class, and often sit on rows
        size = np.clip(60 / np.sqrt(len(u)), 9, 20)
        ax.plot(u, v, "+", color="black", markersize=size, mew=0.7, zorder=1.5)
        return [(Line2D([], [], marker="+", linestyle="", color="black"), prototype_word(view))]
    if view.prototype_classes is not None:
        owners = view.prototype_classes
    else:
        owners = view.unit_classes() if view.known.any() else np.arange(len(u), dtype=np.float64)
    size = np.clip(4000 / len(u), 30, 150)
    ax.scatter(u, v, size, colours(owners), marker="X", edgecolors="black", zorder=3)
    key = Line2D([], [], marker="X", linestyle="", markersize=9, color="black", mfc="white")
    return [(key, prototype_word(view))]


def prototype_word(view: View) -> str:
    return "centre" if view.network == "rbf" else "prototype"


def finish(ax: Axes, plane: Plane, title: str, note: str = "") -> None:
    label(ax, title, plane.names[0], plane.names[1], note)
    ax.locator_params(nbins=6)
    if not plane.names[1]:
        ax.set_yticks([])
