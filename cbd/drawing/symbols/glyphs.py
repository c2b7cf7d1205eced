"""How each item looks: its symbol, and where its wires meet it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import sqrt
from typing import NamedTuple

from cbd.drawing.content.values import Values
from cbd.drawing.content.view import FEW, Item, Link, Net
from cbd.drawing.symbols.captions import (
    caption,
    footnotes,
    output_names,
    port_names,
    with_value,
    written,
)
from cbd.drawing.symbols.icons import icon_named, signs_of
from cbd.drawing.symbols.marks import (
    BOX_FILL,
    GREY,
    INK,
    LONGEST,
    MINUS,
    ORANGE,
    ROLES,
    TERMINAL_FILL,
    TIMES,
    Mark,
    Point,
    text,
)
from cbd.drawing.symbols.wire_labels import wire_labels

PITCH = 16  # points between ports
LONGEST_POLYNOMIAL = 120  # characters, which is enough for any that is written out


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Glyph:
    """An item's picture, about the centre of its body."""

    body: Mark
    marks: list[Mark] = field(default_factory=list)
    curves: list[list[Point]] = field(default_factory=list)
    inlets: dict[Link, list[Point]] = field(default_factory=dict)  # each ends at an arrow's tip
    outlets: dict[Net, Point] = field(default_factory=dict)

    def bounds(self) -> Bounds:
        points = [point for inlet in self.inlets.values() for point in inlet]
        for mark in [self.body, *self.marks]:
            points.append((mark.x - mark.width / 2, mark.y - mark.height / 2))
            points.append((mark.x + mark.width / 2, mark.y + mark.height / 2))
        xs, ys = zip(*points, strict=True)
        return Bounds(min(xs), min(ys), max(xs), max(ys))


def glyph(
    values: Values, item: Item, port_heights: Mapping[Link, float], compact: bool = False
) -> Glyph:
    """An item's symbol with all its labels.

    `port_heights` places the wires of a circle. With `compact`, a page's heat maps are small.
    """
    labels = {net: wire_labels(net, values, compact) for net in item.nets}
    result = symbol(item, labels, port_heights)
    side = result.body.width / 2
    for net, marks in labels.items():
        x, y = result.outlets.setdefault(net, (side, 0))
        result.marks += [mark.at(x + mark.x, y + mark.y) for mark in marks]
        if net.is_unread:
            ring = Mark(5, 5, {"shape": "circle", "color": GREY})
            result.curves.append([(x, y), (x + 12, y)])
            result.marks.append(ring.at(x + 12, y, across=1))
    for link, inlet in result.inlets.items():
        x, y = inlet[0]
        if link.tap:
            tap = text(link.tap, 8, GREY)
            result.marks.append(tap.at(min(x, -side) - 10, y - 1, across=-1, down=-1))
        if link.is_stub:
            if len(inlet) == 1:
                inlet.insert(0, (x - 14, y))
            result.marks.append(stub(link.net.source, values, *inlet[0]))
    for row, note in enumerate(filter(None, footnotes(item, values))):
        y = result.body.height / 2 + 2 + 10 * row
        result.marks.append(text(note, 8, GREY).at(0, y, down=1))
    return result


def stub(item: Item, values: Values, x: float, y: float) -> Mark:
    """A literal, a gain, or the name of an open port, at the loose end of a short wire."""
    if item.kind == "open":
        label = text(f"{item.name} ?", 10, ORANGE)
    else:
        label = text(with_value(item.nodes[0], values), 11, ROLES.get(item.role, INK))
    if x:
        return label.at(x - 3, y, across=-1)
    return label.at(x, y, down=1 if y > 0 else -1)  # below or above a circle


def symbol(
    item: Item, labels: Mapping[Net, list[Mark]], port_heights: Mapping[Link, float]
) -> Glyph:
    colour = ORANGE if item.faulty else ROLES.get(item.role, INK)
    if item.kind in ("input", "output"):
        body = outline(text(item.name, 11, colour), 18, colour)
        return plain(item, body.styled(style="rounded,filled", fillcolor=TERMINAL_FILL))
    if item.kind == "box":
        result = box(item, colour, labels)
        return replace(result, body=result.body.styled(fillcolor=BOX_FILL, penwidth="1.6"))
    if item.is_junction:
        return junction(item, colour, port_heights)
    match item.icon:
        case "wire":
            return plain(item, Mark(0, 0))
        case "diamond":
            return plain(item, Mark(7, 7, {"shape": "diamond", "color": GREY}))
        case "product" if factor := item.setting:
            return gain(item, text(written(factor), 10, ROLES.get(factor.role, colour)), colour)
        case "sum" if signs_of(item.block) == "-":
            return gain(item, text(f"{MINUS}1", 10, colour), colour)
        case "value":
            label = text(item.name or written(item.nodes[0]), 10, colour)
            return plain(item, outline(label, 16, colour))
    return box(item, colour, labels)


def outline(label: Mark, height: float, colour: str, width: float = 0, shape: str = "box") -> Mark:
    style = {"shape": shape, "style": "filled", "fillcolor": "white", "color": colour}
    return Mark(width or max(label.width + 12, 26), height, label.style | style)


def plain(item: Item, body: Mark) -> Glyph:
    """A shape whose wires all come in at the middle of its left side."""
    return Glyph(body, inlets={link: [(-body.width / 2, 0)] for link in item.links})


def gain(item: Item, factor: Mark, colour: str) -> Glyph:
    """Graphviz centres a triangle on its centroid, a third of the way from its base to its tip."""
    base = max(12, factor.width / 2 + 4)
    body = outline(factor, 30, colour, 4 * base, "triangle").styled(orientation="270")
    return Glyph(body, inlets={item.links[0]: [(-base, 0)]})


def junction(item: Item, colour: str, port_heights: Mapping[Link, float]) -> Glyph:
    """A sum or a product: a circle whose wires point at its centre."""
    signs = dict(zip(item.links, signs_of(item.block), strict=False))
    is_crowded = len(signs) > 6  # then only its minus signs are written
    if signs:
        radius = 8 + 2 * len(port_heights)
        label = text("Σ" if is_crowded else "", 13, colour)
    else:
        radius = 5 + 2 * len(port_heights)
        label = text(TIMES, 13, colour)
    result = Glyph(outline(label, 2 * radius, colour, 2 * radius, "circle"))
    reach = radius + 12
    for link, y in port_heights.items():
        x = -sqrt(1 - y * y)
        result.inlets[link] = [(reach * x, round(reach * y)), (radius * x, radius * y)]
        if signs and not (is_crowded and signs[link] == "+"):
            sign = text(signs[link].replace("-", MINUS), 10, colour)
            result.marks.append(sign.at((radius - 5.5) * x, (radius - 5.5) * y))
    return result


def box(item: Item, colour: str, labels: Mapping[Net, list[Mark]]) -> Glyph:
    """A rectangle with its ports in order down each side."""
    left = [text(port, 8, GREY) for port in port_names(item)]
    right = [text(port, 8, GREY) for port in output_names(item)]
    left_width = max((mark.width for mark in left), default=0)
    right_width = max((mark.width for mark in right), default=0)
    pitch = PITCH if left_width or len(left) <= FEW else PITCH // 2
    inlet_ys = centred([pitch] * len(left))
    label_heights = [round(sum(mark.height for mark in marks)) for marks in labels.values()]
    outlet_ys = centred([PITCH + height for height in label_heights])

    captions = caption(item) or [""]
    is_fraction = len(captions) == 2
    longest = LONGEST_POLYNOMIAL if is_fraction else LONGEST
    lines = [text(words, 11, colour, longest) for words in captions]
    half = max(9, *(line.width / 2 for line in lines))  # of the caption's width
    middle = (left_width - right_width) / 2
    side = half + 7 + (left_width + right_width) / 2
    port_room = max((2 * abs(y) + PITCH for y in inlet_ys + outlet_ys), default=0)
    height = max(10 + PITCH * len(lines), port_room)

    result = Glyph(outline(text(""), height, colour, 2 * side))
    for line, y in zip(lines, centred([PITCH] * len(lines)), strict=True):
        result.marks.append(line.at(middle, y))
    curve = [(-half, 0), (half, 0)] if is_fraction else icon_named(item.icon).curve
    if curve:
        result.curves.append([(x + middle, y) for x, y in curve])
    for link, y, mark in zip(item.links, inlet_ys, left, strict=True):
        result.inlets[link] = [(-side, y)]
        result.marks.append(mark.at(3 - side, y, across=1))
    for net, y, mark in zip(labels, outlet_ys, right, strict=True):
        result.outlets[net] = (side, y)
        result.marks.append(mark.at(side - 3, y, across=-1))
    return result


def centred(steps: list[int]) -> list[int]:
    """Positions about 0, each a step below the one before."""
    places = list(accumulate(steps))
    return [place - (places[0] + places[-1]) // 2 for place in places]
