"""The labels on wires: names, shapes, and values as numbers or heat maps."""

import numpy as np

from cbd.blocks import Array
from cbd.drawing.marks import GREY, INK, ROLES, Mark, dimensions, number, text
from cbd.drawing.values import Values
from cbd.drawing.view import Net
from cbd.drawing.wrappers import is_port, is_wire

NUMBERED = 6  # rows or columns of a heat map that holds its numbers
# Purple through white to orange: both ends stay apart for every kind of colour blindness.
NEGATIVE, POSITIVE = np.array([155, 140, 210]), np.array([250, 170, 60])


def tag(net: Net, values: Values) -> list[Mark]:
    """The labels at the start of a net: its name and value above the wire, and its shape below."""
    nodes = net.nodes
    source = net.source
    colour = ROLES.get(net.role, INK)
    above = []
    is_repeat = source.kind == "block" and is_wire(nodes[0]) and is_port(nodes[0])
    if values.has(nodes) and (values.live or not is_repeat):  # it is on the wire outside the frame
        if values.live:
            some = range(0, values.steps, values.steps // 23 + 1)
            above = [room(values.at(nodes, [*some, values.steps - 1]), colour)]
        else:
            above = picture(values.at(nodes, [values.step])[0], colour)
        above[0] = above[0].styled(id=f"{net.id}-value")
    inscribed = source.kind == "input" or source.icon == "value"
    if net.name and not (inscribed and net.name == source.name):
        above.append(text(net.name, 10, colour))
    marks, y = [], -3.0
    for mark in above:
        marks.append(mark.at(5, y, 1, -1))
        y -= mark.height + 1
    if nodes[1:] or nodes[0].shape:
        size = f"{len(nodes):,} wires" if nodes[1:] else dimensions(nodes[0].shape)
        marks.append(text(size, 8, GREY).at(4, 2, 1, 1))
    return [mark.styled(**{"class": net.id}) for mark in marks]


def room(grids: Array, colour: str) -> Mark:
    """An empty box, large enough for the viewer to write any of these values in."""
    _, rows, columns = grids.shape
    if rows * columns == 1:
        size = max(text(number(x), 10).width for x in grids.flat), 12.0
    elif max(rows, columns) <= NUMBERED:
        size = columns * (max(text(number(x, 2), 8).width for x in grids.flat) + 7), 13 * rows
    else:
        cell = min(8, 96 / max(rows, columns))
        size = max(8, cell * columns), max(8, cell * rows)
    return Mark(*size, {"shape": "box", "color": colour})


def picture(grid: Array, colour: str) -> list[Mark]:
    """A value, from the bottom up: a number, a heat map, or the range of a large array."""
    if grid.size == 1:
        return [text(number(grid.item()), 10, colour)]
    low, high = (end.reduce(grid, axis=None) for end in (np.fmin, np.fmax))  # which skip NaN
    extent = text(f"{number(low, 3)} … {number(high, 3)}", 8, colour)
    if max(grid.shape) > 32:
        return [extent]
    if max(grid.shape) <= NUMBERED:
        return [heat_map(grid, numbers=True)]
    return [heat_map(grid, numbers=False), extent]


def heat_map(grid: Array, numbers: bool) -> Mark:
    cells = [[text(number(x, 2) if numbers else "", 8) for x in row] for row in grid]
    height = 13 if numbers else min(8, 96 // max(grid.shape))
    width = round(max(cell.width for row in cells for cell in row)) + 7 if numbers else height
    scale = abs(grid[np.isfinite(grid)]).max(initial=0) or 1
    rows = [
        "".join(
            f'<td width="{width}" height="{height}" bgcolor="{shade(float(x / scale))}">'
            f"{cell.style['label']}</td>"
            for x, cell in zip(values, row, strict=True)
        )
        for values, row in zip(grid, cells, strict=True)
    ]
    table = '<table border="1" color="#bbbbbb" cellborder="0" cellspacing="0" cellpadding="0">'
    label = f"<{table}<tr>{'</tr><tr>'.join(rows)}</tr></table>>"
    return Mark(
        width * grid.shape[1] + 2, height * len(grid) + 2, {"label": label, "fontsize": "8"}
    )


def shade(share: float) -> str:
    if not abs(share) <= 1:
        return "#999999"
    rgb = 255 + abs(share) * ((POSITIVE if share > 0 else NEGATIVE) - 255)
    return "#" + bytes(rgb.round().astype(np.uint8)).hex()
