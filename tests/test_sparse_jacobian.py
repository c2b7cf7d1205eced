"""Linearising finds many rows with one gradient, and must not mix them up."""

import numpy as np
import pytest

import cbd
from cbd.run.instant import Instant


@pytest.mark.parametrize("seed", range(8))
def test_a_sparse_system_has_its_closed_form(seed):
    random = np.random.default_rng(seed)
    n = 9
    matrix = random.normal(size=(n, n)) * (random.random((n, n)) < 0.15)
    left, right, picked = random.integers(n, size=(3, n))
    x0, v0 = random.normal(size=(2, n))

    d = cbd.Diagram("sparse")
    x = [d.integrator(f"x{i}", initial=x0[i]) for i in range(n)]
    v = d.integrator("v", initial=v0)
    for i in range(n):
        x[i].derivative = x[left[i]] * cbd.sin(x[right[i]]) + v[i]
    v.derivative = d.constant(matrix) @ v + cbd.stack([v[picked], v * v]).sum(axis=0)
    z = d.unknown("z")
    z.equals = 0.5 * z + x[0] * d.input("u")  # an algebraic loop: z = 2 x0 u
    d.output("y", z)

    top = np.zeros((n, n))
    np.add.at(top, (range(n), left), np.sin(x0[right]))
    np.add.at(top, (range(n), right), x0[left] * np.cos(x0[right]))
    bottom = matrix + np.eye(n)[picked] + np.diag(2 * v0)
    A, B, C, D = cbd.linearise(d, inputs={"u": 3})
    np.testing.assert_allclose(A, np.block([[top, np.eye(n)], [0 * top, bottom]]), atol=1e-12)
    np.testing.assert_allclose(C, 6 * np.eye(1, 2 * n), atol=1e-12)
    np.testing.assert_allclose(D, [[2 * x0[0]]])
    assert not B.any()


def test_a_long_chain_takes_two_gradients():
    d = cbd.Diagram("chain")
    x = d.integrator("x", initial=np.ones(300))
    x.derivative = cbd.concatenate([np.ones(1), x[:-1]]) - x * x
    instant = Instant(d, 0, 1)
    [state] = instant.states.values()
    instant.jacobian([cbd.Signal(instant.d, state.inputs[0])], [state])
    [loop] = [node.block for node in instant.d.nodes if isinstance(node.block, cbd.Loop)]
    assert loop.limit <= 3
