"""The core, with nothing else of the package."""

import doctest
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cbd
from cbd import core

FOLDER = Path(core.__file__).parent
KUNZLE = """
import sys
from engine import Adder, Constant, Graph, HardLimit, Product, run

p1, p2, probe = [1, 1, -1, -1], [1, -1, 1, 1], [1, 1, 1, -1]
g = Graph("recall")
for j in range(4):
    g.add(f"I{j}", Constant(probe[j]))
for i in range(4):
    g.add(f"O{i}", HardLimit())
    g.add(f"net{i}", Adder(4))
    g.connect(f"net{i}", f"O{i}")
    for j in range(4):
        g.add(f"w{i}{j}", Constant(p1[i] * p1[j] + p2[i] * p2[j]))
        g.add(f"times{i}{j}", Product())
        g.connect(f"w{i}{j}", f"times{i}{j}.in1")
        g.connect(f"I{j}", f"times{i}{j}.in2")
        g.connect(f"times{i}{j}", f"net{i}.in{j + 1}")
values = run(g, 1)
print([int(values[f"O{i}"][0]) for i in range(4)], "cbd" in sys.modules)
"""


def test_it_is_small():
    assert sum(len(file.read_bytes().splitlines()) for file in FOLDER.glob("*.py")) <= 800


def test_alone_it_runs_kunzles_recall(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "engine")
    printed = subprocess.check_output([sys.executable, "-c", KUNZLE], cwd=tmp_path, text=True)
    assert printed.strip() == "[1, 1, -1, -1] False"


@pytest.mark.parametrize("name", ["core", "build", "build.diagram", "backends", "backends.tracing"])
def test_the_examples_in_docstrings(name):
    failed, tried = doctest.testmod(importlib.import_module(f"cbd.{name}"))
    assert tried and not failed


def fibonacci(graph):
    graph.add("sum", core.Adder())
    graph.add("last", core.Delay(initial=1))
    graph.add("before", core.Delay(initial=0))
    graph.connect("last", "sum.in1")
    graph.connect("before", "sum.in2")
    graph.connect("sum", "last")
    graph.connect("last", "before")
    return graph


def test_a_diagram_is_a_graph_of_the_core():
    numbers = [0, 1, 1, 2, 3, 5, 8]
    assert core.run(fibonacci(core.Graph()), 7)["before"].tolist() == numbers
    assert core.run(fibonacci(cbd.Diagram()), 7)["before"].tolist() == numbers
    assert cbd.simulate(fibonacci(cbd.Diagram()), 7, record=True)["before"].tolist() == numbers


def test_it_takes_arrays():
    g = core.Graph()
    g.add("x", core.Constant([-2, 0, np.nan, 3]))
    g.add("limit", core.HardLimit(at_zero=0.5))
    g.connect("x", "limit")
    np.testing.assert_equal(core.run(g, 1)["limit"], [[-1, 0.5, np.nan, 1]])


def test_it_refuses_what_it_cannot_run():
    g = core.Graph()
    g.add("minus", core.Adder("-"))
    with pytest.raises(cbd.DiagramError, match="not connected") as caught:
        core.run(g, 1)
    assert (caught.value.block, caught.value.port) == ("minus", "in1")
    g.connect("minus", "minus")
    with pytest.raises(cbd.DiagramError, match=r'Adder "minus" .* algebraic loop'):
        core.run(g, 1)
    g.add("slow", core.Delay(initial=0, period=2))
    with pytest.raises(cbd.DiagramError, match=r'Delay "slow" .* needs a clock'):
        core.run(g, 1)
