"""A diagram as plain dicts and lists, and back. Reading one never runs code."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isfinite, prod
from typing import Any, TypeAlias

from cbd import blocks
from cbd.blocks import Array, Block, Function, Loop, Result
from cbd.blocks.shapes import as_shape
from cbd.build.composites import require_loopable
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.errors import DataError, DiagramError, choices
from cbd.core.node import Group, Node, Origin

Record: TypeAlias = dict[str, Any]
BASES = {"Array", "Block", "Clock", "Elementwise", "Given", "Shape", "Source", "State", "Verdict"}
HOLD_CODE = {"Function", "Guard"}
KINDS = {name: getattr(blocks, name) for name in set(blocks.__all__) - BASES - HOLD_CODE}
COMMON = ("id", "block", "name", "group", "role", "inputs")
HEADING = ("format", "version", "name", "method", "groups", "blocks", "outputs")
WHOLE = {"count", "axis", "start", "stop", "step", "limit", "direction", "resets"}
REAL = {"at_zero", "tolerance", "period"}
TEXTS = {"signs", "relation", "function", "operation", "distribution", "message", "output", "until"}
DEEPEST_LOOP, DEEPEST_GROUP = 8, 100
MOST_PORTS, MOST_ROUNDS, MOST_NUMBERS = 10**4, 10**9, 250 * 10**6
MOST_FAULTS = 100  # that are listed


def to_record(d: Diagram, put_array: Callable[[Array], Any]) -> Record:
    require_limits(d)
    groups = [
        without_blanks(
            name=group.name,
            group=group.parent and group.parent.path,
            kind=group.kind,
            inputs=paths(group.inputs),
            outputs=paths(group.outputs),
            settings={name: f"{value:.12g}" for name, value in group.settings.items()},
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


def require_limits(d: Diagram) -> None:
    """A few bytes must not ask for hours or gigabytes. What could not be read is not written."""
    depths = {d.root: 0}
    for group in d.groups.values():
        depths[group] = depths[group.parent or d.root] + 1
    sizes = {node: prod(node.shape or ()) for node in d.nodes}
    stored = sum(n for node, n in sizes.items() if isinstance(node.block, blocks.Given))
    for amount, limit, what in [
        (max(depths.values()), DEEPEST_GROUP, "levels of groups"),
        (max((len(node.inputs) for node in d.nodes), default=0), MOST_PORTS, "inputs to a block"),
        (rounds(d), MOST_ROUNDS, "rounds of a loop in a step"),
        (sum(sizes.values()), MOST_NUMBERS + 20 * stored, "numbers on its wires"),
    ]:
        if amount > limit:
            raise DiagramError(f'"{d.name}" has {amount:,} {what}; a file may have {limit:,}.')


def require_depth(depth: int) -> None:
    if depth > DEEPEST_LOOP:
        raise DiagramError(f"in a file, loops nest at most {DEEPEST_LOOP} deep.")


def rounds(d: Diagram, depth: int = 0) -> int:
    require_depth(depth)
    loops = [node.block for node in d.nodes if isinstance(node.block, Loop)]
    return max((loop.limit * rounds(loop.body, depth + 1) for loop in loops), default=1)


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
        require_keys(record, HEADING)
        require_depth(depth)
        boxes = record.get("groups", [])
        for box in boxes:
            require_keys(box, ("name", "group", "kind", "inputs", "outputs", "settings"))
            d.new_group(box["name"], group_of(d, box), text(box.get("kind", "")))
        nodes = place_blocks(d, record["blocks"], get_array, file, depth)
        for group, box in zip(d.groups.values(), boxes, strict=True):
            group.inputs = {port: nodes[path] for port, path in box.get("inputs", {}).items()}
            group.outputs = {port: nodes[path] for port, path in box.get("outputs", {}).items()}
            group.settings = {name: float(x) for name, x in box.get("settings", {}).items()}
        for name, path in record.get("outputs", {}).items():
            d.output(name, Signal(d, nodes[path]))
        require_limits(d)
        return d


def place_blocks(
    d: Diagram, entries: list[Record], get_array: Callable[[Any], Any], file: str, depth: int
) -> dict[str, Node]:
    """Place each block and then close the loops, going on past a fault so as to list them all."""
    nodes: dict[str, Node] = {}
    sources: dict[str, list[Any]] = {}  # of the faulty blocks too
    faults: list[str] = []
    for number, entry in enumerate(entries, 1):
        with listing(faults), blaming(file, f"block {number}"), d.inside(group_of(d, entry)):
            path = d.scope.prefix + text(entry.get("name") or entry["id"])
            if path in sources:
                raise ValueError(f'"{path}" is there twice')
            sources[path] = entry.get("inputs", [])
            block = rebuilt(entry, get_array, file, depth)
            with d.coming_from(Origin(file, number)):
                nodes[path] = d.place(block, [*map(nodes.get, sources[path])], entry.get("name"))
            d.set_role([nodes[path]], text(entry.get("role", "")))
    for path, node in nodes.items():
        for port, source in enumerate(sources[path]):
            with listing(faults), blaming(file, f'block "{path}"'):
                if source is not None and source not in sources:
                    raise ValueError(f'its input "{source}" is not a block of the diagram')
                if source in nodes and node.inputs[port] is None:
                    d.wire(nodes[source], node, port)
    if faults:
        raise DataError("\n".join(faults))
    for path, node in nodes.items():
        if isinstance(node.block, Result):
            loop = node.inputs[0] and node.inputs[0].block
            output = loop.body.outputs.get(node.block.output) if isinstance(loop, Loop) else None
            if output is None or output.shape != node.shape:
                raise ValueError(f'"{path}" must read a Loop with an output of that name and size')
    return nodes


def group_of(d: Diagram, entry: Record) -> Group:
    return d.groups[entry["group"]] if entry.get("group") else d.root


def require_keys(record: Record, known: tuple[str, ...]) -> None:
    for key in record:
        if key not in known:
            raise ValueError(f'"{key}" has no meaning here.{choices(key, known)}')


def rebuilt(entry: Record, get_array: Callable[[Any], Any], file: str, depth: int) -> Block:
    if entry["block"] not in KINDS:
        raise ValueError(f"there is no block called {entry['block']!r}")
    kind, inputs = KINDS[entry["block"]], entry.get("inputs", [])
    require_keys(entry, (*COMMON, *(field.name for field in dataclasses.fields(kind))))
    if type(inputs) is not list or len(inputs) > MOST_PORTS:
        raise ValueError(f"its inputs must be a list of at most {MOST_PORTS:,} paths")
    if kind in (blocks.Input, blocks.Parameter, blocks.Noise) and not entry.get("name"):
        raise ValueError("it needs a name")
    fields = {}
    for key, value in entry.items():
        if key == "value":
            fields[key] = get_array(value)
        elif key == "body":
            fields[key] = from_record(value, get_array, file, depth + 1)
        elif key not in COMMON:
            fields[key] = checked(key, value)
    asked = [fields.get("count", 0), fields.get("resets", 0), len(fields.get("signs", ""))]
    if not all(0 <= number <= len(inputs) for number in asked):
        raise ValueError(f"its settings do not fit the {len(inputs)} inputs that are listed")
    block: Block = kind(**fields)
    if isinstance(block, Loop):
        require_loopable(block)
    return block


def checked(key: str, value: Any) -> Any:
    """Settings end up in generated code, so each must be just what its block expects."""
    if key in ("size", "axes"):
        items = [checked("axis", item) for item in (value if type(value) is list else [value])]
        return as_shape(items) if key == "size" else tuple(items)
    if (
        (key in WHOLE and type(value) is int and abs(value) < 2**31)
        or (key in REAL and type(value) in (int, float) and isfinite(value))
        or (key in TEXTS and type(value) is str)
        or (key == "ends" and type(value) is bool)
    ):
        return value
    raise ValueError(f"{key} cannot be {value!r:.40}")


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
        reason = str(error)
        raise DataError(f"{file}, {place}: {reason}{'.' * (reason[-1:] not in '.?')}") from None


@contextmanager
def listing(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        faults.append(str(error))
        if len(faults) >= MOST_FAULTS:
            raise DataError("\n".join([*faults, "There may be more faults."])) from None


def require_version(index: Any, name: str, version: int, file: str) -> None:
    if not isinstance(index, dict) or index.get("format") != name:
        raise DataError(f"{file} is not a {name}.")
    if type(index["version"]) is not int:
        raise ValueError("its version must be a whole number")
    if index["version"] > version:
        raise DataError(
            f"{file} has format version {index['version']}, and this release reads up to "
            f"{version}. Upgrade causal-blocks."
        )
