"""Whether a part of the flow matters just now, as a branch that is not selected does not."""

from collections.abc import Iterator
from typing import Any

from cbd.blocks import Constant, Product, Select
from cbd.core.node import Node
from cbd.solvers.flow import Flow
from cbd.solvers.vectors import any_of, times


def relevance(flow: Flow, nodes: list[Node], for_ripples: bool = False) -> list[Any]:
    """A gate for each node: a signal of the model that is 0 while no result depends on the node.

    A gate that is always open is the number 1. Gates are fixed within a step, except that a
    sine (`for_ripples`) is also gated by its amplitude, which may move.
    """
    g_of = {surface.side: surface.g for surface in flow.surfaces}
    order = list(flow.model.nodes)
    after = set(nodes)
    for node in order:
        if not after.isdisjoint(node.inputs) or g_of.get(node) in after:
            after.add(node)

    read = set(flow.cone([*flow.results, *g_of.values()]))
    roots = [*flow.results, *(side for side in g_of if side not in read)]  # those are only watched
    matters: dict[Node, Any] = dict.fromkeys(roots, 1.0)
    for node in reversed(order):
        if node in after and node in matters:
            sources = [(g_of[node], 1.0)] if node in g_of else gates(flow, node, after, for_ripples)
            for source, gate in sources:
                matters[source] = any_of(matters.get(source, 0.0), times(matters[node], gate))
    return [matters.get(node, 1.0) for node in nodes]


def gates(
    flow: Flow, node: Node, wanted: set[Node], for_ripples: bool
) -> Iterator[tuple[Node, Any]]:
    """Each input that is wanted, and whether the block lets it through."""

    def anywhere(source: Node, is_zero: bool) -> Any:
        if isinstance(source.block, Constant):
            return float(((source.block.value == 0) == is_zero).any())
        signal = flow.signal(source)
        truths = signal == 0 if is_zero else signal != 0
        return truths.max() if truths.shape else truths

    for port, source in enumerate(node.inputs):
        gate: Any = 1.0
        if source not in wanted or flow.fallbacks.get(node) is source:
            continue
        if isinstance(node.block, Select) and port and not flow.watch.moves(node.inputs[0]):
            gate = anywhere(node.inputs[0], is_zero=port == 2)
        elif isinstance(node.block, Product) and flow.watch.moves(source):
            for other in node.inputs:
                if other is not source and (for_ripples or not flow.watch.moves(other)):
                    gate = times(gate, anywhere(other, is_zero=False))
        yield source, gate
