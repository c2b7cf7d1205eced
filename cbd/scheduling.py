"""The order in which a diagram's blocks are evaluated."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from cbd.blocks import State
from cbd.errors import DiagramError
from cbd.graph import Graph, Node, ancestors, choices


def needed_in_step(node: Node) -> Sequence[Node]:
    """A state gives what it remembers, so it waits for nothing. That is what breaks a loop."""
    return () if isinstance(node.block, State) else node.inputs


def needed_at_start(node: Node) -> Sequence[Node]:
    """At the start a state remembers nothing yet, and waits for its initial value."""
    return node.inputs[1:] if isinstance(node.block, State) else node.inputs


@dataclass(repr=False)
class Schedule:
    """Two orders of blocks: `start` finds the initial values, once, and `step` is every step.

    Print it, iterate over the names of a step's blocks, or ask for one's `index`.
    """

    start: list[Node]
    step: list[Node]

    def __iter__(self) -> Iterator[str]:
        return (node.path for node in self.step)

    def __len__(self) -> int:
        return len(self.step)

    def index(self, name: str) -> int:
        """A block's place in a step, from 0."""
        names = list(self)
        if name not in names:
            raise DiagramError(f'the schedule has no block "{name}".{choices(name, names)}')
        return names.index(name)

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        """Which block waits for which in a step, by name. Each has `block` and `shape`."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        for node in self.step:
            graph.add_node(node.path, block=node.block, shape=node.shape)
            graph.add_edges_from((source.path, node.path) for source in needed_in_step(node))
        return graph

    def __repr__(self) -> str:
        lines = ["At the start:", *listing(self.start, needed_at_start)] if self.start else []
        lines += ["In every step:", *listing(self.step, needed_in_step)]
        if states := [node for node in self.step if isinstance(node.block, State)]:
            lines += ["Then, all at once:"]
            lines += [f"        {node.path} <- {node.inputs[0].path}" for node in states]
        return "\n".join(lines)


def listing(order: Iterable[Node], needs: Callable[[Node], Sequence[Node]]) -> Iterator[str]:
    for place, node in enumerate(order):
        inputs = ", ".join(source.path for source in needs(node))
        yield f"{place:6}  {node.path} = {node.block.kind}({inputs})"


def schedule(diagram: Graph) -> Schedule:
    """Order the blocks so that each comes after those that it waits for."""
    require_connected(diagram)
    states = [node for node in diagram.nodes if isinstance(node.block, State)]
    step = sort(diagram, diagram.nodes, needed_in_step, "Put a Delay in it.")
    advice = "It runs through an initial value, which cannot depend on itself."
    return Schedule(
        sort(diagram, ancestors(states, needed_at_start), needed_at_start, advice), step
    )


def require_connected(diagram: Graph) -> None:
    faults = [
        f"port {port} of {node} is not connected"
        for node in diagram.nodes
        if None in node.inputs
        for port, source in zip(node.block.ports, node.inputs, strict=True)
        if source is None
    ]
    if faults:
        more = [f"and so on for {len(faults) - 10} more"] if len(faults) > 10 else []
        raise DiagramError(f'in "{diagram.name}", ' + ";\n".join(faults[:10] + more) + ".")


def sort(
    diagram: Graph, nodes: Collection[Node], needs: Callable[[Node], Sequence[Node]], advice: str
) -> list[Node]:
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(node.number for node in nodes)
    graph.add_edges_from((x.number, node.number) for node in nodes for x in needs(node) if x)
    try:
        # Among blocks that are ready, the oldest goes first: the order reads as it was written.
        return [diagram.nodes[i] for i in nx.lexicographical_topological_sort(graph)]
    except nx.NetworkXUnfeasible:
        tangle = next(
            part
            for part in nx.strongly_connected_components(graph)
            if len(part) > 1 or graph.has_edge(*part, *part)
        )
        cycle = [diagram.nodes[edge[0]] for edge in nx.find_cycle(graph.subgraph(tangle))]
        hops = "\n  -> ".join(map(repr, [*cycle, cycle[0]]))
        raise DiagramError(
            f'"{diagram.name}" has an algebraic loop:\n     {hops}\n{advice}'
        ) from None
