import numpy as np
import pytest

import cbd


def ball(restitution=0.8, floor=0):
    d = cbd.Diagram("ball")
    height, speed = d.integrator("height", floor + 10), d.integrator("speed")
    height.derivative, speed.derivative = speed, -9.81
    d.event("bounce", height - floor, "falling", reset={speed: -restitution * speed})
    d.output("height", height - floor)
    return d


@pytest.mark.parametrize("method", ["auto", "stiff", "rk4"])
def test_three_crossings_inside_one_tick(method, backend):
    d = cbd.Diagram()
    t, y = d.time - 8, d.integrator("y", -120)
    y.derivative = 3 * t * t + 12 * t - 4
    d.event("zero", y)
    d.event("up", y, direction=1)
    trace = cbd.simulate(d, until=12, dt=12, method=method, backend=backend)
    assert [e.time - 8 for e in trace.events if e.name == "zero"] == pytest.approx([-6, -2, 2])
    assert [e.time - 8 for e in trace.events if e.name == "up"] == pytest.approx([-6, 2])
    assert trace.time.tolist() == [0, 12]


def test_a_stop_between_samples(backend):
    d = cbd.Diagram()
    y = d.output("y", cbd.integral(cbd.integral(d.constant(-0.5), 10)))
    d.event("landing", y, stop=True)
    d.output("tick", d.tick)
    simulation = cbd.Simulation(d, dt=33, backend=backend)
    trace = simulation.run(until=1e12)
    assert trace.time == pytest.approx([0, 33, 40])
    assert trace["y"] == pytest.approx([0, 57.75, 0], abs=1e-10)
    assert (trace["tick"].tolist(), simulation.stopped) == ([0, 1, 1], True)
    assert simulation.run(1).time == pytest.approx([0, 33, 40, 66])


@pytest.mark.parametrize("dt", [0.01, 5])
def test_a_bouncing_ball(dt, backend):
    trace = cbd.simulate(ball(), until=12, dt=dt, backend=backend)
    fall = (20 / 9.81) ** 0.5
    truth = fall * (9 - 8 * 0.8 ** np.arange(12))
    assert [event.time for event in trace.events] == pytest.approx(truth, abs=1e-9)
    assert trace["height"].min() > -1e-12
    assert "bounce at t = 1.4278" in str(trace)


@pytest.mark.parametrize("method", ["auto", "rk4", "heun"])
@pytest.mark.parametrize("restitution, floor", [(0.8, 0), (0.8, 5), (0.1, 0), (0.95, 0)])
def test_a_ball_past_its_rest_time_neither_hangs_nor_falls_through(method, restitution, floor):
    with pytest.raises(cbd.SimulationError, match=r'Event "bounce" .* chatters') as caught:
        cbd.simulate(ball(restitution, floor), until=99, dt=0.001, method=method)
    assert caught.value.trace["height"].min() > -1e-9


def test_chatter_in_each_back_end(backend):
    with pytest.raises(cbd.SimulationError, match=r"chatters: .* t = 12\.85"):
        cbd.simulate(ball(), until=20, dt=0.1, backend=backend)


def test_every_crossing_of_a_fast_function_of_time(backend):
    d = cbd.Diagram()
    d.event("zero", cbd.sine(d, frequency=10))
    times = [event.time for event in cbd.simulate(d, until=3, backend=backend).events]
    assert times[:59] == pytest.approx(np.arange(1, 60) / 20)


def test_a_jump_at_a_tick_is_a_crossing(backend):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    x.derivative = 1
    d.event("press", d.input("button") - 0.5, "rising", reset={"x": 0})
    trace = cbd.simulate(d, inputs={"button": [0, 0, 1, 1, 0, 1]}, backend=backend)
    assert trace.events == [("press", 2), ("press", 5)]
    assert trace["x"] == pytest.approx([0, 1, 2, 1, 2, 3])


def test_stop_looks_only_at_samples(backend):
    trace = cbd.simulate(d := ball(), until=9, dt=0.5, stop=d["speed"] > 0, backend=backend)
    assert (trace.time[-1], len(trace.events)) == (1.5, 1)


def test_only_an_integrator_can_be_reset():
    d = ball()
    d.event("wrong", d["height"], reset={2 * d["speed"]: 0})
    with pytest.raises(cbd.DiagramError, match="only integrators"):
        cbd.simulate(d, 1)


def test_eulers_ball_gains_energy_but_stays_above_the_floor():
    trace = cbd.simulate(ball(), until=20, dt=0.01, method="euler")
    assert trace["height"].min() > -1e-9


def test_a_rebound_is_no_crossing(backend):
    d = cbd.Diagram()
    speed = d.integrator("speed")
    speed.derivative = -2
    d.event("bounce", cbd.integral(speed, 1), reset={speed: -speed})
    events = cbd.simulate(d, until=6, backend=backend).events
    assert [event.time for event in events] == pytest.approx([1, 3, 5])


def test_others_see_the_jump_of_a_reset(backend):
    d = cbd.Diagram()
    x = d.integrator("x")
    x.derivative = 1
    d.event("full", x - 1, reset={x: 0})
    d.output("on", cbd.integral(cbd.relay(x, 0.2, 0.8)))
    trace = cbd.simulate(d, until=4.5, dt=0.75, backend=backend)
    assert trace["on"][-1] == pytest.approx(0.8)
    assert [event.name for event in trace.events[:3]] == ["relay/on", "full", "relay/off"]


def test_a_rewritten_copy_runs_as_it_stands(backend):
    ours, copy = (
        cbd.simulate(d, until=9, backend=backend) for d in (ball(), cbd.rewritten(ball()))
    )
    assert (ours["height"] == copy["height"]).all()
    assert ours.events == copy.events and len(copy.events) == 5


@pytest.mark.parametrize(
    "level, direction, times",
    [
        (lambda d: d.time > 1.55, "rising", [1.55]),
        (lambda d: cbd.step(d, 2.5), "rising", [2.5]),
        (lambda d: cbd.pulse(d, 1.5), "rising", [1.5, 3]),
        (lambda d: cbd.pulse(d, 1.5), "falling", [0.75, 2.25, 3.75]),
        (lambda d: cbd.sequence(d, [-1, 0, 1, 0, 1]), "rising", [1, 4]),
    ],
)
def test_a_signal_that_switches_from_zero_is_a_trigger(level, direction, times, backend):
    d = cbd.Diagram()
    x = d.integrator("x")
    x.derivative = 1
    d.event("trigger", level(d), direction, reset={x: 0})
    trace = cbd.simulate(d, until=4.2, backend=backend)
    assert [event.time for event in trace.events] == pytest.approx(times)
    assert trace.final["x"] == pytest.approx(4.2 - times[-1])


@pytest.mark.parametrize("method", ["euler", "auto"])
def test_an_event_that_an_input_sets_off_shows_in_its_own_row(method, backend):
    d = cbd.Diagram()
    d.event("zero", d.input("u"))
    d.output("fired", d["zero"])
    trace = cbd.simulate(d, inputs={"u": [-1, 1, 1, -1, -1]}, method=method, backend=backend)
    assert trace["fired"].tolist() == [0, 1, 0, 1, 0]


def test_an_event_that_feeds_the_flow_shows_a_row_later_and_is_not_lost():
    d = cbd.Diagram()
    d.event("zero", d.input("u"))
    d.output("x", cbd.integral(d["zero"]))
    trace = cbd.simulate(d, inputs={"u": [-1, 1, 1, -1, -1, -1, -1]})
    assert trace["x"] == pytest.approx([0, 0, 0, 1, 1, 2, 2])


def test_an_events_signal_outlasts_a_pause_of_the_solver():
    d = cbd.Diagram()
    x, v = d.integrator("x", 1), d.integrator("v")
    x.derivative, v.derivative = v, -x
    d.event("early", d.time - 1)
    d.output("fired", d["early"])
    assert cbd.simulate(d, steps=3, dt=5000, backend="native")["fired"].tolist() == [0, 1, 0]


def test_no_event_has_fired_in_an_initial_value():
    d = cbd.Diagram()
    d.event("late", d.time - 1.5)
    d.output("y", cbd.delay(d.time, initial=d["late"] + 7))
    assert cbd.simulate(d, 3)["y"].tolist() == [7, 0, 1]


@pytest.mark.parametrize("method", ["euler", "heun", "rk4"])
def test_a_crossing_that_changes_nothing_does_not_split_a_fixed_step(method, backend):
    def swing(watched):
        d = cbd.Diagram(method=method)
        x, v = d.integrator("x", 1), d.integrator("v")
        x.derivative, v.derivative = v, -x
        d.output("x", x)
        watched(d, x)
        return cbd.simulate(d, until=3, dt=0.1, backend=backend)

    plain = swing(lambda d, x: None)["x"]
    for watched in (
        lambda d, x: d.event("up", x - 0.5, "rising"),
        lambda d, x: d.output("relay", cbd.relay(x, low=-5, high=0.5)),
    ):
        assert swing(watched)["x"] == pytest.approx(plain, rel=1e-13)


def test_an_event_still_fires_after_a_crossing_that_was_passed():
    d = cbd.Diagram(method="euler")
    d.event("up", cbd.cos(d.time), "rising")
    times = [event.time for event in cbd.simulate(d, until=12, dt=0.1).events]
    assert times == pytest.approx([1.5 * np.pi, 3.5 * np.pi])


@pytest.mark.parametrize("method", ["euler", "auto"])
@pytest.mark.parametrize("reached", [lambda x: x > 0.73, lambda x: x >= 0.73, cbd.sign])
def test_a_reset_does_not_hide_its_crossing_from_a_comparison(reached, method, backend):
    d = cbd.Diagram(method=method)
    x = d.integrator("x")
    x.derivative = 1
    d.event("a", x - 0.73, "rising", reset={x: 0})
    signal = reached(x - 0.73) if reached is cbd.sign else reached(x)
    d.event("b", signal, "rising", reset={x: 0.1})
    d.output("on", cbd.relay(x, low=-1, high=0.73))
    trace = cbd.simulate(d, until=1.5, dt=0.1, backend=backend)
    assert [name for name, _ in trace.events] == ["a", "b", "relay/on", "a", "b"]
    assert [time for _, time in trace.events] == pytest.approx([0.73] * 3 + [1.36] * 2)
    assert trace["on"].tolist() == [0] * 8 + [1] * 8
