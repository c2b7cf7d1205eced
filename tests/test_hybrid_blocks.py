"""Limits, modes, stops, play, dead time and filters, in each tool that takes a diagram."""

import runpy
import subprocess
from functools import cache

import numpy as np
import pytest
from browsers import drawings_in
from pytest import approx
from test_drawing import Picture
from test_equations import lines_of
from test_events import ball
from test_exports import compiled, needs

import cbd
from cbd.cli import main
from cbd.drawing import to_dot, to_html
from cbd.drawing.symbols.marks import MINUS

STEPS = 30
DT = 0.1
VALUES = [0.3, 0.5, 0.9]  # of the parameter p, whose default is the second


def limited(d, u, p):
    x = d.integrator("x", low=-0.2, high=p)
    x.derivative = u
    return x


def mode(d, u, p):
    x = d.integrator("x")
    x.derivative = way = d.mode("way", 1)
    d.event("top", x - p + 0.03, "rising", reset={way: -1})
    d.event("bottom", x, "falling", reset={way: 1})
    return x


BLOCKS = {
    "limited": limited,
    "mode": mode,
    "motion": lambda d, u, p: cbd.motion(u - 9, 1, low=0, high=2, restitution=p)[0],
    "backlash": lambda d, u, p: cbd.backlash(u, p),
    "transport_delay": lambda d, u, p: cbd.transport_delay(u, p, initial=2),
    "period": lambda d, u, p: cbd.transfer_function(u, [1], [1, -p], period=0.3),
    "coefficients": lambda d, u, p: cbd.state_space(u, [[0, 1], [-p, -u * u]], [0, 1], [1, 0]),
}
EACH = pytest.mark.parametrize("name", BLOCKS)


def around(build, source=lambda d: cbd.sin(3 * d.time)):
    d = cbd.Diagram("model")
    d.output("y", build(d, source(d), d.parameter("p", VALUES[1])))
    return d


@cache
def model(name):
    return around(BLOCKS[name])


def run(d, backend="python", **settings):
    return cbd.simulate(d, STEPS, dt=DT, backend=backend, **settings)


@cache
def wanted(name):
    return run(model(name))["y"]


def listed(events):
    return [(event.name, event.time, repr(event.states)) for event in events]


@EACH
@pytest.mark.parametrize(
    "length", [{"steps": STEPS}, {"times": [0.05, 0.33, 1, 2.22]}], ids=["ticks", "times"]
)
def test_a_sweep_has_the_bits_of_single_runs(name, length):
    """With enough members to run in lanes, where the diagram allows."""
    settings = {"dt": DT, "backend": "native", **length}
    runs = cbd.sweep(model(name), {"p": VALUES * 11}, **settings)
    assert len({y.tobytes() for y in runs["y"]}) == len(VALUES)
    for i, p in enumerate(VALUES):
        alone = cbd.simulate(model(name), parameters={"p": p}, **settings)
        assert runs["y"][i].tobytes() == alone["y"].tobytes()
        assert listed(runs.events.get((i,), [])) == listed(alone.events)


@EACH
def test_json_keeps_the_bits_and_the_picture(name, tmp_path):
    cbd.save(model(name), tmp_path / "d.json")
    again = cbd.load(tmp_path / "d.json")
    assert run(again)["y"].tobytes() == wanted(name).tobytes()
    assert cbd.drawing.to_svg(again) == cbd.drawing.to_svg(model(name))


@pytest.mark.parametrize("name", [name for name in BLOCKS if name != "period"])  # it has no solver
def test_a_rewritten_diagram_runs_and_is_drawn_but_not_saved(name, tmp_path):
    d = cbd.rewritten(model(name), dt=DT)
    assert run(d)["y"].tobytes() == wanted(name).tobytes()
    assert {"stepper", "controller"} <= set(Picture(d).texts)
    with pytest.raises(cbd.DiagramError, match=r"part of a solver.*before cbd\.rewritten"):
        cbd.save(d, tmp_path / "d.json")


def test_a_solver_is_drawn_as_an_outline():
    d = cbd.rewritten(ball())
    texts = Picture(d).texts
    assert {"stepper", "controller", "locator", "switches", "events"} <= set(texts)
    assert "step (repeats while its test holds)" in texts
    assert "runs if its test holds" in Picture(d, open=["(solver)/held values"]).texts
    assert len(texts) < 70
    assert "test: u > 0" in Picture(d, open=["(solver)/advance/step/variables"]).texts


WORDS = {
    "limited": ["1/s", "limited", "low", "high", f"{MINUS}0.2"],
    "mode": ["mode", "initial 1, set by events"],
    "motion": ["motion", "position", "speed", "restitution", "high = 2"],
    "backlash": ["backlash", "width"],
    "transport_delay": [f"u(t {MINUS} delay)", "delay", "initial = 2"],
    "period": ["denominator[1]", "denominator[0] = 1", "period = 0.3"],
    "coefficients": ["A[1][0]", "A[1][1]", "state space"],
}


@EACH
def test_drawings(name):
    d = model(name)
    trace = run(d, record=True)
    picture = Picture(d, values=trace)
    parts = {part for text in picture.texts for part in [text, *text.split(", ")]}
    assert set(WORDS[name]) <= parts
    assert picture.value(d["y"]) == approx([wanted(name)[-1]], rel=1e-3)
    assert WORDS[name][0] in to_dot(d, trace)
    assert WORDS[name][0] in drawings_in(to_html(d, trace))


EQUATIONS = {
    "limited": r"\text{ within } -0.2 \le x(t) \le p, x(0) = 0",
    "mode": r"bottom \text{ occurs when } x(t) \text{ falls through } 0: \quad way(t) \leftarrow 1",
    "motion": r"\frac{d}{dt} motion.out1(t) = motion.out2(t) \text{ within } 0 \le",
    "backlash": r"= backlash(t) \text{ at the last tick, switch or event}",
    "transport_delay": r"2 & \text{if } t < p \\ \operatorname{sin}\left(3 \cdot \left(t - p",
    "period": r"\frac{0.3}{\Delta t}",
    "coefficients": r"\frac{d}{dt} state\_space.x(t) = ",
}


@EACH
def test_equations(name):
    lines = lines_of(model(name), "continuous")
    assert any(EQUATIONS[name] in ", ".join(line) for line in lines)


def test_the_equation_of_a_mode():
    line = [r"way(t) \text{ changes only at events}", "way(0) = 1"]
    assert line in lines_of(model("mode"), "continuous")


@needs("pdflatex")
def test_the_equations_compile(tmp_path):
    d = cbd.Diagram()
    for name in BLOCKS:
        d.output(f"{name} out", d.add(name, model(name)))
    cbd.export(d, tmp_path / "d.tex")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "d.tex"]
    subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)


def test_the_equations_of_a_solver_say_how_its_loops_end(tmp_path):
    cbd.export(cbd.rewritten(ball()), tmp_path / "d.tex")
    assert "step (a loop that runs while going: is above 0," in (tmp_path / "d.tex").read_text()


@EACH
def test_python(name, tmp_path):
    cbd.export(model(name), tmp_path / "model.py", dt=DT)
    exported = runpy.run_path(tmp_path / "model.py")["Model"]()
    assert [exported.step()["y"] for _ in range(STEPS)] == approx(wanted(name), abs=1e-12)


@EACH
@needs("cc")
def test_c(name, tmp_path):
    printed = subprocess.check_output(
        [compiled(model(name), tmp_path, "-DCBD_MAIN", "-O0"), str(STEPS)], text=True
    )
    rows = np.loadtxt(printed.splitlines(), delimiter=",", skiprows=1)
    assert rows[:, 1] == approx(wanted(name), abs=1e-12)


@EACH
@needs("cc")
def test_fmu(name, tmp_path):
    fmpy = pytest.importorskip("fmpy")
    cbd.export(model(name), tmp_path / "d.fmu", dt=DT)
    result = fmpy.simulate_fmu(
        str(tmp_path / "d.fmu"),
        stop_time=(STEPS - 1) * DT,
        output_interval=DT / 2,
        start_values={"p": 0.9},
    )
    assert result["y"][::2] == approx(run(model(name), parameters={"p": 0.9})["y"], abs=1e-7)


@EACH
def test_check(name, tmp_path, capsys):
    cbd.save(model(name), tmp_path / "d.json")
    assert main(["check", str(tmp_path / "d.json"), "--dt", str(DT)]) == 0
    assert str(cbd.schedule(model(name))) in capsys.readouterr().out


def driven(name):
    return around(BLOCKS[name], source=lambda d: d.input("u"))


@pytest.mark.parametrize(
    "name, u, y",
    [
        ("limited", 1, 0.5),
        ("limited", -1, -0.2),
        ("motion", 1, 0),
        ("motion", 10, 2),
        ("period", 3, 6),
        ("coefficients", 3, 6),
    ],
)
def test_a_steady_state_stays(name, u, y):
    d = driven(name)
    state = cbd.steady_state(d, {"u": u}, dt=DT)
    trace = run(d, inputs={"u": u}, initial=state)
    assert trace["y"] == approx(np.full(STEPS, y))
    assert {name: trace.final[name] for name in state} == {k: approx(x) for k, x in state.items()}
    assert state.get("motion/speed", 0) == 0


@pytest.mark.parametrize(
    "name, A, B",
    [
        ("limited", [[0]], [[1]]),
        ("mode", [[0]], [[0]]),
        ("motion", [[0, 1], [0, 0]], [[0], [1]]),
        ("coefficients", [[0, 1], [-0.5, -9]], [[0], [1]]),
    ],
)
def test_linearising_away_from_limits(name, A, B):
    linear = cbd.linearise(driven(name), inputs={"u": 3})
    assert linear.A.tolist() == A
    assert linear.B.tolist() == B


@pytest.mark.parametrize(
    "tool, name, message",
    [
        (cbd.linearise, "backlash", '"backlash" .* holds its signal'),
        (cbd.linearise, "transport_delay", '"transport_delay" .* remembers more'),
        (cbd.linearise, "period", '"transfer_function" .* counts ticks'),
        (cbd.steady_state, "transport_delay", '"transport_delay" .* remembers more'),
        (cbd.steady_state, "mode", '"x" still changes by 1'),
    ],
)
def test_what_has_no_answer_is_refused_by_name(tool, name, message):
    with pytest.raises((cbd.DiagramError, cbd.SimulationError), match=message):
        tool(driven(name), dt=DT)


@pytest.mark.parametrize("method", ["auto", "rk4"])
def test_a_body_lifts_off_when_a_smooth_force_turns(method):
    """The force A sin t - 5 first points up at T = arcsin(5 / A). Integrate it twice from there."""
    d = cbd.Diagram()
    floor = d.parameter("floor", 0)
    force = d.parameter("A", 12) * cbd.sin(d.time) - 5
    d.output("x", cbd.motion(force, floor, low=floor)[0] - floor)
    A = np.linspace(6, 20, 20)
    runs = cbd.sweep(d, {"floor": [0, 3], "A": A}, until=2, dt=0.02, method=method, final_only=True)
    T = np.arcsin(5 / A)
    height = A * (np.cos(T) * (2 - T) + np.sin(T) - np.sin(2)) - 5 * (2 - T) ** 2 / 2
    assert not runs.errors
    assert runs["x"] == approx(np.array([height, height]), abs=1e-6)
