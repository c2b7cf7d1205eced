"""Blocks that keep their state in Python."""

import copy
import gc
import pickle

import numpy as np
import pytest
from pytest import approx

import cbd

CALLS = []


@pytest.fixture(autouse=True)
def no_calls():
    gc.collect()
    CALLS.clear()


class Total(cbd.Stateful):
    """y[k] = u[0] + ... + u[k]"""

    def __init__(self, total=0.0):
        self.total = total

    def start(self):
        CALLS.append("start")

    def step(self, u):
        CALLS.append(copy.copy(u))
        self.total += u  # in place, if it is an array
        return self.total

    def close(self):
        CALLS.append("close")


class Earlier(Total):
    """y[k] = u[0] + ... + u[k - 1]"""

    feedthrough = False

    def output(self):
        return self.total


def summing(block=None):
    d = cbd.Diagram("summing")
    d.output("y", d.add("sum", block or Total(), d.parameter("gain", 1) * d.input("u")))
    return d


def test_each_run_starts_afresh_and_steps_once_a_tick(backend):
    d = summing()
    u = np.arange(3000.0)  # many chunks
    for _ in range(2):
        assert (cbd.simulate(d, inputs={"u": u}, backend=backend)["y"] == u.cumsum()).all()
    assert ["start", *u, "close"] * 2 == CALLS


def test_without_feedthrough_it_closes_a_loop(backend):
    d = cbd.Diagram()
    y = d.output("y", d.add("sum", Earlier(1.0)))
    d.connect(y, "sum")
    assert cbd.simulate(d, 5, backend=backend)["y"].tolist() == [1, 2, 4, 8, 16]
    assert CALLS == ["start", 1, 2, 4, 8, "close"]


def test_arrays_and_two_placings_of_one_diagram(backend):
    inner = cbd.Diagram("inner")
    inner.output("y", Total(np.zeros(2))(inner.input("u", 2)))
    d = cbd.Diagram()
    d.output("y", inner(inner(d.constant([1, 2]))))
    expected = [[1, 2], [3, 6], [6, 12]]
    assert cbd.simulate(d, 3, backend=backend)["y"].tolist() == expected
    assert cbd.simulate(cbd.expand(d), 3, backend=backend)["y"].tolist() == expected


def test_a_source_and_a_sink(backend):
    class Count(cbd.Stateful):
        n = 0

        def step(self):
            self.n += 1
            return self.n

    d = cbd.Diagram()
    Total()(Count()(d))
    cbd.simulate(d, 3, backend=backend)
    assert CALLS == ["start", 1, 2, 3, "close"]


def hybrid(wrap):
    """A sampled integral controller, an initial value, an algebraic loop and an event."""
    d = cbd.Diagram()
    x = d.integrator("x", 0)
    push = wrap(1 - x)
    z = d.unknown("z")
    z.equals = push - cbd.tanh(z)
    v = d.integrator("v", push)
    v.derivative = -v
    x.derivative = z - 4 * x + v
    d.event("kick", d.time - 0.6, reset={x: x / 2})
    d.output("x", x)
    d.output("push", push)
    return d


def total_of_blocks(u):
    last = u.diagram.delay("last", 0)
    last.next = y = cbd.sample_and_hold(last + u)
    return y


@pytest.mark.parametrize("method", ["euler", "heun", "rk4", "rk45", "stiff", "auto"])
def test_every_method_agrees_with_the_same_block_made_of_delays(method):
    settings = {"until": 1.1, "dt": 0.25, "method": method, "backend": "python"}
    ours = cbd.simulate(hybrid(Total()), **settings)
    theirs = cbd.simulate(hybrid(total_of_blocks), **settings)
    assert ours.rows == approx(theirs.rows, rel=1e-12)
    assert CALLS[1:-1] == approx(1 - ours["x"][:5])


@pytest.mark.parametrize("method", ["rk4", "auto"])
def test_rows_between_ticks_do_not_step_it(method, backend):
    d = cbd.Diagram(method=method)
    x = d.output("x", cbd.integral(Total()(d.time + 1)))
    d.output("seen", Earlier()(x))
    trace = cbd.simulate(d, times=[0.25, 0.5, 1, 1.5, 2.5], backend=backend)
    assert trace["x"] == approx([0.25, 0.5, 1, 2.5, 7])
    assert trace["seen"] == approx([0, 0, 0, 0, 1])
    assert len(CALLS) == 4 + 3 + 2


def test_behind_a_loop_of_initial_values():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", None))
    first = Total()(d.time + 1)
    x.initial = x / 2 + cbd.sample_and_hold(Total()(first + cbd.integral(first)))
    x.derivative = -x
    assert cbd.simulate(d, 4)["x"] == approx(2 * np.exp(-np.arange(4)), rel=1e-5)


def test_a_solver_that_pauses_and_turns_stiff():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", 0))
    x.derivative = 1e6 * (Total()(d.time + 1) - x)
    assert cbd.simulate(d, until=3)["x"] == approx([0, 1, 3, 6], rel=1e-5)
    assert CALLS == ["start", 1, 2, 3, 4, "close"]


def test_finding_a_nan_does_not_step_it_again(backend):
    d = cbd.Diagram()
    d.output("y", (1 / (50 - Total()(d.constant(1)))).named("ratio"))
    with pytest.raises(cbd.SimulationError, match=r'"ratio".* at step 49 .* 1.0 / 0.0') as caught:
        cbd.simulate(d, 100, backend=backend)
    assert caught.value.trace["y"] == approx(1 / np.arange(49, 0, -1))
    assert ["start", *[1] * 50, "close"] == CALLS


def test_its_own_nan_is_named(backend):
    with pytest.raises(
        cbd.SimulationError, match=r'Total "sum" .* gave inf at step 1 .* from 1e\+308\.'
    ):
        cbd.simulate(summing(), 3, inputs={"u": 1e308}, backend=backend)


def test_a_simulation_goes_on_and_so_do_its_copies(backend):
    simulation = cbd.Simulation(summing(), backend=backend)
    simulation.run(inputs={"u": [1, 2]})
    for each in copy.copy(simulation), pickle.loads(pickle.dumps(simulation)), simulation:
        assert each.step({"u": 4}) == {"y": 7}
    simulation.reset()
    assert simulation.step({"u": 4}) == {"y": 4}
    del simulation, each
    gc.collect()
    assert (CALLS.count("start"), CALLS.count("close")) == (2, 4)


def test_it_cannot_take_a_failed_tick_with_other_inputs(backend):
    d = summing()
    d.check(d.input("fine"), "not fine")
    simulation = cbd.Simulation(d, backend=backend)
    with pytest.raises(cbd.SimulationError, match="not fine"):
        simulation.step({"u": 1, "fine": 0})
    with pytest.raises(cbd.SimulationError, match=r'"sum" .* has taken tick 0 already'):
        simulation.step({"u": 2, "fine": 1})
    assert simulation.step({"u": 1, "fine": 1}) == {"y": 1}
    assert CALLS == ["start", 1]


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_in_its_step_ends_the_run(error, backend):
    class Brittle(Total):
        def step(self, u):
            if super().step(u) == 30:
                raise error
            return self.total

    simulation = cbd.Simulation(summing(Brittle()), backend=backend)
    with pytest.raises(error):
        simulation.run(50, inputs={"u": 1})
    with pytest.raises(cbd.SimulationError, match="interrupted in the middle of tick 29"):
        simulation.run(50, inputs={"u": 1})
    assert CALLS.count(1) == 30


def test_each_member_of_a_sweep_has_its_own():
    runs = cbd.sweep(summing(), {"gain": range(40)}, steps=20, inputs={"u": 1}, final_only=True)
    assert runs["y"].tolist() == list(range(0, 800, 20))
    assert CALLS.count("start") == CALLS.count("close") == 40


def looped():
    d = cbd.Diagram()
    d.connect(d.output("y", d.add("sum", Total())) / 2, "sum")
    return d


def resumed():
    d = summing()
    cbd.simulate(d, 2, inputs={"u": 1}, initial=cbd.simulate(d, 2, inputs={"u": 1}).final)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: cbd.simulate(looped(), 1), "algebraic loop"),
        (resumed, "cannot resume"),
        (lambda: cbd.linearise(summing()), "no linear model"),
        (lambda: cbd.steady_state(summing()), "no steady state"),
        (lambda: cbd.loop(summing(), cbd.Diagram().time, limit=2), "inside a loop"),
        (lambda: cbd.save(summing(), "d.json"), "cannot be saved"),
        *[
            (lambda name=name: cbd.export(summing(), name), "cannot be exported")
            for name in ("d.c", "d.py", "d.fmu")
        ],
    ],
)
def test_what_cannot_work_is_refused_by_name(attempt, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cbd.DiagramError, match=f'Total "sum" .*{words}'):
        attempt()


def test_a_faulty_class_is_refused_where_it_is_placed():
    class Mute(Total):
        feedthrough = False

    u = cbd.Diagram().input("u")
    with pytest.raises(cbd.DiagramError, match="Mute needs a method called output"):
        Mute()(u)
    with pytest.raises(cbd.DiagramError, match=r"do not fit Total\.step"):
        Total()(u, u)
    with pytest.raises(cbd.DiagramError, match="in its start method"):
        Total(x for x in ())(u)


def test_it_is_one_block_to_the_user():
    d = summing()
    assert "sum" in cbd.schedule(d)
    assert "Total" in cbd.drawing.to_svg(d)
