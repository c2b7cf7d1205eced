"""Blocks that an assignment does not allow, such as the Integrator that is to be built."""

from collections.abc import Sequence

from cbd import blocks, course, standard
from cbd.build.diagram import Diagram
from cbd.core.errors import DataError, choices
from cbd.core.node import Group, Node


def plain(kind: str) -> str:
    """IntegratorBlock, Integrator and integrator are one kind."""
    return kind.strip().lower().removesuffix("block")


def forbidden_kinds(words: Sequence[str]) -> set[str]:
    """A mistyped kind would forbid nothing, so it is refused."""
    known = dict.fromkeys([*course.KINDS, *blocks.__all__, *standard.__all__])
    kinds = [kind for word in words for kind in word.split(",")]
    for kind in kinds:
        if plain(kind) not in map(plain, known):
            raise DataError(f'there is no block "{kind}" to forbid.{choices(kind, known)}')
    return set(map(plain, kinds))


def forbidden_blocks(d: Diagram, kinds: set[str]) -> list[str]:
    """Those that the student placed, at any depth.

    The Delay inside a Derivator is not the student's choice. An Integrator inside a library block
    does count, since `integral` and `transfer_function` are other ways to ask for one.
    """
    found: dict[Node | Group, str] = {}
    for node in d.nodes:
        owner = node.owner
        used = {plain(owner.kind if isinstance(owner, Group) else node.block.kind)}
        if isinstance(node.block, blocks.Integrator):
            used.add("integrator")
        if used & kinds:
            found.setdefault(owner, str(node))
    return list(found.values())
