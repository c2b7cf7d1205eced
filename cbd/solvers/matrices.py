"""Sparse matrices of derivatives, found a colour at a time, and linear systems with them."""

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

Solver: TypeAlias = Callable[[Vector], Vector]
LARGEST_DENSE = 48  # rows, up to which the inverse is quicker than a call to SciPy
NARROW = 8  # entries on each side of the diagonal, up to which a band is solved in native code


class Structure:
    """Where a matrix has entries, and a colour for each column."""

    def __init__(self, rows: Packing, columns: Packing, pattern: Pattern, colours: Sequence[int]):
        self.rows = rows
        self.columns = columns
        self.pattern = pattern
        self.colours = np.array(colours, dtype=np.intp)
        self.count = max(colours, default=0) + 1
        self.is_scalar = rows.is_scalar and columns.is_scalar

    @cached_property
    def entries(self) -> tuple[Any, Any]:
        """The row and the column of each."""
        pairs = [(i, j) for i, members in enumerate(self.pattern) for j in sorted(members)]
        return tuple(np.array(pairs, dtype=np.intp).reshape(-1, 2).T)  # type: ignore[return-value]

    @cached_property
    def sparse_solve(self) -> SparseSolve:
        return SparseSolve(self.rows.size, *self.entries)

    def chosen(self, colour: Any) -> Vector:
        """1 for each column of a colour."""
        chosen: Vector = self.columns.from_array(self.colours.astype(float)) == colour
        return chosen


def by_colours(
    structures: Sequence[Structure],
    products: Callable[[Vector], Sequence[Vector]],
    anchor: Signal,
    most_unrolled: int,
) -> list[Any]:
    """Matrices with the same colours, from their `products` with the columns of each colour."""
    first = structures[0]
    if all(x.is_scalar for x in structures):
        matrices = [
            dict.fromkeys(zip(*map(np.ndarray.tolist, x.entries), strict=True), 0.0)
            for x in structures
        ]

        def with_colour(colour: Any, entries: list[list[Any]]) -> list[list[Any]]:
            chosen = first.chosen(colour)
            return [
                [where(chosen[j], product[i], old) for (i, j), old in zip(keys, olds, strict=True)]
                for keys, olds, product in zip(matrices, entries, products(chosen), strict=True)
            ]

        start = [list(matrix.values()) for matrix in matrices]
        found = for_each_colour(first.count, start, with_colour, anchor, most_unrolled)
        return [
            Scalars(dict(zip(keys, values, strict=True)), structure)
            for keys, values, structure in zip(matrices, found, structures, strict=True)
        ]

    def with_row(colour: Any, tables: list[Signal]) -> list[Signal]:
        pairs = zip(structures, products(first.chosen(colour)), strict=True)
        rows = [structure.rows.to_array(product) for structure, product in pairs]
        return [add_at(table, colour, row) for table, row in zip(tables, rows, strict=True)]

    zeros = [diagram_of(anchor).zeros((first.count, x.rows.size)) for x in structures]
    tables = for_each_colour(first.count, zeros, with_row, anchor, most_unrolled=1)
    found = []
    for table, structure in zip(tables, structures, strict=True):
        rows, columns = structure.entries
        places = structure.colours[columns] * structure.rows.size + rows
        found.append(Entries(take(table.reshape(-1), places), structure))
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


class Scalars:
    """A small matrix, with a signal for each entry."""

    def __init__(self, entries: dict[tuple[int, int], Any], structure: Structure) -> None:
        self.entries = entries
        self.structure = structure
        self.size = structure.rows.size

    def __abs__(self) -> "Scalars":
        return Scalars({at: abs(entry) for at, entry in self.entries.items()}, self.structure)

    def over(self, x: Vector) -> "Scalars":
        """With each column divided by an element of x."""
        return Scalars({(i, j): a / x[j] for (i, j), a in self.entries.items()}, self.structure)

    def diagonal(self) -> Vector:
        return Vector(self.entries.get((i, i), 0.0) for i in range(self.size))

    def times(self, x: Vector) -> Vector:
        product: list[Any] = [0.0] * self.size
        for (i, j), entry in self.entries.items():
            product[i] = product[i] + times(entry, x[j])
        return Vector(product)

    def solver(self, scales: Vector, diagonal: Vector, standalone: bool) -> Solver:
        """For the matrix with its rows times `scales`, and `diagonal` added.

        It is Gauss's elimination on the entries that exist, with the emptiest pivots first.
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


class Entries:
    """A large matrix, with one array of all its entries."""

    def __init__(self, values: Signal, structure: Structure) -> None:
        self.values = values
        self.structure = structure
        self.rows, self.columns = structure.entries

    def __abs__(self) -> "Entries":
        return Entries(abs(self.values), self.structure)

    def over(self, x: Vector) -> "Entries":
        """With each column divided by an element of x."""
        divisors = take(self.structure.columns.to_array(x), self.columns)
        return Entries(self.values / divisors, self.structure)

    def diagonal(self) -> Vector:
        """A square matrix's pattern always has its diagonal."""
        places = np.flatnonzero(self.rows == self.columns)
        return self.structure.rows.from_array(take(self.values, places))

    def times(self, x: Vector) -> Vector:
        terms = self.values * take(self.structure.columns.to_array(x), self.columns)
        zeros = np.zeros(self.structure.rows.size)
        return self.structure.rows.from_array(add_at(zeros, self.rows, terms))

    def solver(self, scales: Vector, diagonal: Vector, standalone: bool) -> Solver:
        """For the matrix with its rows times `scales`, and `diagonal` added."""
        packing = self.structure.rows
        size = packing.size
        d = diagram_of(self.values)
        scale, extra = (d.signal_of(packing.to_array(x)) for x in (scales, diagonal))
        on_diagonal = np.flatnonzero(self.rows == self.columns)
        values = add_at(self.values * take(scale, self.rows), on_diagonal, extra)
        if size <= LARGEST_DENSE or standalone:  # exported code has no SciPy
            dense = add_at(d.zeros(size * size), self.rows * size + self.columns, values)
            inverse = solve(dense.reshape(size, size), np.eye(size))
            return lambda right: packing.from_array(inverse @ packing.to_array(right))
        block = self.structure.sparse_solve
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
