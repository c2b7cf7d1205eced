"""A block's line of Python, found by handing its `compute` names in place of numbers.

>>> from cbd.blocks import Adder
>>> trace(Adder("+-"), "y", (), ["a", "b"], [(), ()])
['y = a - b']
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any, NoReturn

import numpy as np

from cbd.blocks import Block, Shape
from cbd.blocks.calls import Symbolic
from cbd.blocks.maths import FUNCTIONS

# Python's levels of precedence, from the loosest to the tightest.
CONDITIONAL, LOGIC, COMPARISON, BIT_OR, SUM, PRODUCT, NEGATION, ATOM = range(8)
LONGEST = 2000  # characters of an expression; Python's compiler recurses once for each operator
SCALAR_FUNCTIONS = {*FUNCTIONS, "divide", "isfinite", "sign"}  # which `numerics` has for floats


@dataclass(slots=True)
class Tape:
    """The lines that compute one block. If it has no arrays they use floats, for speed."""

    variable: str
    scalar: bool
    lines: list[str]


def trace(
    block: Block, variable: str, shape: Shape, inputs: Sequence[str], shapes: Sequence[Shape]
) -> list[str] | None:
    """Lines that set `variable` to the block's output, or None if `compute` needs real numbers."""
    tape = Tape(variable, not shape and not any(shapes), [])
    terms = [Term(tape, name, ATOM, size) for name, size in zip(inputs, shapes, strict=True)]
    try:
        text = spelled(block.compute(*terms))
    except Exception:  # if that is a fault of the block's, it shows when the block is called
        return None
    if not shape and not tape.scalar:
        text = f"float({text})"
    return [*tape.lines, f"{variable} = {text}"]


def spelled(value: Any, precedence: int = CONDITIONAL) -> str:
    """A value as Python source, in brackets if its own precedence is below the one given."""
    if isinstance(value, Term):
        return value.text if value.precedence >= precedence else f"({value.text})"
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, int | np.integer):
        return str(int(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, slice):
        parts = ["" if x is None else spelled(x) for x in (value.start, value.stop, value.step)]
        return ":".join(parts).removesuffix(":")
    raise TypeError(f"{value!r} cannot be written into code")


def infix(symbol: str, precedence: int, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """The method for an operator. The `reflected` one has the Term on its right, as in 1 - x."""

    def operator(term: Term, other: Any) -> Term:
        a, b = (other, term) if reflected else (term, other)
        left = spelled(a, precedence + 1 if precedence == COMPARISON else precedence)
        return term.new(f"{left} {symbol} {spelled(b, precedence + 1)}", precedence)

    return operator


class Term(Symbolic):
    """A Python expression. Arithmetic on Terms computes nothing, and gives a longer Term.

    Only the Terms for a block's inputs know their shapes.
    """

    __slots__ = ("known_shape", "precedence", "tape", "text")

    def __init__(self, tape: Tape, text: str, precedence: int, shape: Shape | None = None) -> None:
        self.tape = tape
        self.text = text
        self.precedence = precedence
        self.known_shape = shape

    def new(self, text: str, precedence: int = ATOM) -> Term:
        """A Term for this text, which gets a line of its own if it is very long."""
        tape = self.tape
        if len(text) > LONGEST:
            part = f"_{tape.variable}_{len(tape.lines)}"  # no other name begins so
            tape.lines.append(f"{part} = {text}")
            return Term(tape, part, ATOM)
        return Term(tape, text, precedence)

    def call(self, name: str, *arguments: Any) -> Term:
        return self.new(f"{name}({', '.join(map(spelled, arguments))})")

    def method(self, name: str, *arguments: Any) -> Term:
        return self.call(f"{spelled(self, ATOM)}.{name}", *arguments)

    __add__ = infix("+", SUM)
    __sub__ = infix("-", SUM)
    __mul__ = infix("*", PRODUCT)
    __radd__ = infix("+", SUM, reflected=True)
    __rsub__ = infix("-", SUM, reflected=True)
    __rmul__ = infix("*", PRODUCT, reflected=True)
    __matmul__ = infix("@", PRODUCT)
    __lt__ = infix("<", COMPARISON)
    __le__ = infix("<=", COMPARISON)
    __eq__ = infix("==", COMPARISON)
    __ne__ = infix("!=", COMPARISON)
    __ge__ = infix(">=", COMPARISON)
    __gt__ = infix(">", COMPARISON)
    sum = partialmethod(method, "sum")
    min = partialmethod(method, "min")
    max = partialmethod(method, "max")

    def __or__(self, other: Any) -> Term:
        if other is False:
            return self
        if self.tape.scalar:
            return self.new(f"{spelled(self, COMPARISON)} or {spelled(other, COMPARISON)}", LOGIC)
        return self.new(f"{spelled(self, BIT_OR)} | {spelled(other, SUM)}", BIT_OR)

    __ror__ = __or__

    def __neg__(self) -> Term:
        return self.new(f"-{spelled(self, NEGATION)}", NEGATION)

    def __abs__(self) -> Term:
        return self.call("abs", self)

    def __getitem__(self, key: Any) -> Term:
        parts = key if isinstance(key, tuple) else (key,)
        return self.new(f"{spelled(self, ATOM)}[{', '.join(map(spelled, parts))}]")

    def __array_ufunc__(self, function: np.ufunc, how: str, *x: Any) -> Any:
        return self.numpy(function, x) if how == "__call__" else self.refuse()

    def __array_function__(self, function: Any, types: Any, x: Any, options: Any) -> Any:
        if function is np.shape and self.known_shape is not None:
            return self.known_shape
        return self.refuse() if options or function is np.shape else self.numpy(function, x)

    def numpy(self, function: Any, x: Sequence[Any]) -> Any:
        """A call to a NumPy function or, for scalars, a quicker equivalent."""
        name = function.__name__
        if getattr(np, name, None) is not function:
            self.refuse()
        if not self.tape.scalar:
            return self.call(f"np.{name}", *x)
        if name == "where":
            condition, then = (spelled(each, LOGIC) for each in x[:2])
            return self.new(f"{then} if {condition} else {spelled(x[2])}", CONDITIONAL)
        if name == "isnan":
            is_literal = self.text[0].isdigit()
            return False if is_literal else self != self  # only NaN differs from itself
        return self.call(name, *x) if name in SCALAR_FUNCTIONS else self.refuse()

    def refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a term has no value")

    __bool__ = __array__ = __iter__ = refuse
