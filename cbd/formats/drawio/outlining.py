"""From a Diagram to the classes that draw it: the way back from `building`.

A diagram is flat, so a wire may cross any number of groups. Each group becomes a class, which gets
a port for every wire that crosses its frame.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain, count
from keyword import iskeyword
from pathlib import Path

from cbd import blocks
from cbd.blocks.stateful import refuse_stateful
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.formats.drawio.blocks import COLLECTORS, sink_outputs
from cbd.formats.drawio.classes import (
    DEEPEST,
    LONGEST_NAME,
    Class,
    Part,
    Port,
    identifier,
    is_setting,
)
from cbd.formats.drawio.expressions import room_for, written
from cbd.formats.drawio.recognising import Piece, from_group, from_primitive, is_literal

RESERVED = ("DELTA_T", "self", "name", "role", "CBD")  # the converter or draw.io reads these
KNOWN_BY_NAME = blocks.Input | blocks.Noise | blocks.Parameter  # so their paths have to stay


@dataclass(eq=False)
class Outline(Class):
    """A class to be written."""

    carried: dict[Port, Node] = field(default_factory=dict)  # the signal that leaves each port


def outlines(d: Diagram) -> list[Outline]:
    """The diagram's own class, and then each different one that it uses."""
    d.order()
    refuse_stateful(d.nodes, "it cannot be drawn")
    return Outliner(d).distinct_classes()


class Outliner:
    """Places every block in its class first, and then follows each wire from its reader back."""

    def __init__(self, d: Diagram) -> None:
        self.d = d
        self.classes = {d.root: Outline(d.name, {}, 0, Path(), "", method=d.method)}
        self.uses: dict[Group, Part] = {}  # the part that each class is in its parent
        self.places: dict[Part, int] = {}  # in the order of placing
        self.drivers: dict[Node, tuple[Group, Port]] = {}  # where each node's signal is drawn
        self.crossings: dict[tuple[Group, Node], str] = {}  # the ports on the way to other classes
        # The wires that are still to be drawn: class, target, signal, and any block on the way.
        self.unwired: list[tuple[Group, Port, Node, str]] = []
        self.hidden: set[Node] = set()  # inside the course's blocks
        self.sinks: dict[str, Node] = {}  # the outputs that loading will make by itself
        self.members: dict[Group, list[Node]] = defaultdict(list)
        self.numbers: dict[tuple[Group, str], count[int]] = defaultdict(lambda: count(1))
        for node in d.nodes:
            for group in around(node.group):
                self.members[group].append(node)
        self.read_outside = {x for x, reader, _ in d.wires() if x.group not in around(reader.group)}
        self.read_outside.update(d.outputs.values())
        for name, node in d.inputs.items():
            self.add_input(d.root, name, node)
            self.drivers[node] = d.root, Port(None, name, drives=True)
        self.add_groups()
        for node in d.nodes:
            if not (node in self.drivers or node in self.hidden or self.is_implied(node)):
                self.add_node(node)
        self.add_wires()
        for drawn in self.classes.values():
            drawn.parts.sort(key=self.places.__getitem__)

    def add_groups(self) -> None:
        for group in self.d.groups.values():
            is_drawn = self.members[group] or group.inputs or group.outputs
            if not is_drawn or group.parent not in self.classes:
                continue
            if not (group.is_block and self.add_block(group)):
                self.add_class(group)

    def add_block(self, group: Group) -> bool:
        """Draw a library block as one block, if the course has it or it is one primitive."""
        assert group.parent
        nodes = self.members[group]
        for piece in chain(from_group(group, nodes), self.lone_primitive(group)):
            wired = [x for x in piece.settings.values() if isinstance(x, Node)]
            if not all(self.is_parameter_of(group.parent, x) for x in wired):
                continue
            at_ports = {*piece.outputs.values(), *piece.inputs.values()}
            if not self.read_outside.intersection(nodes) <= at_ports:
                continue
            is_sink = piece.kind == "ScopeBlock" or piece.kind.endswith(COLLECTORS)
            is_unnamed = group.name == piece.kind or group.name.startswith(f"{group.kind}#")
            name = group.name if is_sink or not is_unnamed else ""
            self.hidden.update(nodes)
            self.add_piece(group.parent, name, piece, group)
            if is_sink:
                self.sinks |= sink_outputs(group.path, piece.outputs or piece.inputs)
            return True
        return False

    def lone_primitive(self, group: Group) -> Iterable[Piece]:
        """The group as one primitive, if it holds only that, its ports and plain numbers."""
        nodes = [x for x in self.members[group] if not is_wire(x)]
        nodes = [x for x in nodes if not is_literal(x)] or nodes
        is_lone = len(nodes) == 1 and list(group.outputs.values()) == nodes
        if is_lone and not isinstance(nodes[0].block, KNOWN_BY_NAME):
            yield from_primitive(nodes[0])

    def add_class(self, group: Group) -> None:
        assert group.parent
        if group.depth >= DEEPEST:
            problem = f"{group} lies too deep to be drawn: classes nest at most {DEEPEST} deep."
            raise DiagramError(problem, block=group.path)
        kind = group.kind or group.name
        self.classes[group] = Outline(kind, {}, 0, Path(), "", is_block=group.is_block)
        self.uses[group] = self.add_part(group.parent, kind, group.name, {}, group)
        for name, node in group.inputs.items():
            if group not in around(node.group):
                name = self.free_port(group, name, "IN")
                self.add_input(group, name, node)
                self.crossings.setdefault((group, node), name)
            elif is_wire(node):  # a port of its own
                self.add_input(group, name, node.inputs[0])
                self.drivers[node] = group, Port(None, name, drives=True)

    def add_input(self, group: Group, name: str, source: Node) -> None:
        drawn = self.classes[group]
        drawn.inputs.setdefault(checked_name(name, f'the input "{name:.40}"'))
        if source.shape:
            drawn.shapes[name] = written(list(source.shape))
        if group.parent:
            self.uses[group].inputs.setdefault(name)
            self.unwired.append((group.parent, Port(self.uses[group], name, False), source, ""))

    def add_output(self, group: Group, name: str, source: Node) -> None:
        self.classes[group].outputs.setdefault(checked_name(name, f'the output "{name:.40}"'))
        self.unwired.append((group, Port(None, name, drives=False), source, ""))
        if group.parent:
            self.uses[group].outputs.setdefault(name)
            if group in around(self.home(source)):
                self.crossings.setdefault((group, source), name)

    def is_parameter(self, node: Node) -> bool:
        """Whether it can be a parameter of its class. Any other is drawn as a named Constant."""
        name = node.name or ""
        fits = name.isascii() and name.isidentifier() and not iskeyword(name) and is_setting(name)
        return (
            type(node.block) is blocks.Parameter
            and not node.shape
            and fits
            and name not in RESERVED
        )

    def is_parameter_of(self, group: Group, node: Node) -> bool:
        return node.group is group and self.is_parameter(node)

    def is_implied(self, node: Node) -> bool:
        """A number is drawn only once something reads it, and a wire only if it gives a name."""
        if self.is_parameter(node):
            assert node.name
            self.classes[node.group].settings[node.name] = written(node.block.compute())
            return True
        return is_literal(node) or self.is_transparent(node)

    def is_transparent(self, node: Node) -> bool:
        """Whether it is a Wire that an arrow can skip, since it gives no name and no shape."""
        if not is_wire(node) or node in self.drivers:
            return False
        outputs = node.group.outputs if node.group.parent else self.d.outputs
        is_named = node.name and outputs.get(node.name) is not node
        return node in self.hidden or not (is_named or node.block.declared_shape([None]))

    def add_node(self, node: Node) -> None:
        piece = from_primitive(node)
        name = node.name or ""
        if self.is_parameter(node):
            piece.settings["value"] = node
            name = ""
        elif is_wire(node) and self.is_parameter_of(node.group, node.inputs[0]):
            piece = Piece("ConstantBlock", {"value": node.inputs[0]}, {}, piece.outputs)
        self.add_piece(self.home(node), name, piece, node)

    def add_piece(self, group: Group, name: str, piece: Piece, origin: Node | Group) -> None:
        texts = {key: x if isinstance(x, str) else x.label for key, x in piece.settings.items()}
        part = self.add_part(group, piece.kind, name, texts, origin)
        for port, source in piece.inputs.items():
            part.inputs.setdefault(port)
            target = Port(part, port, drives=False)
            self.unwired.append((group, target, source, piece.before.get(port, "")))
        for port, node in piece.outputs.items():
            if piece.kind != "ScopeBlock":  # which has no output, unless something reads it
                part.outputs.setdefault(port)
            if isinstance(origin, Node) or origin in around(node.group):
                self.drivers.setdefault(node, (group, Port(part, port, drives=True)))

    def add_part(
        self, group: Group, kind: str, name: str, settings: dict[str, str], origin: Node | Group
    ) -> Part:
        for key, text in settings.items():
            if len(text) > (most := room_for(text)):
                raise DiagramError(
                    f"{origin} cannot be drawn: its {key} takes over {most:,} characters.",
                    remedy="Save the diagram as .json, or make the array an input.",
                )
        part = Part(kind, settings, 0, checked_name(name, origin), "")
        self.classes[group].parts.append(part)
        nodes = [origin] if isinstance(origin, Node) else self.members[origin]
        self.places[part] = nodes[0].number if nodes else self.d.size
        return part

    def add_wires(self) -> None:
        for group in self.uses:
            for name, node in group.outputs.items():
                self.add_output(group, name, node)
        for name, node in self.d.outputs.items():
            if self.sinks.get(name) is not node:
                self.add_output(self.d.root, name, node)
        for group, target, node, between in self.unwired:  # which grows, as ports are added
            wires = self.classes[group].wires
            source = self.source(node, group)
            if between:
                extra = self.add_part(group, between, "", {}, node)
                extra.inputs.setdefault("IN1")
                extra.outputs.setdefault("OUT1")
                wires[Port(extra, "IN1", drives=False)] = {source: None}
                source = Port(extra, "OUT1", drives=True)
            wires[target] = {source: None}

    def home(self, node: Node) -> Group:
        """The class that a node is drawn in."""
        if node in self.drivers:
            return self.drivers[node][0]
        return next(group for group in around(node.group) if group in self.classes)

    def source(self, node: Node, group: Group) -> Port:
        """The port that gives a node's signal in the class of `group`. It is added if need be."""
        seen = set()
        while self.home(node) is group and self.is_transparent(node):
            if node in seen:
                raise DiagramError(f"{node} is in a ring of wires.", block=node.owner.path)
            seen.add(node)
            node = node.inputs[0]
        way = around(self.home(node))
        if way[0] is group:
            if node not in self.drivers:
                self.add_node(node)
            port = self.drivers[node][1]
            if port.part:
                port.part.outputs.setdefault(port.name)
        elif group in way:
            inner = way[way.index(group) - 1]
            if (inner, node) not in self.crossings:
                self.add_output(inner, self.free_port(inner, "", "OUT"), node)
            port = Port(self.uses[inner], self.crossings[inner, node], drives=True)
        else:
            if (group, node) not in self.crossings:
                self.crossings[group, node] = self.free_port(group, node.name or "", "IN")
                self.add_input(group, self.crossings[group, node], node)
            port = Port(None, self.crossings[group, node], drives=True)
        self.classes[group].carried[port] = self.d.driver_of(node)
        return port

    def free_port(self, group: Group, wanted: str, stem: str) -> str:
        """A name for a new port: `wanted` if that is free, or else `stem` with a number."""
        drawn = self.classes[group]
        name = wanted
        while (
            not name
            or name in drawn.inputs
            or name in drawn.outputs
            or name in group.outputs
            or group.prefix + name in self.d.names
            or group.prefix + name in self.d.groups
        ):
            name = f"{stem}{next(self.numbers[group, stem])}"
        return name

    def distinct_classes(self) -> list[Outline]:
        """Groups that are alike, but for their parameters' values, share a class."""
        uses = set(self.uses.values())
        taken = {x.kind for drawn in self.classes.values() for x in drawn.parts if x not in uses}
        taken.update(RESERVED)
        top = self.classes[self.d.root]
        give_name(top, taken)
        distinct: dict[Hashable, Outline] = {}
        for group in sorted(self.uses, key=lambda group: -group.depth):
            drawn = self.classes[group]
            first = distinct.setdefault(fingerprint(drawn), drawn)
            if first is drawn:
                give_name(drawn, taken)
            use = self.uses[group]
            use.kind = first.kind
            use.settings = {k: x for k, x in drawn.settings.items() if x != first.settings[k]}
        kept = set(distinct.values())
        return [top, *(drawn for drawn in self.classes.values() if drawn in kept)]


def around(group: Group) -> list[Group]:
    """A group and those that hold it, from the inside out."""
    groups = [group]
    while groups[-1].parent:
        groups.append(groups[-1].parent)
    return groups


def is_wire(node: Node) -> bool:
    return type(node.block) is blocks.Wire


def checked_name(name: str, owner: object) -> str:
    if len(name) >= LONGEST_NAME or name != " ".join(name.split()) or not name.isprintable():
        raise DiagramError(
            f"{owner!s:.100} cannot be drawn under its name.",
            remedy=f"Use under {LONGEST_NAME} printable characters, with single spaces between.",
        )
    return name


def give_name(drawn: Class, taken: set[str]) -> None:
    """The course's converter makes a Python class of it, so its name has to be one."""
    drawn.title = checked_name(drawn.kind, f'the diagram "{drawn.kind}"')
    stem = identifier(drawn.kind)
    names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    drawn.kind = next(name for name in names if name not in taken)
    taken.add(drawn.kind)


def fingerprint(drawn: Class) -> Hashable:
    """A value that two classes share if they differ only in their parameters' defaults."""
    numbers = {part: number for number, part in enumerate(drawn.parts)}

    def places(ports: Collection[Port]) -> Hashable:
        return tuple((numbers[x.part] if x.part else None, x.name) for x in ports)

    parts = [(x.kind, x.name, *x.settings.items()) for x in drawn.parts]
    wires = [places([target, *sources]) for target, sources in drawn.wires.items()]
    frame = drawn.kind, drawn.is_block, tuple(drawn.settings), *drawn.shapes.items()
    return frame, tuple(drawn.inputs), tuple(drawn.outputs), tuple(parts), frozenset(wires)
