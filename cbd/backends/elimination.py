"""The native rules that solve linear systems: small dense ones, and narrow bands."""

from collections.abc import Callable, Sequence
from functools import partial
from math import nan, prod

from cbd import blocks
from cbd.backends.kernels import kernel, reshaped
from cbd.backends.nests import Nests, Tensor, offset
from cbd.backends.printer import Index, Value
from cbd.blocks import Shape
from cbd.blocks.sparse import BandSolve, Factorise


@kernel.register
def solve(block: blocks.Solve, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    """Gauss-Jordan elimination with partial pivoting, on whole rows of [matrix | right]."""
    p = n.p
    size = shape[0]
    right = reshaped(n, x[1], (size, prod(shape[1:])))
    width = size + right.shape[1]
    table = kernel(blocks.Concatenate(2, 1), n, (size, width), [x[0], right])

    def set_row(i: Index, value: Callable[[Index], Value]) -> None:
        assert table.address
        for j in n.along(width, lanes=True):
            p.store(table.address.plus(offset(table.shape, (i, j))), value(j))

    def pivot_of(column: Index) -> tuple[Index, Value]:
        """The row with the largest entry on or below the diagonal, and that entry. 0 gives NaN."""
        largest = p.variable(p.number(-1))
        pivot = p.variable(p.value_of(column))
        for i in n.along(size):
            magnitude = p.op("absolute", table(i, column))
            row = p.value_of(i)
            below = p.op(">=", row, p.value_of(column))
            better = p.op("and", below, p.op(">", magnitude, p.get(largest)))
            p.set(largest, p.op("select", better, magnitude, p.get(largest)))
            p.set(pivot, p.op("select", better, row, p.get(pivot)))
        best = p.index_of(p.get(pivot))
        regular = p.op(">", p.get(largest), p.number(0))
        return best, p.op("select", regular, table(best, column), p.number(nan))

    def eliminate(column: Index) -> None:
        """Make the column 1 on the diagonal, and 0 elsewhere."""
        best, entry = pivot_of(column)
        unit = n.copy(Tensor((width,), lambda at: p.op("/", table(best, *at), entry)))

        def subtract_from(i: Index) -> None:
            factor = p.op("negate", table(i, column))
            set_row(i, lambda j: p.op("fma", factor, unit(j), table(i, j)))

        set_row(best, partial(table, column))  # half of a swap; the last line is the other half
        for i in n.along(size):
            subtract_from(i)
        set_row(column, unit)

    for column in n.along(size):
        eliminate(column)
    solution = kernel(blocks.Slice(1, size, width), n, right.shape, [table])
    return reshaped(n, solution, shape)


@kernel.register
def factorise(block: Factorise, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    """The LU factors of a band matrix, with the inverse of each pivot on the diagonal.

    Row i holds the matrix's columns i - width to i + width. So the diagonal is the middle
    column, and the entry below any other is one row down and one place to the left.

    It does not swap rows. A solver's matrix nears the identity as its step shrinks, so a poor
    pivot only costs a rejected step.
    """
    p = n.p
    size, length = shape
    width = length // 2
    band = n.allocate((size + width, length))  # the last rows spill into some spare ones
    n.write([(band, x[0], False)])
    zeros = Tensor((width * length,), lambda at: p.number(0))
    n.write([(band.plus(size * length), zeros, False)])
    for i in n.along(size):
        diagonal = band.plus(i.times(length)).plus(width)
        inverse = p.hold(p.op("/", p.number(1), p.load(diagonal)))
        p.store(diagonal, inverse)
        upper = [p.load(diagonal.plus(j)) for j in range(1, width + 1)]
        for down in range(1, width + 1):
            below = diagonal.plus(down * (length - 1))
            factor = p.hold(p.op("*", p.load(below), inverse))
            p.store(below, factor)
            for j, entry in enumerate(upper, 1):
                p.store(below.plus(j), p.op("-", p.load(below.plus(j)), p.op("*", factor, entry)))
    return n.stored(shape, band)


@kernel.register
def band_solve(block: BandSolve, n: Nests, shape: Shape, x: Sequence[Tensor]) -> Tensor:
    """Substitution, forward through L and then back through U."""
    p = n.p
    factors = x[0]
    [size] = shape
    width = factors.shape[1] // 2
    result = n.copy(x[1])
    assert result.address
    for way in (1, -1):
        forward = way == 1
        latest = [p.variable(p.number(0)) for _ in range(width)]  # the furthest away comes first
        for count in n.along(size):
            i = count if forward else count.times(-1).plus(size - 1)
            known = [p.get(variable) for variable in latest]
            value = result(i)
            for away, y in zip(range(width, 0, -1), known, strict=True):
                factor = factors(i, Index(width - way * away))
                value = p.op("fma", p.op("negate", factor), y, value)
            if not forward:
                value = p.op("*", value, factors(i, Index(width)))  # the inverse of the pivot
            value = p.hold(value)
            p.store(result.address.plus(i), value)
            for variable, y in zip(latest, [*known[1:], value], strict=True):
                p.set(variable, y)
    return result
