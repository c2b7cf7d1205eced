"""The numbers that a drawing puts on its wires."""

import numpy as np

from cbd.blocks import Array, Constant, Given
from cbd.drawing.wiring import Wiring
from cbd.errors import DiagramError
from cbd.graph import Node
from cbd.trace import Trace


def values_at(wiring: Wiring, trace: Trace | None, step: int) -> dict[Node, Array]:
    """What the trace holds for one step, and what the diagram itself holds."""
    graph = wiring.graph
    given = {node: node.block.value for node in graph.nodes if isinstance(node.block, Given)}
    if trace is None:
        return {node: value for node, value in given.items() if not node.shape}
    if not isinstance(trace, Trace):
        raise DiagramError(f"values must be the trace of a run, not {trace!r:.60}.")
    if not isinstance(step, int | np.integer) or not -trace.steps <= step < trace.steps:
        raise DiagramError(f"the trace has {trace.steps} steps, so it has no step {step!r}.")
    # The run may have set a parameter, so its default could mislead.
    values = {node: value for node, value in given.items() if isinstance(node.block, Constant)}
    nodes = {node.path: node for node in graph.nodes} | graph.outputs
    for name in trace:
        if name in nodes and trace[name].shape[1:] == nodes[name].shape:
            values[wiring.start(nodes[name])] = trace[name][step]
    return values
