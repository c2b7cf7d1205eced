"""LSODA through `odeint`, with the exact Jacobian."""

from scipy.integrate import odeint


def w4():
    def slopes(state, t):
        x, v = state.tolist()
        return v, 1000 * (1 - x * x) * v - x

    def jacobian(state, t):
        x, v = state.tolist()
        return (0, 1), (-2000 * x * v - 1, 1000 * (1 - x * x))

    settings = {"Dfun": jacobian, "rtol": 1e-6, "atol": 1e-8, "mxstep": 100_000}
    return lambda: odeint(slopes, [2, 0], [0, 3000], **settings)[-1, 0]
