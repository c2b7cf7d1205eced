"""Backpropagation, or reverse-mode differentiation. It adds the blocks that compute a gradient.

Going back from the result, each block is handed the gradient `g` at its output. Its `gradient`
method, the chain rule for that one block, then gives its share of the gradient at each input.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import nan
from sys import float_info
from typing import Any, overload

from cbd.blocks import Block, Clock, Elementwise, Finite, Given, Math, Shape, State
from cbd.build.diagram import Diagram
from cbd.build.functions import broadcast_to, clip, where
from cbd.build.hierarchy import Condition
from cbd.build.signals import Signal, Value, summed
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
            require_not_afterthought(d, y.node, x.node)
            require_no_state_between(d, y.node, x.node)
            d.conditions.append(Condition(require_no_state_between, [y.node, x.node]))
    return backward.build(seed)


def require_not_afterthought(d: Diagram, y: Node, x: Node) -> None:
    """In `gradient(y, w[0])`, the subscript places a new block, which `y` cannot have read."""
    is_expression = bool(x.inputs) or isinstance(x.block, Clock)
    is_unread = not any(x in node.inputs for node in d.nodes[x.number :])
    if x.number > y.number and is_expression and is_unread:
        raise DiagramError(
            f"{x} was made after {y}, which does not use it, so the gradient would be 0.",
            remedy="Give gradient the very signal that the result was computed from. For one "
            "element, write gradient(y, w)[0]. For the time, keep t = d.time and use that.",
            block=x.owner.path,
        )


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

        self.varying = set(targets)  # and all that depends on them
        for node in self.order:
            if not self.varying.isdisjoint(self.inputs(node)):
                self.varying.add(node)
        for loop in loops:
            if not self.varying.isdisjoint(loop):
                problem = f"a gradient cannot pass through the algebraic loop of {loop[0]}."
                raise DiagramError(problem, block=loop[0].owner.path)

        for node in self.order:
            if node in self.rules:
                require_only_arguments(self.rules[node], node, targets)
        self.maybe_unselected = self.upstream_of([x for x in self.order if x.block.selects])
        self.maybe_steep = self.upstream_of([x for x in self.order if has_steep_edge(x.block)])
        self.maybe_nan = self.upstream_of([x for x in self.order if x.block.hides_nan])

    def inputs(self, node: Node) -> Sequence[Node]:
        """A block with its own rule counts as one, so the pass goes straight to its ports."""
        if node in self.rules:
            return list(self.rules[node].inputs.values())
        return needed_in_step(node)

    def upstream_of(self, nodes: Iterable[Node]) -> set[Node]:
        return ancestors([source for node in nodes for source in self.inputs(node)], self.inputs)

    def build(self, seed: Value | None = None) -> list[Signal]:
        """Add the blocks. A signal that has several readers gets the sum of their parts."""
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

        # In where(x > 0, sqrt(x), 0), an element that is not selected has g = 0 but a slope of
        # NaN. Their product must be 0, so such a block needs a mask.
        masked = node in self.maybe_unselected and self.may_have_bad_slope(node)
        if masked and not elementwise and node in self.maybe_nan:
            g, y, x = without_nan(g, y, x)

        is_min_or_max = node.block.selects and isinstance(node.block, Math)
        slopes = self.slopes(node, g, y, x)
        for port, (source, build) in enumerate(zip(sources, slopes, strict=True)):
            if build is None or source not in self.varying:
                continue
            part = build()
            if masked and elementwise and part.shape == g.shape:
                part = finite_or(part, where(g, part, 0))
            # In sqrt(maximum(x, 0)) it is the other way round: g is infinite, and the slope is 0.
            if is_min_or_max and node in self.maybe_steep and node not in self.rules:
                is_selected = node.block.gradient(y.filled(1), y, x)[port]
                assert is_selected
                part = where(is_selected(), part, 0)
            yield source, summed_to(part, source.shape) if elementwise else part

    def may_have_bad_slope(self, node: Node) -> bool:
        """Whether its gradient rule may multiply by a NaN or an infinity."""
        if node in self.rules:
            return True
        block = node.block
        ports = range(len(node.inputs))
        if block.hides_nan or block.is_linear(ports):
            return False  # it only passes g on
        fixed = [port for port in ports if node.inputs[port] not in self.varying]
        is_gain = block.is_linear(fixed) and block.is_linear(set(ports) - set(fixed))
        has_plain_factor = all(isinstance(node.inputs[port].block, Given | State) for port in fixed)
        return not (is_gain and has_plain_factor)

    def slopes(self, node: Node, g: Signal, y: Signal, x: Sequence[Signal]) -> Gradients:
        if node in self.rules and (rule := self.rules[node].gradient):
            given = rule(g, y, *x)
            given = [given] if isinstance(given, Signal) else given
            return [None if part is None else lambda part=part: part for part in given]
        try:
            return node.block.gradient(g, y, x)
        except NotImplementedError:
            raise DiagramError(f"{node} has no gradient.", block=node.owner.path) from None


def has_steep_edge(block: Block) -> bool:
    """Whether its slope can be infinite where its value is finite."""
    return isinstance(block, Math) and block.function in ("sqrt", "power", "arcsin", "arccos")


def finite_or(x: Signal, otherwise: Value) -> Signal:
    """`x` where it is finite, and elsewhere `otherwise`."""
    return where(x.through(Finite()), x, otherwise)


def without_nan(g: Signal, y: Signal, x: list[Signal]) -> tuple[Signal, Signal, list[Signal]]:
    """The mask for a block that mixes elements, as a matrix product does, must come before it.

    A NaN that was selected is moved into `g`, where it still shows.
    """

    def finite(signal: Signal, for_nan: float) -> Signal:
        return finite_or(clip(signal, -float_info.max, float_info.max), for_nan)

    g = where(g, g + 0 * finite(y, nan), 0)
    return g, finite(y, 0), [finite(signal, 0) for signal in x]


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


def require_only_arguments(group: Group, output: Node, targets: Sequence[Node]) -> None:
    """A block's own rule knows only its arguments, so a target must not get in some other way."""
    ports = set(group.inputs.values())
    reached = ancestors([output], lambda node: () if node in ports else needed_in_step(node))
    for target in targets:
        if target in reached and target not in ports and target is not output:
            raise DiagramError(
                f"{group} has a gradient rule of its own, but it reads {target} without taking it "
                "as an argument, so the rule cannot give that slope.",
                remedy="Pass the signal in as an argument.",
                block=group.path,
            )


def summed_to(g: Signal, shape: Shape) -> Signal:
    """Undo broadcasting: an element that was used many times collects all their gradients."""
    while g.ndim > len(shape):
        g = g.sum(0)
    for axis, size in enumerate(shape):
        if size != g.shape[axis]:
            g = g.sum(axis, keepdims=True)
    return g
