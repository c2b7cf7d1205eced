"""Many runs of a scalar program at once, with a member of a sweep in each lane of a SIMD vector.

The code is that of a single run, printed on vectors. Each lane has its own time and its own step:
a While goes on as long as any lane wants it to, and the others keep their values meanwhile.

The members that share a vector are a *strip*, and the threads take the strips in turn. If a member
fails or needs the driver, its strip is dropped, and the sweep then runs those members one by one.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from math import nan
from typing import Any

from cbd.backends.base import Outcome, Runner
from cbd.backends.calling import Caller, copied
from cbd.backends.jit import register_width
from cbd.backends.llvm import LLVM
from cbd.backends.lowering import Lowering
from cbd.backends.native import Cell, NativeCode, code_for
from cbd.backends.nests import Tensor, scalar
from cbd.backends.preparation import DROPPED
from cbd.backends.printer import Address, Index, Value
from cbd.backends.program import Program, Routine
from cbd.blocks import Array
from cbd.blocks.continuous import Log
from cbd.core.node import Node


def cancelled(p: LLVM) -> Value:
    """NaN after Ctrl-C, and until then 0. Another thread writes it, so it is always read anew."""
    place = p.pointer(Address("%scratch").plus(Cell.CANCELLED))
    return p.emit(f"load volatile double, ptr {place}")


class InLanes(Lowering):
    """A Lowering in which each scalar Delay is a vector."""

    p: LLVM
    active: Value | None = None  # in a While's body, the lanes for which it is running

    def for_body(self, routine: Routine) -> Lowering:
        return InLanes(routine, self.n, self.host)

    def new_variable(self) -> Value:
        return self.p.variable(self.p.number(0), self.p.lanes)

    def is_over(self, body: Any, going: Value) -> Value:
        p = self.p
        body.active = going if self.active is None else p.op("and", going, self.active)
        return super().is_over(body, p.any_lane(body.active))

    def set_variable(self, node: Node, value: Value) -> None:
        if self.active is not None:
            value = self.p.op("select", self.active, value, self.p.get(self.variables[node]))
        super().set_variable(node, value)

    def update(self) -> None:
        super().update()
        if self.active is None:
            self.p.watch(cancelled(self.p))

    def evaluate(self, node: Node) -> Tensor:
        if not isinstance(node.block, Log):
            return super().evaluate(node)
        assert self.active is not None
        row = [self.values[source]() for source in node.inputs]
        for i in range(1, 1 + len(node.block.events)):  # after the time come the events that fired
            row[i] = self.p.op("select", self.active, row[i], self.p.number(0))
        logged = self.host.delegate(node, list(map(scalar, row)))
        assert logged
        return logged


class LanesCode(NativeCode):
    """Prints a function that runs all the steps for each of one thread's strips."""

    strip: Index  # the members that are running

    def write(self) -> None:
        p = self.p
        # Two registers for each value keep the processor busier, but a solver has none to spare.
        p.lanes = register_width() * (1 if self.program.report else 2)
        thread = p.load(self.report.plus(Cell.THREAD))
        threads = p.load(self.report.plus(Cell.THREADS))
        with p.loop() as turn:
            number = p.op("+", thread, p.op("*", threads, p.value_of(turn)))
            first = p.op("*", number, p.number(p.lanes))
            p.leave(p.op(">=", first, p.number(self.program.lanes)))
            p.leave(p.op("!=", cancelled(p), p.number(0)))
            self.strip = Index(lanes=p.lanes, stride=1).plus(p.index_of(first))
            dropped = self.home(self.program.hidden[DROPPED])
            with p.when(p.any_lane(p.op("==", p.load(dropped), p.number(0)))):
                p.forget_failure()
                _, stopped = self.write_run(InLanes(self.program, self.nests, self))
                p.store(dropped, p.one_if(p.op("or", stopped, p.failed())))

    def home(self, node: Node) -> Address:
        return super().home(node).plus(self.strip)

    def column(self, name: str) -> Address:
        return super().column(name).plus(self.strip)

    def source(self, node: Node) -> Address:
        address = super().source(node)
        return address.plus(self.strip) if node in self.program.swept else address

    def add_to_log(self, inputs: Sequence[Tensor]) -> Tensor:
        """Each entry of a row has a number for every lane. The first entry says which members."""
        values = [self.p.value_of(self.strip), *(x() for x in inputs)]
        wide = [Tensor((self.p.lanes,), lambda at, x=x: x) for x in values]  # type: ignore[misc]
        return super().add_to_log(wide)


def in_threads(callers: Sequence[Caller], arguments: Sequence[Any]) -> list[Any]:
    """Run each Caller on a thread. This one only waits, so that it can pass Ctrl-C on."""
    with ThreadPoolExecutor(len(callers)) as pool:
        try:
            calls = [pool.submit(caller.call, *arguments) for caller in callers]
            while wait(calls, timeout=0.1).not_done:  # on Windows, no timeout means no Ctrl-C
                pass
        except KeyboardInterrupt:
            for caller in callers:
                caller.scratch[Cell.CANCELLED] = nan
            raise
    return [call.result() for call in calls]


def lanes_runner(program: Program, optimise: bool, threads: int) -> Runner:
    code = code_for(program, optimise, LanesCode)
    callers = [Caller(program, code) for _ in range(threads)]
    for number, caller in enumerate(callers):
        caller.scratch[Cell.THREAD] = number
        caller.scratch[Cell.THREADS] = threads
        caller.scratch[Cell.CANCELLED] = 0

    def run(state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        after, address = copied(state)
        arguments = address, sources, rows, starting
        if starting and len(rows) == 1:  # no time passes, so it is not worth a thread
            results = [caller.call(*arguments) for caller in callers]
        else:
            results = in_threads(callers, arguments)
        log = []
        for errors, batches in results:
            if errors:
                raise errors[0]
            log += batches
        return Outcome(len(rows), after, log=log)

    return run
