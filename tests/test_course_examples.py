"""The course's examples and the code of its page run, and what they print is right."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import cbd

ROOT = Path(__file__).parents[1]


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Run an example in an empty folder. Return the numbers that end its lines, and its names."""
    monkeypatch.chdir(tmp_path)

    def example(name):
        names = runpy.run_path(
            str(ROOT / "examples" / "course" / f"{name}.py"), run_name="__main__"
        )
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
        numbers = re.findall(r": ([-+e.\d]+)$", capsys.readouterr().out, re.M)
        return [float(x) for x in numbers], names

    return example


def test_each_step_scales_the_circle_by_the_root_of_1_plus_dt_squared(example):
    assert example("circle")[0] == pytest.approx([1.01**100, 1.01**-100], abs=1e-6)


def test_both_oscillators_are_of_first_order(example):
    assert example("oscillator")[0] == pytest.approx([1, 1], abs=0.03)


def test_the_orders_of_the_integrators(example):
    assert example("integrators")[0] == pytest.approx([1, 1, 2, 4], abs=0.02)


def test_the_ball_bounces_when_it_should(example):
    flights = np.sqrt(20 / 9.81) * np.array([1, *2 * 0.8 ** np.arange(1, 7)])
    assert example("ball")[0] == pytest.approx(np.cumsum(flights), abs=1e-7)


def test_the_drawn_controller_needs_its_integral(example):
    assert example("pid")[0] == pytest.approx([2 / 3, 1, 1, 1], abs=0.01)


def test_the_trains_sweep_against_plain_numpy(example):
    (falls, lowest), names = example("train")
    kp, ki, kd = names["runs"].parameters.values()
    v = x = w = total = last = cost = sway = np.zeros((15, 10, 9))
    for k in range(3500):
        error = [0, 10, 4, 14, 6][sum(k >= at for at in (100, 1600, 2000, 2600))] - v
        a = (kp * error + ki * total + kd * (error - last) / 0.1) / 6073
        v = v + 0.1 * (a - 3.2832 * v * v / 6073)
        x, w = x + 0.1 * w, w - 0.1 * ((300 * x + 150 * w) / 73 + a)
        total, last, cost = total + 0.1 * error, error, cost + 0.1 * abs(error)
        sway = np.maximum(sway, abs(x))
    np.testing.assert_allclose(names["runs"]["cost"], cost)
    assert 0 < falls == (sway > 0.4).sum()
    assert lowest == pytest.approx(cost[sway <= 0.4].min(), abs=0.01)


def test_the_train_is_the_courses(example, shared):
    cases = json.loads((shared / "course_traces.json").read_text())["traces"]
    [theirs] = [case["outputs"] for case in cases if case["name"] == "pid_train"]
    ours = cbd.simulate(example("train")[1]["d"], 3500, dt=0.1, record=["speed", "sway"])
    # Their time is a running sum, so that their changes of speed may come a step later.
    np.testing.assert_allclose(ours["speed"][::10], theirs["v_train"], atol=0.1)
    np.testing.assert_allclose(ours["sway"][::10], theirs["x_passenger"], atol=0.04)


def test_the_manuals_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / "course.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    assert names["trace"]["OUT1"].tolist() == [1, 1, 2, 6, 24, 120]
