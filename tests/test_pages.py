"""What goes into a page, as far as that can be seen without a browser."""

import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from browsers import data_of

import cbd
from cbd import models
from cbd.drawing import Lesson, to_html
from cbd.models import perceptron
from cbd.models.estimators.replay import replay
from cbd.models.saving.networks import ESTIMATORS
from cbd.models.scripts import pages, train

DOCS = Path(__file__).parents[1] / "docs"
X = np.random.default_rng(0).normal(size=(45, 2))
Y = (X[:, 0] * X[:, 1] > 0).astype(int)


@pytest.mark.parametrize(
    "estimator",
    [
        models.MLPClassifier(epochs=7, batch_size=10, validation_fraction=0.2, random_state=1),
        models.Perceptron(epochs=5, shuffle=True, random_state=1),
        models.RBFClassifier(n_centres=6, random_state=1),
        models.LVQ(epochs=3, random_state=1),
        models.SOM(shape=(2, 3), epochs=4, rule="batch"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_replay_learns_what_the_fit_learned(estimator):
    steps = replay(estimator.fit(X, Y), X, Y, most=10**6)
    trace = cbd.simulate(estimator.training_diagram_, inputs=steps.inputs)
    assert steps.is_whole and trace.steps == steps.epoch * estimator.n_iter_
    if isinstance(estimator, models.MLPClassifier):
        np.testing.assert_allclose(trace.final["layer 1/W"], estimator.weights_[0], atol=1e-9)
    else:
        np.testing.assert_allclose(trace.final["W"], estimator.weights_, atol=1e-9)


def test_a_long_fit_is_replayed_in_part():
    estimator = models.SOM(shape=(2, 2), epochs=2000, random_state=0).fit(X)
    steps = replay(estimator, X, None, most=1000)
    assert not steps.is_whole and len(steps.inputs["x"]) < 45 * 1000


@pytest.mark.parametrize("network", ESTIMATORS)
def test_every_network_of_two_inputs_has_a_page_that_runs(network, call):
    table = np.column_stack([X, Y])
    np.savetxt("t.csv", table, delimiter=",", header="a,b,class", comments="")
    call(train, network, "t.csv", "--target", "class", "--draw", "page.html")
    data = data_of(Path("page.html").read_text("utf-8"))
    assert data["live"] and data["plane"]["axes"] == ["a", "b"]
    assert data["plane"]["edges"] if network == "som" else data["plane"]["regions"]


@pytest.mark.parametrize(
    "lesson, words",
    [
        (Lesson(samples=[[1, 2, 3]]), "rows of two"),
        (Lesson(samples=[[1, 2]], labels=[0, 1]), "label for each"),
        (Lesson(samples=[[1, 2]], points="y"), "points are rows of two"),
        (Lesson(columns={"y": [("a", ()), ("b", ())]}), "but 2 columns"),
        (Lesson(samples=[[1, 2]], recall=cbd.Diagram()), "one input"),
    ],
)
def test_a_lesson_that_does_not_fit_is_refused(lesson, words):
    d = cbd.Diagram()
    d.output("y", d.time)
    with pytest.raises(cbd.DiagramError, match=words):
        to_html(d, cbd.simulate(d, 2), lesson=lesson)


@pytest.mark.parametrize("names, words", [("W c", 'no signal "c"'), ("V c", 'no signal "V"')])
def test_a_recall_diagram_whose_weights_would_not_learn_is_refused(names, words):
    recall = cbd.Diagram()
    weights, bias = names.split()
    net = recall.constant([[0, 0]], weights).as_weight() @ recall.input("x", 2)
    recall.output("winner", net + recall.constant([0], bias).as_weight())
    training = perceptron.training([[0, 0]], [0])
    trace = cbd.simulate(training, inputs={"x": [[1, 1]], "t": [[1]]})
    with pytest.raises(cbd.DiagramError, match=words):
        to_html(training, trace, lesson=Lesson(samples=[[1, 1]], recall=recall))


def test_a_plot_names_the_elements_of_a_matrix_by_row_and_column(tmp_path):
    d = cbd.Diagram()
    d.output("W", d.time * np.eye(2))
    legend = cbd.simulate(d, 2).plot(path=tmp_path / "W.svg").get_legend()
    assert [x.get_text() for x in legend.get_texts()] == ["W[0,0]", "W[0,1]", "W[1,0]", "W[1,1]"]


def test_a_plot_gives_signals_of_very_different_sizes_their_own_panels(tmp_path):
    d = cbd.Diagram()
    for name, size in {"speed": 25, "force": -4000, "goal": 30, "nothing": 0}.items():
        d.output(name, size * d.time)
    trace = cbd.simulate(d, 2)
    top = trace.plot(path=tmp_path / "plot.svg")
    names = [[x.get_text() for x in ax.get_legend().get_texts()] for ax in top.figure.axes]
    assert names == [["speed", "goal", "nothing"], ["force"]]
    assert len(trace.plot("force", "speed", ax=top).lines) == 5


def test_a_page_has_the_inputs_as_they_were_in_the_run():
    d = cbd.Diagram()
    d.output("y", d.input("u") + 1)
    u = np.arange(5.0)
    trace = cbd.simulate(d, inputs={"u": u})
    before = to_html(d, trace)
    u[:] = 0
    assert to_html(d, trace) == before and data_of(before)["live"]


@pytest.mark.parametrize("record", [(), True])
@pytest.mark.parametrize("pickled", [False, True])
def test_a_drawing_never_shows_a_default_that_the_run_replaced(record, pickled):
    d = cbd.Diagram()
    x = d.delay("x", initial=77)
    x.next = x + d.constant(22, "goal") + d.parameter("rate", 33)
    d.output("y", x + 0.5)
    run = {"parameters": {"goal": 55, "rate": 66}, "initial": {"x": 100}, "record": record}
    trace = cbd.simulate(d, 3, **run)
    trace = pickle.loads(pickle.dumps(trace)) if pickled else trace
    words = set(re.findall(r">([^<>]+)</text>", cbd.drawing.to_svg(d, trace)))
    assert not words & {"22", "33"}
    if record or not pickled:
        assert words >= {"55", "66", "initial 100 in this run"}


def test_no_number_is_printed_that_a_slider_could_falsify():
    @cbd.block
    def scaled(u, k, hidden):
        return cbd.saturation(u, high=hidden) * u.diagram.constant(k, "k") + 1

    d = cbd.Diagram()
    d.output("y", cbd.delay_by(scaled(d.time, k=7, hidden=8), ticks=3, initial=9))
    data = data_of(to_html(d, cbd.simulate(d, 5), depth=0))
    assert {x["path"] for x in data["controls"]} == {"scaled/k", "delay_by/initial"}
    assert re.findall(r"\w+ = \d", data["drawings"][0]) == ["hidden = 8", "ticks = 3"]


def test_a_constant_that_a_solver_has_copied_has_no_slider():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x"))
    x.derivative = d.parameter("k", 1) * cbd.step(d, at=1) * d.constant(2, "goal") - x
    d = cbd.rewritten(d, "rk4")
    data = data_of(to_html(d, cbd.simulate(d, 3), depth=0))
    assert [x["path"] for x in data["controls"]] == ["k"]


def test_the_page_of_a_fit_that_was_cut_short_says_so(call, monkeypatch):
    monkeypatch.setattr(pages, "MOST_NUMBERS", 1000)
    np.savetxt("t.csv", X, delimiter=",", header="a,b", comments="")
    call(train, "som", "t.csv", "--epochs", 2000, "--shape", "2x2", "--draw", "page.html")
    assert "only the first" in data_of(Path("page.html").read_text("utf-8"))["notes"][0]


def test_a_fit_of_one_step_pictures_the_weights_that_it_found():
    d = cbd.Diagram()
    w = d.delay("W", initial=np.zeros((2, 2))).as_weight()
    w.next = (w + 5).named("found")
    data = data_of(to_html(d, cbd.simulate(d, 1, record=True)))
    [picture] = data["pictures"]
    assert picture["name"] == "W, after the step"
    assert data["signals"][picture["signal"]]["name"] == "found"


def test_the_gallery_has_the_pages_that_its_script_makes(tmp_path, capsys):
    runpy.run_path(str(DOCS / "make_gallery.py"))["make_pages"](tmp_path)
    pages = {page.name: page.read_text("utf-8") for page in tmp_path.iterdir()}
    assert pages.keys() == {page.name for page in (DOCS / "gallery").glob("*.html")}
    assert pages.pop("index.html") == (DOCS / "gallery" / "index.html").read_text("utf-8")
    assert all(data_of(page)["live"] for page in pages.values())
