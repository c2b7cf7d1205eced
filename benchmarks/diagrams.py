"""The targets for diagrams. The models are in ours.py and peers/."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import count
from math import comb, isclose
from time import perf_counter

import numpy as np
import ours
from harness import CORES, Piece, Result, compare, cores, duration, figure, measure, python
from shapes import SEED, drawn

import cbd

VAN_DER_POL = -1.5106069367  # x(3000)
close = partial(isclose, rel_tol=1e-6)


def peer(name: str):
    return import_module(f"peers.{name.lower()}")


def fixed_step(title: str) -> Result:
    peers = {name: getattr(peer(name), title)() for name in ("PathSim", "bdsim", "jaxonomy")}
    return compare(title, getattr(ours, title)(), peers, close, target=20)


def delays(title: str) -> Result:
    # Stage s at step k is the chance of at least s heads in k tosses.
    tenth_stage = sum(comb(20, heads) for heads in range(10, 21)) / 2**20
    peers = {name: peer(name).w3() for name in ("bdsim", "jaxonomy")}
    peers["PathSim"] = Piece(peer("PathSim").w3(steps=20, stage=10), 50, tenth_stage)
    return compare(title, ours.w3(), peers, close, target=100)


def against_c(title: str, name: str) -> Result:
    own = getattr(ours, name)(1_000_000)
    other = peer("C").loop(name, 1_000_000)
    return compare(title, own, {"C": other}, close, target=1 / 1.3)


def stiff(title: str) -> Result:
    own = ours.w4()
    other = peer("SciPy").w4()
    result = compare(title, own, {"odeint": other}, partial(isclose, rel_tol=1e-3), target=2)
    error = abs(own() - VAN_DER_POL)
    allowed = abs(other() - VAN_DER_POL)
    result.ours += f", error {error:.1e}"
    result.peer += f", error {allowed:.1e}"
    result.target += ", with no larger error"
    result.met &= bool(error <= allowed)
    return result


def same_ends(own: np.ndarray, other: np.ndarray) -> bool:
    """Whether two sweeps agree. A slow peer runs only the last members."""
    return np.allclose(own[-len(other) :], other, rtol=1e-6)


def drawn_gains() -> np.ndarray:
    return np.linspace(0.5, 5, *drawn(members=(600, 1500)))


def sweep(title: str) -> Result:
    gains = drawn_gains()
    peers = {name: peer(name).w5(gains) for name in ("CasADi", "diffrax", "jaxonomy")}
    peers |= {name: Piece(peer(name).w5(gains[-1:]), len(gains)) for name in ("PathSim", "bdsim")}
    return compare(title, ours.w5(gains), peers, same_ends, target=4)


def oscillators(kp, *x):
    """A ring of masses on hardening springs. `x` has each one's position and then its speed."""
    places = x[::2]
    for i, (place, speed) in enumerate(zip(places, x[1::2], strict=True)):
        yield speed
        yield kp * (1 / (i + 1) + 0.3 * places[i - 1] - place) - place * place * place - 0.2 * speed


def drawn_ring() -> tuple[Callable[[], np.ndarray], dict]:
    """Our sweep of such a ring, and CasADi's settings for it."""
    gains = drawn_gains()
    masses, steps = drawn(masses=(1, 6), steps=(1000, 3000))
    d = cbd.Diagram("ring", method="rk4")
    states = [d.integrator(f"x{i}") for i in range(2 * masses)]
    for state, slope in zip(states, oscillators(d.parameter("kp", 1), *states), strict=True):
        state.derivative = slope
    d.output("y", states[0])
    settings = {"gains": gains, "equations": oscillators, "states": len(states), "count": steps}
    return lambda: cbd.sweep(d, {"kp": gains}, steps=steps + 1, dt=5e-3)["y"][:, -1], settings


def ring_sweep(title: str) -> Result:
    own, settings = drawn_ring()
    return compare(title, own, {"CasADi": peer("CasADi").w5(**settings)}, same_ends, target=4)


def two_cores(title: str, workload: Callable[[], Callable[[], np.ndarray]]) -> Result:
    if len(CORES) < 2:
        return Result(title, "needs two cores")
    call = workload()
    call()  # compiles, so that neither side's first call does
    sides = {"cbd on one core": cores(1)(call)}
    result = compare(title, cores(2)(call), sides, np.array_equal, target=1.7)
    result.first = ""
    return result


def cold(title: str) -> Result:
    """From a new process to W1's result. The first call leaves bytecode for the warm ones."""

    def start(module: str) -> float:
        return python(f"from {module} import w1; print(w1()())")[0]

    peers = {"PathSim": partial(start, "peers.pathsim")}
    return compare(title, partial(start, "ours"), peers, close, target=4)


def new_parameters(title: str) -> Result:
    """The median call of two steps, each with another gain, once the diagram is compiled."""
    d = ours.pid_loop()
    gains = count(1.0)

    def call(steps: int) -> tuple[float, str]:
        began = perf_counter()
        trace = cbd.simulate(d, steps, dt=5e-3, parameters={"kp": 1 + 1 / next(gains)})
        return perf_counter() - began, trace.backend

    measure(partial(call, 10_000))
    times, backends = zip(*(call(2) for _ in range(2000)), strict=True)
    median = float(np.median(times))
    spent = f"{duration(median)}, {' and '.join(sorted(set(backends)))}"
    return Result(title, spent, target="100 us", met=median <= 100e-6)


def short_array_run(title: str) -> Result:
    """A short run, repeated as in a fitting loop. Every call must give the same bits."""
    size, steps = drawn(size=(5, 40), steps=(50, 400))
    weights = np.random.default_rng(SEED).normal(size=(size, size)) / size
    answers = set()

    def repeated(**settings: str) -> Callable[[], np.ndarray]:
        d = cbd.Diagram("reservoir")
        x = d.delay("x", initial=np.ones(size))
        x.next = cbd.tanh(d.constant(weights) @ x + d.parameter("bias", 0))
        d.output("y", x.sum())
        return lambda: cbd.simulate(d, steps, parameters={"bias": 0.1}, **settings)["y"]

    def noting_bits() -> np.ndarray:
        y = own()
        answers.add(y.tobytes())
        return y

    own = repeated()
    for _ in range(3):  # a second of calls
        measure(noting_bits)
    peers = {'backend="native"': repeated(backend="native")}
    result = compare(title, noting_bits, peers, np.allclose, target=1 / 1.5)
    result.first = ""
    result.target += ", with the same bits at every call"
    result.met &= len(answers) == 1
    return result


def spent(code: str) -> list[float]:
    """The seconds and the peak megabytes of some code, in a new process."""
    return python(
        "import cbd, harness, ours, time; began = time.perf_counter()\n"
        f"{code}\nprint(time.perf_counter() - began, harness.megabytes('VmHWM'))"
    )


def growth_in_blocks(title: str) -> Result:
    """Build, schedule and run for ten steps. A stage is a delay, an adder and a gain."""
    code = "d = ours.chain({} // 3); cbd.schedule(d); cbd.simulate(d, 10)"
    tenth, _ = spent(code.format(10_000))
    seconds, peak = spent(code.format(100_000))
    found = f"{duration(seconds)}, {peak:.0f} MB, {figure(seconds / tenth)}x the time of 10,000"
    met = seconds <= 5 and peak <= 500 and seconds <= 15 * tenth
    return Result(title, found, target="100,000 in 5 s and 500 MB, linear", met=met)


def growth_in_steps(title: str) -> Result:
    """The memory for each further step of W1, which records 8 bytes, and may keep its time."""
    _, short = spent("ours.w1(1_000_000)()")
    _, long = spent("ours.w1(11_000_000)()")
    each = (long - short) * 2**20 / 10**7
    return Result(title, f"{each:.1f} bytes a step", target="16: x and its time", met=each < 17)


WORKLOADS = {
    "w1": fixed_step,
    "w2": fixed_step,
    "w3": delays,
    "w1-million-steps": partial(against_c, name="w1"),
    "w2-million-steps": partial(against_c, name="w2"),
    "w4": stiff,
    "w5-one-core": sweep,
    "w5-two-cores": partial(two_cores, workload=lambda: ours.w5(drawn_gains())),
    "ring-one-core": ring_sweep,
    "ring-two-cores": partial(two_cores, workload=lambda: drawn_ring()[0]),
    "cold-start": cold,
    "new-parameters": new_parameters,
    "short-array-run": short_array_run,
    "growth-in-blocks": growth_in_blocks,
    "growth-in-steps": growth_in_steps,
}
