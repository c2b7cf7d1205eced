"""The assignment in the manual: each command runs, and prints what the page shows."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest
from scipy.integrate import solve_ivp

import cbd
from cbd import cli
from cbd.cli import watching

ROOT = Path(__file__).parents[1]


def rows(file):
    return list(csv.DictReader(Path(file).read_text("utf-8").splitlines()))


def press_ctrl_c(stamps):
    raise KeyboardInterrupt


def cost_in_continuous_time(kp, ki, kd):
    def rates(t, state):
        speed, push, integral, _ = state
        error = 1 - speed
        acceleration = push - speed * abs(speed)
        force = kp * error + ki * integral - kd * acceleration
        return [acceleration, (force - push) / 0.3, error, abs(error)]

    return solve_ivp(rates, (0, 10), [0, 0, 0, 0], rtol=1e-8, atol=1e-10).y[3, -1]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_whole_assignment(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples" / "course", tmp_path / "course", copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path / "course")
    monkeypatch.setattr(watching, "wait_for_save", press_ctrl_c)
    page = (ROOT / "docs" / "course.md").read_text("utf-8")
    printed = ""
    for language, text in re.findall(r"```(sh|text)\n(.*?)```", page, re.DOTALL):
        for line in text.splitlines():
            if language == "text":
                assert line in printed
                continue
            _, *words = shlex.split(line, comments=True)
            status = 130 if "--watch" in words else int(line.endswith("# fails"))
            assert cli.main(words) == status, line
            printed = "".join(capsys.readouterr())

    best = min(rows("costs.csv"), key=lambda row: float(row["cost"]))
    assert f"is {float(best['cost']):.3f}, for Kp = {best['Kp']} and Ki = {best['Ki']}." in page
    assert float(best["cost"]) == pytest.approx(cost_in_continuous_time(7, 4, 0.1), rel=0.02)
    assert [row["verdict"] for row in rows("marks.csv")] == ["forbidden", "forbidden", "faulty"]
    assert cbd.simulate(cbd.load("pid.fmu"), 3, inputs={"IN1": 1})["OUT1"][1] == 7
