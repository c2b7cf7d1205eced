"""Reverse-mode differentiation. It computes nothing: it adds the blocks that will."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import nan
from sys import float_info
from typing import Any, overload

from cbd.blocks import Elementwise, Finite, Given, Select, Shape, State
from cbd.build.diagram import Diagram
from cbd.build.functions import broadcast_to, clip
from cbd.build.hierarchy import Condition
from cbd.build.signals import Signal, Value, apply, summed
from cbd.core.block import Gradients
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.core.schedule import ancestors, needed_in_step, sort


@overload
def gradient(y: Signal, wrt: Signal, seed: Value | None = None) -> Signal: ...
@overload
def gradient(y: Signal, wrt: Sequence[Signal], seed: Value | None = None) -> list[Signal]: ...
def gradient(y: Signal, wrt: Signal | Sequence[Signal], seed: Value | None = None) -> Any:
    """Add the blocks of backpropagation, and return their signals.

    It works within one step, with every Delay and Integrator held as it is.

    Parameters
    ----------
    y
        A scalar, such as a cost.
    wrt
        The signal to differentiate with respect to, or a list of them.
    seed
        For an array `y`: the result is then the gradient of sum(seed * y).
    """
    if isinstance(wrt, Signal):
        return gradient(y, [wrt], seed)[0]
    if y.shape and seed is None:
        raise DiagramError(f"gradient needs a scalar, but {y.node} has shape {y.shape}: sum it.")
    d = y.diagram
    backward = Backward(y, wrt)
    for x in wrt:
        if x.node not in backward.reached and x.node.block.feedthrough:
            require_no_state_between(d, y.node, x.node)
            d.conditions.append(Condition(require_no_state_between, [y.node, x.node]))
    return backward.build(seed)


def require_no_state_between(d: Diagram, y: Node, x: Node) -> None:
    """Within a step `y` does not depend on `x`. If it does over time, 0 is not its slope."""
    if x in ancestors([y], d.inputs_of):
        raise DiagramError(
            f"{y} depends on {x} only through a Delay or an Integrator, and a gradient works "
            "within one step.",
            remedy="Give the sensitivity a state of its own, or compare runs with cbd.sweep. "
            "If you mean the slope with the states held, it is 0.",
            block=x.owner.path,
        )


class Backward:
    """The backward pass from `y` to the signals `wrt`."""

    def __init__(self, y: Signal, wrt: Sequence[Signal]) -> None:
        self.d = y.diagram
        self.y = y
        self.wrt = wrt
        targets = [self.d.node_of(x) for x in wrt]
        self.rules = own_rules(self.d.groups.values(), targets)
        self.reached = ancestors([y.node], self.inputs)
        self.order, loops = sort(self.reached, self.inputs)

        self.varying = set(targets)
        for node in self.order:
            if not self.varying.isdisjoint(self.inputs(node)):
                self.varying.add(node)
        for loop in loops:
            if not self.varying.isdisjoint(loop):
                problem = f"a gradient cannot pass through the algebraic loop of {loop[0]}."
                raise DiagramError(problem, block=loop[0].owner.path)

        # Some of a block's elements may be left unselected on the way to y, and may even be NaN.
        self.optional = self.upstream_of([x for x in self.order if x.block.selects])
        self.hidden = self.upstream_of([x for x in self.order if x.block.hides_nan])

    def inputs(self, node: Node) -> Sequence[Node]:
        if node in self.rules:
            return list(self.rules[node].inputs.values())
        return needed_in_step(node)

    def upstream_of(self, nodes: Iterable[Node]) -> set[Node]:
        return ancestors([source for node in nodes for source in self.inputs(node)], self.inputs)

    def build(self, seed: Value | None = None) -> list[Signal]:
        d = self.d
        first = d.size
        with d.instance("gradient"):
            parts: dict[Node, list[Signal]] = defaultdict(list)
            start = d.signal_of(1 if seed is None else seed)
            parts[self.y.node].append(broadcast_to(start, self.y.shape))
            totals = {}
            for node in reversed(self.order):
                if node in self.varying and parts[node]:
                    totals[node] = summed(parts[node])
                    for source, part in self.pass_back(node, totals[node]):
                        parts[source].append(part)
            results = [totals[x.node] if x.node in totals else x.filled(0) for x in self.wrt]
        d.set_role(d.nodes[first:], "backward")
        return results

    def pass_back(self, node: Node, g: Signal) -> Iterable[tuple[Node, Signal]]:
        """What a block adds to the gradient of each input, given `g` at its output."""
        sources = self.inputs(node)
        if self.varying.isdisjoint(sources):
            return
        y = Signal(self.d, node)
        x = [Signal(self.d, source) for source in sources]
        elementwise = node in self.rules or isinstance(node.block, Elementwise)
        at_risk = node in self.optional and self.may_have_wild_slope(node)
        if at_risk and not elementwise and node in self.hidden:
            # A matrix product mixes elements, so their NaN must go first, except where it counts.
            g = apply(Select(), g, g + 0 * tamed(y, nan), 0)
            y = tamed(y, 0)
            x = [tamed(signal, 0) for signal in x]
        for source, build in zip(sources, self.slopes(node, g, y, x), strict=True):
            if build is None or source not in self.varying:
                continue
            part = build()
            if at_risk and elementwise and part.shape == g.shape:
                # An unselected element has g = 0, which must stay 0 even at an infinite slope.
                part = finite_or(part, apply(Select(), g, part, 0))
            yield source, summed_to(part, source.shape) if elementwise else part

    def may_have_wild_slope(self, node: Node) -> bool:
        """Whether its gradient rule may multiply by a NaN or an infinity."""
        if node in self.rules:
            return True
        block = node.block
        ports = range(len(node.inputs))
        if block.hides_nan or block.is_linear(ports):
            return False  # it only passes g on
        fixed = [port for port in ports if node.inputs[port] not in self.varying]
        is_gain = block.is_linear(fixed) and block.is_linear(set(ports) - set(fixed))
        stored = all(isinstance(node.inputs[port].block, Given | State) for port in fixed)
        return not (is_gain and stored)

    def slopes(self, node: Node, g: Signal, y: Signal, x: Sequence[Signal]) -> Gradients:
        if node in self.rules and (rule := self.rules[node].gradient):
            given = rule(g, y, *x)
            given = [given] if isinstance(given, Signal) else given
            return [None if part is None else lambda part=part: part for part in given]
        try:
            return node.block.gradient(g, y, x)
        except NotImplementedError:
            raise DiagramError(f"{node} has no gradient.", block=node.owner.path) from None


def finite_or(x: Signal, otherwise: Value) -> Signal:
    """`x` where it is finite."""
    return apply(Select(), x.through(Finite()), x, otherwise)


def tamed(x: Signal, for_nan: float) -> Signal:
    """`x`, with the largest numbers for infinities."""
    return finite_or(clip(x, -float_info.max, float_info.max), for_nan)


def own_rules(groups: Iterable[Group], targets: Sequence[Node]) -> dict[Node, Group]:
    """The composites with a rule of their own, by output, but not those with a target inside."""
    rules: dict[Node, Group] = {}
    for group in groups:
        if group.gradient and len(group.outputs) == 1:
            [output] = group.outputs.values()
            inner = [x for x in targets if x.path.startswith(group.prefix) and x is not output]
            if not inner and output not in group.inputs.values():
                rules.setdefault(output, group)
    return rules


def summed_to(g: Signal, shape: Shape) -> Signal:
    """Undo broadcasting: an element that was used many times collects all their gradients."""
    while g.ndim > len(shape):
        g = g.sum(0)
    for axis, size in enumerate(shape):
        if size != g.shape[axis]:
            g = g.sum(axis, keepdims=True)
    return g
