"""Where everything goes: items, frames and the corners of wires."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from math import ceil, floor

from cbd.blocks import Array
from cbd.drawing.folding import title
from cbd.drawing.glyphs import glyph
from cbd.drawing.grid import Grid
from cbd.drawing.heights import GAP, Pin, Wire, settle
from cbd.drawing.marks import Point, text
from cbd.drawing.routing import Trunk, assign_tracks
from cbd.drawing.view import Item, Link
from cbd.graph import Node

TRACK = 9  # between vertical wires
ARROW = 12  # the room before an item for its arrowheads
TITLE = 8  # the room under a frame's top for its name


class Layout:
    def __init__(self, grid: Grid, values: Mapping[Node, Array]) -> None:
        self.grid = grid
        grid.sort()
        self.stacks = grid.stacks()
        self.glyphs = {item: glyph(item, values, self._seats(item)) for item in grid.cells}
        self._set_heights()
        for link in grid.paths:
            self._cut_corner(link)
        self.trunks: dict[int, dict[Pin, Trunk]] = defaultdict(lambda: defaultdict(Trunk))
        for link in grid.paths:
            for gap, a, b in self._hops(link):
                trunk = self.trunks[gap][a]
                for pin in (a, b):
                    (trunk.left if pin.cell.column == gap else trunk.right).add(pin.y)
        self.xs = self._spread()

    def centre(self, item: Item) -> Point:
        cell = self.grid.cells[item]
        return self.xs[cell.column], cell.y

    def wires(self) -> Iterator[tuple[Link, list[Point], bool]]:
        """Each link's corners, and whether it starts as a branch of one that came before."""
        drawn = set()
        for link in sorted(self.grid.paths, key=lambda link: not link.looped):
            points = self._route(link)
            shared = [i for i, point in enumerate(points) if (link.net, point) in drawn]
            drawn |= {(link.net, point) for point in points}
            yield link, points[max(shared, default=0) :], bool(shared)

    def _seats(self, item: Item) -> dict[Link, float]:
        """Where each wire meets a circle, from -1 at its top, through 0 at its left, to 1."""
        grid = self.grid

        def height(link: Link) -> tuple[bool, bool, float]:
            return link in grid.rising, link in grid.feedback, grid.paths[link][-2].order

        def asideness(link: Link) -> tuple[bool, ...]:
            source = link.net.source
            passes = len(grid.paths[link]) > 2
            return link in grid.rising, source.is_stub, passes, not source.links

        links = sorted(item.links, key=height)
        if len(links) < 3:
            main = min(item.links, key=asideness, default=None)
            return {link: i - (links[0] is not main) for i, link in enumerate(links)}
        return {link: 2 * i / (len(links) - 1) - 1 for i, link in enumerate(links)}

    def _pins(self, link: Link) -> list[Pin]:
        first, *lanes, last = self.grid.paths[link]
        start = Pin(first, self.glyphs[link.net.source].outlets[link.net][1])
        return [start, *map(Pin, lanes), Pin(last, self.glyphs[link.target].inlets[link][0][1])]

    def _hops(self, link: Link) -> Iterator[tuple[int, Pin, Pin]]:
        """Each step from pin to pin, with its gap. A gap has the number of the column before it."""
        for step, (a, b) in enumerate(pairwise(self._pins(link))):
            yield a.cell.column - (step > 0 and link in self.grid.feedback), a, b

    def _set_heights(self) -> None:
        grid, rails = self.grid, self.grid.rails()
        for item, cell in grid.cells.items():
            _, top, _, bottom = self.glyphs[item].bounds()
            cell.top, cell.bottom = floor(top), ceil(bottom)
        for border, _ in grid.borders.values():
            border.bottom = TITLE
        costs: dict[Wire, tuple[float, ...]] = {}
        wires = [(Pin(top), Pin(bottom)) for top, bottom in grid.borders.values()]
        for link in grid.paths:
            first, *_, last = pins = self._pins(link)
            for a, b in pairwise(pins):
                wires.append((a, b))
                if (
                    b is last
                    and link.target.is_junction
                    and len(link.target.links) > 2
                    and b.offset
                ):
                    continue  # a circle with many wires is best in their middle
                passing, railed = a is not first and b is not last, a is first and link.net in rails
                costs[a, b] = (
                    not link.net.source.is_stub,
                    railed,
                    not passing,
                    b.cell.y if railed else abs(b.offset),
                    len(pins),
                )
        settle(self.stacks, sorted(costs, key=costs.__getitem__), wires)

    def _cut_corner(self, link: Link) -> None:
        """Let a wire turn towards a circle from the height it has, if nothing is in the way."""
        inlet = self.glyphs[link.target].inlets[link]
        (x, y), (*_, before, last) = inlet[0], self._pins(link)
        cell, wanted = last.cell, before.y - last.cell.y
        if not link.target.is_junction or wanted * y <= 0:
            return
        if x:
            free = len(link.target.links) < 5 and abs(wanted) < cell.bottom - 5
        else:
            others = [other for other in self.stacks[cell.column] if other is not cell]
            low, high = sorted((cell.y, before.y))
            free = abs(wanted) > abs(y) and all(
                other.y + other.bottom + GAP <= low or other.y + other.top - GAP >= high
                for other in others
            )
        if free:
            inlet[0] = (x, wanted)
            cell.top, cell.bottom = min(cell.top, wanted), max(cell.bottom, wanted)

    def _spread(self) -> list[float]:
        """The x of each column, and of the trunks between."""
        grid, x = self.grid, 0.0
        xs: list[float] = []
        for column in range(grid.count):
            bounds = [g.bounds() for item, g in self.glyphs.items() if grid.column(item) == column]
            x += max((ARROW - left for left, *_ in bounds), default=8)
            for frame, (left, right) in grid.borders.items():
                if right.column == column:
                    x = max(x, xs[left.column] + text(title(frame), 10).width + 14)
            xs.append(x)
            x += max((right for _, _, right, _ in bounds), default=0) + 2
            for trunk in self.trunks[column].values():
                trunk.x = x
            tracks = assign_tracks(list(self.trunks[column].values()))
            for trunk in tracks:
                trunk.x = x + TRACK * trunk.track
            x += TRACK * max((trunk.track for trunk in tracks), default=0)
        return xs

    def _route(self, link: Link) -> list[Point]:
        x, y = self.centre(link.net.source)
        dx, dy = self.glyphs[link.net.source].outlets[link.net]
        points = [(x + dx, y + dy)]
        for gap, a, b in self._hops(link):
            trunk, y = self.trunks[gap][a], a.y
            if trunk.detour:
                parts = {gap: trunk, gap + 1: trunk.detour}
                trunk = parts[b.cell.column]
                if a.cell.column != b.cell.column:
                    (y,) = parts[gap].right
                    points += parts[a.cell.column].between(a.y, y)
            points += trunk.between(y, b.y)
        x, y = self.centre(link.target)
        points += [(x + dx, y + dy) for dx, dy in self.glyphs[link.target].inlets[link]]
        return [point for point, _ in groupby(points)]
