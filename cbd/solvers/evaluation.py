"""The flow's blocks, copied into the solver wherever it needs their values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cbd.blocks import Constant
from cbd.build.functions import broadcast_to
from cbd.build.signals import Signal, diagram_of
from cbd.core.node import Node
from cbd.rewrite.tangents import bounds, tangents
from cbd.solvers.flow import Flow
from cbd.solvers.vectors import Vector, is_number


class Evaluation:
    """The flow at one point. Each of its blocks is copied when its value is first asked for."""

    def __init__(self, flow: Flow, inputs: Mapping[Node, Any], title: str) -> None:
        self.flow = flow
        self.inputs = inputs
        self.d = diagram_of(inputs[flow.t])
        self.title = title
        self.group: Any = None
        self.found: dict[Node, Signal] = {}

    def values(self, nodes: Sequence[Node]) -> list[Signal]:
        """The value here of some nodes of the flow's model."""
        self._copy(nodes)
        return [self.found[node] for node in nodes]

    def value(self, node: Node) -> Signal:
        [value] = self.values([node])
        return value

    def gates(self, gates: Iterable[Any]) -> Vector:
        """The value of each signal of the model, or of a plain number in its place."""
        return Vector(x if is_number(x) else self.value(x.node) for x in gates)

    def changes(self, nodes: Sequence[Node], seeds: Mapping[Node, Any]) -> list[Any]:
        """How fast some nodes change, when the inputs in `seeds` change so fast."""
        found = tangents(self._copy(nodes), self.found, nonzero(seeds))
        return [found.get(node, 0.0) for node in nodes]

    def bounds(self, nodes: Sequence[Node], seeds: Mapping[Node, Any], rounding: bool) -> list[Any]:
        """At most how far some nodes are out, when the inputs in `seeds` are out by so much."""
        found = bounds(self._copy(nodes), self.found, nonzero(seeds), rounding)
        return [found.get(node, 0.0) for node in nodes]

    def _copy(self, targets: Iterable[Node]) -> list[Node]:
        d = self.d
        order = self.flow.cone(targets)
        if self.group is None:
            with d.instance(self.title, generated=True) as self.group:
                pass
        with d.inside(self.group):
            for node in order:
                if node in self.found:
                    continue
                if node in self.inputs:
                    self.found[node] = broadcast_to(d.signal_of(self.inputs[node]), node.shape)
                elif isinstance(node.block, Constant):
                    self.found[node] = d.put(node.block)
                else:
                    inputs = [self.found[source].node for source in node.inputs]
                    self.found[node] = Signal(d, d.duplicate(node, node.block, inputs, named=False))
        return order


def nonzero(seeds: Mapping[Node, Any]) -> dict[Node, Any]:
    return {node: seed for node, seed in seeds.items() if not (is_number(seed) and seed == 0)}
