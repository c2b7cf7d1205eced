"""Solving algebraic loops.

Each loop is cut, or torn, at a few wires. Call their values z. The rest of the loop computes new
values F(z) for the same wires, so the loop says that z = F(z). The blocks that solve this equation
then drive those wires, and the diagram has no cycle left.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from math import inf

import numpy as np

from cbd import blocks
from cbd.blocks import Guard, Hold, Unknown
from cbd.blocks.stateful import refuse_stateful
from cbd.build.diagram import Diagram
from cbd.build.functions import solve, where
from cbd.build.gradients import finite_or
from cbd.build.listing import is_linear
from cbd.build.signals import Signal, apply
from cbd.core.errors import SimulationError
from cbd.core.node import Node
from cbd.core.schedule import (
    ancestors,
    by_number,
    dependencies,
    needed_in_step,
    needed_next,
)
from cbd.lazy import nx
from cbd.rewrite.cones import Cone, is_held, separate_start
from cbd.rewrite.jacobian import is_opaque, jacobian
from cbd.rewrite.newton import find_root
from cbd.rewrite.pieces import Pieces, joined, split_like

LOOP = "algebraic loop"  # the kind of the group that solves one
SINGULAR = 1e13  # how far a loop may magnify its own rounding errors


def close_loops(d: Diagram, equations: "type[Equations] | None" = None) -> None:
    """Replace each algebraic loop by its solution. An export may write that with `equations`."""
    equations = equations or Equations
    order = d.order()
    for loop in [*order.loops, *order.start_loops]:
        refuse_stateful(loop, "it cannot be in an algebraic loop", "Is a Delay missing?")
    if any(isinstance(node.block, blocks.State) for loop in order.start_loops for node in loop):
        separate_start(d)  # a loop through an initial value becomes an ordinary one
        order = d.order()
    while order.loops:
        solve_loops(d, order.loops, equations)
        order = d.order()


def solve_loops(d: Diagram, loops: list[list[Node]], equations: "type[Equations]") -> None:
    remembering = [x for x in d.nodes if isinstance(x.block, blocks.State | blocks.Event)]
    in_every_step = ancestors([*d.outputs.values(), *remembering], needed_next)
    cuts = [cut(loop) for loop in loops]
    linearities = [is_linear(loop) for loop in loops]
    wires = d.interpose(node for nodes in cuts for node in nodes)
    for node, wire in wires.items():
        d.adopt([wire], node)

    for loop, nodes, linear in zip(loops, cuts, linearities, strict=True):
        with d.on_behalf_of(nodes[0]), d.instance(LOOP, generated=True):
            cone = Cone(d, [wires[node] for node in nodes], nodes, loop)
            solution = equations(cone, loop, linear).solution(warm=nodes[0] in in_every_step)
        values = dict(zip(nodes, solution, strict=True))
        if any(map(is_held, nodes)):
            # This solution is for the ticks, so it goes into the blocks that hold their values.
            # Any loop that remains between ticks is solved in the next round.
            for node in filter(is_held, nodes):
                d.rewire(node, 0, values[node].node)
        else:
            for node in nodes:
                d.rewire(wires[node], 0, values[node].node)


def cut(loop: Sequence[Node]) -> list[Node]:
    """A few blocks that every cycle passes through: the user's unknowns, then the busiest."""
    waits: dict[Node, Iterable[Node]] = {**dependencies(loop, needed_in_step)}
    graph: nx.DiGraph[Node] = nx.DiGraph(waits)
    chosen = [node for node in loop if isinstance(node.block, Unknown) or is_held(node)]
    graph.remove_nodes_from(chosen)

    def merit(node: Node) -> tuple[bool, int, int]:
        usable = not isinstance(node.block, blocks.Loop)
        return usable, graph.in_degree(node) * graph.out_degree(node), node.number

    def is_cycle(part: set[Node]) -> bool:
        return len(part) > 1 or any(graph.has_edge(node, node) for node in part)

    while cycles := list(filter(is_cycle, nx.strongly_connected_components(graph))):
        chosen += sorted((max(cycle, key=merit) for cycle in cycles), key=by_number)
        graph.remove_nodes_from(chosen)
    return chosen


class Equations:
    """z = F(z), with z as one signal: a scalar where it can be, and otherwise a vector."""

    def __init__(self, cone: Cone, loop: Sequence[Node], linear: bool) -> None:
        self.cone = cone
        self.d = cone.d
        self.linear = linear
        self.pieces = [Signal(self.d, node) for node in cone.leaves]
        self.scalar = [piece.shape for piece in self.pieces] == [()]
        self.size = sum(piece.size for piece in self.pieces)
        self.identity = self.d.constant(1 if self.scalar else np.eye(self.size))
        working = [node for node in loop if node.name or not isinstance(node.block, blocks.Wire)]
        shown = list({node.owner: node for node in working}.values())  # a library block is one
        self.first = next(iter(shown), loop[0])
        more = [f"and {len(shown) - 20} more"] if len(shown) > 20 else []
        self.listing = "".join(f"\n  {line}" for line in [*shown[:20], *more])

    def join(self, pieces: Pieces) -> Signal:
        return pieces[0] if self.scalar else joined(pieces)

    def part(self, z: Signal) -> Pieces:
        return [z] if self.scalar else split_like(z, self.pieces)

    def image(self, z: Signal) -> Signal:
        """F(z)"""
        return self.join(self.cone(self.part(z), "around"))

    def slope(self, z: Signal) -> Signal:
        """The Jacobian of F."""
        return jacobian(self.cone, self.part(z), self.size, is_opaque(self.cone))

    def divided(self, right: Signal, matrix: Signal) -> Signal:
        return right / matrix if self.scalar else solve(matrix, right)

    def solution(self, warm: bool) -> Pieces:
        """z, or NaN if there is none. With a `warm` start, the search begins at the last z."""
        if self.linear:
            z, solved = self.exactly()
            problem = "has no single solution: it is singular. Is a Delay missing?"
        else:
            z, solved = self.by_newton(warm)
            problem = (
                "has no solution that Newton's method could find. Is a Delay missing? "
                "If not, give a guess with d.unknown."
            )
        causes = [
            Signal(self.d, node)
            for node in self.cone.outside
            if node.block.time_varying or node.inputs
        ]
        describe = partial(
            unsolved, f"{problem} Its blocks are:{self.listing}", self.first.owner.path
        )
        verdict = apply(Guard(describe, len(causes)), solved, *causes)
        return self.part(verdict * z)

    def exactly(self) -> tuple[Signal, Signal]:
        """z, and whether there is one. F(z) = F(0) + J z, so z = (I - J)^-1 F(0)."""
        zero = self.d.constant(np.zeros(() if self.scalar else self.size))
        gain = self.slope(zero).named("gain")
        offset = self.image(zero).named("offset")
        return self.divided(offset, self.identity - gain), self.is_regular(gain)

    def is_regular(self, slope: Signal) -> Signal:
        """Whether I - J is far enough from singular, by a measure that is the same in any units."""
        inverse = self.divided(self.identity, self.identity - slope)
        magnified = abs(inverse.T) * (self.identity + abs(slope))
        condition = (magnified if self.scalar else magnified.sum()).named("condition")
        return finite_or(condition, inf) < SINGULAR

    def by_newton(self, warm: bool) -> tuple[Signal, Signal]:
        d = self.d
        guesses = [
            Signal(d, node.inputs[1]) if isinstance(node.block, Unknown) else piece.filled(0)
            for node, piece in zip(self.cone.targets, self.pieces, strict=True)
        ]
        guess = self.join(guesses)
        start = d.put(Hold(guess)) if warm else guess
        root, solved = find_root(self, start)
        if warm:
            start.next = where(solved, root, start)
        return root, solved


def unsolved(problem: str, block: str, *values: object) -> SimulationError:
    return SimulationError(f"an algebraic loop {problem}", block=block)
