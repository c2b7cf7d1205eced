"""How large the terms are that a signal is made of.

1e6 + 1 - 1e6 is 1, but its terms have a size of 2e6, and its rounding error is in proportion to
that. So a residual can be judged relative to its terms, which is the same test in any units.
"""

from collections.abc import Iterable, Sequence

from cbd.blocks import Elementwise, MatMul, Reduce, Take
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, apply, diagram_of, summed
from cbd.core.node import Node


def term_sizes(results: Sequence[Signal], order: Iterable[Node]) -> list[Signal]:
    """For each result, following its terms back through the blocks in `order`."""
    d = diagram_of(*results)
    sizes: dict[Node, Signal] = {}

    def size(node: Node) -> Signal:
        if node not in sizes:
            sizes[node] = abs(Signal(d, node))
        return sizes[node]

    with d.instance("term sizes"):
        for node in order:
            if node.inputs and node.block.feedthrough and not node.block.opaque:
                sizes[node] = carried(Signal(d, node), [size(x) for x in node.inputs])
        return [size(result.node) for result in results]


def carried(y: Signal, sizes: Sequence[Signal]) -> Signal:
    """The size of a block's terms, from those of its inputs."""
    block = y.node.block
    x = [Signal(y.diagram, source) for source in y.node.inputs]
    if isinstance(block, Take):
        return apply(block, sizes[0], x[1])
    if isinstance(block, Elementwise) and block.rearranges:
        return sizes[0] * y.filled(1) if y.shape != sizes[0].shape else sizes[0]
    if block.rearranges or isinstance(block, MatMul):
        return apply(block, *sizes)
    if isinstance(block, Reduce) and block.operation == "sum":
        return apply(block, *sizes)
    if not isinstance(block, Elementwise):
        return abs(y)
    slopes = zip(block.gradient(y.filled(1), y, x), sizes, strict=True)
    terms = [finite_or(abs(slope()) * size, 0) for slope, size in slopes if slope]
    return summed([abs(y), *terms])
