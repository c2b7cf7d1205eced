"""The survey's cases for diagrams."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from ours import chain, pid_loop
from scipy.integrate import odeint
from scipy.optimize import fsolve

import cbd


def stages(blocks: int) -> cbd.Diagram:
    return chain(blocks // 3)


def build(blocks: int) -> dict:
    d = stages(blocks)
    return {
        "build": partial(stages, blocks),
        "schedule": partial(cbd.schedule, d),
        "python": partial(cbd.simulate, d, 10, backend="python"),
        "native": partial(cbd.simulate, stages(blocks), 10, backend="native"),
    }


def save_and_load(blocks: int) -> dict:
    return {
        "save": partial(cbd.save, stages(blocks), "d.json"),
        "load": partial(cbd.load, "d.json"),
        "json.loads": lambda: json.loads(Path("d.json").read_text()),
    }


def gradient(layers: int) -> dict:
    d = cbd.Diagram("deep")
    y = d.constant(1)
    weights = [d.parameter(f"w{i}", 1) for i in range(layers)]
    for weight in weights:
        y = cbd.tanh(weight * y + 0.1)
    return {"cbd": partial(cbd.gradient, y, weights)}


def algebraic_loop(term, blocks: int) -> dict:
    """A ring of x[i] = t + 0.4 term(x[i-1] + x[i+1]), solved at 100 times."""
    d = cbd.Diagram("ring")
    times = np.arange(100) / 100
    x = [d.unknown(f"x{i}") for i in range(blocks // 5)]
    for i, unknown in enumerate(x):
        unknown.equals = d.time + 0.4 * term(x[i - 1] + x[(i + 1) % len(x)])
    d.output("y", x[0])

    def scipy() -> None:
        root = np.zeros(len(x))
        for t in times:
            root = fsolve(lambda x, t: t + 0.4 * term(np.roll(x, 1) + np.roll(x, -1)) - x, root, t)

    return {"cbd": partial(cbd.simulate, d, 100, dt=0.01), "SciPy": scipy}


def stiff(states: int, scalars: bool) -> dict:
    """Heat flows along a rod from a hot end, and radiates."""

    def slope(left, x, right):
        return states**2 * (left - 2 * x + right) - x * x * x

    def slopes(x, join):
        return slope(join([np.ones(1), x[:-1]]), x, join([x[1:], np.zeros(1)]))

    d = cbd.Diagram("rod", method="stiff")
    if scalars:
        x = [d.integrator(f"x{i}") for i in range(states)]
        for left, cell, right in zip([1, *x[:-1]], x, [*x[1:], 0], strict=True):
            cell.derivative = slope(left, cell, right)
    else:
        x = d.integrator("x", initial=np.zeros(states))
        x.derivative = slopes(x, cbd.concatenate)
    d.output("y", x[states // 2])
    close = {"rtol": 1e-6, "atol": 1e-8}
    scipy = partial(
        odeint,
        lambda x, t: slopes(x, np.concatenate),
        np.zeros(states),
        [0, 1],
        mxstep=10**5,
        **close,
    )
    ours = partial(cbd.simulate, d, until=1, **close)
    return {"cbd": ours, "odeint": scipy, "odeint, banded": partial(scipy, ml=1, mu=1)}


def stepping(steps: int) -> dict:
    d = cbd.Diagram("lag", method="rk4")
    d.output("y", cbd.transfer_function(d.input("u"), [1], [1, 1, 1]))

    def run() -> None:
        simulation = cbd.Simulation(d, dt=0.01)
        y = 0
        for _ in range(steps):
            y = simulation.step({"u": 1 - y})["y"]

    return {"cbd": run}


def recording(steps: int) -> dict:
    run = partial(cbd.simulate, chain(100), steps)
    return {"one signal": run, "300 signals": partial(run, record=True)}


def trace_to_csv(steps: int) -> dict:
    trace = cbd.simulate(pid_loop(), steps, dt=1e-3, record=["v", "area", "lag"])
    return {
        "cbd": partial(trace.to_csv, "a.csv"),
        "pandas": partial(trace.to_pandas().to_csv, "b.csv"),
    }


def draw(blocks: int) -> dict:
    d = stages(blocks)
    trace = cbd.simulate(d, 100, record=True)
    return {suffix: partial(cbd.draw, d, f"d.{suffix}", trace) for suffix in ("svg", "png", "html")}


def viewer(steps: int) -> dict:
    d = pid_loop()
    return {"cbd": partial(cbd.draw, d, "d.html", cbd.simulate(d, steps, dt=1e-3, record=True))}


def export(blocks: int) -> dict:
    suffixes = "tex", "py", "c", "fmu"
    return {suffix: partial(cbd.export, stages(blocks), f"d.{suffix}") for suffix in suffixes}


def delayed(delays: int, seconds: int) -> dict:
    """Lags, each with its own dead time in its feedback."""
    d = cbd.Diagram("dead times")
    for i in range(delays):
        x = d.output(f"y{i}", d.integrator(f"x{i}"))
        x.derivative = cbd.sin(d.time) - cbd.transport_delay(x, 0.5 + i / (2 * delays))
    return {"cbd": partial(cbd.simulate, d, until=seconds, dt=0.1)}


def switches(count: int, kind: str) -> dict:
    """Separate systems, each of which switches at times of its own."""
    d = cbd.Diagram(kind)
    for i, size in enumerate(np.linspace(1, 2, count)):
        if kind == "motion":
            x, _ = cbd.motion(d.constant(-9.8), position=size, low=0, restitution=0.8)
        elif kind == "backlash":
            x = cbd.backlash(cbd.sin(3 * size * d.time), 0.2)
        elif kind == "limit":
            x = d.integrator(f"x{i}", high=size / 3)
            x.derivative = cbd.cos(d.time)
        else:
            x = d.integrator(f"x{i}", initial=size / 2)
            x.derivative = -cbd.sign(x) if kind == "sliding" else cbd.where(x > 0, -1, -2)
        d.output(f"y{i}", x)
    return {"cbd": partial(cbd.simulate, d, until=1.5, dt=0.1)}


def steady(states: int) -> dict:
    d = cbd.Diagram("tanks")
    inflow = d.constant(1)
    for i in range(states):
        level = d.integrator(f"x{i}", initial=0.5)
        outflow = level + level * level * level
        level.derivative = inflow - outflow
        inflow = outflow
    d.output("y", inflow)
    return {"steady_state": partial(cbd.steady_state, d), "linearise": partial(cbd.linearise, d)}


def chosen_times(rows: int) -> dict:
    d = pid_loop()
    d.method = "auto"
    return {"cbd": partial(cbd.simulate, d, times=np.geomspace(0.01, 10, rows))}


def plot(steps: int) -> dict:
    trace = cbd.simulate(pid_loop(), steps, dt=1e-3, record=["v", "area", "lag"])
    runs = cbd.sweep(pid_loop(), {"kp": np.linspace(1, 5, steps // 1000)}, until=10, dt=0.01)
    return {
        "trace": partial(trace.plot, path="a.png"),
        "sweep": partial(runs.plot, "y", path="b.png"),
    }


CASES = {
    "build": (build, 1000, "blocks"),
    "save-and-load": (save_and_load, 3000, "blocks"),
    "gradient": (gradient, 300, "layers"),
    "loop-linear": (partial(algebraic_loop, lambda x: 0.9 * x), 200, "blocks"),
    "loop-nonlinear": (partial(algebraic_loop, np.tanh), 200, "blocks"),
    "stiff-array": (partial(stiff, scalars=False), 100, "states"),
    "stiff-scalars": (partial(stiff, scalars=True), 100, "states"),
    "stepping": (stepping, 3000, "steps"),
    "recording": (recording, 10_000, "steps"),
    "trace-to-csv": (trace_to_csv, 10_000, "steps"),
    "draw": (draw, 100, "blocks"),
    "viewer": (viewer, 10_000, "steps"),
    "export": (export, 300, "blocks"),
    "delay-long": (partial(delayed, 1), 1000, "seconds"),
    "delay-many": (partial(delayed, seconds=10), 5, "delays"),
    "steady-state": (steady, 100, "states"),
    "chosen-times": (chosen_times, 10_000, "rows"),
    "plot": (plot, 100_000, "steps"),
}
for kind in ("where", "sliding", "limit", "motion", "backlash"):
    CASES[f"switches-{kind}"] = partial(switches, kind=kind), 50, "switches"
