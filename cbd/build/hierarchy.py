"""Groups, and one diagram inside another.

A sub-diagram is copied into a group, so that a graph is flat and nothing recurses over it. Copying
a deep nest again at every level would take quadratic time, so such a copy is deferred: only its
ports are made, and the rest follows, once, when somebody looks inside.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, TypeVar

from cbd.blocks import Block, Wire
from cbd.build.editing import EditableGraph
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.core.schedule import by_number

G = TypeVar("G", bound="NestedGraph")
DEEP = 8  # levels of groups, from which a copy is deferred
GENERATED = re.compile(r"(.*/)?[A-Z][A-Za-z]+#\d+")


class Graft(NamedTuple):
    """A copy of `source` into `group`, whose blocks are numbered from `first`."""

    source: "NestedGraph"
    group: Group
    first: int
    made: dict[Node, Node]  # the copies that exist already, by their originals


class Condition(NamedTuple):
    """Something about some nodes that can be judged only once every wire is there."""

    require: Callable[..., None]
    nodes: Sequence[Node]


class NestedGraph(EditableGraph):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.conditions: list[Condition] = []
        self._groups: dict[str, Group] = {}
        self._instances: dict[str, int] = {}  # the last number used for each kind of box
        self._deferred: list[Graft] = []

    @property
    def nodes(self) -> list[Node]:
        self._copy_deferred()
        return self._nodes

    @property
    def names(self) -> dict[str, Node]:
        """The blocks that have names, by path."""
        self._copy_deferred()
        return self._names

    @property
    def groups(self) -> dict[str, Group]:
        """By path, each after its parent."""
        self._copy_deferred()
        return self._groups

    def inputs_of(self, node: Node) -> list[Any]:
        """A node's inputs, for whoever follows wires while the diagram is being built."""
        if len(node.inputs) < len(node.block.ports):  # the output of a deferred copy
            self._copy_deferred()
        return node.inputs

    def driver_of(self, node: Node) -> Node:
        """The block that a node's value comes from, through any ports and names."""
        seen = set()
        while type(node.block) is Wire and self.inputs_of(node)[0] and node not in seen:
            seen.add(node)
            node = node.inputs[0]
        return node

    def wire(self, source: Node, target: Node, port: int) -> None:
        self.inputs_of(target)  # which gives it its ports, if its copy was deferred
        super().wire(source, target, port)

    def lookup(self, path: str) -> Node | Group | None:
        """A name is looked for in the current group first, and then from the top."""
        if "/" in path:
            self._copy_deferred()
        for full in (self.scope.prefix + path, path):
            if found := self._names.get(full) or self._groups.get(full):
                return found
        if GENERATED.fullmatch(path):  # a block with no name is known by its number
            number = int(path.rpartition("#")[2])
            if number < self.size and self.nodes[number].path == path:
                return self.nodes[number]
        return None

    def known(self) -> Iterable[str]:
        """The names to suggest in an error."""
        return dict.fromkeys([*self.names, *self.groups, *self.outputs])

    def require_free(self, name: str, group: Group) -> None:
        self._require_unused(name, group)
        if GENERATED.fullmatch(name):
            raise DiagramError(f'names such as "{name}" are kept for blocks that have none.')

    def new_group(self, name: str, parent: Group, kind: str = "", **traits: Any) -> Group:
        """`traits` are the other fields of a Group."""
        self._require_unused(name, parent)
        group = Group(name, parent, kind, **traits)
        self._groups[group.path] = group
        return group

    @contextmanager
    def group(self, name: str, **traits: Any) -> Iterator[None]:
        """Put the blocks made in this `with` into a named box. A box may be opened again."""
        path = f"{self.scope.prefix}{name}"
        if path in self._groups or "/" in str(name):
            self._copy_deferred()
        with self.inside(self._groups.get(path) or self.new_group(name, self.scope, **traits)):
            yield

    @contextmanager
    def instance(self, kind: str, **traits: Any) -> Iterator[Group]:
        """Open a new box named `kind`, then `kind#2`, and so on."""
        prefix = self.scope.prefix
        for number in count(self._instances.get(prefix + kind, 1)):
            name = kind if number == 1 else f"{kind}#{number}"
            if prefix + name not in self._groups and prefix + name not in self._names:
                break
        self._instances[prefix + kind] = number
        with self.inside(self.new_group(name, self.scope, kind, **traits)) as group:
            yield group

    def copy_into(self, twin: G) -> G:
        """Fill an empty graph with the same diagram. Each block keeps its number."""
        twin.size = self.size
        copies = twin._copy_blocks(Graft(self, twin.root, 0, {}))
        twin.outputs = {name: copies[node] for name, node in self.outputs.items()}
        return twin

    def graft(self, other: "NestedGraph", ports: Mapping[Node, Block]) -> dict[Node, Node]:
        """Copy `other` into the current group, with other blocks for the sources in `ports`.

        Returns the copies of those sources and of its outputs.
        """
        first = self.size
        self.size += other.size
        self.derived.clear()
        made = {}
        for node in dict.fromkeys([*ports, *other.outputs.values()]):
            made[node] = self._copy(node, self.scope, first)
        for node, block in ports.items():
            made[node].block = block
            made[node].inputs = [None] * len(block.ports)
        self._nodes += sorted(made.values(), key=by_number)
        if any(group.depth >= DEEP for group in other._groups.values()):
            snapshot = other.copy_into(NestedGraph(other.name))  # later edits must not reach it
            numbered = {node.number: node for node in snapshot._nodes}
            twins = {numbered[node.number]: copy for node, copy in made.items()}
            self._deferred.append(Graft(snapshot, self.scope, first, twins))
        else:
            self._copy_blocks(Graft(other, self.scope, first, made))
            start = len(self._nodes) - len(other._nodes)
            self._nodes[start:] = sorted(self._nodes[start:], key=by_number)
        return made

    def _copy_deferred(self) -> None:
        """Make the copies that were deferred."""
        if not self._deferred:
            return
        while self._deferred:
            self._copy_blocks(self._deferred.pop())
        self._nodes.sort(key=by_number)
        self._names = dict(sorted(self._names.items(), key=lambda item: item[1].number))

    def _copy_blocks(self, graft: Graft) -> dict[Node, Node]:
        """Copy what the source holds. What it has deferred is deferred here too."""
        source = graft.source
        groups = {source.root: graft.group}
        for group in source._groups.values():
            assert group.parent is not None
            self._require_unclaimed(groups[group.parent].prefix + group.name)
            groups[group] = replace(group, parent=groups[group.parent])
            self._groups[groups[group].path] = groups[group]

        copies = dict(graft.made)
        for node in source._nodes:
            if node in copies:
                copies[node].group = groups[node.group]
            else:
                copies[node] = self._copy(node, groups[node.group], graft.first)
                self._nodes.append(copies[node])
        for node, copy in copies.items():
            if node.inputs:
                copy.inputs = [copies.get(x) for x in node.inputs]
                self._wait(copy, copy.inputs)
        for node in source._names.values():
            self._require_unclaimed(copies[node].path)
            self._names[copies[node].path] = copies[node]
        for group in source._groups.values():
            groups[group].inputs = {port: copies[x] for port, x in group.inputs.items()}
            groups[group].outputs = {port: copies[x] for port, x in group.outputs.items()}

        for require, nodes in source.conditions:
            self.conditions.append(Condition(require, [copies[node] for node in nodes]))
        for inner, group, first, made in source._deferred:
            made = {node: copies[copy] for node, copy in made.items()}
            self._deferred.append(Graft(inner, groups[group], graft.first + first, made))
        return copies

    def _copy(self, node: Node, group: Group, first: int) -> Node:
        """A node without its wires."""
        number = first + node.number
        details = (node.origin, node.shape, node.role, node.original)
        return Node(node.block, [], node.name, group, number, *details)

    def _require_unused(self, name: str, group: Group) -> None:
        if isinstance(name, str) and "/" in name:
            self._copy_deferred()
        super().require_free(name, group)
        self._require_unclaimed(group.prefix + name)

    def _require_unclaimed(self, path: str) -> None:
        if owner := self._names.get(path) or self._groups.get(path):
            raise DiagramError(
                f'the name "{path}" ({self.here()}) is taken by {owner}.', block=path
            )
