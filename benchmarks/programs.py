"""The targets for the commands, from start to exit, and for tables in files."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import Result, added_megabytes, apart, compare
from ours import pid_loop
from shapes import SEED, drawn
from sklearn import datasets

import cbd
from cbd.formats.tables import read_table

PID = Path(__file__).parents[1] / "examples" / "course" / "pid.drawio"
MODULES = {
    "cbd": "cbd.cli",
    "train-nn": "cbd.models.scripts.train",
    "run-nn": "cbd.models.scripts.run",
}
# What train-nn does with a table: read it, scale it, learn, report and save.
SCIKIT_LEARN = """
import pickle
import pandas
from sklearn.metrics import confusion_matrix
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

x = pandas.read_csv("iris.csv")
y = x.pop("species")
model = make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0)).fit(x, y)
print(model.score(x, y), confusion_matrix(y, model.predict(x)))
with open("iris.pickle", "wb") as file:
    pickle.dump(model, file)
"""
LEVEL = 1 / 1.1  # timings move by about a tenth


def in_new_folder(workload: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(workload)
    def run(*arguments, **settings) -> Result:
        with TemporaryDirectory() as folder, chdir(folder):
            return workload(*arguments, **settings)

    return run


def script(code: str, *arguments: object) -> Callable[[], bytes]:
    """A call that runs this code in a new process, and raises if it fails."""
    words = [sys.executable, "-c", code, *map(str, arguments)]
    return partial(subprocess.check_output, words, stderr=subprocess.DEVNULL)


def command(name: str, *arguments: object) -> Callable[[], bytes]:
    return script(f"from {MODULES[name]} import main; raise SystemExit(main())", *arguments)


def beside_numpy(title: str, ours: Callable[[], bytes]) -> Result:
    peers = {"import numpy": script("import numpy")}
    return compare(title, ours, peers, lambda printed, _: bool(printed), target=1 / 2.5)


def write_iris() -> None:
    iris = datasets.load_iris(as_frame=True)
    iris.data.assign(species=iris.target_names[iris.target]).to_csv("iris.csv", index=False)


def cbd_run(title: str) -> Result:
    return beside_numpy(title, command("cbd", "run", PID, "--steps", 100, "--dt", 0.1))


@in_new_folder
def run_nn(title: str) -> Result:
    write_iris()
    command("train-nn", "mlp", "iris.csv", "-o", "iris.model")()
    return beside_numpy(title, command("run-nn", "iris.model", "iris.csv"))


@in_new_folder
def train_nn(title: str) -> Result:
    def as_good(_: bytes, printed: bytes) -> bool:
        command("run-nn", "iris.model", "iris.csv", "-o", "answers.csv")()
        right = pd.read_csv("answers.csv")["prediction"] == pd.read_csv("iris.csv")["species"]
        return right.mean() > float(printed.split()[0]) - 0.03

    write_iris()
    ours = command("train-nn", "mlp", "iris.csv", "-o", "iris.model")
    return compare(title, ours, {"scikit-learn": script(SCIKIT_LEARN)}, as_good, target=1)


def write_rows(size: float, features: int = 20, form: str = "%.6f", label: str = "kind") -> None:
    """table.csv, of `size` MB: overlapping clusters of numbers, and a last column of classes."""
    random = np.random.default_rng(SEED)
    y = np.arange(1000) % 10
    x = random.normal(size=(1000, features)) + 0.3 * random.normal(size=(10, features))[y]
    rows = "".join(
        f"{','.join(form % v for v in row)},{label}{k}\n" for row, k in zip(x, y, strict=True)
    )
    header = ",".join([*(f"x{i}" for i in range(features)), "class\n"])
    with Path("table.csv").open("w") as file:
        file.writelines([header, *[rows] * max(1, round(size * 1e6 / len(rows)))])


def our_table() -> tuple[np.ndarray, list[str]]:
    table = read_table("table.csv")
    return table.numbers(range(table.width - 1)), table.labels(table.width - 1)


def pandas_table() -> tuple[np.ndarray, list[str]]:
    table = pd.read_csv("table.csv")
    labels = table.pop("class").tolist()
    return table.to_numpy(float), labels


@in_new_folder
def read_large_table(title: str, features: tuple[int, int], form: str = "%.6f") -> Result:
    """From 100 MB of CSV to a matrix of inputs and a list of classes."""

    def agree(own: tuple, other: tuple) -> bool:
        return np.allclose(own[0], other[0], rtol=1e-12) and own[1] == other[1]

    write_rows(100, *drawn(features=features), form)
    own, other = (apart(added_megabytes, call) for call in (our_table, pandas_table))
    result = compare(title, our_table, {"pandas": pandas_table}, agree, target=LEVEL)
    result.ours += f", {own:.0f} MB"
    result.peer += f", {other:.0f} MB"
    result.target += ", in time and in memory"
    result.met &= other / own >= LEVEL
    return result


@in_new_folder
def write_trace(title: str) -> Result:
    def agree(*_: None) -> bool:
        return np.array_equal(*(np.loadtxt(f"{n}.csv", delimiter=",", skiprows=1) for n in "ab"))

    trace = cbd.simulate(pid_loop(), 100_000, dt=1e-3, record=["v", "area", "lag"])
    peers = {"pandas": partial(trace.to_pandas().to_csv, "b.csv")}
    return compare(title, partial(trace.to_csv, "a.csv"), peers, agree, target=LEVEL)


WORKLOADS = {
    "start-cbd-run": cbd_run,
    "start-run-nn": run_nn,
    "start-train-nn": train_nn,
    "table-narrow": partial(read_large_table, features=(2, 5)),
    "table-medium": partial(read_large_table, features=(10, 50)),
    "table-pixels": partial(read_large_table, features=(400, 900), form="%d"),
    "trace-to-csv": write_trace,
}
