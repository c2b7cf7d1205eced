"""Forward-mode differentiation, as blocks: how fast each signal changes, and how it is rounded.

It needs no rules of its own. A linear block is its own derivative, and an elementwise block's
gradient rule works in either direction.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from cbd.blocks import Elementwise, Loop, Reduce, Result, Solve
from cbd.build.functions import broadcast_to, solve
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, Value, apply, diagram_of, summed
from cbd.core.node import Node
from cbd.rewrite.pieces import largest

Signals: TypeAlias = Mapping[Node, Signal]
NUDGE = 6e-6  # the relative step of a central difference: the cube root of the rounding error


def tangents(order: Iterable[Node], values: Signals, seeds: Mapping[Node, Value]) -> Signals:
    """The change in each node for the changes `seeds` in some. One that is absent has none.

    `values` holds a signal for each node, in the diagram where the new blocks are to go.
    """
    found = seeded(values, seeds)
    for node in order:
        if node not in found and (terms := terms_of(node, values, found)):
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


def terms_of(node: Node, values: Signals, found: Signals, sizes: bool = False) -> list[Signal]:
    """What each changing input adds to the change in a node or, with `sizes`, at most adds."""
    block = node.block
    inputs = real_inputs(node)
    changes = {port: found[source] for port, source in enumerate(inputs) if source in found}
    if not changes or isinstance(block, Loop):
        return []
    x = [values[source] for source in inputs]
    y = values[node]
    if is_opaque(node):
        return [] if sizes else [differenced(node, x, changes)]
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
                return [] if sizes else [differenced(node, x, changes)]
            if build := rule[port]:
                term = build()
                terms.append((term * change).sum(block.axis) if isinstance(block, Reduce) else term)
    unsigned = block.rearranges or block.hides_nan
    return [abs(term) for term in terms] if sizes and not unsigned else terms


def linear_term(node: Node, x: list[Signal], changes: Mapping[int, Signal], sizes: bool) -> Signal:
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


def differenced(node: Node, x: list[Signal], changes: Mapping[int, Signal]) -> Signal:
    """By a central difference, for a block that cannot be looked into."""
    paces = [largest([abs(change) / (abs(x[port]) + 1e-3)]) for port, change in changes.items()]
    step = finite_or(NUDGE / largest(paces), 1)

    def nudged(by: Signal) -> Signal:
        inputs = [u + by * changes[port] if port in changes else u for port, u in enumerate(x)]
        if isinstance(node.block, Result):
            inputs = [apply(node.inputs[0].block, *inputs)]
        return apply(node.block, *inputs)

    return (nudged(step) - nudged(-step)) / (2 * step)
