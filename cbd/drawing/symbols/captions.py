"""The words on an item: what it does, what its ports are, and how it is set."""

import re

import numpy as np

from cbd.blocks import Block, Constant, Given, Parameter, Transpose
from cbd.blocks.arithmetic import Binary
from cbd.core.node import Group, Node
from cbd.drawing.content.groups import given_name, lineage, title
from cbd.drawing.content.values import Values
from cbd.drawing.content.view import Item
from cbd.drawing.content.wiring import Wiring, is_product
from cbd.drawing.symbols.icons import formula, fraction, icon_named, setting_text
from cbd.drawing.symbols.marks import LONGEST, literal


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
    """The label at each of an item's inputs. A lone input has none, except on a source."""
    if len(item.links) < 2 and not icon_named(item.icon).is_source:
        return [""] * len(item.links)
    labels = port_labels(item.block) if item.kind == "block" else {"in": ""}
    return [labels.get(link.port, link.port) for link in item.links]


def output_names(item: Item) -> list[str]:
    """The label at each of an item's outputs. A lone output has none."""
    if len(item.nets) == 1:
        return [""]
    labels = icon_named(item.icon).outputs
    return [labels.get(net.port, net.port) for net in item.nets]


def written(node: Node) -> str:
    """A Constant or a Parameter as text: its name or, if it has none, its value."""
    if isinstance(node.block, Given) and not node.name:
        return literal(node.block.value)
    return node.label


def with_value(node: Node, values: Values) -> str:
    """As `written`, but a Parameter has its value too: "rate = 0.25"."""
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
        notes.append(initial_note(node, item.setting, values))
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
    """The notes that a block declares, and its axes where they are not obvious."""
    notes = list(node.block.notes)
    axis = getattr(node.block, "axis", None)
    if axis is not None and any(len(x.shape or ()) > 1 for x in node.inputs if x):
        notes.append(f"axis {axis}")
    if isinstance(node.block, Transpose) and node.block.axes != (1, 0):
        notes.append(f"axes {node.block.axes}")
    return notes


def initial_note(state: Node, setting: Node, values: Values) -> str:
    """The note on a state's initial value. If the run was given another, it says that one."""
    if not isinstance(setting.block, Constant):
        return f"initial {written(setting)}"
    own = setting.block.value
    actual = values.initial(state)
    if actual is not None and not np.allclose(actual, own, rtol=0, atol=0, equal_nan=True):
        return f"initial {literal(actual)} in this run"
    if not setting.name and not np.any(own):
        return "initial 0"
    return f"initial {written(setting)}"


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
    """What a legend calls a signal: its name or, if it has none, where it comes from."""
    if node in wiring.output_names:
        return wiring.output_names[node]
    if names := wiring.names_of(node):
        return "/".join([*titles(wiring.group_of(node)), names[0]])
    if any(wiring.start(x) is node for x in node.group.outputs.values()):
        return "/".join(titles(node.group))
    return "/".join([*titles(node.group), symbol_of(node.block)])


def titles(group: Group) -> list[str]:
    return [title(outer) for outer in lineage(group)[1:]]
