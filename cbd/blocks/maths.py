"""The Math block and its one table of functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import log, tau
from typing import Any

import numpy as np

from cbd.blocks.arithmetic import Binary, Feature, Select
from cbd.blocks.calls import call
from cbd.core.block import Gradients
from cbd.core.errors import DiagramError
from cbd.core.five import Constant

SYMBOLS = {"absolute": "|u|", "minimum": "min", "maximum": "max"}


def math(name: str, x: Any) -> Any:
    return x.through(Math(name))


def unless(condition: Any, slope: Any) -> Any:
    """`slope`, or 0 at the points where its formula breaks down although the function is flat."""
    return condition.through(Select(), 0, slope)


# NumPy's name, then for each input the slope of the result y. None is a slope of 0.
FUNCTIONS: dict[str, tuple[Callable[..., Any] | None, ...]] = {
    "absolute": (lambda y, x: (x > 0) - (x < 0),),
    "sqrt": (lambda y, x: 0.5 / y,),
    "exp": (lambda y, x: y,),
    "expm1": (lambda y, x: math("exp", x),),
    "log": (lambda y, x: 1 / x,),
    "log1p": (lambda y, x: 1 / (1 + x),),
    "log2": (lambda y, x: 1 / (x * log(2)),),
    "log10": (lambda y, x: 1 / (x * log(10)),),
    "sin": (lambda y, x: math("cos", x),),
    "cos": (lambda y, x: -math("sin", x),),
    "tan": (lambda y, x: 1 + y * y,),
    "arcsin": (lambda y, x: 1 / math("sqrt", 1 - x * x),),
    "arccos": (lambda y, x: -1 / math("sqrt", 1 - x * x),),
    "arctan": (lambda y, x: 1 / (1 + x * x),),
    "sinh": (lambda y, x: math("cosh", x),),
    "cosh": (lambda y, x: math("sinh", x),),
    "tanh": (lambda y, x: 1 - y * y,),
    "floor": (None,),
    "ceil": (None,),
    "trunc": (None,),
    "rint": (None,),
    "power": (
        lambda y, a, b: unless(b == 0, b * a ** (b - 1)),
        lambda y, a, b: unless(a == 0, y * math("log", a)),
    ),
    "fmod": (lambda y, a, b: 1, lambda y, a, b: -math("trunc", a / b)),
    "arctan2": (lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b)),
    "minimum": (lambda y, a, b: a < b, lambda y, a, b: a >= b),
    "maximum": (lambda y, a, b: a > b, lambda y, a, b: a <= b),
}
PARTIAL = {"sqrt", "log", "log1p", "log2", "log10", "arcsin", "arccos", "power"}
HIGH_POWER = 4  # above which a power is as sharp as an exponential


@dataclass(unsafe_hash=True)
class Math(Binary):
    """y = function(u), or function(in1, in2), for a function in the table."""

    function: str

    def __post_init__(self) -> None:
        if self.function not in FUNCTIONS:
            raise DiagramError(f"Math has no {self.function!r}. It has {', '.join(FUNCTIONS)}.")
        self.symbol = SYMBOLS.get(self.function, self.function)
        self.selects = self.function in ("minimum", "maximum")
        self.may_give_nan = self.function in PARTIAL
        if len(FUNCTIONS[self.function]) == 1:
            self.ports = ("in",)
        else:
            self.port_labels = ("", "") if self.selects else ("a", "b")

    def compute(self, *inputs: Any) -> Any:
        if any(np.shape(x) for x in inputs):
            return getattr(np, self.function)(*inputs)
        return call(self.function, *inputs)  # the C library's, so that native code agrees

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        match self.function, x:
            case "absolute", [u]:
                return (watch.corner(u) < 0).through(Select(), -u, u)
            case "minimum", [a, b]:
                return (watch.corner(a - b) < 0).through(Select(), a, b)
            case "maximum", [a, b]:
                return (watch.corner(a - b) > 0).through(Select(), a, b)
            case "floor" | "ceil" | "trunc", [u]:
                return watch.stair(u).through(self)
            case "rint", [u]:
                return (watch.stair(u + 0.5) - 0.5).through(self)
            case "fmod", [a, b]:
                return a - b * math("trunc", watch.stair(a / b))
            case "arctan2", [y, along]:  # it jumps by a whole turn across the negative axis
                angle = y.through(self, along)
                side = watch.side(y)
                turns = (side >= 0) * (angle < -2) - (side < 0) * (angle > 2)
                return angle + tau * turns
        return None

    def feature(self, x: Sequence[Any]) -> Feature | None:
        if self.function in ("exp", "expm1", "tanh", "arctan"):
            return Feature(x[0], room=2)
        if self.function in ("sin", "cos", "tan"):
            return Feature(x[0], room=2, periodic=True)
        if self.function == "power" and isinstance(x[1].node.block, Constant):
            exponent = x[1].node.block.value
            if exponent.min() < 0:
                return Feature(x[0], room=0)
            if exponent.max() > HIGH_POWER:
                return Feature((abs(x[0]) - 1) * exponent, room=2)
        elif self.function == "power":  # an exponential, to another base
            return Feature(x[1] * math("log", abs(x[0]) + 1e-300), room=2)
        return None

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        def chain(slope: Callable[..., Any]) -> Any:
            return g * slope(y, *x)

        return [partial(chain, slope) if slope else None for slope in FUNCTIONS[self.function]]
