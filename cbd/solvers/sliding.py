"""A sliding switch shows its mean value, such as the friction that holds a body still."""

from collections.abc import Mapping

from cbd.blocks import Compare, Select
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step, sort
from cbd.rewrite.cones import descendants
from cbd.rewrite.sparsity import laid_over
from cbd.solvers.sampling import sampled_blocks
from cbd.solvers.system import System
from cbd.solvers.vectors import Vector, all_of, finite_or, where
from cbd.solvers.wiring import Wiring


def needing_means(d: Diagram, wiring: Wiring, nodes: set[Node]) -> list[Node]:
    """Those of the nodes that chatter, and cannot make their mean from their inputs' means."""
    flow = wiring.flow
    switches = {x for x in nodes if x in flow.watch.jumping_blocks or isinstance(x.block, Compare)}
    after_switches = descendants(d, switches, lambda node: node.block.feedthrough)
    order = [node for node in sort(nodes, needed_in_step)[0] if node in after_switches]
    copies = [flow.copies[node] for node in order]
    sliders_read = laid_over(copies, wiring.switched(copies).pattern)
    a_tick_behind = [copy for node, copy in flow.held.items() if node in flow.changing]
    stale = descendants(flow.model, a_tick_behind)

    chattering: set[Node] = set()
    found = []
    for node, copy in zip(order, copies, strict=True):
        ports = [i for i, source in enumerate(needed_in_step(node)) if source in chattering]
        if ports:
            chattering.add(node)
        if node in switches or (ports and not node.block.is_linear(ports)):
            sliders = max(map(len, sliders_read[copy].flat))  # that one element reads
            if sliders:
                chattering.add(node)
                # `means` adds up each slider's own effect, which misses what two do together.
                if (node in switches or sliders == 1) and copy not in stale:
                    found.append(node)
    return found


class VisibleSliders:
    """The user's blocks that chatter while a switch slides, and that an output or a Delay sees."""

    def __init__(self, d: Diagram, wiring: Wiring) -> None:
        self.d = d
        self.flow = flow = wiring.flow
        self.averaged: list[Node] = []
        self.selects: list[Node] = []
        if not wiring.sliders:
            return
        sampled = [node.inputs[0] for node in sampled_blocks(d) if node.inputs]
        visible = ancestors([*d.outputs.values(), *sampled], needed_in_step)
        flow.share_surfaces(visible)
        self.averaged = needing_means(d, wiring, visible & flow.copies.keys())
        comparisons = {node for node in self.averaged if isinstance(node.block, Compare)}
        self.selects = [  # those that choose among held values, which the flow has a tick late
            node
            for node in sorted(visible.difference(self.averaged), key=by_number)
            if isinstance(node.block, Select) and d.driver_of(node.inputs[0]) in comparisons
        ]

    @property
    def nodes(self) -> list[Node]:
        return [*self.averaged, *self.selects]

    def show(
        self, wires: Mapping[Node, Node], system: System, t: Signal, x: Vector, begun: Signal
    ) -> None:
        """Drive the Wire that stands between each of the nodes and its readers."""
        d = self.d
        if not self.averaged:
            return
        context = system.context
        on_surface = context.sliding | (system.wiring.can_slide & (context.side == 0))
        stuck = all_of(on_surface.any(), begun)
        means = system.means(t, x, [self.flow.copies[node] for node in self.averaged])
        for node, mean in zip(self.averaged, means, strict=True):
            plain = Signal(d, node)
            d.rewire(wires[node], 0, where(stuck, finite_or(mean, plain), plain).node)
        for node in self.selects:
            weight, then, otherwise = (Signal(d, source) for source in node.inputs)
            blend = otherwise + weight * (then - otherwise)
            slides = (weight > 0) & (weight < 1)
            d.rewire(wires[node], 0, where(slides, blend, Signal(d, node)).node)
