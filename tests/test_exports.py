"""JSON, Python, C, FMUs and LaTeX, each against the simulation or a real tool."""

import csv
import json
import random
import runpy
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from random_diagrams import LARGE, Discrete
from test_blocks import CASES
from test_events import ball
from test_solvers import ode, robertson
from test_standard import control_loop

import cbd
from cbd import models

NAMES = [
    'a"b\\',
    "*/ #$%&_{}~^",
    "int",
    "NAN",
    "y0",
    "m",
    "=1+1",
    "??/",
    "é中λ\n",
    "</x>",
    "]",
    "time",
]


def awkward():
    d = cbd.Diagram(NAMES[1])
    total = d.input(NAMES[0]) * d.parameter("vector", [1, np.inf])[0]
    for i, name in enumerate(NAMES):
        with d.group(name + "!"):
            x = d.delay(name, initial=-i / 3, period=0.2 if i == 1 else None)
            total = x.next = d.output(name, -0.5 * x + total) * d.parameter(name + "2", 0.1)
    return d


def hybrid():
    d = control_loop(kp=2, ki=1, kd=0.1, high=1.5)
    y = d.unknown("y")
    y.equals = d.output("root", cbd.cos(y) + cbd.relay(d["plant"], 0.1, 0.2) + cbd.pulse(d, 0.25))
    d.output("area", cbd.integral(y) + cbd.delay_by(cbd.derivator(d.time * d.tick), 3))
    return d


def landing():
    d = ball()
    d.event("low", d["height"] - 3, "rising", stop=True)
    return d


def every_block():
    d, numbers = cbd.Diagram(), np.random.default_rng(0)
    for i, case in enumerate(CASES):
        shapes, build, _ = case.values
        if sum(map(np.prod, shapes)) < 400 and i % 2:
            x = [
                d.parameter(f"x{i} {j}", numbers.uniform(0.1, 0.9, s)) for j, s in enumerate(shapes)
            ]
            d.output(f"y{i}", build(cbd, *x))
    return d


def network(name):
    x = np.random.default_rng(0).choice([-1, 1], (4, 9))
    model = getattr(models, name)()
    return model.set_params(random_state=0).fit(x, [0, 1, 2, 0])


DIAGRAMS = {
    "awkward": awkward,
    "hybrid": hybrid,
    "landing": landing,
    "rk4": lambda: ode(lambda m, t, x, v: [v, m.sin(t) - x], [1, 0], method="rk4"),
    "stiff": lambda: ode(robertson, [1, 0, 0], method="stiff"),
    "every block": every_block,
    "random": lambda: Discrete(1, LARGE).diagram(),
    "mlp": lambda: network("MLPClassifier").recall_diagram_,
    "som learning": lambda: network("SOM").training_diagram_,
    "hopfield": lambda: network("Hopfield").recall_diagram_,
}


@pytest.fixture(params=DIAGRAMS)
def example(request):
    """A diagram, inputs for 30 steps, and its trace."""
    d, numbers = DIAGRAMS[request.param](), np.random.default_rng(0)
    inputs = {name: numbers.uniform(0, 1, (30, *x.shape)) for name, x in d.inputs.items()}
    return d, inputs, cbd.simulate(d, 30, dt=0.1, inputs=inputs, backend="python")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def declared(group):
    ports = [{port: x.path for port, x in side.items()} for side in (group.inputs, group.outputs)]
    return group.kind, group.is_block, group.generated, group.icon, repr(group.settings), ports


def test_json_keeps_everything_to_the_bit(example, tmp_path):
    d, inputs, trace = example
    cbd.save(d, tmp_path / "a.json")
    again = cbd.load(tmp_path / "a.json")
    cbd.save(again, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert (str(cbd.schedule(again)), list(again.groups)) == (str(cbd.schedule(d)), list(d.groups))
    for path, group in d.groups.items():
        assert declared(again.groups[path]) == declared(group)
    second = cbd.simulate(again, 30, dt=0.1, inputs=inputs, backend="python")
    assert {n: y.tobytes() for n, y in second.items()} == {n: y.tobytes() for n, y in trace.items()}


def test_json_has_a_line_for_each_block(tmp_path):
    cbd.save(ball(), tmp_path / "ball.json")
    line = '{"name": "height", "block": "Integrator", "inputs": ["speed", "Constant#0"]},'
    assert line in map(str.strip, (tmp_path / "ball.json").read_text().splitlines())


@pytest.mark.parametrize("name", ["hybrid", "hopfield", "mlp"])
def test_fuzz_respelled_json_runs_the_same_and_broken_json_is_refused(name, tmp_path):
    rng = random.Random(0)
    path = tmp_path / "d.json"
    d = DIAGRAMS[name]()
    cbd.save(d, path)
    text = path.read_text()

    def outputs(diagram):
        inputs = {port: np.ones(node.shape) for port, node in diagram.inputs.items()}
        trace = cbd.simulate(diagram, 3, dt=0.1, inputs=inputs, backend="python")
        return {output: values.tolist() for output, values in trace.items()}

    def load(record):
        path.write_text(json.dumps(record, indent=rng.choice([None, 0, 3, "\t"])))
        return cbd.load(path)

    right = outputs(d)
    assert outputs(cbd.load(path)) == right
    for _ in range(10):
        record = json.loads(text, object_pairs_hook=lambda p: dict(rng.sample(p, len(p))))
        assert outputs(load(record)) == right  # the order of keys, and blanks, mean nothing

        block = rng.choice([block for block in record["blocks"] if block.get("inputs")])
        key, value = rng.choice([("block", "Unheard"), ("inputs", ["nowhere"]), ("colour", "red")])
        block[key] = value
        with pytest.raises(cbd.DataError):
            load(record)


def test_damaged_json_gives_a_message_and_never_a_crash(tmp_path):
    rng, path = random.Random(0), tmp_path / "d.json"
    junk = [
        None,
        -1,
        0,
        1,
        3,
        2**40,
        0.5,
        True,
        "",
        "x",
        "Loop",
        "1); import os",
        [],
        [0],
        [[1], 2],
        {},
    ]
    outcomes = []
    for build in (hybrid, DIAGRAMS["hopfield"], DIAGRAMS["mlp"]):
        cbd.save(build(), path)
        text = path.read_text()
        for _ in range(150):
            record = holder = json.loads(text)
            while True:
                key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
                key = "blocks" if "blocks" in holder and rng.random() < 0.8 else key
                if not (
                    isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9
                ):
                    break
                holder = holder[key]
            paths = [x for block in record["blocks"] for x in block.get("inputs", [])]
            rewire = holder[key] in paths and rng.random() < 0.8  # to get past the reader
            holder[key] = rng.choice(paths if rewire else junk)
            path.write_text(json.dumps(record))
            try:
                d = cbd.load(path)
                inputs = {name: np.ones(node.shape) for name, node in d.inputs.items()}
                cbd.simulate(
                    d, 2, inputs=inputs, backend=rng.choice(["python", "python", "native"])
                )
                outcomes.append("ran")
            except (cbd.DataError, cbd.DiagramError, cbd.SimulationError):
                outcomes.append("refused")
    assert 10 < outcomes.count("ran") < 300


def written(path, *blocks, **more):
    one = {"name": "one", "block": "Constant", "value": 1}
    heading = {"format": "causal-blocks diagram", "version": 2, "name": "d"}
    path.write_text(json.dumps(heading | {"blocks": [one, *blocks]} | more))
    return path


def repeating(limit, *inner):
    return {"id": "y", "block": "Loop", "limit": limit, "body": {"name": "b", "blocks": inner}}


@pytest.mark.parametrize(
    "block, message",
    [
        ({"block": "Wire", "inputs": ["y"], "size": [-3]}, "above 0"),
        ({"block": "Broadcast", "inputs": ["one"], "size": [0]}, "above 0"),
        ({"block": "Broadcast", "inputs": ["one"], "size": [40000, 40000]}, "numbers on its wires"),
        ({"block": "Product", "count": 999999}, "do not fit"),
        ({"block": "Adder", "inputs": ["one"] * 10001, "signs": "+" * 10001}, "at most 10,000"),
        ({"block": "Event", "inputs": ["one"], "resets": 2**31 - 1}, "do not fit"),
        ({"block": "Adder", "signs": "+" * 999}, "do not fit"),
        ({"block": "Reduce", "operation": "sum", "axis": 0.0}, "axis cannot be 0.0"),
        ({"block": "Event", "ends": 1}, "ends cannot be 1"),
        ({"block": "Transpose", "axes": [0, "1"]}, "axes cannot be"),
        ({"block": "Delay", "initial": 1}, '"initial" has no meaning'),
        ({"block": "Function", "function": "exit"}, "no block called 'Function'"),
        ({"block": "State"}, "no block called 'State'"),
        ({"block": "Input"}, "needs a name"),
        ({"block": "Delay", "perod": 2}, '"perod" has no meaning'),
        ({"block": "Result", "inputs": ["one"], "output": "x", "size": []}, "must read a Loop"),
        (repeating(10**5, repeating(10**5)), "rounds of a loop"),
    ],
)
def test_json_past_a_limit_is_refused(block, message, tmp_path):
    with pytest.raises(cbd.DataError, match=message):
        cbd.load(written(tmp_path / "d.json", {"id": "y"} | block))


def test_json_that_could_not_be_read_is_not_written(tmp_path):
    d = cbd.Diagram()
    for _ in range(101):
        d.scope = d.new_group("g", d.scope)
    with pytest.raises(cbd.DiagramError, match="101 levels of groups"):
        cbd.save(d, tmp_path / "d.json")


def test_every_fault_of_json_is_listed_once(tmp_path):
    blocks = [
        {"name": "a", "block": "Sum"},
        {"name": "b", "block": "Adder", "inputs": ["a", "typo"]},
        {"name": "c", "block": "MatMul", "inputs": ["one", "one"]},
    ]
    with pytest.raises(cbd.DataError) as caught:
        cbd.load(written(tmp_path / "d.json", *blocks))
    unknown, shape, wire = str(caught.value).splitlines()
    assert caught.value.file == str(tmp_path / "d.json")
    assert "block 2: there is no block called 'Sum'" in unknown
    assert 'block 4: MatMul "c" (d.json:4) cannot take' in shape
    assert 'block "b": its input "typo"' in wire
    with pytest.raises(cbd.DataError, match='"metod" has no meaning'):
        cbd.load(written(tmp_path / "d.json", metod="euler"))


@pytest.mark.parametrize(
    "more, message",
    [
        ({"groups": [{"name": "g"}, {"name": "g"}]}, 'group 2: the name "g" .* is taken'),
        ({"groups": [{"name": "one"}]}, 'block 1: the name "one" .* is taken'),
        ({"groups": [{"name": "g", "is_block": "yes"}]}, "group 1: is_block cannot be 'yes'"),
        ({"groups": [{"name": "g", "settings": {"k": [[1]]}}]}, "group 1: a setting is a number"),
        ({"groups": [{"name": "g", "inputs": {"u": "no"}}]}, "group \"g\": 'no' is missing"),
        ({"version": 3}, "reads up to 2. Upgrade"),
    ],
)
def test_a_fault_of_json_names_its_file_and_no_line_of_python(more, message, tmp_path):
    with pytest.raises(cbd.DataError, match=message) as caught:
        cbd.load(written(tmp_path / "d.json", **more))
    assert caught.value.file == str(tmp_path / "d.json")
    assert ".py:" not in str(caught.value)


def test_json_keeps_settings_exactly(tmp_path):
    d = cbd.Diagram()
    u = cbd.saturation(d.input("u"), -np.inf, np.float32(0.1))
    u = cbd.delay_by(cbd.transfer_function(u, np.array([1 / 3]), [1, 0.1 + 0.2], True), 2)
    d.output("y", u)
    cbd.save(d, tmp_path / "d.json")
    json.loads((tmp_path / "d.json").read_text(), parse_constant=pytest.fail)
    settings = [group.settings for group in cbd.load(tmp_path / "d.json").groups.values()]
    assert repr(settings) == repr(
        [
            {"low": -np.inf, "high": float(np.float32(0.1))},
            {"numerator": (1 / 3,), "denominator": (1.0, 0.1 + 0.2), "discrete": True},
            {"ticks": 2},
        ]
    )


@dataclass
class Gearbox(cbd.Elementwise):
    teeth: tuple[int, int]
    grease: float | None = None
    symbol = "gear_box"


def test_a_new_primitive_is_saved_by_the_types_of_its_fields(tmp_path, monkeypatch):
    d = cbd.Diagram()
    d.put(Gearbox((12, 30), 0.5), d.time, name="gears")
    with pytest.raises(cbd.DiagramError, match="is defined in Python"):
        cbd.save(d, tmp_path / "d.json")
    monkeypatch.setattr(cbd.blocks, "Gearbox", Gearbox, raising=False)
    cbd.save(d, tmp_path / "d.json")
    assert cbd.load(tmp_path / "d.json")["gears"].node.block == Gearbox((12, 30), 0.5)
    with pytest.raises(cbd.DataError, match=r"teeth cannot be \[12\]"):
        cbd.load(written(tmp_path / "d.json", {"id": "y", "block": "Gearbox", "teeth": [12]}))


def test_python(example, tmp_path):
    d, inputs, trace = example
    cbd.export(d, tmp_path / "model.py", dt=0.1)
    assert "cbd" not in (tmp_path / "model.py").read_text()
    model = runpy.run_path(tmp_path / "model.py")["Model"]()
    for k in range(trace.steps):
        for name, value in model.step({name: rows[k] for name, rows in inputs.items()}).items():
            np.testing.assert_allclose(value, trace[name][k], rtol=1e-12)
    assert (model.time, model.stopped) == (trace.time[-1], trace.steps < 30)


def test_python_refuses_unknown_names_and_a_step_after_the_end(tmp_path):
    cbd.export(landing(), tmp_path / "model.py", dt=0.5)
    kind = runpy.run_path(tmp_path / "model.py")["Model"]
    with pytest.raises(ValueError, match="no parameter 'typo'"):
        kind({"typo": 1})
    model = kind()
    with pytest.raises(ValueError, match="no input 'typo'"):
        model.step({"typo": 1})
    with pytest.raises(RuntimeError, match="an event ended the run"):
        for _ in range(30):
            model.step()


def compiled(d, folder, *options):
    cbd.export(d, folder / "my model.c", dt=0.1)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1"]
    subprocess.run(
        ["cc", *strict, *options, "my model.c", "-o", "model", "-lm"], cwd=folder, check=True
    )
    return folder / "model"


@needs("cc")
def test_c(example, tmp_path):
    d, inputs, trace = example
    rows = np.hstack([np.empty((30, 0)), *(x.reshape(30, -1) for x in inputs.values())])
    table = "\n".join(",".join(map(repr, row)) for row in rows.tolist())
    program = compiled(d, tmp_path, "-DCBD_MAIN")
    printed = subprocess.check_output([program, "30"], input=table, encoding="utf-8")
    header, *body = csv.reader(printed.splitlines(keepends=True))
    assert len(header) == len(trace.columns())
    scalar = d.method != "stiff" and not any(node.shape for node in d.nodes)
    expected = np.transpose(list(trace.columns().values()))
    np.testing.assert_allclose(np.array(body, dtype=float), expected, rtol=0 if scalar else 1e-8)


@needs("cc")
def test_c_has_the_users_names_and_reports_a_failure(tmp_path):
    compiled(ball(), tmp_path, "-c")
    source = (tmp_path / "my model.c").read_text()
    assert all(x in source for x in ["int my_model_step(", "m->out.height =", "double speed;"])
    assert "alloc" not in source
    result = subprocess.run([compiled(ball(), tmp_path, "-DCBD_MAIN"), "200"], capture_output=True)
    assert (result.returncode, result.stderr[:29]) == (1, b"the run failed near t = 12.85")


@needs("cc")
def test_c_takes_only_whole_rows_in_the_right_order(tmp_path):
    d = cbd.Diagram()
    d.output("y", d.input("inflow") - 2 * d.input("b"))
    command = [compiled(d, tmp_path, "-DCBD_MAIN"), "2"]
    for table in ["inflow,b\r\n1,2\r\n3,4\r\n", "1 2\n3\t4", "1, 2\n\n3 ,4\n"]:
        printed = subprocess.check_output(command, input=table.encode())
        assert [row.split(b",")[1] for row in printed.split()] == [b"y", b"-3", b"-5"]
    for table in [
        "b,inflow\n2,1\n4,3\n",
        "0,1,2\n1,3,4\n",
        "1\n2\n3\n4\n",
        "\ufeff1,2\n3,4",
        "1,2",
        "",
    ]:
        result = subprocess.run(command, input=table.encode(), capture_output=True)
        assert (result.returncode, result.stderr.split()[-1]) == (1, b"inflow,b")


@pytest.mark.parametrize("suffix", [".json", ".py", ".c", ".fmu", ".tex"])
def test_a_python_block_is_refused_by_name(suffix, tmp_path):
    d = cbd.Diagram()
    d.output("y", d.add("mine", cbd.function(abs), d.time))
    with pytest.raises(cbd.DiagramError, match=r'abs "mine" .* calls Python'):
        cbd.export(d, tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())
