"""The order within each column, from top to bottom. Graphviz finds one with few crossings."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from cbd.core.node import Group
from cbd.drawing.content.groups import lineage
from cbd.drawing.content.view import Item, Link, Net, View
from cbd.drawing.layout.layering import assign_columns


@dataclass(eq=False)
class Vertex:
    """A place in a column: for an item, for a wire that passes (a dummy), or for a frame's edge."""

    column: int
    frame: Group
    order: float = 0  # grows downwards
    y: float = 0
    top: float = 0  # how far it reaches above y (a negative number), and below
    bottom: float = 0


class Layers:
    """A view as vertices in columns. Each link has a path, with a vertex in each column."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.spans = assign_columns(view)
        self.column_count = self.spans[view.graph.root][-1]
        self.vertices = {item: Vertex(self.spans[item].start, item.frame) for item in view.items}
        # A frame has two vertices: its top left corner and its bottom right corner.
        self.corners = {
            frame: [Vertex(self.spans[frame][0], frame), Vertex(self.spans[frame][-1], frame)]
            for frame in view.frames
        }
        self.feedback = {
            link for link in view.links if self.column(link.target) <= self.column(link.net.source)
        }
        # One feedback wire may enter each circle from below, without first passing it.
        into_circles = (x for x in view.links if x in self.feedback and x.target.is_junction)
        self.from_below = set({link.target: link for link in into_circles}.values())
        self.dummies: dict[tuple[Net, Vertex, int, Group], Vertex] = {}
        self.paths = {link: self._path(link) for link in view.links}
        self.shared_inputs = self._shared_inputs()

    def all_vertices(self) -> list[Vertex]:
        corners = [corner for pair in self.corners.values() for corner in pair]
        return [*self.vertices.values(), *self.dummies.values(), *corners]

    def column(self, item: Item) -> int:
        return self.vertices[item].column

    def columns(self) -> list[list[Vertex]]:
        """Each column from top to bottom, with the edges of the frames that lie across it."""
        columns: list[list[Vertex]] = [[] for _ in range(self.column_count)]
        for vertex in [*self.vertices.values(), *self.dummies.values()]:
            columns[vertex.column].append(vertex)
        for frame, corners in self.corners.items():
            for column in self.spans[frame]:
                columns[column] += corners
        return [sorted(column, key=lambda vertex: vertex.order) for column in columns]

    def port_heights(self, item: Item) -> dict[Link, float]:
        """Where each wire meets a circle: -1 is its top, 0 its left side, and 1 its bottom."""

        def top_to_bottom(link: Link) -> tuple[bool, bool, float]:
            return link in self.from_below, link in self.feedback, self._arrival(link)

        links = sorted(item.links, key=top_to_bottom)
        if len(links) > 2:
            return {link: 2 * i / (len(links) - 1) - 1 for i, link in enumerate(links)}
        main = min(item.links, key=self._distance_from_main_line, default=None)
        heights = (0, 1) if links[:1] == [main] else (-1, 0)
        return dict(zip(links, heights, strict=False))

    def reduce_crossings(self) -> None:
        """Give every vertex its `order`, and sort the ports whose order is free to match."""
        self._order_by_graphviz()
        for terminals in self._terminals():  # Graphviz takes their order as a hint only
            orders = sorted(vertex.order for vertex in terminals)
            for vertex, order in zip(terminals, orders, strict=True):
                vertex.order = order
        departures = {link.net: path[1].order for link, path in self.paths.items()}
        for item in self.vertices:
            if item.kind == "box" and not item.is_ordered:
                item.links.sort(key=self._arrival)
            item.nets.sort(key=lambda net: departures.get(net, inf))

    def _order_by_graphviz(self) -> None:
        """Graphviz lays the columns out as rows, so its x is the order."""
        import pygraphviz

        names = {vertex: f"c{i}" for i, vertex in enumerate(self.all_vertices())}
        graph = pygraphviz.AGraph(string=self._as_dot(names))
        graph.layout("dot")
        for vertex, name in names.items():
            x, _ = graph.get_node(name).attr["pos"].split(",")
            vertex.order = float(x)
        clusters = {self.view.graph.root: graph}
        for frame, (top, bottom) in self.corners.items():
            outer = clusters[frame.parent or frame]
            clusters[frame] = outer.get_subgraph(f"cluster_{self.view.ids[frame]}")
            left, _, right, _ = clusters[frame].graph_attr["bb"].split(",")
            top.order = float(left)
            bottom.order = float(right)

    def _as_dot(self, names: dict[Vertex, str]) -> str:
        import graphviz

        view = self.view
        dot = graphviz.Digraph(node_attr={"shape": "point"})
        dot.attr(newrank="true", splines="none", nslimit="0.1")
        # Graphviz sees it from the outputs back, so that ties follow the order of the ports.
        for column in reversed(range(self.column_count)):
            with dot.subgraph(graph_attr={"rank": "same"}) as rank:
                for vertex, name in names.items():
                    if vertex.column == column:
                        rank.node(name)
                rank.node(f"column{column}")
            dot.edge(f"column{column + 1}", f"column{column}")

        clusters = {frame: graphviz.Digraph(f"cluster_{view.ids[frame]}") for frame in view.frames}
        clusters[view.graph.root] = dot
        for vertex, name in names.items():
            clusters[vertex.frame].node(name)
        for item, vertex in self.vertices.items():
            if len(item.links) > 1 and item.is_ordered:
                clusters[vertex.frame].node(names[vertex], ordering="out")
        for frame in reversed(view.frames):
            clusters[frame.parent or frame].subgraph(clusters[frame])
        dot.edges((names[a], names[b]) for a, b in self._edges())
        return str(dot.source)

    def _edges(self) -> list[tuple[Vertex, Vertex]]:
        """Edges run from right to left. One within a column asks for its tail to be the upper."""
        edges: list[tuple[Vertex, Vertex]] = []
        for link, path in self.paths.items():
            if link not in self.feedback:
                edges += pairwise(reversed(path[1:] if link.net in self.shared_inputs else path))
            elif link in self.from_below:
                edges += pairwise(path)
            else:
                # Both ends lie above the dummies. The last edge is the turn into the target.
                edges += [*pairwise(path[:-1]), (path[-1], path[-2]), (path[-3], path[-1])]
        for terminals in self._terminals():
            edges += pairwise(terminals)
        return [(a, b) for a, b in dict.fromkeys(edges) if a is not b]

    def _terminals(self) -> list[list[Vertex]]:
        """The inputs, and the outputs."""
        inputs = [vertex for item, vertex in self.vertices.items() if item.kind == "input"]
        outputs = [vertex for item, vertex in self.vertices.items() if item.kind == "output"]
        return [inputs, outputs]

    def _arrival(self, link: Link) -> float:
        """The order of the vertex that a link comes from. A stub has none, and goes last."""
        return inf if link.is_stub else self.paths[link][-2].order

    def _distance_from_main_line(self, link: Link) -> tuple[bool, ...]:
        """A sort key. Of two wires into a circle, the one that sorts first comes straight in."""
        is_long = len(self.paths.get(link, [])) > 2
        starts_a_chain = all(x.is_stub or x in self.feedback for x in link.net.source.links)
        return link in self.from_below, link.is_stub, is_long, starts_a_chain

    def _shared_inputs(self) -> set[Net]:
        """Inputs that each go to many blocks. They must cross anyway, so the order ignores them."""
        branches = defaultdict(set)
        for link, path in self.paths.items():
            if link.net.source.kind == "input":
                branches[link.net].add(path[1])
        shared = {net for net, vertices in branches.items() if len(vertices) > 2}
        return shared if len(shared) > 1 else set()

    def _path(self, link: Link) -> list[Vertex]:
        """The vertices from a link's source to its target. A net's branches share dummies."""
        source = link.net.source
        target = link.target
        if link in self.from_below:
            passed = range(self.column(source), self.column(target), -1)
        elif link in self.feedback:
            passed = range(self.column(source), self.column(target) - 1, -1)
        else:
            passed = range(self.column(source) + 1, self.column(target))
        frames = [*lineage(source.frame), *lineage(target.frame)]
        path = [self.vertices[source]]
        for column in passed:
            around = [frame for frame in frames if column in self.spans[frame]]
            innermost = min(around, key=lambda frame: len(self.spans[frame]))
            key = (link.net, path[-1], column, innermost)
            path.append(self.dummies.setdefault(key, Vertex(column, innermost)))
        return [*path, self.vertices[target]]
