"""The tools of rewriting: evaluating part of a diagram again, and building a Loop in place."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from cbd.blocks import (
    Constant,
    Loop,
    Parameter,
    Piecewise,
    Sample,
    Source,
    State,
    Wire,
)
from cbd.build.composites import place_loop
from cbd.build.diagram import Diagram
from cbd.build.functions import concatenate, maximum
from cbd.build.signals import Signal, Value, diagram_of
from cbd.core.node import Node
from cbd.core.schedule import ancestors, needed_at_start, needed_in_step, sort

Vector = Sequence[Signal]  # many numbers, in pieces that keep their own shapes
VectorFunction = Callable[[Vector], Vector]


class Body(Diagram):
    """A Loop's body, in which the signals of the diagram around it may be used as they are."""

    def __init__(self, outer: Diagram, name: str) -> None:
        super().__init__(name)
        self.outer = outer
        self.depth = outer.depth + 1
        self.captured: dict[Node, Signal] = {}

    def signal_of(self, value: Value) -> Signal:
        if not isinstance(value, Signal) or value.diagram is self:
            return super().signal_of(value)
        if isinstance(value.node.block, Constant):
            return self.put(value.node.block)
        node = self.outer.node_of(value)
        if node not in self.captured:
            with self.inside(self.root):
                # A prime keeps the user's names apart from the solver's own.
                driver = self.outer.driver_of(node)
                name = f"{driver.path}'" if driver.name else f"in{len(self.captured) + 1}"
                while name in self.names:
                    name += "'"
                self.captured[node] = self.input(name, node.shape)
        return self.captured[node]

    def repeat(self, limit: int, until: Signal | None, results: Sequence[Value]) -> list[Signal]:
        """Place the Loop in the outer diagram, and return `results` as of its last round."""
        names = [f"out{i + 1}" for i in range(len(results))]
        for name, result in zip(names, results, strict=True):
            self.output(name, result)
        if until is not None:
            self.output("done", until)
        inputs = self.ports()
        repeat = Loop(self.copy(), limit, None if until is None else "done")
        outputs = place_loop(self.outer, repeat, inputs)
        return [outputs[name] for name in names]

    def ports(self) -> list[Signal]:
        """The outer signals that it needs. One that takes no more may prove constant."""
        roots = [x for x in self.nodes if x.block.checks or isinstance(x.block, State | Loop)]
        needed = ancestors([*self.outputs.values(), *roots])
        inputs = []
        for node, inner in self.captured.items():
            if inner.node in needed:
                inputs.append(Signal(self.outer, node))
            else:
                self.replace(inner.node, Constant(np.broadcast_to(0.0, node.shape)))
        return inputs


class Cone:
    """The blocks `within` a set that lie between some leaves and some targets, as a function."""

    def __init__(
        self, d: Diagram, leaves: Sequence[Node], targets: Sequence[Node], within: Collection[Node]
    ) -> None:
        inner = set(within) - set(leaves)
        reached = ancestors(targets, lambda node: node.inputs if node in inner else ())
        self.d = d
        self.leaves = leaves
        self.targets = targets
        self.order = sort(reached & inner, needed_in_step)[0]
        self.inputs = {node: list(node.inputs) for node in self.order}
        self.used = reached.intersection(leaves)
        self.outside = sorted(reached - inner - self.used, key=lambda node: node.number)
        self.instead: Mapping[Node, Node] = {}  # stand-ins for blocks outside

    def __call__(self, values: Vector, title: str = "again") -> list[Signal]:
        """Copy the blocks, with `values` for the leaves, and return the copies of the targets."""
        d = diagram_of(self.d, *values)
        copies = {leaf: d.node_of(x) for leaf, x in zip(self.leaves, values, strict=True)}
        copies |= {x: d.node_of(Signal(self.d, self.instead.get(x, x))) for x in self.outside}
        with d.instance(title):
            for node in self.order:
                inputs = [copies[x] for x in self.inputs[node]]
                if is_held(node):  # a copy passes the value on, and leaves holding to the original
                    copies[node] = d.duplicate(node, Wire(), inputs[:1])
                else:
                    copies[node] = d.duplicate(node, node.block, inputs)
        return [Signal(d, copies[node]) for node in self.targets]


def is_held(node: Node) -> bool:
    """Whether it keeps its value while the solver moves between ticks."""
    return isinstance(node.block, Sample | Piecewise)


def unchanging(d: Diagram) -> set[Node]:
    """The blocks that give the same value at every step, even if a parameter is changed."""
    changing = [x for x in d.nodes if x.block.time_varying or isinstance(x.block, Parameter)]
    return set(d.nodes) - descendants(d, changing)


def descendants(
    d: Diagram, roots: Iterable[Node], passes: Callable[[Node], bool] = lambda node: True
) -> set[Node]:
    readers: dict[Node, list[Node]] = {}
    for source, target, _ in d.wires():
        if passes(target):
            readers.setdefault(source, []).append(target)
    return ancestors(roots, lambda node: readers.get(node, ()))


def separate_start(d: Diagram, others: Sequence[Node] = ()) -> list[Node]:
    """Give the initial values blocks of their own, which no later rewrite of a step can disturb.

    Returns, for each of `others`, a block that gives its value at the start.
    """
    states = [node for node in d.nodes if isinstance(node.block, State)]
    shared = unchanging(d)

    def needs(node: Node) -> Sequence[Node]:
        return () if node in shared else needed_at_start(node)

    needed = ancestors([*(node.inputs[1] for node in states), *others], needs)
    copies = {}
    with d.instance("start", is_block=True, icon="start"):
        for node in sorted(needed - shared, key=lambda node: node.number):
            if not isinstance(node.block, Source):
                block = Wire() if isinstance(node.block, State | Sample) else node.block
                copies[node] = d.duplicate(node, block)
    for node, copy in copies.items():
        d.replace(copy, copy.block, [copies.get(x, x) for x in needs(node)])
    for node in states:
        d.rewire(node, 1, copies.get(node.inputs[1], node.inputs[1]))
    return [copies.get(node, node) for node in others]


def joined(pieces: Vector) -> Signal:
    return concatenate([piece.reshape(-1) for piece in pieces])


def parted(vector: Signal, like: Vector) -> list[Signal]:
    ends = accumulate(piece.size for piece in like)
    return [
        vector[end - piece.size : end].reshape(piece.shape)
        for piece, end in zip(like, ends, strict=True)
    ]


def largest(pieces: Vector) -> Signal:
    return reduce(maximum, [piece.max() if piece.shape else piece for piece in pieces])
