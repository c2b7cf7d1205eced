"""What the wiring of a flow says about it, before any number is known."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from cbd.blocks import Elementwise, Input, Math
from cbd.core.node import Node
from cbd.core.schedule import ancestors
from cbd.lazy import nx
from cbd.rewrite.sparsity import NONE, Pattern, colouring, identity, laid_over, pattern_of
from cbd.solvers.flow import Flow
from cbd.solvers.matrices import Sparsity
from cbd.solvers.relevance import relevance
from cbd.solvers.surfaces import Surface
from cbd.solvers.vectors import Packing, Vector

LIKE_X = {"sin", "tan", "tanh", "sinh", "arcsin", "arctan", "expm1", "log1p"}  # f(x) ~ x near 0


class Wiring:
    """Facts about the states and the surfaces. Most are Vectors of plain numbers, 1 or 0.

    A surface can slide if its side drives the rate of its own signal, as in v' = -sign(v).
    """

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.states = Packing(node.shape for node in flow.x)
        self.surfaces = Packing(surface.g.shape for surface in flow.surfaces)
        self.gs = [surface.g for surface in flow.surfaces]
        self._sides = set(self.side_nodes)
        self.is_stairs = self.marked("is_stairs")
        self.jumps = self.marked("jumps")
        self.has_equality = self.marked("has_equality")
        self.is_turn = self.marked("is_turn")
        self.never_above = self.marked("never_above")
        self.never_below = self.marked("never_below")
        self.is_event = self.marked("is_event")
        self.direction = self.marked("direction")
        self.has_reset = self.marked("has_reset")

        # Which sides each slope reads, and so which sides the rate of each surface does.
        jumping = np.flatnonzero(self.surfaces.to_array(self.jumps)) if self.gs else ()
        reads: Pattern = [NONE] * self.surfaces.size
        if len(jumping) and flow.x:
            sides = [NONE] * self.surfaces.size
            for i in jumping:
                sides[i] = frozenset([int(i)])
            self.pushed = self.pattern(flow.slopes, self.side_nodes, sides)
            reads = self.pattern(self.gs, flow.x, self.pushed)
        self.sliders = frozenset(i for i, sides in enumerate(reads) if i in sides)
        self.reads = [sides & self.sliders for sides in reads]
        self.can_slide = self.truths(self.sliders)
        self.sliders_interact = any(len(self.reads[i]) > 1 for i in self.sliders)

        # Whether each surface, and each feature, matters just now.
        self.surface_gates = relevance(flow, self.side_nodes)
        self.feature_gates: dict[Node, Any] = {}
        for periodic in (False, True):
            nodes = [node for node, x in flow.features.items() if x.periodic == periodic]
            self.feature_gates |= zip(nodes, relevance(flow, nodes, periodic), strict=True)

    @property
    def side_nodes(self) -> list[Node]:
        return [surface.side for surface in self.flow.surfaces]

    def marked(self, trait: str) -> Vector:
        return self.surfaces.pack([getattr(surface, trait) for surface in self.flow.surfaces])

    def of_events(self, per_surface: Vector) -> list[Any]:
        """The elements that belong to the events."""
        parts = self.surfaces.unpack(per_surface)
        return parts[len(parts) - len(self.flow.events) :]

    def truths(self, elements: Iterable[int]) -> Vector:
        """1 for these surfaces, and 0 for the others."""
        truths = np.zeros(self.surfaces.size)
        truths[list(elements)] = 1
        return self.surfaces.from_array(truths)

    def pattern(self, rows: list[Node], inputs: list[Node], seeds: Pattern) -> Pattern:
        """For each element of `rows`, the union of the seeds of the `inputs` that it reads."""
        return pattern_of(self.flow.cone(rows), laid_over(inputs, seeds), rows)

    @cached_property
    def sliding(self) -> list[Sparsity]:
        """How the slopes, and the rates of the surfaces that can slide, depend on those sides."""
        pushed = [sides & self.sliders for sides in self.pushed]
        rates = [x if i in self.sliders else frozenset([i]) for i, x in enumerate(self.reads)]
        colours = colouring([*pushed, *rates], self.surfaces.size)
        return [
            Sparsity(self.states, self.surfaces, pushed, colours),
            Sparsity(self.surfaces, self.surfaces, rates, colours),
        ]

    def switched(self, nodes: list[Node]) -> Sparsity:
        """How some nodes of the model depend on the sides that can slide."""
        own = [frozenset([i]) & self.sliders for i in range(self.surfaces.size)]
        pattern = self.pattern(nodes, self.side_nodes, own)
        rows = Packing(node.shape for node in nodes)
        return Sparsity(rows, self.surfaces, pattern, colouring(pattern, self.surfaces.size))

    @cached_property
    def read_by_switches(self) -> Vector:
        """The sides that can slide, and whose mean another switch, or an event, depends on."""
        gs = []
        for surface in self.flow.surfaces:
            reads_mean = surface.is_event and self.flow.watch.averaged & ancestors([surface.g])
            if surface.jumps or reads_mean:
                gs.append(surface.g)
        return self.truths(NONE.union(*self.switched(gs).pattern))

    @cached_property
    def jacobian(self) -> Sparsity:
        flow = self.flow
        own = identity(self.states.size)
        pattern = self.pattern(flow.slopes, flow.x, own)
        pattern = [row | diagonal for row, diagonal in zip(pattern, own, strict=True)]
        if self.sliders:
            pattern = self._while_sliding(pattern)
        return Sparsity(self.states, self.states, pattern, colouring(pattern, len(pattern)))

    def _while_sliding(self, pattern: Pattern) -> Pattern:
        """A sliding side depends on all that the rates do, of the surfaces that it is tied to."""
        needs = self.pattern(self.gs, self.flow.x, pattern)
        ties = nx.Graph([(i, j) for i in self.sliders for j in self.reads[i]])
        extra: dict[int, frozenset[int]] = {}
        for tied in nx.connected_components(ties):
            extra |= dict.fromkeys(tied, NONE.union(*(needs[i] for i in tied)))
        pushed = self.sliding[0].pattern
        pairs = zip(pattern, pushed, strict=True)
        return [row.union(*(extra[side] for side in sides)) for row, sides in pairs]

    def reads_switch(self, node: Node) -> bool:
        return not self._sides.isdisjoint(ancestors([node]))

    @cached_property
    def is_switched_event(self) -> Vector:
        """The events whose signal comes through a switch, as a comparison does."""
        surfaces = self.flow.surfaces
        return self.surfaces.pack([x.is_event and self.reads_switch(x.g) for x in surfaces])

    @cached_property
    def may_lie_flat(self) -> Vector:
        """All but the events on smooth signals, which stay on their side while they touch 0."""
        return Vector(~self.is_event | self.is_switched_event)

    @cached_property
    def is_bounce(self) -> Vector:
        """The events whose reset changes the rate of their signal, as a bounce does."""
        flow = self.flow
        resets = dict(zip((x for x in flow.surfaces if x.is_event), flow.resets, strict=True))

        def bounces(surface: Surface) -> bool:
            read = ancestors([surface.g])
            driving = ancestors(f for x, f in zip(flow.x, flow.slopes, strict=True) if x in read)
            return any(state in driving for state, _ in resets[surface])

        return self.surfaces.pack([x.is_event and bounces(x) for x in flow.surfaces])

    @cached_property
    def is_multiplicative(self) -> Vector:
        """The states with x' = r x for a rate r that varies. However small, they may grow again."""
        flow = self.flow
        # For each node, the states that it is a multiple of, and whether by a factor that varies.
        factors: dict[Node, dict[Node, bool]] = defaultdict(dict)
        for x in flow.x:
            factors[x][x] = False
        steady = {flow.held[node] for node in flow.held if node not in flow.changing}
        varying: set[Node] = set()
        for node in flow.cone(flow.slopes):
            is_source = isinstance(node.block, Input) and node not in steady
            if is_source or not varying.isdisjoint(node.inputs):
                varying.add(node)
            if node.inputs and isinstance(node.block, Elementwise):
                for state in {state for source in node.inputs for state in factors[source]}:
                    ports = [i for i, source in enumerate(node.inputs) if state in factors[source]]
                    if used := proportional_ports(node, ports):
                        factors[node][state] = any(
                            factors[source][state] if i in used else source in varying
                            for i, source in enumerate(node.inputs)
                        )
        pairs = zip(flow.x, flow.slopes, strict=True)
        return self.states.pack([factors[slope].get(x, False) for x, slope in pairs])


def proportional_ports(node: Node, vanishing: list[int]) -> list[int]:
    """Ports, among those that are 0 with some state, that make the block 0 too."""
    block = node.block
    if isinstance(block, Math):
        is_power_of_it = block.function == "power" and 0 in vanishing
        return vanishing if block.function in LIKE_X or is_power_of_it else []
    for ports in (vanishing, *([port] for port in vanishing)):
        others = set(range(len(node.inputs))) - set(ports)
        if block.is_linear(ports) and not any(block.is_linear([*ports, i]) for i in others):
            return ports
    return []
