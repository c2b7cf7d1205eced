"""A block with a state of its own, written as a Python class."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

from cbd.blocks import Finite, Sample, Shape, Wire
from cbd.blocks.stateful import Instance, Step
from cbd.build.diagram import Diagram
from cbd.build.functions import delay
from cbd.build.signals import Signal, Value, diagram_of
from cbd.core.errors import DiagramError
from cbd.core.node import Group


class Stateful:
    """The base of a block that keeps its state in Python. Define `step`.

    Call the object on signals to place it, or hand it to `Diagram.add`. Each run steps its own
    deep copy of the object, exactly once a tick, and holds the output between ticks.

    Attributes
    ----------
    feedthrough
        True if `step` returns this tick's output. With False, `output` gives it before the inputs
        are known, and `step` only moves the state on, so the block can close a loop.
    shape
        That of the output, if it is not the shape that the inputs broadcast to.

    Examples
    --------
    >>> class Highest(Stateful):
    ...     def __init__(self):
    ...         self.best = 0.0
    ...
    ...     def step(self, u):
    ...         self.best = max(self.best, u)
    ...         return self.best
    >>> d = Diagram()
    >>> y = Highest()(d.input("u"))
    """

    feedthrough = True
    shape: int | Shape | None = None

    def start(self) -> None:
        """Called before the first tick of a run. Open files or devices here."""

    def step(self, *inputs: Any) -> Any:
        """Take one tick, with a float or an array for each input."""
        raise NotImplementedError

    def output(self) -> Any:
        """This tick's output, for a block without feedthrough."""
        raise NotImplementedError

    def close(self) -> None:
        """Called once when a run that has started is over, even if it failed."""

    def __call__(self, /, *inputs: Value | Diagram, **named: Value) -> Signal:
        """Place the block. One with no signal among its inputs takes the diagram first."""
        d = diagram_of(*inputs, *named.values())
        values = [x for x in inputs if not isinstance(x, Diagram)]
        with d.instance(type(self).__name__, is_block=True) as group:
            return fill(d, group, self, values, named)

    def add_to(
        self, d: Diagram, name: str, inputs: Sequence[Value], named: Mapping[str, Value]
    ) -> Signal:
        """What `Diagram.add` calls."""
        with d.inside(d.new_group(name, d.scope, type(self).__name__, is_block=True)) as group:
            return fill(d, group, self, inputs, named)


def fill(
    d: Diagram, group: Group, block: Stateful, inputs: Sequence[Value], named: Mapping[str, Value]
) -> Signal:
    ports = ports_of(d, block, inputs, named)
    group.inputs = {name: signal.node for name, signal in ports.items()}
    output = place_stateful(d, block, list(ports.values()))
    group.outputs = {"out": output.node}
    return output


def ports_of(
    d: Diagram, block: Stateful, inputs: Sequence[Value], named: Mapping[str, Value]
) -> dict[str, Signal]:
    """A signal for each argument of `step`. One that is missing is a port to connect later."""
    parameters = signature(block.step)
    try:
        call = parameters.bind_partial(*inputs, **named)
    except TypeError as error:
        raise DiagramError(
            f"these inputs do not fit {type(block).__name__}.step: {error}."
        ) from None
    call.apply_defaults()
    ports: dict[str, Signal] = {}
    for name, parameter in parameters.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            ports |= {f"in{i}": d.signal_of(x) for i, x in enumerate(call.arguments[name], 1)}
        elif parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD):
            raise DiagramError(f'{type(block).__name__}.step must take "{name}" by position.')
        elif name in call.arguments:
            ports[name] = d.signal_of(call.arguments[name])
        else:
            ports[name] = d.put(Wire())
    return ports


def place_stateful(d: Diagram, block: Stateful, inputs: Sequence[Signal]) -> Signal:
    """The inside of the block, in the current group.

    Between ticks a solver holds the tick and the inputs, so that the object is not asked again.
    """
    kind = type(block)
    for method in ["step"] if block.feedthrough else ["step", "output"]:
        if getattr(kind, method) is getattr(Stateful, method):
            raise DiagramError(f"{kind.__name__} needs a method called {method}.")
    try:
        original = deepcopy(block)
    except TypeError as error:
        problem = f"each run needs a copy of this {kind.__name__}, and there is none: {error}."
        raise DiagramError(problem, remedy="Open files and devices in its start method.") from None
    held = [x.through(Sample()) if block.feedthrough else delay(x) for x in inputs]
    output = d.put(Step(len(held), block.shape), d.put(Instance(original)), d.tick, *held)
    # This never fails. A check is run at every step, so the block is too, even if nothing reads it.
    d.check(output.through(Finite()) >= 0, "it is stepped")
    return output
