"""Computing once what several array blocks compute alike, as a cost and its gradient often do."""

from collections.abc import Hashable, Iterable

from cbd.blocks import Constant, Verdict, Wire
from cbd.core.node import Node


def find_twins(order: Iterable[Node]) -> dict[Node, Node]:
    """Each array block that repeats an earlier one, and that earlier one."""
    firsts: dict[Hashable, Node] = {}
    twins: dict[Node, Node] = {}

    def identity(node: Node) -> Hashable:
        if isinstance(node.block, Constant) and not node.shape:
            return float(node.block.value).hex()
        return twins.get(node, node)

    for node in order:
        block = node.block
        plain = not (block.time_varying or block.opaque or isinstance(block, Verdict | Wire))
        if plain and any(x.shape for x in node.inputs) and isinstance(block, Hashable):
            first = firsts.setdefault((node.block, *map(identity, node.inputs)), node)
            if first is not node:
                twins[node] = first
    return twins
