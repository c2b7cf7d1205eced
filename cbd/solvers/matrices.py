"""Sparse matrices of derivatives, and linear systems with them.

Columns that share no row get the same colour. One product of the matrix with a vector then finds
all the columns of a colour, so a tridiagonal Jacobian of any size takes three products.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from cbd.blocks.sparse import BandSolve, Factorise, SparseSolve
from cbd.build.functions import add_at, concatenate, solve, take
from cbd.build.signals import Signal, apply, diagram_of
from cbd.rewrite.control_flow import repeat
from cbd.rewrite.sparsity import Pattern
from cbd.solvers.vectors import Packing, Vector, times, where

Products: TypeAlias = Callable[[Vector], Sequence[Vector]]
Solver: TypeAlias = Callable[[Vector], Vector]
LARGEST_DENSE = 48  # rows, up to which the inverse is quicker than a call to SciPy
NARROW = 8  # entries on each side of the diagonal, up to which a band is solved in native code


class Sparsity:
    """Where a matrix has entries, and a colour for each column."""

    def __init__(self, rows: Packing, columns: Packing, pattern: Pattern, colours: Sequence[int]):
        self.rows = rows
        self.columns = columns
        self.pattern = pattern
        self.colours = np.array(colours, dtype=np.intp)
        self.count = max(colours, default=0) + 1
        self.is_scalar = rows.is_scalar and columns.is_scalar

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The row and the column of each entry."""
        return [(i, j) for i, members in enumerate(self.pattern) for j in sorted(members)]

    @cached_property
    def entries(self) -> tuple[Any, Any]:
        """An array of the entries' rows, and one of their columns."""
        rows, columns = np.array(self.places, dtype=np.intp).reshape(-1, 2).T
        return rows, columns

    @cached_property
    def sparse_solve(self) -> SparseSolve:
        return SparseSolve(self.rows.size, *self.entries)

    def chosen(self, colour: Any) -> Vector:
        """1 for each column of a colour."""
        chosen: Vector = self.columns.from_array(self.colours.astype(float)) == colour
        return chosen


def by_colours(
    sparsities: Sequence[Sparsity],
    products: Products,
    anchor: Signal,
    most_unrolled: int,
) -> list[Any]:
    """Find some matrices whose columns have the same colours.

    `products(v)` gives each matrix times v. With more than `most_unrolled` colours, it is built
    once, in a loop, which goes into the diagram of the signal `anchor`.
    """
    if all(sparsity.is_scalar for sparsity in sparsities):
        return small_matrices(sparsities, products, anchor, most_unrolled)
    return large_matrices(sparsities, products, anchor)


def small_matrices(
    sparsities: Sequence[Sparsity], products: Products, anchor: Signal, most_unrolled: int
) -> list["SmallMatrix"]:
    first = sparsities[0]

    def with_colour(colour: Any, matrices: list[list[Any]]) -> list[list[Any]]:
        chosen = first.chosen(colour)
        updated = []
        for sparsity, entries, product in zip(sparsities, matrices, products(chosen), strict=True):
            places = zip(sparsity.places, entries, strict=True)
            updated.append([where(chosen[j], product[i], old) for (i, j), old in places])
        return updated

    zeros = [[0.0] * len(sparsity.places) for sparsity in sparsities]
    found = for_each_colour(first.count, zeros, with_colour, anchor, most_unrolled)
    return [
        SmallMatrix(dict(zip(sparsity.places, entries, strict=True)), sparsity)
        for sparsity, entries in zip(sparsities, found, strict=True)
    ]


def large_matrices(
    sparsities: Sequence[Sparsity], products: Products, anchor: Signal
) -> list["LargeMatrix"]:
    """Each product becomes a row of a table, from which the entries are then picked."""
    first = sparsities[0]

    def with_row(colour: Any, tables: list[Signal]) -> list[Signal]:
        pairs = zip(sparsities, products(first.chosen(colour)), strict=True)
        rows = [sparsity.rows.to_array(product) for sparsity, product in pairs]
        return [add_at(table, colour, row) for table, row in zip(tables, rows, strict=True)]

    zeros = [diagram_of(anchor).zeros((first.count, x.rows.size)) for x in sparsities]
    tables = for_each_colour(first.count, zeros, with_row, anchor, most_unrolled=1)
    found = []
    for table, sparsity in zip(tables, sparsities, strict=True):
        rows, columns = sparsity.entries
        cells = sparsity.colours[columns] * sparsity.rows.size + rows
        found.append(LargeMatrix(take(table.reshape(-1), cells), sparsity))
    return found


def for_each_colour(
    count: int, start: Any, change: Callable[[Any, Any], Any], anchor: Signal, most_unrolled: int
) -> Any:
    if count <= most_unrolled:
        for colour in range(count):
            start = change(colour, start)
        return start

    def one_round(variables: tuple[Any, Any]) -> tuple[tuple[Any, Any], Signal]:
        colour, found = variables
        return (colour + 1, change(colour, found)), colour + 1 < count

    return repeat("each colour", diagram_of(anchor).constant(1), (0.0, start), one_round)[1]


class SmallMatrix:
    """A small matrix, with a signal for each entry."""

    def __init__(self, entries: dict[tuple[int, int], Any], sparsity: Sparsity) -> None:
        self.entries = entries
        self.sparsity = sparsity
        self.size = sparsity.rows.size

    def __abs__(self) -> "SmallMatrix":
        return SmallMatrix({at: abs(entry) for at, entry in self.entries.items()}, self.sparsity)

    def over(self, x: Vector) -> "SmallMatrix":
        """With each column divided by an element of x."""
        return SmallMatrix({(i, j): a / x[j] for (i, j), a in self.entries.items()}, self.sparsity)

    def diagonal(self) -> Vector:
        return Vector(self.entries.get((i, i), 0.0) for i in range(self.size))

    def times(self, x: Vector) -> Vector:
        product: list[Any] = [0.0] * self.size
        for (i, j), entry in self.entries.items():
            product[i] = product[i] + times(entry, x[j])
        return Vector(product)

    def solver(self, scales: Vector, diagonal: Vector, standalone: bool) -> Solver:
        """A function that solves with this matrix, its rows times `scales`, plus `diagonal`.

        It is Gaussian elimination on the entries that exist, with the pivots that fill least first.
        """
        rows: list[dict[int, Any]] = [{i: diagonal[i]} for i in range(self.size)]
        for (i, j), entry in self.entries.items():
            scaled = times(scales[i], entry)
            rows[i][j] = scaled + diagonal[i] if i == j else scaled
        left = set(range(self.size))
        pivots = []
        lower = []
        while left:
            below = {k: [i for i in sorted(left) if i != k and k in rows[i]] for k in left}
            k = min(sorted(left), key=lambda k: len(below[k]) * (len(rows[k]) - 1))
            left.remove(k)
            inverse = 1 / rows[k].pop(k)
            pivots.append((k, inverse))
            for i in below[k]:
                factor = rows[i].pop(k) * inverse
                lower.append((i, k, factor))
                for j, entry in rows[k].items():
                    rows[i][j] = rows[i].get(j, 0.0) - factor * entry

        def solved(right: Vector) -> Vector:
            x = list(right)
            for i, k, factor in lower:
                x[i] = x[i] - factor * x[k]
            for k, inverse in reversed(pivots):
                for j, entry in rows[k].items():
                    x[k] = x[k] - entry * x[j]
                x[k] = x[k] * inverse
            return Vector(x)

        return solved


class LargeMatrix:
    """A large matrix, with one array of all its entries."""

    def __init__(self, values: Signal, sparsity: Sparsity) -> None:
        self.values = values
        self.sparsity = sparsity
        self.rows, self.columns = sparsity.entries

    def __abs__(self) -> "LargeMatrix":
        return LargeMatrix(abs(self.values), self.sparsity)

    def over(self, x: Vector) -> "LargeMatrix":
        """With each column divided by an element of x."""
        divisors = take(self.sparsity.columns.to_array(x), self.columns)
        return LargeMatrix(self.values / divisors, self.sparsity)

    def diagonal(self) -> Vector:
        """A square matrix's pattern always has its diagonal."""
        places = np.flatnonzero(self.rows == self.columns)
        return self.sparsity.rows.from_array(take(self.values, places))

    def times(self, x: Vector) -> Vector:
        terms = self.values * take(self.sparsity.columns.to_array(x), self.columns)
        zeros = np.zeros(self.sparsity.rows.size)
        return self.sparsity.rows.from_array(add_at(zeros, self.rows, terms))

    def solver(self, scales: Vector, diagonal: Vector, standalone: bool) -> Solver:
        """A function that solves with this matrix, its rows times `scales`, plus `diagonal`."""
        packing = self.sparsity.rows
        size = packing.size
        d = diagram_of(self.values)
        scale, extra = (d.signal_of(packing.to_array(x)) for x in (scales, diagonal))
        on_diagonal = np.flatnonzero(self.rows == self.columns)
        values = add_at(self.values * take(scale, self.rows), on_diagonal, extra)
        if size <= LARGEST_DENSE or standalone:  # exported code has no SciPy
            dense = add_at(d.zeros(size * size), self.rows * size + self.columns, values)
            inverse = solve(dense.reshape(size, size), np.eye(size))
            return lambda right: packing.from_array(inverse @ packing.to_array(right))
        block = self.sparsity.sparse_solve
        order, place, width = block.band
        if not 0 < width <= NARROW:
            return lambda right: packing.from_array(apply(block, values, packing.to_array(right)))

        # Each cell of the band takes its entry or, if it has none, a 0 from after the last.
        cells = np.full((size, 2 * width + 1), len(self.rows))
        rows = place[self.rows]
        cells[rows, width + place[self.columns] - rows] = np.arange(len(rows))
        factors = apply(Factorise(), take(concatenate([values, [0]]), cells))

        def solved(right: Vector) -> Vector:
            reordered = take(d.signal_of(packing.to_array(right)), order)
            return packing.from_array(take(apply(BandSolve(), factors, reordered), place))

        return solved
