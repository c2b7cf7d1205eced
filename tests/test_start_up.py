"""A short job loads none of the libraries that take longer to import than it takes to do."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import cbd
from cbd.models.scripts import train

ROOT = Path(__file__).parents[1]
HEAVY = {
    "PIL", "bs4", "cbd.drawing", "cbd.formats.exports", "cbd.solvers.continuous", "fmpy",
    "graphviz", "llvmlite", "matplotlib", "networkx", "openpyxl", "pandas", "psutil", "pygraphviz",
    "scipy", "sklearn", "tqdm",
}  # fmt: skip


def heavy_imports(code, *arguments):
    code += f"\nimport sys; print('Loaded:', *{HEAVY} & set(sys.modules))"
    words = [sys.executable, "-c", code, *arguments]
    return set(subprocess.check_output(words, cwd=ROOT, text=True).split("Loaded:")[1].split())


def test_importing():
    assert heavy_imports("import cbd, cbd.models, cbd.cli") == set()


def test_running_a_drawing():
    arguments = "run", "examples/course/pid.drawio", "--steps", "100", "--dt", "0.1"
    assert heavy_imports("from cbd.cli import main; assert not main()", *arguments) == set()


@pytest.mark.parametrize("network", ["mlp", "som"])
def test_running_a_small_network(network, tmp_path):
    table, model, answers = (str(tmp_path / name) for name in ("t.csv", "m.model", "a.csv"))
    Path(table).write_text("x,y,kind\n0,0,thé\n0,1,thé\n1,0,café\n1,1,café\n", encoding="utf-8")
    assert not train.main([network, table, "-o", model])
    code = "from cbd.models.scripts.run import main; assert not main()"
    assert heavy_imports(code, model, table, "-o", answers) == {"bs4"}  # which decodes the table


def test_what_is_put_off_is_there_when_asked_for():
    assert "cbd.drawing" in heavy_imports("import cbd; cbd.drawing.to_dot(cbd.Diagram('d'))")
    assert set(cbd.__all__) <= set(dir(cbd))
    assert "path" in inspect.signature(cbd.draw).parameters
    assert "path" in inspect.signature(cbd.Trace.plot).parameters
    assert not hasattr(cbd, "drew")
