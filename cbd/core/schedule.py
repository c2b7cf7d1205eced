"""The order in which blocks are evaluated: each after those that it waits for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from operator import attrgetter
from typing import NamedTuple, TypeAlias, TypeVar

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
    """At the start a state remembers nothing yet, and waits for its second port, `initial`."""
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


def dependencies(nodes: Collection[Node], needs: Needs) -> dict[Node, list[Node]]:
    """For each block, oldest first, those of the others that it waits for."""
    among = set(nodes)
    return {node: [x for x in needs(node) if x in among] for node in sorted(nodes, key=by_number)}


def in_order(waits: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """A topological sort of the strongly connected parts: single blocks, and whole loops."""
    with suppress(CycleError):
        return [[block] for block in oldest_first(waits)]
    import networkx as nx  # which is slow to load, and only loops need it

    graph: nx.DiGraph[T] = nx.DiGraph(dict(waits))
    condensed = nx.condensation(graph)  # each loop shrinks to a point
    parts: dict[int, list[T]] = {}
    for block in waits:
        parts.setdefault(condensed.graph["mapping"][block], []).append(block)
    return [parts[i] for i in oldest_first({i: condensed[i] for i in parts})]


def oldest_first(waits: Mapping[T, Iterable[T]]) -> Iterator[T]:
    """Of the blocks that are ready, the oldest goes first, so the order reads as it was written."""
    age = {block: place for place, block in enumerate(waits)}
    sorter = TopologicalSorter(waits)
    sorter.prepare()
    ready: list[tuple[int, T]] = []
    while sorter.is_active():
        for block in sorter.get_ready():
            heappush(ready, (age[block], block))
        _, oldest = heappop(ready)
        sorter.done(oldest)
        yield oldest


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
