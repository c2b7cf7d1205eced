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
from cbd.models import plots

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


def dataset(kind: str, rows: int, features: int = 64, classes: int = 10) -> tuple[np.ndarray, ...]:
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
    few = dataset(kind, 6 if kind.endswith(("Associator", "Hopfield")) else 500)
    return {tool: model.fit(*few) for tool, model in estimators(kind).items()}


def fit(kind: str, rows: int, features: int = 64, classes: int = 10, **settings) -> dict:
    data = dataset(kind, rows, features, classes)
    return {tool: partial(model.fit, *data) for tool, model in estimators(kind, **settings).items()}


def row_by_row(kind: str, method: str, rows: int) -> dict:
    data = dataset(kind, rows)[: 1 if method == "predict" else 2]

    def calls(model) -> None:
        for row in range(rows):
            getattr(model, method)(*(part[row : row + 1] for part in data))

    return {tool: partial(calls, m) for tool, m in trained(kind).items() if hasattr(m, method)}


def predict(kind: str, rows: int) -> dict:
    x = dataset(kind, rows)[0]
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
        self.name = name
        self.arguments = list(arguments)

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


def raw_table(rows: int) -> pd.DataFrame:
    """An id, numbers with gaps, columns of words, and a class."""
    random = np.random.default_rng(0)
    x, y = dataset("", rows, features=4, classes=3)
    table = pd.DataFrame(x.round(3), columns=list("abcd")).mask(random.random(x.shape) < 0.02)
    table.insert(0, "name", [f"person {row}" for row in range(rows)])
    for count in (2, 5, 30):
        table[f"one of {count}"] = [f"word{k}" for k in random.integers(count, size=rows)]
    return table.assign(kind=[f"kind{k}" for k in y])


def words(rows: int) -> dict:
    raw_table(rows).to_csv("table.csv", index=False)
    train = "mlp", "table.csv", "--epochs", str(EPOCHS), "-o", "a.model"
    return {
        "read": partial(read_table, "table.csv"),
        "pandas": partial(pd.read_csv, "table.csv"),
        "train-nn": Script("train", *train),
        "run-nn": Script("run", "a.model", "table.csv", "-o", "answers.csv"),
    }


def workbook(rows: int) -> dict:
    raw_table(rows).to_excel("table.xlsx", index=False)
    return {
        "cbd": partial(read_table, "table.xlsx"),
        "pandas": partial(pd.read_excel, "table.xlsx"),
    }


def summary(kind: str, rows: int, features: int = 8, **settings) -> dict:
    data = dataset(kind, rows, features, classes=3)
    network = estimators(kind, **settings)["cbd"].fit(*data)
    return {
        "plot": lambda: plots.summary(network, *data).savefig("summary.png"),
        "save": partial(models.save, network, "a.model"),
    }


def page(network: str, rows: int) -> dict:
    raw_table(rows)[["a", "b", "kind"]].dropna().to_csv("table.csv", index=False)
    train = partial(Script, "train", network, "table.csv", "--epochs", str(EPOCHS))
    return {"no page": train(), "page": train("--draw", "a.html")}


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
for kind in ("MLPClassifier", "MLPRegressor", "SOM", "LVQ", "Hopfield"):
    CASES[f"summary-{kind.lower()}"] = partial(summary, kind), 5000, "rows"
large_map = partial(fit, "SOM", features=784, shape=(30, 30), rule="batch", epochs=1)
CASES |= {
    "som-batch-memory": (large_map, 6000, "rows of 784; ten times that is 359 MB"),
    "table-20-columns": (partial(table, features=20), 10, "MB"),
    "table-3-columns": (partial(table, features=3), 10, "MB"),
    "table-784-digits": (partial(table, features=784, form="%d", label=""), 10, "MB"),
    "summary-map-size": (lambda units: summary("SOM", 2000, shape=(20, units // 20)), 400, "units"),
    "summary-features": (partial(summary, "SOM", 500), 30, "features"),
    "table-of-words": (words, 50_000, "rows"),
    "workbook": (workbook, 3000, "rows"),
    "page-mlp": (partial(page, "mlp"), 2000, "rows"),
    "page-som": (partial(page, "som"), 2000, "rows"),
    "scripts-mlp": (partial(scripts, "mlp"), 1, "MB"),
    "scripts-som": (partial(scripts, "som"), 1, "MB"),
}
