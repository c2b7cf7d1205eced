"""Named Constants that a run sets, as parameters. All the others are still folded into the code."""

from collections.abc import Iterable, Mapping
from typing import Any

from cbd.blocks import Given, Parameter
from cbd.build.diagram import Diagram
from cbd.build.elements import by_element
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node


def settable(d: Diagram, name: str) -> Node | None:
    """The Parameter or Constant of this name, or behind the library block of this name."""
    block = d.groups.get(name)
    node = behind(d, block) if block else d.names.get(name)
    return node if node and isinstance(node.block, Given) else None


def behind(d: Diagram, block: Group) -> Node | None:
    if len(block.outputs) != 1:
        return None
    node = d.driver_of(*block.outputs.values())
    return node if node.group.outermost_block is block else None


def settable_names(d: Diagram) -> list[str]:
    return [name for name in [*d.names, *d.groups] if settable(d, name)]


def has_copied_constants(d: Diagram) -> bool:
    """In a rewritten diagram, a solver has its own copies, which a new value would not reach."""
    return any(group.generated for group in d.groups.values())


def constants_among(d: Diagram, values: Mapping[str, Any]) -> tuple[str, ...]:
    """The names in a run's `parameters` that can be set, but are not yet those of Parameters."""
    found = {name: settable(d, name) for name in by_element(values, d.names)}
    return tuple(sorted(name for name, x in found.items() if x and not is_parameter(x, name)))


def is_parameter(node: Node, name: str) -> bool:
    return isinstance(node.block, Parameter) and node.path == name


def with_parameters(diagram: Diagram, constants: Iterable[str]) -> Diagram:
    """A copy in which these Constants are Parameters. Each block keeps its number."""
    d = diagram.copy()
    is_built_in = has_copied_constants(d)
    for name in constants:
        node = settable(d, name)
        assert node and isinstance(node.block, Given)
        if is_built_in:
            problem = f'"{name}" is a Constant, which a rewritten diagram has built in.'
            raise DiagramError(problem, remedy="Set it in the original diagram.", block=name)
        d.replace(node, Parameter(node.block.value))
        if not node.name:
            d.rename(node, "its value")
    return d
