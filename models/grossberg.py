"""The Grossberg network, in continuous time, as in Hagan, Demuth and Beale's Neural Network Design.

It has two shunting layers, in which each unit excites itself and inhibits the others. The first
normalises the input p. The second picks out the unit whose weights match best, and keeps it on.
"""

from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.parts import fixed, unmasked

EPSILON = 0.1  # the layers' time constant


@cbd.block
def shunting(n: Signal, excite: Signal, inhibit: Signal) -> Signal:
    """The rate of an activity. Excitation drives it toward 1, and inhibition toward 0."""
    return (-n + (1 - n) * excite - n * inhibit) / EPSILON


@cbd.block
def others(u: Signal) -> Signal:
    """For each unit, the sum over all the other units."""
    total: Signal = u.sum()
    return total - u


@cbd.block(icon="sigmoid")
def feedback(m: Signal) -> Signal:
    """It rises faster than m at first, which is what enhances contrast."""
    return 10 * m**2 / (1 + m**2)


def normalise(p: Signal) -> Signal:
    """Layer 1. It settles at p / (1 + the total of p), so brightness hardly matters."""
    d = p.diagram
    with d.group("layer 1"):
        n = d.integrator("n", initial=p.filled(0))
        n.derivative = shunting(n, p, others(p))
    return n


def compete(match: Signal) -> Signal:
    """Layer 2. The best match grows and quenches the rest, and stays on when the input has gone."""
    d = match.diagram
    with d.group("layer 2"):
        m = d.integrator("m", initial=match.filled(0))
        f = feedback(m).named("f(m)")
        m.derivative = shunting(m, f + match, others(f))
    return m


def learn(w: Signal, n: Signal, m: Signal) -> None:
    """The instar rule, W[i]' = rate m[i] (n - W[i]): an active unit's weights become its input."""
    w.derivative = (w.diagram.parameter("rate", 4) * m)[:, None] * (n - w)


def training(weights: ArrayLike) -> cbd.Diagram:
    """W has a row for each unit of layer 2. The input p is never below 0."""
    d = cbd.Diagram("Grossberg network, training")
    w = d.integrator("W", initial=unmasked("W", weights)).as_weight()
    n = d.output("n", normalise(d.input("p", w.shape[1])))
    m = d.output("m", compete(w @ n))
    learn(w, n, m)
    return d


def recall(weights: ArrayLike) -> cbd.Diagram:
    """The two layers, with fixed weights."""
    d = cbd.Diagram("Grossberg network")
    w = fixed(d, "W", weights)
    n = d.output("n", normalise(d.input("p", w.shape[1])))
    d.output("m", compete(w @ n))
    return d
