"""Where everything goes: a layered layout (Sugiyama's method), with wires at right angles.

1. `layering` breaks the cycles, and gives each item a column. Signals then run left to right.
2. `ordering` puts a dummy vertex wherever a wire passes a column, and has Graphviz order each
   column so that few wires cross.
3. `heights` gives each vertex its y, with as many straight wires as it can.
4. `routing` gives each vertical wire a track in the channel between two columns.
5. `placement` calls steps 2 to 4. Its `Layout` has every position, and the corners of every wire.

`fitting` repeats all this with more groups folded, until the drawing fits a page.
Graphviz's own router is not used, because it ignores ports.
"""
