"""The inside of a folded box, as a diagram of its own. Every block keeps its number."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from cbd.blocks import Input
from cbd.build.diagram import Diagram
from cbd.core.node import Group, Node
from cbd.core.schedule import ancestors
from cbd.drawing.captions import signal_name
from cbd.drawing.folding import lineage, title
from cbd.drawing.view import Item
from cbd.drawing.wiring import Wiring, is_port, is_wire


def excerpt(wiring: Wiring, box: Item, top: Group) -> Diagram:
    """What reaches the box becomes an input, and what leaves it an output."""
    graph = Diagram(title(top))

    def is_inside(node: Node) -> bool:
        enters = node.group is top and is_port(node) and is_wire(node)
        return node in wiring.literals or (top in lineage(node.group) and not enters)

    def sources(node: Node) -> list[Node]:
        return [x for x in wiring.sources(node) if x] if is_inside(node) else []

    groups, copies = {top: graph.root}, {}
    ports = {wiring.start(node): name for name, node in top.inputs.items()}
    for node in sorted(ancestors(box.nodes, sources), key=lambda node: node.number):
        line = lineage(node.group)
        if is_inside(node):
            for group, parent in zip(line[1:], line, strict=False):
                if parent in groups and group not in groups:
                    groups[group] = graph.new_group(group.name, groups[parent], group.kind)
            name = ", ".join(dict.fromkeys(wiring.names.get(node, []))) or None
            copy = replace(node, name=name, group=groups.get(node.group, graph.root))
        else:
            name = unique(ports.get(node) or signal_name(wiring, node), graph.names)
            copy = replace(node, block=Input(node.shape or ()), name=name, group=graph.root)
        copies[node] = copy
        graph.nodes.append(copy)
        if name:
            graph.names[unique(copy.path, graph.names)] = copy

    def copied(ports: dict[str, Node]) -> dict[str, Node]:
        starts = {name: wiring.start(node) for name, node in ports.items()}
        return {name: copies[node] for name, node in starts.items() if node in copies}

    for node, copy in copies.items():
        copy.inputs = [x and copies[x] for x in wiring.sources(node)] if is_inside(node) else []
    for group, twin in list(groups.items())[1:]:
        twin.inputs, twin.outputs = copied(group.inputs), copied(group.outputs)
        twin.settings = group.settings
    for net in box.nets:
        for node in net.nodes:
            name = net.port or wiring.output_names.get(node) or copies[node].name or "out"
            graph.outputs[unique(name, graph.outputs)] = copies[node]
    return graph


def unique(name: str, taken: Collection[str]) -> str:
    return next(x for i in count(1) if (x := name if i == 1 else f"{name} ({i})") not in taken)
