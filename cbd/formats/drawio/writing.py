"""From a Diagram to a draw.io file, given a way to lay its classes out."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cbd.build.diagram import Diagram
from cbd.core.errors import DataError, DiagramError
from cbd.formats.drawio import load_drawio
from cbd.formats.drawio.building import MOST_PIECES
from cbd.formats.drawio.classes import Class, Part, Port
from cbd.formats.drawio.outlining import Outline, outlines
from cbd.formats.drawio.shapes import HEADING, PITCH, Cells, Point
from cbd.formats.limits import require_limits

MOST_BLOCKS = 5000
# The blocks that the converter's own imports leave out.
IMPORTED = {
    "pyCBD.lib.std": ["GainBlock"],
    "pyCBD.lib.endpoints": [f"{x}CollectorBlock" for x in ("Signal", "Position", "Statistics")],
}


class Plan(NamedTuple):
    """Where the contents of one class go."""

    width: float
    height: float
    centres: dict[Part | Port, Point]  # of its blocks, and of its own ports
    corners: dict[Port, list[Point]]  # of the arrow to each port; with none, draw.io finds a way


def to_drawio(d: Diagram, lay_out: Callable[[Outline], Plan]) -> bytes:
    """One page, with the diagram's class at the top and those that it uses below."""
    require_count(d, d.size, MOST_PIECES)
    require_limits(d)
    classes = outlines(d)
    require_count(d, sum(len(drawn.parts) for drawn in classes), MOST_BLOCKS)
    cells = Cells()
    top = 20.0
    for drawn in classes:
        plan = lay_out(drawn)
        add_class(cells, drawn, plan, top)
        top += HEADING + plan.height + 40
    used = {part.kind for drawn in classes for part in drawn.parts}
    for module, kinds in IMPORTED.items():
        if needed := [kind for kind in kinds if kind in used - {x.kind for x in classes}]:
            cells.importing(module, needed, top)
            top += PITCH
    file = Element("mxfile")
    SubElement(file, "diagram", name=classes[0].kind, id="page").append(cells.model)
    indent(file)
    content: bytes = tostring(file, "utf-8") + b"\n"
    require_loadable(d, content)
    return content


def add_class(cells: Cells, drawn: Class, plan: Plan, top: float) -> None:
    inside = cells.frame(drawn, top, plan.width, plan.height)
    for name in drawn.inputs:
        port = Port(None, name, drives=True)
        cells.terminal(inside, port, *plan.centres[port], drawn.shapes.get(name, ""))
    ports = drawn.inputs | drawn.outputs
    taken = {*ports, *(part.name for part in drawn.parts)}
    for part in drawn.parts:
        name = free_name(part.name, taken) if part.name in ports else part.name
        cells.block(inside, part, *plan.centres[part], name)
    for name in drawn.outputs:
        port = Port(None, name, drives=False)
        cells.terminal(inside, port, *plan.centres[port])
    for target, [source] in drawn.wires.items():
        cells.arrow(inside, source, target, plan.corners.get(target, []))


def free_name(name: str, taken: set[str]) -> str:
    """pyCBD drops a block that has the name of a port, as an integrator often has."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def require_count(d: Diagram, count: int, most: int) -> None:
    if count > most:
        problem = f'"{d.name}" has {count:,} blocks to draw; a drawing may have {MOST_BLOCKS:,}.'
        raise DiagramError(problem, remedy="Save it as .json.")


def require_loadable(d: Diagram, content: bytes) -> None:
    """The reader's limits hold for writing too, so that what is written can be read."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "its drawing")
        path.write_bytes(content)
        try:
            load_drawio(path)
        except DataError as error:
            reason = str(error).replace(str(path), path.name)
            raise DiagramError(f'"{d.name}" cannot be drawn: {reason}') from None
