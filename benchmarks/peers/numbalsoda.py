"""LSODA and DOP853, on compiled equations."""

import numba
import numbalsoda
import numpy as np

from peers.compiled import function


def single(problem, times, method, floor=1.0):
    source = function(problem, "t, y, dy, p")
    slopes = numba.cfunc(numbalsoda.lsoda_sig, error_model="numpy")(source)
    start = np.array(problem.start, dtype=float)
    solve = getattr(numbalsoda, method)

    def at(tol):
        settings = {"rtol": max(tol, 3e-15), "atol": tol * floor, "mxstep": 10**6}
        return lambda: solve(slopes.address, start, times, **settings)[0]

    return at
