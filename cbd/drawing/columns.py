"""The column of each item. Signals run left to right, and so feedback is what runs back."""

from typing import TypeAlias

import networkx as nx

from cbd.core.node import Group
from cbd.drawing.groups import lineage, stem
from cbd.drawing.view import Item, Link, View

Unit: TypeAlias = Item | Group


def columns(view: View) -> dict[Unit, range]:
    """The columns that each item and each frame takes. A frame's sides take one each."""
    root = view.graph.root
    flows = forward_flows(view)
    widths: dict[Unit, int] = dict.fromkeys(view.items, 1)
    starts: dict[Unit, int] = {}
    for frame in [*reversed(view.frames), root]:
        starts |= arrange(flows[frame], widths)
        widths[frame] = max((starts[unit] + widths[unit] for unit in flows[frame]), default=0) + 2
    for item in view.items:
        if item.kind in ("input", "output"):
            starts[item] = 0 if item.kind == "input" else widths[root] - 3
    spans: dict[Unit, range] = {root: range(-1, widths[root] - 1)}
    for frame in [root, *view.frames]:
        for unit in flows[frame]:
            first = spans[frame].start + 1 + starts[unit]
            spans[unit] = range(first, first + widths[unit])
    return spans


def arrange(flow: "nx.DiGraph[Unit]", widths: dict[Unit, int]) -> dict[Unit, int]:
    """Start each unit as early as it can, then move it up to its first reader."""
    order = list(nx.topological_sort(flow))
    starts: dict[Unit, int] = {}
    for unit in order:
        starts[unit] = max((starts[x] + widths[x] for x in flow.pred[unit]), default=0)
    for unit in reversed(order):
        if flow.succ[unit] and not family(unit):
            starts[unit] = min(starts[reader] for reader in flow.succ[unit]) - widths[unit]
    return starts


def forward_flows(view: View) -> "dict[Group, nx.DiGraph[Unit]]":
    """For each frame, which of its items and inner frames feeds which, leaving out feedback."""
    flows: dict[Group, nx.DiGraph[Unit]] = {
        frame: nx.DiGraph() for frame in [view.graph.root, *view.frames]
    }
    paths: dict[Item, list[Unit]] = {}
    for item in view.items:
        frames = lineage(item.frame)
        paths[item] = [*frames[1:], item]
        for frame, unit in zip(frames, paths[item], strict=True):
            flows[frame].add_node(unit)
    pairs = {(link.net.source, link.target) for link in view.links if is_remembered(link)}
    for link in forward_first(view):
        source, target = link.net.source, link.target
        for frame, a, b in zip(lineage(source.frame), paths[source], paths[target], strict=False):
            if a is not b:
                # Neurons that feed each other's next step stand side by side.
                peers = is_remembered(link) and family(a) and family(a) == family(b)
                if not (peers and (target, source) in pairs) and not nx.has_path(
                    flows[frame], b, a
                ):
                    flows[frame].add_edge(a, b)
                break
    return flows


def forward_first(view: View) -> list[Link]:
    """The links, ending with those that read best as feedback.

    A loop runs back from the state furthest downstream. But a weight reads best before the blocks
    that use it, so there it is the update that runs back.
    """
    flow: nx.DiGraph[Item] = nx.DiGraph()
    flow.add_nodes_from(sorted(view.items, key=lambda item: bool(item.links)))
    flow.add_edges_from((link.net.source, link.target) for link in view.links)
    downstream = {item: place for place, item in enumerate(nx.dfs_preorder_nodes(flow))}

    def lateness(link: Link) -> tuple[bool, bool, int]:
        source, target = link.net.source, link.target
        updates = target.role == "weight" and not target.block.feedthrough
        return updates, is_remembered(link), downstream[source]

    return sorted(view.links, key=lateness)


def is_remembered(link: Link) -> bool:
    return any(not node.block.feedthrough for node in link.net.nodes)


def family(unit: Unit) -> str:
    """What numbered boxes have in common."""
    numbered = isinstance(unit, Item) and unit.kind == "box" and stem(unit.name) != unit.name
    return stem(unit.name) if numbered else ""
