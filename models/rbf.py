"""The radial basis function network: Gaussian units around fixed centres, then a linear layer."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Array, Signal
from cbd.models.adaline import lms
from cbd.models.parts import answer, distance, fixed, learned, real_rows


def gaussians(x: Signal, centres: ArrayLike, sigma: float) -> Signal:
    """exp(-r^2 / (2 sigma^2)), where r is the distance to a centre."""
    d = x.diagram
    with d.group("hidden"):
        squares = distance(x, fixed(d, "centres", centres))
        return cbd.exp(-squares / (2 * d.parameter("sigma", sigma) ** 2))


def lms_training(centres: Array, sigma: float, weights: ArrayLike, bias: ArrayLike) -> cbd.Diagram:
    """One step is one sample, and the output layer is an Adaline."""
    d = cbd.Diagram("RBF, LMS training")
    lms(gaussians(d.input("x", len(centres[0])), centres, sigma), weights, bias)
    return d


def solved_training(
    centres: Array, sigma: float, outputs: int, batch: int, bias: bool = True
) -> cbd.Diagram:
    """One step adds a batch to the normal equations (H'H + ridge) W' = H'T, and solves them."""
    d = cbd.Diagram("RBF, solved training")
    units = len(centres)
    x, t = d.input("x", (batch, len(centres[0]))), d.input("t", (batch, outputs))
    # The bias is the weight of one more unit, which is always on; or always off, for no bias.
    h = cbd.concatenate([gaussians(x, centres, sigma), np.full((batch, 1), float(bias))], axis=1)
    h = (h * real_rows(d, batch)[1]).named("H")
    hh = d.delay("H'H", initial=d.zeros((units + 1, units + 1)))
    ht = d.delay("H'T", initial=d.zeros((units + 1, outputs)))
    hh.next, ht.next = left, right = hh + h.T @ h, ht + h.T @ t
    diagonal = cbd.concatenate([d.parameter("ridge", 0) * np.ones(units), [float(not bias)]])
    solution = cbd.solve(left + np.eye(units + 1) * diagonal, right)
    learned(d, "W", d.zeros((outputs, units))).next = solution[:units].T
    learned(d, "b", d.zeros(outputs)).next = solution[units]
    return d


def recall(centres: Array, sigma: float, weights: ArrayLike, bias: ArrayLike) -> cbd.Diagram:
    d = cbd.Diagram("RBF")
    h = gaussians(d.input("x", len(centres[0])), centres, sigma)
    answer(d, fixed(d, "W", weights) @ h + fixed(d, "b", bias))
    return d
