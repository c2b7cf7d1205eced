"""Changing blocks that are placed already. Rewrites and commands edit nodes only through this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from cbd.blocks import Block, Shape, Wire
from cbd.build.shapes import ShapedGraph, shape_of
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node, Origin


class EditableGraph(ShapedGraph):
    """An edit keeps the node, and so its name, its number and its readers."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.outputs: dict[str, Node] = {}
        self.derived: dict[Any, Any] = {}  # compiled forms, which every change drops
        self.edits = 0  # the changes to blocks that were complete, which a run may be using

    @property
    def revision(self) -> tuple[int, int]:
        """It differs after any edit, and after any block is added."""
        return self.size, self.edits

    def wire(self, source: Node, target: Node, port: int) -> None:
        super().wire(source, target, port)
        self.derived.clear()

    def rewire(self, target: Node, port: int, source: Node) -> None:
        """Drive a port that is connected already from another source."""
        inputs = list(target.inputs)
        inputs[port] = source
        self.replace(target, target.block, inputs)

    def replace(
        self, node: Node, block: Block, inputs: Sequence[Node | None] | None = None
    ) -> None:
        """Put another block in a node's place. Its readers stay, so it must have the same shape."""
        before = node.block, node.inputs
        node.block = block
        node.inputs = list(node.inputs if inputs is None else inputs)
        try:
            self._require_fit(node)
        except DiagramError:
            node.block, node.inputs = before
            raise
        self._wait(node, node.inputs)
        self._edited()

    def redirect(self, new_sources: Mapping[Node, Node], readers: Iterable[Node]) -> None:
        """Let `readers` and the outputs read other nodes, of the same shapes, in place of some."""
        for reader in readers:
            reader.inputs = [new_sources.get(source, source) for source in reader.inputs]
        self.outputs = {name: new_sources.get(node, node) for name, node in self.outputs.items()}
        self._edited()

    def interpose(self, nodes: Iterable[Node]) -> dict[Node, Node]:
        """Put a Wire between each node and all its readers, to be driven anew."""
        readers = list(self.nodes)
        wires = {}
        for node in nodes:
            with self.on_behalf_of(node):
                wires[node] = self.place(Wire(), [node])
        self.redirect(wires, readers)
        return wires

    def duplicate(
        self, node: Node, block: Block, inputs: Sequence[Node] = (), named: bool = True
    ) -> Node:
        """Place a copy of a node, of this graph or another. Errors in it name the original."""
        with self.coming_from(node.origin):
            copy = self.place(block, inputs, node.path if node.name and named else None)
        copy.shape = node.shape
        copy.role = node.role
        self.adopt([copy], node)
        return copy

    def borrow(
        self, node: Node, group: Group, name: str | None, block: Block | None = None
    ) -> Node:
        """Place a copy of another graph's node under the same number, with its ports open.

        A graph of such copies is for showing a part of the other, and not for running.
        """
        block = block or node.block
        ports = [None] * len(block.ports)
        copy = Node(block, ports, name, group, node.number, node.origin, node.shape, node.role)
        self._nodes.append(copy)
        if name:
            self._names[copy.path] = copy
        return copy

    def move(self, node: Node, group: Group) -> None:
        """Put a node into another group, which changes its path."""
        if node.name:
            self.require_free(node.name, group)
            self._names[group.prefix + node.name] = self._names.pop(node.path)
        node.group = group
        self.derived.clear()

    def set_ports(
        self, group: Group, inputs: Mapping[str, Node], outputs: Mapping[str, Node]
    ) -> None:
        group.inputs = dict(inputs)
        group.outputs = dict(outputs)

    def adopt(self, nodes: Iterable[Node], original: Node) -> None:
        """Let errors in some nodes name the block that they do the work of."""
        for node in nodes:
            node.origin = original.origin
            node.original = original.original or original

    def set_shape(self, nodes: Iterable[Node], shape: Shape) -> None:
        """Declare shapes that cannot be inferred. The caller makes the wires fit them."""
        for node in nodes:
            node.shape = shape
        self._edited()

    def set_role(self, nodes: Iterable[Node], role: str) -> None:
        for node in nodes:
            node.role = role

    def set_origin(self, nodes: Iterable[Node], origin: Origin) -> None:
        for node in nodes:
            node.origin = origin

    def set_outputs(self, outputs: Mapping[str, Node]) -> None:
        self.outputs = dict(outputs)
        self.derived.clear()

    def rename(self, node: Node, name: str) -> None:
        """Name a node that has no name."""
        self.require_free(name, node.group)
        node.name = name
        self._names[node.path] = node
        self.derived.clear()

    def wires(self) -> Iterator[tuple[Node, Node, int]]:
        """Each wire, as its source, its target and the number of the target's port."""
        for node in self.nodes:
            for port, source in enumerate(node.inputs):
                if source is not None:
                    yield source, node, port

    @contextmanager
    def inside(self, group: Group) -> Iterator[Group]:
        """New blocks go into this group."""
        outer = self.scope
        self.scope = group
        try:
            yield group
        finally:
            self.scope = outer

    @contextmanager
    def coming_from(self, origin: Origin) -> Iterator[None]:
        """New blocks, and mistakes, are said to come from this line of a file."""
        outer = self.origin
        self.origin = origin
        try:
            yield
        finally:
            self.origin = outer

    @contextmanager
    def on_behalf_of(self, node: Node) -> Iterator[None]:
        """New blocks take the group and the origin of the one that they serve."""
        with self.inside(node.group), self.coming_from(node.origin):
            yield

    def _require_fit(self, node: Node) -> None:
        ports = len(node.block.ports)
        if len(node.inputs) != ports:
            problem = f"{node} takes {ports} inputs, not {len(node.inputs)}."
            raise DiagramError(problem, block=node.owner.path)
        shape = shape_of(node)
        if None not in (shape, node.shape) and shape != node.shape:
            problem = f"{node} has shape {node.shape}, which an edit cannot make {shape}."
            raise DiagramError(problem, block=node.owner.path)

    def _enter(self, node: Node) -> None:
        super()._enter(node)
        self.derived.clear()

    def _edited(self) -> None:
        self.edits += 1
        self.derived.clear()
