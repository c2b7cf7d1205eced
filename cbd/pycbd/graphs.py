"""A model's dependency graph and its order, in the model's own block objects; and pictures."""

from typing import Any

from cbd.core.schedule import in_order
from cbd.drawing import draw
from cbd.lazy import nx
from cbd.pycbd.base import BaseBlock
from cbd.pycbd.model import CBD


def createDepGraph(model: CBD, curIteration: int) -> "nx.DiGraph[BaseBlock]":
    """A graph with an edge from each block, at any depth, to those that wait for it."""
    graph: nx.DiGraph[BaseBlock] = nx.DiGraph()
    graph.add_nodes_from(model._leaves())
    for block in list(graph):
        for port in block.getDependencies(curIteration):
            source = port.getPreviousPortClosure().block
            if source in graph:
                graph.add_edge(source, block)
    return graph


class TopologicalScheduler:
    def obtain(
        self, depGraph: "nx.DiGraph[BaseBlock]", curIt: int, time: float
    ) -> list[list[BaseBlock]]:
        """The strong components in order: each is one block, or an algebraic loop."""
        return in_order(depGraph.pred)

    schedule = obtain


def gvDraw(cbd: CBD, filename: str, rankdir: str = "LR", colors: Any = None) -> None:
    """Draw the model with `cbd.draw`, which has a layout and colours of its own."""
    draw(cbd.diagram(), filename)
