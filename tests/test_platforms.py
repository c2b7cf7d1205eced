"""What differs between laptops. `.ci/run` also runs this file as on ARM and as on Windows."""

import os
import pickle
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import cbd
from cbd import cli
from cbd.blocks.maths import FUNCTIONS
from cbd.formats.model import load_model
from cbd.models.scripts import run, train

ROOT = Path(__file__).parents[1]
# Each leaves spare lanes in a SIMD vector, alone or after whole vectors.
ODD_SIZES = [3, 5, 7, 11, 19]


def test_the_checkout_needs_no_links():
    """A default clone on Windows turns a link into a text file, and so may a ZIP."""
    paths = [*ROOT.glob("cbd/**/*"), *ROOT.glob("models/**/*"), *ROOT.glob("examples/**/*")]
    assert [path for path in paths if path.is_symlink()] == []


def test_an_estimator_is_unpickled_by_a_new_process(tmp_path):
    from cbd.models import SOM

    data = pickle.dumps(SOM(epochs=7))
    assert b"cbd.models.estimators" in data
    (tmp_path / "som").write_bytes(data)
    code = "import pickle, pathlib, sys; data = pathlib.Path(sys.argv[1]).read_bytes()\n"
    code += "print(pickle.loads(data).epochs, 'models' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "som"], cwd=ROOT)
    assert printed.split() == [b"7", b"False"]


# Spare lanes hold 0, of which each of these makes a NaN or an infinity.
FORMULAS = {
    "quotient": lambda a, b: a / b,
    "quotient of sums": lambda a, b: (a - b) / (a * b + b),
    "quotient of slices": lambda a, b: a[::-1] / b[::-1],
    "reciprocal": lambda a, b: 1 / b,
    "remainder": lambda a, b: a % b,
    "logarithm": lambda a, b: a * np.log(b),
    "root": lambda a, b: np.sqrt(b - 1) / np.tanh(a),
}
USES = {
    "itself": lambda y: y,
    "sum": lambda y: y.sum(),
    "min": lambda y: y.min(),
    "argmax": lambda y: y.argmax(),
    "dot": lambda y: y @ np.ones(y.shape),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_spare_lanes_reach_no_result(formula, use):
    d = cbd.Diagram()
    inputs = {}
    expected = {}
    for size in ODD_SIZES:
        a, b = np.random.default_rng(size).uniform(1, 2, (2, size))
        d.output(f"y{size}", use(formula(d.input(f"a{size}", size), d.input(f"b{size}", size))))
        inputs |= {f"a{size}": a, f"b{size}": b}
        expected[f"y{size}"] = use(formula(a, b))
    trace = cbd.simulate(d, 1, inputs=inputs, backend="native")
    for name, value in expected.items():
        np.testing.assert_allclose(trace[name][0], value, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("size", ODD_SIZES)
def test_dividing_arrays(size):
    d = cbd.Diagram()
    d.output("y", d.input("a", size) / d.input("b", size))
    ones = np.ones(size)
    trace = cbd.simulate(d, 1, inputs={"a": ones, "b": 4 * ones}, backend="native")
    assert (trace["y"] == 0.25).all()
    for hole in 1 - np.eye(size):  # 0 / 0 in a lane that is in use is still an error
        with pytest.raises(cbd.SimulationError, match="nan"):
            cbd.simulate(d, 1, inputs={"a": hole, "b": hole}, backend="native")


@pytest.mark.parametrize("size", [2, 16, *ODD_SIZES])
def test_extremes_pass_on_a_nan_from_any_lane(size):
    d = cbd.Diagram()
    x = d.input("x", size)
    extremes = cbd.stack([x.min(), x.max(), x.argmin(), x.argmax()]).named("extremes")
    rows = np.where(np.eye(size), np.nan, np.arange(size))
    trace = cbd.simulate(d, inputs={"x": rows}, record=extremes, backend="native")
    assert np.isnan(trace["extremes"]).all()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_native_code_calls_the_functions_that_python_does(name):
    """Windows has two C libraries, which differ in the last bit."""
    d = cbd.Diagram()
    ports = cbd.Math(name).ports
    y = d.add("y", cbd.Math(name), *map(d.input, ports))
    random = np.random.default_rng(0)
    inputs = {port: random.normal(size=3000) * np.geomspace(0.01, 100, 3000) for port in ports}
    expected = cbd.simulate(d, inputs=inputs, record=y, backend="python")["y"]
    found = cbd.simulate(d, inputs=inputs, record=y, backend="native")["y"]
    np.testing.assert_array_equal(found, expected)


def test_the_scripts_store_and_recall_a_hundred_large_patterns(tmp_path, monkeypatch, capsys):
    def script(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        with pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(str(ROOT / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    stored = random.choice([-1, 1], (100, 1024))
    probes = stored.copy()
    probes[:, random.choice(1024, 50, replace=False)] *= -1
    np.savetxt("stored.csv", stored, fmt="%d", delimiter=",")
    np.savetxt("probes.csv", probes, fmt="%d", delimiter=",")

    printed = script("train_nn.py", "autoassociator", "stored.csv", "-o", "memory")
    assert "Trained in native code." in printed
    printed = script("run_nn.py", "memory", "probes.csv", "-o", "recalled.csv")
    assert "100 of 100 reached a stored pattern, in native code." in printed
    recalled = np.loadtxt("recalled.csv", delimiter=",", skiprows=1, encoding="utf-8")
    assert (recalled[:, :1024] == stored).all()


@pytest.mark.parametrize("wildcard", ["*.csv", "[set]?.csv", "[set]*"])
def test_wildcards(wildcard, call):
    Path("[set]2.csv").write_text("1,-1,1,-1\n")
    Path("[set]1.csv").write_text("1,1,-1,-1\n")
    call(train, "autoassociator", wildcard, "-o", "m")
    assert load_model("m").arrays["stored"].tolist() == [[1, 1, -1, -1], [1, -1, 1, -1]]
    printed = call(run, "m", wildcard)
    assert "reached stored pattern 1" in printed and "reached stored pattern 2" in printed
    assert "is an input" in call(run, "m", wildcard, "-o", "[set]1.csv", status=1)
    assert "*.txt" in call(run, "m", "*.txt", status=1)


def test_a_wildcard_among_libraries(call):
    Path("broken.drawio").write_text("not a drawing")
    drawing = ROOT / "examples" / "course" / "pid.drawio"
    assert "broken.drawio" in call(cli, "check", drawing, "--library", "*.drawio", status=1)


def test_unknown_pixels_are_not_wildcards(call):
    call(train, "-o", "m")
    before = call(run, "m", "????"), call(run, "m", "1", "?", "1", "?")
    Path("four").write_text("a name of four letters")
    assert (call(run, "m", "????"), call(run, "m", "1", "?", "1", "?")) == before


def test_output_to_the_null_device(call):
    null = "NUL" if os.name == "nt" else os.devnull
    call(train, "-o", null)
    call(cli, "run", ROOT / "examples" / "course" / "pid.drawio", "--steps", 2, "-o", null)
    assert list(Path().iterdir()) == []
    call(train, "-o", "m")
    call(run, "m", "1,1,1,-1", "-o", null)
    assert list(Path().iterdir()) == [Path("m")]


@pytest.mark.parametrize(
    "system, machine, version, accepted, draws",
    [
        ("linux", "x86_64", "3.11", ["0.44", "0.45", "0.50"], True),
        ("win32", "AMD64", "3.14", ["0.44", "0.45", "0.50"], True),
        ("darwin", "arm64", "3.14", ["0.44", "0.45", "0.50"], True),
        ("darwin", "x86_64", "3.13", ["0.44", "0.45"], True),
        ("darwin", "x86_64", "3.14", [], True),
        ("win32", "ARM64", "3.11", [], False),
        ("win32", "ARM64", "3.12", ["0.44", "0.45", "0.50"], False),
    ],
)
def test_pip_is_not_asked_for_what_it_would_have_to_build(
    system, machine, version, accepted, draws
):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    laptop = {"sys_platform": system, "platform_machine": machine, "python_version": version}
    asked = [Requirement(line) for line in project["dependencies"]]
    asked = [x for x in asked if x.marker is None or x.marker.evaluate(laptop)]
    ranges = [x.specifier for x in asked if x.name == "llvmlite"]
    assert [v for versions in ranges for v in versions.filter(["0.44", "0.45", "0.50"])] == accepted
    assert any(x.name == "pygraphviz" for x in asked) == draws
