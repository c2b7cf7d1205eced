"""The examples and the manual's code run, and the agreements that they print hold."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Run an example in an empty folder, and return the numbers that end its lines."""
    monkeypatch.chdir(tmp_path)

    def example(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(ROOT / "examples" / "networks" / f"{name}.py"))
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
        return [float(x) for x in re.findall(r": ([-+e.\d]+)$", capsys.readouterr().out, re.M)]

    return example


def test_mlp_outputs_approach_the_posteriors(example):
    few, more, many = example("mlp_and_bayes")
    assert few > more > many
    assert many < 0.015


def test_an_rbf_network_matches_a_parzen_window(example):
    gap, same = example("rbf_and_parzen")
    assert gap < 1e-12
    assert same > 0.97


def test_the_competitive_layer_matches_k_means(example):
    gap, same = example("competitive_and_kmeans")
    assert gap < 0.02
    assert same > 0.995


def test_a_maps_colours_are_nearly_as_good_as_those_of_k_means(example):
    [ratio] = example("colour_quantisation")
    assert ratio < 1.25
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 20, 4), np.uint8)).save(
        "own.png"
    )
    [ratio] = example("colour_quantisation", "own.png")
    assert ratio < 1.05


def test_each_grossberg_unit_answers_to_one_pattern_at_any_brightness(example):
    assert example("grossberg_network") == [0, 1, 0, 1]


def test_the_continuous_hopfield_network_settles_at_its_fixed_point(example):
    [a] = example("continuous_hopfield")
    assert a == pytest.approx(2 / np.pi * np.arctan(0.7 * np.pi * a), abs=1e-6)
    assert a == 0.572873


def test_a_bidirectional_memory_mends_both_letters(example):
    assert example("bidirectional_memory") == [0, 0]


def test_an_adaline_cancels_the_hum(example):
    before, after = example("noise_canceller")
    assert before == pytest.approx(1.2 / np.sqrt(2), abs=1e-3)
    assert after < before / 30


def test_a_trained_controller_makes_the_tank_a_simple_lag(example):
    [gap] = example("neural_controller")
    assert gap < 0.02


def test_the_manuals_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "networks.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    assert names["memory"].predict([[1, 1, np.nan, -1]]).tolist() == [[1, 1, -1, -1]]
    assert names["trace"].final["W"].tolist() == [[2, 2]]
