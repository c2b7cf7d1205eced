"""Division, comparison and choice, element by element."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

import numpy as np

from cbd.core.block import Elementwise, Gradients
from cbd.core.errors import DiagramError

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
SIGNS = {"<=": "≤", "==": "=", "!=": "≠", ">=": "≥"}


class Feature(NamedTuple):
    """How far a block's `argument` may move in one step of a solver, so that no bump is missed.

    That is `room`, or its distance from 0 if that is more. In exp(-t^2) the argument may go from
    -100 to -50 in a step, but from -2 only to 0.
    """

    argument: Any
    room: float
    periodic: bool = False  # then the distance from 0 gives no more room


class Binary(Elementwise):
    """A block of two inputs. Where the second is a plain number, a drawing writes it in."""

    ports: tuple[str, ...] = ("in1", "in2")

    def symbol_with(self, operand: str) -> str:
        return f"{self.symbol}(u, {operand})"


@dataclass(unsafe_hash=True)
class Divide(Binary):
    """y = in1 / in2"""

    symbol = "÷"
    port_labels = ("\N{MULTIPLICATION SIGN}", "÷")
    may_give_nan = True

    def compute(self, a: Any, b: Any) -> Any:
        return np.divide(a, b)

    def is_linear(self, varying: Collection[int]) -> bool:
        return 1 not in varying

    def feature(self, x: Sequence[Any]) -> Feature:
        return Feature(x[1], room=0)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [lambda: g / x[1], lambda: -(g * y) / x[1]]

    def symbol_with(self, operand: str) -> str:
        return f"÷ {operand}"


@dataclass(unsafe_hash=True)
class Compare(Binary):
    """y = 1 if `in1 relation in2` holds, else 0. NaN stays NaN."""

    relation: str
    port_labels = ("a", "b")

    def __post_init__(self) -> None:
        if self.relation not in RELATIONS:
            raise DiagramError(f"Compare takes <, <=, ==, !=, >= or >, not {self.relation!r}.")
        self.symbol = "a " + self.symbol_with("b")

    def compute(self, a: Any, b: Any) -> Any:
        holds = RELATIONS[self.relation](a, b)
        return np.where(np.isnan(a) | np.isnan(b), nan, np.where(holds, 1.0, 0.0))

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        return watch.side(x[0] - x[1], self.relation in ("==", "!=")).through(self, 0)

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None, None]

    def symbol_with(self, operand: str) -> str:
        return f"{SIGNS.get(self.relation, self.relation)} {operand}"


@dataclass(unsafe_hash=True)
class Select(Elementwise):
    """y = `then` where the condition is not 0, `else` where it is 0, and NaN where it is NaN."""

    ports = ("condition", "then", "else")
    port_labels = ("if", "then", "else")
    selects = True
    hides_nan = True

    def compute(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return np.where(np.isnan(condition), nan, np.where(condition, then, otherwise))

    def is_linear(self, varying: Collection[int]) -> bool:
        return 0 not in varying

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None, lambda: x[0].through(self, g, 0), lambda: x[0].through(self, 0, g)]
