"""Wiring, hierarchy, the schedule, and what is said of mistakes."""

import itertools

import networkx as nx
import numpy as np
import pytest

import cbd

HERE = r"\(test_building.py:\d+\)"


def gain(factor):
    d = cbd.Diagram("gain")
    d.output("y", d.parameter("k", factor) * d.input("u"))
    return d


def test_operators_and_connect_make_the_same_graph():
    a = cbd.Diagram()
    one, last = a.constant(1, "one"), a.delay("last", initial=0)
    last.next = (one + last).named("sum")
    b = cbd.Diagram()
    b.add("one", cbd.Constant(1))
    b.add("last", cbd.Delay(initial=0))
    b.add("sum", cbd.Adder())
    b.connect("one", "sum.in1")
    b.connect("last.out", "sum.in2")
    b.connect("sum", "last")
    assert str(cbd.schedule(a)) == str(cbd.schedule(b))
    assert nx.utils.edges_equal(cbd.schedule(a).graph.edges, [("one", "sum"), ("last", "sum")])
    b.output("count")
    b.connect("last", "count")
    assert cbd.simulate(b, 4)["count"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_the_order_of_adding_changes_nothing(order, backend):
    d = cbd.Diagram()
    for name in order:
        d.add(name, cbd.Delay(initial=0))
    d.add("step", cbd.Constant(1))
    for source, target in itertools.pairwise(["step", "a", "b", "c"]):
        d.connect(source, target)
    d.output("y", d["c"])
    assert cbd.simulate(d, 5, backend=backend)["y"].tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("depth", [3, 200])
def test_hierarchy_adds_no_delay(depth, backend):
    inner = gain(2)
    for _ in range(depth - 1):
        outer = cbd.Diagram("nest")
        outer.output("y", 2 * inner(outer.input("u")))
        inner = outer
    assert cbd.simulate(inner, inputs={"u": [1]}, backend=backend)["y"] == [2.0**depth]


def test_feedthrough_is_per_port(backend):
    both = cbd.Diagram("both")
    u, total = both.input("u"), both.delay("total", 1)
    total.next = total + u
    both.output("total", total)
    both.output("twice", 2 * u)
    d = cbd.Diagram()
    d.add("sub", both)
    d.connect(-0.5 * d["sub.total"], "sub.u")
    d.output("y", d["sub.twice"])
    assert cbd.simulate(d, 3, backend=backend)["y"].tolist() == [-1, -0.5, -0.25]


def test_each_instance_has_its_own_parameters(backend):
    d = cbd.Diagram()
    u = d.input("u")
    d.output("y", cbd.stack([gain(2)(u), gain(2)(u), gain(2)(u, k=u), d.add("g", gain(2), u, k=7)]))
    trace = cbd.simulate(d, inputs={"u": [3]}, parameters={"gain#2/k": 5}, backend=backend)
    assert trace["y"].tolist() == [[6, 15, 9, 21]]


def test_a_composite_is_called_or_placed(backend):
    @cbd.block
    def change(x, scale=1):
        return scale * (x - cbd.delay(x))

    d = cbd.Diagram()
    d.add("placed", change, scale=10)
    d.connect(d.input("u"), "placed.x")
    d.output("y", change(d["placed"]).named("second"))
    trace = cbd.simulate(d, inputs={"u": [1, 4, 9]}, record="second", backend=backend)
    assert trace["y"].tolist() == trace["second"].tolist() == [10, 20, 20]
    assert list(d.groups) == ["placed", "change"]


@pytest.mark.parametrize("shape, length", [((), 20_000), ((3,), 2_000)])
def test_a_long_chain_added_in_reverse(shape, length, backend):
    d = cbd.Diagram()
    for i in range(length, 0, -1):
        d.add(f"b{i}", cbd.Adder("-"))
    d.add("b0", cbd.Input(shape))
    for i in range(length, 0, -1):
        d.connect(f"b{i - 1}", f"b{i}")
    d.output("y", d[f"b{length}"])
    assert (cbd.simulate(d, 1, inputs={"b0": np.full(shape, 5)}, backend=backend)["y"] == 5).all()


def test_the_schedule_can_be_read_and_queried():
    d = cbd.Diagram()
    d.add("late", cbd.Adder("-"))
    x = d.delay("x", initial=d.input("u"))
    d.connect((x * x).named("square"), "late")
    x.next = d["late"]
    order = cbd.schedule(d)
    assert list(order) == ["u", "x", "square", "late"]
    assert order.index("square") == 2
    assert nx.descendants(order.graph, "x") == {"square", "late"}
    assert order.graph.nodes["square"]["block"] == cbd.Product()
    for line in ["x = Delay(u)", "2  square = Product(x, x)", "x <- late"]:
        assert line in str(order)


def test_any_text_is_a_name(backend):
    names = ["np", "k", "lambda", "1", "a.b", "a_b", 'q"\n#\\', "λ", "Ω", "require_finite", "W"]
    d = cbd.Diagram()
    d.output("\nraise", sum(d.parameter(name, i) for i, name in enumerate(names)) + d["a.b"])
    assert cbd.simulate(d, 1, backend=backend)["\nraise"] == [59]


def unconnected(d):
    d.add("error", cbd.Adder(), d.constant(1))


def two_drivers(d):
    x = d.delay("x")
    x.next = 1
    x.next = 2


def misspelt_port(d):
    d.add("sum", cbd.Adder())
    d.connect(d.constant(1), "sum.in3")


def wrong_state(d):
    d.delay("w", np.zeros(2)).next = d.input("u", 3)


def late_mismatch(d):
    d.add("sum", cbd.Adder(), d.add("wait", cbd.Wire()), np.ones(2))
    d.connect(d.input("u", 3), "wait")


MISTAKES = [
    (unconnected, f'in "plant", port in2 of Adder "error" {HERE} is not connected'),
    (two_drivers, f'port in of Delay "x" {HERE} is already driven by Constant {HERE}'),
    (misspelt_port, f'Adder "sum" {HERE} has no input "in3" {HERE}. The choices are "in1", "in2"'),
    (wrong_state, rf'Delay "w" {HERE} cannot take shape \(3,\) at port in and \(2,\) at port init'),
    (late_mismatch, r'Adder "sum" .* \(3,\) at port in1 and \(2,\) at port in2'),
    (lambda d: d.input("a", 3) + d.input("b", 2), rf"Adder {HERE} cannot take shape \(3,\) at"),
    (lambda d: [d.input("a"), d.delay("a")], f'the name "a" {HERE} is taken by Input "a" {HERE}'),
    (lambda d: d.input("a", (2, 3)) @ np.ones(2), "inner sizes 3 and 2 differ"),
    (lambda d: d.input("a") + cbd.Diagram("other").input("b"), 'belongs to "other"'),
    (lambda d: 1 if d.input("a") > 0 else 0, "cbd.where"),
    (lambda d: np.ones(3)[d.input("a")], "cbd.take"),
    (lambda d: np.where(d.input("a"), 1, 2), "cbd.where"),
    (lambda d: d.input("a", 3)[3], "not a position"),
    (lambda d: (x := d.input("a", 3))[x > 0], "mask"),
    (lambda d: d.input("a", (3, 3))[[0, 1], [0, 1]], "one array at a time"),
    (lambda d: d.input("a", 0), "above 0"),
    (lambda d: d.constant("one"), "must be a real number"),
    (lambda d: d.constant(1j), "must be a real number"),
    (lambda d: d.add("sum", cbd.Adder), r"such as cbd.Adder\(\)"),
    (lambda d: setattr(d.input("a"), "next", 1), ".next belongs to Delays"),
    (lambda d: gain(2)(d.input("a", 3)), r"declared with shape \(\)"),
    (lambda d: gain(2)(d.input("a"), K=1), 'has no input "K"'),
    (lambda d: d["nothing"], 'has no block "nothing"'),
]


@pytest.mark.parametrize("mistake, message", MISTAKES)
def test_a_mistake_is_named(mistake, message):
    d = cbd.Diagram("plant")
    with pytest.raises(cbd.DiagramError, match=message):
        mistake(d)
        cbd.schedule(d)


def test_a_refused_wire_leaves_the_diagram_usable():
    d = cbd.Diagram()
    with pytest.raises(cbd.DiagramError):
        late_mismatch(d)
    d.connect(d.constant([1, 2]), "wait")
    d.output("y", d["sum"])
    assert cbd.simulate(d, 1, inputs={"u": np.ones(3)})["y"].tolist() == [[2, 3]]
