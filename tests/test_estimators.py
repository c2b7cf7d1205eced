"""The estimators, against peers and closed forms."""

import pickle
import warnings

import numpy as np
import pytest
from joblib import parallel_config
from minisom import MiniSom
from sklearn import datasets, linear_model, neural_network
from sklearn.model_selection import GridSearchCV, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import cbd
from cbd import models
from cbd.models import autoassociator, hebb, heteroassociator, hopfield, kunzle, lvq, mlp, som
from cbd.models.errors import SettingError, TrainingError

IRIS, SPECIES = datasets.load_iris(return_X_y=True)
SCALED = StandardScaler().fit_transform(IRIS)
DIGITS, DIGIT = datasets.load_digits(return_X_y=True)
DIGITS = DIGITS / 16
MIXED = np.random.default_rng(0).permutation(150)
NARROW_DOMAIN = {"AutoAssociator", "Hopfield", "Outstar"}  # of patterns, or of activities
CLASSIFIERS = ["Perceptron", "AdalineClassifier", "MLPClassifier", "RBFClassifier", "LVQ", "Instar"]


def made(name, **settings):
    model = getattr(models, name)(**settings)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


@pytest.mark.parametrize("name", sorted(set(models.__all__) - NARROW_DOMAIN))
def test_scikit_learns_checks(name):
    results = check_estimator(getattr(models, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", models.__all__)
def test_both_back_ends_agree_and_a_pickle_goes_on_learning(name):
    random = np.random.default_rng(1)
    x = random.integers(0, 2, (6, 20)) if name in NARROW_DOMAIN else SCALED[MIXED[:40]]
    y = SPECIES[MIXED[: len(x)]]
    native, python = made(name), made(name, backend="python")
    for model in (native, python):
        model.set_params(**{"epochs": 3} if hasattr(model, "epochs") else {}).fit(x, y)
    np.testing.assert_allclose(native.predict(x), python.predict(x), atol=1e-7)
    copy = pickle.loads(pickle.dumps(native))
    assert (copy.partial_fit(x, y).predict(x) == native.partial_fit(x, y).predict(x)).all()
    assert any(node.role == "weight" for node in copy.training_diagram_.nodes)
    assert len(copy.recall_diagram_.inputs) == 1


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_defaults_learn_digits_with_any_labels(name):
    names = np.array(list("jihgfedcba"))[DIGIT]
    x, x_test, y, y_test = train_test_split(DIGITS, names, random_state=0)
    assert made(name).fit(x, y).score(x_test, y_test) > (0.87 if name == "Instar" else 0.92)


@pytest.mark.parametrize("name", [*CLASSIFIERS, "HebbClassifier"])
def test_a_declared_class_can_come_later(name):
    x, y = np.eye(4) * 2 - 1, np.array(list("abcd"))
    model = made(name, **{"centres": x} if name == "RBFClassifier" else {})
    model.partial_fit(x[:3], y[:3], classes=y)
    for _ in range(100):
        model.partial_fit(x[3:], y[3:]).partial_fit(x[:3], y[:3])
    assert model.predict(x).tolist() == list("abcd")
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(x[:1], ["e"])


def test_several_outputs():
    x = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    y = np.column_stack([x.min(1) > 0, x.max(1) > 0]).astype(int)
    for name in ["HebbClassifier", *CLASSIFIERS[:4]]:
        assert (made(name).fit(x, y).predict(x) == y).all()


@pytest.mark.parametrize("settings", [{}, {"rule": "lms", "epochs": 2000}])
def test_xor(settings):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert made("RBFClassifier", **settings).fit(x, y).predict(x).tolist() == y
    assert made("MLPClassifier").fit(x, y).predict(x).tolist() == y


def test_the_default_regressor_follows_every_bend():
    x = np.linspace(-1.7, 1.7, 200)[:, None]
    y = np.sin(4 * x[:, 0])
    assert all(models.MLPRegressor(random_state=i).fit(x, y).score(x, y) > 0.98 for i in range(5))


def test_a_grid_search_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), made("MLPClassifier", epochs=30))
    search = GridSearchCV(pipeline, {"mlpclassifier__learning_rate": [1e-6, 0.03]}).fit(
        IRIS, SPECIES
    )
    assert search.best_params_ == {"mlpclassifier__learning_rate": 0.03}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "kind, activation, solver, batch",
    [
        ("three classes", "relu", "adam", 32),
        ("three classes", "sigmoid", "sgd", 1),
        ("two classes", "tanh", "sgd", 7),
        ("values", "tanh", "adam", 64),
    ],
)
def test_the_mlp_matches_scikit_learn(kind, activation, solver, batch):
    x, y = SCALED[MIXED], SPECIES[MIXED]
    y = {"three classes": y, "two classes": y > 1, "values": IRIS[MIXED, :2]}[kind]
    name = "MLPRegressor" if kind == "values" else "MLPClassifier"
    shared = {"hidden_layer_sizes": (9, 5), "solver": solver, "batch_size": batch, "shuffle": False}
    peer = getattr(neural_network, name)(
        activation=activation.replace("sigmoid", "logistic"), learning_rate_init=0.01, max_iter=1,
        nesterovs_momentum=False, warm_start=True, random_state=0, **shared,
    )  # fmt: skip
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        peer.fit(x, y)
        start = {"initial_weights": peer.coefs_, "initial_bias": peer.intercepts_}
        ours = made(name, activation=activation, epochs=5, **shared, **start).fit(x, y)
        peer.set_params(max_iter=5).fit(x, y)
    for a, b in zip(ours.weights_ + ours.bias_, peer.coefs_ + peer.intercepts_, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-10)


def test_the_perceptron_and_lms_match_scikit_learn():
    shared = {"shuffle": False, "max_iter": 5, "tol": None}
    peer = linear_model.Perceptron(**shared).fit(DIGITS, DIGIT)
    assert (
        made("Perceptron", shuffle=False, epochs=5).fit(DIGITS, DIGIT).weights_ == peer.coef_
    ).all()
    peer = linear_model.SGDRegressor(penalty=None, learning_rate="constant", eta0=0.01, **shared)
    ours = made("AdalineRegressor", shuffle=False, epochs=5, learning_rate=0.01).fit(DIGITS, DIGIT)
    np.testing.assert_allclose(ours.weights_[0], peer.fit(DIGITS, DIGIT).coef_, atol=1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_the_online_som_matches_minisom(metric):
    x = DIGITS[:300]
    peer = MiniSom(5, 7, 64, sigma=3, learning_rate=0.6, activation_distance=metric, random_seed=0)
    ours = models.SOM(
        shape=(5, 7), radius=3, final_radius=1, learning_rate=0.6, final_learning_rate=0.2,
        epochs=2,
        metric=metric, shuffle=False, initial_weights=peer.get_weights(),
    ).fit(x)  # fmt: skip
    peer.train(x, 600)
    np.testing.assert_allclose(ours.weights_, peer.get_weights().reshape(35, 64), atol=1e-12)
    if metric == "euclidean":
        assert ours.quantisation_error(x) == pytest.approx(peer.quantization_error(x))
        assert ours.topographic_error(x) == peer.topographic_error(x)
        assert (ours.hits(x) == peer.activation_response(x).ravel()).all()
        heights = ours.u_matrix()
        np.testing.assert_allclose(heights / heights.max(), peer.distance_map("mean"))


@pytest.mark.parametrize("metric, order", [("euclidean", 2), ("manhattan", 1)])
def test_a_batch_step_is_the_neighbourhood_mean(metric, order):
    x = 1e6 + np.random.default_rng(0).normal(size=(1031, 3))
    settings = {"shape": (3, 4), "topology": "toroidal", "radius": 1, "metric": metric}
    model = models.SOM(rule="batch", initial_weights=x[:12], epochs=1, **settings).fit(x)
    distances = np.linalg.norm(x[:, None] - x[:12], order, axis=2)
    places = np.indices((3, 4)).reshape(2, -1).T
    gaps = abs(places[:, None] - places[distances.argmin(1)])
    pull = np.exp(-(np.minimum(gaps, [3, 4] - gaps) ** 2).sum(2) / 2)
    np.testing.assert_allclose(model.weights_, pull @ x / pull.sum(1)[:, None], atol=1e-7, rtol=0)
    assert model.errors_ == pytest.approx([distances.min(1).mean()])


@pytest.mark.parametrize("settings", [{}, {"rule": "batch"}, {"init": "sample"}])
def test_the_default_map_is_ordered(settings):
    model = made("SOM", shape=(20, 20), **settings).fit(DIGITS)
    assert model.topographic_error(DIGITS) < 0.05
    assert np.mean(model.labels(DIGITS, DIGIT)[model.predict(DIGITS)] == DIGIT) > 0.93


def frozen(weights, shape, **settings):
    still = {"learning_rate": 1e-300, "epochs": 1}
    return models.SOM(shape=shape, initial_weights=weights, **still, **settings)


def test_quantisation_error_and_one_metric_everywhere():
    assert (
        frozen([[5, 6, 7, 8]], (1, 1)).fit([[1, 2, 3, 4]]).quantisation_error([[1, 2, 3, 4]]) == 8
    )
    model = frozen([[3, 0], [2, 2]], (1, 2), metric="manhattan").fit([[0, 0]])
    assert (model.predict([[0, 0]]), model.quantisation_error([[0, 0]])) == ([0], 3)
    assert (model.errors_, model.u_matrix().tolist()) == ([3], [[3, 3]])


@pytest.mark.parametrize("shape, centre", [((3, 3), 4), ((5, 4), 9), ((3, 7), 10)])
def test_a_hexagon_has_six_neighbours(shape, centre):
    start = np.zeros((np.prod(shape), 1))
    start[centre] = 0.5
    settings = {"topology": "hexagonal", "neighbourhood": "bubble", "radius": 1}
    model = models.SOM(shape=shape, initial_weights=start, **settings).partial_fit([[1]])
    assert np.count_nonzero(model.weights_) == 7


def test_the_pca_start_lies_in_the_plane_of_the_data():
    x = np.array([[3, 6, 6], [-3, -6, -6], [2, 1, -2], [-2, -1, 2]])
    weights = frozen(None, (4, 6)).fit(x).weights_
    np.testing.assert_allclose(weights @ [2, -2, 1], 0, atol=1e-6)
    assert np.linalg.matrix_rank(weights, tol=1e-6) == 2


@pytest.mark.parametrize(
    "name, units", [("SOM", 100), ("Competitive", 8), ("LVQ", 9), ("Instar", 3)]
)
def test_resuming_does_not_restart_the_decay(name, units):
    x, y = SCALED[MIXED], SPECIES[MIXED]
    whole, halves = (made(name, initial_weights=x[:units], decay_steps=200) for _ in range(2))
    halves.partial_fit(x[:75], y[:75]).partial_fit(x[75:], y[75:])
    assert (halves.weights_ == whole.partial_fit(x, y).weights_).all()


@pytest.mark.parametrize("rule", ["online", "batch"])
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
def test_a_short_training_of_a_large_map(rule, neighbourhood):
    model = made("SOM", shape=(9, 9), epochs=1, radius=0.1, rule=rule, neighbourhood=neighbourhood)
    assert np.isfinite(model.fit(IRIS[:3]).weights_).all()


@pytest.mark.parametrize("epochs", [1, 1000])
def test_divergence_names_the_rate(epochs):
    with pytest.raises(cbd.SimulationError, match=r"learning_rate from 0\.1"):
        models.AdalineRegressor(learning_rate=0.1, epochs=epochs).fit([[10]], [1])
    settings = {"solver": "sgd", "activation": "linear", "learning_rate": 0.1, "epochs": epochs}
    with pytest.raises(cbd.SimulationError, match=r"learning_rate from 0\.1"):
        made("MLPRegressor", **settings).fit(IRIS * 10, SPECIES)


def test_storing_again():
    model = models.Hopfield().partial_fit([[1, 1, -1, -1]]).partial_fit([[1, -1, 1, -1]])
    assert model.weights_[0].tolist() == [0, 0, 0, -2]


@pytest.mark.parametrize("name", ["Hopfield", "AutoAssociator"])
def test_correlated_letters(name, shared):
    table = np.loadtxt(shared / "tables" / "letters_clean.csv", delimiter=",", encoding="utf-8-sig")
    letters = table[:7, :63]
    assert made(name).fit(letters).stable_.all()
    assert not made("Hopfield", rule="hebb").fit(letters).stable_.any()


@pytest.mark.parametrize("units", ["bipolar", "binary"])
@pytest.mark.parametrize("hold", [False, True])
def test_settling_is_the_textbooks_sweep_and_lowers_the_energy(units, hold, backend):
    random = np.random.default_rng(2)
    off, order = (0 if units == "binary" else -1), random.permutation(21)
    patterns, probes = (random.choice([off, 1], (rows, 21)) for rows in (4, 20))
    settings = {"units": units, "hold_input": hold, "order": order, "backend": backend}
    model = models.Hopfield(rule="hebb", **settings).fit(patterns)
    states = probes.copy()
    for i in np.tile(order, 20):
        net = states @ model.weights_[i] + hold * probes[:, i]
        states[:, i] = np.select([net > 0, net < 0], [1, off], states[:, i])
    assert (model.predict(probes) == states).all()
    trace = cbd.simulate(model.settling_diagram_, 99, inputs={"p": probes[0]}, stop="done")
    assert trace.steps > 2
    assert (np.diff(trace["energy"]) < 0).all()


def test_a_two_cycle_is_reported():
    model = models.Hopfield(update="synchronous").fit([[1, -1]])
    trace = model.settle([[1, 1], [1, np.nan]])
    assert (trace["two-cycle"].tolist(), trace["settled"].tolist()) == ([1, 0], [0, 1])
    with pytest.warns(UserWarning, match="two-cycle"):
        model.predict([[1, 1]])


@pytest.mark.parametrize("settings", [{}, {"units": "binary"}, {"update": "synchronous"}])
def test_a_memory_of_zeros_and_ones_fills_in_unknown_pixels(settings):
    patterns = np.random.default_rng(0).choice([0, 1], (12, 80), p=[0.8, 0.2])
    model = made("Hopfield", **settings).fit(patterns)
    assert model.rule_ == "pseudoinverse"
    assert (model.predict(np.where(np.arange(80) < 15, np.nan, patterns)) == patterns).all()


def test_the_hetero_pseudoinverse_is_least_squares():
    random = np.random.default_rng(0)
    x, t = random.normal(size=(30, 4)) @ random.normal(size=(4, 7)), random.normal(size=(30, 2))
    np.testing.assert_allclose(made("HeteroAssociator").fit(x, t).weights_.T, np.linalg.pinv(x) @ t)


def test_an_outstar_learns_each_sources_pattern():
    patterns = np.array([[1, 2, 3], [-4, 0, 9]])
    model = made("Outstar", epochs=500).fit(np.eye(2), patterns)
    np.testing.assert_allclose(model.predict(np.eye(2)), patterns, atol=1e-6)


@pytest.mark.parametrize(
    "name, setting",
    [
        ("MLPClassifier", {"activation": "sigmoid"}),
        ("SOM", {"shape": (4, 4)}),
        ("LVQ", {"metric": "cosine"}),
        ("RBFClassifier", {"rule": "lms"}),
        ("Hopfield", {"update": "synchronous"}),
    ],
)
def test_a_setting_that_is_built_in_needs_a_new_fit(name, setting):
    x, y = np.array([[1, 1, -1, -1], [1, -1, 1, -1]]), [0, 1]
    model = made(name).fit(x, y).set_params(**setting)
    for use in (lambda: model.partial_fit(x, y), lambda: model.predict(x)):
        with pytest.raises(ValueError, match=f"{next(iter(setting))} changed after training"):
            use()
    assert "image/svg+xml" not in model._repr_mimebundle_()
    assert (model.fit(x, y).predict(x) == made(name, **setting).fit(x, y).predict(x)).all()


def test_the_rate_can_change_between_calls():
    model = models.AdalineRegressor(learning_rate=0.25).partial_fit([[0]], [1])
    assert model.set_params(learning_rate=0.5).partial_fit([[0]], [1]).bias_ == [0.625]
    with pytest.raises(ValueError, match="must keep the 1 column"):
        model.partial_fit([[0]], [[1, 2]])


def test_a_stream_of_single_samples_still_unfolds_a_map():
    model = made("SOM")
    for row in np.tile(MIXED, 7):
        model.partial_fit(SCALED[[row]])
    whole = made("SOM").fit(SCALED)
    assert model.quantisation_error(SCALED) < 1.2 * whole.quantisation_error(SCALED)


def test_labels_may_be_a_column():
    model = made("Competitive", n_units=3).fit(IRIS)
    assert sorted(model.labels(IRIS, SPECIES[:, None])) == [0, 1, 2]


@pytest.mark.parametrize("workers", ["threading", "loky"])
def test_workers_give_the_same_answers(workers):
    model = made("MLPRegressor", epochs=5)
    alone = cross_val_predict(model, SCALED, SPECIES)
    with parallel_config(workers):
        np.testing.assert_allclose(cross_val_predict(model, SCALED, SPECIES, n_jobs=2), alone)


def test_an_rbf_learns_from_a_stream_of_single_samples():
    model = made("RBFClassifier", n_centres=20)
    for i in MIXED:
        model.partial_fit(SCALED[[i]], SPECIES[[i]], classes=[0, 1, 2])
    assert len(model.centres_) == 20
    assert model.score(SCALED, SPECIES) > 0.93


@pytest.mark.parametrize(
    "name, setting, value",
    [
        ("Perceptron", "epochs", 0),
        ("AdalineClassifier", "learning_rate", -1),
        ("HebbClassifier", "initial_weights", [1, 2, 3]),
        ("MLPClassifier", "hidden_layer_sizes", (4, 0)),
        ("MLPClassifier", "activation", "step"),
        ("MLPClassifier", "momentum", 1),
        ("MLPClassifier", "alpha", -1),
        ("MLPClassifier", "initial_bias", [[0]]),
        ("RBFClassifier", "ridge", -1),
        ("SOM", "shape", (2, 2.5)),
        ("SOM", "neighbourhood", "square"),
        ("LVQ", "metric", "round"),
        ("Hopfield", "order", [0, 0, 1, 2]),
    ],
)
def test_an_error_names_its_setting_in_a_field(name, setting, value):
    with pytest.raises(ValueError, match=f"^{setting} ") as caught:
        made(name, **{setting: value}).fit([[1, 1, -1, -1], [1, -1, 1, -1]], [0, 1])
    error = pickle.loads(pickle.dumps(caught.value))  # as it comes back from a worker
    assert isinstance(error, SettingError)
    assert (error.setting, str(error)) == (setting, f"{setting} {error.requirement}")


def test_a_failure_in_training_keeps_the_fields_of_the_run(monkeypatch):
    def fail(*arguments, **options):
        raise cbd.SimulationError("W gave inf.", block="W", step=3, time=3.0, trace="so far")

    monkeypatch.setattr(cbd.Simulation, "run", fail)
    with pytest.raises(TrainingError) as caught:
        made("Perceptron", learning_rate=2).fit(IRIS, SPECIES)
    error = caught.value
    assert (error.block, error.step, error.time, error.trace) == ("W", 3, 3.0, "so far")
    assert (error.problem, error.setting, error.value) == ("W gave inf.", "learning_rate", 2)
    assert str(error).startswith("training failed: W gave inf. Lower learning_rate from 2,")


def test_an_overflow_in_training_blames_no_rate_where_there_is_none():
    with pytest.raises(TrainingError, match="Scale the data down") as caught:
        made("HebbClassifier").fit([[1e308], [1e308], [-1e308]], [1, 1, 0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.setting is None
    assert error.trace.steps < 3


def with_a_masked_entry(values):
    array = np.ma.array(values)
    array[(0,) * array.ndim] = np.ma.masked
    return array


@pytest.mark.parametrize("name", models.__all__)
def test_an_estimator_refuses_masked_entries(name):
    x = np.eye(4)
    y = np.array([0, 1, 1, 0])
    model = made(name).fit(np.ma.array(x), np.ma.array(y))  # nothing is masked in these
    assert (model.predict(x) == made(name).fit(x, y).predict(x)).all()
    masked = with_a_masked_entry(x)
    uses = [
        lambda: made(name).fit(masked, y),
        lambda: made(name).fit(list(masked), y),
        lambda: model.partial_fit(masked, y),
        lambda: model.predict(masked),
    ]
    if model.__sklearn_tags__().target_tags.required:
        uses.append(lambda: made(name).fit(x, with_a_masked_entry(y)))
        uses.append(lambda: model.score(x, with_a_masked_entry(y)))
    for use in uses:
        with pytest.raises(ValueError, match=r"^[Xy] has masked entries"):
            use()


@pytest.mark.parametrize(
    "use",
    [
        lambda w: made("Competitive", n_units=2, initial_weights=w).fit(np.eye(2)),
        lambda w: made("RBFRegressor", centres=w).fit(np.eye(2), [0, 1]),
        lambda w: hebb.training(w, [0, 0]),
        lambda w: hebb.recall(np.eye(2), w[0]),
        lambda w: mlp.recall([(w, np.zeros(2))]),
        lambda w: lvq.recall(np.eye(2), w[0]),
        lambda w: lvq.training(np.eye(2), w[0]),
        lambda w: som.u_matrix(w, som.Grid((1, 2))),
        lambda w: hopfield.settling(np.eye(2), thresholds=w[0]),
        lambda w: kunzle.pixel_inputs("I", w),
        autoassociator.recall,
        heteroassociator.recall,
        hopfield.settling,
        kunzle.recall,
    ],
)
def test_masked_weights_are_refused(use):
    use(np.ma.array(np.eye(2)))
    with pytest.raises(ValueError, match="has masked entries"):
        use(with_a_masked_entry(np.eye(2)))
