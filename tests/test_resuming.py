"""A run can be cut, copied and resumed, and shares no array with its caller."""

import copy
import pickle
import runpy

import numpy as np
import pytest

import cbd
from cbd.backends.program import MOST_PROGRAMS

INPUT = np.random.default_rng(0).normal(size=12)
WITH_MEMORY = {
    "period": lambda u: cbd.delay(u, period=3),
    "delay_by": lambda u: cbd.delay_by(u, 3),
    "sample_and_hold": lambda u: cbd.sample_and_hold(u, 3),
    "derivator": cbd.derivator,
    "old derivator": lambda u: cbd.course.block("Derivator", old=True)(u, 0, 1),
    "relay": lambda u: cbd.relay(u + 0.6, -1, 1),
    "rate_limiter": lambda u: cbd.rate_limiter(u, 0.1),
    "filter": lambda u: cbd.transfer_function(u, [1], [1, 0.5], discrete=True),
}


@pytest.mark.parametrize("build", WITH_MEMORY.values(), ids=WITH_MEMORY)
def test_runs_from_final_add_up_to_the_whole(build, backend):
    d = cbd.Diagram()
    d.output("y", build(d.input("u")))
    final = None
    pieces = []
    for part in np.split(INPUT, [4, 5, 7]):
        trace = cbd.simulate(d, inputs={"u": part}, initial=final, backend=backend)
        final = pickle.loads(pickle.dumps(trace.final.copy() | {}))
        pieces += trace["y"].tolist()
    assert pieces == cbd.simulate(d, inputs={"u": INPUT}, backend=backend)["y"].tolist()


def test_a_sweep_resumes_too():
    d = cbd.Diagram()
    x = d.delay("x", 0, period=3)
    x.next = d.output("x", x) + d.parameter("by", 1)
    runs = cbd.sweep(d, {"by": [1, 10]}, steps=5, initial=cbd.simulate(d, 4).final)
    assert runs["x"].tolist() == [[1, 1, 2, 2, 2]] * 2
    assert runs.final["x"].tolist() == [3, 12]


@cbd.function
def halved(x):
    return x / 2


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_by_itself(duplicate, backend):
    d = cbd.Diagram()
    height = d.integrator("height", 1)
    speed = d.integrator("speed")
    height.derivative = speed
    speed.derivative = halved(d.noise("wind")) - d.parameter("g", 9.81)
    d.event("bounce", height, "falling", reset={speed: -0.9 * speed})
    d.output("y", cbd.stack([height, speed]))
    first = cbd.Simulation(d, dt=0.1, backend=backend)
    first.run(until=0.55, parameters={"g": 12})
    second = duplicate(first)
    ours, theirs = first.run(until=1.5), second.run(until=1.5)
    assert (ours["y"] == theirs["y"]).all() and (ours.time == theirs.time).all()
    assert ours.events == theirs.events and len(ours.events) == 2
    second.reset()
    assert (first.steps, second.steps) == (17, 0)


def holding():
    d = cbd.Diagram()
    x = d.delay("x", np.ones(2))
    x.next = x
    d.output("x", x)
    d.output("y", x * d.parameter("p", [1, 1]))
    return d


def test_arguments_are_copied(backend):
    p, x = np.ones(2), np.ones(2)
    run = cbd.Simulation(holding(), parameters={"p": p}, initial={"x": x}, backend=backend)
    p[:] = x[:] = 5
    run.reset()
    assert run.step()["y"].tolist() == [1, 1]


def test_results_cannot_change_a_run(backend):
    run = cbd.Simulation(holding(), backend=backend)
    run.step()["x"][:] = 0
    run.trace.final["x"][:] = 0
    run.trace.time[:] = -1
    with pytest.raises(ValueError, match="read-only"):
        run.trace["y"][:] = 0
    assert (run.run(1)["y"] == 1).all() and run.trace.time.tolist() == [0, 1]
    trace = cbd.simulate(holding(), 1, backend=backend)
    trace["y"][:] -= 1  # nothing else has these rows
    assert trace["x"].tolist() == [[1, 1]]


def test_an_exported_model_shares_nothing(tmp_path):
    cbd.export(holding(), tmp_path / "m.py")
    model = runpy.run_path(str(tmp_path / "m.py"))["Model"]
    first = model()
    first.step()["x"][:] = 0
    first.parameters["p"][:] = 7
    assert first.step()["x"].tolist() == model().step()["y"].tolist() == [1, 1]


def test_an_earlier_trace_keeps_its_times_and_events():
    d = cbd.Diagram()
    d.event("half", cbd.sin(np.pi * d.time - 1))
    run = cbd.Simulation(d, dt=0.3)
    early = run.run(until=0.9)
    run.run(until=2.7)
    assert early.time.tolist() == [0, 0.3, 0.6, 0.9] and len(early.events) == 1


MASKED = np.ma.masked_equal([1, -999], -999)


@pytest.mark.parametrize(
    "arguments",
    [
        {"inputs": {"u": MASKED}},
        {"inputs": {"u": [[1, 2], MASKED]}},
        {"inputs": {"u": [[1, np.ma.masked]]}},
        {"parameters": {"p": MASKED}},
        {"initial": {"x": MASKED}},
    ],
)
def test_a_masked_value_is_not_data(arguments):
    d = holding()
    d.input("u", 2)
    clean = {"inputs": {"u": np.ma.masked_equal([1, 2], -999)}}
    assert cbd.simulate(d, 1, **clean).steps == 1
    with pytest.raises(cbd.DiagramError, match="masked"):
        cbd.simulate(d, 1, **clean | arguments)


def test_a_diagram_keeps_only_its_last_programs():
    d = cbd.Diagram()
    d.output("y", cbd.delay(d.tick, period=1))
    for ticks in range(1, 30):
        assert cbd.simulate(d, until=2, dt=1 / ticks)["y"][-1] == ticks
    assert len(d.derived) == MOST_PROGRAMS


def test_a_value_put_into_final_is_the_one_to_start_from():
    d = cbd.Diagram()
    x = d.delay("x", 0, period=3)
    x.next = d.output("x", x) + 1
    final = cbd.simulate(d, 4).final
    assert cbd.simulate(d, 6, initial=final | {"x": 10})["x"].tolist() == [10] * 5 + [11]
