"""The printer for JavaScript.

A browser optimises only functions of a modest length, and a solver has thousands of statements. So
long code is cut into functions, and a variable that several of them use becomes a cell of an array.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from math import isfinite, isnan

from cbd.backends.printer import Address, Index, Printer, Value
from cbd.blocks.maths import FUNCTIONS

FORMS = {
    "negate": "(-{0})",
    "and": "({0} && {1})",
    "or": "({0} || {1})",
    "unordered": "({0} != {0} || {1} != {1})",
    "select": "({0} ? {1} : {2})",
    "fma": "({0} * {1} + {2})",
    "fmod": "({0} % {1})",
    "absolute": "Math.abs({0})",
    "arcsin": "Math.asin({0})",
    "arccos": "Math.acos({0})",
    "arctan": "Math.atan({0})",
    "arctan2": "Math.atan2({0}, {1})",
    "power": "power({0}, {1})",
    "rint": "rint({0})",
}
# Where JavaScript's own functions differ from C's.
LIBRARY = """
function power(a, b) {
  return a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b;
}
function rint(x) {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}
"""
TRUTHS = ("<", "<=", "==", "!=", ">=", ">", "unordered", "and", "or")
VARIABLE = re.compile(r"\bx\d+\b")
LONGEST_EXPRESSION = 70  # characters, before it is given a variable
LONGEST_FUNCTION = 150  # statements


@dataclass
class Statement:
    """`sets = text;`, or `text { body }`, or just the text."""

    text: str
    sets: str = ""
    body: list["Statement"] = field(default_factory=list)
    leaves: bool = False  # it breaks out of its loop, and so must stay in the loop's function

    @property
    def size(self) -> int:
        return 1 + sum(inner.size for inner in self.body)

    def reads(self) -> list[str]:
        subscript = self.sets.partition("[")[2]
        return VARIABLE.findall(f"{self.text} {subscript}")

    def __str__(self) -> str:
        if self.sets:
            return f"{self.sets} = {self.text};"
        if self.body:
            return "\n".join([f"{self.text} {{", *map(str, self.body), "}"])
        return self.text


class JavaScript(Printer):
    """Its code notes a NaN in `bad`. Each pointer is the name of a Float64Array."""

    def __init__(self) -> None:
        super().__init__()
        self.functions: dict[str, list[Statement]] = {}
        self.statements: list[Statement] = []
        self.serial = count()

    def begin(self, name: str) -> None:
        """What follows is the function of that name. It may use the variables of earlier ones."""
        self.statements = self.functions[name] = []
        self.known.clear()

    def text(self) -> str:
        """The declarations and the functions."""
        reads: Counter[str] = Counter()
        for statements in self.functions.values():
            for statement in walk(statements):
                reads.update(statement.reads())
        parts: dict[str, list[Statement]] = {}
        for name, statements in reversed(self.functions.items()):
            parts[name] = cut(without_unread(statements, reads), parts)
        return declared({name: "\n".join(map(str, part)) for name, part in parts.items()})

    def say(self, text: str, sets: str = "") -> None:
        self.statements.append(Statement(text, sets))

    def new_name(self) -> str:
        return f"x{next(self.serial)}"

    def variable(self, value: Value, lanes: int = 1) -> Value:
        name = self.new_name()
        self.say(value.text, name)
        return Value(name, truth=value.truth)

    def hold(self, value: Value) -> Value:
        return self.variable(value) if "(" in value.text else value

    def number(self, value: float) -> Value:
        if isnan(value):
            return Value("NaN")
        text = repr(float(value)) if isfinite(value) else repr(value).replace("inf", "Infinity")
        return Value(f" {text}" if text.startswith("-") else text)  # so that no "--" can form

    def op(self, name: str, *operands: Value) -> Value:
        texts = [value.text for value in operands]
        if name == "unordered" and texts[0] == texts[1]:
            name = "!="
        usual = f"Math.{name}({{0}})" if name in FUNCTIONS else f"({{0}} {name} {{1}})"
        value = Value(FORMS.get(name, usual).format(*texts), truth=name in TRUTHS)
        return self.variable(value) if len(value.text) > LONGEST_EXPRESSION else value

    def across(self, name: str, vector: Value) -> Value:
        return vector

    def cell(self, address: Address) -> str:
        return f"{address.pointer}[{address.at.text}]"

    def load(self, address: Address) -> Value:
        return self.variable(Value(self.cell(address)))

    def store(self, address: Address, value: Value) -> None:
        self.say(value.text, self.cell(address))

    def get(self, variable: Value) -> Value:
        return self.variable(variable)

    def set(self, variable: Value, value: Value) -> None:
        self.say(value.text, variable.text)

    def index_of(self, value: Value) -> Index:
        whole = self.variable(Value(f"{value.text} | 0"))
        return Index(terms=((whole.text, 1),))

    def value_of(self, index: Index) -> Value:
        return Value(f"({index.text})")

    @contextmanager
    def nested(self, head: str) -> Iterator[None]:
        outer = self.statements
        inner = Statement(head, body=[Statement("")])  # a body is never empty
        outer.append(inner)
        self.statements = inner.body
        self.known.clear()
        yield
        self.statements = outer
        self.known.clear()

    @contextmanager
    def loop(self, positions: range | None = None) -> Iterator[Index]:
        i = self.new_name()
        test = f"{i} < {positions.stop}" if positions else ""
        with self.nested(f"for ({i} = {positions.start if positions else 0}; {test}; {i}++)"):
            yield Index(terms=((i, 1),))

    def leave(self, condition: Value) -> None:
        self.statements.append(Statement(f"if ({condition.text}) break;", leaves=True))

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.nested(f"if ({condition.text})"):
            yield

    def watch(self, value: Value) -> None:
        self.say(f"if (!Number.isFinite({value.text})) bad = true;")

    def failed(self) -> Value:
        return Value("bad", truth=True)


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body)


def without_unread(statements: Sequence[Statement], reads: Counter[str]) -> list[Statement]:
    """Drop assignments that nothing reads. Going backward also drops those that only they read."""
    kept = []
    for statement in reversed(statements):
        if VARIABLE.fullmatch(statement.sets) and not reads[statement.sets]:
            reads.subtract(statement.reads())
        else:
            statement.body = without_unread(statement.body, reads)
            kept.append(statement)
    return kept[::-1]


def cut(statements: list[Statement], parts: dict[str, list[Statement]]) -> list[Statement]:
    """The same statements or, if they are too many, calls to new `parts` that hold them."""
    for statement in statements:
        statement.body = cut(statement.body, parts)
    if sum(statement.size for statement in statements) <= LONGEST_FUNCTION:
        return statements
    calls = []
    room = 0
    for statement in statements:
        if statement.leaves:
            calls.append(statement)
            room = 0
            continue
        if statement.size > room:
            name = f"part{len(parts)}"
            parts[name] = []
            calls.append(Statement(f"{name}();"))
            room = LONGEST_FUNCTION
        parts[name].append(statement)
        room -= statement.size
    return calls


def declared(functions: dict[str, str]) -> str:
    """Each function with its own variables, after the array of those that they share."""
    used = {name: dict.fromkeys(VARIABLE.findall(code)) for name, code in functions.items()}
    users = Counter(variable for variables in used.values() for variable in variables)
    shared = [variable for variable, number in users.items() if number > 1]
    cells = {variable: f"shared[{place}]" for place, variable in enumerate(shared)}
    lines = [f"const shared = new Float64Array({len(shared)});", "let bad = false;"]
    for name, code in functions.items():
        own = [f"{variable} = 0" for variable in used[name] if variable not in cells]
        lines.append(f"function {name}() {{")
        if own:
            lines.append(f"let {', '.join(own)};")
        lines.append(VARIABLE.sub(lambda found: cells.get(found[0], found[0]), code))
        lines.append("}")
    return "\n".join(lines)
