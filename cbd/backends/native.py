"""The native back end: a program as one function of machine code.

The function runs `count` steps. It updates `state` in place, fills `rows`, and finds its inputs
through the table `sources`. Its arrays and its report are in `scratch`. For a block that it cannot
compute, it calls `host`, which is Python.
"""

from collections.abc import Callable, Hashable, Sequence
from ctypes import CFUNCTYPE, c_double, c_void_p
from enum import IntEnum
from functools import partial
from math import nan, prod
from typing import Any, NamedTuple

import numpy as np

from cbd.backends.jit import Machine, machine_code, register_width
from cbd.backends.kernels import has_rule
from cbd.backends.layout import CACHE_LINE
from cbd.backends.llvm import LLVM
from cbd.backends.lowering import Lowering
from cbd.backends.nests import Nests, Tensor, scalar
from cbd.backends.outline import outline
from cbd.backends.printer import Address, Index, Value
from cbd.backends.program import BUILDING, Program, without_collecting
from cbd.blocks import Array, MatMul, Shape, Solve, numerics
from cbd.blocks.continuous import Log
from cbd.core.interpreter import compute
from cbd.core.node import Node

PARAMETERS = (
    "double %count, double %starting, ptr %state, ptr %scratch, ptr %rows, ptr %sources, ptr %host"
)
SIGNATURE = CFUNCTYPE(None, c_double, c_double, *[c_void_p] * 5)
# From these sizes on, NumPy and SciPy are quicker than our own loops.
LARGE_PRODUCT = 1 << 23  # multiplications
LARGE_SIDE = 64  # rows or columns
LOG_NUMBERS = 1 << 15  # in a batch of the event log
ENTRY = 3  # numbers for each source: its address, its bytes a row, and the address of any order
MOST_KEPT = 64  # pieces of machine code; the one least recently used goes first


class Cell(IntEnum):
    """The first cells of scratch memory, through which native code and Python talk."""

    DONE = 0  # the number of steps that it ran
    STOPPED = 1
    FAILED = 2
    LOGGED = 3  # the number of rows in the current batch of the event log
    UNUSED = 4  # for the result of a call that has none
    THREAD = 5  # in a sweep: the number of this thread
    THREADS = 6  # and how many there are
    CANCELLED = 7  # it turns from 0 to NaN at Ctrl-C


class Place(NamedTuple):
    """An array in scratch memory."""

    offset: int
    shape: Shape
    transposed: bool = False

    def view(self, scratch: Array) -> Array:
        array = scratch[self.offset : self.offset + prod(self.shape)].reshape(self.shape)
        return array.T if self.transposed else array


class Call(NamedTuple):
    """A block that native code asks Python to compute."""

    block: int | None  # its number in the program, or None for the event log
    inputs: list[Place]
    output: Place


class Compiled(NamedTuple):
    """Machine code. It holds no part of its program, so all programs of one outline share it."""

    function: Callable[..., None]
    machine: Machine
    scratch: int  # how many numbers it needs
    calls: list[Call]
    log: Place | None


class NativeCode:
    """Prints the function. It is the Host of its own Lowering."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.p = LLVM(register_width())
        self.nests = Nests(self.p, Address("%scratch"), exact=bool(program.lanes))
        self.slots = {node: slot for slot, node in enumerate(program.sources)}
        self.numbers = {node: number for number, node in enumerate(program.nodes)}
        self.calls: list[Call] = []
        self.log: Place | None = None
        self.step = Index()
        self.report = self.nests.allocate((CACHE_LINE,))
        self.p.store(self.report.plus(Cell.LOGGED), self.p.number(0))
        self.write()

    def compiled(self, optimise: bool) -> Compiled:
        machine = machine_code(self.p.module(PARAMETERS), optimise)
        return Compiled(SIGNATURE(machine.address), machine, self.nests.used, self.calls, self.log)

    def write(self) -> None:
        p = self.p
        done, stopped = self.write_run(Lowering(self.program, self.nests, self))
        report = {
            Cell.DONE: done,
            Cell.STOPPED: p.one_if(stopped),
            Cell.FAILED: p.one_if(p.failed()),
        }
        for cell, value in report.items():
            p.store(self.report.plus(cell), value)

    def write_run(self, code: Lowering) -> tuple[Value, Value]:
        """The loop over the steps. Returns how many it did, and whether it was told to stop."""
        program = self.program
        p = self.p
        zero = p.number(0)
        for node in program.delays:
            if node.shape:
                code.arrays[node] = self.home(node)
            else:
                code.variables[node] = code.new_variable()
                p.set(code.variables[node], p.load(self.home(node)))
        code.prepare()
        with p.when(p.op("!=", Value("%starting"), zero)):
            code.start()
        with p.loop() as self.step:
            code.step((node, name) for name, node in program.outputs.items())
            watched = set(program.watched)
            for name, node in program.records.items():
                self.nests.write([(self.column(name), code.values[node], node in watched)])
            stop = code.values[program.stop]() if program.stop else zero
            p.watch(stop)
            code.update()
            done = p.value_of(self.step.plus(1))
            stopped = p.any_lane(p.op("!=", stop, zero))
            over = p.op("or", p.op(">=", done, Value("%count")), stopped)
            p.leave(p.op("or", over, p.failed()))
        code.finish()
        for node, variable in code.variables.items():
            p.store(self.home(node), p.get(variable))
        return done, stopped

    def home(self, node: Node) -> Address:
        """Where a Delay's value is between calls."""
        return Address("%state").plus(self.program.state.offsets[node])

    def column(self, name: str) -> Address:
        """Where a signal is recorded at this step."""
        row = self.program.row
        return Address("%rows", self.step.times(row.size)).plus(row.offsets[name])

    def source(self, node: Node) -> Address:
        """Where a source's value is at this step, by its entry in the table of sources."""
        p = self.p
        entry = Address("%sources").plus(ENTRY * self.slots[node])
        first = p.emit(f"load ptr, ptr {p.pointer(entry)}").text
        if not node.block.time_varying:
            return Address(first)
        row = p.integer(self.step)
        if node.shape:
            row = self.picked_row(entry, row)
        stride = p.emit(f"load i64, ptr {p.pointer(entry.plus(1))}").text
        distance = p.emit(f"mul i64 {stride}, {row}").text
        return Address(p.emit(f"getelementptr i8, ptr {first}, i64 {distance}").text)

    def picked_row(self, entry: Address, step: str) -> str:
        """`order[step]` if the source is Picked, and otherwise `step`."""
        p = self.p
        place = p.pointer(entry.plus(2))
        order = p.emit(f"load ptr, ptr {place}").text
        is_plain = p.emit(f"icmp eq ptr {order}, null").text
        at = p.emit(f"getelementptr i64, ptr {order}, i64 {step}").text
        # To avoid a branch, something is always loaded. With no order it is the entry itself.
        safe = p.emit(f"select i1 {is_plain}, ptr {place}, ptr {at}").text
        picked = p.emit(f"load i64, ptr {safe}").text
        return p.emit(f"select i1 {is_plain}, i64 {step}, i64 {picked}").text

    def delegate(self, node: Node, inputs: Sequence[Tensor]) -> Tensor | None:
        """Print a call back to Python, if this block needs one. A failure comes back as NaN."""
        if isinstance(node.block, Log):
            return self.add_to_log(inputs)
        if host_function(node) is None:
            return None
        given = [self.handed_over(x) for x in inputs]
        result = self.nests.allocate(node.shape)
        self.p.watch(self.p.emit(f"call double %host(i64 {len(self.calls)})"))
        self.calls.append(Call(self.numbers[node], given, Place(result.at.offset, node.shape)))
        return self.nests.stored(node.shape, result)

    def add_to_log(self, inputs: Sequence[Tensor]) -> Tensor:
        """Rows gather in scratch memory, and Python is called only to take a full batch."""
        p = self.p
        width = sum(prod(x.shape) for x in inputs)
        if self.log is None:
            shape = (LOG_NUMBERS // width or 1, width)
            self.log = Place(self.nests.allocate(shape).at.offset, shape)
            self.calls.append(Call(None, [self.log], Place(Cell.UNUSED, ())))
            self.log_call = len(self.calls) - 1
        counter = Address("%scratch").plus(Cell.LOGGED)
        place = Address("%scratch", p.index_of(p.load(counter)).times(width)).plus(self.log.offset)
        for x in inputs:
            self.nests.write([(place, x, False)])
            place = place.plus(prod(x.shape))
        p.store(counter, p.op("+", p.load(counter), p.number(1)))
        with p.when(p.op("==", p.load(counter), p.number(self.log.shape[0]))):
            p.watch(p.emit(f"call double %host(i64 {self.log_call})"))
            p.store(counter, p.number(0))
        return scalar(p.number(1))

    def handed_over(self, x: Tensor) -> Place:
        """Where Python will find an array. It is copied only if it is not in scratch already."""
        if x.transpose_of:
            return self.handed_over(x.transpose_of)._replace(transposed=True)
        if not x.address or x.address.pointer != "%scratch" or x.address.at.terms:
            x = self.nests.copy(x)
        assert x.address
        return Place(x.address.at.offset, x.shape)


def host_function(node: Node) -> Callable[..., Any] | None:
    """The Python function that computes a block, or None if native code does."""
    if not has_rule(node.block):
        return partial(compute, node)
    if isinstance(node.block, Solve) and node.shape[0] >= LARGE_SIDE:
        return solve_large
    if isinstance(node.block, MatMul) and len(node.shape) == 2:
        inner = node.inputs[1].shape[0]
        if prod(node.shape) * inner >= LARGE_PRODUCT and min(*node.shape, inner) >= LARGE_SIDE:
            return np.matmul
    return None


def solve_large(matrix: Array, right: Array) -> Any:
    """The Jacobian of a large system is often a narrow band, and then takes far less work."""
    from scipy import linalg

    below, above = linalg.bandwidth(matrix)
    if below + above > len(matrix) // 16:
        return numerics.solve(matrix, right)
    band = np.zeros((below + above + 1, len(matrix)))
    for k in range(-below, above + 1):  # each diagonal becomes a row, and keeps its columns
        diagonal = matrix.diagonal(k)
        first = max(k, 0)
        band[above - k, first : first + len(diagonal)] = diagonal
    try:
        return linalg.solve_banded((below, above), band, right, check_finite=False)
    except np.linalg.LinAlgError:
        return nan


KEPT: dict[Hashable, Compiled] = {}  # in order of use


def code_for(program: Program, optimise: bool, writer: type[NativeCode] = NativeCode) -> Compiled:
    """The program's machine code, which is compiled only if no program like it has been."""
    with BUILDING:
        if ("native", optimise) not in program.compiled:
            with without_collecting():
                key = outline(program), optimise
                code = KEPT.pop(key, None) or writer(program).compiled(optimise)
            program.compiled["native", optimise] = KEPT[key] = code
            if len(KEPT) > MOST_KEPT:
                del KEPT[next(iter(KEPT))]
        compiled: Compiled = program.compiled["native", optimise]
        return compiled
