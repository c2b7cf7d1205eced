"""The `cbd` command."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pytest

from cbd import cli
from cbd.models.scripts import train

PROGRAM = """
import cbd

gain = cbd.Diagram("gain")
gain.output("y", gain.parameter("k", 2) * gain.input("u"))
d = cbd.Diagram("tank")
level = d.output("level", d.integrator("level", 1))
level.derivative = gain(d.input("inflow")) - d.constant(0, "leak") * cbd.sqrt(level)
"""


@pytest.fixture
def cbd(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("tank.py").write_text(PROGRAM)

    def cbd(line, status=0):
        assert cli.main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.err + printed.out

    return cbd


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def test_run(cbd):
    settings = "--set inflow=1 --set gain/k=3 --set level=5"
    cbd(f"run tank.py {settings} --until 1 --dt 0.4 -o o.csv --plot p.svg")
    assert table("o.csv")["time"].tolist() == [0, 0.4, 0.8, 1]
    assert table("o.csv")["level"] == pytest.approx([5, 6.2, 7.4, 8])
    assert "level" in Path("p.svg").read_text()
    assert cbd("run tank.py --diagram gain --set u=4 --steps 1").split()[-1] == "8"


@pytest.mark.parametrize(
    "text",
    [
        "1\n1\n0\n0\n",
        "note;inflow\na;1\nb;1,0\nc;0\nd;0\n",
        "time,inflow\n0,1\n2,0\n3,0\n",
        "Note,INFLOW\na,1\nb,1\nc,0\nd,0\n",
        "Time (s),inflow\n0,1\n2,0\n3,0\n",
        "inflow,t\n1,0\n0,2.001\n0,2.999\n",
    ],
)
def test_inputs_from_a_table(text, cbd):
    Path("in.csv").write_text(text)
    cbd("run tank.py --inputs in.csv --method euler -o o.csv")
    assert table("o.csv")["level"].tolist() == [1, 3, 5, 5]


IRREGULAR = "time,inflow\n0,1\n0.3,2\n0.31,-0.2\n1.7,0\n2.5,3\n"


@pytest.mark.parametrize("dt", [0.1, 1, 7])
def test_a_table_at_irregular_times(dt, cbd):
    Path("in.csv").write_text(IRREGULAR)
    times, inflow = table("in.csv")["time"], table("in.csv")["inflow"]
    areas = {"": inflow[:-1] @ np.diff(times), "--interpolate": np.trapezoid(inflow, times)}
    for option, area in areas.items():
        cbd(f"run tank.py --inputs in.csv {option} --dt {dt} -o o.csv")
        assert table("o.csv")[-1].tolist() == pytest.approx((2.5, 1 + 2 * area))
        cbd(f"sweep tank.py --inputs in.csv {option} --dt {dt} --vary gain/k=1,3 -o o.csv")
        assert table("o.csv")["level"] == pytest.approx([1 + area, 1 + 3 * area])


def test_an_interpolated_table_is_drawn(cbd):
    Path("in.csv").write_text(IRREGULAR)
    cbd("draw tank.py --inputs in.csv --interpolate -o o.svg")
    assert "lookup" in Path("o.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "text, expected",
    [
        ("t,x[1],x[0]\n0.5,0,1\n1.5,4,3\n", [[1, 0], [1, 0], [2, 2], [3, 4], [3, 4]]),
        ("t,x[0],x[1]\n-1,0,1\n1,4,3\n", [[2, 2], [3, 2.5], [4, 3], [4, 3], [4, 3]]),
        ("t,x[0],x[1]\n0,5,6\n", [[5, 6]] * 5),
        ("1,2\n3,4\n", [[1, 2], *[[3, 4]] * 4]),
    ],
)
def test_an_interpolated_array_holds_beyond_its_table(text, expected, cbd):
    Path("wire.py").write_text("import cbd; d = cbd.Diagram(); d.output('y', d.input('x', 2))")
    Path("in.csv").write_text(text)
    cbd("run wire.py --inputs in.csv --interpolate --dt 0.5 --until 2 -o o.csv")
    assert np.loadtxt("o.csv", delimiter=",", skiprows=1)[:, 1:].tolist() == expected


def test_columns_that_are_guessed_or_unused_are_named(cbd):
    Path("in.csv").write_text("clock,inflow\n0,1\n5,0\n")
    assert "no input reads clock" in cbd("run tank.py --inputs in.csv")
    Path("in.csv").write_text("rain\n1\n0\n")
    assert "took rain for inflow" in cbd("run tank.py --inputs in.csv --header")


def test_a_program_keeps_its_arguments_and_its_folder_to_itself(cbd):
    Path("inner").mkdir()
    start = "import os, sys\nassert sys.argv[1:] == []\nos.chdir('inner')"
    Path("moves.py").write_text(start + PROGRAM)
    cbd("run moves.py --set inflow=1 -o o.csv")
    assert Path("moves.py").exists() and Path("o.csv").exists()


def test_a_read_only_output_is_kept(cbd, monkeypatch):
    Path("o.csv").write_text("old")
    monkeypatch.setattr("os.access", lambda path, mode: Path(path).name != "o.csv")
    assert "read-only" in cbd("run tank.py --set inflow=1 -o o.csv", status=1)
    assert Path("o.csv").read_text() == "old"


def test_an_imported_file_is_an_input(cbd):
    Path("top.py").write_text("from tank import d")
    assert "would be overwritten" in cbd("export top.py -o tank.py", status=1)
    assert Path("tank.py").read_text() == PROGRAM


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_standard_output_as_a_file(cbd):
    line = ["run", "tank.py", "--set", "inflow=1", "--steps", "1", "-o", "/dev/stdout"]
    code = f"import sys; sys.path[:0] = {sys.path}; import cbd.cli; sys.exit(cbd.cli.main({line}))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"time,level\n0,1\n"
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert Path("log").read_text() == "earlier\ntime,level\n0,1\n"


def test_a_sweeps_columns_have_distinct_names(cbd):
    cbd("sweep tank.py --set inflow=1 --vary level=1,2 --steps 2 -o o.csv")
    assert Path("o.csv").read_text().startswith("level,time,level (2),error\n")


def test_export_and_check(cbd):
    cbd("export tank.py --set inflow=1 --method rk4 -o tank.json")
    assert "level integrates" in cbd("check tank.json")
    assert cbd("run tank.json --steps 3").split()[-1] == "5"


def test_check_lists_every_fault(cbd):
    Path("open.py").write_text(
        "import cbd\nd = cbd.Diagram()\nd.add('sum', cbd.Adder())\nd.delay('x')"
    )
    assert cbd("check open.py", status=1).count("is not connected") == 3


def test_sweep_keeps_the_runs_that_work(cbd):
    assert "6 runs, of which 1 failed" in cbd(
        "sweep tank.py --vary inflow=0:1:3 --vary leak=0,1.5 --steps 3 --method euler -o o.csv"
    )
    rows = Path("o.csv").read_text().splitlines()
    assert [rows[0], rows[1], rows[5]] == ["inflow,leak,time,level,error", "0,0,2,1,", "1,0,2,5,"]
    assert "sqrt(-0.5)" in rows[2]


def test_a_sweep_in_which_every_run_fails_keeps_the_earlier_results(cbd):
    Path("o.csv").write_text("earlier")
    line = "sweep tank.py --set inflow=0 --vary leak=1.5,2 --steps 3 --method euler -o o.csv"
    assert "sqrt(-0.5)" in cbd(line, status=1)
    assert Path("o.csv").read_text() == "earlier"


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_option_has_help(command):
    parser = ArgumentParser()
    cli.module_of(command).declare(parser)
    assert [action.dest for action in parser._actions if not action.help] == []
    assert "--help" in parser.format_help()


def test_a_trained_network_runs_draws_and_exports_without_models(cbd):
    Path("and.csv").write_text("a,b,both\n0,0,no\n0,1,no\n1,0,no\n1,1,yes\n")
    assert train.main(["perceptron", "and.csv", "-o", "m"]) == 0
    Path("in.csv").write_text("b,a\n1,1\n0,1\n")
    lines = ["run m --inputs in.csv -o o.csv", "draw m --expand -o m.svg", "export m -o m.c"]
    code = (
        f"import sys, cbd.cli; assert not any(cbd.cli.main(x.split()) for x in {lines});"
        "assert 'cbd.models' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path}; {code}"], check=True
    )
    assert table("o.csv")["winner"].tolist() == [1, 0]
    assert "neuron 1" in Path("m.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "line, message",
    [
        ("run absent.json", "absent.json: No such file"),
        ("run tank.py", "--set inflow=VALUE"),
        ("run tank.py --set flow=1", 'nothing to set called "flow"'),
        ("run tank.py --set inflow=one", "must be a number"),
        ("run tank.py --set inflow=1,5", "has shape"),
        ("run tank.py --set inflow=1 --dt 0", "--dt"),
        ("run tank.py --set inflow=1 -o tank.py", "would be overwritten"),
        ("run tank.py --diagram pump", '"gain", "d"'),
        ("run tank.py --inputs two.csv", "one column for each of inflow"),
        ("run tank.py --inputs fine.csv --method rk4", "Give --dt 0.25"),
        ("run tank.py --inputs late.csv --method euler", "rows between ticks"),
        ("run tank.py --diagram gain --inputs late.csv", "or --interpolate"),
        ("run tank.py --inputs back.csv --interpolate", "must rise"),
        ("run tank.py --inputs late.csv --interpolate --dt 1e-12", "at most"),
        ("run tank.py --set inflow=1 --interpolate", "--inputs"),
        ("run tank.py --inputs fine.csv --dt 0.25 --until 1e30", "at most"),
        ("run tank.py --inputs gap.csv", "the value is missing. Fill it in.\n"),
        ("run tank.py --inputs word.csv", "it. If this row names the columns, give --header"),
        ("run tank.py --set inflow=None", "must be a number"),
        ("run tank.py --set inflow=1 -o plot.png", "writes CSV"),
        ("run quits.py", "quits.py, line 1: SystemExit"),
        ("run fails.py", "fails.py, line 2: ZeroDivisionError"),
        ("sweep tank.py --vary inflow=1 --vary inflow=2", "varied twice"),
        ("sweep tank.py --set inflow=1 --vary seed=0.5", "whole numbers"),
        ("run bad.py", "bad.py, line 1: NameError"),
        ("run two.csv", "two.csv"),
        ("run cut.json", "not valid JSON"),
        ("run new.json", "Upgrade"),
        ("export tank.py -o tank.docx", ".fmu"),
        ("draw tank.py -o tank.docx", ".svg"),
        ("sweep tank.py --set inflow=1 --vary leak=0:1", "FIRST:LAST:COUNT"),
    ],
)
def test_mistakes(line, message, cbd):
    files = {
        "two.csv": "1,2\n3,4\n",
        "fine.csv": "time,inflow\n0,1\n0.25,2\n1,3\n",
        "late.csv": "time,inflow\n0,1\n1.5,2\n2.7,3\n",
        "back.csv": "time,inflow\n0,1\n2,2\n1,3\n",
        "gap.csv": "inflow,note\n1,a\n,b\n3,c\n",
        "word.csv": "1x\n2\n",
        "quits.py": "raise SystemExit(0)",
        "fails.py": "import cbd; d = cbd.Diagram(); f = cbd.function(\nlambda t: 1 / t)\n"
        "d.output('y', f(d.time))",
        "bad.py": "nothing",
        "cut.json": '{"format": "causal',
        "new.json": '{"format": "causal-blocks diagram", "version": 99}',
    }
    for name, text in files.items():
        Path(name).write_text(text)
    assert message in cbd(line, status=1)
    assert len(list(Path().iterdir())) == len(files) + 1
