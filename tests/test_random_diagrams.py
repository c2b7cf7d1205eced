"""Random diagrams through every back end and export, against NumPy and SciPy.

No way may refuse a diagram that it is given, so each test compares numbers or fails.
To try other seeds, set CBD_SEEDS to a range such as 100:300.
"""

import json
import os
import pickle
import runpy
import subprocess
from functools import cache, partial
from math import prod

import numpy as np
import pytest
from random_diagrams import LARGE, SCALARS, SMALL, Discrete, Hybrid, columns
from test_exports import needs

import cbd
from cbd.backends import jit, native
from cbd.backends.choice import Chooser
from cbd.drawing.page import live, writing
from cbd.run import sweeps

METHODS = ["auto", "rk4", "rk45", "euler", "stiff", "heun"]
VECTORS = [(), (3,), (2, 2)]
KINDS = {
    "scalars": lambda seed: Discrete(seed, SCALARS),
    "small": lambda seed: Discrete(seed, SMALL),
    "large": lambda seed: Discrete(seed, LARGE),
    "loops": lambda seed: Discrete(seed, [SMALL, LARGE][seed % 2], loops=True),
    "events": lambda seed: Hybrid(seed, SCALARS, METHODS[seed % 6]),
    "array events": lambda seed: Hybrid(seed, VECTORS[1:], METHODS[(seed + 3) % 6]),
    "switches": lambda seed: Hybrid(seed, VECTORS, METHODS[(seed + 1) % 6], events=False),
    "smooth": lambda seed: Hybrid(seed, VECTORS, METHODS[seed % 6], switches=False, events=False),
}
DISCRETE = ["scalars", "small", "large", "loops"]


@cache
def example(kind, seed):
    plan = KINDS[kind](seed)
    return plan, plan.truth()


def cases(discrete, hybrid, kinds=KINDS):
    """Run a test on so many diagrams of each discrete kind, and of each other kind."""
    pairs = []
    for kind in kinds:
        seeds = range(discrete if kind in DISCRETE else hybrid)
        if "CBD_SEEDS" in os.environ:
            seeds = range(*map(int, os.environ["CBD_SEEDS"].split(":")))
        pairs += [(kind, seed) for seed in seeds]
    return pytest.mark.parametrize("kind, seed", pairs)


def simulate(plan, d=None, **settings):
    return cbd.simulate(d or plan.diagram(), dt=plan.dt, inputs={"u": plan.feed}, **settings)


def require_same(plan, found, expected):
    assert expected
    for name, values in expected.items():
        assert np.isfinite(values).all() and np.shape(found[name]) == values.shape
        np.testing.assert_allclose(found[name], values, rtol=0, atol=plan.tolerance, err_msg=name)


def require_events(plan, found, expected):
    assert [name for name, _ in found] == [name for name, _ in expected]
    times = [time for _, time in expected]
    assert [time for _, time in found] == pytest.approx(times, abs=plan.tolerance)


def require_trace(plan, trace, truth):
    require_same(plan, trace, truth.outputs)
    require_same(plan, trace.final, truth.final)
    require_events(plan, trace.events, truth.events)


def unpacked(table, truth):
    """Rows of numbers, as the outputs by name."""
    outputs = {}
    table = np.array(table)
    for name, values in truth.outputs.items():
        size = prod(values.shape[1:])
        outputs[name] = table[:, :size].reshape(-1, *values.shape[1:])
        table = table[:, size:]
    assert not table.size
    return outputs


def test_outputs_vary_events_fire_and_delays_accumulate():
    for kind in KINDS:
        for seed in range(4):
            _, truth = example(kind, seed)
            assert any(np.ptp(values, axis=0).max() > 0.01 for values in truth.outputs.values())
            assert bool(truth.events) == ("events" in kind)
    plans = [KINDS["small"](seed) for seed in range(20)]
    assert len([plan for plan in plans if plan.unbounded]) >= 8


@cases(discrete=6, hybrid=1)
def test_interpreter(kind, seed):
    plan, truth = example(kind, seed)
    require_trace(plan, simulate(plan, backend="interpreter"), truth)


@cases(discrete=12, hybrid=6)
def test_python(kind, seed):
    plan, truth = example(kind, seed)
    require_trace(plan, simulate(plan, backend="python"), truth)


@cases(discrete=20, hybrid=2)
def test_native(kind, seed):
    plan, truth = example(kind, seed)
    require_trace(plan, simulate(plan, backend="native"), truth)


@cases(discrete=4, hybrid=2)
def test_a_simulation_that_is_stepped_pickled_and_run_on(kind, seed):
    plan, truth = example(kind, seed)
    simulation = cbd.Simulation(plan.diagram(), dt=plan.dt, backend=["native", "python"][seed % 2])
    simulation.step({"u": plan.feed[0]})
    simulation.run(inputs={"u": plan.feed[1:4]})
    simulation = pickle.loads(pickle.dumps(simulation))
    simulation.step({"u": plan.feed[4]})
    require_trace(plan, simulation.run(inputs={"u": plan.feed[5:]}), truth)


@cases(discrete=10, hybrid=0, kinds=["scalars"])
def test_scalars_agree_to_the_bit_however_the_run_is_cut(kind, seed):
    plan, _ = example(kind, seed)
    whole = simulate(plan, backend="python")
    pieces = cbd.Simulation(plan.diagram(), dt=plan.dt, backend="native")
    for part in np.split(plan.feed, [1, 5]):
        pieces.run(inputs={"u": part})
    assert [y.tobytes() for y in whole.values()] == [y.tobytes() for y in pieces.trace.values()]
    assert whole.final == pieces.trace.final


@cases(discrete=8, hybrid=0, kinds=["large"])
def test_optimising_changes_no_bit(kind, seed, monkeypatch):
    plan, _ = example(kind, seed)
    d = plan.diagram()
    wide = cbd.exp(np.random.default_rng(seed).normal(size=(21, 37)) * d["x3"].mean())
    d.output("sums", (wide * wide).sum(1) + wide @ wide[0] + cbd.tanh(wide).sum())
    rows = []
    for optimise in (False, True):
        monkeypatch.setattr(Chooser, "_is_worth_optimising", lambda _, answer=optimise: answer)
        rows.append(simulate(plan, d, backend="native").rows)
    assert rows[0].tobytes() == rows[1].tobytes()


@pytest.mark.parametrize("longest", range(3, 30))
def test_native_code_may_be_cut_into_blocks_anywhere(longest, monkeypatch):
    monkeypatch.setattr("cbd.backends.llvm.LONGEST_RUN", longest)
    monkeypatch.setattr(native, "KEPT", {})
    printed = []
    monkeypatch.setattr(native, "machine_code", lambda text, _: printed.append(text) or 1 / 0)
    with pytest.raises(ZeroDivisionError):  # broken code could hang, so it is only verified
        simulate(KINDS["large"](0), backend="native")
    jit.llvm.parse_assembly(printed[0], jit.context()).verify()


@cases(discrete=4, hybrid=0, kinds=DISCRETE)
def test_a_run_that_resumes_from_the_final_state(kind, seed):
    plan, truth = example(kind, seed)
    cut = 1 + seed % 7
    run = partial(cbd.simulate, plan.diagram(), dt=plan.dt, backend=["native", "python"][seed % 2])
    first = run(inputs={"u": plan.feed[:cut]})
    rest = run(
        inputs={"u": plan.feed[cut:]}, initial=first.final, parameters={"start": cut * plan.dt}
    )
    require_same(plan, {y: np.concatenate([first[y], rest[y]]) for y in first}, truth.outputs)
    require_same(plan, rest.final, truth.final)


@cases(discrete=10, hybrid=2, kinds=["scalars", "events"])
def test_a_sweep_in_lanes(kind, seed, monkeypatch):
    monkeypatch.setattr(sweeps, "are_lanes_worth_it", lambda *_: True)
    monkeypatch.delattr(sweeps.Job, "singly")  # so that no member can leave the lanes
    plan, _ = example(kind, seed)
    d = plan.diagram()
    values = np.random.default_rng(seed).uniform(-1, 1, 21)
    runs = cbd.sweep(d, {"k": values}, dt=plan.dt, inputs={"u": plan.feed})
    truth = plan.truth(values[-1])
    require_same(plan, {name: runs[name][-1] for name in d.outputs}, truth.outputs)
    require_events(plan, runs.events.get((20,), []), truth.events)
    for member in range(0, 21, 4):
        single = simulate(plan, d, parameters={"k": values[member]})
        for name in d.outputs:
            np.testing.assert_array_equal(runs[name][member], single[name])


@cases(discrete=10, hybrid=2, kinds=["small", "array events", "switches"])
def test_expansion(kind, seed):
    plan, truth = example(kind, seed)
    trace = simulate(plan, cbd.expand(plan.diagram()), backend="python")
    require_same(plan, trace, truth.outputs)
    require_events(plan, trace.events, truth.events)


@cases(discrete=4, hybrid=1)
def test_json(kind, seed, tmp_path):
    plan, truth = example(kind, seed)
    cbd.save(plan.diagram(), tmp_path / "d.json")
    require_trace(plan, simulate(plan, cbd.load(tmp_path / "d.json"), backend="python"), truth)


@cases(discrete=3, hybrid=1, kinds=[kind for kind in KINDS if kind != "loops"])
def test_drawio(kind, seed, tmp_path):
    plan, truth = example(kind, seed)
    cbd.export(plan.diagram(), tmp_path / "d.drawio")
    require_trace(plan, simulate(plan, cbd.load(tmp_path / "d.drawio"), backend="python"), truth)


@cases(discrete=4, hybrid=1)
def test_exported_python(kind, seed, tmp_path):
    plan, truth = example(kind, seed)
    cbd.export(plan.diagram(), tmp_path / "model.py", dt=plan.dt)
    model = runpy.run_path(tmp_path / "model.py")["Model"]()
    require_same(plan, columns([model.step({"u": u}) for u in plan.feed]), truth.outputs)


@needs("cc")
@cases(discrete=4, hybrid=1)
def test_exported_c(kind, seed, tmp_path):
    plan, truth = example(kind, seed)
    cbd.export(plan.diagram(), tmp_path / "model.c", dt=plan.dt)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-DCBD_MAIN"]
    subprocess.run(["cc", *strict, "model.c", "-o", "model", "-lm"], cwd=tmp_path, check=True)
    rows = plan.feed.reshape(plan.steps, -1).tolist()
    table = "\n".join(",".join(map(repr, row)) for row in rows)
    printed = subprocess.check_output([tmp_path / "model", str(plan.steps)], input=table, text=True)
    after_time = np.loadtxt(printed.splitlines()[1:], delimiter=",")[:, 1:]
    require_same(plan, unpacked(after_time, truth), truth.outputs)


@needs("cc")
@cases(discrete=1, hybrid=1, kinds=["scalars", "loops", "array events", "switches"])
def test_an_fmu_that_is_exported_and_loaded(kind, seed, tmp_path):
    """An FMU gets its inputs a tick late, so this one is fed a tick ahead, through a Delay."""
    pytest.importorskip("fmpy")
    plan, truth = example(kind, seed)
    inner = plan.diagram()
    d = cbd.Diagram(method=plan.method)
    u = cbd.delay(d.input("ahead", plan.feed.shape[1:]), plan.feed[0])
    for name, signal in zip(inner.outputs, inner(u), strict=True):
        d.output(name, signal)
    cbd.export(d, tmp_path / "unit.fmu", dt=plan.dt)

    unit = cbd.load(tmp_path / "unit.fmu")
    ahead = np.roll(plan.feed, -1, axis=0).reshape(plan.steps, -1)
    trace = cbd.simulate(unit, dt=plan.dt, inputs=dict(zip(unit.inputs, ahead.T, strict=True)))
    require_same(plan, unpacked(np.transpose(list(trace.values())), truth), truth.outputs)


RUN_IN_NODE = """
const run = new Run(new Model(facts, MAKERS[0], Float64Array.from(numbers)));
const rows = [];
run.go(() => true, (row) => rows.push(cells.map((cell) => row[cell])));
console.log(JSON.stringify([rows, run.events, run.error]));
"""


@needs("node")
@cases(discrete=3, hybrid=1)
def test_the_javascript_of_a_page(kind, seed):
    plan, truth = example(kind, seed)
    d = plan.diagram()
    page = live.LiveRun(d, d, simulate(plan, d, backend="python"))
    cells = []
    for node in d.outputs.values():
        first = page.top.offset(page.top.diagram.nodes[node.number])
        cells += range(first, first + prod(node.shape))
    facts = page.to_json()[0]
    numbers = np.frombuffer(b"".join(page.store.pieces)).tolist()
    data = f"const [facts, numbers, cells] = {json.dumps([facts, numbers, cells])};"
    script = page.code() + writing.scripts("driver") + data + RUN_IN_NODE
    rows, events, error = json.loads(subprocess.check_output("node", input=script.encode()))
    assert error is None
    require_same(plan, unpacked(rows, truth), truth.outputs)
    require_events(plan, events, truth.events)


@needs("pdflatex")
@cases(discrete=1, hybrid=1, kinds=["small", "loops", "events", "array events"])
def test_latex_typesets_in_each_form(kind, seed, tmp_path):
    d = KINDS[kind](seed).diagram()
    report = [r"\documentclass{article}\usepackage{amsmath}\begin{document}"]
    for form in ("continuous", "discrete", "sorted"):
        cbd.export(d, tmp_path / f"{form}.tex", form=form)
        report.append(rf"\input{{{form}}}")
    (tmp_path / "report.tex").write_text("\n".join([*report, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", "report.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-600:]
