"""The matrix of a function's derivatives, as blocks."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import Adder, Wire
from cbd.build.functions import add_at, minimum, stack, where
from cbd.build.gradients import Backward
from cbd.build.signals import Signal, apply, diagram_of
from cbd.rewrite.cones import Body, Cone, Vector, VectorFunction, joined, parted
from cbd.rewrite.sparsity import colouring, identity, laid_over, pattern_of

UNROLLED = 4  # rows; more are computed one after another, by a Loop
NUDGE = 6e-6  # the cube root of the rounding error suits central differences


def is_opaque(cone: Cone) -> bool:
    """Whether it has a block that `gradient` cannot see into."""
    return any(node.block.opaque for node in cone.order)


def dependence(cone: Cone) -> NDArray[np.bool_]:
    """Where its Jacobian may be other than 0."""
    columns = sum(prod(leaf.shape) for leaf in cone.leaves)
    pattern = pattern_of(cone.order, laid_over(cone.leaves, identity(columns)), cone.targets)
    depends = np.zeros((len(pattern), columns), bool)
    for row, members in zip(depends, pattern, strict=True):
        row[list(members)] = True
    return depends


def sparse_jacobian(cone: Cone) -> Signal:
    """Its Jacobian, for which one gradient serves all the rows that share no column."""
    x = [Signal(cone.d, leaf) for leaf in cone.leaves]
    rows = sum(prod(target.shape) for target in cone.targets)
    if rows <= UNROLLED or is_opaque(cone):
        return jacobian(cone, x, rows, is_opaque(cone)).reshape(rows, -1)
    depends = dependence(cone)
    readers = [frozenset(np.flatnonzero(column).tolist()) for column in depends.T]
    colours = np.array(colouring(readers, rows))
    sums = line_by_line(cone, x, colours, len(readers), opaque=False)
    return where(cone.d.constant(depends), sums[colours], 0)


def jacobian(f: VectorFunction, x: Vector, rows: int, opaque: bool) -> Signal:
    """J[i, j] = d f(x)[i] / d x[j]. A scalar, if `x` is one scalar and so is f(x)."""
    d = diagram_of(*x)
    columns = sum(piece.size for piece in x)
    scalar = rows == 1 and [piece.shape for piece in x] == [()]
    if scalar and opaque:
        step = NUDGE * (abs(x[0]) + 1e-3)
        return ((f([x[0] + step])[0] - f([x[0] - step])[0]) / (2 * step)).reshape(())
    if rows <= UNROLLED and not opaque:
        x = [d.put(Wire(), piece) for piece in x]  # the gradient then ends here
        elements = [y for piece in f(x) for y in (piece.reshape(-1) if piece.shape else [piece])]
        slopes = [Backward(d.signal_of(y), x).build() for y in elements]
        return slopes[0][0] if scalar else stack([joined(row) for row in slopes])

    if opaque:
        return line_by_line(f, x, np.arange(columns), rows, opaque).T
    return line_by_line(f, x, np.arange(rows), columns, opaque)


def line_by_line(
    f: VectorFunction, x: Vector, colours: NDArray[np.intp], length: int, opaque: bool
) -> Signal:
    """For each colour, the sum of the rows that have it; or, if f is opaque, that one column."""
    body = Body(diagram_of(*x), "Jacobian")
    lines = int(colours.max()) + 1
    i = body.delay("i", 0)
    matrix = body.delay("matrix", body.zeros((lines, length)))
    i.next = minimum(i + 1, lines - 1)
    unit = i == colours
    if opaque:
        point = body.signal_of(joined(x))
        step = NUDGE * (abs(point[i]) + 1e-3)
        up, down = (joined(f(parted(point + sign * step * unit, x))) for sign in (1, -1))
        line = (up - down) / (2 * step)
    else:
        x = [body.put(Wire(), piece) for piece in x]
        y = f(x)
        terms = [seed * piece for seed, piece in zip(parted(unit, y), y, strict=True)]
        terms = [term.sum() if term.shape else term for term in terms]
        line = joined(Backward(apply(Adder(len(terms)), *terms), x).build())
    # One more round than lines: the matrix is then read from its Delay, and updated in place.
    matrix.next = add_at(matrix, i, line)
    [result] = body.repeat(lines + 1, None, [matrix])
    return result
