"""Results depend neither on the units of time and of the states, nor on dt."""

import numpy as np
import pytest
from pytest import approx
from scipy import signal, special
from scipy.integrate import odeint

import cbd

# Each is the slopes, the start, and the time to run for.
MODELS = {
    "pendulum": (lambda t, a, w: [w, -cbd.sin(a) - 0.1 * w], [2, 0], 10),
    "charging": (lambda t, q: [1 - q], [0], 10),
    "lags": (lambda t, *x: [a - b for a, b in zip([1, *x], x, strict=False)], [0] * 8, 6),
    "ramp": (lambda t, x, y: [t - x, 30 * (x - y)], [0, 0], 3),
    "friction": (lambda t, x, v: [v, cbd.sin(t / 2) - x - 0.4 * cbd.sign(v)], [1, 0], 15),
    "chopper": (
        lambda t, x, y: [(cbd.fmod(t, 0.7) < 0.2) - x, cbd.saturation(9 * x - 2)],
        [0, 0],
        5,
    ),
    "stiff": (
        lambda t, a, b, c: [
            1e4 * b * c - 0.04 * a,
            0.04 * a - 1e4 * b * c - 3e7 * b * b,
            3e7 * b * b,
        ],
        [1, 0, 0],
        400,
    ),
}


def run(model, time_unit=1.0, units=None, ticks=10):
    slopes, start, until = model
    units = np.ones(len(start)) if units is None else units
    d = cbd.Diagram()
    states = [d.integrator(f"x{i}", x) for i, x in enumerate(start * units)]
    plain = [x / unit for x, unit in zip(states, units, strict=True)]
    for state, slope, unit in zip(states, slopes(d.time / time_unit, *plain), units, strict=True):
        state.derivative = slope * (unit / time_unit)
    d.output("x", cbd.stack(plain))
    return cbd.simulate(d, until=until * time_unit, dt=until * time_unit / ticks)["x"][-1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_rescaling_changes_nothing(model, seed):
    random = np.random.default_rng(seed)
    time_unit, *units = 10 ** random.uniform(-15, 15, 1 + len(model[1]))
    ticks = random.choice([1, 7, 1000])
    assert run(model, time_unit, np.array(units), ticks) == approx(run(model), rel=2e-6, abs=1e-9)


def single(slope, start):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", start))
    x.derivative = slope(x)
    return d


def test_a_small_charge():
    trace = cbd.simulate(single(lambda q: (1 - q / 1e-13) / 1e6, 0), times=[1e-7, 1e-5])
    assert trace["x"] / 1e-13 == approx([1 - np.exp(-1), 1])


def test_a_fast_filter():
    d = cbd.Diagram()
    w = 2e7 * np.pi
    d.output("x", cbd.transfer_function(cbd.step(d, after=1e-3), [w * w], [1, w / 50, w * w]))
    wanted = 1e-3 * signal.step(([1], [1, 0.02, 1]), T=np.arange(41) * np.pi)[1][-1]
    assert cbd.simulate(d, until=2e-6, dt=5e-8)["x"][-1] == approx(wanted, rel=1e-5)


@pytest.mark.parametrize("low", [40, 200])
def test_a_population_nearly_dies_out(low):
    d = single(lambda x: x * (1 - x / 1e12) * cbd.step(x.diagram, low, -1, 1), 1)
    assert cbd.simulate(d, until=2 * low, dt=10)["x"][-1] == approx(1, rel=1e-5)


def test_a_slope_that_is_only_rounding_does_not_stall_it():
    d = single(lambda x: (x.diagram.time * 0.1 + 0.7) * 10 - x.diagram.time - 7, 0)
    assert abs(cbd.simulate(d, until=100, dt=100)["x"][-1]) < 1e-11


def test_a_long_chain_from_rest():
    d = single(lambda x: cbd.concatenate([[1], x[:-1]]) - x, np.zeros(200))
    final = cbd.simulate(d, until=100, dt=100)["x"][-1]
    assert final == approx(special.gammainc(np.arange(1, 201), 100), abs=1e-8)


@pytest.mark.parametrize("method", ["auto", "stiff"])
def test_samples_between_steps_are_as_good_as_the_steps(method, backend):
    d = single(lambda x: -1e6 * (x - cbd.cos(x.diagram.time)) - cbd.sin(x.diagram.time), 1)
    d.output("y", cbd.integral(cbd.cos(d.time)))
    trace = cbd.simulate(d, until=3, dt=0.01, method=method, backend=backend)
    assert trace["x"] == approx(np.cos(trace.time), abs=1e-7)
    assert trace["y"] == approx(np.sin(trace.time), abs=1e-7)


def test_an_unselected_branch_in_a_stiff_model():
    def slope(x):
        return -1e6 * (x - cbd.cos(x.diagram.time)) + cbd.where(x > 5, cbd.sqrt(x - 5), 0)

    assert cbd.simulate(single(slope, 1), until=30)["x"][-1] == approx(np.cos(30), abs=1e-5)


@pytest.mark.parametrize("cells, as_scalars", [(10, False), (20, True), (500, False)])
def test_a_large_stiff_system(cells, as_scalars):
    def slopes(m, u, v):
        def spread(w, edge):
            sides = m.concatenate([[edge], w[:-1]]) + m.concatenate([w[1:], [edge]])
            return 0.02 * (cells + 1) ** 2 * (sides - 2 * w)

        return 1 + u * u * v - 4 * u + spread(u, 1.0), 3 * u - u * u * v + spread(v, 3.0)

    start = np.stack([1 + np.sin(np.linspace(0, 6, cells)), np.full(cells, 3.0)])
    d = cbd.Diagram()
    if as_scalars:
        states = [
            [d.integrator(f"{i} {j}", x) for j, x in enumerate(row)] for i, row in enumerate(start)
        ]
        u, v = map(cbd.stack, states)
        for row, slope in zip(states, slopes(cbd, u, v), strict=True):
            for state, each in zip(row, slope, strict=True):
                state.derivative = each
    else:
        u, v = d.integrator("u", start[0]), d.integrator("v", start[1])
        u.derivative, v.derivative = slopes(cbd, u, v)
    d.output("u", u)

    def f(y, t):
        return np.stack(slopes(np, y[::2], y[1::2]), axis=1).ravel()

    truth = odeint(f, start.T.ravel(), [0, 2], ml=2, mu=2, rtol=1e-11, atol=1e-11, mxstep=10**5)
    assert cbd.simulate(d, until=2, method="stiff")["u"][-1] == approx(truth[-1, ::2], rel=1e-6)


def test_a_stiff_system_with_no_band():
    """Each state follows the first, so no order of the states gives a narrow band."""
    d = single(lambda x: 1e5 * (x[0] - x) - x[0], np.linspace(1, 2, 400))
    assert cbd.simulate(d, until=1)["x"][-1] == approx(np.full(400, np.exp(-1)))


def test_chosen_times(backend):
    times = np.logspace(-3, 1, 9)
    trace = cbd.simulate(single(lambda x: -x, 1), times=times, backend=backend)
    assert (trace.time == times).all() and trace["x"] == approx(np.exp(-times))
    assert cbd.simulate(single(lambda x: 1 + 0 * x, 0), times=[0, 1e12])["x"] == approx([0, 1e12])


@pytest.mark.parametrize("method", ["auto", "euler"])
def test_chosen_times_leave_the_ticks_alone(method):
    d = single(lambda x: x.diagram.input("u") + (x if method == "euler" else 0), 0)
    inputs = {"u": [1, 2, 3, 4]}
    trace = cbd.simulate(d, times=[0.25, 0.5, 2, 2.5, 3], inputs=inputs, method=method)
    truth = [0.25, 0.5, 3, 4.5, 6] if method == "auto" else [0.25, 0.5, 4, 7.5, 11]
    assert trace["x"] == approx(truth) and trace.time.tolist() == [0.25, 0.5, 2, 2.5, 3]


@pytest.mark.parametrize("times", [[], [1, 1], [2, 1], [-1], [np.inf], [[1]]])
def test_bad_times(times):
    with pytest.raises(cbd.DiagramError, match="in rising order"):
        cbd.simulate(single(lambda x: -x, 1), times=times)


@pytest.mark.parametrize("depth", [2, 4])
def test_states_that_only_rounding_feeds(depth):
    d = cbd.Diagram()
    signal = sum(cbd.sin(314 * d.time + k * 2 * np.pi / 3) for k in range(3))
    signal = signal + cbd.step(d, at=0.1)
    for _ in range(depth):
        signal = cbd.integral(signal, 0)
    d.output("x", signal)
    rows = cbd.simulate(d, times=[0.09, 1.1])["x"]
    assert rows == approx([0, 1 / np.prod(np.arange(1, depth + 1))], rel=1e-7, abs=1e-15)
