"""The y of each vertex: clear of its neighbours, and with as many straight wires as can be."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple, TypeAlias

from cbd.drawing.layout.ordering import Vertex

GAP = 9  # points between two vertices of a column
PASSES = 10  # in which wires are shortened


class Pin(NamedTuple):
    """Where a wire meets a vertex."""

    vertex: Vertex
    offset: float = 0

    @property
    def y(self) -> float:
        return self.vertex.y + self.offset


Segment: TypeAlias = tuple[Pin, Pin]  # a piece of wire, from one column to the next
# For each vertex, pairs (other, distance) which say that other.y >= vertex.y + distance.
Constraints: TypeAlias = dict[Vertex, list[tuple[Vertex, float]]]
Chains: TypeAlias = dict[Vertex, list[Vertex]]  # those that straight wires join, which move as one


def assign_heights(
    columns: Sequence[list[Vertex]], straight: Sequence[Segment], short: Sequence[Segment]
) -> None:
    """Make each of `straight` level in turn, where that is still possible. Then shorten `short`."""
    below: Constraints = defaultdict(list)
    for column in columns:
        for upper, lower in pairwise(column):
            below[upper].append((lower, upper.bottom + GAP - lower.top))

    vertices = sorted(dict.fromkeys(chain(*columns)), key=lambda vertex: vertex.order)
    for vertex in vertices:
        for lower, distance in below[vertex]:
            lower.y = max(lower.y, vertex.y + distance)

    chains = {vertex: [vertex] for vertex in vertices}
    for a, b in straight:
        if chains[a.vertex] is not chains[b.vertex] and straighten(a, b, below):
            joined = chains[a.vertex] + chains[b.vertex]
            chains.update(dict.fromkeys(joined, joined))
    shorten(short, chains, below)


def straighten(a: Pin, b: Pin, below: Constraints) -> bool:
    """Push the higher pin down to the other, and tie them. Fails if that pushes the other too."""
    high, low = sorted((a, b), key=lambda pin: pin.y)
    moved = {high.vertex: low.y - high.offset}
    queue = [high.vertex]
    for vertex in queue:  # which grows
        for lower, distance in below[vertex]:
            if moved[vertex] + distance > moved.get(lower, lower.y):
                if lower is low.vertex:
                    return False
                moved[lower] = moved[vertex] + distance
                queue.append(lower)
    for vertex, y in moved.items():
        vertex.y = y
    below[a.vertex].append((b.vertex, a.offset - b.offset))
    below[b.vertex].append((a.vertex, b.offset - a.offset))
    return True


def shorten(segments: Sequence[Segment], chains: Chains, below: Constraints) -> None:
    """Slide each chain towards the mean height of the wires that leave it, as far as it can go."""
    above: Constraints = defaultdict(list)
    for vertex in chains:
        for lower, distance in below[vertex]:
            above[lower].append((vertex, distance))

    leaving = defaultdict(list)  # by the first vertex of each chain
    for a, b in [*segments, *((b, a) for a, b in segments)]:
        if chains[a.vertex] is not chains[b.vertex]:
            leaving[chains[a.vertex][0]].append((a, b))

    bottom_up = sorted(leaving, key=lambda vertex: -vertex.order)
    for _ in range(PASSES):
        for first in bottom_up:
            wanted = round(sum(b.y - a.y for a, b in leaving[first]) / len(leaving[first]))
            least, most = slack(chains[first], chains, above, below)
            shift = min(max(wanted, least), most)
            for vertex in chains[first]:
                vertex.y += shift


def slack(
    moving: list[Vertex], chains: Chains, above: Constraints, below: Constraints
) -> tuple[float, float]:
    """The least and the most that can be added to the y of a chain."""
    least = -inf
    most = inf
    for vertex in moving:
        for upper, distance in above[vertex]:
            if chains[upper] is not moving:
                least = max(least, upper.y + distance - vertex.y)
        for lower, distance in below[vertex]:
            if chains[lower] is not moving:
                most = min(most, lower.y - distance - vertex.y)
    return least, most
