"""The Jacobian, J[i, j] = d f(x)[i] / d x[j], as blocks.

Each row is one gradient. If f has a block that `gradient` cannot see into, such as a Python
function, the columns are found by `tangents` instead, which differences just that block.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import Adder, Wire
from cbd.build.functions import add_at, minimum, stack, where
from cbd.build.gradients import Backward
from cbd.build.signals import Signal, Value, apply, diagram_of
from cbd.core.node import Node
from cbd.core.schedule import ancestors, needed_in_step, sort
from cbd.rewrite.body import Body
from cbd.rewrite.cones import Cone
from cbd.rewrite.pieces import Pieces, joined, split_like
from cbd.rewrite.sparsity import colouring, identity, laid_over, pattern_of
from cbd.rewrite.tangents import tangents

Function: TypeAlias = Callable[[Pieces], Pieces]
UNROLLED = 4  # up to so many rows are written out; more are computed in turn, by a Loop


def is_opaque(cone: Cone) -> bool:
    """Whether it has a block that `gradient` cannot see into."""
    return any(node.block.opaque for node in cone.order)


def jacobian(f: Function, x: Pieces, rows: int, opaque: bool) -> Signal:
    """The Jacobian of f at x. It is a scalar if `x` is one scalar and so is f(x)."""
    is_scalar = rows == 1 and [piece.shape for piece in x] == [()]
    if opaque and is_scalar:
        [slope] = directional_derivative(f, x, [1])
        return slope.reshape(())
    if opaque:
        return by_columns(f, x, rows)
    if rows > UNROLLED:
        return summed_rows(f, x, np.arange(rows))

    d = diagram_of(*x)
    x = [d.put(Wire(), piece) for piece in x]  # the gradient then ends here
    elements: list[Signal] = []
    for piece in f(x):
        elements.extend(piece.reshape(-1) if piece.shape else [piece])
    gradients = [Backward(d.signal_of(y), x).build() for y in elements]
    return gradients[0][0] if is_scalar else stack([joined(row) for row in gradients])


def sparse_jacobian(cone: Cone) -> Signal:
    """A cone's Jacobian. Rows that share no column get one colour, and need only one gradient."""
    x = [Signal(cone.d, leaf) for leaf in cone.leaves]
    rows = sum(prod(target.shape) for target in cone.targets)
    if rows <= UNROLLED or is_opaque(cone):
        return jacobian(cone, x, rows, is_opaque(cone)).reshape(rows, -1)
    depends = dependence(cone)
    rows_of_columns = [frozenset(np.flatnonzero(column).tolist()) for column in depends.T]
    colours = np.array(colouring(rows_of_columns, rows))
    sums = summed_rows(cone, x, colours)
    return where(cone.d.constant(depends), sums[colours], 0)


def dependence(cone: Cone) -> NDArray[np.bool_]:
    """Where its Jacobian may be other than 0."""
    columns = sum(prod(leaf.shape) for leaf in cone.leaves)
    pattern = pattern_of(cone.order, laid_over(cone.leaves, identity(columns)), cone.targets)
    depends = np.zeros((len(pattern), columns), bool)
    for row, members in zip(depends, pattern, strict=True):
        row[list(members)] = True
    return depends


def summed_rows(f: Function, x: Pieces, colours: NDArray[np.intp]) -> Signal:
    """For each colour, the sum of the Jacobian's rows that have it."""

    def row(body: Body, colour: Signal) -> Signal:
        point = [body.put(Wire(), piece) for piece in x]
        y = f(point)
        chosen = split_like(colour == colours, y)
        products = [seed * piece for seed, piece in zip(chosen, y, strict=True)]
        terms = [product.sum() if product.shape else product for product in products]
        return joined(Backward(apply(Adder(len(terms)), *terms), point).build())

    columns = sum(piece.size for piece in x)
    return row_by_row(x, int(colours.max()) + 1, columns, row)


def by_columns(f: Function, x: Pieces, rows: int) -> Signal:
    columns = sum(piece.size for piece in x)

    def column(body: Body, j: Signal) -> Signal:
        direction = split_like(j == np.arange(columns), x)
        return joined(directional_derivative(f, list(map(body.signal_of, x)), direction))

    return row_by_row(x, columns, rows, column).T


def directional_derivative(f: Function, x: Pieces, direction: Sequence[Value]) -> list[Signal]:
    """How fast f(x) changes as x moves in a direction."""
    d = diagram_of(*x)
    point = [d.put(Wire(), piece) for piece in x]
    y = [d.signal_of(piece) for piece in f(point)]
    first = point[0].node.number

    def needs(node: Node) -> Sequence[Node]:  # the blocks from before the point cannot depend on it
        return needed_in_step(node) if node.number >= first else ()

    order, _ = sort(ancestors([piece.node for piece in y], needs), needs)
    values = {node: Signal(d, node) for node in order}
    seeds = {piece.node: move for piece, move in zip(point, direction, strict=True)}
    changes = tangents(
        [node for node in order if node.number >= first], values, seeds, careful=True
    )
    return [changes[piece.node] if piece.node in changes else piece.filled(0) for piece in y]


def row_by_row(x: Pieces, rows: int, columns: int, row: Callable[[Body, Signal], Signal]) -> Signal:
    """A matrix that a Loop fills, with `row(body, i)` in round i."""
    body = Body(diagram_of(*x), "Jacobian")
    i = body.delay("i", 0)
    matrix = body.delay("matrix", body.zeros((rows, columns)))
    i.next = minimum(i + 1, rows - 1)
    matrix.next = add_at(matrix, i, row(body, i))
    # One more round than rows: the matrix is then read from its Delay, and updated in place.
    [result] = body.repeat(rows + 1, None, [matrix])
    return result
