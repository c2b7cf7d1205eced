"""The words on an item: what it does, what its ports are, and how it is set."""

from typing import Any

import numpy as np

from cbd.blocks import Check, Constant, Event, Math, Product, State
from cbd.core.node import Group, Node
from cbd.drawing.folding import lineage, title
from cbd.drawing.marks import TIMES, literal, number
from cbd.drawing.standard import CAPTIONS, CURVES, SOURCES, fraction
from cbd.drawing.values import Values
from cbd.drawing.view import Item
from cbd.drawing.wiring import Wiring

SYMBOLS = {
    "Delay": "z⁻¹", "Integrator": "1/s", "Divide": "÷", "MatMul": "A·B", "Transpose": "Aᵀ",
    "Time": "t", "Tick": "k", "TimeStep": "dt", "Span": "h", "OnTick": "on a tick",
    "Concatenate": "join", "AddAt": "add at", "Finite": "is finite", "absolute": "|u|",
    "minimum": "min", "maximum": "max", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠",
}  # fmt: skip
NAMES = {"Adder": "sum", "Divide": "quotient", "MatMul": "matrix product", "Compare": "comparison"}
PORTS = {
    "Compare": ("a", "b"),
    "Divide": (TIMES, "÷"),
    "Math": ("a", "b"),
    "MatMul": ("A", "B"),
    "Select": ("if", "then", "else"),
}
CROSSINGS = {1: "rises past 0", -1: "falls past 0", 0: "crosses 0"}


def caption(item: Item) -> str:
    if item.kind == "box":
        return CAPTIONS.get(item.group.kind, item.name) if item.group else item.name
    block, operand = item.block, item.setting and written(item.setting)
    match block.kind:
        case "Product" if len(item.nodes[0].inputs) > len(item.links):
            return "u²"
        case "Divide" if operand:
            return f"÷ {operand}"
        case "Math":
            function = SYMBOLS.get(block.function, block.function)
            return f"{function}(u, {operand})" if operand else str(function)
        case "Reduce":
            return str(block.operation)
        case "Compare":
            relation = SYMBOLS.get(block.relation, block.relation)
            return f"{relation} {operand}" if operand else f"a {relation} b"
        case "Slice":
            stop = block.stop if block.stop >= 0 else ""
            step = f":{block.step}" if block.step != 1 else ""
            return f"[{':, ' * block.axis}{block.start}:{stop}{step}]"
        case "Noise":
            return f"{block.distribution} noise"
        case "Event":
            return CROSSINGS[block.direction]
        case "Function":
            return str(getattr(block.function, "__name__", "function"))
    return SYMBOLS.get(block.kind, str(block.kind).lower())


def port_names(item: Item) -> list[str]:
    """A block's main port needs no name, and nor does a lone one, unless it sets a source."""
    if len(item.links) < 2 and not (item.group and item.group.kind in SOURCES):
        return [""] * len(item.links)
    if item.kind == "block" and isinstance(item.block, Event):
        return ["", *("set", "to") * item.block.resets]
    if item.kind == "block" and getattr(item.block, "function", "") in ("minimum", "maximum"):
        return ["", ""]
    if item.kind == "block" and item.block.kind in PORTS:
        return list(PORTS[item.block.kind])
    return ["" if link.port == "in" else link.port for link in item.links]


def written(node: Any) -> str:
    """A Constant or a Parameter, by its name or else its value."""
    return node.name or literal(node.block.value)


def footnotes(item: Item, values: Values) -> list[str]:
    """The settings that the symbol does not show, line by line."""
    if item.kind != "block":
        return box_footnotes(item, item.group) if item.group else []
    block, setting = item.block, item.setting
    if isinstance(block, Product):
        value = values.setting(setting) if setting and setting.name else None
        return [] if value is None else [literal(value)]
    if isinstance(block, Check):
        return [block.message]
    notes = (
        [initial(item.nodes[0], setting, values)] if setting and isinstance(block, State) else []
    )
    if getattr(block, "period", None):
        notes.append(f"period {block.period:g}")
    if hasattr(block, "axis") and any(len(x.shape or ()) > 1 for x in item.nodes[0].inputs if x):
        notes.append(f"axis {block.axis}")
    if getattr(block, "at_zero", 1) != 1:
        notes.append(f"{block.at_zero:g} at 0")
    if getattr(block, "ends", False):
        notes.append("ends the run")
    return [", ".join(notes + ["sample"] * (block.kind == "Sample"))]


def initial(state: Node, setting: Node, values: Values) -> str:
    """The diagram's initial value, unless the run is seen to have been given another."""
    first = values.first(state)
    own = setting.block.value if isinstance(setting.block, Constant) else None
    if first is None or own is None or np.allclose(first, own, rtol=0, atol=0, equal_nan=True):
        return f"initial {written(setting)}"
    return f"initial {literal(first)} in this run"


def box_footnotes(item: Item, group: Group) -> list[str]:
    """Whichever of its name and its kind is not written in it, and then its settings."""
    kind, formula = group.kind, operands(item, group.kind)
    if kind in CURVES or kind in CAPTIONS:
        name = item.name if item.name != kind else ""
        name = name or kind.replace("_", " ") * (kind in CURVES and not formula)
    else:
        name = "" if item.name.startswith(kind) else kind
    settings = [
        f"{key} = {x if isinstance(x, bool) else number(float(x))}"
        for key, x in group.settings.items()
        if not fraction(group, item.nodes)  # which says it all
    ]
    lines = [", ".join(settings[i : i + 2]) for i in range(0, len(settings), 2)]
    return [name, *([formula] if formula else lines)]


def operands(item: Item, kind: str) -> str:
    """A limiter's limits or a remainder's operands, if any is a literal."""

    def shown(x: Node | None, otherwise: str) -> str:
        return written(x) if x and isinstance(x.block, Constant) and not x.name else otherwise

    match kind, [node.inputs for node in item.nodes if isinstance(node.block, Math)]:
        case "clip" | "saturation" | "dead_zone", [[low, _], [high, _]]:
            words = f"{shown(low, 'low')} … {shown(high, 'high')}"
        case "mod", [[a, b]]:
            words = f"{shown(a, 'u')} mod {shown(b, 'u')}"
        case _:
            words = ""
    return "" if words in ("low … high", "u mod u") else words


def kind_name(node: Node) -> str:
    block = node.block
    known = block.function if isinstance(block, Math) else getattr(block, "operation", "")
    return str(known or NAMES.get(block.kind, block.kind.lower().replace("limit", " limit")))


def signal_name(wiring: Wiring, node: Node) -> str:
    """A signal, away from its wire: by its name, or else by where it comes from."""
    groups, names = lineage(node.group)[1:], wiring.names.get(node)
    if node in wiring.output_names:
        return wiring.output_names[node]
    if not names and any(wiring.start(x) is node for x in node.group.outputs.values()):
        return "/".join(map(title, groups))
    return "/".join([*map(title, groups), names[0] if names else kind_name(node)])
