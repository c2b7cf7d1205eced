"""The multilayer perceptron. Backpropagation is `cbd.gradient`, so it is blocks like the rest.

A layer is y = f(x W + b): a row of x is a sample, and a column of W is a unit.
"""

from collections.abc import Callable, Sequence

import cbd
from cbd import Array, Signal
from cbd.models.parts import answer, fixed, learned, real_rows, require

ACTIVATIONS: dict[str, Callable[[Signal], Signal]] = {
    "sigmoid": cbd.sigmoid,
    "tanh": cbd.tanh,
    "relu": cbd.relu,
    "softmax": cbd.softmax,
    "linear": lambda x: x,
}
Layers = Sequence[tuple[Array, Array]]  # W and b


def forward(
    x: Signal, layers: Layers, hidden: str, hold: Callable[..., Signal]
) -> tuple[Signal, list[Signal]]:
    """The last layer's net input, and every W and b."""
    require("activation", hidden, tuple(ACTIVATIONS))
    d, weights = x.diagram, []
    for number, (start_w, start_b) in enumerate(layers, 1):
        with d.group(f"layer {number}"):
            w, b = hold(d, "W", start_w), hold(d, "b", start_b)
            x = x @ w + b
            x = ACTIVATIONS[hidden](x) if number < len(layers) else x
        weights += [w, b]
    return x, weights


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
    return cbd.relu(net) - t * net + cbd.log1p(cbd.exp(-abs(net)))


def training(
    layers: Layers,
    batch: int = 1,
    hidden: str = "sigmoid",
    output: str = "sigmoid",
    loss: str = "squared",
    solver: str = "sgd",
    momentum: float = 0,
    alpha: float = 0,
) -> cbd.Diagram:
    """One step is one batch: its mean cost, that cost's gradient, and the solver's move."""
    require("loss", loss, ("squared", "cross-entropy"))
    require("output", output, tuple(ACTIVATIONS) if loss == "squared" else ("softmax", "sigmoid"))
    require("solver", solver, ("sgd", "adam"))
    d = cbd.Diagram("multilayer perceptron, training")
    x, t = d.input("x", (batch, len(layers[0][0]))), d.input("t", (batch, len(layers[-1][1])))
    count, real = real_rows(d, batch)
    net, weights = forward(x, layers, hidden, learned)
    with d.group("cost"):
        if loss == "squared":
            costs = (ACTIVATIONS[output](net) - t) ** 2 / 2
        else:
            costs = (softmax_cross_entropy if output == "softmax" else sigmoid_cross_entropy)(
                net, t
            )
        total = d.output("error", (real * costs).sum())
    gradients = cbd.gradient(total / count, weights)
    rate = d.parameter("rate", 0.1)
    rate = unbiased(rate) if solver == "adam" else rate
    for w, g in zip(weights, gradients, strict=True):
        with d.group(f"update {w.node.path.replace('/', ' ')}"):
            g = g + alpha / count * w if alpha and w.ndim == 2 else g
            w.next = w - (adam(g, rate) if solver == "adam" else descent(g, rate, momentum))
    return d


def descent(g: Signal, rate: Signal, momentum: float) -> Signal:
    if not momentum:
        return rate * g
    velocity = g.diagram.delay("velocity", initial=g.filled(0))
    velocity.next = move = momentum * velocity + rate * g
    return move


BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def adam(g: Signal, rate: Signal) -> Signal:
    mean, square = (g.diagram.delay(name, initial=g.filled(0)) for name in ("mean", "square"))
    mean.next = m = BETA1 * mean + (1 - BETA1) * g
    square.next = v = BETA2 * square + (1 - BETA2) * g**2
    return rate * m / (cbd.sqrt(v) + EPSILON)


@cbd.block
def unbiased(rate: Signal) -> Signal:
    """Adam's averages start from 0, so its early steps are scaled to make up for that."""
    steps = rate.diagram.delay("steps", initial=1)
    steps.next = steps + 1
    return rate * cbd.sqrt(1 - BETA2**steps) / (1 - BETA1**steps)


def recall(layers: Layers, hidden: str = "sigmoid", output: str = "sigmoid") -> cbd.Diagram:
    d = cbd.Diagram("multilayer perceptron")
    net, _ = forward(d.input("x", len(layers[0][0])), layers, hidden, fixed)
    answer(d, ACTIVATIONS[output](net), threshold=0.5)
    return d
