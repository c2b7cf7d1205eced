"""The numbers that a page lets its user set: parameters, named constants and inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

from cbd.blocks import Given, Parameter
from cbd.core.node import Node
from cbd.drawing.groups import is_generated
from cbd.drawing.live import Live
from cbd.drawing.marks import spelled
from cbd.drawing.source import Source
from cbd.drawing.values import settings_of
from cbd.rewrite.constants import has_copied_constants

Control = dict[str, Any]


def controls(source: Source) -> list[Control]:
    """Each has its nodes' `positions` in the store, and a `stride` if it has a row a step."""
    if source.live:
        return [*input_controls(source, source.live), *given_controls(source, source.live)]
    return list(locked_controls(source))


def control(source: Source, path: str, nodes: Sequence[Node], positions: list[int]) -> Control:
    first = nodes[0]
    group, _, name = path.rpartition("/") if first.group.parent else ("", "", path)
    if first.name and path == first.path:  # which may have a / of its own
        group, name = first.group.path, first.name
    return source.describe(name, nodes) | {
        "path": spelled(path),
        "group": spelled(group),
        "positions": positions,
        "stride": 0,
        "pixels": False,
        "weight": first.role == "weight",
        "isParameter": isinstance(first.block, Parameter),  # these are listed first
    }


def input_controls(source: Source, live: Live) -> Iterator[Control]:
    """Inputs that were asked for as pictures have pixels to click. Others must be held."""
    feeds = {path: x for path, x in live.top.feeds.items() if path in live.inputs and not x.order}
    pictured = set()
    for name, nodes in source.values.pictures.items():
        paths = [node.path for node in nodes]
        if feeds.keys() >= {*paths} and len({feeds[path].stride for path in paths}) == 1:
            pictured.update(paths)
            pattern = control(source, name, nodes, [feeds[path].position for path in paths])
            yield pattern | {"stride": feeds[paths[0]].stride, "pixels": True}
    for path, feed in feeds.items():
        if path not in pictured and (not feed.stride or live.top.clock["ticks"] == 1):
            yield control(source, path, [source.diagram.inputs[path]], [feed.position])


def given_controls(source: Source, live: Live) -> Iterator[Control]:
    settable = Parameter if has_copied_constants(source.diagram) else Given
    for model in live.models:
        for node, name in settings_of(model.diagram).items() if model.is_drawn else ():
            drawn = source.graph.nodes[model.first + node.number]
            if isinstance(drawn.block, settable) and not is_generated(drawn.group):
                assert isinstance(node.block, Given)
                yield control(source, model.prefix + name, [drawn], [live.position(node.block)])


def locked_controls(source: Source) -> Iterator[Control]:
    """A replay shows the single numbers that it is sure of, and lets none be changed."""
    if source.values.trace is None:
        return
    for node, name in settings_of(source.graph).items():
        value = source.values.setting(node)
        if value is not None and not node.shape and not is_generated(node.group):
            yield control(source, name, [node], [source.store.add(value)])
