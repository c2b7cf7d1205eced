"""The survey's cases for estimators, tables and scripts. Other tools do a similar job."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import python
from programs import write_rows
from sklearn import cluster, linear_model, neighbors, neural_network

from cbd import models
from cbd.formats.tables import read_table

EPOCHS = 5
PASSES = {"max_iter": EPOCHS, "tol": None}
LAYERS = {"hidden_layer_sizes": 32, "batch_size": 32, "max_iter": EPOCHS}
USUAL = {
    "Perceptron": partial(linear_model.Perceptron, **PASSES),
    "AdalineClassifier": partial(linear_model.SGDClassifier, "squared_error", **PASSES),
    "AdalineRegressor": partial(linear_model.SGDRegressor, **PASSES),
    "MLPClassifier": partial(neural_network.MLPClassifier, **LAYERS),
    "MLPRegressor": partial(
        neural_network.MLPRegressor, **LAYERS | {"hidden_layer_sizes": (32, 32)}
    ),
    "Competitive": partial(cluster.MiniBatchKMeans, 8, max_iter=EPOCHS, max_no_improvement=None),
    "Instar": neighbors.NearestCentroid,
}


def lesson(kind: str, rows: int, features: int = 64, classes: int = 10) -> tuple[np.ndarray, ...]:
    """Overlapping clusters, in the form that a network takes."""
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    x = random.normal(size=(rows, features))
    x += 0.3 * random.normal(size=(classes, features))[y]
    if kind in ("AutoAssociator", "Hopfield"):
        return (np.sign(x),)
    if kind == "HeteroAssociator":
        return np.sign(x), np.sign(x[:, :8])
    if kind == "Outstar":
        return np.eye(classes)[y], x
    return x, y / classes if kind.endswith("Regressor") else y


def estimators(kind: str, **settings) -> dict:
    ours = getattr(models, kind)(**settings)
    if "epochs" in ours.get_params() and "epochs" not in settings:
        ours.set_params(epochs=EPOCHS)
    return {"cbd": ours} | ({"scikit-learn": USUAL[kind]()} if kind in USUAL else {})


def trained(kind: str) -> dict:
    few = lesson(kind, 6 if kind.endswith(("Associator", "Hopfield")) else 500)
    return {tool: model.fit(*few) for tool, model in estimators(kind).items()}


def fit(kind: str, rows: int, features: int = 64, classes: int = 10, **settings) -> dict:
    data = lesson(kind, rows, features, classes)
    return {tool: partial(model.fit, *data) for tool, model in estimators(kind, **settings).items()}


def row_by_row(kind: str, method: str, rows: int) -> dict:
    data = lesson(kind, rows)[: 1 if method == "predict" else 2]

    def calls(model) -> None:
        for row in range(rows):
            getattr(model, method)(*(part[row : row + 1] for part in data))

    return {tool: partial(calls, m) for tool, m in trained(kind).items() if hasattr(m, method)}


def predict(kind: str, rows: int) -> dict:
    x = lesson(kind, rows)[0]
    return {tool: partial(model.predict, x) for tool, model in trained(kind).items()}


def table(megabytes: int, features: int, **form) -> dict:
    def ours():
        read = read_table("table.csv")
        return read.numbers(range(features)), read.labels(features)

    write_rows(megabytes, features, **form)
    numpy = partial(np.loadtxt, "table.csv", delimiter=",", skiprows=1, usecols=range(features))
    return {"cbd": ours, "NumPy": numpy, "pandas": partial(pd.read_csv, "table.csv")}


class Script:
    """train-nn or run-nn from start to exit, in the current folder."""

    def __init__(self, name: str, *arguments: str) -> None:
        self.name, self.arguments = name, list(arguments)

    def __call__(self) -> None:
        (self.peak,) = python(f"""
import contextlib, io, harness
from cbd.models.scripts.{self.name} import main
with contextlib.chdir({str(Path.cwd())!r}), contextlib.redirect_stdout(io.StringIO()):
    assert not main({self.arguments})
print(harness.megabytes("VmHWM"))""")


def scripts(network: str, megabytes: int) -> dict:
    write_rows(megabytes)
    return {
        "train-nn": Script("train", network, "table.csv", "--epochs", str(EPOCHS), "-o", "a.model"),
        "run-nn": Script("run", "a.model", "table.csv", "-o", "answers.csv"),
    }


CASES = {}
for kind in models.__all__:
    name = kind.lower()
    CASES[f"fit-{name}"] = partial(fit, kind), 2000, "rows"
    if hasattr(getattr(models, kind)(), "partial_fit"):
        CASES[f"partial-fit-{name}"] = partial(row_by_row, kind, "partial_fit"), 30, "calls"
    CASES[f"predict-one-{name}"] = partial(row_by_row, kind, "predict"), 30, "calls"
    CASES[f"predict-many-{name}"] = partial(predict, kind), 10_000, "rows"
for kind in ("Perceptron", "MLPClassifier", "LVQ", "RBFClassifier"):
    name = f"shape-{kind.lower()}"
    CASES[f"{name}-3-features"] = partial(fit, kind, features=3), 2000, "rows"
    CASES[f"{name}-1000-features"] = partial(fit, kind, features=1000), 500, "rows"
    CASES[f"{name}-2-classes"] = partial(fit, kind, classes=2), 2000, "rows"
    CASES[f"{name}-100-classes"] = partial(fit, kind, classes=100), 1000, "rows"
for rule in ("online", "batch"):
    for features, rows in [(3, 2000), (1000, 500)]:
        case = partial(fit, "SOM", features=features, shape=(7, 13), rule=rule)
        CASES[f"shape-som-7x13-{rule}-{features}-features"] = case, rows, "rows"
large_map = partial(fit, "SOM", features=784, shape=(30, 30), rule="batch", epochs=1)
CASES |= {
    "som-batch-memory": (large_map, 6000, "rows of 784; ten times that is 359 MB"),
    "table-20-columns": (partial(table, features=20), 10, "MB"),
    "table-3-columns": (partial(table, features=3), 10, "MB"),
    "table-784-digits": (partial(table, features=784, form="%d", label=""), 10, "MB"),
    "scripts-mlp": (partial(scripts, "mlp"), 1, "MB"),
    "scripts-som": (partial(scripts, "som"), 1, "MB"),
}
