"""The printer for C99. Variables take the names of the blocks that they hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from math import isfinite, isnan

from cbd.backends.c_lines import Line, declared, without_copies, without_unread
from cbd.backends.names import Names
from cbd.backends.printer import C_NAMES, Address, Index, Printer, Value
from cbd.blocks.maths import FUNCTIONS
from cbd.core.node import Node

FORMS = {
    "negate": "-{0}",
    "and": "{0} && {1}",
    "or": "{0} || {1}",
    "select": "{0} ? {1} : {2}",
    "fma": "{0} * {1} + {2}",
}
TRUTHS = ("<", "<=", "==", "!=", ">=", ">", "and", "or")
# Precedence: an operator of a higher level binds more tightly.
LEVELS = dict.fromkeys(TRUTHS, 3) | {
    "select": 1, "or": 2, "and": 2, "+": 4, "-": 4, "fma": 4, "*": 5, "/": 5, "negate": 6,
}  # fmt: skip
CHAINING = ("select", "+", "-", "*", "/")
TRUE = Value("1", truth=True)
FALSE = Value("0", truth=True)
WORDS = """
    asm auto bool break case char const continue default do double else enum errno extern false
    float for goto if inline int isfinite isnan linux long m register restrict return short signed
    sizeof static stderr stdin stdout struct switch true typedef typeof union unix unsigned void
    volatile while bad alignas alignof constexpr nullptr static_assert thread_local
    math_errhandling i386
"""
RESERVED = {*WORDS.split(), *FUNCTIONS, *C_NAMES.values()}
LONGEST = 110  # characters of an operation's operands, before some are given variables


class CNames(Names):
    def __init__(self, *reserved: str) -> None:
        super().__init__([*RESERVED, *reserved])

    def new(self, preferred: str) -> str:
        name = super().new(preferred)
        return name + "_" if re.match(r"[A-Z]{3}|[A-Z]+_", name) else name  # it may be a macro


def bare(value: Value) -> str:
    """Its text with no outer brackets. An opening one always belongs to the whole expression."""
    return value.text[1:-1] if value.text.startswith("(") else value.text


def number(value: float) -> str:
    """A literal that gives back the very same double."""
    if isfinite(value):
        rounded = f"{value:g}"
        return rounded if "e" in rounded and float(rounded) == value else repr(float(value))
    return "NAN" if isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


class C(Printer):
    def __init__(self, names: CNames, preferred: dict[Node, str]) -> None:
        super().__init__()
        self.preferred = preferred
        self.names = names
        self.hint = "value"  # what the next variable is called
        self.depth = 1
        self.lines: list[Line] = []
        self.types: dict[str, str] = {}  # of the local variables
        self.defined: set[str] = set()  # those that stand for the user's blocks, and must stay

        # What is known of some expressions, by their text.
        self.finite: set[str] = set()
        self.levels: dict[str, int] = {}  # how tightly the outermost operator binds
        self.tests: dict[str, Value] = {}  # the `test` of `test ? 1.0 : 0.0`

    def body(self) -> str:
        """The statements, without variables that nothing reads."""
        lines = without_unread(self.lines, self.types)
        doubles = {name for name, kind in self.types.items() if kind == "double"}
        return declared(without_copies(lines, doubles - self.defined), self.types)

    def say(self, text: str, sets: str | None = None) -> None:
        self.lines.append(Line(self.depth, text, sets))

    def comment(self, *lines: str) -> None:
        """Add a comment. It may hold users' names, so only harmless characters are kept."""
        self.say("")
        for line in lines:
            self.say(f"/* {re.sub(r'[^A-Za-z0-9 .,#()=+-]', '_', line)} */")

    def naming(self, node: Node) -> None:
        self.hint = self.preferred[node]

    def variable(self, value: Value, lanes: int = 1) -> Value:
        return self.assign(self.names.new(self.hint), value)

    def assign(self, name: str, value: Value) -> Value:
        self.types[name] = "int" if value.truth else "double"
        self.say(bare(value), name)
        return Value(name, truth=value.truth)

    def define(self, name: str, value: Value) -> Value:
        """A variable that never changes, and that tidying leaves in place."""
        self.defined.add(name)
        if self.is_finite(value):
            self.finite.add(name)
        return self.assign(name, value)

    def hold(self, value: Value) -> Value:
        is_name_or_number = "(" not in value.text.removeprefix("(-") and " " not in value.text
        if is_name_or_number:
            return value
        held = self.variable(value)
        if self.is_finite(value):
            self.finite.add(held.text)
        return held

    def is_finite(self, value: Value) -> bool:
        """Whether the value is sure to be neither NaN nor infinite."""
        return value.truth or value.text in self.finite

    def number(self, value: float) -> Value:
        text = number(value)
        text = f"({text})" if text.startswith("-") else text
        self.levels[text] = LEVELS["negate"]
        if isfinite(value):
            self.finite.add(text)
        return Value(text)

    def shortened(self, operands: Sequence[Value]) -> list[Value]:
        """If they are too long for a line together, the long ones are given variables."""
        if sum(len(x.text) for x in operands) <= LONGEST:
            return list(operands)
        share = LONGEST // len(operands)
        held = {x: self.hold(x) for x in dict.fromkeys(operands) if len(x.text) > share}
        return [held.get(x, x) for x in operands]

    def call(self, function: str, *operands: Value, truth: bool = False) -> Value:
        return Value(f"{function}({', '.join(map(bare, self.shortened(operands)))})", truth=truth)

    def op(self, name: str, *operands: Value) -> Value:
        if simpler := self.simplified(name, *operands):
            return simpler
        if name in FUNCTIONS:
            return self.call(C_NAMES.get(name, name), *operands)
        shorter = self.shortened(operands)
        x = [self.operand(name, place, value) for place, value in enumerate(shorter)]
        form = FORMS.get(name, "{0} " + name + " {1}")
        text = f"({form.format(*x)})"
        self.levels[text] = LEVELS[name]
        if name == "select":
            if all(map(self.is_finite, operands[1:])):
                self.finite.add(text)
            if x[1:] == ["1.0", "0.0"]:
                self.tests[text] = operands[0]
        return Value(text, truth=name in TRUTHS)

    def operand(self, name: str, place: int, value: Value) -> str:
        """The text of an operator's operand, in brackets only if it needs them."""
        outer = LEVELS[name]
        inner = self.levels.get(value.text, 0)
        # Operators of one level go from left to right, but choices chain to the right.
        chains = name in CHAINING and place == (2 if name == "select" else 0)
        is_clear = name != "fma" and (inner > outer or (inner == outer and chains))
        return bare(value) if is_clear else value.text

    def simplified(self, name: str, *operands: Value) -> Value | None:
        """The same number with less code, if there is a way."""
        first = operands[0]
        last = operands[-1]
        if name == "unordered" or (name == "!=" and first == last):
            doubtful = [x for x in dict.fromkeys(operands) if not self.is_finite(x)]
            tests = [self.call("isnan", x, truth=True) for x in doubtful]
            return reduce(partial(self.op, "or"), tests, FALSE)
        if name == "or" and FALSE in operands:
            return last if first == FALSE else first
        if name == "!=" and last.text == "0.0":
            return TRUE if first.text == "1.0" else self.tests.get(first.text)
        if name == "select" and first in (TRUE, FALSE):
            return operands[1] if first == TRUE else last
        if name == "*" and "1.0" in (first.text, last.text):
            return last if first.text == "1.0" else first
        return None

    def across(self, name: str, vector: Value) -> Value:
        return vector

    def place(self, address: Address) -> str:
        if address.pointer.startswith("&"):
            return address.pointer[1:]
        return f"{address.pointer}[{address.at.text}]"

    def load(self, address: Address) -> Value:
        return self.variable(Value(self.place(address)))

    def store(self, address: Address, value: Value) -> None:
        self.say(bare(value), self.place(address))

    def get(self, variable: Value) -> Value:
        return self.variable(variable)

    def set(self, variable: Value, value: Value) -> None:
        self.say(bare(value), variable.text)

    def index_of(self, value: Value) -> Index:
        name = self.names.new("index")
        self.types[name] = "long"
        self.say(f"(long){value.text}", name)
        return Index(terms=((name, 1),))

    def value_of(self, index: Index) -> Value:
        return Value(f"(1.0 * ({index.text}))")

    @contextmanager
    def nested(self, head: str, counter: str | None = None) -> Iterator[None]:
        self.say(head + " {", counter)
        self.depth += 1
        self.known.clear()
        yield
        self.depth -= 1
        self.say("}")
        self.known.clear()

    @contextmanager
    def loop(self, positions: range | None = None) -> Iterator[Index]:
        i = self.names.new("i")
        self.types[i] = "long"
        test = f" {i} < {positions.stop}" if positions else ""
        with self.nested(f"{positions.start if positions else 0};{test}; {i}++)", i):
            yield Index(terms=((i, 1),))

    def leave(self, condition: Value) -> None:
        self.say(f"if ({bare(condition)}) break;")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.nested(f"if ({bare(condition)})"):
            yield

    def watch(self, value: Value) -> None:
        if not self.is_finite(value):
            self.say(f"bad |= !isfinite({bare(value)});")

    def failed(self) -> Value:
        return Value("bad", truth=True)
