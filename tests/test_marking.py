"""`cbd mark`."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest

import cbd
from cbd import cli, course
from cbd.cli.marking.comparing import Answer
from cbd.cli.marking.forbidding import forbidden_blocks

PID = (Path(__file__).parents[1] / "examples" / "course" / "pid.drawio").read_text("utf-8")
RAMP = """
import cbd

d = cbd.Diagram("ramp")
d.output("y", {slope} * d.time)
"""


@pytest.fixture
def mark(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def mark(line, status=0):
        assert cli.main(["mark", *line.split(), "-o", "marks.csv"]) == status
        if status:
            return capsys.readouterr().err
        with Path("marks.csv").open(encoding="utf-8", newline="") as stream:
            return {Path(row["file"]).stem: row for row in csv.DictReader(stream)}

    return mark


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    Path(path).write_text(text, "utf-8")


def save(path, method="euler", **outputs):
    d = cbd.Diagram("model", method=method)
    for name, build in outputs.items():
        d.output(name, build(d))
    cbd.save(d, path)


def verdicts(rows):
    return {name: row["verdict"] for name, row in rows.items()}


def test_a_class_of_drawings(mark):
    write("reference.drawio", PID)
    write("in/ann/right.drawio", PID)
    write("in/gain.drawio", PID.replace('Ki="2"', 'Ki="7"'))
    write("in/wire.drawio", PID.replace(" target=", " lost=", 1))
    write("in/cut.drawio", PID[:1000])
    write("in/empty.drawio", "")
    write("in/report.pdf", "")
    write("in/__MACOSX/._right.drawio", "")
    rows = mark("reference.drawio in --until 1 --dt 0.01")
    assert verdicts(rows) == {
        "right": "right", "cut": "faulty", "empty": "faulty", "gain": "wrong", "wire": "faulty",
    }  # fmt: skip
    assert "is not connected" in rows["wire"]["detail"]
    # The integral first shows in the force at step 1, and so in the speed at step 2.
    assert (rows["gain"]["output"], rows["gain"]["time"]) == ("speed", "0.02")
    assert float(rows["gain"]["found"]) - float(rows["gain"]["expected"]) == pytest.approx(5e-4)
    assert verdicts(mark("reference.drawio in/ga*.drawio --steps 9 --set Ki=3")) == {
        "gain": "right"
    }


def test_outputs_are_matched_by_name_and_the_earliest_difference_is_given(mark):
    save("reference.json", a=lambda d: d.time, b=lambda d: d.time * [1, 2])
    save("in/case.json", B=lambda d: d.time * [1, 2], A=lambda d: d.time, more=lambda d: d.dt)
    save(
        "in/both.json",
        a=lambda d: cbd.minimum(d.time, 5),
        b=lambda d: cbd.minimum(d.time * [1, 2], 5),
    )
    save("in/lacking.json", a=lambda d: d.time)
    save("in/shape.json", a=lambda d: d.time, b=lambda d: d.time)
    save("in/infinite.json", a=lambda d: 1 / (3 - d.time), b=lambda d: d.time * [1, 2])
    rows = mark("reference.json in --steps 9")
    assert rows["case"]["verdict"] == "right"
    assert list(rows["both"].values())[1:6] == ["wrong", "b[1]", "3", "6", "5"]
    assert 'no output "b"' in rows["lacking"]["detail"]
    assert "has shape ()" in rows["shape"]["detail"]
    assert rows["infinite"]["verdict"] == "failed"
    assert "step 3" in rows["infinite"]["detail"]


def test_every_file_runs_with_the_references_method_inputs_and_stop(mark):
    def lag(d):
        x = d.integrator("x", 0)
        x.derivative = d.input("u") - x
        (d.time > 2).named("done")
        return x

    save("reference.json", "rk4", y=lag)
    save("in/euler.json", "euler", any_name=lag)
    write("u.csv", "u\n1\n2\n0\n5\n5\n5\n")
    assert verdicts(mark("reference.json in --inputs u.csv --stop done")) == {"euler": "right"}


def test_a_run_that_stops_early_is_wrong(mark):
    for file, end in ("reference.json", 5), ("in/early.json", 3):
        save(file, y=lambda d, end=end: d.time + 0 * (d.time >= end).named("done"))
    detail = mark("reference.json in --steps 9 --stop done")["early"]["detail"]
    assert detail == "it ends at t = 3, and should end at 5."


def differs(expected, found, absolute=None):
    d = cbd.Diagram()
    d.output("y", d.input("u"))
    traces = [cbd.simulate(d, inputs={"u": np.array(u, float)}) for u in (expected, found)]
    difference = Answer(traces[0], 1e-6, absolute).first_difference(traces[1])
    return difference and difference.time


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_the_tolerance_follows_the_size_so_far(unit):
    assert differs([unit, 0, -unit], [unit, 1e-9 * unit, -unit]) is None
    assert differs([unit, 0, -unit], [unit, 1e-4 * unit, -unit]) == 1
    assert differs([unit, 2 * unit, 1e9 * unit], [unit, 3 * unit, 1e9 * unit]) == 1


def test_rounding_about_zero_is_no_difference():
    assert differs([0, 1], [0.1 + 0.2 - 0.3, 1]) is None
    assert differs([0, 1], [0.01, 1]) == 0
    assert differs([0, 1], [0.01, 1], absolute=0.1) is None


def test_the_tolerance_can_be_set(mark):
    save("reference.json", y=lambda d: d.time)
    save("in/near.json", y=lambda d: d.time * 1.001)
    assert verdicts(mark("reference.json in --steps 3")) == {"near": "wrong"}
    assert verdicts(mark("reference.json in --steps 3 --tolerance 0.01")) == {"near": "right"}


def test_forbidden_blocks(mark):
    def built(d):
        y = d.delay("sum", 0)
        y.next = y + d.dt * d.time
        return y

    def hidden(d):
        inner = cbd.Diagram("Mine")
        inner.output("y", course.block("Integrator")(inner.input("u"), 0))
        return inner(d.time)

    save("reference.json", y=lambda d: cbd.integral(d.time))
    save("in/built.json", y=built)
    save("in/hidden.json", y=hidden)
    save("in/other.json", y=lambda d: cbd.transfer_function(d.time, [1], [1, 0]))
    rows = mark("reference.json in --steps 5 --forbid IntegratorBlock,Derivator")
    assert verdicts(rows) == {"built": "right", "hidden": "forbidden", "other": "forbidden"}
    assert "Mine/Integrator" in rows["hidden"]["detail"]

    save("in/slope.json", y=lambda d: course.block("Derivator")(d.time, 0))
    rows = mark("reference.json in/built.json in/slope.json --steps 5 --forbid delay")
    assert verdicts(rows) == {"built": "forbidden", "slope": "wrong"}


def test_a_students_own_block_hides_nothing(mark):
    @cbd.block
    def slope(u):
        return cbd.derivator(u)

    @cbd.block
    def last(u):
        return cbd.delay(u)

    save("reference.json", y=lambda d: d.time)
    for block in slope, last:
        save(f"in/{block.__name__}.json", y=lambda d, block=block: block(d.time))
    cbd.export(cbd.load("in/slope.json"), "in/drawn.drawio")
    rows = mark("reference.json in --steps 3 --forbid Derivator,Delay")
    assert verdicts(rows) == dict.fromkeys(["slope", "last", "drawn"], "forbidden")
    assert 'the derivator in slope "slope"' in rows["slope"]["detail"]


def test_a_students_own_block_may_have_a_forbidden_name():
    class Integrator(cbd.Stateful):
        def step(self, u):
            return u

    @cbd.block
    def integrator(u):
        return cbd.delay(u)

    d = cbd.Diagram()
    d.output("y", Integrator()(integrator(d.time)))
    assert forbidden_blocks(d, {"integrator"}, []) == []


def test_the_teachers_library_is_neither_forbidden_nor_the_students_answer(mark):
    write("given.drawio", PID)
    _, frame = [part for part in PID.split("<object") if 'class_name="PID"' in part]
    apart = PID.replace(frame, frame.replace('class_name="PID"', 'class_name="Spare"'))
    write("in/uses.drawio", apart)
    line = "given.drawio in --library given.drawio --steps 5"
    assert verdicts(mark(line + " --forbid Derivator")) == {"uses": "right"}
    write("in/uses.drawio", apart.replace('"OUT1"', '"out"'))
    assert 'it has no class "PID"' in mark(line + " --diagram PID --set IN1=1")["uses"]["detail"]


def test_a_renamed_class_is_found_by_its_outputs(mark):
    write("reference.drawio", PID)
    for name in "Mine", "pid":
        write(f"in/{name}.drawio", PID.replace('class_name="PID"', f'class_name="{name}"'))
    rows = mark("reference.drawio in --diagram PID --set IN1=1 --steps 5")
    assert verdicts(rows) == {"Mine": "right", "pid": "right"}


def test_a_file_named_after_a_module_is_not_imported(mark, monkeypatch):
    monkeypatch.setattr("sys.path", [folder for folder in sys.path if folder not in ("", ".")])
    monkeypatch.setenv("PYTHONPATH", str(Path(cbd.__file__).parents[1]))
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    write("reference.py", "import colorsys\nfrom given import slope\n" + RAMP.format(slope="slope"))
    write("given.py", "slope = 2")
    for name in "signal", "colorsys", "numpy":
        write(f"{name}.py", "open('ran', 'w').close()")
    save("right.json", y=lambda d: 2 * d.time)
    assert mark("reference.py *.json --steps 3")["right"]["verdict"] == "right"
    assert "could import and run colorsys.py" in mark("reference.py . --steps 3", status=1)
    assert not Path("ran").exists()


def test_python_m_imports_nothing_from_the_students_folder(tmp_path):
    for name in "argparse", "msvcrt", "numpy", "psutil", "signal", "typing":
        write(tmp_path / f"{name}.py", "open('ran', 'w').close()")
    write(tmp_path / "pid.drawio", PID)
    write(tmp_path / "copy.drawio", PID)
    command = [sys.executable, "-m", "cbd", "mark", "pid.drawio", ".", "--steps", "3"]
    environment = os.environ | {"PYTHONPATH": str(Path(cbd.__file__).parents[1])}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "7 files: 6 not run, 1 right." in printed
    assert not (tmp_path / "ran").exists()


def test_code_runs_only_when_the_teacher_asks(mark):
    write("reference.py", RAMP.format(slope=2))
    program = "from helper import slope\nopen('ran', 'w').close()\n" + RAMP.format(slope="slope")
    for name, slope in ("ann", 2), ("bob", 3):
        write(f"in/{name}/{name}.PY", program)
        write(f"in/{name}/helper.py", f"slope = {slope}")
    write("in/plant.fmu", "")
    assert set(verdicts(mark("reference.py in --steps 3")).values()) == {"not run"}
    assert not list(Path().rglob("ran"))

    rows = mark("reference.py in/*/???.PY --steps 3 --run-code")
    assert verdicts(rows) == {"ann": "right", "bob": "wrong"}  # each with its own helper
    assert Path("in/ann/ran").exists()


def test_no_submission_costs_another_its_mark(mark, monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").absolute()))
    monkeypatch.setattr(tempfile, "tempdir", None)
    write("reference.py", RAMP.format(slope=2))
    write("in/a_crash.py", "import os, tempfile\ntempfile.mkdtemp()\nos._exit(3)")
    write("in/b_hungry.py", "import time\nheld = b'x' * 400_000_000\ntime.sleep(99)")
    write("in/c_asks.py", "print('Name?')\ninput()")
    write("in/d_right.py", RAMP.format(slope=2))
    write("in/e_wordy.py", "raise ValueError('x' * 1_000_000)")
    rows = mark("reference.py in --steps 3 --run-code --memory 300 --timeout 60")
    assert list(verdicts(rows).values()) == ["failed", "too large", "faulty", "right", "faulty"]
    assert len(rows["e_wordy"]["detail"]) < 2100
    assert "line 2: EOFError" in rows["c_asks"]["detail"]
    assert not list(Path("temporary").iterdir())


def test_an_endless_run_in_native_code_is_ended(mark):
    def endless(d):
        body = cbd.Diagram("body")
        x = body.output("x", body.delay("x", body.input("start")))
        x.next = cbd.cos(x)
        return cbd.loop(body, d.time, limit=10**8)["x"]

    save("reference.json", y=lambda d: d.time)
    save("in/endless.json", y=endless)
    before = {child.pid for child in psutil.Process().children()}
    rows = mark("reference.json in --steps 10000 --backend native --timeout 1.5")
    assert verdicts(rows) == {"endless": "too slow"}
    left = [child for child in psutil.Process().children() if child.pid not in before]
    assert not [child for child in left if "spawn_main" in " ".join(child.cmdline())]


def test_classes_come_from_a_students_folder_only_on_request(mark):
    write("reference.drawio", PID)
    use, frame = [part for part in PID.split("<object") if 'class_name="PID"' in part]
    write("in/ann/loop.drawio", PID.replace(use, use.replace('"PID"', '"Mine"')))
    write("in/ann/parts.drawio", PID.replace(frame, frame.replace('"PID"', '"Mine"')))
    write("in/ann/shapes.xml", "<mxlibrary>[]</mxlibrary>")
    write("in/ann/old.drawio", PID[:500])
    line = "reference.drawio in/*/loop.drawio --steps 5"
    assert verdicts(mark(line)) == {"loop": "faulty"}
    assert verdicts(mark(line + " --with-folder")) == {"loop": "right"}


@pytest.mark.skipif(sys.platform == "win32", reason="a link needs an administrator")
def test_nothing_in_a_folder_is_skipped_in_silence(mark, capsys):
    save("reference.json", y=lambda d: d.time)
    Path("in/lost.drawio").symlink_to("nowhere")
    Path("in/circle").symlink_to(".")
    assert verdicts(mark("reference.json in --steps 3")) == {"lost": "faulty"}
    assert "circle" in capsys.readouterr().err


def test_students_text_stays_text(mark):
    save("reference.json", y=lambda d: d.time, z=lambda d: d.time)
    save("=1+1.json", **{'\x1b[2J",\r\n=2+2': lambda d: d.time})
    [row] = mark("reference.json =*.json --steps 3").values()
    assert row["file"] == "'=1+1.json"
    assert row["detail"].isprintable()
    assert "=2+2" in row["detail"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent/*.json", "there is no file or folder absent/*.json"),
        ("in", "there is no diagram to mark"),
        ("reference.json --forbid Integrater", 'Did you mean "Integrator"'),
        ("reference.json --tolerance nan", "--tolerance is a number from 0 up"),
        ("reference.json --timeout 0", "--timeout is a number above 0"),
        ("marks.csv", "would be overwritten"),
    ],
)
def test_the_teachers_mistakes(mark, line, message):
    save("reference.json", y=lambda d: d.time)
    write("marks.csv", "kept")
    assert message in mark(f"reference.json {line} --steps 3", status=1)
    assert Path("marks.csv").read_text() == "kept"
