"""Diagram: building with operators, or block by block with `add` and `connect`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from numpy.typing import ArrayLike

from cbd import blocks
from cbd.blocks import Block, Constant, Parameter, State, Wire
from cbd.blocks.base import as_shape
from cbd.build.indexing import is_mask
from cbd.build.signals import Signal, Value, diagram_of
from cbd.core.errors import DiagramError, choices
from cbd.core.graph import Graph, Group, Node, caller

Method: TypeAlias = Literal["auto", "euler", "heun", "rk4", "rk45", "stiff"]
DIRECTIONS = {"rising": 1, "falling": -1, "both": 0}


def require_method(method: Method) -> Method:
    if method not in get_args(Method):
        raise DiagramError(f"there is no method {method!r}.{choices(method, get_args(Method))}")
    return method


class Diagram(Graph):
    """A causal block diagram.

    >>> d = Diagram("counter")
    >>> count = d.delay("count", initial=0)
    >>> count.next = count + 1
    >>> _ = d.output("count", count)
    """

    def __init__(self, name: str = "diagram", method: Method = "auto") -> None:
        super().__init__(name)
        self.method = require_method(method)  # for its integrators, unless a run names another
        self._instances: dict[str, int] = {}  # the last number used for each kind of box

    def __repr__(self) -> str:
        return f'<Diagram "{self.name}": {len(self.nodes)} blocks>'

    def _repr_svg_(self) -> str:
        """For notebooks."""
        from cbd.drawing import to_svg

        return to_svg(self)

    def input(self, name: str, shape: int | Sequence[int] = ()) -> Signal:
        return self.put(blocks.Input(as_shape(shape)), name=name)

    def constant(self, value: ArrayLike, name: str | None = None) -> Signal:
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
        return self.put(blocks.Time())

    @property
    def tick(self) -> Signal:
        """The number of the step, from 0."""
        return self.put(blocks.Tick())

    @property
    def dt(self) -> Signal:
        return self.put(blocks.TimeStep())

    def delay(self, name: str, initial: Value | None = 0, period: float | None = None) -> Signal:
        """A Delay, to be wired with `.next =`, and with `.initial =` if that is None here."""
        return self.put(blocks.Delay(initial, period), name=name)

    def integrator(self, name: str, initial: Value | None = 0) -> Signal:
        """An Integrator, to be wired with `.derivative =`."""
        return self.put(blocks.Integrator(initial), name=name)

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
        """List in the trace each moment at which `signal` crosses 0, or a comparison turns.

        `direction` is 1 or "rising", -1 or "falling", or 0 for both. `reset` maps integrators, or
        their names, to their new values. With `stop`, the first such moment ends the run.
        """
        signal = self.signal_of(signal)
        inputs: list[Value] = [signal - 0.5 if is_mask(signal.node) else signal]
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
        if isinstance(block, State) and block.initial is not None:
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
        kind = block.name if isinstance(block, Diagram) else block.__name__
        with self.inside(self.new_group(name, self.scope, kind)) as group:
            if isinstance(block, Diagram):
                return self._embed(block, inputs, named)
            return self._expand(block, inputs, named, group)

    def connect(self, source: str | Signal, target: str) -> None:
        """Wire "block" or "block.port" to another. A lone port need not be named."""
        driver = self.node_of(self[source] if isinstance(source, str) else source)
        owner, port = self._split(target)
        if isinstance(owner, Group):
            self.wire(driver, pick(owner.inputs, port, f'"{owner.path}"', "input"), 0)
        else:
            ports = {name: number for number, name in enumerate(owner.block.ports)}
            self.wire(driver, owner, pick(ports, port, repr(owner), "input"))

    def __getitem__(self, name: str) -> Signal:
        """The signal of a block, of an output, or of a sub-diagram's "name.port"."""
        if name in self.outputs and self.scope.prefix + name not in self.names:
            return Signal(self, self.outputs[name])
        owner, port = self._split(name)
        if isinstance(owner, Group):
            return Signal(self, pick(owner.outputs, port, f'"{owner.path}"', "output"))
        return Signal(self, pick({"out": owner}, port, repr(owner), "output"))

    def __call__(self, *inputs: Value, **named: Value) -> Any:
        """Use this diagram inside the one that the signals belong to."""
        parent = diagram_of(*inputs, *named.values())
        with parent.instance(self.name):
            return parent._embed(self, inputs, named)

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Put the blocks made in this `with` into a named box. A box may be opened again."""
        group = self.groups.get(f"{self.scope.prefix}{name}") or self.new_group(name, self.scope)
        with self.inside(group):
            yield

    @contextmanager
    def instance(self, kind: str) -> Iterator[Group]:
        """Open a new box named `kind`, then `kind#2`, and so on."""
        for number in count(self._instances.get(self.scope.prefix + kind, 1)):
            self._instances[self.scope.prefix + kind] = number
            name = kind if number == 1 else f"{kind}#{number}"
            path = self.scope.prefix + name
            if path not in self.groups and path not in self.names:
                break
        with self.inside(self.new_group(name, self.scope, kind)) as group:
            yield group

    @contextmanager
    def inside(self, group: Group) -> Iterator[Group]:
        outer, self.scope = self.scope, group
        try:
            yield group
        finally:
            self.scope = outer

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
        return self.signal_of(value).node

    def copy(self) -> Diagram:
        """The same diagram, to be changed freely. Each block keeps its number."""
        twin = Diagram(self.name, self.method)
        copies = twin.graft(self, {})
        twin.outputs = {name: copies[node] for name, node in self.outputs.items()}
        return twin

    def _embed(self, child: Diagram, inputs: Sequence[Value], named: Mapping[str, Value]) -> Any:
        """Copy `child` into the current group. Its inputs, and parameters given, become ports."""
        if child is self:
            raise DiagramError(f'"{self.name}" cannot contain itself.')
        ports, parameters = child.inputs, child.parameters
        given = dict(zip(ports, inputs, strict=False))
        if len(inputs) > len(ports) or given.keys() & named.keys():
            raise DiagramError(f'"{child.name}" got too many inputs. It has {list(ports)}.')
        swaps: dict[Node, Block] = {node: Wire(node.shape) for node in ports.values()}
        for name in named:
            node = pick(ports | parameters, name, f'"{child.name}"', "input")
            swaps[node] = Wire(node.shape)
        group, copies = self.scope, self.graft(child, swaps)
        group.inputs = {node.path: copies[node] for node in swaps}
        group.outputs = {name: copies[node] for name, node in child.outputs.items()}
        assert group.parent is not None
        with self.inside(group.parent):
            for name, value in {**given, **named}.items():
                self.wire(self.node_of(value), group.inputs[name], 0)
        results = tuple(Signal(self, node) for node in group.outputs.values())
        return results[0] if len(results) == 1 else results

    def _expand(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Value],
        named: Mapping[str, Any],
        group: Group,
    ) -> Any:
        """Call a composite block inside `group`, with an open port for each missing argument."""
        body = getattr(function, "expand", None)
        if body is None:
            raise DiagramError(f"mark {function.__name__} with @cbd.block or @cbd.function.")
        source = next(iter(signature(function).parameters), "") == "d"  # as in cbd.step(d, at=1)
        call = signature(function).bind_partial(*[self] * source, *inputs, **named)
        for name, parameter in call.signature.parameters.items():
            if name not in call.arguments and parameter.default is parameter.empty:
                call.arguments[name] = self.put(Wire())
        return body(group, call)

    def _split(self, name: str) -> tuple[Node | Group, str | None]:
        """What a name such as "sum" or "sum.in1" refers to, and the port if it names one."""
        cuts = [i for i, letter in enumerate(name) if letter == "."]
        for prefix in (self.scope.prefix, ""):
            for path, port in [(name, None), *((name[:i], name[i + 1 :]) for i in cuts)]:
                if found := self.names.get(prefix + path) or self.groups.get(prefix + path):
                    return found, port
        number = name.rpartition("#")[2]  # a block with no name is known by its number
        if number.isdecimal() and int(number) < len(self.nodes):
            node = self.nodes[int(number)]
            if node.path == name:
                return node, None
        known = dict.fromkeys([*self.names, *self.groups, *self.outputs])
        raise DiagramError(f'"{self.name}" has no block "{name}".{choices(name, known)}')


def pick(ports: Mapping[str, Any], name: str | None, owner: str, side: str) -> Any:
    """The port called `name` or, with no name, the main one."""
    if name is None and ("in" in ports or len(ports) == 1):
        name = "in" if "in" in ports else next(iter(ports))
    if name is None or name not in ports:
        file, line = caller()
        problem = f'has no {side} "{name}"' if name else f"has {len(ports)} {side} ports"
        raise DiagramError(
            f"{owner} {problem} ({Path(file).name}:{line}).{choices(name or '', ports)}"
        )
    return ports[name]
