"""Rewrites that make exported C plainer than the solver's would be.

They hold because a .c file, unlike an FMU, is never asked for a time between two ticks.
"""

from collections.abc import Sequence

from cbd import blocks
from cbd.build.diagram import Diagram, Method
from cbd.build.gradients import Backward
from cbd.build.listing import is_linear
from cbd.build.signals import Signal
from cbd.core.block import Shape, numbered
from cbd.rewrite.cones import is_held
from cbd.rewrite.loops import Equations, close_loops
from cbd.rewrite.pieces import Pieces
from cbd.solvers.choice import is_continuous

MOST_UNKNOWNS = 12  # of a loop that is written as a table


class EulerSum(blocks.Hold):
    """An Integrator under Euler's method. As in a run, a NaN fails the step that outputs it."""


class LoopSolution(blocks.Block):
    """y = z such that z = gain z + offset. Its inputs are the rows of [gain | offset]."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.ports = numbered(size * (size + 1))

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return (self.size,)


class RowByRow(Equations):
    """A linear loop in a few scalars is a table with a row for each, and no arrays are built."""

    def solution(self, warm: bool) -> Pieces:
        is_small = 1 < self.size <= MOST_UNKNOWNS and not any(x.shape for x in self.pieces)
        if not (self.linear and is_small):
            return super().solution(warm)
        d = self.d
        z = [d.put(blocks.Wire(), 0) for _ in self.pieces]
        entries = []
        for offset in self.cone(z, "around"):
            entries += [*Backward(offset, z).build(), offset]
        return self.part(d.put(LoopSolution(self.size), *entries, name="solution"))


def at_ticks(diagram: Diagram, method: Method) -> Diagram:
    """A copy in which Euler's method is y + dt * u and linear loops are solved, if that is exact.

    Any other diagram is returned as it is. The solver would evaluate each derivative a second time.
    """
    order = diagram.order()
    continuous = {type(node.block) for node in diagram.nodes if is_continuous(node)}
    if continuous and (method != "euler" or continuous != {blocks.Integrator}):
        return diagram
    # A Hold, or the guess that Newton's method keeps, would make that second evaluation differ.
    has_hold = any(isinstance(node.block, blocks.Hold) for node in diagram.nodes)
    if has_hold or not all(map(is_linear, [*order.loops, *order.start_loops])):
        return diagram

    d = diagram.copy()
    nodes = list(d.nodes)
    for node in filter(is_continuous, nodes):
        with d.on_behalf_of(node):
            later = Signal(d, node) + d.dt * Signal(d, node.inputs[0])
        d.replace(node, EulerSum(), [later.node, node.inputs[1]])
    # A loop is cut at each block that holds its value between ticks. Here one cut may do.
    for loop in order.loops:
        for node in list(filter(is_held, loop))[1:]:
            d.replace(nodes[node.number], blocks.Wire())
    close_loops(d, RowByRow)
    return d
