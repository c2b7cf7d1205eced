"""The Brusselators under SUNDIALS' CVODE, compiled by numba and told their Jacobians' patterns."""

import numba
import numpy as np
from problems import SIDE
from scipy import sparse
from sksundae.cvode import CVODE


@numba.njit
def on_line(y, dy):
    """u and v alternate, which keeps the band narrow."""
    points = len(y) // 2
    diffusion = 0.02 * (points + 1) ** 2
    for i in range(0, len(y), 2):
        u, v = y[i], y[i + 1]
        u_left, v_left = (y[i - 2], y[i - 1]) if i > 0 else (1.0, 3.0)
        u_right, v_right = (y[i + 2], y[i + 3]) if i + 2 < len(y) else (1.0, 3.0)
        dy[i] = 1 + u * u * v - 4 * u + diffusion * (u_left - 2 * u + u_right)
        dy[i + 1] = 3 * u - u * u * v + diffusion * (v_left - 2 * v + v_right)


@numba.njit
def on_square(flat, flat_slopes):
    y = flat.reshape(SIDE, SIDE, 2)
    dy = flat_slopes.reshape(SIDE, SIDE, 2)
    for i in range(SIDE):
        for j in range(SIDE):
            u, v = y[i, j, 0], y[i, j, 1]
            dy[i, j, 0] = 1 + u * u * v - 4.4 * u
            dy[i, j, 1] = 3.4 * u - u * u * v
            for k in range(2):
                around = y[i - 1, j, k] + y[(i + 1) % SIDE, j, k]
                around += y[i, j - 1, k] + y[i, (j + 1) % SIDE, k]
                dy[i, j, k] += 10 * SIDE**2 * (around - 4 * y[i, j, k])


def runs(slopes, start, times, **settings):
    def at(tol):
        solver = CVODE(
            lambda t, y, dy: slopes(y, dy), rtol=tol, atol=tol, max_num_steps=10**6, **settings
        )
        return lambda: solver.solve(times, start.ravel()).y.reshape(-1, *start.shape)

    return at


def line(start, times):
    return runs(on_line, start, times, linsolver="band", lband=2, uband=2)


def square(start, times):
    ring = sparse.diags(np.ones(5), [1 - SIDE, -1, 0, 1, SIDE - 1], (SIDE, SIDE))
    neighbours = sparse.kron(sparse.kronsum(ring, ring), sparse.eye(2))
    pattern = sparse.csc_matrix(neighbours + sparse.kron(sparse.eye(SIDE**2), np.ones((2, 2))))
    pattern.eliminate_zeros()
    return runs(on_square, start, times, linsolver="sparse", sparsity=pattern)
