"""The targets for the default method. The equations are in problems.py.

We run with default settings. A peer is a function from a tolerance to the call to time, and gets
the loosest tolerance at which its error is no larger than ours.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from time import perf_counter

import numpy as np
import problems
from diagrams import peer, two_cores
from harness import Result, compare
from problems import PROBLEMS, Problem
from scipy.integrate import solve_ivp

import cbd

MEMBERS = 1000
EVENTS = 10_000
TOLERANCES = 10 ** np.arange(-4, -15.6, -0.5)
SETTLING = 6  # seconds of calls: a short run is compiled, and then optimised, only once that pays
WRONG = 1e-2  # a larger error is a wrong result, whatever the tolerance


def at_equal_error(
    title: str, ours: Callable, peers: dict, error: Callable, target: float
) -> Result:
    """A peer that cannot match our error runs at the tolerance where it comes nearest."""
    began = perf_counter()
    own_error = error(ours())
    if not own_error < WRONG:
        raise AssertionError(f"{title}: our error is {own_error:.1e}")
    while perf_counter() < began + SETTLING:
        ours()
    calls = {}
    for name, at in peers.items():
        tried = []
        for tolerance in TOLERANCES:
            call = at(float(tolerance))
            tried.append((np.nan_to_num(error(call()), nan=np.inf), tolerance, call))
            if tried[-1][0] <= own_error:
                break
        least, tolerance, call = min(tried)
        calls[f"{name} at {tolerance:.0e}, error {least:.1e}"] = call
    result = compare(title, ours, calls, lambda own, other: error(other) < WRONG, target)
    result.ours += f", error {own_error:.1e}"
    result.first = ""  # finding the tolerances has warmed both sides
    return result


def error_from(truth: np.ndarray, floor: float | None = None) -> Callable:
    """The largest error: absolute, or relative to values that are above `floor`."""
    scale = 1 if floor is None else abs(truth) + floor

    def error(result) -> float:
        if isinstance(result, cbd.Trace):  # joined here, which is not timed
            result = np.stack(list(result.values()), axis=-1)
        return (abs(result - truth) / scale).max() if result.shape == truth.shape else np.inf

    return error


def diagram(problem: Problem, shown: int | None = None) -> cbd.Diagram:
    """From scalar blocks, with the first `shown` states as outputs, or all."""
    d = cbd.Diagram(problem.slopes.__name__)
    parameter = d.parameter("p", problem.span[0])
    states = [d.integrator(f"x{i}", value) for i, value in enumerate(problem.start)]
    for state, slope in zip(states, problem.slopes(cbd, states, parameter), strict=True):
        state.derivative = slope
    for i, state in enumerate(states[:shown]):
        d.output(f"y{i}", state)
    if problem.slopes is problems.fall:
        d.event("bounce", states[0], "falling", reset={states[1]: -parameter * states[1]})
    return d


def run_at(d: cbd.Diagram, times: np.ndarray) -> Callable:
    return partial(cbd.simulate, d, until=times[-1], dt=times[1])


def our_sweep(problem: Problem) -> tuple[Callable, np.ndarray, np.ndarray]:
    """The call, its times and its parameter's values."""
    d = diagram(problem, shown=1)
    times = np.linspace(0, problem.end, 101)
    values = np.linspace(*problem.span, MEMBERS)
    return lambda: cbd.sweep(d, {"p": values}, until=times[-1], dt=times[1])["y0"], times, values


def sweep(title: str, name: str) -> Result:
    problem = PROBLEMS[name]
    ours, times, values = our_sweep(problem)
    peers = {}
    if name != "saturated":  # a Taylor series cannot pass a corner
        peers["heyoka"] = peer("heyoka").sweep(problem, times, values)
    if name == "ball":
        truth = np.array([problems.height(times, *problems.bounces(e, 60)) for e in values])
    else:
        for method in ("RK45", "DOP853"):
            peers[f"CyRK {method}"] = peer("CyRK").sweep(problem, times, method, values)
        truth = peers["CyRK RK45"](3e-14)() if name == "saturated" else peers["heyoka"](1e-16)()
    return at_equal_error(title, ours, peers, error_from(truth), target=2)


def sweep_on_two_cores(title: str, name: str) -> Result:
    return two_cores(title, lambda: our_sweep(PROBLEMS[name])[0])


def bounces() -> cbd.Diagram:
    return diagram(PROBLEMS["ball"]._replace(span=(0.9999, 0.9999)), shown=1)


def thermostat() -> cbd.Diagram:
    d = cbd.Diagram("thermostat")
    x = d.output("x", d.integrator("x", 20))
    x.derivative = (cbd.relay(x, 19, 21, off=30, on=10) - x) / 10
    return d


def pwm() -> cbd.Diagram:
    """A comparator between a slow reference and a fast carrier, into a lag."""
    d = cbd.Diagram("PWM")
    x = d.output("x", d.integrator("x"))
    on = 0.8 * cbd.sin(problems.REFERENCE * d.time) > cbd.cos(problems.CARRIER * d.time)
    x.derivative = (on - x) / 0.01
    return d


# For each workload of events: our diagram, and its exact solution. heyoka's has the same name.
WITH_EVENTS = {
    "bounces": (bounces, problems.exact_bounces),
    "thermostat": (thermostat, problems.exact_thermostat),
    "pwm": (pwm, problems.exact_pwm),
}


def events(title: str, name: str) -> Result:
    build, exact = WITH_EVENTS[name]
    times, truth = exact(EVENTS)
    peers = {"heyoka": getattr(peer("heyoka"), name)(times)}
    error = error_from(truth[:, None])

    def first_state(result) -> float:
        return error(result if isinstance(result, cbd.Trace) else result[:, :1])

    return at_equal_error(title, run_at(build(), times), peers, first_state, target=2)


def numbalsoda(*arguments) -> dict:
    """Building it takes a Fortran compiler, so it is a peer only where it has been installed."""
    if find_spec("numbalsoda") is None:
        print("numbalsoda is not installed, and is left out.")
        return {}
    return {"numbalsoda": peer("numbalsoda").single(*arguments)}


def smooth(title: str, name: str, samples: int) -> Result:
    problem = PROBLEMS[name]
    times = np.linspace(0, problem.end, samples + 1)
    peers = {"heyoka": peer("heyoka").single(problem, times)}
    for method in ("RK45", "DOP853", "Vern7"):
        peers[f"CyRK {method}"] = peer("CyRK").single(problem, times, method)
    peers |= numbalsoda(problem, times, "dop853")
    error = error_from(peer("heyoka").exact(problem, times))
    target = 1 if samples == 1 else 1.5
    return at_equal_error(title, run_at(diagram(problem), times), peers, error, target)


def stiff(title: str, name: str, samples: int) -> Result:
    problem = PROBLEMS[name]
    times = np.linspace(0, problem.end, samples + 1)
    floor = 1e-4  # concentrations below it count by their absolute error
    peers = numbalsoda(problem, times, "lsoda", floor)
    for method in ("LSODA", "RADAU"):
        peers[f"CyRK {method}"] = peer("CyRK").single(problem, times, method, floor)

    def slopes(t, y):
        return problem.slopes(np, y.tolist(), 0)

    exact = solve_ivp(slopes, (0, times[-1]), problem.start, "Radau", times, rtol=1e-12, atol=1e-18)
    error = error_from(exact.y.T, floor)
    return at_equal_error(title, run_at(diagram(problem), times), peers, error, target=1.5)


def brusselator(start: np.ndarray, feed: float, spread: Callable) -> cbd.Diagram:
    """From two array states. Nothing tells it that its Jacobian is sparse."""
    d = cbd.Diagram("Brusselator")
    u = d.output("u", d.integrator("u", start[..., 0]))
    v = d.output("v", d.integrator("v", start[..., 1]))
    reaction = u * u * v
    u.derivative = 1 + reaction - (feed + 1) * u + spread(u, 1.0)
    v.derivative = feed * u - reaction + spread(v, 3.0)
    return d


def along_line(w: cbd.Signal, edge: float) -> cbd.Signal:
    left = cbd.concatenate([[edge], w[:-1]])
    right = cbd.concatenate([w[1:], [edge]])
    return 0.02 * (len(w) + 1) ** 2 * (left - 2 * w + right)


def over_square(w: cbd.Signal, edge: float) -> cbd.Signal:
    """It wraps round, and so has no edge."""
    rows = cbd.concatenate([w[1:], w[:1]]) + cbd.concatenate([w[-1:], w[:-1]])
    left = cbd.concatenate([w[:, -1:], w[:, :-1]], axis=1)
    right = cbd.concatenate([w[:, 1:], w[:, :1]], axis=1)
    return 10 * w.size * (rows + left + right - 4 * w)


def large(title: str, states: int | None) -> Result:
    """On a line with this many states, or else on the square."""
    times = np.linspace(0, 10, 11)
    if states is None:
        start = problems.square_start()
        d = brusselator(start, 3.4, over_square)
        cvode = peer("CVODE").square(start, times)
    else:
        start = problems.line_start(states // 2)
        d = brusselator(start, 3, along_line)
        cvode = peer("CVODE").line(start, times)
    error = error_from(cvode(1e-13)())
    target = 2 if states is None else 1
    return at_equal_error(title, run_at(d, times), {"CVODE": cvode}, error, target)


SWEPT = ("lorenz", "pid", "saturated", "ball")
ORBITS = ("pendulum", "arenstorf", "pleiades")
REACTIONS = [("rober", 100), ("hires", 100), ("pollution", 100)]
REACTIONS += [("rober", 10_000), ("pollution", 10_000)]
WORKLOADS = {}
for name in SWEPT:
    WORKLOADS[f"default-sweep-{name}"] = partial(sweep, name=name)
for name in SWEPT:
    WORKLOADS[f"default-two-cores-{name}"] = partial(sweep_on_two_cores, name=name)
for name in WITH_EVENTS:
    WORKLOADS[f"default-events-{name}"] = partial(events, name=name)
for samples, name in product((1, 10_000), ORBITS):
    WORKLOADS[f"default-smooth-{name}-{samples}-samples"] = partial(
        smooth, name=name, samples=samples
    )
for name, samples in REACTIONS:
    WORKLOADS[f"default-stiff-{name}-{samples}-samples"] = partial(
        stiff, name=name, samples=samples
    )
WORKLOADS["default-brusselator-1000-states"] = partial(large, states=1000)
WORKLOADS["default-brusselator-10000-states"] = partial(large, states=10_000)
WORKLOADS["default-brusselator-square"] = partial(large, states=None)
