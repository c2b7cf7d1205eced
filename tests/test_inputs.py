"""`cbd run --inputs` gives each input its own column, at the table's own times."""

from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from cbd import cli
from cbd.cli.inputs import common_step
from cbd.models.scripts import run, train

PROGRAM = "import cbd; d = cbd.Diagram('d'); d.output('y', d.input('u') - d.input('v'))"
ROWS = "0,1,0\n2,5,1\n3,9,2\n"


@pytest.fixture
def feed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("d.py").write_text(PROGRAM)

    def feed(text, table="in.csv"):
        """The output's values, or None after an error, and the messages."""
        Path("in.csv").write_text(text)
        failed = cli.main(["run", "d.py", "--inputs", table, "-o", "y.csv"])
        y = None if failed else np.loadtxt("y.csv", delimiter=",", skiprows=1)[:, 1].tolist()
        return y, capsys.readouterr().err

    return feed


@pytest.mark.parametrize(
    "name", ["# time", "#t", "time_s", "Time (sec)", "t/s", "t [s]", "ElapsedTime", "time in s"]
)
def test_names_of_the_time(name, feed):
    assert feed(f"{name},u,v\n{ROWS}")[0] == [1, 1, 4, 7]


def test_a_time_in_another_unit_is_noted(feed):
    y, said = feed(f"time_ms,u,v\n{ROWS}")
    assert y == [1, 1, 4, 7]
    assert "as it stands" in said


@pytest.mark.parametrize("name", ["t_min", "T (°C)", "time constant", "Zeit"])
def test_other_names_are_no_time(name, feed):
    y, said = feed(f"{name},u,v\n{ROWS}")
    assert y == [1, 4, 7]
    assert f"If {name} holds times, name it time" in said


@pytest.mark.parametrize(
    "text", ["# v u\n1 5\n2 9\n", "# v u\n1,5\n2,9\n", "V (m/s);U\n1;5\n2;9\n", "5 1\n9 2\n"]
)
def test_inputs_go_by_name(text, feed):
    assert feed(text)[0] == [4, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v,w\n1,2\n", "no column 'u', which \"d\" needs. It has 'v', 'w'"),
        ("u,v,v\n1,2,3\n", "'v' names several columns: 2, 3"),
        (ROWS, "has 3 columns and no header"),
    ],
)
def test_columns_that_do_not_fit(text, message, feed):
    y, said = feed(text)
    assert y is None
    assert message in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u,v\n1,0\n,\n3,0\n", "row 3 is empty"),
        ("t,u,v\n0,1,0\n2,1,0\n1,1,0\n", "row 4, column 1 ('t'): the times must rise"),
        ("t,u,v\n5,1,0\n", "row 2, column 1 ('t'): the times must start at 0"),
        ("t,u,v\n0,1,0\n9e8,1,0\n", "at most 50,000,000 steps"),
    ],
)
def test_rows_that_do_not_fit(text, message, feed):
    y, said = feed(text)
    assert y is None
    assert message in said


def test_a_gap_in_a_lone_column_does_not_move_the_later_steps(feed):
    Path("d.py").write_text(PROGRAM.replace(" - d.input('v')", ""))
    assert "row 3 is empty" in feed("u\n1\n\n3\n4\n")[1]
    assert feed("u\n\n1\n\n3\n\n4\n\n")[0] == [1, 3, 4]  # merely double-spaced


def test_a_workbook(feed):
    book = Workbook()
    for row in [["time", "v", "u"], [0, 1, 5], [2, 2, 9]]:
        book.active.append(row)
    book.save("in.xlsx")
    assert feed("", "in.xlsx")[0] == [4, 4, 7]


def test_a_network_takes_words_and_gaps_as_in_run_nn(feed):
    rows = [
        f"{['red', 'blue'][i % 2]},{i % 5},{10 * (i % 2) + i % 5 + i / 1000}" for i in range(40)
    ]
    Path("train.csv").write_text("\n".join(["colour,size,price", *rows, "red,,2"]))
    Path("new.csv").write_text("Size,colour\n1,blue\n,red\n3,red\n")
    assert not train.main(["adaline", "train.csv", "-o", "m.model"])
    assert not run.main(["m.model", "new.csv", "-o", "theirs.csv"])
    assert not cli.main(["run", "m.model", "--inputs", "new.csv", "-o", "ours.csv"])
    ours, theirs = (
        [float(line.split(",")[-1]) for line in Path(name).read_text().splitlines()[1:]]
        for name in ("ours.csv", "theirs.csv")
    )
    assert ours == pytest.approx(theirs)
    assert ours == pytest.approx([11, 2, 3], abs=0.5)


@pytest.mark.parametrize("times, step", [([0, 2.5, 10], 2.5), ([0, 0.4, 1], 0.2), ([-1, 3, 5], 1)])
def test_the_step_that_is_advised_divides_every_time(times, step):
    assert common_step(np.array(times)) == step
