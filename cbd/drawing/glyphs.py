"""How each item looks: its symbol, and where its wires meet it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import sqrt

from cbd.drawing.captions import caption, footnotes, port_names, with_value, written
from cbd.drawing.icons import icon_named, signs_of
from cbd.drawing.marks import GREY, INK, MINUS, ORANGE, ROLES, TIMES, Mark, Point, text
from cbd.drawing.tags import tag
from cbd.drawing.values import Values
from cbd.drawing.view import FEW, Item, Link, Net

PITCH = 16  # between ports


@dataclass
class Glyph:
    """An item's picture, about the centre of its body."""

    body: Mark
    marks: list[Mark] = field(default_factory=list)
    curves: list[list[Point]] = field(default_factory=list)
    inlets: dict[Link, list[Point]] = field(default_factory=dict)  # each ends at an arrow's tip
    outlets: dict[Net, Point] = field(default_factory=dict)

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        points = [point for inlet in self.inlets.values() for point in inlet]
        for mark in [self.body, *self.marks]:
            points += [(mark.x + s * mark.width / 2, mark.y + s * mark.height / 2) for s in (-1, 1)]
        xs, ys = zip(*points, strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def glyph(item: Item, values: Values, seats: Mapping[Link, float]) -> Glyph:
    """The item's symbol with all its labels. `seats` places the wires of a circle."""
    tags = {net: tag(net, values) for net in item.nets}
    result = symbol(item, tags, seats)
    side = result.body.width / 2
    for net, marks in tags.items():
        x, y = result.outlets.setdefault(net, (side, 0))
        result.marks += [mark.at(x + mark.x, y + mark.y) for mark in marks]
        if net.loose:
            result.curves.append([(x, y), (x + 12, y)])
            result.marks.append(Mark(5, 5, {"shape": "circle", "color": GREY}).at(x + 12, y, 1))
    for link, inlet in result.inlets.items():
        x, y = inlet[0]
        if link.tap:
            result.marks.append(text(link.tap, 8, GREY).at(min(x, -side) - 10, y - 1, -1, -1))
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
    return label.at(x - 3, y, across=-1) if x else label.at(x, y, down=1 if y > 0 else -1)


def symbol(item: Item, tags: Mapping[Net, list[Mark]], seats: Mapping[Link, float]) -> Glyph:
    colour = ORANGE if item.faulty else ROLES.get(item.role, INK)
    if item.kind in ("input", "output"):
        body = outline(text(item.name, 11, colour), 18, colour)
        return plain(item, body.styled(style="rounded,filled", fillcolor="#eeeeee"))
    if item.kind == "box":
        result = box(item, colour, tags)
        return replace(result, body=result.body.styled(fillcolor="#f3f5f8", penwidth="1.6"))
    if item.is_junction:
        return junction(item, colour, seats)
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
    return box(item, colour, tags)


def outline(label: Mark, height: float, colour: str, width: float = 0, shape: str = "box") -> Mark:
    style = {"shape": shape, "style": "filled", "fillcolor": "white", "color": colour}
    return Mark(width or max(label.width + 12, 26), height, label.style | style)


def plain(item: Item, body: Mark) -> Glyph:
    return Glyph(body, inlets={link: [(-body.width / 2, 0)] for link in item.links})


def gain(item: Item, factor: Mark, colour: str) -> Glyph:
    """Graphviz centres a triangle on its centroid, a third of the way from its base to its tip."""
    base = max(12, factor.width / 2 + 4)
    body = outline(factor, 30, colour, 4 * base, "triangle").styled(orientation="270")
    return Glyph(body, inlets={item.links[0]: [(-base, 0)]})


def junction(item: Item, colour: str, seats: Mapping[Link, float]) -> Glyph:
    """A sum or a product: a circle whose wires point at its centre."""
    signs = dict(zip(item.links, signs_of(item.block), strict=False))
    crowded = len(signs) > 6  # then only its minus signs are written
    radius = (8 if signs else 5) + 2 * len(seats)
    label = text("Σ" if crowded else "" if signs else TIMES, 13, colour)
    result = Glyph(outline(label, 2 * radius, colour, 2 * radius, "circle"))
    reach = radius + 12
    for link, y in seats.items():
        x = -sqrt(1 - y * y)
        result.inlets[link] = [(reach * x, round(reach * y)), (radius * x, radius * y)]
        if signs and not (crowded and signs[link] == "+"):
            sign = text(signs[link].replace("-", MINUS), 10, colour)
            result.marks.append(sign.at((radius - 5.5) * x, (radius - 5.5) * y))
    return result


def box(item: Item, colour: str, tags: Mapping[Net, list[Mark]]) -> Glyph:
    """A rectangle with its ports in order down each side."""
    left = [text(port, 8, GREY) for port in port_names(item)]
    labels = icon_named(item.icon).outputs
    right = [text(labels.get(x.port, x.port) if len(tags) > 1 else "", 8, GREY) for x in tags]
    left_width = max((mark.width for mark in left), default=0)
    right_width = max((mark.width for mark in right), default=0)
    pitch = PITCH if left_width or len(left) <= FEW else PITCH // 2
    ins = centred([pitch] * len(left))
    outs = centred([PITCH + round(sum(mark.height for mark in tags[net])) for net in tags])

    lines = [text(words, 11, colour) for words in caption(item) or [""]]
    half = max(9, *(line.width / 2 for line in lines))
    middle = (left_width - right_width) / 2
    side = half + 7 + (left_width + right_width) / 2
    height = max([10 + PITCH * len(lines), *(2 * abs(y) + PITCH for y in ins + outs)])
    result = Glyph(outline(text(""), height, colour, 2 * side))
    for line, y in zip(lines, centred([PITCH] * len(lines)), strict=True):
        result.marks.append(line.at(middle, y))
    fraction_bar = [(-half, 0), (half, 0)]
    if curve := fraction_bar if len(lines) == 2 else icon_named(item.icon).curve:
        result.curves.append([(x + middle, y) for x, y in curve])
    for link, y, mark in zip(item.links, ins, left, strict=True):
        result.inlets[link] = [(-side, y)]
        result.marks.append(mark.at(3 - side, y, across=1))
    for net, y, mark in zip(tags, outs, right, strict=True):
        result.outlets[net] = (side, y)
        result.marks.append(mark.at(side - 3, y, across=-1))
    return result


def centred(steps: list[int]) -> list[int]:
    """Positions about 0, each a step below the one before."""
    places = list(accumulate(steps))
    return [place - (places[0] + places[-1]) // 2 for place in places]
