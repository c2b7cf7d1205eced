"""The viewer: drawings laid out ahead and a run's numbers, in one page with the files in page/."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from string import Template
from typing import Any

from cbd.blocks import Given, Input, Integrator
from cbd.core.node import Node
from cbd.core.schedule import needed_in_step, sort
from cbd.drawing import sheet
from cbd.drawing.captions import signal_name
from cbd.drawing.excerpts import Excerpt
from cbd.drawing.fitting import fitted
from cbd.drawing.folding import Folding
from cbd.drawing.layout import Layout
from cbd.drawing.marks import spelled
from cbd.drawing.thinning import Recording
from cbd.drawing.view import Net, span
from cbd.drawing.wiring import Wiring

SCRIPTS = ("values.js", "plot.js", "camera.js", "viewer.js")
MOST_VIEWS, MOST_BYTES = 300, 2_500_000  # of drawings
MOST_PICTURES = 6


class Page:
    """Gathers what the script needs. Each `views[i]` tells it about the drawing `svgs[i]`."""

    def __init__(self, top: Layout) -> None:
        self.values = top.values
        self.wiring = top.grid.view.wiring
        graph = self.wiring.graph
        order, _ = sort(graph.nodes, needed_in_step)
        self.places = {node.number: place for place, node in enumerate(order)}
        self.signals: dict[str, Sequence[Node]] = {}
        self.pictures = [
            {"name": spelled(name), "series": self._key(nodes)} for name, nodes in self._pictures()
        ][:MOST_PICTURES]
        self.svgs: list[str] = []
        self.views: list[dict[str, Any]] = []
        # Level by level, so that it is the innermost boxes that stay shut if room runs out.
        self.shut: deque[Any] = deque()
        self._add(top, None)
        while self.shut and len(self.svgs) < MOST_VIEWS and sum(map(len, self.svgs)) < MOST_BYTES:
            parent, wiring, box = self.shut.popleft()
            self.views[parent]["boxes"][box.id] = len(self.views)
            inner = Wiring(Excerpt(wiring, box, box.group).graph)
            self._add(fitted(inner, Folding(inner), self.values), parent)

    def _add(self, layout: Layout, parent: int | None) -> None:
        view = layout.grid.view
        boxes = [item for item in view.items if item.group]
        self.shut += [(len(self.views), view.wiring, box) for box in boxes]
        nets = [net for item in view.items for net in item.nets]
        results = [item.links[0].net.id for item in view.items if item.kind == "output"]
        self.svgs.append(sheet.svg(sheet.write(layout), inline=True))
        self.views.append(
            {
                "name": spelled(view.graph.name),
                "parent": parent,
                "boxes": {},
                "nets": {net.id: self._describe(view.wiring, net) for net in nets},
                "result": results[0] if results else None,
                "schedule": self._schedule(nets),
                "notes": [spelled(note) for note in view.notes(folds=False)],
            }
        )

    def _describe(self, wiring: Wiring, net: Net) -> dict[str, Any]:
        name = span([signal_name(wiring, node) for node in net.nodes])
        return {"name": spelled(name), "series": self._key(net.nodes)}

    def _key(self, nodes: Sequence[Node]) -> str | None:
        """One signal may show in several drawings, but its numbers are written once."""
        if not self.values.has(nodes):
            return None
        key = ",".join(str(node.number) for node in nodes)
        self.signals.setdefault(key, nodes)
        return key

    def _schedule(self, nets: Sequence[Net]) -> list[dict[str, Any]]:
        """The items in their turns, with the nets that each computes. A box may have many turns."""
        computed = [net for net in nets if not isinstance(net.nodes[0].block, Given | Input)]
        computed.sort(key=lambda net: max(self.places[node.number] for node in net.nodes))
        return [
            {"item": item.id, "nets": [net.id for net in turn]}
            for item, turn in groupby(computed, lambda net: net.source)
        ]

    def _pictures(self) -> Iterator[tuple[str, Sequence[Node]]]:
        """Those asked for, then arrays of weights, then other named signals that form a picture."""
        graph, values = self.wiring.graph, self.values
        named = sorted((graph.names | graph.outputs).items(), key=lambda x: x[1].role != "weight")
        seen = set()
        for name, nodes in [*values.pictures.items(), *((name, [node]) for name, node in named)]:
            start = self.wiring.start(nodes[0])
            if values.has(nodes) and start not in seen:
                rows, columns = values.grid(nodes)
                wanted = name in values.pictures or start.role == "weight"
                if columns > 1 or (rows > 1 and wanted):
                    seen.add(start)
                    yield name, nodes


def write(top: Layout) -> str:
    page, values = Page(top), top.values
    recording = Recording(values, page.signals)
    notes = recording.notes
    if page.shut:
        notes.append(
            f"Boxes that stay shut: {len(page.shut):,}. A page holds up to {MOST_VIEWS} drawings"
            f" or {MOST_BYTES / 1e6:g} MB of them; name others with open=."
        )
    data = {
        "views": page.views,
        "pictures": page.pictures,
        "series": recording.series,
        "steps": recording.steps,
        "times": None if values.trace is None else values.trace.time[recording.steps].tolist(),
        "held": not any(isinstance(node.block, Integrator) for node in page.wiring.graph.nodes),
        "start": recording.steps.index(values.step),
        "notes": notes,
    }
    return Template(read("page.html")).substitute(
        title=escape(page.views[0]["name"]),
        style=read("page.css"),
        drawings="\n".join(f"<template>{svg}</template>" for svg in page.svgs),
        # With no "<" in it, no name can end the script or start a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script="\n".join(map(read, SCRIPTS)),
    )


def read(name: str) -> str:
    return (files("cbd.drawing") / "page" / name).read_text(encoding="utf-8")
