"""What generated Python calls. Like C, and unlike Python, it gives NaN or inf and never raises."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from math import inf, isfinite, nan
from typing import Any

import numpy as np

__all__ = ["inf", "isfinite", "nan", "np", "operator", "reduce"]


class NotFinite(ArithmeticError):
    """A NaN or an infinity reached something that is watched."""


def total(exact: Callable[..., float], special: Callable[..., Any]) -> Callable[..., float]:
    """The C library's function through `math`, with NumPy's answer where `math` would raise."""

    def function(*x: float) -> float:
        try:
            return exact(*x)
        except (ArithmeticError, ValueError):
            return float(special(*x))

    return function


def rounding(whole: Any) -> Callable[[float], float]:
    return lambda x: math.copysign(whole(x), x) if isfinite(x) else x


absolute, sqrt, power = abs, total(math.sqrt, np.sqrt), total(math.pow, np.power)
exp, expm1 = total(math.exp, np.exp), total(math.expm1, np.expm1)
log, log1p = total(math.log, np.log), total(math.log1p, np.log1p)
log2, log10 = total(math.log2, np.log2), total(math.log10, np.log10)
sin, cos, tan = total(math.sin, np.sin), total(math.cos, np.cos), total(math.tan, np.tan)
sinh, cosh, tanh = total(math.sinh, np.sinh), total(math.cosh, np.cosh), math.tanh
arcsin, arccos = total(math.asin, np.arcsin), total(math.acos, np.arccos)
arctan, arctan2, fmod = math.atan, math.atan2, total(math.fmod, np.fmod)
floor, ceil, trunc, rint = map(rounding, (math.floor, math.ceil, math.trunc, round))


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(inf, b)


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


def require_finite(scalars: tuple[float, ...], *arrays: Any) -> None:
    if not all(map(isfinite, scalars)) or (
        arrays and not all(np.isfinite(x).all() for x in arrays)
    ):
        raise NotFinite("a NaN or an infinity reached a state or an output")
