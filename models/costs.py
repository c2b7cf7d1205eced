"""What a multilayer perceptron's mistakes cost. A row is a sample."""

from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.parts import require, unmasked, unpadded

LOSSES = ("squared", "cross-entropy")


def mean_cost(
    y: Signal, t: Signal, count: Signal, loss: str, output: str, class_weights: ArrayLike | None
) -> Signal:
    """The mean cost of a batch's first `count` rows.

    For cross-entropy, `y` is the last layer's net input, and the cost applies `output` itself.
    """
    if loss == "squared":
        costs = (y - t) ** 2 / 2
    else:
        require("output", output, ("softmax", "sigmoid"))
        costs = softmax_cross_entropy(y, t) if output == "softmax" else sigmoid_cross_entropy(y, t)
    if class_weights is not None:
        costs = costs * importance(t, class_weights)
    total: Signal = unpadded(costs, count).sum()
    return total / count


def importance(t: Signal, class_weights: ArrayLike) -> Signal:
    """The weight of each row's class. There is a unit for each class, or one unit for two."""
    weights = t.diagram.constant(unmasked("class_weights", class_weights), "class weights")
    if t.shape[1] == len(weights):
        return (t @ weights)[:, None]
    return cbd.where(t, weights[1], weights[0])


def softmax_gradient(g: Signal, cost: Signal, net: Signal, t: Signal) -> list[Signal | None]:
    return [g * (cbd.softmax(net) - t), None]


@cbd.block(gradient=softmax_gradient)
def softmax_cross_entropy(net: Signal, t: Signal) -> Signal:
    """-sum(t log softmax(net)), for a `t` that sums to 1."""
    net = net - net.max(-1, keepdims=True)
    cost: Signal = cbd.log(cbd.exp(net).sum(-1, keepdims=True)) - (t * net).sum(-1, keepdims=True)
    return cost


def sigmoid_gradient(g: Signal, cost: Signal, net: Signal, t: Signal) -> list[Signal | None]:
    return [g * (cbd.sigmoid(net) - t), None]


@cbd.block(gradient=sigmoid_gradient)
def sigmoid_cross_entropy(net: Signal, t: Signal) -> Signal:
    """-t log y - (1 - t) log(1 - y), where y = sigmoid(net), in a form that cannot overflow."""
    return cbd.relu(net) - t * net + cbd.log1p(cbd.exp(-abs(net)))
