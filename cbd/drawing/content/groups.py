"""Finding groups, and what a drawing calls them."""

import re
from collections.abc import Iterable

from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Group


def lineage(group: Group) -> list[Group]:
    """The groups from the root down to this one."""
    line = [group]
    while line[-1].parent:
        line.append(line[-1].parent)
    return line[::-1]


def with_parents(groups: Iterable[Group]) -> set[Group]:
    """These groups and all those around them, but for the root."""
    return {outer for group in groups for outer in lineage(group)[1:]}


def groups_named(graph: Diagram, names: Iterable[str]) -> set[Group]:
    """The groups with these paths, names or kinds."""
    groups = graph.groups
    found = set()
    for name in [names] if isinstance(names, str) else names or ():
        matches = {g for path, g in groups.items() if name and name in (path, g.name, g.kind)}
        if not matches:
            raise DiagramError(f'"{graph.name}" has no group "{name}".{choices(name, groups)}')
        found |= matches
    return found


def is_generated(group: Group) -> bool:
    """Whether a rewrite made it, or a group around it."""
    return any(outer.generated for outer in lineage(group))


def stem(name: str) -> str:
    """A name without its numbers."""
    return re.sub(r"#?\d+", "", name)


def numbers_in(name: str) -> list[tuple[int, str]]:
    """A sort key that puts I2 before I10."""
    return [(len(digits), digits) for digits in re.findall(r"\d+", name)]


def title(group: Group) -> str:
    """A group's name, without the number that only tells instances apart.

    The parts of what a rewrite made, such as a solver's stages, have an order, and keep it.
    """
    if not (group.kind and group.parent):
        return group.name
    numbered = re.fullmatch(r"(.*)#(\d+)", group.name, re.DOTALL)
    name, number = numbered.groups() if numbered else (group.name, "1")
    if not group.is_block and not group.icon and is_generated(group.parent):
        return f"{name} {number}"
    return name


def given_name(group: Group) -> str:
    """The name that its user gave it, unless it is only called after its kind."""
    name = title(group)
    return "" if name == group.kind else name


def heading(group: Group) -> str:
    """What is written on an open group."""
    name = title(group)
    return name if name.startswith(group.kind) else f"{name} ({group.kind})"
