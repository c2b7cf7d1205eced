"""A program's outline: the key under which its native code is cached.

It holds all that the code depends on, and leaves out names and data. A diagram that is built again,
as an estimator's is at each fit, has the same outline, and so is not compiled again.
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
        orders = [routine.fixed, routine.start, routine.step]
        roles = [routine.delays, routine.watched_delays, routine.checks, routine.inputs]
        ends = [numbered(routine.outputs.values()), numbered([routine.stop])]
        bodies = [(tuple(body.outputs), of_routine(body)) for body in routine.bodies.values()]
        return *map(numbered, orders + roles), *ends, *bodies

    blocks = tuple((rule_of(node), node.shape, numbered(node.inputs)) for node in numbers)
    roles = numbered(program.watched), numbered(program.records.values()), numbered(program.swept)
    return blocks, of_routine(program), roles, program.lanes


def rule_of(node: Node) -> object:
    """What decides a block's code: its class, and any settings that are written into the code."""
    block = node.block
    if is_literal(node):
        return float(block.compute()).hex()
    if isinstance(block, Loop):
        return type(block), block.limit
    has_settings = isinstance(block, Result) or (has_rule(block) and not isinstance(block, Guard))
    if not has_settings:
        return type(block)
    settings = type(block), *vars(block).items()  # as they are now
    if all(isinstance(x, Hashable) for x in vars(block).values()):
        return settings
    return node  # which equals no other, so that this code is never shared
