"""Pictures of diagrams.

What is shown:    bodies -> wiring -> folding -> view, and values
Where it goes:    columns -> grid -> heights, routing -> layout -> fitting
How it looks:     marks -> captions, tags -> glyphs -> dot
The viewer:       excerpts, thinning -> viewer, and the files in page/
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.drawing import dot, viewer
from cbd.drawing.bodies import with_bodies
from cbd.drawing.fitting import fitted
from cbd.drawing.folding import Folding
from cbd.drawing.layout import Layout
from cbd.drawing.values import Pictures, Values
from cbd.drawing.wiring import Wiring
from cbd.formats.atomic import replacing
from cbd.run.trace import Trace

__all__ = ["draw", "to_dot", "to_html", "to_svg"]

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
) -> None:
    """Draw a diagram to a file, whose suffix picks SVG, PNG, PDF, DOT or the HTML viewer.

    `values` is a trace, whose numbers at `step` go on the wires: by default the last, but the
    viewer starts at the first. Groups are open to `depth` levels or, by default, as far as fits a
    page. `open` and `fold` name exceptions. `pictures` gives vectors of pixels their rows and
    columns, by name.
    """
    if not isinstance(diagram, Diagram):
        raise DiagramError(f"draw takes a diagram first, not a {type(diagram).__name__}.")
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise DiagramError(f'cannot draw to "{path}": end its name in {", ".join(SUFFIXES)}.')
    write = {".html": to_html, ".svg": to_svg}.get(suffix, to_dot)
    source = write(diagram, values, step=step, depth=depth, open=open, fold=fold, pictures=pictures)
    content = dot.render(source, suffix[1:]) if suffix in (".png", ".pdf") else source.encode()
    with replacing(path) as file:
        file.write(content)


def to_svg(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The drawing as SVG. The options are those of `draw`."""
    return dot.svg(to_dot(diagram, values, **options))


def to_dot(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The drawing as DOT, already laid out. The options are those of `draw`."""
    layout = laid_out(diagram, values, live=False, **options)
    notes, step = layout.grid.view.notes(), layout.values.step
    if values is not None:
        notes.insert(0, f"Values at step {step} (t = {values.time[step]:g}).")
    return dot.write(layout, diagram.name, notes)


def to_html(diagram: Diagram, values: Trace | None = None, **options: Any) -> str:
    """The viewer, as one page that needs nothing else. The options are those of `draw`."""
    return viewer.write(laid_out(diagram, values, live=True, **options))


def laid_out(
    diagram: Diagram,
    trace: Trace | None = None,
    live: bool = False,
    step: int | None = None,
    depth: int | None = None,
    open: Iterable[str] = (),
    fold: Iterable[str] = (),
    pictures: Pictures | None = None,
) -> Layout:
    wiring = Wiring(with_bodies(diagram))
    step = (0 if live else -1) if step is None else step
    values = Values(diagram, wiring.graph, trace, step, pictures or {}, live)
    return fitted(wiring, Folding(wiring, depth, open, fold), values)
