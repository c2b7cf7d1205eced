"""The values of a program's sources: parameters, inputs, noise, the clock and Python objects."""

from collections.abc import Mapping
from contextlib import ExitStack
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.base import Picked
from cbd.backends.program import Program
from cbd.blocks import Age, Array, Block, Given, Input, Noise, OnTick, Span, Tick, Time
from cbd.blocks.stateful import Instance, Stepper
from cbd.build.elements import by_element
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Node
from cbd.lazy import hashlib
from cbd.rewrite.constants import settable_names
from cbd.run.timeline import Chunk, Timeline
from cbd.solvers.report import SOLVER


def parameter_values(program: Program, parameters: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """A checked copy of each value, under the path of its Parameter block."""
    values = {}
    for name, value in by_element(parameters, program.parameters).items():
        if name not in program.parameters:
            refuse_parameter(program, name)
        node = program.parameters[name]
        array = as_array(value, f'the parameter "{name}"').copy()
        if array.shape != node.shape:
            problem = f"{node} has shape {node.shape}, not {array.shape}."
            raise DiagramError(problem, block=node.owner.path)
        values[node.path] = array
    return values


def refuse_parameter(program: Program, name: str) -> None:
    known = [x for x in settable_names(program.diagram) if not x.startswith(SOLVER)]
    if name in program.states:
        problem = f'"{name}" is a state, and not a parameter.'
        raise DiagramError(problem, remedy="Give its first value in initial=.", block=name)
    if name in known:
        problem = f'"{name}" is a Constant, which this run has built into its code.'
        remedy = "To change it on the way, name it in the Simulation's own parameters= too."
        raise DiagramError(problem, remedy=remedy, block=name)
    problem = f'"{program.name}" has no parameter "{name}".{choices(name, known)}'
    raise DiagramError(problem, block=name)


def input_values(program: Program, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Each input's values, checked to be one value to hold, or a row for each step."""
    if not hasattr(inputs, "items"):
        raise DiagramError('inputs are given by name, as in inputs={"u": [1, 2, 3]}.')
    values: dict[str, Any] = {}
    for name, value in by_element(inputs, program.named_inputs).items():
        if name not in program.named_inputs:
            known = choices(name, program.named_inputs)
            raise DiagramError(f'"{program.name}" has no input "{name}".{known}', block=name)
        node = program.named_inputs[name]
        is_ready = isinstance(value, Picked)
        values[name] = value if is_ready else as_array(value, f'the input "{name}"')
        shape = values[name].shape
        if node.shape not in (shape, shape[1:]):
            raise DiagramError(
                f"{node} takes a value of shape {node.shape}, or a row of that shape for each "
                f"step. It got shape {shape}.",
                block=node.owner.path,
            )
    for name, node in program.named_inputs.items():
        if name not in values:
            problem = f'{node} needs values: give inputs={{"{name}": ...}}.'
            raise DiagramError(problem, block=node.owner.path)
    return values


class NoiseStream:
    """One Noise block's numbers. Step k gets the same ones however the run is cut into chunks.

    A run that resumes another, after `age` ticks, gets new numbers and does not repeat the old.
    """

    def __init__(self, node: Node, seed: int, age: int) -> None:
        assert isinstance(node.block, Noise)
        name = int.from_bytes(hashlib.sha256(ascii(node.path).encode()).digest())
        self.generator = np.random.default_rng([seed, name, age] if age else [seed, name])
        self.uniform = node.block.distribution == "uniform"
        self.first = 0  # the step of the first row drawn
        self.drawn = np.empty((0, *node.shape))

    def rows(self, first: int, count: int) -> Array:
        drawn = self.drawn[first - self.first :]
        if len(drawn) < count:
            draw = self.generator.random if self.uniform else self.generator.standard_normal
            drawn = np.concatenate([drawn, draw((count - len(drawn), *drawn.shape[1:]))])
        self.first = first
        self.drawn = drawn
        return drawn[:count]


class Feeds:
    """Generated code has no clock and no data of its own. It gets all that from here."""

    def __init__(self, program: Program, timeline: Timeline, seed: int, age: int) -> None:
        self.timeline = timeline
        self.age = age
        self.parameters: dict[str, Array] = {}
        self.inputs: dict[str, Array] = {}
        self.first_tick = 0  # of the inputs' first row
        noises = [node for node in program.sources if isinstance(node.block, Noise)]
        self.streams = {node.path: NoiseStream(node, seed, age) for node in noises}
        self.numbers_a_step = 1 + sum(prod(node.shape) for node in noises)  # that are made ahead
        objects = [node for node in program.sources if isinstance(node.block, Instance)]
        self.steppers = {node.path: Stepper(node) for node in objects}

    def close(self) -> None:
        """Close every Python object, even if one of them raises."""
        if not self.steppers:
            return
        with ExitStack() as stack:
            for stepper in self.steppers.values():
                stack.callback(stepper.close)

    def set_inputs(self, inputs: dict[str, Array], first_tick: int) -> None:
        self.inputs = inputs
        self.first_tick = first_tick

    def values(self, program: Program, chunk: Chunk) -> list[Array]:
        """The sources' values for some steps."""
        values = []
        clocks: dict[type[Block], Array] = {}
        for node, path in zip(program.sources, program.source_paths, strict=True):
            block = node.block
            if isinstance(block, Given):
                values.append(self.parameters.get(path, block.value))
            elif isinstance(block, (Input, Noise)):
                values.append(self.samples(node, chunk))
            elif isinstance(block, Instance):
                values.append(self.steppers[path].handle(chunk.tick))
            else:
                kind = type(block)
                if kind not in clocks:
                    clocks[kind] = self.reading(block, chunk)
                values.append(clocks[kind])
        return values

    def samples(self, node: Node, chunk: Chunk) -> Array:
        if chunk.off_tick is not None:
            return np.zeros((1, *node.shape))  # unused: between ticks they are held
        if isinstance(node.block, Noise):
            return self.streams[node.path].rows(chunk.tick, chunk.steps)
        given = self.inputs[node.path]
        if given.shape == node.shape:
            return np.broadcast_to(given, (chunk.steps, *node.shape))
        first = chunk.tick - self.first_tick
        return given[first : first + chunk.steps]

    def reading(self, clock: Block, chunk: Chunk) -> Array:
        match clock:
            case Time() if chunk.off_tick is not None:
                return np.array([chunk.off_tick], dtype=np.float64)
            case Time():
                return self.timeline.ticks(chunk.tick, chunk.steps)
            case Tick():
                first = chunk.tick + self.age if isinstance(clock, Age) else chunk.tick
                return np.arange(first, first + chunk.steps, dtype=np.float64)
            case Span():
                return np.array(chunk.span, dtype=np.float64)
            case OnTick():
                return np.array(float(chunk.off_tick is None))
        return np.array(self.timeline.dt)
