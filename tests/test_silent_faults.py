"""Mistakes that could give a plausible number. Each gives the right one, or an error."""

import numpy as np
import pytest

import cbd

METHODS = ["auto", "stiff", "rk4"]


def switched(condition):
    """x' is 1 or -1, by a comparison that is made from the diagram and x."""
    d = cbd.Diagram("switched")
    x = d.output("x", d.integrator("x"))
    x.derivative = cbd.where(condition(d, x), 1, -1)
    return d


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("backend", ["python", "native"])
def test_a_nan_input_that_only_a_switch_reads_is_an_error(method, backend):
    d = switched(lambda d, x: d.input("goal") > x)
    with pytest.raises(cbd.SimulationError, match=r'Input "goal" .* gave nan') as caught:
        cbd.simulate(d, inputs={"goal": [5, np.nan, 5, 5]}, method=method, backend=backend)
    assert caught.value.block == "goal"
    assert caught.value.trace["x"] == pytest.approx([0, 1])


@pytest.mark.parametrize("method", METHODS)
def test_a_switch_whose_signal_leaves_its_domain_is_an_error(method):
    d = switched(lambda d, x: cbd.sqrt(1.5 - d.time) > -1)
    with pytest.raises(cbd.SimulationError, match="from sqrt"):
        cbd.simulate(d, until=3, method=method)
    # Nothing past the end of the run matters.
    assert cbd.simulate(d, until=1.5, method=method)["x"][-1] == pytest.approx(1.5)


@pytest.mark.parametrize("read", [cbd.relay, abs, cbd.sign, cbd.floor, cbd.saturation])
def test_every_kind_of_switch_passes_a_nan_parameter_on(read):
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    x.derivative = read(d.parameter("level", 3.5) - x)
    assert cbd.simulate(d, until=1)["x"][-1] > 0
    with pytest.raises(cbd.SimulationError, match='Parameter "level"'):
        cbd.simulate(d, until=1, parameters={"level": np.nan})


def test_an_event_on_a_nan_is_an_error():
    d = cbd.Diagram()
    d.event("alarm", d.output("t", d.time) - d.parameter("at", np.nan))
    with pytest.raises(cbd.SimulationError, match='Parameter "at"'):
        cbd.simulate(d, until=2)


def test_a_switch_on_a_nan_does_no_harm_where_it_is_not_selected():
    d = switched(lambda d, x: cbd.where(d.input("valid"), d.input("goal") > x, 0))
    trace = cbd.simulate(d, inputs={"goal": [5, np.nan, 5, 5], "valid": [1, 0, 1, 1]})
    assert trace["x"] == pytest.approx([0, 1, 0, 1])


@pytest.mark.parametrize(
    "limited",
    [
        lambda u: cbd.saturation(u, low=2),
        lambda u: cbd.clip(u, [0, 3], [1, 2]),
        lambda u: cbd.dead_zone(u, high=-2),
        lambda u: cbd.pid(u, low=1, high=-1),
        lambda u: cbd.motion(u, low=1, high=0),
        lambda u: u.diagram.integrator("x", low=3, high=1),
    ],
)
def test_limits_that_are_the_wrong_way_round_are_refused(limited):
    with pytest.raises(cbd.DiagramError, match=r"is above high .*test_silent_faults.py"):
        limited(cbd.Diagram().input("u"))


def test_a_relays_initial_is_not_its_output():
    with pytest.raises(cbd.DiagramError, match="1 for on or 0 for off"):
        cbd.relay(cbd.Diagram().input("u"), off=-1, on=1, initial=-1)


def test_a_source_asks_for_its_diagram():
    with pytest.raises(cbd.DiagramError, match=r"as in sine\(d, "):
        cbd.sine(cbd.Diagram().time)


def test_a_gradient_by_a_signal_made_afterwards_is_refused():
    d = cbd.Diagram()
    w = d.parameter("w", [1.0, 2.0])
    first, second = w
    loss = first**2 + 3 * d.time
    for afterthought in (lambda: w[0], lambda: d.time):
        with pytest.raises(cbd.DiagramError, match="was made after"):
            cbd.gradient(loss, afterthought())
    d.output("slopes", cbd.stack(cbd.gradient(loss, [first, second, d.parameter("unused", 1)])))
    assert cbd.simulate(d, 1)["slopes"].tolist() == [[2, 0, 0]]


def test_a_gradient_rule_cannot_miss_a_signal_that_is_no_argument():
    d = cbd.Diagram()
    k, x = d.parameter("k", 5), d.parameter("x", 2)
    scale = cbd.block(gradient=lambda g, y, x: g * k)(lambda x: k * x)
    y = scale(x) + k
    with pytest.raises(cbd.DiagramError, match='reads Parameter "k"'):
        cbd.gradient(y, k)
    d.output("slope", cbd.gradient(y, x))
    assert cbd.simulate(d, 1)["slope"] == 5


def test_a_signal_is_not_recorded_as_another_that_has_its_name():
    d = cbd.Diagram()
    x = d.delay("x", 1)
    x.next = x
    d.output("x", 10 * x)
    with pytest.raises(cbd.DiagramError, match='another signal is the output "x"'):
        cbd.simulate(d, 1, record=[x])


def test_a_trace_of_nothing_says_so():
    d = cbd.Diagram()
    d.integrator("x").derivative = 1
    assert "d.output" in str(cbd.simulate(d, 2))
    assert "d.output" not in str(cbd.simulate(d, 2, record=True))


def test_a_resumed_run_does_not_repeat_its_noise():
    d = cbd.Diagram()
    walk = d.delay("walk")
    walk.next = walk + d.output("noise", d.noise("kick"))
    first = cbd.simulate(d, 1000)
    second = cbd.simulate(d, 1000, initial=first.final)
    third = cbd.simulate(d, 1000, initial=second.final)
    correlations = np.corrcoef([first["noise"], second["noise"], third["noise"]])
    assert abs(correlations - np.eye(3)).max() < 0.15
    assert (cbd.simulate(d, 1000, initial=first.final)["noise"] == second["noise"]).all()


def test_a_square_wave_has_no_steady_state():
    d = cbd.Diagram()
    x = d.delay("x")
    x.next = 0.5 * x + (cbd.fmod(d.tick, 2) == 0)
    with pytest.raises(cbd.DiagramError, match="never comes to rest"):
        cbd.steady_state(d)


@pytest.mark.parametrize("analyse", [cbd.steady_state, cbd.linearise])
def test_an_operating_point_takes_one_value_for_an_input(analyse):
    d = cbd.Diagram()
    x = d.integrator("x")
    x.derivative = d.input("u") - x
    with pytest.raises(cbd.DiagramError, match="needs one value"):
        analyse(d, inputs={"u": [1, 2, 3]})


def test_a_python_function_does_not_make_other_blocks_differenced():
    d = cbd.Diagram()
    x, v = d.integrator("x", 2), d.integrator("v")
    x.derivative = v
    v.derivative = -cbd.function(lambda x: x**3)(x) - cbd.sign(v) - cbd.tanh(1e9 * v)
    assert pytest.approx(np.array([[0, 1], [-12, -1e9]])) == cbd.linearise(d).A


def test_every_public_name_has_help():
    public = [getattr(cbd, name) for name in cbd.__all__]
    assert [x for x in public if callable(x) and not x.__doc__] == []
