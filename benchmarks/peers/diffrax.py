"""Equations under `jit` and `vmap`. Diffrax has no classic RK4, but takes a tableau."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

from peers.equations import pid_loop

jax.config.update("jax_enable_x64", True)


class RK4(diffrax.AbstractERK):
    tableau = diffrax.ButcherTableau(
        c=np.array([0.5, 0.5, 1]),
        a_lower=tuple(map(np.array, ([0.5], [0, 0.5], [0, 0, 1.0]))),
        b_sol=np.array([1, 2, 2, 1]) / 6,
        b_error=np.zeros(4),
    )
    interpolation_cls = diffrax.ThirdOrderHermitePolynomialInterpolation.from_k

    def order(self, terms):
        return 4


def w5(gains):
    term = diffrax.ODETerm(lambda t, x, kp: jnp.stack(pid_loop(kp, *x)))
    settings = {"saveat": diffrax.SaveAt(steps=True, fn=lambda t, x, kp: x[0]), "max_steps": 2000}

    @jax.jit
    @jax.vmap
    def members(kp):
        return diffrax.diffeqsolve(term, RK4(), 0, 10, 5e-3, jnp.zeros(4), kp, **settings).ys

    return lambda: np.asarray(members(gains))[:, -1]
