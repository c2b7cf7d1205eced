"""A layout, written as DOT with every position fixed, for Graphviz to turn into a picture."""

import re
from collections.abc import Sequence
from itertools import count, pairwise
from math import dist

from cbd.core.node import Group
from cbd.drawing.groups import heading
from cbd.drawing.layout import ARROW, Layout
from cbd.drawing.marks import BLUE, FONT, GREY, INK, ORANGE, ROLES, Mark, Point, text
from cbd.drawing.view import Item, Link

HEAD = 6  # an arrowhead's length


class Sheet:
    """A Graphviz graph used as paper."""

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
            (x0, y0), (x, y) = points[-2:]
            share = (HEAD + 1) / dist(*points[-2:])
            tip = f"e,{position((x, y))} "
            points = [*points[:-1], (x + (x0 - x) * share, y + (y0 - y) * share)]
        controls = [points[0], *(p for a, b in pairwise(points) for p in (a, b, b))]
        pos = tip + " ".join(map(position, controls))
        self.dot.edge(*ends, pos=pos, dir="forward" if arrow else "none", **style)


def write(layout: Layout, name: str = "", notes: Sequence[str] = ()) -> str:
    sheet = Sheet()
    for frame in layout.grid.view.frames:
        draw_frame(sheet, layout, frame)
    for item in layout.glyphs:
        draw_item(sheet, layout, item)
    draw_wires(sheet, layout)

    cells = layout.grid.everything()
    ys = [cell.y + reach for cell in cells for reach in (cell.top, cell.bottom)]
    sheet.put(text(name, 13, longest=80).at(ARROW, min(ys, default=0) - 10, 1, -1))
    for row, note in enumerate(notes):
        y = max(ys, default=0) + 10 + 13 * row
        sheet.put(text(note, 9, GREY, longest=200).at(ARROW, y, 1, 1), f"note{row}")
    return str(sheet.dot.source)


def draw_frame(sheet: Sheet, layout: Layout, frame: Group) -> None:
    grid = layout.grid
    left, right = (layout.xs[grid.spans[frame][end]] for end in (0, -1))
    top, bottom = (border.y for border in grid.borders[frame])
    is_backward = grid.view.role_in(frame) == "backward"
    style = {
        "shape": "box",
        "style": "rounded,filled",
        "color": "#c4c4c4",
        "fillcolor": "#f1f7fd" if is_backward else "#fafafa",
        "class": "frame",
    }
    sheet.put(Mark(right - left, bottom - top, style).at(left, top, 1, 1), grid.view.ids[frame])
    sheet.put(text(heading(frame), 10, BLUE if is_backward else GREY).at(left + 7, top + 3, 1, 1))


def draw_item(sheet: Sheet, layout: Layout, item: Item) -> None:
    glyph = layout.glyphs[item]
    x, y = layout.centre(item)
    ends = [item.id, item.id]  # to Graphviz, every line is an edge
    sheet.put(glyph.body.at(x, y), item.id)
    for mark in glyph.marks:
        sheet.put(mark.at(x + mark.x, y + mark.y))
    for link in item.links:
        if link.is_stub:
            points = [(x + dx, y + dy) for dx, dy in glyph.inlets[link]]
            sheet.line(ends, points, True, id=link.id, **pen(link))
    for curve in glyph.curves:
        points = [(x + dx, y + dy) for dx, dy in curve]
        sheet.line(ends, points, False, color=glyph.body.style.get("color", INK), penwidth="1.2")


def draw_wires(sheet: Sheet, layout: Layout) -> None:
    for link, points, branches in layout.wires():
        style = pen(link)
        net = {"class": link.net.id}
        arrow = layout.glyphs[link.target].body.width > 7
        sheet.line([link.net.source.id, link.target.id], points, arrow, id=link.id, **style, **net)
        if branches:
            size = 3 + float(style["penwidth"])
            dot = Mark(size, size, {"shape": "point", "color": style["color"]} | net)
            sheet.put(dot.at(*points[0]))


def render(source: str, format: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if format == "png":
        graph.graph_attr.update(dpi="144", size="55,55")  # at most 8,000 pixels a side
    return bytes(graph.draw(format=format, prog="nop2"))


def svg(source: str, inline: bool = False) -> str:
    """Without Graphviz's titles, which pop up as generated names. A page sets its own font."""
    noise = r"<title>.*?</title>\n|<!--.*?-->\n"
    if inline:
        noise += r'|^.*?(?=<svg)| (font-family|xml:space|xmlns|xmlns:xlink)="[^"<]*"'
    return re.sub(noise, "", render(source, "svg").decode(), flags=re.DOTALL)


def pen(link: Link) -> dict[str, str]:
    """Arrays are thick. Dashes and dots say what colour says, for those who cannot see it."""
    net = link.net
    wide = len(net.nodes) > 1 or any(node.shape for node in net.nodes)
    if link.looped:
        return {"color": ORANGE, "penwidth": "2.6"}
    if net.source.kind == "open":
        return {"color": ORANGE, "penwidth": "1.3"}
    style = {"color": ROLES.get(net.role, INK), "penwidth": "1.7" if wide else "0.9"}
    return style | ({"style": "dashed"} if net.role == "backward" else {})


def position(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"
