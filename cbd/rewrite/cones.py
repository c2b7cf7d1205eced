"""Following wires through a diagram, and copying a part of it to evaluate that part again."""

from collections.abc import Callable, Collection, Iterable, Sequence

from cbd.blocks import (
    Block,
    Constant,
    Event,
    Parameter,
    Piecewise,
    Sample,
    Source,
    State,
    Wire,
)
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, diagram_of
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_at_start, needed_in_step, sort
from cbd.rewrite.pieces import Pieces


class Cone:
    """The blocks that compute some `targets` from some `leaves`, used as a function.

    Newton's method calls one to evaluate a loop at a guess, and Runge-Kutta to evaluate a stage.
    Only blocks `within` the given set are copied. The copies share those `outside` it.
    """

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
        self.used_leaves = reached.intersection(leaves)
        self.outside = sorted(reached - inner - self.used_leaves, key=by_number)
        self.stand_ins: dict[Node, Node] = {}  # what to read in place of some blocks outside

    def __call__(self, values: Pieces, title: str = "again") -> list[Signal]:
        """Copy the blocks, with `values` for the leaves, and return the copies of the targets."""
        d = diagram_of(self.d, *values)
        copies = {leaf: d.node_of(x) for leaf, x in zip(self.leaves, values, strict=True)}
        for node in self.outside:
            copies[node] = d.node_of(Signal(self.d, self.stand_ins.get(node, node)))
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
    """The roots and every node that depends on them, by way of nodes for which `passes` holds."""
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
        return () if node in shared or isinstance(node.block, Event) else needed_at_start(node)

    needed = ancestors([*(node.inputs[1] for node in states), *others], needs)
    copies = {}
    with d.instance("start", is_block=True, icon="start"):
        for node in sorted(needed - shared, key=by_number):
            if not isinstance(node.block, Source):
                copies[node] = d.duplicate(node, at_the_start(node.block))
    for node, copy in copies.items():
        d.replace(copy, copy.block, [copies.get(x, x) for x in needs(node)])
    for node in states:
        d.rewire(node, 1, copies.get(node.inputs[1], node.inputs[1]))
    return [copies.get(node, node) for node in others]


def at_the_start(block: Block) -> Block:
    """A state only passes on its initial value then, and no event has fired."""
    if isinstance(block, Event):
        return Constant(0)
    return Wire() if isinstance(block, State | Sample) else block
