"""Linear systems, and the PID controller."""

from collections.abc import Sequence
from math import inf
from typing import Any, TypeAlias

import numpy as np

from cbd.blocks import Array, Delay, Integrator, Sample, Wire
from cbd.build.composites import block
from cbd.build.diagram import Diagram
from cbd.build.functions import clip, stack, where
from cbd.build.signals import Signal, Value, at_rest, summed
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.standard.sampled import is_due

Coefficient: TypeAlias = float | Signal
Table: TypeAlias = Value | Sequence[Any]  # its lists may mix signals with numbers


@block(icon="integral")
def integral(u: Signal, initial: Value | None = None) -> Signal:
    """The integral of u, from `initial` or from zeros."""
    if initial is None:
        initial = at_rest(u)
    return u.diagram.put(Integrator(), u, initial, name="x")


class Timing:
    """When a linear system's states move: all the time, at each tick, or once a period."""

    def __init__(self, d: Diagram, discrete: bool, period: Value | None) -> None:
        self.d = d
        self.discrete = discrete or period is not None
        self.due = None if period is None else is_due(d, period)
        if period is not None:
            d.scope.settings = {"discrete": True}  # so that its picture is in z

    def read(self, signal: Signal) -> Signal:
        """A discrete system sees its input and its coefficients only at ticks."""
        return signal.through(Sample()) if self.discrete else signal

    def state(self, name: str, initial: Value) -> Signal:
        kind = Delay if self.discrete else Integrator
        return self.d.put(kind(initial), name=name)

    def move(self, state: Signal, source: Signal) -> None:
        """Wire a state's derivative, or its next value."""
        if self.due is not None:
            source = where(self.due, source, state)
        self.d.wire(source.node, state.node, 0)

    def held(self, y: Signal) -> Signal:
        """The output as it was at the start of the period."""
        if self.due is None:
            return y
        last = self.d.delay("held", initial=at_rest(y))
        y = where(self.due, y, last).through(Sample())
        last.next = y
        return y


def has_signals(table: Any) -> bool:
    if isinstance(table, list | tuple):
        return any(map(has_signals, table))
    return isinstance(table, Signal)


def assembled(table: Any, what: str) -> Array | Signal:
    """Nested lists as one array or, if there are signals among them, as one signal."""
    if isinstance(table, Signal):
        return table.through(Wire(())) if table.node.shape is None else table
    if not has_signals(table):
        return as_array(table, what)
    rows = [assembled(row, what) for row in table]
    if len({row.shape for row in rows}) > 1:
        raise DiagramError(f"the entries of {what} must all have one shape.")
    return stack(rows)


@block(icon="state_space")
def state_space(
    u: Signal,
    A: Table,
    B: Table,
    C: Table,
    D: Table = 0,
    initial: Value | None = None,
    discrete: bool = False,
    period: Value | None = None,
) -> Signal:
    """x' = A x + B u, or x[k + 1] = A x + B u if it is discrete; y = C x + D u.

    Parameters
    ----------
    u
        The input. With one input and one output, both may be scalars.
    A, B, C, D
        The matrices. Each, or any entry of it, may be a signal.
    initial
        x at the start: by default, zeros.
    discrete
        Whether it steps once a tick.
    period
        It is then discrete, steps once a period, and holds its output through each.
    """
    d = u.diagram
    timing = Timing(d, discrete, period)

    def matrix(table: Table, name: str, flat: tuple[int, int] = (1, -1)) -> Array | Signal:
        """A flat list is a row, unless `flat` makes it a column."""
        whole = assembled(table, name)
        if whole.ndim > 2:
            raise DiagramError(f"{name} must be a matrix, but it has shape {whole.shape}.")
        whole = whole if whole.ndim == 2 else whole.reshape(flat)
        return timing.read(whole) if isinstance(whole, Signal) else whole

    a = matrix(A, "A")
    b = matrix(B, "B", flat=(-1, 1))
    c = matrix(C, "C")
    order, inputs = b.shape
    outputs = len(c)
    direct = matrix(D, "D", flat=(-1, 1) if inputs == 1 else (1, -1))
    feeds_through = isinstance(direct, Signal) or direct.any()
    fits = a.shape == (order, order) and c.shape == (outputs, order)
    if not fits or (feeds_through and direct.shape != (outputs, inputs)):
        raise DiagramError("A, B, C and D must be n by n, n by m, p by n and p by m.")

    scalar = inputs == 1 and not u.node.shape
    u = timing.read(u).through(Wire(() if scalar else (inputs,))).reshape(-1)
    x = timing.state("x", np.zeros(order) if initial is None else initial)
    timing.move(x, d.signal_of(a) @ x + d.signal_of(b) @ u)
    y = d.signal_of(c) @ x
    # With no D, y does not wait for u, so feedback around the block is no algebraic loop.
    if feeds_through:
        y = y + d.signal_of(direct) @ u
    return timing.held(y[0] if scalar and outputs == 1 else y)


@block(icon="transfer_function", settings=("numerator", "denominator"))
def transfer_function(
    u: Signal,
    numerator: Table,
    denominator: Table,
    discrete: bool = False,
    period: Value | None = None,
) -> Signal:
    """A ratio of polynomials in s, or in z if it is discrete, which starts from rest.

    Parameters
    ----------
    u
        The input. Each element of an array is filtered alone.
    numerator, denominator
        The coefficients, highest power first. Any may be a signal, or all one vector signal.
    discrete
        Whether it steps once a tick.
    period
        It is then discrete, steps once a period, and holds its output through each.
    """
    d = u.diagram
    timing = Timing(d, discrete, period)
    top = polynomial(numerator, "the numerator", timing)
    bottom = polynomial(denominator, "the denominator", timing)
    d.scope.settings |= numbers_among_signals("numerator", numerator)
    d.scope.settings |= numbers_among_signals("denominator", denominator)
    if not bottom or len(top) > len(bottom):
        raise DiagramError("a transfer function's numerator cannot outgrow its denominator.")

    leading = bottom[0]
    if isinstance(leading, Signal):
        d.check(leading != 0, "the first coefficient of its denominator must not be 0.")
    padding: list[Coefficient] = [0.0] * (len(bottom) - len(top))
    direct, *forward = (divided(b, leading) for b in padding + top)
    feedback = [divided(a, leading) for a in bottom[1:]]
    if not is_number(direct, 0):
        forward = [b - direct * a for b, a in zip(forward, feedback, strict=True)]

    # The controllable form: a chain of integrators or delays, fed back to its head.
    u = timing.read(u)
    rest = at_rest(u)
    x = [timing.state(f"x{i + 1}", rest) for i in range(len(feedback))]
    head = weighted([1, *(-a for a in feedback)], [u, *x])
    for state, source in zip(x, [head, *x], strict=False):
        timing.move(state, source)
    return timing.held(weighted([direct, *forward], [u, *x]))


def polynomial(table: Any, what: str, timing: Timing) -> list[Coefficient]:
    """The coefficients, from the first that is not the number 0."""
    if isinstance(table, list | tuple) and has_signals(table):
        entries = [assembled(entry, what) for entry in table]  # apart, so that zeros stay numbers
    else:
        whole = assembled(table, what)
        is_one_row = whole.ndim == 0 or whole.size == whole.shape[-1]  # SciPy nests a lone row
        entries = list(whole.reshape(-1) if is_one_row else whole)
    if any(entry.shape for entry in entries):
        raise DiagramError(
            f"{what} must be one flat list of coefficients.",
            remedy="For several inputs or outputs, use a block for each, or cbd.state_space.",
        )
    coefficients = [timing.read(x) if isinstance(x, Signal) else float(x) for x in entries]
    while coefficients and is_number(coefficients[0], 0):
        del coefficients[0]
    return coefficients


def numbers_among_signals(name: str, table: Any) -> dict[str, float]:
    """For the picture, which shows a list's signals as ports and would lose its numbers."""
    if isinstance(table, Signal) or not has_signals(table):
        return {}
    return {f"{name}[{i}]": float(x) for i, x in enumerate(table) if not has_signals(x)}


def is_number(coefficient: Coefficient, number: float) -> bool:
    return not isinstance(coefficient, Signal) and coefficient == number


def divided(coefficient: Coefficient, leading: Coefficient) -> Coefficient:
    if is_number(coefficient, 0) or is_number(leading, 1):
        return coefficient
    return coefficient / leading


def weighted(weights: Sequence[Coefficient], signals: Sequence[Signal]) -> Signal:
    """A signal whose weight is the number 0 is not read, and so closes no algebraic loop."""
    pairs = [(w, x) for w, x in zip(weights, signals, strict=True) if not is_number(w, 0)]
    terms = [x if is_number(w, 1) else w * x for w, x in pairs]
    return summed(terms or [0 * signals[-1]])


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
    """A PID controller: kp + ki / s + kd s bandwidth / (s + bandwidth).

    Parameters
    ----------
    error
        The goal less the measurement.
    kp, ki, kd
        The gains on the error, on its integral and on its derivative.
    bandwidth
        That of the low-pass filter on the derivative, in radians per unit of time.
    low, high
        Limits on the output.
    tracking
        Against windup, what the limits cut off drains the integral at this rate. By default it is
        ki / kp, at which the integral never passes a limit by more than the derivative term.
    """
    d = error.diagram
    rest = at_rest(error)
    total = d.integrator("integral", rest)
    smooth = d.integrator("filter", rest)
    change = (error - smooth) * bandwidth
    smooth.derivative = change
    wanted = error * kp + total + change * kd
    if low is None and high is None:
        total.derivative = error * ki
        return wanted
    u = clip(wanted, -inf if low is None else low, inf if high is None else high)
    if tracking is None:  # with kp = 0 it is 1, or 0 if there is no integral either
        tracking = where(d.signal_of(kp), abs(d.signal_of(ki) / kp), d.signal_of(ki) != 0)
    total.derivative = error * ki + (u - wanted) * tracking
    return u
