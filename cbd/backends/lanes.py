"""Many runs of a scalar program at once, with a member of a sweep in each lane of a SIMD vector.

The code is that of a single run, printed on vectors. Each lane has its own time and its own step:
a While goes on as long as any lane wants it to, and the others keep their values meanwhile.

The members go through a strip at a time, and the threads take turns at the strips. A strip in which
a member fails, or needs the driver, is dropped. The sweep then runs its members one by one.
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
from cbd.backends.native import NativeCode, code_for
from cbd.backends.nests import Tensor, scalar
from cbd.backends.preparation import DROPPED
from cbd.backends.printer import Address, Index, Value
from cbd.backends.program import Program, Routine
from cbd.blocks import Array
from cbd.blocks.continuous import Log
from cbd.core.node import Node

THREAD, THREADS = 5, 6  # cells of scratch: the number of this one, and how many there are
CANCELLED = 7  # and one that turns from 0 to NaN at Ctrl-C


def cancelled(p: LLVM) -> Value:
    """Another thread writes it, so it is read afresh each time."""
    return p.emit(f"load volatile double, ptr {p.pointer(Address('%scratch').plus(CANCELLED))}")


class InLanes(Lowering):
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
    strip: Index  # the members that are running

    def write(self) -> None:
        p = self.p
        # Two registers hide each other's waiting, but a solver has too many values to spare them.
        p.lanes = register_width() * (1 if self.program.report else 2)
        thread, threads = (p.load(self.report.plus(cell)) for cell in (THREAD, THREADS))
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
        """Each entry of a row has a number for every lane. The first is the members' own."""
        values = [self.p.value_of(self.strip), *(x() for x in inputs)]
        wide = [Tensor((self.p.lanes,), lambda at, x=x: x) for x in values]  # type: ignore[misc]
        return super().add_to_log(wide)


def in_threads(callers: Sequence[Caller], arguments: Sequence[Any]) -> list[Any]:
    """This thread only waits, so that it can pass Ctrl-C on."""
    with ThreadPoolExecutor(len(callers)) as pool:
        try:
            calls = [pool.submit(caller.call, *arguments) for caller in callers]
            while wait(calls, timeout=0.1).not_done:  # on Windows, an endless wait is deaf
                pass
        except KeyboardInterrupt:
            for caller in callers:
                caller.scratch[CANCELLED] = nan
            raise
    return [call.result() for call in calls]


def lanes_runner(program: Program, optimise: bool, threads: int) -> Runner:
    code = code_for(program, optimise, LanesCode)
    callers = [Caller(program, code) for _ in range(threads)]
    for number, caller in enumerate(callers):
        caller.scratch[[THREAD, THREADS, CANCELLED]] = number, threads, 0

    def run(state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        after, address = copied(state)
        arguments = address, sources, rows, starting
        if starting and len(rows) == 1:  # no time passes, so it is not worth a thread
            results = [caller.call(*arguments) for caller in callers]
        else:
            results = in_threads(callers, arguments)
        for errors, _ in results:
            if errors:
                raise errors[0]
        return Outcome(len(rows), after, log=[batch for _, log in results for batch in log])

    return run
