"""What happens when several things meet at one moment: events, limits, relays and ticks."""

import numpy as np
import pytest

import cbd

METHODS = ["euler", "rk4", "auto", "stiff"]


def names(trace):
    return [event.name for event in trace.events]


def sawtooth():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    x.derivative = 1
    return d, x


def ball():
    d = cbd.Diagram()
    h, v = d.output("h", d.integrator("h", 10)), d.integrator("v")
    h.derivative, v.derivative = v, -9.81
    d.event("bounce", h, "falling", reset={v: -0.8 * v})
    return d, h


def test_a_relay_whose_thresholds_share_a_fixed_step_switches_on_time():
    d, x = sawtooth()
    d.output("y", cbd.integral(cbd.relay(1 - x, -0.1, 0.1)))
    assert cbd.simulate(d, until=1.5, dt=0.75, method="rk4")["y"][-1] == pytest.approx(1.1)


def test_a_window_within_a_fixed_step_is_seen():
    d, x = sawtooth()
    d.event("inside", (x > 1.1) & (x < 1.2), "rising")
    [event] = cbd.simulate(d, until=3, method="rk4").events
    assert event.time == pytest.approx(1.1)


def test_backlash_keeps_a_peak_within_a_fixed_step():
    d = cbd.Diagram()
    d.output("y", cbd.backlash(cbd.sin(d.time), 0.4))
    assert cbd.simulate(d, until=2, method="rk4")["y"][-1] == pytest.approx(0.8)


@pytest.mark.parametrize("method", METHODS)
def test_an_event_on_the_last_tick_fires_and_the_run_can_resume(method):
    d, x = sawtooth()
    d.event("wrap", x - 1, "rising", reset={x: 0})
    first = cbd.simulate(d, until=1, dt=0.25, method=method)
    more = cbd.simulate(d, until=2.25, dt=0.25, method=method, initial=first.final)
    assert names(first) == ["wrap"] and names(more) == ["wrap"] * 2
    assert more["x"][-1] == pytest.approx(0.25)


@pytest.mark.parametrize("method", METHODS)
def test_a_stop_on_a_tick_has_one_last_row(method):
    d, _ = sawtooth()
    d.event("end", d.time - 2, "rising", stop=True)
    assert cbd.simulate(d, until=5, method=method).time.tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", METHODS)
def test_a_row_shows_modes_and_integrators_from_the_same_side_of_a_reset(method, backend):
    d, x = sawtooth()
    laps = d.mode("laps")
    d.event("wrap", x - 1, "rising", reset={x: 0, laps: laps + 1})
    d.output("distance", laps + x)
    trace = cbd.simulate(d, until=3, dt=0.5, method=method, backend=backend)
    assert trace["distance"] == pytest.approx(trace.time)
    assert trace.final["laps"] == 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dt", [0.4, 0.25])
def test_a_relay_that_a_reset_turns_off_again_lists_each_switch_once(method, dt):
    d, x = sawtooth()
    d.event("wrap", x - 1, "rising", reset={x: 0})
    d.output("r", cbd.relay(x, 0, 1))
    trace = cbd.simulate(d, until=2.4, dt=dt, method=method)
    assert names(trace) == ["wrap", "relay/on", "relay/off"] * 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("touches", [lambda h: h <= 0, lambda h: h == 0])
def test_a_comparison_rises_and_falls_at_each_bounce(touches, method):
    d, h = ball()
    d.event("land", touches(h), "rising")
    d.event("leave", touches(h), "falling")
    trace = cbd.simulate(d, until=6, dt=0.01, method=method)
    assert names(trace) == ["bounce", "land", "leave"] * 3


def test_a_relay_is_not_turned_on_where_its_input_has_no_value():
    d, h = ball()
    d.output("r", cbd.relay(cbd.log(h), 0, 1))
    assert names(cbd.simulate(d, until=2, dt=0.1)) == ["relay/off", "bounce", "relay/on"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_integrator_reaches_its_limit_and_never_passes_it(sign, method):
    d = cbd.Diagram()
    limit = {"high": 2} if sign > 0 else {"low": -2}
    x = d.integrator("x", **limit)
    x.derivative = sign * d.parameter("inflow", 1) - 0.1 * x
    d.event("over", sign * x > 2, "rising")
    d.event("full", sign * x >= 2, "rising")
    for inflow in (0.7, 1, 1.3, 2.1):
        trace = cbd.simulate(d, until=10, dt=0.3, method=method, parameters={"inflow": inflow})
        assert names(trace) == ["full"]


@pytest.mark.parametrize("method", ["auto", "stiff"])
@pytest.mark.parametrize("low", [None, 0])
def test_a_tank_runs_dry(low, method):
    """h = (1 - t / 2)^2, which only touches 0, so the time is far less exact than h is."""
    d = cbd.Diagram()
    h = d.integrator("h", 1, low=low)
    h.derivative = -cbd.sqrt(cbd.maximum(h, 0))
    d.event("empty", h, "falling", stop=True)
    trace = cbd.simulate(d, until=8, dt=0.3, method=method)
    assert trace.time[-1] == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize(
    "shaped",
    [
        lambda s: cbd.saturation(-5 * s, -1, 2),
        lambda s: cbd.tanh(0.5 - 2 * s),
        lambda s: 1 - abs(s + 2) ** 2 / 2,
        lambda s: cbd.multiplexer(s > 0, 3, -2),
        lambda s: cbd.take([3, -2], s > 0),
    ],
)
def test_what_follows_a_sliding_switch_shows_its_own_mean(shaped):
    """x rests at 0, so the mean of u must cancel the 0.25."""
    d = cbd.Diagram()
    x = d.integrator("x", 0.2)
    u = d.output("u", shaped(cbd.sign(x)))
    x.derivative = u + 0.25
    assert cbd.simulate(d, until=4)["u"][-1] == pytest.approx(-0.25)


@pytest.mark.parametrize("outlet", [lambda h: 0.5 * h, cbd.function(lambda h: 0.5 * h)])
def test_a_weir_that_is_not_reached_has_no_slope(outlet):
    d = cbd.Diagram()
    h = d.integrator("h", 1)
    h.derivative = d.input("u") - outlet(h) - cbd.sqrt(cbd.maximum(h - 5, 0))
    assert cbd.linearise(d).A.item() == pytest.approx(-0.5)


def test_an_infinite_slope_is_named():
    d = cbd.Diagram()
    h = d.integrator("h")
    h.derivative = -cbd.sqrt(h)
    with pytest.raises(cbd.SimulationError, match='"h" has no finite slope by "h"'):
        cbd.linearise(d)


@pytest.mark.parametrize("unit", [1, 1e-5, 1e-9, 1e-20])
def test_a_python_function_is_linearised_in_any_units(unit):
    d = cbd.Diagram()
    c = d.integrator("c", unit)
    c.derivative = -cbd.function(lambda c: c / (unit + c))(c)
    assert np.allclose(cbd.linearise(d).A * unit, -0.25, rtol=1e-5)


def test_rounding_in_a_python_function_is_not_taken_for_a_bend():
    for start in np.logspace(-12, -7, 11):
        d = cbd.Diagram()
        x = d.integrator("x", start)
        x.derivative = cbd.function(lambda x: 101325 + 0.7 * x)(x)
        assert cbd.linearise(d).A.item() == pytest.approx(0.7, rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_state_that_is_put_past_its_limit_goes_on_from_the_limit(method):
    d = cbd.Diagram(method=method)
    d.output("x", d.integrator("x", 5, high=d.input("high"))).derivative = -0.5
    assert cbd.simulate(d, inputs={"high": [10, 2, 2, 2]})["x"][2:] == pytest.approx([1.5, 1])

    d = cbd.Diagram(method=method)
    x = d.output("x", d.integrator("x", low=0))
    x.derivative = 1
    d.event("withdraw", d.time - 1.5, "rising", reset={x: x - 2})
    assert cbd.simulate(d, until=3)["x"] == pytest.approx([0, 1, 0.5, 1.5])


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_time_spent_at_a_limit(method):
    d = cbd.Diagram(method=method)
    x = d.integrator("x", 1, low=0)
    x.derivative = d.time - 2
    d.output("empty", cbd.integral(x == 0))
    assert cbd.simulate(d, until=4)["empty"][-1] == pytest.approx(2**0.5)


def test_two_tanks_level_out_under_the_stiff_method():
    d = cbd.Diagram(method="stiff")
    a, b = d.output("a", d.integrator("a", 2)), d.integrator("b")
    flow = cbd.sign(a - b) * cbd.sqrt(abs(a - b))
    a.derivative, b.derivative = -flow, flow
    assert cbd.simulate(d, until=4)["a"][-1] == pytest.approx(1)


def test_a_body_that_friction_holds_does_not_turn_again():
    d = cbd.Diagram(method="stiff")
    x, v = d.integrator("x", 5.3), d.integrator("v")
    x.derivative, v.derivative = v, -x - 0.5 * cbd.sign(v)
    d.event("turn", v)
    times = [event.time for event in cbd.simulate(d, until=30, dt=0.1).events]
    assert times == pytest.approx(np.pi * np.arange(1, 6))


def test_the_product_of_two_sliding_switches_is_that_of_their_means():
    d = cbd.Diagram()
    x, y = d.integrator("x"), d.integrator("y")
    a, b = x < 0, y < 0
    x.derivative, y.derivative = a - 0.25, b - 0.5
    d.output("product", a * b)
    assert cbd.simulate(d, until=1)["product"][-1] == pytest.approx(0.125)


@pytest.mark.parametrize("method", METHODS)
def test_a_peak_that_touches_a_threshold_on_a_tick_does_not_pass_it(method):
    d, _ = sawtooth()
    d.event("over", cbd.sin(np.pi * d.time / 2) > 1, "rising")
    assert cbd.simulate(d, until=3, dt=0.5, method=method).events == []
