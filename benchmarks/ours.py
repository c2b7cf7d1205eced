"""The diagram workloads, from scalar blocks and with default settings.

Here and in peers/, a workload builds its model and returns the call to time, which gives a value to
check. This module imports only cbd, since a cold start is timed through it.
"""

import cbd


def w1(steps=10_000):
    """x'' = -x."""
    d = cbd.Diagram("oscillator", method="rk4")
    x, v = d.integrator("x", initial=1), d.integrator("v")
    x.derivative, v.derivative = v, -x
    d.output("x", x)
    return lambda: cbd.simulate(d, steps + 1, dt=1e-3)["x"][10_000]


def w2(steps=10_000):
    """Lorenz's system. It is chaotic, so even a longer run is checked at t = 10."""
    d = cbd.Diagram("lorenz", method="rk4")
    x, y, z = (d.integrator(name, initial=1) for name in "xyz")
    x.derivative, y.derivative, z.derivative = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
    d.output("x", x)
    return lambda: cbd.simulate(d, steps + 1, dt=1e-3)["x"][10_000]


def chain(stages):
    """x[k+1] = 0.5 (x[k] + u[k]), where each stage's u is the stage before."""
    d = cbd.Diagram("stages")
    u = d.constant(1)
    for stage in range(stages):
        x = d.delay(f"x{stage}", initial=0)
        x.next = 0.5 * (x + u)
        u = x
    d.output("y", u)
    return d


def w3():
    d = chain(100)
    return lambda: cbd.simulate(d, steps=1000)["y"][200]


def w4():
    """Van der Pol's oscillator, with mu = 1000."""
    d = cbd.Diagram("van der Pol")
    x, v = d.integrator("x", initial=2), d.integrator("v")
    x.derivative, v.derivative = v, 1000 * (1 - x * x) * v - x
    d.output("x", x)
    return lambda: cbd.simulate(d, until=3000, dt=3000, rtol=1e-6, atol=1e-8)["x"][-1]


def pid_loop():
    """kp + 1/s + s/(s + 10), around 1/(s^2 + s + 1)."""
    d = cbd.Diagram("loop", method="rk4")
    y, v, area, lag = (d.integrator(name) for name in ("position", "v", "area", "lag"))
    error = 1 - y
    change = error - lag
    area.derivative, lag.derivative = error, 10 * change
    y.derivative, v.derivative = v, d.parameter("kp", 1) * error + area + change - v - y
    d.output("y", y)
    return d


def w5(gains):
    d = pid_loop()
    return lambda: cbd.sweep(d, {"kp": gains}, until=10, dt=5e-3)["y"][:, -1]
