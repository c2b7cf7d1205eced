"""Where everything goes: items, frames and the corners of wires."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import ceil, floor, hypot

from cbd.drawing.glyphs import Glyph, glyph
from cbd.drawing.grid import Grid
from cbd.drawing.groups import heading
from cbd.drawing.heights import Pin, Wire, settle
from cbd.drawing.marks import Point, text
from cbd.drawing.routing import NEAR, Trunk, assign_tracks
from cbd.drawing.values import Values
from cbd.drawing.view import Item, Link

TRACK = 9  # between vertical wires
ARROW = 16  # the room before an item for its arrowheads
TITLE = 8  # the room under a frame's top for its name


class Layout:
    def __init__(self, grid: Grid, values: Values) -> None:
        self.grid, self.values = grid, values
        grid.sort()
        self.stacks = grid.stacks()
        for link in grid.paths:
            if link.net in grid.rails and len(link.net.nodes) == 1:
                link.tap = link.net.source.name  # spares the reader the way back along the rail
        self.glyphs = {item: self._glyph(item) for item in grid.cells}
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

    def _glyph(self, item: Item) -> Glyph:
        return glyph(item, self.values, self.grid.seats(item))

    def _pins(self, link: Link) -> list[Pin]:
        first, *lanes, last = self.grid.paths[link]
        start = Pin(first, self.glyphs[link.net.source].outlets[link.net][1])
        return [start, *map(Pin, lanes), Pin(last, self.glyphs[link.target].inlets[link][0][1])]

    def _hops(self, link: Link) -> Iterator[tuple[int, Pin, Pin]]:
        """Each step from pin to pin, with its gap. A gap has the number of the column before it."""
        for step, (a, b) in enumerate(pairwise(self._pins(link))):
            yield a.cell.column - (step > 0 and link in self.grid.feedback), a, b

    def _set_heights(self) -> None:
        grid = self.grid
        for item, cell in grid.cells.items():
            _, top, _, bottom = self.glyphs[item].bounds()
            cell.top, cell.bottom = floor(top), ceil(bottom)
        for border, _ in grid.borders.values():
            border.bottom = TITLE
        wires = [wire for link in grid.paths for wire in pairwise(self._pins(link))]
        wires += [(Pin(top), Pin(bottom)) for top, bottom in grid.borders.values()]
        settle(self.stacks, self._worth_straightening(), wires)

    def _worth_straightening(self) -> list[Wire]:
        """Lanes first, then wires into the middle of an item. Rails take what is left."""
        ranks: dict[Wire, tuple[float, float, float]] = {}
        for link, path in self.grid.paths.items():
            # A circle with many wires looks best in their middle, not level with one.
            crowded = link.target.is_junction and len(link.target.links) > 2
            for a, b in pairwise(self._pins(link)):
                starts, ends = a.cell is path[0], b.cell is path[-1]
                if starts and link.net in self.grid.rails:
                    ranks[a, b] = (2, a.cell.order, b.cell.order)
                elif not (crowded and b.offset and link not in self.grid.rising):
                    ranks[a, b] = (starts or ends, abs(b.offset), len(path))
        return sorted(ranks, key=ranks.__getitem__)

    def _cut_corner(self, link: Link) -> None:
        """Let a wire turn towards a circle from the height it has, if nothing is in the way."""
        inlet = self.glyphs[link.target].inlets[link]
        (x, y), (*_, before, (cell, _)) = inlet[0], self._pins(link)
        wanted = before.y - cell.y
        if not link.target.is_junction or wanted * y <= 0:
            return
        if x:  # it comes in at a slant
            free = len(link.target.links) < 5 and abs(wanted) < hypot(x, y) - 2
        else:
            low, high = sorted((cell.y, before.y))
            blocking = {
                other
                for other in self.stacks[cell.column]
                if low - NEAR < other.y + other.bottom and other.y + other.top < high + NEAR
            }
            own = self.grid.lanes.get((link.net, before.cell, cell.column, cell.frame))
            if own and own.y == before.y:
                blocking.discard(own)  # it branches off its own net
            free = abs(wanted) > abs(y) and blocking <= {cell}
        if free:
            inlet[0] = (x, wanted)
            cell.top, cell.bottom = min(cell.top, wanted), max(cell.bottom, wanted)

    def _spread(self) -> list[float]:
        """The x of each column, and of the trunks between."""
        grid, x = self.grid, self._lay_tracks(-1, 0)
        xs: list[float] = []
        for column in range(grid.count):
            bounds = [g.bounds() for item, g in self.glyphs.items() if grid.column(item) == column]
            x += max((ARROW - left for left, *_ in bounds), default=8)
            for frame, (left, right) in grid.borders.items():
                if right.column == column:
                    x = max(x, xs[left.column] + text(heading(frame), 10).width + 14)
            xs.append(x)
            x = self._lay_tracks(column, x + max((right for *_, right, _ in bounds), default=0) + 2)
        return xs

    def _lay_tracks(self, gap: int, left: float) -> float:
        """Place the trunks of a gap that begins at `left`, and return where it ends."""
        trunks = assign_tracks(list(self.trunks[gap].values()))
        for trunk in trunks:
            trunk.x = left + TRACK * trunk.track
        return max((trunk.x for trunk in trunks), default=left)

    def _route(self, link: Link) -> list[Point]:
        x, y = self.centre(link.net.source)
        dx, dy = self.glyphs[link.net.source].outlets[link.net]
        points, lanes = [(x + dx, y + dy)], self.grid.paths[link][1:-1]
        for gap, a, b in self._hops(link):
            trunk, y = self.trunks[gap][a], a.y
            if trunk.detour:
                parts = {gap: trunk, gap + 1: trunk.detour}
                trunk = parts[b.cell.column]
                if a.cell.column != b.cell.column:
                    (y,) = parts[gap].right
                    points += parts[a.cell.column].between(a.y, y)
            points += trunk.between(y, b.y)
            points += [(self.xs[b.cell.column], b.y)] if b.cell in lanes else []
        x, y = self.centre(link.target)
        points += [(x + dx, y + dy) for dx, dy in self.glyphs[link.target].inlets[link]]
        return [point for point, _ in groupby(points)]
