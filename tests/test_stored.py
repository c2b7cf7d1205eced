"""What a release saved must open in every later one, and give what it gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

import cbd
from cbd.models.scripts import run

FOLDERS = sorted((Path(__file__).parent / "fixtures").glob("version*"))
CASES = [
    pytest.param(folder / name, case, id=f"{folder.name}/{name}")
    for folder in FOLDERS
    for name, case in json.loads((folder / "expected.json").read_text()).items()
]


@pytest.mark.parametrize("path, case", CASES)
def test_a_stored_file(path, case, backend, tmp_path):
    trace = cbd.simulate(cbd.load(path), inputs=case["inputs"], backend=backend)
    assert list(trace) == list(case["outputs"])
    for name, values in case["outputs"].items():
        np.testing.assert_allclose(trace[name], values, rtol=1e-7, atol=1e-12)
    if path.suffix == ".model":
        assert run.main([str(path), case["row"], "-o", str(tmp_path / "out.csv")]) == 0
        assert (tmp_path / "out.csv").read_text().splitlines()[0] == case["header"]
