"""The native rule of each primitive that works on whole arrays, as loops.

A rule gets the output's shape and a Tensor for each input, and returns the output's Tensor. Either
it prints loops that fill new memory, or it only says how an element is found, as a slice does.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce, singledispatch
from math import nan, prod
from typing import Any

from cbd import blocks
from cbd.backends.formulas import formula, unless_nan
from cbd.backends.nests import ZERO, At, Nests, Tensor, offset, scalar
from cbd.backends.printer import Index, Printer, Value
from cbd.blocks import Shape


def has_rule(block: blocks.Block) -> bool:
    """Whether a rule here or in `formulas` does what the block's `compute` does.

    A subclass inherits its parent's rule, unless it has a `compute` of its own. For a block with no
    rule, native code calls back to `compute`.
    """
    for kind in type(block).__mro__:
        if kind in formula.registry or kind in kernel.registry:
            return True
        if "compute" in vars(kind):  # at the latest, that of Block itself
            break
    return False


def rearranged(shape: Shape, element: Callable[[At], Value], *x: Tensor, **traits: Any) -> Tensor:
    """A tensor that reads others at indices other than its own."""
    reads = {node: False for t in x for node in t.reads}
    return Tensor(shape, element, reads=reads, **traits)


@singledispatch
def kernel(block: blocks.Block, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    """The block's output. Its class picks the rule, and this one applies a `formula` throughout."""
    key = object()  # under which its elements are remembered, so that none is computed twice

    def element(at: At) -> Value:
        if (key, at) not in n.p.known:
            value = formula(block, n, [t.broadcast(shape, at) for t in x])
            n.p.known[key, at] = n.p.hold(value)
        return n.p.known[key, at]

    reads: dict[Any, bool] = {}
    for t in x:
        for node, aligned in t.reads.items():
            reads[node] = reads.get(node, True) and aligned and t.shape == shape
    flat = all(t.flat and t.shape in ((), shape) for t in x)
    strided = any(t.strided for t in x)
    result = Tensor(shape, element, reads=reads, flat=flat, strided=strided)
    if type(block) is blocks.Product and len(x) == 2:
        result.factors = x[0], x[1]
    return result


@kernel.register
def guard(block: blocks.Guard, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    return kernel(blocks.Verdict(), n, shape, x[:1])  # the other inputs serve only the message


@kernel.register
def wire(block: blocks.Wire, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    return x[0]


@kernel.register
def reshape(block: blocks.Reshape, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    return reshaped(n, x[0], shape)


def squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size > 1)


def reshaped(n: Nests, x: Tensor, shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    if squeezed(shape) != squeezed(x.shape):
        x = n.keep(x)
    if x.address:
        return n.stored(shape, x.address, dict.fromkeys(x.reads, False))

    def element(at: At) -> Value:  # only axes of length 1 come or go
        long = (i for size, i in zip(shape, at, strict=True) if size > 1)
        return x(*[next(long) if size > 1 else ZERO for size in x.shape])

    return rearranged(shape, element, x, strided=x.strided)


@kernel.register
def transpose(block: blocks.Transpose, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    return transposed(n, x[0], block.axes)


def transposed(n: Nests, x: Tensor, axes: Sequence[int] = (1, 0)) -> Tensor:
    shape = tuple(x.shape[axis] for axis in axes)
    long = [axis for axis in axes if x.shape[axis] > 1]
    if long == sorted(long):  # only axes of length 1 move
        return reshaped(n, x, shape)
    back = [axes.index(axis) for axis in range(len(axes))]
    if x.transpose_of:
        return x.transpose_of
    result = rearranged(shape, lambda at: x(*[at[i] for i in back]), x, strided=not x.strided)
    result.transpose_of = x if len(shape) == 2 else None
    return result


@kernel.register
def sliced(block: blocks.Slice, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    def element(at: At) -> Value:
        i = at[block.axis].times(block.step).plus(block.start)
        return x[0](*at[: block.axis], i, *at[block.axis + 1 :])

    return rearranged(shape, element, *x, strided=x[0].strided)


@kernel.register
def concatenate(block: blocks.Concatenate, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    result = n.allocate(shape)
    corner = result  # where the next piece starts
    for piece in x:
        for at in n.every(piece.shape):
            n.p.store(corner.plus(offset(shape, at)), piece(*at))
        corner = corner.plus(piece.shape[block.axis] * prod(shape[block.axis + 1 :]))
    return n.stored(shape, result)


def position(p: Printer, index: Value, size: int) -> tuple[Value, Index]:
    """Whether `index` is valid, and the position that it means. If it is not, that position is 0.

    As in Python, a negative index counts from the end.
    """
    zero = p.number(0)
    end = p.number(size)
    i = p.op("select", p.op("<", index, zero), p.op("+", index, end), index)
    inside = p.op("and", p.op(">=", i, zero), p.op("<", i, end))
    valid = p.op("and", inside, p.op("==", index, p.op("floor", index)))
    return valid, p.index_of(p.op("select", valid, i, zero))


@kernel.register
def take(block: blocks.Take, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    p = n.p
    source, indices = x
    axis = block.axis
    others = source.shape[:axis] + source.shape[axis + 1 :]

    def layer(index: Value) -> Tensor:
        valid, i = position(p, index, source.shape[axis])

        def element(at: At) -> Value:
            return p.op("select", valid, source(*at[:axis], i, *at[axis:]), p.number(nan))

        return rearranged(others, element, source, strided=source.strided)

    if not indices.shape:
        return layer(indices())
    result = n.allocate(shape)
    for pick in n.every(indices.shape, lanes=False):
        taken = layer(indices(*pick))
        for at in n.every(others):
            p.store(result.plus(offset(shape, (*at[:axis], *pick, *at[axis:]))), taken(*at))
    return n.stored(shape, result)


@kernel.register
def add_at(block: blocks.AddAt, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    result = n.copy(x[0])
    scatter(n, block.axis, result, x[1], x[2])
    return result


def scatter(
    n: Nests, axis: int, target: Tensor, indices: Tensor, amount: Tensor, watch: bool = False
) -> None:
    """AddAt, in the target's own memory. An invalid index fills the whole target with NaN."""
    p = n.p
    shape = target.shape
    assert target.address
    faults = p.variable(p.number(0))
    for pick in n.every(indices.shape, lanes=False):
        valid, i = position(p, indices(*pick), shape[axis])
        p.set(faults, p.op("select", valid, p.get(faults), p.number(1)))
        for at in n.every(shape[:axis] + shape[axis + 1 :]):
            place = target.address.plus(offset(shape, (*at[:axis], i, *at[axis:])))
            value = p.op("+", p.load(place), amount(*at[:axis], *pick, *at[axis:]))
            p.store(place, value)
            if watch:
                p.watch(value)
    with p.when(p.op(">", p.get(faults), p.number(0))):
        n.write([(target.address, Tensor(shape, lambda at: p.number(nan), flat=True), watch)])


@kernel.register
def reduction(block: blocks.Reduce, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    p = n.p
    [source] = x
    axis = block.axis
    size = source.shape[axis]
    name = {"sum": "+", "min": "minimum", "max": "maximum"}[block.operation.removeprefix("arg")]
    innermost = prod(source.shape[axis + 1 :]) == 1  # then the lanes run along the reduced axis

    def term(at: At, k: Index) -> Value:
        return source(*at[:axis], k, *at[axis:])

    def summand(at: At, k: Index) -> Value | tuple[Value, Value]:
        """A product is left as its factors, to be multiplied and added in one operation."""
        if name != "+" or not source.factors:
            return term(at, k)
        a, b = (t.broadcast(source.shape, (*at[:axis], k, *at[axis:])) for t in source.factors)
        return a, b

    def first_place(at: At, best: Value, lanes: int | None) -> Value:
        """For argmin and argmax: the first position that holds the best value."""

        def place(k: Index) -> list[Value]:
            return [p.op("select", p.op("==", term(at, k), best), p.value_of(k), p.number(size))]

        [first] = n.fold("minimum", size, place, lanes=lanes)
        return unless_nan(p, first, best)

    def elements(tile: list[At]) -> list[Value]:
        """The output at each of these places, from one loop along the reduced axis."""
        lanes = None if innermost else max(i.lanes for i in tile[0])
        bests = n.fold(name, size, lambda k: [summand(at, k) for at in tile], len(tile), lanes)
        if not block.operation.startswith("arg"):
            return bests
        return [first_place(at, best, lanes) for at, best in zip(tile, bests, strict=True)]

    def tiles() -> Iterator[list[At]]:
        """Sums along rows go a few at a time, so that they share the loads of a common vector."""
        if innermost and name == "+":
            for at in n.every(shape[:-1], lanes=False):
                for rows in n.tiles(shape[-1], most=4):
                    yield [(*at, i) for i in rows]
        else:
            for at in n.every(shape, lanes=not innermost):
                yield [at]

    if not shape:
        return scalar(elements([()])[0])
    result = n.allocate(shape)
    for tile in tiles():
        for at, value in zip(tile, elements(tile), strict=True):
            p.store(result.plus(offset(shape, at)), value)
    return n.stored(shape, result)


@kernel.register
def matmul(block: blocks.MatMul, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    """A vector is treated as a matrix of one row or one column."""
    inner = x[1].shape[0]
    a = reshaped(n, x[0], (prod(x[0].shape) // inner, inner))
    b = reshaped(n, x[1], (inner, prod(x[1].shape) // inner))
    if (b.shape[1] == 1 and a.strided) or (a.shape[0] == 1 and b.strided):
        a, b = transposed(n, b), transposed(n, a)  # the same product, read in memory's order
    return reshaped(n, product(n, a, b), shape)


def partial_sums(p: Printer, height: int, inner: int) -> int:
    """Into how many parts each sum of a matrix product is cut.

    Each addition must wait for the one before it. With few rows, the processor would stand idle
    unless it had several partial sums to work on.
    """
    room = p.rows // min(height, p.rows) // 2
    for parts in (4, 2):
        if parts <= room and inner % parts == 0:
            return parts
    return 1


def product(n: Nests, a: Tensor, b: Tensor) -> Tensor:
    """The product of two matrices, a few rows and a vector of columns at a time."""
    p = n.p
    height, inner = a.shape
    width = b.shape[1]
    shape = (height, width)
    if inner == 1:
        return rearranged(shape, lambda at: p.op("*", a(at[0], ZERO), b(ZERO, at[1])), a, b)
    if b.strided:
        b = n.copy(b)

    parts = partial_sums(p, height, inner) if width > 1 else 1
    length = inner // parts

    def terms(rows: list[Index], j: Index, k: Index) -> list[tuple[Value, Value]]:
        places = [k.plus(part * length) for part in range(parts)]
        shared = [b(place, j) for place in places]
        pairs = []
        for i in rows:
            pairs += [(a(i, place), x) for place, x in zip(places, shared, strict=True)]
        return pairs

    result = n.allocate(shape)
    for j in n.along(width, lanes=True):
        for rows in n.tiles(height):
            lanes = None if width == 1 else j.lanes
            totals = n.fold("+", length, partial(terms, rows, j), len(rows) * parts, lanes)
            for row, i in enumerate(rows):
                total = reduce(partial(p.op, "+"), totals[row * parts : (row + 1) * parts])
                p.store(result.plus(offset(shape, (i, j))), total)
    return n.stored(shape, result)
