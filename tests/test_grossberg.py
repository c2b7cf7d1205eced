"""The Grossberg network, on Hagan's examples. The numbers are closed forms, or SciPy's."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import cbd
from cbd.models import grossberg


@pytest.mark.parametrize("p", [[2, 8], [10, 40], [1, 0, 5, 3]])
def test_layer_1_normalises(p):
    trace = cbd.simulate(grossberg.recall(np.eye(len(p))), until=1, dt=0.01, inputs={"p": p})
    total = 1 + sum(p)
    rising = 1 - np.exp(-total * trace.time / 0.1)
    np.testing.assert_allclose(trace["n"], np.outer(rising, p) / total, atol=1e-7)


def test_layer_2_enhances_contrast_and_remembers():
    d = cbd.Diagram()
    w = d.constant([[0.9, 0.45], [0.45, 0.9]])
    d.output("m", grossberg.compete(w @ d.input("n", 2)))
    trace = cbd.simulate(d, dt=0.25, inputs={"n": [[0.2, 0.8], [0, 0], [0, 0]]})
    np.testing.assert_allclose(trace["m"][1:], [[0.126394, 0.801137], [1e-6, 0.794694]], atol=1e-6)


def test_an_active_units_weights_become_its_input():
    d = cbd.Diagram()
    w = d.output("W", d.integrator("W", initial=np.zeros((2, 2))))
    grossberg.learn(w, d.input("n", 2), d.input("m", 2))
    inputs = {"n": [[0.9, 0.45], [0.45, 0.9]] * 6, "m": [[1, 0], [0, 1]] * 6}
    trace = cbd.simulate(d, until=2, dt=0.2, inputs=inputs)
    assert trace["W"][-1, 0] == approx([0.883516, 0.441758], abs=1e-6)


def test_the_whole_network_follows_its_equations():
    random = np.random.default_rng(0)
    p = random.uniform(0, 5, 4)
    start = random.random((3, 4))

    def rates(_, state):
        n, m, w = state[:4], state[4:7], state[7:].reshape(3, 4)
        f = 10 * m**2 / (1 + m**2)
        layer1 = -n + (1 - n) * p - n * ((1 - np.eye(4)) @ p)
        layer2 = -m + (1 - m) * (f + w @ n) - m * ((1 - np.eye(3)) @ f)
        return np.r_[layer1 / 0.1, layer2 / 0.1, (4 * m[:, None] * (n - w)).ravel()]

    truth = solve_ivp(rates, (0, 1), np.r_[np.zeros(7), start.ravel()], rtol=1e-10, atol=1e-12)
    final = cbd.simulate(grossberg.training(start), until=1, inputs={"p": p}, record="W")
    assert np.r_[final["n"][-1], final["m"][-1], final["W"][-1].ravel()] == approx(
        truth.y[:, -1], abs=1e-6
    )
