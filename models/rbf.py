"""The radial basis function network: Gaussian units around fixed centres, then a linear layer."""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Array, Signal
from cbd.models.adaline import lms
from cbd.models.distances import distance, gaussian
from cbd.models.parts import choose_class, fixed, learned, unpadded


def gaussians(x: Signal, centres: ArrayLike, sigma: float) -> Signal:
    """h = exp(-r^2 / (2 sigma^2)), where r is the distance to a centre."""
    d = x.diagram
    squares = distance(x, fixed(d, "centres", centres)).named("r²")
    return gaussian(squares, d.parameter("sigma", sigma)).named("h")


def lms_training(centres: Array, sigma: float, weights: ArrayLike, bias: ArrayLike) -> cbd.Diagram:
    """One step is one sample, and the output layer is an Adaline."""
    d = cbd.Diagram("RBF, LMS training")
    x = d.input("x", len(centres[0]))
    lms(gaussians(x, centres, sigma), weights, bias)
    return d


def solved_training(
    centres: Array, sigma: float, outputs: int, batch: int, bias: bool = True
) -> cbd.Diagram:
    """One step adds a batch to the normal equations (H'H + ridge) W' = H'T, and solves them."""
    d = cbd.Diagram("RBF, solved training")
    units = len(centres)
    x = d.input("x", (batch, len(centres[0])))
    t = d.input("t", (batch, outputs))
    h = design_matrix(gaussians(x, centres, sigma), d.input("count"), bias).named("H")
    transposed = h.T
    hh = running_sum(transposed @ h).named("H'H")
    ht = running_sum(transposed @ t).named("H'T")
    solution = least_squares(hh, ht, d.parameter("ridge", 0), bias)
    learned(d, "W", d.zeros((outputs, units))).next = solution["W"]
    learned(d, "b", d.zeros(outputs)).next = solution["b"]
    return d


@cbd.block
def design_matrix(h: Signal, count: Signal, bias: bool) -> Signal:
    """The bias is the weight of one more unit, which is always on; or always off, for no bias."""
    bias_unit = np.full((len(h), 1), 1.0 if bias else 0.0)
    return unpadded(cbd.concatenate([h, bias_unit], axis=1), count)


@cbd.block
def running_sum(u: Signal) -> Signal:
    """The sum of `u` over all the steps so far, this one included."""
    total = u.diagram.delay("total", initial=u.filled(0))
    updated = total + u
    total.next = updated
    return updated


@cbd.block
def least_squares(hh: Signal, ht: Signal, ridge: Signal, bias: bool) -> dict[str, Signal]:
    """Solve the normal equations, with the ridge added for every weight but the bias.

    With no bias, its row of H'H is 0. A 1 on the diagonal there makes the bias come out as 0.
    """
    units = len(hh) - 1
    diagonal = cbd.concatenate([ridge * np.ones(units), [0.0 if bias else 1.0]])
    solution = cbd.solve(hh + np.eye(units + 1) * diagonal, ht)
    return {"W": solution[:units].T, "b": solution[units]}


def recall(
    centres: Array, sigma: float, weights: ArrayLike, bias: ArrayLike, classify: bool = True
) -> cbd.Diagram:
    """y = W h + b"""
    d = cbd.Diagram("RBF")
    h = gaussians(d.input("x", len(centres[0])), centres, sigma)
    y = d.output("y", fixed(d, "W", weights) @ h + fixed(d, "b", bias))
    if classify:
        choose_class(y)
    return d
