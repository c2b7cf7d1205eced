"""Whether a trace comes from the diagram that is drawn. If not, its values would be false there."""

from numbers import Number
from typing import Any

import numpy as np

from cbd.blocks import Event, Parameter
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.run.trace import Trace

REMEDY = "Simulate the diagram that you draw."


def require_same_diagram(diagram: Diagram, trace: Trace) -> None:
    """A copy is the same diagram, and so is one that was built again in the same way.

    A pickled trace does not know its diagram, so `values.owner` can check only what it recorded.
    """
    if trace.recipe is None:
        return
    setup = trace.recipe.setup
    size, edits = setup.revision
    if setup.diagram.edits != edits:
        if diagram is setup.diagram:
            problem = f'"{diagram.name}" was edited after the run that made this trace.'
            raise DiagramError(problem, remedy="Simulate it again.")
    elif node := first_difference(diagram.nodes, setup.diagram.nodes[:size]):
        raise DiagramError(f"the trace is of another diagram: {node} differs.", remedy=REMEDY)


def first_difference(drawn: list[Node], run: list[Node]) -> Node | None:
    """Blocks that were added at the end do not count, since only an event could affect the rest."""
    for a, b in zip(drawn, run, strict=False):
        if not is_same_node(a, b):
            return a
    added = drawn[len(run) :] + run[len(drawn) :]
    return next((node for node in added if isinstance(node.block, Event)), None)


def is_same_node(a: Node, b: Node) -> bool:
    if type(a.block) is not type(b.block) or a.shape != b.shape:
        return False
    if [x and x.number for x in a.inputs] != [x and x.number for x in b.inputs]:
        return False
    if a.block is b.block or isinstance(a.block, Parameter):  # a drawing shows the run's value
        return True
    others = vars(b.block)
    return all(is_same_setting(x, others.get(name, x)) for name, x in vars(a.block).items())


def is_same_setting(a: Any, b: Any) -> bool:
    if isinstance(a, Diagram):  # a Loop's body
        return a.size == b.size and not first_difference(a.nodes, b.nodes)
    if isinstance(a, np.ndarray | float) and b is not None:
        return np.array_equal(a, b, equal_nan=True)
    if isinstance(a, Number | str | tuple | None):
        return bool(a == b)
    return True  # Python functions and objects cannot be compared
