"""What a drawing shows: items, the nets that leave them and the links that reach them.

Nothing here says how they look. The `id` of an item or a link is that of its SVG element too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, TypeVar

from cbd.blocks import Adder, Compare, Divide, Event, Math, Product, State, Verdict
from cbd.core.node import Group, Node
from cbd.drawing.folding import Folding, frame_of, lineage, stem, title
from cbd.drawing.wiring import Wiring

T = TypeVar("T")
FEW = 8  # more wires than this, side by side, become one bus


@dataclass(eq=False, repr=False)
class Item:
    """A "block", a "box" of blocks, an "input", an "output", a "literal" or an "open" port."""

    id: str
    kind: str
    frame: Group  # the open group that it lies in
    nodes: list[Node]  # the blocks that it stands for
    name: str = ""
    group: Group | None = None  # that a box is
    setting: Node | None = None  # written on it: a factor, an operand or an initial value
    faulty: bool = False  # a box that hides an open port or an algebraic loop
    links: list[Link] = field(default_factory=list)  # coming in, in the order of its ports
    nets: list[Net] = field(default_factory=list)  # going out

    @property
    def role(self) -> str:
        return role_of(self.nodes)

    @property
    def block(self) -> Any:
        return self.nodes[0].block

    @property
    def is_ordered(self) -> bool:
        """Whether its ports keep their order, which says something only if they have names."""
        return not self.is_junction and any(link.port for link in self.links)

    @property
    def is_junction(self) -> bool:
        """Whether it is a sum or a product of several wires, whose order does not matter."""
        several = self.kind == "block" and len(self.links) > 1
        return several and isinstance(self.block, Adder | Product)


@dataclass(eq=False, repr=False)
class Net:
    """A signal with all its branches or, if it has several nodes, a bus of signals."""

    id: str
    source: Item
    nodes: list[Node]
    name: str = ""
    port: str = ""  # of the box that it leaves
    loose: bool = False  # nothing reads it

    @property
    def role(self) -> str:
        return role_of(self.nodes)


@dataclass(eq=False, repr=False)
class Link:
    """One branch of a net."""

    id: str
    net: Net
    target: Item
    port: str = ""
    tap: str = ""  # the signal that it takes from a bus
    looped: bool = False  # part of an algebraic loop

    @property
    def is_stub(self) -> bool:
        """Whether it comes from no item of the view, but from a label at its port."""
        return self.net.source.kind in ("literal", "open")


class View:
    """A diagram, folded to at most `most` blocks and boxes."""

    def __init__(self, wiring: Wiring, folding: Folding, most: int) -> None:
        self.wiring, self.folding, self.graph = wiring, folding, wiring.graph
        self.ids = {group: f"group{i}" for i, group in enumerate(self.graph.groups.values())}
        members = defaultdict(list)
        for node, home in folding.homes(most).items():
            members[home].append(node)
        body = [self._item(home, nodes) for home, nodes in members.items()]
        self.items = [*self._inputs(any(item.kind == "box" for item in body)), *body]
        self.owners = {node: item for item in self.items for node in item.nodes}
        self.nets = self._nets()
        for item in body:
            (self._wire_box if item.kind == "box" else self._wire_block)(item)
        self._outputs()
        self.links = [link for item in self.items for link in item.links if not link.is_stub]
        for net in set(self.nets.values()) - {link.net for link in self.links}:
            net.loose = not isinstance(net.nodes[0].block, Event | Verdict)  # those act as they are
        self.frames = list(dict.fromkeys(g for item in body for g in lineage(item.frame)[1:]))

    def notes(self, folds: bool = True) -> list[str]:
        """What was folded, and what is wrong."""
        boxes = [item for item in self.items if item.kind == "box"]
        folded = {
            box.group
            for box in boxes
            if folds and box.group and not self.folding.is_familiar(box.group)
        }
        names = []
        for siblings in self.folding.children.values():
            for (shut, _), run in groupby(siblings, lambda g: (g in folded, stem(g.name))):
                names += [span(list(dict.fromkeys(map(title, run))))] if shut else []
        names = list(dict.fromkeys(names))
        names[FEW:] = ["others"] if names[FEW:] else []
        names += [f"{box.name} that do not fit" for box in boxes if not box.group]
        notes = [f"Folded: {', '.join(names)}."] if names else []
        if count := sum(node.inputs.count(None) for node in self.graph.nodes):
            notes.append(f"Ports not connected: {count:,}.")
        return notes + ["It has an algebraic loop."] * bool(self.wiring.loops)

    def _item(self, home: Node | Group, nodes: list[Node]) -> Item:
        if isinstance(home, Node):
            return Item(f"block{home.number}", "block", home.group, nodes, home.name or "")
        box = Item("rest", "box", frame_of(home), nodes, f"{len(nodes):,} more blocks")
        if home is not self.folding.rest:
            box.id, box.name, box.group = self.ids[home], title(home), home
        box.faulty = any(map(self.wiring.is_faulty, nodes))
        return box

    def _inputs(self, folded: bool) -> list[Item]:
        """A terminal for each input or, beside folded boxes, for each long run of them."""
        inputs = list(self.graph.inputs.values())
        families = defaultdict(list)
        for node in inputs:
            families[stem(node.path)].append(node)
        runs = [run for family in families.values() for run in bundled(family, folded)]
        if len(runs) > 4 * FEW:
            runs = [inputs]
        runs.sort(key=lambda run: run[0].number)
        return [
            Item(f"block{run[0].number}", "input", self.graph.root, run, span(labels(run)))
            for run in runs
        ]

    def _nets(self) -> dict[Node, Net]:
        """A net for each signal that leaves its item."""
        leaving = set(self.wiring.outputs.values())
        for node, item in self.owners.items():
            sources = self.wiring.sources(node)
            leaving.update(x for x in sources if x and self.owners.get(x) is not item)
        nets = {}
        for item in self.items:
            runs, ports = [item.nodes], self._ports(item.group.outputs if item.group else {})
            if item.kind == "box":
                runs = bundled([node for node in item.nodes if node in leaving or node in ports])
            for run in runs:
                net = Net(f"net{run[0].number}", item, run)
                if len(run) == 1:
                    net.port = ports.get(run[0], "")
                    names = self.wiring.names.get(run[0], [])
                    if item.group and item.group.outputs:  # a composite's names stay inside
                        names = [name for name in names if name != run[0].name]
                    net.name = ", ".join(dict.fromkeys(names))
                item.nets.append(net)
                nets.update(dict.fromkeys(run, net))
        return nets

    def _ports(self, ports: dict[str, Node]) -> dict[Node, str]:
        names = defaultdict(list)
        for name, node in ports.items():
            names[self.wiring.start(node)].append(name)
        return {node: ", ".join(each) for node, each in names.items()}

    def _wire_block(self, item: Item) -> None:
        (node,) = item.nodes
        ports = list(zip(node.block.ports, self.wiring.sources(node), strict=True))
        if node in self.wiring.gains:
            item.setting = self.wiring.gains[node]
            ports.pop(0 if ports[0][1] is item.setting else 1)
        elif len(ports) == 2 and ports[1][1] in self.wiring.literals:
            if isinstance(node.block, State | Compare | Divide | Math):
                item.setting = ports.pop(1)[1]
        elif node.block == Product() and node.shape and ports[0][1] is ports[1][1]:
            ports.pop(1)  # a square
        item.setting = item.setting and self.wiring.literals.get(item.setting, item.setting)
        for port, source in ports:
            link = self._link(item, source, port)
            link.looped = bool(source and self.wiring.is_looped(source, node))
            if source and len(link.net.nodes) > 1:
                link.tap = source.name or ""

    def _wire_box(self, box: Item) -> None:
        """One link for each net that the blocks inside read, and for each declared port."""
        ports = self._ports(box.group.inputs if box.group else {})
        links: dict[Net | Node, Link] = {}
        for node in box.nodes:
            for source in self.wiring.sources(node):
                port = ports.get(node) or (ports.get(source, "") if source else "")
                outside = source in self.nets and self.nets[source].source is not box
                if not outside and not (port and source not in self.owners):
                    continue
                key = self.nets.get(source, source) if source else node
                if key not in links:
                    links[key] = self._link(box, source, port)
                links[key].looped |= bool(source and self.wiring.is_looped(source, node))
        order = {name: place for place, name in enumerate(ports.values())}
        box.links.sort(key=lambda link: order.get(link.port, len(order)))

    def _outputs(self) -> None:
        """A terminal for each output, or for each long run of them on one net."""
        sources, families = self.wiring.outputs, defaultdict(list)
        for place, (name, node) in enumerate(sources.items()):
            families[self.nets[node]].append((place, name))
        for run in sorted(run for family in families.values() for run in bundled(family)):
            names = [name for _, name in run]
            nodes = [sources[name] for name in names]
            item = Item(f"output{run[0][0]}", "output", self.graph.root, nodes, span(names))
            self.items.append(item)
            net = self._link(item, nodes[0], "").net
            net.name = "" if net.name == item.name else net.name

    def _link(self, target: Item, source: Node | None, port: str) -> Link:
        """Link `source` to the next port. A literal, or the lack of a source, makes a stub."""
        name = f"{target.id}-{len(target.links)}"
        net = self.nets.get(source) if source else None
        if net is None:
            nodes = [self.wiring.literals.get(source, source)] if source else []
            stub = Item(f"{name}-stub", "literal" if source else "open", target.frame, nodes, port)
            net = Net(f"{name}-net", stub, nodes)
            stub.nets.append(net)
        target.links.append(Link(f"{name}-link", net, target, port))
        return target.links[-1]


def bundled(family: list[T], allowed: bool = True) -> list[list[T]]:
    return [family] if allowed and len(family) > FEW else [[member] for member in family]


def labels(nodes: Sequence[Node]) -> list[str]:
    return [node.label for node in nodes]


def span(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) < 3 else f"{names[0]} … {names[-1]}"


def role_of(nodes: Sequence[Node]) -> str:
    roles = {node.role for node in nodes}
    return roles.pop() if len(roles) == 1 else ""
