"""The dependency graphs of iterations 0 and 1, and a user's own order of the blocks."""

from itertools import permutations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from test_equations import PID, oscillator, random_model

import cbd
from cbd.cli import main
from cbd.course import block


def test_a_state_waits_for_its_initial_value_only_in_iteration_0():
    at_start = {("zero", "x"), ("one", "v")}
    integrators = cbd.schedule(oscillator("Integrator"))
    assert set(integrators.dependencies(0).edges) == at_start | {("x", "minus")}
    assert set(integrators.dependencies(1).edges) == {("x", "minus")}
    derivators = cbd.schedule(oscillator("Derivator"))
    assert set(derivators.dependencies(0).edges) == at_start | {("v", "minus")}
    assert set(derivators.dependencies(7).edges) == {("minus", "x"), ("x", "v"), ("v", "minus")}


def test_exactly_the_topological_orders_pass_and_the_first_early_block_is_named():
    schedule = cbd.schedule(oscillator("Integrator"))
    needs = {"x": "zero", "v": "one", "minus": "x"}
    for order in permutations(schedule):
        early = [x for i, x in enumerate(order) if needs.get(x) in order[i:]]
        if not early:
            schedule.check(order, iteration=0)
            continue
        with pytest.raises(cbd.DiagramError, match=f'needs "{needs[early[0]]}"') as caught:
            schedule.check(order, iteration=0)
        assert caught.value.block == early[0]


def looped():
    d = cbd.Diagram()
    a = d.unknown("a")
    a.equals = d.add("b", cbd.Adder("+--"), d.constant(3, "c"), a, a)
    d.output("y", d.add("after", cbd.Product(), a, 2))
    return d


@pytest.mark.parametrize(
    "order, message",
    [
        (["a", "c", "b", "after"], '"a" comes too early: .* its algebraic loop needs "c"'),
        (["c", "a", "after", "b"], '"after" comes too early: .* the whole algebraic loop of "b"'),
        (["c", "a", "b"], '"after" is missing'),
        (["c", "a", "b", "after", "c"], '"c" is in the order twice'),
        (["c", "a", "b", "later"], 'no block "later"'),
        ("c a b after", "a list of the blocks' names"),
        ([1, 2], "holds the blocks' names"),
    ],
)
def test_a_wrong_order(order, message):
    with pytest.raises(cbd.DiagramError, match=message):
        cbd.simulate(looped(), 1, order=order)


def test_a_loop_that_closes_at_an_initial_value_is_listed_in_a_right_order():
    d = cbd.Diagram(method="euler")
    d.add("half", block("Gain", value=0.5))
    d.add("sum", block("Adder"), IN2=d.constant(1))
    d.add("slope", block("Derivator"), 3 * d.time, d["half"])
    d.connect("slope", "sum.IN1")
    d.connect("sum", "half.IN1")
    d.output("y", d["half"])
    # At the start, y = (y + 1) / 2. After it, y = (3 + 1) / 2.
    assert cbd.simulate(d, 3, order=list(cbd.schedule(d)))["y"] == pytest.approx([1, 2, 2])


def test_a_loop_may_be_a_set():
    assert cbd.simulate(looped(), 1, order=["c", {"a", "b"}, "after"])["y"] == 2


def test_a_port_that_is_left_out_still_passes_the_wait_on():
    schedule = cbd.schedule(cbd.load(PID))
    order = [name for name in schedule if name not in ("controller/IN1", "error")]
    with pytest.raises(cbd.DiagramError, match=r'"controller/.*needs "error"'):
        schedule.check([*order, "error"])


def test_the_interpreter_follows_the_order():
    calls = []
    d = cbd.Diagram(method="euler")
    for name in "abc":
        spy = cbd.function(lambda u, name=name: calls.append(name) or u)
        d.output(name, cbd.integral(d.add(name + "!", spy, d.tick)))
    others = [name for name in cbd.schedule(d) if "!" not in name]
    trace = cbd.simulate(d, 3, order=[*others, "c!", "a!", "b!"])
    assert (trace.backend, calls[-3:]) == ("interpreter", ["c", "a", "b"])
    with pytest.raises(cbd.DiagramError, match="runs on the interpreter"):
        cbd.simulate(d, 3, order=list(cbd.schedule(d)), backend="native")


@pytest.mark.parametrize("seed", range(6))
def test_any_right_order_gives_the_same_run(seed):
    d = random_model(seed)
    rng = np.random.default_rng(seed)
    graph = cbd.schedule(d).dependencies()
    order = nx.lexicographical_topological_sort(graph, key=lambda name: rng.random())
    expected = cbd.simulate(d, 5, dt=0.25, backend="interpreter")
    np.testing.assert_array_equal(cbd.simulate(d, 5, dt=0.25, order=order).rows, expected.rows)


def test_the_picture_has_each_block_arrow_and_loop(tmp_path):
    d = oscillator("Derivator")
    d.constant(2, '<b>"\\N&amp;</b>')
    for iteration, loops in [(0, 0), (1, 1)]:
        cbd.schedule(d).draw(tmp_path / "graph.svg", iteration)
        parts = list(ElementTree.parse(tmp_path / "graph.svg").iter())
        texts = [part.text for part in parts if part.tag.endswith("text")]
        assert set(cbd.schedule(d)) <= set(texts)
        assert texts.count("algebraic loop") == loops
        assert [part.get("class") for part in parts].count("edge") == 3


def test_the_commands(tmp_path, capsys):
    file = str(tmp_path / "d.json")
    cbd.save(oscillator("Derivator"), file)
    order = ["--order", "x", "v", "minus", "zero", "one"]
    assert main(["check", file, *order]) == 0
    assert main(["check", file, *order, "--iteration", "0"]) == 1
    assert '"x" comes too early: in iteration 0, it needs "zero"' in capsys.readouterr().err
    assert main(["run", file, "--steps", "2", *order]) == 0
    assert 'solved a linear algebraic loop, through "x", "v", "minus".' in capsys.readouterr().err
    assert main(["draw", file, "--dependencies", "0", "-o", str(tmp_path / "graph.dot")]) == 0
    assert (tmp_path / "graph.dot").read_text().count("->") == 3


def test_a_run_notes_a_loop_of_initial_values_and_nothing_otherwise(tmp_path, capsys):
    d = cbd.Diagram()
    x = d.output("x", d.delay("x", initial=None))
    x.next = x
    x.initial = cbd.cos(x).named("cosine")
    cbd.save(d, tmp_path / "d.json")
    main(["run", str(tmp_path / "d.json"), "--steps", "2"])
    assert 'nonlinear algebraic loop at the start, through "x", "cosine"' in capsys.readouterr().err
    main(["run", str(PID), "--steps", "2"])
    assert capsys.readouterr().err == ""
