"""Items and passing wires as cells in columns. Graphviz finds an order with few crossings."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import inf

from cbd.core.node import Group
from cbd.drawing.columns import columns
from cbd.drawing.groups import lineage
from cbd.drawing.view import Item, Link, Net, View


@dataclass(eq=False)
class Cell:
    """A place in a column: for an item, a wire that passes, or a frame's top or bottom."""

    column: int
    frame: Group
    order: float = 0  # grows downwards
    y: float = 0
    top: float = 0  # how far it reaches from y
    bottom: float = 0


class Grid:
    def __init__(self, view: View) -> None:
        self.view = view
        self.spans = columns(view)
        self.count = self.spans[view.graph.root][-1]  # of columns
        self.cells = {item: Cell(self.spans[item].start, item.frame) for item in view.items}
        self.borders = {f: [Cell(self.spans[f][end], f) for end in (0, -1)] for f in view.frames}
        self.feedback = {
            link for link in view.links if self.column(link.target) <= self.column(link.net.source)
        }
        # One feedback wire may rise into a circle from below, without first passing it.
        rising = {x.target: x for x in view.links if x in self.feedback and x.target.is_junction}
        self.rising = set(rising.values())
        self.lanes: dict[tuple[Net, Cell, int, Group], Cell] = {}
        self.paths = {link: self._path(link) for link in view.links}
        self.rails = self._rails()

    def everything(self) -> list[Cell]:
        borders = [cell for pair in self.borders.values() for cell in pair]
        return [*self.cells.values(), *self.lanes.values(), *borders]

    def column(self, item: Item) -> int:
        return self.cells[item].column

    def stacks(self) -> list[list[Cell]]:
        """Each column from top to bottom, with the borders of the frames that lie across it."""
        stacks: list[list[Cell]] = [[] for _ in range(self.count)]
        for cell in [*self.cells.values(), *self.lanes.values()]:
            stacks[cell.column].append(cell)
        for frame, borders in self.borders.items():
            for column in self.spans[frame]:
                stacks[column] += borders
        return [sorted(stack, key=lambda cell: cell.order) for stack in stacks]

    def arrival(self, link: Link) -> float:
        """The height that a link comes from. A stub comes from nowhere, and goes last."""
        return inf if link.is_stub else self.paths[link][-2].order

    def seats(self, item: Item) -> dict[Link, float]:
        """Where each wire meets a circle, from -1 at its top, through 0 at its left, to 1."""

        def height(link: Link) -> tuple[bool, bool, float]:
            return link in self.rising, link in self.feedback, self.arrival(link)

        def asideness(link: Link) -> tuple[bool, ...]:
            fed = any(not (x.is_stub or x in self.feedback) for x in link.net.source.links)
            return link in self.rising, link.is_stub, len(self.paths.get(link, [])) > 2, not fed

        links = sorted(item.links, key=height)
        if len(links) < 3:
            main = min(item.links, key=asideness, default=None)
            return {link: i - (links[0] is not main) for i, link in enumerate(links)}
        return {link: 2 * i / (len(links) - 1) - 1 for i, link in enumerate(links)}

    def _rails(self) -> set[Net]:
        """Inputs that many read side by side. They cross anyway, so they have no say in order."""
        branches = defaultdict(set)
        for link, path in self.paths.items():
            if link.net.source.kind == "input":
                branches[link.net].add(path[1])
        rails = {net for net, cells in branches.items() if len(cells) > 2}
        return rails if len(rails) > 1 else set()

    def sort(self) -> None:
        """Give every cell its `order`."""
        import graphviz
        import pygraphviz

        view = self.view
        names = {cell: f"c{i}" for i, cell in enumerate(self.everything())}
        dot = graphviz.Digraph(node_attr={"shape": "point"})
        dot.attr(newrank="true", splines="none", nslimit="0.1")
        # Graphviz sees it from the outputs back, so that ties follow the order of the ports.
        for column in reversed(range(self.count)):
            with dot.subgraph(graph_attr={"rank": "same"}) as rank:
                for name in (name for cell, name in names.items() if cell.column == column):
                    rank.node(name)
                rank.node(f"column{column}")
            dot.edge(f"column{column + 1}", f"column{column}")
        graphs = {f: graphviz.Digraph(f"cluster_{view.ids[f]}") for f in view.frames}
        graphs[view.graph.root] = dot
        for cell, name in names.items():
            graphs[cell.frame].node(name)
        for item, cell in self.cells.items():
            if len(item.links) > 1 and item.is_ordered:
                graphs[cell.frame].node(names[cell], ordering="out")
        for frame in reversed(view.frames):
            graphs[frame.parent or frame].subgraph(graphs[frame])
        dot.edges((names[a], names[b]) for a, b in self._neighbours())

        graph = pygraphviz.AGraph(string=dot.source)
        graph.layout("dot")
        for cell, name in names.items():
            cell.order = float(graph.get_node(name).attr["pos"].split(",")[0])
        for cells in self._terminals():  # Graphviz takes their order as a hint only
            for cell, order in zip(cells, sorted(cell.order for cell in cells), strict=True):
                cell.order = order
        found = {view.graph.root: graph}
        for frame, (top, bottom) in self.borders.items():
            found[frame] = found[frame.parent or frame].get_subgraph(graphs[frame].name)
            top.order, _, bottom.order, _ = map(float, found[frame].graph_attr["bb"].split(","))
        for item in self.cells:
            if item.kind == "box" and not item.is_ordered:
                item.links.sort(key=self.arrival)
        heading = {link.net: path[1].order for link, path in self.paths.items()}
        for item in self.cells:
            item.nets.sort(key=lambda net: heading.get(net, inf))

    def _neighbours(self) -> list[tuple[Cell, Cell]]:
        """Cells that a wire joins, right one first, and cells of one column, upper one first."""
        pairs: list[tuple[Cell, Cell]] = []
        for link, path in self.paths.items():
            if link not in self.feedback:
                pairs += pairwise(reversed(path[1:] if link.net in self.rails else path))
            elif link in self.rising:
                pairs += pairwise(path)
            else:
                # Both ends lie above the lanes. The last pair stands for the turn into the target.
                pairs += [*pairwise(path[:-1]), (path[-1], path[-2]), (path[-3], path[-1])]
        for cells in self._terminals():
            pairs += pairwise(cells)
        return [(a, b) for a, b in dict.fromkeys(pairs) if a is not b]

    def _terminals(self) -> list[list[Cell]]:
        cells = self.cells.items()
        return [[c for item, c in cells if item.kind == kind] for kind in ("input", "output")]

    def _path(self, link: Link) -> list[Cell]:
        """The cells from a link's source to its target. Branches share lanes while they can."""
        source, target = link.net.source, link.target
        first, last = self.column(source), self.column(target)
        back = range(first, last if link in self.rising else last - 1, -1)
        frames = [*lineage(source.frame), *lineage(target.frame)]
        path = [self.cells[source]]
        for column in back if link in self.feedback else range(first + 1, last):
            around = [frame for frame in frames if column in self.spans[frame]]
            frame = min(around, key=lambda frame: len(self.spans[frame]))
            key = (link.net, path[-1], column, frame)
            path.append(self.lanes.setdefault(key, Cell(column, frame)))
        return [*path, self.cells[target]]
