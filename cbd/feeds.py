"""The values of a program's sources: parameters, inputs, noise and the clock."""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike

from cbd.blocks import Array, Given, Input, Noise, Tick, Time
from cbd.blocks.base import as_array
from cbd.errors import DiagramError
from cbd.graph import Node, choices
from cbd.program import Program
from cbd.trace import times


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
        self.values: dict[Node, Array] = {}  # parameters, and this run's inputs
        self.origin = 0  # the step of the inputs' first row
        self.ends: dict[int, float] = {}
        self.streams = {n: Stream(n, seed) for n in program.sources if isinstance(n.block, Noise)}
        self.set_parameters(parameters)

    def set_parameters(self, parameters: Mapping[str, ArrayLike]) -> None:
        for name, value in parameters.items():
            node = self.lookup(name, self.program.parameters, "parameter")
            array = as_array(value, f'the parameter "{name}"')
            if array.shape != node.shape:
                raise DiagramError(f"{node} has shape {node.shape}, not {array.shape}.")
            self.values[node] = array.copy()

    def set_inputs(self, inputs: Mapping[str, ArrayLike], origin: int) -> dict[str, int]:
        """Each input is one value to hold, or has a row a step. Returns the numbers of rows."""
        self.origin, lengths = origin, {}
        for name, value in inputs.items():
            node = self.lookup(name, self.program.named_inputs, "input")
            array = self.values[node] = as_array(value, f'the input "{name}"')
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

    def __call__(self, first: int, count: int) -> list[Array]:
        """The sources' values for `count` steps from step `first`."""
        values, clocks = [], {}
        for node in self.program.sources:
            match node.block:
                case Given(value=default):
                    values.append(self.values.get(node, default))
                case Input() if self.values[node].shape == node.shape:
                    values.append(np.broadcast_to(self.values[node], (count, *node.shape)))
                case Input():
                    values.append(self.values[node][first - self.origin :][:count])
                case Noise():
                    values.append(self.streams[node].rows(first, count))
                case clock:
                    if clock not in clocks:
                        clocks[clock] = self.read(clock, first, count)
                    values.append(clocks[clock])
        return values

    def read(self, clock: object, first: int, count: int) -> Array:
        if isinstance(clock, Time):
            return times(first, count, self.dt, self.ends)
        return times(first, count, 1.0, {}) if isinstance(clock, Tick) else np.array(self.dt)
