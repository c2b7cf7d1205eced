"""The printer for C99. Variables take the names of the blocks that they hold."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite, isnan
from typing import NamedTuple

from cbd.backends.names import Names
from cbd.backends.printer import C_NAMES, Address, Index, Printer, Value
from cbd.blocks.maths import FUNCTIONS
from cbd.core.node import Node

FORMS = {
    "negate": "-{0}",
    "and": "{0} && {1}",
    "or": "{0} || {1}",
    "unordered": "isnan({0}) || isnan({1})",
    "select": "{0} ? {1} : {2}",
    "fma": "{0} * {1} + {2}",
}
WORDS = """
    asm auto bool break case char const continue default do double else enum errno extern false
    float for goto if inline int isfinite isnan linux long m register restrict return short signed
    sizeof static stderr stdin stdout struct switch true typedef typeof union unix unsigned void
    volatile while bad alignas alignof constexpr nullptr static_assert thread_local
    math_errhandling i386
"""
RESERVED = {*WORDS.split(), *FUNCTIONS, *C_NAMES.values()}
LONGEST = 70  # characters of an expression, before it is given a variable


class CNames(Names):
    def __init__(self, *reserved: str) -> None:
        super().__init__([*RESERVED, *reserved])

    def new(self, preferred: str) -> str:
        name = super().new(preferred)
        return name + "_" if re.match(r"[A-Z]{3}|[A-Z]+_", name) else name  # it may be a macro


class Line(NamedTuple):
    depth: int
    text: str
    sets: str | None = None


def bare(value: Value) -> str:
    """Only a whole expression is ever in brackets, so the outer pair can go."""
    return value.text[1:-1] if value.text.startswith("(") else value.text


def number(value: float) -> str:
    if isfinite(value):
        return repr(float(value))
    return "NAN" if isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


class C(Printer):
    def __init__(self, names: CNames, preferred: dict[Node, str]) -> None:
        super().__init__()
        self.preferred = preferred
        self.names, self.hint, self.depth = names, "value", 1
        self.lines: list[Line] = []
        self.types: dict[str, str] = {}  # of the local variables

    def body(self) -> str:
        """The declarations and the statements, without variables that nothing reads."""
        reads = Counter(word for line in self.lines for word in words_read(line))
        lines, dropped = self.lines, True
        while dropped:
            kept = []
            for line in reversed(lines):
                if line.sets in self.types and not reads[line.sets or ""]:
                    reads.subtract(words_read(line))
                else:
                    kept.append(line)
            lines, dropped = kept[::-1], len(kept) < len(lines)
        declared = [f"    {kind} {name} = 0;" for name, kind in self.types.items() if reads[name]]
        code = [
            "    " * depth + (f"{sets} = {text};" if sets else text) for depth, text, sets in lines
        ]
        return "\n".join([*declared, "", *code])

    def say(self, text: str, sets: str | None = None) -> None:
        self.lines.append(Line(self.depth, text, sets))

    def naming(self, node: Node) -> None:
        self.hint = self.preferred[node]

    def variable(self, value: Value, lanes: int = 1) -> Value:
        name = self.names.new(self.hint)
        self.types[name] = "int" if value.truth else "double"
        self.say(bare(value), name)
        return Value(name, truth=value.truth)

    def hold(self, value: Value) -> Value:
        return (
            self.variable(value)
            if "(" in value.text.removeprefix("(-") or " " in value.text
            else value
        )

    def number(self, value: float) -> Value:
        text = number(value)
        return Value(f"({text})" if text.startswith("-") else text)

    def op(self, name: str, *operands: Value) -> Value:
        x = [value.text for value in operands]
        if name in FUNCTIONS:
            text = f"{C_NAMES.get(name, name)}({', '.join(map(bare, operands))})"
        elif name in ("!=", "unordered") and x[0] == x[1]:
            return Value(f"isnan({bare(operands[0])})", truth=True)
        else:
            text = f"({FORMS.get(name, f'{{0}} {name} {{1}}').format(*x)})"
        truth = name in ("<", "<=", "==", "!=", ">=", ">", "unordered", "and", "or")
        value = Value(text, truth=truth)
        return self.variable(value) if len(text) > LONGEST else value

    def across(self, name: str, vector: Value) -> Value:
        return vector

    def integer(self, index: Index) -> str:
        terms = [i if by == 1 else f"{by} * {i}" for i, by in index.terms]
        return " + ".join(terms + [str(index.offset)] * bool(index.offset or not terms))

    def place(self, address: Address) -> str:
        if address.pointer.startswith("&"):
            return address.pointer[1:]
        return f"{address.pointer}[{self.integer(address.at)}]"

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
        return Value(f"(1.0 * ({self.integer(index)}))")

    @contextmanager
    def nested(self, head: str) -> Iterator[None]:
        self.say(head + " {")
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
        with self.nested(f"for ({i} = {positions.start if positions else 0};{test}; {i}++)"):
            yield Index(terms=((i, 1),))

    def leave(self, condition: Value) -> None:
        self.say(f"if ({bare(condition)}) break;")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.nested(f"if ({bare(condition)})"):
            yield

    def watch(self, value: Value) -> None:
        self.say(f"bad |= !isfinite({bare(value)});")

    def failed(self) -> Value:
        return Value("bad", truth=True)


def words_read(line: Line) -> list[str]:
    subscript = (line.sets or "").partition("[")[2]
    return re.findall(r"(?<![.>\w])[A-Za-z]\w*", f"{line.text} {subscript}")
