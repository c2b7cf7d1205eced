"""Signals: the outputs of blocks, on which operators add more blocks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike

from cbd import blocks
from cbd.blocks import Adder, Block, Compare, Divide, Math, MatMul, Product, Shape
from cbd.blocks.maths import FUNCTIONS
from cbd.build.indexing import subscript
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.core.graph import Graph
from cbd.core.node import Node, caller

if TYPE_CHECKING:
    from cbd.build.diagram import Diagram

Value: TypeAlias = Union["Signal", ArrayLike]
Binary: TypeAlias = Callable[["Signal", Value], "Signal"]


def diagram_of(*values: Any) -> Diagram:
    """The diagram that a block on these inputs belongs in: the innermost, if there are several."""
    found: Any = None
    for value in values:
        diagram: Any = value.diagram if isinstance(value, Signal) else value
        is_diagram = isinstance(diagram, Graph)
        if is_diagram and (found is None or diagram.depth > found.depth):
            found = diagram
    if found is None:
        raise DiagramError("a block needs a signal among its inputs. For plain numbers, use NumPy.")
    while found.open_body:
        found = found.open_body
    return cast("Diagram", found)


def apply(block: Block, *inputs: Value) -> Signal:
    """Place a block behind `inputs`. Numbers and arrays become Constant blocks."""
    diagram = diagram_of(*inputs)
    return Signal(diagram, diagram.place(block, [diagram.node_of(x) for x in inputs]))


def summed(terms: Sequence[Signal]) -> Signal:
    """One Adder for all the terms, or none for a lone one."""
    return apply(Adder(len(terms)), *terms) if len(terms) > 1 else terms[0]


def at_rest(x: Signal) -> Value:
    """Zeros for a state that follows `x`. One whose shape is not known yet counts as a scalar."""
    return x.filled(0) if x.node.shape else 0


def require_ordered(low: Value | None, high: Value | None) -> None:
    """Refuse limits that are the wrong way round, where they are plain numbers."""
    if low is None or high is None or isinstance(low, Signal) or isinstance(high, Signal):
        return
    if (as_array(low, "low") > as_array(high, "high")).any():
        raise DiagramError(f"low = {low} is above high = {high} ({caller()}).")


def both_ways(function: Callable[[Any, Any], Signal] | Block) -> tuple[Binary, Binary]:
    """An operator and its reflection."""
    if isinstance(function, Block):
        return lambda a, b: apply(function, a, b), lambda a, b: apply(function, b, a)
    return lambda a, b: function(a, b), lambda a, b: function(b, a)


def power(a: Value, b: Value) -> Signal:
    if isinstance(b, int | float) and b == 2:
        return apply(Product(), a, a)
    return apply(Math("power"), a, b)


def remainder(a: Value, b: Value) -> Signal:
    with diagram_of(a, b).instance("mod", is_block=True, icon="mod") as group:
        rest = apply(Math("fmod"), a, b)  # has the sign of a; Python's % has that of b
        wrong_sign = apply(blocks.HardLimit(0), rest) * b < 0
        result = apply(blocks.Select(), wrong_sign, rest + b, rest)
    operands = {"a": a, "b": b}
    group.inputs = {port: x.node for port, x in operands.items() if isinstance(x, Signal)}
    group.settings = {name: x for name, x in operands.items() if isinstance(x, int | float)}
    group.outputs = {"out": result.node}
    return result


def floor_divide(a: Value, b: Value) -> Signal:
    return apply(Math("rint"), (a - remainder(a, b)) / b)


def logical_and(a: Value, b: Value) -> Signal:
    return apply(Product(), a, b) != 0


def logical_or(a: Value, b: Value) -> Signal:
    size_a, size_b = (abs(x) if isinstance(x, Signal) else np.abs(x) for x in (a, b))
    return apply(Adder(), size_a, size_b) != 0


class Signal:
    """The output of one block. Treat it as a NumPy array whose values come later.

    It has no value while the diagram is being built. `a + b` adds no numbers: it places an Adder,
    wires `a` and `b` to it, and returns that block's signal.
    """

    __slots__ = ("diagram", "node")

    def __init__(self, diagram: Diagram, node: Node) -> None:
        self.diagram = diagram
        self.node = node

    def __repr__(self) -> str:
        return f"<signal of shape {self.node.shape} from {self.node}>"

    @property
    def shape(self) -> Shape:
        """As for an array: () for a scalar. It is the same in every step."""
        shape: Shape | None = self.node.shape
        if shape is None:
            raise DiagramError(f"the shape of {self.node} is not known yet: connect it first.")
        return shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def through(self, block: Block, *others: Value) -> Signal:
        """Place a block with this signal on its first port."""
        return apply(block, self, *others)

    def named(self, name: str) -> Signal:
        """Give the signal a name, for traces, drawings and errors."""
        node = self.node
        diagram = self.diagram
        if node.name or node.group is not diagram.scope or isinstance(node.block, blocks.Clock):
            return Signal(diagram, diagram.place(blocks.Wire(), [diagram.node_of(self)], name))
        diagram.rename(node, name)
        return self

    def as_weight(self) -> Signal:
        """Mark the signal as a learned weight, which drawings show in red."""
        self.diagram.set_role([self.node], "weight")
        return self

    def filled(self, value: float) -> Signal:
        """A signal of this shape with `value` everywhere."""
        constant = self.diagram.constant(value)
        return constant.through(blocks.Broadcast(self.shape)) if self.shape else constant

    @staticmethod
    def _port(kind: type[Block], port: int, what: str, doc: str) -> property:
        """A port that is wired after the block is placed, by assignment."""

        def owner(signal: Signal) -> Node:
            if not isinstance(signal.node.block, kind):
                raise DiagramError(f".{what} belongs to {kind.__name__}s, not to {signal.node}.")
            return signal.node

        def read(signal: Signal) -> Signal | None:
            source = signal.diagram.inputs_of(owner(signal))[port]
            return Signal(signal.diagram, source) if source else None

        def wire(signal: Signal, value: Value) -> None:
            signal.diagram.wire(signal.diagram.node_of(value), owner(signal), port)

        return property(read, wire, doc=doc)

    next = _port(blocks.Delay, 0, "next", "A Delay's input, which it gives in the next step.")
    derivative = _port(blocks.Integrator, 0, "derivative", "An Integrator's input.")
    equals = _port(blocks.Unknown, 0, "equals", "The right side of an unknown's equation.")
    initial = _port(blocks.State, 1, "initial", "The value that a state starts from.")

    __add__, __radd__ = both_ways(Adder("++"))
    __sub__, __rsub__ = both_ways(Adder("+-"))
    __mul__, __rmul__ = both_ways(Product())
    __truediv__, __rtruediv__ = both_ways(Divide())
    __matmul__, __rmatmul__ = both_ways(MatMul())
    __pow__, __rpow__ = both_ways(power)
    __mod__, __rmod__ = both_ways(remainder)
    __floordiv__, __rfloordiv__ = both_ways(floor_divide)
    __and__, __rand__ = both_ways(logical_and)
    __or__, __ror__ = both_ways(logical_or)
    __lt__ = both_ways(Compare("<"))[0]
    __le__ = both_ways(Compare("<="))[0]
    __gt__ = both_ways(Compare(">"))[0]
    __ge__ = both_ways(Compare(">="))[0]

    def __eq__(self, other: Value) -> Signal:  # type: ignore[override]
        return self.through(Compare("=="), other)

    def __ne__(self, other: Value) -> Signal:  # type: ignore[override]
        return self.through(Compare("!="), other)

    def __neg__(self) -> Signal:
        return self.through(Adder("-"))

    def __pos__(self) -> Signal:
        return self

    def __abs__(self) -> Signal:
        return self.through(Math("absolute"))

    def __invert__(self) -> Signal:
        return self == 0

    def __getitem__(self, key: Any) -> Signal:
        result: Signal = subscript(self, key)
        return result

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.node} is a scalar, which has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Signal]:
        return (self[i] for i in range(len(self)))

    def reshape(self, *shape: int | Sequence[int]) -> Signal:
        """The same elements in another shape. One size may be -1, to be worked out."""
        sizes = [int(size) for size in np.ravel(shape)]
        known = prod(size for size in sizes if size != -1) or 1
        wanted = tuple(self.size // known if size == -1 else size for size in sizes)
        return self if wanted == self.shape else self.through(blocks.Reshape(wanted))

    def transpose(self, *axes: int | Sequence[int]) -> Signal:
        """With its axes in this order: by default, reversed."""
        order = [self.axis(axis) for axis in np.ravel(axes)]
        return self.through(blocks.Transpose(tuple(order or reversed(range(self.ndim)))))

    @property
    def T(self) -> Signal:
        return self.transpose() if self.ndim > 1 else self

    def axis(self, axis: int) -> int:
        """An axis counted from the front."""
        if not -self.ndim <= axis < self.ndim:
            raise DiagramError(f"{self.node} has shape {self.shape}, with no axis {axis}.")
        return int(axis) % self.ndim

    @staticmethod
    def _reduction(operation: str) -> Callable[..., Signal]:
        def reduce(x: Signal, axis: Any = None, keepdims: bool = False) -> Signal:
            if isinstance(axis, tuple) and not operation.startswith("arg"):
                for each in sorted(map(x.axis, axis), reverse=True):
                    x = reduce(x, each, keepdims)
                return x
            if axis is None:
                result = x.reshape(-1).through(blocks.Reduce(operation))
                return result.reshape([1] * x.ndim) if keepdims else result
            axis = x.axis(axis)
            result = x.through(blocks.Reduce(operation, axis))
            return result[(*[slice(None)] * axis, None)] if keepdims else result

        reduce.__doc__ = f"NumPy's `{operation}`: along an axis, or over all the elements."
        return reduce

    sum = _reduction("sum")
    min = _reduction("min")
    max = _reduction("max")
    argmin = _reduction("argmin")
    argmax = _reduction("argmax")

    def mean(self, axis: int | None = None, keepdims: bool = False) -> Signal:
        """The mean along an axis, or of all the elements."""
        total: Signal = self.sum(axis, keepdims)
        return total / (self.size // total.size)

    def any(self, axis: int | None = None) -> Signal:
        """1 if any element is not 0, and otherwise 0."""
        result: Signal = (self != 0).max(axis)
        return result

    def all(self, axis: int | None = None) -> Signal:
        """1 if no element is 0, and otherwise 0."""
        result: Signal = (self != 0).min(axis)
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Make `array * signal` and `np.exp(signal)` build blocks."""
        if method == "__call__" and not options:
            if ufunc.__name__ in FUNCTIONS:
                return apply(Math(ufunc.__name__), *inputs)
            if ufunc in OPERATORS:
                return OPERATORS[ufunc](*map(self.diagram.signal_of, inputs))
        return self._refuse()

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise DiagramError(
            f"{self.node} has no value while the diagram is being built. In place of `if`, `and`, "
            "max(), array[signal] or NumPy's functions, use cbd.where, &, cbd.maximum, cbd.take "
            "and the like."
        )

    __bool__ = __float__ = __index__ = __array__ = __array_function__ = _refuse
    __hash__ = object.__hash__


OPERATORS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.matmul: operator.matmul,
    np.negative: operator.neg,
    np.square: lambda x: x * x,
    np.sign: lambda x: x.through(blocks.HardLimit(at_zero=0)),
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.greater_equal: operator.ge,
    np.greater: operator.gt,
}
