"""FMUs both ways: ours under FMPy, and any as a block."""

import copy
import pickle
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from test_drawio import constant, drawn, mxfile
from test_exports import DIAGRAMS, landing, needs

import cbd
from cbd import cli, course
from cbd.formats.exports.fmu import binary_paths
from cbd.formats.fmu import load_fmu

fmpy = pytest.importorskip("fmpy")
validation = pytest.importorskip("fmpy.validation")
build = pytest.importorskip("fmpy.build")
pytestmark = needs("cc")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def course_pid():
    d = cbd.Diagram("PID", method="euler")
    error = d.input("error")
    terms = [error, course.block("Integrator")(error, 0), course.block("Derivator")(error, 0)]
    gains = [d.parameter(name, 1) for name in ("Kp", "Ki", "Kd")]
    d.output("force", sum(gain * term for gain, term in zip(gains, terms, strict=True)))
    return d


def test_a_pid_in_a_loop_with_a_plant(tmp_path):
    """This master gets straight after it sets. The standard forbids that, but many do it."""
    whole = cbd.Diagram(method="euler")
    speed = whole.output("speed", whole.integrator("speed"))
    speed.derivative = (course_pid()(10 - speed, Kp=570, Ki=9, Kd=180) - 3 * speed**2) / 6000
    expected = cbd.simulate(whole, 300, dt=0.1)["speed"]

    cbd.export(course_pid(), tmp_path / "pid.fmu", dt=0.1)
    description = fmpy.read_model_description(tmp_path / "pid.fmu")
    places = {x.name: x.valueReference for x in description.modelVariables}
    unit = fmpy.instantiate_fmu(fmpy.extract(tmp_path / "pid.fmu", tmp_path / "unit"), description)
    unit.setupExperiment(startTime=0)
    unit.setReal([places[name] for name in ("Kp", "Ki", "Kd")], [570, 9, 180])
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    speeds = [0.0]
    for k in range(299):
        unit.setReal([places["error"]], [10 - speeds[-1]])
        [force] = unit.getReal([places["force"]])
        unit.doStep(k * 0.1, 0.1)
        speeds.append(speeds[-1] + 0.1 * ((force - 3 * speeds[-1] ** 2) / 6000))
    unit.terminate()
    unit.freeInstance()
    np.testing.assert_allclose(speeds, expected, rtol=1e-13)


@pytest.mark.parametrize("name", ["awkward", "landing", "mlp"])
def test_fmpy_finds_no_fault(name, tmp_path):
    cbd.export(DIAGRAMS[name](), tmp_path / "unit.fmu", dt=0.1)
    assert validation.validate_fmu(str(tmp_path / "unit.fmu")) == []


@pytest.mark.parametrize("dt", [0.1, None])
def test_an_fmu_between_ticks_and_at_its_end(dt, tmp_path):
    cbd.export(landing(), tmp_path / "ball.fmu", dt=dt)
    result = fmpy.simulate_fmu(str(tmp_path / "ball.fmu"), stop_time=5, output_interval=0.25)
    np.testing.assert_allclose(result["height"][:5], 10 - 9.81 / 2 * result["time"][:5] ** 2)
    assert result["time"][-1] == pytest.approx(cbd.simulate(landing(), until=5).time[-1])


def test_an_fmu_with_a_late_start_an_input_and_an_output_called_time(tmp_path):
    d = cbd.Diagram(method="euler")
    d.output("time", d.time * d.parameter("k", 1) + cbd.integral(d.input("u")))
    cbd.export(d, tmp_path / "unit.fmu", dt=0.5)
    inputs = np.array([(5, 2), (6, 2)], dtype=[("time", float), ("u", float)])
    result = fmpy.simulate_fmu(
        str(tmp_path / "unit.fmu"),
        start_time=5,
        stop_time=6,
        output_interval=0.5,
        start_values={"k": 10},
        input=inputs,
    )
    assert result.tolist() == [(5, 0), (5.5, 6), (6, 12)]


def started(path):
    """FMPy's instance, after its initialisation, and the value references."""
    description = fmpy.read_model_description(path)
    unit = fmpy.instantiate_fmu(fmpy.extract(path), description)
    unit.setupExperiment(startTime=0)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    return unit, {x.name: x.valueReference for x in description.modelVariables}


def three_kinds():
    d = cbd.Diagram(method="euler")
    u = d.input("u")
    area = d.output("area", cbd.integral(u, d.parameter("first", 0)))
    d.output("delayed", cbd.delay(u))
    d.output("direct", area + d.parameter("gain", 2) * u + d.input("v"))
    d.output("pid", u + area + cbd.derivator(u))
    return d


@pytest.mark.parametrize(("dt", "parts"), [(0.1, 1), (0.1, 3), (None, 1)])
def test_every_allowed_order_of_calls_gives_the_diagrams_numbers(dt, parts):
    """Gets may be repeated or left out, sets may be overruled, and the unit may be reset."""
    numbers = np.random.default_rng(0)
    u = numbers.normal(size=41)
    wanted = cbd.simulate(three_kinds(), dt=0.1, inputs={"u": u, "v": 0})
    cbd.export(three_kinds(), "unit.fmu", dt=dt)
    unit, places = started("unit.fmu")
    for _ in range(2):
        for k in range(40):
            unit.setReal([places["u"]], [99])
            unit.setReal([places["u"]], [u[k]])
            for i in range(parts):
                unit.doStep(0.1 * (k + i / parts), 0.1 / parts)
            for _ in range(numbers.integers(3)):
                area, delayed, direct, pid = unit.getReal([places[name] for name in wanted])
                assert (area, delayed) == approx((wanted["area"][k + 1], wanted["delayed"][k + 1]))
                assert direct == approx(area + 2 * u[k])
                assert pid == approx(wanted["pid"][k])
        unit.reset()
        unit.enterInitializationMode()
        unit.setReal([places["u"]], [5])
        assert unit.getReal([places["direct"]]) == [10]
        unit.exitInitializationMode()
    with pytest.raises(Exception, match="fmi2DoStep failed"):
        unit.doStep(0, 0.1)
        unit.doStep(0, 0.1)
    unit.freeInstance()


def test_with_no_dt_it_takes_the_masters_step():
    cbd.export(decay(), "unit.fmu")
    for step in 0.5, 0.01:
        result = fmpy.simulate_fmu("unit.fmu", stop_time=1, output_interval=step)
        assert result["y"][-1] == approx((1 - step) ** (1 / step))
    assert fmpy.simulate_fmu("unit.fmu", stop_time=1)["y"][-1] == approx(np.exp(-1), rel=0.01)


def driven(build, times, u, method="euler", dt=None):
    """The output at each time, under a master that gets, sets and steps."""
    d = cbd.Diagram(method=method)
    d.output("y", build(d.input("u")))
    cbd.export(d, "unit.fmu", dt=dt)
    unit, places = started("unit.fmu")
    outputs = unit.getReal([places["y"]])
    for time, step, value in zip(times, np.diff(times), u, strict=False):
        unit.setReal([places["u"]], [value])
        unit.doStep(time, step)
        outputs += unit.getReal([places["y"]])
    unit.freeInstance()
    return np.array(outputs)


@pytest.mark.parametrize("method", ["euler", "rk4", "auto"])
def test_with_no_dt_it_follows_uneven_steps(method, capsys):
    def build(u):
        count = u.diagram.delay("count", 0)
        count.next = count + 1
        return cbd.derivator(u) + cbd.integral(u) + count + u.diagram.time

    numbers = np.random.default_rng(1)
    steps = np.array([1e-7, 1, 1, *numbers.choice([0.01, 0.1, 0.3, 2], 30)])
    times = np.cumsum([0, *steps])
    u = np.sin(times[:-1])
    slope = [0, *np.diff(u) / steps[:-1]]
    area = np.cumsum([0, *u * steps])[:-1]
    wanted = slope + area + np.arange(len(u)) + times[:-1]
    assert driven(build, times, u, method)[1:] == approx(wanted)
    assert not capsys.readouterr().out


def by_hand(u):
    smooth = u.diagram.integrator("smooth")
    smooth.derivative = change = 100 * (u - smooth)
    return 3 * change


DERIVATIVES = {  # each is 3 s, filtered
    "pid": lambda u: cbd.pid(u, kp=0, kd=3),
    "limited": lambda u: cbd.pid(u, kp=0, kd=3, low=-4, high=4),
    "by hand": by_hand,
    "lag first": lambda u: cbd.pid(cbd.transfer_function(u, [200], [1, 200]), kp=0, kd=3),
    "lag last": lambda u: cbd.transfer_function(cbd.pid(u, kp=0, kd=3), [200], [1, 200]),
    "second order": lambda u: cbd.transfer_function(u, [3e4, 0], [1, 200, 1e4]),
    "delay": lambda u: 300 * (u - cbd.transport_delay(u, 0.01)),
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_a_filtered_derivative_of_a_ramp_is_its_slope_at_any_step(name, caplog, capsys):
    times = np.cumsum([0, *np.repeat([0.1, 0.002, 1, 0.03], 9)])
    assert driven(DERIVATIVES[name], times, times, "auto")[6:] == approx(3, rel=1e-4)
    assert not caplog.text + capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "method", "step", "dt"),
    [
        ("pid", "auto", 0.2, None),
        ("pid", "auto", 0.2, 0.03),
        ("pid", "auto", 0.1, 0.2),
        ("pid", "euler", 0.005, None),
        ("pid", "rk4", 0.005, None),
        ("by hand", "stiff", 0.2, None),
    ],
)
def test_a_jump_at_the_start_gives_its_true_impulse(name, method, step, dt):
    """The input is 2 from the start, so the area under 3 du/dt is 6."""
    times = np.arange(50) * step
    y = driven(lambda u: DERIVATIVES[name](u + 2), times, 0 * times, method, dt)
    assert y[0] == 0
    assert y.sum() * step == approx(6, rel=1e-4)


def test_a_derivator_keeps_its_area_in_steps_longer_than_dt():
    times = np.arange(9) / 2
    assert driven(cbd.derivator, times, 3 * times, dt=0.1)[2:] == approx(3)


@pytest.mark.parametrize("limit", [np.inf, 60])
def test_a_pid_fmu_controls_a_plant_fmu_as_scipy_says(limit):
    """FMPy is the master, and calls both units in the standard's order."""

    def slopes(t, x):
        position, speed, total, smooth = x
        error = 10 - position
        wanted = 16 * error + total + 10 * 100 * (error - smooth)
        force = np.clip(wanted, -limit, limit)
        windup = (force - wanted) / 16
        return [speed, (force - 5 * speed) / 10, error + windup, 100 * (error - smooth)]

    exact = solve_ivp(slopes, (0, 8), [0] * 4, "LSODA", dense_output=True, rtol=1e-9, atol=1e-9)
    controller = cbd.Diagram()
    error = 10 - controller.input("u")
    controller.output("y", cbd.pid(error, 16, 1, 10, low=-limit, high=limit))
    cbd.export(controller, "pid.fmu")
    trolley = cbd.Diagram()
    trolley.output("y", cbd.transfer_function(trolley.input("u"), [1], [10, 5, 0]))
    cbd.export(trolley, "trolley.fmu")

    for step in 0.1, 0.01:
        units = [started("pid.fmu")[0], started("trolley.fmu")[0]]
        for time in np.arange(0, 8, step):
            force, position = (unit.getReal([0]) for unit in units)
            # The lag is of first order: about a step and a half, at a speed of up to 10.
            assert position[0] == approx(exact.sol(time)[0], abs=16 * step)
            for unit, value in zip(units, [position, force], strict=True):
                unit.setReal([1], value)
                unit.doStep(time, step)
        for unit in units:
            unit.freeInstance()


def test_a_plant_shows_its_speed_at_the_end_and_its_mean_acceleration():
    d = cbd.Diagram()
    speed = d.output("speed", d.integrator("speed", [0, 1]))
    speed.derivative = d.output("acceleration", d.input("force") + 4 - 2 * speed)
    d.output("acceleration area", speed[0])  # the name that the export would like to use
    cbd.export(d, "unit.fmu")
    assert validation.validate_fmu("unit.fmu") == []
    rows = np.array(fmpy.simulate_fmu("unit.fmu", stop_time=2, output_interval=0.25).tolist())
    speeds = 2 - np.exp(-2 * rows[:, :1]) * [2, 1]
    assert rows[:, [1, 2, 5]] == approx(speeds[:, [0, 1, 0]], rel=1e-5)
    assert rows[:, 3:5] == approx(np.vstack([[4, 2], np.diff(speeds, axis=0) / 0.25]), rel=1e-4)


@pytest.mark.parametrize(
    "build", [lambda u: cbd.sample_and_hold(u.diagram.time, 2), lambda u: slow_delay(u.diagram)]
)
def test_a_block_with_a_period_needs_a_dt(build):
    times = np.arange(20) * 0.3
    with pytest.raises(cbd.DiagramError, match=r"needs a fixed step.*--dt"):
        driven(build, times, times)
    assert driven(build, times, times, dt=1) == approx(times // 2 * 2)


def slow_delay(d):
    y = d.delay("y", 0, period=2)
    y.next = y + 2
    return y


@pytest.mark.parametrize(
    ("build", "dt", "words"),
    [
        (cbd.derivator, 0.1, "longer than the FMU's dt"),
        (lambda u: u + u.diagram.dt, None, "taken to be 1"),
    ],
)
def test_steps_that_do_not_suit_it_get_one_warning(build, dt, words, capsys):
    driven(build, [0, 0.1, 0.5, 0.9], [0, 0, 0], dt=dt)
    assert capsys.readouterr().out.count(words) == 1


def test_a_spike_that_is_shown_at_the_start_gets_a_warning(capsys):
    def build(u):
        return u + 1 - cbd.transfer_function(u + 1, [100], [1, 100])

    driven(build, [0, 0.001, 0.5], [0, 0], "auto")
    assert not capsys.readouterr().out
    driven(build, [0, 0.5, 1], [0, 0], "auto")
    assert capsys.readouterr().out.count("shorter first step") == 1


def test_an_input_that_is_not_yet_set_cannot_end_the_run():
    d = cbd.Diagram(method="euler")
    d.output("y", d.time)
    d.event("rests", cbd.derivator(d.input("u"), 1) - 0.5, "falling", stop=True)
    cbd.export(d, "unit.fmu", dt=0.5)
    ramp = np.array([(0, 0), (2, 2), (9, 2)], dtype=[("time", float), ("u", float)])
    result = fmpy.simulate_fmu("unit.fmu", stop_time=9, output_interval=0.5, input=ramp)
    assert result["time"][-1] == 2.5


def test_it_declares_its_true_dependencies():
    cbd.export(three_kinds(), "unit.fmu", binary=False)
    description = fmpy.read_model_description("unit.fmu")

    def listed(unknowns):
        return [" ".join(x.name for x in unknown.dependencies) for unknown in unknowns]

    assert listed(description.outputs) == ["", "", "u v", "u"]
    assert listed(description.initialUnknowns) == ["first", "", "u v first gain", "u first"]


@needs("cmake")
def test_its_sources_build_against_the_standards_header(capfd):
    cbd.export(decay(), "unit.fmu", binary=False)
    assert validation.validate_fmu("unit.fmu") == []
    folder = fmpy.extract("unit.fmu")
    build.build_platform_binary(folder, Path(tempfile.mkdtemp()), all_warnings=True)
    assert "warning:" not in capfd.readouterr().err
    assert fmpy.simulate_fmu(folder, stop_time=1, output_interval=0.5)["y"][-1] == 0.25


def test_with_no_compiler_it_holds_only_sources(monkeypatch, caplog):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    assert cli.main(["export", saved(decay()), "-o", "quiet.fmu", "--no-binary"]) == 0
    assert not caplog.text
    cbd.export(decay(), "unit.fmu")
    assert "Install gcc" in caplog.text
    assert files_of("unit.fmu").keys() == {"modelDescription.xml", "sources/unit.c"}
    with pytest.raises(cbd.DataError, match=r"unit.fmu has no binary .* Install gcc"):
        cbd.simulate(cbd.load("unit.fmu"), 1, inputs={"u": 0})


@pytest.mark.parametrize(
    ("system", "machine", "paths"),
    [
        ("win32", "AMD64", ["win64/m.dll"]),
        ("darwin", "x86_64", ["darwin64/m.dylib"]),
        ("darwin", "arm64", ["darwin64/m.dylib", "aarch64-darwin/m.dylib"]),
        ("linux", "x86_64", ["linux64/m.so"]),
    ],
)
def test_the_platforms_folder(system, machine, paths, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr("platform.machine", lambda: machine)
        found = binary_paths("m")
    assert found == [f"binaries/{path}" for path in paths]


# An FMU as a block.


def decay():
    d = cbd.Diagram("decay", method="euler")
    x = d.output("y", d.integrator("x", 1))
    x.derivative = d.input("u") - d.parameter("rate", 1) * x
    return d


def saved(d):
    cbd.save(d, "d.json")
    return "d.json"


def files_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    path = tmp_path_factory.mktemp("fmu") / "plant.fmu"
    cbd.export(decay(), path)
    return path


@pytest.mark.parametrize("method", ["euler", "rk4", "auto"])
def test_it_closes_a_loop_and_each_run_starts_afresh(plant, method, backend):
    d = cbd.Diagram(method=method)
    y = d.output("y", d.add("plant", cbd.load(plant)))
    d.connect(y / 2, "plant")
    d.output("area", cbd.integral(y))
    for _ in range(2):
        trace = cbd.simulate(d, 3, dt=0.5, backend=backend)
        assert trace["y"].tolist() == [1, 0.75, 0.5625]
        assert trace["area"] == approx([0, 0.5, 0.875])
    assert not list(Path("temporary").iterdir())


def test_its_parameters_are_set_swept_and_tuned(plant):
    d = pickle.loads(pickle.dumps(cbd.load(plant)))
    runs = cbd.sweep(d, {"rate": np.arange(20) / 20}, steps=3, inputs={"u": 0}, final_only=True)
    assert runs["y"] == approx((1 - np.arange(20) / 20) ** 2)
    ours, theirs = cbd.Simulation(d, dt=0.5), cbd.Simulation(decay(), dt=0.5)
    for rate in 1, 0.5, 0.5, 3, 1:
        assert ours.step({"u": 0}, {"rate": rate}) == theirs.step({"u": 0}, {"rate": rate})
    with pytest.raises(cbd.DiagramError, match=r"plant.fmu is running"):
        copy.copy(ours)
    ours.reset()
    assert not list(Path("temporary").iterdir())


def test_its_end_and_its_failure_keep_the_trace(plant):
    cbd.export(landing(), "ball.fmu", dt=0.1)
    end = cbd.simulate(landing(), until=5).time[-1]
    with pytest.raises(cbd.SimulationError, match=f"ended its run at t = {str(end)[:5]}") as caught:
        cbd.simulate(cbd.load("ball.fmu"), until=5, dt=0.1)
    assert caught.value.trace.time[-1] == approx(end // 0.1 * 0.1)
    with pytest.raises(cbd.SimulationError, match=r"plant.fmu reported an error") as caught:
        cbd.simulate(cbd.load(plant), 9, inputs={"u": 0}, parameters={"rate": -1e200})
    assert caught.value.trace["y"].tolist() == [1, 1e200]
    assert not list(Path("temporary").iterdir())


def test_a_missing_or_unfit_binary_is_built(plant):
    files = files_of(plant)
    unfit = {name: b"?" if name.startswith("binaries") else x for name, x in files.items()}
    missing = {name.replace("binaries/", "binaries/x"): x for name, x in files.items()}
    for variant in unfit, missing:
        d = cbd.load(zipped("unit.fmu", variant))
        assert cbd.simulate(d, 2, dt=0.5, inputs={"u": 0})["y"].tolist() == [1, 0.5]
    assert Path("unit.fmu").exists()  # FMPy had left the working directory


def test_a_compiler_in_a_folder_with_a_blank(monkeypatch):
    Path("my tools").symlink_to(Path(shutil.which("cc")).parent)
    monkeypatch.setenv("CC", str(Path("my tools/cc").absolute()))
    cbd.export(decay(), "unit.fmu")
    assert any(name.startswith("binaries/") for name in files_of("unit.fmu"))


def test_fmus_are_run_and_marked_with_a_table_of_inputs(plant):
    Path("u.csv").write_text("u\n3\n0\n0\n")
    table = ["--inputs", "u.csv", "--dt", "0.5", "-o", "out.csv"]
    assert cli.main(["run", str(plant), *table]) == 0
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 1].tolist() == [1, 2, 1]
    cbd.export(decay(), "mine.fmu", binary=False)
    assert cli.main(["mark", str(plant), "mine.fmu", "--run-code", *table]) == 0
    assert "mine.fmu,right" in Path("out.csv").read_text()


def test_sources_are_compiled_once_for_a_whole_class(monkeypatch):
    cbd.export(decay(), "once.fmu", binary=False)
    parts = {"c": constant("3"), "p": ("FMUBlock", {"fmu_path": '"once.fmu"'})}
    Path("loop.drawio").write_text(mxfile(drawn("Loop", "c.OUT1>p.IN1 p.OUT1>.y", parts)))
    cbd.simulate(cbd.load("once.fmu"), 1, inputs={"u": 0})
    monkeypatch.setenv("CC", "no-such-compiler")
    line = "mark loop.drawio loop.drawio --library once.fmu --steps 3 -o marks.csv"
    assert cli.main(line.split()) == 0
    assert "loop.drawio,right" in Path("marks.csv").read_text()


def test_unusable_files_say_why(plant):
    xml = files_of(plant)["modelDescription.xml"]
    name = "modelDescription.xml"
    for files, words in [
        ({"a.txt": ""}, "no modelDescription.xml"),
        ({name: xml[:200]}, "cannot be used as an FMU"),
        ({name: xml.replace(b"CoSimulation", b"ModelExchange")}, "for co-simulation"),
        ({name: xml.replace(b'Identifier="', b'Identifier="../')}, "no name in C"),
        ({name: xml, "binaries/win32/plant.dll": ""}, r"\(only for win32\), nor any sources"),
        ({name: xml, "sources/plant.c": "?"}, "building one failed"),
    ]:
        with pytest.raises(cbd.DataError, match=words):
            cbd.simulate(cbd.load(zipped("unit.fmu", files)), 1, inputs={"u": 0})
    damaged = Path(zipped("unit.fmu", files_of(plant) | {"resources/a": "intact"}))
    damaged.write_bytes(damaged.read_bytes().replace(b"intact", b"broken"))
    with pytest.raises(cbd.DataError, match=r"is damaged.*Bad CRC"):
        cbd.simulate(cbd.load(damaged), 1, inputs={"u": 0})
    assert not list(Path("temporary").iterdir())
    with pytest.raises(cbd.DataError, match=r'no variable "z".*"y"'):
        load_fmu(plant, outputs=["z"])
    with pytest.raises(cbd.DataError):  # only its suffix makes a file an FMU
        cbd.load(zipped("unit.model", files_of(plant)))


FMI3_DESCRIPTION = """<fmiModelDescription fmiVersion="3.0" modelName="m" instantiationToken="t">
<CoSimulation modelIdentifier="m"/>
<ModelVariables>
  <Float64 name="time" valueReference="0" causality="independent"/>
  <Float64 name="u" valueReference="1" causality="input" start="1 2"><Dimension start="2"/>
  </Float64>
  <Float64 name="x" valueReference="2" causality="output" initial="exact" start="0 0">
    <Dimension start="2"/><Alias name="sums"/></Float64>
  <Int32 name="n" valueReference="3" causality="parameter" variability="fixed" start="1"/>
  <Boolean name="on" valueReference="4" causality="input" start="true"/>
  <String name="label" valueReference="5" causality="input"><Start value="a"/></String>
</ModelVariables>
<ModelStructure><Output valueReference="2"/></ModelStructure>
</fmiModelDescription>"""
FMI3_BUILD = """<fmiBuildDescription fmiVersion="3.0"><BuildConfiguration modelIdentifier="m">
<SourceFileSet><SourceFile name="m.c"/><PreprocessorDefinition name="FIRST" value="1"/>
</SourceFileSet></BuildConfiguration></fmiBuildDescription>"""
FMI3_SOURCE = """
static double real[3][2]; /* global, as in many an FMU */
static int n = FIRST;
static _Bool on;
#define ACCESS(f, type, what) int f(void *m, int *r, long k, type *v, long c) { what; return 0; }
ACCESS(fmi3SetFloat64, double, real[*r][0] = v[0]; real[*r][1] = v[1])
ACCESS(fmi3GetFloat64, double, v[0] = real[*r][0]; v[c - 1] = real[*r][1])
ACCESS(fmi3SetInt32, int, n = *v)
ACCESS(fmi3SetBoolean, _Bool, on = *v)
void *fmi3InstantiateCoSimulation() { return real; }
int fmi3DoStep(void *m, double t, double h)
{
    for (int i = 0; i < 2; i++) real[2][i] += on * n * h * real[1][i];
    return 0;
}
"""


def test_fmi_3_with_arrays_integers_and_booleans():
    functions = [x for x in vars(fmpy.fmi3._FMU3) | vars(fmpy.fmi3.FMU3Slave) if x[:4] == "fmi3"]
    rest = [f"int {name}() {{ return 0; }}\n" for name in functions if name not in FMI3_SOURCE]
    files = {
        "modelDescription.xml": FMI3_DESCRIPTION,
        "sources/buildDescription.xml": FMI3_BUILD,
        "sources/m.c": FMI3_SOURCE + "".join(rest),
    }
    d = cbd.load(zipped("m.fmu", files))
    assert ([*d.inputs], [*d.outputs], [*d.parameters]) == (["u", "on"], ["x"], ["n", "x.start"])
    inputs = {"u": [2, 4], "on": [1, 0, 1, 1]}
    running = cbd.Simulation(d, dt=0.5, parameters={"n": 3, "x.start": [1, 1]})
    assert running.run(inputs=inputs)["x"].tolist() == [[1, 1], [4, 7], [4, 7], [7, 13]]
    assert cbd.simulate(d, inputs=inputs)["x"][-1].tolist() == [4, 8]
    with pytest.raises(cbd.SimulationError, match='cannot change "n" during a run'):
        running.run(inputs=inputs, parameters={"n": 2})
    with pytest.raises(cbd.SimulationError, match=r'"n" of m.fmu takes whole numbers .* not 0.5'):
        cbd.simulate(d, inputs=inputs, parameters={"n": 0.5})


def test_a_drawing_runs_only_an_fmu_that_the_user_names(plant, capsys):
    parts = {"c": constant("3"), "p": ("FMUBlock", {"fmu_path": r'"C:\\Ann\\Plant.fmu"'})}
    Path("loop.drawio").write_text(mxfile(drawn("Loop", "c.OUT1>p.IN1 p.OUT1>.y", parts)))
    Path("Plant.fmu").write_bytes(plant.read_bytes())
    words = ["run", "loop.drawio", "--steps", "3", "--dt", "0.5", "-o", "y.csv"]
    assert cli.main(words) != 0
    assert '"Plant.fmu" runs only if you name it too' in capsys.readouterr().err
    Path("Plant.fmu").write_text("The user's file is the one that runs.")
    assert cli.main([*words, "--library", str(plant)]) == 0
    assert np.loadtxt("y.csv", delimiter=",", skiprows=1)[:, 1].tolist() == [1, 2, 2.5]


def test_the_example():
    path = Path(__file__).parents[1] / "examples" / "course" / "cosimulation.py"
    names = runpy.run_path(str(path))

    def controller(position):
        return cbd.delay(names["pid"](cbd.sample_and_hold(position)), initial=160)

    lagged = names["closed_loop"](controller, names["trolley"])
    wanted = cbd.simulate(lagged, until=12, dt=0.1)["position"]
    assert cbd.simulate(names["two_fmus"], until=12, dt=0.1)["position"] == approx(wanted, 1e-5)
