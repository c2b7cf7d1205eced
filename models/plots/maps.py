"""Pictures of a self-organising map, with a tile for each unit."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import FigureBase
from numpy.typing import ArrayLike

from cbd import Array
from cbd.drawing.fonts import as_typed
from cbd.formats.dialect import NUMERAL, to_number
from cbd.models.grid import Grid
from cbd.models.plots import writing
from cbd.models.plots.canvas import (
    PANEL,
    axes_or_new,
    class_keys,
    colours,
    ink_on,
    label,
    legend,
    new_figure,
    short,
)
from cbd.models.plots.reading import view_of
from cbd.models.plots.view import View

MOST_PLANES = 12
MOST_NAMES = 3000
MOST_DOTTED = 10  # classes that are told apart by colour
MOST_CLASSES = 30  # more different numbers than this are measurements
LEGIBLE = 8  # points
LARGEST_MAP = 30  # inches
PLANE = 2  # inches across
GREYS = ListedColormap(colormaps["Greys"](np.linspace(0.03, 0.8, 256)))
PALE_GREYS = ListedColormap(colormaps["Greys"](np.linspace(0.03, 0.5, 256)))  # under names
CHANNELS = (["red", "green", "blue"], ["r", "g", "b"])


def u_matrix(
    network: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Shade each unit by its distance to its neighbours, so that dark ridges part the clusters.

    Parameters
    ----------
    network : fitted SOM, or a pipeline that ends in one
    X : array or DataFrame, optional
        Rows. Each unit shows how many of them it wins.
    y : array, optional
        The rows' classes. Each unit then shows its commonest, or for measurements their mean.
    names : list of str, optional
        A name for each row, which is written on its winner. Up to 3,000 are written.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure that is large enough for the names.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, y, names)
    grid = view.map_grid()
    ax = axes_or_new(ax, *map_size(view))
    heights = np.ravel(np.asarray(view.heights))
    shapes = tiles(ax, grid, array=heights, cmap=PALE_GREYS if view.names else GREYS)
    colour_bar(ax, shapes, "mean distance to neighbours")
    label(ax, "U-matrix", note=mark_units(ax, view, shapes.to_rgba(heights)))
    return ax


def colour_map(
    network: Any,
    X: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Paint each unit of a map of colours in the colour of its weights.

    Parameters
    ----------
    network : fitted SOM, or a pipeline that ends in one
        Its three inputs are red, green and blue, from 0 to 1 or from 0 to 255.
    X : array or DataFrame, optional
        Rows, for the names.
    names : list of str, optional
        A name for each row, which is written on its winner.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure that is large enough for the names.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, names=names)
    grid = view.map_grid()
    if len(view.features) != 3:
        raise ValueError(f"a colour has 3 inputs, but this map has {len(view.features)}.")
    paints = view.points()[:, channels(view.features) or [0, 1, 2]]
    paints = np.clip(paints / (255 if paints.max() > 2 else 1), 0, 1)
    ax = axes_or_new(ax, *map_size(view))
    tiles(ax, grid, facecolors=paints)
    write_units(ax, grid, name_blocks(view), paints)
    label(ax, "Each unit's weights as a colour")
    return ax


def component_planes(network: Any, *, figure: FigureBase | None = None) -> FigureBase:
    """Show the map once for each input, shaded by each unit's weight for that input.

    Of more than 12 inputs, those that vary most across the map are shown.

    Parameters
    ----------
    network : fitted SOM, or a pipeline that ends in one
    figure : Figure or SubFigure, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Figure
    """
    view = view_of(network)
    grid = view.map_grid()
    weights = view.points()
    reach = np.ptp(weights, axis=0)
    spreads = np.std(weights / np.where(reach > 0, reach, 1), axis=0)
    shown = sorted(np.argsort(-spreads, kind="stable")[:MOST_PLANES])
    down, across = plane_layout(view)
    if figure is None:
        figure = new_figure(*planes_size(view))
    for place, feature in enumerate(shown, 1):
        ax = figure.add_subplot(down, across, place)
        colour_bar(ax, tiles(ax, grid, array=weights[:, feature], cmap="viridis"))
        name = short(view.features[feature], 26)
        ax.set_title(name, size=10, **as_typed(name))
    which = f" of the {len(shown)} inputs that vary most" if len(shown) < len(spreads) else ""
    figure.suptitle("Component planes" + which)
    return figure


def members(
    network: Any,
    X: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """List the names of the rows that each unit of a competitive layer wins.

    Parameters
    ----------
    network : fitted Competitive, or a pipeline that ends in one
    X : array or DataFrame
        Rows.
    names : list of str
        A name for each row. Up to 3,000 are written.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure that is large enough for the names.

    Returns
    -------
    Axes
    """
    view = view_of(network, X, names=names)
    view.require("clustering")
    blocks = name_blocks(view)
    if not blocks:
        raise ValueError(f"this plot needs up to {MOST_NAMES:,} rows X, and their names.")
    grid = tile_grid(view)
    units = np.arange(grid.places.shape[1])
    paints = 0.75 + 0.25 * colours(np.where(units < len(view.points()), units, -1))
    ax = axes_or_new(ax, *map_size(view))
    tiles(ax, grid, facecolors=paints).set(edgecolor="white", linewidth=3)
    write_units(ax, grid, blocks, paints)
    label(ax, "The rows that each unit wins")
    return ax


def tile_grid(view: View) -> Grid:
    """A map's own grid, or one with room for units that have no places."""
    across = ceil(len(view.points()) ** 0.5)
    return view.grid or Grid((ceil(len(view.points()) / across), across))


def plane_layout(view: View) -> tuple[int, int]:
    """How many component planes go down, and across."""
    planes = min(len(view.features), MOST_PLANES)
    down = ceil(planes / 4)
    return down, ceil(planes / down)


def planes_size(view: View) -> tuple[float, float]:
    """The width and the height in inches of the component planes."""
    down, across = plane_layout(view)
    rows, columns = view.map_grid().shape
    height = np.clip(PLANE * rows / columns, 0.8, PLANE) + 0.5
    return (PLANE + 0.8) * across, height * down + 0.4


def is_of_colours(view: View) -> bool:
    """Whether a map's three inputs are red, green and blue, by their names and their range."""
    named = view.colours or bool(channels(view.features))
    weights = view.points()
    return named and weights.shape[1] == 3 and weights.min() > -30 and weights.max() < 285


def channels(features: list[str]) -> list[int]:
    """Which inputs are red, green and blue, if they are so named."""
    names = [name.lower() for name in features]
    for wanted in CHANNELS:
        if sorted(names) == sorted(wanted):
            return [names.index(name) for name in wanted]
    return []


def map_size(view: View) -> tuple[float, float]:
    """The width and the height in inches of a panel in which every name on the map is legible."""
    down, across = np.ptp(tile_grid(view).places, axis=1) + 1
    largest = max((block.side for block in name_blocks(view).values()), default=0)
    needed = largest * LEGIBLE / writing.FILLED / 72
    usual = min((PANEL - 1.1) / down, 1.5 * PANEL / across, 2)
    tile = min(max(needed, usual), LARGEST_MAP / max(down, across))
    return max(PANEL, tile * across + 1.3), max(3, tile * down + 1.1)


def places_of(grid: Grid) -> Array:
    """The x and the y of each unit."""
    return grid.places[::-1].T


def tiles(ax: Axes, grid: Grid, **paint: Any) -> PolyCollection:
    """Draw a square or a hexagon for each unit."""
    sides = 6 if grid.topology == "hexagonal" else 4
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))
    shapes = PolyCollection(list(places_of(grid)[:, None] + corners), edgecolors="face", **paint)
    ax.add_collection(shapes)
    ax.margins(0)
    ax.autoscale_view()
    ax.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
    ax.invert_yaxis()
    return shapes


def colour_bar(ax: Axes, shapes: PolyCollection, name: str = "") -> None:
    across, down = ax.dataLim.size
    height = max(1, 0.3 * across / down)  # the bar of a long, thin map reaches past it
    width = 0.035 * max(1, down / across)
    place = ax.inset_axes((1 + 0.7 * width, (1 - height) / 2, width, height))
    bar = ax.figure.colorbar(shapes, place, label=name)
    bar.ax.tick_params(labelsize=8)


def mark_units(ax: Axes, view: View, ground: Array) -> str:
    """Show what each unit wins, and return the words for what is shown."""
    grid = view.map_grid()
    if blocks := name_blocks(view):
        write_units(ax, grid, blocks, ground)
        return "with each row's name on its winner"
    if not len(view.x):
        return ""
    hits = np.bincount(view.winners, minlength=len(ground))
    if not view.known.any():
        texts = {unit: str(hits[unit]) for unit in np.flatnonzero(hits)}
        write_units(ax, grid, even_blocks(texts), ground)
        return "with each unit's number of rows"
    if len(view.classes) > MOST_CLASSES and all(map(NUMERAL.fullmatch, view.classes)):
        write_units(ax, grid, even_blocks(unit_means(view)), ground)
        return "with the mean label of each unit's rows"
    classes = view.unit_classes()
    units = np.flatnonzero(np.isfinite(classes))
    if len(view.classes) > MOST_DOTTED:
        texts = {unit: short(view.classes[int(classes[unit])], 12) for unit in units}
        write_units(ax, grid, even_blocks(texts), ground)
        return "with each unit's commonest class"
    draw_class_dots(ax, view, hits)
    return "with each unit's commonest class; larger for more rows"


def draw_class_dots(ax: Axes, view: View, hits: Any) -> None:
    """Put a dot on each unit, in its commonest class's colour, and larger the more rows it wins."""
    grid = view.map_grid()
    classes = view.unit_classes()
    units = np.flatnonzero(np.isfinite(classes))
    radii = 0.12 + 0.28 * np.sqrt(hits[units] / hits.max())
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    dots = places_of(grid)[units, None] + radii[:, None, None] * circle
    inks = colours(classes[units])
    ax.add_collection(PolyCollection(list(dots), fc=inks, ec="white", linewidths=0.6))
    legend(ax, class_keys(view.classes), drop=0.3)


def unit_means(view: View) -> dict[int, str]:
    """For labels that are numbers, the mean of those that each unit wins."""
    numbers = np.array([to_number(name, decimal_comma="," in name) for name in view.classes])
    values = numbers[view.t[view.known, 0].astype(int)]
    winners = view.winners[view.known]
    return {int(unit): f"{values[winners == unit].mean():.3g}" for unit in np.unique(winners)}


def name_blocks(view: View) -> dict[int, writing.Block]:
    """The names of the rows that each unit wins."""
    if not view.names or len(view.names) > MOST_NAMES:
        return {}
    won = defaultdict(list)
    for name, winner in zip(view.names, view.winners, strict=True):
        won[int(winner)].append(" ".join(name.split()))
    return {unit: writing.block_of(names) for unit, names in won.items()}


def even_blocks(texts: dict[Any, str]) -> dict[int, writing.Block]:
    """Texts that are all written in one size."""
    side = max(1.6, *map(writing.width_of, texts.values()))
    return {unit: writing.Block(text, side) for unit, text in texts.items()}


def write_units(ax: Axes, grid: Grid, blocks: dict[int, writing.Block], ground: Array) -> None:
    places = places_of(grid)
    for unit, block in blocks.items():
        x, y = places[unit]
        writing.write(ax, x, y, block, ink_on(ground[unit]))
