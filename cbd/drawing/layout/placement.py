"""The finished layout: the position of each item and frame, and the corners of each wire."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, pairwise
from math import ceil, floor, hypot
from typing import TypeAlias

from cbd.drawing.content.groups import heading
from cbd.drawing.content.view import Item, Link
from cbd.drawing.layout.heights import Pin, Segment, assign_heights
from cbd.drawing.layout.ordering import Layers, Vertex
from cbd.drawing.layout.routing import NEAR, Trunk, assign_tracks
from cbd.drawing.symbols.glyphs import Glyph
from cbd.drawing.symbols.marks import Point, text

TRACK = 9  # points between vertical wires
ARROW = 16  # the room before an item for its arrowheads
TITLE = 8  # the room under a frame's top for its name
GlyphMaker: TypeAlias = Callable[[Item, Mapping[Link, float]], Glyph]  # from its port heights


class Layout:
    """`make_glyph` gives each item's picture, of which the layout needs the size and the ports."""

    def __init__(self, layers: Layers, make_glyph: GlyphMaker) -> None:
        self.layers = layers
        self.view = layers.view
        layers.reduce_crossings()
        self.columns = layers.columns()
        for link in layers.paths:
            if link.net in layers.shared_inputs and len(link.net.nodes) == 1:
                link.tap = link.net.source.name  # so that nobody has to trace the wire back
        self.glyphs = {x: make_glyph(x, layers.port_heights(x)) for x in layers.vertices}
        self._set_heights()
        for link in layers.paths:
            self._remove_bend(link)
        self.trunks = self._trunks()
        self.xs = self._place_columns()

    @property
    def width(self) -> float:
        """Up to the middle of the last column."""
        return max(self.xs, default=0)

    def centre(self, item: Item) -> Point:
        vertex = self.layers.vertices[item]
        return self.xs[vertex.column], vertex.y

    def wires(self) -> Iterator[tuple[Link, list[Point], bool]]:
        """Each link, its points, and whether it starts as a branch of one that came before."""
        drawn = set()
        for link in sorted(self.layers.paths, key=lambda link: not link.looped):
            points = self.route(link)
            shared = [i for i, point in enumerate(points) if (link.net, point) in drawn]
            drawn |= {(link.net, point) for point in points}
            yield link, points[max(shared, default=0) :], bool(shared)

    def route(self, link: Link) -> list[Point]:
        """The points of a link, all the way from its source to its target."""
        x, y = self.centre(link.net.source)
        dx, dy = self.glyphs[link.net.source].outlets[link.net]
        points = [(x + dx, y + dy)]
        dummies = self.layers.paths[link][1:-1]
        for channel, a, b in self._segments(link):
            points += self._through_channel(channel, a, b)
            if b.vertex in dummies:
                points.append((self.xs[b.vertex.column], b.y))
        x, y = self.centre(link.target)
        points += [(x + dx, y + dy) for dx, dy in self.glyphs[link.target].inlets[link]]
        return [point for point, _ in groupby(points)]  # without repeats

    def _through_channel(self, channel: int, a: Pin, b: Pin) -> list[Point]:
        trunk = self.trunks[channel][a]
        if not trunk.dogleg:
            return trunk.between(a.y, b.y)
        halves = {channel: trunk, channel + 1: trunk.dogleg}  # by the column that each is beside
        first = halves[a.vertex.column]
        second = halves[b.vertex.column]
        if first is second:
            return first.between(a.y, b.y)
        [middle] = trunk.right
        return first.between(a.y, middle) + second.between(middle, b.y)

    def _pins(self, link: Link) -> list[Pin]:
        first, *dummies, last = self.layers.paths[link]
        _, outlet = self.glyphs[link.net.source].outlets[link.net]
        _, inlet = self.glyphs[link.target].inlets[link][0]
        return [Pin(first, outlet), *map(Pin, dummies), Pin(last, inlet)]

    def _segments(self, link: Link) -> Iterator[tuple[int, Pin, Pin]]:
        """Each step from pin to pin, with its channel. Channel n lies to the right of column n."""
        for step, (a, b) in enumerate(pairwise(self._pins(link))):
            goes_left = step > 0 and link in self.layers.feedback
            channel = a.vertex.column - 1 if goes_left else a.vertex.column
            yield channel, a, b

    def _set_heights(self) -> None:
        layers = self.layers
        for item, vertex in layers.vertices.items():
            bounds = self.glyphs[item].bounds()
            vertex.top = floor(bounds.top)
            vertex.bottom = ceil(bounds.bottom)
        short: list[Segment] = []
        for link in layers.paths:
            short += pairwise(self._pins(link))
        for top, bottom in layers.corners.values():
            top.bottom = TITLE
            short.append((Pin(top), Pin(bottom)))  # which keeps the frame tight
        assign_heights(self.columns, self._segments_to_straighten(), short)

    def _segments_to_straighten(self) -> list[Segment]:
        """The most important first: those between dummies, then at items, then shared inputs."""
        layers = self.layers
        ranks: dict[Segment, tuple[float, float, float]] = {}
        for link, path in layers.paths.items():
            # A circle with many wires looks best in their middle, not level with one of them.
            is_crowded = link.target.is_junction and len(link.target.links) > 2
            for a, b in pairwise(self._pins(link)):
                is_first = a.vertex is path[0]
                is_last = b.vertex is path[-1]
                if is_first and link.net in layers.shared_inputs:
                    ranks[a, b] = (2, a.vertex.order, b.vertex.order)
                elif not (is_crowded and b.offset and link not in layers.from_below):
                    ranks[a, b] = (1 if is_first or is_last else 0, abs(b.offset), len(path))
        return sorted(ranks, key=lambda segment: ranks[segment])

    def _remove_bend(self, link: Link) -> None:
        """Let a wire turn towards a circle from the height that it has, if the way is clear."""
        inlet = self.glyphs[link.target].inlets[link]
        x, y = inlet[0]
        *_, before, (circle, _) = self._pins(link)
        wanted = before.y - circle.y
        if not link.target.is_junction or wanted * y <= 0:
            return
        if x:  # it comes in at a slant
            is_free = len(link.target.links) < 5 and abs(wanted) < hypot(x, y) - 2
        else:
            is_free = abs(wanted) > abs(y) and self._is_clear(link, before, circle)
        if is_free:
            inlet[0] = (x, wanted)
            circle.top = min(circle.top, wanted)
            circle.bottom = max(circle.bottom, wanted)

    def _is_clear(self, link: Link, before: Pin, circle: Vertex) -> bool:
        """Whether a circle's column is empty between the circle and the height of a pin."""
        top, bottom = sorted((circle.y, before.y))
        obstacles = {
            other
            for other in self.columns[circle.column]
            if top - NEAR < other.y + other.bottom and other.y + other.top < bottom + NEAR
        }
        own = self.layers.dummies.get((link.net, before.vertex, circle.column, circle.frame))
        if own and own.y == before.y:
            obstacles.discard(own)  # the wire branches off its own net
        return obstacles <= {circle}

    def _trunks(self) -> dict[int, dict[Pin, Trunk]]:
        """For each channel, a trunk for each pin from which wires enter it."""
        trunks: dict[int, dict[Pin, Trunk]] = defaultdict(lambda: defaultdict(Trunk))
        for link in self.layers.paths:
            for channel, a, b in self._segments(link):
                trunk = trunks[channel][a]
                for pin in (a, b):
                    side = trunk.left if pin.vertex.column == channel else trunk.right
                    side.add(pin.y)
        return trunks

    def _place_columns(self) -> list[float]:
        """The x of each column. The trunks between them get theirs on the way."""
        layers = self.layers
        xs: list[float] = []
        x = self._place_tracks(-1, 0)
        for column in range(layers.column_count):
            items = [item for item in self.glyphs if layers.column(item) == column]
            bounds = [self.glyphs[item].bounds() for item in items]
            x += max((ARROW - each.left for each in bounds), default=8)
            for frame, (left, right) in layers.corners.items():
                if right.column == column:  # a frame is at least as wide as its heading
                    x = max(x, xs[left.column] + text(heading(frame), 10).width + 14)
            xs.append(x)
            x += max((each.right for each in bounds), default=0)
            x = self._place_tracks(column, x + 2)
        return xs

    def _place_tracks(self, channel: int, left: float) -> float:
        """Place the trunks of a channel that begins at `left`, and return where it ends."""
        trunks = assign_tracks(list(self.trunks[channel].values()))
        for trunk in trunks:
            trunk.x = left + TRACK * trunk.track
        return max((trunk.x for trunk in trunks), default=left)
