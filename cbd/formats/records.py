"""A diagram as plain dicts and lists, and back. Reading one never runs code."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite
from typing import Any, TypeAlias

from cbd import blocks
from cbd.blocks import Array, Block, Function, Loop, Result
from cbd.compose import require_loopable
from cbd.diagram import Diagram
from cbd.errors import DataError, DiagramError
from cbd.graph import Node
from cbd.signals import Signal

Record: TypeAlias = dict[str, Any]
ABSTRACT = {
    "Array",
    "Block",
    "Clock",
    "Elementwise",
    "Given",
    "Shape",
    "Source",
    "State",
    "Verdict",
}
KINDS = {
    name: getattr(blocks, name) for name in set(blocks.__all__) - ABSTRACT - {"Function", "Guard"}
}
COMMON = ("id", "block", "name", "group", "role", "inputs")
DEEPEST_LOOP = 8
LARGEST = {"limit": 2**53, "count": 10**6, "resets": 10**5}


def to_record(d: Diagram, put_array: Callable[[Array], Any]) -> Record:
    groups = [
        without_blanks(
            name=group.name,
            group=group.parent and group.parent.path,
            kind=group.kind,
            inputs=paths(group.inputs),
            outputs=paths(group.outputs),
        )
        for group in d.groups.values()
    ]
    nodes = [
        without_blanks(
            id=None if node.name else node.label,
            name=node.name,
            group=node.group.path,
            block=node.block.kind,
            role=node.role,
            inputs=[source and source.path for source in node.inputs],
        )
        | settings(node, put_array)
        for node in d.nodes
    ]
    return {
        "name": d.name,
        "method": d.method,
        "groups": groups,
        "blocks": nodes,
        "outputs": paths(d.outputs),
    }


def without_blanks(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value}


def paths(nodes: dict[str, Node]) -> dict[str, str]:
    return {name: node.path for name, node in nodes.items()}


def settings(node: Node, put_array: Callable[[Array], Any]) -> Record:
    block: Any = node.block
    if block.kind not in KINDS or type(block) is not KINDS[block.kind]:
        what = "calls Python" if isinstance(block, Function) else "is defined in Python"
        raise DiagramError(f"{node} {what}, so it cannot be saved in a data file.")
    result = {}
    for field in dataclasses.fields(block):
        value = getattr(block, field.name)
        if field.name == "value":
            value = put_array(value)
        elif field.name == "body":
            value = to_record(value, put_array)
        if value is not None:
            result[field.name] = value
    return result


def from_record(record: Any, get_array: Callable[[Any], Any], file: str, depth: int = 0) -> Diagram:
    with blaming(file, "the diagram"):
        d = Diagram(text(record["name"]), record.get("method", "auto"))
        if depth > DEEPEST_LOOP:
            raise ValueError(f"loops are nested more than {DEEPEST_LOOP} deep")
        boxes = record.get("groups", [])
        groups = {"": d.root}
        for box in boxes:
            group = d.new_group(
                box["name"], groups[box.get("group", "")], text(box.get("kind", ""))
            )
            groups[group.path] = group
        nodes: dict[str, Node] = {}
        for number, entry in enumerate(record["blocks"], 1):
            with blaming(file, f"block {number}"), d.inside(groups[entry.get("group", "")]):
                path = d.scope.prefix + (entry.get("name") or entry["id"])
                if path in nodes:
                    raise ValueError(f'"{path}" is there twice')
                block = rebuilt(entry, get_array, file, depth)
                earlier = [nodes.get(source) for source in entry.get("inputs", [])]
                node = nodes[path] = d.place(block, earlier, entry.get("name"))
                node.role, node.origin = text(entry.get("role", "")), (file, number)
        for (path, node), entry in zip(nodes.items(), record["blocks"], strict=True):
            with blaming(file, f'block "{path}"'):
                for port, source in enumerate(entry.get("inputs", [])):
                    if source is not None and node.inputs[port] is None:
                        d.wire(nodes[source], node, port)
                if isinstance(node.block, Result):
                    output = node.inputs[0].block.body.outputs[node.block.output]
                    if output.shape != node.shape:
                        raise ValueError("its size is not that of the loop's output")
        for group, box in zip(d.groups.values(), boxes, strict=True):
            group.inputs = {port: nodes[path] for port, path in box.get("inputs", {}).items()}
            group.outputs = {port: nodes[path] for port, path in box.get("outputs", {}).items()}
        for name, path in record.get("outputs", {}).items():
            d.output(name, Signal(d, nodes[path]))
        return d


def rebuilt(entry: Record, get_array: Callable[[Any], Any], file: str, depth: int) -> Block:
    if entry["block"] not in KINDS:
        raise ValueError(f"there is no block called {entry['block']!r}")
    fields = {}
    for key, value in entry.items():
        if key == "value":
            fields[key] = get_array(value)
        elif key == "body":
            fields[key] = from_record(value, get_array, file, depth + 1)
        elif key not in COMMON:
            fields[key] = checked(key, value)
    block: Block = KINDS[entry["block"]](**fields)
    if isinstance(block, Loop):
        require_loopable(block)
    return block


def checked(key: str, value: Any) -> Any:
    """Settings end up in generated code, so each must be just what its block expects."""
    if key in ("size", "axes"):
        return tuple(checked("axis", item) for item in (value if type(value) is list else [value]))
    if (
        key in ("count", "axis", "start", "stop", "step", "limit", "direction", "resets")
        and type(value) is int
    ):
        return value if abs(value) < LARGEST.get(key, 2**31) else checked("", value)
    if (
        key in ("at_zero", "tolerance", "period")
        and type(value) in (int, float)
        and isfinite(value)
    ):
        return value
    if (key in TEXTS and type(value) is str) or (key == "ends" and type(value) is bool):
        return value
    raise ValueError(f"{key} cannot be {value!r:.40}")


TEXTS = {"signs", "relation", "function", "operation", "distribution", "message", "output", "until"}


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text, not {value!r:.40}")
    return value


@contextmanager
def blaming(file: str, place: str) -> Iterator[None]:
    """Whatever is wrong in a record shows as a missing key or as a value of the wrong kind."""
    try:
        yield
    except DataError:
        raise
    except KeyError as error:
        raise DataError(f"{file}, {place}: {error} is missing.") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise DataError(f"{file}, {place}: {str(error).rstrip('.')}.") from None


def require_version(index: Any, name: str, version: int, file: str) -> None:
    if not isinstance(index, dict) or index.get("format") != name:
        raise DataError(f"{file} is not a {name}.")
    if index["version"] > version:
        raise DataError(
            f"{file} has format version {index['version']}, and this release reads up to "
            f"{version}. Upgrade causal-blocks."
        )
