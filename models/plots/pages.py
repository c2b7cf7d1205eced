"""A page of the panels that suit a network. It is what `train-nn --plot` writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from cbd.models.plots import images, maps, memories, scores, space
from cbd.models.plots.canvas import PANEL, File, new_figure, save
from cbd.models.plots.plane import plane_of
from cbd.models.plots.reading import steps_of, view_of
from cbd.models.plots.view import View

MOST_TARGETS = 5
FAITHFUL = 0.9  # the fraction of the rows' answers that a slice must show to be worth drawing


@dataclass
class Panel:
    draw: Callable[..., Any]  # on the `ax` that it is given
    width: float = PANEL  # inches
    height: float = PANEL

    @property
    def is_large(self) -> bool:
        return max(self.width, self.height) > 1.7 * PANEL


def summary(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    held_out: tuple[ArrayLike, ArrayLike] | View | None = None,
    names: Sequence[str] | None = None,
    path: File | None = None,
) -> Figure:
    """Draw every plot that suits a network, as `train-nn --plot` does.

    Parameters
    ----------
    network : fitted estimator, or a pipeline that ends in one
    X, y : array or DataFrame, optional
        Rows, usually those of training, and their targets. For a map, `y` labels the units.
    held_out : (X_test, y_test), optional
        Rows that training did not see. The confusion matrix and fitted values then show these.
    names : list of str, optional
        A name for each row, to write on a map. For a memory, the names of its stored patterns.
    path : str or Path, optional
        A PNG, SVG or PDF file to write. By default the figure is pyplot's.

    Returns
    -------
    Figure
    """
    if not isinstance(network, View) and memories.is_memory(steps_of(network)[-1]):
        return memories.recall(network, X, names=names, path=path)
    view = view_of(network, X, y, names)
    if held_out is None:
        scored = view
    elif isinstance(held_out, View):
        scored = held_out
    else:
        scored = replace(view_of(network, *held_out), rows="held-out rows")

    panels = [Panel(partial(scores.learning_curve, view))] if len(view.errors) else []
    if view.grid:
        panels += map_panels(view)
    elif view.task == "regression":
        panels += regression_panels(view, scored)
    elif view.task == "patterns":
        panels += [Panel(partial(scores.recalled_patterns, scored), 6)] if len(scored.x) else []
    else:
        panels += class_panels(view, scored)
    if not panels:
        raise ValueError("there is nothing to plot without rows X.")

    with_planes = view.grid and not images.pixel_shape(view)
    figure = lay_out(panels, view if with_planes else None, path)
    save(figure, path)
    return figure


def map_panels(view: View) -> list[Panel]:
    """The panels of a self-organising map."""
    bare = replace(view, names=None)
    panels = []
    if maps.is_of_colours(view):  # the names go on the colours
        panels.append(Panel(partial(maps.colour_map, view), *maps.map_size(view)))
        view = bare
    panels.append(Panel(partial(maps.u_matrix, view), *maps.map_size(view)))
    if maps.name_blocks(view) and view.known.any():  # the names leave no room for the classes
        panels.append(Panel(partial(maps.u_matrix, bare), *maps.map_size(bare)))
    if len(view.features) <= 2:
        panels.append(Panel(partial(space.lattice, bare)))
    if images.pixel_shape(view):
        panels.append(Panel(partial(images.prototype_images, view), *maps.map_size(bare)))
    return panels


def regression_panels(view: View, scored: View) -> list[Panel]:
    """The panels of a network that predicts values. `scored` has the rows to judge it by."""
    panels = []
    has_curve = len(view.features) == 1 and len(view.x) > 0
    for target in range(min(len(view.targets), MOST_TARGETS)):
        if has_curve:
            panels.append(Panel(partial(space.fitted_curve, view, target=target)))
        if scored.known.any() or (len(scored.x) and not has_curve):
            panels.append(Panel(partial(scores.fitted_values, scored, target=target)))
    return panels


def class_panels(view: View, scored: View) -> list[Panel]:
    """The panels of a classifier or a competitive layer. `scored` has the rows to judge it by."""
    panels = []
    if images.pixel_shape(view):
        panels.append(Panel(partial(images.prototype_images, view), 6))
    elif len(view.x) and space.agreement(view, plane_of(view)) >= FAITHFUL:
        panels.append(Panel(partial(space.decision_regions, view)))
    elif len(scored.x) or view.prototypes is not None:
        panels.append(Panel(partial(space.scatter, scored if view.task != "clustering" else view)))
    if view.task == "clustering" and maps.name_blocks(view):
        panels.append(Panel(partial(maps.members, view), *maps.map_size(view)))
    if view.task == "classification" and scored.known.any():
        side = PANEL if len(scored.classes) <= 15 else 7
        panels.append(Panel(partial(scores.confusion_matrix, scored), side, side))
    return panels


def lay_out(panels: list[Panel], planes_of: View | None, path: File | None) -> Figure:
    """Each large panel in a row of its own, then the others, and last any component planes."""
    rows = [[panel] for panel in panels if panel.is_large]
    if small := [panel for panel in panels if not panel.is_large]:
        across = ceil(len(small) / ceil(len(small) / 3))
        rows += [small[start : start + across] for start in range(0, len(small), across)]
    widths = [sum(panel.width for panel in row) for row in rows]
    heights = [max(panel.height for panel in row) for row in rows]
    if planes_of:
        width, height = maps.planes_size(planes_of)
        widths.append(width)
        heights.append(height)

    figure = new_figure(max(widths), sum(heights), path)
    strips = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    bands = []
    for strip, width in zip(strips, widths, strict=True):
        margin = (max(widths) - width) / 2 + 0.01  # a short row is centred, not stretched
        thirds = strip.add_gridspec(1, 3, width_ratios=[margin, width, margin], wspace=0)
        bands.append(strip.add_subfigure(thirds[1]))
    for band, row, height in zip(bands, rows, heights, strict=False):
        places = band.add_gridspec(1, len(row), width_ratios=[panel.width for panel in row])
        for place, panel in enumerate(row):
            ax = panel.draw(ax=band.add_subplot(places[place]))
            if ax.get_aspect() == "auto" and height > 1.2 * panel.height:
                ax.set_box_aspect(1)  # not stretched to the height of a tall neighbour
    if planes_of:
        maps.component_planes(planes_of, figure=bands[-1])
    return figure
