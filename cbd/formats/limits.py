"""What a file may ask for. A few bytes must not ask for hours or gigabytes."""

from math import prod

from cbd.blocks import Given, Loop
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError

DEEPEST_LOOP = 8
DEEPEST_GROUP = 100
MOST_PORTS = 10**4
MOST_ROUNDS = 10**9
MOST_NUMBERS = 250 * 10**6


def require_limits(d: Diagram) -> None:
    """Refuse a diagram that is too large. Writers check too, so that what is saved can be read."""
    depth = max((group.depth for group in d.groups.values()), default=0)
    ports = max((len(node.inputs) for node in d.nodes), default=0)
    sizes = {node: prod(node.shape or ()) for node in d.nodes}
    stored = sum(size for node, size in sizes.items() if isinstance(node.block, Given))
    for amount, limit, what in [
        (depth, DEEPEST_GROUP, "levels of groups"),
        (ports, MOST_PORTS, "inputs to a block"),
        (rounds(d), MOST_ROUNDS, "rounds of a loop in a step"),
        (sum(sizes.values()), MOST_NUMBERS + 20 * stored, "numbers on its wires"),
    ]:
        if amount > limit:
            raise DiagramError(f'"{d.name}" has {amount:,} {what}; a file may have {limit:,}.')


def require_depth(depth: int) -> None:
    if depth > DEEPEST_LOOP:
        raise DiagramError(f"in a file, loops nest at most {DEEPEST_LOOP} deep.")


def rounds(d: Diagram, depth: int = 0) -> int:
    """The most rounds that any one loop can make in a step, counting the loops around it."""
    require_depth(depth)
    loops = [node.block for node in d.nodes if isinstance(node.block, Loop)]
    return max((loop.limit * rounds(loop.body, depth + 1) for loop in loops), default=1)
