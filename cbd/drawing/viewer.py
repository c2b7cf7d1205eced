"""The page: drawings laid out ahead, a run's numbers and its code, and the files in page/."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from string import Template
from typing import Any, NamedTuple

from cbd.blocks import Delay, Given, Input
from cbd.core.node import Node
from cbd.core.schedule import needed_in_step, sort
from cbd.drawing import sheet
from cbd.drawing.captions import signal_name
from cbd.drawing.controls import controls
from cbd.drawing.excerpts import Excerpt, destinations
from cbd.drawing.fitting import fitted
from cbd.drawing.folding import Folding
from cbd.drawing.layout import Layout
from cbd.drawing.lessons import Lesson, plane, updated
from cbd.drawing.marks import spelled
from cbd.drawing.packing import packed
from cbd.drawing.source import Source
from cbd.drawing.view import Item, Net, span
from cbd.drawing.wiring import Wiring
from cbd.run.setup import find

# The page's scripts share one scope, in this order. So do those of its worker.
SCRIPTS = """
    elements numbers signals recording engine session pictures plot charts controls plane events
    camera stage transport address viewer
"""
WORKER = "driver worker"
MOST_VIEWS, MOST_BYTES = 300, 2_500_000  # of drawings
MOST_PICTURES = 6
MOST_PLOTTED = 3  # at first, unless they are named
MOST_EVENTS = 10_000  # of a trace


class ShutBox(NamedTuple):
    view: int  # that shows it
    prefix: str  # of the group that this view is of
    wiring: Wiring
    item: Item


class Page:
    """Gathers what the script needs. Each `views[i]` tells it about the drawing `svgs[i]`."""

    def __init__(self, source: Source, top: Layout) -> None:
        self.source = source
        self.values = top.values
        self.wiring = top.grid.view.wiring
        order, _ = sort(source.graph.nodes, needed_in_step)
        self.places = {node.number: place for place, node in enumerate(order)}
        self.destinations = destinations(self.wiring)
        self.svgs: list[str] = []
        self.views: list[dict[str, Any]] = []
        # Level by level, so that it is the innermost boxes that stay shut if room runs out.
        self.shut: deque[ShutBox] = deque()
        self._add(top, None, "")
        while self.shut and len(self.svgs) < MOST_VIEWS and sum(map(len, self.svgs)) < MOST_BYTES:
            parent, prefix, wiring, box = self.shut.popleft()
            assert box.group
            self.views[parent]["boxes"][box.id] = len(self.views)
            inner = Wiring(Excerpt(wiring, box, box.group).graph)
            self._add(fitted(inner, Folding(inner), self.values), parent, prefix + box.group.prefix)

    def plotted(self, names: Iterable[str] | None) -> list[int | None]:
        """The signals that are plotted at first: by default, the first few scalar outputs."""
        graph = self.source.graph
        live = self.source.live
        if names is None and (live.top.clock["ticks"] if live else self.values.steps) == 1:
            return []
        if names is None:
            outputs = sorted(graph.outputs, key=lambda name: bool(graph.outputs[name].shape))
            names = [x for x in outputs[:MOST_PLOTTED] if not graph.outputs[x].shape] or outputs[:1]
        names = [names] if isinstance(names, str) else names
        return [self._named(name, [find(graph, name)]) for name in names]

    def pictures(self) -> list[dict[str, Any]]:
        return [
            {"name": spelled(name), "signal": self._named(name, nodes), "asked": asked}
            for _, (name, nodes, asked) in zip(range(MOST_PICTURES), self._pictures(), strict=False)
        ]

    def _named(self, name: str, nodes: Sequence[Node]) -> int | None:
        starts = [self.wiring.start(node) for node in nodes]
        return self.source.signal(name, starts, nodes[0].group.prefix if "/" in name else "")

    def _add(self, layout: Layout, parent: int | None, prefix: str) -> None:
        view = layout.grid.view
        boxes = [item for item in view.items if item.group]
        self.shut += [ShutBox(len(self.views), prefix, view.wiring, box) for box in boxes]
        nets = [net for item in view.items for net in item.nets]
        self.svgs.append(sheet.svg(sheet.write(layout), inline=True))
        self.views.append(
            {
                "name": spelled(view.graph.name),
                "parent": parent,
                "boxes": {},
                "nets": {net.id: self._describe(net, prefix) for net in nets},
                "schedule": self._schedule(nets),
                "notes": [spelled(note) for note in view.notes(folds=False)],
            }
        )

    def _describe(self, net: Net, prefix: str) -> dict[str, Any]:
        """A signal has one name and one set of numbers, in however many drawings it shows."""
        nodes = [self.source.graph.nodes[node.number] for node in net.nodes]
        name = span([self._name(node) for node in nodes])
        signal = self.source.signal(name, nodes, prefix + net.source.frame.prefix)
        return {"name": spelled(name), "signal": signal}

    def _name(self, node: Node) -> str:
        """A signal with no name of its own is told from others by where it goes."""
        name = signal_name(self.wiring, node)
        if node.name and "#" in node.group.path:  # one of several boxes of a kind
            return node.path
        end = self.destinations.get(node)
        return f"{name} → {signal_name(self.wiring, end)}" if end else name

    def _schedule(self, nets: Sequence[Net]) -> list[dict[str, Any]]:
        """The items in their turns, with the nets that each computes. A box may have many turns."""
        computed = [net for net in nets if not isinstance(net.nodes[0].block, Given | Input)]
        computed.sort(key=lambda net: max(self.places[node.number] for node in net.nodes))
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
            is_control = self.source.live and isinstance(start.block, Given)
            if values.has(nodes) and start not in seen and (asked or not is_control):
                rows, columns = values.grid(nodes)
                if columns > 1 or (rows > 1 and (asked or is_weight)):
                    seen.add(start)
                    yield name, nodes, asked


def write(source: Source, top: Layout, plots: Iterable[str] | None, lesson: Lesson) -> str:
    for name, columns in lesson.columns.items():
        source.name_numbers(name, columns)
    page = Page(source, top)
    trace = source.values.trace
    notes = [spelled(lesson.note)] if lesson.note else []
    if page.shut:
        notes.append(
            f"Boxes that stay shut: {len(page.shut):,}. A page holds up to {MOST_VIEWS} drawings"
            f" or {MOST_BYTES / 1e6:g} MB of them; name others with open=."
        )
    events = [] if trace is None else trace.events
    data = {
        "views": page.views,
        "drawings": page.svgs,
        "pictures": page.pictures(),
        "plotted": page.plotted(plots),
        "plane": plane(source, lesson),
        "epoch": max(1, int(lesson.epoch)),
        "controls": controls(source),
        "signals": source.signals,
        "recording": source.recording(),
        "events": [(spelled(name), time) for name, time in events[:MOST_EVENTS]],
        "eventCount": len(events),
        "hasTrace": trace is not None,
        "start": source.values.step,
        "notes": notes,
        "reason": source.reason,
        "live": live_facts(source),
        "numbers": source.store.packed(),
    }
    return Template(read("page.html")).substitute(
        title=escape(page.views[0]["name"]),
        style=read("page.css"),
        data=packed(json.dumps(data, allow_nan=False).encode()),
        script=scripts(SCRIPTS),
    )


def live_facts(source: Source) -> dict[str, Any] | None:
    live = source.live
    if live is None:
        return None
    return {
        "models": live.facts(),
        "witnesses": source.witnesses(),
        "worker": packed((live.code() + scripts(WORKER)).encode()),
    }


def scripts(names: str) -> str:
    return "\n".join(read(f"{name}.js") for name in names.split())


def read(name: str) -> str:
    return (files("cbd.drawing") / "page" / name).read_text(encoding="utf-8")
