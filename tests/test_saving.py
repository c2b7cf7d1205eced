"""A model file that is written from Python answers as its estimator does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline

import cbd
from cbd import models
from cbd.models.scripts import run

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((40, 3)), columns=["a", "b", "c"])
KINDS = np.array(["low", "middle", "high"])[(3 * X["a"]).astype(int)]
VALUES = (X["a"] - 2 * X["b"]).to_numpy()
PIXELS = RNG.choice([0, 1], (3, 12))


def answers(call, table):
    table.to_csv("t.csv", index=False)
    call(run, "m", "t.csv", "-o", "out.csv")
    return pd.read_csv("out.csv")


@pytest.mark.parametrize("name", sorted(set(models.__all__) - {"AutoAssociator", "Hopfield"}))
def test_every_estimator(name, call):
    estimator = getattr(models, name)()
    if "epochs" in estimator.get_params():
        estimator.set_params(epochs=3, random_state=0)
    values = name.endswith("Regressor") or name in ("Outstar", "HeteroAssociator")
    models.save(estimator.fit(X, VALUES if values else KINDS), "m")
    got = answers(call, X[["c", "a", "b"]]).iloc[:, 0].tolist()
    wanted = estimator.predict(X).tolist()
    assert got == (pytest.approx(wanted) if values else wanted)


@pytest.mark.parametrize("memory", [models.AutoAssociator, models.Hopfield])
@pytest.mark.parametrize("pixels", [PIXELS, 2 * PIXELS - 1])
def test_memories(memory, pixels, call):
    models.save(memory().fit(pixels), "m", classes=["cat", "dog", "eel"])
    assert answers(call, pd.DataFrame(pixels).add_prefix("p"))["reached"].tolist() == [
        "cat",
        "dog",
        "eel",
    ]


@pytest.mark.parametrize("estimator", [models.Perceptron, models.HeteroAssociator])
@pytest.mark.parametrize("off", [0, -1])
def test_several_targets_keep_their_coding(estimator, off, call):
    y = np.array([[1, off], [off, 1], [1, 1]])
    models.save(estimator().fit(PIXELS, y), "m", targets=["u", "v"])
    assert answers(call, pd.DataFrame(PIXELS).add_prefix("p")).to_dict("list") == {
        "u": [1, off, 1],
        "v": [off, 1, 1],
    }


@pytest.mark.parametrize(
    "steps",
    [
        [preprocessing.StandardScaler()],
        [preprocessing.StandardScaler(with_mean=False), "passthrough"],
        [preprocessing.RobustScaler(), preprocessing.MinMaxScaler((-1, 2))],
        [preprocessing.MaxAbsScaler()],
    ],
)
def test_a_pipelines_scalers_become_a_box(steps, call):
    x = 100 * X + [5, -300, 0]
    pipeline = make_pipeline(*steps, models.MLPClassifier(epochs=5, random_state=0)).fit(x, KINDS)
    models.save(pipeline, "m", targets=["kind"])
    assert "scaling" in cbd.load("m").groups
    got = answers(call, x)[[f"P({kind})" for kind in pipeline.classes_]]
    np.testing.assert_allclose(got, pipeline.predict_proba(x), rtol=1e-9)
    x.assign(kind=KINDS).to_csv("t.csv", index=False)
    assert f"{pipeline.score(x, KINDS):.1%}" in call(run, "m", "t.csv", "--plot", "p.png")


def test_names_can_be_given(call):
    lvq = models.LVQ().fit([[0.0], [9.0]], [0, 1])
    models.save(lvq, "m", features=["mass"], classes=["light", "heavy"])
    table = pd.DataFrame({"other": [1, 8], "mass": [8, 1]})
    assert answers(call, table)["prediction"].tolist() == ["heavy", "light"]
    with pytest.raises(cbd.DataError, match="features has 2 names, but the estimator needs 1"):
        models.save(lvq, "m", features=["a", "b"])


@pytest.mark.parametrize(
    "steps, message",
    [
        ([Perceptron()], "Perceptron, from sklearn, is no network"),
        ([PCA(2), models.Perceptron()], "step PCA cannot be saved"),
        ([preprocessing.MinMaxScaler(clip=True), models.Perceptron()], "with no clip"),
    ],
)
def test_what_has_no_diagram_is_refused(steps, message, tmp_path):
    with pytest.raises(cbd.DataError, match=message):
        models.save(make_pipeline(*steps).fit(X, KINDS), tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_an_estimator_must_be_fitted(tmp_path):
    with pytest.raises(NotFittedError):
        models.save(models.SOM(), tmp_path / "m")
