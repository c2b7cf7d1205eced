"""Compiled equations, with the solver called from compiled code as well."""

import CyRK
import numba
import numpy as np

from peers.compiled import function


@numba.njit
def solve(address, times, start, values, method, rtol, atol, kept):
    """The first `kept` states of a run for each of the parameter's values."""
    results = np.empty((len(values), kept, len(times)))
    for i in range(len(values)):
        run = CyRK.nbsolve2_ivp(
            address, (0.0, times[-1]), start, method=method, t_eval=times, args=values[i : i + 1],
            rtol=rtol, atol=atol,
        )  # fmt: skip
        results[i] = run.y[:kept] if run.success else np.full((kept, len(times)), np.nan)
        run.free()
    return results


def solver(problem, times, method):
    signature = CyRK.nb.numba_solver.cyjit_sig
    slopes = numba.cfunc(signature, error_model="numpy")(function(problem, "dy, t, y, p"))
    start = np.array(problem.start, dtype=float)
    return lambda values, *settings: solve(slopes.address, times, start, values, method, *settings)


def single(problem, times, method, floor=1.0):
    """`floor` is the absolute tolerance over the relative one."""
    run = solver(problem, times, method)
    unused = np.zeros(1)
    return lambda tol: lambda: run(unused, tol, tol * floor, len(problem.start))[0].T


def sweep(problem, times, method, values):
    run = solver(problem, times, method)
    return lambda tol: lambda: run(values, tol, tol, 1)[:, 0]
