"""The few instructions that loop nests are written in. A printer turns them into one language."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from math import inf
from typing import Any, NamedTuple

# What each reduction starts from.
NEUTRAL = {"+": 0.0, "minimum": inf, "maximum": -inf}
# The functions of the Math block that have another name in C's library.
C_NAMES = {
    "absolute": "fabs", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2",
    "power": "pow",
}  # fmt: skip


class Value(NamedTuple):
    """A number or a truth value, or a SIMD vector of several."""

    text: str  # the code that stands for it: a variable's name, a literal or an expression
    lanes: int = 1
    truth: bool = False


class Index(NamedTuple):
    """A position in an array: `offset`, plus counter * factor for each of the `terms`.

    For example, 3 i + 2 is `Index(2, (("i", 3),))`. In a SIMD loop it stands for several positions
    at once, one for each of its `lanes`, which are `stride` apart.
    """

    offset: int = 0
    terms: tuple[tuple[str, int], ...] = ()
    lanes: int = 1
    stride: int = 0

    def plus(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return self._replace(offset=self.offset + other)
        return Index(
            self.offset + other.offset,
            self.terms + other.terms,
            max(self.lanes, other.lanes),
            self.stride + other.stride,
        )

    def times(self, factor: int) -> Index:
        terms = tuple((counter, weight * factor) for counter, weight in self.terms)
        return Index(self.offset * factor, terms, self.lanes, self.stride * factor)

    @property
    def text(self) -> str:
        """As C and JavaScript write it."""
        terms = [i if factor == 1 else f"{factor} * {i}" for i, factor in self.terms]
        if self.offset or not terms:
            terms.append(str(self.offset))
        return " + ".join(terms)


class Address(NamedTuple):
    """The place `pointer[at]`."""

    pointer: str
    at: Index = Index()

    def plus(self, other: Index | int) -> Address:
        return Address(self.pointer, self.at.plus(other))


class Printer(ABC):
    """Each method adds code to the text, and returns a Value that stands for the result."""

    lanes = 1  # how many elements an array loop takes at once
    rows = 1  # how many rows of a matrix product are kept in registers

    def __init__(self) -> None:
        #: Values already computed in this straight run of code. Every branch clears it.
        self.known: dict[Any, Value] = {}

    def naming(self, node: Any) -> None:  # noqa: B027
        """Hear which block is printed next, so that variables can be named after it."""

    def hold(self, value: Value) -> Value:
        """Compute `value` at this point, so that using it twice does not repeat the work."""
        return value

    def one_if(self, truth: Value) -> Value:
        """A truth value as a number: 1, or else 0."""
        return self.op("select", truth, self.number(1), self.number(0))

    @abstractmethod
    def number(self, value: float) -> Value: ...

    @abstractmethod
    def op(self, name: str, *operands: Value) -> Value:
        """Arithmetic, a comparison, "select", or a function of the Math block, lane by lane."""

    @abstractmethod
    def across(self, name: str, vector: Value) -> Value:
        """The "+", "minimum" or "maximum" of a vector's lanes."""

    def widened(self, value: Value, lanes: int, more: int, filler: float) -> Value:
        """A vector of `more` lanes, with `value` in the first few. Only SIMD printers need it."""
        raise NotImplementedError

    @abstractmethod
    def load(self, address: Address) -> Value: ...

    @abstractmethod
    def store(self, address: Address, value: Value) -> None: ...

    @abstractmethod
    def variable(self, value: Value, lanes: int = 1) -> Value:
        """A new variable that holds `value`, for `get` and `set`."""

    @abstractmethod
    def get(self, variable: Value) -> Value: ...

    @abstractmethod
    def set(self, variable: Value, value: Value) -> None: ...

    @abstractmethod
    def index_of(self, value: Value) -> Index:
        """A whole number as an index. The caller has made sure that it is in range."""

    @abstractmethod
    def value_of(self, index: Index) -> Value:
        """An index as a number."""

    @abstractmethod
    def loop(self, positions: range | None = None) -> AbstractContextManager[Index]:
        """Repeat for each of some positions or, with none given, count up until `leave`."""

    @abstractmethod
    def leave(self, condition: Value) -> None:
        """Break out of the innermost loop if the condition holds."""

    @abstractmethod
    def when(self, condition: Value) -> AbstractContextManager[None]:
        """What is printed inside runs only if the condition holds."""

    @abstractmethod
    def watch(self, value: Value) -> None:
        """Note whether any lane is NaN or infinite."""

    @abstractmethod
    def failed(self) -> Value:
        """Whether any value watched so far was NaN or infinite."""
