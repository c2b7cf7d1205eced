"""A routine as straight-line code and fused loop nests, for any printer."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import prod
from typing import Protocol

from cbd.backends import elimination  # noqa: F401  (which adds its rules to `kernel`)
from cbd.backends.formulas import formula
from cbd.backends.fusion import MEMORY, fused, is_last_reader, lasting, sparse_updates
from cbd.backends.kernels import has_rule, kernel, scatter
from cbd.backends.nests import Nests, Tensor, scalar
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
        self.results: dict[Node, dict[str, Tensor]] = {}  # of each Loop
        self.given: dict[Node, Tensor] = {}  # a Loop's inputs
        # A scalar Delay lives in a variable, and so in a register. An array lives in memory.
        self.variables: dict[Node, Value] = {}
        self.arrays: dict[Node, Address] = {}
        self.sparse = sparse_updates(routine)
        self.lasting = lasting(routine.watched_delays)
        self.watched = set(routine.watched_delays) - self.lasting

    def prepare(self) -> None:
        """Compute what is the same at every step."""
        self.compute(self.routine.fixed, [(node, MEMORY) for node in self.exposed()])

    def exposed(self) -> Iterable[Node]:
        yield from self.routine.outputs.values()
        for node in (*self.routine.start, *self.routine.step):
            yield from node.inputs

    def start(self) -> None:
        self.compute(self.routine.start, [], starting=True)

    def step(self, readers: Iterable[tuple[Node, Hashable]]) -> None:
        updates = [(node.inputs[0], node.shape) for node in self.routine.delays]
        checks = [(node, MEMORY) for node in self.routine.checks]
        self.compute(self.routine.step, [*readers, *updates, *checks])
        for node in self.routine.checks:
            for at in self.n.every(node.shape):
                self.p.watch(self.values[node](*at))

    def compute(
        self, order: list[Node], readers: list[tuple[Node, Hashable]], starting: bool = False
    ) -> None:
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
        groups: dict[Shape, list[tuple[Node, Tensor]]] = defaultdict(list)
        written: set[Node] = set()
        for node in self.routine.delays:
            if node.inputs[0] not in self.sparse:
                groups[node.shape].append((node, self.values[node.inputs[0]]))
        scatters = []
        for node, axis in self.sparse.items():
            target, *rest = (self.values[source] for source in node.inputs)
            indices, amount = (self.n.copy(x) if x.reads else x for x in rest)
            scatters.append((axis, target, indices, amount, node.inputs[0] in self.watched))
        # Small arrays are broadcast into large ones, so the large ones go first.
        order = sorted(groups.values(), key=lambda group: -prod(group[0][0].shape))
        for group in order:
            written.update(node for node, _ in group)
            for i, (node, value) in enumerate(group):
                if any(read in written and not aligned for read, aligned in value.reads.items()):
                    group[i] = node, self.n.copy(value)  # it would see its input half overwritten
        for group in order:
            self.assign(group)
        for arguments in scatters:
            scatter(self.n, *arguments)

    def finish(self) -> None:
        """After the last step, look for the NaN that `update` did not watch for."""
        for node in self.routine.delays:
            if node in self.lasting:
                state = self.n.stored(node.shape, self.arrays[node])
                for at in self.n.every(node.shape, flat=True):
                    self.p.watch(state(*at))

    def assign(self, group: Sequence[tuple[Node, Tensor]]) -> None:
        if group[0][0].shape:
            jobs = [(self.arrays[node], x, node in self.watched) for node, x in group]
            if jobs := [job for job in jobs if job[2] or job[1].address != job[0]]:
                self.n.write(jobs)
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
        p = self.p
        routine = self.routine.bodies[node]
        body = self.for_body(routine)
        body.given = dict(zip(routine.inputs, inputs, strict=True))
        lent = self.lent_to(node) if isinstance(block, While) else {}
        for delay in routine.delays:
            if delay in lent:
                body.arrays[delay] = lent[delay]
            elif delay.shape:
                body.arrays[delay] = self.n.allocate(delay.shape)
            else:
                body.variables[delay] = self.new_variable()
        body.prepare()
        body.start()
        if isinstance(block, While):
            return self.repeat_while(node, body)
        with p.loop() as done:
            body.step((output, MEMORY) for output in routine.outputs.values())
            rounds = p.value_of(done.plus(1))
            p.leave(p.op("or", p.failed(), p.op(">=", rounds, p.number(block.limit))))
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
        # The memory of an array may be a Delay's of this routine, which the result then reads.
        homes = {address: {delay: True} for delay, address in self.arrays.items()}
        self.results[node] = {
            name: self.n.stored(x.shape, body.arrays[x], homes.get(body.arrays[x], {}))
            if x.shape
            else body.evaluate(x)
            for name, x in routine.outputs.items()
        }
        return scalar(rounds)

    def is_over(self, body: Lowering, going: Value) -> Value:
        return self.p.op("==", self.p.one_if(going), self.p.number(0))

    def lent_to(self, loop: Node) -> dict[Node, Address]:
        """The memory that a While's arrays can go on in, since nothing else will read it."""
        routine = self.routine.bodies[loop]
        sources = dict(zip(routine.inputs, loop.inputs, strict=True))
        uses = Counter(source for x in routine.step for source in x.inputs)
        lent = {}
        for delay in routine.delays:
            port = delay.inputs[1]
            source = sources.get(port)
            alone = source and uses[port] == 1 and loop.inputs.count(source) == 1
            if source and alone and delay.shape and is_last_reader(self.routine, loop, source):
                address = self.values[source].address
                assert address
                lent[delay] = address
        return lent
