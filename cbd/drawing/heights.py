"""The height of each cell: clear of its neighbours, with as many straight wires as can be."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeAlias

from cbd.drawing.grid import Cell

GAP = 9  # between cells


class Pin(NamedTuple):
    """Where a wire meets a cell."""

    cell: Cell
    offset: float = 0

    @property
    def y(self) -> float:
        return self.cell.y + self.offset


Wire: TypeAlias = tuple[Pin, Pin]
Rules: TypeAlias = dict[Cell, list[tuple[Cell, float]]]  # each cell's (other, least drop to it)


def settle(stacks: Sequence[list[Cell]], straight: Sequence[Wire], short: Sequence[Wire]) -> None:
    """Level the `straight` wires in turn, where that is still possible, then shorten `short`."""
    rules: Rules = defaultdict(list)
    for stack in stacks:
        for upper, lower in pairwise(stack):
            rules[upper].append((lower, upper.bottom + GAP - lower.top))
    cells = sorted(dict.fromkeys(c for stack in stacks for c in stack), key=lambda c: c.order)
    for cell in cells:
        for lower, drop in rules[cell]:
            lower.y = max(lower.y, cell.y + drop)
    bodies = {cell: [cell] for cell in cells}  # cells that move as one
    for a, b in straight:
        if bodies[a.cell] is not bodies[b.cell] and level(a, b, rules):
            body = bodies[a.cell] + bodies[b.cell]
            bodies.update(dict.fromkeys(body, body))
    relax(bodies, rules, short)


def level(a: Pin, b: Pin, rules: Rules) -> bool:
    """Push the higher pin down to the other and tie them, unless that pushes the other too."""
    high, low = sorted((a, b), key=lambda pin: pin.y)
    moved, pending = {high.cell: low.y - high.offset}, [high.cell]
    for cell in pending:
        for lower, drop in rules[cell]:
            if moved[cell] + drop > moved.get(lower, lower.y):
                if lower is low.cell:
                    return False
                moved[lower] = moved[cell] + drop
                pending.append(lower)
    for cell, y in moved.items():
        cell.y = y
    rules[a.cell].append((b.cell, a.offset - b.offset))
    rules[b.cell].append((a.cell, b.offset - a.offset))
    return True


def relax(bodies: dict[Cell, list[Cell]], rules: Rules, wires: Sequence[Wire]) -> None:
    """Slide each body, within its room, to the middle of the wires that leave it."""
    above: Rules = defaultdict(list)
    for cell in bodies:
        for lower, drop in rules[cell]:
            above[lower].append((cell, drop))
    pulls = defaultdict(list)
    for a, b in [*wires, *(wire[::-1] for wire in wires)]:
        if bodies[a.cell] is not bodies[b.cell]:
            pulls[bodies[a.cell][0]].append((a, b))
    for first in sorted(pulls, key=lambda cell: -cell.order) * 10:
        body = bodies[first]
        ups = [x.y + drop - c.y for c in body for x, drop in above[c] if bodies[x] is not body]
        downs = [x.y - drop - c.y for c in body for x, drop in rules[c] if bodies[x] is not body]
        wish = round(sum(b.y - a.y for a, b in pulls[first]) / len(pulls[first]))
        shift = min(max(wish, max(ups, default=-inf)), min(downs, default=inf))
        for cell in body:
            cell.y += shift
