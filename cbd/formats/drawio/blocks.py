"""Diagrams for the parts that are not drawn: the course's blocks, sinks, and Python functions."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from cbd import course
from cbd.build.composites import takes_diagram
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.errors import DataError
from cbd.core.node import Node
from cbd.formats.drawio.classes import Part

COURSE = {f"{kind}Block": kind for kind in course.KINDS} | {"ABSBlock": "Abs", "Clock": "Clock"}
COLLECTORS = ("CollectorBlock", "PlotBlock")  # how their names end
WORDS = ("string", "lev", "logger")  # the settings of Logging, which may be text with no quotes


def is_collector(part: Part) -> bool:
    return part.kind.endswith(COLLECTORS) and not part.outputs


def recorded(d: Diagram) -> dict[str, Node]:
    """What the Scopes and the collectors see, under their names. The top class's come first."""
    seen: dict[str, Node] = {}
    for group in sorted(d.groups.values(), key=lambda group: group.depth):
        ports: dict[str, Node] = {}
        if group.is_block and group.kind == "ScopeBlock":
            ports = group.outputs
        elif group.kind.endswith(COLLECTORS) and group.is_block and not group.outputs:
            ports = group.inputs
        seen |= sink_outputs(group.path, ports)
    return seen


def sink_outputs(path: str, ports: Mapping[str, Node]) -> dict[str, Node]:
    """A sink's signal is named after it. If it has several, they are "xy.X" and so on."""
    if len(ports) == 1:
        return {path: next(iter(ports.values()))}
    return {f"{path}.{port}": node for port, node in ports.items()}


def collector(part: Part) -> Diagram:
    d = Diagram(part.kind)
    d.is_block = True
    for port in part.inputs or ["IN1"]:
        d.input(port)
    return d


def from_course(part: Part, settings: dict[str, Any]) -> Diagram:
    """One of the course's blocks. Its drawn ports say which year's version it is."""
    kind = COURSE[part.kind]
    is_old_multiplexer = "select" in part.inputs and part.old and not settings
    ports = [port for port in part.inputs | part.outputs if (kind, port) in course.VARIANTS]
    year: dict[str, Any] = {"old": is_old_multiplexer or "delta_t" in part.inputs, "ports": ports}
    if clashes := sorted(year.keys() & settings.keys()):
        raise DataError(f'{kind} has no setting "{clashes[0]}".')
    d = course.block(kind, **settings | year)
    d.name = part.kind
    return d


def from_function(part: Part, settings: Mapping[str, Any], function: Callable[..., Any]) -> Diagram:
    """IN1, IN2, ... are its first arguments. Other ports, and the settings, are keywords."""
    d = Diagram(part.kind)
    d.is_block = True
    named = {port: d.input(port) for port in part.inputs}
    named |= {key: d.input(key) if isinstance(x, Signal) else x for key, x in settings.items()}
    first: list[Any] = []
    while (port := f"IN{len(first) + 1}") in named:
        first.append(named.pop(port))
    if takes_diagram(signature(function)):
        first.insert(0, d)
    try:
        signature(function).bind(*first, **named)
    except TypeError as error:
        raise DataError(f"its ports and settings do not fit its function: {error}.") from None
    result = function(*first, **named)
    if not isinstance(result, dict):
        if len(part.outputs) > 1:
            raise DataError("it has several outputs, so its function must return a dict of them.")
        result = dict.fromkeys(part.outputs, result)
    for port, signal in result.items():
        d.output(port, signal)
    return d
