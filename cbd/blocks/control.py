"""Blocks that check, repeat, or call Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cbd.blocks.arithmetic import Elementwise
from cbd.blocks.base import Block, Shape, Term, as_shape, numbered


@dataclass(frozen=True)
class Check(Block):
    """Stops the run with `message` at a step where its input is 0 or NaN."""

    message: str

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0]:
            raise ValueError("the condition must be a scalar: reduce it with .all() or .any()")
        return ()

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        # A failure is a NaN, so that the watch for NaN finds it too.
        return f"1.0 if abs({inputs[0]}) > 0 else nan"


@dataclass(frozen=True)
class Function(Block):
    """y = function(in1, in2, ...), for a pure Python function of floats and arrays.

    The result has shape `size` or, by default, the shape that the inputs broadcast to.
    """

    function: Callable[..., Any]
    count: int = 1
    size: int | Shape | None = None

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in",) if self.count == 1 else numbered(self.count)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return Elementwise().shape(inputs) if self.size is None else as_shape(self.size)


@dataclass(frozen=True, eq=False)
class Loop(Block):
    """Runs the diagram `body` from its start, within one step, with its inputs held.

    It ends after the body's output `until` is not 0, or after `limit` rounds. y = the rounds run;
    a Result block reads one of the body's outputs from the last round.
    """

    body: Any
    limit: int
    until: str | None = None

    @property
    def ports(self) -> tuple[str, ...]:
        return tuple(self.body.inputs)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        for (port, node), shape in zip(self.body.inputs.items(), inputs, strict=True):
            if node.shape != shape:
                raise ValueError(f"{port} is declared with shape {node.shape}")
        return ()


@dataclass(frozen=True)
class Result(Block):
    """y = the output so named of the Loop that it is wired to."""

    output: str
    size: Shape

    def declared(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return self.size

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return self.size
