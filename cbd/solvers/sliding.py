"""A sliding switch shows its mean value, such as the friction that holds a body still."""

from collections.abc import Mapping

from cbd.blocks import Compare, Select
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step, sort
from cbd.solvers.sampling import sampled_blocks
from cbd.solvers.system import System
from cbd.solvers.vectors import Vector, all_of, finite_or, where
from cbd.solvers.wiring import Wiring


class VisibleSliders:
    """The user's blocks that chatter while a switch slides, and that an output or a Delay sees."""

    def __init__(self, d: Diagram, wiring: Wiring) -> None:
        self.d = d
        self.flow = flow = wiring.flow
        self.switches: list[Node] = []
        self.selects: list[Node] = []
        if not wiring.sliders:
            return
        sampled = [node.inputs[0] for node in sampled_blocks(d) if node.inputs]
        visible = ancestors([*d.outputs.values(), *sampled], needed_in_step)
        flow.share_surfaces(visible)
        stale = {flow.held[node] for node in flow.held if node in flow.changing}  # a tick behind
        switched: set[Node] = set()  # the user's blocks whose values chatter
        for node in sort(visible & flow.copies.keys(), needed_in_step)[0]:
            ports = [i for i, source in enumerate(needed_in_step(node)) if source in switched]
            is_switch = node in flow.watch.jumping_blocks or isinstance(node.block, Compare)
            if ports:
                switched.add(node)
            # A linear block makes the mean from its inputs' means, but any other needs its own.
            if is_switch or (ports and not node.block.is_linear(ports)):
                copy = flow.copies[node]
                sliders = max(map(len, wiring.switched([copy]).pattern))  # that one element reads
                if sliders:
                    switched.add(node)
                    # `means` adds up each slider's own effect, which misses what two do together.
                    if (is_switch or sliders == 1) and stale.isdisjoint(flow.cone([copy])):
                        self.switches.append(node)
        comparisons = {node for node in self.switches if isinstance(node.block, Compare)}
        self.selects = [  # those that choose among held values, which the flow has a tick late
            node
            for node in sorted(visible.difference(self.switches), key=by_number)
            if isinstance(node.block, Select) and d.driver_of(node.inputs[0]) in comparisons
        ]

    @property
    def nodes(self) -> list[Node]:
        return [*self.switches, *self.selects]

    def show(
        self, wires: Mapping[Node, Node], system: System, t: Signal, x: Vector, begun: Signal
    ) -> None:
        """Drive the Wire that stands between each of the nodes and its readers."""
        d = self.d
        if not self.switches:
            return
        context = system.context
        on_surface = context.sliding | (system.wiring.can_slide & (context.side == 0))
        stuck = all_of(on_surface.any(), begun)
        means = system.means(t, x, [self.flow.copies[node] for node in self.switches])
        for node, mean in zip(self.switches, means, strict=True):
            plain = Signal(d, node)
            d.rewire(wires[node], 0, where(stuck, finite_or(mean, plain), plain).node)
        for node in self.selects:
            weight, then, otherwise = (Signal(d, source) for source in node.inputs)
            blend = otherwise + weight * (then - otherwise)
            slides = (weight > 0) & (weight < 1)
            d.rewire(wires[node], 0, where(slides, blend, Signal(d, node)).node)
