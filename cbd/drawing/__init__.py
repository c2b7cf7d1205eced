"""Pictures of diagrams, plots of runs, and the page that runs a diagram in a browser.

    trace = cbd.simulate(d, 10, record=True)
    cbd.draw(d, "d.svg", trace)

That call goes through four stages, each of which imports only from those before it:

1. content/   What to show: which groups are folded, and which symbols and wires remain (a View).
2. symbols/   How each symbol looks, with its labels and values (a Glyph).
3. layout/    Where it all goes: columns from left to right, and wires at right angles (a Layout).
4. rendering  Graphviz paints the layout as SVG, PNG or PDF.

The other outputs reuse some of those stages:

page/         The HTML page: an SVG for each box, and the diagram's program as JavaScript.
dot           A plain Graphviz graph, which leaves the layout to Graphviz.
drawio        The layout for an exported draw.io file.
dependencies  The dependency graph of a schedule.
plotting      Plots of traces and sweeps, with matplotlib.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.drawing import rendering
from cbd.drawing.content.box_settings import update_box_settings
from cbd.drawing.content.folding import Folding
from cbd.drawing.content.groups import groups_named, with_parents
from cbd.drawing.content.loops import with_bodies
from cbd.drawing.content.values import Pictures, Values
from cbd.drawing.content.wiring import Wiring
from cbd.drawing.dot import DotGraph
from cbd.drawing.layout.fitting import fitted
from cbd.drawing.layout.placement import Layout
from cbd.drawing.page.lessons import Lesson
from cbd.drawing.page.notebooks import Inline
from cbd.drawing.page.signals import SignalTable
from cbd.drawing.page.writing import write_page
from cbd.formats.atomic import replacing
from cbd.run.trace import Trace

__all__ = ["Lesson", "draw", "show", "to_dot", "to_html", "to_svg"]

SUFFIXES = (".svg", ".png", ".pdf", ".html", ".dot", ".gv")


def draw(
    diagram: Diagram,
    path: str | os.PathLike[str],
    values: Trace | None = None,
    step: int | None = None,
    depth: int | None = None,
    open: Iterable[str] = (),
    fold: Iterable[str] = (),
    pictures: Pictures | None = None,
    plots: Iterable[str] | None = None,
    lesson: Lesson | None = None,
) -> None:
    """Draw a diagram to a file.

    Parameters
    ----------
    diagram
        It need not be complete: open ports are marked.
    path
        Its suffix picks SVG, PNG, PDF, a page (.html), or a plain Graphviz graph (.dot or .gv).
    values
        A trace, whose numbers go on the wires.
    step
        The step to show: by default the last, but a page starts at the first.
    depth
        How many levels of groups are open. By default, as many as fit a page.
    open, fold
        Groups to open or to fold whatever the depth, by path, name or kind.
    pictures
        The rows and columns of vectors of pixels, by name.
    plots, lesson
        For a page: the signals that it plots at first, and how it shows a network that learns.
    """
    if not isinstance(diagram, Diagram):
        raise DiagramError(f"draw takes a diagram first, not a {type(diagram).__name__}.")
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise DiagramError(f'cannot draw to "{path}": end its name in {", ".join(SUFFIXES)}.')
    options: dict[str, Any] = {
        "step": step,
        "depth": depth,
        "open": open,
        "fold": fold,
        "pictures": pictures,
    }
    if suffix == ".html":
        content = to_html(diagram, values, plots, lesson, **options).encode()
    elif suffix == ".svg":
        content = to_svg(diagram, values, **options).encode()
    elif suffix in (".dot", ".gv"):
        content = to_dot(diagram, values, **options).encode()
    else:
        content = rendering.render(Request(diagram, values, **options).positioned_dot(), suffix[1:])
    with replacing(path) as file:
        file.write(content)


def to_svg(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The drawing as SVG. The options are those of `draw`."""
    return rendering.svg(Request(diagram, values, **options).positioned_dot())


def to_dot(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The whole diagram as a Graphviz graph, to edit and lay out. The options are `draw`'s."""
    asked = Request(diagram, values, **options)
    graph = DotGraph(asked.graph, asked.values, asked.depth, asked.wanted, asked.unwanted)
    return graph.source(asked.values.notes())


def to_html(
    diagram: Diagram,
    values: Trace | None = None,
    plots: Iterable[str] | None = None,
    lesson: Lesson | None = None,
    **options: Any,
) -> str:
    """A page that runs the diagram, and needs nothing else. The options are those of `draw`."""
    asked = Request(diagram, values, for_page=True, **options)
    table = SignalTable(diagram, asked.graph, asked.values)
    return write_page(table, asked.layout(), plots, lesson or Lesson())


def show(
    diagram: Diagram, values: Trace | None = None, height: int = 640, **options: Any
) -> Inline:
    """The page that runs a diagram, for the end of a notebook's cell.

    Parameters
    ----------
    diagram, values, **options
        As for `draw`.
    height
        In pixels.
    """
    return Inline(to_html(diagram, values, **options), diagram.name, height)


def to_drawio(diagram: Diagram) -> bytes:
    """The file that `cbd.export` writes for draw.io."""
    from cbd.drawing import drawio

    return drawio.write(diagram)


class Request:
    """The arguments of `draw`, checked, and with their names looked up."""

    def __init__(
        self,
        diagram: Diagram,
        trace: Trace | None = None,
        for_page: bool = False,
        step: int | None = None,
        depth: int | None = None,
        open: Iterable[str] = (),
        fold: Iterable[str] = (),
        pictures: Pictures | None = None,
    ) -> None:
        if depth is not None and (not isinstance(depth, int | np.integer) or depth < 0):
            raise DiagramError(f"depth must be a whole number of 0 or more, not {depth!r}.")
        if step is None:
            step = 0 if for_page else -1
        self.graph = with_bodies(diagram.copy())  # a copy, since drawing edits it
        self.values = Values(diagram, self.graph, trace, step, pictures or {}, for_page)
        update_box_settings(self.graph, self.values)
        self.depth = depth
        self.wanted = with_parents(groups_named(self.graph, open))
        self.unwanted = groups_named(self.graph, fold)

    def layout(self) -> Layout:
        wiring = Wiring(self.graph, kept=self.wanted | with_parents(self.unwanted))
        folding = Folding(wiring, self.depth, self.wanted, self.unwanted)
        return fitted(folding, self.values)

    def positioned_dot(self) -> str:
        """The drawing with its title and notes, as DOT that Graphviz only has to paint."""
        layout = self.layout()
        notes = [*self.values.notes(), *layout.view.notes()]
        return rendering.positioned_dot(layout, self.graph.name, notes)
