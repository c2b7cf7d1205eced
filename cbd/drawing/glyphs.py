"""How each item looks: its symbol, its ports, and the labels on the wires that leave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import sqrt
from typing import Any

import numpy as np

from cbd.blocks import Adder, Array, Given, Product
from cbd.drawing.marks import (
    GREY, INK, MINUS, ORANGE, ROLES, TIMES, Mark, Point, dimensions, literal, picture, text,
)  # fmt: skip
from cbd.drawing.view import Item, Link, Net
from cbd.graph import Node

PITCH = 16  # between ports
SYMBOLS = {
    "Delay": "z⁻¹", "Integrator": "1/s", "Divide": "÷", "MatMul": "A B", "Transpose": "Aᵀ",
    "Time": "t", "Tick": "k", "TimeStep": "dt", "Concatenate": "join", "Select": "select",
    "Take": "take", "AddAt": "add at", "Solve": "solve", "Check": "check", "Loop": "loop",
}  # fmt: skip
PORTS = {"Divide": [TIMES, "÷"], "MatMul": "AB", "Compare": "ab", "Math": "ab"}
SPELLINGS = {"absolute": "abs", "maximum": "max", "minimum": "min"}
CURVES: dict[str, list[Point]] = {
    "HardLimit": [(-10, 7), (0, 7), (0, -7), (10, -7)],
    "clip": [(-11, 7), (-5, 7), (5, -7), (11, -7)],
}


@dataclass
class Glyph:
    """An item's picture, about the centre of its body."""

    body: Mark
    marks: list[Mark] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)
    inlets: dict[Link, list[Point]] = field(default_factory=dict)  # each ends at an arrow's tip
    outlets: dict[Net, Point] = field(default_factory=dict)

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        points = [point for inlet in self.inlets.values() for point in inlet]
        for mark in [self.body, *self.marks]:
            points += [(mark.x + s * mark.width / 2, mark.y + s * mark.height / 2) for s in (-1, 1)]
        xs, ys = zip(*points, strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def glyph(item: Item, values: Mapping[Node, Array], seats: Mapping[Link, float]) -> Glyph:
    tags = {net: tag(net, values) for net in item.nets}
    result = symbol(item, tags, seats)
    for net, marks in tags.items():
        x, y = result.outlets.setdefault(net, (result.body.width / 2, 0))
        result.marks += [mark.at(x + mark.x, y + mark.y) for mark in marks]
    for link, ((x, y), *_) in result.inlets.items():
        if link.tap:
            result.marks.append(text(link.tap, 9).at(x - 8, y - 1, -1, -1))
    if note := footnote(item, values):
        result.marks.append(text(note, 8, GREY).at(0, result.body.height / 2 + 2, down=1))
    return result


def symbol(item: Item, tags: Mapping[Net, list[Mark]], seats: Mapping[Link, float]) -> Glyph:
    colour = ORANGE if item.faulty else ROLES.get(item.role, INK)
    if item.kind == "open":
        return Glyph(text(f"{item.name} ?", 10, ORANGE).padded(6))
    block: Any = item.nodes[0].block
    if item.kind == "literal":
        return Glyph(text(literal(block.value), 11, colour).padded(6))
    if item.kind in ("input", "output"):
        body = outline(text(item.name, 11, colour), 18, colour)
        body = body.styled(style="rounded,filled", fillcolor="#eeeeee")
        return Glyph(body, inlets={link: [(-body.width / 2, 0)] for link in item.links})
    if item.kind == "box":
        return box(item, item.name, colour, tags)
    if block.kind in ("Wire", "Reshape", "Broadcast"):
        size = 0 if block.kind == "Wire" else 7
        body = Mark(size, size, {"shape": "diamond" if size else "none", "color": GREY})
        return Glyph(body, inlets={link: [(-size / 2, 0)] for link in item.links})
    if isinstance(block, Product) and item.setting:
        return gain(item, item.setting.name or literal(value_of(item.setting)), colour)
    if block == Adder("-"):
        return gain(item, f"{MINUS}1", colour)
    if item.is_junction:
        return junction(item, colour, seats)
    if isinstance(block, Given):
        return Glyph(outline(text(item.name or literal(block.value), 10, colour), 16, colour))
    return box(item, caption(block), colour, tags)


def value_of(node: Any) -> Array:
    value: Array = node.block.value
    return value


def outline(label: Mark, height: float, colour: str, width: float = 0) -> Mark:
    style = {"shape": "box", "style": "filled", "fillcolor": "white", "color": colour}
    return Mark(max(label.width + 12, width, 26), height, label.style | style)


def caption(block: Any) -> str:
    match block.kind:
        case "Math":
            return SPELLINGS.get(block.function, str(block.function))
        case "Reduce":
            return str(block.operation)
        case "Compare":
            return f"a {block.relation} b"
        case "Slice":
            stop = block.stop if block.stop >= 0 else ""
            step = f":{block.step}" if block.step != 1 else ""
            return f"[{':, ' * block.axis}{block.start}:{stop}{step}]"
        case "Noise":
            return f"{block.distribution} noise"
        case "Result":
            return str(block.output)
        case "Function":
            return str(getattr(block.function, "__name__", "function"))
    return SYMBOLS.get(block.kind, str(block.kind))


def footnote(item: Item, values: Mapping[Node, Array]) -> str:
    """The settings that the symbol does not show."""
    if item.group and item.group.kind in ("clip", "mod"):
        operands = [x for node in item.nodes if node.block.kind == "Math" for x in node.inputs]
        given = [x for x in operands if x and x.block.kind == "Constant" and not x.name]
        return " … ".join(literal(value_of(x)) for x in given)
    if item.kind != "block":
        return ""
    block: Any = item.nodes[0].block
    if isinstance(block, Product):
        return literal(values[item.setting]) if item.setting in values and item.setting.name else ""
    notes = [f"initial {literal(value_of(item.setting))}"] if item.setting else []
    if getattr(block, "period", None):
        notes.append(f"period {block.period:g}")
    if hasattr(block, "axis") and any(len(x.shape or ()) > 1 for x in item.nodes[0].inputs if x):
        notes.append(f"axis {block.axis}")
    if getattr(block, "at_zero", 1) != 1:
        notes.append(f"{block.at_zero:g} at 0")
    return ", ".join(notes)


def gain(item: Item, factor: str, colour: str) -> Glyph:
    """Graphviz centres a triangle on its centroid, a third of the way from its base to its tip."""
    label = text(factor, 10, ROLES.get(item.setting.role, colour) if item.setting else colour)
    base = max(12, label.width / 2 + 4)
    body = replace(outline(label, 30, colour), width=4 * base)
    body = body.styled(shape="triangle", orientation="270")
    return Glyph(body, inlets={item.links[0]: [(-base, 0)]})


def junction(item: Item, colour: str, seats: Mapping[Link, float]) -> Glyph:
    """A sum or a product: a circle whose wires point at its centre."""
    block, count = item.nodes[0].block, len(item.links)
    radius = (5 if isinstance(block, Product) else 8) + 2 * count
    label = text(TIMES if isinstance(block, Product) else "Σ" if count > 6 else "", 13, colour)
    result = Glyph(replace(outline(label, 2 * radius, colour), width=2 * radius))
    result.body = result.body.styled(shape="circle")
    signs = dict(zip(item.links, getattr(block, "signs", ""), strict=False))
    reach = radius + 12
    for link, y in seats.items():
        x = -sqrt(1 - y * y)
        result.inlets[link] = [(reach * x, round(reach * y)), (radius * x, radius * y)]
        if signs.get(link) == "-" or (signs and count <= 6):
            sign = text(signs[link].replace("-", MINUS), 9, colour)
            result.marks.append(sign.at((radius - 5.5) * x, (radius - 5.5) * y))
    return result


def box(item: Item, name: str, colour: str, tags: Mapping[Net, list[Mark]]) -> Glyph:
    """A rectangle with its ports in order down each side, named where the order matters."""
    kind = item.group.kind if item.group else item.nodes[0].block.kind * (item.kind == "block")
    ports = [link.port for link in item.links]
    if item.kind == "block":
        ports = list(PORTS.get(kind, [port * (port != "in") for port in ports]))
    left = [text(port * (len(item.links) > 1), 8, GREY) for port in ports[: len(item.links)]]
    right = [text(net.port * (len(tags) > 1), 8, GREY) for net in tags]
    pitch = PITCH if len(left) <= 8 or any(ports) else PITCH // 2
    ins = centred([pitch] * len(left))
    outs = centred([PITCH + round(sum(mark.height for mark in tags[net])) for net in tags])
    label = text("" if kind in CURVES else name, 11, colour)
    margin = max((mark.width for mark in left + right), default=0)
    height = max([26, *(2 * abs(y) + PITCH for y in ins + outs)])
    body = outline(label, height, colour, max(32, label.width + 2 * margin + 14))
    if item.kind == "box":
        body = body.styled(fillcolor="#f3f5f8", penwidth="1.6")
    result, side = Glyph(body, curve=CURVES.get(kind, [])), body.width / 2
    for link, y, mark in zip(item.links, ins, left, strict=True):
        result.inlets[link] = [(-side, y)]
        result.marks.append(mark.at(3 - side, y, 1))
    for net, y, mark in zip(tags, outs, right, strict=True):
        result.outlets[net] = (side, y)
        result.marks.append(mark.at(side - 3, y, -1))
    return result


def centred(steps: list[int]) -> list[int]:
    """Positions about 0, each a step below the one before."""
    places = list(accumulate(steps))
    return [place - (places[0] + places[-1]) // 2 for place in places]


def tag(net: Net, values: Mapping[Node, Array]) -> list[Mark]:
    """The labels at the start of a net: its name and value above the wire, and its shape below."""
    source = net.source
    if source.is_stub:
        return []
    node, colour = net.nodes[0], ROLES.get(net.role, INK)
    above = []
    if all(x in values for x in net.nodes) and len({x.shape for x in net.nodes}) == 1:
        stacked = np.array([values[x] for x in net.nodes])
        value = stacked[0] if len(stacked) == 1 else stacked
        above = [
            mark.styled(id=f"{net.id}-value{i}") for i, mark in enumerate(picture(value, colour))
        ]
    if net.name and not (
        net.name == source.name and (source.kind == "input" or isinstance(node.block, Given))
    ):
        above.append(text(net.name, 10, colour))
    marks, y = [], -2.0
    for mark in above:
        marks.append(mark.at(5, y, 1, -1))
        y -= mark.height + 1
    if len(net.nodes) > 1 or node.shape:
        size = f"{len(net.nodes):,} wires" if len(net.nodes) > 1 else dimensions(node.shape)
        marks.append(text(size, 8, GREY).at(4, 2, 1, 1))
    return marks
