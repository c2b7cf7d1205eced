"""Pictures of diagrams.

What is shown:    bodies, wrappers -> wiring -> folding -> view, and values
Where it goes:    columns -> grid -> heights, routing -> layout -> fitting
How it looks:     marks, icons -> captions, tags -> glyphs -> sheet
The page:         dials, machines -> live, and thinning -> source
                  -> controls, lessons, excerpts -> viewer
Plain DOT:        wiring, captions -> plain, which leaves the layout to Graphviz
For draw.io:      editable, which lays out the boxes of formats/drawio
"""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.drawing import sheet, viewer
from cbd.drawing.bodies import with_bodies
from cbd.drawing.fitting import fitted
from cbd.drawing.folding import Folding
from cbd.drawing.groups import groups_named, with_parents
from cbd.drawing.layout import Layout
from cbd.drawing.lessons import Lesson
from cbd.drawing.notebooks import Inline
from cbd.drawing.plain import PlainGraph
from cbd.drawing.source import Source
from cbd.drawing.values import Pictures, Values
from cbd.drawing.wiring import Wiring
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
    write: Callable[..., str] = WRITERS.get(suffix, pinned)
    if write is to_html:
        write = partial(to_html, plots=plots, lesson=lesson)
    source = write(diagram, values, step=step, depth=depth, open=open, fold=fold, pictures=pictures)
    content = source.encode() if suffix in WRITERS else sheet.render(source, suffix[1:])
    with replacing(path) as file:
        file.write(content)


def to_svg(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The drawing as SVG. The options are those of `draw`."""
    return sheet.svg(pinned(diagram, values, **options))


def to_dot(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The whole diagram as a Graphviz graph, to edit and lay out. The options are `draw`'s."""
    asked = Request(diagram, values, **options)
    graph = PlainGraph(asked.graph, asked.values, asked.depth, asked.wanted, asked.unwanted)
    return graph.source(asked.values.notes())


def to_html(
    diagram: Diagram,
    values: Trace | None = None,
    plots: Iterable[str] | None = None,
    lesson: Lesson | None = None,
    **options: Any,
) -> str:
    """A page that runs the diagram, and needs nothing else. The options are those of `draw`."""
    asked = Request(diagram, values, live=True, **options)
    source = Source(diagram, asked.graph, asked.values)
    return viewer.write(source, asked.layout(), plots, lesson or Lesson())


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
    from cbd.drawing import editable

    return editable.write(diagram)


WRITERS = {".svg": to_svg, ".html": to_html, ".dot": to_dot, ".gv": to_dot}  # of text


def pinned(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The drawing as DOT with every position fixed, which Graphviz only has to paint."""
    layout = laid_out(diagram, values, **options)
    return sheet.write(layout, diagram.name, [*layout.values.notes(), *layout.grid.view.notes()])


def laid_out(diagram: Diagram, trace: Trace | None = None, **options: Any) -> Layout:
    return Request(diagram, trace, **options).layout()


class Request:
    """The arguments of `draw`, checked, and with their names looked up."""

    def __init__(
        self,
        diagram: Diagram,
        trace: Trace | None,
        live: bool = False,
        step: int | None = None,
        depth: int | None = None,
        open: Iterable[str] = (),
        fold: Iterable[str] = (),
        pictures: Pictures | None = None,
    ) -> None:
        if depth is not None and (not isinstance(depth, int | np.integer) or depth < 0):
            raise DiagramError(f"depth must be a whole number of 0 or more, not {depth!r}.")
        if step is None:
            step = 0 if live else -1
        self.graph = with_bodies(diagram.copy() if live else diagram)  # which a page edits
        self.values = Values(diagram, self.graph, trace, step, pictures or {}, live)
        self.depth = depth
        self.wanted = with_parents(groups_named(self.graph, open))
        self.unwanted = groups_named(self.graph, fold)

    def layout(self) -> Layout:
        wiring = Wiring(self.graph, kept=self.wanted | with_parents(self.unwanted))
        folding = Folding(wiring, self.depth, self.wanted, self.unwanted)
        return fitted(wiring, folding, self.values)
