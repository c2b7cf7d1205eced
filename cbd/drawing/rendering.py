"""From a layout to SVG, PNG or PDF. It is written as DOT with fixed positions, for Graphviz."""

import re
from collections.abc import Sequence
from itertools import count, pairwise
from math import dist

from cbd.core.node import Group
from cbd.drawing.content.groups import heading
from cbd.drawing.content.view import Item, Link
from cbd.drawing.layout.placement import ARROW, Layout
from cbd.drawing.symbols.marks import BLUE, FONT, GREY, INK, ORANGE, ROLES, Mark, Point, text

HEAD = 6  # an arrowhead's length


class Canvas:
    """A Graphviz graph to draw on: each mark is a node, and each line an edge."""

    def __init__(self) -> None:
        import graphviz

        self.dot = graphviz.Digraph(
            "diagram",
            graph_attr={"layout": "nop2", "outputorder": "nodesfirst", "pad": "0.15"},
            node_attr={"shape": "none", "fixedsize": "shape", "label": "", "margin": "0"},
            edge_attr={"arrowsize": str(HEAD / 10)},
        )
        self.dot.node_attr["fontname"] = FONT
        self.serial = count()

    def put(self, mark: Mark, name: str = "") -> None:
        style = dict(mark.style)
        if not (name or style.get("shape") or style.get("label")):
            return
        if style.get("label") and "fontcolor" in style:  # Graphviz crashes on an empty line
            style["label"] += {1: r"\l", -1: r"\r", 0: ""}[mark.side]
        style.setdefault("id", name or f"mark{next(self.serial)}")
        size = {"width": f"{mark.width / 72:.4f}", "height": f"{mark.height / 72:.4f}"}
        self.dot.node(style["id"], pos=position((mark.x, mark.y)), **size, **style)

    def line(self, ends: Sequence[str], points: list[Point], arrow: bool, **style: str) -> None:
        """Straight pieces, as the Bezier curves that Graphviz wants."""
        tip = ""
        if arrow:
            x0, y0 = points[-2]
            x, y = points[-1]
            fraction = (HEAD + 1) / dist(*points[-2:])
            tip = f"e,{position((x, y))} "
            points = [*points[:-1], (x + (x0 - x) * fraction, y + (y0 - y) * fraction)]
        controls = [points[0]]
        for a, b in pairwise(points):
            controls += [a, b, b]
        pos = tip + " ".join(map(position, controls))
        self.dot.edge(*ends, pos=pos, dir="forward" if arrow else "none", **style)


def positioned_dot(layout: Layout, name: str = "", notes: Sequence[str] = ()) -> str:
    canvas = Canvas()
    for frame in layout.view.frames:
        draw_frame(canvas, layout, frame)
    for item in layout.glyphs:
        draw_item(canvas, layout, item)
    draw_wires(canvas, layout)

    vertices = layout.layers.all_vertices()
    top = min((vertex.y + vertex.top for vertex in vertices), default=0)
    bottom = max((vertex.y + vertex.bottom for vertex in vertices), default=0)
    canvas.put(text(name, 13, longest=80).at(ARROW, top - 10, across=1, down=-1))
    for row, note in enumerate(notes):
        line = text(note, 9, GREY, longest=200)
        canvas.put(line.at(ARROW, bottom + 10 + 13 * row, across=1, down=1), f"note{row}")
    return str(canvas.dot.source)


def draw_frame(canvas: Canvas, layout: Layout, frame: Group) -> None:
    top_left, bottom_right = layout.layers.corners[frame]
    left = layout.xs[top_left.column]
    top = top_left.y
    width = layout.xs[bottom_right.column] - left
    height = bottom_right.y - top
    is_backward = layout.view.role_in(frame) == "backward"
    style = {
        "shape": "box",
        "style": "rounded,filled",
        "color": "#c4c4c4",
        "fillcolor": "#f1f7fd" if is_backward else "#fafafa",
        "class": "frame",
    }
    canvas.put(Mark(width, height, style).at(left, top, across=1, down=1), layout.view.ids[frame])
    title = text(heading(frame), 10, BLUE if is_backward else GREY)
    canvas.put(title.at(left + 7, top + 3, across=1, down=1))


def draw_item(canvas: Canvas, layout: Layout, item: Item) -> None:
    glyph = layout.glyphs[item]
    x, y = layout.centre(item)
    ends = [item.id, item.id]  # to Graphviz, every line is an edge
    canvas.put(glyph.body.at(x, y), item.id)
    for mark in glyph.marks:
        canvas.put(mark.at(x + mark.x, y + mark.y))
    for link in item.links:
        if link.is_stub:
            points = [(x + dx, y + dy) for dx, dy in glyph.inlets[link]]
            canvas.line(ends, points, arrow=True, id=link.id, **wire_style(link))
    colour = glyph.body.style.get("color", INK)
    for curve in glyph.curves:
        points = [(x + dx, y + dy) for dx, dy in curve]
        canvas.line(ends, points, arrow=False, color=colour, penwidth="1.2")


def draw_wires(canvas: Canvas, layout: Layout) -> None:
    for link, points, branches in layout.wires():
        style = wire_style(link)
        net = {"class": link.net.id}
        arrow = layout.glyphs[link.target].body.width > 7
        canvas.line([link.net.source.id, link.target.id], points, arrow, id=link.id, **style, **net)
        if branches:
            size = 3 + float(style["penwidth"])
            dot = Mark(size, size, {"shape": "point", "color": style["color"]} | net)
            canvas.put(dot.at(*points[0]))


def render(source: str, format: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if format == "png":
        graph.graph_attr.update(dpi="144", size="55,55")  # at most 8,000 pixels a side
    return bytes(graph.draw(format=format, prog="nop2"))


def svg(source: str, inline: bool = False) -> str:
    """SVG, without the tooltips that Graphviz makes of ids. With `inline`, it is for a page."""
    noise = r"<title>.*?</title>\n|<!--.*?-->\n"
    if inline:
        noise += r'|^.*?(?=<svg)| (font-family|xml:space|xmlns|xmlns:xlink)="[^"<]*"'
    return re.sub(noise, "", render(source, "svg").decode(), flags=re.DOTALL)


def wire_style(link: Link) -> dict[str, str]:
    """Arrays are thick. The backward pass is dashed as well as blue, for colour-blind readers."""
    net = link.net
    wide = len(net.nodes) > 1 or any(node.shape for node in net.nodes)
    if link.looped:
        return {"color": ORANGE, "penwidth": "2.6"}
    if net.source.kind == "open":
        return {"color": ORANGE, "penwidth": "1.3"}
    style = {"color": ROLES.get(net.role, INK), "penwidth": "1.7" if wide else "0.9"}
    if net.role == "backward":
        style["style"] = "dashed"
    return style


def position(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"
