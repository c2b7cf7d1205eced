import pickle
import random
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest
from browsers import data_of, drawings_in
from PIL import Image

import cbd
from cbd import course
from cbd.drawing import Request, to_dot, to_html, to_svg
from cbd.drawing.symbols.marks import BLUE, MINUS, ORANGE, RED, TIMES, number
from cbd.models import autoassociator, hopfield, kunzle, mlp, som

W = np.outer(kunzle.P1, kunzle.P1) + np.outer(kunzle.P2, kunzle.P2)


class Picture:
    """A drawing, read back from its SVG."""

    def __init__(self, diagram, **options):
        self.root = ElementTree.fromstring(to_svg(diagram, **options))
        self.texts = [text.text for text in self.root.findall(".//{*}text")]
        self.parts = {part.get("id"): part for part in self.root.findall(".//{*}g")}

    def words(self, name):
        return [text.text for text in self.parts[name].findall("{*}text")]

    def value(self, signal):
        words = self.words(f"net{signal.node.number}-value")
        return [float(word.replace(MINUS, "-")) for word in words]

    def place(self, word):
        text = self.root.findall(".//{*}text")[self.texts.index(word)]
        return float(text.get("x")), float(text.get("y"))

    def coloured(self, colour):
        return {text.text for text in self.root.findall(f".//{{*}}text[@fill='{colour}']")}

    def wires(self, colour):
        return self.root.findall(f".//{{*}}path[@stroke='{colour}'][@fill='none']")


def counter():
    d = cbd.Diagram("counter")
    count = d.delay("last", initial=5)
    count.next = count + 1
    d.output("count", count)
    return d


def pickled(trace):
    return pickle.loads(pickle.dumps(trace))


def nested():
    d = cbd.Diagram()
    x = d.input("x")
    with d.group("plant"):
        x = cbd.sin(x)
        with d.group("motor"):
            x = cbd.exp(x)
    d.output("y", cbd.clip(cbd.clip(x, -3, 4), 0, 1))
    return d


@pytest.mark.parametrize(
    "suffix, start",
    [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph"), ("gv", b"di")],
)
def test_the_suffix_picks_the_format(suffix, start, tmp_path):
    cbd.draw(counter(), tmp_path / f"counter.{suffix}")
    assert (tmp_path / f"counter.{suffix}").read_bytes().startswith(start)


def test_a_png_has_ink_and_red_weights(tmp_path):
    cbd.draw(kunzle.training(), tmp_path / "training.png")
    with Image.open(tmp_path / "training.png") as image:
        pixels = np.asarray(image.convert("RGB"))
    assert (pixels == list(bytes.fromhex(RED[1:]))).all(axis=2).sum() > 500
    assert (pixels < 80).all(axis=2).sum() > 5000


@pytest.mark.parametrize(
    "name, options, message",
    [
        ("a.jpg", {}, 'cannot draw to ".*a.jpg": end its name in .svg'),
        ("a.svg", {"open": ["plan"]}, 'no group "plan". The choices are "plant"'),
        ("a.svg", {"depth": -1}, "depth must be a whole number"),
        ("a.svg", {"values": {"x": 1}}, "values must be the trace of a run"),
        ("a.svg", {"values": cbd.simulate(counter(), 3), "step": 3}, "no step 3"),
        ("a.svg", {"values": cbd.simulate(counter(), 3)}, "another diagram: Input"),
        ("a.svg", {"values": pickled(cbd.simulate(counter(), 3))}, 'another diagram: its "count"'),
        ("a.html", {"pictures": (5, 3)}, "pictures must be like"),
        ("a.html", {"pictures": {"z": (5, 3)}}, 'has no signal "z"'),
        ("a.html", {"pictures": {"x": (5, 3)}}, '"x" has 1 numbers'),
    ],
)
def test_bad_arguments_write_nothing(name, options, message, tmp_path):
    with pytest.raises(cbd.DiagramError, match=message):
        cbd.draw(nested(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_diagram_comes_first():
    with pytest.raises(cbd.DiagramError, match="a diagram first, not a str"):
        cbd.draw("a.svg", counter())


def test_graphviz_is_imported_only_to_draw():
    code = "import sys, cbd.drawing; assert not {'graphviz', 'pygraphviz'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])


def test_kunzles_training_is_whole_and_in_order():
    picture = Picture(kunzle.training())
    weights = [f"w{i}{j}" for i in range(1, 5) for j in range(i, 5)]
    assert picture.coloured(RED) == {*weights, "+"}
    assert (picture.texts.count(TIMES), picture.texts.count("+")) == (20, 20)
    for names in (weights, [f"{letter}{i}" for letter in "xy" for i in range(1, 5)]):
        assert sorted(names, key=lambda name: picture.place(name)[1]) == names


def test_kunzles_recall_shows_every_value():
    d = kunzle.recall(W)
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", kunzle.PROBE), record=True)
    picture = Picture(d, values=trace)
    for node in d.nodes:
        assert picture.value(d[node.path]) == [trace[node.path][-1]]
    weights = [f"{i}{j}" for i in range(1, 5) for j in range(1, 5)]
    assert set(weights) <= picture.coloured(RED)
    assert sorted(weights, key=lambda name: picture.place(name)[1]) == weights


def test_values_are_those_recorded_at_the_step():
    d = counter()
    picture = Picture(d, values=cbd.simulate(d, 4), step=2)
    assert picture.value(d["last"]) == [7]
    assert sum(name.endswith("-value") for name in picture.parts) == 1
    assert {"z⁻¹", "initial 5", "1", "last", "count"} <= set(picture.texts)


def test_a_parameter_never_shows_a_value_that_the_run_did_not_use():
    d = cbd.Diagram()
    d.output("y", d.parameter("k", 3) * d.time)
    assert "3" in Picture(d).texts
    for record in [(), True]:
        trace = cbd.simulate(d, 1, parameters={"k": 8}, record=record)
        assert {"3", "8"} & set(Picture(d, values=trace).texts) == {"8"}


@pytest.mark.parametrize("name", ["step", "step.out"])
def test_a_value_recorded_by_the_name_of_its_box(name):
    d = cbd.Diagram()
    level = cbd.step(d, after=7)
    d.output("y", cbd.sin(level))
    assert Picture(d, values=cbd.simulate(d, 2, record=name)).value(level) == [7]


def test_an_initial_value_is_that_of_the_run():
    d = counter()
    texts = Picture(d, values=cbd.simulate(d, 3, initial={"last": 50})).texts
    assert "initial 50 in this run" in texts
    assert "initial 5" not in texts
    simulation = cbd.Simulation(d)
    simulation.run(3)
    assert "initial 5" in Picture(d, values=simulation.run(3)).texts


def test_a_trace_of_the_same_network_with_other_weights_is_refused():
    probe = kunzle.pixel_inputs("I", kunzle.PROBE)
    trace = cbd.simulate(kunzle.recall(W), inputs=probe, record=True)
    assert "Values at step 0 (t = 0)." in Picture(kunzle.recall(W), values=trace).texts
    with pytest.raises(cbd.DiagramError, match="the trace is of another diagram"):
        to_svg(kunzle.recall(-W), trace)


def plant(gain=2, rounds=3, function=cbd.sin, swapped=False, default=1, bounces=False):
    body = cbd.Diagram("body")
    body.output("out", rounds * body.input("u"))
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", initial=1))
    a = gain * function(x)
    b = d.parameter("k", default) * cbd.loop(body, x, limit=2)["out"]
    x.derivative = b - a if swapped else a - b
    if bounces:
        d.event("bounce", x, reset={x: 1})
    return d


@pytest.mark.parametrize(
    "change",
    [{"gain": 3}, {"rounds": 4}, {"function": cbd.cos}, {"swapped": True}, {"bounces": True}],
    ids=str,
)
def test_a_trace_of_a_slightly_different_diagram_is_refused(change):
    trace = cbd.simulate(plant(), 2, method="euler", backend="python")
    for write in (to_svg, to_dot, to_html):
        with pytest.raises(cbd.DiagramError, match=r"another diagram: .*test_drawing\.py"):
            write(plant(**change), trace)


def test_a_trace_fits_its_diagram_when_rebuilt_saved_or_extended_but_not_when_edited(tmp_path):
    d = plant()
    trace = cbd.simulate(d, 2, method="euler", backend="python")
    picture = to_svg(d, trace)
    cbd.save(d, tmp_path / "d.json")
    for same in (plant(), plant(default=5), d.copy(), cbd.load(tmp_path / "d.json")):
        assert to_svg(same, trace) == picture
    d.output("more", d["x"] + 1)
    assert "more" in Picture(d, values=trace).texts
    d.replace(d.names["k"], cbd.Constant(4))
    with pytest.raises(cbd.DiagramError, match="edited after the run"):
        to_svg(d, trace)


@pytest.mark.parametrize("name", ["k", "gain"])
def test_a_box_never_shows_a_setting_that_the_run_replaced(name):
    @cbd.block
    def scaled(u, k):
        return cbd.sin(u) * u.diagram.constant(k, name) + 1

    d = cbd.Diagram()
    d.output("y", cbd.delay_by(scaled(d.time, k=7), ticks=3, initial=8))

    def settings(text):
        return set(re.findall(r"(?:k|gain|ticks|initial) = \d", text))

    usual = cbd.simulate(d, 2)
    changed = cbd.simulate(d, 2, parameters={f"scaled/{name}": 9}, initial=usual.final)
    for write in (to_svg, to_dot):
        assert settings(write(d, usual, depth=0)) == {"k = 7", "ticks = 3", "initial = 8"}
        assert settings(write(d, changed, depth=0)) == {f"{name} = 9", "ticks = 3"}
    assert "k = 7" not in drawings_in(to_html(d, usual, depth=0))  # since it has a slider


def test_a_box_drops_a_setting_whose_constant_was_replaced():
    @cbd.block
    def scaled(u, k):
        return cbd.sin(u) * u.diagram.constant(k, "k") + 1

    d = cbd.Diagram()
    d.output("y", scaled(d.time, k=7))
    d.replace(d.names["scaled/k"], cbd.Constant(9))
    assert "k = 7" not in Picture(d, depth=0).texts


def test_two_pictures_of_one_size_keep_their_own_shapes():
    d = cbd.Diagram()
    wide = d.output("wide", d.constant(np.arange(6)))
    tall = d.output("tall", -wide)
    pictures = {"wide": (2, 3), "tall": (3, 2)}
    picture = Picture(d, values=cbd.simulate(d, 1), pictures=pictures)
    for signal, rows in (wide, 2), (tall, 3):
        cells = picture.parts[f"net{signal.node.number}-value"].findall("{*}text")
        assert len({cell.get("y") for cell in cells}) == rows


def test_pixels_go_by_their_numbers_and_not_by_the_order_of_placing():
    d = cbd.Diagram()
    pixels = {i: d.input(f"I{i}") for i in range(12, 0, -1)}
    with d.group("sum"):
        d.output("y", sum(pixels.values()))
    trace = cbd.simulate(d, 1, inputs={f"I{i}": i for i in pixels}, record=True)
    options = {"pictures": {"I": (3, 4)}, "depth": 0}
    assert Picture(d, values=trace, **options).value(pixels[1]) == list(range(1, 13))
    [control] = data_of(to_html(d, trace, **options))["controls"]
    assert control["members"] == [f"I{i}" for i in range(1, 13)]


def test_a_symbol_leaves_out_nothing_that_changes_its_meaning():
    d = cbd.Diagram()
    denominator = [1, 12.345, 123.45, 0.012345, 5.4321, 7.777]
    d.output("y", cbd.transfer_function(d.time, [1], denominator, period=2))
    d.output("z", (d.time * np.ones((2, 3, 4))).transpose((0, 2, 1)))
    d.output("w", d.time * np.arange(5))
    for text in to_svg(d), to_dot(d):
        for words in ["z + 7.777", "period = 2", "axes (0, 2, 1)", "[5 numbers]"]:
            assert words in text


def test_a_gain_shows_its_parameter_even_when_folded():
    @cbd.block
    def scale(x, factor):
        return cbd.sin(x) * factor

    d = cbd.Diagram()
    d.output("y", scale(d.input("x"), d.parameter("Kp", 2)))
    assert Picture(d).words("block3") == ["Kp"]
    assert {"scale", "factor", "Kp = 2"} <= set(Picture(d, depth=0).texts)

    rate = d.parameter("rate", 0.25)
    with d.group("no ports"):
        d.output("z", cbd.sin(d["x"]) * rate + d["y"])
    assert "rate = 0.25" in Picture(d, depth=0).texts


def test_a_matrix_is_a_heat_map():
    d = autoassociator.training(4)
    trace = cbd.simulate(d, inputs={"p": [kunzle.P1, kunzle.P2, kunzle.P1]}, record=True)
    picture = Picture(d, values=trace)
    assert picture.value(d["W"]) == list(W.flat)
    cells = picture.parts[f"net{d['W'].node.number}-value"].findall("{*}polygon")[:16]
    assert len({cell.get("fill") for cell in cells}) == 3
    assert len({(cell.get("fill"), w) for cell, w in zip(cells, W.flat, strict=True)}) == 3
    assert f"[4{TIMES}4]" in picture.texts


@pytest.mark.parametrize("shape", [(), (1,), (3,), (20, 20), (100,), (2, 2, 2)])
@pytest.mark.parametrize("fill", [0, np.nan, np.inf, -1e308])
def test_any_value_draws(shape, fill):
    d = cbd.Diagram()
    d.constant(np.full(shape, fill), "c")
    d.output("t", d.time)
    assert "net0-value" in Picture(d, values=cbd.simulate(d, 1)).parts


def test_signs_and_ports_are_where_their_wires_arrive():
    d = cbd.Diagram()
    a, b = d.input("a"), d.input("b")
    d.output("y", 7 / (b - a))
    layout = Request(d).layout()
    for item, glyph in layout.glyphs.items():
        if item.is_junction:
            (minus,) = [mark for mark in glyph.marks if mark.style["label"] == MINUS]
            nearest = min(item.links, key=lambda link: abs(glyph.inlets[link][-1][1] - minus.y))
            assert nearest.net.source.name == "a"
    picture = Picture(d)
    assert picture.place("7")[1] == pytest.approx(picture.place(TIMES)[1], abs=3)


def test_wires_and_generated_names_do_not_show():
    d = nested()
    d.output("z", d["y"].named("first").named("second"))
    picture = Picture(d, depth=9)
    assert "first, second" in picture.texts
    assert f"{MINUS}3 … 4" in picture.texts
    for texts in (picture.texts, Picture(d, open="clip").texts):
        assert not re.search("#|Wire|Constant", " ".join(texts))


def test_a_new_primitive_draws_by_its_traits():
    class Gearbox(cbd.Block):
        ports = ("in", "ratio")
        port_labels = ("shaft", "n")
        symbol = "gears"
        notes = ("greased",)

    class Integrator(cbd.State):
        pass

    class Boost(cbd.Adder):
        symbol = "boost"

    d = cbd.Diagram("d")
    d.put(Boost(), d.put(Integrator(0), d.put(Gearbox(), d.time, 3)), 4)
    words = {"d", "t", "3", "gears", "shaft", "n", "greased", "integrator", "initial 0"}
    assert set(Picture(d).texts) == words | {"boost", "in1", "in2", "4"}


def named_diagram(function, group):
    def build(x, low=2):
        return cbd.maximum(low, cbd.minimum(3, x))

    build.__name__ = function
    d = cbd.Diagram("d")
    with d.group(group):
        (d.input("u") * 3).named("unread")
    for _ in range(2):
        with d.instance(group):
            cbd.sin(d.time)
            cbd.cos(d.time)
    d.output("y", cbd.block(build)(d.input("x"), low=1))
    return d


@pytest.mark.parametrize(
    "function, group",
    [
        ("step", "algebraic loop demo"),
        ("pid", "(solver)"),
        ("mod", "gradient"),
        ("start", "stage"),
        ("transfer_function", "algebraic loop"),
        ("saturation", "softmax"),
    ],
)
@pytest.mark.parametrize("depth", [0, 1])
def test_a_picture_does_not_go_by_names(function, group, depth):
    def look(function, group):
        picture = Picture(named_diagram(function, group), depth=depth)
        words = [text.replace(group, "G").replace(function, "F") for text in picture.texts]
        ink = Counter((x.tag, x.get("fill"), x.get("stroke")) for x in picture.root.iter())
        return words, ink

    assert look(function, group) == look("mine", "ours")


def test_a_block_may_borrow_an_icon_and_declare_settings():
    @cbd.block(icon="dead_zone", settings=["low", "high"])
    def play(u, low=-2, high=(1, 2)):
        return cbd.sin(u - low) + high

    d = cbd.Diagram("d")
    d.output("y", play(d.input("u")))
    assert set(Picture(d).texts) == {"d", "u", "y", "[2]", f"{MINUS}2 … (1, 2)"}
    with pytest.raises(cbd.DiagramError, match='no parameter "lo"'):
        cbd.block(settings=["lo"])(play)


@pytest.mark.parametrize(
    "settings",
    [{}, {"numerator": 1, "denominator": ()}, {"numerator": (np.nan,), "denominator": (1, 1)}],
)
def test_an_icon_whose_settings_do_not_fit_it_has_its_caption(settings):
    d = cbd.Diagram()
    with d.group("g", icon="transfer_function", settings=settings):
        cbd.sin(d.time)
    assert "transfer function" in Picture(d).texts


def course_loop():
    d = cbd.Diagram("d")
    d.add("one", course.block("Constant", value=1))
    d.add("sum", course.block("Adder"))
    d.add("last", course.block("Delay"), d["sum"], 0)
    d.add("half", course.block("Gain", value=0.5), d["last"])
    d.connect("one", "sum.IN1")
    d.connect("half", "sum.IN2")
    d.output("y", d.add("inverse", course.block("Inverter"), d["sum"]))
    return d


def test_a_library_block_of_one_primitive_is_drawn_as_that_primitive():
    d = cbd.Diagram("d")
    one = d.constant(1, "one")
    total = d.add("sum", cbd.Adder(), one)
    last = d.put(cbd.Delay(), total, 0, name="last")
    d.connect((last * 0.5).named("half"), "sum.in2")
    d.output("y", (1 / total).named("inverse"))

    def look(diagram):
        picture = Picture(diagram)
        return Counter(picture.texts), Counter(x.tag for x in picture.root.iter())

    assert look(course_loop()) == look(d)
    assert {"half (Gain)", "IN1"} <= set(Picture(course_loop(), open="half").texts)
    assert {"half", "Gain"} <= set(Picture(course_loop(), fold="half").texts)


@pytest.mark.parametrize(
    "kind, settings, inputs, words",
    [
        ("Gain", {"value": 3}, 1, {"Gain", "3"}),
        ("Derivator", {}, 2, {"Δu/Δt", "IN1", "IC"}),
        ("Clamp", {"min": 0}, 1, {"0 … 1"}),
        ("And", {}, 2, {"And", "IN1", "IN2", "Folded: And."}),  # a Select, which reads IN1 twice
    ],
)
def test_the_courses_blocks_have_their_symbols(kind, settings, inputs, words):
    d = cbd.Diagram("d")
    with d.group("g"):
        cbd.sin(course.block(kind, **settings)(*[d.time for _ in range(inputs)]))
    assert set(Picture(d).texts) == words | {"d", "g", "t", "sin"}
    assert all(word in drawings_in(to_html(d, depth=0)) for word in words - {"Folded: And."})


def test_drawing_leaves_the_diagram_as_it_was():
    d = hopfield.recall(hopfield.settling(W))
    before = pickle.dumps(d)
    to_html(d, depth=0)
    to_dot(d)
    assert pickle.dumps(d) == before


class Plain:
    """The DOT text, as Graphviz reads it. Nodes are known by their ids."""

    def __init__(self, diagram, **options):
        self.source = to_dot(diagram, **options)
        self.graph = pygraphviz.AGraph(string=self.source)
        self.nodes = {str(node): node.attr["label"].split(r"\n") for node in self.graph.nodes()}
        self.edges = sorted((*edge, edge.attr["label"] or "") for edge in self.graph.edges())

    def texts(self):
        root = ElementTree.fromstring(self.graph.draw(format="svg", prog="dot"))
        return [text.text for text in root.findall(".//{*}text")]


def test_dot_is_a_node_for_a_block_and_an_edge_for_a_wire():
    d = cbd.Diagram("counter")
    last = d.delay("last", initial=5)
    last.next = (d.input("u") - last).named("next")
    d.output("count", last)
    plain = Plain(d)
    assert plain.nodes == {
        "Constant_0": ["5"],
        "last": ["last", "Delay", "z⁻¹"],
        "u": ["u", "Input"],
        "next": ["next", "Adder"],
        "output_count": ["count"],
    }
    assert plain.edges == [
        ("Constant_0", "last", "to initial"),
        ("last", "next", f"({MINUS})"),
        ("last", "output_count", ""),
        ("next", "last", ""),
        ("u", "next", "(+)"),
    ]
    assert not re.search("pos=|layout=", plain.source)
    assert {"counter", "Delay", "to initial"} <= set(plain.texts())


def test_dot_has_a_cluster_for_a_group_and_one_node_for_a_library_block():
    plain = Plain(nested())
    plant = plain.graph.get_subgraph("cluster_plant")
    assert plant.get_subgraph("cluster_plant_motor").nodes() == ["plant_motor_Math_2"]
    assert plain.nodes["clip"] == ["clip", f"{MINUS}3 … 4"]
    assert ("clip", "clip_2", "") in plain.edges
    assert "plant" in Plain(nested(), depth=0).nodes
    assert "plant_motor" in Plain(nested(), depth=1).nodes
    assert "plant_motor" in Plain(nested(), fold="motor").nodes
    assert Plain(nested(), open="clip").texts().count("max") == 2

    plain = Plain(course_loop())
    assert plain.nodes["half"] == ["half", "Gain", "Product(u, 0.5)"]
    assert len(plain.nodes) == 7
    assert ("half", "sum", "to IN2") in plain.edges


def test_dot_shows_values_and_open_ports():
    d = counter()
    assert Plain(d, values=cbd.simulate(d, 4), step=2).nodes["last"][-1] == "= 7"
    d = kunzle.recall(W)
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", kunzle.PROBE), record=True)
    labels = {(tail, head): words for tail, head, words in Plain(d, values=trace, depth=0).edges}
    assert labels["neuron_1", "output_O1"].endswith(number(trace["O1"][0]))
    d.add("sum", cbd.Adder(), 1)
    assert Plain(d).nodes["sum"][-1] == "in2 ?"


def test_dot_holds_the_whole_of_a_large_diagram():
    d = cbd.Diagram()
    x = d.input("x")
    for _ in range(3000):
        x = cbd.sin(x)
    graph = pygraphviz.AGraph(string=to_dot(d))
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (3001, 3000)


def test_dot_keeps_apart_names_that_make_the_same_id():
    d = cbd.Diagram("a b")
    names = ["a b", "a_b", "a:b", "a b 2", "a_b__2", "?", "!", "cluster"]
    for name in names:
        d.input(name)
    assert sorted(words[0] for words in Plain(d).nodes.values()) == sorted(names)


def test_the_backward_pass_is_dashed_and_blue():
    d = cbd.Diagram()
    x = d.input("x")
    y = d.output("y", cbd.sin(x))
    assert not Picture(d).wires(BLUE)
    d.output("slope", cbd.gradient(y, x))
    picture = Picture(d)
    assert {"cos", "gradient"} <= picture.coloured(BLUE)
    assert "sin" not in picture.coloured(BLUE)
    assert picture.wires(BLUE)
    assert all(wire.get("stroke-dasharray") for wire in picture.wires(BLUE))


def test_faults_are_marked():
    d = cbd.Diagram()
    with d.group("inner"):
        total = d.add("sum", cbd.Adder(3), d.input("u"))
        d.connect(cbd.sin(total), "sum.in2")
    d.output("y", cbd.cos(total))
    picture = Picture(d)
    assert picture.coloured(ORANGE) == {"in3 ?"}
    assert len(picture.wires(ORANGE)) == 3  # the open port, and the two wires of the loop
    assert {"Ports not connected: 1.", "It has an algebraic loop."} <= set(picture.texts)
    assert Picture(d, depth=0).coloured(ORANGE) == {"inner"}
    assert not Picture(counter()).wires(ORANGE)


@pytest.mark.parametrize(
    "options, shown",
    [
        ({}, {"sin", "exp"}),
        ({"depth": 0}, set()),
        ({"depth": 1}, {"sin"}),
        ({"fold": ["motor"]}, {"sin"}),
        ({"fold": "plant"}, set()),
        ({"depth": 0, "open": ["plant/motor"]}, {"sin", "exp"}),
        ({"depth": 0, "open": ["clip"]}, {"min"}),
    ],
)
def test_folding(options, shown):
    assert {"sin", "exp", "min"} & set(Picture(nested(), **options).texts) == shown


def test_a_group_too_wide_for_a_page_folds():
    d = cbd.Diagram()
    x = d.input("x")
    for name, length in [("short", 10), ("long", 30)]:
        with d.group(name):
            for _ in range(length):
                x = cbd.sin(x)
    assert Picture(d).texts[-1] == "Folded: long."
    assert Picture(d, depth=1).texts.count("sin") == 40


def test_a_sub_diagram_is_a_box_unless_it_holds_weights():
    for role, opened in [("", False), ("weight", True)]:
        inner, d = cbd.Diagram("inner"), cbd.Diagram()
        w = inner.constant(2, "w")
        w.node.role = role
        inner.output("y", w * inner.input("x"))
        d.output("y", inner(cbd.sin(d.input("x"))))
        assert ("w" in Picture(d).texts) == opened


def test_fifteen_pixels_are_fifteen_neurons():
    d = kunzle.recall(np.eye(15))
    folded, opened = Picture(d), Picture(d, open=["neuron 3"])
    assert "Folded: neuron 1 … neuron 15." in folded.texts
    assert {f"neuron {i + 1}" for i in range(15)} <= set(folded.texts)
    assert (folded.texts.count(TIMES), opened.texts.count(TIMES)) == (0, 15)
    assert {"3_7", "I7"} <= set(opened.texts)
    assert "Folded: neuron 1, neuron 2, neuron 4 … neuron 15." in opened.texts


@pytest.mark.parametrize("grouped", [False, True])
def test_a_huge_diagram_is_cut_to_a_page(grouped):
    choose, d = random.Random(0).choice, cbd.Diagram()
    nodes, adder = [d.input("x").node], cbd.Adder()
    for i in range(100_000):
        if grouped and i % 10 == 0:
            d.scope = d.new_group(f"part {i}", d.root)
        nodes.append(d.place(adder, [choose(nodes), choose(nodes)]))
    texts = Picture(d).texts
    assert len(texts) < 1000
    assert "more blocks that do not fit" in texts[-1]


NAMES = [
    'say "hi"', "back\\slash\\", r"\N \G \l", "<b>bold</b>", "<<i>>", "&amp; &#65; &", "a:b:n",
    "</script>", "]]> --> {|}", "重み", "вес", "وزن", "node", "a\nb\tc", "\0\x1b\x7f\ud800\uffff",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text(name):
    child = cbd.Diagram("child")
    child.output("out", child.input(name) + cbd.sin(child.input("other")))
    d = cbd.Diagram(name)
    with d.group("g"), d.group(name):
        x = cbd.exp(d.input(name) * d.parameter(name + "!", 2)).named(name + "?")
    d.output(name, d.add(name, child, x, x + 1))
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    picture = Picture(d, fold="child")
    counts = Counter(picture.texts)
    # The heading, the input, the group, the box, its port and the output.
    assert (counts[shown], counts[shown + "!"], counts[shown + "?"]) == (6, 1, 1)
    tags = {element.tag.split("}")[1] for element in picture.root.iter()}
    assert tags <= {"svg", "g", "text", "path", "polygon", "ellipse"}


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text_in_dot(name):
    d = cbd.Diagram(name)
    x = d.input(name)
    with d.group("g"), d.group(name):
        cbd.exp(x)
    d.output(name, x)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    # The heading, the input, the group and the output.
    assert Plain(d).texts().count(shown) == 4


def tangle(seed):
    """Random blocks in random groups, with feedback, algebraic loops and open ports."""
    rng, d = random.Random(seed), cbd.Diagram()
    nodes, groups = [d.input(f"u{i}").node for i in range(rng.choice([1, 3, 10]))], [d.root]
    for i in range(rng.randrange(5)):
        groups.append(d.new_group(f"g{i}", rng.choice(groups)))
    kinds = [cbd.Adder("+-"), cbd.Adder(rng.randint(1, 8)), cbd.Product(), cbd.Divide()]
    kinds += [cbd.Delay(0), cbd.Delay(), cbd.HardLimit(), cbd.Select(), cbd.Wire(), cbd.Constant(2)]
    for i in range(rng.randrange(30)):
        with d.inside(rng.choice(groups)):
            nodes.append(d.put(rng.choice(kinds), name=rng.choice([None, f"n{i}"])).node)
    for i, node in enumerate(nodes):
        for port, source in enumerate(node.inputs):
            if source is None and rng.random() < 0.95:
                d.wire(rng.choice(nodes[:i][-6:] if rng.random() < 0.85 else nodes), node, port)
    d.outputs = {f"y{i}": rng.choice(nodes) for i in range(3)}
    return d


@pytest.mark.parametrize("seed", range(40))
def test_wires_never_merge_or_run_through_blocks(seed):
    d, depth = tangle(seed), [None, None, 0, 1][seed % 4]
    layout = Request(d, depth=depth).layout()
    pieces = [
        (link.net, sorted((a[0], b[0])), sorted((a[1], b[1])))
        for link, points, _ in layout.wires()
        for a, b in pairwise(points)
    ]
    for (net, x, y), (other, u, v) in combinations(pieces, 2):
        for along, across in [((x, u), y + v), ((y, v), x + u)]:
            shared = min(end for _, end in along) - max(start for start, _ in along)
            assert net is other or shared <= 0 or max(across) - min(across) >= 2
    for item, glyph in layout.glyphs.items():
        (x, y), reach = layout.centre(item), min(glyph.body.width, glyph.body.height) / 3
        for _, (left, right), (top, bottom) in pieces if reach else []:
            assert not (left - reach < x < right + reach and top - reach < y < bottom + reach)
    assert to_html(d, depth=depth) == to_html(d, depth=depth)
    plain = Plain(d, depth=depth)
    assert all(words != [""] and words != [r"\N"] for words in plain.nodes.values())


def test_feedback_runs_back_from_the_delay():
    layout = Request(counter()).layout()
    (link,) = layout.layers.feedback
    assert link.net.name == "last"
    assert layout.centre(link.target)[0] < layout.centre(link.net.source)[0]


def test_standard_blocks_have_their_symbols():
    d = cbd.Diagram()
    u = cbd.saturation(cbd.pid(cbd.derivator(cbd.step(d, at=1)), 2, 3), -3, 4)
    y = cbd.transfer_function(u, [2, 0, 1], [2, -1, 8])
    d.output("y", cbd.transfer_function(y, [3], [1, 0.5], discrete=True))
    fractions = {"s² + 0.5", f"s² {MINUS} 0.5s + 4", "3", "z + 0.5"}
    words = {"diagram", "step", "Δu/Δt", "PID", f"{MINUS}3 … 4", "y"}
    assert set(Picture(d).texts) == fractions | words | {"at = 1", "kp = 2, ki = 3"}
    assert {"integral", "filter", "1/s"} <= set(Picture(d, open="pid").texts)


@pytest.mark.parametrize(
    "build, words",
    [
        (
            lambda u: cbd.pulse(u.diagram, 2, 0.5, height=3),
            ["period = 2, width = 0.5", "height = 3"],
        ),
        (lambda u: cbd.lookup(u, [0, 1], [2, 3], False), ["interpolate = False"]),
        (lambda u: cbd.multiplexer(u, u, 7), ["inputs[1] = 7"]),
        (lambda u: cbd.saturation(u, 2, u * u), ["2 … high"]),
        (lambda u: cbd.saturation(u, u * u), ["low … 1"]),
        (lambda u: u % 3, ["u mod 3"]),
        (lambda u: 3 % u, ["3 mod u"]),
    ],
)
def test_a_box_shows_its_settings(build, words):
    d = cbd.Diagram()
    with d.group("outer box"):
        d.output("y", build(d.input("x")))
    for twin in (d, d.copy(), pickle.loads(pickle.dumps(d)), cbd.expand(d)):
        assert set(words) <= set(Picture(twin).texts)
    assert all(word in drawings_in(to_html(d, depth=0)) for word in words)


def test_a_source_names_the_one_setting_that_is_wired():
    d = cbd.Diagram()
    d.output("y", cbd.step(d, after=d.input("x")))
    assert "after" in Picture(d).texts


def test_blocks_that_pass_their_input_on_still_show():
    d = cbd.Diagram()
    x = d.unknown("x", guess=1)
    x.equals = cbd.cos(x)
    held = d.put(cbd.Hold(0), x.through(cbd.Sample()).through(cbd.Piecewise()))
    d.event("hit", held, "falling", stop=True)
    d.check(held.through(cbd.Finite()), "it must be a number")
    words = {"unknown", "sample", "piecewise", "hold", "falls past 0", "ends the run", "is finite"}
    assert words | {"it must be a number"} <= set(Picture(d).texts)


def test_a_loop_is_a_group_that_holds_its_body():
    d = hopfield.recall(hopfield.settling(W))
    trace = cbd.simulate(d, inputs={"p": [kunzle.PROBE]}, record=True)
    opened = Picture(d, values=trace).texts
    assert {"settling (repeated until done)", "W", "all_at_once"} <= set(opened)
    folded = Picture(d, depth=0).texts
    assert {"settling", "repeated until done", "state"} <= set(folded)
    assert "W" not in folded


def test_a_loop_placed_by_hand_within_a_loop():
    body = cbd.Diagram("outer body")
    rounds = body.put(cbd.Loop(counter(), 3))
    body.output("sum", body.input("u") + rounds.through(cbd.Result("count", ())) + rounds)
    d = cbd.Diagram()
    d.output("y", cbd.loop(body, d.input("u"), limit=2)["sum"])
    assert {"counter (repeated 3 times)", "last", "rounds"} <= set(Picture(d, depth=2).texts)


def test_rk4_shows_its_stages_and_no_spare_blocks():
    d = cbd.Diagram()
    x = d.output("x", d.integrator("x", 1))
    x.derivative = cbd.sin(x)
    texts = Counter(Picture(cbd.rewritten(d, "rk4")).texts)
    assert [texts[word] for word in ("stage 1", "stage 4", "h/2", "h/6", "t")] == [1, 1, 2, 2, 0]


def test_training_diagrams_fit_a_page():
    layers = [(np.ones((2, 3)), np.ones(3)), (np.ones((3, 1)), np.ones(1))]
    for d in (mlp.training(layers, 4), som.training(np.ones((16, 3)), som.Grid((4, 4)))):
        assert int(Picture(d).root.get("width").removesuffix("pt")) < 1400


def test_neurons_that_feed_each_other_stand_in_one_column():
    picture = Picture(cbd.expand(hopfield.settling(W)), depth=0)
    assert len({picture.place(f"neuron {i}")[0] for i in range(1, 5)}) == 1


def test_pixels_take_the_shape_of_their_picture():
    d = kunzle.recall(np.eye(15))
    trace = cbd.simulate(d, inputs=kunzle.pixel_inputs("I", range(1, 16)), record=True)
    picture = Picture(d, values=trace, pictures={"I": (5, 3)})
    cells = picture.parts["net0-value"].findall("{*}text")
    assert [cell.text for cell in cells] == [str(i) for i in range(1, 16)]
    assert len({cell.get("y") for cell in cells}) == 5


def test_an_empty_diagram():
    assert Picture(cbd.Diagram("nothing")).texts == ["nothing"]


def test_a_hard_limit_shows_a_tolerance_that_matters():
    d = cbd.Diagram()
    d.output("y", cbd.hardlimit(d.input("u"), at_zero=0, tolerance=0.5))
    assert "0 within ±0.5" in cbd.drawing.to_svg(d)
