"""Blocks that check, repeat, or call Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cbd.blocks.arithmetic import Elementwise
from cbd.blocks.base import Block, Gradients, Shape, Term, as_shape, numbered


class Verdict(Elementwise):
    """y = 1 where its first input is not 0, and NaN elsewhere: a failure travels as NaN does."""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return inputs[0]

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        holds = f"abs({inputs[0]}) > 0"
        return f"np.where({holds}, 1.0, nan)" if shape else f"1.0 if {holds} else nan"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None] * len(x)


@dataclass(frozen=True)
class Check(Verdict):
    """Stops the run with `message` at a step where any of its input is 0 or NaN."""

    message: str


@dataclass(frozen=True)
class Guard(Verdict):
    """A solver's verdict on its result, which is multiplied by it.

    If that NaN ever matters, and `count` further inputs are finite, `describe` is given them.
    """

    describe: Callable[..., str]
    count: int = 0

    @property
    def ports(self) -> tuple[str, ...]:
        return ("in", *numbered(self.count))


@dataclass(frozen=True)
class Finite(Elementwise):
    """y = 0 where u is NaN or infinite, else 1. No other block makes a number of a NaN."""

    def python(self, shape: Shape, inputs: Sequence[Term]) -> str:
        return f"np.isfinite({inputs[0]}) * 1.0" if shape else f"float(isfinite({inputs[0]}))"

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        return [None]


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
