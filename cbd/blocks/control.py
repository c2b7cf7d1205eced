"""Blocks that call Python, or repeat a whole diagram."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan
from typing import Any

import numpy as np

from cbd.blocks.shapes import as_shape
from cbd.core.block import Block, Shape, as_array, numbered
from cbd.core.interpreter import Interpreter, Values
from cbd.core.node import Node
from cbd.core.schedule import Order, schedule


@dataclass(eq=False)
class Function(Block):
    """y = function(in1, in2, ...), for a pure Python function of floats and arrays.

    The result has shape `size` or, by default, the shape that the inputs broadcast to.
    """

    function: Callable[..., Any]
    count: int = 1
    size: int | Shape | None = None
    opaque = True

    def __post_init__(self) -> None:
        self.ports = ("in",) if self.count == 1 else numbered(self.count)
        self.symbol = getattr(self.function, "__name__", "function")

    def compute(self, *inputs: Any) -> Any:
        # It gets copies and gives one, so that it can change nothing that the diagram holds.
        result = self.function(*map(own_copy, inputs))
        value = as_array(result, f"the result of {self.symbol}")
        return value.copy() if value.shape else float(value)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return super().shape(inputs) if self.size is None else as_shape(self.size)


def own_copy(x: Any) -> Any:
    """A float or a new array. The first test is there because it is far quicker."""
    return float(x) if isinstance(x, float) or not np.ndim(x) else np.array(x)


class Rounds(float):
    """How many rounds a Loop ran, with its body's `outputs` in the last of them."""

    outputs: dict[str, Any]


@dataclass(eq=False)
class Loop(Block):
    """Runs the diagram `body` from its start, within one step, with its inputs held.

    It ends after the body's output `until` is not 0, or after `limit` rounds. y = the rounds run,
    or NaN if a check in the body failed. A Result block reads one of the body's outputs.
    """

    body: Any  # a Diagram, which is built on blocks and so cannot be imported here
    limit: int
    until: str | None = None
    opaque = True

    def __post_init__(self) -> None:
        self.inputs: list[Node] = list(self.body.inputs.values())
        self.ports = tuple(self.body.inputs)
        self.inner_checks: list[Node] = [node for node in self.body.nodes if node.block.checks]
        self.checks = bool(self.inner_checks)

    @cached_property
    def order(self) -> Order:
        return schedule(self.body).needed_for([*self.body.outputs.values(), *self.inner_checks])

    def failed(self, values: Values) -> bool:
        return any(np.isnan(values[check]).any() for check in self.inner_checks)

    def compute(self, *inputs: Any) -> Rounds:
        interpreter = Interpreter(self.order)
        held = dict(zip(self.inputs, inputs, strict=True))
        for count in range(1, self.limit + 1):
            values = interpreter.step(held)
            failed = self.failed(values)
            rounds = Rounds(nan if failed else count)
            rounds.outputs = {name: values[node] for name, node in self.body.outputs.items()}
            if failed or (self.until is not None and rounds.outputs[self.until]):
                break
        return rounds

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        for node, shape in zip(self.inputs, inputs, strict=True):
            if node.shape != shape:
                raise ValueError(f"{node.path} is declared with shape {node.shape}")
        return ()


class While(Loop):
    """A Loop that asks first, and so may not run at all. It is how a solver says `if`, too.

    Its body's outputs are Delays. Here `until` names the condition to go on: it runs while that
    Delay is above 0, and has no limit. A Result reads a Delay as it is after the last round.
    """

    def compute(self, *inputs: Any) -> Rounds:
        held = dict(zip(self.inputs, inputs, strict=True))
        interpreter = Interpreter(self.order)
        state = interpreter.state = interpreter.start(held)
        rounds = Rounds(0)
        while state[self.body.outputs[self.until]] > 0 and not isnan(rounds):
            values = interpreter.step(held)
            state = interpreter.state
            rounds = Rounds(nan if self.failed(values) else rounds + 1)
        rounds.outputs = {name: state[node] for name, node in self.body.outputs.items()}
        return rounds


@dataclass(unsafe_hash=True)
class Result(Block):
    """y = one `output` of the Loop that it is wired to, in the last round."""

    output: str
    size: Shape

    def compute(self, rounds: Rounds) -> Any:
        return rounds.outputs[self.output]

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.size

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return self.size
