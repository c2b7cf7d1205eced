"""Wires at right angles. Between two columns, each net that changes height gets a track."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, permutations

import networkx as nx

NEAR = 5  # wires closer than this would read as one


@dataclass(eq=False)
class Trunk:
    """A vertical wire that joins wires from the left and from the right, at these heights."""

    left: set[float] = field(default_factory=set)
    right: set[float] = field(default_factory=set)
    track: int = 0
    detour: "Trunk | None" = None  # takes over its right side, if no one track would do
    x: float = 0

    @property
    def top(self) -> float:
        return min(self.left | self.right)

    @property
    def bottom(self) -> float:
        return max(self.left | self.right)

    def between(self, start: float, end: float) -> list[tuple[float, float]]:
        """The way from one height to another, with a point at every branch."""
        stops = {y for y in self.left | self.right if min(start, end) <= y <= max(start, end)}
        return [(self.x, y) for y in sorted(stops, reverse=end < start)]


def assign_tracks(trunks: Sequence[Trunk]) -> list[Trunk]:
    """Number the tracks of one gap from the left, from 1. Returns the trunks and their detours."""
    trunks = list(trunks)
    order = precedence(trunks)
    placed: list[Trunk] = []
    regret = {a: {b: crossings(a, b) - crossings(b, a) for b in order} for a in order}
    while order:
        ready = [trunk for trunk in order if not order.pred[trunk]]
        best = min(ready, key=lambda a: sum(max(regret[a][b], 0) for b in order))
        beside = [t for t in placed if t.top - NEAR < best.bottom and best.top - NEAR < t.bottom]
        best.track = 1 + max((trunk.track for trunk in beside), default=0)
        placed.append(best)
        order.remove_node(best)
    return trunks


def precedence(trunks: list[Trunk]) -> "nx.DiGraph[Trunk]":
    """A wire that comes in at the height at which another goes out must turn off first.

    Two wires that swap heights cannot both do so. Then one takes a detour, at a free height.
    """
    while True:
        order: nx.DiGraph[Trunk] = nx.DiGraph()
        order.add_nodes_from(trunk for trunk in trunks if trunk.top < trunk.bottom)
        for a, b in permutations(order, 2):
            if any(abs(y - other) < NEAR for y in a.left for other in b.right):
                order.add_edge(*((b, a) if b.detour is a else (a, b)))
        if nx.is_directed_acyclic_graph(order):
            return order
        trunk = nx.find_cycle(order)[0][0]
        taken = [y for other in trunks for y in other.left | other.right]
        heights = count(round((trunk.top + trunk.bottom) / 2))
        free = next(y for y in heights if all(abs(y - other) >= NEAR for other in taken))
        trunk.detour = Trunk({free}, trunk.right)
        trunk.right = {free}
        trunks.append(trunk.detour)


def crossings(a: Trunk, b: Trunk) -> int:
    """How often the two cross if `a` is on the left."""
    return sum(b.top < y < b.bottom for y in a.right) + sum(a.top < y < a.bottom for y in b.left)
