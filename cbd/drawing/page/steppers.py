"""A program as JavaScript that computes one step. static/driver.js calls it again and again."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from math import nan, prod
from typing import Any

from cbd.backends.javascript import JavaScript
from cbd.backends.kernels import has_rule
from cbd.backends.layout import Layout
from cbd.backends.lowering import Lowering
from cbd.backends.nests import Nests, Tensor, scalar
from cbd.backends.printer import Address, Value
from cbd.backends.program import Program
from cbd.blocks import Check, Guard
from cbd.blocks.continuous import Log
from cbd.blocks.sparse import SparseSolve
from cbd.core.node import Node
from cbd.drawing.symbols.marks import printable
from cbd.solvers.report import Culprits, Failure

STOP = Address("verdict")  # the value of the program's stop
FAILED_CHECK = STOP.plus(1)  # the number of the first check that failed, from 1
SOLVER_FAILURE = STOP.plus(2)  # its kind, the element at fault, and the time


class CannotRun(Exception):
    """Says why a page must replay its trace, in words that follow "because"."""


class Stepper:
    """The driver fills `given` with the sources' values, and finds each step's results in `row`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.p = JavaScript()
        self.nests = Nests(self.p, Address("work"))
        self.given = Layout({node: node.shape for node in program.sources})
        self.checks = [node for node in program.checks if isinstance(node.block, Check)]
        self.guard = next(filter(culprits_of, program.diagram.nodes), None)  # of the solver
        self.entry_size = 0  # of the event log
        self._lower(Lowering(program, self.nests, self))

    def text(self) -> str:
        """A function that makes the stepper. It calls `log` with each entry of the event log."""
        sizes = {
            "state": self.program.state.size,
            "given": self.given.size,
            "row": self.program.row.size,
            "work": self.nests.used,
            "entry": self.entry_size,
            "verdict": 5,
        }
        return "\n".join(
            [
                "(log) => {",
                *(f"const {name} = new Float64Array({size});" for name, size in sizes.items()),
                self.p.text(),
                "const failed = () => bad;",
                "return { state, given, row, verdict, prepare, start, step, failed };",
                "}",
            ]
        )

    def to_json(self) -> dict[str, Any]:
        """What the driver must know of it. "report" and "lasting" are offsets into the state."""
        program = self.program
        offsets = program.state.offsets
        report = program.report._asdict() if program.report else {}
        culprits = self.guard and culprits_of(self.guard)
        return {
            "report": {name: offsets[node] for name, node in report.items()} or None,
            "lasting": program.lasting_cells.tolist() if report else [],
            "events": list(program.log.events) if program.log else [],
            "checks": [failure_of(node) for node in self.checks],
            "failures": solver_failures(culprits) if culprits else {},
        }

    def source(self, node: Node) -> Address:
        return Address("given").plus(self.given.offsets[node])

    def delegate(self, node: Node, inputs: Sequence[Tensor]) -> Tensor | None:
        if isinstance(node.block, Log):
            return self._add_to_log(inputs)
        if isinstance(node.block, SparseSolve):
            raise CannotRun("so large a stiff system needs SciPy, which a browser does not have")
        if not has_rule(node.block):
            raise CannotRun(f'"{node.owner.path}" needs Python, which a browser does not have')
        return None

    def _lower(self, code: Lowering) -> None:
        program = self.program
        p = self.p
        for node, offset in program.state.offsets.items():
            home = Address("state").plus(offset)
            if node.shape:
                code.arrays[node] = home
            else:
                code.variables[node] = Value(p.cell(home))
        settled = set(program.fixed) - set(program.watched)
        p.begin("prepare")
        p.say("bad = false;")
        code.prepare()
        self._record(code, [name for name, x in program.records.items() if x in settled])
        p.begin("start")
        code.start()
        p.begin("step")
        code.step((node, name) for name, node in program.outputs.items())
        self._record(code, [name for name, x in program.records.items() if x not in settled])
        if program.stop:
            p.store(STOP, code.values[program.stop]())
            p.watch(code.values[program.stop]())
        self._find_failed_check(code)
        for place, fact in enumerate(self.guard.inputs[1:4] if self.guard else ()):
            p.store(SOLVER_FAILURE.plus(place), code.values[fact]())
        code.update()
        code.finish()

    def _record(self, code: Lowering, names: Sequence[str]) -> None:
        program = self.program
        watched = set(program.watched)
        for name in names:
            node = program.records[name]
            place = Address("row").plus(program.row.offsets[name])
            self.nests.write([(place, code.values[node], node in watched)])

    def _find_failed_check(self, code: Lowering) -> None:
        p = self.p
        p.store(FAILED_CHECK, p.number(0))
        for number, node in reversed(list(enumerate(self.checks, 1))):
            for at in self.nests.every(node.shape):
                verdict = code.values[node](*at)
                with p.when(p.op("unordered", verdict, verdict)):
                    p.store(FAILED_CHECK, p.number(number))

    def _add_to_log(self, inputs: Sequence[Tensor]) -> Tensor:
        self.entry_size = 0
        for x in inputs:
            self.nests.write([(Address("entry").plus(self.entry_size), x, False)])
            self.entry_size += prod(x.shape)
        self.p.say("log(entry);")
        return scalar(self.p.number(1))


def failure_of(check: Node) -> str:
    assert isinstance(check.block, Check)
    return printable(f"{check.owner.path}: {check.block.message}")


def culprits_of(node: Node) -> Culprits | None:
    """If it is the Guard through which a solver fails, the blocks that it may name."""
    if not isinstance(node.block, Guard):
        return None
    owner = getattr(node.block.describe, "__self__", None)
    return owner if isinstance(owner, Culprits) else None


def solver_failures(culprits: Culprits) -> dict[int, list[tuple[int, str, str]]]:
    """For each kind and each block: its first element, and the words before and after the time."""
    firsts = {0, *range(len(culprits.delays))}
    for packing in (culprits.states, culprits.surfaces):
        firsts.update(accumulate(map(prod, packing.parts)))
    failures: dict[int, list[tuple[int, str, str]]] = {}
    for kind in filter(None, Failure):
        with suppress(IndexError):  # no further block can fail in this way
            for first in sorted(firsts):
                before, _, after = culprits.error(kind, first, nan).problem.rpartition("nan")
                failures.setdefault(int(kind), []).append((first, printable(before), after))
    return failures
