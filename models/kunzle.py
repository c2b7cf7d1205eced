"""Kunzle's auto-associator, wire by wire: every weight, product and sum is a block of its own."""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd.models.autoassociator import tie_width
from cbd.models.parts import unmasked

# His pictures of the two 4-pixel patterns are lost. These are our choice: his probe recalls P1.
P1 = [1, 1, -1, -1]
P2 = [1, -1, 1, 1]
PROBE = [1, 1, 1, -1]
# His letters, of 5 rows and 3 columns.
A = [1, 1, 1, 1, -1, 1, 1, 1, 1, 1, -1, 1, 1, -1, 1]
B = [1, 1, -1, 1, -1, 1, 1, 1, -1, 1, -1, 1, 1, 1, -1]


def weight_name(i: int, j: int, pixels: int) -> str:
    """From ten pixels on, 111 could be row 1 or row 11, so the two numbers are parted."""
    return f"{i}{j}" if pixels < 10 else f"{i}_{j}"


def training(pixels: int = 4) -> cbd.Diagram:
    """w[i, j] = x[i] x[j] + y[i] y[j]. W is symmetric, so only i <= j is computed."""
    d = cbd.Diagram("Kunzle's training")
    units = range(1, pixels + 1)
    x = {i: d.input(f"x{i}") for i in units}
    y = {i: d.input(f"y{i}") for i in units}
    for i, j in combinations_with_replacement(units, 2):
        d.output("w" + weight_name(i, j, pixels), (x[i] * x[j] + y[i] * y[j]).as_weight())
    return d


def recall(weights: ArrayLike) -> cbd.Diagram:
    """O[i] = HardLimit(w[i, 1] I[1] + w[i, 2] I[2] + ...)"""
    w = np.asarray(unmasked("W", weights))
    if w.ndim != 2 or len(w) != len(w.T):
        raise cbd.DiagramError(f"the weights must be a square matrix, not of shape {w.shape}.")
    d = cbd.Diagram("Kunzle's recall")
    units = range(1, len(w) + 1)
    image = {j: d.input(f"I{j}") for j in units}
    tie = tie_width(w)
    for i in units:
        with d.group(f"neuron {i}"):
            row = {j: d.constant(w[i - 1, j - 1], weight_name(i, j, len(w))) for j in units}
            products = [row[j].as_weight() * image[j] for j in units]
            net = d.add("net", cbd.Adder(len(w)), *products)
            d.output(f"O{i}", cbd.hardlimit(net, tolerance=tie))
    return d


def pixel_inputs(letter: str, patterns: ArrayLike) -> dict[str, cbd.Array]:
    """Inputs such as I1, I2, ..., with one step for each pattern."""
    pixels = np.atleast_2d(unmasked("a pattern", patterns)).T
    return {f"{letter}{i}": pixel for i, pixel in enumerate(pixels, 1)}


def weights_of(trace: cbd.Trace, pixels: int) -> cbd.Array:
    """The training diagram's outputs, placed in W."""
    units = range(1, pixels + 1)
    w = np.empty((pixels, pixels))
    for i, j in combinations_with_replacement(units, 2):
        w[i - 1, j - 1] = w[j - 1, i - 1] = trace["w" + weight_name(i, j, pixels)][-1]
    return w


def images_of(trace: cbd.Trace, pixels: int) -> cbd.Array:
    """The recall diagram's outputs, with one pattern a row."""
    return np.column_stack([trace[f"O{i}"] for i in range(1, pixels + 1)])
