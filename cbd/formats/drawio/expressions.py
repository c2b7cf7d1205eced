"""A block's settings, which are written as Python but are read only as arithmetic."""

import ast
import logging
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.errors import DataError

LONGEST = 1000  # characters
LONGEST_LIST = 50_000
CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
LEVELS = {name: float(level) for name, level in logging.getLevelNamesMapping().items()}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.UAdd: operator.pos, ast.USub: operator.neg,
}  # fmt: skip


def evaluate(text: str, parameters: Mapping[str, Any], d: Diagram) -> Any:
    """The value of a setting: a float, a list of floats, text or None.

    It is a signal of `d` if it depends on a parameter or on DELTA_T, so that a sweep can change it.
    """

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as literal):
                return float(literal)  # so that no power can grow without bound
            case ast.Constant(str() | None as literal):
                return literal
            case ast.Name(name) if name in parameters:
                return parameters[name]
            case ast.Name("DELTA_T"):
                return d.dt
            case ast.Attribute(ast.Name("math" | "np"), name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.Attribute(ast.Name("logging" | "level"), name) if name in LEVELS:
                return LEVELS[name]
            case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf" | "nan" as word)], []):
                return float(word)
            case ast.Name("pi"):
                return math.pi
            case ast.Name(name):
                raise DataError(f'the class has no parameter "{name}" to use here')
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return OPERATORS[type(sign)](number(operand))
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                result = OPERATORS[type(sign)](number(left), number(right))
                if isinstance(result, complex):
                    raise ArithmeticError
                return result
            case ast.List(items) | ast.Tuple(items):
                is_table = all(isinstance(item, ast.List) for item in items)
                numbers = [value(item) if is_table else number(item) for item in items]
                if not numbers or any(isinstance(x, Signal) for x in numbers):
                    raise DataError("a list holds one or more plain numbers")
                return numbers
        raise DataError("only arithmetic on numbers and parameters is allowed")

    def number(node: ast.expr) -> Any:
        if not isinstance(result := value(node), float | Signal):
            raise DataError(f"{result!r:.40} is not a number")
        return result

    if not text.strip():
        return None
    try:
        return value(parsed(text))
    except RecursionError:
        raise DataError("it is nested too deeply") from None
    except ArithmeticError:
        raise DataError("it has no finite, real value") from None


def room_for(text: str) -> int:
    """How many characters a setting like this one may have."""
    return LONGEST_LIST if text.startswith("[") else LONGEST


def parsed(text: str) -> ast.expr:
    if len(text) > room_for(text):
        raise DataError(f"it is longer than {room_for(text):,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's remarks on odd literals
            tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError:
        raise DataError("it is not an expression") from None
    except (RecursionError, MemoryError):
        raise DataError("it is nested too deeply") from None
    if isinstance(tree.body, ast.Tuple) and not text.strip().startswith("("):
        raise DataError("write a decimal with a point, and a list in brackets")
    return tree.body


def written(value: Any) -> str:
    """The text that `evaluate`, and Python, read back as exactly this value."""
    if value is None or isinstance(value, str | bool):
        return repr(value)
    if np.size(value) > LONGEST_LIST:  # too long in any case, and perhaps huge
        return written(np.ravel(value)[:LONGEST_LIST])
    if np.ndim(value):
        return f"[{', '.join(map(written, value))}]"
    number = float(value)
    return repr(number).removesuffix(".0") if math.isfinite(number) else f"float('{number}')"
