"""A diagram as a reader sees it: where each signal really starts, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from fractions import Fraction

from cbd.blocks import Block, Constant, Parameter, Span
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.core.schedule import ancestors, needed_at_start, needed_in_step, sort
from cbd.drawing.content.groups import given_name, with_parents
from cbd.drawing.content.loops import Condition, Rounds
from cbd.drawing.content.wrappers import find_wrappers, is_port, is_wire


class Wiring:
    """Sorts a diagram's nodes into those that get a symbol, and those that do not.

    Attributes
    ----------
    blocks
        The nodes that get a symbol.
    starts
        For each Wire block that is drawn as plain wire, the node where its signal starts.
    literals
        The numbers that are written where they are used.
    gains
        For each product that is drawn as a triangle, its factor.
    dissolved
        The wrappers that are drawn as the primitive in them. Those in `kept` stay groups.
    """

    def __init__(self, graph: Diagram, kept: Collection[Group] = ()) -> None:
        self.graph = graph
        self.loops = algebraic_loops(graph)
        self.wrappers = find_wrappers(graph, kept)
        self.dissolved = {g for g, inner in self.wrappers.items() if not isinstance(inner, Group)}
        self.starts: dict[Node, Node] = {}  # of each Wire block that is just wire
        for node in graph.nodes:
            self._follow(node)
        self.names: dict[Node, list[str]] = defaultdict(list)  # of each signal, by its start
        for node in graph.names.values():
            if not (node.group in self.dissolved and is_port(node)):
                self.names[self.start(node)].append(node.label)
        self.outputs = {name: self.start(node) for name, node in graph.outputs.items()}
        self.output_names = {node: name for name, node in reversed(self.outputs.items())}
        self.literals = self._literals()
        self.gains = self._gains()
        absorbed = {*self.starts, *self.literals, *self.gains.values()}
        absorbed |= {*self._unused(), *graph.inputs.values()}
        self.blocks = [node for node in graph.nodes if node not in absorbed]

    def start(self, node: Node) -> Node:
        return self.starts.get(node, node)

    def sources(self, node: Node) -> list[Node | None]:
        return [source and self.start(source) for source in node.inputs]

    def wrapper_of(self, node: Node) -> Group | None:
        """The outermost of the dissolved groups that a primitive stands for."""
        wrapper = None
        group: Group | None = node.group
        while group and self.wrappers.get(group) is node:
            wrapper = group
            group = group.parent
        return wrapper

    def group_of(self, node: Node) -> Group:
        """The group that it is seen to be in."""
        group = node.group
        while group.parent and group in self.dissolved:
            group = group.parent
        return group

    def face_of(self, group: Group) -> Group:
        """The group whose icon and settings a box shows: its own, or the one that it wraps."""
        inner = self.wrappers.get(group)
        return inner if isinstance(inner, Group) else group

    def name_of(self, node: Node) -> str:
        """A block's name: that of the wrapper that it stands for, or else its own."""
        wrapper = self.wrapper_of(node)
        return (wrapper and given_name(wrapper)) or node.name or ""

    def names_of(self, node: Node) -> list[str]:
        """A signal's names: its block's, and those of the plain wires that carry it."""
        names = [self.name_of(node), *self.names.get(node, [])]
        return [name for name in dict.fromkeys(names) if name]

    def port_names(self, ports: Mapping[str, Node]) -> dict[Node, str]:
        """The names of some of a group's ports, by the start of the signal at each."""
        names = defaultdict(list)
        for name, node in ports.items():
            names[self.start(node)].append(name)
        return {node: ", ".join(each) for node, each in names.items()}

    def is_looped(self, source: Node, reader: Node) -> bool:
        """Whether the wire between two blocks is part of an algebraic loop."""
        return any(source in loop and loop[source] == loop.get(reader) for loop in self.loops)

    def is_faulty(self, node: Node) -> bool:
        """Whether it has an open port, or is in an algebraic loop."""
        return None in node.inputs or any(node in loop for loop in self.loops)

    def _follow(self, node: Node) -> None:
        """Walk upstream through plain wire, and note where the signal starts."""
        passed = []
        while node not in self.starts and self._is_plain_wire(node):
            passed.append(node)
            node = node.inputs[0]
        self.starts.update(dict.fromkeys(passed, self.start(node)))

    def _is_plain_wire(self, node: Node) -> bool:
        """Whether it is drawn as wire. A sub-diagram's named port is not, nor a ring of Wires."""
        if not is_wire(node):
            return False
        if node.name and is_port(node) and node.group not in self.dissolved:
            return False
        source = node.inputs[0]
        closes_ring = self.is_faulty(node) and is_wire(source) and source.number >= node.number
        return not closes_ring

    def _literals(self) -> dict[Node, Node]:
        """Unnamed constants, alone or filling an array, and fractions of a solver's step h."""
        literals: dict[Node, Node] = {}
        outputs = set(self.outputs.values())
        for node in self.graph.nodes:
            if node in self.names or node in outputs or self.name_of(node):
                continue
            if isinstance(node.block, Constant):
                literals[node] = node
            elif isinstance(node.block, Span):
                literals[node] = replace(node, name=node.block.symbol)
            elif node.inputs and all(x in literals for x in node.inputs):
                first, *others = node.inputs
                if icon_of(node.block) == "diamond" and not literals[first].shape:
                    literals[node] = literals[first]
                elif is_product(node) and (name := fraction_of_step(first, *others)):
                    literals[node] = replace(node, name=name)
        return literals

    def _gains(self) -> dict[Node, Node]:
        """Each product with a literal, or with a parameter that is only ever a factor."""
        factors = {}
        for node in filter(is_product, self.graph.nodes):
            for source in filter(None, self.sources(node)):
                if source in self.literals or isinstance(source.block, Parameter):
                    factors[node] = source
                    break
        other_uses = Counter(self.outputs.values())
        for source, reader, _ in self.graph.wires():
            if reader not in self.starts:
                other_uses[self.start(source)] += 1
        other_uses.subtract(factors.values())
        return {node: x for node, x in factors.items() if x in self.literals or not other_uses[x]}

    def _unused(self) -> set[Node]:
        """What a rewrite left behind unused, which would only distract."""
        graph = self.graph
        generated = set()
        for group in graph.groups.values():
            if group.generated or group.parent in generated:
                generated.add(group)
        own = [x for x in graph.nodes if x.group not in generated and type(x.block) is not Rounds]
        used = ancestors([*own, *graph.outputs.values()])
        groups = with_parents({node.group for node in used})
        conditions = [x for x in graph.nodes if type(x.block) is Condition and x.group in groups]
        return set(graph.nodes) - used - ancestors(conditions)


def icon_of(block: Block) -> str:
    """The name of a primitive's icon. A symbol wins, since the icon may be only inherited."""
    return "" if block.symbol else block.icon


def is_product(node: Node) -> bool:
    """Whether it is a product of exactly two factors."""
    return icon_of(node.block) == "product" and len(node.inputs) == 2


def fraction_of_step(step: Node, factor: Node) -> str:
    """A name such as 2h/3, if these are the solver's step and a number."""
    if not (isinstance(step.block, Span) and isinstance(factor.block, Constant)) or factor.shape:
        return ""
    fraction = Fraction(float(factor.block.value)).limit_denominator()
    top = "" if fraction.numerator == 1 else fraction.numerator
    return f"{top}{step.block.symbol}/{fraction.denominator}"


def algebraic_loops(graph: Diagram) -> list[dict[Node, int]]:
    """For a step and for the start: each node that waits for itself, with its loop's number."""
    phases = []
    for needs in (needed_in_step, needed_at_start):
        _, loops = sort(graph.nodes, needs)
        numbers: dict[Node, int] = {}
        for number, loop in enumerate(loops):
            numbers.update(dict.fromkeys(loop, number))
        if numbers:
            phases.append(numbers)
    return phases
