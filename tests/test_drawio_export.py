"""Drawings that we write: they load back to the same run, and are built as the course's are."""

import json
import random
import zlib
from base64 import b64decode
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from random_diagrams import LARGE, SCALARS, SMALL, Discrete
from test_drawio import drawn, faults, mxfile, students_diagrams

import cbd
from cbd import course
from cbd.cli import main
from cbd.formats.drawio.classes import read_classes
from cbd.models import kunzle

PID = Path(__file__).parents[1] / "examples" / "course" / "pid.drawio"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "d.drawio"


def round_trip(d, path, steps=8, **options):
    """The loaded diagram, once it has given the very same numbers."""
    cbd.export(d, path)
    loaded = cbd.load(path)
    assert (loaded.name, loaded.method, list(loaded.inputs)) == (d.name, d.method, list(d.inputs))
    rng = np.random.default_rng(0)
    inputs = {name: rng.uniform(0.25, 1, (steps, *x.shape)) for name, x in d.inputs.items()}
    options = {"dt": 0.1, "inputs": inputs, "backend": "python"} | options
    before, after = (cbd.simulate(x, steps, **options) for x in (d, loaded))
    assert sorted(before) == sorted(after)
    for name in before:
        np.testing.assert_array_equal(after[name], before[name], err_msg=name)
    return loaded


def kinds(path):
    return {drawn.kind: sorted(part.kind for part in drawn.parts) for drawn in read_classes(path)}


def require_the_courses_structure(path):
    """What the course's converter and pyCBD rely on."""
    root = ElementTree.parse(path).find("diagram/mxGraphModel/root")
    cells = {x.get("id"): x for x in root}
    parents = {key: (x[0] if x.tag == "object" else x).get("parent") for key, x in cells.items()}
    frames = [x for x in root if x.find("mxCell/mxGeometry/mxRectangle") is not None]
    assert frames
    for frame in frames:
        assert frame.get("class_name").isidentifier()
        _, contents = (key for key in cells if parents[key] == frame.get("id"))
        assert cells[contents].tag == "mxCell"
        inside = [x for key, x in cells.items() if parents[key] == contents]
        shapes = [x for x in inside if x.tag == "object"]
        assert all("class_name" in x.attrib for x in shapes)
        names = [x.get("name") or x.get("block_name") or x.get("id") for x in shapes]
        assert len(set(names)) == len(names)
        for arrow in (x for x in inside if x.get("edge")):
            for end in arrow.get("source"), arrow.get("target"):
                assert cells[end].get("class_name") in ("InputPort", "OutputPort")
                assert contents in (parents[end], parents[parents[end]])


def test_the_example_is_built_as_the_course_expects():
    require_the_courses_structure(PID)


def test_names_parameters_and_hierarchy(path):
    lag = cbd.Diagram("first-order lag")
    x = lag.integrator("x", 0)
    x.derivative = (lag.input("u") - x) * lag.parameter("rate", 1)
    lag.output("x", x)
    d = cbd.Diagram("Ann's plant", method="rk4")
    first = d.add("first", lag, d.parameter("goal", 2) + d.parameter("set point", 0))
    d.output("y", d.add("second", lag, first))
    d.replace(d.parameters["second/rate"], cbd.Parameter(3))
    values = {"goal": 5, "set point": 1, "first/rate": 2}
    loaded = round_trip(d, path, parameters=values, initial={"second/x": 1}, record=["first/x"])
    assert list(kinds(path)) == ["Anns_plant", "first_order_lag"]
    assert {x.kind for x in loaded.groups.values() if not x.is_block} == {"first-order lag"}
    assert sorted(loaded.parameters) == ["first/rate", "goal", "second/rate"]
    assert cbd.load(path, "Ann's plant").name == "Ann's plant"
    require_the_courses_structure(path)
    path.write_text(path.read_text("utf-8").replace('block_name="x_"', 'block_name="v"'), "utf-8")
    assert "first/v" in cbd.load(path).names


def test_kunzles_network(path):
    patterns = kunzle.pixel_inputs("x", kunzle.P1) | kunzle.pixel_inputs("y", kunzle.P2)
    trace = cbd.simulate(round_trip(kunzle.training(), path), inputs=patterns)
    recall = round_trip(kunzle.recall(kunzle.weights_of(trace, 4)), path)
    trace = cbd.simulate(recall, inputs=kunzle.pixel_inputs("I", kunzle.PROBE))
    assert kunzle.images_of(trace, 4).tolist() == [kunzle.P1]
    assert {"neuron 2/23", "neuron 2/net"} <= set(recall.names)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in sorted(set(course.KINDS) - {"Generic", "Clock", "Scope"})),
        *((kind, {"ports": [port]}) for kind, port in course.VARIANTS),
        ("Integrator", {"old": True}), ("Derivator", {"old": True}),
        ("Generic", {"block_operator": "degrees"}), ("Gain", {"value": -0.1}),
        ("Clamp", {"min": 0.5, "max": float("inf")}), ("Clamp", {"use_const": False}),
        ("Sequence", {"sequence": [3, 1e-7]}), ("Max", {"numberOfInputs": 4}),
        ("Split", {"numberOfOutputs": 3}), ("DeltaT", {"min": 0.5}), ("Root", {"tolerance": 0.01}),
    ],
)  # fmt: skip
def test_each_of_the_courses_blocks_stays_one(path, kind, settings):
    block = course.block(kind, **settings)
    d = cbd.Diagram("d", method="euler")
    d.add("b", block, *[d.input(port) for port in block.inputs])
    for port in block.outputs:
        d.output(port, d[f"b.{port}"])
    loaded = round_trip(d, path)
    assert kinds(path) == {"d": [f"{kind}Block"]}
    first = path.read_bytes()
    cbd.export(loaded, path)
    assert path.read_bytes() == first


def test_the_old_multiplexer_is_drawn_with_todays(path):
    d = cbd.Diagram("d")
    d.output("y", course.block("Multiplexer", old=True)(d.input("select"), 10, 20))
    round_trip(d, path, steps=4, inputs={"select": [0, 0.5, 1, -3]})
    assert kinds(path)["d"] == ["ConstantBlock", "ConstantBlock", "MultiplexerBlock", "NotBlock"]


def test_sinks_and_settings_that_are_parameters(path):
    parts = {
        "g": ("GainBlock", {"value": "k"}),
        "seen": ("ScopeBlock", {"k": "2"}),
        "xy": "PositionCollectorBlock",
        "log": ("LoggingBlock", {"string": "'it <moved>'", "lev": "logging.ERROR"}),
        "c": ("ConstantBlock", {"value": "k"}),
    }
    wires = "u>g.IN1 g.OUT1>seen.IN1 u>xy.X c.OUT1>xy.Y g.OUT1>log.IN1"
    path.write_text(mxfile(drawn("A", wires, parts, k="3")))
    before = kinds(path)
    loaded = round_trip(cbd.load(path), path, parameters={"k": 0})
    assert kinds(path) == before
    with pytest.raises(cbd.SimulationError, match="it <moved>"):
        cbd.simulate(loaded, 1, inputs={"u": 1})


def test_a_block_is_judged_by_what_it_does_and_not_by_its_name(path):
    @cbd.block
    def negator(u):
        return -u * 2

    d = cbd.Diagram("d", method="euler")
    d.output("a", negator(d.time))
    d.output("b", d.add("slope", course.block("Derivator"), d.time**2, 0))
    d.rewire(d.names["slope/derivator/last"], 0, d.tick.node)
    d.output("c", cbd.derivator(d.time**2) + d.add("integral", cbd.integral, d.time))
    round_trip(d, path, record="integral")
    assert {"DerivatorBlock", "IntegratorBlock", "negator", "Derivator"} <= set(kinds(path)["d"])


def test_events_loops_noise_and_library_blocks(path):
    d = cbd.Diagram("ball")
    height = d.integrator("height", 1)
    speed = d.integrator("speed", 0, low=-4)
    with d.group("floor"):
        d.event("bounce", height, "falling", {speed: -0.8 * speed})
        d.output("noisy", height + d.noise("hiss"))
    height.derivative = speed
    speed.derivative = -9.81
    root = d.unknown("root", 1)
    root.equals = cbd.cos(root) / 2
    d.output("late", cbd.delay_by(cbd.rate_limiter(cbd.saturation(speed)), 2) + root)
    d.output("filtered", cbd.transfer_function(height, [1], [1, 2, 1]))
    loaded = round_trip(d, path, steps=12, seed=3)
    before, after = (cbd.simulate(x, until=1) for x in (d, loaded))
    assert list(after.events) == list(before.events) and after.events[0].name == "floor/bounce"
    assert sorted(after.final) == sorted(before.final)


@pytest.mark.parametrize("seed", range(15))
def test_random_diagrams(path, seed):
    d = Discrete(seed, [SCALARS, SMALL, LARGE][seed % 3]).diagram()
    loaded = round_trip(d, path, record=[name for name in d.names if "/" not in name])
    round_trip(loaded, path)
    require_the_courses_structure(path)


@pytest.mark.parametrize("seed", range(30))
def test_wires_that_cross_groups_at_random(path, seed):
    rng = random.Random(seed)
    d = cbd.Diagram("d", method="euler")
    groups = [d.root]
    for i in range(5):
        groups.append(d.new_group(f"g{i}", rng.choice(groups), is_block=rng.random() < 0.3))
    signals, states = [d.input("u")], []
    for i in range(25):
        a, b = rng.choices(signals, k=2)
        name = rng.choice(["u", "y", "IN1", "OUT1", f"s{i}", f"s {i}"])
        with d.inside(rng.choice(groups)):
            name = f"s{i}" if d.scope.prefix + name in d.names | d.groups else name
            match rng.randrange(7):
                case 0:
                    states.append(rng.choice([d.delay, d.integrator])(name, rng.random()))
                    signals.append(states[-1])
                case 1:
                    signals.append(d.parameter(name, rng.random()))
                case 2:
                    signals.append(a.named(name) if a.node.name else d.input(name))
                case 3:
                    signals.append(d.add(name, course.block("Gain", value=a), b, value=a))
                case 4:
                    signals.append(d.add(name, course.block("Max"), a, b))
                case 5:
                    signals.append(cbd.sin(a - b))
                case 6:
                    signals.append(cbd.saturation(a / (2 + b * b)))
    for state in states:
        d.wire(rng.choice(signals).node, state.node, 0)
    for name in "y", "z":
        d.output(name, rng.choice(signals[10:]))
    named = [name for name, x in d.names.items() if x.group in groups and name not in d.outputs]
    round_trip(d, path, record=named, parameters=dict.fromkeys(d.parameters, 0.5))


def test_the_students_drawings(shared, path):
    loaded, _ = students_diagrams(shared)
    assert len(loaded) > 40
    for d in loaded:
        round_trip(d, path, inputs=dict.fromkeys(d.inputs, 1))
        assert "cbd." not in path.read_text("utf-8")
        require_the_courses_structure(path)


@pytest.mark.parametrize("pixels", [4, 22])  # the second is too large for the usual layout
def test_blocks_lie_apart_and_inside_their_frame(path, pixels):
    cbd.export(kunzle.training(pixels), path)
    root = ElementTree.parse(path).find(".//root")

    def box(cell):
        x, y, width, height = (float(cell[0].get(key)) for key in ("x", "y", "width", "height"))
        return x, y, x + width, y + height

    [contents] = root.iterfind("mxCell[@vertex]")
    boxes = [box(x) for x in root.iterfind(f"object/mxCell[@parent='{contents.get('id')}']")]
    left, top, right, bottom = box(contents)
    assert len(boxes) == 2 * pixels + 2 * pixels * (pixels + 1)
    assert all(0 < a < c < right - left and 0 < b < d < bottom - top for a, b, c, d in boxes)
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_names_stay_text(path):
    name = """<b onclick="x">&amp; %id% é'"""
    d = cbd.Diagram(name)
    with d.group(name):
        y = d.constant(float("-inf"), name)
    d.output(name, cbd.maximum(y, d.input("%label%")))
    assert f"{name}/{name}" in round_trip(d, path).names
    assert "html=1" not in path.read_text("utf-8")


def test_what_cannot_be_drawn_is_refused_by_name(path):
    def refusal(build):
        d = cbd.Diagram("d")
        d.output("y", build(d))
        with pytest.raises(cbd.DiagramError) as caught:
            cbd.export(d, path)
        assert not path.exists()
        return str(caught.value)

    def deep(d):
        for _ in range(40):
            d.scope = d.new_group("g", d.scope)
        return d.time

    body = cbd.Diagram("body")
    body.output("y", body.input("u") + 1)
    assert '"mine"' in refusal(lambda d: d.add("mine", cbd.function(abs_of), d.time))
    assert '"body"' in refusal(lambda d: cbd.loop(body, d.time, limit=2)["y"])
    assert 'Constant "W"' in refusal(lambda d: d.constant(np.ones((999, 999)), "W"))
    assert "under its name" in refusal(lambda d: d.constant(1, "a\0b"))
    assert "not connected" in refusal(lambda d: d.delay("x"))
    assert "too deep" in refusal(deep)
    assert "6,002 blocks" in refusal(lambda d: sum([d.time] * 6000))


def abs_of(u):
    return abs(u)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("HardLimt", {}, "cbd.HardLimit"),
        ("Function", {}, "no such block"),
        ("Math", {"function": "'system'"}, "Math has no"),
        ("Math", {}, "function"),
        ("HardLimit", {"at_zero": "print(1)"}, "plain value"),
        ("HardLimit", {"at_zero": "'1'"}, "plain value"),
        ("HardLimit", {"atzero": "1"}, "at_zero"),
        ("Product", {"count": "1000000000"}, "do not fit"),
        ("Broadcast", {"size": "[1000000, 1000000]"}, "at most"),
    ],
)
def test_our_own_blocks_are_read_as_data(path, kind, settings, message):
    path.write_text(mxfile(drawn("A", "u>b.IN1 b.OUT1>y", {"b": (f"cbd.{kind}", settings)})))
    assert message in faults(path)


def test_the_commands(tmp_path, path):
    assert main(["export", str(PID), "--set", "Ki=5", "--method", "rk4", "-o", str(path)]) == 0
    d = cbd.load(path)
    assert (d.method, d.parameters["Ki"].block.value) == ("rk4", 5)
    assert main(["library", "-o", str(path)]) != 0
    assert main(["library", "-o", str(tmp_path / "shapes.xml")]) == 0
    entries = json.loads(ElementTree.parse(tmp_path / "shapes.xml").getroot().text)
    shapes = {entry["title"]: entry["xml"] for entry in entries}
    assert set(course.KINDS) <= set(shapes)
    for title in [x for x in shapes if "class" not in x.lower() and x != "FMU"]:
        model = ElementTree.fromstring(unquote(zlib.decompress(b64decode(shapes[title]), -15)))
        for port in model.findall("root/object[@class_name='InputPort']"):
            key = port.get("id")
            outer = {"id": f"{key}-port", "class_name": "InputPort", "name": "u"}
            ElementTree.SubElement(ElementTree.SubElement(model[0], "object", outer), "mxCell")
            ends = {"source": outer["id"], "target": key}
            ElementTree.SubElement(model[0], "mxCell", ends, id=f"{key}-arrow", edge="1")
        path.write_bytes(ElementTree.tostring(model))
        assert cbd.schedule(cbd.load(path)), title
