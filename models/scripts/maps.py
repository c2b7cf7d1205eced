"""Pictures of a self-organising map, with a tile for each unit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patheffects import withStroke

from cbd import Array
from cbd.formats.model import Model
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.panels import class_legend, colours, short
from cbd.models.som import Grid


def tiles(axes: Axes, model: Model, values: Array, shades: str, legend: str = "") -> Array:
    """Shade each unit by its value, and return the units' places."""
    rows, columns = model.arrays["heights"].shape
    places = Grid((rows, columns), model.facts["topology"]).places[::-1].T
    sides = 6 if model.facts["topology"] == "hexagonal" else 4
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))
    shapes = PolyCollection(list(places[:, None] + corners), array=values, cmap=shades)
    shapes.set_edgecolor("face")
    axes.add_collection(shapes)
    axes.margins(0)
    axes.autoscale_view()
    axes.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
    axes.invert_yaxis()
    axes.figure.colorbar(shapes, axes.inset_axes((1.03, 0, 0.04, 1)), label=legend)
    return places


def u_matrix(axes: Axes, answers: Answers, t: Array) -> None:
    """Dark ridges part the clusters. Units that won rows show their commonest class, or a count."""
    heights, winners = answers.model.arrays["heights"], answers.trace["winner"].astype(int)
    places = tiles(axes, answers.model, heights.ravel(), "Greys", "mean distance to neighbours")
    known = t[:, 0] >= 0 if answers.classes else np.zeros(len(t), bool)
    if not known.any():
        units, hits = np.unique(winners, return_counts=True)
        write(axes, places[units], list(map(str, hits)), max(heights.shape))
        axes.set_title("U-matrix, with each unit's number of rows")
        return
    votes = np.zeros((len(places), len(answers.classes)))
    np.add.at(votes, (winners[known], t[known, 0].astype(int)), 1)
    places, numbers = places[votes.any(1)], votes[votes.any(1)].argmax(1)
    if len(answers.classes) <= 10:
        size = (170 / max(*heights.shape, 8)) ** 2 / 2
        axes.scatter(places[:, 0], places[:, 1], size, colours(numbers), edgecolors="white")
        class_legend(axes, answers.classes, below=0)
    else:  # too many to tell apart by colour
        write(axes, places, [short(answers.classes[i], 9) for i in numbers], max(heights.shape))
    axes.set_title("U-matrix, with each unit's commonest class")


def write(axes: Axes, places: Array, texts: list[str], side: int) -> None:
    size = min(10, 560 / side / max(3, *map(len, texts)))
    halo = [withStroke(linewidth=size / 4, foreground="white")]
    for (x, y), text in zip(places, texts, strict=True):
        axes.text(x, y, text, size=size, path_effects=halo, ha="center", va="center")


def component(axes: Axes, model: Model, feature: int) -> None:
    tiles(axes, model, model.arrays["prototypes"][:, feature], "viridis")
    axes.set_title(short(model.facts["features"][feature], 28))
