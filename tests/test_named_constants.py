"""A run may set any Constant that has a name."""

import numpy as np
import pytest
from pytest import approx

import cbd
from cbd.course import block


@pytest.fixture(params=["primitive", "course"])
def lag(request):
    """x' = 2 - k x, whose 2 is a Constant with the same value as k."""
    d = cbd.Diagram("lag")
    k = d.add("k", cbd.Constant(2) if request.param == "primitive" else block("Constant", value=2))
    x = d.integrator("x", 0)
    x.derivative = d.constant(2, "push") - k * x
    d.output("x", x)
    return d


def exact(k):
    return 2 / k * (1 - np.exp(-k))


def test_setting_leaves_the_diagram_as_it_was(lag, backend):
    for parameters, k in ({}, 2), ({"k": 5}, 5), ({"k": 3}, 3), ({}, 2):
        trace = cbd.simulate(lag, until=1, parameters=parameters, backend=backend)
        assert trace["x"][-1] == approx(exact(k), rel=1e-5)
    assert not lag.parameters


@pytest.mark.parametrize("count", [3, 4000])
def test_sweeping_alone_and_in_lanes(lag, count):
    ks = np.linspace(1, 4, count)
    runs = cbd.sweep(lag, {"k": ks}, until=1, dt=0.02, method="rk4", final_only=True)
    assert runs["x"] == approx(exact(ks), rel=1e-5)


def test_linearising_and_the_steady_state(lag):
    assert cbd.linearise(lag, parameters={"k": 5}).A[0, 0] == approx(-5)
    assert cbd.steady_state(lag, parameters={"k": 5})["x"] == approx(0.4)


def test_equal_constants_and_zeros_are_not_folded(backend):
    d = cbd.Diagram()
    v = d.constant([1, 2])
    d.output("y", v * d.constant(0, "a") + 10 * (v * d.constant(0, "b")))
    z = d.unknown("z")
    z.equals = d.constant(0, "c") * z + 1
    d.output("z", z)
    trace = cbd.simulate(d, 1, parameters={"b": 1, "c": 0.5}, backend=backend)
    assert (trace["y"].tolist(), trace["z"]) == ([[10, 20]], 2)


def test_changing_it_on_the_way(lag):
    with pytest.raises(cbd.DiagramError, match="Simulation's own parameters="):
        cbd.Simulation(lag).step(parameters={"k": 0})
    running = cbd.Simulation(lag, parameters={"k": 2})
    assert running.run(3, parameters={"k": 0})["x"] == approx([0, 2, 4])
    with pytest.raises(cbd.DiagramError, match=r'no parameter "puss".*"push"'):
        cbd.simulate(lag, 1, parameters={"puss": 1})


def test_a_rewritten_diagram_refuses_to_set_what_its_solver_has_copied(lag):
    with pytest.raises(cbd.DiagramError, match=r'"k" is a Constant.*in the original'):
        cbd.simulate(cbd.rewritten(lag), until=1, parameters={"k": 3})
