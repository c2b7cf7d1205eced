"""Pictures of diagrams.

What is shown:    wiring -> folding -> view, and values
Where it goes:    columns -> grid -> heights, routing -> layout
How it looks:     marks -> captions, tags -> glyphs -> dot
"""

import os
from collections.abc import Iterable
from pathlib import Path

from cbd.drawing.folding import PAGE, Folding
from cbd.drawing.grid import Grid
from cbd.drawing.layout import Layout
from cbd.drawing.values import values_at
from cbd.drawing.view import View
from cbd.drawing.wiring import Wiring
from cbd.errors import DiagramError
from cbd.formats.atomic import replacing
from cbd.graph import Graph
from cbd.trace import Trace

__all__ = ["draw", "to_dot", "to_svg"]

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".gv")
WIDEST = 22  # columns of items that read well on one page
MOST_CELLS = 1500  # Graphviz lays out this many in seconds


def draw(
    diagram: Graph,
    path: str | os.PathLike[str],
    values: Trace | None = None,
    step: int = -1,
    depth: int | None = None,
    open: Iterable[str] = (),
    fold: Iterable[str] = (),
) -> None:
    """Draw a diagram to a file, whose suffix picks SVG, PNG, PDF or DOT.

    `values` is a trace, whose numbers at `step` go on the wires. Groups are open to `depth`
    levels or, by default, as far as fits a page. `open` and `fold` name exceptions.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise DiagramError(f'cannot draw to "{path}": end its name in {", ".join(SUFFIXES)}.')
    source = to_dot(diagram, values, step, depth, open, fold)
    content = source.encode() if suffix in (".dot", ".gv") else render(source, suffix[1:])
    with replacing(path) as file:
        file.write(content)


def to_svg(
    diagram: Graph,
    values: Trace | None = None,
    step: int = -1,
    depth: int | None = None,
    open: Iterable[str] = (),
    fold: Iterable[str] = (),
) -> str:
    """The drawing as SVG. The arguments are those of `draw`."""
    return render(to_dot(diagram, values, step, depth, open, fold), "svg").decode()


def to_dot(
    diagram: Graph,
    values: Trace | None = None,
    step: int = -1,
    depth: int | None = None,
    open: Iterable[str] = (),
    fold: Iterable[str] = (),
) -> str:
    """The drawing as DOT, already laid out. The arguments are those of `draw`."""
    from cbd.drawing.dot import write

    wiring = Wiring(diagram)
    numbers = values_at(wiring, values, step)
    grid = fitted(wiring, Folding(diagram, wiring.blocks, depth, open, fold))
    notes = grid.view.notes()
    if values is not None:
        notes.insert(0, f"Values at step {step % values.steps} (t = {values.time[step]:g}).")
    return write(Layout(grid, numbers), diagram.name, notes)


def fitted(wiring: Wiring, folding: Folding) -> Grid:
    """Show less and less, until it fits a page and the layout is sure to be quick."""
    most = 2 * PAGE if folding.depth is None and not folding.wanted else 8 * PAGE
    while True:
        view = View(wiring, folding, most)
        if sum(len(item.links) for item in view.items) <= MOST_CELLS or not most:
            grid = Grid(view)
            if len(set(map(grid.column, view.items))) > WIDEST and folding.tighten():
                continue
            if len(grid.everything()) <= MOST_CELLS or not most:
                return grid
        most = min(most, len(view.items)) // 2


def render(source: str, format: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if format == "png":
        graph.graph_attr.update(dpi="144", size="55,55")  # at most 8,000 pixels a side
    return bytes(graph.draw(format=format, prog="nop2"))
