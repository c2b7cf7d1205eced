"""What a gradient leaves out. Each primitive's own rule is tested in test_blocks.py."""

import numpy as np
import pytest

import cbd

W = np.array([[1.0, 2.0], [3.0, 4.0]])
# Each has a slope at x = [-1, 0, 4] although a part of it has none.
UNSELECTED = {
    "where": (lambda x: cbd.where(x > 0, cbd.sqrt(x), x), [1, 1, 0.25]),
    "chain": (lambda x: cbd.where(x > 0, x * cbd.sigmoid(cbd.log(x)), 0), [0, 0, 0.96]),
    "quotient": (lambda x: cbd.where(x != 0, 1 / x, 0), [-1, 0, -1 / 16]),
    "maximum": (lambda x: cbd.maximum(cbd.sqrt(abs(x)), 1.5), [0, 0, 0.25]),
    "index": (lambda x: cbd.sqrt(x)[2], [0, 0, 0.25]),
    "slice": (lambda x: cbd.log(x)[2:], [0, 0, 0.25]),
    "largest": (lambda x: cbd.log(abs(x)).max(), [0, 0, 0.25]),
    "unused largest": (lambda x: cbd.where(x[0] > 0, cbd.sqrt(x).max(), x[0]), [1, 0, 0]),
    "product": (lambda x: cbd.where(x[0] > 0, cbd.sqrt(x) @ x, x[2]), [0, 0, 1]),
    "rows": (lambda x: (cbd.outer(cbd.sqrt(x), [1, 0]) @ (W * x[2]))[2], [0, 0, 9]),
}


@pytest.mark.parametrize("build, truth", UNSELECTED.values(), ids=UNSELECTED)
def test_what_is_not_selected_does_not_spoil_it(build, truth, backend):
    d = cbd.Diagram()
    x = d.input("x", 3)
    d.output("slope", cbd.gradient(build(x).sum(), x))
    slope = cbd.simulate(d, 1, inputs={"x": [-1, 0, 4]}, backend=backend)["slope"][0]
    np.testing.assert_allclose(slope, truth)


@pytest.mark.parametrize("build", [lambda x: cbd.sqrt(x)[0], lambda x: (cbd.sqrt(x) @ (W * x))[0]])
def test_what_is_selected_does(build, backend):
    d = cbd.Diagram()
    x = d.input("x", 2)
    d.output("slope", cbd.gradient(build(x), x))
    with pytest.raises(cbd.SimulationError, match="nan"):
        cbd.simulate(d, 1, inputs={"x": [-1, 4]}, backend=backend)


def test_a_second_derivative_where_the_first_is_zero(backend):
    d = cbd.Diagram()
    x = d.input("x")
    slope = cbd.gradient((cbd.where(x > 0, cbd.sqrt(x), 0) - 2) ** 2, x)
    d.output("curvature", cbd.gradient(slope, x))
    assert cbd.simulate(d, inputs={"x": [4]}, backend=backend)["curvature"] == 1 / 8


@pytest.mark.parametrize("wired_first", [True, False])
@pytest.mark.parametrize("state, port", [("integrator", "derivative"), ("delay", "next")])
def test_a_slope_that_only_a_state_could_carry_is_refused(state, port, wired_first):
    inner = cbd.Diagram("inner")
    k = inner.input("k")
    x = getattr(inner, state)("x", 1)
    with pytest.raises(cbd.DiagramError, match=r'"(inner/)?k" .* only through a Delay or an Int'):
        if not wired_first:
            inner.output("slope", cbd.gradient(2 * x, k))
        setattr(x, port, -k * x)
        if wired_first:
            inner.output("slope", cbd.gradient(2 * x, k))
        d = cbd.Diagram()
        d.output("y", inner(d.constant(2)))
        cbd.simulate(d, 2)


def test_a_slope_that_is_truly_zero_is_not():
    d = cbd.Diagram()
    x = d.integrator("x", 1)
    v = d.integrator("v")
    x.derivative = v
    v.derivative = force = -x
    d.output("slopes", cbd.stack(cbd.gradient(force, [x, v, d.parameter("unused", 1)])))
    assert cbd.simulate(d, 1)["slopes"].tolist() == [[-1, 0, 0]]
