"""All of a program that its native code depends on. Names and data are left out.

A diagram that is built again, as an estimator's is at each fit, has the same outline. So it is
neither lowered nor compiled again.
"""

from collections.abc import Hashable, Iterable

from cbd.backends.kernels import has_rule
from cbd.backends.program import Program, Routine, is_literal
from cbd.blocks import Guard, Loop, Result
from cbd.core.node import Node


def outline(program: Program) -> Hashable:
    numbers = {node: number for number, node in enumerate(program.nodes)}

    def numbered(nodes: Iterable[Node | None]) -> tuple[int | None, ...]:
        return tuple(map(numbers.get, nodes))  # type: ignore[arg-type]

    def of_routine(routine: Routine) -> Hashable:
        parts = [routine.fixed, routine.start, routine.step, routine.delays, routine.inputs]
        parts += [routine.watched_delays, routine.checks, list(routine.outputs.values())]
        bodies = [(tuple(body.outputs), of_routine(body)) for body in routine.bodies.values()]
        return *map(numbered, parts), numbered([routine.stop]), *bodies

    blocks = tuple((rule_of(node), node.shape, numbered(node.inputs)) for node in numbers)
    ends = tuple(map(numbered, (program.watched, program.records.values(), program.swept)))
    return blocks, of_routine(program), ends, program.lanes


def rule_of(node: Node) -> object:
    """What tells a block's code from another's."""
    block = node.block
    if is_literal(node):
        return float(block.compute()).hex()
    if isinstance(block, Loop):
        return type(block), block.limit
    has_settings = isinstance(block, Result) or (has_rule(block) and not isinstance(block, Guard))
    if not has_settings:
        return type(block)
    settings = type(block), *vars(block).items()  # as they are now
    return settings if all(isinstance(x, Hashable) for x in vars(block).values()) else node
