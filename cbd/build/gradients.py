"""Reverse-mode differentiation. It computes nothing: it adds the blocks that will."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from cbd.blocks import Elementwise, Loop, Result, Shape
from cbd.build.signals import Signal, Value, summed
from cbd.core.errors import DiagramError
from cbd.core.graph import Group, Node, ancestors
from cbd.core.schedule import needed_in_step, sort


@overload
def gradient(y: Signal, wrt: Signal, seed: Value | None = None) -> Signal: ...
@overload
def gradient(y: Signal, wrt: Sequence[Signal], seed: Value | None = None) -> list[Signal]: ...
def gradient(y: Signal, wrt: Signal | Sequence[Signal], seed: Value | None = None) -> Any:
    """The gradient of the scalar `y` with respect to each signal in `wrt`, within one step.

    It stops at Delays. For an array `y`, give `seed`: the result is the gradient of sum(seed * y).
    """
    if isinstance(wrt, Signal):
        return gradient(y, [wrt], seed)[0]
    if y.shape and seed is None:
        raise DiagramError(f"gradient needs a scalar, but {y.node} has shape {y.shape}: sum it.")
    d = y.diagram
    targets = [d.node_of(x) for x in wrt]
    rules = own_rules(d.groups.values(), targets)

    def inputs(node: Node) -> Sequence[Node]:
        return list(rules[node].inputs.values()) if node in rules else needed_in_step(node)

    order, loops = sort(d, ancestors([y.node], inputs), inputs)
    varying = set(targets)
    for node in order:
        if not varying.isdisjoint(inputs(node)):
            varying.add(node)

    for loop in loops:
        if not varying.isdisjoint(loop):
            raise DiagramError(f"a gradient cannot pass through the algebraic loop of {loop[0]}.")

    first = len(d.nodes)
    with d.instance("gradient"):
        parts: dict[Node, list[Signal]] = defaultdict(list)
        parts[y.node].append(y.filled(1) if seed is None else d.signal_of(seed) * y.filled(1))
        totals = {}
        for node in reversed(order):
            if node not in varying or not parts[node]:
                continue
            g = totals[node] = summed(parts[node])
            if varying.isdisjoint(inputs(node)):
                continue
            x = [Signal(d, source) for source in inputs(node)]
            for source, build in zip(
                x, slopes(Signal(d, node), g, x, rules.get(node)), strict=True
            ):
                if build is not None and source.node in varying:
                    part = build()
                    stretched = node in rules or isinstance(node.block, Elementwise)
                    parts[source.node].append(summed_to(part, source.shape) if stretched else part)
        results = [totals[x.node] if x.node in totals else x.filled(0) for x in wrt]
    for node in d.nodes[first:]:
        node.role = "backward"
    return results


def own_rules(groups: Iterable[Group], targets: Sequence[Node]) -> dict[Node, Group]:
    """The composites with a rule of their own, by output, but not those with a target inside."""
    rules: dict[Node, Group] = {}
    for group in groups:
        if group.gradient and len(group.outputs) == 1:
            (output,) = group.outputs.values()
            inner = [x for x in targets if x.path.startswith(group.prefix) and x is not output]
            if not inner and output not in group.inputs.values():
                rules.setdefault(output, group)
    return rules


def slopes(
    y: Signal, g: Signal, x: Sequence[Signal], composite: Group | None
) -> Sequence[Callable[[], Signal] | None]:
    if composite and composite.gradient:
        given = composite.gradient(g, y, *x)
        given = [given] if isinstance(given, Signal) else given
        return [None if part is None else lambda part=part: part for part in given]
    try:
        return y.node.block.gradient(g, y, x)
    except NotImplementedError:
        looped = isinstance(y.node.block, Result) and isinstance(x[0].node.block, Loop)
        raise DiagramError(f"{x[0].node if looped else y.node} has no gradient.") from None


def summed_to(g: Signal, shape: Shape) -> Signal:
    """Undo broadcasting: an element that was used many times collects all their gradients."""
    while g.ndim > len(shape):
        g = g.sum(0)
    for axis, size in enumerate(shape):
        if size != g.shape[axis]:
            g = g.sum(axis, keepdims=True)
    return g
