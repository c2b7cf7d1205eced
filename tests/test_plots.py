"""What the plots show is read back from their artists, and checked against the data."""

import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from pytest import approx
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

import cbd
from cbd import models
from cbd.models import plots
from cbd.models.plots.plane import plane_of
from cbd.models.plots.reading import view_of
from cbd.models.scripts import run, train

IRIS, KIND = load_iris(return_X_y=True, as_frame=True)
KIND = KIND.map({0: "setosa", 1: "versicolor", 2: "virginica"})
PETALS = IRIS.iloc[:, 2:]
STORED = np.array([[1, 1, 1, 1, -1, -1, -1, -1] * 2, [1, -1] * 8])


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def texts(figure):
    return [text.get_text() for text in figure.findobj(pyplot.Text) if text.get_text()]


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def titles(figure):
    return [ax.get_title() for ax in figure.axes]


def scaled(network):
    return make_pipeline(StandardScaler(), network)


@pytest.mark.parametrize("name", models.__all__)
def test_every_estimator_has_a_summary(name, tmp_path):
    network = getattr(models, name)()
    X = (np.random.default_rng(0).random((12, 4)) > 0.5) * 1.0
    y = np.array(["a", "b"])[X[:, 0].astype(int)] if is_classifier(network) else X[:, 1:3] + 2
    if name in ("SOM", "Competitive", "Hopfield", "AutoAssociator"):
        y = None
    figure = plots.summary(network.fit(X, y), X, y, path=tmp_path / "p.svg")
    assert set(titles(figure)) - {""} <= set(svg_texts(tmp_path / "p.svg"))
    assert figure.axes
    assert not pyplot.get_fignums()


def test_a_plot_goes_on_the_axes_given_or_in_a_new_pyplot_figure():
    network = models.Perceptron(random_state=0).fit(PETALS, KIND)
    ax = Figure().add_subplot()
    assert plots.learning_curve(network, ax=ax) is ax
    assert not pyplot.get_fignums()
    assert ax.lines[0].get_ydata().tolist() == network.errors_
    assert plots.learning_curve(network).figure is pyplot.gcf()


def test_the_learning_curve_has_the_validation_curve():
    network = models.MLPClassifier(validation_fraction=0.2, epochs=9).fit(PETALS, KIND)
    ax = plots.learning_curve(network)
    curves = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert curves == {"training": network.errors_, "validation": network.validation_errors_}


def test_the_confusion_matrix_is_scikit_learns():
    network = models.HebbClassifier().fit(IRIS[:100], KIND[:100])  # it never sees virginica
    X, y = IRIS[30:], KIND[30:]
    ax = plots.confusion_matrix(network, X, y)
    assert (ax.images[0].get_array() == metrics.confusion_matrix(y, network.predict(X))).all()
    assert [name.get_text() for name in ax.get_yticklabels()] == sorted(set(KIND))
    note = f"accuracy {network.score(X, y):.1%}; guessing the commonest class {50 / 120:.1%}"
    assert note in texts(ax)


def test_a_summary_scores_the_held_out_rows():
    X, y = IRIS.iloc[:, :3], IRIS.iloc[:, 3]
    network = scaled(models.AdalineRegressor(random_state=0)).fit(X[::2], y[::2])
    figure = plots.summary(network, X[::2], y[::2], held_out=(X[1::4], y[1::4]))
    ax = figure.axes[titles(figure).index("Fitted values of 38 held-out rows")]
    predicted = network.predict(X[1::4])
    assert ax.collections[0].get_offsets().data == approx(np.column_stack([y[1::4], predicted]))
    error = metrics.root_mean_squared_error(y[1::4], predicted)
    assert f"RMS error {error:.3g}; guessing the mean {np.std(y[1::4]):.3g}" in texts(ax)
    assert ax.get_xlabel() == "petal width (cm)"


def test_the_regions_are_those_of_the_nearest_prototype():
    network = scaled(models.LVQ(prototypes_per_class=2, random_state=0)).fit(PETALS, KIND)
    ax = plots.decision_regions(network, PETALS, KIND)
    scaler, lvq = network
    rows, prototypes = (points.get_offsets().data for points in ax.collections)
    assert rows == approx(PETALS.to_numpy())
    assert prototypes == approx(lvq.weights_ * scaler.scale_ + scaler.mean_)

    [image] = ax.images
    left, right, bottom, top = image.get_extent()
    pixels = image.get_array()
    checked = 0
    for row, column in np.random.default_rng(0).integers(len(pixels), size=(200, 2)):
        share = (np.array([column, row]) + 0.5) / len(pixels)
        point = (left, bottom) + share * (right - left, top - bottom)
        nearest = np.linalg.norm((prototypes - point) / scaler.scale_, axis=1).argmin()
        if pixels[row, column, 3] < 0.5:  # not on a border
            assert pixels[row, column, :3].tolist() == approx(to_rgb(f"C{nearest // 2}"))
            checked += 1
    assert checked > 190


def test_two_chosen_inputs_are_the_axes():
    network = scaled(models.LVQ(random_state=0)).fit(IRIS, KIND)
    ax = plots.decision_regions(network, IRIS, KIND, inputs=("petal width (cm)", 0))
    assert ax.collections[0].get_offsets().data == approx(IRIS.iloc[:, [3, 0]].to_numpy())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("petal width (cm)", "sepal length (cm)")


def test_a_slice_that_would_mislead_is_left_out():
    X = np.random.default_rng(0).normal(size=(200, 8))
    X[:, 1:4] += 3 * X[:, :1]
    X[:, 5:7] += 3 * X[:, 4:5]
    for column, has_regions in [(0, True), (7, False)]:  # the last is across both components
        y = X[:, column] > 0
        figure = plots.summary(models.AdalineClassifier(random_state=0).fit(X, y), X, y)
        assert ("Decision regions" in titles(figure)) == has_regions


@pytest.mark.parametrize(
    "shape, topology, edges",
    [((3, 4), "rectangular", 17), ((3, 4), "hexagonal", 23), ((1, 5), "toroidal", 4),
     ((5, 1), "rectangular", 4), ((3, 2), "hexagonal", 9), ((1, 1), "rectangular", 0)],
)  # fmt: skip
def test_the_lattice_ties_each_unit_to_its_neighbours(shape, topology, edges):
    som = models.SOM(shape=shape, topology=topology, random_state=0).fit(PETALS)
    ax = plots.lattice(som, PETALS)
    [net] = ax.findobj(LineCollection)
    assert len(net.get_segments()) == edges
    assert ax.collections[-1].get_offsets().data == approx(som.weights_)


@pytest.mark.parametrize("top", [1, 255])
def test_a_map_of_colours_is_in_colour(top):
    X = pd.DataFrame(top * np.random.default_rng(0).random((40, 3)), columns=["B", "G", "R"])
    som = models.SOM(shape=(3, 4), random_state=0).fit(X)
    figure = plots.summary(som, X)
    ax = figure.axes[titles(figure).index("Each unit's weights as a colour")]
    assert ax.collections[0].get_facecolors()[:, :3] == approx(som.weights_[:, ::-1] / top)


def test_labels_that_are_measurements_are_averaged():
    X = np.repeat([[0.0], [9]], 20, axis=0)
    ax = plots.u_matrix(models.SOM(shape=(1, 2)).fit(X), X, np.arange(40))
    assert {"9.5", "29.5"} <= set(texts(ax))


def test_component_planes_are_in_the_users_units():
    network = scaled(models.SOM(shape=(3, 4), random_state=0)).fit(IRIS)
    figure = plots.component_planes(network)
    assert titles(figure) == list(IRIS)
    planes = np.column_stack([ax.collections[0].get_array() for ax in figure.axes])
    assert planes.data == approx(network[0].inverse_transform(network[1].weights_))


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_every_name_is_legible_on_its_winner(topology, tmp_path):
    names = [f"{'Wm. ' * (i % 3)}$row_{i}$ <&>" for i in range(60)]
    X = IRIS[::2][:60]
    som = models.SOM(shape=(3, 4), topology=topology, random_state=0).fit(X)
    figure = plots.summary(som, X, names=names, path=tmp_path / "map.svg")
    written = [name for line in svg_texts(tmp_path / "map.svg") for name in line.split(" · ")]
    assert set(names) <= set(written)

    figure.draw_without_rendering()
    ax = figure.axes[titles(figure).index("U-matrix")]
    blocks = [text for text in ax.texts if "$" in text.get_text()]
    assert min(text.get_fontsize() for text in blocks) > 7
    boxes = [text.get_window_extent() for text in blocks]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for name, winner in zip(names, som.predict(X), strict=True):
        [block] = [text for text in blocks if name in text.get_text()]
        assert block.get_position() == approx(som.grid_.places[::-1, winner])


@pytest.mark.parametrize("network", [models.LVQ(), models.SOM(), models.AdalineRegressor()])
def test_the_users_text_is_no_formula(network, tmp_path):
    X = pd.DataFrame({"$a^$": [0.0, 1, 2, 3], "_b $^$": [1.0, 0, 3, 2]})
    y = pd.Series(["$x^$", "_y"] * 2, name="$y^$")
    wanted = {*X, *y}
    if isinstance(network, models.AdalineRegressor):
        X, y, wanted = X[["$a^$"]], X["_b $^$"], set(X)
    plots.summary(network.fit(X, y), X, y, path=tmp_path / "p.svg")
    assert wanted <= set(svg_texts(tmp_path / "p.svg"))


def test_prototypes_of_digits_are_pictures():
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 8, 8)[:300, :, 1:7].reshape(300, 48)  # 8 rows of 6
    lvq = models.LVQ(prototypes_per_class=2, epochs=2, random_state=0).fit(X, y[:300])
    figure = plots.summary(lvq)
    ax = figure.axes[titles(figure).index("The 20 prototypes as pictures")]
    sheet = ax.images[0].get_array()
    pictures = sheet.compressed().reshape(2, 8, 10, 6).transpose(2, 0, 1, 3)
    assert pictures.reshape(20, 48) == approx(lvq.weights_)
    assert [name.get_text() for name in ax.get_xticklabels()] == list("0123456789")


@pytest.mark.parametrize("smooth", [False, True])
def test_columns_that_are_no_pixels_are_not_pictures(smooth):
    X = np.random.default_rng(0).normal(size=(60, 36))
    X = X.cumsum(axis=1) if smooth else X
    figure = plots.summary(models.Competitive(random_state=0).fit(X), X)
    assert not any("pictures" in title for title in titles(figure))


@pytest.mark.parametrize("network", [models.LVQ(), models.SOM(), models.Perceptron()])
def test_a_pipeline_with_words_and_gaps(network):
    X = IRIS.assign(soil=["clay", "sand", "peat"] * 50)
    X.iloc[::7, 0] = np.nan
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, list(IRIS)), (OneHotEncoder(), ["soil"]))
    pipeline = make_pipeline(columns, network).fit(X, KIND)
    ax = plots.scatter(pipeline, X, KIND, inputs=["petal width (cm)", "soil_sand"])
    assert ax.collections[0].get_offsets().data == approx(columns.transform(X)[:, [3, 6]])
    assert "setosa" in texts(plots.summary(pipeline, X, KIND))


@pytest.mark.parametrize("step", [FunctionTransformer(np.log), SelectKBest(k=2)])
def test_prototypes_and_rows_share_their_units_where_a_step_cannot_be_undone(step):
    X = (IRIS if isinstance(step, SelectKBest) else PETALS).to_numpy() + 5
    network = make_pipeline(step, models.LVQ(random_state=0)).fit(X, KIND)
    rows, prototypes = (c.get_offsets().data for c in plots.scatter(network, X).collections)
    assert rows == approx(step.transform(X))
    assert prototypes == approx(network[-1].weights_)


def test_a_fitted_curve_goes_through_the_whole_pipeline():
    x = np.linspace(-1, 1, 30)[:, None]
    network = make_pipeline(PolynomialFeatures(2), models.AdalineRegressor(epochs=300))
    ax = plots.fitted_curve(network.fit(x, x[:, 0] ** 2), x, x[:, 0] ** 2)
    across, up = ax.lines[0].get_xydata().T
    assert up == approx(across**2, abs=1e-3)


def test_a_fitted_curve_is_in_the_units_of_a_transformed_target():
    x = np.linspace(5, 9, 30)[:, None]
    network = TransformedTargetRegressor(
        scaled(models.RBFRegressor()), transformer=StandardScaler()
    )
    ax = plots.fitted_curve(network.fit(x, 100 * x[:, 0]), x)
    across, up = ax.lines[0].get_xydata().T
    assert up == approx(100 * across, rel=0.02)


def test_labels_that_never_repeat_are_names():
    names = ["ant", "bee", "cod", "dab", "eel"]
    X = [[0, 0], [0, 1], [9, 9], [9, 8], [8, 9]]
    figure = plots.summary(models.Competitive(n_units=2, random_state=0).fit(X), X, names)
    lists = [set(re.findall("[a-z]+", text.get_text())) for text in figure.axes[-1].texts]
    assert lists == [{"ant", "bee"}, {"cod", "dab", "eel"}]


def test_mistakes_in_patterns_are_crossed():
    targets = np.array([[1, -1, 1], [-1, -1, 1]])
    network = models.HeteroAssociator().fit(STORED, targets)
    ax = plots.recalled_patterns(network, STORED, targets * [[1, 1, 1], [1, 1, -1]])
    assert ax.collections[-1].get_offsets().tolist() == [[2, 2]]
    assert "dark is on; 1 of 2 right; a cross is wrong" in texts(ax)


@pytest.mark.parametrize("binary, units", [(False, "bipolar"), (True, "bipolar"), (True, "binary")])
def test_a_hopfield_network_recalls_as_its_energy_falls(binary, units):
    stored = (STORED + 1) / 2 if binary else STORED
    network = models.Hopfield(units=units, random_state=0).fit(stored)
    probe = stored[:1].astype(float)
    probe[0, :2] = np.nan
    figure = plots.recall(network, probe, names=["bars", "dots"], shape=(2, 8))
    energy, *pictures = figure.axes
    assert titles(figure)[1:] == ["bars", "dots", "input 1", "bars"]
    assert pictures[2].images[0].get_array().ravel().tolist() == [0, 0, *STORED[0, 2:]]
    energies = energy.lines[0].get_ydata()
    assert energies[0] > energies[-1] == approx(network.settle(probe)["energy"][0])


def test_mistakes_are_explained():
    lvq = models.LVQ(epochs=1).fit(IRIS, KIND)
    hebb = models.HebbClassifier().fit(IRIS, KIND)
    for mistake, error, words in [
        (lambda: plots.summary(models.SOM()), NotFittedError, "call fit first"),
        (lambda: plots.summary(LogisticRegression()), TypeError, "not LogisticRegression"),
        (lambda: plots.u_matrix(lvq), ValueError, "needs a SOM"),
        (lambda: plots.prototype_images(hebb), ValueError, "needs prototypes"),
        (lambda: plots.prototype_images(lvq, shape=(3, 3)), ValueError, "of 4 pixels"),
        (lambda: plots.learning_curve(hebb), ValueError, "no learning curve"),
        (lambda: plots.fitted_values(lvq, IRIS, KIND), ValueError, "for regression"),
        (lambda: plots.confusion_matrix(lvq, IRIS), ValueError, "their classes y"),
        (lambda: plots.confusion_matrix(lvq, IRIS, KIND[:9]), ValueError, "y has 9 rows"),
        (lambda: plots.scatter(lvq, IRIS, names=["a"]), ValueError, "1 names for 150 rows"),
        (lambda: plots.scatter(lvq, IRIS, inputs=(0, "age")), ValueError, "no input 'age'"),
        (lambda: plots.scatter(lvq, IRIS.iloc[:, ::-1]), ValueError, "same order"),
        (lambda: plots.energy(lvq), TypeError, "or a Hopfield"),
    ]:
        with pytest.raises(error, match=words):
            mistake()
    assert not pyplot.get_fignums()


def test_the_scripts_need_no_pyplot(tmp_path):
    code = """
import sys
from cbd.models.plots.plane import plane_of
from cbd.models.plots.reading import view_of
from cbd.models.scripts import train
assert train.main(["som", "--plot", "som.png"]) == train.main(["hopfield", "--plot", "h.pdf"]) == 0
assert "matplotlib.pyplot" not in sys.modules
"""
    root = repr(str(Path(__file__).parents[1]))
    code = f"import sys; sys.path.insert(0, {root})" + code
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_coin_flips_do_not_look_learned(call):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(100, 6)), columns=list("abcdef"))
    table.assign(coin=random.permutation(["heads", "tails"] * 50)).to_csv("t.csv", index=False)
    printed = call(train, "rbf", "t.csv", "-o", "m", "--plot", "p.svg")
    accuracy = re.search(r"held-out rows: .*?(accuracy [\d.]+%)", printed)[1]
    shown = svg_texts("p.svg")
    assert "Confusion matrix of 20 held-out rows" in shown
    assert f"{accuracy}; guessing the commonest class 50.0%" in shown
    call(run, "m", "t.csv", "--plot", "p.svg")
    assert "Confusion matrix of 100 training rows" in svg_texts("p.svg")


@pytest.mark.parametrize(
    "network, shown", [("som", "soil=peat"), ("lvq", "prototype"), ("rbf", "centre")]
)
def test_a_table_with_words_and_gaps(network, shown, call):
    table = PETALS.assign(soil=["clay", "sand", "peat"] * 50, label=KIND)
    table.iloc[::7, 0] = table.iloc[::11, 2] = None
    table.to_csv("t.csv", index=False)
    call(train, network, "t.csv", "-o", "m", "--plot", "p.svg")
    assert {shown, "setosa"} <= set(svg_texts("p.svg"))
    table[:2].assign(soil="rock", label="rose").to_csv("new.csv", index=False)
    call(run, "m", "new.csv", "--plot", "p.svg")
    assert {shown, "(new)"} <= set(svg_texts("p.svg"))


def test_a_slice_holds_coded_words_still():
    """If they changed across it, a perceptron's boundary would be drawn with kinks."""
    X = PETALS.assign(wet=KIND == "setosa")
    view = view_of(models.Perceptron().fit(X, KIND), X)
    for inputs in (None, (0, 1)):
        rows = plane_of(view, inputs).rows_at(np.array([[-5.0, 2], [5, 0]]))
        assert rows[:, 2] == approx(1 / 3)


def test_the_classic_map_is_in_colour_with_its_names(call):
    call(train, "som", "--plot", "p.svg")
    assert {"Each unit's weights as a colour", "orange", "navy"} <= set(svg_texts("p.svg"))


def test_classes_with_few_prototypes_keep_their_own_columns():
    classes = ["a", "b", "b", "b", "c", "c"]
    pictures = np.repeat([[1.0], [2], [2], [2], [3], [3]], 4, axis=1)
    ax = plots.prototype_images(models.LVQ().fit(pictures, classes))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b", "c"]
    corners = ax.images[0].get_array().filled(0)[1::3, 1::3]
    assert corners.tolist() == [[1, 2, 3], [0, 2, 3], [0, 2, 0]]


@pytest.fixture
def font_of_two_letters(tmp_path, monkeypatch):
    """Besides matplotlib's usual font there is only this, which draws 赤 and 青 as a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((1000, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "triangle"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, "赤青"), "triangle"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "triangle": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "triangles.ttf")
    usual = [font for font in fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", usual)
    fontManager.addfont(tmp_path / "triangles.ttf")


@pytest.mark.usefixtures("font_of_two_letters")
@pytest.mark.filterwarnings("error:Glyph")
def test_japanese_names_are_drawn_in_a_font_that_has_them():
    X = pd.DataFrame({"赤": [0, 1, 2, 3], "青": [0, 1, 0, 1]})
    y = ["赤", "赤", "青", "青"]
    som = models.SOM(shape=(2, 2)).fit(X)
    plots.summary(models.LVQ().fit(X, y), X, y, names=y).canvas.draw()
    plots.summary(som, X, y, names=y).canvas.draw()
    plots.recall(models.Hopfield().fit(STORED), names=["赤", "青"]).canvas.draw()


@pytest.mark.usefixtures("font_of_two_letters")
@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("members", [2, 20])  # a legend, and a colour bar
def test_plots_of_runs_draw_japanese_names_too(members, tmp_path):
    d = cbd.Diagram()
    d.output("赤", d.parameter("青", 1) * d.time)
    path = tmp_path / "plot.png"
    [name] = cbd.simulate(d, 3).plot(path=path).get_legend().get_texts()
    assert name.get_fontfamily()[-1] == "Triangles"
    runs = cbd.sweep(d, {"青": np.arange(members)}, steps=3)
    runs.plot(path=path)
    runs.plot(path=path, last=True)


@pytest.mark.usefixtures("font_of_two_letters")
def test_letters_that_no_font_has_get_one_note(call):
    Path("t.csv").write_text("x,kind\n0,赤\n1,赤\n2,緑\n3,緑\n", "utf-8")
    assert call(train, "hebb", "t.csv", "--plot", "p.png").count("no font here has 緑,") == 1
    assert "font" not in call(train, "hebb", "t.csv", "--plot", "p.svg")


def test_a_map_of_named_rows_still_shows_their_classes():
    X, y = IRIS[::5], np.repeat(["a", "b", "c"], 10)
    som = models.SOM(shape=(3, 3), random_state=0).fit(X)
    figure = plots.summary(som, X, y, names=[f"row {i}" for i in range(30)])
    written = " ".join(text.get_text() for text in figure.findobj(lambda x: hasattr(x, "get_text")))
    assert "row 29" in written and "commonest class" in written
