"""The modelling course's draw.io files. A file is data: nothing in it is run or imported.

>>> d = cbd.load("pid.drawio")  # doctest: +SKIP
>>> cbd.export(d, "copy.drawio")  # doctest: +SKIP

As in the course, a *class* is a diagram that is drawn in a frame. A *part* is one block in it.

Reading:
pages       unpacks the file, and gives each page's shapes and arrows as cells
classes     sorts the cells into classes, with their parts, ports and wires
library     finds a class by its name, in this file or in another
building    makes a Diagram of a class, with the help of these:
            expressions (settings), blocks and primitives (ready-made parts), placing

Writing:
outlining   cuts a Diagram into classes; recognising finds the course's block for each part
writing     joins the classes into a file, with the XML from shapes
palette     the shape library for draw.io's side bar

The layout is that of the pictures, and comes from cbd/drawing/editable.py.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cbd.build.diagram import Diagram
from cbd.formats.drawio.building import Builder, Supplied
from cbd.formats.drawio.library import Library
from cbd.formats.limits import require_limits
from cbd.formats.records import blaming

__all__ = ["load_drawio"]


def load_drawio(
    path: str | os.PathLike[str],
    diagram: str | None = None,
    library: Sequence[str | os.PathLike[str]] = (),
    blocks: Mapping[str, Supplied] | None = None,
) -> Diagram:
    """Load the class called `diagram`, or else the only one that no other uses.

    `library` lists other files that define classes, and `blocks` gives a class name a Diagram or
    a function of signals. A DataError lists every fault of the drawing, one a line.
    """
    others = [library] if isinstance(library, str | os.PathLike) else library
    classes = Library(Path(path), [Path(other) for other in others])
    builder = Builder(classes, blocks or {})
    result = builder.build_top(classes.choose(diagram))
    with blaming(os.fspath(path), "the diagram"):
        require_limits(result)
    return result
