"""The words on an item: what it does, what its ports are, and how it is set."""

import re

import numpy as np

from cbd.blocks import Block, Constant, Given, Parameter
from cbd.blocks.arithmetic import Binary
from cbd.core.node import Group, Node
from cbd.drawing.groups import given_name, lineage, title
from cbd.drawing.icons import formula, fraction, icon_named, setting_text
from cbd.drawing.marks import LONGEST, literal
from cbd.drawing.values import Values
from cbd.drawing.view import Item
from cbd.drawing.wiring import Wiring, is_product


def caption(item: Item) -> list[str]:
    """What is written in an item's box: a line, none beside a curve, or a fraction's two."""
    icon = icon_named(item.icon)
    if item.face and (lines := fraction(icon, item.face.settings)):
        return lines
    if icon.curve:
        return []
    if item.kind == "box":
        return [icon.caption or item.name]
    if is_product(item.nodes[0]) and len(item.links) == 1:
        return ["u²"]
    if item.setting and isinstance(item.block, Binary):
        return [item.block.symbol_with(written(item.setting))]
    return [icon.caption or symbol_of(item.block)]


def symbol_of(block: Block) -> str:
    """Its symbol, or else its kind in words: "hard limit" for a HardLimit."""
    return block.symbol or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", block.kind).lower()


def port_labels(block: Block) -> dict[str, str]:
    """What is written at each port of a primitive. Its main port needs no name."""
    names = {port: "" if port == "in" else port for port in block.ports}
    return names | dict(zip(block.ports, block.port_labels, strict=False))


def port_names(item: Item) -> list[str]:
    """For each link. A lone port needs no name, unless it sets a source."""
    if len(item.links) < 2 and not icon_named(item.icon).is_source:
        return [""] * len(item.links)
    labels = port_labels(item.block) if item.kind == "block" else {"in": ""}
    return [labels.get(link.port, link.port) for link in item.links]


def written(node: Node) -> str:
    """A Constant or a Parameter, by its name or else its value."""
    if isinstance(node.block, Given) and not node.name:
        return literal(node.block.value)
    return node.label


def with_value(node: Node, values: Values) -> str:
    """As it is written, and with its value if that is only a name."""
    value = values.setting(node) if isinstance(node.block, Parameter) else None
    return written(node) if value is None else f"{node.label} = {literal(value)}"


def footnotes(item: Item, values: Values) -> list[str]:
    """What the symbol does not show, line by line."""
    if item.group and item.face:
        return [box_name(item.group, item.face), *setting_lines(item.face)]
    if item.kind != "block":
        return []
    [node] = item.nodes
    notes = []
    if item.setting and not node.block.feedthrough:
        notes.append(initial(node, item.setting, values))
    elif item.setting and item.setting.name and is_product(node):
        factor = values.setting(item.setting)
        if factor is not None:
            notes.append(literal(factor))
    notes += block_notes(node)
    lines = [", ".join(notes)]
    if item.wrapper and not given_name(item.wrapper):  # a given name is on its wire
        lines.insert(0, item.wrapper.kind)
    return lines


def block_notes(node: Node) -> list[str]:
    """Those that the block declares, and its axis if its inputs have more than one."""
    notes = list(node.block.notes)
    axis = getattr(node.block, "axis", None)
    if axis is not None and any(len(x.shape or ()) > 1 for x in node.inputs if x):
        notes.append(f"axis {axis}")
    return notes


def initial(state: Node, setting: Node, values: Values) -> str:
    """The diagram's initial value, unless the run is seen to have been given another."""
    first = values.first(state)
    own = setting.block.value if isinstance(setting.block, Constant) else None
    if first is None or own is None or np.allclose(first, own, rtol=0, atol=0, equal_nan=True):
        is_zero = own is not None and not setting.name and not np.any(own)
        return "initial 0" if is_zero else f"initial {written(setting)}"
    return f"initial {literal(first)} in this run"


def box_name(group: Group, face: Group) -> str:
    """Whichever of a box's name and its kind is not written in it."""
    icon = icon_named(face.icon)
    if not (icon.curve or icon.caption):
        return "" if title(group).startswith(group.kind) else group.kind
    if icon.caption or formula(icon, face.settings):
        return given_name(group)
    return given_name(group) or group.kind.replace("_", " ")


def setting_lines(group: Group) -> list[str]:
    """A block's settings, two to a line, unless its icon has a way of its own to show them."""
    icon = icon_named(group.icon)
    if fraction(icon, group.settings):
        period = group.settings.get("period")
        return [] if period is None else [f"period = {setting_text(period)}"]
    if words := formula(icon, group.settings):
        return [words]
    settings = [f"{name} = {setting_text(value)}" for name, value in group.settings.items()]
    lines: list[str] = []
    for first in range(0, len(settings), 2):
        pair = settings[first : first + 2]
        line = ", ".join(pair)
        lines += [line] if len(line) <= LONGEST else pair
    return lines


def signal_name(wiring: Wiring, node: Node) -> str:
    """A signal, away from its wire: by its name, or else by where it comes from."""
    if node in wiring.output_names:
        return wiring.output_names[node]
    if names := wiring.names_of(node):
        return "/".join([*titles(wiring.group_of(node)), names[0]])
    if any(wiring.start(x) is node for x in node.group.outputs.values()):
        return "/".join(titles(node.group))
    return "/".join([*titles(node.group), symbol_of(node.block)])


def titles(group: Group) -> list[str]:
    return [title(outer) for outer in lineage(group)[1:]]
