"""The column of each item. Signals run left to right, and only feedback runs back."""

from typing import TypeAlias

import networkx as nx

from cbd.core.node import Group
from cbd.drawing.content.groups import lineage, stem
from cbd.drawing.content.view import Item, Link, View

Unit: TypeAlias = Item | Group  # a frame is placed as one wide unit in the frame around it


def assign_columns(view: View) -> dict[Unit, range]:
    """The columns that each item and each frame takes. A frame's two sides take one each."""
    root = view.graph.root
    graphs = acyclic_graphs(view)
    widths: dict[Unit, int] = dict.fromkeys(view.items, 1)
    starts: dict[Unit, int] = {}  # counted from the left of the unit's own frame
    for frame in [*reversed(view.frames), root]:  # the inner ones first
        starts |= longest_path_layers(graphs[frame], widths)
        inside = max((starts[unit] + widths[unit] for unit in graphs[frame]), default=0)
        widths[frame] = inside + 2

    last_column = widths[root] - 3
    for item in view.items:
        if item.kind == "input":
            starts[item] = 0
        elif item.kind == "output":
            starts[item] = last_column

    spans: dict[Unit, range] = {root: range(-1, widths[root] - 1)}
    for frame in [root, *view.frames]:
        for unit in graphs[frame]:
            first = spans[frame].start + 1 + starts[unit]
            spans[unit] = range(first, first + widths[unit])
    return spans


def longest_path_layers(graph: "nx.DiGraph[Unit]", widths: dict[Unit, int]) -> dict[Unit, int]:
    """Put each unit as far left as it can go, and then move it right, up to its first reader."""
    order = list(nx.topological_sort(graph))
    starts: dict[Unit, int] = {}
    for unit in order:
        starts[unit] = max((starts[x] + widths[x] for x in graph.pred[unit]), default=0)
    for unit in reversed(order):
        if graph.succ[unit] and not family(unit):
            starts[unit] = min(starts[reader] for reader in graph.succ[unit]) - widths[unit]
    return starts


def acyclic_graphs(view: View) -> "dict[Group, nx.DiGraph[Unit]]":
    """For each frame, which of its units feeds which. A link that closes a cycle is left out."""
    graphs: dict[Group, nx.DiGraph[Unit]] = {
        frame: nx.DiGraph() for frame in [view.graph.root, *view.frames]
    }
    for item in view.items:
        for frame, unit in units_around(item):
            graphs[frame].add_node(unit)

    from_states = {(link.net.source, link.target) for link in view.links if is_from_state(link)}
    for link in feedback_last(view):
        source = link.net.source
        target = link.target
        for (frame, a), (_, b) in zip(units_around(source), units_around(target), strict=False):
            if a is b:
                continue
            # Neurons that feed each other's next step share a column.
            is_mutual = is_from_state(link) and (target, source) in from_states
            are_peers = is_mutual and family(a) and family(a) == family(b)
            if not are_peers and not nx.has_path(graphs[frame], b, a):
                graphs[frame].add_edge(a, b)
            break
    return graphs


def units_around(item: Item) -> list[tuple[Group, Unit]]:
    """Each frame around an item, from the root inwards, with its unit that holds the item."""
    frames = lineage(item.frame)
    units: list[Unit] = [*frames[1:], item]
    return list(zip(frames, units, strict=True))


def feedback_last(view: View) -> list[Link]:
    """The links, ending with those that read best as feedback.

    A loop runs back from the state furthest downstream. But a weight reads best before the blocks
    that use it, so there it is the update that runs back.
    """
    graph: nx.DiGraph[Item] = nx.DiGraph()
    graph.add_nodes_from(sorted(view.items, key=lambda item: bool(item.links)))
    graph.add_edges_from((link.net.source, link.target) for link in view.links)
    preorder = {item: place for place, item in enumerate(nx.dfs_preorder_nodes(graph))}

    def sort_key(link: Link) -> tuple[bool, bool, int]:
        updates_weight = link.target.role == "weight" and not link.target.block.feedthrough
        return updates_weight, is_from_state(link), preorder[link.net.source]

    return sorted(view.links, key=sort_key)


def is_from_state(link: Link) -> bool:
    """Whether it carries the output of a Delay or an Integrator."""
    return any(not node.block.feedthrough for node in link.net.nodes)


def family(unit: Unit) -> str:
    """For a numbered box such as "neuron 2", its name without the number. Otherwise, ""."""
    if isinstance(unit, Item) and unit.kind == "box" and stem(unit.name) != unit.name:
        return stem(unit.name)
    return ""
