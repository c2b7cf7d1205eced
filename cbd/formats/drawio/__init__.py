"""The modelling course's draw.io files. A file is data: nothing in it is run or imported.

pages (XML to cells) -> classes (cells to parts and wires) -> library (names to classes)
-> building (a class to a Diagram), with expressions, primitives and placing

Writing goes back: outlining (a Diagram to classes), with recognising -> writing, with shapes.
The palette is the shape library. The layout is the pictures' own, in cbd/drawing/drawio.py.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cbd.build.diagram import Diagram
from cbd.core.errors import DataError
from cbd.formats.drawio.building import Builder, Supplied
from cbd.formats.drawio.library import Library
from cbd.formats.limits import require_limits
from cbd.formats.records import blaming

__all__ = ["load_drawio"]

MOST_FAULTS = 100  # that are listed


def load_drawio(
    path: str | os.PathLike[str],
    diagram: str | None = None,
    library: Sequence[str | os.PathLike[str]] = (),
    blocks: Mapping[str, Supplied] | None = None,
) -> Diagram:
    """The class called `diagram`, or else the only one that no other uses.

    `library` lists other files that define classes, and `blocks` gives a class name a Diagram or
    a function of signals. A DataError lists every fault of the drawing, one a line.
    """
    others = [library] if isinstance(library, str | os.PathLike) else library
    classes = Library(Path(path), [Path(other) for other in others])
    builder = Builder(classes, blocks or {})
    result = builder.build(classes.choose(diagram), {})
    if faults := list(builder.faults):
        if len(faults) > MOST_FAULTS:
            faults[MOST_FAULTS:] = [f"There are {len(faults) - MOST_FAULTS:,} more faults."]
        raise DataError("\n".join(faults))
    with blaming(os.fspath(path), "the diagram"):
        require_limits(result)
    return result
