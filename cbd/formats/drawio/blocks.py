"""Diagrams for the parts that are not drawn: the course's blocks, sinks, and Python functions."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from cbd import course
from cbd.build.composites import takes_diagram
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.core.errors import DataError
from cbd.formats.drawio.classes import Part

COURSE = {f"{kind}Block": kind for kind in course.KINDS} | {"ABSBlock": "Abs"}


def is_collector(part: Part) -> bool:
    return part.kind.endswith("CollectorBlock")


def is_sink(part: Part) -> bool:
    return not part.outputs and (is_collector(part) or part.kind == "LoggingBlock")


def sink(part: Part) -> Diagram:
    d = Diagram(part.kind)
    d.is_block = True
    for port in part.inputs or ["IN1"]:
        d.input(port)
    return d


def from_course(part: Part, settings: Mapping[str, Any]) -> Diagram:
    is_switch = "select" in part.inputs and part.old and "numberOfInputs" not in settings
    old = {"old": is_switch or "delta_t" in part.inputs}
    d = course.block(COURSE[part.kind], **{**settings, **old})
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
