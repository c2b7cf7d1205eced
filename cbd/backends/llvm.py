"""The printer for LLVM IR, the assembly language that LLVM compiles for any processor.

Each instruction sets a new variable, as in `%v3 = fadd double %v1, %v2`. Array loops are printed on
vectors, such as `<8 x double>`, so that LLVM need not find out by itself where SIMD would fit.
"""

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
# LLVM's own functions. They give the same bits as Python's, apart from "fma" (a * b + c), which is
# used only on arrays. Any other function is called in the C library, as it is in Python.
INTRINSICS = {
    "absolute": "fabs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc",
    "rint": "rint", "fma": "fmuladd",
}  # fmt: skip
TRUE = Value("true", truth=True)
FALSE = Value("false", truth=True)


def width(lanes: int) -> int:
    """The next power of two. LLVM makes poor code of a vector of 10, so it is given one of 16."""
    return 1 << (lanes - 1).bit_length()


def in_use(lanes: int, among: int | None = None) -> Value:
    """A mask that is true in the first `lanes` lanes of a vector of `among`."""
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
        self.lanes = 2 * register
        self.rows = 8 if register == 8 else 4  # a processor with wider registers also has more
        self.declarations: dict[str, None] = {}  # of the functions that it calls
        self.entry: list[str] = []  # the lines that make room for variables, which must come first
        self.lines: list[str] = []
        self.run_start = 0  # the line at which the current basic block began
        self.exits: list[str] = []  # the label after each loop that is still open
        self.numbers = count()
        self.truths: dict[Value, Value] = {}  # the truth behind each number that is 0 or 1
        self.bad = self.variable(FALSE)

    def module(self, parameters: str) -> str:
        head = [*self.declarations, f"define void @run({parameters}) {{"]
        return "\n".join([*head, *self.entry, *self.lines, "ret void", "}"])

    def emit(self, instruction: str, lanes: int = 1, truth: bool = False) -> Value:
        """Add an instruction, and return its result."""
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

    def broadcast(self, value: Value, lanes: int) -> Value:
        """A vector with this scalar in every lane."""
        if value.lanes == lanes:
            return value
        vector = type_of(value._replace(lanes=lanes))
        first = self.emit(f"insertelement {vector} poison, {typed(value)}, i32 0").text
        picks = f"<{width(lanes)} x i32> zeroinitializer"
        return self.emit(
            f"shufflevector {vector} {first}, {vector} poison, {picks}", lanes, value.truth
        )

    def padded(self, vector: Value, filler: float) -> Value:
        """The vector, with `filler` in the spare lanes that make up its `width`."""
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
        """A vector of these scalars."""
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
        zero = self.number(0)
        one = self.number(1)
        if name == "*" and a and b:
            return self.one_if(self.op("and", a, b))
        if name == "-" and operands[0] == one and b:
            return self.one_if(self.op("xor", b, TRUE))
        if name in ("!=", ">") and a and operands[-1] == zero:
            return a
        if name == "unordered" and a and b:
            return FALSE
        if name == ">" and a and b:
            return self.op("and", a, self.op("xor", b, TRUE))
        if name == "select" and b and (then := self.truths.get(operands[1])):
            chosen = self.op("select", operands[0], then, b)
            return self.one_if(chosen)
        return None

    def op(self, name: str, *operands: Value) -> Value:
        if simpler := self.as_logic(name, operands):
            return simpler
        lanes = max(value.lanes for value in operands)
        x = [self.broadcast(value, lanes) for value in operands] if lanes > 1 else operands
        if name == "/":
            # Spare lanes hold 0, and 0 / 0 is NaN. LLVM overlooks that, and drops the masks that
            # would keep it out of sums and checks. So the spare lanes are divided by 1.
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
        if name == "exp2":
            return self.power_of_two(x[0])
        if name in INTRINSICS:
            return self.call(f"llvm.{INTRINSICS[name]}.{suffix(x[0])}", *x, lanes=lanes)
        return self.library_call(C_NAMES.get(name, name), x)

    def power_of_two(self, k: Value) -> Value:
        """2^k for a whole number k, which is moved into the bits of a double's exponent."""
        integers = type_of(k, "i64")
        biased = self.op("+", k, self.number(2**52 + 1023))  # its lowest bits now hold k + 1023
        bits = self.emit(f"bitcast {typed(biased)} to {integers}").text
        bits = self.emit(f"shl {integers} {bits}, {repeated('i64 52', k.lanes)}").text
        return self.emit(f"bitcast {integers} {bits} to {type_of(k)}", k.lanes)

    def library_call(self, name: str, x: Sequence[Value]) -> Value:
        """Call the C library, once for each lane."""
        results = []
        for i in range(x[0].lanes):
            arguments = [self.lane(value, i) for value in x]
            # As a builtin, pow(x, 0.5) would become sqrt(x), which differs in the last bit.
            results.append(self.call(name, *arguments, after="nobuiltin"))
        return self.gather(results) if len(results) > 1 else results[0]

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
        terms = []
        for i, factor in index.terms:
            terms.append(i if factor == 1 else self.emit(f"mul nsw i64 {i}, {factor}").text)
        if index.offset or not terms:
            terms.append(str(index.offset))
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
        zeros = Value("zeroinitializer", lanes)
        place = self.pointer(address)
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
        value = self.broadcast(value, address.at.lanes)
        place = self.pointer(address)
        if width(value.lanes) == value.lanes:
            self.lines.append(f"store {typed(value)}, ptr {place}, align 8")
        else:
            mask = in_use(value.lanes)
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
        instruction = f"load {type_of(variable)}, ptr {variable.text}"
        return self.emit(instruction, variable.lanes, variable.truth)

    def set(self, variable: Value, value: Value) -> None:
        value = self.broadcast(value, variable.lanes)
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
        more = "true"
        if positions:
            more = self.emit(f"icmp slt i64 %{name}.next, {positions.stop}").text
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
        limit = self.broadcast(self.number(inf), value.lanes)
        # "ueq" means unordered or equal, so it holds for a NaN as for an infinity.
        not_finite = self.emit(f"fcmp ueq {typed(size)}, {limit.text}", value.lanes, truth=True)
        bad = self.any_lane(not_finite)
        self.set(self.bad, self.op("or", self.failed(), bad))

    def forget_failure(self) -> None:
        self.set(self.bad, FALSE)

    def failed(self) -> Value:
        return self.get(self.bad)
