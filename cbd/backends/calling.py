"""Calling native code, and answering its calls back to Python."""

from collections.abc import Callable, Generator, Sequence
from ctypes import CFUNCTYPE, addressof, c_char, c_double, c_int64
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.backends.base import Outcome, Picked, event_log
from cbd.backends.layout import CACHE_LINE, rounded_up
from cbd.backends.native import ENTRY, Cell, Compiled, host_function
from cbd.backends.program import Program
from cbd.blocks import Array, numerics

CALLBACK = CFUNCTYPE(c_double, c_int64)


class Caller:
    """Calls one piece of machine code. Each thread needs its own Caller, for its scratch memory."""

    def __init__(self, program: Program, code: Compiled) -> None:
        self.code = code
        self.scratch, self.address = aligned(code.scratch)
        self.table = (c_int64 * (ENTRY * len(program.sources)))()
        # The array that each entry of the table points to. It is kept, so that it stays in memory.
        self.entered: list[Array | None] = [None] * len(program.sources)
        self.jobs: list[Any] = []  # for each call back: the function, its inputs and its output
        for block, inputs, output in code.calls:
            function = numerics.add_to_log if block is None else host_function(program.nodes[block])
            views = [place.view(self.scratch) for place in inputs]
            self.jobs.append((function, views, output.view(self.scratch)))

    def call(
        self, state: int, sources: Sequence[Array], rows: Array, starting: bool
    ) -> tuple[list[BaseException], list[Array]]:
        """Run on the state at this address. Returns what Python raised, and the event log."""
        code = self.code
        for i, x in enumerate(sources):
            if x is not self.entered[i]:
                self.table[ENTRY * i : ENTRY * (i + 1)] = entry_for(x)
                self.entered[i] = x
        arguments = len(rows), starting, state, self.address, address_of(rows), self.table
        errors: list[BaseException] = []
        if not code.calls:
            code.function(*arguments, None)
            return errors, []
        server = serve(self.jobs, errors)
        next(server)
        with np.errstate(all="ignore"), event_log() as full:
            code.function(*arguments, CALLBACK(server.send))
        if not code.log:
            return errors, []
        last = code.log.view(self.scratch)[: int(self.scratch[Cell.LOGGED])].copy()
        return errors, [*(batch.reshape(code.log.shape) for batch in full), last]

    def run(self, state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        after, address = copied(state)
        errors, log = self.call(address, sources, rows, starting)
        done, stopped, failed = self.scratch[: Cell.FAILED + 1].tolist()
        if failed:
            error = errors[0] if errors else numerics.NotFinite()
            return Outcome(int(done) - 1, state, error=error)
        return Outcome(int(done), after, bool(stopped), log=log)


def serve(
    jobs: Sequence[tuple[Callable[..., Any], list[Array], Array]], errors: list[BaseException]
) -> Generator[float, int, None]:
    """Answer native code's calls with 0, or with NaN once one has failed.

    ctypes swallows whatever a callback raises. A generator resumes inside its `try`, so unlike
    a function it catches even the Ctrl-C that Python delivers as it is entered.
    """
    try:
        while True:
            number = yield 0.0
            function, inputs, output = jobs[number]
            if function is np.matmul:
                np.matmul(inputs[0], inputs[1], out=output)
            else:
                output[...] = function(*inputs)
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
    while True:
        yield nan


def address_of(array: NDArray[Any]) -> int:
    """Where an array lies. `array.ctypes` takes longer than a small step, so it comes second."""
    flags = array.flags
    if flags.writeable and flags.c_contiguous and array.size:
        return addressof(c_char.from_buffer(array.data))
    return int(array.ctypes.data)


def entry_for(source: Array | Picked) -> list[Any]:
    """A source's entry in the table: its address, its bytes a row, and its order's address or 0."""
    if isinstance(source, Picked):
        return [address_of(source.table), source.table.strides[0], address_of(source.order)]
    stride = source.strides[0] if source.ndim else 0
    return [address_of(source), stride, 0]


def aligned(size: int) -> tuple[Array, int]:
    """An array that starts on a cache line, where vector loads are quickest, and its address."""
    spare = np.empty(size + CACHE_LINE)
    start = address_of(spare)
    address = rounded_up(start, CACHE_LINE * spare.itemsize)
    skip = (address - start) // spare.itemsize
    return spare[skip : skip + size], address


def copied(state: Array) -> tuple[Array, int]:
    """A copy for native code to change, and its address."""
    copy, address = aligned(len(state))
    copy[:] = state
    return copy, address
