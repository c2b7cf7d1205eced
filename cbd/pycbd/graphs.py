"""A model's dependency graph and its order, in the model's own block objects; and pictures."""

from typing import Any

from cbd.core.schedule import in_order
from cbd.drawing import draw
from cbd.lazy import nx
from cbd.pycbd.base import BaseBlock
from cbd.pycbd.model import CBD


class DepGraph:
    """An edge runs from each block to those that wait for it."""

    def __init__(self, graph: "nx.DiGraph[BaseBlock]") -> None:
        self.graph = graph

    def getInfluencers(self, object: BaseBlock) -> list[BaseBlock]:
        return list(self.graph.predecessors(object))

    def getDependents(self, object: BaseBlock) -> list[BaseBlock]:
        return list(self.graph.successors(object))

    def hasDependency(self, dependent: BaseBlock, influencer: BaseBlock) -> bool:
        return self.graph.has_edge(influencer, dependent)

    def __repr__(self) -> str:
        return "\n".join(f"{x} waits for {self.getInfluencers(x)}" for x in self.graph)


def createDepGraph(model: CBD, curIteration: int) -> DepGraph:
    """Which block waits for which in that iteration, through every level of the model."""
    graph: nx.DiGraph[BaseBlock] = nx.DiGraph()
    graph.add_nodes_from(model._leaves())
    for block in list(graph):
        for port in block.getDependencies(curIteration):
            source = port.getPreviousPortClosure().block
            if source in graph:
                graph.add_edge(source, block)
    return DepGraph(graph)


class TopologicalScheduler:
    def obtain(self, depGraph: DepGraph, curIt: int, time: float) -> list[list[BaseBlock]]:
        """The strong components in order: each is one block, or an algebraic loop."""
        return in_order(depGraph.graph.pred)

    schedule = obtain


def gvDepGraph(model: CBD, curIt: int) -> str:
    """The dependency graph as DOT, with an arrow from each block to those that it waits for."""
    import graphviz

    graph = createDepGraph(model, curIt).graph
    numbers = {block: str(number) for number, block in enumerate(graph)}
    dot = graphviz.Digraph()
    for block, number in numbers.items():
        label = f"{block.getBlockType()}({block.getPath(ignore_parent=True)})"
        dot.node(number, graphviz.escape(label))
    dot.edges((numbers[block], numbers[source]) for source, block in graph.edges)
    return str(dot.source)


def gvDraw(cbd: CBD, filename: str, rankdir: str = "LR", colors: Any = None) -> None:
    """As `cbd.draw`, which has a layout and colours of its own."""
    draw(cbd.diagram(), filename)
