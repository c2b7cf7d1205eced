"""A block with its own `compute`, as a Stateful block of the engine."""

from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np

from cbd.build.stateful import Stateful
from cbd.core.errors import SimulationError
from cbd.pycbd.base import BaseBlock
from cbd.pycbd.ports import Port, Signal


class Computation(Stateful):
    """Calls the block's `compute`. Its inputs are the tick, the time, dt and the block's own.

    The inputs that are `late` come through a Delay, since the block does not wait for them.
    """

    def __init__(self, block: BaseBlock, late: list[bool], is_shared: bool) -> None:
        self.block = block if is_shared else block.clone()
        self.late = late
        self.is_shared = is_shared  # an experiment reads the very object that it made
        self.shape = len(block.getOutputPorts()) or ()
        self.waits_at_start = [waits_for(port, 0) for port in block.getInputPorts()]
        self.is_read = [bool(port.getOutgoing()) for port in block.getOutputPorts()]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Computation":
        twin = object.__new__(Computation)
        vars(twin).update(vars(self) if self.is_shared else deepcopy(vars(self), memo))
        return twin

    def step(self, *inputs: float) -> Any:
        tick, time, delta, *values = inputs
        iteration = int(tick)
        clock = self.block.getClock()
        clock.time = time
        clock.delta = delta
        if len(clock.times) == iteration:
            clock.times.append(time)

        ports = self.block.getInputPorts()
        for port, value, late, at_start in zip(
            ports, values, self.late, self.waits_at_start, strict=True
        ):
            is_current = not late or (iteration == 0 and at_start)
            moment = iteration if is_current else iteration - 1
            if len(port.history) == moment:
                port.history.append(Signal(clock.times[moment], value))
        self.block.compute(iteration)
        outputs = self.block.getOutputPorts()
        for port, is_read in zip(outputs, self.is_read, strict=True):
            if is_read and len(port.history) != iteration + 1:
                problem = f"{port} got {len(port.history)} values in {iteration + 1} iterations."
                raise SimulationError(problem, remedy="Call appendToSignal once in each compute.")
        return np.array([latest(port) for port in outputs] or 0.0, float)


def waits_for(port: Port, iteration: int) -> bool:
    return port.source in port.block.getDependencies(iteration)


def latest(port: Port) -> Any:
    if not port.history:
        raise SimulationError(f"{port} got no value.", remedy="Call appendToSignal in compute.")
    value = port.history[-1].value
    if not isinstance(value, Real | np.bool_):
        raise SimulationError(f"{port} got {value!r:.60}, but a wire carries only numbers.")
    return value
