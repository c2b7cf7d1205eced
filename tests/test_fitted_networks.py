"""A fitted network is its diagrams, is right by default, and has what scikit-learn's users use."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.metrics import log_loss, recall_score
from sklearn.preprocessing import StandardScaler

import cbd
from cbd import models
from cbd.drawing import to_svg

IRIS, SPECIES = datasets.load_iris(return_X_y=True)
MIXED = np.random.default_rng(0).permutation(150)
X = StandardScaler().fit_transform(IRIS)[MIXED]
Y = SPECIES[MIXED]
ONE_HOT = np.eye(3)[Y]
FAUSETT = [[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]]


def made(name, **settings):
    model = getattr(models, name)(**settings)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def words_in(diagram):
    return set(re.findall(r">([^<>]+)</text>", to_svg(diagram)))


def blobs(centres, each=100):
    points = np.repeat(centres, each, axis=0)
    return points + np.random.default_rng(0).normal(size=points.shape)


@pytest.mark.parametrize(
    "name, inputs",
    [
        ("Perceptron", {"x": X, "t": 2 * ONE_HOT - 1}),
        ("AdalineClassifier", {"x": X, "t": 2 * ONE_HOT - 1}),
        ("Competitive", {"x": X}),
        ("SOM", {"x": X}),
        ("LVQ", {"x": X, "t": Y}),
        ("Instar", {"x": X, "t": ONE_HOT}),
        ("MLPClassifier", {"x": X.reshape(5, 30, 4), "t": ONE_HOT.reshape(5, 30, 3), "count": 30}),
    ],
)
def test_the_training_diagram_replays_the_fit_and_shows_its_rate(name, inputs):
    batch = {"batch_size": 30} if "count" in inputs else {}
    model = made(name, learning_rate=0.07, epochs=1, shuffle=False, **batch).fit(X, Y)
    final = cbd.simulate(model.training_diagram_, inputs=inputs, backend="native").final
    if batch:
        assert (final["layer 2/W"] == model.weights_[1]).all()
    else:
        assert (final["W"] == model.weights_).all()
    assert {"0.07", "rate = 0.07"} & words_in(model.training_diagram_)
    model.set_params(learning_rate=0.03).partial_fit(X, Y)
    assert {"0.03", "rate = 0.03"} & words_in(model.training_diagram_)


@pytest.mark.parametrize("name", ["AutoAssociator", "Hopfield", "HeteroAssociator"])
def test_a_memorys_diagram_holds_its_starting_weights(name):
    p = np.array([[1.0, -1]])
    model = made(name, rule="hebb", initial_weights=[[0, 3], [3, 0]]).fit(p, p)
    d = model.training_diagram_
    final = cbd.simulate(d, inputs=dict.fromkeys(d.inputs, p)).final
    assert final["W"][0, 1] == model.weights_[0, 1] == 2


@pytest.mark.parametrize("update", ["asynchronous", "synchronous"])
def test_hopfields_picture_is_weights_a_limiter_and_a_delay(update):
    d = made("Hopfield", update=update).fit([[1, 1, -1, -1]]).recall_diagram_
    words = words_in(d)
    assert {"W", "A·B", "0 at 0", "z⁻¹"} <= words
    assert not {"u[i]", "u[i] += a", "select"} & words


def test_the_backward_pass_names_each_delta_and_gradient():
    d = made("MLPRegressor", epochs=1, batch_size=150, alpha=0).fit(X, Y).training_diagram_
    assert {f"{name}{n}" for name in ("δ", "∇W", "∇b") for n in (1, 2, 3)} <= words_in(d)
    inputs = {"x": X, "t": Y[:, None], "count": 150}
    trace = cbd.simulate(d, 1, inputs=inputs, record=True)
    nudge = np.zeros((4, 32))
    nudge[2, 5] = 1e-6
    costs = [
        cbd.simulate(d, 1, inputs=inputs, initial={"layer 1/W": trace["layer 1/W"][0] + step})
        for step in (nudge, -nudge)
    ]
    slope = (costs[0]["error"][0] - costs[1]["error"][0]) / 2e-6
    assert trace["∇W1"][0, 2, 5] == approx(slope, rel=1e-5)
    np.testing.assert_allclose(trace["∇W1"][0], X.T @ trace["δ1"][0])


@pytest.mark.parametrize("name", ["AdalineRegressor", "MLPRegressor", "RBFRegressor", "Outstar"])
def test_a_regressor_is_a_block_with_one_output(name):
    model = made(name).fit(ONE_HOT, X[:, 0])
    d = cbd.Diagram()
    d.output("y", model.recall_diagram_(d.input("x", 3)))
    assert cbd.simulate(d, inputs={"x": ONE_HOT})["y"][:, 0] == approx(model.predict(ONE_HOT))


@pytest.mark.parametrize("rule", ["online", "batch"])
@pytest.mark.parametrize("shape, clusters", [((1, 2), 2), ((1, 3), 3), ((2, 2), 3), ((6, 1), 6)])
def test_a_small_map_finds_its_clusters(shape, clusters, rule):
    x = blobs([[0, 0], [10, 0], [5, 9], [5, 19], [15, 21], [25, 25]][:clusters])
    error = made("SOM", shape=shape, rule=rule).fit(x).quantisation_error(x)
    assert error < 1.1 * np.sqrt(np.pi / 2)  # the mean distance from a cluster's own centre


@pytest.mark.parametrize(
    "name, settings",
    [
        ("Competitive", {}),
        ("SOM", {"shape": (3, 3), "init": "random"}),
        ("SOM", {"shape": (3, 3), "rule": "batch"}),
        ("LVQ", {}),
        ("RBFClassifier", {"n_centres": 8}),
    ],
)
def test_far_from_the_origin(name, settings):
    x = blobs(20 * np.indices((4, 2)).reshape(2, -1).T, 50)
    y = np.arange(400) // 50
    near = made(name, **settings).fit(x, y).predict(x)
    assert np.mean(made(name, **settings).fit(x + 1.7e9, y).predict(x + 1.7e9) == near) > 0.99


def test_weights_that_cancel_are_0_so_rounding_decides_no_recall(backend):
    patterns = np.random.default_rng(0).choice([-1.0, 1], (10, 8))  # which span all 8 pixels
    memory = made("Hopfield", backend=backend).fit(patterns)
    assert not memory.weights_.any()
    assert (memory.predict(patterns) == patterns).all()
    corners = 0.3 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ [[1, 0.7], [0.1, 3]]
    xor = made("HeteroAssociator", rule="pseudoinverse", backend=backend)
    assert not xor.fit(corners, [-1, 1, 1, -1]).weights_.any()


def test_new_weights_are_used_in_recall_and_in_further_training():
    model = made("AdalineRegressor", learning_rate=0.5).fit(np.eye(2), [1.0, 2])
    model.predict(np.eye(2))
    model.weights_ = [3, 4]
    model.bias_ = 0
    assert model.predict(np.eye(2)).tolist() == [3, 4]
    assert model.partial_fit([[1, 0]], [5]).weights_.tolist() == [[4, 4]]
    with pytest.raises(ValueError, match="weights_ must have shape"):
        model.weights_ = [1, 2, 3]
    for same in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(ValueError, match="read-only"):
            same.weights_[0, 0] = 1

    mlp = made("MLPRegressor", epochs=1).fit(X, Y)
    mlp.predict(X)
    mlp.weights_ = [0 * w for w in mlp.weights_]
    assert (mlp.predict(X) == mlp.bias_[-1]).all()
    with pytest.raises(TypeError):
        mlp.weights_[0] = 0
    with pytest.raises(AttributeError):
        made("RBFRegressor").fit(X, Y).sigma_ = 2
    assert not hasattr(made("SOM").fit(X), "bias_")


@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
def test_at_a_radius_of_0_a_map_is_a_competitive_layer(neighbourhood, backend):
    shared = {"initial_weights": X[:6], "backend": backend, "epochs": 1}
    som = made("SOM", shape=(2, 3), radius=0, neighbourhood=neighbourhood, **shared).fit(X)
    np.testing.assert_allclose(
        som.weights_, made("Competitive", n_units=6, **shared).fit(X).weights_
    )


def test_a_radius_falls_to_0_in_a_line():
    d = made("SOM", radius=3, final_radius=0, epochs=1, decay_steps=3).fit(X).training_diagram_
    assert cbd.simulate(d, inputs={"x": X[:5]}, record="decay")["decay"] == approx([3, 2, 1, 0, 0])


def test_a_random_start():
    a, b, c, d = made("SOM", shape=(1, 2), radius=0, init="random").fit_predict(FAUSETT)
    assert a == c != b == d


@pytest.mark.parametrize("target, weights", [(1, [1, -1, 1]), (-1, [-1, 1, -1]), (0, [-1, 1, -1])])
def test_a_hebb_net_on_one_pattern(target, weights):
    model = made("HebbClassifier").fit([[1, -1, 1]], [target])
    assert model.weights_.tolist() == [weights]
    assert model.predict([[1, -1, 1]]) == [target]


def test_a_perceptron_can_treat_0_alike_in_training_and_recall():
    random = np.random.default_rng(0)
    model = made("Perceptron", at_zero=1).partial_fit([[0, 0]], [1], classes=[0, 1])
    assert model.errors_ == [0]
    for x, t in zip(
        random.integers(-1, 2, (60, 1, 2)), random.integers(0, 2, (60, 1)), strict=True
    ):
        wrong = model.predict(x) != t
        assert model.partial_fit(x, t).errors_[-1] == wrong


def with_gaps(x):
    gaps = np.random.default_rng(1).random(x.shape) < 0.2
    gaps[:, 0] &= ~gaps.all(axis=1)
    return np.where(gaps, np.nan, x)


@pytest.mark.parametrize(
    "metric, peer", [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")]
)
def test_transform_gives_distances_over_what_is_known(metric, peer):
    model = made("SOM", shape=(2, 3), metric=metric).fit(X)
    np.testing.assert_allclose(model.transform(X), cdist(X, model.weights_, peer), atol=1e-12)
    x = with_gaps(X)
    wanted = [
        cdist([row[k]], model.weights_[:, k], peer)[0] for row, k in zip(x, x == x, strict=True)
    ]
    np.testing.assert_allclose(model.transform(x), wanted, atol=1e-12)
    with pytest.raises(ValueError, match="row 1 of X has only NaN"):
        model.predict([X[0], X[0] * np.nan])


@pytest.mark.parametrize(
    "name, size", [("SOM", {"shape": (1, 2)}), ("Competitive", {"n_units": 2})]
)
def test_a_gap_moves_no_weight(name, size):
    model = made(name, initial_weights=[[0, 100], [3, 0]], **size).partial_fit([[3, 0]])
    before = model.weights_
    after = model.partial_fit([[-50, np.nan]]).weights_
    assert (after[:, 1] == before[:, 1]).all()
    assert after[0, 0] < -20
    assert np.isfinite(model.partial_fit([[1, 1]]).weights_).all()


def test_a_batch_step_takes_the_mean_of_what_is_known():
    x = with_gaps(np.tile(X, (7, 1)))
    model = made("SOM", shape=(1, 3), rule="batch", radius=0, epochs=1, initial_weights=X[:3])
    winners = np.nansum((x[:, None] - X[:3]) ** 2, axis=2).argmin(1)
    means = [np.nanmean(x[winners == unit], axis=0) for unit in range(3)]
    np.testing.assert_allclose(model.fit(x).weights_, means)


def test_labels_are_the_winners_and_a_pickle_holds_no_samples():
    x = np.random.default_rng(0).normal(size=(2000, 50))
    model = made("Competitive", n_units=3, epochs=1).fit(x)
    stored = pickle.dumps(model)
    assert len(stored) < x.nbytes / 5
    assert (pickle.loads(stored).labels_ == model.predict(x)).all()
    winners = model.fit(x).predict(x)
    x[:] = 0
    assert (model.labels_ == winners).all()


@pytest.mark.parametrize("at_zero", [0, 1])
def test_a_perceptrons_rate_only_scales_its_weights(at_zero):
    """At a rate of 1 the sums are exact. At 0.1, rounding must not decide a net input of 0."""
    random = np.random.default_rng(0)
    for _ in range(25):
        x = random.integers(-3, 4, (12, 2))
        y = x @ random.normal(size=2) > 0
        exact = made("Perceptron", at_zero=at_zero).fit(x, y)
        rounded = made("Perceptron", at_zero=at_zero, learning_rate=0.1).fit(x, y)
        assert rounded.errors_ == exact.errors_
        assert rounded.errors_[-1] == 0
        assert rounded.set_params(backend="python").score(x, y) == 1


@pytest.mark.parametrize("offset", [100, 1e6, 1e12])
@pytest.mark.parametrize("sizes", [[1, 1, 1], [100, 2, 30]])
def test_an_instar_finds_classes_far_from_the_origin(offset, sizes):
    y = np.arange(3).repeat(sizes)
    x = offset + 10 * y[:, None] + np.random.default_rng(0).normal(size=(len(y), 2))
    model = made("Instar").fit(x, y)
    assert (model.predict(x) == y).all()
    assert (model.decision_function(x).argmax(1) == y).all()


def test_an_outstar_recalls_patterns_that_it_has_one_row_of():
    assert made("Outstar").fit(np.eye(3), [100, 200, 300]).predict(np.eye(3)) == approx(
        [100, 200, 300]
    )


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_a_hetero_associator_works_in_any_unit(unit):
    p = np.array([[1, 1, 1, -1], [1, 1, -1, -1]])
    values = made("HeteroAssociator").fit(p, [unit, 2 * unit])
    assert values.predict(p) / unit == approx([1, 2])
    assert values.score(p, [unit, 3 * unit]) == 0.5
    assert made("HeteroAssociator").fit(unit * p, [1, -1]).predict(unit * p).tolist() == [1, -1]


def test_a_data_frame_gives_no_warning_about_names():
    table = pd.DataFrame([[1, 1, -1], [1, -1, 1]], columns=list("abc"))
    with warnings.catch_warnings(action="error"):
        assert made("Hopfield").fit(table).stable_.shape == (2,)
        assert len(made("Competitive", n_units=2).fit(table).labels_) == 2


@pytest.mark.parametrize("name", ["Perceptron", "MLPClassifier", "LVQ", "Instar"])
def test_the_decision_function_agrees_with_predict(name):
    model = made(name, epochs=7).fit(X, Y)
    assert model.n_iter_ == 7
    assert (model.decision_function(X).argmax(1) == model.predict(X)).all()
    assert ((model.fit(X, Y == 2).decision_function(X) > 0) == model.predict(X)).all()


def test_a_class_has_no_more_prototypes_than_samples():
    model = made("LVQ").partial_fit(X[:2], ["b", "b"], classes=["a", "b"])
    assert model.prototype_classes_.tolist() == ["b", "b"]
    assert set(model.predict(X)) == {"b"}
    model.partial_fit(X[2:7], list("aaaab"))
    assert model.prototype_classes_.tolist() == list("aaabbb")


def test_early_stopping_keeps_the_best_epoch():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 20))
    y = x[:, 0] + random.normal(size=200) > 0
    model = made("MLPClassifier", early_stopping=True, validation_fraction=0.3).fit(x, y)
    best = np.argmin(model.validation_errors_) + 1
    assert model.n_iter_ == len(model.validation_errors_) == best + 10 < 200
    short = made("MLPClassifier", validation_fraction=0.3, epochs=best).fit(x, y)
    assert (short.predict_proba(x) == model.predict_proba(x)).all()


@pytest.mark.parametrize("more", [{}, {"solver": "sgd"}, {"final_learning_rate": 0.005}])
def test_the_validation_cost_is_that_of_the_rows_held_out(more):
    x = np.repeat(X[[0, 1, 2]], 50, axis=0)  # any fair share of these rows has the same cost
    y = np.repeat([0, 1, 2], 50)
    model = made("MLPClassifier", validation_fraction=0.3, epochs=2, **more).fit(x, y)
    assert model.validation_errors_[-1] == approx(log_loss(y, model.predict_proba(x)))
    assert not made("MLPClassifier", epochs=2).fit(x, y).validation_errors_


def test_an_mlps_rate_falls_to_0_in_a_line():
    shared = {"solver": "sgd", "momentum": 0, "batch_size": 150, "learning_rate": 0.4}
    falling = made("MLPClassifier", epochs=4, final_learning_rate=0, **shared).fit(X, Y)
    by_hand = made("MLPClassifier", **shared)
    for rate in (0.4, 0.3, 0.2, 0.1):
        by_hand.set_params(learning_rate=rate).partial_fit(X, Y)
    np.testing.assert_allclose(falling.weights_[0], by_hand.weights_[0])
    with pytest.raises(cbd.DiagramError, match="above 0 for learning to go on"):
        falling.partial_fit(X, Y)
    assert falling.set_params(final_learning_rate=0.1).partial_fit(X, Y).n_iter_ == 5
    with pytest.raises(cbd.DiagramError, match="fit again"):
        by_hand.set_params(final_learning_rate=0.1).partial_fit(X, Y)


def test_given_validation_rows_are_watched_and_not_learned_or_kept():
    watched = made("MLPClassifier", epochs=5).fit(X[:100], Y[:100], X_val=X[100:], y_val=Y[100:])
    plain = made("MLPClassifier", epochs=5).fit(X[:100], Y[:100])
    assert watched.validation_errors_[-1] == approx(log_loss(Y[100:], plain.predict_proba(X[100:])))
    assert (watched.predict_proba(X) == plain.predict_proba(X)).all()
    assert X[120].tobytes() not in pickle.dumps(watched)
    assert len(watched.partial_fit(X, Y).validation_errors_) == 5


@pytest.mark.parametrize("y", [Y, Y > 0])
def test_a_class_weight_of_2_is_each_of_its_samples_twice(y):
    shared = {"epochs": 5, "batch_size": 500, "solver": "sgd", "alpha": 0}
    weighted = made("MLPClassifier", class_weight={0: 2}, learning_rate=0.015, **shared).fit(X, y)
    rows = np.r_[np.arange(150), np.flatnonzero(y == 0)]
    doubled = made("MLPClassifier", learning_rate=0.02, **shared).fit(X[rows], y[rows])
    np.testing.assert_allclose(weighted.weights_[0], doubled.weights_[0])


def test_balanced_classes_find_the_rare_one():
    y = np.arange(1000) < 40
    x = np.random.default_rng(0).normal(size=(1000, 1)) + 1.5 * y[:, None]
    plain, balanced = (
        recall_score(y, made("MLPClassifier", epochs=20, class_weight=weight).fit(x, y).predict(x))
        for weight in (None, "balanced")
    )
    assert plain < 0.3
    assert balanced > 0.6
