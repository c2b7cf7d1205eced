"""The blocks that the user placed, each of which gets a line of an export."""

from cbd.build.diagram import Diagram
from cbd.build.naming import library_blocks, outputs_of
from cbd.core.node import Node


def own_blocks(d: Diagram) -> dict[Node, str]:
    """The output of each, under its name in the schedule. A library block counts as one block.

    What an operator made, as in `2 * x + 1`, is part of an expression unless it has a name. A
    drawing has no operators: each of its blocks was put there by hand.
    """
    names = {
        node: node.path
        for node in d.nodes
        if not node.group.outermost_block and (node.name or node.role == "drawn")
    }
    for block in library_blocks(d):
        for name, node in outputs_of(block).items():
            if node.group.outermost_block is block:
                names.setdefault(node, name)
    return names
