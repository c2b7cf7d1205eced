"""Channel routing. The space between two columns is a channel.

A net that changes height there does so on a vertical trunk, and each trunk gets a track.
"""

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
    dogleg: "Trunk | None" = None  # a second trunk for its right side, if one track will not do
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
    """Number a channel's tracks from the left, from 1. Returns the trunks and their doglegs."""
    trunks = list(trunks)
    waiting = constraint_graph(trunks)
    # The crossings that are added by putting a to the left of b, and not to its right.
    extra = {(a, b): max(0, crossings(a, b) - crossings(b, a)) for a in waiting for b in waiting}
    placed: list[Trunk] = []
    while waiting:
        ready = [trunk for trunk in waiting if not waiting.pred[trunk]]
        best = min(ready, key=lambda a: sum(extra[a, b] for b in waiting))
        best.track = 1 + max((x.track for x in placed if overlap(x, best)), default=0)
        placed.append(best)
        waiting.remove_node(best)
    return trunks


def overlap(a: Trunk, b: Trunk) -> bool:
    return a.top - NEAR < b.bottom and b.top - NEAR < a.bottom


def constraint_graph(trunks: list[Trunk]) -> "nx.DiGraph[Trunk]":
    """Which trunks must lie to the left of which.

    A wire that comes in at the height at which another goes out must turn off first. Two wires
    that swap heights cannot both do so. Then one is split in two, by a dogleg at a free height.
    """
    while True:
        order: nx.DiGraph[Trunk] = nx.DiGraph()
        order.add_nodes_from(trunk for trunk in trunks if trunk.top < trunk.bottom)
        for a, b in permutations(order, 2):
            if any(abs(y - other) < NEAR for y in a.left for other in b.right):
                if b.dogleg is a:
                    order.add_edge(b, a)
                else:
                    order.add_edge(a, b)
        if nx.is_directed_acyclic_graph(order):
            return order
        trunk, _ = nx.find_cycle(order)[0]
        free = free_height(trunk, trunks)
        trunk.dogleg = Trunk({free}, trunk.right)
        trunk.right = {free}
        trunks.append(trunk.dogleg)


def free_height(trunk: Trunk, trunks: Sequence[Trunk]) -> int:
    """The first height, from the middle of a trunk downwards, that no wire of the channel has."""
    taken = [y for other in trunks for y in other.left | other.right]
    heights = count(round((trunk.top + trunk.bottom) / 2))
    return next(y for y in heights if all(abs(y - other) >= NEAR for other in taken))


def crossings(a: Trunk, b: Trunk) -> int:
    """How often the two cross if `a` is on the left."""
    leaving_a = [y for y in a.right if b.top < y < b.bottom]
    reaching_b = [y for y in b.left if a.top < y < a.bottom]
    return len(leaving_a) + len(reaching_b)
