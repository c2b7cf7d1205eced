"""A diagram as one C99 file that allocates nothing. Its loops are the native back end's."""

import re
from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from cbd import blocks
from cbd.backends.c import C, CNames, bare, number
from cbd.backends.kernels import has_rule, kernel, reshaped
from cbd.backends.nests import Nests, Tensor, scalar
from cbd.backends.printer import Address, Value
from cbd.backends.program import Program
from cbd.blocks import Shape
from cbd.blocks.continuous import Log
from cbd.build.diagram import Diagram, Method
from cbd.build.elements import element_names
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.formats.exports import calls_python, standalone, template
from cbd.formats.exports.c_blocks import (
    HELPERS,
    BlockByBlock,
    InLine,
    in_reading_order,
    names_for,
    statements_of,
)
from cbd.formats.exports.c_ticks import MOST_UNKNOWNS, EulerSum, LoopSolution, at_ticks
from cbd.formats.tables import spell
from cbd.rewrite.loops import SINGULAR

MOST_COLUMNS = 10**6
CLOCKS = {
    "Time": "&time",
    "Tick": "&tick",
    "Age": "&tick",
    "TimeStep": "&m->dt",
    "Span": "&span",
    "OnTick": "&on_tick",
}
AT_TICKS = {"Span": "&(m->started ? m->dt : 0.0)", "OnTick": "&1.0"}
RESERVED = ("time", "tick", "span", "on_tick", "cbd_solve", "cbd_solve_loop", *HELPERS)


class Member(NamedTuple):
    """One of the model struct's numbers or arrays."""

    place: str  # as in "in.u"
    shape: Shape

    @property
    def address(self) -> Address:
        return Address(f"m->{self.place}" if self.shape else f"&m->{self.place}")

    def elements(self) -> list[str]:
        """The place of each of its numbers."""
        if not self.shape:
            return [self.place]
        return [f"{self.place}[{i}]" for i in range(prod(self.shape))]

    def columns(self, name: str) -> list[tuple[str, str]]:
        """Each number's name for users, and its place."""
        return list(zip(element_names(name, self.shape), self.elements(), strict=True))


class Section(dict[str, Member]):
    """A struct within the model's struct, with a member for each of the user's names."""

    def __init__(self, title: str, nodes: Iterable[tuple[str, Node]] = ()) -> None:
        self.title = title
        self.names = CNames()
        for name, node in nodes:
            self[name] = self.member(name, node.shape)

    def member(self, preferred: str, shape: Shape) -> Member:
        return Member(f"{self.title}.{self.names.new(preferred)}", shape)

    def declaration(self) -> str:
        lines = ["    struct {"]
        for place, shape in self.values():
            size = f"[{' * '.join(map(str, shape))}]" if shape else ""
            lines.append(f"        double {place.partition('.')[2]}{size};")
        return "\n".join([*lines, f"    }} {self.title};\n"]) if self else ""

    def require_size(self) -> None:
        if sum(prod(member.shape) for member in self.values()) > MOST_COLUMNS:
            raise DiagramError(f"an export's m.{self.title} has at most {MOST_COLUMNS:,} numbers.")

    def titles(self) -> list[str]:
        """Each number's name for users, as a cell of a CSV header."""
        self.require_size()
        titles: list[str] = []
        for name, member in self.items():
            titles += map(csv_cell, element_names(name, member.shape))
        return titles


class NamedNests(Nests):
    """Loop nests whose work arrays are members of the struct, named after their blocks."""

    def __init__(self, printer: C) -> None:
        super().__init__(printer, Address(""))
        self.work = Section("work")
        self.printer = printer

    def keep(self, x: Tensor) -> Tensor:
        return x if isinstance(x, InLine) else super().keep(x)

    def allocate(self, shape: Shape) -> Address:
        member = self.work.member(self.printer.hint, shape or (1,))
        self.work[member.place] = member
        return member.address


class CModel:
    """A program as C: a struct, NAME_init and NAME_step. `text` gives the file.

    `original` is the diagram before its rewrites, whose blocks each get a statement.
    With `between_ticks`, the code has NAME_advance, which can stop at any time.
    """

    def __init__(
        self,
        program: Program,
        name: str,
        dt: float,
        original: Diagram,
        between_ticks: bool = True,
    ) -> None:
        self.program = program
        self.dt = dt
        self.between_ticks = between_ticks
        statements = statements_of(program, original)
        self.name = CNames("main", "time", "tick", "span", "on_tick", "y0", "y1", "gamma").new(name)
        self.p = C(CNames(*RESERVED), names_for(program, statements))
        self.p.finite |= {"time", "tick", "on_tick", "m->dt"}
        self.nests = NamedNests(self.p)
        self.inputs = Section("in", program.named_inputs.items())
        self.outputs = Section("out", program.records.items())
        self.parameters = Section("parameters", program.parameters.items())
        self.state = Section("state")
        for node in program.delays:
            self.state[node.path] = self.state.member(self.p.preferred[node], node.shape)
        self.tables: dict[Node, str] = {}  # the constant arrays
        self.lower(BlockByBlock(in_reading_order(program), self.nests, self, statements))

    def lower(self, code: BlockByBlock) -> None:
        """Write the body of the step function."""
        program = self.program
        p = self.p
        for node in program.delays:
            home = self.state[node.path].address
            if node.shape:
                code.arrays[node] = home
            else:
                code.variables[node] = Value(p.place(home))
        code.prepare()
        if program.delays:
            p.comment("The initial values.")
            with p.when(Value("!m->started")):
                code.start()
        p.comment("Each block, after those that it waits for.")
        code.step((node, name) for name, node in program.outputs.items())
        for node in program.delays:
            if isinstance(node.block, EulerSum) and node.shape:
                for at in self.nests.every(node.shape):
                    p.watch(code.values[node](*at))
        if program.records:
            p.comment("The outputs.")
        for name, node in program.records.items():
            code.record(node, self.outputs[name].address)
        if program.stop:
            p.watch(code.values[program.stop]())
        if program.delays:
            p.comment("What the next step starts from.")
        code.update()
        code.finish()

    def source(self, node: Node) -> Address:
        """Where the code finds the value of a block that has no inputs."""
        if isinstance(node.block, blocks.Clock):
            clocks = CLOCKS if self.between_ticks else CLOCKS | AT_TICKS
            return Address(clocks[node.block.kind])
        if isinstance(node.block, blocks.Constant):
            return Address(self.table(node))
        section = self.inputs if isinstance(node.block, blocks.Input) else self.parameters
        return section[node.path].address

    def delegate(self, node: Node, inputs: Sequence[Tensor]) -> Tensor | None:
        """The value of a block that needs other code here than in a run; otherwise None."""
        if isinstance(node.block, Log):  # an export keeps no log of events
            return scalar(self.p.number(1))
        if isinstance(node.block, LoopSolution):
            return self.solve_loop(node.block.size, inputs)
        if not has_rule(node.block):
            raise calls_python(node)
        return self.solve(node.shape, *inputs) if isinstance(node.block, blocks.Solve) else None

    def solve_loop(self, size: int, entries: Sequence[Tensor]) -> Tensor:
        p = self.p
        rows = p.names.new("gain and offset")
        p.say(f"const double {rows}[] = {{")
        for first in range(0, len(entries), size + 1):
            p.say("    " + " ".join(f"{bare(x())}," for x in entries[first : first + size + 1]))
        p.say("};")
        solution = self.nests.allocate((size,))
        p.say(f"cbd_solve_loop({size}, {rows}, {solution.pointer});")
        return self.nests.stored((size,), solution)

    def solve(self, shape: Shape, matrix: Tensor, right: Tensor) -> Tensor:
        """The back end's own elimination, as a call and not as a page of loops at each use."""
        n = self.nests
        rows = shape[0]
        right = reshaped(n, right, (rows, prod(shape[1:])))
        width = rows + right.shape[1]
        table = kernel(blocks.Concatenate(2, 1), n, (rows, width), [matrix, right])
        assert table.address
        self.p.say(f"cbd_solve({rows}, {width}, {table.address.pointer});")
        return reshaped(n, kernel(blocks.Slice(1, rows, width), n, right.shape, [table]), shape)

    def table(self, node: Node) -> str:
        """The name of the static array that holds a block's numbers."""
        if node not in self.tables:
            self.tables[node] = self.p.names.new(
                f"{self.name} {node.path if node.name else 'table'} values"
            )
        return self.tables[node]

    def text(self) -> str:
        """The whole file."""
        defaults = self.defaults()  # first, since it adds to the tables
        body = self.p.body()
        sections = self.inputs, self.outputs, self.parameters, self.state, self.nests.work
        step = template("advance.c" if self.between_ticks else "step.c")
        return template("model.c").substitute(
            self.input_reading(),
            name=self.name,
            helpers=helpers_in(body),
            dt=number(self.dt),
            sections="".join(section.declaration() for section in sections),
            tables=self.table_definitions(body),
            defaults=defaults,
            step=step.substitute(name=self.name, body=body, report=self.report()),
            header=wrapped(map(quoted, ["time", *self.outputs.titles()])),
            printing=each_number(self.outputs, 'printf(",%.17g", m->{});'),
        )

    def defaults(self) -> str:
        """The statements that give each parameter its value."""
        lines = []
        for name, node in self.program.parameters.items():
            place = f"m->{self.parameters[name].place}"
            if node.shape:
                lines.append(f"    memcpy({place}, {self.table(node)}, sizeof {place});\n")
            else:
                lines.append(f"    {place} = {number(values_of(node)[0])};\n")
        return "".join(lines)

    def table_definitions(self, body: str) -> str:
        """Only those that are used, since a compiler warns of the others."""
        definitions = []
        for node, name in self.tables.items():
            if name in body or isinstance(node.block, blocks.Parameter):
                values = wrapped(map(number, values_of(node)))
                definitions.append(f"static const double {name}[] = {{\n{values}\n}};\n\n")
        return "".join(definitions)

    def input_reading(self) -> dict[str, str]:
        """The parts of model.c's `main` that read the inputs."""
        if not self.inputs:
            return {"readers": "", "begin": "", "reading": ""}
        titles = wrapped([*map(quoted, self.inputs.titles()), "NULL"])
        row = each_number(self.inputs, "m->{} = read_number(column++);")
        return {
            "readers": template("reading.c").substitute(name=self.name, inputs=titles),
            "begin": "    read_header();\n",
            "reading": f"        size_t column = 0;\n{row}",
        }

    def report(self) -> str:
        """The statements that end a step: they fail it, or move the time and the tick on."""
        report = self.program.report
        if report is None:
            count = "m->tick += on_tick != 0" if self.between_ticks else "m->tick++"
            return f"    if (bad) return -1;\n    m->time = time;\n    {count};"
        time, arrived, ended = (
            f"m->{self.state[node.path].place}"
            for node in (report.time, report.arrived, report.ended)
        )
        on_tick = "on_tick != 0 && " if self.between_ticks else ""
        return (
            f"    m->time = {time};\n"
            f"    if (bad) return -1;\n"
            f"    m->tick += {on_tick}{arrived} != 0;\n"
            f"    m->stopped = {ended} != 0;"
        )


def helpers_in(body: str) -> str:
    """The helpers that some code calls, guarded so that several models can share a program."""
    definitions = {
        "cbd_solve": template("solve.c").template,
        "cbd_solve_loop": template("loop.c").substitute(
            most=MOST_UNKNOWNS, singular=number(SINGULAR)
        ),
    }
    called = set(re.findall(r"\b(\w+)\(", body))
    if "cbd_solve_loop" in called:
        called.add("cbd_solve")
    for name, (operands, result) in HELPERS.items():
        typed = "double " + operands.replace(", ", ", double ")
        definitions[name] = f"static double {name}({typed})\n{{\n    return {result};\n}}\n"
    used = [
        f"#ifndef {name.upper()}\n#define {name.upper()}\n{text}#endif\n\n"
        for name, text in definitions.items()
        if name in called
    ]
    remark = "/* Helpers. Unlike C's own operators, they pass a NaN on, and hide no failure. */\n"
    return remark + "".join(used) if used else ""


def values_of(node: Node) -> list[float]:
    assert isinstance(node.block, blocks.Given)
    values: list[float] = node.block.value.ravel().tolist()
    return values


def wrapped(items: Iterable[str]) -> str:
    """The items of a C array, as many to a line as fit."""
    lines = [""]
    for item in items:
        if len(lines[-1]) + len(item) > 92:
            lines.append("")
        lines[-1] += f" {item},"
    return "\n".join("   " + line for line in lines if line)


def each_number(section: Section, statement: str) -> str:
    """A statement for each number of a section, whose place goes into the statement's {}."""
    lines = []
    for place, shape in section.values():
        if shape:
            lines.append(f"        for (long i = 0; i < {prod(shape)}; i++)\n")
            lines.append(f"            {statement.format(place + '[i]')}\n")
        else:
            lines.append(f"        {statement.format(place)}\n")
    return "".join(lines)


def csv_cell(title: str) -> str:
    text = spell(title)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text


def quoted(text: str) -> str:
    """A string literal. All but the plainest bytes are in octal, so none can end it."""
    letters = []
    for byte in text.encode(errors="replace"):
        is_plain = bytes([byte]).isalnum() or byte in b" _-+.,:/[]()"
        letters.append(chr(byte) if is_plain else f"\\{byte:03o}")
    return '"' + "".join(letters) + '"'


def write(diagram: Diagram, name: str, dt: float, method: Method) -> str:
    program = standalone(at_ticks(diagram, method), dt, method)
    return CModel(program, name, dt, diagram, between_ticks=False).text()
