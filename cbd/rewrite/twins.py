"""Computing once what several array blocks compute alike, as a cost and its gradient often do."""

from collections.abc import Hashable, Iterable

from cbd.blocks import Check, Constant, Function, Guard, Loop, Wire
from cbd.core.graph import Node


def find_twins(order: Iterable[Node]) -> dict[Node, Node]:
    """Each array block that repeats an earlier one, and that earlier one."""
    firsts: dict[Hashable, Node] = {}
    twins: dict[Node, Node] = {}

    def identity(node: Node) -> Hashable:
        if isinstance(node.block, Constant) and not node.shape:
            return float(node.block.value).hex()
        return twins.get(node, node)

    for node in order:
        plain = node.block.steady and not isinstance(
            node.block, Check | Function | Guard | Loop | Wire
        )
        if plain and any(source.shape for source in node.inputs):
            first = firsts.setdefault((node.block, *map(identity, node.inputs)), node)
            if first is not node:
                twins[node] = first
    return twins


def merge_twins(nodes: Iterable[Node], twins: dict[Node, Node]) -> None:
    """Readers of a twin read its first instead. It stays, in case it is recorded."""
    for node in nodes:
        node.inputs = [twins.get(source, source) for source in node.inputs]
