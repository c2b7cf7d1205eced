"""Blocks that an assignment does not allow, such as the Integrator that is to be built."""

from collections.abc import Sequence
from pathlib import Path

from cbd import blocks, course, standard
from cbd.blocks.stateful import Step
from cbd.build.diagram import Diagram
from cbd.core.errors import DataError, choices
from cbd.core.node import Group, Node
from cbd.formats.drawio.blocks import COURSE

READY_MADE = dict.fromkeys([*course.KINDS, *standard.__all__, *COURSE])


def base_name(kind: str) -> str:
    """IntegratorBlock, Integrator and integrator are one kind."""
    return kind.strip().lower().removesuffix("block")


def forbidden_kinds(words: Sequence[str]) -> set[str]:
    """The kinds that --forbid names. A mistyped one would forbid nothing, so it is refused."""
    known = dict.fromkeys([*READY_MADE, *blocks.__all__])
    kinds = [kind for word in words for kind in word.split(",")]
    for kind in kinds:
        if base_name(kind) not in map(base_name, known):
            raise DataError(f'there is no block "{kind}" to forbid.{choices(kind, known)}')
    return set(map(base_name, kinds))


def forbidden_blocks(d: Diagram, kinds: set[str], libraries: Sequence[str]) -> list[str]:
    """The student's blocks of these kinds, at any depth. The teacher's `libraries` are exempt."""
    teachers = set(map(Path, libraries))
    # A block that is written in Python is the student's own, whatever it is called.
    in_python = {node.group for node in d.nodes if isinstance(node.block, Step)}
    found: dict[Node | Group, str] = {}
    for node in d.nodes:
        if node.group in in_python or Path(node.origin.file) in teachers:
            continue
        if used := kinds_at(node) & kinds:
            owner = node.owner
            is_inside = isinstance(owner, Group) and base_name(owner.kind) not in used
            found.setdefault(owner, f"the {min(used)} in {node}" if is_inside else str(node))
    return list(found.values())


def kinds_at(node: Node) -> set[str]:
    """The kinds of block that a student used to get this primitive.

    These are the ready-made blocks around it, or else its own kind. So the Delay inside a
    Derivator does not count, but one inside a student's own class does.

    An Integrator always counts, since `integral` and `transfer_function` are ways to get one.
    """
    kinds = set()
    group: Group | None = node.group
    while group:
        if group.is_block and group.kind in READY_MADE:
            kinds.add(base_name(group.kind))
        group = group.parent
    if not kinds or node.role == "drawn" or isinstance(node.block, blocks.Integrator):
        kinds.add(base_name(node.block.kind))
    return kinds
