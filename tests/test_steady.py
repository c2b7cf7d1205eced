"""Steady states, and what linearising must not overlook. Values are closed forms."""

from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from scipy import linalg

import cbd


def system(slopes, *initial, units=None, second=1):
    """Integrators x0, x1, ..., whose derivatives are slopes(x0, x1, ...), in any units."""
    d = cbd.Diagram("system")
    units = np.ones(len(initial)) if units is None else units
    states = [d.integrator(f"x{i}", value * units[i]) for i, value in enumerate(initial)]
    plain = [state / unit for state, unit in zip(states, units, strict=True)]
    for state, slope, unit in zip(states, slopes(*plain), units, strict=True):
        state.derivative = slope * unit / second
    return d


def reactions(a, b, c):
    """A + B <-> C, which keeps a + c and b + c."""
    rate = 2 * a * b - c
    return [-rate, -rate, rate]


def robertson(a, b, c):
    return [1e4 * b * c - 0.04 * a, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]


def saturated_loop(y, total):
    return [cbd.saturation(10 * (1 - y) + total, -2, 2) - y, 1 - y]


MODELS = {
    "an empty tank": (lambda h: [3 - cbd.sqrt(h)], [0], [9]),
    "a tank that is too full": (lambda h: [0.1 - cbd.sqrt(h)], [100], [0.01]),
    "a hanging pendulum": (lambda a, w: [w, -cbd.sin(a) - w / 10], [0.5, 0], [0, 0]),
    "an upright pendulum": (lambda a, w: [w, -cbd.sin(a) - w / 10], [3, 0], [np.pi, 0]),
    "inside a limit cycle": (lambda x, v: [v, (1 - x * x) * v - x + 0.2], [0.5, 0.1], [0.2, 0]),
    "a chain from zeros": (lambda *x: [a - b for a, b in pairwise([2, *x])], [0] * 6, [2] * 6),
    "flat at the start": (lambda x: [8 - x * x * x], [0], [2]),
    "a triple root": (lambda x: [-x * x * x], [1], [0]),
    "a far root": (lambda x: [1e20 - x], [1], [1e20]),
    "a tiny root": (lambda x: [1e-20 - x], [1], [1e-20]),
    "past a false minimum": (lambda x: [6 + x - x * x * x], [-2], [2]),
    "two tanks": (lambda a, b: [b - a, (a - b) / 3], [8, 0], [2, 2]),
    "a slow leak": (lambda a, b: [b - a, a - b - 1e-10 * b], [8, 0], [0, 0]),
    "coasting": (lambda x, v: [v, -v / 2], [1, 3], [7, 0]),
    "a reaction": (reactions, [2, 1.5, 0], [1, 0.5, 1]),
    "Robertson's reactions": (robertson, [1, 0, 0], [0, 0, 1]),
    "a saturated loop": (saturated_loop, [0, 0], [1, 1]),
    "an algebraic loop": (lambda x: [1 - cube_root(x)], [5], [1]),
}


def cube_root(x):
    y = x.diagram.unknown("y", 1)
    y.equals = y + x - y * y * y
    return y


def cases():
    for name in MODELS:
        yield name, None
        yield from ((name, seed) for seed in range(3) if name != "an algebraic loop")


@pytest.mark.parametrize("name, seed", list(cases()))
def test_a_steady_state_in_any_units(name, seed):
    slopes, start, expected = MODELS[name]
    sizes = 10.0 ** np.random.default_rng(seed).integers(-12, 13, len(start) + 1)
    second, *units = np.ones_like(sizes) if seed is None else sizes
    found = cbd.steady_state(system(slopes, *start, units=units, second=second))
    assert np.divide(list(found.values()), units) == approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_closed_networks_keep_their_totals(seed):
    """Two rings of tanks with further pipes, whose rates span eight orders of magnitude."""
    random = np.random.default_rng(seed)
    pipes = 10 ** random.uniform(-4, 4, (2, 15, 15)) * (random.random((2, 15, 15)) < 0.3)
    flows = linalg.block_diag(*(pipes * (1 - np.eye(15)) + np.roll(np.eye(15), 1, 0)))
    flows -= np.diag(flows.sum(0))
    start, units = random.random(30), 10.0 ** random.integers(-9, 9, 30)
    d = cbd.Diagram()
    x = d.integrator("x", start * units)
    x.derivative = units * (flows @ (x / units))
    found = cbd.steady_state(d)["x"] / units
    assert found.reshape(2, -1).sum(1) == approx(start.reshape(2, -1).sum(1))
    assert flows @ found == approx(0, abs=1e-9)


def test_it_is_a_start_for_a_run_and_a_point_to_linearise_at():
    d = cbd.Diagram()
    level = d.integrator("level", [1, 1])
    level.derivative = d.input("flow") - d.parameter("valve", [1, 1]) * cbd.sqrt(level)
    d.output("y", d.add("lag", cbd.transfer_function, level[0], [2], [1, 1]))
    settings = {"inputs": {"flow": 3}, "parameters": {"valve": [1, 3]}}
    state = cbd.steady_state(d, **settings)
    assert state["level"] == approx([9, 1])
    assert cbd.simulate(d, until=5, initial=state, **settings)["y"] == approx(18)
    assert np.diag(cbd.linearise(d, state, **settings).A) == approx([-1 / 6, -1.5, -1])


def test_the_start_and_the_time_choose_among_several():
    d = system(lambda x: [x * (cbd.step(x.diagram, 5, 1, 4) - x * x)], 0.1)
    assert cbd.steady_state(d) == {"x0": 0}
    assert cbd.steady_state(d, initial={"x0": -3}) == approx({"x0": -1})
    assert cbd.steady_state(d, initial={"x0": 3}, time=9) == approx({"x0": 2})


def test_a_discrete_diagram_and_its_unstable_point():
    d = cbd.Diagram()
    x = d.delay("x", 0.7)
    x.next = 4 * x * (1 - x) + d.noise("noise")
    assert cbd.steady_state(d) == approx({"x": 0.75})


def test_a_digital_controller_with_a_period_and_a_lag():
    d = cbd.Diagram()
    y = d.output("y", d.integrator("y"))
    push = cbd.transfer_function(d.input("goal") - y, [0.2, -0.1], [1, -1], period=0.5)
    y.derivative = cbd.delay_by(cbd.delay(push, period=0.2), 3) - 2 * y
    settings = {"inputs": {"goal": 3}, "dt": 0.1}
    state = cbd.steady_state(d, **settings)
    assert state["delay_by/ring"] == approx([6, 6, 6])
    assert cbd.simulate(d, until=3, initial=state, **settings)["y"] == approx(3)


class Limited(cbd.Integrator):
    ports = ("in", "initial", "low", "high")


@pytest.mark.parametrize("leak, expected", [(0, 2), (0.1, 2), (1, 1)])
def test_an_integrator_rests_on_its_limit(leak, expected):
    d = cbd.Diagram()
    x = d.add("x", Limited(), initial=0, low=-2, high=2)
    x.derivative = 1 - leak * x
    d.add("lag", cbd.transfer_function, x, [1], [1, 1])
    assert list(cbd.steady_state(d).values()) == approx([expected, expected])
    assert cbd.linearise(d).A.tolist() == [[-leak, 0], [1, -1]]


@pytest.mark.parametrize(
    "slopes, name",
    [
        (lambda x, v: [v, -9.81 + 0 * v], "x1"),
        (lambda x, y: [-x, 1 + y * y], "x1"),
        (lambda x, y: [cbd.exp(-x), -y], "x0"),
        (lambda x, y: [y - x + 1, x - y], "x[01]"),
        (lambda x, y: [1 - x, 1e-30 + 0 * y], "x1"),
    ],
)
def test_with_none_a_state_is_named(slopes, name):
    with pytest.raises(cbd.SimulationError, match=f'no steady state.*"{name}"'):
        cbd.steady_state(system(slopes, 1, 0))


def test_what_cannot_rest_is_refused():
    with pytest.raises(cbd.DiagramError, match="counts ticks"):
        cbd.steady_state(system(lambda x: [cbd.sequence(x.diagram, [1, 2]) - x], 0))
    with pytest.raises(cbd.DiagramError, match="no states"):
        cbd.steady_state(cbd.Diagram())


@pytest.mark.parametrize(
    "hold",
    [
        cbd.sample_and_hold,
        lambda x: x.through(cbd.Sample()),
        lambda x: x.through(cbd.Hold(), 0),
        lambda x: cbd.transfer_function(x, [2], [1], discrete=True),
    ],
)
def test_linearising_sees_a_hold(hold):
    for slopes in (lambda x, y: [-30 * hold(x), -y], lambda x, y: [-x, hold(x) - y]):
        with pytest.raises(cbd.DiagramError, match=r"test_steady.py.* holds its signal"):
            cbd.linearise(system(slopes, 1, 1), dt=0.1)


def test_a_hold_that_changes_nothing_is_let_through():
    def slopes(x):
        d = x.diagram
        d.output("y", cbd.sample_and_hold(3 * x))
        return [2 * cbd.sample_and_hold(d.input("u")) - x + cbd.relay(x)]

    assert [matrix.item() for matrix in cbd.linearise(system(slopes, 0))] == [-1, 2, 3, 0]


class Line(cbd.State):
    """A state of a kind that is neither a Delay nor an Integrator."""


@pytest.mark.parametrize("analysis", [cbd.linearise, cbd.steady_state])
def test_a_state_of_another_kind_is_refused_by_name(analysis):
    with pytest.raises(cbd.DiagramError, match='"pipe"'):
        analysis(system(lambda x: [-x.diagram.add("pipe", Line(), x, 0)], 1))
