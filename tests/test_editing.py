"""Editing a graph, and nesting one deeply."""

import copy
import pickle

import numpy as np
import pytest

import cbd
from cbd.build import hierarchy


def test_an_edit_is_checked_and_seen_by_the_next_run(backend):
    d = cbd.Diagram()
    k = d.constant(2, "k")
    y = d.output("y", k * 3)
    running = cbd.Simulation(d, backend=backend)
    assert running.step() == {"y": 6}
    d.replace(y.node, cbd.Adder())
    d.rewire(y.node, 1, k.node)
    assert cbd.simulate(d, 1, backend=backend)["y"] == 4
    with pytest.raises(cbd.DiagramError, match="edited during its run"):
        running.step()
    with pytest.raises(cbd.DiagramError, match=r"cannot make \(2,\)"):
        d.rewire(y.node, 0, d.constant([1, 2]).node)
    with pytest.raises(cbd.DiagramError, match="takes 3 inputs"):
        d.replace(y.node, cbd.Adder(3))
    assert cbd.simulate(d, 1, backend=backend)["y"] == 4


def nest(depth):
    """Each level hands an inner output straight out, and sums its input in a state of its own."""
    inner = cbd.Diagram("core")
    inner.output("y", (inner.parameter("k", 2) * inner.input("u")).named("scaled"))
    inner.output("total", inner.input("v") > 0)
    for _ in range(depth):
        outer = cbd.Diagram("level")
        u = outer.input("u")
        y, total = outer.add("sub", inner, u + 1)
        outer.connect(outer.input("v"), "sub.v")
        x = outer.delay("x")
        x.next = x + u
        outer.output("y", y)
        outer.output("total", total + x)
        inner.output("edited later", inner.constant(9))
        inner = outer
    return inner


def described(d):
    nodes = [(x.number, x.path, x.shape, [source.number for source in x.inputs]) for x in d.nodes]
    groups = {p: (g.kind, [x.path for x in g.outputs.values()]) for p, g in d.groups.items()}
    return nodes, sorted(d.names), groups


@pytest.mark.parametrize("deep", [0, 1, 3, hierarchy.DEEP])
def test_a_copy_that_is_put_off_is_the_same(deep, monkeypatch):
    monkeypatch.setattr(hierarchy, "DEEP", 100)
    expected = described(nest(20))
    monkeypatch.setattr(hierarchy, "DEEP", deep)
    for same in (lambda d: d, cbd.Diagram.copy, copy.deepcopy):
        assert described(same(nest(20))) == expected
    d = nest(20)
    assert d["sub/" * 20 + "scaled"].node is d.outputs["y"]
    trace = cbd.simulate(d, 2, inputs={"u": 1, "v": 1}, parameters={"sub/" * 20 + "k": 3})
    assert trace["y"].tolist() == [63, 63] and trace["total"].tolist() == [1, 211]


def test_whoever_looks_inside_sees_all_of_it(monkeypatch):
    monkeypatch.setattr(hierarchy, "DEEP", 0)
    inner = cbd.Diagram("inner")
    with inner.group("box"):
        inner.output("mask", (inner.input("u", 2) > 0)[::-1])
        inner.output("memory", cbd.delay(inner.time))

    def used():
        d = cbd.Diagram()
        return d, *inner(d.constant([1, 2]))

    d, mask, memory = used()
    with pytest.raises(cbd.DiagramError, match="mask"):
        d.constant([1, 2])[mask]
    d, mask, memory = used()
    with pytest.raises(cbd.DiagramError, match="already driven"):
        memory.next = 1
    d, mask, memory = used()
    with pytest.raises(cbd.DiagramError, match="is taken"):
        d.input("inner/box/u")


def test_the_work_of_nesting_is_linear_in_its_depth(monkeypatch):
    copies = []
    original = hierarchy.NestedGraph._copy
    monkeypatch.setattr(hierarchy.NestedGraph, "_copy", lambda *x: copies.append(0) or original(*x))

    def work(depth):
        copies.clear()
        assert cbd.simulate(nest(depth), 1, inputs={"u": 0, "v": 0})["y"] == 2 * depth
        return len(copies)

    assert work(1000) < 11 * work(100)


def test_a_deep_nest_pickles():
    d = pickle.loads(pickle.dumps(nest(1200)))
    np.testing.assert_equal(cbd.simulate(d, 1, inputs={"u": 0, "v": 0})["y"], [2400])
