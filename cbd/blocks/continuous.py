"""Blocks for continuous time and for equations. They mean something only through a rewrite.

Between two ticks the solver moves the integrators, and these blocks differ in when they change:

    Delay       at ticks, to its input of the tick before
    Sample      at ticks, to its present input: a zero-order hold
    Hold        at ticks and at switches, to its input just before: Modelica's `pre`
    Mode        only when an event resets it
    Piecewise   whenever its input jumps; it only tells a fixed-step method that it does no more
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cbd.blocks.arrays import Wire
from cbd.blocks.calls import call
from cbd.core.block import Block, Shape, numbered
from cbd.core.errors import DiagramError
from cbd.core.five import Delay, State

CROSSINGS = {1: "rises past 0", -1: "falls past 0", 0: "crosses 0"}


class Integrator(State):
    """y(0) = initial, y' = u"""

    needs_clock = True
    symbol = "1/s"


class LimitedIntegrator(Integrator):
    """It stops at `low` and at `high`, and leaves as soon as its derivative turns."""

    ports = ("in", "initial", "low", "high")  # type: ignore[assignment]
    notes = ("limited",)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if not {*inputs[2:]} <= {(), inputs[1]}:
            raise ValueError("a limit is a scalar, or has its shape")
        return super().shape(inputs)


class TransportDelay(State):
    """y(t) = u(t - delay), and `initial` until then."""

    ports = ("in", "initial", "delay")  # type: ignore[assignment]
    needs_clock = True
    symbol = "u(t \N{MINUS SIGN} delay)"

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[2]:
            raise ValueError("its delay is a scalar")
        return super().shape(inputs)


class Mode(Delay):
    """A value that only the resets of events change. It is wired to itself."""

    symbol = "mode"
    notes = ("set by events",)


class Hold(Delay):
    """y = u as it was at the last tick, or the last switch or event since.

    It may hold a NaN, which does harm only if it goes on to reach something else.
    """

    symbol = "hold"


class Sample(Wire):
    """y = u as it was at the last tick."""

    time_varying = True
    icon = "sample"
    notes = ("sample",)


class Turning(Wire):
    """y = u. The solver stops wherever u turns, so that a Hold can see its peaks."""

    needs_clock = True
    icon = ""

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        watch.turns(x[0])
        return None


class Piecewise(Wire):
    """y = u, which only jumps. A fixed-step method holds it from one tick to the next."""

    time_varying = True
    icon = ""


class Unknown(Wire):
    """y = u, where u may depend on y. A solver looks for y, starting from `guess`."""

    ports = ("in", "guess")
    icon = ""

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0] != inputs[1]:
            raise ValueError("its guess fixes its shape")
        return inputs[1]

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return inputs[1]


@dataclass(unsafe_hash=True)
class Event(Block):
    """y = 1 if u has crossed 0 since the last sample: upward, downward, or either way for 0.

    At that moment it sets each of `resets` states to a value, and ends the run if `ends`.
    """

    direction: int = 0
    resets: int = 0
    ends: bool = False
    time_varying = True
    needs_clock = True

    def __post_init__(self) -> None:
        if self.direction not in CROSSINGS:
            known = '"rising" or 1, "falling" or -1, or 0 for both'
            raise DiagramError(f"an event's direction is {known}, not {self.direction!r}.")
        pairs = [f"{part}{i + 1}" for i in range(self.resets) for part in ("state", "value")]
        self.ports = ("in", *pairs)
        self.port_labels = ("", *("set", "to") * self.resets)
        self.symbol = CROSSINGS[self.direction]
        self.notes = ("ends the run",) if self.ends else ()

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        if inputs[0]:
            raise ValueError("it watches a scalar")
        for state, value in zip(inputs[1::2], inputs[2::2], strict=True):
            if value not in ((), state):
                raise ValueError("a new value must have its state's shape")
        return ()

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        return ()


@dataclass(eq=False)
class Log(Block):
    """Adds a row to the run's log: the time, whether each event fired, and then the states.

    The inputs may be cut up in any way. y = 1.
    """

    events: tuple[str, ...]
    states: tuple[tuple[str, Shape], ...]
    count: int
    time_varying = True
    checks = True  # so that it runs although nothing reads it

    def __post_init__(self) -> None:
        self.ports = numbered(self.count)

    def compute(self, *inputs: Any) -> Any:
        return call("add_to_log", *inputs)

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        return ()
