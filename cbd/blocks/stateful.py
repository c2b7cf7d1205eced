"""The primitives behind `cbd.Stateful`: a Python object that is stepped once a tick.

The engine takes every block to be pure, and may evaluate one again: for an initial value, between
ticks, or to find the source of a NaN. So a `Stepper` remembers its answers for the latest ticks,
which makes the object a pure function of the tick.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary, finalize

import numpy as np

from cbd.blocks.control import Function
from cbd.core.block import Array, Shape, as_array, numbered
from cbd.core.errors import DiagramError, SimulationError
from cbd.core.five import Source
from cbd.core.node import Node

STEPPERS: "WeakValueDictionary[float, Stepper]" = WeakValueDictionary()  # by their handles
SAME_INPUT = 1e-9  # relative; the back ends agree on arrays only to rounding


@dataclass(eq=False)
class Instance(Source):
    """y = a handle on this run's own copy of `original`."""

    original: Any  # a Stateful, which is built on blocks and so cannot be imported here
    symbol = "object"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ()


class Step(Function):
    """y = what the object of an Instance gives at this tick."""

    time_varying = True

    def __init__(self, count: int, size: int | Shape | None) -> None:
        super().__init__(step, count + 2, size)
        self.ports = ("object", "tick", *numbered(count))


def step(handle: float, tick: float, *inputs: Any) -> Array:
    return STEPPERS[handle].output_at(int(tick), inputs)


class Answer(NamedTuple):
    inputs: list[Any]
    output: Array


class Stepper:
    """One run's copy of the object of an Instance block. The copy is made at the first tick."""

    def __init__(self, node: Node) -> None:
        assert isinstance(node.block, Instance)
        self.original = node.block.original
        self.title = str(node)
        self.path = node.owner.path
        self.object: Any = None
        self.closer: finalize[[], Stepper] | None = None
        self.answers: deque[Answer] = deque()
        self.first = 0  # the tick of the first answer
        self.in_step = False

    def handle(self, tick: int) -> Array:
        """A number that stands for this object on a wire, in the steps from `tick` on.

        Older answers are dropped, but for the last, which a step that stops short of `tick` shows.
        """
        while self.first < tick - 1:
            self.answers.popleft()
            self.first += 1
        STEPPERS[float(id(self))] = self
        return np.array(float(id(self)))

    def output_at(self, tick: int, inputs: Sequence[Any]) -> Array:
        if tick < self.first + len(self.answers):
            answer = self.answers[tick - self.first]
            if not all(map(is_same, inputs, answer.inputs)):
                raise self.refusal(f"has taken tick {tick} already, with other inputs.")
            return answer.output
        if self.in_step:
            raise self.refusal(f"was interrupted in the middle of tick {tick}.")
        self.in_step = True
        kept = [x if isinstance(x, float) else x.copy() for x in inputs]
        output = as_array(self.advance(tick, inputs), f"the output of {self.title}").copy()
        self.answers.append(Answer(kept, output))
        self.in_step = False
        return output

    def advance(self, tick: int, inputs: Sequence[Any]) -> Any:
        if tick == 0:
            self.object = deepcopy(self.original)
            self.object.start()
            self.closer = finalize(self, self.object.close)
        if self.original.feedthrough:
            return self.object.step(*inputs)
        if tick > 0:  # the inputs have come through Delays
            self.object.step(*inputs)
        return self.object.output()

    def refusal(self, problem: str) -> SimulationError:
        remedy = "Its state cannot go back, so start the run again."
        return SimulationError(f"{self.title} {problem}", remedy=remedy, block=self.path)

    def close(self) -> None:
        if self.closer:
            self.closer()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"closer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.object is not None:
            self.closer = finalize(self, self.object.close)


def is_same(a: Any, b: Any) -> bool:
    return np.allclose(a, b, rtol=SAME_INPUT, atol=0, equal_nan=True)


def refuse_stateful(nodes: Iterable[Node], consequence: str, remedy: str = "") -> None:
    """Raise if one of these blocks steps a Python object."""
    for node in nodes:
        if isinstance(node.block, Step):
            problem = f"{node} keeps a state outside the diagram, so {consequence}."
            raise DiagramError(problem, remedy=remedy, block=node.owner.path)
