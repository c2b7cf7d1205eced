"""What blocks compute with. Like C, and unlike Python, it gives NaN or inf and never raises.

Generated Python calls these too, and an exported file holds a copy of those that it uses.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from math import inf, isfinite, nan
from typing import Any

import numpy as np


def never_raising(exact: Callable[..., float], special: Callable[..., Any]) -> Callable[..., float]:
    """The C library's function through `math`, with NumPy's answer where `math` would raise."""

    def function(*x: float) -> float:
        try:
            return exact(*x)
        except (ArithmeticError, ValueError):
            return float(special(*x))

    return function


def rounding(whole: Any) -> Callable[[float], float]:
    """One of Python's roundings as C does it: to a float, keeping the sign, inf and NaN."""
    return lambda x: math.copysign(whole(x), x) if isfinite(x) else x


absolute = abs
sqrt = never_raising(math.sqrt, np.sqrt)
power = never_raising(math.pow, np.power)
fmod = never_raising(math.fmod, np.fmod)
exp = never_raising(math.exp, np.exp)
expm1 = never_raising(math.expm1, np.expm1)
log = never_raising(math.log, np.log)
log1p = never_raising(math.log1p, np.log1p)
log2 = never_raising(math.log2, np.log2)
log10 = never_raising(math.log10, np.log10)
sin = never_raising(math.sin, np.sin)
cos = never_raising(math.cos, np.cos)
tan = never_raising(math.tan, np.tan)
sinh = never_raising(math.sinh, np.sinh)
cosh = never_raising(math.cosh, np.cosh)
tanh = math.tanh
arcsin = never_raising(math.asin, np.arcsin)
arccos = never_raising(math.acos, np.arccos)
arctan = math.atan
arctan2 = math.atan2
floor = rounding(math.floor)
ceil = rounding(math.ceil)
trunc = rounding(math.trunc)
rint = rounding(round)


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(inf, b)


def sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else abs(x)


def minimum(a: float, b: float) -> float:
    return a if a < b or a != a else b


def maximum(a: float, b: float) -> float:
    return a if a > b or a != a else b


def argmin(x: Any, axis: int) -> Any:
    return np.where(np.isnan(x).any(axis), nan, x.argmin(axis))


def argmax(x: Any, axis: int) -> Any:
    return argmin(-x, axis)


def positions(index: Any, size: int) -> tuple[Any, Any]:
    """Which indices are positions, and all of them as integers that are safe to use."""
    valid = (index == np.floor(index)) & (index >= -size) & (index < size)
    return valid, np.where(valid, index, 0).astype(np.intp)


def take(x: Any, index: Any, axis: int) -> Any:
    if isinstance(index, float) and index.is_integer() and 0 <= index < x.shape[axis]:
        return x.take(int(index), axis)  # the usual case, in a tenth of the time
    valid, safe = positions(index, x.shape[axis])
    valid = np.reshape(valid, safe.shape + (1,) * (x.ndim - axis - 1))
    return np.where(valid, x.take(safe, axis), nan)


def add_at(x: Any, index: Any, amount: Any, axis: int) -> Any:
    valid, safe = positions(index, x.shape[axis])
    result = x * (1.0 if valid.all() else nan)
    where: Any = (*[slice(None)] * axis, safe)
    np.add.at(result, where, amount)
    return result


def solve(matrix: Any, right: Any) -> Any:
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return np.full(right.shape, nan)


EVENT_LOG: ContextVar[list[Any] | None] = ContextVar("rows of the event log", default=None)


def add_to_log(*values: Any) -> float:
    if (rows := EVENT_LOG.get()) is not None:
        rows.append(np.concatenate([np.ravel(x) for x in values])[None])
    return 1.0


class NotFinite(ArithmeticError):
    """A NaN or an infinity reached something that is watched."""


def require_finite(scalars: tuple[float, ...], *arrays: Any) -> None:
    fine = all(map(isfinite, scalars))
    if not fine or (arrays and not all(np.isfinite(x).all() for x in arrays)):
        raise NotFinite("a NaN or an infinity reached a state or an output")
