"""Guards with poles or close roots, branches that are not selected, and what sliding shows."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import sici
from test_switches import end, system

import cbd

AREAS = {
    "another base": (lambda t: 2 ** -((10 * t - 555) ** 2), 100, np.sqrt(np.pi / np.log(2)) / 10),
    "three roots": (lambda t: (t - 5.5) * (t - 5.51) * (t - 5.52) > 0, 10, 4.49),
    "triple root": (lambda t: (t - 2.3) ** 3 > 0, 10, 7.7),
    "capped pole": (lambda t: cbd.minimum(1 / abs(t - 1.05), 2), 2, 2 + np.log(2.1 * 1.9)),
    "tangent": (lambda t: cbd.sin(t) / cbd.cos(t) > 1, 10, 0.75 * np.pi),
    "guarded division": (lambda t: cbd.where(t == 0, 1, cbd.sin(t) / t), 10, sici(10)[0]),
    "unselected ripple": (
        lambda t: cbd.where(t < 1, cbd.sin(cbd.exp(t)), 0), 40, sici(np.e)[0] - sici(1)[0],
    ),
    "unselected stairs": (lambda t: cbd.where(t < 0.6, cbd.floor(1 / (1 - t)), 0), 3, 0.7),
    "selected again": (lambda t: cbd.where(abs(t - 2) > 1.25, cbd.floor(t), 0), 4, 2.25),
    "no amplitude": (lambda t: 1 + t.diagram.parameter("a", 0) * cbd.sin(1e12 * t), 10, 10),
}  # fmt: skip


@pytest.mark.parametrize(("source", "until", "area"), AREAS.values(), ids=AREAS)
def test_areas(source, until, area):
    assert end(system(lambda t, x: [source(t)], 0), until) == approx([area], rel=1e-7)


def test_a_branch_that_an_input_selects():
    d = system(lambda t, x: [t.diagram.input("on") * cbd.floor(t + 0.5)], 0)
    assert cbd.simulate(d, inputs={"on": [1, 0, 0, 1, 0]})["x"][-1] == approx([4])


@pytest.mark.parametrize("method", ["auto", "rk4"])
def test_each_pole_and_each_zero_is_a_crossing(method):
    d = cbd.Diagram()
    d.event("crossing", cbd.tan(d.parameter("w", 1) * d.output("t", d.time)))
    for w in np.random.default_rng(0).uniform(1, 3, 10):
        trace = cbd.simulate(d, until=5, dt=0.1, method=method, parameters={"w": w})
        wanted = np.arange(np.pi / 2, 5 * w, np.pi / 2) / w
        assert [event.time for event in trace.events] == approx(wanted, rel=1e-9)


def test_a_motor_with_limited_power_reverses():
    d = system(lambda t, w: [-cbd.minimum(10 / abs(w), 2)], 10)
    assert end(d, 9) == approx([-np.sqrt(30)], rel=1e-6)


def test_a_limited_state_is_never_read_past_its_limit():
    d = cbd.Diagram()
    level = d.integrator("level", 1, low=0)
    level.derivative = -d.output("flow", cbd.sqrt(level))
    assert cbd.simulate(d, until=4)["flow"] == approx([1, 0.5, 0, 0, 0], abs=1e-5)


def test_another_switch_ends_the_sliding():
    d = system(lambda t, i: [cbd.where((t < 2) & (i > 0), -1, 3)], 1)
    assert end(d, 3) == approx([3])


def test_a_transport_delay_carries_the_mean_of_a_sliding_switch():
    d = system(lambda t, x, y: [0.5 - cbd.sign(x), cbd.transport_delay(cbd.sign(x), 1)], 0, 0)
    assert end(d, 3) == approx([0, 1], abs=1e-9)


def test_every_output_on_a_sliding_surface_shows_its_mean():
    d = system(lambda t, v: [0.5 - 2 * cbd.sign(v)], 0)
    v = d["x0"]
    u = d.input("u")
    d.output("y", cbd.stack([cbd.sign(-3 * v), cbd.where(v > 0, u, -u), (v > 0) & (d.time > 0)]))
    trace = cbd.simulate(d, inputs={"u": [1, 2, 4]})
    assert trace["y"][1:] == approx(np.array([[-0.25, 0.5, 0.625], [-0.25, 1, 0.625]]))


def test_rows_far_apart_let_the_default_turn_stiff():
    trace = cbd.simulate(system(lambda t, x: [1 - x], 0), times=[1, 1e12])
    assert trace["x"][:, 0] == approx([1 - np.exp(-1), 1])


def test_a_final_state_cannot_resume_a_transport_delay():
    d = system(lambda t, x: [-cbd.transport_delay(x, 1).named("pipe")], 1)
    final = cbd.simulate(d, until=2).final
    with pytest.raises(cbd.DiagramError, match="on its way through"):
        cbd.simulate(d, until=2, initial=final)
    assert cbd.simulate(d, steps=1, initial=dict(final))["x"][0] == final["x0"]


FLAT = {
    "unequal": (lambda u: cbd.saturation(u) != u, 4),
    "dead": (lambda u: cbd.dead_zone(u) == 0, 2),
    "sign": (lambda u: abs(cbd.sign(cbd.dead_zone(u))), 4),
    "winner": (lambda u: cbd.maximum(u, u * u) == u, 1),
    "stairs": (lambda u: cbd.ceil(cbd.saturation(u, 0, 1)), 3),
    "at the top": (lambda u: cbd.saturation(u) >= 1, 2),
}


@pytest.mark.parametrize(("reader", "sixths"), FLAT.values(), ids=FLAT)
def test_a_signal_that_lies_flat_on_its_surface(reader, sixths):
    d = system(lambda t, x: [reader(2 * cbd.sin(2 * np.pi * t))], 0)
    assert end(d, 3) == approx([3 * sixths / 6])


def test_an_event_that_comes_to_rest_on_zero_is_listed_once():
    d = cbd.Diagram()
    d.event("empty", d.output("y", cbd.maximum(cbd.cos(d.time), 0)))
    assert [x.time for x in cbd.simulate(d, until=7).events] == approx([np.pi / 2])


@pytest.mark.parametrize(
    "is_clamped", [lambda u, w: u != w, lambda u, w: u >= 1.2, lambda u, w: ~(abs(u) < 1.2)]
)
def test_each_way_to_write_a_clamp(is_clamped):
    def loop(is_clamped):
        def slopes(t, y, total):
            w = 2 * (1 - y) + total
            u = cbd.saturation(w, -1.2, 1.2)
            return [(u - y) / 10, cbd.where(is_clamped(u, w), 0, 1 - y)]

        return system(slopes, 0, 0)

    fine = end(loop(lambda u, w: w > 1.2), 20, 1e-4, method="euler")
    assert end(loop(is_clamped), 20) == approx(fine, abs=1e-3)


def test_redundant_contacts_share_the_load():
    def slopes(t, a, b):
        between = cbd.sign(a - b)
        return [t / 10 - cbd.sign(a) - between, between - cbd.sign(b)]

    d = system(slopes, 1, 0.5)
    assert end(d, 19) == approx([0, 0], abs=1e-12)
    assert end(d, 22).sum() == approx(0.2)


def test_static_friction_holds_more_than_sliding_friction():
    d = system(lambda t, v: [t - cbd.where(v == 0, cbd.clip(t, -3, 3), 2 * cbd.sign(v))], 1.5)
    assert cbd.simulate(d, until=4)["x"][:, 0] == approx([1.5, 0, 0, 0, 1.5], abs=1e-9)


@pytest.mark.parametrize("push", [0, 0.5])
def test_a_stuck_speed_equals_zero(push):
    d = system(lambda t, v, stuck: [push - cbd.sign(v), v == 0], 1 - push, 0)
    assert end(d, 3) == approx([0, 2], abs=1e-9)


@pytest.mark.parametrize(("method", "dt"), [("auto", 0.5), ("stiff", 0.5), ("rk4", 0.01)])
@pytest.mark.parametrize("way", [1, -1])
def test_a_body_with_friction_leaves_its_stop(way, method, dt):
    d = cbd.Diagram()
    speed = d.unknown("v")
    stop = {"low" if way > 0 else "high": 0}
    x, speed.equals = cbd.motion(way * (d.time - 1.3) - cbd.sign(speed), **stop)
    d.output("x", x)
    assert end(d, 4, dt, method=method) == approx(way * 1.7**3 / 6, rel=1e-6)


def test_a_limit_that_holds_shows_in_the_linear_model():
    d = cbd.Diagram()
    d.output("x", d.integrator("x", 1, high=1)).derivative = d.input("u")
    assert [cbd.linearise(d, inputs={"u": u}).B.item() for u in (1, -1)] == [0, 1]


def test_an_array_with_one_limit_expands():
    d = cbd.Diagram()
    d.output("x", d.integrator("x", [0, 1], high=1.5)).derivative = d.constant([1, 1])
    assert cbd.simulate(cbd.expand(d), until=1).final == approx({"x[0]": 1, "x[1]": 1.5})


@pytest.mark.parametrize("friction", [0.3, 1.5, 3])
def test_a_body_that_starts_stuck_stays_still(friction):
    d = system(lambda t, x, v: [v, 0.1 * t - friction * cbd.sign(v)], 0, 0)
    x = cbd.simulate(d, times=[9 * friction, 10 * friction + 3])["x"]
    assert x[0] == approx([0, 0], abs=1e-30) and x[1] == approx([0.45, 0.45])


def test_a_static_level_holds_until_it_is_passed():
    d = system(lambda t, v: [cbd.relu(t - 2) - cbd.where(v == 0, 1.5, 1) * cbd.sign(v)], 1)
    assert cbd.simulate(d, times=[3.4, 4])["x"][:, 0] == approx([0, 0.375], abs=1e-9)


def test_events_see_a_stuck_speed_as_zero():
    d = system(lambda t, v: [-t / 4 - cbd.sign(v)], 1.125)
    d.event("forward", d["x0"] > 0)
    d.event("backward", d["x0"] < 0)
    events = cbd.simulate(d, until=5).events
    assert dict(events) == approx({"forward": 1, "backward": 4}) and len(events) == 2


def test_an_event_on_the_mean_of_a_sliding_switch_is_refused():
    d = system(lambda t, v: [t / 4 - cbd.sign(v)], 0)
    d.event("half", cbd.sign(d["x0"]) - 0.5)
    with pytest.raises(cbd.SimulationError, match="tied to a switch that slides"):
        end(d, 3)


def test_steps_that_grow_with_the_time_are_no_crawl():
    def slopes(t, p):
        drop = 4e9 * t * t - p
        return [1e7 * cbd.sign(drop) * cbd.sqrt(abs(drop))]

    share = (np.sqrt(1 + 4 * 1.6e-4) - 1) / (2 * 1.6e-4)  # p = 4e9 share t^2 solves it
    assert end(system(slopes, 0), 0.05, 0.05) == approx([1e7 * share], rel=1e-6)


def test_a_limit_and_friction_under_a_fixed_step():
    d = cbd.Diagram(method="rk4")
    x = d.output("x", d.integrator("x", low=0, high=10))
    x.derivative = v = d.integrator("v")
    v.derivative = d.time - 1.5 * cbd.sign(v)
    assert end(d, 4.5, 0.01) == approx(4.5)
