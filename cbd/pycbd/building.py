"""From a CBD to a Diagram: a group for each inner CBD, and a `cbd.course` block for a leaf."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cbd import course
from cbd.blocks import Delay, Wire
from cbd.build.diagram import Diagram
from cbd.build.functions import maximum
from cbd.build.signals import Signal
from cbd.build.stateful import place_stateful
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.pycbd import library
from cbd.pycbd.base import BaseBlock, Clock
from cbd.pycbd.computing import Computation, waits_for
from cbd.pycbd.endpoints import CollectorBlock, LoggingBlock, Sink
from cbd.pycbd.model import CBD
from cbd.pycbd.ports import Port

TIMING = "(clock)"  # the group that keeps a Simulator's time


class Timing(NamedTuple):
    """pyCBD adds up its time, step by step. So do these blocks, to give the same numbers."""

    time: Signal
    relative: Signal
    delta: Signal  # since the iteration before
    next_delta: Signal  # until the next
    h: Signal  # a wire from the Clock's input: the next iteration's next_delta


def is_spare(port: Port) -> bool:
    """An input of an inner CBD that nothing in it reads, which pyCBD lets stay unconnected."""
    is_input = isinstance(port.block, CBD) and port in port.block.getInputPorts()
    return is_input and not port.getOutgoing()


def refuse_unused_methods(block: BaseBlock) -> None:
    """pyCBD calls these methods of a subclass at every step. The engine never would."""
    if isinstance(block, Clock):
        methods = ["compute", "getTime", "getDeltaT"]
        remedy = "Wire the next step to the input h of a plain Clock."
    elif not block._has_compute():
        methods = ["getValue", "getInputSignal", "appendToSignal"]
        remedy = "Give it a whole compute as well."
    else:
        return
    ours = next(kind for kind in type(block).__mro__ if kind.__module__.startswith("cbd.pycbd."))
    for method in methods:
        if hasattr(ours, method) and block._overrides(method, ours):
            raise DiagramError(f"{block} has its own {method}, which is not used.", remedy=remedy)


class Builder:
    """Builds `d`, and notes the node of each port in `nodes`.

    With a `clock`, `d` is for a Simulator: it keeps that clock's time, and steps the model's own
    Python blocks. With none, it follows the time of any run, and steps copies of them.
    """

    def __init__(self, model: CBD, clock: Clock | None = None) -> None:
        d = Diagram(model.getBlockName(), method="euler")
        self.d = d
        self.nodes: dict[Port, Node] = {}
        self.leaves: dict[str, BaseBlock] = {}  # by their paths in `d`
        self.timing = self.keep_time(clock) if clock else None

        for port in model.getInputPorts():
            self.nodes[port] = d.input(port.name).node
        self.fill(model)
        for port in model.getOutputPorts():
            d.output(port.name, Signal(d, self.nodes[port]))
        self.connect(model)
        if clock and self.timing:
            source = self.nodes.get(clock.getInputPortByName("h"))
            d.wire(source or d.constant(clock.start_delta).node, self.timing.h.node, 0)

    def keep_time(self, clock: Clock) -> Timing:
        d = self.d
        with d.group(TIMING):
            h = d.put(Wire())
            next_delta = d.delay("next_delta", initial=clock.start_delta)
            next_delta.next = h
            delta = d.delay("delta", initial=clock.start_delta)
            delta.next = next_delta
            time = d.delay("time", initial=clock.start_time)
            time.next = time + next_delta
            return Timing(time, time - clock.start_time, delta, next_delta, h)

    def fill(self, model: CBD) -> None:
        for port in model.getOutputPorts():
            with self.d.coming_from(model._origin):
                self.nodes[port] = self.d.put(Wire()).node
        for block in model.getBlocks():
            with self.d.coming_from(block._origin):
                self.place(block)

    def connect(self, model: CBD) -> None:
        for port in model._driven():
            if port.source in self.nodes:
                self.d.wire(self.nodes[port.source], self.nodes[port], 0)
            elif is_spare(port):
                self.d.wire(self.d.constant(0).node, self.nodes[port], 0)
            else:
                raise DiagramError(f"{port} ({port.block._origin}) is not connected.")
        for block in model.getBlocks():
            if isinstance(block, CBD):
                self.connect(block)

    def place(self, block: BaseBlock) -> None:
        d = self.d
        name = block.getBlockName()
        if isinstance(block, CBD):
            with self.box(block, is_block=False):
                self.fill(block)
            return

        self.leaves[d.scope.prefix + name] = block
        refuse_unused_methods(block)
        if isinstance(block, Sink) and not self.timing:
            self.place_sink(block)
        elif block._has_compute():
            self.place_python(block)
        elif isinstance(block, library.ConstantBlock):
            self.nodes[block.getOutputPorts()[0]] = d.parameter(name, block.getValue()).node
        elif self.timing and isinstance(block, Clock | library.TimeBlock | library.DeltaTBlock):
            self.place_time(block, self.timing)
        elif isinstance(block, library.WithStep):
            self.place_with_step(block)
        elif isinstance(block, library.CourseBlock):
            self.place_course(block, block._diagram())
        elif isinstance(block, Clock):
            self.place_course(
                block,
                course.block("Clock", start_delta=block.start_delta, start_time=block.start_time),
            )
        else:
            block.compute(0)  # which says that there is none

    @contextmanager
    def box(self, block: BaseBlock, is_block: bool = True) -> Iterator[list[Signal]]:
        """Open a group for a block, and give its inputs. The caller must `note` its outputs."""
        d = self.d
        group = d.new_group(block.getBlockName(), d.scope, block.getBlockType(), is_block=is_block)
        with d.inside(group):
            inputs = [d.put(Wire(())) for _ in block.getInputPorts()]
            self.note(block.getInputPorts(), inputs)
            yield inputs
        group.inputs = {port.name: self.nodes[port] for port in block.getInputPorts()}
        group.outputs = {port.name: self.nodes[port] for port in block.getOutputPorts()}

    def note(self, ports: list[Port], signals: list[Signal]) -> None:
        self.nodes |= {port: signal.node for port, signal in zip(ports, signals, strict=True)}

    def place_course(self, block: BaseBlock, inside: Diagram, **given: Signal) -> None:
        self.d.add(block.getBlockName(), inside, **given)
        group = self.d.lookup(self.d.scope.prefix + block.getBlockName())
        assert isinstance(group, Group)
        self.nodes |= {port: group.inputs[port.name] for port in block.getInputPorts()}
        self.nodes |= {port: group.outputs[port.name] for port in block.getOutputPorts()}

    def place_with_step(self, block: library.WithStep) -> None:
        if block.hasInputPortWithName("delta_t"):
            self.place_course(block, block._diagram(old=True))
        elif block.hasInputPortWithName("DT"):
            self.place_course(block, block._diagram(ports=["DT"]))
        elif not self.timing:
            self.place_course(block, block._diagram())
        else:
            is_integrator = isinstance(block, library.IntegratorBlock)
            step = self.timing.next_delta if is_integrator else self.timing.delta
            self.place_course(block, block._diagram(ports=["DT"]), DT=step)

    def place_time(self, block: BaseBlock, timing: Timing) -> None:
        with self.box(block):
            if isinstance(block, library.DeltaTBlock):
                outputs = [maximum(timing.delta, block._settings["min"])]
            else:
                outputs = [timing.time, timing.relative, timing.delta]
            self.note(block.getOutputPorts(), outputs[: len(block.getOutputPorts())])

    def place_python(self, block: BaseBlock) -> None:
        """An input that the block does not wait for goes through a Delay, to close a loop."""
        d = self.d
        ports = block.getInputPorts()
        sources = [port.source for port in ports]
        for needed in [*block.getDependencies(0), *block.getDependencies(1)]:
            if needed not in sources:
                problem = f"{block} depends on {needed}, which drives none of its inputs."
                raise DiagramError(problem, remedy="Connect the two, or name the port that does.")
        late = [not waits_for(port, 1) for port in ports]
        with self.box(block) as inputs:
            for i, port in enumerate(ports):
                if late[i]:
                    inputs[i] = d.put(Delay(), inputs[i], inputs[i] if waits_for(port, 0) else 0)
            now = [self.timing.time, self.timing.delta] if self.timing else [d.time, d.dt]
            computation = Computation(block, late, is_shared=self.timing is not None)
            values = place_stateful(d, computation, [d.tick, *now, *inputs])
            outputs = block.getOutputPorts()
            self.note(outputs, [values[i] for i in range(len(outputs))])

    def place_sink(self, block: Sink) -> None:
        """As in a drawing, a collector of the outermost CBD gives outputs."""
        if isinstance(block, LoggingBlock):
            self.place_course(block, course.block("Logging", string=block.string, lev=block.lev))
            return
        is_output = isinstance(block, CollectorBlock) and self.d.scope is self.d.root
        name = block.getBlockName()
        with self.box(block) as inputs:
            for port, signal in zip(block.getInputPortNames(), inputs, strict=True):
                if is_output:
                    self.d.output(name if len(inputs) == 1 else f"{name}.{port}", signal)
