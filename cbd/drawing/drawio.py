"""A drawing to edit in draw.io: the pictures' own layout, with draw.io's boxes in their place."""

from math import ceil, sqrt

from cbd.build.diagram import Diagram
from cbd.drawing.content.view import Item, Link, Net, View
from cbd.drawing.layout.fitting import layers_if_small
from cbd.drawing.layout.placement import Layout
from cbd.drawing.symbols.glyphs import Glyph
from cbd.drawing.symbols.marks import Mark, Point
from cbd.formats.drawio import shapes
from cbd.formats.drawio.classes import Part, Port
from cbd.formats.drawio.outlining import Outline
from cbd.formats.drawio.writing import Plan, to_drawio

MARGIN = 20


def write(d: Diagram) -> bytes:
    return to_drawio(d, lay_out)


def lay_out(drawn: Outline) -> Plan:
    view = ClassView(drawn)
    layers = layers_if_small(view) if view.links else None
    if not layers:
        return in_rows(view)
    return plan_of(Layout(layers, lambda item, _: view.glyph(item)), view)


class ClassView(View):
    """The view of one draw.io class, in which every block is a box."""

    def __init__(self, drawn: Outline) -> None:
        self.graph = Diagram()
        self.frames = []
        self.ids = {}
        self.drawn: dict[Item, Part | Port] = {}
        for name in drawn.inputs:
            self._add("input", Port(None, name, drives=True))
        for part in drawn.parts:
            self._add("box", part)
        for name in drawn.outputs:
            self._add("output", Port(None, name, drives=False))
        self.items = list(self.drawn)

        items = {shape: item for item, shape in self.drawn.items()}
        nets: dict[Port, Net] = {}
        self.ends: dict[Link, Port] = {}
        for target, shape in self.drawn.items():
            for end in inlets(shape):
                [start] = drawn.wires[end]
                if start not in nets:
                    nodes = [drawn.carried[start]] if start in drawn.carried else []
                    nets[start] = Net("", items[start.part or start], nodes, port=start.name)
                    nets[start].source.nets.append(nets[start])
                target.links.append(Link("", nets[start], target, end.name))
                self.ends[target.links[-1]] = end
        self.links = list(self.ends)

    def _add(self, kind: str, shape: Part | Port) -> None:
        self.drawn[Item("", kind, self.graph.root, [])] = shape

    def glyph(self, item: Item) -> Glyph:
        """The room that a box takes with its labels, and where its wires meet it."""
        shape = self.drawn[item]
        if isinstance(shape, Port):
            result = Glyph(Mark(*shapes.terminal_size(shape.name)))
            left = right = {shape.name: 0.0}
        else:
            look = shapes.look_of(shape)
            result = Glyph(Mark(look.width, look.height))
            for words, side in (shape.name, -1), (shapes.filled(look.footnote, shape), 1):
                if words:
                    label = Mark(shapes.LETTER * len(words), shapes.LINE)
                    result.marks.append(label.at(0, side * look.height / 2, down=side))
            left = shapes.heights(shape.inputs)
            right = shapes.heights(shape.outputs)
        half = result.body.width / 2
        result.inlets = {link: [(-half, left[link.port])] for link in item.links}
        result.outlets = {net: (half, right[net.port]) for net in item.nets}
        return result


def inlets(shape: Part | Port) -> list[Port]:
    if isinstance(shape, Port):
        return [] if shape.drives else [shape]
    return [Port(shape, name, drives=False) for name in shape.inputs]


def plan_of(layout: Layout, view: ClassView) -> Plan:
    """The layout in whole pixels, moved so that it has a margin."""
    routes = {link: layout.route(link) for link in view.links}
    points = [point for route in routes.values() for point in route]
    for item, glyph in layout.glyphs.items():
        x, y = layout.centre(item)
        left, top, right, bottom = glyph.bounds()
        points += [(x + left, y + top), (x + right, y + bottom)]
    xs, ys = zip(*points, strict=True)
    dx = MARGIN - round(min(xs))
    dy = MARGIN - round(min(ys))

    def moved(point: Point) -> Point:
        return round(point[0] + dx), round(point[1] + dy)

    return Plan(
        width=shapes.rounded_up(max(xs) + dx + MARGIN),
        height=shapes.rounded_up(max(ys) + dy + MARGIN),
        centres={shape: moved(layout.centre(item)) for item, shape in view.drawn.items()},
        corners={end: [*map(moved, turns(routes[link]))] for link, end in view.ends.items()},
    )


def turns(route: list[Point]) -> list[Point]:
    """The corners of a route, without its ends and the points on its straight stretches."""
    triples = zip(route, route[1:], route[2:], strict=False)
    return [
        point for before, point, after in triples if before[0] != after[0] and before[1] != after[1]
    ]


def in_rows(view: ClassView) -> Plan:
    """For a class too large to lay out: blocks as they were placed, and wires left to draw.io."""
    bounds = {item: view.glyph(item).bounds() for item in view.items}
    across = ceil(sqrt(len(bounds))) or 1
    centres: dict[Part | Port, Point] = {}
    width = y = 2.0 * MARGIN
    for first in range(0, len(bounds), across):
        x = 2.0 * MARGIN
        row = view.items[first : first + across]
        reach = max(max(-bounds[item].top, bounds[item].bottom) for item in row)
        for item in row:
            left, _, right, _ = bounds[item]
            centres[view.drawn[item]] = x - left, y + reach
            x += right - left + 3 * MARGIN
        width = max(width, x)
        y += 2 * reach + 2 * MARGIN
    return Plan(width, y, centres, {})
