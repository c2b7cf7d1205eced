"""Array blocks as single adders, products and constants, so that every wire can be seen."""

from collections.abc import Callable, Iterable, Sequence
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
At = tuple[int, ...]  # the index of one element
Rule = Callable[[At], Signal]  # it builds the blocks for one element of an output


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
    looped = [node for loop in order.loops for node in loop]
    return Expansion(diagram, order.step, looped).d


def cost(node: Node) -> int:
    """About how many blocks it expands to."""
    terms = 1
    if isinstance(node.block, blocks.MatMul):
        terms = node.inputs[1].shape[0]
    elif isinstance(node.block, blocks.Take | blocks.AddAt):
        terms = node.inputs[0].shape[0]
    return int(prod(node.shape) * terms)


class Expansion:
    """Builds `d`. For each node of the old diagram, `wires` holds an array of the new nodes."""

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
                    sources = np.broadcast_to(self.wires[source], node.shape)
                    self.join(sources, self.wires[node], port)
        for name, node in old.outputs.items():
            for at in np.ndindex(node.shape):
                d.output(element_name(name, at), self.signal(self.wires[node][at]))

    def signal(self, wire: Any) -> Signal:
        return Signal(self.d, wire) if isinstance(wire, Node) else self.d.constant(wire)

    def signals(self, wires: Iterable[Any]) -> list[Signal]:
        return [self.signal(wire) for wire in wires]

    def open(self, block: Block) -> Signal:
        """A scalar block whose inputs are joined later."""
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
        keeps_its_path = isinstance(node.block, blocks.Input | blocks.Parameter | blocks.Noise)
        if label != NOBODY and not keeps_its_path:
            layer, neuron = self.neurons[label]
            outer = lineage(layer)
            path = [*outer, Group(neuron), *(group for group in path if group not in outer)]
        group = self.d.root
        for old in path:
            known = self.d.groups.get(group.prefix + old.name)
            traits = {"icon": old.icon, "settings": old.settings, "generated": old.generated}
            group = known or self.d.new_group(old.name, group, old.kind, **traits)
        return group

    def each(self, node: Node, rule: Rule, named: bool = True) -> Wires:
        """Build every element of a node's output, each in its own neuron."""
        wires = np.empty(node.shape, dtype=object)
        for at in np.ndindex(node.shape):
            with self.d.inside(self.place_for(node, at)):
                first = self.d.size
                signal = rule(at)
                if named and node.name:
                    is_new = signal.node.number >= first
                    signal = self.with_name(signal, element_name(node.name, at), is_new)
            self.d.set_role([signal.node], signal.node.role or node.role)
            wires[at] = signal.node
        return wires

    def with_name(self, signal: Signal, name: str, is_new: bool) -> Signal:
        """A block that was there before, or is in another group, gets a Wire to carry the name."""
        if is_new and signal.node.name:
            return signal
        group = self.d.scope
        while group.prefix + name in self.d.names:
            name += "'"
        is_own = is_new and signal.node.group is group
        return (signal if is_own else signal.through(Wire())).named(name)

    def expanded(self, node: Node) -> Wires:
        block = node.block
        d = self.d
        match block:
            case blocks.Constant(value=value) if not node.name and not node.role:
                return value.astype(object)
            case blocks.Given(value=value):
                kind = type(block)
                return self.each(node, lambda at: d.put(kind(value[at]), name=title(node, at)))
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

    def rule(self, node: Node, x: Sequence[Wires]) -> Rule:
        """How to build an element of a node's output, from the wires `x` at its ports."""
        block = node.block
        match block:
            case blocks.Elementwise():
                spread = [np.broadcast_to(wires, node.shape) for wires in x]
                return lambda at: self.d.put(block, *self.signals(wires[at] for wires in spread))
            case blocks.MatMul():
                return self.dot_product(*x)
            case blocks.Reduce(operation=operation, axis=axis):
                lines = np.moveaxis(x[0], axis, -1)
                return lambda at: reduced(operation, self.signals(lines[at]))
            case blocks.Take(axis=axis):
                return self.take(node, axis, *x)
            case blocks.AddAt(axis=axis):
                return self.add_at(node, axis, *x)
            case blocks.Loop():
                return self.loop(block, x)
            case blocks.Result(output=output):
                loop = self.signal(x[0].item())
                return lambda at: loop.through(blocks.Result(element_name(output, at), ()))
            case blocks.Event():
                return self.event(block, x)
        return self.kept_whole(node, x)

    def dot_product(self, a: Wires, b: Wires) -> Rule:
        def element(at: At) -> Signal:
            row = a[at[: a.ndim - 1]]
            column = b.T[at[a.ndim - 1 :]]
            pairs = zip(row, column, strict=True)
            return summed([self.d.put(Product(), *self.signals(pair)) for pair in pairs])

        return element

    def take(self, node: Node, axis: int, array: Wires, index: Wires) -> Rule:
        positions = self.positions(node, index, array.shape[axis])
        lines = np.moveaxis(array, axis, -1)
        end = axis + index.ndim  # the index's own axes stand in the place of `axis`

        def element(at: At) -> Signal:
            return chosen(positions[at[axis:end]], self.signals(lines[at[:axis] + at[end:]]))

        return element

    def add_at(self, node: Node, axis: int, array: Wires, index: Wires, amount: Wires) -> Rule:
        positions = self.positions(node, index, array.shape[axis])

        def element(at: At) -> Signal:
            amounts = self.signals(amount[at[:axis] + i + at[axis + 1 :]] for i in positions)
            pairs = zip(positions.values(), amounts, strict=True)
            hits = [where(position == at[axis], x, 0) for position, x in pairs]
            return summed([self.signal(array[at]), *hits])

        return element

    def positions(self, node: Node, index: Wires, size: int) -> dict[At, Signal]:
        """Each index as counted from the front, or NaN if it is no position."""
        indices = {at: self.signal(index[at]) for at in np.ndindex(index.shape)}
        source = node.inputs[1].block
        if isinstance(source, blocks.Reduce) and source.gives_position:
            return indices
        numbers = list(map(self.d.constant, range(size)))
        return {at: chosen(where(i < 0, i + size, i), numbers) for at, i in indices.items()}

    def loop(self, block: blocks.Loop, x: Sequence[Wires]) -> Rule:
        given: dict[str, Any] = {}
        for (port, node), wires in zip(block.body.inputs.items(), x, strict=True):
            given |= zip(element_names(port, node.shape), wires.flat, strict=True)
        body = expand(block.body)
        inputs = [given[name] for name in body.inputs]
        return lambda at: self.d.put(replace(block, body=body), *self.signals(inputs))

    def event(self, block: blocks.Event, x: Sequence[Wires]) -> Rule:
        """Its reset of an array becomes a reset of each element."""
        resets = []
        for states, values in zip(x[1::2], x[2::2], strict=True):
            for state, value in np.broadcast(states, values):
                resets += self.signals([state, value])
        event = replace(block, resets=len(resets) // 2)
        return lambda at: self.d.put(event, self.signal(x[0].item()), *resets)

    def kept_whole(self, node: Node, x: Sequence[Wires]) -> Rule:
        """For a block with no scalar form, gather its inputs into arrays and index its output."""

        def gathered(wires: Wires) -> Signal:
            if not wires.ndim:
                return self.signal(wires.item())
            return stack(self.signals(wires.flat)).reshape(wires.shape)

        name = node.name if isinstance(node.block, blocks.Noise) else None  # which seeds it
        with self.d.inside(self.place_for(node, (0,) * len(node.shape))):
            whole = self.d.put(node.block, *map(gathered, x), name=name)
        return lambda at: whole[at] if at else whole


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
    """options[index], as a chain of Selects."""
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
