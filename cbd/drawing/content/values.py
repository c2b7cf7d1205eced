"""The numbers that a drawing puts on its wires, each as a grid of rows and columns."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isqrt, prod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import Array, Constant, Given
from cbd.blocks.shapes import as_shape
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Node
from cbd.drawing.content.groups import numbers_in
from cbd.drawing.content.matching import REMEDY, require_same_diagram
from cbd.drawing.content.wrappers import is_wire
from cbd.rewrite.constants import settable, settable_names
from cbd.run.setup import find
from cbd.run.trace import Trace

Pictures: TypeAlias = Mapping[str, tuple[int, int]]
TYPICAL = -0.8888  # what a page leaves room for, where only it will know the value


class Values:
    """What a trace holds, and what the diagram itself holds. Blocks are known by their numbers."""

    def __init__(
        self,
        diagram: Diagram,
        graph: Diagram,
        trace: Trace | None,
        step: int,
        pictures: Pictures,
        for_page: bool,
    ) -> None:
        if trace is not None and not isinstance(trace, Trace):
            raise DiagramError(f"values must be the trace of a run, not {trace!r:.60}.")
        if not isinstance(pictures, Mapping):
            raise DiagramError(f'pictures must be like {{"p": (5, 3)}}, not {pictures!r:.60}.')
        self.graph = graph
        self.trace = trace
        self.steps = 1 if trace is None else trace.steps
        if trace is not None and not (
            isinstance(step, int | np.integer) and -self.steps <= step < self.steps
        ):
            raise DiagramError(f"the trace has {self.steps} steps, so it has no step {step!r}.")
        self.step = 0 if trace is None else int(step) % self.steps
        self.for_page = for_page  # then a drawing only leaves room, and the page writes them
        if trace is not None:
            require_same_diagram(diagram, trace)
        self.histories = histories(diagram, graph, trace)
        self.initials = initial_values(trace)
        self.computed: set[int] = set()  # by the page itself, whose user may change them
        self.pictures = {name: pixels(graph, name, shape) for name, shape in pictures.items()}
        self.shapes_by_size = {prod(shape): as_shape(shape) for shape in pictures.values()}
        self.shapes_by_signal = {
            self._signal_key(nodes): as_shape(pictures[name])
            for name, nodes in self.pictures.items()
        }

    def notes(self) -> list[str]:
        if self.trace is None:
            return []
        return [f"Values at step {self.step} (t = {self.trace.time[self.step]:g})."]

    def has(self, nodes: Sequence[Node]) -> bool:
        """Whether a signal, or a bus of signals of one shape, has values to show."""
        is_computed = all(node.number in self.computed for node in nodes)
        is_even = all(node.shape == nodes[0].shape for node in nodes)
        return is_even and (is_computed or self.is_recorded(nodes))

    def is_recorded(self, nodes: Sequence[Node]) -> bool:
        return all(node.number in self.histories for node in nodes)

    def at(self, nodes: Sequence[Node], steps: Sequence[int] | NDArray[np.intp]) -> Array:
        """A grid for each step, of one signal or of a bus."""
        if not self.is_recorded(nodes):
            return np.broadcast_to(TYPICAL, (len(steps), *self.grid(nodes)))
        rows = [self.histories[node.number] for node in nodes]
        stacked = np.stack([each[np.minimum(steps, len(each) - 1)] for each in rows], axis=1)
        return stacked.reshape(len(steps), *self.grid(nodes))

    def setting(self, node: Node) -> Array | None:
        """The value of a constant or a parameter, if it can be part of the drawing's fixed text.

        On a page it cannot, if a slider sets it or if it changes during the run.
        """
        rows = self.histories.get(node.number)
        if rows is None or node.number in self.computed:
            return None
        if self.for_page and (rows != rows[0]).any():
            return None
        return np.asarray(rows[min(self.step, len(rows) - 1)])

    def initial(self, node: Node) -> Array | None:
        """A state's value at time 0, if that is known."""
        if self.trace is None or self.trace.time[0] or not self.is_recorded([node]):
            return self.initials.get(node.number)
        return np.asarray(self.histories[node.number][0])

    def grid(self, nodes: Sequence[Node]) -> tuple[int, ...]:
        """The rows and columns in which a signal or a bus is drawn.

        A vector is a column, unless it has a picture's length, or a square one of 25 or more.
        """
        if asked := self.shapes_by_signal.get(self._signal_key(nodes)):
            return asked
        shape = [size for size in (len(nodes), *nodes[0].shape) if size > 1] or [1]
        size = prod(shape)
        side = isqrt(size)
        if len(shape) > 1:
            return size // shape[-1], shape[-1]
        if size < 25 and len(nodes) == 1 and nodes[0].shape == (1, size):  # a matrix of one row
            return 1, size
        if size in self.shapes_by_size:
            return self.shapes_by_size[size]
        return (side, side) if side >= 5 and side**2 == size else (size, 1)

    def _signal_key(self, nodes: Sequence[Node]) -> tuple[int, ...]:
        """The same for a signal wherever along its wire it is taken, and in whichever copy."""
        return tuple(self.graph.driver_of(self.graph.nodes[x.number]).number for x in nodes)


def histories(diagram: Diagram, graph: Diagram, trace: Trace | None) -> dict[int, Array]:
    """By block number: a row for each step, or one row for all. `graph` has the Loops' bodies."""
    fixed = fixed_values(diagram, graph, trace)
    found = {number: value[None] for number, value in fixed.items()}
    if trace is not None:
        for name in trace.recorded:
            found[owner(diagram, name, trace[name][0], fixed).number] = trace[name]
    # Both ends of a Wire are one signal: pass values upstream, and then downstream.
    wires = [(x.inputs[0].number, x.number) for x in graph.nodes if is_wire(x)]
    for source, wire in reversed(wires):
        if wire in found:
            found.setdefault(source, found[wire])
    for source, wire in wires:
        if source in found:
            found.setdefault(wire, found[source])
    return found


def fixed_values(diagram: Diagram, graph: Diagram, trace: Trace | None) -> dict[int, Array]:
    """The constants and parameters that are known to have had one value for the whole run."""
    own = {node.number: node.block.value for node in graph.nodes if isinstance(node.block, Given)}
    if trace is None:
        return {number: value for number, value in own.items() if not value.shape}
    recipe = trace.recipe
    if recipe is None or recipe.setup.request.lanes:  # then any of them may have been set
        doubtful = {node.number for node in settings_of(diagram)}
        return {number: value for number, value in own.items() if number not in doubtful}
    for number, value in recipe.given_values().items():
        if number in own and number < diagram.size:  # and so is not one that a solver added
            if recipe.retuned or value.shape != own[number].shape:
                del own[number]
            else:
                own[number] = value
    return own


def initial_values(trace: Trace | None) -> dict[int, Array]:
    """Those that the run was given in place of the diagram's own."""
    recipe = None if trace is None else trace.recipe
    if recipe is None or recipe.setup.request.lanes:
        return {}
    states = recipe.setup.program.states
    return {states[name].number: value for name, value in recipe.initial_values().items()}


def settings_of(d: Diagram) -> dict[Node, str]:
    """Its parameters and named constants, each with the name that a run would set it by."""
    return {node: name for name in settable_names(d) if (node := settable(d, name))}


def owner(diagram: Diagram, name: str, value: Array, fixed: Mapping[int, Array]) -> Node:
    """The block that gave a recorded value."""
    with suppress(DiagramError):
        node = find(diagram, name)
        expected = fixed.get(node.number, value) if isinstance(node.block, Constant) else value
        if value.shape == node.shape and np.array_equal(value, expected, equal_nan=True):
            return node
    problem = f'the trace is of another diagram: its "{name}" does not match "{diagram.name}".'
    raise DiagramError(problem, remedy=REMEDY)


def pixels(graph: Diagram, name: str, shape: tuple[int, int]) -> list[Node]:
    """The signal of that name, or the numbered ones: "I" stands for I1, I2 or I[0], I[1]."""
    known = graph.names | graph.outputs
    family = re.compile(rf"{re.escape(str(name))}[ \[]?\d+\]?")
    numbered = sorted(filter(family.fullmatch, known), key=numbers_in)
    nodes = [known[name]] if name in known else [known[path] for path in numbered]
    if not nodes:
        raise DiagramError(f'"{graph.name}" has no signal "{name}".{choices(name, known)}')
    size = sum(prod(node.shape or ()) for node in nodes)
    if len(as_shape(shape)) != 2 or prod(shape) != size:
        raise DiagramError(f'"{name}" has {size} numbers, so {shape} are not its rows and columns.')
    return nodes
