"""What a reader takes a diagram's wiring to be: where a signal really starts, and what is wrong."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

import networkx as nx

from cbd.blocks import Broadcast, Constant, Parameter, Product, Reshape, Span, Wire
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.core.schedule import ancestors, needed_at_start, needed_in_step
from cbd.drawing.bodies import Rounds

REWRITTEN = ("(solver)/", "algebraic loop")  # in the paths of what a rewrite adds


class Wiring:
    """Sorts a diagram's nodes into blocks, plain wire, and numbers written where they are used."""

    def __init__(self, graph: Diagram) -> None:
        self.graph = graph
        self.loops = algebraic_loops(graph)
        self.starts: dict[Node, Node] = {}  # of each Wire block that is just wire
        self.names: dict[Node, list[str]] = defaultdict(list)  # of each signal, by its start
        for node in graph.nodes:
            self._follow(node)
        for node in graph.names.values():
            self.names[self.start(node)].append(node.label)
        self.outputs = {name: self.start(node) for name, node in graph.outputs.items()}
        self.output_names = {node: name for name, node in reversed(self.outputs.items())}
        self.literals = self._literals()
        self.gains = self._gains()
        absorbed = {*self.starts, *self.literals, *self.gains.values()}
        absorbed |= {*self._spares(), *graph.inputs.values()}
        self.blocks = [node for node in graph.nodes if node not in absorbed]

    def start(self, node: Node) -> Node:
        return self.starts.get(node, node)

    def sources(self, node: Node) -> list[Node | None]:
        return [source and self.start(source) for source in node.inputs]

    def is_looped(self, source: Node, reader: Node) -> bool:
        return any(source in loop and loop[source] == loop.get(reader) for loop in self.loops)

    def is_faulty(self, node: Node) -> bool:
        return None in node.inputs or any(node in loop for loop in self.loops)

    def _follow(self, node: Node) -> None:
        passed = []
        while node not in self.starts and self._is_plain_wire(node):
            passed.append(node)
            node = node.inputs[0]
        self.starts.update(dict.fromkeys(passed, self.start(node)))

    def _is_plain_wire(self, node: Node) -> bool:
        """A sub-diagram's port is not, since its name belongs inside. Nor is a ring of wires."""
        if not is_wire(node) or is_port(node):
            return False
        return not (self.is_faulty(node) and node.inputs[0].number >= node.number)

    def _literals(self) -> dict[Node, Node]:
        """Unnamed constants, alone or filling an array, and shares of a solver's step h."""
        literals: dict[Node, Node] = {}
        outputs = set(self.outputs.values())
        for node in self.graph.nodes:
            if node in self.names or node in outputs:
                continue
            if isinstance(node.block, Constant):
                literals[node] = node
            elif isinstance(node.block, Broadcast | Reshape):
                constant = literals.get(node.inputs[0])
                if constant and not constant.shape:
                    literals[node] = constant
            elif isinstance(node.block, Span):
                literals[node] = replace(node, name="h")
            elif node.block == Product() and all(x in literals for x in node.inputs):
                h, share = node.inputs
                if isinstance(h.block, Span) and isinstance(share.block, Constant):
                    top, bottom = (
                        Fraction(float(share.block.value)).limit_denominator().as_integer_ratio()
                    )
                    literals[node] = replace(node, name=f"{top if top != 1 else ''}h/{bottom}")
        return literals

    def _gains(self) -> dict[Node, Node]:
        """Each product with a literal, or with a parameter that is only ever a factor."""
        factors = {}
        for node in self.graph.nodes:
            if node.block == Product():
                for x in filter(None, self.sources(node)):
                    if x in self.literals or isinstance(x.block, Parameter):
                        factors[node] = x
                        break
        uses = Counter(self.start(x) for x, n, _ in self.graph.wires() if n not in self.starts)
        uses.update(self.outputs.values())
        uses.subtract(factors.values())
        return {node: x for node, x in factors.items() if x in self.literals or not uses[x]}

    def _spares(self) -> set[Node]:
        """What a rewrite left behind unused, which would only distract."""
        graph = self.graph
        made = {g for g in graph.groups.values() if any(word in g.prefix for word in REWRITTEN)}
        own = [n for n in graph.nodes if n.group not in made and not isinstance(n.block, Rounds)]
        return set(graph.nodes) - ancestors([*own, *graph.outputs.values()])


def is_wire(node: Node) -> bool:
    """A Sample and its like are made from Wire, but they do something."""
    return type(node.block) is Wire and node.inputs[0] is not None


def is_port(node: Node) -> bool:
    return node.group.inputs.get(node.label) is node


def algebraic_loops(graph: Diagram) -> list[dict[Node, int]]:
    """For a step and for the start: each node that waits for itself, with its loop's number."""
    loops = []
    for needs in (needed_in_step, needed_at_start):
        wires = [(x, node) for node in graph.nodes for x in needs(node) if x]
        if any(x.number >= node.number for x, node in wires):  # or else none can close a loop
            waits = nx.DiGraph(wires)
            parts = enumerate(nx.strongly_connected_components(waits))
            loop = {n: i for i, p in parts for n in p if len(p) > 1 or waits.has_edge(n, n)}
            loops += [loop] if loop else []
    return loops
