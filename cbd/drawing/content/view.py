"""What a drawing shows: items, the nets that leave them and the links that reach them.

Nothing here says how they look. The `id` of an item or a link is that of its SVG element too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from cbd.blocks import Block, Event, Parameter
from cbd.blocks.arithmetic import Binary
from cbd.core.node import Group, Node
from cbd.drawing.content.folding import Folding
from cbd.drawing.content.groups import lineage, numbers_in, stem, title
from cbd.drawing.content.wiring import Wiring, icon_of, is_product

T = TypeVar("T")
FEW = 8  # more wires than this, side by side, become one bus


@dataclass(eq=False, repr=False)
class Item:
    """One symbol of a drawing.

    Its `kind` is "block", "box" (a folded group), "input" or "output". The label at the end of a
    stub is an item too, of kind "literal" or "open" (a port that is not connected).
    """

    id: str
    kind: str
    frame: Group  # the open group that it lies in
    nodes: list[Node]  # the blocks that it stands for
    name: str = ""
    group: Group | None = None  # for a box, the group that is folded
    face: Group | None = None  # whose icon and settings a box shows
    wrapper: Group | None = None  # the library block that a lone primitive stands for
    setting: Node | None = None  # written on it: a factor, an operand or an initial value
    faulty: bool = False  # a box that hides an open port or an algebraic loop
    links: list[Link] = field(default_factory=list)  # coming in, in the order of its ports
    nets: list[Net] = field(default_factory=list)  # going out

    @property
    def role(self) -> str:
        return role_of(self.nodes)

    @property
    def block(self) -> Block:
        return self.nodes[0].block

    @property
    def icon(self) -> str:
        if self.face:
            return self.face.icon
        return icon_of(self.block) if self.kind == "block" else ""

    @property
    def is_ordered(self) -> bool:
        """Whether its ports must keep their order. They must if they have names."""
        return not self.is_junction and any(link.port for link in self.links)

    @property
    def is_junction(self) -> bool:
        """Whether it is a sum or a product of several wires, whose order does not matter."""
        several = self.kind == "block" and len(self.links) > 1
        return several and self.icon in ("sum", "product")


@dataclass(eq=False, repr=False)
class Net:
    """A signal with all its branches or, if it has several nodes, a bus of signals."""

    id: str
    source: Item
    nodes: list[Node]
    name: str = ""
    port: str = ""  # of the box that it leaves
    is_unread: bool = False  # nothing reads it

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
    tap: str = ""  # written beside it, to say which signal it takes from a bus or a long wire
    looped: bool = False  # part of an algebraic loop

    @property
    def is_stub(self) -> bool:
        """Whether it is only a short wire from a label, such as a literal, to a port."""
        return self.net.source.kind in ("literal", "open")


class View:
    """A diagram, folded to at most `most` blocks and boxes."""

    def __init__(self, folding: Folding, most: int) -> None:
        self.wiring = folding.wiring
        self.folding = folding
        self.graph = folding.graph
        self.ids = {group: f"group{i}" for i, group in enumerate(self.graph.groups.values())}
        members = defaultdict(list)
        for node, unit in folding.representatives(most).items():
            members[unit].append(node)
        body = [self._item(unit, nodes) for unit, nodes in members.items()]
        self.items = [*self._inputs(any(item.kind == "box" for item in body)), *body]
        self.owners = {node: item for item in self.items for node in item.nodes}
        self.nets = self._nets()
        for item in body:
            if item.kind == "box":
                self._wire_box(item)
            else:
                self._wire_block(item)
        self._outputs()
        self.links = [link for item in self.items for link in item.links if not link.is_stub]
        for net in set(self.nets.values()) - {link.net for link in self.links}:
            block = net.nodes[0].block
            acts_by_itself = block.checks or isinstance(block, Event)
            net.is_unread = not acts_by_itself
        self.frames: list[Group] = []  # the open groups, outer ones first
        for item in body:
            self.frames += [x for x in lineage(item.frame)[1:] if x not in self.frames]

    def role_in(self, frame: Group) -> str:
        """The role that all the blocks in an open group share, if they do."""
        items = [item for item in self.items if frame in lineage(item.frame)]
        return role_of([node for item in items for node in item.nodes])

    def notes(self, folds: bool = True) -> list[str]:
        """What was folded, and what is wrong."""
        names = self._folded() if folds else []
        rest = [item for item in self.items if item.kind == "box" and not item.group]
        names += [f"{box.name} that do not fit" for box in rest]
        notes = [f"Folded: {', '.join(names)}."] if names else []
        if count := sum(node.inputs.count(None) for node in self.graph.nodes):
            notes.append(f"Ports not connected: {count:,}.")
        if self.wiring.loops:
            notes.append("It has an algebraic loop.")
        return notes

    def _folded(self) -> list[str]:
        """The first few boxes that a reader may want opened, with a run of numbered ones as one."""
        boxes = [item.group for item in self.items if item.group]
        folded = {group for group in boxes if not self.folding.reads_as_one_block(group)}
        names = []
        for siblings in self.folding.children.values():
            for (is_folded, _), run in groupby(siblings, lambda g: (g in folded, stem(g.name))):
                if is_folded:
                    names.append(name_range(list(dict.fromkeys(map(title, run)))))
        names = list(dict.fromkeys(names))
        return names if len(names) <= FEW else [*names[:FEW], "others"]

    def _item(self, unit: Node | Group, nodes: list[Node]) -> Item:
        wiring = self.wiring
        frame = self.folding.frame_of(unit)
        if isinstance(unit, Node):
            name = wiring.name_of(unit)
            wrapper = wiring.wrapper_of(unit)
            return Item(f"block{unit.number}", "block", frame, nodes, name, wrapper=wrapper)
        faulty = any(map(wiring.is_faulty, nodes))
        if unit is self.folding.rest:
            return Item("rest", "box", frame, nodes, f"{len(nodes):,} more blocks", faulty=faulty)
        face = wiring.face_of(unit)
        return Item(self.ids[unit], "box", frame, nodes, title(unit), unit, face, faulty=faulty)

    def _inputs(self, folded: bool) -> list[Item]:
        """An item for each input. Beside folded boxes, many numbered inputs share one item."""
        inputs = list(self.graph.inputs.values())
        families = defaultdict(list)
        for node in inputs:
            families[stem(node.path)].append(node)
        runs = []
        for family in families.values():
            family.sort(key=lambda node: numbers_in(node.path))  # the order of a picture's pixels
            runs += bundled(family, allowed=folded)
        if len(runs) > 4 * FEW:
            runs = [inputs]
        runs.sort(key=lambda run: run[0].number)
        return [
            Item(f"block{run[0].number}", "input", self.graph.root, run, name_range(labels(run)))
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
            ports = self.wiring.port_names(item.group.outputs if item.group else {})
            runs = [item.nodes]
            if item.kind == "box":
                signals = [node for node in item.nodes if node in leaving or node in ports]
                in_outline = item.frame in self.folding.outline
                runs = [signals] if signals and in_outline else bundled(signals)
            for run in runs:
                first = run[0]
                name = self._net_name(item, first) if len(run) == 1 else ""
                port = ports.get(first, "") if len(run) == 1 else ""
                net = Net(f"net{first.number}", item, run, name, port)
                item.nets.append(net)
                nets.update(dict.fromkeys(run, net))
        return nets

    def _net_name(self, item: Item, node: Node) -> str:
        """A signal's names, except one that is private to a composite or is on an output."""
        names = self.wiring.names_of(node)
        if item.group and item.group.outputs:
            names = [name for name in names if name not in (node.name, self.wiring.name_of(node))]
        name = ", ".join(names)
        return "" if self.wiring.outputs.get(name) is node else name

    def _wire_block(self, item: Item) -> None:
        """A link for each port, except one whose number is written on the symbol instead."""
        [node] = item.nodes
        literals = self.wiring.literals
        sources = self.wiring.sources(node)
        ports = list(zip(node.block.ports, sources, strict=True))
        takes_operand = isinstance(node.block, Binary) or not node.block.feedthrough
        setting = self.wiring.gains.get(node)
        if setting:
            del ports[sources.index(setting)]
        elif takes_operand and len(sources) == 2 and sources[1] in literals:
            _, setting = ports.pop()
        elif is_square(self.wiring, node):
            ports.pop()
        item.setting = setting and literals.get(setting, setting)
        for port, source in ports:
            link = self._link(item, source, port)
            link.looped = bool(source and self.wiring.is_looped(source, node))
            if source and len(link.net.nodes) > 1:
                link.tap = self.wiring.name_of(source)

    def _wire_box(self, box: Item) -> None:
        """One link for each net that the blocks inside read, and for each declared port."""
        ports = self.wiring.port_names(box.group.inputs if box.group else {})
        links: dict[Net | Node, Link] = {}
        for node in box.nodes:
            for source in self.wiring.sources(node):
                port = ports.get(node) or (ports.get(source, "") if source else "")
                is_outside = source in self.nets and self.nets[source].source is not box
                is_stub = (port or self._is_outer_gain(source, box)) and source not in self.owners
                if not (is_outside or is_stub):
                    continue
                key = self.nets.get(source, source) if source else node
                if key not in links:
                    links[key] = self._link(box, source, port)
                links[key].looped |= bool(source and self.wiring.is_looped(source, node))
        order = {name: place for place, name in enumerate(ports.values())}
        box.links.sort(key=lambda link: order.get(link.port, len(order)))

    def _is_outer_gain(self, source: Node | None, box: Item) -> bool:
        """Whether it is a parameter from around the box, which would otherwise show nowhere."""
        if not (source and box.group and isinstance(source.block, Parameter)):
            return False
        return box.group not in lineage(source.group)

    def _outputs(self) -> None:
        """An item for each output. Many outputs from one bus share one item."""
        sources = self.wiring.outputs
        families = defaultdict(list)
        for place, (name, node) in enumerate(sources.items()):
            families[self.nets[node]].append((place, name))
        runs = []
        for family in families.values():
            runs += bundled(family)
        for run in sorted(runs):
            first, _ = run[0]
            names = [name for _, name in run]
            nodes = [sources[name] for name in names]
            item = Item(f"output{first}", "output", self.graph.root, nodes, name_range(names))
            self.items.append(item)
            self._link(item, nodes[0], "")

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


def is_square(wiring: Wiring, node: Node) -> bool:
    """Whether it multiplies an array by itself."""
    sources = wiring.sources(node)
    return is_product(node) and bool(node.shape) and sources[0] is sources[1]


def bundled(family: list[T], allowed: bool = True) -> list[list[T]]:
    """A large family as one bus, or else each member by itself."""
    return [family] if allowed and len(family) > FEW else [[member] for member in family]


def labels(nodes: Sequence[Node]) -> list[str]:
    return [node.label for node in nodes]


def name_range(names: Sequence[str]) -> str:
    """Such as "I1 … I15"."""
    return ", ".join(names) if len(names) < 3 else f"{names[0]} … {names[-1]}"


def role_of(nodes: Sequence[Node]) -> str:
    roles = {node.role for node in nodes}
    return roles.pop() if len(roles) == 1 else ""
