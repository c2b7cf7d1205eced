"""Diagram: building with operators, or block by block with `add` and `connect`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from numpy.typing import ArrayLike

from cbd import blocks
from cbd.blocks import Block, Constant, Parameter, State, Wire
from cbd.blocks.shapes import as_shape
from cbd.build.hierarchy import NestedGraph
from cbd.build.indexing import is_mask
from cbd.build.pickling import packed, unpack
from cbd.build.signals import Signal, Value, diagram_of, require_ordered
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Group, Node
from cbd.core.schedule import Order, schedule

Method: TypeAlias = Literal["auto", "euler", "heun", "rk4", "rk45", "stiff"]
DIRECTIONS = {"rising": 1, "falling": -1, "both": 0}


def require_method(method: Method) -> Method:
    if method not in get_args(Method):
        raise DiagramError(f"there is no method {method!r}.{choices(method, get_args(Method))}")
    return method


class Diagram(NestedGraph):
    """A causal block diagram: blocks, and the wires between them.

    Parameters
    ----------
    name
        For pictures and error messages.
    method
        How its integrators are solved, unless a run names another method.

    Examples
    --------
    >>> d = Diagram("counter")
    >>> count = d.delay("count", initial=0)
    >>> count.next = count + 1
    >>> _ = d.output("count", count)
    """

    depth = 0  # how many Loop bodies it lies within, while a rewrite is building them
    open_body: Diagram | None = None  # the body that is being built, and that takes all new blocks
    _repr_svg_: ClassVar[Callable[[Diagram], str]]  # for notebooks; the drawing package gives it

    def __init__(self, name: str = "diagram", method: Method = "auto") -> None:
        super().__init__(name)
        self.method = require_method(method)  # for its integrators, unless a run names another
        self.is_block = False  # whether it counts as one block in the diagram that uses it

    def __repr__(self) -> str:
        return f'<Diagram "{self.name}": {self.size} blocks>'

    __getstate__ = packed
    __setstate__ = unpack

    @property
    def inputs(self) -> dict[str, Node]:
        """Its Input blocks, by name. Those of a sub-diagram have become ports, and are not here."""
        return {path: x for path, x in self._names.items() if isinstance(x.block, blocks.Input)}

    @property
    def parameters(self) -> dict[str, Node]:
        """Its Parameter blocks, by name."""
        return {path: x for path, x in self.names.items() if isinstance(x.block, Parameter)}

    def order(self) -> Order:
        """The schedule of its primitives. Raises DiagramError unless the diagram is complete."""
        order = schedule(self)
        self.settle_shapes()
        for require, nodes in self.conditions:
            require(self, *nodes)
        self.conditions.clear()
        return order

    def copy(self) -> Diagram:
        """The same diagram, to be changed freely. Each block keeps its number."""
        twin = self.copy_into(Diagram(self.name, self.method))
        twin.is_block = self.is_block
        return twin

    def input(self, name: str, shape: int | Sequence[int] = ()) -> Signal:
        """A signal from outside. A run gives its values, as in `inputs={name: [1, 2, 3]}`."""
        return self.put(blocks.Input(as_shape(shape)), name=name)

    def constant(self, value: ArrayLike, name: str | None = None) -> Signal:
        """A fixed number or array."""
        return self.put(Constant(value), name=name)

    def parameter(self, name: str, default: ArrayLike) -> Signal:
        """A constant that a run may change without compiling again."""
        return self.put(Parameter(default), name=name)

    def noise(
        self,
        name: str,
        shape: int | Sequence[int] = (),
        distribution: Literal["normal", "uniform"] = "normal",
    ) -> Signal:
        """Random numbers that depend only on this name and the run's seed."""
        return self.put(blocks.Noise(as_shape(shape), distribution), name=name)

    def zeros(self, shape: int | Sequence[int]) -> Signal:
        """Zeros that take no memory, however large: a common start for weights."""
        return self.put(blocks.Broadcast(as_shape(shape)), 0)

    @property
    def time(self) -> Signal:
        """The time, from 0."""
        return self.put(blocks.Time())

    @property
    def tick(self) -> Signal:
        """The number of the step, from 0."""
        return self.put(blocks.Tick())

    @property
    def dt(self) -> Signal:
        """The time between ticks, which the run gives."""
        return self.put(blocks.TimeStep())

    def delay(self, name: str, initial: Value | None = 0, period: float | None = None) -> Signal:
        """A Delay, which gives what its input was one step ago. Wire that input with `.next =`.

        Parameters
        ----------
        initial
            Its output in step 0, which also fixes its shape. With None, wire `.initial =` later.
        period
            A time, of a whole number of ticks. It then reads its input only once a period.
        """
        return self.put(blocks.Delay(initial, period), name=name)

    def integrator(
        self,
        name: str,
        initial: Value | None = 0,
        low: Value | None = None,
        high: Value | None = None,
    ) -> Signal:
        """An Integrator. Wire its input with `.derivative =`.

        Parameters
        ----------
        initial
            Its value at time 0, which also fixes its shape. With None, wire `.initial =` later.
        low, high
            Limits. It stops at one, and leaves as soon as its derivative turns.
        """
        if low is None and high is None:
            return self.put(blocks.Integrator(initial), name=name)
        require_ordered(low, high)
        start = None if initial is None else self.node_of(initial)
        lowest = self.node_of(-inf if low is None else low)
        highest = self.node_of(inf if high is None else high)
        inputs = [None, start, lowest, highest]
        return Signal(self, self.place(blocks.LimitedIntegrator(), inputs, name))

    def mode(self, name: str, initial: Value = 0) -> Signal:
        """A value that only the resets of events change, such as a gear or a direction."""
        mode = self.put(blocks.Mode(initial), name=name)
        mode.next = mode
        return mode

    def unknown(self, name: str, guess: Value = 0) -> Signal:
        """A signal that is defined by an equation in itself, to be wired with `.equals =`."""
        return Signal(self, self.place(blocks.Unknown(), [None, self.node_of(guess)], name))

    def event(
        self,
        name: str,
        signal: Signal,
        direction: int | str = 0,
        reset: Mapping[Any, Value] | None = None,
        stop: bool = False,
    ) -> None:
        """List in `trace.events` each moment at which a signal crosses 0.

        Parameters
        ----------
        signal
            A scalar. A comparison rises when it becomes true, and falls when it becomes false.
        direction
            "rising" or 1, "falling" or -1, or 0 for both.
        reset
            New values for integrators and modes, as in `{speed: -0.8 * speed}`.
        stop
            Whether the first such moment ends the run.
        """
        signal = self.signal_of(signal)
        inputs: list[Value] = [signal - 0.5 if is_mask(signal) else signal]
        for state, value in (reset or {}).items():
            inputs += [self[state] if isinstance(state, str) else state, value]
        sense = DIRECTIONS.get(direction, direction)  # type: ignore[arg-type]
        self.put(blocks.Event(sense, len(inputs) // 2, bool(stop)), *inputs, name=name)

    def check(self, condition: Signal, message: str) -> None:
        """Stop the run with `message` at any step where the condition fails."""
        self.put(blocks.Check(message), condition)

    def output(self, name: str, signal: Value | None = None) -> Signal:
        """Record a signal under `name`. With no signal, add a port of that name to connect."""
        if not isinstance(name, str) or not name:
            raise DiagramError(f"an output's name must be text, not {name!r}.")
        if name in self.outputs:
            raise DiagramError(f'the output "{name}" is already driven by {self.outputs[name]}.')
        result = self.put(Wire(), name=name) if signal is None else self.signal_of(signal)
        self.outputs[name] = result.node
        self.derived.clear()
        return result

    def put(self, block: Block, *inputs: Value, name: str | None = None) -> Signal:
        """Place a primitive block, with `inputs` on its first ports."""
        wires: list[Node | None] = [self.node_of(x) for x in inputs]
        if isinstance(block, State) and isinstance(block.initial, Signal):
            wires = [*(wires or [None]), self.node_of(block.initial)]
            block = replace(block, initial=None)
        elif isinstance(block, blocks.Input | Parameter | blocks.Noise) and name is None:
            raise DiagramError(f"{block.kind} blocks need a name.")
        return Signal(self, self.place(block, wires, name))

    def add(
        self,
        name: str,
        block: Block | Diagram | Callable[..., Any],
        /,
        *inputs: Value,
        **named: Any,
    ) -> Any:
        """Place a primitive, a sub-diagram or a `@cbd.block`, and return its output or outputs.

        Inputs may be given here or connected later. Keywords set ports and parameters.
        """
        if isinstance(block, Block):
            signal = self.put(block, *inputs, name=name)
            for port, value in named.items():
                self.connect(self.signal_of(value), f"{signal.node.path}.{port}")
            return signal
        if isinstance(block, type) or not callable(block):
            raise DiagramError(f'"{name}" needs a block, such as cbd.Adder(), not {block!r}.')
        if isinstance(block, Diagram):
            group = self.new_group(name, self.scope, block.name, is_block=block.is_block)
            return self._embed(block, group, inputs, named)
        add_to = getattr(block, "add_to", None)
        if add_to is None:
            raise DiagramError(f"mark {block.__name__} with @cbd.block or @cbd.function.")
        return add_to(self, name, inputs, named)

    def connect(self, source: str | Signal, target: str) -> None:
        """Wire "block" or "block.port" to another. A lone port need not be named."""
        driver = self.output_of(source) if isinstance(source, str) else self.node_of(source)
        self.wire(driver, *self.input_of(target))

    def output_of(self, name: str) -> Node:
        if name in self.outputs and self.scope.prefix + name not in self._names:
            return self.outputs[name]
        return super().output_of(name)

    def __getitem__(self, name: str) -> Signal:
        """The signal of a block, of an output, or of a sub-diagram's "name.port"."""
        return Signal(self, self.output_of(name))

    def __call__(self, /, *inputs: Value, **named: Value) -> Any:
        """Use this diagram inside the one that the signals belong to."""
        parent = diagram_of(*inputs, *named.values())
        with parent.instance(self.name, is_block=self.is_block) as group:
            return parent._embed(self, group, inputs, named)

    def signal_of(self, value: Value) -> Signal:
        """A signal of this diagram: the one given, or a new Constant."""
        if not isinstance(value, Signal):
            return self.constant(value)
        if value.diagram is not self:
            raise DiagramError(
                f'{value.node} belongs to "{value.diagram.name}", not to "{self.name}". '
                "To use one diagram in another, call it on signals."
            )
        return value

    def node_of(self, value: Value) -> Node:
        """The node behind `signal_of(value)`."""
        return self.signal_of(value).node

    def _embed(
        self, child: Diagram, group: Group, inputs: Sequence[Value], named: Mapping[str, Value]
    ) -> Any:
        """Copy `child` into a new group. Its inputs, and the parameters given, become ports."""
        if child is self:
            raise DiagramError(f'"{self.name}" cannot contain itself.')
        ports = child.inputs
        given = dict(zip(ports, inputs, strict=False))
        if len(inputs) > len(ports) or given.keys() & named.keys():
            raise DiagramError(f'"{child.name}" got too many inputs. It has {list(ports)}.')
        for name in named:
            ports[name] = ports.get(name) or self._parameter_of(child, name)
        with self.inside(group):
            copies = self.graft(child, {node: Wire(node.shape) for node in ports.values()})
        group.inputs = {name: copies[node] for name, node in ports.items()}
        group.outputs = {name: copies[node] for name, node in child.outputs.items()}
        assert group.parent is not None
        with self.inside(group.parent):
            for name, value in {**given, **named}.items():
                self.wire(self.node_of(value), group.inputs[name], 0)
        results = tuple(Signal(self, node) for node in group.outputs.values())
        return results[0] if len(results) == 1 else results

    def _parameter_of(self, child: Diagram, name: str) -> Node:
        node = child.lookup(name)
        if isinstance(node, Node) and isinstance(node.block, Parameter):
            return node
        return self.pick(child.inputs | child.parameters, name, f'"{child.name}"', "input")
