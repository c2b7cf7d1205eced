"""The signals that a page shows. Each comes from the trace, from the browser's run, or both."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from cbd import blocks
from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.drawing.content.box_settings import update_box_settings
from cbd.drawing.content.values import Values
from cbd.drawing.page.live import LiveRun
from cbd.drawing.page.packing import Store
from cbd.drawing.page.recording import Recording
from cbd.drawing.page.slider_settings import make_parameters
from cbd.drawing.page.steppers import CannotRun
from cbd.drawing.symbols.marks import printable
from cbd.rewrite.cones import descendants
from cbd.run.setup import find
from cbd.solvers.flow import flows

STAIRS = [blocks.Math(name) for name in ("floor", "ceil", "trunc", "rint")]
CHECKED_STEPS = 16
CHECKED_CELLS = 64
AGREEMENT = 1e-5  # of a signal's peak


class SignalTable:
    """Lists the `signals`. If the browser cannot run the diagram, `reason` says why.

    It edits `graph`, so that a number which has a slider is drawn by its name.
    """

    def __init__(self, diagram: Diagram, graph: Diagram, values: Values) -> None:
        self.diagram = diagram
        self.graph = graph
        self.values = values
        self.live: LiveRun | None = None
        self.reason = ""
        if values.trace is not None:
            try:
                self.live = LiveRun(diagram, graph, values.trace)
                make_parameters(graph, self.live.slider_settings)
            except CannotRun as refusal:
                self.reason = printable(str(refusal))
        self.store = self.live.store if self.live else Store()
        self.offsets = self.live.offsets() if self.live else []
        values.computed.update(*self.offsets)
        update_box_settings(graph, values)  # now that it is known which numbers have sliders
        self.signals: list[dict[str, Any]] = []
        self._meanings: dict[int, list[dict[str, Any]]] = {}
        self._numbers: dict[tuple[int | None, ...], int] = {}
        self._recorded: dict[int, Sequence[Node]] = {}
        self._smooth = {node.number for node in smooth_signals(graph)}

    def name_numbers(self, signal: str, columns: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Give each of a signal's numbers a name, and words for its values."""
        node = self.graph.driver_of(find(self.graph, signal))
        if prod(node.shape) != len(columns):
            raise DiagramError(f'"{signal}" has shape {node.shape}, but {len(columns)} columns.')
        self._meanings[node.number] = [
            {"name": printable(str(name)), "words": [printable(str(word)) for word in words]}
            for name, words in columns
        ]

    def signal(self, name: str, nodes: Sequence[Node], prefix: str = "") -> int | None:
        """Add a signal or a bus if it is new, and return its number. None if it has no values.

        `prefix` is the group in which it is drawn. Inside a Loop, it has a value for each round.
        """
        if not self.values.has(nodes):
            return None
        model = self._model_of(nodes, prefix)
        key = (model, *(node.number for node in nodes))
        if key not in self._numbers:
            number = self._numbers[key] = len(self.signals)
            signal = self.describe(name, nodes)
            signal["held"] = nodes[0].number not in self._smooth
            if model is not None:
                signal["model"] = model
                signal["offsets"] = [self.offsets[model][node.number] for node in nodes]
            is_fed = all(isinstance(node.block, blocks.Given | blocks.Input) for node in nodes)
            if self.values.is_recorded(nodes) and not model and not (self.live and is_fed):
                self._recorded[number] = nodes
            self.signals.append(signal)
        return self._numbers[key]

    def describe(self, name: str, nodes: Sequence[Node]) -> dict[str, Any]:
        """What the page needs to picture some signals, and to name each of their numbers."""
        rows, columns = self.values.grid(nodes)
        start = self.graph.driver_of(nodes[0])
        return {
            "name": printable(name),
            "rows": rows,
            "columns": columns,
            "shape": nodes[0].shape,
            "members": [printable(self._own_name(node)) for node in nodes] if nodes[1:] else None,
            "meanings": None if nodes[1:] else self._meanings.get(start.number),
        }

    def recording(self) -> dict[str, Any]:
        return Recording(self.values, self._recorded).to_json()

    def check_values(self) -> list[tuple[int, int, float, float]]:
        """Some of the trace's numbers, which the page's own run must come near.

        Each is a step, an offset in its row, the value, and a tolerance.
        """
        cells = self._checked_cells()
        steps = np.unique(np.linspace(0, self.values.steps - 1, CHECKED_STEPS).astype(int))
        peaks = {at: abs(x[np.isfinite(x)]).max(initial=0) for at, x in cells.items()}
        noise = 1e-12 * max(peaks.values(), default=0)  # a signal may be nothing but rounding
        checks = []
        for step in steps.tolist():
            for at, column in cells.items():
                if np.isfinite(column[step]):
                    tolerance = AGREEMENT * peaks[at] + noise
                    checks.append((step, at, float(column[step]), float(tolerance)))
        return checks

    def _checked_cells(self) -> dict[int, Array]:
        """By offset, the histories of a few numbers of each signal, and of the outputs first."""
        histories = self.values.histories
        outputs = [node.number for node in self.diagram.outputs.values()]
        cells: dict[int, Array] = {}
        for number in [*outputs, *histories]:
            if number not in self.offsets[0] or len(histories.get(number, ())) != self.values.steps:
                continue
            columns = histories[number].reshape(self.values.steps, -1).T
            for cell in (0, len(columns) // 2, len(columns) - 1):
                cells[self.offsets[0][number] + cell] = columns[cell]
            if len(cells) >= CHECKED_CELLS:
                break
        return cells

    def _own_name(self, node: Node) -> str:
        names = (name for name, x in self.graph.outputs.items() if x.number == node.number)
        return node.name or next(names, node.label)

    def _model_of(self, nodes: Sequence[Node], prefix: str) -> int | None:
        """The innermost model around that group which computes all of the nodes."""
        for number, offsets in reversed(list(enumerate(self.offsets))):
            is_computed = all(node.number in offsets for node in nodes)
            if self.live and is_computed and prefix.startswith(self.live.models[number].prefix):
                return number
        return None


def smooth_signals(graph: Diagram) -> set[Node]:
    """The signals that move between steps. Every other is held, and so is plotted as stairs."""
    moving = [
        x for x in graph.nodes if isinstance(x.block, blocks.Integrator | blocks.TransportDelay)
    ]
    if moving:
        moving += [node for node in graph.nodes if isinstance(node.block, blocks.Time)]

    def passes(node: Node) -> bool:
        jumps = isinstance(node.block, blocks.Compare | blocks.HardLimit | blocks.Piecewise)
        return flows(node) and not jumps and node.block not in STAIRS

    return descendants(graph, moving, passes)
