"""What the cells of a drawing stand for: classes, with their parts, ports and wires."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from keyword import iskeyword
from pathlib import Path
from typing import NamedTuple

from cbd.core.errors import DataError
from cbd.formats.drawio.pages import Budget, Cell, read_pages
from cbd.lazy import nx

DEEPEST = 32  # shapes within shapes, and classes within classes
LONGEST_NAME = 200
INPUTS = ("InputPort", "InputPortBlock")
OUTPUTS = ("OutputPort", "OutputPortBlock")
COSMETIC = {
    "block_name", "class_name", "docstring", "id", "label", "link", "linkTarget", "placeholders",
    "symbol", "tags", "tooltip", "__docstring__",
}  # fmt: skip


@dataclass(eq=False)
class Shape:
    """What a class and a part both have. Ports are keys, since two of one name are one port."""

    kind: str
    settings: dict[str, str]
    line: int
    inputs: dict[str, None] = field(default_factory=dict, init=False)
    outputs: dict[str, None] = field(default_factory=dict, init=False)

    def add_port(self, name: str, is_input: bool) -> None:
        ports = self.inputs if is_input else self.outputs
        ports[name] = None


@dataclass(eq=False)
class Part(Shape):
    """A block in a class."""

    name: str
    place: str
    old: bool = False  # its ports are of the classes used up to 2021
    keeps_name: bool = False  # even if a port has it too, as in the diagram that was exported

    def __str__(self) -> str:
        return f'{self.kind} "{self.name}"' if self.name else f"the {self.kind} at {self.place}"


class Port(NamedTuple):
    part: Part | None  # None for a port of the class itself
    name: str
    drives: bool  # whether wires start at it: true for a part's output, and for the class's input

    def __str__(self) -> str:
        if self.part:
            return f'{"output" if self.drives else "input"} "{self.name}" of {self.part}'
        return f'the class\'s {"input" if self.drives else "output"} "{self.name}"'


@dataclass(eq=False)
class Class(Shape):
    """A frame with its contents, or else all that lies on a page outside its frames."""

    file: Path
    page: str
    parts: list[Part] = field(default_factory=list)
    wires: dict[Port, dict[Port, None]] = field(default_factory=dict)  # each port's drivers
    faults: list[str] = field(default_factory=list)
    # What only our own exports say, in data whose names begin with "cbd-".
    title: str = ""  # its name, if Python could not have that for a class
    method: str = "euler"
    is_block: bool = False
    shapes: dict[str, str] = field(default_factory=dict)  # of the inputs that are arrays

    def __str__(self) -> str:
        return f'{self.file.name}, page "{self.page}", class "{self.kind}"'


def read_classes(path: Path, budget: Budget | None = None) -> list[Class]:
    """Every class that a file defines."""
    named_cells = read_pages(path, budget or Budget())
    pages = [Page(path, tidy(name), cells) for name, cells in named_cells]
    framed = [frame for page in pages for frame in page.frames.values()]
    if framed:
        # Students keep spare blocks outside their frames. Only wires make those a diagram.
        return framed + [page.loose for page in pages if page.loose.wires]
    loose = [page.loose for page in pages if page.loose.wires or page.loose.parts]
    if len(loose) == 1:
        loose[0].kind = path.name.split(".")[0]
    return loose


class Page:
    """The classes on one page: one for each frame, and `loose` for what lies outside them."""

    def __init__(self, file: Path, name: str, cells: dict[str, Cell]) -> None:
        self.cells = cells
        self.loose = Class(name, {}, 1, file, name)
        self.frames: dict[Cell | None, Class] = {}
        self.parts: dict[Cell | None, Part] = {}
        ports = []
        for cell in cells.values():
            kind = kind_of(cell)
            if kind in INPUTS + OUTPUTS:
                ports.append(cell)
            elif kind and cell.is_frame:
                self.frames[cell] = read_frame(cell, file, name)
            elif kind:
                self.parts[cell] = read_part(cell)
        for drawn, part in self.parts.items():
            self.home(drawn).parts.append(part)
        self.ports: dict[Cell | None, Port] = {cell: self.port(cell) for cell in ports}
        for net in self.nets():
            self.join(net)

    def around(self, cell: Cell | None) -> list[Cell]:
        """The shapes that hold this one, from the inside out."""
        found: list[Cell] = []
        while cell and (cell := self.cells.get(cell.links.get("parent", ""))):
            found.append(cell)
            if len(found) > DEEPEST:
                raise DataError(f"{self.loose.file}: shapes are nested over {DEEPEST} deep.")
        return found

    def home(self, cell: Cell | None) -> Class:
        """The class that a cell is drawn in."""
        return next((self.frames[x] for x in self.around(cell) if x in self.frames), self.loose)

    def port(self, cell: Cell) -> Port:
        """Add a port to the part that it is on, or else to the class that it is in."""
        around = self.around(cell)
        owner = next((x for x in around if x in self.parts or x in self.frames), None)
        name = tidy(cell.data.get("name", ""))
        is_input = kind_of(cell) in INPUTS
        if part := self.parts.get(owner):
            part.old = kind_of(cell).endswith("Block")
            part.add_port(name, is_input)
            return Port(part, name, drives=not is_input)

        home = self.home(cell)
        if is_input and "cbd-shape" in cell.data:
            home.shapes[name] = cell.data["cbd-shape"]
        # A port on the frame itself, not among its contents, only decorates the folded frame.
        is_on_frame = owner is not None and owner is around[0]
        if not is_on_frame:
            home.add_port(name, is_input)
        return Port(None, name, drives=is_input)

    def ends(self, arrow: Cell) -> list[Cell | None]:
        return [self.cells.get(arrow.links.get(end, "")) for end in ("source", "target")]

    def nets(self) -> list[list[Cell]]:
        """The arrows, in groups that meet at Waypoint shapes or begin on one another."""
        arrows = [cell for cell in self.cells.values() if "edge" in cell.links]
        ends = [(arrow, end) for arrow in arrows for end in self.ends(arrow)]
        meetings = [(arrow, end) for arrow, end in ends if end and is_junction(end)]
        if not meetings:
            return [[arrow] for arrow in arrows]
        joined: nx.utils.UnionFind[Cell] = nx.utils.UnionFind()
        for meeting in meetings:
            joined.union(*meeting)
        nets = defaultdict(list)
        for arrow in arrows:
            nets[joined[arrow]].append(arrow)
        return list(nets.values())

    def join(self, net: list[Cell]) -> None:
        """Wire up a group of arrows. Several may point either way, so their ports give the flow."""
        if len(net) == 1:
            self.arrow(*self.ends(net[0]))
            return
        ends = [end for arrow in net for end in self.ends(arrow) if end in self.ports]
        sources = {self.ports[end]: end for end in ends if self.ports[end].drives}
        targets = [end for end in ends if not self.ports[end].drives]
        for start in list(sources.values())[:2] or [None]:  # two are enough to show a fault
            for end in targets or [None]:
                self.arrow(start, end)

    def arrow(self, start: Cell | None, end: Cell | None) -> None:
        """Add a wire, or else a fault. An arrow that touches no port is only a remark."""
        source = self.ports.get(start)
        target = self.ports.get(end)
        home = self.home(start)
        other = self.home(end)
        if source and target:
            arrow = f"the arrow from {source} to {target}"
            if home is not other:
                for side in (home, other):
                    side.faults.append(f"{arrow} crosses the frame. Drag both ends inside it.")
            elif not source.drives or target.drives:
                rule = "must start at a port that gives a signal and end at one that takes it."
                home.faults.append(f"{arrow} {rule}")
            else:
                home.wires.setdefault(target, {})[source] = None
                if not source.part:
                    home.inputs[source.name] = None
                if not target.part:
                    home.outputs[target.name] = None
        elif source:
            home.faults.append(f"the arrow from {source} ends at no port.")
        elif target:
            other.faults.append(f"the arrow to {target} starts at no port.")


def read_frame(cell: Cell, file: Path, page: str) -> Class:
    frame = Class(kind_of(cell), settings_of(cell), cell.line, file, page)
    frame.title = own_name(cell, frame.kind)
    frame.method = cell.data.get("cbd-method", "euler")
    frame.is_block = "cbd-block" in cell.data
    return frame


def read_part(cell: Cell) -> Part:
    name = own_name(cell, tidy(cell.data.get("block_name", "")))
    part = Part(kind_of(cell), settings_of(cell), cell.line, name, cell.place)
    part.keeps_name = name == cell.data.get("cbd-name")
    return part


def settings_of(cell: Cell) -> dict[str, str]:
    return {key: text for key, text in cell.data.items() if is_setting(key)}


def is_junction(cell: Cell) -> bool:
    return "edge" in cell.links or "shape=waypoint" in cell.links.get("style", "").split(";")


def is_setting(key: str) -> bool:
    """Data with a hyphen in its name, such as "fe-type--value", is never a Python argument."""
    return key not in COSMETIC and "-" not in key


def own_name(cell: Cell, drawn: str) -> str:
    """The name from before an export had to change it, unless the user has renamed the shape."""
    name = tidy(cell.data.get("cbd-name", ""))
    exported_as = (name.rstrip("_"), identifier(name).rstrip("_"))
    return name if name and drawn.rstrip("_") in exported_as else drawn


def identifier(name: str) -> str:
    """The name, changed so that it can be that of a Python class."""
    word = re.sub(r"[^A-Za-z0-9_]+", "_", name.replace("'", ""))
    return word if word.isidentifier() and not iskeyword(word) else f"_{word}"


def kind_of(cell: Cell) -> str:
    return tidy(cell.data.get("class_name", ""))


def tidy(name: str) -> str:
    """The name on one line, with single spaces."""
    if len(name) > LONGEST_NAME:
        raise DataError(f"the name {name[:40]!r}... is over {LONGEST_NAME} characters long.")
    return " ".join(name.split())
