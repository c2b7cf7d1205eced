"""Algebraic loops."""

import numpy as np
import pytest
from scipy.optimize import brentq, fsolve
from scipy.special import lambertw, wrightomega

import cbd


def equation(right, guess=0):
    d = cbd.Diagram()
    y = d.output("y", d.unknown("y", guess))
    y.equals = right(y)
    return d


def solved(right, backend, guess=0):
    return cbd.simulate(equation(right, guess), 1, backend=backend)["y"][0]


def square():
    d = cbd.Diagram("square")
    d.output("y", d.input("u") ** 2)
    return d


def test_a_linear_loop_is_exact_and_the_schedule_shows_it(backend):
    d = cbd.Diagram()
    d.add("sum", cbd.Adder(), 1)
    d.connect((2 * d["sum"]).named("twice"), "sum.in2")
    d.output("y", d["sum"])
    assert cbd.simulate(d, 2, backend=backend)["y"].tolist() == [-1, -1]
    order = cbd.schedule(d)
    assert order.loops == [(["sum", "twice"], True)]
    assert "is a Delay missing" in str(order)
    assert "| twice = Product" in str(order)


@pytest.mark.parametrize("size", [2, 3, 7])
def test_linear_systems_in_scalars_and_in_arrays(size, backend):
    random = np.random.default_rng(size)
    a, b = random.normal(size=(size, size)), random.normal(size=(2, size))
    d = cbd.Diagram()
    u, wires = d.input("u", size), [d.add(f"y{i}", cbd.Wire()) for i in range(size)]
    for i in range(size):
        d.connect(u[i] + sum(w * y for w, y in zip(a[i], wires, strict=True)), f"y{i}")
    d.connect(a @ d.add("v", cbd.Wire()) + u, "v")
    d.output("first", wires[0])
    d.output("all", d["v"])
    trace, truth = (
        cbd.simulate(d, inputs={"u": b}, backend=backend),
        np.linalg.solve(np.eye(size) - a, b.T),
    )
    np.testing.assert_allclose(trace["first"], truth[0])
    np.testing.assert_allclose(trace["all"], truth.T)


def test_a_loop_in_step_0_only(backend):
    d = cbd.Diagram()
    x = d.output("x", d.delay("x", initial=None))
    x.initial, x.next = 1 + x / 2, 3 * x
    assert cbd.simulate(d, 3, backend=backend)["x"].tolist() == [2, 6, 18]


@pytest.mark.parametrize(
    "right, guess, root",
    [
        (lambda x: square()(x) + 0.2, 0, (1 - 0.2**0.5) / 2),
        (lambda x: x * x + 0.2, 1, (1 + 0.2**0.5) / 2),
        (lambda x: x - cbd.arctan(x - 3), 0, 3),  # Newton's full step runs away
        (lambda x: x + x * x - 2, 0, -(2**0.5)),  # flat at the guess
        (lambda x: 6 - cbd.sqrt(x), 0, 4),  # infinitely steep at the guess
        (lambda x: 1 + 1 / x, 0, (1 + 5**0.5) / 2),  # undefined at the guess
        (lambda x: cbd.cos(x) - 1 + x / 2, 0.3, 0),
        (lambda x: 1e-20 * cbd.exp(-1e20 * x), 0, 1e-20 * lambertw(1).real),
        (lambda x: 1e12 * cbd.exp(-1e-12 * x), 0, 1e12 * lambertw(1).real),
        (cbd.function(lambda x: np.cos(x)), 0, brentq(lambda x: np.cos(x) - x, 0, 1)),
    ],
)
def test_a_nonlinear_loop(right, guess, root, backend):
    assert solved(right, backend, guess) == pytest.approx(root, rel=1e-10, abs=0 if root else 1e-14)


def test_a_nonlinear_system(backend):
    mix = np.random.default_rng(0).normal(size=(6, 6)) / 3
    truth = fsolve(lambda y: np.tanh(mix @ y + 1) - y, np.zeros(6), xtol=1e-12)
    np.testing.assert_allclose(solved(lambda y: cbd.tanh(mix @ y + 1), backend, np.zeros(6)), truth)


def test_newton_follows_its_root_from_step_to_step(backend):
    d = equation(lambda y: y + cbd.sin(y - y.diagram.time))
    trace = cbd.simulate(d, until=20, dt=0.5, backend=backend)
    np.testing.assert_allclose(trace["y"], trace.time, atol=1e-12)


@pytest.mark.parametrize(
    "right, problem",
    [
        (lambda y: 1 + y, "singular"),
        (lambda y: 1 + y * 0.1 * 3 / 0.3, "singular"),
        (lambda y: y, "singular"),
        (lambda y: y * y + 1, "Newton"),
        (lambda y: y + cbd.exp(y), "Newton"),
        (lambda y: -cbd.hardlimit(y), "Newton"),
    ],
)
def test_a_loop_with_no_answer_lists_its_blocks(right, problem, backend):
    with pytest.raises(
        cbd.SimulationError, match=rf'{problem}.*\n  Unknown "y" \(test_loops.py:\d+'
    ):
        solved(right, backend)


def test_a_singular_system_in_any_units(backend):
    scale = np.array([1e-9, 1e9])
    regular, singular = ([[0.1, 0.3], [0.6, last]] * scale[:, None] / scale for last in (0.3, 0.8))
    y = solved(lambda y: regular @ y + scale, backend, np.zeros(2))
    np.testing.assert_allclose(y, regular @ y + scale)
    with pytest.raises(cbd.SimulationError, match="singular"):
        solved(lambda y: singular @ y + scale, backend, np.zeros(2))


def test_a_nan_that_enters_a_loop_is_blamed_on_its_source(backend):
    with pytest.raises(cbd.SimulationError, match=r"sqrt\(-1.0\)"):
        solved(lambda y: cbd.cos(y) + cbd.sqrt(y.diagram.constant(-1)), backend)


@pytest.mark.parametrize("method", ["auto", "rk4", "stiff"])
@pytest.mark.parametrize("linear", [True, False])
def test_a_loop_is_solved_in_every_stage(method, linear, backend):
    d = cbd.Diagram()
    x, v = d.integrator("x", 1), d.unknown("v")
    v.equals = -3 * x - 2 * v if linear else -x - x**3 - v**3  # so v = -x
    x.derivative = v
    trace = cbd.simulate(d, until=1, dt=0.02, method=method, backend=backend)
    assert trace.final["x"] == pytest.approx(np.exp(-1), abs=1e-7)


def test_a_sampled_block_breaks_its_loop_between_ticks(backend):
    d = cbd.Diagram()
    y = d.unknown("y")
    y.equals = d.time + cbd.sample_and_hold(y) / 2  # 2 t at a tick, and then rising at 1
    d.output("area", cbd.integral(y))
    assert cbd.simulate(d, until=2, backend=backend)["area"] == pytest.approx([0, 0.5, 3])


def test_a_loop_of_constants_that_only_gives_an_initial_value(backend):
    d = cbd.Diagram()
    x = d.unknown("x", 1)
    x.equals = cbd.cos(x)
    d.output("y", cbd.delay(d.time, initial=x))
    assert cbd.simulate(d, 2, backend=backend)["y"] == pytest.approx([0.7390851332, 0])


THERMAL = 0.02585  # volts
DIODES = {
    "expm1": cbd.expm1,
    "exp": lambda x: cbd.exp(x) - 1,
    "power": lambda x: 10 ** (x / np.log(10)) - 1,
}


def diode_current(volts):
    """Through 1 kilohm and a diode with a saturation current of 1e-14 A."""
    return THERMAL / 1000 * wrightomega(np.log(1e-11 / THERMAL) + volts / THERMAL).real


@pytest.mark.parametrize("law", DIODES)
@pytest.mark.parametrize("ampere", [1, 1e-25, 1e25])
def test_a_diode(law, ampere):
    volts = np.array([*range(1, 31), 1e3, 1e6])
    d = cbd.Diagram()
    i = d.output("i", d.unknown("i"))
    i.equals = 1e-14 * ampere * DIODES[law]((d.parameter("V", 1) - 1000 * i / ampere) / THERMAL)
    runs = cbd.sweep(d, {"V": volts}, steps=1)
    np.testing.assert_allclose(runs["i"][:, 0] / ampere, diode_current(volts), rtol=1e-9)


def test_diodes_both_ways_under_a_square_wave(backend):
    volts = np.array([300.0, -300, 2, -50])
    d = equation(lambda i: 2e-14 * cbd.sinh((i.diagram.input("V") - 1000 * i) / THERMAL))
    current = cbd.simulate(d, inputs={"V": volts}, backend=backend)["y"]
    np.testing.assert_allclose(current, np.sign(volts) * diode_current(abs(volts)), rtol=1e-9)


def test_an_array_of_diodes(backend):
    volts = np.array([1.0, 5, 12, 30, 100, 400])
    current = solved(lambda i: 1e-14 * cbd.expm1((volts - 1000 * i) / THERMAL), backend, 0 * volts)
    np.testing.assert_allclose(current, diode_current(volts), rtol=1e-9)


def test_a_diode_in_a_function():
    def law(i):
        with np.errstate(over="ignore"):
            return 1e-14 * np.expm1((30 - 1000 * i) / THERMAL)

    assert solved(cbd.function(law), "python") == pytest.approx(diode_current(30))


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    "right, root",
    [
        (lambda x: 1 + 1 / abs(x), (1 + 5**0.5) / 2),
        (lambda x: -cbd.log(x), lambertw(1).real),
        (lambda x: cbd.log(-x), -lambertw(1).real),
        (lambda x: 7 + cbd.sqrt(x - 5) * 0, 7),
    ],
)
def test_a_loop_that_is_undefined_at_its_guess_in_any_units(right, root, unit):
    assert solved(lambda y: unit * right(y / unit), "python") / unit == pytest.approx(root)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_rounding_is_told_from_a_jump_in_any_units(unit):
    offsets = np.geomspace(1e-15, 1e-9, 20)
    d = equation(lambda y: unit * ((1 - y / unit / 3) ** 2 - 1 + y.diagram.input("offset")))
    roots = cbd.simulate(d, inputs={"offset": offsets})["y"] / unit
    np.testing.assert_allclose(roots, 0.6 * offsets, rtol=0, atol=1e-14)
    with pytest.raises(cbd.SimulationError, match="Newton"):
        solved(lambda y: -unit * cbd.hardlimit(y), "python")


@pytest.mark.parametrize("seed", range(5))
def test_a_badly_scaled_system(seed):
    random = np.random.default_rng(seed)
    units = 10.0 ** random.integers(-15, 15, 4)
    mix = np.eye(4) + random.normal(size=(4, 4)) / 5
    root = 3 * random.normal(size=4)
    y = solved(lambda y: y - units * cbd.arctan(mix @ (y / units - root)), "python", np.zeros(4))
    np.testing.assert_allclose(y / units, root, rtol=1e-9)


def test_a_system_that_starts_from_next_to_nothing(backend):
    d = equation(lambda y: cbd.stack([y.diagram.input("u") + 0 * y[1], y[0] * y[0]]), [0, 0])
    trace = cbd.simulate(d, inputs={"u": [1e-30, 3]}, backend=backend)
    assert trace["y"][1] == pytest.approx([3, 9])
