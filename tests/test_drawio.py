"""The draw.io reader: on drawings made here, on damaged ones, and on students' files."""

import json
import random
import re
import tracemalloc
import zlib
from base64 import b64encode
from contextlib import suppress
from itertools import count
from urllib.parse import quote, quote_plus
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pytest

import cbd
from cbd import course
from cbd.cli.marking.forbidding import forbidden_blocks
from cbd.formats.drawio import load_drawio

NUMBERS = count()


def shape(parent, kind, folds=False, **data):
    element = Element("object", data, id=f"id{next(NUMBERS)}", class_name=kind)
    cell = SubElement(element, "mxCell", parent=parent, vertex="1")
    box = SubElement(cell, "mxGeometry", x="40.5", y="80")
    if folds:
        SubElement(box, "mxRectangle")
    return element


def drawn(kind, wires, parts=(), suffix="", **parameters):
    """The cells of a class, or of no frame if `kind` is None. A port is drawn for each mention.

    `wires` is as in "u>sum.IN1 sum.OUT1>y". `parts` maps names, which are blank in the file if
    they begin with "_", to a class or to a class and its settings.
    """
    cells, inside, ids = [], "1", {}
    if kind:
        frame, inside = shape("1", kind, folds=True, **parameters), f"id{next(NUMBERS)}"
        cells += [frame, Element("mxCell", id=inside, parent=frame.get("id"))]
    for name, part in dict(parts).items():
        part, settings = (part, {}) if isinstance(part, str) else part
        settings = {"block_name": "" if name[0] == "_" else name, "symbol": "?"} | settings
        cells.append(shape(inside, part, **settings))
        ids[name] = cells[-1].get("id")
    for wire in wires.split():
        arrow = Element("mxCell", id=f"id{next(NUMBERS)}", parent=inside, edge="1")
        for end, text in zip(("source", "target"), wire.split(">"), strict=True):
            part, _, port = text.rpartition(".")
            if port:
                side = "OutputPort" if (end == "source") == bool(part) else "InputPort"
                cells.append(shape(ids.get(part, inside), side + suffix, name=port))
                arrow.set(end, cells[-1].get("id"))
        cells.append(arrow)
    return cells


def model(cells):
    root = "".join(tostring(cell, "unicode") + "\n" for cell in cells)
    layer = '<mxCell id="0"/><mxCell id="1" parent="0"/>'
    return f"<mxGraphModel><root>{layer}\n{root}</root></mxGraphModel>"


def packed(text):
    return b64encode(zlib.compress(quote(text).encode(), wbits=-15)).decode()


def mxfile(*pages, pack=str):
    return f"<mxfile>{''.join(f'<diagram>{pack(model(x))}</diagram>' for x in pages)}</mxfile>"


def svg(text):
    doctype = '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">'
    return doctype + tostring(Element("svg", content=text), "unicode")


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.drawio"):
        (tmp_path / name).write_text(content if isinstance(content, str) else mxfile(content))
        return tmp_path / name

    return save


def run(d, steps=4, **options):
    return {name: x.tolist() for name, x in cbd.simulate(d, steps, **options).items()}


def faults(path, **options):
    with pytest.raises(cbd.DataError) as caught:
        load_drawio(path, **options)
    return str(caught.value)


def constant(value):
    return "ConstantBlock", {"value": value}


def counter(kind="Counter", suffix="", by="2"):
    wires = "by.OUT1>sum.IN1 n.OUT1>sum.IN2 sum.OUT1>n.IN1 _0.OUT1>n.IC n.OUT1>n!"
    parts = {"by": constant(by), "sum": "AdderBlock", "n": "DelayBlock", "_0": "ConstantBlock"}
    return drawn(kind, wires, parts, suffix, **({"by": "2"} if by == "by" else {}))


def user(kind, inner, **settings):
    return drawn(kind, "c.n!>n!", {"c": (inner, settings)})


@pytest.mark.parametrize("suffix", ["", "Block"])
@pytest.mark.parametrize("kind", ["Counter", None])
def test_every_packing_and_dialect(save, kind, suffix):
    cells = counter(kind, suffix)
    plain, small = mxfile([], cells), mxfile([], cells, pack=packed)
    for text in plain, small, svg(plain), svg(small), model(cells):
        d = load_drawio(save(text))
        assert (d.name, d.method, run(d)) == (kind or "a", "euler", {"n!": [0, 2, 4, 6]})


def test_blocks_keep_their_names_and_lines(save):
    parts = {"sum": "AdderBlock", "slope": "DerivatorBlock", "over": "InverterBlock"}
    wires = "u>sum.IN1 u>sum.IN2 sum.OUT1>slope.IN1 u>slope.IC slope.OUT1>over.IN1 over.OUT1>y"
    d = load_drawio(save(drawn("A", wires, parts)))
    assert [x.name for x in d["sum"].node.inputs] == ["u", "u"]
    assert d.groups["slope"].kind == "DerivatorBlock"
    assert list(d.groups["slope"].inputs) == ["IN1", "IC"]
    with pytest.raises(cbd.SimulationError, match=r'InverterBlock "over" \(a.drawio:6\)'):
        run(d, inputs={"u": 1})


@pytest.mark.parametrize("kind", sorted(set(course.KINDS) - {"Clock", "Logging", "Scope"}))
def test_each_of_the_courses_blocks(save, kind):
    settings = {"block_operator": "exp"} if kind == "Generic" else {}
    expected = course.block(kind, **settings)
    wires = " ".join(f"{port}>b.{port}" for port in expected.inputs)
    wires += "".join(f" b.{port}>{port}" for port in expected.outputs)
    part = f"{kind}Block", {key: repr(x) for key, x in settings.items()}
    d = load_drawio(save(drawn("A", wires, {"b": part})))
    inputs = {port: np.array([0.5, 0.75, 0.25, 1]) * i for i, port in enumerate(d.inputs, 1)}
    assert run(d, inputs=inputs) == run(expected, inputs=inputs, method="euler")


@pytest.mark.parametrize("port", ["delta_t", "DT"])
def test_a_port_may_give_the_step(save, port):
    wires = " ".join(f"u>{x}.IN1 start>{x}.IC h>{x}.{port} {x}.OUT1>{x}" for x in "id")
    d = load_drawio(save(drawn("A", wires, {"i": "IntegratorBlock", "d": "DerivatorBlock"})))
    result = run(d, 3, dt=7, inputs={"u": [2, 4, 8], "start": 1, "h": 0.5})
    assert result == {"i": [1, 2, 4], "d": [1, 4, 8]}


@pytest.mark.parametrize(("suffix", "picked"), [("", [1, 1, 2]), ("Block", [1, 2, 2])])
def test_the_old_multiplexer_asks_only_whether_select_is_zero(save, suffix, picked):
    cells = drawn("A", "s>m.select a>m.IN1 b>m.IN2 m.OUT1>y", {"m": "MultiplexerBlock"}, suffix)
    assert (
        run(load_drawio(save(cells)), 3, inputs={"s": [0, 0.9, 1], "a": 1, "b": 2})["y"] == picked
    )


@pytest.mark.parametrize(
    ("kind", "settings", "wires", "expected"),
    [
        ("Time", {}, "b.relative>y", [0, 0.5, 1, 1.5]),
        ("DeltaT", {"min": "0.75"}, "b.OUT1>y", [0.75] * 4),
        ("DeltaT", {"min": "1e-6"}, "b.OUT1>y", [0.5] * 4),
        ("Split", {"numberOfOutputs": "3"}, "u>b.IN1 b.OUT3>y", [1, 2, 4, 8]),
        ("Inverter", {"tolerance": "1"}, "u>b.IN1 b.OUT1>y", [1, 0.5, 0.25, 0.125]),
        ("Root", {"tolerance": "1e-30"}, "u>b.IN1 h>b.IN2 b.OUT1>y", [1, 4, 16, 64]),
        ("Clamp", {"use_const": "False", "min": "-1"}, "v>b.IN1 h>b.IN2 u>b.IN3 b.OUT1>y",
         [1, 2, 1, 2]),
        ("Multiplexer", {"zero": "False"}, "v>b.select h>b.IN1 u>b.IN2 b.OUT1>y", [1, 2, 0.5, 8]),
        ("Clock", {"start_delta": "0.5"}, "h>b.h b.rel_time>y", [0, 0.5, 1, 1.5]),
        ("Scope", {"k": "3"}, "u>b.IN1", [1, 1, 1, 8]),
        ("SignalPlot", {"axes": "axes"}, "u>b.IN1", [1, 2, 4, 8]),
        ("Logging", {"string": "too big", "lev": "logging.WARNING"}, "u>b.IN1 u>y", [1, 2, 4, 8]),
    ],
)  # fmt: skip
def test_further_ports_and_settings(save, kind, settings, wires, expected):
    d = load_drawio(save(drawn("A", wires, {"b": (f"{kind}Block", settings)})))
    inputs = {"u": [1, 2, 4, 8], "v": [2, 2, 1, 2], "h": 0.5}
    result = run(d, dt=0.5, inputs={name: inputs[name] for name in d.inputs})
    assert list(result.values()) == [expected]


@pytest.mark.parametrize(
    ("kind", "settings", "port", "values", "message"),
    [
        ("Logging", {"string": '"fell"', "lev": "logging.ERROR"}, "IN1", [0, 0, 2], "fell"),
        ("Logging", {"string": "", "lev": "level.FATAL"}, "IN1", [0, 0, -1], "is not 0"),
        ("Logging", {"string": "it fell", "lev": "ERROR"}, "IN1", [0, 0, 1], "it fell"),
        ("Logging", {"string": "DELTA_T", "lev": '"FATAL"'}, "IN1", [0, 0, 1], "DELTA_T"),
        ("Inverter", {"tolerance": "0.1"}, "IN1", [1, -0.1, 0.05], "tolerance"),
        ("Clock", {}, "h", [1, 1, 0.5], "not the run's dt"),
    ],
)
def test_blocks_that_stop_the_run(save, kind, settings, port, values, message):
    d = load_drawio(save(drawn("A", f"u>b.{port}", {"b": (f"{kind}Block", settings)})))
    with pytest.raises(cbd.SimulationError, match=message) as caught:
        run(d, 3, inputs={"u": values})
    assert (caught.value.block, caught.value.step) == ("b", 2)


@pytest.mark.parametrize("level", ["", "1", "WARNING", '"INFO"', "logging.DEBUG"])
def test_a_low_level_of_logging_does_nothing(save, level):
    parts = {"log": ("LoggingBlock", {"string": "", "lev": level})}
    assert run(load_drawio(save(drawn("A", "u>log.IN1 u>y", parts))), 1, inputs={"u": 1})["y"] == [
        1
    ]


def test_a_blank_setting_is_named(save):
    cells = drawn("A", "u>c.IN1 c.OUT1>y", {"c": ("ClampBlock", {"min": "", "max": "2"})})
    assert 'ClampBlock "c": its setting "min" is blank.' in faults(save(cells))


def test_notes_are_no_parameters(save):
    parts = {"c": ("ConstantBlock", {"value": "7", "fe-type--value": "text"})}
    d = load_drawio(save(drawn("A", "c.OUT1>y", parts, __docstring__="Gives a seven.", note="")))
    assert (run(d, 1), d.parameters) == ({"y": [7]}, {})


def test_wires_that_branch(save):
    def arrow(source, target):
        ends = {"source": source.get("id"), "target": target.get("id")}
        return Element("mxCell", ends, id=f"id{next(NUMBERS)}", parent="1", edge="1")

    u, v = (shape("1", "InputPort", name=name) for name in "uv")
    a, b, c = (shape("1", "OutputPort", name=name) for name in "abc")
    dot = Element("mxCell", id="dot", parent="1", style="shape=waypoint;size=6;")
    note = Element("mxCell", id="note", parent="1", style="text;")
    stem = arrow(u, dot)
    cells = [u, a, b, c, dot, note, arrow(dot, a), arrow(b, dot), arrow(stem, c), arrow(note, stem)]
    result = run(load_drawio(save([*cells, stem])), 1, inputs={"u": 3})
    assert result == {"a": [3], "b": [3], "c": [3]}
    assert "is driven by both" in faults(save([*cells, stem, v, arrow(v, stem)]))
    stem.attrib.pop("source")
    assert 'output "a" starts at no port' in faults(save([*cells, stem, *counter(None)]))


@pytest.mark.parametrize("packing", ["plain", "twice", "zlib", "raw"])
def test_a_png(tmp_path, packing):
    def png(*chunks):
        pieces = [(len(x) - 4).to_bytes(4) + x + zlib.crc32(x).to_bytes(4) for x in chunks]
        (tmp_path / "a.drawio.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(pieces))
        return tmp_path / "a.drawio.png"

    text = mxfile(counter(by="1 + 1"))
    spaced = quote_plus(text).encode()
    chunk = {
        "plain": b"tEXtmxfile\0" + quote(text).encode(),
        "twice": b"tEXtmxfile\0" + quote(quote(text)).encode(),
        "zlib": b"zTXtmxGraphModel\0\0" + zlib.compress(spaced),
        "raw": b"zTXtmxGraphModel\0\0" + zlib.compress(spaced, wbits=-15),
    }[packing]
    head = b"IHDR" + bytes(13), b"tEXtSoftware\0paint"
    assert run(load_drawio(png(*head, chunk, b"IEND"))) == {"n!": [0, 2, 4, 6]}
    assert "only a picture" in faults(png(*head, b"IEND"))
    assert "damaged" in faults(png(*head, chunk[:-60]))
    assert load_drawio(png(*head, chunk, b"IDAT" + bytes(21_000_000))).name == "Counter"


def test_a_packed_page_takes_memory_in_proportion(save):
    path = save(f"<mxfile><diagram>{packed('%' * 1_000_000)}</diagram></mxfile>")
    tracemalloc.start()
    message = faults(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "damaged" in message
    assert peak < 40_000_000


def test_packing_keeps_every_character(save):
    name = "a=41 %41 =% é+中_"
    cells = drawn("A", "t.OUT1>y", {"t": ("TimeBlock", {"block_name": name})})
    assert list(cbd.schedule(load_drawio(save(mxfile(cells, pack=packed))))) == [name]


def test_parameters_reach_nested_classes(save):
    parts = {"c": ("Counter", {"by": "k * 2 + DELTA_T"}), "_": "Counter"}
    parts |= {"five": ("Counter", {"by": "5"}), "g": ("GainBlock", {"value": "-k"})}
    top = drawn("Top", "c.n!>a _.n!>b five.n!>g.IN1 g.OUT1>g", parts, k="1")
    d = load_drawio(save(mxfile(top, counter(by="by"))))
    assert list(d.parameters) == ["k", "five/by", "Counter/by"]
    assert (d.groups["c"].kind, list(d.groups["c"].outputs)) == ("Counter", ["n!"])
    assert run(d, 2) == {"a": [0, 3], "b": [0, 2], "g": [0, -5]}
    assert cbd.sweep(d, {"k": [2, 3]}, steps=2)["a"].tolist() == [[0, 5], [0, 7]]


def test_a_parameter_may_be_text_or_a_list(save):
    parts = {"s": ("SequenceBlock", {"sequence": "xs"})}
    parts |= {"f": ("GenericBlock", {"block_operator": "f"})}
    inner = drawn("Map", "s.OUT1>f.IN1 f.OUT1>n!", parts, f="None", xs="[1, 4]")
    assert run(load_drawio(save(inner + user("Top", "Map", f='"sqrt"')))) == {"n!": [1, 2, 1, 2]}


def test_names_that_clash(save):
    parts = {"u": "NegatorBlock", "y": "NegatorBlock", "v": ("GainBlock", {"value": "u"})}
    parts["v"][1]["block_name"] = "u"
    d = load_drawio(save(drawn("A", "u>u.IN1 u.OUT1>y.IN1 y.OUT1>v.IN1 v.OUT1>y", parts, u="3")))
    assert list(cbd.schedule(d)) == ["u", "u (parameter)", "u (2)", "y (2)", "u (3)"]
    assert run(d, 1, inputs={"u": 2}) == {"y": [6]}


def test_collectors_are_outputs(save):
    parts = {"t": "TimeBlock", "plot": "SignalCollectorBlock", "xy": "PositionCollectorBlock"}
    parts["log"] = "LoggingBlock", {"string": "", "lev": "level.WARNING"}
    cells = drawn("A", "t.OUT1>plot.IN1 t.OUT1>xy.X t.OUT1>xy.Y t.OUT1>log.IN1", parts)
    assert run(load_drawio(save(cells)), 2) == {"plot": [0, 1], "xy.X": [0, 1], "xy.Y": [0, 1]}
    outer = drawn("B", "t.OUT1>own.IN1", {"a": "A", "t": "TimeBlock", "own": "SignalPlotBlock"})
    assert list(run(load_drawio(save(cells + outer)))) == ["own", "a/plot", "a/xy.X", "a/xy.Y"]


def test_a_frame_that_poses_as_a_ready_made_block_hides_nothing(save):
    marked = {"cbd-block": "1"}
    frame = drawn("GainBlock", "u>b.IN1 u>b.IC b.OUT1>v", {"b": "DelayBlock"}, **marked)
    d = load_drawio(save(frame + drawn("Top", "u>m.u m.v>y", {"m": "GainBlock"})))
    assert forbidden_blocks(d, {"delay"}, [])


def test_choosing_the_class(save):
    spare = drawn(None, ">", {"copy me": "Nonsense"})
    assert load_drawio(save(counter() + user("A", "Counter") + spare)).name == "A"
    assert load_drawio(save(counter() + user(None, "Counter"))).name == "Page-1"
    path = save(counter() + user("A", "Counter") + user("B", "Unknown"))
    assert load_drawio(path, "A").name == "A"
    assert faults(path).endswith('diagram=: "A", "B".')
    assert 'has no class "C". It has "Counter", "A", "B".' in faults(path, diagram="C")
    assert "defined twice" in faults(save(counter() + counter()))


def test_classes_from_other_files(save):
    path, twos = save(user("A", "Counter")), save(counter(), "twos.drawio")
    threes = save(counter(None, by="3"), "Counter.drawio.xml")
    assert 'drawn in "twos.drawio", "Counter.drawio.xml"' in faults(path)
    assert run(load_drawio(path, library=[threes, path, threes]), 2) == {"n!": [0, 3]}
    assert "defined twice" in faults(path, library=[twos, threes])
    own = save(user("A", "Counter") + counter(by="7"))
    assert run(load_drawio(own, library=[twos, threes]), 2) == {"n!": [0, 7]}


def test_blocks_from_python(save):
    parts = {"f": ("Mine", {"k": "k + 1"})}
    path = save(drawn("A", "b>f.IN2 a>f.IN1 f.OUT1>y", parts, k="2"))
    mine = cbd.Diagram()
    mine.output("OUT1", mine.input("IN1") - mine.input("IN2") * mine.parameter("k", 0))

    def formula(a, b, k):
        return a - b * k

    for block in mine, formula, cbd.block(formula), cbd.function(formula):
        d = load_drawio(path, blocks={"Mine": block})
        assert run(d, 1, inputs={"a": 1, "b": 2}, parameters={"k": 4}) == {"y": [-9]}
    assert "do not fit its function" in faults(path, blocks={"Mine": lambda a: a})


def test_every_fault_is_listed_once(save):
    parts = {"_": "AdderBlock", "x": "Mystery", "k": constant("Kp"), "n": "NegatorBlock"}
    inner = drawn("B", "u>_.IN1 k.OUT1>_.IN1 _.OUT1> u>n.IN1 u>n.IN7 n.OUT2>n!", parts)
    top = drawn("A", "u>b.u u>c.u b.n!>y", {"b": "B", "c": "B", "d": ("B", {"gain": "1"})})
    b, a = (f'a.drawio, page "Page-1", class "{name}": ' for name in "BA")
    adder = "of the AdderBlock at (40, 80)"
    starts = [
        f'{b}the arrow from output "OUT1" {adder} ends at no port.',
        f'{b}Mystery "x": there is no such class.',
        f'{b}ConstantBlock "k": cannot use value="Kp": the class has no parameter "Kp"',
        f'{b}input "IN1" {adder} is driven by both the class\'s input "u" and output "OUT1" of',
        f'{b}input "IN2" {adder} is not connected.',
        f'{b}NegatorBlock "n" has no input "IN7".',
        f'{b}NegatorBlock "n" has no output "OUT2".',
        f'{a}B "d": its class has no parameter "gain".',
    ]
    for line, start in zip(faults(save(inner + top)).splitlines(), starts, strict=True):
        assert line.startswith(start)


def test_arrows_that_go_astray(save):
    cells, other = counter(), counter("Other")
    cells[-1].attrib |= {"source": cells[-1].get("target"), "target": cells[-1].get("source")}
    assert "must start at a port that gives a signal" in faults(save(cells))
    cells[-1].set("source", other[-1].get("source"))
    assert "crosses the frame" in faults(save(cells + other), diagram="Counter")


@pytest.mark.parametrize("text", [" -2**2 + 7 % 4 * (1 + 1)", "5 // 2", "2 * pi / math.pi", "2e0"])
def test_arithmetic(save, text):
    assert run(load_drawio(save(counter(by=text))), 2) == {"n!": [0, 2]}


@pytest.mark.parametrize(
    "text",
    [
        "", "1 +", "1,5", "print(1)", "pi.real", "9**9**9", "1/0", "(-8)**0.5", "'a' * 9", "1j",
        "[1] * 9", "[]", "'a'", "None", "[1, 2]", "9" * 400, "1+" * 600 + "1", "-" * 999 + "1",
        "(" * 400 + "1" + ")" * 400, "[" + "1+" * 24_000 + "1]", "[" + "-" * 49_000 + "1]",
        "[[1], [1, 2]]",
    ],
    ids=lambda text: text[:12],
)  # fmt: skip
def test_what_is_not_arithmetic(save, text):
    cells = drawn("A", "k.OUT1>c.n!", {"k": constant(text), "c": "Sink"})
    assert 'class "A"' in faults(save(cells + drawn("Sink", "n!>y")))


def test_files_that_are_not_drawings(save, tmp_path):
    assert "No such file" in faults(tmp_path / "missing.drawio")
    for text, message in {
        "": "empty",
        "x,y": "not XML",
        mxfile(counter("C" * 201)): "over 200 characters",
        mxfile(counter())[:-40]: "damaged",
        mxfile(counter(), pack=lambda text: packed(text)[:-40]): "damaged",
        "<svg/>": "only a picture",
        "<html/>": "not <mxfile>",
        "<mxlibrary>[]</mxlibrary>": "a library of shapes",
        mxfile([]): "none of the course's blocks",
        mxfile(counter()[:1] * 2): "two shapes have the id",
        '<!DOCTYPE a [<!ENTITY b "c">]><mxfile>&b;</mxfile>': "entities",
        mxfile([], pack=lambda text: packed("a" * 21_000_000)): "20 MB",
        "<mxfile>" + "<a>" * 200_000: "200,000 XML elements",
    }.items():
        assert message in faults(save(text))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("<mxfile>\n<diagram>\n</mxfile>", 3),
        ("\n\n<mxfile>\n<diagram>\n</mxfile>", 5),
        ("<mxfile>\n<diagram>not packed</diagram></mxfile>", 2),
        (f"<mxfile>\n\n<diagram>{packed('<a>')}</diagram></mxfile>", 3),
        ('<?xml version="1.0" encoding="unheard-of"?><mxfile/>', 1),
        ("", None),
    ],
)
def test_an_unreadable_page_gives_its_file_and_line_as_fields(save, text, line):
    path = save(text)
    with pytest.raises(cbd.DataError) as caught:
        load_drawio(path)
    assert (caught.value.file, caught.value.row) == (str(path), line)


def test_nesting_is_bounded(save):
    assert "cannot contain itself: A > B > A" in faults(
        save(user("A", "B") + user("B", "A")), diagram="A"
    )
    chain = [cell for i in range(40) for cell in user(f"C{i}", f"C{i + 1}")] + counter("C40")
    assert "nested over 32 deep" in faults(save(chain))
    assert run(load_drawio(save(chain), "C9"), 2) == {"n!": [0, 2]}
    doubling = counter("C30")
    for i in range(30):
        doubling += drawn(f"C{i}", "a.n!>n!", {"a": f"C{i + 1}", "b": f"C{i + 1}"})
    assert faults(save(doubling)).endswith('"C0" expands past the limit of 200,000 pieces.')
    ring = counter()
    ring[1].set("parent", ring[1].get("id"))
    assert "nested over 32 deep" in faults(save(ring))


def doubled(leaf, times):
    """A class that uses the class "C0" 2**times times."""
    for i in range(times):
        leaf = leaf + drawn(f"C{i + 1}", "a.y>y", {"a": f"C{i}", "b": f"C{i}"})
    return leaf


@pytest.mark.parametrize(
    ("part", "ending", "most_blocks"),
    [
        (("AdderBlock", {"numberOfInputs": "9", "x": "1"}), "There may be more faults.", 100),
        (("AdderBlock", {"numberOfInputs": "1000"}), "There may be more faults.", 1),
        (("SplitBlock", {"numberOfOutputs": "1000"}), "limit of 200,000 pieces.", 200),
    ],
)
def test_what_is_not_drawn_counts_towards_the_limits(save, monkeypatch, part, ending, most_blocks):
    made = []
    block = course.block
    monkeypatch.setattr(course, "block", lambda kind, **x: made.append(kind) or block(kind, **x))
    leaf = drawn("C0", "t.OUT1>y t.OUT1>p.IN1", {"t": "TimeBlock", "p": part})
    assert faults(save(doubled(leaf, 20))).endswith(ending)
    assert len(made) - made.count("Time") <= most_blocks + 1


def test_a_list_counts_at_every_use(save):
    parts = {f"s{i}": ("SequenceBlock", {"sequence": "xs"}) for i in range(50)}
    cells = drawn("A", "s0.OUT1>y", parts, xs=str([1] * 5000))
    assert faults(save(cells)).endswith("limit of 200,000 pieces.")


def test_the_search_for_a_missing_class_is_bounded(save):
    for name in "b", "c":
        save(mxfile(counter(), pack=lambda text: packed(text + " " * 1_000_000)), f"{name}.drawio")
    assert faults(save(user("A", "Counter"))).count('.drawio"') == 1


def test_a_long_list_of_classes_is_cut_short(save):
    cells = [cell for i in range(30) for cell in counter(f"C{i}")]
    assert faults(save(cells)).endswith('"C19" and 10 more.')


def pieces_to_fuzz():
    """A file's text, cut so that every other piece is an attribute's value."""
    parts = {
        "c": ("Counter", {"by": "k"}),  # 0, 3, 6, 9
        "g": ("GainBlock", {"value": "2"}),  # 0, 6, 12, 18
        "s": ("SequenceBlock", {"sequence": "[5, 20]"}),
        "m": ("MinBlock", {"numberOfInputs": "2"}),  # 0, 6, 5, 18
        "l": ("ClampBlock", {"min": "k", "max": "10"}),  # 3, 6, 5, 10
        "p": "SignalCollectorBlock",
    }
    wires = "c.n!>g.IN1 g.OUT1>m.IN1 s.OUT1>m.IN2 m.OUT1>l.IN1 l.OUT1>p.IN1 l.OUT1>y"
    text = mxfile(counter(by="by"), drawn("A", wires, parts, k="3"))
    return re.split(r'(?<==")([^"]*)', text)


def places_of(pieces, *attributes):
    endings = tuple(f' {name}="' for name in attributes)
    return [i for i in range(1, len(pieces), 2) if pieces[i - 1].endswith(endings)]


def test_fuzz_looks_change_nothing_and_broken_links_are_refused(save):
    rng = random.Random(0)
    pieces = pieces_to_fuzz()
    assert run(load_drawio(save("".join(pieces))))["y"] == [3, 6, 5, 10]
    for place in places_of(pieces, "source", "target", "value", "sequence"):
        changed = pieces.copy()
        for i in rng.sample(places_of(pieces, "x", "y", "symbol"), 5):
            changed[i] = rng.choice(["", "-7.25", "1e9", "k", "&lt;b&gt;"])
        wrap = rng.choice([str, svg])
        assert run(load_drawio(save(wrap("".join(changed)))))["y"] == [3, 6, 5, 10]
        changed[place] = "nowhere"
        assert faults(save(wrap("".join(changed))))


@pytest.mark.parametrize("kind", [kind for kind, x in course.KINDS.items() if x.settings])
def test_any_value_for_any_setting(save, kind):
    block = course.block(kind, **({"block_operator": "exp"} if kind == "Generic" else {}))
    wires = " ".join(f"u>b.{port}" for port in block.inputs)
    for setting in [*course.KINDS[kind].settings, "use_const"]:
        for text in "", "'a'", "[1, 2]", "[[1], [2]]", "k", "-1", "0.5", "1e999", "float('nan')":
            path = save(drawn("A", wires, {"b": (f"{kind}Block", {setting: text})}, k="2"))
            try:
                cbd.schedule(load_drawio(path))
            except cbd.DataError as error:
                assert f'{kind}Block "b"' in str(error)


def test_fuzz_any_attribute(save):
    rng = random.Random(0)
    pieces = pieces_to_fuzz()
    odd = ["", "None", "'a'", "[1]", "k", "k // 2", "k % 0", "inf", "DELTA_T", "Adder#1", "a/b"]
    odd += [f"{kind}Block" for kind in course.KINDS]
    places = sorted(set(range(1, len(pieces), 2)) - set(places_of(pieces, "x", "y")))
    loaded = 0
    for _ in range(400):
        changed = pieces.copy()
        for i in rng.sample(places, rng.randint(1, 3)):
            changed[i] = rng.choice(rng.choice([odd, odd[:11], pieces[1::2]]))
        content = bytearray(rng.choice([str, svg])("".join(changed)).encode())
        if rng.random() < 0.2:
            content[rng.randrange(len(content))] = rng.randrange(256)
        (path := save("")).write_bytes(content)
        try:
            cbd.schedule(load_drawio(path))
            loaded += 1
        except (cbd.DataError, cbd.DiagramError) as error:
            assert str(error)
    assert 20 < loaded < 200


def in_every_packing():
    """One drawing, which counts 0, 2, 4, 6, as each kind of file."""
    plain = mxfile(counter())
    small = mxfile(counter(), pack=packed)
    chunks = [
        b"tEXtmxfile\0" + quote(small).encode(),
        b"zTXtmxGraphModel\0\0" + zlib.compress(quote_plus(plain).encode()),
    ]
    files = [text.encode() for text in (plain, small, svg(plain), svg(small))]
    return files + [b"\x89PNG\r\n\x1a\n" + (len(x) - 4).to_bytes(4) + x + bytes(4) for x in chunks]


def test_fuzz_a_half_saved_file_is_never_another_diagram(save):
    rng = random.Random(0)
    path = save("")
    for content in in_every_packing():
        path.write_bytes(content)
        assert run(load_drawio(path)) == {"n!": [0, 2, 4, 6]}
        for end in rng.sample(range(len(content) - 20), 40):
            path.write_bytes(content[:end])
            assert len(faults(path)) < 400


def test_fuzz_damaged_bytes_give_a_short_message(save):
    rng = random.Random(0)
    path = save("")
    messages = []
    for content in in_every_packing() * 60:
        start = rng.randrange(rng.choice([40, len(content)]))
        end = start + rng.choice([0, 1, 30])
        path.write_bytes(content[:start] + rng.randbytes(rng.choice([0, 1, 4])) + content[end:])
        try:
            load_drawio(path)
        except cbd.DataError as error:
            messages += str(error).splitlines()
    assert len(messages) > 200
    assert max(map(len, messages)) < 400


def test_fuzz_settings_agree_with_python(save):
    rng = random.Random(0)

    def expression(depth):
        if not depth:
            return rng.choice(["k", "DELTA_T", "3", "-2", "0.25", "7"])
        operator = rng.choice(["+", "-", "*", "/", "//", "%", "** 2 *"])
        text = f"{expression(depth - 1)} {operator} {expression(rng.randrange(depth))}"
        return rng.choice(["{}", "({})", "-({})"]).format(text)

    expected = {}
    for text in (expression(3) for _ in range(100)):
        with suppress(ZeroDivisionError):
            expected[text] = eval(text, {"k": -1.5, "DELTA_T": 0.5})
    parts = {f"c{i}": constant(text) for i, text in enumerate(expected)}
    wires = " ".join(f"{name}.OUT1>{name}" for name in parts)
    found = run(load_drawio(save(drawn("A", wires, parts, k="-1.5"))), 1, dt=0.5)
    assert [x for [x] in found.values()] == pytest.approx(list(expected.values()), rel=1e-12)


def students_diagrams(shared):
    """Every class that no other uses, and the number of faults of each that is refused."""
    loaded, refused = [], {}
    for path in shared.glob("drawio*/*"):
        names = [None]
        for name in names:
            try:
                loaded.append(load_drawio(path, name))
            except cbd.DataError as error:
                if "several diagrams" in str(error):
                    names += re.findall(r'"(.*?)"', str(error))
                else:
                    refused[path.name, name] = len(str(error).splitlines())
    return loaded, refused


def test_the_students_files(shared):
    loaded, refused = students_diagrams(shared)
    for d in loaded:
        cbd.simulate(d, 5, inputs=dict.fromkeys(d.inputs, 1))
    assert refused == {
        ("b_Controller.drawio", "plant"): 4,  # two Delays have no inputs
        ("b_TrainCBD.drawio", None): 2,  # two blocks are written in Python
        ("e_ForwardsEuler.drawio", None): 2,  # an arrow misses the output
    }


def test_the_traces_of_the_students_files(shared, backend):
    cases = json.loads((shared / "course_traces.json").read_text())["traces"]
    cases = [case for case in cases if "file" in case]
    assert len(cases) == 6
    for case in cases:
        d = load_drawio(shared / case["file"], case["diagram_name"])
        trace = cbd.simulate(d, case["steps"], dt=case["dt"], backend=backend)
        for name, values in case["outputs"].items():
            np.testing.assert_allclose(trace[name][:: case["every"]], values, 1e-9, 1e-10)
