"""Running a diagram: evaluate the blocks in order, then move the delays."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .block import Array
from .errors import DiagramError, SimulationError
from .graph import Graph
from .node import Node
from .schedule import Needs, Order, needed_at_start, needed_in_step, schedule

Values: TypeAlias = Mapping[Node, Any]  # the number or array on each block's output


class Interpreter:
    """Runs blocks one at a time. The other back ends are faster, and must agree with it."""

    def __init__(self, order: Order, state: Values | None = None) -> None:
        if loops := order.loops or order.start_loops:
            raise DiagramError(f"{loops[0][0]} is in an algebraic loop. Is a Delay missing?")
        self.order = order
        self.delays = order.states
        self.state = state  # what each Delay remembers; None before the start

    def start(self, given: Values) -> Values:
        """Each Delay's initial value."""
        values = evaluate(self.order.start, needed_at_start, given)
        return {delay: values[delay] for delay in self.delays}

    def step(self, given: Values) -> Values:
        """Run one step, with values `given` for any inputs, and return every block's output."""
        if self.state is None:
            self.state = self.start(given)
        values = evaluate(self.order.step, needed_in_step, {**given, **self.state})
        # All Delays move at once, so that two of them can swap their values.
        self.state = {delay: values[delay.inputs[0]] for delay in self.delays}
        return values


def evaluate(order: Sequence[Node], needs: Needs, known: Values) -> Values:
    """Compute each block whose output is not known. The order puts its inputs before it."""
    values = dict(known)
    with np.errstate(all="ignore"):  # a NaN or an infinity travels like any other number
        for node in order:
            if node not in values:
                values[node] = compute(node, *[values[source] for source in needs(node)])
    return values


def compute(node: Node, *inputs: Any) -> Any:
    """One block's output. If the block fails, the error says which it was."""
    try:
        value = node.block.compute(*inputs)
    except Exception as error:
        error.add_note(f"raised in {node}")
        raise
    shape = getattr(value, "shape", ())
    if node.shape not in (None, shape):
        problem = f"{node} returned shape {shape}, not {node.shape}."
        remedy = f"Declare it with shape={shape}."
        raise SimulationError(problem, remedy=remedy, block=node.owner.path)
    return value


def run(graph: Graph, steps: int) -> dict[str, Array]:
    """Run a graph from its start, and return each named block's outputs, with a row a step."""
    for node in graph.nodes:
        if node.block.needs_clock:
            raise DiagramError(f"{node} needs a clock.", remedy="Run it with cbd.simulate.")
    interpreter = Interpreter(schedule(graph))
    history = [interpreter.step({}) for _ in range(steps)]
    named = [node for node in graph.nodes if node.name]
    return {node.path: np.array([values[node] for values in history]) for node in named}
