"""Folding more and more, until a drawing fits a page and its layout is sure to be quick."""

from functools import partial

from cbd.drawing.content.folding import PAGE, Folding
from cbd.drawing.content.values import Values
from cbd.drawing.content.view import View
from cbd.drawing.layout.ordering import Layers
from cbd.drawing.layout.placement import Layout
from cbd.drawing.symbols.glyphs import glyph

WIDEST = 1300  # points that read well across a page or a screen
BESIDE_PANEL = 800  # and those that read well next to a page's panel, in a small window
MOST_VERTICES = 1500  # Graphviz orders this many in seconds


def fitted(folding: Folding, values: Values) -> Layout:
    """The layout that shows the most, within the limits of width and of time."""
    is_default = folding.depth is None and not folding.wanted
    most_items = 2 * PAGE if is_default else 8 * PAGE
    while True:
        view = View(folding, most_items)
        layers = layers_if_small(view) if most_items else Layers(view)
        if layers:
            layout = Layout(layers, partial(glyph, values))
            if layout.width <= WIDEST or not folding.fold_more():
                break
        elif not folding.fold_more():
            most_items = min(most_items, len(view.items)) // 2

    has_arrays = any(node.shape for node in view.nets)
    if values.for_page and has_arrays and layout.width > BESIDE_PANEL:
        return Layout(Layers(view), partial(glyph, values, compact=True))
    return layout


def layers_if_small(view: View) -> Layers | None:
    """None if the view has too many wires to lay out in seconds."""
    if sum(len(item.links) for item in view.items) > MOST_VERTICES:
        return None
    layers = Layers(view)
    return layers if len(layers.all_vertices()) <= MOST_VERTICES else None
