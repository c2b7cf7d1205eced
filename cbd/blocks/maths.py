"""The Math block and its one table of functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import log
from typing import Any

from cbd.blocks.arithmetic import Elementwise, Select
from cbd.blocks.base import Gradients, Shape, Term, numbered
from cbd.core.errors import DiagramError


def call(name: str, x: Any, *others: Any) -> Any:
    return x.through(Math(name), *others)


def unless(condition: Any, slope: Any) -> Any:
    """`slope`, or 0 at the points where its formula breaks down although the function is flat."""
    return condition.through(Select(), 0, slope)


# NumPy's name, then for each input the slope of the result y. None is a slope of 0.
FUNCTIONS: dict[str, tuple[Callable[..., Any] | None, ...]] = {
    "absolute": (lambda y, x: (x > 0) - (x < 0),),
    "sqrt": (lambda y, x: 0.5 / y,),
    "exp": (lambda y, x: y,),
    "expm1": (lambda y, x: call("exp", x),),
    "log": (lambda y, x: 1 / x,),
    "log1p": (lambda y, x: 1 / (1 + x),),
    "log2": (lambda y, x: 1 / (x * log(2)),),
    "log10": (lambda y, x: 1 / (x * log(10)),),
    "sin": (lambda y, x: call("cos", x),),
    "cos": (lambda y, x: -call("sin", x),),
    "tan": (lambda y, x: 1 + y * y,),
    "arcsin": (lambda y, x: 1 / call("sqrt", 1 - x * x),),
    "arccos": (lambda y, x: -1 / call("sqrt", 1 - x * x),),
    "arctan": (lambda y, x: 1 / (1 + x * x),),
    "sinh": (lambda y, x: call("cosh", x),),
    "cosh": (lambda y, x: call("sinh", x),),
    "tanh": (lambda y, x: 1 - y * y,),
    "floor": (None,),
    "ceil": (None,),
    "trunc": (None,),
    "rint": (None,),
    "power": (
        lambda y, a, b: unless(b == 0, b * a ** (b - 1)),
        lambda y, a, b: unless(a == 0, y * call("log", a)),
    ),
    "fmod": (lambda y, a, b: 1, lambda y, a, b: -call("trunc", a / b)),
    "arctan2": (lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b)),
    "minimum": (lambda y, a, b: a < b, lambda y, a, b: a >= b),
    "maximum": (lambda y, a, b: a > b, lambda y, a, b: a <= b),
}


@dataclass(frozen=True)
class Math(Elementwise):
    """y = function(u), or function(in1, in2), for a function in the table."""

    function: str

    def __post_init__(self) -> None:
        if self.function not in FUNCTIONS:
            raise DiagramError(f"Math has no {self.function!r}. It has {', '.join(FUNCTIONS)}.")

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in",) if len(FUNCTIONS[self.function]) == 1 else numbered(2)

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"{'np.' if shape else ''}{self.function}({', '.join(inputs)})"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        def chain(slope: Callable[..., Any]) -> Any:
            return g * slope(y, *x)

        return [partial(chain, slope) if slope else None for slope in FUNCTIONS[self.function]]
