"""Algebraic loops. Each is cut at a few wires, whose values z must then satisfy z = F(z)."""

from collections.abc import Sequence
from functools import partial
from math import inf

import networkx as nx
import numpy as np

from cbd import blocks
from cbd.blocks import Guard, Hold, Piecewise, Sample, Unknown
from cbd.build.diagram import Diagram
from cbd.build.functions import solve, where
from cbd.build.signals import Signal, apply
from cbd.core.graph import Node, ancestors
from cbd.core.schedule import dependencies, needed_in_step, needed_next, schedule
from cbd.rewrite.cones import Body, Cone, Vector, joined, largest, or_else, parted, separate_start
from cbd.rewrite.jacobian import is_opaque, jacobian

SINGULAR = 1e13  # how far a loop may magnify its own rounding errors
TOLERANCE = 1e-10  # of Newton's last step, beside the unknown; the result is far closer still
ROUNDS = 200


def close_loops(d: Diagram) -> None:
    order = schedule(d)
    if any(isinstance(node.block, blocks.State) for loop in order.start_loops for node in loop):
        separate_start(d)  # a loop through an initial value becomes an ordinary one
        order = schedule(d)
    while order.loops:
        states = [node for node in d.nodes if isinstance(node.block, blocks.State)]
        events = [node for node in d.nodes if isinstance(node.block, blocks.Event)]
        repeated = ancestors([*d.outputs.values(), *states, *events], needed_next)
        cuts = [cut(d, loop) for loop in order.loops]
        wires = d.interpose(node for nodes in cuts for node in nodes)
        for loop, nodes in zip(order.loops, cuts, strict=True):
            with d.on_behalf_of(nodes[0]), d.instance("algebraic loop"):
                cone = Cone(d, [wires[node] for node in nodes], nodes, loop)
                values = Equations(cone, loop).solution(warm=nodes[0] in repeated)
            # Between ticks a held block breaks the loop, so what remains of it is solved anew.
            held = list(filter(is_held, nodes))
            for node, value in zip(nodes, values, strict=True):
                if node in held or not held:
                    (node if held else wires[node]).inputs[0] = value.node
                if isinstance(node.block, Piecewise):
                    node.inputs[1] = d.constant(inf).node
        order = schedule(d)


def is_held(node: Node) -> bool:
    return isinstance(node.block, Sample | Piecewise)


def cut(d: Diagram, loop: Sequence[Node]) -> list[Node]:
    """A few blocks that every cycle passes through: the user's unknowns, then the busiest."""
    graph = dependencies(loop, needed_in_step)
    chosen = [node.number for node in loop if isinstance(node.block, Unknown) or is_held(node)]
    graph.remove_nodes_from(chosen)

    def merit(i: int) -> tuple[bool, int, int]:
        usable = not isinstance(d.nodes[i].block, blocks.Loop)
        return usable, graph.in_degree(i) * graph.out_degree(i), i

    while parts := [
        part
        for part in nx.strongly_connected_components(graph)
        if len(part) > 1 or graph.has_edge(*part, *part)
    ]:
        chosen += sorted(max(part, key=merit) for part in parts)
        graph.remove_nodes_from(chosen)
    return [d.nodes[i] for i in chosen]


def is_linear(cone: Cone) -> bool:
    varying = {*cone.order, *cone.leaves}

    def linear(node: Node) -> bool:
        ports = [i for i, x in enumerate(cone.inputs[node]) if x in varying]
        match node.block:
            case blocks.Product() | blocks.MatMul():
                return len(ports) == 1
            case blocks.Divide() | blocks.Take():
                return ports == [0]
            case blocks.Select() | blocks.Solve():
                return 0 not in ports
            case blocks.AddAt():
                return 1 not in ports
            case blocks.Reduce(operation=operation):
                return operation == "sum"
        moving = blocks.Reshape | blocks.Transpose | blocks.Slice | blocks.Concatenate
        return isinstance(node.block, blocks.Adder | blocks.Wire | blocks.Broadcast | moving)

    return all(map(linear, cone.order))


class Equations:
    """z = F(z), with z as one signal: a scalar where it can be, and otherwise a vector."""

    def __init__(self, cone: Cone, loop: Sequence[Node]) -> None:
        self.cone, self.d = cone, cone.d
        self.pieces = [Signal(self.d, node) for node in cone.leaves]
        self.scalar = [piece.shape for piece in self.pieces] == [()]
        self.size = sum(piece.size for piece in self.pieces)
        self.identity = self.d.constant(1 if self.scalar else np.eye(self.size))
        shown = [node for node in loop if node.name or not isinstance(node.block, blocks.Wire)]
        more = [f"and {len(shown) - 20} more"] if len(shown) > 20 else []
        self.listing = "".join(f"\n  {line}" for line in [*shown[:20], *more])

    def join(self, pieces: Vector) -> Signal:
        return pieces[0] if self.scalar else joined(pieces)

    def part(self, z: Signal) -> Vector:
        return [z] if self.scalar else parted(z, self.pieces)

    def image(self, z: Signal) -> Signal:
        return self.join(self.cone(self.part(z), "around"))

    def slope(self, z: Signal) -> Signal:
        return jacobian(self.cone, self.part(z), self.size, is_opaque(self.cone))

    def divided(self, right: Signal, matrix: Signal) -> Signal:
        return right / matrix if self.scalar else solve(matrix, right)

    def solution(self, warm: bool) -> Vector:
        if is_linear(self.cone):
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
            if not node.block.steady or node.inputs
        ]
        describe = partial(message, f"an algebraic loop {problem} Its blocks are:{self.listing}")
        return self.part(apply(Guard(describe, len(causes)), solved, *causes) * z)

    def exactly(self) -> tuple[Signal, Signal]:
        """F(z) = F(0) + J z, so z = (I - J)^-1 F(0)."""
        zero = self.d.constant(np.zeros(() if self.scalar else self.size))
        slope = self.slope(zero)
        return self.divided(self.image(zero), self.identity - slope), self.is_regular(slope)

    def is_regular(self, slope: Signal) -> Signal:
        """Whether I - J is far enough from singular, by a measure that is the same in any units."""
        inverse = self.divided(self.identity, self.identity - slope)
        magnified = abs(inverse.T) * (self.identity + abs(slope))
        return or_else(magnified if self.scalar else magnified.sum(), inf) < SINGULAR

    def by_newton(self, warm: bool) -> tuple[Signal, Signal]:
        """Each round tries a share of Newton's step, and halves it if the residual did not fall."""
        d, targets = self.d, self.cone.targets
        guess = self.join(
            [
                Signal(d, node.inputs[1]) if isinstance(node.block, Unknown) else x.filled(0)
                for node, x in zip(targets, self.pieces, strict=True)
            ]
        )
        start = d.put(Hold(guess)) if warm else guess
        body = Body(d, "Newton")
        z, least = body.delay("z", start), body.delay("least residual", inf)
        # Should F be undefined at the guess, as 1 / z is at 0, this first step leads away from it.
        step, share = body.delay("step", z.filled(-1)), body.delay("share", 0)
        trial = z - share * step
        residual = trial - self.image(trial)
        size = or_else(largest([abs(residual)]), inf)
        better = size < least
        slope = or_else(self.slope(trial), 0)  # an infinite one would give a step of 0
        newton = or_else(self.divided(residual, self.identity - slope), residual)
        z.next, least.next = where(better, trial, z), where(better, size, least)
        step.next = where(better, newton, step)
        share.next = where(better | (share == 0), 1, share / 2)

        def within(relative: float, absolute: float) -> Signal:
            excess = largest([abs(step.next) - relative * abs(z.next)])
            return (or_else(excess, inf) <= absolute) & (better | (least < inf))

        done = within(TOLERANCE, 0) | (share.next < 1e-12)
        # Rounding stalls the method short of TOLERANCE at a double root, and at a root of 0.
        results = [z.next - step.next, within(1e-7, 1e-14), slope, (share == 0) & (size == 0)]
        root, converged, slope, guessed = body.repeat(ROUNDS, done, results)
        # Where F(z) only nears z, the residual vanishes by rounding, and the slope gives it away.
        solved = converged & (guessed | self.is_regular(slope))
        if warm:
            start.next = where(solved, root, start)
        return root, solved


def message(text: str, *values: object) -> str:
    return text
