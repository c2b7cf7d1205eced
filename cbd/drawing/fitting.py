"""Showing less and less, until a drawing fits a page and its layout is sure to be quick."""

from cbd.drawing.folding import PAGE, Folding
from cbd.drawing.grid import Grid
from cbd.drawing.layout import Layout
from cbd.drawing.values import Values
from cbd.drawing.view import View
from cbd.drawing.wiring import Wiring

WIDEST = 1300  # points that read well across a page or a screen
MOST_CELLS = 1500  # Graphviz lays out this many in seconds


def fitted(wiring: Wiring, folding: Folding, values: Values) -> Layout:
    most = 2 * PAGE if folding.depth is None and not folding.wanted else 8 * PAGE
    while True:
        view = View(wiring, folding, most)
        if sum(len(item.links) for item in view.items) <= MOST_CELLS or not most:
            grid = Grid(view)
            if len(grid.everything()) <= MOST_CELLS or not most:
                layout = Layout(grid, values)
                if max(layout.xs, default=0) <= WIDEST or not folding.tighten():
                    return layout
                continue
        if not folding.tighten():
            most = min(most, len(view.items)) // 2
