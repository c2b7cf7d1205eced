"""The inside of a folded box, as a diagram of its own. Every block keeps its number."""

from collections.abc import Collection
from itertools import count

from cbd.blocks import Input
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.core.schedule import ancestors, by_number
from cbd.drawing.content.groups import is_generated, lineage, title
from cbd.drawing.content.view import Item
from cbd.drawing.content.wiring import Wiring
from cbd.drawing.content.wrappers import is_port, is_wire
from cbd.drawing.symbols.captions import signal_name


class Subdiagram:
    """Its `graph` has an input for each wire into the box, and an output for each wire out."""

    def __init__(self, wiring: Wiring, box: Item, top: Group) -> None:
        self.wiring = wiring
        self.top = top
        self.graph = Diagram(title(top))
        self.graph.root.generated = is_generated(top)
        self.groups = {top: self.graph.root}
        self.copies: dict[Node, Node] = {}
        self.port_names = {wiring.start(node): name for name, node in top.inputs.items()}

        nodes = sorted(ancestors(box.nodes, self._sources), key=by_number)
        for node in nodes:
            self._copy_groups(node)
        self.taken = set(self.graph.groups)  # paths
        for node in nodes:
            self.copies[node] = self._copy(node)
        for node in filter(self._is_inside, nodes):
            for port, source in enumerate(wiring.sources(node)):
                if source:
                    self.graph.wire(self.copies[source], self.copies[node], port)
        for group, twin in self.groups.items():
            if group is not top:
                self.graph.set_ports(twin, self._copied(group.inputs), self._copied(group.outputs))
        self.graph.set_outputs(self._outputs(box))

    def _is_inside(self, node: Node) -> bool:
        enters = node.group is self.top and is_port(node) and is_wire(node)
        return node in self.wiring.literals or (self.top in lineage(node.group) and not enters)

    def _sources(self, node: Node) -> list[Node]:
        return [x for x in self.wiring.sources(node) if x] if self._is_inside(node) else []

    def _copy_groups(self, node: Node) -> None:
        for group in lineage(node.group):
            if group.parent in self.groups and group not in self.groups:
                self.groups[group] = self.graph.new_group(
                    group.name,
                    self.groups[group.parent],
                    group.kind,
                    is_block=group.is_block,
                    generated=group.generated,
                    icon=group.icon,
                    settings=group.settings,
                )

    def _copy(self, node: Node) -> Node:
        root = self.graph.root
        if not self._is_inside(node):
            name = self.port_names.get(node) or signal_name(self.wiring, node)
            return self.graph.borrow(node, root, self._claim(name, root), Input(node.shape or ()))
        group = self.groups.get(node.group, root)
        name = ", ".join(dict.fromkeys(self.wiring.names.get(node, [])))
        return self.graph.borrow(node, group, self._claim(name, group) if name else None)

    def _claim(self, name: str, group: Group) -> str:
        """A name that is still free in the group."""
        path = unique(group.prefix + name, self.taken)
        self.taken.add(path)
        return path.removeprefix(group.prefix)

    def _copied(self, ports: dict[str, Node]) -> dict[str, Node]:
        starts = {name: self.wiring.start(node) for name, node in ports.items()}
        return {name: self.copies[node] for name, node in starts.items() if node in self.copies}

    def _outputs(self, box: Item) -> dict[str, Node]:
        outputs: dict[str, Node] = {}
        ends = destinations(self.wiring)
        for net in box.nets:
            for node in net.nodes:
                copy = self.copies[node]
                name = net.port or self.wiring.output_names.get(node) or copy.name
                if not name and node in ends:
                    name = f"to {signal_name(self.wiring, ends[node])}"
                outputs[unique(name or "out", outputs)] = copy
        return outputs


def destinations(wiring: Wiring) -> dict[Node, Node]:
    """For each signal that has no name, the nearest one downstream that has."""
    named = [x for x in wiring.blocks if x in wiring.output_names or wiring.names_of(x)]
    found = {node: node for node in named}
    reached = list(named)
    for reader in reached:  # which grow, a block further upstream at a time
        for source in filter(None, wiring.sources(reader)):
            if source not in found:
                found[source] = found[reader]
                reached.append(source)
    return {node: end for node, end in found.items() if node is not end}


def unique(name: str, taken: Collection[str]) -> str:
    """The name itself if it is free, or else with a number."""
    if name not in taken:
        return name
    numbered = (f"{name} ({number})" for number in count(2))
    return next(other for other in numbered if other not in taken)
