"""Common subexpressions: array blocks that compute the same, as a cost and its gradient do."""

from collections.abc import Hashable, Iterable

from cbd.blocks import Block, Constant, Verdict, Wire
from cbd.core.node import Node


def find_repeats(order: Iterable[Node]) -> dict[Node, Node]:
    """Map each array block that repeats an earlier one to that earlier one."""
    firsts: dict[Hashable, Node] = {}
    repeats: dict[Node, Node] = {}

    def identity(node: Node) -> Hashable:
        if isinstance(node.block, Constant) and not node.shape:
            return float(node.block.value).hex()  # which tells 0.0 from -0.0
        return repeats.get(node, node)

    for node in order:
        if can_be_shared(node.block) and any(x.shape for x in node.inputs):
            operation = (node.block, *map(identity, node.inputs))
            first = firsts.setdefault(operation, node)
            if first is not node:
                repeats[node] = first
    return repeats


def can_be_shared(block: Block) -> bool:
    if block.time_varying or block.opaque or isinstance(block, Verdict | Wire):
        return False
    return isinstance(block, Hashable)
