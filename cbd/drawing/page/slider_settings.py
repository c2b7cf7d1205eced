"""The plain numbers that standard blocks were given, such as the 4 of `pid(error, kp=4)`.

A block keeps no note of the Constants that it made from a number. They are found by building it
again with another number, and seeing what changes. A page then makes them one Parameter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from inspect import signature
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from cbd import standard
from cbd.blocks import Constant, Parameter
from cbd.build.composites import takes_diagram
from cbd.build.diagram import Diagram
from cbd.build.signals import Value
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.drawing.content.wrappers import is_wire
from cbd.rewrite.constants import has_copied_constants, settable

NUDGE = 1e-3  # small, so that the other number is as valid as the first


class SliderSetting(NamedTuple):
    block: str  # its path
    name: str
    constants: list[int]  # the block numbers of the Constants that hold it


def slider_settings(d: Diagram) -> list[SliderSetting]:
    """The settings that can get a slider. One that decides how its block is built cannot."""
    if has_copied_constants(d):
        return []
    found = []
    for group, nodes in parts_of_blocks(d).items():
        for name in signal_settings(group):
            constants = constants_holding(group, nodes, name)
            if constants and not settable(d, group.prefix + name):
                found.append(SliderSetting(group.path, name, constants))
    return found


def make_parameters(d: Diagram, settings: Iterable[SliderSetting]) -> None:
    """Make each setting a Parameter inside its block."""
    merged = {}
    for setting in settings:
        group = d.groups[setting.block]
        first, *others = (d.nodes[number] for number in setting.constants)
        for node in [first, *others]:
            merged[node] = first
            if node.group is not group:  # a block within it, which was handed the number
                node.group.settings = {}
        d.replace(first, Parameter(group.settings[setting.name]))
        d.move(first, group)
        is_taken = group.prefix + setting.name in d.names  # as a relay's `on` is, by its event
        d.rename(first, f"{setting.name} value" if is_taken else setting.name)
    d.redirect(merged, d.nodes)


def parts_of_blocks(d: Diagram) -> dict[Group, list[Node]]:
    """The parts of each standard block that the user placed."""
    found = defaultdict(list)
    for node in d.nodes:
        group = node.group.outermost_block
        if group and group.kind in standard.__all__ and not is_wire(node):
            found[group].append(node)
    return found


def signal_settings(group: Group) -> Iterator[str]:
    """The settings that were given as one number, but could have been signals."""
    for name, parameter in signature(getattr(standard, group.kind)).parameters.items():
        value = group.settings.get(name)
        is_number = isinstance(value, int | float) and isfinite(value)
        if is_number and parameter.annotation in (Value, Value | None):
            yield name


def constants_holding(group: Group, nodes: Sequence[Node], name: str) -> list[int]:
    """The Constants that hold a setting, or none if anything else changes with it."""
    value = group.settings[name]
    nudged = value + NUDGE * (abs(value) or 1)
    twins = rebuilt(group, group.settings | {name: nudged})
    if len(twins) != len(nodes):
        return []
    found = []
    for node, twin in zip(nodes, twins, strict=True):
        if holds(node, value) and holds(twin, nudged):
            found.append(node.number)
        elif not is_alike(node, twin):
            return []
    return found


def rebuilt(group: Group, settings: Mapping[str, Any]) -> list[Node]:
    """The parts of such a block with these settings, or none if it cannot be built from them."""
    build = getattr(standard, group.kind)
    scratch = Diagram()
    first = [scratch] if takes_diagram(signature(build)) else []
    try:
        signals = {name: scratch.input(name, node.shape) for name, node in group.inputs.items()}
        build(*first, **signals, **settings)
    except (DiagramError, TypeError):  # as when it was also given a table, which is not kept
        return []
    return next(iter(parts_of_blocks(scratch).values()), [])


def holds(node: Node, value: Any) -> bool:
    return isinstance(node.block, Constant) and np.array_equal(node.block.value, value)


def is_alike(node: Node, twin: Node) -> bool:
    if isinstance(node.block, Constant):
        return holds(twin, node.block.value)
    # Two states are never equal, however they are set.
    return type(node.block) is type(twin.block) and vars(node.block) == vars(twin.block)
