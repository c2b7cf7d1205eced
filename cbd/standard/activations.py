"""The activation functions of neural networks, composed from primitives."""

from cbd.build.composites import block
from cbd.build.functions import exp, maximum
from cbd.build.signals import Signal


def sigmoid_gradient(g: Signal, y: Signal, x: Signal) -> Signal:
    return g * y * (1 - y)  # the composed one is NaN where exp overflows


@block(gradient=sigmoid_gradient, icon="sigmoid")
def sigmoid(x: Signal) -> Signal:
    """The logistic function, which rises from 0 to 1."""
    return 1 / (1 + exp(-x))


@block(icon="relu")
def relu(x: Signal) -> Signal:
    """The rectifier: x where it is above 0, and elsewhere 0."""
    return maximum(x, 0)


def softmax_gradient(g: Signal, y: Signal, x: Signal) -> Signal:
    weighted: Signal = (g * y).sum(-1, keepdims=True)
    return y * (g - weighted)


@block(gradient=softmax_gradient, icon="softmax")
def softmax(x: Signal) -> Signal:
    """exp(x), scaled to sum to 1 along the last axis."""
    powers = exp(x - x.max(-1, keepdims=True))
    total: Signal = powers.sum(-1, keepdims=True)
    return powers / total
