"""Lowering: turning a routine's blocks into simple instructions and loops, for any printer.

Its user prints `prepare` and `start` once, then `step` and `update` for a step, and then `finish`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from math import prod
from typing import Protocol

from cbd.backends import elimination  # noqa: F401  (which adds its rules to `kernel`)
from cbd.backends.formulas import formula
from cbd.backends.fusion import MEMORY, fused, is_last_reader, nan_keepers, sparse_updates
from cbd.backends.kernels import has_rule, kernel, scatter
from cbd.backends.nests import Assignment, Nests, Tensor, scalar
from cbd.backends.printer import Address, Value
from cbd.backends.program import Routine, is_literal
from cbd.blocks import Constant, Delay, Elementwise, Loop, Result, Shape, Source
from cbd.blocks.control import While
from cbd.core.node import Node


class Host(Protocol):
    """What lies outside the generated code."""

    def source(self, node: Node) -> Address:
        """Where a source's value is at this step."""

    def delegate(self, node: Node, inputs: Sequence[Tensor]) -> Tensor | None:
        """The output of a block that the host computes itself, or None."""


class Lowering:
    def __init__(self, routine: Routine, nests: Nests, host: Host) -> None:
        self.routine = routine
        self.n = nests
        self.p = nests.p
        self.host = host
        self.values: dict[Node, Tensor] = {}
        self.results: dict[Node, dict[str, Tensor]] = {}  # each Loop's outputs, by name
        self.given: dict[Node, Tensor] = {}  # the inputs, if this routine is a Loop's body
        # A scalar Delay lives in a variable, and so in a register. An array lives in memory.
        self.variables: dict[Node, Value] = {}
        self.arrays: dict[Node, Address] = {}
        self.sparse = sparse_updates(routine)
        self.watched_at_end = nan_keepers(routine.watched_delays)
        self.watched = set(routine.watched_delays) - self.watched_at_end  # at every step

    def prepare(self) -> None:
        """Compute what is the same at every step."""
        routine = self.routine
        read_later = list(routine.outputs.values())
        for node in (*routine.start, *routine.step):
            read_later += node.inputs
        self.compute(routine.fixed, [(node, MEMORY) for node in read_later])

    def start(self) -> None:
        """Give each Delay its initial value."""
        self.compute(self.routine.start, [], starting=True)

    def step(self, readers: Iterable[tuple[Node, Hashable]]) -> None:
        """Compute one step. `readers` pairs each output with the loop that will record it."""
        updates = [(node.inputs[0], node.shape) for node in self.routine.delays]
        checks = [(node, MEMORY) for node in self.routine.checks]
        self.compute(self.routine.step, [*readers, *updates, *checks])
        for node in self.routine.checks:
            for at in self.n.every(node.shape):
                self.p.watch(self.values[node](*at))

    def compute(
        self, order: list[Node], readers: list[tuple[Node, Hashable]], starting: bool = False
    ) -> None:
        """Print these blocks. One that is fused is printed later, inside its reader's loop."""
        lazy = fused(order, readers)
        for node in order:
            self.p.naming(node)
            if starting and isinstance(node.block, Delay):
                self.assign([(node, self.values[node.inputs[1]])])
            if node in self.sparse:
                continue
            tensor = self.evaluate(node)
            self.values[node] = tensor if node in lazy else self.n.keep(tensor)

    def evaluate(self, node: Node) -> Tensor:
        """One block's output, from the values of the blocks before it."""
        block = node.block
        n = self.n
        if isinstance(block, Delay):
            if node.shape:
                return n.stored(node.shape, self.arrays[node], {node: True})
            return scalar(self.p.get(self.variables[node]))
        if isinstance(block, Constant) and is_literal(node):
            return scalar(self.p.number(float(block.value)))
        if isinstance(block, Source):
            return self.given.get(node) or n.stored(node.shape, self.host.source(node))
        if isinstance(block, Result):
            return self.results[node.inputs[0]][block.output]
        inputs = [self.values[source] for source in node.inputs]
        if isinstance(block, Loop):
            return self.loop(node, block, inputs)
        scalars = isinstance(block, Elementwise) and not any(x.shape for x in (node, *node.inputs))
        if scalars and has_rule(block):
            return scalar(formula(block, n, [x() for x in inputs]))
        return self.host.delegate(node, inputs) or kernel(block, n, node.shape, inputs)

    def update(self) -> None:
        """Move every Delay on, in place, with one loop for all those of a shape."""
        # All Delays move at once, so whatever one of them could overwrite is copied first.
        scatters = [self.planned_scatter(node, axis) for node, axis in self.sparse.items()]
        for group in self.update_groups():
            self.assign(group)
        for print_scatter in scatters:
            print_scatter()

    def planned_scatter(self, node: Node, axis: int) -> Callable[[], None]:
        """For an AddAt that changes its Delay in place, the call that will print it."""
        target, *rest = (self.values[source] for source in node.inputs)
        indices, amount = (self.n.copy(x) if x.reads else x for x in rest)
        watch = node.inputs[0] in self.watched
        return partial(scatter, self.n, axis, target, indices, amount, watch)

    def update_groups(self) -> list[list[tuple[Node, Tensor]]]:
        """The other Delays with their next values, grouped by shape, in the order to write them."""
        by_shape: dict[Shape, list[tuple[Node, Tensor]]] = defaultdict(list)
        for node in self.routine.delays:
            if node.inputs[0] not in self.sparse:
                by_shape[node.shape].append((node, self.values[node.inputs[0]]))
        # Small arrays are broadcast into large ones, so the large ones go first.
        groups = [by_shape[shape] for shape in sorted(by_shape, key=prod, reverse=True)]
        written: set[Node] = set()
        for group in groups:
            written.update(node for node, _ in group)
            for i, (node, value) in enumerate(group):
                if any(read in written and not aligned for read, aligned in value.reads.items()):
                    group[i] = node, self.n.copy(value)  # it would see its input half overwritten
        return groups

    def finish(self) -> None:
        """After the last step, look for the NaN that `update` did not watch for."""
        for node in self.routine.delays:
            if node in self.watched_at_end:
                state = self.n.stored(node.shape, self.arrays[node])
                for at in self.n.every(node.shape, flat=True):
                    self.p.watch(state(*at))

    def assign(self, group: Sequence[tuple[Node, Tensor]]) -> None:
        """Give these Delays, which all have one shape, these values."""
        first, _ = group[0]
        if first.shape:
            writes = [Assignment(self.arrays[node], x, node in self.watched) for node, x in group]
            needed = [x for x in writes if x.watch or x.value.address != x.address]
            if needed:
                self.n.write(needed)
            return
        for node, value in group:
            self.set_variable(node, value())
            if node in self.watched:
                self.p.watch(value())

    def for_body(self, routine: Routine) -> Lowering:
        return Lowering(routine, self.n, self.host)

    def new_variable(self) -> Value:
        return self.p.variable(self.p.number(0))

    def set_variable(self, node: Node, value: Value) -> None:
        self.p.set(self.variables[node], value)

    def loop(self, node: Node, block: Loop, inputs: Sequence[Tensor]) -> Tensor:
        """Print a Loop or a While. Its own output is the number of rounds."""
        routine = self.routine.bodies[node]
        body = self.for_body(routine)
        body.given = dict(zip(routine.inputs, inputs, strict=True))
        reusable = self.reusable_memory(node) if isinstance(block, While) else {}
        for delay in routine.delays:
            if delay in reusable:
                body.arrays[delay] = reusable[delay]
            elif delay.shape:
                body.arrays[delay] = self.n.allocate(delay.shape)
            else:
                body.variables[delay] = self.new_variable()
        body.prepare()
        body.start()
        if isinstance(block, While):
            return self.repeat_while(node, body)
        return self.repeat_until(node, body, block.limit)

    def repeat_until(self, node: Node, body: Lowering, limit: int) -> Tensor:
        p = self.p
        routine = body.routine
        with p.loop() as done:
            body.step((output, MEMORY) for output in routine.outputs.values())
            rounds = p.value_of(done.plus(1))
            p.leave(p.op("or", p.failed(), p.op(">=", rounds, p.number(limit))))
            if routine.stop:
                p.leave(p.op("!=", body.values[routine.stop](), p.number(0)))
            body.update()
        self.results[node] = {name: body.values[x] for name, x in routine.outputs.items()}
        return scalar(rounds)

    def repeat_while(self, node: Node, body: Lowering) -> Tensor:
        p = self.p
        routine = body.routine
        assert routine.stop
        with p.loop() as done:
            rounds = p.hold(p.value_of(done))
            going = p.op(">", p.get(body.variables[routine.stop]), p.number(0))
            p.leave(self.is_over(body, going))
            body.step([])
            body.update()
        # An array may be in the memory of one of this routine's Delays, which it then reads.
        reads_at = {address: {delay: True} for delay, address in self.arrays.items()}
        self.results[node] = {}
        for name, delay in routine.outputs.items():
            if delay.shape:
                address = body.arrays[delay]
                result = self.n.stored(delay.shape, address, reads_at.get(address, {}))
            else:
                result = body.evaluate(delay)
            self.results[node][name] = result
        return scalar(rounds)

    def is_over(self, body: Lowering, going: Value) -> Value:
        return self.p.op("==", self.p.one_if(going), self.p.number(0))

    def reusable_memory(self, loop: Node) -> dict[Node, Address]:
        """The While's array Delays that need no copy of their initial value, and where that is.

        Nothing else will read such a value again, so the Delay can overwrite it.
        """
        routine = self.routine.bodies[loop]
        sources = dict(zip(routine.inputs, loop.inputs, strict=True))
        uses = Counter(source for x in routine.step for source in x.inputs)
        reusable = {}
        for delay in routine.delays:
            port = delay.inputs[1]
            if not delay.shape or port not in sources:
                continue
            source = sources[port]
            is_used_once = uses[port] == 1 and loop.inputs.count(source) == 1
            if is_used_once and is_last_reader(self.routine, loop, source):
                address = self.values[source].address
                assert address
                reusable[delay] = address
        return reusable
