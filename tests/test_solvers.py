"""Continuous time, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy.integrate import simpson, solve_ivp
from scipy.linalg import expm

import cbd

METHODS = ["auto", "euler", "heun", "rk4", "rk45", "stiff"]


def ode(slopes, start, **options):
    """A diagram of scalar integrators, from `slopes(m, t, *x)` with `m` as cbd."""
    d = cbd.Diagram(**options)
    states = [d.output(f"x{i}", d.integrator(f"x{i}", x)) for i, x in enumerate(start)]
    for state, slope in zip(states, slopes(cbd, d.time, *states), strict=True):
        state.derivative = slope
    return d


def end_of(trace):
    return np.array(list(trace.final.values()))


def by_scipy(slopes, start, until, method="DOP853"):
    solution = solve_ivp(
        lambda t, x: slopes(np, t, *x), (0, until), start, method, rtol=1e-12, atol=1e-16
    )
    return solution.y[:, -1]


def forced_pendulum(m, t, angle, speed):
    return [speed, m.cos(2 * t) - m.sin(angle) - 0.3 * speed]


@pytest.mark.parametrize(
    "method, order", [("euler", 1), ("heun", 2), ("rk4", 4), ("rk45", 5), ("stiff", 5)]
)
def test_order_of_convergence(method, order, backend):
    """With so loose a tolerance, an adaptive method takes one step for each change of input."""
    d = ode(lambda m, t, x, v, y: [v + 1e-99 * t.diagram.tick, m.cos(2 * t) - x, -y * y], [1, 0, 1])
    truth = [(4 * np.cos(4) - np.cos(8)) / 3, (2 * np.sin(8) - 4 * np.sin(4)) / 3, 1 / 5]
    settings = {"until": 4, "method": method, "rtol": 1e9, "atol": 1e9, "backend": backend}
    errors = [abs(end_of(cbd.simulate(d, dt=dt, **settings)) - truth).max() for dt in (0.04, 0.02)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.25)


def arenstorf(m, t, x, y, u, v):
    moon, earth = 0.012277471, 1 - 0.012277471
    near, far = ((x + moon) ** 2 + y**2) ** 1.5, ((x - earth) ** 2 + y**2) ** 1.5
    pull = earth * (x + moon) / near + moon * (x - earth) / far
    return [u, v, x + 2 * v - pull, y - 2 * u - earth * y / near - moon * y / far]


def test_arenstorfs_orbit_closes(backend):
    start = [0.994, 0, 0, -2.00158510637908252240537862224]
    trace = cbd.simulate(
        ode(arenstorf, start), until=17.0652165601579625588917206249, backend=backend
    )
    np.testing.assert_allclose(end_of(trace), start, atol=1e-4)


def robertson(m, t, a, b, c):
    return [1e4 * b * c - 0.04 * a, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]


@pytest.mark.parametrize("method", ["auto", "stiff"])
@pytest.mark.parametrize("until, dt", [(40, 1), (1e5, 1e5), (1e9, 1e8)])
def test_robertson(method, until, dt, backend):
    trace = cbd.simulate(
        ode(robertson, [1, 0, 0]), until=until, dt=dt, method=method, backend=backend
    )
    truth = by_scipy(robertson, [1, 0, 0], until, "LSODA")
    np.testing.assert_allclose(end_of(trace), truth, rtol=1e-5)


def test_van_der_pol_under_the_default():
    d = ode(lambda m, t, x, v: [v, 1000 * (1 - x * x) * v - x], [2, 0])
    assert cbd.simulate(d, until=3000, dt=3000)["x0"][-1] == pytest.approx(-1.5106069367, abs=1e-6)


@pytest.mark.parametrize("opaque", [False, True])
def test_a_stiff_array_system(opaque, backend):
    heat = 2000 * (np.eye(12, k=1) + np.eye(12, k=-1) - 2 * np.eye(12))
    d = cbd.Diagram()
    x = d.integrator("x", np.arange(12))
    x.derivative = cbd.function(lambda x: heat @ x)(x) if opaque else heat @ x
    trace = cbd.simulate(d, until=0.05, dt=0.05, method="stiff", rtol=1e-6, backend=backend)
    np.testing.assert_allclose(trace.final["x"], expm(0.05 * heat) @ np.arange(12), rtol=1e-5)


@pytest.mark.parametrize("dt", [0.1, 1, 7])
def test_the_default_controls_its_error_whatever_dt_is(dt, backend):
    trace = cbd.simulate(ode(lambda m, t, y: [-15 * y], [1]), until=0.1, dt=dt, backend=backend)
    assert trace["x0"][-1] == pytest.approx(0.2231302, abs=5e-8)
    trace = cbd.simulate(ode(forced_pendulum, [3, 0]), until=20, dt=dt, backend=backend)
    np.testing.assert_allclose(end_of(trace), by_scipy(forced_pendulum, [3, 0], 20), atol=1e-6)


@pytest.mark.parametrize("method", METHODS[:5])
def test_both_back_ends_give_the_same_bits_and_resuming_changes_none(method):
    d = ode(forced_pendulum, [2, 0], method=method)
    whole = cbd.simulate(d, 40, dt=0.25, backend="python")
    parts = cbd.Simulation(d, dt=0.25, backend="native")
    parts.step()
    parts.run(20)
    assert parts.run(19)["x0"].tobytes() == whole["x0"].tobytes()


@pytest.mark.parametrize("method", METHODS)
def test_a_short_last_step_lands_on_the_end_and_is_no_tick(method, backend):
    d = cbd.Diagram()
    x, count = d.integrator("x"), d.delay("count", 0)
    x.derivative, count.next = count + d.input("u") + 0 * cbd.sqrt(1.5 - d.time), count + 1
    d.output("y", cbd.stack([x, count, d["u"], d.time, cbd.sample_and_hold(d.time)]))
    simulation = cbd.Simulation(d, dt=0.3, method=method, backend=backend)
    trace = simulation.run(until=1, inputs={"u": [0, 0, 0, 7]})
    assert trace.time.tolist() == [0, 0.3, 0.6, 3 * 0.3, 1]
    assert trace["y"][-1] == pytest.approx([1.9, 3, 7, 1, 0.9])
    assert trace.final == pytest.approx({"x": 1.9, "count": 4})
    trace = simulation.run(until=1.5, inputs={"u": 0})
    assert trace.time[-3:].tolist() == [1, 1.2, 1.5]
    assert trace["y"][-1] == pytest.approx([5.1, 5, 0, 1.5, 1.5])


@pytest.mark.parametrize("method", ["auto", "rk4", "stiff"])
def test_a_digital_controller_around_a_continuous_plant(method, backend):
    d = cbd.Diagram()
    push, position = d.delay("push", 0, period=0.2), d.integrator("position", 1)
    speed = d.integrator("speed", initial=-position / 2)
    position.derivative, speed.derivative = speed, push - speed
    push.next = -3 * position
    d.output("position", position)
    trace = cbd.simulate(d, until=6, dt=0.02, method=method, backend=backend)
    jump, state, truth = expm(0.2 * np.array([[0, 1, 0], [0, -1, 1], [0, 0, 0]])), [1, -0.5, 0], []
    for _ in range(31):
        truth.append(state[0])
        state = [*(jump @ state)[:2], -3 * state[0]]
    np.testing.assert_allclose(trace["position"][::10], truth, atol=1e-7)


def test_feedthrough_is_per_port(backend):
    both = cbd.Diagram("both")
    both.output("integral", cbd.integral(both.input("u"), 1))
    both.output("twice", 2 * both["u"])
    d = cbd.Diagram()
    d.add("sub", both)
    d.connect(-d.output("y", d["sub.integral"]), "sub.u")
    assert not cbd.schedule(d).loops
    assert cbd.simulate(d, until=1, backend=backend)["y"][-1] == pytest.approx(np.exp(-1), abs=1e-8)


def test_a_blow_up_is_named(backend):
    d = cbd.Diagram()
    x = d.integrator("x", 1)
    x.derivative = x * x
    with pytest.raises(
        cbd.SimulationError, match=r'Integrator "x" .* t = (0\.99999|1\.00000|1\. )'
    ):
        cbd.simulate(d, until=2, dt=0.3, backend=backend)


@pytest.mark.parametrize("method", METHODS)
def test_a_nan_in_a_derivative_is_traced_to_its_block(method, backend):
    d = cbd.Diagram()
    d.integrator("x").derivative = cbd.sqrt(1.2 - d.time).named("root")
    with pytest.raises(
        cbd.SimulationError, match=r'root" \(test_solvers.py:\d+\) gave nan'
    ) as caught:
        cbd.simulate(d, until=3, dt=0.5, method=method, backend=backend)
    assert caught.value.trace.steps == (4 if method == "euler" else 3)


def test_a_nan_in_a_rejected_step_or_an_unused_branch_does_no_harm(backend):
    d = cbd.Diagram()
    x, u = d.integrator("x", 1), d.input("u")
    x.derivative = cbd.where(u > 0, x * cbd.log(u), -40 * x * (d.time > 5) * cbd.sqrt(x))
    trace = cbd.simulate(d, until=10, dt=10, inputs={"u": -1}, backend=backend)
    assert trace.final["x"] == pytest.approx(101.0**-2, rel=1e-5)


def friction(m, t, x, v):
    return [v, -x - 0.1 * m.sign(v)]


def clamped(m, t, x, total):
    wanted = 0.5 * (1 - x) + 3 * total
    return [m.clip(wanted, -1.1, 1.1) - x, m.where(abs(wanted) < 1.1, 1 - x, 0)]


@pytest.mark.parametrize("dt", [1, 0.001])
@pytest.mark.parametrize("method", ["auto", "stiff"])
@pytest.mark.parametrize(
    "slopes, start, truth",
    [
        (lambda m, t, x: [-m.hardlimit(x)], [0.5], [0]),
        (friction, [1.05, 0], [-0.05, 0]),
        (clamped, [0, 0], [1, 1 / 3]),
    ],
)
def test_a_switch_that_both_sides_push_toward_slides(slopes, start, truth, method, dt):
    trace = cbd.simulate(ode(slopes, start), until=40, dt=dt, method=method)
    np.testing.assert_allclose(end_of(trace), truth, atol=1e-7)


def test_the_stages_can_be_seen():
    d = ode(forced_pendulum, [2, 0], method="rk4")
    before = len(d.nodes)
    stages = cbd.rewritten(d)
    assert [group.kind for group in stages.groups.values()].count("stage") == 4
    assert len(d.nodes) == before
    assert (cbd.simulate(stages, 5, dt=0.1)["x0"] == cbd.simulate(d, 5, dt=0.1)["x0"]).all()


@pytest.mark.parametrize("method", ["auto", "stiff"])
@pytest.mark.parametrize(
    "source, area",
    [
        (
            lambda d: cbd.relu(cbd.sine(d, frequency=10) - 0.9),
            10 * (0.19**0.5 - 0.9 * np.arccos(0.9)) / np.pi,
        ),
        (lambda d: cbd.sine(d) > 0.5, 10 / 3),
        (lambda d: (d.time > 5.2) & (d.time < 5.21), 0.01),
        (lambda d: cbd.lookup(d.time + 0, [0, 5.2, 5.3, 5.4], [0, 0, 1, 0]), 0.1),
        (lambda d: cbd.fmod(d.time, 0.01) < 0.003, 3),
        (lambda d: cbd.floor(d.time * 100) == 556, 0.01),
        (lambda d: cbd.multiplexer(cbd.fmod(d.time * 10, 10), *np.eye(10)[6]), 1),
        (
            lambda d: cbd.relay(cbd.lookup(d.time + 0, [5.51, 5.52, 5.53], [0, 1, 0]), 0.25, 0.5),
            0.0125,
        ),
        (lambda d: cbd.stack([0, 1 - 400 * (d.time - 5.55) ** 2]).max(), 1 / 15),
        (lambda d: cbd.step(d, at=2 - d.time), 9),
        (lambda d: cbd.pulse(d, 1, d.time / 20), sum(k / 19 for k in range(10))),
        (lambda d: abs((d.time + 1e5) * 0.1 - d.time * 0.1 - 1e4) > 1, 0),  # only rounding noise
    ],
)
def test_no_pulse_or_corner_is_stepped_over(source, area, method):
    d = cbd.Diagram()
    d.output("y", cbd.integral(source(d)))
    assert cbd.simulate(d, until=10, dt=5, method=method)["y"][-1] == pytest.approx(area, rel=1e-4)


def test_a_changed_parameter_acts_from_its_tick_on(backend):
    d = cbd.Diagram()
    d.output("y", cbd.integral(d.parameter("k", 0)))
    simulation = cbd.Simulation(d, backend=backend)
    simulation.step()
    assert simulation.run(2, parameters={"k": 1})["y"] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("k", [1e3, 1e4, 1e5, 1e6])
@pytest.mark.parametrize("w", [15, 20, 30, 50])
def test_rows_are_right_where_a_fast_lag_is_near_rest(k, w):
    d = ode(lambda m, t, x: [k * (2 + m.tanh(w * (t - 1)) - x)], [1.0])
    trace = cbd.simulate(d, until=2, dt=0.001)
    past = np.linspace(0, 40, 4001)  # x is the input, averaged with the weights exp(-k s)
    inputs = 2 + np.tanh(w * (trace.time[:, None] - past / k - 1))
    assert trace["x0"] == pytest.approx(simpson(inputs * np.exp(-past), x=past), abs=1e-6)


@pytest.mark.parametrize("k", [1e7, 1e9, 1e11])
def test_stiffness_does_not_blur_an_event(k):
    d = ode(lambda m, t, x: [k * (1 + m.sin(t) - x)], [1.0])
    d.event("half way", d["x0"] - 1.5)
    times = [event.time for event in cbd.simulate(d, until=7, method="stiff").events]
    assert times == pytest.approx(np.array([1, 5, 13]) * np.pi / 6 + 1 / k, abs=1e-7)


def test_a_limit_that_is_no_number_is_traced_to_its_block():
    d = cbd.Diagram()
    zero = d.parameter("zero", 0)
    x = d.output("x", d.integrator("x", 0, high=zero / zero))
    x.derivative = 1
    with pytest.raises(cbd.SimulationError, match=r"^Divide .* gave nan"):
        cbd.simulate(d, until=1)


@pytest.mark.parametrize("k", [3e5, 1e6, 3e6])
def test_a_stiff_state_is_not_pulled_back_across_its_event(k):
    d = ode(lambda m, t, x: [k * (1000 + m.sin(t) - x)], [1000.0])
    d.event("half way", d["x0"] - 1000.5)
    assert len(cbd.simulate(d, until=20 * np.pi).events) == 20  # two in each period


def test_a_stiff_state_cannot_creep_past_its_event():
    """The second state keeps the steps so short that the first moves by less than its error."""
    d = ode(lambda m, t, x, y: [1e6 * (1 + 1e-6 * t - x), m.cos(200 * t)], [1.0, 0.0])
    d.event("reached", d["x0"] - 1.00001)
    times = [event.time for event in cbd.simulate(d, until=20).events]
    assert times == pytest.approx([10], abs=0.1)  # in which it moves by 1e-7
