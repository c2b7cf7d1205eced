"""Writes the page: a drawing for each box, the run's numbers and code, and the files in static/."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby, islice
from string import Template
from typing import Any, NamedTuple

from cbd.blocks import Delay, Given, Input
from cbd.core.node import Node
from cbd.core.schedule import needed_in_step, sort
from cbd.drawing import rendering
from cbd.drawing.content.folding import Folding
from cbd.drawing.content.view import Item, Net, name_range
from cbd.drawing.content.wiring import Wiring
from cbd.drawing.layout.fitting import fitted
from cbd.drawing.layout.placement import Layout
from cbd.drawing.page.controls import controls
from cbd.drawing.page.lessons import Lesson, plane_json, updated
from cbd.drawing.page.packing import packed
from cbd.drawing.page.signals import SignalTable
from cbd.drawing.page.subdiagrams import Subdiagram, destinations
from cbd.drawing.symbols.captions import signal_name
from cbd.drawing.symbols.marks import printable
from cbd.run.setup import find

# The page's scripts share one scope, in this order. So do those of its worker.
SCRIPTS = """
    elements numbers signals recording engine session pictures plot charts controls plane events
    camera stage transport address main
"""
WORKER = "driver worker"
MOST_VIEWS = 300
MOST_BYTES = 2_500_000  # of drawings
MOST_PICTURES = 6
MOST_PLOTTED = 3  # at first, unless they are named
MOST_EVENTS = 10_000  # of a trace


class ClosedBox(NamedTuple):
    view: int  # that shows it
    prefix: str  # of the group that this view is of
    wiring: Wiring
    item: Item


class Page:
    """Gathers what the script needs. Each `views[i]` tells it about the drawing `svgs[i]`."""

    def __init__(self, table: SignalTable, top: Layout) -> None:
        self.table = table
        self.values = table.values
        self.wiring = top.view.wiring
        order, _ = sort(table.graph.nodes, needed_in_step)
        self.turns = {node.number: place for place, node in enumerate(order)}
        self.destinations = destinations(self.wiring)
        self.svgs: list[str] = []
        self.views: list[dict[str, Any]] = []
        # Level by level, so that it is the innermost boxes that stay shut if room runs out.
        self.closed: deque[ClosedBox] = deque()
        self._add(top, None, "")
        while self.closed and len(self.svgs) < MOST_VIEWS and sum(map(len, self.svgs)) < MOST_BYTES:
            parent, prefix, wiring, box = self.closed.popleft()
            assert box.group
            self.views[parent]["boxes"][box.id] = len(self.views)
            inner = Wiring(Subdiagram(wiring, box, box.group).graph)
            self._add(fitted(Folding(inner), self.values), parent, prefix + box.group.prefix)

    def plotted(self, names: Iterable[str] | None) -> list[int | None]:
        """The signals that are plotted at first: by default, the first few scalar outputs."""
        graph = self.table.graph
        live = self.table.live
        if names is None:
            ticks = live.top.clock["ticks"] if live else self.values.steps
            scalars = [name for name, node in graph.outputs.items() if not node.shape]
            names = [] if ticks == 1 else scalars[:MOST_PLOTTED] or list(graph.outputs)[:1]
        elif isinstance(names, str):
            names = [names]
        return [self._named(name, [find(graph, name)]) for name in names]

    def pictures(self) -> list[dict[str, Any]]:
        return [
            {"name": printable(name), "signal": self._named(name, nodes), "asked": asked}
            for name, nodes, asked in islice(self._pictures(), MOST_PICTURES)
        ]

    def _named(self, name: str, nodes: Sequence[Node]) -> int | None:
        starts = [self.wiring.start(node) for node in nodes]
        return self.table.signal(name, starts, nodes[0].group.prefix if "/" in name else "")

    def _add(self, layout: Layout, parent: int | None, prefix: str) -> None:
        view = layout.view
        boxes = [item for item in view.items if item.group]
        self.closed += [ClosedBox(len(self.views), prefix, view.wiring, box) for box in boxes]
        nets = [net for item in view.items for net in item.nets]
        self.svgs.append(rendering.svg(rendering.positioned_dot(layout), inline=True))
        self.views.append(
            {
                "name": printable(view.graph.name),
                "parent": parent,
                "boxes": {},
                "nets": {net.id: self._describe(net, prefix) for net in nets},
                "schedule": self._schedule(nets),
                "notes": [printable(note) for note in view.notes(folds=False)],
            }
        )

    def _describe(self, net: Net, prefix: str) -> dict[str, Any]:
        """A signal has one name and one set of numbers, in however many drawings it shows."""
        nodes = [self.table.graph.nodes[node.number] for node in net.nodes]
        name = name_range([self._name(node) for node in nodes])
        signal = self.table.signal(name, nodes, prefix + net.source.frame.prefix)
        return {"name": printable(name), "signal": signal}

    def _name(self, node: Node) -> str:
        """A signal's name. One that has none is told from others by where it goes."""
        name = signal_name(self.wiring, node)
        if node.name and "#" in node.group.path:  # one of several boxes of a kind
            return node.path
        end = self.destinations.get(node)
        return f"{name} → {signal_name(self.wiring, end)}" if end else name

    def _schedule(self, nets: Sequence[Net]) -> list[dict[str, Any]]:
        """The items in the order they run, with the nets they compute. A box may come up often."""
        computed = [net for net in nets if not isinstance(net.nodes[0].block, Given | Input)]
        computed.sort(key=lambda net: max(self.turns[node.number] for node in net.nodes))
        return [
            {"item": item.id, "nets": [net.id for net in turn]}
            for item, turn in groupby(computed, lambda net: net.source)
        ]

    def _pictures(self) -> Iterator[tuple[str, Sequence[Node], bool]]:
        """Those asked for, then arrays of weights, then other named signals that form a picture."""
        graph = self.wiring.graph
        values = self.values
        named = sorted((graph.names | graph.outputs).items(), key=lambda x: x[1].role != "weight")
        is_one_step = values.trace is not None and values.steps == 1
        seen = set()
        for name, nodes in [*values.pictures.items(), *((name, [node]) for name, node in named)]:
            asked = name in values.pictures
            is_weight = self.wiring.start(nodes[0]).role == "weight"
            if is_weight and is_one_step and isinstance(nodes[0].block, Delay) and not asked:
                name = f"{name}, after the step"  # or else what it learned would never show
                nodes = [updated(nodes[0])]
            start = self.wiring.start(nodes[0])
            is_control = self.table.live and isinstance(start.block, Given)
            if values.has(nodes) and start not in seen and (asked or not is_control):
                rows, columns = values.grid(nodes)
                if columns > 1 or (rows > 1 and (asked or is_weight)):
                    seen.add(start)
                    yield name, nodes, asked


def write_page(table: SignalTable, top: Layout, plots: Iterable[str] | None, lesson: Lesson) -> str:
    """The HTML. `top` is the drawing that it opens with."""
    for name, columns in lesson.columns.items():
        table.name_numbers(name, columns)
    page = Page(table, top)
    trace = table.values.trace
    notes = [printable(lesson.note)] if lesson.note else []
    if page.closed:
        notes.append(
            f"Boxes that stay shut: {len(page.closed):,}. A page holds up to {MOST_VIEWS} drawings"
            f" or {MOST_BYTES / 1e6:g} MB of them; name others with open=."
        )
    events = [] if trace is None else trace.events
    data = {
        "views": page.views,
        "drawings": page.svgs,
        "pictures": page.pictures(),
        "plotted": page.plotted(plots),
        "plane": plane_json(table, lesson),
        "epoch": max(1, int(lesson.epoch)),
        "controls": controls(table),
        "signals": table.signals,
        "recording": table.recording(),
        "events": [(printable(name), time) for name, time in events[:MOST_EVENTS]],
        "eventCount": len(events),
        "hasTrace": trace is not None,
        "start": table.values.step,
        "notes": notes,
        "reason": table.reason,
        "live": live_json(table),
        "numbers": table.store.packed(),
    }
    return Template(read("page.html")).substitute(
        title=escape(page.views[0]["name"]),
        style=read("page.css"),
        data=packed(json.dumps(data, allow_nan=False).encode()),
        script=scripts(SCRIPTS),
    )


def live_json(table: SignalTable) -> dict[str, Any] | None:
    live = table.live
    if live is None:
        return None
    return {
        "models": live.to_json(),
        "checkValues": table.check_values(),
        "worker": packed((live.code() + scripts(WORKER)).encode()),
    }


def scripts(names: str) -> str:
    return "\n".join(read(f"{name}.js") for name in names.split())


def read(name: str) -> str:
    return (files("cbd.drawing") / "page" / "static" / name).read_text(encoding="utf-8")
