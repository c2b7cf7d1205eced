"""The Python back end: one readable line for each block."""

import builtins
import keyword
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from traceback import walk_tb
from types import CodeType
from typing import Any

import numpy as np

from cbd.backends.base import Outcome
from cbd.backends.names import Names, preferred_names
from cbd.backends.program import Program, Routine, is_literal
from cbd.backends.tracing import trace
from cbd.blocks import Array, Constant, Delay, Loop, Result, Source, Wire, numerics
from cbd.blocks.control import While
from cbd.core.interpreter import compute
from cbd.core.node import Node
from cbd.core.schedule import needed_at_start

RESERVED = {*keyword.kwlist, *dir(builtins), *dir(numerics)}
RESERVED |= {"run", "count", "starting", "state", "sources", "records", "k", "stopped", "_"}


class Writer:
    """Writes a routine's lines. Each Loop has a writer of its own, and so its own variables."""

    def __init__(self, routine: Routine, outer: "Writer | None" = None) -> None:
        self.routine = routine
        self.loops: dict[Node, Writer] = {}
        self.terms: dict[Node, str] = {}

        # These are shared by all the writers of one function.
        self.names: Names = outer.names if outer else Names(RESERVED)
        self.arguments: dict[Node, str] = outer.arguments if outer else {}  # a name for each source
        self.called: dict[str, Node] = outer.called if outer else {}  # blocks that have no line
        self.preferred: dict[Node, str] = (
            outer.preferred if outer else preferred_names(routine.blocks())
        )

    def term(self, node: Node) -> str:
        """What stands for a block's output: its variable, or a number."""
        if node not in self.terms:
            self.terms[node] = self.new_term(node)
        return self.terms[node]

    def new_term(self, node: Node) -> str:
        if node in self.arguments and not node.block.time_varying:
            return self.arguments[node]
        if is_literal(node) and not node.name:
            return literal(node)
        return self.names.new(self.preferred[node])

    def listed(self, nodes: Iterable[Node]) -> str:
        """Their terms, each with a comma after it, so that even one makes a tuple."""
        return "".join(self.term(node) + ", " for node in nodes).removesuffix(" ")

    def lines(self, nodes: Iterable[Node], starting: bool = False) -> Iterator[str]:
        for node in nodes:
            block = node.block
            if isinstance(block, Delay):
                if starting:
                    yield f"{self.term(node)} = {self.term(node.inputs[1])}"
            elif isinstance(block, Source):
                yield from self.source(node)
            elif isinstance(block, Loop):
                yield from self.loop(node, block)
            elif isinstance(block, Result):
                body = self.loops[node.inputs[0]]
                yield f"{self.term(node)} = {body.term(body.routine.outputs[block.output])}"
            elif type(block) is Wire and not node.name:
                self.terms[node] = self.term(node.inputs[0])
            else:
                yield from self.operation(node)

    def source(self, node: Node) -> Iterator[str]:
        if node in self.arguments and node.block.time_varying:
            yield f"{self.term(node)} = {self.arguments[node]}[k]"
        elif is_literal(node) and node.name:
            yield f"{self.term(node)} = {literal(node)}"

    def operation(self, node: Node) -> list[str]:
        """What the block's `compute` does or, if that cannot be written down, a call to it."""
        inputs = [self.term(source) for source in node.inputs]
        shapes = [source.shape for source in node.inputs]
        variable = self.term(node)
        if not node.block.opaque:
            lines = trace(node.block, variable, node.shape, inputs, shapes)
            if lines:
                return lines
        function = self.names.new(node.block.symbol or node.block.kind)
        self.called[function] = node
        return [f"{variable} = {function}({', '.join(inputs)})"]

    def loop(self, node: Node, block: Loop) -> Iterator[str]:
        routine = self.routine.bodies[node]
        rounds = self.term(node)
        body = self.loops.setdefault(node, Writer(routine, self))
        body.terms |= zip(routine.inputs, map(self.term, node.inputs), strict=True)
        yield from body.lines(routine.fixed)
        yield from body.lines(routine.start, starting=True)
        yield f"{rounds} = 0.0"
        if isinstance(block, While):
            assert routine.stop
            yield f"while {body.term(routine.stop)} > 0:"
        else:
            yield "while True:"
        yield from indent([*body.lines(routine.step), *body.watch(routine.checks)])
        yield f"    {rounds} += 1.0"
        if not isinstance(block, While):
            stop = f"{body.term(routine.stop)} or " if routine.stop else ""
            yield f"    if {stop}{rounds} >= {block.limit}:"
            yield "        break"
        yield from indent(body.update())

    def watch(self, nodes: Iterable[Node]) -> Iterator[str]:
        """A line that stops the run if any of these is a NaN or an infinity."""
        if unique := list(dict.fromkeys(nodes)):
            scalars = self.listed(node for node in unique if not node.shape)
            arrays = "".join(", " + self.term(node) for node in unique if node.shape)
            yield f"require_finite(({scalars}){arrays})"

    def update(self) -> Iterator[str]:
        """All Delays move at once, so that two of them can swap."""
        if delays := self.routine.delays:
            yield f"{self.listed(delays)} = {self.listed(node.inputs[0] for node in delays)}"

    def function(self, program: Program) -> str:
        """The whole text of the function `run`."""
        for node in program.sources:
            suffix = " rows" if node.block.time_varying else ""
            self.arguments[node] = self.names.new(self.preferred[node] + suffix)
        records = [self.names.new(name + " trace") for name in program.records]
        body = [
            f"[{', '.join(self.arguments.values())}] = sources",
            f"[{', '.join(records)}] = records",
            "k = stopped = 0",
            *self.lines(program.fixed),
            "if starting:",
            *indent(self.start(program)),
            "for k in range(count):",
            *indent(self.step(program, records)),
            "return k + 1, bool(stopped), state",
        ]
        return "\n".join(["def run(count, starting, state, sources, records):", *indent(body), ""])

    def start(self, program: Program) -> Iterator[str]:
        """The lines that find the initial values."""
        # Here a Delay needs a variable only if another block reads it.
        read = {source for node in program.start for source in needed_at_start(node)}
        needed = [x for x in program.start if x in read or not isinstance(x.block, Delay)]
        yield from self.lines(needed, starting=True)
        initial = [node.inputs[1] for node in program.watched_delays]
        yield from self.watch(node for node in initial if not is_finite_constant(node))
        yield f"state = ({self.listed(node.inputs[1] for node in program.delays)})"

    def step(self, program: Program, records: Sequence[str]) -> Iterator[str]:
        """The lines of step k. `records` names the array for each recorded signal."""
        yield f"[{self.listed(program.delays)}] = state"
        yield from self.lines(program.step)
        yield from self.watch(watched_in_step(program))
        for name, node in zip(records, program.records.values(), strict=True):
            yield f"{name}[k] = {self.term(node)}"
        yield f"state = ({self.listed(node.inputs[0] for node in program.delays)})"
        if program.stop:
            yield f"if stopped := {self.term(program.stop)}:"
            yield "    break"


def watched_in_step(program: Program) -> list[Node]:
    return [*program.checks, *program.watched, *(node.inputs[0] for node in program.watched_delays)]


def is_finite_constant(node: Node) -> bool:
    return isinstance(node.block, Constant) and bool(np.isfinite(node.block.value).all())


def literal(node: Node) -> str:
    assert isinstance(node.block, Constant)
    text = repr(float(node.block.value))
    return f"({text})" if text.startswith("-") else text


def indent(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


@lru_cache(maxsize=32)
def compiled(source: str) -> CodeType:
    return compile(source, "<diagram>", "exec")


class PythonCode:
    """A program as a Python function, whose text is `source`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.writer = Writer(program)
        self.source = self.writer.function(program)
        namespace: dict[str, Any] = vars(numerics) | {
            name: partial(compute, node) for name, node in self.writer.called.items()
        }
        exec(compiled(self.source), namespace)
        self.function = namespace["run"]

    def run(self, state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        program = self.program
        layout = program.state
        # Scalars go in as Python floats, on which arithmetic is several times faster.
        before = [
            layout.view(state, node) if node.shape else state.item(offset)
            for node, offset in layout.offsets.items()
        ]
        given = [
            x if n.shape else x.tolist() for n, x in zip(program.sources, sources, strict=True)
        ]
        records = [program.row.view(rows, name) for name in program.records]
        try:
            with np.errstate(all="ignore"):
                done, stopped, after = self.function(len(rows), starting, before, given, records)
        except Exception as error:
            return Outcome(self.variables(error).get("k", 0), state, error=error)
        state = np.empty_like(state)
        for (node, offset), value in zip(layout.offsets.items(), after, strict=True):
            if node.shape:
                layout.view(state, node)[...] = value
            else:
                state[offset] = value
        return Outcome(done, state, stopped)

    def variables(self, error: BaseException) -> dict[str, Any]:
        """The generated function's variables at the moment that it raised `error`."""
        for frame, _ in walk_tb(error.__traceback__):
            if frame.f_code is self.function.__code__:
                return dict(frame.f_locals)
        return {}
