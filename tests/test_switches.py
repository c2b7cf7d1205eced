"""Switches, sliding, limits, hard stops and dead time, under default settings, by closed forms."""

import numpy as np
import pytest
from pytest import approx

import cbd

ADAPTIVE = pytest.mark.parametrize("method", ["auto", "stiff"])


def system(slopes, *initial):
    """Integrators x0, x1, ..., whose derivatives are slopes(t, x0, x1, ...)."""
    d = cbd.Diagram("system")
    states = [d.integrator(f"x{i}", value) for i, value in enumerate(initial)]
    for state, slope in zip(states, slopes(d.time, *states), strict=True):
        state.derivative = slope
    d.output("x", cbd.stack(states))
    return d


def end(d, until, dt=1, **settings):
    return cbd.simulate(d, until=until, dt=dt, **settings)["x"][-1]


AREAS = {
    "comparison": (lambda t: 1e4 * (t >= 0.35), 1.1, 7500),
    "10 kHz": (lambda t: cbd.fmod(t * 1e4, 1) < 0.25, 1, 0.25),
    "remainder": (lambda t: (-t * 1e3) % 1 < 0.25, 1, 0.25),
    "window": (lambda t: 1e5 * ((t > 2.5) & (t < 2.50001)), 5, 1),
    "either": (lambda t: (t < 0.5) | ~(t < 2.25), 3, 1.25),
    "fast sine": (lambda t: cbd.sin(2e3 * np.pi * t) > 0.5, 3, 1),
    "floor": (lambda t: cbd.floor(t * t), 2, 5 - 2**0.5 - 3**0.5),
    "ceil": (lambda t: cbd.ceil(1 - t), 3, 0),
    "trunc": (lambda t: cbd.trunc(t - 2.5), 4, -1.5),
    "rint": (lambda t: cbd.rint(t), 2.2, 2.4),
    "dead band": (lambda t: cbd.hardlimit(t - 1, 0.25, 0.5), 3, 1.25),
    "angle": (lambda t: cbd.arctan2(cbd.sin(t), cbd.cos(t)), 7 * np.pi, np.pi**2 / 2),
    "winner": (lambda t: cbd.stack([1 + 0 * t, t, 2 * t - 3]).argmax(), 4, 4),
    "array": (lambda t: (t > np.arange(50) / 50).sum(), 1, 25.5),
    "many": (lambda t: sum(t > k / 50 for k in range(50)), 1, 25.5),
    "root": (lambda t: cbd.where(t < 1, cbd.sqrt(1 - t), 0), 2, 2 / 3),
    "jump to a root": (lambda t: cbd.where(t < 1, cbd.sqrt(1 - t) + 1, 0), 2, 5 / 3),
    "bump": (lambda t: cbd.exp(-(((t - 5.55) / 1e-4) ** 2)) / (1e-4 * np.pi**0.5), 10, 1),
    "two tanh": (lambda t: cbd.tanh(1e4 * (t - 5.5)) - cbd.tanh(1e4 * (t - 5.505)), 10, 0.01),
    "resonance": (lambda t: 1e15 / (1e10 * (t - 5.5) ** 2 + 1) ** 2 / 1e10, 10, np.pi / 2),
    "high power": (lambda t: cbd.sin(t) ** 1000, np.pi, 0.07924673179588),
    "onset": (lambda t: t**7, 2, 32),
}


@ADAPTIVE
@pytest.mark.parametrize("source, until, area", AREAS.values(), ids=AREAS)
def test_nothing_is_stepped_over(source, until, area, method):
    d = system(lambda t, x: [source(t)], 0)
    assert end(d, until, method=method) == approx(area, rel=1e-6, abs=1e-9)


def test_a_barrier_after_a_long_coast():
    d = system(lambda t, x, v: [v, 400 * (x - 50) * cbd.exp(-100 * (x - 50) ** 2)], 0, 1)
    assert end(d, 100, 100)[1] == approx(-1, rel=1e-5)


def test_a_buck_converter():
    def voltage(gate, dt):
        def slopes(t, i, v):
            return [cbd.where(gate(t), 12 - v, -v * (i > 0)) / 20e-6, (i - v / 20) / 47e-6]

        return end(system(slopes, 0, 0), 5e-3, dt)[1]

    wanted = voltage(lambda t: cbd.pulse(t.diagram, 2e-5, 0.6e-5), 1e-6)
    assert voltage(lambda t: cbd.fmod(t, 2e-5) / 2e-5 < 0.3, 1e-3) == approx(wanted, rel=1e-6)
    assert wanted == approx(24 / (1 + (1 + 0.4 / 0.09) ** 0.5), rel=0.01)  # discontinuous mode


FRICTIONS = {
    "sign": lambda v: cbd.sign(v),
    "scaled": lambda v: -cbd.sign(-2 * v),
    "where": lambda v: cbd.where(v > 0, 1, -1),
    "both ways": lambda v: (v > 0) - (v < 0),
    "halves": lambda v: (cbd.sign(v) + cbd.sign(v.diagram.parameter("k", 3) * v)) / 2,
    "cubed": lambda v: cbd.sign(v) ** 3,
    "limited": lambda v: cbd.saturation(5 * cbd.sign(v)),
}


@ADAPTIVE
@pytest.mark.parametrize("friction", FRICTIONS.values(), ids=FRICTIONS)
def test_friction_sticks_and_lets_go(friction, method):
    """The swing shrinks by 0.2 each half period. The push t passes a friction of 1 at t = 1."""
    d = system(lambda t, x, v: [v, -x - 0.1 * friction(v)], 1.05, 0)
    assert end(d, 20, method=method) == approx([-0.05, 0], abs=1e-6)
    assert end(system(lambda t, v: [t - friction(v)], 0), 3, method=method) == approx(2)


def test_a_sliding_switch_shows_its_mean_and_shares_it(backend):
    d = system(lambda t, v, forward: [0.5 - cbd.sign(v), v > 0], 0, 0)
    d.output("friction", cbd.Signal(d, d["x0"].derivative.node.inputs[1]))
    trace = cbd.simulate(d, until=2, backend=backend)
    assert trace["friction"][1:] == approx(0.5) and trace["x"][-1] == approx([0, 1.5])


@pytest.mark.parametrize("reader", [lambda v: cbd.tanh(v) > 0, lambda v: cbd.sign(v) + v > 0.5])
def test_a_switch_that_is_tied_to_a_sliding_one_is_refused(reader):
    d = system(lambda t, v, forward: [0.5 - cbd.sign(v), reader(v)], 1, 0)
    with pytest.raises(cbd.SimulationError, match="tied to a switch that slides at t = 2"):
        end(d, 5)


@ADAPTIVE
@pytest.mark.parametrize("size", [3, 40, 200])
@pytest.mark.parametrize("as_array", [True, False])
def test_many_bodies_stick_one_by_one(size, as_array, method):
    if size == 200 and not as_array:
        size = 33
    speeds = np.linspace(0.1, 2, size)
    starts = [speeds] if as_array else speeds
    d = system(lambda t, *vs: [0.5 - cbd.sign(v) for v in vs], *starts)
    assert end(d, 2, method=method).ravel() == approx(np.maximum(speeds - 1, 0), abs=1e-9)


@ADAPTIVE
def test_two_surfaces_slide_together(method):
    """A block on a block on the floor. The upper slips on the lower from t = 2 on."""

    def slopes(t, lower, upper):
        between = 2 * cbd.sign(upper - lower)
        return [between - cbd.sign(lower), t - between]

    # From t = 1 they move as one, at (t - 1) / 2, until that needs more than 2 between them.
    assert end(system(slopes, 0, 0), 0.9, method=method) == approx([0, 0], abs=1e-9)
    assert end(system(slopes, 0, 0), 4, method=method) == approx([2, 2.5])


def test_sliding_along_a_curve():
    def slopes(t, x, y):
        push = -cbd.sign(x * x + y * y - 1)
        return [push * x - y, push * y + x]

    assert end(system(slopes, 2, 0), 20) == approx([np.cos(20), np.sin(20)], abs=1e-6)


def test_a_clamped_integrator():
    """The value is from Euler's method at h = 1e-7."""

    def slopes(t, y, total):
        error = 1 - y
        wanted = 2 * error + total
        clamped = (wanted > 1.2) & (error > 0)
        return [(cbd.saturation(wanted, -1.2, 1.2) - y) / 10, cbd.where(clamped, 0, error)]

    assert end(system(slopes, 0, 0), 20)[0] == approx(1.0212235, abs=1e-6)


@pytest.mark.parametrize(
    "outflow", [lambda h: cbd.sign(h) * cbd.sqrt(abs(h)), lambda h: cbd.sqrt(cbd.maximum(h, 0))]
)
def test_a_tank_runs_dry(outflow):
    trace = cbd.simulate(system(lambda t, h: [-outflow(h)], 1), until=4)
    assert trace["x"][:, 0] == approx([1, 0.25, 0, 0, 0], abs=1e-7)


def test_second_order_sliding_is_an_error_and_not_a_hang():
    d = system(lambda t, x, v: [v, -cbd.sign(x) - v], 1, 0)
    with pytest.raises(cbd.SimulationError, match=r"HardLimit .*Zeno"):
        end(d, 100)


def test_a_switch_hidden_in_python_is_named():
    d = system(lambda t, x: [-cbd.function(np.sign)(x)], 0.5)
    with pytest.raises(cbd.SimulationError, match='Integrator "x0"'):
        end(d, 10)


# Events


def test_an_event_on_a_switch(backend):
    d = system(lambda t, v: [0.2 - 0.4 * cbd.sign(v)], 1)
    d.event("rest", 3 * d["x0"], "falling", stop=True)
    assert cbd.simulate(d, until=30, dt=0.7, backend=backend).time[-1] == approx(5)


def test_turning_faster_is_no_chatter():
    d = system(lambda t, a, w: [w, (cbd.step(t.diagram, 1500, 0.01, 1500) - w) / 2], 0, 0.01)
    d.event("turn", d["x0"] - 2 * np.pi, "rising", reset={d["x0"]: 0})
    angle = 15.1 + 1499.99 * (10 - 2 * (1 - np.exp(-5)))
    assert len(cbd.simulate(d, until=1510).events) == angle // (2 * np.pi)


@pytest.mark.parametrize("height, floor", [(10, 0), (10, 5), (0, 0)])
@pytest.mark.parametrize("restitution", [0, 1e-6, 0.01, 0.8])
def test_a_ball_never_falls_through(restitution, height, floor):
    d = system(lambda t, h, v: [v, -9.81], floor + height, 0)
    d.event("bounce", d["x0"] - floor, "falling", reset={d["x1"]: -restitution * d["x1"]})
    with pytest.raises(cbd.SimulationError, match=r"cbd\.motion") as caught:
        end(d, 20, 0.1)
    assert caught.value.block == "bounce" and caught.value.trace["x"][:, 0].min() > floor - 1e-9


def test_a_ball_goes_on_through_a_sheet():
    d = system(lambda t, h, v: [v, -2], 1, 0)
    d.event("sheet", d["x0"], "falling", reset={d["x1"]: d["x1"] / 2})
    assert end(d, 2, 0.1) == approx([-2, -3])


@pytest.mark.parametrize("balls", [3, 6])
def test_one_event_sets_off_another(balls):
    """Newton's cradle, with all but the first ball touching."""
    d = system(
        lambda t, *y: [*y[balls:], *[0] * balls], -1, *[0] * (balls - 1), 1, *[0] * (balls - 1)
    )
    y = [d[f"x{i}"] for i in range(2 * balls)]
    for i in range(balls - 1):
        a, b = y[balls + i : balls + i + 2]
        d.event(f"hit {i}", y[i + 1] - y[i], "falling", reset={a: b, b: a})
    trace = cbd.simulate(d, until=2, dt=0.3)
    assert trace["x"][-1, :balls] == approx([0] * (balls - 1) + [1], abs=1e-9)
    assert [name for name, _ in trace.events] == [f"hit {i}" for i in range(balls - 1)]


def test_a_relay_lists_only_its_switches():
    d = cbd.Diagram()
    d.output("on", cbd.relay(cbd.sin(d.time) + 0.2 * cbd.sin(20 * d.time), -0.5, 0.5))
    trace = cbd.simulate(d, until=20, dt=0.01)
    assert len(trace.events) == np.count_nonzero(np.diff(trace["on"])) == 7


@pytest.mark.parametrize("method", ["auto", "stiff", "euler", "rk4"])
def test_a_mode_and_the_states_at_each_event(method, backend):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    way = d.mode("way", 1)
    x.derivative = way
    d.event("top", x - 1, "rising", reset={way: -1})
    d.event("bottom", x, "falling", reset={"way": 1})
    trace = cbd.simulate(d, until=3.25, dt=0.25, method=method, backend=backend)
    assert trace.final == approx({"x": 0.75, "way": -1})
    assert [event.time for event in trace.events] == approx([1, 2, 3])
    assert trace.events[1].states == approx({"x": 0, "way": -1}, abs=1e-12)


def test_more_events_than_one_batch_of_the_log_holds():
    d = system(lambda t, x: [1], 0)
    d.event("full", d["x0"] - 1, reset={"x0": 0})
    times = [
        event.time for event in cbd.simulate(d, until=30_000.5, dt=1e4, backend="native").events
    ]
    assert times == approx(np.arange(1, 30_001))


# Limits, stops and play


@pytest.mark.parametrize(
    "method, within", [("auto", 1e-7), ("stiff", 1e-7), ("rk4", 1e-6), ("euler", 0.1)]
)
def test_a_limited_integrator(method, within, backend):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", [0, 9], low=-0.5, high=[0.5, 2]))
    x.derivative = cbd.cos(d.time) * np.ones(2)
    trace = cbd.simulate(d, until=5.5, dt=0.1, method=method, backend=backend)
    assert trace["x"][-1] == approx([0.5 + np.sin(5.5), 1 + np.sin(5.5)], abs=within)
    assert trace["x"].max(0).tolist() == [0.5, 2] and trace["x"][:, 0].min() == -0.5


def test_a_limit_may_jump_but_not_drift():
    d = cbd.Diagram()
    d.output("x", x := d.integrator("x", high=cbd.step(d, 3.5, 2, 1)))
    x.derivative = 1
    assert cbd.simulate(d, until=5)["x"][:] == approx([0, 1, 2, 2, 1, 1])
    d.integrator("y", high=d.time).derivative = 1
    with pytest.raises(cbd.DiagramError, match='limits of LimitedIntegrator "y"'):
        cbd.simulate(d, until=5)


@pytest.mark.parametrize("method", ["auto", "stiff", "rk4"])
@pytest.mark.parametrize(
    "restitution, floor", [(0.8, 0), (0.8, 1e3), (0, 0), (0.01, -3), (0.99, 0)]
)
def test_a_ball_comes_to_rest(restitution, floor, method):
    d = cbd.Diagram()
    ball = cbd.motion(d.constant(-9.81), floor + 10, low=floor, restitution=restitution)
    d.output("x", cbd.stack(ball))
    rest = (20 / 9.81) ** 0.5 * (1 + restitution) / (1 - restitution)
    trace = cbd.simulate(d, until=300, dt=0.5, method=method)
    assert (trace["x"][trace.time > rest] == [floor, 0]).all()
    assert trace.events[-1].time == approx(rest, rel=1e-3 if floor else 1e-6)


def test_a_body_leaves_its_stops_when_it_is_pulled_away(backend):
    d = cbd.Diagram()
    d.output(
        "x", cbd.stack(cbd.motion(cbd.step(d, 1, -2, 2) * cbd.step(d, 4, 1, -1), low=0, high=1))
    )
    trace = cbd.simulate(d, until=6, dt=0.5, backend=backend)
    assert trace["x"][:, 0] == approx([0, 0, 0, 0.25, 1, 1, 1, 1, 1, 0.75, 0, 0, 0])


@pytest.mark.parametrize("dt", [0.01, 1, 7])
def test_backlash(dt):
    d = cbd.Diagram()
    y = d.output("y", cbd.backlash(cbd.sin(d.time), 1))
    d.output("area", cbd.integral(y))
    trace = cbd.simulate(d, until=7 + np.pi, dt=dt)
    assert trace["y"][-1] == approx(np.sin(7 + np.pi) + 0.5)
    # It waits until pi / 6, follows to the peak, and from then on repeats with alternate signs.
    first = np.cos(np.pi / 6) - np.pi / 6 + np.pi / 4
    assert trace["area"][-1] == approx(first + np.cos(7) - 1 + (7 - 2 * np.pi) / 2, abs=1e-6)


# Dead time


@pytest.mark.parametrize("method", ["auto", "stiff", "rk4"])
@pytest.mark.parametrize("dt", [0.05, 0.3, 3])
def test_a_delay_equation_and_a_delayed_jump(dt, method):
    """By the method of steps."""
    d = system(lambda t, x: [-1.5 * cbd.transport_delay(x, 1, initial=1)], 1)
    assert end(d, 3, dt, method=method) == approx(0.4375)
    d = system(lambda t, x: [cbd.transport_delay(cbd.step(t.diagram, 0.53), 0.1)], 0)
    assert end(d, 1, dt, method=method) == approx(0.37)


def test_a_delayed_signal_is_the_signal(backend):
    d = cbd.Diagram()
    u = cbd.stack([cbd.sin(5 * d.time), cbd.pulse(d, 1), d.input("u")])
    d.output("y", cbd.transport_delay(u, d.parameter("delay", 1), initial=7))
    t = np.arange(41) / 8
    trace = cbd.simulate(d, dt=1 / 8, inputs={"u": t}, parameters={"delay": 1.25}, backend=backend)
    truth = np.stack([np.sin(5 * t), t % 1 < 0.5, t], axis=1)
    np.testing.assert_allclose(trace["y"], np.vstack([np.full((10, 3), 7), truth[:-10]]), atol=1e-7)


def test_an_echo_keeps_its_jumps():
    d = cbd.Diagram()
    d.add("wall", cbd.transport_delay, delay=1)
    sound = 1 + d["wall"] / 2
    d.connect(sound, "wall")
    d.output("x", cbd.integral(sound))
    assert end(d, 20, 20) == approx(38 + 2**-19, rel=1e-12)


def test_a_delay_that_cannot_hold_its_steps_is_named():
    d = cbd.Diagram()
    d.output("x", d.add("pipe", cbd.transport_delay, d.noise("n"), 1e5))
    with pytest.raises(cbd.SimulationError, match=r'"pipe" .* more steps'):
        cbd.simulate(d, 20_000)
