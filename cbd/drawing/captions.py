"""The words on an item: what it does, what its ports are, and how it is set."""

from collections.abc import Mapping
from typing import Any

from cbd.blocks import Array, Constant, Math, Product
from cbd.drawing.marks import TIMES, literal
from cbd.drawing.view import Item
from cbd.graph import Node

SYMBOLS = {
    "Delay": "z⁻¹", "Integrator": "1/s", "Divide": "÷", "MatMul": "A·B", "Transpose": "Aᵀ",
    "Time": "t", "Tick": "k", "TimeStep": "dt", "Concatenate": "join", "Select": "select",
    "Take": "take", "AddAt": "add at", "Solve": "solve", "Check": "check", "Loop": "loop",
}  # fmt: skip
PORTS = {
    "Compare": ("a", "b"),
    "Divide": (TIMES, "÷"),
    "Math": ("a", "b"),
    "MatMul": ("A", "B"),
    "Select": ("if", "then", "else"),
}


def caption(block: Any) -> str:
    match block.kind:
        case "Math":
            return str(block.function)
        case "Reduce":
            return str(block.operation)
        case "Compare":
            return f"a {block.relation} b"
        case "Slice":
            stop = block.stop if block.stop >= 0 else ""
            step = f":{block.step}" if block.step != 1 else ""
            return f"[{':, ' * block.axis}{block.start}:{stop}{step}]"
        case "Noise":
            return f"{block.distribution} noise"
        case "Result":
            return str(block.output)
        case "Function":
            return str(getattr(block.function, "__name__", "function"))
    return SYMBOLS.get(block.kind, str(block.kind))


def port_names(item: Item) -> list[str]:
    """A lone port needs no name, and nor does a block's main one."""
    if len(item.links) < 2:
        return [""] * len(item.links)
    if item.kind == "block" and item.block.kind in PORTS:
        return list(PORTS[item.block.kind])
    return ["" if link.port == "in" else link.port for link in item.links]


def written(node: Any) -> str:
    """A Constant or a Parameter, by its name or else its value."""
    return node.name or literal(node.block.value)


def footnote(item: Item, values: Mapping[Node, Array]) -> str:
    """The settings that the symbol does not show."""
    if item.group and item.group.kind in ("clip", "mod"):
        operands = [x for node in item.nodes if isinstance(node.block, Math) for x in node.inputs]
        limits = [x for x in operands if x and isinstance(x.block, Constant) and not x.name]
        return " … ".join(map(written, limits))
    if item.kind != "block":
        return item.group.kind if item.group and item.group.kind != item.name else ""
    block, setting = item.block, item.setting
    if isinstance(block, Product):
        return literal(values[setting]) if setting and setting.name and setting in values else ""
    notes = [f"initial {written(setting)}"] if setting else []
    if getattr(block, "period", None):
        notes.append(f"period {block.period:g}")
    if hasattr(block, "axis") and any(len(x.shape or ()) > 1 for x in item.nodes[0].inputs if x):
        notes.append(f"axis {block.axis}")
    if getattr(block, "at_zero", 1) != 1:
        notes.append(f"{block.at_zero:g} at 0")
    return ", ".join(notes)
