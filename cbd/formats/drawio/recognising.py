"""Which block of the course, if any, computes just what a primitive or a library block does."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cbd import blocks, course
from cbd.blocks import Block
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.formats.drawio import primitives
from cbd.formats.drawio.blocks import COLLECTORS
from cbd.formats.drawio.expressions import written

KINDS = {kind.lower(): kind for kind in course.KINDS}  # cbd.derivator is a Derivator too
RELATIONS = {"<": "LessThan", "<=": "LessThanOrEquals", "==": "Equals"}
MIRRORED = {">": "<", ">=": "<="}
FUNCTIONS = {
    "absolute": "Abs", "trunc": "Int", "power": "Power", "fmod": "Modulo", "minimum": "Min",
    "maximum": "Max",
}  # fmt: skip
ALWAYS_WRITTEN = ("value", "sequence", "string", "numberOfInputs", "numberOfOutputs")
WIRED = object()  # in place of a setting that is a signal


class Piece(NamedTuple):
    """A block to draw, with the nodes at its ports."""

    kind: str
    settings: dict[str, str | Node]  # a node, if the setting is wired to it
    inputs: dict[str, Node]
    outputs: dict[str, Node]
    before: Mapping[str, str] = {}  # the inputs that need a further block, and its kind


def from_primitive(node: Node) -> Piece:
    """The course's block for a primitive or, if there is none, one of ours such as cbd.Divide."""
    is_scalar = not any(x.shape for x in (node, *node.inputs))
    if type(node.block) in (blocks.Constant, blocks.Parameter):
        return course_piece(node, "Constant", [], value=node.block.compute())
    if is_scalar and (piece := scalar_piece(node)):
        return piece
    if type(node.block) is not primitives.drawable_class(node.block.kind):
        is_loop = isinstance(node.block, blocks.Loop | blocks.Result)
        reason = "repeats a diagram within a step" if is_loop else "is code, not data"
        raise DiagramError(f"{node} {reason}, so it cannot be drawn.", block=node.owner.path)
    settings: dict[str, Any] = primitives.settings_of(node.block)
    inputs = dict(zip(primitives.ports_of(node.block), node.inputs, strict=True))
    return Piece(primitives.PREFIX + node.block.kind, settings, inputs, {"OUT1": node})


def scalar_piece(node: Node) -> Piece | None:
    """Only a block that gives the same bits will do: a / b is not a times the inverse of b."""
    block = node.block
    inputs = node.inputs
    if type(block) is not primitives.drawable_class(block.kind):
        return None
    if len(inputs) > course.MOST_PORTS:
        return None
    match block:
        case blocks.Adder(signs="-"):
            return course_piece(node, "Negator", inputs)
        case blocks.Adder(signs=signs):
            before = {f"IN{i}": "NegatorBlock" for i, sign in enumerate(signs, 1) if sign == "-"}
            piece = course_piece(node, "Adder", inputs, numberOfInputs=len(inputs))
            return piece._replace(before=before)
        case blocks.Product():
            return course_piece(node, "Product", inputs, numberOfInputs=len(inputs))
        case blocks.Divide() if is_literal(inputs[0]) and inputs[0].block.value == 1:
            return course_piece(node, "Inverter", inputs[1:])
        case blocks.Compare(relation) if relation in RELATIONS:
            return course_piece(node, RELATIONS[relation], inputs)
        case blocks.Compare(relation) if relation in MIRRORED:
            return course_piece(node, RELATIONS[MIRRORED[relation]], inputs[::-1])
        case blocks.Math(function) if function in FUNCTIONS:
            return course_piece(node, FUNCTIONS[function], inputs)
        case blocks.Math(function) if function.replace("arc", "a") in course.GENERIC:
            name = function.replace("arc", "a")
            return course_piece(node, "Generic", inputs, block_operator=name)
        case blocks.Delay(period=None) if block.kind == "Delay":
            return course_piece(node, "Delay", inputs)
        case blocks.Integrator() if block.kind == "Integrator":
            return course_piece(node, "Integrator", inputs)
        case blocks.Time():
            return course_piece(node, "Time", inputs)
        case blocks.TimeStep():
            return course_piece(node, "DeltaT", inputs)
        case blocks.Wire() if block.kind == "Wire":
            return course_piece(node, "Split", inputs, numberOfOutputs=1)
    return None


def course_piece(node: Node, kind: str, sources: Sequence[Node], **settings: Any) -> Piece:
    ports = course.KINDS[kind].ports
    names = course.numbered("IN", kind, len(sources)) if ports == "IN*" else ports.split()
    texts: dict[str, str | Node] = {name: written(x) for name, x in settings.items()}
    return Piece(f"{kind}Block", texts, dict(zip(names, sources, strict=True)), {"OUT1": node})


def is_literal(node: Node) -> bool:
    return type(node.block) is blocks.Constant and not node.name


def from_group(group: Group, nodes: Sequence[Node]) -> Iterator[Piece]:
    """The course's blocks that a library block, made of `nodes`, is equal to.

    Its kind says what to try. But a user's block may have the same name, and any may have been
    edited, so each candidate is built and compared with it.
    """
    is_empty = all(type(node.block) is blocks.Wire for node in nodes)
    if group.kind.endswith(COLLECTORS) and is_empty and not group.outputs:
        yield Piece(group.kind, {}, group.inputs, {})
    kind = KINDS.get(group.kind.removesuffix("Block").lower())
    if kind is None:
        return
    for options in candidates(kind, group, nodes):
        try:
            model = template(kind, tuple(options.items()))
        except DiagramError:
            continue
        if (sources := matched(model, group, nodes)) is not None:
            outputs = dict(zip(model.outputs, group.outputs.values(), strict=True))
            yield piece_of(kind, options, sources, outputs)


def piece_of(
    kind: str, options: dict[str, Any], sources: dict[str, Node], outputs: dict[str, Node]
) -> Piece:
    """The options "old" and "ports" are no settings: the drawn ports tell them."""
    defaults = course.KINDS[kind].settings
    settings: dict[str, str | Node] = {}
    for name, value in options.items():
        if value is WIRED:
            settings[name] = sources.pop(name)
        elif name in ALWAYS_WRITTEN or (
            name not in ("old", "ports") and value != defaults.get(name)
        ):
            settings[name] = written(value)
    if kind == "Multiplexer" and options.get("old"):  # today's needs a select of just 0 or 1
        sources |= {"IN1": sources["IN2"], "IN2": sources["IN1"]}
        return Piece("MultiplexerBlock", settings, sources, outputs, {"select": "NotBlock"})
    return Piece("Clock" if kind == "Clock" else f"{kind}Block", settings, sources, outputs)


def candidates(kind: str, group: Group, nodes: Sequence[Node]) -> Iterator[dict[str, Any]]:
    """Arguments for `course.block`, of which one may have made the group."""
    ports, _, defaults = course.KINDS[kind]
    tried = {name: likely_values(name, x, group, nodes) for name, x in defaults.items()}
    if "IN*" in ports:
        tried["numberOfInputs"] = [len(group.inputs) + 1 - len(ports.split())]
    for values in product(*tried.values()):
        yield dict(zip(tried, values, strict=True))
    for owner, port in course.VARIANTS:
        if owner == kind and port in group.inputs | group.outputs:
            yield {"ports": (port,)}
    if kind in course.OLD:
        yield {"old": True}
    if kind == "Clamp":
        yield {"use_const": False}


def likely_values(setting: str, default: Any, group: Group, nodes: Sequence[Node]) -> list[Any]:
    """The values to try for one setting, going by what the group holds."""
    if setting in group.inputs:
        return [WIRED]
    match setting:
        case "block_operator":
            return list(course.GENERIC)
        case "string":
            return [x.block.message for x in nodes if isinstance(x.block, blocks.Check)] or [""]
        case "lev":
            return [logging.WARNING, logging.ERROR]
        case "logger":
            return [default]
        case "zero":
            return [True, False]
        case "numberOfOutputs":
            return [len(group.outputs)]
    values = [node.block.compute() for node in nodes if is_literal(node)][:8]
    if setting == "sequence":
        return [tuple(x.tolist()) for x in values if x.ndim == 1]
    return [default, *(float(x) for x in values if not x.ndim)]


@lru_cache(maxsize=256)
def template(kind: str, options: tuple[tuple[str, Any], ...]) -> Diagram:
    signal = Diagram().input("any")
    given: dict[str, Any] = {name: signal if x is WIRED else x for name, x in options}
    return course.block(kind, **given)


def matched(model: Diagram, group: Group, nodes: Sequence[Node]) -> dict[str, Node] | None:
    """The node at each of the model's inputs, if the group is the model block for block."""
    pairs = paired(model, group, nodes)
    if pairs is None:
        return None
    inside = set(nodes)
    left_out = inside - set(pairs.values())
    for node in left_out:
        is_nameless_or_port = not node.name or node in group.inputs.values()
        if type(node.block) is not blocks.Wire or not is_nameless_or_port:
            return None
    sources = {}
    for name, port in model.inputs.items():
        source = pairs.get(port) or group.inputs.get(name)
        if source is None:
            return None
        if source in inside and not is_literal(source) and source not in left_out:
            return None  # the group computes it, so it cannot be wired in
        sources[name] = source
    return sources


def paired(model: Diagram, group: Group, nodes: Sequence[Node]) -> dict[Node, Node] | None:
    """The group's node for each of the model's, found back from the outputs, if all are alike."""
    expected_checks = [node for node in model.nodes if node.block.checks]
    found_checks = [node for node in nodes if node.block.checks]
    if len(model.outputs) != len(group.outputs) or len(expected_checks) != len(found_checks):
        return None
    pending = [*zip(model.outputs.values(), group.outputs.values(), strict=True)]
    pending += zip(expected_checks, found_checks, strict=True)
    inside = set(nodes)
    pairs: dict[Node, Node] = {}
    while pending:
        expected, found = pending.pop()
        expected = model.driver_of(expected)
        found = entering(found, inside)
        if expected in pairs:
            if pairs[expected] is not found:
                return None
            continue
        pairs[expected] = found
        if found.shape != expected.shape:
            return None
        if not isinstance(expected.block, blocks.Input):
            if found not in inside or not is_same(expected.block, found.block):
                return None
            pending += zip(expected.inputs, found.inputs, strict=True)
    return pairs


def entering(node: Node, inside: set[Node]) -> Node:
    """What drives a node, through a block's own ports and no further."""
    for _ in inside:  # no path is longer, but for a ring of wires
        if node not in inside or type(node.block) is not blocks.Wire:
            break
        node = node.inputs[0]
    return node


def is_same(a: Block, b: Block) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, blocks.Constant):
        return bool(np.asarray(a.value).tobytes() == b.compute().tobytes())
    return primitives.settings_of(a) == primitives.settings_of(b)
