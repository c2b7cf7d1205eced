"""Ways to go down a gradient. Each gives the next weights.

`decay` is weight decay: the slope gains decay W, which pulls the weights toward 0.
"""

import cbd
from cbd import Signal
from cbd.models.parts import require

BETA1 = 0.9  # Adam's constants, as Kingma and Ba chose them
BETA2 = 0.999
EPSILON = 1e-8


def descend(
    w: Signal, slope: Signal, rate: Signal, solver: str, momentum: float, decay: Signal | None
) -> Signal:
    """The weights after one step of the chosen solver."""
    require("solver", solver, ("sgd", "adam"))
    if solver == "adam":
        return adam(w, slope, rate, decay)
    if momentum or decay is not None:
        return sgd(w, slope, rate, momentum, decay)
    return w - rate * slope


@cbd.block
def sgd(w: Signal, slope: Signal, rate: Signal, momentum: float, decay: Signal | None) -> Signal:
    """With momentum, each move keeps a fraction of the one before."""
    if decay is not None:
        slope = slope + decay * w
    move = rate * slope
    if momentum:
        velocity = w.diagram.delay("velocity", initial=w.filled(0))
        move = momentum * velocity + move
        velocity.next = move
    return w - move


@cbd.block
def adam(w: Signal, slope: Signal, rate: Signal, decay: Signal | None) -> Signal:
    """A move is the slope's running mean, over its running root mean square."""
    d = w.diagram
    if decay is not None:
        slope = slope + decay * w
    mean = d.delay("mean", initial=w.filled(0))
    square = d.delay("square", initial=w.filled(0))
    steps = d.delay("steps", initial=1)
    m = BETA1 * mean + (1 - BETA1) * slope
    v = BETA2 * square + (1 - BETA2) * slope**2
    mean.next = m
    square.next = v
    steps.next = steps + 1
    # Both averages start from 0, so the early steps are scaled to make up for that.
    unbiased = rate * cbd.sqrt(1 - BETA2**steps) / (1 - BETA1**steps)
    return w - unbiased * m / (cbd.sqrt(v) + EPSILON)
