"""Keeping shapes consistent, as blocks are placed and wired in any order."""

from collections.abc import Iterable
from contextlib import suppress
from math import prod

from cbd.core.block import Shape
from cbd.core.errors import DiagramError
from cbd.core.graph import Graph
from cbd.core.node import Node

MOST_AXES = 16
MOST_ELEMENTS = 2**31
MOST_PASSES = 1000  # around an algebraic loop


class ShapedGraph(Graph):
    """A shape that does not fit raises at the line that wired it, and leaves no trace."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._waiting: dict[Node, list[Node]] = {}  # the readers of each node of unknown shape

    def wire(self, source: Node, target: Node, port: int) -> None:
        super().wire(source, target, port)
        try:
            self._infer(target)
        except DiagramError:
            target.inputs[port] = None
            raise
        self._wait(target, [source])

    def settle_shapes(self) -> None:
        """Around an algebraic loop each shape waits for the next. Start them all as scalars."""
        unknown = [node for node in self.nodes if node.shape is None]
        guesses = guess_shapes(unknown)
        for node in unknown:
            node.shape = guesses[node]
        try:
            for node in unknown:
                if shape_of(node) != node.shape:
                    problem = f"the shape of {node} is unclear."
                    remedy = "Use d.unknown in its loop."
                    raise DiagramError(problem, remedy=remedy, block=node.owner.path)
                for reader in self._waiting.get(node, ()):
                    shape_of(reader)
        except DiagramError:
            for node in unknown:
                node.shape = None
            raise

    def _enter(self, node: Node) -> None:
        node.shape = shape_of(node)
        super()._enter(node)
        self._wait(node, node.inputs)

    def _wait(self, node: Node, sources: Iterable[Node | None]) -> None:
        for source in sources:
            if source is not None and source.shape is None:
                self._waiting.setdefault(source, []).append(node)

    def _infer(self, first: Node) -> None:
        """Work out the shape of a node, and then of those that waited for it."""
        pending = [first]
        settled = []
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


def guess_shapes(unknown: list[Node]) -> dict[Node, Shape]:
    """Go round and round, until no shape grows any more."""
    shapes: dict[Node, Shape] = dict.fromkeys(unknown, ())
    for _ in range(MOST_PASSES):
        before = dict(shapes)
        for node in unknown:
            given = [shapes.get(source, source.shape) for source in node.inputs]
            with suppress(ValueError):
                shapes[node] = node.block.declared_shape(given) or node.block.shape(given)
        if shapes == before:
            break
    return shapes


def shape_of(node: Node) -> Shape | None:
    """The shape that its inputs give a node, or None if that cannot be told yet."""
    shapes = [source and source.shape for source in node.inputs]
    if None in shapes:
        return node.block.declared_shape(shapes)
    try:
        shape = node.block.shape(shapes)
        if shape:
            require_size(shape)
    except ValueError as reason:
        raise DiagramError(misfit(node, shapes, reason), block=node.owner.path) from None
    return shape


def require_size(shape: Shape) -> None:
    if min(shape) < 1:
        raise ValueError(f"a shape is made of whole numbers above 0, not {shape}")
    if len(shape) > MOST_AXES or prod(shape) > MOST_ELEMENTS:
        raise ValueError(f"a signal has at most {MOST_AXES} axes and {MOST_ELEMENTS:,} numbers")


def misfit(node: Node, shapes: list[Shape], reason: ValueError) -> str:
    if not shapes:
        return f"{node}: {reason}"
    block = node.group.outermost_block
    if block and node not in block.inputs.values():  # the user never saw these ports
        given = list(map(str, shapes))
    else:
        given = [f"{shape} at port {node.port_name(i)}" for i, shape in enumerate(shapes)]
    return f"{node} cannot take shape {' and '.join(given)}: {reason}."
