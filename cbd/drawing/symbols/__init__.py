"""How each item looks, before it has a position.

marks        A Mark is one shape or one line of text. Colours, and how numbers are written.
icons        The curves and captions of the standard blocks.
captions     The words in a block, at its ports and below it.
wire_labels  A wire's name, shape and value.
glyphs       A Glyph is an item's whole picture: its marks, and the points where wires meet it.
"""
