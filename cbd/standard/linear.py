"""Linear systems, and the PID controller."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from cbd.blocks import Delay, Integrator, Sample, Wire
from cbd.build.composites import block
from cbd.build.functions import clip, where
from cbd.build.signals import Signal, Value, at_rest, summed
from cbd.core.block import as_array
from cbd.core.errors import DiagramError


@block(icon="integral")
def integral(u: Signal, initial: Value | None = None) -> Signal:
    """The integral of u, from `initial` or from zeros."""
    if initial is None:
        initial = at_rest(u)
    return u.diagram.put(Integrator(), u, initial, name="x")


def remembering(u: Signal, name: str, initial: Value, discrete: bool) -> Signal:
    return u.diagram.put((Delay if discrete else Integrator)(initial), name=name)


@block(icon="state_space")
def state_space(
    u: Signal,
    A: ArrayLike,
    B: ArrayLike,
    C: ArrayLike,
    D: ArrayLike = 0,
    initial: Value | None = None,
    discrete: bool = False,
) -> Signal:
    """x' = A x + B u, or x[k + 1] = A x + B u if `discrete`; y = C x + D u.

    With one input and one output, both may be scalars.
    """
    d, a = u.diagram, np.atleast_2d(as_array(A, "A"))
    b, c = as_array(B, "B"), np.atleast_2d(as_array(C, "C"))
    b, through = b[:, None] if b.ndim == 1 else np.atleast_2d(b), as_array(D, "D")
    if not (len(a) == len(a.T) == len(b) == len(c.T)) or (
        through.any() and through.size != len(c) * len(b.T)
    ):
        raise DiagramError("A, B, C and D must be n by n, n by m, p by n and p by m.")
    scalar = len(b.T) == 1 and not u.node.shape
    u = (
        u.through(Sample() if discrete else Wire())
        .through(Wire(() if scalar else (len(b.T),)))
        .reshape(-1)
    )
    x = remembering(u, "x", np.zeros(len(a)) if initial is None else initial, discrete)
    d.wire((d.constant(a) @ x + b @ u).node, x.node, 0)
    # With no D, y does not wait for u, so feedback around the block is no algebraic loop.
    y = d.constant(c) @ x
    y = y + through.reshape(len(c), -1) @ u if through.any() else y
    result: Signal = y[0] if scalar and len(c) == 1 else y
    return result


@block(icon="transfer_function", settings=("numerator", "denominator"))
def transfer_function(
    u: Signal, numerator: Sequence[float], denominator: Sequence[float], discrete: bool = False
) -> Signal:
    """A ratio of polynomials in s, or in z if `discrete`, highest power first, from rest."""
    top, bottom = (
        np.trim_zeros(as_array(p, "a polynomial").ravel(), "f") for p in (numerator, denominator)
    )
    if not len(bottom) or len(top) > len(bottom):
        raise DiagramError("a transfer function's numerator cannot outgrow its denominator.")
    d, order = u.diagram, len(bottom) - 1
    top, bottom = np.pad(top, (len(bottom) - len(top), 0)) / bottom[0], bottom / bottom[0]
    u = u.through(Sample()) if discrete else u
    rest = at_rest(u)
    # The controllable form: a chain of integrators or delays, fed back to its head.
    x = [remembering(u, f"x{i + 1}", rest, discrete) for i in range(order)]
    for state, source in zip(x, [weighted([1, *-bottom[1:]], [u, *x]), *x], strict=False):
        d.wire(source.node, state.node, 0)
    return weighted([top[0], *(top[1:] - top[0] * bottom[1:])], [u, *x])


def weighted(weights: Sequence[float], signals: Sequence[Signal]) -> Signal:
    terms = [x if w == 1 else w * x for w, x in zip(weights, signals, strict=True) if w]
    terms = terms or [0 * signals[-1]]
    return summed(terms)


@block(icon="pid")
def pid(
    error: Signal,
    kp: Value = 1,
    ki: Value = 0,
    kd: Value = 0,
    bandwidth: Value = 100,
    low: Value | None = None,
    high: Value | None = None,
    tracking: Value | None = None,
) -> Signal:
    """kp + ki / s + kd s bandwidth / (s + bandwidth), kept between `low` and `high`.

    Against windup, what the limits cut off drains the integral at the rate `tracking`: by default
    ki / kp, at which the integral never passes the limit by more than the derivative term.
    """
    d = error.diagram
    rest = at_rest(error)
    total, smooth = d.integrator("integral", rest), d.integrator("filter", rest)
    smooth.derivative = change = (error - smooth) * bandwidth
    wanted = error * kp + total + change * kd
    if low is None and high is None:
        total.derivative = error * ki
        return wanted
    u = clip(wanted, -inf if low is None else low, inf if high is None else high)
    if tracking is None:
        tracking = where(d.signal_of(kp), abs(d.signal_of(ki) / kp), d.signal_of(ki) != 0)
    total.derivative = error * ki + (u - wanted) * tracking
    return u
