"""The examples of continuous time, against whole solutions that are pieced together here."""

import re
import runpy
from math import factorial
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq

EXAMPLES = Path(__file__).parents[1] / "examples" / "continuous"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Run an example in an empty folder, check the agreements it prints, and return its names."""
    monkeypatch.chdir(tmp_path)

    def example(name):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pairs = re.findall(r"([.\d]+)(?: s)?\. Closed form: (.+)", capsys.readouterr().out)
        simulated, closed = np.array(pairs, dtype=float).T
        assert simulated == approx(closed, abs=2e-7)
        return names

    return example


def test_stick_slip(example):
    """In a slip 2 x'' = 50 (0.1 t - x) - 6, with t and x from where the spring reached 10."""

    def travel(t):
        return 0.1 * t + 0.08 * (1 - np.cos(5 * t)) - 0.02 * np.sin(5 * t)

    def speed(t):
        return 0.1 + 0.4 * np.sin(5 * t) - 0.1 * np.cos(5 * t)

    slip = brentq(speed, 0.1, 1, xtol=1e-14)
    period = travel(slip) / 0.1  # on average it keeps up with the pull
    starts = 2 + period * np.arange(4)

    trace = example("stick_slip")["trace"]
    position = sum(travel(np.clip(trace.time - start, 0, slip)) for start in starts)
    assert trace["position"] == approx(position, abs=1e-7)
    assert [event.name for event in trace.events] == ["slip", "stick"] * 4
    assert [event.time for event in trace.events[::2]] == approx(starts, abs=1e-7)
    assert [event.time for event in trace.events[1::2]] == approx(starts + slip, abs=1e-7)


def test_resting_ball(example):
    """The height is the highest of the floor and the parabolas of all the flights."""
    trace = example("resting_ball")["trace"]
    t = trace.time
    speed = np.sqrt(2 * 9.81 * 2)
    landings = [speed / 9.81]
    height = np.maximum(2 - 9.81 * t**2 / 2, 0)
    for _ in range(200):
        speed *= 0.8
        flown = t - landings[-1]
        height = np.maximum(height, speed * flown - 9.81 * flown**2 / 2)
        landings.append(landings[-1] + 2 * speed / 9.81)

    assert trace["height"] == approx(height, abs=1e-9)
    assert [event.time for event in trace.events[:50]] == approx(landings[:50], abs=1e-9)
    assert trace.events[-1].time == approx(landings[-1], abs=1e-6)
    assert not trace["height"][t > landings[-1]].any()
    assert not trace["speed"][t > landings[-1]].any()


def test_smith_predictor(example):
    names = example("smith_predictor")
    t = names["trace"].time
    assert names["trace"]["y"] == approx(np.where(t > 1.5, -np.expm1(1.5 - t), 0), abs=1e-8)

    # The PI alone gives y' = 1 - y(t - 1.5) from t = 1.5, which the method of steps solves.
    plain = np.zeros_like(t)
    for n in range(1, 14):
        term = np.maximum(t - 1.5 * n, 0) ** n / factorial(n)
        plain += term if n % 2 else -term
    assert names["plain"]["y"] == approx(plain, abs=1e-6)
