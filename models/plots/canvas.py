"""Figures, colours and text. A name such as "$5 to $9" is the user's text, never a formula."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from cbd import Array
from cbd.drawing.fonts import as_typed, extra_fonts
from cbd.drawing.plotting import save_figure
from cbd.formats.tables import some

File = str | os.PathLike[str]
PANEL = 4.8  # inches, across and down
MOST_COLOURS = 20


class FontWarning(UserWarning):
    """A name has letters that no installed font can draw."""


def new_figure(width: float, height: float, path: File | None = None) -> Figure:
    """A figure for a file needs no display. Any other is pyplot's, so that it can be shown."""
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.07, wspace=0, hspace=0)
    if path is not None:
        return Figure((width, height), layout=layout)
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout=layout)


def axes_or_new(ax: Axes | None, width: float = 5.6, height: float = PANEL) -> Axes:
    return new_figure(width, height).add_subplot() if ax is None else ax


def save(figure: Figure, path: File | None) -> None:
    """Write the figure, if there is a path. Letters that no font has get a single warning."""
    if path is None:
        return
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none"}):  # keeps text as text
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        save_figure(figure, path)
    if Path(path).suffix.lower() == ".svg":  # the viewer supplies the fonts
        return
    _, missing = extra_fonts("".join(text.get_text() for text in figure.findobj(Text)))
    if missing:
        problem = f"no font here has {some(sorted(missing))}, so the plot shows boxes for them."
        warnings.warn(f"{problem} Write it as .svg instead.", FontWarning, stacklevel=3)


def short(text: str, most: int = 20) -> str:
    """The text cut to `most` letters. The middle goes, as names often differ only at the end."""
    tail = most // 3
    return text if len(text) <= most else text[: most - tail - 1] + "…" + text[-tail:]


def label(ax: Axes, title: str, x: str = "", y: str = "", note: str = "") -> None:
    """Give the axes a title and labels. A `note` is a smaller line under the title."""
    ax.set_title(title, y=1, pad=19 if note else None, **as_typed(title))
    ax.set_xlabel(short(x, 48), **as_typed(x))
    ax.set_ylabel(short(y, 48), **as_typed(y))
    if note:
        place: Any = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center"}
        ax.annotate(note, (0.5, 1), (0, 6), size=9, color="0.3", **as_typed(note), **place)


def name_ticks(axis: Any, places: Any, names: Sequence[str]) -> None:
    """Write names along an axis, slanted if they would run into each other."""
    names = [short(name) for name in names]
    crowded = axis.axis_name == "x" and len(names) * max(map(len, names)) > 45
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    size = min(10, 220 / len(names))
    axis.set_ticks(places, names, size=size, **as_typed("".join(names)), **slant)


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def colours(numbers: Any) -> Array:
    """Ten strong colours and then ten pale ones. A class that is not known is white."""
    numbers = np.nan_to_num(numbers, nan=-1).astype(int)
    strong = 2 * numbers % MOST_COLOURS  # in this palette, each is followed by its pale shade
    paleness = numbers // 10 % 2
    palette = colormaps["tab20"](strong + paleness)
    return np.where(numbers[..., None] < 0, 1, palette)


def ink_on(colour: Any) -> str:
    """Black or white, whichever is easier to read on the colour."""
    return "black" if np.dot(colour[:3], (0.299, 0.587, 0.114)) > 0.45 else "white"


def class_keys(classes: Sequence[str]) -> list[tuple[Artist, str]]:
    """A legend's entries for the classes, if their colours tell them apart."""
    if len(classes) > MOST_COLOURS:
        return []
    inks = colours(np.arange(len(classes)))
    dots = [Line2D([], [], marker="o", linestyle="", color=ink) for ink in inks]
    return list(zip(dots, classes, strict=True))


def legend(ax: Axes, keys: Sequence[tuple[Artist, str]], drop: float = 3.6) -> None:
    """A legend under the axes, where it hides nothing. `drop` is the gap, in lines of text."""
    if not keys:
        return
    handles = [handle for handle, _ in keys]
    names = [short(name) for _, name in keys]
    widths = [len(name) + 4 for name in names]
    across = len(names) if sum(widths) <= 54 else max(1, 54 // max(widths))
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": drop}
    spacing: Any = {"handletextpad": 0.3, "handlelength": 1.3, "columnspacing": 1}
    # The names are put in afterwards, since a legend leaves out any that starts with "_".
    box = ax.legend(
        handles, ["name"] * len(names), ncols=across, frameon=False, fontsize=9, **place, **spacing
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **as_typed(name))
