"""Solving with a large sparse matrix, through SciPy's factorisations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from threading import local
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbd.core.block import Array, Block, Shape

WIDEST_BAND = 15  # numbers in the band for each in the matrix, above which it does not pay


class Band(NamedTuple):
    """An order of the rows and columns that gathers a matrix's entries near its diagonal."""

    order: NDArray[np.intp]
    place: NDArray[np.intp]  # the inverse of that order
    width: int  # on each side of the diagonal


@dataclass(unsafe_hash=True)
class Factorise(Block):
    """A narrow band, made ready for BandSolve. Row i has the entries around the diagonal's.

    Native code turns it into its LU factors. In Python it stays as it is, for SciPy to factorise.
    """

    opaque = True

    def compute(self, band: Array) -> Any:
        return band


@dataclass(unsafe_hash=True)
class BandSolve(Block):
    """y such that matrix @ y = right, where the matrix has been through Factorise."""

    ports = ("factors", "right")
    opaque = True

    def compute(self, band: Array, right: Array) -> Any:
        from scipy.linalg import lapack

        # LAPACK holds columns where we hold rows, so it has the transpose, and room for pivoting.
        width = band.shape[1] // 2
        storage = np.hstack([np.zeros((len(band), width)), band]).T
        factors, pivots, _ = lapack.dgbtrf(storage, width, width, overwrite_ab=True)
        return lapack.dgbtrs(factors, width, width, right, pivots, trans=1)[0]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return inputs[1]


class SparseSolve(Block):
    """y such that matrix @ y = right, where the matrix has `values` at `rows` and `columns`.

    A solver asks many times with one matrix, so each thread keeps its last factorisation.
    """

    ports = ("values", "right")
    opaque = True
    symbol = "sparse solve"

    def __init__(self, size: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> None:
        self.size = size
        self.rows = rows
        self.columns = columns
        self.last = local()

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseSolve, (self.size, self.rows, self.columns)

    def compute(self, values: Array, right: Array) -> Any:
        key = values.tobytes()
        if getattr(self.last, "key", None) != key:
            is_band = self.band.width * self.size <= WIDEST_BAND * len(values)
            self.last.solve = self.as_band(values) if is_band else self.as_sparse(values)
            self.last.key = key
        return self.last.solve(right)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return (self.size,)

    def matrix(self, values: Array, place: Any = None) -> Any:
        from scipy import sparse

        at = (self.rows, self.columns) if place is None else (place[self.rows], place[self.columns])
        return sparse.csc_array((values, at), (self.size, self.size))

    @cached_property
    def band(self) -> Band:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        order = reverse_cuthill_mckee(self.matrix(np.ones(len(self.rows)))).astype(np.intp)
        place = np.argsort(order)
        return Band(order, place, int(abs(place[self.rows] - place[self.columns]).max()))

    def as_band(self, values: Array) -> Callable[[Array], Any]:
        """Factorise, and return what solves. A singular matrix gives NaN or infinities."""
        from scipy.linalg import lapack

        order, place, width = self.band
        columns = place[self.columns]
        storage = np.zeros((self.size, 3 * width + 1))
        storage[columns, 2 * width + place[self.rows] - columns] = values
        factors, pivots, _ = lapack.dgbtrf(storage.T, width, width, overwrite_ab=True)
        return lambda right: lapack.dgbtrs(factors, width, width, right[order], pivots)[0][place]

    @cached_property
    def sparse_places(self) -> NDArray[np.intp]:
        """Each row's place in an order that keeps the factors sparse. It is sought only once."""
        from scipy.sparse.linalg import splu

        dominant = np.where(self.rows == self.columns, self.size, 1.0)
        places: NDArray[np.intp] = splu(self.matrix(dominant), "MMD_AT_PLUS_A").perm_c
        return places

    def as_sparse(self, values: Array) -> Callable[[Array], Any]:
        from scipy.sparse.linalg import splu

        place = self.sparse_places
        order = np.argsort(place)
        try:
            # Pivots on the diagonal, unless they are tiny, keep to that order.
            factors = splu(self.matrix(values, place), "NATURAL", 0.01, relax=1, panel_size=4)
        except RuntimeError:
            return lambda right: right * nan
        return lambda right: factors.solve(right[order])[place]
