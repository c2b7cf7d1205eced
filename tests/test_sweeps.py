import multiprocessing
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import cbd
from cbd.backends import choice
from cbd.cli import main
from cbd.run import driver, sweeps


def oscillator():
    d = cbd.Diagram("oscillator")
    x, v, lag = d.integrator("x", 1), d.integrator("v"), d.unknown("lag")
    lag.equals = cbd.tanh(x) * cbd.exp(-v * v) - lag * d.parameter("c", 0.5)
    x.derivative = v
    v.derivative = cbd.step(d, 0.5) + d.noise("kick") - cbd.sqrt(d.parameter("k", 1)) * lag
    d.output("x", x)
    d.output("t", d.time)
    return d


@pytest.fixture(params=["lanes", "singly"])
def mode(request, monkeypatch):
    monkeypatch.setattr(sweeps, "WORTH_LANES", 0 if request.param == "lanes" else 1e99)


@pytest.mark.parametrize("method", ["rk4", "auto"])
def test_each_member_is_its_single_run_to_the_bit(method, mode):
    d, settings = oscillator(), {"until": 2.03, "dt": 0.1, "method": method}
    grid = {"k": np.linspace(1, 2, 7), "c": [0.1, 0.2, 0.3], "v": [0, 1]}
    result = cbd.sweep(d, grid, **settings)
    last = cbd.sweep(d, grid, final_only=True, **settings)
    assert result["x"].shape == result["t"].shape == (7, 3, 2, 22)
    for at in np.ndindex(result.shape):
        k, c, v = (result.parameters[name][at] for name in grid)
        single = cbd.simulate(
            d, parameters={"k": k, "c": c}, initial={"v": v}, backend="python", **settings
        )
        assert result["x"][at].tobytes() == single["x"].tobytes()
        assert (last["x"][at], last.final["v"][at]) == (single["x"][-1], single.final["v"])
    assert (result.time == single.time).all()
    assert (last.end == 2.03).all()


def test_lanes_are_used_where_they_fit():
    d = oscillator()
    cbd.sweep(d, {"k": np.ones(64)}, steps=4000, dt=0.01, method="rk4", final_only=True)
    assert any(request.lanes for request in d.derived)


def test_a_failure_loses_no_other_member(mode):
    d, k = oscillator(), np.arange(40.0)
    k[21] = -1
    result = cbd.sweep(d, {"k": k}, steps=5, method="euler")
    assert list(result.errors) == [(21,)]
    assert "sqrt(-1.0)" in str(result.errors[21,])
    assert (
        np.isnan(result["x"]).any(axis=1).tolist()
        == np.isnan(result.final["x"]).tolist()
        == list(k < 0)
    )


def test_monte_carlo_over_pairs_and_seeds():
    d = oscillator()
    result = cbd.sweep(d, {"c": [1, 2]}, paired={"seed": [4, 5, 6], "k": [1, 2, 3]}, steps=4)
    single = cbd.simulate(d, 4, parameters={"c": 2, "k": 3}, seed=6)
    assert (result.shape, result["x"][1, 2].tolist()) == ((2, 3), single["x"].tolist())


def test_members_that_stop_early_and_array_parameters():
    d = cbd.Diagram()
    x = d.output("x", cbd.integral(d.parameter("speed", [1, 1])))
    d.event("there", x[0] - 2.5, stop=True)
    result = cbd.sweep(d, {"speed": [[1, 7], [2, 8]]}, until=9, stop=x[1] > 99)
    assert result.end == pytest.approx([2.5, 1.25])
    np.testing.assert_allclose(result["x"][1], [[0, 0], [2, 8], [2.5, 10], [np.nan] * 2])
    assert result.events[1,][0].name == "there"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"grid": {"K": [1]}, "steps": 1}, 'called "K"'),
        ({"grid": {"k": 1}, "steps": 1}, "a list of values"),
        ({"paired": {"k": [1], "c": [1, 2]}, "steps": 1}, "equally many"),
        ({"grid": {"k": [1]}}, "how long"),
    ],
)
def test_a_mistake_is_raised_once_and_not_for_each_member(arguments, message):
    with pytest.raises(cbd.DiagramError, match=message):
        cbd.sweep(oscillator(), **arguments)


@pytest.mark.parametrize("seed", [0.5, -1, 2**53 + 1])
def test_a_seed_is_never_rounded_to_another(seed):
    with pytest.raises(cbd.DiagramError, match="seeds are whole numbers"):
        cbd.sweep(oscillator(), {"seed": [0, seed]}, steps=1)


def agrees_with_threads(executor):
    d = oscillator()
    for settings in [{"method": "rk4", "steps": 9000}, {"steps": 9, "stop": d["x"] < 0.99}]:
        grid = {"k": [-1, *range(1, 24)]}
        here, there = (
            cbd.sweep(d, grid, dt=0.01, executor=e, **settings) for e in (None, executor)
        )
        assert here["x"].tobytes() == there["x"].tobytes()
        assert list(there.errors) == [(0,)]


def test_a_pool_of_processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        agrees_with_threads(pool)


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        agrees_with_threads(client.get_executor())


def test_a_trace_as_a_table_a_frame_and_a_plot(tmp_path):
    d = cbd.Diagram()
    d.output("=v", d.time * [1, 0.1])
    d.output("$_^", d.time)
    trace = cbd.simulate(d, 3, dt=0.5)
    trace.to_csv(tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert lines[0::2] == ["time,'=v[0],'=v[1],$_^", "0.5,0.5,0.05,0.5"]
    assert trace.to_pandas().loc[1, "=v[1]"] == 0.1
    axes = trace.plot(path=tmp_path / "plot.png")
    assert [line.get_ydata()[-1] for line in axes.lines] == [1, 0.1, 1]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def switching(kind):
    d = cbd.Diagram()
    p = d.parameter("p", 1)
    x = d.output("x", d.integrator("x", 1))
    v = d.integrator("v")
    x.derivative = v
    if kind == "ball":
        v.derivative = -p
        d.event("bounce", x, "falling", reset={v: -0.9 * v})
    else:
        forces = {
            "smooth": lambda: cbd.sin(p * x),
            "friction": lambda: x + p / 10 * cbd.sign(v),
            "relay": lambda: cbd.relay(x, -0.1, p / 10, -1, 1) + v,
            "sampled": lambda: cbd.saturation(p * cbd.delay(x)),
            "stiff": lambda: x + cbd.exp(7 * p - 8) * v,
        }
        v.derivative = -forces[kind]()
    return d


@pytest.mark.parametrize("kind", ["smooth", "ball", "friction", "relay", "sampled", "stiff"])
def test_each_lane_has_its_own_steps_and_gives_the_bits_of_its_single_run(kind, monkeypatch):
    monkeypatch.setattr(sweeps, "COMPILE_IN_LANES", 0)
    in_lanes = []
    gather = cbd.Sweep.gather
    monkeypatch.setattr(
        cbd.Sweep, "gather", lambda *x: in_lanes.extend(part.lanes for part in x[1]) or gather(*x)
    )
    d = switching(kind)
    values = np.linspace(0.5, 3, 40)
    runs = cbd.sweep(d, {"p": values}, until=6.2, dt=0.5)
    assert in_lanes[0] and all(in_lanes) == (kind != "stiff")
    for i, p in enumerate(values):
        single = cbd.simulate(d, until=6.2, dt=0.5, parameters={"p": p})
        assert runs["x"][i].tobytes() == single["x"].tobytes()
        assert runs.events.get((i,), []) == single.events


@pytest.mark.parametrize("final_only", [False, True])
@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("kind", ["ball", "sampled"])
def test_rows_at_chosen_times(kind, count, final_only, monkeypatch):
    monkeypatch.setattr(sweeps, "COMPILE_IN_LANES", 0)
    d = switching(kind)
    values = np.linspace(0.5, 3, count)
    times = [0.3, 1, 4.25]
    runs = cbd.sweep(d, {"p": values}, times=times, dt=0.5, final_only=final_only)
    rows = np.array(
        [cbd.simulate(d, times=times, dt=0.5, parameters={"p": p})["x"] for p in values]
    )
    assert runs["x"].tolist() == (rows[:, -1] if final_only else rows).tolist()
    assert runs.end.tolist() == [4.25] * count


@pytest.mark.parametrize("final_only", [False, True])
def test_members_that_leave_the_lanes_cost_only_their_own_strips(final_only, monkeypatch):
    monkeypatch.setattr(sweeps, "COMPILE_IN_LANES", 0)
    singles = []
    singly = sweeps.Job.singly
    monkeypatch.setattr(sweeps.Job, "singly", lambda *x: singles.extend(x[1]) or singly(*x))
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", 1))
    x.derivative = d.parameter("p", 0) * x * x
    d.event("half", x - 0.5)
    d.event("empty", x - 0.1, stop=True)
    values = np.linspace(-1, 0.1, 100)
    values[[20, 70]] = 2, -20  # one blows up, and one ends early
    runs = cbd.sweep(d, {"p": values}, until=2, dt=0.25, final_only=final_only)
    assert {20, 70} <= set(singles) and len(singles) <= 32
    assert list(runs.errors) == [(20,)]
    assert np.isnan(runs.final["x"][20])
    for i in set(range(100)) - {20}:
        single = cbd.simulate(d, until=2, dt=0.25, parameters={"p": values[i]})
        assert runs.last("x")[i] == runs.final["x"][i] == single["x"][-1]
        assert runs.end[i] == single.time[-1]
        assert runs.events.get((i,), []) == single.events
    assert final_only or np.isnan(runs["x"][70, 3:]).all()


def test_a_member_that_fails_keeps_its_earlier_times():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", 1))
    x.derivative = x * x
    runs = cbd.sweep(d, {"x": [0.25, 1]}, times=[0.5, 2])
    assert list(runs.errors) == [(1,)]
    np.testing.assert_allclose(runs["x"], [[1 / 3.5, 0.5], [2, np.nan]], rtol=1e-7)


def decay(method="euler"):
    d = cbd.Diagram("decay", method=method)
    x = d.integrator("x", 1)
    x.derivative = -d.parameter("k", 1) * x
    d.output("y", x)
    d.output("error", abs(x - cbd.exp(-d.time)))
    return d


def test_each_dt_has_its_own_rows(mode):
    rates = np.linspace(0.1, 1, 20)
    runs = cbd.sweep(decay(), {"dt": [0.5, 0.25], "k": rates}, until=1)
    np.testing.assert_array_equal(runs.time[0, 3], [0, 0.5, 1, np.nan, np.nan])
    np.testing.assert_array_equal(runs.time[1, 3], [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(runs.last("y"), [(1 - rates / 2) ** 2, (1 - rates / 4) ** 4])


def test_a_parameter_called_dt_is_the_one_that_is_swept():
    d = cbd.Diagram()
    d.output("y", d.parameter("dt", 0) + 10 * d.dt)
    assert cbd.sweep(d, {"dt": [-1, 2]}, steps=1).last("y").tolist() == [9, 12]


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_every_dt_is_a_time(bad):
    with pytest.raises(cbd.DiagramError, match="above 0"):
        cbd.sweep(decay(), {"dt": [1, bad]}, until=1)


def test_a_plot_of_the_error_against_dt_has_the_methods_order_as_its_slope(tmp_path):
    runs = cbd.sweep(decay("heun"), {"dt": [0.01, 0.1, 0.001]}, until=1)
    [line] = (ax := runs.plot("error", last=True, path=tmp_path / "error.png")).lines
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlabel()) == ("log", "log", "dt")
    assert np.diff(np.log10(line.get_ydata())) == pytest.approx([2, 2], abs=0.05)


def test_a_plot_has_a_panel_for_each_signal_and_names_each_run(tmp_path):
    runs = cbd.sweep(decay(), {"k": [1, 2], "dt": [0.5, 0.25]}, until=1)
    top, bottom = runs.plot(path=tmp_path / "runs.svg")
    assert (top.get_ylabel(), bottom.get_ylabel()) == ("y", "error")
    assert top.get_legend().get_texts()[3].get_text() == "k = 2, dt = 0.25"
    assert top.lines[3].get_xydata().tolist() == [[k / 4, 0.5**k] for k in range(5)]
    many = cbd.sweep(decay(), paired={"k": np.arange(30), "x": np.arange(30)}, steps=2)
    assert many.plot("y", path=tmp_path / "many.png").figure.axes[1].get_ylabel() == "k"
    assert len(many.plot("y", last=True, path=tmp_path / "many.png").lines) == 1


def test_the_command_varies_dt_and_plots(tmp_path, capsys):
    cbd.save(decay(), tmp_path / "d.json")
    command = ["sweep", str(tmp_path / "d.json"), "--until", "1", "--vary", "dt=0.5,0.25"]
    for more in [[], ["--curves"]]:
        assert main([*command, "--plot", str(tmp_path / "plot.svg"), *more]) == 0
        rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
        assert [float(row[2]) for row in rows] == pytest.approx([0.5**2, 0.75**4], rel=1e-5)
        assert ("last y" in (tmp_path / "plot.svg").read_text()) == (not more)
    (tmp_path / "u.csv").write_text("time,u\n0,1\n1,2\n")
    assert main([*command, "--inputs", str(tmp_path / "u.csv")]) == 1
    assert "other times for each dt" in capsys.readouterr().err


def test_a_member_that_fails_after_the_last_tick_is_reported(monkeypatch):
    monkeypatch.setattr(sweeps, "COMPILE_IN_LANES", 0)
    d = cbd.Diagram("blow-up")
    x = d.output("x", d.integrator("x", 1))
    x.derivative = x * x * d.parameter("k", 1) + 0 * d.noise("ticking")
    k = np.linspace(0.1, 0.9, 32)  # x has a pole at t = 1 / k
    result = cbd.sweep(d, {"k": k}, times=[1.5])
    assert [i for (i,) in result.errors] == np.flatnonzero(k > 1 / 1.5).tolist()


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_stops_lanes_in_the_middle_of_a_call(monkeypatch):
    monkeypatch.setattr(choice.Chooser, "steps_within", lambda *_: 10**6)
    monkeypatch.setattr(driver, "CHUNK_NUMBERS", 10**10)  # so one call would take hours
    monkeypatch.setattr(sweeps, "COMPILE_IN_LANES", 0)
    d = cbd.Diagram("pendulum")
    x, v = d.integrator("x", 1), d.integrator("v")
    x.derivative = v
    v.derivative = -d.parameter("k", 1) * cbd.sin(x)
    grid = {"k": np.linspace(1, 2, 4096)}
    cbd.sweep(d, grid, until=1, final_only=True)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        cbd.sweep(d, grid, until=10**7, dt=100, final_only=True)
