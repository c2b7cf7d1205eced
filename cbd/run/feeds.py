"""The values of a program's sources: parameters, inputs, noise and the clock."""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.program import Program
from cbd.blocks import Array, Constant, Input, Noise, OnTick, Parameter, Span, Tick, Time
from cbd.blocks.base import as_array
from cbd.blocks.ticks import Stretch, tick_times
from cbd.build.elements import by_element
from cbd.core.errors import DiagramError, choices
from cbd.core.graph import Node


class Stream:
    """One Noise block's numbers. Step k gets the same ones however the run is cut up."""

    def __init__(self, node: Node, seed: int) -> None:
        assert isinstance(node.block, Noise)
        name = int.from_bytes(sha256(ascii(node.path).encode()).digest())
        generator = np.random.default_rng([seed, name])
        uniform = node.block.distribution == "uniform"
        self.draw = generator.random if uniform else generator.standard_normal
        self.first, self.drawn = 0, np.empty((0, *node.shape))

    def rows(self, first: int, count: int) -> Array:
        drawn = self.drawn[first - self.first :]
        if len(drawn) < count:
            drawn = np.concatenate([drawn, self.draw((count - len(drawn), *drawn.shape[1:]))])
        self.first, self.drawn = first, drawn
        return drawn[:count]


class Feeds:
    def __init__(
        self, program: Program, dt: float, parameters: Mapping[str, ArrayLike], seed: int
    ) -> None:
        self.program, self.dt = program, dt
        self.values: dict[str, Array] = {}  # by path: parameters, and this run's inputs
        self.origin = 0  # the step of the inputs' first row
        self.ends: dict[int, float] = {}
        self.streams = {
            n.path: Stream(n, seed) for n in program.sources if isinstance(n.block, Noise)
        }
        self.set_parameters(parameters)

    def set_parameters(self, parameters: Mapping[str, ArrayLike]) -> None:
        for name, value in by_element(parameters, self.program.parameters).items():
            node = self.lookup(name, self.program.parameters, "parameter")
            array = as_array(value, f'the parameter "{name}"')
            if array.shape != node.shape:
                raise DiagramError(f"{node} has shape {node.shape}, not {array.shape}.")
            self.values[node.path] = array.copy()

    def set_inputs(self, inputs: Mapping[str, ArrayLike], origin: int) -> dict[str, int]:
        """Each input is one value to hold, or has a row a step. Returns the numbers of rows."""
        if not hasattr(inputs, "items"):
            raise DiagramError('inputs are given by name, as in inputs={"u": [1, 2, 3]}.')
        self.origin, lengths = origin, {}
        inputs = by_element(inputs, self.program.named_inputs)
        for name, value in inputs.items():
            node = self.lookup(name, self.program.named_inputs, "input")
            array = self.values[node.path] = as_array(value, f'the input "{name}"')
            if array.shape != node.shape:
                if not array.ndim or array.shape[1:] != node.shape:
                    raise DiagramError(
                        f"{node} takes a value of shape {node.shape}, or a row of that shape for "
                        f"each step. It got shape {array.shape}."
                    )
                lengths[name] = len(array)
        for name, node in self.program.named_inputs.items():
            if name not in inputs:
                raise DiagramError(f'{node} needs values: give inputs={{"{name}": ...}}.')
        return lengths

    def lookup(self, name: str, nodes: Mapping[str, Node], kind: str) -> Node:
        if name not in nodes:
            raise DiagramError(
                f'"{self.program.name}" has no {kind} "{name}".{choices(name, nodes)}'
            )
        return nodes[name]

    def __call__(self, stretch: Stretch) -> list[Array]:
        """The sources' values for some steps."""
        first, count = stretch.tick, stretch.steps
        values, clocks = [], {}
        for node in self.program.sources:
            match node.block:
                case Parameter(value=default):
                    values.append(self.values.get(node.path, default))
                case Constant(value=value):
                    values.append(value)
                case Input() | Noise() if stretch.short is not None:
                    values.append(np.zeros((1, *node.shape)))  # unused: between ticks they hold
                case Input() if self.values[node.path].shape == node.shape:
                    values.append(np.broadcast_to(self.values[node.path], (count, *node.shape)))
                case Input():
                    values.append(self.values[node.path][first - self.origin :][:count])
                case Noise():
                    values.append(self.streams[node.path].rows(first, count))
                case clock:
                    if clock not in clocks:
                        clocks[clock] = self.read(clock, stretch)
                    values.append(clocks[clock])
        return values

    def read(self, clock: object, stretch: Stretch) -> Array:
        match clock:
            case Time() if stretch.short is not None:
                return np.array([stretch.short], dtype=np.float64)
            case Time():
                return tick_times(stretch.tick, stretch.steps, self.dt, self.ends)
            case Tick():
                return tick_times(stretch.tick, stretch.steps, 1.0, {})
            case Span():
                return np.array(stretch.span, dtype=np.float64)
            case OnTick():
                return np.array(float(stretch.short is None))
        return np.array(self.dt)
