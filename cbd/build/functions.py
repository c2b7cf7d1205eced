"""NumPy's functions, on signals."""

from collections.abc import Callable, Sequence

from cbd import blocks
from cbd.blocks import algebra
from cbd.blocks.shapes import spliced
from cbd.build.composites import block
from cbd.build.signals import Signal, Value, apply, at_rest, diagram_of, require_ordered

__all__ = [
    "add_at", "arccos", "arcsin", "arctan", "arctan2", "broadcast_to", "ceil", "clip",
    "concatenate", "cos", "cosh", "delay", "exp", "expm1", "floor", "fmod", "hardlimit", "log",
    "log1p", "log2", "log10", "maximum", "minimum", "outer", "rint", "sign", "sin", "sinh",
    "solve", "sqrt", "stack", "take", "tan", "tanh", "trunc", "where",
]  # fmt: skip


def math(name: str) -> Callable[..., Signal]:
    def function(*inputs: Value) -> Signal:
        return apply(blocks.Math(name), *inputs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"NumPy's `{name}`, as a block."
    return function


sqrt, exp, expm1 = map(math, ["sqrt", "exp", "expm1"])
log, log1p, log2, log10 = map(math, ["log", "log1p", "log2", "log10"])
sin, cos, tan, sinh, cosh, tanh = map(math, ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
arcsin, arccos, arctan, arctan2 = map(math, ["arcsin", "arccos", "arctan", "arctan2"])
floor, ceil, trunc, rint, fmod = map(math, ["floor", "ceil", "trunc", "rint", "fmod"])
minimum, maximum = map(math, ["minimum", "maximum"])


def hardlimit(x: Signal, at_zero: float = 1.0, tolerance: float = 0.0) -> Signal:
    """+1 above 0, -1 below, and `at_zero` within `tolerance` of 0."""
    return apply(blocks.HardLimit(at_zero, tolerance), x)


def sign(x: Signal) -> Signal:
    """+1 above 0, -1 below, and 0 at 0."""
    return hardlimit(x, at_zero=0)


def where(condition: Value, then: Value, otherwise: Value) -> Signal:
    """`then` where the condition is not 0, and elsewhere `otherwise`: the `if` for signals."""
    return apply(blocks.Select(), condition, then, otherwise)


def delay(x: Signal, initial: Value | None = None, period: float | None = None) -> Signal:
    """`x`, one step late. It starts from `initial`, or from zeros."""
    if initial is None:
        initial = at_rest(x)
    return apply(blocks.Delay(None, period), x, initial)


@block(icon="saturation", settings=("low", "high"))
def clip(x: Value, low: Value, high: Value) -> Signal:
    """`x`, kept from `low` to `high`. On a limit itself, the gradient is that of x."""
    require_ordered(low, high)
    return minimum(high, maximum(low, diagram_of(x, low, high).signal_of(x)))


@block
def outer(a: Value, b: Value) -> Signal:
    """y[i, j] = a[i] * b[j]"""
    d = diagram_of(a, b)
    result: Signal = algebra.outer(d.signal_of(a).reshape(-1), d.signal_of(b).reshape(-1))
    return result


def solve(matrix: Value, right: Value) -> Signal:
    """y such that matrix @ y = right."""
    return apply(blocks.Solve(), matrix, right)


def take(x: Value, index: Value, axis: int = 0) -> Signal:
    """x[index] along an axis, where `x` may be a plain array and `index` a signal."""
    x = diagram_of(x, index).signal_of(x)
    return x.through(blocks.Take(x.axis(axis)), index)


def add_at(x: Value, index: Value, amount: Value, axis: int = 0) -> Signal:
    """`x`, with `amount` added to x[index] along an axis."""
    x, index, amount = map(diagram_of(x, index, amount).signal_of, (x, index, amount))
    axis = x.axis(axis)
    amount = broadcast_to(amount, spliced(x.shape, axis, index.shape))
    return x.through(blocks.AddAt(axis), index, amount)


def broadcast_to(x: Signal, shape: Sequence[int]) -> Signal:
    """`x`, repeated to fill a shape."""
    return x if x.shape == tuple(shape) else x.through(blocks.Broadcast(tuple(shape)))


def concatenate(pieces: Sequence[Value], axis: int = 0) -> Signal:
    """The pieces end to end, along an axis that they have."""
    signals = list(map(diagram_of(*pieces).signal_of, pieces))
    return apply(blocks.Concatenate(len(signals), signals[0].axis(axis)), *signals)


def stack(pieces: Sequence[Value], axis: int = 0) -> Signal:
    """The pieces side by side, along a new axis. Scalars make a vector."""
    signals = map(diagram_of(*pieces).signal_of, pieces)
    if axis >= 0:
        new_axis = (*[slice(None)] * axis, None)
    else:
        new_axis = (..., None, *[slice(None)] * (-1 - axis))  # type: ignore[arg-type]
    return concatenate([x[new_axis] for x in signals], axis)
