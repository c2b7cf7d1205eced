"""`--watch`."""

import sys
from pathlib import Path

import pytest
from openpyxl import Workbook

import cbd
from cbd import cli
from cbd.cli import watching

PID = (Path(__file__).parents[1] / "examples" / "course" / "pid.drawio").read_text("utf-8")


@pytest.fixture
def watch(tmp_path, monkeypatch, capsys):
    """Make each save while the command waits, then press Ctrl-C. Gives each round's text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(watching, "POLL_INTERVAL", 0)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def watch(line, *saves):
        rounds = []
        waiting = list(saves)
        looks = 0

        def sleep(_):
            nonlocal looks
            looks += 1
            assert looks < 1000, "a save went unseen"
            if printed := "".join(capsys.readouterr()):
                rounds.append(printed)
                if not waiting:
                    raise KeyboardInterrupt
                waiting.pop(0)()

        monkeypatch.setattr(watching.time, "sleep", sleep)
        assert cli.main([*line.split(), "--watch"]) == 130
        return rounds

    return watch


def saving(file, text):
    return lambda: Path(file).write_text(text, "utf-8")


def test_a_faulty_save_gives_its_message_and_watching_goes_on(watch):
    saving("pid.drawio", PID)()
    seen = []

    def mend():
        seen.append(Path("out.csv").read_text())
        saving("pid.drawio", PID.replace('Ki="2"', 'Ki="70"'))()

    rounds = watch(
        "run pid.drawio --steps 3 -o out.csv",
        saving("pid.drawio", PID[:900]),
        Path("pid.drawio").unlink,
        saving("pid.drawio", PID.replace(" target=", " lost=", 1)),
        mend,
    )
    assert ["Saved out.csv" in text for text in rounds] == [True, False, False, False, True]
    assert "is not connected" in rounds[3]
    assert "speed" in seen[0]  # the last good result was kept
    assert Path("out.csv").read_text() != seen[0]


def test_libraries_are_watched(watch):
    saving("pid.drawio", PID)()
    line = "draw pid.drawio --library parts.drawio -o pid.svg"
    rounds = watch(line, saving("parts.drawio", PID))
    assert "parts.drawio" in rounds[0]
    assert "<svg" in Path("pid.svg").read_text("utf-8")


def test_tables_are_watched(watch):
    d = cbd.Diagram()
    d.output("y", 2 * d.input("u"))
    cbd.save(d, "d.json")
    saving("u.csv", "u\n111\n")()
    first, second = watch("run d.json --inputs u.csv", saving("u.csv", "u\n4444\n"))
    assert "222" in first
    assert "8888" in second


def test_a_python_files_own_modules_are_watched(watch):
    program = "import cbd\nfrom watched_gain import k\nd = cbd.Diagram()\nd.output('y', k)"
    saving("model.py", program)()
    saving("watched_gain.py", "k = 111")()
    saves = [saving("watched_gain.py", text) for text in ("k = = 1.0", "k = 4444")]
    first, second, third = watch("run model.py --steps 1", *saves)
    assert "111" in first
    assert "SyntaxError" in second
    assert "4444" in third


def test_a_module_that_fails_from_the_start_is_watched(watch):
    program = "import cbd\nfrom broken_gain import k\nd = cbd.Diagram()\nd.output('y', k)"
    saving("model.py", program)()
    saving("broken_gain.py", "k = = 1")()
    first, second = watch("run model.py --steps 1", saving("broken_gain.py", "k = 4444"))
    assert "SyntaxError" in first
    assert "4444" in second


def test_the_data_that_a_program_reads_is_watched_and_never_overwritten(watch, capsys):
    program = "import cbd, numpy\nd = cbd.Diagram()\nd.output('y', numpy.loadtxt('k.csv'))"
    saving("model.py", program)()
    saving("k.csv", "111")()
    first, second = watch("run model.py --steps 1", saving("k.csv", "4444"))
    assert "111" in first
    assert "4444" in second
    assert cli.main(["run", "model.py", "-o", "k.csv"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert Path("k.csv").read_text() == "4444"


def test_a_sheet_of_a_workbook_is_watched(watch):
    def save_workbook(value):
        book = Workbook()
        book.active.title = "Rain"
        book.active.append(["u"])
        book.active.append([value])
        book.save("u.xlsx")

    d = cbd.Diagram()
    d.output("y", 2 * d.input("u"))
    cbd.save(d, "d.json")
    save_workbook(111)
    _, second = watch("run d.json --inputs u.xlsx#Rain", lambda: save_workbook(4444))
    assert "8888" in second
