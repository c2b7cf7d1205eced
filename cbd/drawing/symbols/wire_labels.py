"""The labels on wires: names, shapes, and values as numbers or heat maps."""

import numpy as np

from cbd.blocks import Array
from cbd.drawing.content.values import Values
from cbd.drawing.content.view import Net
from cbd.drawing.content.wrappers import is_port, is_wire
from cbd.drawing.symbols.marks import GREY, INK, ROLES, Mark, dimensions, number, text

NUMBERED = 6  # rows or columns of a heat map that holds its numbers
PICTURED = 32  # and of the largest heat map
# Purple through white to orange: both ends stay apart for every kind of colour blindness.
NEGATIVE = np.array([155, 140, 210])
POSITIVE = np.array([250, 170, 60])


def wire_labels(net: Net, values: Values, compact: bool) -> list[Mark]:
    """The labels at the start of a net: its value and name above the wire, and its shape below."""
    colour = ROLES.get(net.role, INK)
    above = value_marks(net, values, colour, compact)
    source = net.source
    is_in_symbol = net.name == source.name and (source.kind == "input" or source.icon == "value")
    if net.name and not is_in_symbol:
        above.append(text(net.name, 10, colour))

    marks = []
    y = -3.0
    for mark in above:
        marks.append(mark.at(5, y, across=1, down=-1))
        y -= mark.height + 1
    if size := size_text(net):
        marks.append(text(size, 8, GREY).at(4, 2, across=1, down=1))
    return [mark.styled(**{"class": net.id}) for mark in marks]


def size_text(net: Net) -> str:
    if len(net.nodes) > 1:
        return f"{len(net.nodes):,} wires"
    return dimensions(net.nodes[0].shape) if net.nodes[0].shape else ""


def value_marks(net: Net, values: Values, colour: str, compact: bool) -> list[Mark]:
    """A net's value, from the bottom up. For a page, it is an empty box that the page fills."""
    nodes = net.nodes
    if not values.has(nodes):
        return []
    if values.for_page:
        some_steps = [*range(0, values.steps, values.steps // 23 + 1), values.steps - 1]
        marks = [placeholder(values.at(nodes, some_steps), colour, compact)]
    elif net.source.kind == "block" and is_wire(nodes[0]) and is_port(nodes[0]):
        return []  # the value is already on the wire outside the frame
    else:
        [grid] = values.at(nodes, [values.step])
        marks = picture(grid, colour)
    marks[0] = marks[0].styled(id=f"{net.id}-value")
    return marks


def placeholder(grids: Array, colour: str, compact: bool) -> Mark:
    """An empty box, large enough for the page to write any of these values in."""
    _, rows, columns = grids.shape
    style = {"shape": "box", "color": colour}
    if rows * columns == 1:
        return Mark(max(text(number(x), 10).width for x in grids.flat), 12.0, style)
    if max(rows, columns) <= NUMBERED and compact:  # the numbers can be read by zooming in
        return Mark(14 * columns, 8 * rows, style)
    if max(rows, columns) <= NUMBERED:
        widest = max(text(number(x, 2), 8).width for x in grids.flat)
        return Mark(columns * (widest + 7), 13 * rows, style)
    cell = min(8, 96 / max(rows, columns))
    return Mark(max(8, cell * columns), max(8, cell * rows), style)


def picture(grid: Array, colour: str) -> list[Mark]:
    """A number, a heat map with its numbers, a heat map and its range, or only the range."""
    if grid.size == 1:
        return [text(number(grid.item()), 10, colour)]
    if max(grid.shape) <= NUMBERED:
        return [heat_map(grid, numbers=True)]
    low = np.fmin.reduce(grid, axis=None)  # these skip NaN
    high = np.fmax.reduce(grid, axis=None)
    extent = text(f"{number(low, 3)} … {number(high, 3)}", 8, colour)
    if max(grid.shape) <= PICTURED:
        return [heat_map(grid, numbers=False), extent]
    return [extent]


def heat_map(grid: Array, numbers: bool) -> Mark:
    """One of Graphviz's HTML tables."""
    rows, columns = grid.shape
    labels = [text(number(x, 2) if numbers else "", 8) for x in grid.flat]
    if numbers:
        width = round(max(label.width for label in labels)) + 7
        height = 13
    else:
        width = height = min(8, 96 // max(rows, columns))
    peak = abs(grid[np.isfinite(grid)]).max(initial=0) or 1

    table = '<table border="1" color="#bbbbbb" cellborder="0" cellspacing="0" cellpadding="0">'
    for row in range(rows):
        table += "<tr>"
        for column in range(columns):
            colour = shade(float(grid[row, column] / peak))
            label = labels[row * columns + column].style["label"]
            table += f'<td width="{width}" height="{height}" bgcolor="{colour}">{label}</td>'
        table += "</tr>"
    style = {"label": f"<{table}</table>>", "fontsize": "8"}
    return Mark(width * columns + 2, height * rows + 2, style)


def shade(level: float) -> str:
    """The colour for a number from -1 to 1. NaN and infinity are grey."""
    if not abs(level) <= 1:
        return "#999999"
    rgb = 255 + abs(level) * ((POSITIVE if level > 0 else NEGATIVE) - 255)
    return "#" + bytes(rgb.round().astype(np.uint8)).hex()
