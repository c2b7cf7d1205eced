"""A diagram as data: placed blocks, their wires and their groups."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

from cbd.blocks import Block, Input, Parameter, Shape, Wire
from cbd.core.errors import DiagramError

MOST_AXES, MOST_ELEMENTS = 16, 2**31
MOST_PASSES = 1000
GENERATED = re.compile(r"(.*/)?[A-Z][A-Za-z]+#\d+")


@dataclass(eq=False, repr=False)
class Group:
    """A box around blocks. It changes their names and their drawing, and nothing that they do."""

    name: str = ""
    parent: Group | None = None
    kind: str = ""  # the sub-diagram or composite block that it is an instance of
    inputs: dict[str, Node] = field(default_factory=dict)
    outputs: dict[str, Node] = field(default_factory=dict)
    gradient: Callable[..., Any] | None = None
    settings: dict[str, float] = field(default_factory=dict)  # arguments given as plain numbers

    def __post_init__(self) -> None:
        self.prefix: str = f"{self.parent.prefix}{self.name}/" if self.parent else ""

    def __reduce__(self) -> tuple[Any, ...]:
        return Group, (self.name, self.parent, self.kind, {}, {}, self.gradient, self.settings)

    @property
    def path(self) -> str:
        return self.prefix[:-1]


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A block placed in a diagram. `inputs` holds the node that drives each of its ports."""

    block: Block
    inputs: list[Any]  # of Node, with None at a port that is not connected yet
    name: str | None
    group: Group
    number: int
    origin: tuple[str, int]
    shape: Any = None  # a Shape, or None until the inputs' shapes are known
    role: str = ""  # for drawings: "weight" or "backward"

    def __reduce__(self) -> tuple[Any, ...]:
        rest = self.name, self.group, self.number, self.origin, self.shape, self.role
        return Node, (self.block, [], *rest)  # the graph restores the wires

    @property
    def label(self) -> str:
        return self.name or f"{self.block.kind}#{self.number}"

    @property
    def path(self) -> str:
        return self.group.prefix + self.label

    @property
    def driver(self) -> Node:
        """The block that its value comes from, through any ports and names."""
        node, seen = self, set()
        while type(node.block) is Wire and node.inputs[0] and node not in seen:
            seen.add(node)
            node = node.inputs[0]
        return node

    def __repr__(self) -> str:
        file, line = self.origin
        name = self.path if self.name else self.group.path
        title = f' {"" if self.name else "in "}"{name}"' if name else ""
        return f"{self.block.kind}{title} ({Path(file).name}:{line})"


def caller() -> tuple[str, int]:
    """The file and line from which the engine was called."""
    frame = sys._getframe(1)
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith("cbd.") or module.startswith("cbd.models"):
            break
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def ancestors(
    roots: Iterable[Node], inputs: Callable[[Node], Iterable[Node]] = lambda node: node.inputs
) -> set[Node]:
    """The roots and every node that they depend on."""
    found, pending = set(), list(roots)
    while pending:
        node = pending.pop()
        if node is not None and node not in found:
            found.add(node)
            pending += inputs(node)
    return found


class Graph:
    """Keeps names unique and shapes consistent as blocks are placed and wired in any order."""

    depth = 0  # how many Loop bodies it lies within, while a rewrite is building them

    def __init__(self, name: str = "diagram") -> None:
        self.name = name
        self.nodes: list[Node] = []
        self.names: dict[str, Node] = {}
        self.groups: dict[str, Group] = {}
        self.outputs: dict[str, Node] = {}
        self.scope = self.root = Group()  # new blocks go into `scope`
        self.derived: dict[Any, Any] = {}  # compiled forms, dropped at every edit
        self._waiting: dict[Node, list[Node]] = {}  # for a node's shape

    def __getstate__(self) -> dict[str, Any]:
        """Wires go into a pickle as numbers, or a long chain of blocks would overflow the stack."""
        wiring = [[source and source.number for source in node.inputs] for node in self.nodes]
        ports = [(group.inputs, group.outputs) for group in self.groups.values()]
        return vars(self) | {"derived": {}, "wiring": wiring, "ports": ports}

    def __setstate__(self, state: dict[str, Any]) -> None:
        wiring, ports = state.pop("wiring"), state.pop("ports")
        vars(self).update(state)
        for node, numbers in zip(self.nodes, wiring, strict=True):
            node.inputs = [None if number is None else self.nodes[number] for number in numbers]
        for group, (inputs, outputs) in zip(self.groups.values(), ports, strict=True):
            group.inputs, group.outputs = inputs, outputs

    @property
    def inputs(self) -> dict[str, Node]:
        return {path: node for path, node in self.names.items() if isinstance(node.block, Input)}

    @property
    def parameters(self) -> dict[str, Node]:
        return {path: n for path, n in self.names.items() if isinstance(n.block, Parameter)}

    def place(
        self, block: Block, inputs: Sequence[Node | None] = (), name: str | None = None
    ) -> Node:
        """Add a block. Ports beyond `inputs` are left to be wired."""
        open_ports = len(block.ports) - len(inputs)
        wires = [*inputs, *[None] * open_ports]
        node = Node(block, wires, name, self.scope, len(self.nodes), caller())
        if open_ports < 0:
            raise DiagramError(f"{node} takes {len(block.ports)} inputs, not {len(inputs)}.")
        if name is not None:
            self.require_free(name, self.scope)
        self._infer(node)
        self._enter(node)
        self._wait(node, inputs)
        return node

    def wire(self, source: Node, target: Node, port: int) -> None:
        if target.inputs[port] is not None:
            raise DiagramError(
                f"port {target.block.ports[port]} of {target} is already driven by "
                f"{target.inputs[port]}, so {source} cannot drive it too."
            )
        target.inputs[port] = source
        try:
            self._infer(target)
        except DiagramError:
            target.inputs[port] = None
            raise
        self._wait(target, [source])
        self.derived.clear()

    def rename(self, node: Node, name: str) -> None:
        self.require_free(name, node.group)
        node.name = name
        self.names[node.path] = node
        self.derived.clear()

    def require_free(self, name: str, group: Group, box: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise DiagramError(f"a name must be text, not {name!r}.")
        if not box and GENERATED.fullmatch(name):
            raise DiagramError(f'names such as "{name}" are kept for blocks that have none.')
        path = group.prefix + name
        if path in self.names or path in self.groups:
            file, line = caller()
            owner = self.names.get(path, "a group")
            raise DiagramError(f'the name "{path}" ({Path(file).name}:{line}) is taken by {owner}.')

    def new_group(self, name: str, parent: Group, kind: str = "") -> Group:
        self.require_free(name, parent, box=True)
        group = Group(name, parent, kind)
        self.groups[group.path] = group
        return group

    def graft(self, other: Graph, swaps: Mapping[Node, Block]) -> dict[Node, Node]:
        """Copy `other` into the current group, with other blocks for the sources in `swaps`."""
        groups = {other.root: self.scope}
        for group in other.groups.values():
            assert group.parent is not None
            groups[group] = self.new_group(group.name, groups[group.parent], group.kind)
        copies = {}
        for node in other.nodes:
            block = swaps.get(node, node.block)
            copies[node] = Node(
                block, [], node.name, groups[node.group], len(self.nodes), node.origin,
                node.shape, node.role,
            )  # fmt: skip
            self._enter(copies[node])
        for node, copy in copies.items():
            copy.inputs = [copies.get(x) for x in node.inputs] or [None] * len(copy.block.ports)
            self._wait(copy, copy.inputs)
        for group in other.groups.values():
            groups[group].inputs = {port: copies[n] for port, n in group.inputs.items()}
            groups[group].outputs = {port: copies[n] for port, n in group.outputs.items()}
            groups[group].gradient, groups[group].settings = group.gradient, group.settings
        return copies

    @contextmanager
    def on_behalf_of(self, node: Node) -> Iterator[None]:
        """For rewrites: new blocks take the group and the source line of the one they serve."""
        first, outer, self.scope = len(self.nodes), self.scope, node.group
        try:
            yield
        finally:
            self.scope = outer
        for new in self.nodes[first:]:
            new.origin = node.origin

    def interpose(self, nodes: Iterable[Node]) -> dict[Node, Node]:
        """For rewrites: put a Wire between each node and all its readers, to be driven anew."""
        readers, wires = list(self.nodes), {}
        for node in nodes:
            with self.on_behalf_of(node):
                wires[node] = self.place(Wire(), [node])
        for reader in readers:
            reader.inputs = [wires.get(source, source) for source in reader.inputs]
        self.outputs = {name: wires.get(node, node) for name, node in self.outputs.items()}
        return wires

    def settle_shapes(self) -> None:
        """Around an algebraic loop each shape waits for the next. Start them all as scalars."""
        waiting = [node for node in self.nodes if node.shape is None]
        shapes: dict[Node, Shape] = {}
        for _ in range(len(waiting) and MOST_PASSES):
            before = dict(shapes)
            for node in waiting:
                given = [shapes.get(x, ()) if x.shape is None else x.shape for x in node.inputs]
                with suppress(ValueError):
                    shapes[node] = node.block.declared(given) or node.block.shape(given)
            if shapes == before:
                break
        for node in waiting:
            node.shape = shapes.get(node, ())
        try:
            for node in waiting:
                if shape_of(node) != node.shape:
                    raise DiagramError(
                        f"the shape of {node} is unclear. Use d.unknown in its loop."
                    )
                for reader in self._waiting.get(node, ()):
                    shape_of(reader)
        except DiagramError:
            for node in waiting:
                node.shape = None
            raise

    def wires(self) -> Iterator[tuple[Node, Node, int]]:
        """Each wire, as its source, its target and the number of the target's port."""
        for node in self.nodes:
            for port, source in enumerate(node.inputs):
                if source is not None:
                    yield source, node, port

    def _enter(self, node: Node) -> None:
        self.nodes.append(node)
        if node.name:
            self.names[node.path] = node
        self.derived.clear()

    def _wait(self, node: Node, sources: Iterable[Node | None]) -> None:
        for source in sources:
            if source is not None and source.shape is None:
                self._waiting.setdefault(source, []).append(node)

    def _infer(self, first: Node) -> None:
        """Work out the shape of a node, and then of those that waited for it."""
        pending, settled = [first], []
        try:
            while pending:
                node = pending.pop()
                shape = shape_of(node)
                if node.shape is None and shape is not None:
                    node.shape = shape
                    settled.append(node)
                    pending += self._waiting.get(node, ())
        except DiagramError:
            for node in settled:
                node.shape = None
            raise
        for node in settled:
            self._waiting.pop(node, None)


def shape_of(node: Node) -> Shape | None:
    shapes = [source and source.shape for source in node.inputs]
    if None in shapes:
        return node.block.declared(shapes)
    try:
        shape = node.block.shape(shapes)
        if shape and (len(shape) > MOST_AXES or prod(shape) > MOST_ELEMENTS):
            raise ValueError(f"a signal has at most {MOST_AXES} axes and {MOST_ELEMENTS:,} numbers")
        return shape
    except ValueError as reason:
        if not shapes:
            raise DiagramError(f"{node}: {reason}") from None
        given = [f"{s} at port {port}" for port, s in zip(node.block.ports, shapes, strict=True)]
        raise DiagramError(f"{node} cannot take shape {' and '.join(given)}: {reason}.") from None
