"""`while` and `if` for rewrites, as While blocks.

    x = repeat("halve", x > 1, x, lambda x: (x / 2, x / 2 > 1))     # while x > 1: x = x / 2

The variables may be nested tuples and lists of signals. A function says how one round changes them.
It is called once, and every block that it builds goes into the While's body. There, logic is quiet:
a comparison with NaN is false, and `maximum(a, b)` passes on a NaN only from b.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from cbd.blocks import Block, Constant, Delay, Result, Wire
from cbd.blocks.control import While
from cbd.blocks.quiet import quiet_form
from cbd.build.diagram import Diagram
from cbd.build.functions import broadcast_to
from cbd.build.signals import Signal, Value, diagram_of
from cbd.core.node import Node
from cbd.rewrite.body import Body

T = TypeVar("T")


class SharingDiagram(Diagram):
    """A diagram that places an operation only once, however often it is asked for."""

    def take_origin_from(self, d: Diagram) -> None:
        """Say that all its blocks come from the user's line that `d` is at. That saves time."""
        self.origin = d.here()

    def place(
        self, block: Block, inputs: Sequence[Node | None] = (), name: str | None = None
    ) -> Node:
        if name or block.time_varying or not isinstance(block, Hashable):
            return super().place(block, inputs, name)
        key: Hashable = (block, *inputs)
        if isinstance(block, Constant) and not block.value.shape:
            key = float(block.value).hex()
        if key not in self._placed:
            self._placed[key] = super().place(block, inputs)
        return self._placed[key]

    @cached_property
    def _placed(self) -> dict[Hashable, Node]:
        return {}


class WhileBody(SharingDiagram, Body):
    """The body of a While."""


def leaves(nest: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each signal or number of a nest, with a name made of the fields that lead to it."""
    if not isinstance(nest, tuple | list):
        yield name, nest
        return
    numbers = [""] if len(nest) == 1 else range(1, len(nest) + 1)
    for field, part in zip(getattr(nest, "_fields", numbers), nest, strict=True):
        yield from leaves(part, f"{name} {field}".replace("_", " ").strip())


def rebuilt(nest: T, values: Iterator[Any]) -> T:
    """A nest of the same form, with other leaves."""
    if not isinstance(nest, tuple | list):
        return next(values)  # type: ignore[no-any-return]
    parts = [rebuilt(part, values) for part in nest]
    kind: Any = type(nest)
    return kind(*parts) if hasattr(nest, "_fields") else kind(parts)  # type: ignore[no-any-return]


def repeat(name: str, going: Signal, variables: T, one_round: Callable[[T], tuple[T, Value]]) -> T:
    """while going: variables, going = one_round(variables)"""
    outer = diagram_of(going)
    body = WhileBody(outer, name)
    body.take_origin_from(outer)
    before = [("going", going), *leaves(variables)]
    # Until we know which variables change, each is only a name for its first value.
    current = [body.put(Wire(), value, name=f"{label}:") for label, value in before]
    outer.open_body = body
    try:
        changed, still_going = one_round(rebuilt(variables, iter(current[1:])))
        after = [still_going, *(value for _, value in leaves(changed))]
        for variable, value in zip(current, after, strict=True):
            if value is not variable:
                remember(body, variable, body.signal_of(value))
    finally:
        outer.open_body = None

    quieten(body, body.nodes)
    inputs = body.ports()
    with outer.instance(name, is_block=True, generated=True) as group:
        rounds = outer.put(While(body.copy(), 1, "going:"), *inputs)
        results = {x: rounds.through(Result(x, node.shape)) for x, node in body.outputs.items()}
    group.outputs = {label: signal.node for label, signal in results.items()}
    finals = [results.get(f"{label}:", value) for label, value in before[1:]]
    return rebuilt(variables, iter(finals))


def quieten(d: Diagram, nodes: Iterable[Node]) -> None:
    """Give a rewrite's own logic its quiet form. Copies of the user's blocks stay as they are."""
    for node in nodes:
        if node.original is None and (block := quiet_form(node.block)):
            d.replace(node, block)


def remember(body: Body, variable: Signal, value: Signal) -> None:
    """Turn the name of a variable that changes into its Delay."""
    node = variable.node
    body.replace(node, Delay(), [broadcast_to(value, node.shape).node, node.inputs[0]])
    body.output(node.label, variable)


def when(name: str, condition: Signal, variables: T, change: Callable[[T], T]) -> T:
    """if condition: variables = change(variables)"""
    return repeat(name, condition, variables, lambda variables: (change(variables), 0))
