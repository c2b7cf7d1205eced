"""What a step means, and how a run is driven."""

import functools
import io
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cbd
from cbd.backends import native
from cbd.backends.base import Picked


def counter():
    d = cbd.Diagram("counter")
    count = d.delay("count", 0)
    count.next = count + d.parameter("by", 1)
    d.output("count", count)
    return d


@pytest.mark.parametrize(
    "dt, until, samples", [(0.1, 0.3, 4), (1 / 3, 1, 4), (0.3, 0.9, 4), (0.1, 1e5, 1_000_001)]
)
def test_the_last_sample_is_exactly_at_the_end(dt, until, samples, backend):
    d = cbd.Diagram()
    d.output("t", d.time)
    trace = cbd.simulate(d, until=until, dt=dt, backend=backend)
    assert trace.steps == samples
    assert trace.time[-1] == until
    assert (trace["t"] == trace.time).all()
    assert (trace.time[:-1] == np.arange(samples - 1) * dt).all()


def test_nothing_is_evaluated_past_the_end():
    assert cbd.simulate(counter(), until=1, dt=0.3).time.tolist() == [0, 0.3, 0.6, 3 * 0.3]


def test_a_second_run_is_the_same_and_a_new_dt_is_used(backend):
    d = cbd.Diagram()
    d.output("y", cbd.delay(d.time, initial=d.dt) + d.tick)
    runs = [cbd.simulate(d, 3, dt=dt, backend=backend)["y"].tolist() for dt in (1, 1, 0.5)]
    assert runs == [[1, 1, 3], [1, 1, 3], [0.5, 1, 2.5]]


def test_an_edit_is_seen_by_the_next_run(backend):
    d = counter()
    cbd.simulate(d, 2, backend=backend)
    d.output("twice", 2 * d["count"])
    assert cbd.simulate(d, 2, backend=backend)["twice"].tolist() == [0, 2]


def test_a_diagram_keeps_its_own_copy_of_an_array(backend):
    d, value = cbd.Diagram(), np.ones(2)
    d.output("y", d.constant(value))
    value[:] = 7
    assert cbd.simulate(d, 1, backend=backend)["y"].tolist() == [[1, 1]]


def test_final_is_after_the_last_update(backend):
    trace = cbd.simulate(counter(), 3, parameters={"by": 2}, backend=backend)
    assert trace["count"].tolist() == [0, 2, 4]
    assert trace.final == {"count": 6}


def test_initial_values_may_be_wired_through_other_delays(backend):
    d = cbd.Diagram()
    b = d.delay("b", initial=None)
    a = d.delay("a", initial=d.input("u", 2) * 10)
    b.initial = a + 1
    a.next, b.next = b, a
    d.output("b", b)
    trace = cbd.simulate(d, inputs={"u": [[1, 2], [0, 0], [0, 0]]}, backend=backend)
    assert trace["b"].tolist() == [[11, 21], [10, 20], [11, 21]]


def test_a_delay_that_transposes_itself(backend):
    d, start = cbd.Diagram(), np.arange(400.0).reshape(20, 20)
    w = d.delay("w", start)
    w.next = w.T + w[0]
    assert (cbd.simulate(d, 1, backend=backend).final["w"] == start.T + start[0]).all()


def test_a_delay_with_a_period(backend):
    d = cbd.Diagram()
    slow = d.delay("slow", initial=-1, period=0.9)
    slow.next = d.tick
    trace = cbd.simulate(d, 8, dt=0.3, record="slow", backend=backend)
    assert trace["slow"].tolist() == [-1, -1, -1, 0, 0, 0, 3, 3]
    assert trace.final == {"slow": 6}
    assert cbd.simulate(d, 3, dt=0.9, record=[slow], backend=backend)["slow"].tolist() == [-1, 0, 1]
    with pytest.raises(cbd.DiagramError, match=r'period 0.9 of Delay "slow" .* dt = 0.4'):
        cbd.simulate(d, 8, dt=0.4, backend=backend)


def noisy(*names):
    d = cbd.Diagram()
    for name in names:
        d.output(name, d.noise(name, 3, "uniform" if name == "flat" else "normal"))
    return d


def test_noise_depends_only_on_its_seed_and_name(backend):
    first = cbd.simulate(noisy("a", "b", "flat"), 2000, seed=5, backend="python")
    pieces = cbd.Simulation(noisy("b", "a"), seed=5, backend=backend)
    pieces.run(7)
    assert (pieces.run(1993)["a"] == first["a"]).all()
    assert (cbd.simulate(noisy("a"), 2000, seed=6, backend=backend)["a"] != first["a"]).all()
    assert abs(np.corrcoef(first["a"].ravel(), first["b"].ravel())[0, 1]) < 0.05
    assert [first["a"].std(), first["flat"].mean()] == pytest.approx([1, 0.5], abs=0.03)


def test_step_resume_and_reset(backend):
    simulation = cbd.Simulation(counter(), backend=backend)
    assert [simulation.step(), simulation.step()] == [{"count": 0}, {"count": 1}]
    early = simulation.run(2, parameters={"by": 10})
    early.final["count"] = -1
    assert simulation.run(until=5)["count"].tolist() == [0, 1, 2, 12, 22, 32]
    simulation.reset()
    assert simulation.run(3)["count"].tolist() == [0, 1, 2]
    assert early["count"].tolist() == [0, 1, 2, 12]


def test_stop_ends_the_run_and_it_can_go_on(backend):
    d = counter()
    d.output("noise", d.noise("n"))
    simulation = cbd.Simulation(d, stop=d["count"] % 4 == 3, backend=backend)
    assert simulation.run(10**15).final == {"count": 4}
    assert simulation.stopped
    assert (simulation.run(100)["noise"] == cbd.simulate(d, 8)["noise"]).all()


def test_a_loop_runs_a_diagram_within_a_step(backend):
    heron = cbd.Diagram("heron")
    square = heron.input("square", 2)
    root = heron.delay("root", initial=square)
    root.next = (root + square / root) / 2
    heron.output("root", root)
    heron.output("close", (abs(root * root - square) < 1e-12).all())
    d = cbd.Diagram()
    u = d.input("u", 2)
    full, cut = (cbd.loop(heron, u, limit=limit, until="close") for limit in (50, 2))
    d.output("full", full["root"])
    d.output("cut", cut["root"])
    trace = cbd.simulate(d, inputs={"u": [[4, 9], [2, 1]]}, backend=backend)
    np.testing.assert_allclose(trace["full"], [[2, 3], [2**0.5, 1]])
    assert trace["cut"].tolist() == [[2.5, 5], [1.5, 1]]


def test_a_python_function_sees_only_real_values(backend):
    seen = []

    @cbd.function(shape=2)
    def pair(x, v):
        seen.append(x)
        v[0] = 99
        return [1 / x, v[1]]

    d = cbd.Diagram()
    v = d.input("v", 2)
    d.output("y", pair(d.constant(1), v) + v)
    assert cbd.simulate(d, 2, inputs={"v": [3, 4]}, backend=backend)["y"].tolist() == [[4, 8]] * 2
    assert set(seen) == {1}


def test_a_python_functions_exception_surfaces(backend):
    d = counter()
    d.output("y", cbd.function(lambda count: [5, 6, 7][int(count)])(d["count"]))
    simulation = cbd.Simulation(d, backend=backend)
    with pytest.raises(IndexError) as caught:
        simulation.run(10)
    assert "test_simulation.py" in caught.value.__notes__[0]
    assert caught.value.__notes__[1] == "at step 3 (t = 3)"
    assert simulation.trace["y"].tolist() == [5, 6, 7]


def test_a_python_function_of_the_wrong_shape(backend):
    d = cbd.Diagram()
    d.output("y", cbd.function(lambda x: x.sum())(d.constant([1, 2])))
    with pytest.raises(cbd.SimulationError, match=r"shape=\(\)"):
        cbd.simulate(d, 1, backend=backend)


def test_an_infinity_is_traced_to_its_block(backend):
    d = counter()
    with d.group("gain"):
        ratio = (1 / (310 - d["count"])).named("ratio")
    w = d.delay("w", np.zeros(3))
    w.next = w + ratio
    message = r'Divide "gain/ratio" \(test_simulation.py:\d+\) gave inf at step 310 \(t = 3.1\) '
    with pytest.raises(cbd.SimulationError, match=message + r"from 1.0 / 0.0\.") as caught:
        cbd.simulate(d, 1000, dt=0.01, backend=backend)
    assert caught.value.trace["count"].tolist() == list(range(310))
    assert caught.value.trace.final["w"] == pytest.approx([sum(1 / np.arange(1, 311))] * 3)


HIDERS = [
    cbd.hardlimit,
    lambda x: x > 0,
    lambda x: x != 0,
    lambda x: cbd.where(x, 1, 2),
    lambda x: cbd.maximum(x, 0) + cbd.minimum(0, x),
    lambda x: x.argmin(),
    lambda x: x.max(),
    lambda x: cbd.take(np.ones((3, 2)), x),
    lambda x: cbd.add_at(np.ones(3), x, 1),
]


@pytest.mark.parametrize("shape", [(), (21,)])
@pytest.mark.parametrize("hide", HIDERS)
def test_no_block_makes_a_nan_plausible(hide, shape, backend):
    d, values = cbd.Diagram(), np.ones((2, *shape))
    values.flat[-1] = -1
    d.output("y", hide(cbd.sqrt(d.input("u", shape))))
    with pytest.raises(cbd.SimulationError, match=r"gave nan .*at step 1 .* from sqrt\(-1.0\)"):
        cbd.simulate(d, inputs={"u": values}, backend=backend)


@pytest.mark.parametrize("index", [3, -4, 0.5, 1e300])
def test_an_index_out_of_range_is_an_error(index, backend):
    d = cbd.Diagram()
    d.output("y", cbd.take([5, 6, 7], d.input("i")))
    with pytest.raises(cbd.SimulationError, match=r"Take .* at step 1"):
        cbd.simulate(d, inputs={"i": [-3, index]}, backend=backend)


def test_a_nan_in_an_unselected_branch_does_no_harm(backend):
    d = cbd.Diagram()
    u = d.input("u")
    d.output("y", cbd.where(u > 0, cbd.log(u), 1 / (u + 2)))
    assert cbd.simulate(d, inputs={"u": [-1, 1]}, record=True, backend=backend)["y"].tolist() == [
        1,
        0,
    ]
    with pytest.raises(cbd.SimulationError, match="Divide"):
        cbd.simulate(d, inputs={"u": [-2]}, backend=backend)


def test_a_bad_initial_value_a_singular_matrix_and_a_check(backend):
    d = cbd.Diagram()
    u = d.input("u")
    d.delay("x", initial=cbd.log(u)).next = 0
    d.output("y", cbd.solve(cbd.stack([1, 1, 1, u]).reshape(2, 2), [1, 2]))
    d.check(u < 5, "u must stay below 5")
    for values, message in [([0], r"log\(0.0\)"), ([2, 1], "Solve"), ([2, 5], "step 1 .* below 5")]:
        with pytest.raises(cbd.SimulationError, match=message):
            cbd.simulate(d, inputs={"u": values}, backend=backend)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"steps": 1}, 'Input "u" .* needs values'),
        ({"inputs": {"u": [1, 2]}}, "how long"),
        ({"inputs": {"v": 1}}, 'no input "v". The choices are "u"'),
        ({"inputs": {"u": [[1, 2, 3]]}}, r"shape \(2,\), or a row .* \(1, 3\)"),
        ({"steps": 2, "inputs": {"u": [[1, 2]]}}, "has 1 rows for 2 steps"),
        ({"steps": 1.5, "inputs": {"u": [1, 2]}}, "whole number"),
        ({"steps": 1, "until": 1, "inputs": {"u": [1, 2]}}, "not both"),
        ({"parameters": {"bye": 1}}, 'no parameter "bye"'),
        ({"parameters": {"by": [1, 2]}}, r"has shape \(\), not \(2,\)"),
        ({"dt": 0}, "dt must be"),
        ({"backend": "gpu"}, "backend is"),
        ({"stop": "u"}, "stop must be a scalar"),
    ],
)
def test_bad_arguments(arguments, message):
    d = counter()
    d.input("u", 2)
    with pytest.raises(cbd.DiagramError, match=message):
        cbd.simulate(d, **arguments)


def test_a_recording_that_cannot_fit_is_refused():
    with pytest.raises(cbd.SimulationError, match="GB"):
        cbd.simulate(counter(), 10**15)


def test_a_trace_prints_as_a_table():
    assert str(cbd.simulate(counter(), 2, dt=0.5)).splitlines() == [
        "step  time  count",
        "   0     0      0",
        "   1   0.5      1",
    ]
    lines = str(cbd.simulate(counter(), 1000)).splitlines()
    assert (len(lines), lines[11].strip(), lines[-1].split()) == (22, "...", ["999"] * 3)


def test_auto_compiles_only_when_it_pays_and_only_once(monkeypatch):
    d = counter()
    assert cbd.simulate(d, 10).backend == "python"
    assert cbd.simulate(d, 10**6).backend == "native"
    monkeypatch.delattr(native.NativeCode, "write")  # so that lowering it again would fail
    assert cbd.simulate(d, 10, parameters={"by": 3}).backend == "native"
    assert cbd.simulate(counter(), 10**6).backend == "native"


def test_diagrams_share_code_only_if_their_outlines_are_the_same():
    def run(gain=2.0, relation="<", swap=False, table=(1.0, 2.0), python=abs):
        d = cbd.Diagram()
        a, b = (d.input(name, 2) for name in ("ba" if swap else "ab"))
        d.output("y", gain * a - b + d.add("c", cbd.Compare(relation), a, table))
        d.output("z", cbd.function(lambda u: python(u))(a - b))
        return d

    changes = [{"gain": 3.0}, {"relation": ">"}, {"swap": True}, {"table": (5.0, -5.0)}]
    inputs = {"a": [0.5, 3], "b": [4, 1]}
    for change in [{}, *changes, {"python": np.negative}]:
        got, wanted = (
            cbd.simulate(run(**change), 1, inputs=inputs, backend=backend).rows
            for backend in ("native", "interpreter")
        )
        assert got.tolist() == wanted.tolist()


def test_a_short_array_run_is_native_from_its_first_call():
    d = cbd.Diagram()
    d.output("y", cbd.exp(d.input("u", 3)).sum())
    assert cbd.simulate(d, 1, inputs={"u": [1, 2, 3]}).backend == "native"


def test_picked_rows_are_read_in_their_order(backend):
    table = np.arange(12.0).reshape(4, 3)
    order = np.random.default_rng(0).integers(4, size=50)
    d = cbd.Diagram()
    d.output("y", d.input("u", 3) + d.input("v", 3))
    inputs = {"u": Picked(table, order), "v": table[order[::-1]]}
    trace = cbd.simulate(d, inputs=inputs, backend=backend)
    assert (trace["y"] == table[order] + table[order[::-1]]).all()


def test_without_llvm_it_runs_in_python_and_says_so_once():
    code = """
import sys; sys.modules["llvmlite"] = None
import cbd
d = cbd.Diagram()
d.output("y", d.tick * d.parameter("k", 1))
print(*[cbd.simulate(d, 10**6, backend=backend).backend for backend in ("auto", "native")])
print(cbd.sweep(d, {"k": range(16)}, steps=20_000, final_only=True)["y"][2])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.split() == ["python", "python", "39998.0"]
    assert result.stderr.count("llvmlite is not installed") == 1


def test_for_arrays_auto_ignores_earlier_runs():
    d = cbd.Diagram()
    noise = d.noise("n", 3)
    d.output("y", sum(noise * i for i in range(200)).sum())  # too many blocks to compile at once
    assert [cbd.simulate(d, n).backend for n in (10, 10**4, 10)] == ["python", "native", "python"]


def test_threads_share_code_but_not_memory(backend):
    d = cbd.Diagram()
    w = d.delay("w", np.zeros((8, 8)))
    w.next = w + (w * 0 + d.parameter("by", 0)) @ np.eye(8)

    def run(by):
        return cbd.simulate(d, 3000, parameters={"by": by}, backend=backend).final["w"].mean()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [3000 * by for by in range(8)]


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.parametrize("calls_python", [False, True])
def test_ctrl_c_stops_an_endless_run_and_keeps_the_trace(calls_python, backend):
    d = counter()
    x = cbd.function(lambda x: x)(d["count"]) if calls_python else d["count"]
    d.output("slow", cbd.sin(x * np.arange(500)).sum())
    simulation = cbd.Simulation(d, stop=x < 0, backend=backend)
    simulation.run(1)
    threading.Timer(0.15, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.run(10**15)
    done = simulation.steps
    assert done > 1
    assert simulation.run(2)["count"].tolist() == list(range(done + 2))


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("cbd.run.progress.PATIENCE", 0.005)
    d = counter()
    d.output("y", cbd.function(lambda x: time.sleep(0.01) or x)(d["count"]))
    cbd.simulate(d, 5)
    assert ("counter" in screen.getvalue()) == terminal


def test_a_run_can_start_where_another_ended(backend):
    d = counter()
    first = cbd.simulate(d, 3, backend=backend)
    assert cbd.simulate(d, 2, initial=first.final, backend=backend)["count"].tolist() == [3, 4]
    with pytest.raises(cbd.DiagramError, match='no state "by"'):
        cbd.simulate(d, 1, initial={"by": 1})


def test_a_sparse_update_sees_the_old_values(backend):
    d = cbd.Diagram()
    w, other = d.delay("w", [[1, 2], [3, 4]]), d.delay("other", np.zeros((2, 2)))
    w.next, other.next = cbd.add_at(w, d.input("rows", 2), w[::-1]), w
    final = cbd.simulate(d, inputs={"rows": [[0, 1]]}, backend=backend).final
    assert (final["w"].tolist(), final["other"].tolist()) == ([[4, 6], [4, 6]], [[1, 2], [3, 4]])
    with pytest.raises(cbd.SimulationError, match="AddAt"):
        cbd.simulate(d, inputs={"rows": [[0, 2]]}, backend=backend)


def test_a_long_diagram_pickles():
    d = counter()
    x = d.delay("x", 0)
    x.next = d.output("y", functools.reduce(lambda y, _: cbd.sigmoid(y), range(1500), x))
    before = cbd.simulate(d, 2)["y"]
    assert (cbd.simulate(pickle.loads(pickle.dumps(d)), 2)["y"] == before).all()


def test_a_long_stateless_run_is_shared_among_threads(monkeypatch):
    monkeypatch.setattr("cbd.backends.choice.cores", lambda: 3)
    d, u = cbd.Diagram(), np.arange(300_000.0)[::-1]
    d.output("y", (cbd.sqrt(d.input("u")) * [1, 2]).sum() + d.tick)
    truth = 3 * np.sqrt(u) + u[::-1]
    np.testing.assert_allclose(cbd.simulate(d, inputs={"u": u})["y"], truth)
    with pytest.raises(cbd.SimulationError, match="at step 210000") as caught:
        cbd.simulate(d, inputs={"u": np.where(u == 89_999, -1, u)})
    np.testing.assert_allclose(caught.value.trace["y"], truth[:210_000])


def test_a_simulation_keeps_its_program_when_the_diagram_is_edited(backend):
    d = counter()
    simulation = cbd.Simulation(d, initial={"count": 5}, backend=backend)
    big = d.delay("big", np.zeros(1000))
    big.next = big + 1
    simulation.reset()
    assert simulation.run(2).final == {"count": 7}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_a_recording_is_refused_under_a_memory_cap():
    code = (
        "import resource, cbd; resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32));"
        "d = cbd.Diagram(); d.output('t', d.time); cbd.simulate(d, 10**9)"
    )
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "SimulationError: the recording needs 8.0 GB" in error


def test_a_trace_answers_to_a_signal(tmp_path):
    d = cbd.Diagram()
    x = d.delay("x", 1)
    doubled = d.output("y", 2 * x)
    x.next = doubled
    trace = cbd.simulate(d, 3, record=[x])
    assert trace[x].tolist() == [1, 2, 4] and trace[doubled].tolist() == [2, 4, 8]
    legend = trace.plot(doubled, x, path=tmp_path / "plot.png").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["y", "x"]


def test_a_state_given_as_a_parameter_is_pointed_to_initial():
    d = cbd.Diagram()
    d.integrator("x").derivative = 1
    with pytest.raises(cbd.DiagramError, match="initial="):
        cbd.simulate(d, 1, parameters={"x": 3})
    with pytest.raises(cbd.DiagramError, match=r'no parameter "k"\.$'):
        cbd.simulate(d, 1, parameters={"k": 3})
