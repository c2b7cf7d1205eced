"""The order in which a diagram's blocks are evaluated."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from cbd.blocks import Integrator, State
from cbd.core.errors import DiagramError, choices
from cbd.core.graph import Graph, Node, ancestors

Needs = Callable[[Node], Sequence[Node]]


def needed_in_step(node: Node) -> Sequence[Node]:
    """A state gives what it remembers, so it waits for nothing. That is what breaks a loop."""
    return () if isinstance(node.block, State) else node.inputs


def needed_at_start(node: Node) -> Sequence[Node]:
    """At the start a state remembers nothing yet, and waits for its initial value."""
    return node.inputs[1:] if isinstance(node.block, State) else node.inputs


def needed_next(node: Node) -> Sequence[Node]:
    """What a block needs in every step or for the next: everything but an initial value."""
    return node.inputs[:1] if isinstance(node.block, State) else node.inputs


@dataclass(repr=False)
class Schedule:
    """Two orders of blocks: `start` finds the initial values, once, and `step` is every step.

    Print it, iterate over the names of a step's blocks, or ask for one's `index`.
    """

    start: list[Node]
    step: list[Node]
    start_loops: list[list[Node]]
    loops: list[list[Node]]  # the algebraic loops of a step; each one's blocks stand together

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
        lines = ["At the start:"] if self.start else []
        lines += listing(self.start, self.start_loops, needed_at_start)
        lines += ["In every step:", *listing(self.step, self.loops, needed_in_step)]
        if states := [node for node in self.step if isinstance(node.block, State)]:
            lines += ["Then, all at once:"]
            for node in states:
                moves = "integrates" if isinstance(node.block, Integrator) else "<-"
                lines.append(f"        {node.path} {moves} {node.inputs[0].path}")
        return "\n".join(lines)


def listing(order: list[Node], loops: list[list[Node]], needs: Needs) -> Iterator[str]:
    firsts, looped = {loop[0] for loop in loops}, {node for loop in loops for node in loop}
    for place, node in enumerate(order):
        if node in firsts:
            yield "        An algebraic loop, solved as one (is a Delay missing?):"
        inputs = ", ".join(source.path for source in needs(node))
        yield f"{place:6}  {'| ' * (node in looped)}{node.path} = {node.block.kind}({inputs})"


def schedule(diagram: Graph) -> Schedule:
    """Order the blocks so that each comes after those that it waits for."""
    require_connected(diagram)
    diagram.settle_shapes()
    states = [node for node in diagram.nodes if isinstance(node.block, State)]
    start, start_loops = sort(diagram, ancestors(states, needed_at_start), needed_at_start)
    step, loops = sort(diagram, diagram.nodes, needed_in_step)
    return Schedule(start, step, start_loops, loops)


def require_connected(diagram: Graph) -> None:
    faults = [
        f"port {port} of {node} is not connected"
        for node in diagram.nodes
        if None in node.inputs
        for port, source in zip(node.block.ports, node.inputs, strict=True)
        if source is None
    ]
    if faults:
        raise DiagramError(f'in "{diagram.name}", ' + ";\n".join(faults) + ".")


def dependencies(nodes: Collection[Node], needs: Needs) -> "nx.DiGraph[int]":
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(sorted(node.number for node in nodes))
    wires = ((x.number, node.number) for node in nodes for x in needs(node) if x)
    graph.add_edges_from(wire for wire in wires if wire[0] in graph)
    return graph


def sort(
    diagram: Graph, nodes: Collection[Node], needs: Needs
) -> tuple[list[Node], list[list[Node]]]:
    """Some blocks in order, and the algebraic loops among them."""
    if all(x.number < node.number for node in nodes for x in needs(node) if x):
        return sorted(nodes, key=lambda node: node.number), []  # as operators build them
    graph = dependencies(nodes, needs)
    with suppress(nx.NetworkXUnfeasible):
        # Among blocks that are ready, the oldest goes first: the order reads as it was written.
        return [diagram.nodes[i] for i in nx.lexicographical_topological_sort(graph)], []
    condensed = nx.condensation(graph)
    members = {part: sorted(condensed.nodes[part]["members"]) for part in condensed}
    order = nx.lexicographical_topological_sort(condensed, key=lambda part: members[part][0])
    parts = [[diagram.nodes[i] for i in members[part]] for part in order]
    loops = [part for part in parts if len(part) > 1 or part[0] in needs(part[0])]
    return [node for part in parts for node in part], loops
