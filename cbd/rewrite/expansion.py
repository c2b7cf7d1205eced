"""Array blocks as single adders, products and constants, so that every wire can be seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from math import nan, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd import blocks
from cbd.blocks import Block, Product, State, Wire
from cbd.build.diagram import Diagram
from cbd.build.elements import element_name, element_names
from cbd.build.functions import maximum, minimum, stack, where
from cbd.build.signals import Signal, summed
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.rewrite.neurons import NOBODY, find_neurons

MOST_BLOCKS = 200_000
Wires = NDArray[Any]  # a Node for each element, or a float for a literal
At = tuple[int, ...]


def expand(diagram: Diagram) -> Diagram:
    """The same diagram with a block for each number, grouped by neuron.

    An array `x` becomes `x[0]`, `x[1]` and so on. Runs and traces still know it as `x` too.
    Solve, Function and Noise blocks stay whole.
    """
    order = diagram.order()
    if (size := sum(map(cost, order.step))) > MOST_BLOCKS:
        raise DiagramError(
            f'"{diagram.name}" would expand to {size:,} blocks, and the limit is {MOST_BLOCKS:,}.'
        )
    return Expansion(diagram, order.step, [node for loop in order.loops for node in loop]).d


def cost(node: Node) -> int:
    """About how many blocks it expands to."""
    terms = 1
    if isinstance(node.block, blocks.MatMul):
        terms = node.inputs[1].shape[0]
    elif isinstance(node.block, blocks.Take | blocks.AddAt):
        terms = node.inputs[0].shape[0]
    return int(prod(node.shape) * terms)


class Expansion:
    def __init__(self, old: Diagram, order: Sequence[Node], looped: Sequence[Node]) -> None:
        self.d = d = Diagram(old.name, old.method)
        self.neurons, self.labels = find_neurons(order)
        self.wires: dict[Node, Wires] = {}
        for node in looped:  # their readers come before them
            self.wires[node] = self.each(node, lambda at: self.open(Wire()), named=False)
        for node in order:
            first = d.size
            with d.coming_from(node.origin):
                wires = self.expanded(node)
            if node in self.wires:
                self.join(wires, self.wires[node], 0)
            self.wires.setdefault(node, wires)
            if node.role != "weight":  # which only the elements themselves are
                d.set_role([new for new in d.nodes[first:] if not new.role], node.role)
        for node in order:
            if isinstance(node.block, State):
                for port, source in enumerate(node.inputs):
                    self.join(
                        np.broadcast_to(self.wires[source], node.shape), self.wires[node], port
                    )
        for name, node in old.outputs.items():
            for at in np.ndindex(node.shape):
                d.output(element_name(name, at), self.signal(self.wires[node][at]))

    def signal(self, wire: Any) -> Signal:
        return Signal(self.d, wire) if isinstance(wire, Node) else self.d.constant(wire)

    def open(self, block: Block) -> Signal:
        signal = self.d.put(block)
        self.d.set_shape([signal.node], ())
        return signal

    def join(self, sources: Wires, targets: Wires, port: int) -> None:
        for source, target in zip(sources.flat, targets.flat, strict=True):
            with self.d.inside(target.group):
                self.d.wire(self.signal(source).node, target, port)

    def place_for(self, node: Node, at: At) -> Group:
        """The element's neuron, and within it the block's groups that the neuron is not in."""
        label = self.labels[node][at]
        path = lineage(node.group)
        if label != NOBODY and not isinstance(
            node.block, blocks.Input | blocks.Parameter | blocks.Noise
        ):
            layer, neuron = self.neurons[label]
            outer = lineage(layer)
            path = [*outer, Group(neuron), *(group for group in path if group not in outer)]
        group = self.d.root
        for old in path:
            known = self.d.groups.get(group.prefix + old.name)
            traits = {"icon": old.icon, "settings": old.settings, "generated": old.generated}
            group = known or self.d.new_group(old.name, group, old.kind, **traits)
        return group

    def each(self, node: Node, make: Callable[[At], Signal], named: bool = True) -> Wires:
        wires = np.empty(node.shape, dtype=object)
        for at in np.ndindex(node.shape):
            with self.d.inside(self.place_for(node, at)) as group:
                first = self.d.size
                signal = make(at)
                if named and node.name and not (signal.node.name and signal.node.number >= first):
                    name = element_name(node.name, at)
                    while group.prefix + name in self.d.names:
                        name += "'"
                    own = signal.node.number >= first and signal.node.group is group
                    signal = (signal if own else signal.through(Wire())).named(name)
            self.d.set_role([signal.node], signal.node.role or node.role)
            wires[at] = signal.node
        return wires

    def expanded(self, node: Node) -> Wires:
        block = node.block
        d = self.d
        match block:
            case blocks.Constant(value=value) if not node.name and not node.role:
                return value.astype(object)
            case blocks.Given(value=value):
                return self.each(
                    node, lambda at: d.put(type(block)(value[at]), name=title(node, at))
                )
            case blocks.Input():
                return self.each(node, lambda at: d.input(element_name(node.label, at)))
            case State():
                return self.each(node, lambda at: self.open(block))
        x = [self.wires[source] for source in node.inputs]
        wires = self.rearranged(node, x)
        if wires is not None:
            return self.each(node, lambda at: self.signal(wires[at])) if node.name else wires
        return self.each(node, self.rule(node, x))

    def rearranged(self, node: Node, x: Sequence[Wires]) -> Wires | None:
        """The output of a block that only moves wires about, and so needs no blocks."""
        acts = isinstance(node.block, Wire) and type(node.block) is not Wire  # as a Sample does
        if node.block.rearranges and not acts:
            return np.asarray(node.block.compute(*x), dtype=object)
        if isinstance(node.block, blocks.Take):
            size = x[0].shape[node.block.axis]
            if all(isinstance(i, float) and i in range(-size, size) for i in x[1].flat):
                return np.asarray(x[0].take(x[1].astype(int), node.block.axis), dtype=object)
        return None

    def rule(self, node: Node, x: Sequence[Wires]) -> Callable[[At], Signal]:
        block = node.block
        d = self.d
        s = self.signal
        match block:
            case blocks.Elementwise():
                spread = [np.broadcast_to(each, node.shape) for each in x]
                return lambda at: d.put(block, *[s(each[at]) for each in spread])
            case blocks.MatMul():
                rows = x[0].ndim - 1

                def dot(at: At) -> Signal:
                    pairs = zip(x[0][at[:rows]], x[1].T[at[rows:]], strict=True)
                    return summed([d.put(Product(), s(a), s(b)) for a, b in pairs])

                return dot
            case blocks.Reduce(operation=operation, axis=axis):
                return lambda at: reduced(operation, [*map(s, np.moveaxis(x[0], axis, -1)[at])])
            case blocks.Take(axis=axis):
                places, end = self.positions(node, x), axis + x[1].ndim
                lines = np.moveaxis(x[0], axis, -1)
                return lambda at: chosen(
                    places[at[axis:end]], [*map(s, lines[at[:axis] + at[end:]])]
                )
            case blocks.AddAt(axis=axis):
                places = self.positions(node, x)

                def added(at: At) -> Signal:
                    amounts = {i: s(x[2][at[:axis] + i + at[axis + 1 :]]) for i in places}
                    hits = [where(places[i] == at[axis], amounts[i], 0) for i in places]
                    return summed([s(x[0][at]), *hits])

                return added
            case blocks.Loop(body=body):
                inner = expand(body)
                given = {
                    name: wire
                    for (port, source), wires in zip(body.inputs.items(), x, strict=True)
                    for name, wire in zip(
                        element_names(port, source.shape), wires.flat, strict=True
                    )
                }
                repeat = replace(block, body=inner)
                return lambda at: d.put(repeat, *[s(given[name]) for name in inner.inputs])
            case blocks.Result(output=output):
                return lambda at: d.put(blocks.Result(element_name(output, at), ()), s(x[0][()]))
            case blocks.Event(direction=direction, ends=ends):
                pairs = zip(x[1::2], x[2::2], strict=True)
                flat = [s(w) for pair in pairs for both in np.broadcast(*pair) for w in both]
                return lambda at: d.put(
                    blocks.Event(direction, len(flat) // 2, ends), s(x[0][()]), *flat
                )
        with d.inside(self.place_for(node, (0,) * len(node.shape))):
            inputs = [stack([*map(s, w.flat)]).reshape(w.shape) if w.ndim else s(w[()]) for w in x]
            whole = d.put(
                block, *inputs, name=node.name if isinstance(block, blocks.Noise) else None
            )
        return lambda at: whole[at] if at else whole

    def positions(self, node: Node, x: Sequence[Wires]) -> dict[At, Signal]:
        """Each index as counted from the front, or NaN if it is no position."""
        size, source = x[0].shape[node.block.axis], node.inputs[1].block  # type: ignore[attr-defined]
        indices = {at: self.signal(x[1][at]) for at in np.ndindex(x[1].shape)}
        if isinstance(source, blocks.Reduce) and source.operation.startswith("arg"):
            return indices
        numbers = list(map(self.d.constant, range(size)))
        return {at: chosen(where(i < 0, i + size, i), numbers) for at, i in indices.items()}


def title(node: Node, at: At) -> str | None:
    return node.name and element_name(node.name, at)


def lineage(group: Group) -> list[Group]:
    """The groups from the outermost down to this one."""
    groups = []
    while group.parent:
        groups.append(group)
        group = group.parent
    return groups[::-1]


def chosen(index: Signal, options: Sequence[Signal]) -> Signal:
    with index.diagram.instance(f"take 1 of {len(options)}"):
        result = index.diagram.constant(nan)
        for i, option in reversed(list(enumerate(options))):
            result = where(index == i, option, result)
    return result


def reduced(operation: str, terms: Sequence[Signal]) -> Signal:
    if operation == "sum":
        return summed(terms)
    with terms[0].diagram.instance(f"{operation} of {len(terms)}"):
        best = reduce(minimum if operation.endswith("min") else maximum, terms)
        if not operation.startswith("arg"):
            return best
        first = best.diagram.constant(nan)
        for i, term in reversed(list(enumerate(terms))):
            first = where(term == best, i, first)
    return first
