"""A library block is one block, under the name that its user gave it."""

import networkx as nx
import numpy as np
import pytest

import cbd
from cbd.course import block


def oscillator():
    """x'' = -x from two derivators, which make a linear algebraic loop."""
    d = cbd.Diagram("oscillator", method="euler")
    d.add("zero", block("Constant", value=0))
    d.add("one", block("Constant", value=1))
    d.add("X1", block("Derivator"))
    d.add("X2", block("Derivator"))
    d.add("x", block("Negator"))
    for source, target in [
        ("x", "X1.IN1"), ("one", "X1.IC"), ("X1", "X2.IN1"), ("zero", "X2.IC"), ("X2", "x"),
    ]:  # fmt: skip
        d.connect(source, target)
    return d


def test_the_schedule_and_the_trace_list_the_users_blocks(backend):
    d = oscillator()
    order = cbd.schedule(d)
    trace = cbd.simulate(d, 3, dt=0.1, record=True, backend=backend)
    assert sorted(order) == sorted(trace) == ["X1", "X2", "one", "x", "zero"]
    assert [(set(loop.blocks), loop.linear) for loop in order.loops] == [({"X1", "X2", "x"}, True)]
    assert "X1 = Derivator(x, one)" in str(order) and "A linear algebraic loop" in str(order)
    assert "#" not in str(order) + str(trace) and "/" not in str(order) + str(trace)
    np.testing.assert_allclose(trace["X1"][1:], np.diff(trace["x"]) / 0.1)

    primitives = list(cbd.schedule(d, open=True))
    assert len(primitives) == len(d.nodes) > 20
    assert all(len(trace[name]) == 3 for name in primitives)


def test_a_block_waits_only_for_what_its_output_does():
    d = cbd.Diagram()
    d.add("plant", cbd.transfer_function, numerator=[1], denominator=[1, 1])
    error = (d.add("goal", cbd.step) - d["plant"]).named("error")
    d.connect(d.add("control", cbd.pid, error, kp=2), "plant")
    order = cbd.schedule(d)
    assert list(order) == ["plant", "goal", "error", "control"] and not order.loops
    edges = [("plant", "error"), ("goal", "error"), ("error", "control")]
    assert nx.utils.edges_equal(order.graph.edges, edges)
    assert "plant updates its state from control" in str(order)


def test_a_nonlinear_loop_is_said_to_be():
    d = cbd.Diagram()
    d.add("limit", cbd.saturation)
    d.connect((1 - d["limit"]).named("error"), "limit")
    [loop] = cbd.schedule(d).loops
    assert (set(loop.blocks), loop.linear) == ({"limit", "error"}, False)
    assert "nonlinear algebraic loop" in str(cbd.schedule(d))


def test_several_outputs_have_their_ports_names():
    @cbd.block
    def both(x):
        return {"sum": x + 1, "product": x * 2}

    d = cbd.Diagram()
    d.add("b", both, d.input("u"))
    trace = cbd.simulate(d, inputs={"u": [3]}, record=True)
    assert {name: x[0] for name, x in trace.items()} == {"u": 3, "b.sum": 4, "b.product": 6}
    assert list(cbd.schedule(d)) == ["u", "b"]


def test_a_state_has_its_blocks_name(backend):
    d = cbd.Diagram(method="euler")
    d.add("x", block("Integrator"), 1, 0)
    d.output("y", d.add("z", cbd.integral, d["x"]))
    final = cbd.simulate(d, 3, initial={"x": 5, "z": 1}, backend=backend).final
    assert final == {"x": 7, "z/x": 12} and final["z"] == final.get("z") == 12 and "z" in final
    assert cbd.sweep(d, {"x": [0, 5]}, steps=3, backend=backend).final["x"].tolist() == [2, 7]
    assert cbd.linearise(d).states == ["x", "z/x"]


@pytest.mark.parametrize("method", ["euler", "rk4", "auto"])
def test_an_error_names_the_block(method, backend):
    d = cbd.Diagram(method=method)
    d.add("root", block("Generic", block_operator="sqrt"), 1.25 - d.time)
    d.output("y", cbd.integral(d["root"]))
    with pytest.raises(cbd.SimulationError) as caught:
        cbd.simulate(d, until=3, dt=0.5, backend=backend)
    assert (caught.value.step, caught.value.time) == ((4, 2) if method == "euler" else (3, 1.5))
    if method != "auto":
        assert str(caught.value).startswith('Generic "root" (test_library_blocks.py:')
        assert caught.value.block == "root"


def test_a_mistake_names_the_block_and_its_port():
    d = cbd.Diagram()
    d.add("slope", block("Derivator"), 1)
    with pytest.raises(cbd.DiagramError, match='port IC of Derivator "slope"') as caught:
        cbd.schedule(d)
    assert (caught.value.block, caught.value.port) == ("slope", "IC")
    with pytest.raises(cbd.DiagramError, match=r'"slope" .* \(2,\) at port IC'):
        d.connect(d.constant([1, 2]), "slope.IC")


def test_a_port_that_was_given_a_signal_cannot_be_connected_again():
    d = cbd.Diagram()
    d.add("limit", cbd.saturation, d.add("sum", cbd.Adder()))
    with pytest.raises(cbd.DiagramError, match='saturation "limit" is already driven by Adder'):
        d.connect(d.constant(5), "limit")


def test_a_list_of_outputs():
    d = cbd.Diagram()
    d.add("two", cbd.block(lambda x: [x + 1, x * 2]), d.time)
    assert {"two.out1", "two.out2"} <= set(cbd.simulate(d, 1, record=True))


@pytest.mark.parametrize("name", ["d", "self", "name", "block", "inputs", "build"])
def test_any_name_for_a_port(name):
    namespace = {}
    exec(f"def twice({name}): return 2 * {name}", namespace)
    twice = cbd.block(namespace["twice"])
    inner = cbd.Diagram("inner")
    inner.output("y", 2 * inner.input(name))
    d = cbd.Diagram()
    u = d.input("u")
    later = d.add("later", twice)
    d.connect(u, f"later.{name}")
    by_keyword = [twice(**{name: u}), d.add("a", twice, **{name: u}), inner(**{name: u})]
    d.output("y", cbd.stack([later, d.add("b", twice, u), *by_keyword]))
    assert cbd.simulate(d, inputs={"u": [3]})["y"].tolist() == [[6] * 5]
