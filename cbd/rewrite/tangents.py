"""Forward-mode differentiation, as blocks: how fast each signal changes, and how it is rounded.

It needs no rules of its own. A linear block is its own derivative, and an elementwise block's
gradient rule works in either direction.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from cbd.blocks import Elementwise, Loop, Reduce, Result, Solve
from cbd.build.functions import broadcast_to, solve, where
from cbd.build.gradients import finite_or, has_steep_edge
from cbd.build.signals import Signal, Value, apply, diagram_of, summed
from cbd.core.node import Node
from cbd.rewrite.pieces import largest

Signals: TypeAlias = Mapping[Node, Signal]
Changes: TypeAlias = Mapping[int, Signal]  # by port
SMALL = 1e-3  # the size that an input near 0 is taken to have
STRAIGHT = 1e-3  # the most that a block may bend within a difference, relative to its rise
NUDGE = 6e-6  # the relative step of a central difference: the cube root of the rounding error


def tangents(
    order: Iterable[Node], values: Signals, seeds: Mapping[Node, Value], careful: bool = False
) -> Signals:
    """The change in each node for the changes `seeds` in some. One that is absent has none.

    `values` holds a signal for each node, in the diagram where the new blocks are to go.
    If `careful`, a block that must be differenced is tried on two scales.
    """
    found = seeded(values, seeds)
    for node in order:
        if node not in found and (terms := terms_of(node, values, found, careful=careful)):
            found[node] = broadcast_to(summed(terms), node.shape)
    return found


def bounds(
    order: Iterable[Node], values: Signals, seeds: Mapping[Node, Value], rounding: bool
) -> Signals:
    """Error bounds: like `tangents`, but nothing cancels. `rounding` adds each value's own size."""
    found = seeded(values, seeds)
    for node in order:
        if node in found:
            continue
        terms = [] if node.block.opaque else terms_of(node, values, found, sizes=True)
        exact = node.block.rearranges or node.block.hides_nan
        moves = terms or (is_opaque(node) and any(x in found for x in real_inputs(node)))
        if rounding and moves and not exact:
            terms.append(abs(values[node]))
        if terms:
            found[node] = broadcast_to(summed(terms), node.shape)
    return found


def seeded(values: Signals, seeds: Mapping[Node, Value]) -> dict[Node, Signal]:
    return {
        node: broadcast_to(diagram_of(values[node]).signal_of(seed), node.shape)
        for node, seed in seeds.items()
        if node in values
    }


def real_inputs(node: Node) -> list[Node]:
    """A Result is a function of its Loop's inputs."""
    return node.inputs[0].inputs if isinstance(node.block, Result) else node.inputs


def is_opaque(node: Node) -> bool:
    return node.block.opaque or isinstance(node.block, Result)


def terms_of(
    node: Node, values: Signals, found: Signals, sizes: bool = False, careful: bool = False
) -> list[Signal]:
    """What each changing input adds to the change in a node or, with `sizes`, at most adds."""
    block = node.block
    inputs = real_inputs(node)
    changes = {port: found[source] for port, source in enumerate(inputs) if source in found}
    if not changes or isinstance(block, Loop):
        return []
    x = [values[source] for source in inputs]
    y = values[node]
    if is_opaque(node):
        return [] if sizes else [differenced(node, values, changes, careful)]
    if not isinstance(block, Elementwise) and block.is_linear(changes):
        return [linear_term(node, x, changes, sizes)]
    terms = []
    for port, change in changes.items():
        if not isinstance(block, Elementwise) and block.is_linear([port]):
            terms.append(linear_term(node, x, {port: change}, sizes))
        elif isinstance(block, Solve):
            terms.append(-solve(x[0], change @ y))
        else:
            try:
                seed = change if isinstance(block, Elementwise) else y.filled(1)
                rule = block.gradient(seed, y, x)
            except NotImplementedError:
                return [] if sizes else [differenced(node, values, changes, careful)]
            if build := rule[port]:
                term = build()
                if has_steep_edge(block):  # 0 times an infinite slope is still no change
                    term = where(change, term, 0)
                terms.append((term * change).sum(block.axis) if isinstance(block, Reduce) else term)
    unsigned = block.rearranges or block.hides_nan
    return [abs(term) for term in terms] if sizes and not unsigned else terms


def linear_term(node: Node, x: list[Signal], changes: Changes, sizes: bool) -> Signal:
    """The block itself, on the changes. Inputs that are only added to them count as 0."""
    block = node.block
    inputs = []
    for port, value in enumerate(x):
        if port in changes:
            inputs.append(changes[port])
        elif block.is_linear([*changes, port]):
            inputs.append(value.filled(0))
        else:
            is_factor = block.is_linear([port])  # and not an index
            inputs.append(abs(value) if sizes and is_factor else value)
    term = apply(block, *inputs)
    return abs(term) if sizes and isinstance(block, Solve) else term


def differenced(node: Node, values: Signals, changes: Changes, careful: bool) -> Signal:
    """By a central difference, for a block that cannot be looked into."""
    x = [values[source] for source in real_inputs(node)]

    def nudged(by: Signal) -> Signal:
        inputs = [u + by * changes[port] if port in changes else u for port, u in enumerate(x)]
        if isinstance(node.block, Result):
            inputs = [apply(node.inputs[0].block, *inputs)]
        return apply(node.block, *inputs)

    def step_for(size_of: Callable[[Signal], Signal]) -> Signal:
        paces = [abs(change) / size_of(x[port]) for port, change in changes.items()]
        return finite_or(NUDGE / largest(paces), 1)

    step = step_for(lambda u: abs(u) + SMALL)
    up = nudged(step)
    down = nudged(-step)
    slope = (up - down) / (2 * step)
    if not careful:
        return slope
    # If the block is far from straight over that step, its inputs' own scale may be tiny.
    bend = abs(up - 2 * values[node] + down)
    allowed = STRAIGHT * abs(up - down) + 1e-14 * abs(up)  # the second part is for rounding
    is_straight = finite_or(bend - allowed, 1) <= 0
    step = step_for(lambda u: where(u, abs(u), SMALL))
    return where(is_straight, slope, (nudged(step) - nudged(-step)) / (2 * step))
