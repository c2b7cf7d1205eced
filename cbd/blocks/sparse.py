"""Solving with a large sparse matrix, through SciPy's factorisations."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan
from threading import local
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.core.block import Array, Block, Shape

WIDEST_BAND = 40  # numbers in the band for each in the matrix, above which it does not pay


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
            self.last.solve = self.factorised(values)
            self.last.key = key
        return self.last.solve(right)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return (self.size,)

    def matrix(self, values: Array) -> Any:
        from scipy import sparse

        return sparse.csc_array((values, (self.rows, self.columns)), (self.size, self.size))

    @cached_property
    def band(self) -> tuple[Any, Any, int, Any]:
        """An order that gathers the entries near the diagonal, its inverse, the band's half width,
        and where each entry lies in LAPACK's storage."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        order = reverse_cuthill_mckee(self.matrix(np.ones(len(self.rows)))).astype(np.intp)
        place = np.argsort(order)
        offsets = place[self.rows] - place[self.columns]
        width = int(abs(offsets).max())
        return order, place, width, place[self.columns] * (3 * width + 1) + 2 * width + offsets

    def factorised(self, values: Array) -> Callable[[Array], Any]:
        """A singular matrix gives NaN or infinities."""
        from scipy.linalg import lapack
        from scipy.sparse.linalg import splu

        order, place, width, positions = self.band
        if width * self.size > WIDEST_BAND * len(values):
            try:
                solve: Callable[[Array], Any] = splu(self.matrix(values)).solve
            except RuntimeError:
                return lambda right: right * nan
            return solve
        storage = np.zeros((self.size, 3 * width + 1))
        storage.reshape(-1)[positions] = values
        factors, pivots, _ = lapack.dgbtrf(storage.T, width, width, overwrite_ab=True)
        return lambda right: lapack.dgbtrs(factors, width, width, right[order], pivots)[0][place]
