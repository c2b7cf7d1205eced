"""The printer for LLVM IR. Array loops are printed as vectors, so no vectoriser has to guess."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import count
from math import inf, nan

from cbd.backends.printer import C_NAMES, NEUTRAL, Address, Index, Printer, Value

LONGEST_RUN = 500  # instructions; LLVM takes quadratic time within one basic block
ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv", "negate": "fneg"}
LOGIC = {"and": "and", "or": "or", "xor": "xor"}
EXTREMES = {"minimum": "fmin", "maximum": "fmax"}
RELATIONS = {
    "<": "olt", "<=": "ole", "==": "oeq", "!=": "une", ">=": "oge", ">": "ogt", "unordered": "uno",
}  # fmt: skip
# Exact, or for "fma" used only on arrays. Any other function is the C library's, as in Python.
INTRINSICS = {
    "absolute": "fabs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc",
    "rint": "rint", "fma": "fmuladd",
}  # fmt: skip


def width(lanes: int) -> int:
    """LLVM makes poor code of a vector of 10, so it gets one of 16 whose last lanes are ignored."""
    return 1 << (lanes - 1).bit_length()


def in_use(lanes: int, among: int | None = None) -> Value:
    among = among or lanes
    flags = ", ".join(f"i1 {str(i < lanes).lower()}" for i in range(width(among)))
    return Value(f"<{flags}>", among, truth=True)


def repeated(constant: str, lanes: int) -> str:
    """A vector with the same typed constant in every lane."""
    return f"<{', '.join([constant] * width(lanes))}>"


def type_of(value: Value, element: str | None = None) -> str:
    element = element or ("i1" if value.truth else "double")
    return element if value.lanes == 1 else f"<{width(value.lanes)} x {element}>"


def typed(*values: Value) -> str:
    return ", ".join(f"{type_of(value)} {value.text}" for value in values)


def suffix(value: Value) -> str:
    return "f64" if value.lanes == 1 else f"v{width(value.lanes)}f64"


class LLVM(Printer):
    def __init__(self, register: int) -> None:
        """`register` is how many numbers a SIMD register holds."""
        super().__init__()
        self.lanes, self.rows = 2 * register, 8 if register == 8 else 4
        self.declarations: dict[str, None] = {}
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.run_start = 0
        self.exits: list[str] = []
        self.numbers = count()
        self.truths: dict[Value, Value] = {}  # the truth behind each number that is 0 or 1
        self.bad = self.variable(Value("false", truth=True))

    def module(self, parameters: str) -> str:
        head = [*self.declarations, f"define void @run({parameters}) {{"]
        return "\n".join([*head, *self.entry, *self.lines, "ret void", "}"])

    def emit(self, instruction: str, lanes: int = 1, truth: bool = False) -> Value:
        name = f"%v{next(self.numbers)}"
        if len(self.lines) - self.run_start > LONGEST_RUN:
            self.lines += [f"br label {name}.on", f"{name[1:]}.on:"]
            self.run_start = len(self.lines)
        self.lines.append(f"{name} = {instruction}")
        return Value(name, lanes, truth)

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:")
        self.run_start = len(self.lines)
        self.known.clear()

    def number(self, value: float) -> Value:
        return Value("0x" + struct.pack(">d", value).hex())

    def spread(self, value: Value, lanes: int) -> Value:
        if value.lanes == lanes:
            return value
        vector = type_of(value._replace(lanes=lanes))
        first = self.emit(f"insertelement {vector} poison, {typed(value)}, i32 0").text
        picks = f"<{width(lanes)} x i32> zeroinitializer"
        return self.emit(
            f"shufflevector {vector} {first}, {vector} poison, {picks}", lanes, value.truth
        )

    def padded(self, vector: Value, filler: float) -> Value:
        if width(vector.lanes) == vector.lanes:
            return vector
        return self.op("select", in_use(vector.lanes), vector, self.number(filler))

    def widened(self, value: Value, lanes: int, more: int, filler: float) -> Value:
        if value.lanes > 1:
            picks = ", ".join(f"i32 {i % width(lanes)}" for i in range(more))
            both = typed(value, value)
            value = self.emit(f"shufflevector {both}, <{more} x i32> <{picks}>", more)
        return self.op("select", in_use(lanes, more), value, self.number(filler))

    def any_lane(self, truths: Value) -> Value:
        if truths.lanes == 1:
            return truths
        integer = f"i{width(truths.lanes)}"
        bits = self.emit(f"bitcast {typed(truths)} to {integer}").text
        return self.emit(f"icmp ne {integer} {bits}, 0", truth=True)

    def lane(self, value: Value, i: int) -> Value:
        return value if value.lanes == 1 else self.emit(f"extractelement {typed(value)}, i32 {i}")

    def gather(self, values: list[Value]) -> Value:
        vector = Value("zeroinitializer", len(values))
        for i, value in enumerate(values):
            vector = self.emit(f"insertelement {typed(vector, value)}, i32 {i}", len(values))
        return vector

    def declare(self, result: str, name: str, *parameters: str) -> None:
        self.declarations[f"declare {result} @{name}({', '.join(parameters)})"] = None

    def call(self, name: str, *x: Value, lanes: int = 1, flags: str = "", after: str = "") -> Value:
        result = type_of(Value("", lanes))
        self.declare(result, name, *map(type_of, x))
        return self.emit(f"call {flags} {result} @{name}({typed(*x)}) {after}", lanes)

    def one_if(self, truth: Value) -> Value:
        number = super().one_if(truth)
        self.truths[number] = truth
        return number

    def as_logic(self, name: str, operands: Sequence[Value]) -> Value | None:
        """Arithmetic on numbers that are 0 or 1 is logic, which is far quicker on single bits.

        a * b is `a and b`, 1 - b is `not b`, a != 0 is `a`, and a > b is `a and not b`.
        """
        a = self.truths.get(operands[0])
        b = self.truths.get(operands[-1])
        if not (a or b):
            return None
        zero, one = self.number(0), self.number(1)
        if name == "*" and a and b:
            return self.one_if(self.op("and", a, b))
        if name == "-" and operands[0] == one and b:
            return self.one_if(self.op("xor", b, Value("true", truth=True)))
        if name in ("!=", ">") and a and operands[-1] == zero:
            return a
        if name == "unordered" and a and b:
            return Value("false", truth=True)
        if name == ">" and a and b:
            return self.op("and", a, self.op("xor", b, Value("true", truth=True)))
        if name == "select" and b and (then := self.truths.get(operands[1])):
            chosen = self.op("select", operands[0], then, b)
            return self.one_if(chosen)
        return None

    def op(self, name: str, *operands: Value) -> Value:
        if simpler := self.as_logic(name, operands):
            return simpler
        lanes = max(value.lanes for value in operands)
        x = [self.spread(value, lanes) for value in operands] if lanes > 1 else operands
        if name == "/":
            # Spare lanes hold 0. LLVM takes 0 / 0 in such a lane for 0, and so drops the masks
            # that would keep its NaN out of sums and checks. No other operation makes a NaN of 0.
            x = [x[0], self.padded(x[1], 1)]
        listed = f"{type_of(x[0])} {', '.join([value.text for value in x])}"
        if name in ARITHMETIC:
            return self.emit(f"{ARITHMETIC[name]} {listed}", lanes)
        if name in RELATIONS:
            return self.emit(f"fcmp {RELATIONS[name]} {listed}", lanes, truth=True)
        if name in LOGIC:
            return self.emit(f"{LOGIC[name]} {listed}", lanes, truth=True)
        if name == "select":
            return self.emit(f"select {typed(*x)}", lanes, x[1].truth)
        if name == "two_to":  # a whole number, moved into the bits of the exponent
            whole, low = type_of(x[0], "i64"), self.op("+", x[0], self.number(2**52 + 1023))
            bits = self.emit(f"bitcast {typed(low)} to {whole}").text
            bits = self.emit(f"shl {whole} {bits}, {repeated('i64 52', lanes)}").text
            return self.emit(f"bitcast {whole} {bits} to {type_of(x[0])}", lanes)
        if name in INTRINSICS:
            return self.call(f"llvm.{INTRINSICS[name]}.{suffix(x[0])}", *x, lanes=lanes)
        # As a builtin, pow(x, 0.5) would become sqrt(x), which differs in the last bit.
        results = [
            self.call(C_NAMES.get(name, name), *[self.lane(v, i) for v in x], after="nobuiltin")
            for i in range(lanes)
        ]
        return self.gather(results) if lanes > 1 else results[0]

    def across(self, name: str, vector: Value) -> Value:
        if vector.lanes == 1:
            return vector
        vector = self.padded(vector, NEUTRAL[name])
        if name == "+":
            intrinsic = f"llvm.vector.reduce.fadd.{suffix(vector)}"
            return self.call(intrinsic, self.number(-0.0), vector, flags="reassoc")
        # LLVM's fmin and fmax skip a NaN, which must be passed on.
        intrinsic = f"llvm.vector.reduce.{EXTREMES[name]}.{suffix(vector)}"
        extreme = self.call(intrinsic, vector, flags="nnan nsz")
        has_nan = self.any_lane(self.op("unordered", vector, vector))
        return self.op("select", has_nan, self.number(nan), extreme)

    def integer(self, index: Index) -> str:
        """The index of the first lane."""
        terms = [
            i if by == 1 else self.emit(f"mul nsw i64 {i}, {by}").text for i, by in index.terms
        ]
        terms += [str(index.offset)] if index.offset or not terms else []
        return reduce(lambda a, b: self.emit(f"add nsw i64 {a}, {b}").text, terms)

    def pointer(self, address: Address) -> str:
        at = self.integer(address.at)
        return self.emit(f"getelementptr inbounds double, ptr {address.pointer}, i64 {at}").text

    def each_lane(self, address: Address) -> list[Address]:
        index = address.at
        first = Address(address.pointer, index._replace(lanes=1, stride=0))
        return [first.plus(i * index.stride) for i in range(index.lanes)]

    def load(self, address: Address) -> Value:
        lanes = address.at.lanes
        if lanes > 1 and address.at.stride != 1:
            return self.gather([self.load(lane) for lane in self.each_lane(address)])
        zeros, place = Value("zeroinitializer", lanes), self.pointer(address)
        if width(lanes) == lanes:
            return self.emit(f"load {type_of(zeros)}, ptr {place}, align 8", lanes)
        name = f"llvm.masked.load.{suffix(zeros)}.p0"
        vector = type_of(zeros)
        mask = in_use(lanes)
        self.declare(vector, name, "ptr", "i32", type_of(mask), vector)
        return self.emit(f"call {vector} @{name}(ptr {place}, i32 8, {typed(mask, zeros)})", lanes)

    def store(self, address: Address, value: Value) -> None:
        if address.at.lanes > 1 and address.at.stride != 1:
            for i, lane in enumerate(self.each_lane(address)):
                self.store(lane, self.lane(value, i))
            return
        value = self.spread(value, address.at.lanes)
        place, mask = self.pointer(address), in_use(value.lanes)
        if width(value.lanes) == value.lanes:
            self.lines.append(f"store {typed(value)}, ptr {place}, align 8")
        else:
            name = f"llvm.masked.store.{suffix(value)}.p0"
            self.declare("void", name, type_of(value), "ptr", "i32", type_of(mask))
            self.lines.append(
                f"call void @{name}({typed(value)}, ptr {place}, i32 8, {typed(mask)})"
            )

    def variable(self, value: Value, lanes: int = 1) -> Value:
        variable = Value(f"%v{next(self.numbers)}", lanes, value.truth)
        self.entry.append(f"{variable.text} = alloca {type_of(variable)}")
        self.set(variable, value)
        return variable

    def get(self, variable: Value) -> Value:
        return self.emit(f"load {type_of(variable)}, ptr {variable.text}", *variable[1:])

    def set(self, variable: Value, value: Value) -> None:
        value = self.spread(value, variable.lanes)
        self.lines.append(f"store {typed(value)}, ptr {variable.text}")

    def index_of(self, value: Value) -> Index:
        return Index(terms=((self.emit(f"fptosi {typed(value)} to i64").text, 1),))

    def value_of(self, index: Index) -> Value:
        first = self.emit(f"sitofp i64 {self.integer(index)} to double")
        if index.lanes == 1:
            return first
        steps = typed(*(self.number(i * index.stride) for i in range(width(index.lanes))))
        return self.op("+", first, Value(f"<{steps}>", index.lanes))

    @contextmanager
    def loop(self, positions: range | None = None) -> Iterator[Index]:
        name = f"loop{next(self.numbers)}"
        start, step = (positions.start, positions.step) if positions else (0, 1)
        self.lines += [f"br label %{name}.before", f"{name}.before:", f"br label %{name}"]
        self.label(name)
        i = self.emit(f"phi i64 [{start}, %{name}.before], [%{name}.next, %{name}.again]").text
        self.exits.append(f"{name}.after")
        yield Index(terms=((i, 1),))
        self.lines += [f"br label %{name}.again", f"{name}.again:"]
        self.run_start = len(self.lines)  # the phi above names this block, so it must not be split
        self.lines += [f"%{name}.next = add nsw i64 {i}, {step}"]
        more = (
            self.emit(f"icmp slt i64 %{name}.next, {positions.stop}").text if positions else "true"
        )
        self.lines.append(f"br i1 {more}, label %{name}, label %{name}.after")
        self.label(self.exits.pop())

    def leave(self, condition: Value) -> None:
        name = f"stay{next(self.numbers)}"
        self.lines.append(f"br {typed(condition)}, label %{self.exits[-1]}, label %{name}")
        self.label(name)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        name = f"when{next(self.numbers)}"
        self.lines.append(f"br {typed(condition)}, label %{name}, label %{name}.after")
        self.label(name)
        yield
        self.lines.append(f"br label %{name}.after")
        self.label(f"{name}.after")

    def watch(self, value: Value) -> None:
        size = self.op("absolute", self.padded(value, 0))
        limit = self.spread(self.number(inf), value.lanes)
        bad = self.any_lane(self.emit(f"fcmp ueq {typed(size)}, {limit.text}", value.lanes, True))
        self.set(self.bad, self.op("or", self.failed(), bad))

    def forget_failure(self) -> None:
        self.set(self.bad, Value("false", truth=True))

    def failed(self) -> Value:
        return self.get(self.bad)
