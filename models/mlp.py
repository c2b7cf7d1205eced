"""The multilayer perceptron. Backpropagation is `cbd.gradient`, so it is blocks like the rest.

A layer is y = f(x W + b): a row of x is a sample, and a column of W is a unit.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Array, Signal
from cbd.models.costs import LOSSES, mean_cost
from cbd.models.descent import descend
from cbd.models.parts import choose_class, fixed, learned, require
from cbd.models.schedules import falling, horizon_of

ACTIVATIONS: dict[str, Callable[[Signal], Signal]] = {
    "sigmoid": cbd.sigmoid,
    "tanh": cbd.tanh,
    "relu": cbd.relu,
    "softmax": cbd.softmax,
    "linear": lambda x: x,
}
Weights = Sequence[tuple[Array, Array]]  # W and b, for each layer


class Layer(NamedTuple):
    number: int
    w: Signal
    b: Signal
    net: Signal
    y: Signal


def forward(
    x: Signal, weights: Weights, hidden: str, output: str, hold: Callable[..., Signal]
) -> list[Layer]:
    """The forward pass. `hold` makes a weight's block: `learned` in training, `fixed` in recall."""
    require("activation", hidden, tuple(ACTIVATIONS))
    require("output", output, tuple(ACTIVATIONS))
    d = x.diagram
    layers = []
    for number, (start_w, start_b) in enumerate(weights, 1):
        activation = ACTIVATIONS[hidden if number < len(weights) else output]
        with d.group(f"layer {number}"):
            w = hold(d, "W", start_w)
            b = hold(d, "b", start_b)
            net = (x @ w + b).named("net")
            x = activation(net)
        layers.append(Layer(number, w, b, net, x))
        if number < len(weights):
            x = x.named(f"y{number}")
    return layers


def training(
    weights: Weights,
    batch: int = 1,
    hidden: str = "sigmoid",
    output: str = "sigmoid",
    loss: str = "squared",
    solver: str = "sgd",
    momentum: float = 0,
    alpha: float = 0,
    class_weights: ArrayLike | None = None,
    rate_falls: bool = False,
) -> cbd.Diagram:
    """One step is one batch, of which `count` rows are real. E is their mean cost.

    A layer's δ is the gradient of E at its net input. It gives ∇W and ∇b, the gradients at its
    weights, and the δ of the layer before.
    """
    require("loss", loss, LOSSES)
    d = cbd.Diagram("multilayer perceptron, training")
    x = d.input("x", (batch, len(weights[0][0])))
    t = d.input("t", (batch, len(weights[-1][1])))
    count = d.input("count")
    rate = falling("rate", 0.1, 0, horizon_of(d)) if rate_falls else d.parameter("rate", 0.1)
    decay = (d.parameter("alpha", alpha) / count).named("weight decay") if alpha else None
    # Cross-entropy includes the last activation, since their two gradients mostly cancel.
    layers = forward(x, weights, hidden, output if loss == "squared" else "linear", learned)

    last = layers[-1]
    with d.group("cost", is_block=True):
        cost = mean_cost(last.y, t, count, loss, output, class_weights)
        delta = cbd.gradient(cost, last.net)
    d.output("error", cost)

    for layer in reversed(layers):
        n = layer.number
        delta = delta.named(f"δ{n}")
        with d.group(f"gradients {n}", is_block=True):
            slope_w, slope_b = cbd.gradient(layer.net, [layer.w, layer.b], seed=delta)
        slope_w = slope_w.named(f"∇W{n}")
        slope_b = slope_b.named(f"∇b{n}")
        with d.group(f"layer {n}"):
            layer.w.next = descend(layer.w, slope_w, rate, solver, momentum, decay)
            layer.b.next = descend(layer.b, slope_b, rate, solver, momentum, None)
        if n > 1:
            with d.group(f"back to layer {n - 1}", is_block=True):
                delta = cbd.gradient(layer.net, layers[n - 2].net, seed=delta)
    return d


def recall(weights: Weights, hidden: str = "sigmoid", output: str = "sigmoid") -> cbd.Diagram:
    """With a linear output it is a regressor, and otherwise a classifier."""
    d = cbd.Diagram("multilayer perceptron")
    layers = forward(d.input("x", len(weights[0][0])), weights, hidden, output, fixed)
    y = d.output("y", layers[-1].y)
    if output != "linear":
        choose_class(y, at=0.5)
    return d


def class_probabilities(y: Array) -> Array:
    """A classifier's outputs as a column for each class. With two, its one unit is the second's."""
    if y.shape[1] == 1:
        return np.hstack([1 - y, y])
    return np.asarray(y / y.sum(axis=1, keepdims=True))
