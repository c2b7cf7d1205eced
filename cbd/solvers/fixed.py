"""One step a tick, where there is no event, limit or transport delay to stop for.

Each Integrator becomes a Delay that holds its last value, followed by the blocks of one step of the
method. For Euler's method they compute x = last + h f(last). So a step first moves the integrators
up to its own time, and nothing is evaluated past the end of the run.
"""

from cbd.blocks import Delay, Hold, Integrator, OnTick, Span, Time
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.node import Node
from cbd.rewrite.cones import Cone, descendants, is_held, separate_start, unchanging
from cbd.solvers.methods import RungeKutta, combination
from cbd.solvers.report import SOLVER
from cbd.solvers.sampling import hold_between_ticks, sampled_blocks
from cbd.solvers.vectors import Vector


class Slopes:
    """The blocks that change between ticks, as f(t, x)."""

    def __init__(self, d: Diagram, clocks: list[Node], states: list[Node], slopes: list[Node]):
        leaves = [*clocks, *states]
        flowing = descendants(d, leaves, lambda x: x.block.feedthrough and not is_held(x))
        self.cone = Cone(d, leaves, slopes, flowing)
        self.clocks = len(clocks)
        self.reads_time = not self.cone.used_leaves.isdisjoint(clocks)

        # Everything else that they read keeps the value that it had in the last step.
        constant = unchanging(d)
        held = [x for x in self.cone.outside if x not in constant and not isinstance(x.block, Hold)]
        for node, start in zip(held, separate_start(d, held), strict=True):
            with d.on_behalf_of(node):
                self.cone.stand_ins[node] = d.place(Hold(), [node, start])
            d.adopt([self.cone.stand_ins[node]], d.driver_of(node))

    def slope(self, t: Signal, x: Vector) -> Vector:
        return Vector(self.cone([*[t] * self.clocks, *x], "stage"))


def take_fixed_steps(d: Diagram, method: RungeKutta) -> None:
    states = [node for node in d.nodes if isinstance(node.block, Integrator)]
    clocks = [node for node in d.nodes if isinstance(node.block, Time)]
    sampled = sampled_blocks(d)
    wires = d.interpose([*states, *sampled])
    f = Slopes(d, clocks, [wires[x] for x in states], [node.inputs[0] for node in states])
    last = Vector(Signal(d, node) for node in states)

    with d.group(SOLVER, generated=True):
        now = d.time
        on_tick = d.put(OnTick())
        before = d.put(Hold(0), now) if f.reads_time else now
        h = d.put(Span())
        slopes, _ = method.stages(f, before, h, now, last, f.slope(before, last))
        x = combination(h, method.b, slopes, last)

    for node, value in zip(states, x, strict=True):
        d.replace(node, Delay(), [value.node, node.inputs[1]])
        d.rewire(wires[node], 0, value.node)
    hold_between_ticks(d, {node: wires[node] for node in sampled}, on_tick)
