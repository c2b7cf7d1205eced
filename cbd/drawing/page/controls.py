"""The numbers that a page lets its user set: parameters, named constants and inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

from cbd.blocks import Given, Parameter
from cbd.core.node import Node
from cbd.drawing.content.groups import is_generated
from cbd.drawing.content.values import settings_of
from cbd.drawing.page.live import LiveRun
from cbd.drawing.page.signals import SignalTable
from cbd.drawing.symbols.marks import printable
from cbd.rewrite.constants import has_copied_constants

Control = dict[str, Any]


def controls(table: SignalTable) -> list[Control]:
    """What the page needs for each control. See `control`."""
    if table.live:
        return [*input_controls(table, table.live), *given_controls(table, table.live)]
    return list(locked_controls(table))


def control(table: SignalTable, path: str, nodes: Sequence[Node], positions: list[int]) -> Control:
    """`positions` says where each node's value is in the store.

    An input with a row for each step also has a `stride`, from one row to the next.
    """
    first = nodes[0]
    if first.name and path == first.path:  # a name may have a / of its own
        group = first.group.path
        name = first.name
    elif first.group.parent:
        group, _, name = path.rpartition("/")
    else:
        group = ""
        name = path
    return table.describe(name, nodes) | {
        "path": printable(path),
        "group": printable(group),
        "positions": positions,
        "stride": 0,
        "pixels": False,
        "weight": first.role == "weight",
        "isParameter": isinstance(first.block, Parameter),  # these are listed first
    }


def input_controls(table: SignalTable, live: LiveRun) -> Iterator[Control]:
    """Pixels for an input that is named in `pictures`, and a slider for one that never changes."""
    feeds = {path: x for path, x in live.top.feeds.items() if path in live.inputs and not x.order}
    pictured = set()
    for name, nodes in table.values.pictures.items():
        paths = [node.path for node in nodes]
        if feeds.keys() >= {*paths} and len({feeds[path].stride for path in paths}) == 1:
            pictured.update(paths)
            pattern = control(table, name, nodes, [feeds[path].position for path in paths])
            yield pattern | {"stride": feeds[paths[0]].stride, "pixels": True}
    for path, feed in feeds.items():
        if path not in pictured and (not feed.stride or live.top.clock["ticks"] == 1):
            yield control(table, path, [table.diagram.inputs[path]], [feed.position])


def given_controls(table: SignalTable, live: LiveRun) -> Iterator[Control]:
    """A slider for each parameter and named constant."""
    settable = Parameter if has_copied_constants(table.diagram) else Given
    for model in live.models:
        if not model.is_drawn:
            continue
        for node, name in settings_of(model.diagram).items():
            drawn = table.graph.nodes[model.first + node.number]
            if isinstance(drawn.block, settable) and not is_generated(drawn.group):
                assert isinstance(node.block, Given)
                yield control(table, model.prefix + name, [drawn], [live.position(node.block)])


def locked_controls(table: SignalTable) -> Iterator[Control]:
    """A replay shows the single numbers that it is sure of, and lets none be changed."""
    if table.values.trace is None:
        return
    for node, name in settings_of(table.graph).items():
        value = table.values.setting(node)
        if value is not None and not node.shape and not is_generated(node.group):
            yield control(table, name, [node], [table.store.add(value)])
