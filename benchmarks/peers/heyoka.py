"""Taylor's method, compiled by LLVM; a sweep runs in SIMD batches."""

from math import ceil

import heyoka as hy
import numpy as np
from problems import CARRIER, GRAVITY, REFERENCE, fall

LANES = 2 * hy.recommended_simd_size()
FALLING, RISING = hy.event_direction.negative, hy.event_direction.positive


def equations(problem):
    states = hy.make_vars(*(f"y{i}" for i in range(len(problem.start))))
    slopes = problem.slopes(hy, states, hy.par[0])
    return [(y, hy.expression(slope)) for y, slope in zip(states, slopes, strict=True)]


def exact(problem, times):
    """In extended precision."""
    start = np.array(problem.start, dtype=np.longdouble)
    solver = hy.taylor_adaptive(equations(problem), start, fp_type=np.longdouble, compact_mode=True)
    return solver.propagate_grid(times.astype(np.longdouble))[-1].astype(float)


def runs(system, start, times, **settings):
    start = np.array(start, dtype=float)

    def at(tol):
        solver = hy.taylor_adaptive(system, start, tol=tol, **settings)

        def run():
            solver.time = 0.0
            solver.state[:] = start
            if solver.with_events:
                solver.reset_cooldowns()
            if len(times) > 2:
                return solver.propagate_grid(times)[-1]
            solver.propagate_until(times[-1])
            return np.array([start, solver.state])

        return run

    return at


def single(problem, times):
    return runs(equations(problem), problem.start, times, fast_math=True)


def rebound(solver, sign, lane):
    solver.state[1, lane] *= -solver.pars[0, lane]
    return True


def sweep(problem, times, values):
    system = equations(problem)
    start = np.tile(np.array(problem.start, dtype=float)[:, None], LANES)
    grid = np.tile(times[:, None], LANES)
    batches = np.resize(values, (ceil(len(values) / LANES), LANES))
    settings = {"fast_math": True}
    if problem.slopes is fall:
        floor = system[0][0] + 1e-300 * hy.par[0]  # it has only the parameters that it reads
        settings = {"t_events": [hy.t_event_batch(floor, callback=rebound, direction=FALLING)]}

    def at(tol):
        solver = hy.taylor_adaptive_batch(system, start, tol=tol, **settings)

        def batch(parameters):
            solver.set_time(0.0)
            solver.state[:] = start
            solver.pars[0] = parameters
            if solver.with_events:
                solver.reset_cooldowns()
            return solver.propagate_grid(grid)[-1][:, 0].T

        return lambda: np.concatenate([batch(each) for each in batches])[: len(values)]

    return at


def setting(signal, new_value, **direction):
    """An event that gives the second state a new value, from its old one and the direction."""

    def callback(solver, sign):
        solver.state[1] = new_value(solver.state[1], sign)
        return True

    return hy.t_event(signal, callback=callback, **direction)


def bounces(times):
    x, v = hy.make_vars("x", "v")
    event = setting(x, lambda speed, sign: -0.9999 * speed, direction=FALLING)
    return runs([(x, v), (v, hy.expression(-GRAVITY))], [10, 0], times, t_events=[event])


def thermostat(times):
    x, level = hy.make_vars("x", "level")
    off = setting(x - 21, lambda old, sign: 10.0, direction=RISING)
    on = setting(x - 19, lambda old, sign: 30.0, direction=FALLING)
    system = [(x, (level - x) / 10), (level, hy.expression(0.0))]
    return runs(system, [20, 30], times, t_events=[off, on])


def pwm(times):
    x, level = hy.make_vars("x", "level")
    gap = 0.8 * hy.sin(REFERENCE * hy.time) - hy.cos(CARRIER * hy.time)
    edge = setting(gap, lambda old, sign: float(sign > 0))
    system = [(x, (level - x) / 0.01), (level, hy.expression(0.0))]
    return runs(system, [0, 0], times, t_events=[edge])
