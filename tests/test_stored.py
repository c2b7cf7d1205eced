"""What a release saved must open in every later one, and give what it gave then."""

import csv
import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import cbd
from cbd import course
from cbd.formats import migration
from cbd.models import hopfield
from cbd.models.scripts import run

FOLDERS = sorted((Path(__file__).parent / "fixtures").glob("version*"))
CASES = [
    pytest.param(folder / name, case, id=f"{folder.name}/{name}")
    for folder in FOLDERS
    for name, case in json.loads((folder / "expected.json").read_text()).items()
]


@pytest.mark.parametrize("path, case", CASES)
def test_a_stored_file(path, case, backend, tmp_path):
    trace = cbd.simulate(cbd.load(path), inputs=case["inputs"], backend=backend)
    assert list(trace) == list(case["outputs"])
    for name, values in case["outputs"].items():
        np.testing.assert_allclose(trace[name], values, rtol=1e-7, atol=1e-12)
    if path.suffix == ".model":
        assert run.main([str(path), case["row"], "-o", str(tmp_path / "out.csv")]) == 0
        assert (tmp_path / "out.csv").read_text().splitlines()[0] == case["header"]


RUNS = [
    pytest.param(folder, case, id=f"{folder.name}/{case['file']}/{case['arguments']['method']}")
    for folder in FOLDERS
    for case in json.loads((folder / "runs.json").read_text())
]
TABLE_MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("tables/*.model"))]


@pytest.mark.parametrize("folder, case", RUNS)
def test_a_stored_diagram_is_saved_again_and_runs_as_it_did(folder, case, tmp_path):
    cbd.save(cbd.load(folder / case["file"]), tmp_path / "again.json")
    trace = cbd.simulate(cbd.load(tmp_path / "again.json"), backend="python", **case["arguments"])
    assert list(trace) == list(case["last"])
    for name, values in trace.items():
        np.testing.assert_allclose(values[-1], case["last"][name], rtol=1e-6, atol=1e-7)
        np.testing.assert_allclose(values.sum(0), case["sums"][name], rtol=1e-6, atol=1e-6)
    events = [[event.name, pytest.approx(event.time)] for event in trace.events]
    assert events == case["events"]


def cells(path):
    def value(cell):
        with suppress(ValueError):
            return float(cell)
        return cell

    return [value(cell) for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row]


@pytest.mark.parametrize("model", TABLE_MODELS, ids=lambda path: path.stem)
def test_a_stored_model_answers_its_table_as_it_did(model, tmp_path):
    answers = tmp_path / "answers.csv"
    assert run.main([str(model), str(model.with_suffix(".csv")), "-o", str(answers)]) == 0
    assert cells(answers) == pytest.approx(cells(model.with_suffix(".answers.csv")))


def declarations(d):
    return {
        path: (g.is_block, g.generated, g.icon, g.settings, list(g.inputs), list(g.outputs))
        for path, g in d.groups.items()
    }


def test_a_diagram_of_version_1_gains_its_blocks_and_their_pictures():
    d = cbd.load(FOLDERS[0] / "diagram.json")
    assert [path for path, group in d.groups.items() if not group.is_block] == ["ball"]
    assert d.groups["plant"].settings == {"numerator": (1,), "denominator": (1, 1, 1)}
    assert d.groups["pid/clip"].settings == {"low": -np.inf, "high": 1.5}
    clocks = {(x.group.path, x.block.kind) for x in d.nodes if isinstance(x.block, cbd.Tick)}
    assert clocks == {("", "Tick"), ("derivator", "Age"), ("delay_by", "Age")}
    assert all(f">{word}<" in cbd.drawing.to_svg(d) for word in ["PID", "s² + s + 1", "Δu/Δt"])


def test_a_model_of_version_1_gains_its_blocks():
    assert "settling" in list(cbd.schedule(cbd.load(FOLDERS[0] / "hopfield.model")))
    assert cbd.load(FOLDERS[0] / "mlp.model").groups["network/sigmoid"].icon == "sigmoid"


def as_version_1(d, path):
    """Save a diagram without what version 1 lacked, or might lack."""
    cbd.save(d, path)
    record = json.loads(path.read_text().replace("Age", "Tick")) | {"version": 1}
    loops = {block.get("group") for block in record["blocks"] if block["block"] == "Loop"}
    for group in record["groups"]:
        lacked = ["is_block", "generated", "icon"]
        if group.get("kind") == "mod" or group["name"] in loops:
            lacked += ["inputs", "outputs", "settings"]
        if group.get("icon") in ("saturation", "dead_zone", "transfer_function"):
            lacked += ["settings"]
        for key in lacked:
            group.pop(key, None)
        if "settings" in group:
            group["settings"] = {name: f"{x:.12g}" for name, x in group["settings"].items()}
    path.write_text(json.dumps(record))
    return path


def impostor(name):
    def build(u):
        return cbd.cos(u + u.diagram.tick)

    build.__name__ = name
    return cbd.block(build)


def students_class(name):
    d = cbd.Diagram(name)
    d.output("OUT1", d.put(cbd.Delay(), d.input("IN1"), d.input("IC"), name="memory"))
    return d


def cooling():
    d = cbd.Diagram()
    heat = d.integrator("heat", initial=90)
    heat.derivative = -d.output("heat", heat)
    return d


BUILDS = {
    "limits": lambda u: cbd.saturation(cbd.dead_zone(cbd.clip(u, u * u, 2)), high=[1, 2]),
    "fraction": lambda u: cbd.transfer_function(u, [1, 0, 0.5], [1, -0.5, 4]),
    "discrete": lambda u: cbd.transfer_function(u, [3], [1, 0, 0], discrete=True),
    "remainders": lambda u: 3 % u + u % 2 + u % (u + 1),
    "sampled": lambda u: cbd.delay_by(cbd.sample_and_hold(cbd.derivator(u), 2), 3),
    "sources": lambda u: sum(f(u.diagram) for f in (cbd.step, cbd.ramp, cbd.sine, cbd.pulse)),
    "tables": lambda u: cbd.lookup(u, [0, 1], [1, 2], False) + cbd.sequence(u.diagram, [1, 2]),
    "control": lambda u: cbd.relay(cbd.rate_limiter(cbd.integral(cbd.pid(u, 2, high=1)))),
    "others": lambda u: cbd.multiplexer(u, cbd.state_space(cbd.relu(cbd.sigmoid(u)), -1, 1, 1)),
    "course": lambda u: course.block("Derivator")(course.block("Gain")(u), 0),
    "course source": lambda u: u.diagram.add("t", course.block("Time")),
    "old course": lambda u: sum(
        course.block(kind, old=True)(u, 0, 1) for kind in ("Integrator", "Derivator")
    ),
    "loop": lambda u: cbd.loop(hopfield.settling(np.eye(2)), cbd.stack([u, u]), limit=2)["state"],
    "impostors": lambda u: sum(impostor(name)(u) for name in ("pid", "delay_by", "difference")),
    "classes": lambda u: students_class("Delay")(students_class("pid")(u, 0), 0),
}


@pytest.mark.parametrize("name", BUILDS)
def test_version_1_opens_as_what_it_would_be_built_as_now(name, tmp_path):
    d = cbd.Diagram()
    d.output("y", BUILDS[name](d.input("u")))
    again = cbd.load(as_version_1(d, tmp_path / "d.json"))
    assert declarations(again) == declarations(d)
    assert [node.path for node in again.nodes] == [node.path for node in d.nodes]


def test_a_solver_of_version_1_is_generated(tmp_path):
    d = cbd.rewritten(cooling(), "rk4")
    again = cbd.load(as_version_1(d, tmp_path / "d.json"))
    assert [path for path, group in again.groups.items() if group.generated] == ["(solver)"]


def test_a_block_of_version_1_from_a_drawing_had_ports_without_names(tmp_path):
    ports = {"inputs": {"IN1": "root/Wire#1"}, "outputs": {"OUT1": "root/Math#2"}}
    inside = {"group": "root"}
    record = {
        "format": "causal-blocks diagram",
        "version": 1,
        "name": "d",
        "groups": [{"name": "root", "kind": "Mine"} | ports],
        "blocks": [
            {"name": "u", "block": "Input"},
            {"id": "Wire#1", "block": "Wire", "inputs": ["u"]} | inside,
            {"id": "Math#2", "block": "Math", "inputs": ["root/Wire#1"], "function": "sqrt"}
            | inside,
        ],
    }
    (tmp_path / "d.json").write_text(json.dumps(record))
    assert list(cbd.schedule(cbd.load(tmp_path / "d.json"))) == ["u", "root"]


def test_a_damaged_file_of_version_1_gives_a_message_and_never_a_crash(tmp_path):
    rng = random.Random(0)
    text = (FOLDERS[0] / "diagram.json").read_text()
    opened = 0
    for _ in range(200):
        record = json.loads(text)
        entry = rng.choice(rng.choice([record["groups"], record["blocks"][:45]]))
        key = rng.choice([*entry, "settings"])
        entry[key] = rng.choice([None, 0, 1e308, "", "x", "mod", [], [[1]], {}, {"out": "y"}])
        (tmp_path / "d.json").write_text(json.dumps(record))
        with suppress(cbd.DataError):
            cbd.drawing.to_dot(cbd.load(tmp_path / "d.json"))
            opened += 1
    assert 5 < opened < 150


def diagram_file(path, blocks, **heading):
    record = {"format": "causal-blocks diagram", "version": 1, "name": "d", "blocks": blocks}
    path.write_text(json.dumps(record | heading))
    return path


@pytest.mark.parametrize(
    "block, version, message",
    [
        ({"block": "Constant", "value": json.loads("[" * 40 + "1" + "]" * 40)}, 2, "16 axes"),
        ({"block": "x" * 10**5}, 2, "no block called"),
        ({"block": "Wire", "inputs": ["x" * 10**5]}, 2, "not a block of the diagram"),
        ({"block": "Wire", "group": "x" * 10**5}, 2, "is missing"),
        ({"block": "Time"}, 0, "above 0"),
    ],
)
def test_an_absurd_file_gets_a_short_message(block, version, message, tmp_path):
    path = diagram_file(tmp_path / "d.json", [block | {"name": "a"}], version=version)
    with pytest.raises(cbd.DataError, match=message) as caught:
        cbd.load(path)
    assert len(str(caught.value)) < 1000


@pytest.mark.parametrize("blocks", [3, [[1]], {"a": 1}])
def test_the_blocks_are_a_list_of_objects(blocks, tmp_path):
    with pytest.raises(cbd.DataError, match='"blocks" must be a list of objects'):
        cbd.load(diagram_file(tmp_path / "d.json", blocks))


def test_a_migration_reads_a_constant_once_however_many_blocks_use_it():
    limit = {"id": "k", "block": "Constant", "value": [1, 2], "group": "g"}
    users = [
        {"id": f"m{i}", "function": name, "inputs": ["g/k", "g/k"], "group": "g"}
        for i, name in enumerate(["minimum", "maximum"] * 10)
    ]
    read = []

    def get_array(value):
        read.append(value)
        return np.array(value)

    record = {"groups": [{"name": "g", "kind": "clip"}], "blocks": [limit, *users]}
    migration.migrate(record, get_array)
    assert read == [[1, 2]]
