"""How blocks, ports, arrows and frames look in draw.io, and the XML of each.

They are built as the course's converter expects. A frame's second child holds its contents, a
block's ports are its children, and an arrow joins two ports.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement

from cbd.formats.drawio.blocks import COLLECTORS, COURSE
from cbd.formats.drawio.classes import Class, Part, Port
from cbd.formats.drawio.primitives import PREFIX

Point: TypeAlias = tuple[float, float]

PITCH = 20  # between ports
LINE = 16  # the height of a block's name, and of its settings
LETTER = 7  # a letter's width, roughly
HEADING = 40  # the height of a frame's title
LONGEST_SHOWN = 24  # characters of a setting
TIMES = "\N{MULTIPLICATION SIGN}"
SYMBOLS = {
    "Abs": "|u|", "Adder": "Σ", "AddOne": "u + 1", "And": "and", "Clamp": "clamp",
    "Clock": "clock", "Constant": "%value%", "Delay": "z⁻¹", "DeltaT": "Δt", "Derivator": "d/dt",
    "Equals": "=", "Gain": f"{TIMES} %value%", "Generic": "%block_operator%", "Int": "int",
    "Integrator": "∫", "Inverter": "1/u", "LessThan": "<", "LessThanOrEquals": "≤",
    "Logging": "log", "Max": "max", "Min": "min", "Modulo": "mod", "Multiplexer": "pick",
    "Negator": "\N{MINUS SIGN}u", "Not": "not", "Or": "or", "Power": "power", "Product": TIMES,
    "Root": "root", "Scope": "scope", "Sequence": "repeat", "Split": "split", "Time": "t",
}  # fmt: skip
SYMMETRIC = ("Adder", "And", "Equals", "Max", "Min", "Or", "Product")  # their ports need no labels
SEEN_AS_PORTS = ("numberOfInputs", "numberOfOutputs")

FIXED = "connectable=0;allowArrows=0;collapsible=0;rotatable=0;"
BLOCK = f"{FIXED}container=1;dropTarget=0;recursiveResize=0;rounded=1;absoluteArcSize=1;arcSize=8;"
BLOCK += "metaEdit=1;"
TEXT = f"{FIXED}text;movable=0;resizable=0;deletable=0;editable=0;part=1;spacing=0;"
TEXT += "verticalAlign=middle;"
FRAME = f"{FIXED}container=0;dropTarget=0;recursiveResize=1;metaEdit=1;"
FRAME += "fontSize=16;align=left;verticalAlign=top;spacing=8;"
CONTENTS = f"{FIXED}container=1;recursiveResize=0;movable=0;deletable=0;strokeColor=#0b63b0;"
PORT = "allowArrows=0;resizable=0;metaEdit=1;"
PIN = f"{PORT}triangle;strokeColor=none;fillColor=#444444;fontSize=9;fontColor=#555555;spacing=1;"
TERMINAL = f"{PORT}rounded=1;arcSize=50;fillColor=#eeeeee;strokeColor=#666666;"
ARROW = "edgeStyle=orthogonalEdgeStyle;rounded=0;endArrow=block;endSize=4;"
ARROW += "jumpStyle=arc;jumpSize=4;"
ARROW += "exitX=1;exitY=0.5;exitPerimeter=0;entryX=0;entryY=0.5;entryPerimeter=0;"
COURSES = "fillColor=#ffffff;strokeColor=#333333;"
OURS = "fillColor=#fdf1dc;strokeColor=#b36b00;"  # the course's converter lacks these
CLASSES = "fillColor=#e3eefa;strokeColor=#0b63b0;"


class Look(NamedTuple):
    """A block's box, with its label inside and its settings below."""

    label: str
    footnote: str
    style: str
    labelled: bool  # whether its inputs show their names
    width: float
    height: float


def look_of(part: Part) -> Look:
    """Labels refer to the block's data, as in %value%, so that they follow when that is edited."""
    kind = COURSE.get(part.kind, "")
    if kind or part.kind.endswith(COLLECTORS):
        label = SYMBOLS.get(kind, "%class_name%")
        style = COURSES
    else:
        label = "%class_name%"
        style = OURS if part.kind.startswith(PREFIX) else CLASSES
    if len(part.settings.get("value", "")) > LONGEST_SHOWN:
        label = "[…]"
    rest = [key for key in part.settings if f"%{key}%" not in label and key not in SEEN_AS_PORTS]
    footnote = listed({key: part.settings[key] for key in rest if key != "value" or not kind})
    labelled = kind not in SYMMETRIC and list(part.inputs) != ["IN1"]
    shown = list(part.inputs) if labelled else []
    if not is_lone(part.outputs):
        shown += part.outputs
    margin = 5 * max(map(len, shown), default=0)
    size = 16 if len(label) < 5 else 12
    width = size * 0.6 * len(filled(label, part)) + 2 * margin + 24
    height = PITCH * max(len(part.inputs), len(part.outputs), 2 if part.inputs else 1.5)
    return Look(label, footnote, f"{style}fontSize={size};", labelled, rounded_up(width), height)


def listed(settings: Mapping[str, str]) -> str:
    shown = [key for key, text in settings.items() if len(text) <= LONGEST_SHOWN]
    return ", ".join(f"{key} = %{key}%" for key in shown)


def filled(label: str, shape: Part | Class) -> str:
    """A label as draw.io shows it."""
    for key, text in ({"class_name": shape.kind} | shape.settings).items():
        label = label.replace(f"%{key}%", text)
    return label


def is_lone(outputs: Iterable[str]) -> bool:
    return list(outputs) == ["OUT1"]


def rounded_up(length: float) -> float:
    return math.ceil(length / PITCH) * PITCH


def heights(ports: Iterable[str]) -> dict[str, float]:
    """Each port's height below the middle of its block."""
    names = list(ports)
    return {name: PITCH * (i - (len(names) - 1) / 2) for i, name in enumerate(names)}


def terminal_size(name: str) -> Point:
    return rounded_up(LETTER * len(name) + 20), PITCH


class Cells:
    """One page of draw.io, to which shapes are added. A place is that of a shape's centre."""

    def __init__(self) -> None:
        self.model = Element("mxGraphModel", grid="1", gridSize="10", page="0", math="0")
        self.root = SubElement(self.model, "root")
        SubElement(self.root, "mxCell", id="0")
        SubElement(self.root, "mxCell", {"id": "1", "parent": "0"})
        self.numbers = count(2)
        self.ports: dict[Port, str] = {}  # their ids, in the class that is being drawn

    def new_id(self) -> str:
        return f"cell-{next(self.numbers)}"

    def shape(
        self, parent: str, style: str, corner: Point, size: Point, data: Mapping[str, str] = {}
    ) -> str:
        """With no data, it is a bare cell."""
        key = self.new_id()
        if data:
            holder = SubElement(self.root, "object", {**data, "placeholders": "1", "id": key})
            cell = SubElement(holder, "mxCell")
        else:
            cell = SubElement(self.root, "mxCell", id=key)
        cell.attrib |= {"style": style, "vertex": "1", "parent": parent}
        geometry(cell, "mxGeometry", "geometry", *corner, *size)
        return key

    def frame(self, drawn: Class, top: float, width: float, height: float) -> str:
        """`width` and `height` are those of its contents, whose id it returns."""
        label = f"%class_name% ({listed(drawn.settings)})".removesuffix(" ()")
        data = {"label": label, "class_name": drawn.kind, **drawn.settings}
        if drawn.title not in ("", drawn.kind):
            data["cbd-name"] = drawn.title
        if drawn.method != "euler":
            data["cbd-method"] = drawn.method
        if drawn.is_block:
            data["cbd-block"] = "1"
        width = max(width, rounded_up(9 * len(filled(label, drawn))))
        size = width + 20, height + HEADING + 10
        frame = self.shape("1", FRAME + CLASSES, (20, top), size, data)
        geometry(self.root[-1][0][0], "mxRectangle", "alternateBounds", 20, top, width, HEADING)
        self.shape(frame, TEXT, (0, 0), (1, 1), {"label": ""})  # so that the contents come second
        self.ports.clear()
        return self.shape(frame, CONTENTS, (10, HEADING), (width, height))

    def block(self, parent: str, part: Part, x: float, y: float, name: str) -> None:
        """`name` is what the block is called in the file, which may differ from its own name."""
        label, footnote, style, labelled, width, height = look_of(part)
        data = {"label": label, "class_name": part.kind, "block_name": name, **part.settings}
        if name != part.name:
            data["cbd-name"] = part.name
        box = self.shape(
            parent, BLOCK + style, (x - width / 2, y - height / 2), (width, height), data
        )
        style = f"{TEXT}align=center;fontColor=#555555;"
        self.shape(box, style, (0, -LINE), (width, LINE), {"label": "%block_name%"})
        if footnote:
            self.shape(box, f"{style}fontSize=10;", (0, height), (width, LINE), {"label": footnote})
        for port, drop in heights(part.inputs).items():
            self.pin(box, Port(part, port, False), 0, height / 2 + drop, labelled)
        for port, drop in heights(part.outputs).items():
            is_named = not is_lone(part.outputs)
            self.pin(box, Port(part, port, True), width - 8, height / 2 + drop, is_named)

    def pin(self, box: str, port: Port, left: float, y: float, labelled: bool) -> None:
        if port.drives:
            kind = "OutputPort"
            style = "points=[[1,0.5]];labelPosition=left;align=right;"
        else:
            kind = "InputPort"
            style = "points=[[0,0.5]];labelPosition=right;align=left;"
        data = {"label": "%name%" if labelled else "", "class_name": kind, "name": port.name}
        self.ports[port] = self.shape(box, PIN + style, (left, y - 5), (8, 10), data)

    def terminal(self, parent: str, port: Port, x: float, y: float, shape: str = "") -> None:
        """An input or an output of the class itself."""
        kind = "InputPort" if port.drives else "OutputPort"
        data = {"label": "%name%", "class_name": kind, "name": port.name}
        if shape:
            data["cbd-shape"] = shape
        width, height = size = terminal_size(port.name)
        side = 1 if port.drives else 0  # arrows leave on the right, and arrive on the left
        style = f"{TERMINAL}points=[[{side},0.5]];"
        self.ports[port] = self.shape(parent, style, (x - width / 2, y - height / 2), size, data)

    def arrow(self, parent: str, source: Port, target: Port, corners: Sequence[Point]) -> None:
        ends = {"source": self.ports[source], "target": self.ports[target]}
        cell = SubElement(self.root, "mxCell", id=self.new_id(), style=ARROW, edge="1")
        cell.attrib |= {"parent": parent, **ends}
        route = SubElement(cell, "mxGeometry", {"relative": "1", "as": "geometry"})
        if corners:
            points = SubElement(route, "Array", {"as": "points"})
            for x, y in corners:
                SubElement(points, "mxPoint", x=f"{x:.10g}", y=f"{y:.10g}")

    def importing(self, module: str, names: Iterable[str], top: float) -> None:
        """A note from which the course's converter writes an import."""
        data = {"role": "import", "module": module, "objects": ", ".join(names)}
        data["label"] = "For the course's converter: from %module% import %objects%"
        self.shape("1", "text;fontColor=#888888;fontSize=10;", (20, top), (500, PITCH), data)


def geometry(parent: Element, tag: str, role: str, *box: float) -> None:
    sizes = {key: f"{x:.10g}" for key, x in zip(("x", "y", "width", "height"), box, strict=True)}
    SubElement(parent, tag, sizes | {"as": role})
