"""The order in which blocks are evaluated: each after those that it waits for."""

from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

import networkx as nx

from .errors import DiagramError
from .graph import Graph
from .node import Node

T = TypeVar("T")
Needs: TypeAlias = Callable[[Node], Sequence[Node]]
by_number = attrgetter("number")


def needed_in_step(node: Node) -> Sequence[Node]:
    """A state gives what it remembers, so it waits for nothing. That is what breaks a loop."""
    return node.inputs if node.block.feedthrough else ()


def needed_at_start(node: Node) -> Sequence[Node]:
    """At the start a state remembers nothing yet, and waits for its initial value."""
    return node.inputs if node.block.feedthrough else node.inputs[1:2]


def needed_next(node: Node) -> Sequence[Node]:
    """What a block needs in every step or for the next: everything but an initial value."""
    return node.inputs if node.block.feedthrough else [node.inputs[0], *node.inputs[2:]]


class Order(NamedTuple):
    """`start` finds the initial values, once, and `step` is every step."""

    start: list[Node]
    step: list[Node]
    start_loops: list[list[Node]]  # the algebraic loops of each: blocks that wait for each other
    loops: list[list[Node]]

    @property
    def states(self) -> list[Node]:
        return [node for node in self.step if not node.block.feedthrough]

    def needed_for(self, results: Iterable[Node]) -> "Order":
        """Without the blocks that neither a result nor a state depends on."""
        needed = ancestors([*results, *self.states], needed_next)
        return self._replace(step=[node for node in self.step if node in needed])


def schedule(graph: Graph) -> Order:
    require_connected(graph)
    states = [node for node in graph.nodes if not node.block.feedthrough]
    start, start_loops = sort(ancestors(states, needed_at_start), needed_at_start)
    step, loops = sort(graph.nodes, needed_in_step)
    return Order(start, step, start_loops, loops)


def require_connected(graph: Graph) -> None:
    unwired = [node for node in graph.nodes if None in node.inputs]
    ports = [
        (node, node.port_name(port))
        for node in unwired
        for port, source in enumerate(node.inputs)
        if source is None
    ]
    if ports:
        faults = ";\n".join(f"port {port} of {node} is not connected" for node, port in ports)
        node, port = ports[0]
        raise DiagramError(f'in "{graph.name}", {faults}.', block=node.owner.path, port=port)


def sort(nodes: Collection[Node], needs: Needs) -> tuple[list[Node], list[list[Node]]]:
    """Some blocks in order, and the algebraic loops among them."""
    if all(source.number < node.number for node in nodes for source in needs(node) if source):
        return sorted(nodes, key=by_number), []  # operators place blocks in order already
    parts = in_order(dependencies(nodes, needs))
    loops = [part for part in parts if len(part) > 1 or part[0] in needs(part[0])]
    return [node for part in parts for node in part], loops


def dependencies(nodes: Collection[Node], needs: Needs) -> "nx.DiGraph[Node]":
    """An edge leads to each block from each of the others that it waits for."""
    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_nodes_from(sorted(nodes, key=by_number))
    graph.add_edges_from((x, node) for node in nodes for x in needs(node) if x in graph)
    return graph


def in_order(graph: "nx.DiGraph[T]") -> list[list[T]]:
    """A topological sort into parts: each is one block, or all the blocks of a loop.

    Of the blocks that are ready, the oldest goes first, so the order reads as it was written.
    """
    age = {block: place for place, block in enumerate(graph)}.__getitem__
    try:
        return [[block] for block in nx.lexicographical_topological_sort(graph, key=age)]
    except nx.NetworkXUnfeasible:
        condensed = nx.condensation(graph)  # each loop shrinks to a point, so this can be sorted
    parts = {i: sorted(condensed.nodes[i]["members"], key=age) for i in condensed}
    order = nx.lexicographical_topological_sort(condensed, key=lambda i: age(parts[i][0]))
    return [parts[i] for i in order]


def ancestors(
    roots: Iterable[Node], needs: Callable[[Node], Iterable[Node]] = attrgetter("inputs")
) -> set[Node]:
    """The roots and every node that they depend on."""
    found = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node is not None and node not in found:
            found.add(node)
            pending += needs(node)
    return found
