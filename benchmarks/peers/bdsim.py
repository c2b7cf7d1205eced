"""bdsim has no RK4, so its RK45 is held to the step. It sweeps in a loop."""

import bdsim
import numpy as np

QUIET = dict.fromkeys(["banner", "sysargs", "graphics", "progress", "toolboxes"], False)
simulator = bdsim.BDSim(quiet=True, **QUIET)


def timed(m, y, dt):
    m.compile()
    steps = {"max_step": dt, "solver_args": {"first_step": dt}}
    return lambda: np.ravel(simulator.run(m, 10, watch=[y], check=False, **steps).y)[-1]


def w1():
    m = simulator.blockdiagram()
    x, v, minus = m.INTEGRATOR(1.0), m.INTEGRATOR(0.0), m.GAIN(-1)
    for source, target in [(x, minus), (minus, v), (v, x)]:
        m.connect(source, target)
    return timed(m, x, 1e-3)


def w2():
    m = simulator.blockdiagram()
    x, y, z = (m.INTEGRATOR(1.0) for _ in "xyz")
    for slope, state in [(10 * (y - x), x), (x * (28 - z) - y, y), (x * y - 8 / 3 * z, z)]:
        m.connect(slope, state)
    return timed(m, x, 1e-3)


def w3():
    m = simulator.blockdiagram()
    clock, u = m.clock(1.0, "s"), m.CONSTANT(1.0)
    for _ in range(100):
        total, half, x = m.SUM("++"), m.GAIN(0.5), m.LTI_SISO_S(clock, [1], [1, 0])
        for source, target in [(u, total[0]), (x, total[1]), (total, half), (half, x)]:
            m.connect(source, target)
        u = x
    m.compile()

    def run():
        results = simulator.run(m, 1000, watch=[u], check=False)
        return np.ravel(results.y)[np.searchsorted(results.t, 201)]  # logged before the update

    return run


def w5(gains):
    m = simulator.blockdiagram()
    kp, rest = m.GAIN(1.0), m.LTI_SISO([1, 1, 10], [1, 10, 0])  # 1/s + s/(s + 10)
    plant = m.LTI_SISO([1], [1, 1, 1])
    m.connect(m.CONSTANT(1.0) - plant, kp, rest)
    m.connect(kp + rest, plant)
    run = timed(m, plant, 5e-3)

    def member(gain):
        kp.set_param("K", gain)
        return run()

    return lambda: list(map(member, gains))
