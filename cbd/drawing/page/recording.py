"""A trace, as a page replays it. One that is too large is downsampled, but keeps its extremes."""

from collections.abc import Mapping, Sequence
from math import ceil, prod
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.core.node import Node
from cbd.drawing.content.values import Values
from cbd.drawing.page.packing import Store

MOST_NUMBERS = 300_000  # which take up to 3.2 MB as text
FEWEST_STEPS = 20
SIDE = 64  # rows or columns of a picture
PER_FRAME = 3  # once thinned: the value, and the least and the greatest until the next frame


class Recording:
    """The steps that are kept are its frames. Each signal's `series` has a grid for each frame."""

    def __init__(self, values: Values, signals: Mapping[int, Sequence[Node]]) -> None:
        self.values = values
        self.store = Store()
        kept, total = self._choose(signals)
        wanted = total * values.steps
        stride = 1 if wanted <= MOST_NUMBERS else ceil(PER_FRAME * wanted / MOST_NUMBERS)
        self.steps = sorted({*range(0, values.steps, stride), values.step, values.steps - 1})
        self.series = {key: self._series(signals[key]) for key in kept}

        self.notes = []
        if len(self.steps) < values.steps:
            self.notes.append(
                f"Thinned to one step in {stride:,}, of {values.steps:,}; plots keep every peak."
            )
        if any(max(values.grid(signals[key])) > SIDE for key in kept):
            self.notes.append(f"Large arrays are thinned to {SIDE} rows and columns.")
        if len(kept) < len(signals):
            self.notes.append(f"Signals left out to save room: {len(signals) - len(kept):,}.")

    def _choose(self, signals: Mapping[int, Sequence[Node]]) -> tuple[list[int], float]:
        """The signals that there is room for, and their numbers a step. Named, small ones first."""
        costs = {key: self._cost(nodes) for key, nodes in signals.items()}
        fewest_steps = min(self.values.steps, PER_FRAME * FEWEST_STEPS)
        kept = []
        total = 2.0  # a frame's step and its time
        for key in sorted(costs, key=lambda key: (not signals[key][0].name, costs[key])):
            if (total + costs[key]) * fewest_steps <= MOST_NUMBERS:
                kept.append(key)
                total += costs[key]
        return kept, total

    def to_json(self) -> dict[str, Any]:
        """For static/recording.js. "steps", "times" and the series are positions in "numbers"."""
        trace = self.values.trace
        return {
            "frames": len(self.steps),
            "steps": self.store.add(self.steps),
            "times": self.store.add([0] if trace is None else trace.time[self.steps]),
            "series": self.series,
            "notes": self.notes,
            "numbers": self.store.packed(),
        }

    def _cost(self, nodes: Sequence[Node]) -> float:
        """Numbers a step. A constant is written once, and so its cost is shared out."""
        size = prod(min(side, SIDE) for side in self.values.grid(nodes))
        return size / self.values.steps if self._is_fixed(nodes) else size

    def _is_fixed(self, nodes: Sequence[Node]) -> bool:
        return all(len(self.values.histories[node.number]) == 1 for node in nodes)

    def _series(self, nodes: Sequence[Node]) -> dict[str, Any]:
        down, across = (ceil(side / SIDE) for side in self.values.grid(nodes))
        steps = [0] if self._is_fixed(nodes) else self.steps
        ends = [*steps[1:], steps[-1] + 1]
        kinds: dict[str, list[Array]] = {"values": [], "lows": [], "highs": []}
        # A few frames at a time, since the whole of a large array's history may not fit twice.
        few = max(1, MOST_NUMBERS // (ends[0] * prod(self.values.grid(nodes))))
        for i in range(0, len(steps), few):
            starts = np.array(steps[i : i + few]) - steps[i]
            stretch = np.arange(steps[i], ends[i + len(starts) - 1])
            grids = self.values.at(nodes, stretch)[:, ::down, ::across]
            kinds["values"].append(grids[starts])
            if len(steps) < ends[-1]:
                kinds["lows"].append(np.fmin.reduceat(grids, starts))
                kinds["highs"].append(np.fmax.reduceat(grids, starts))
        offsets = {kind: self.store.add(np.concatenate(x)) for kind, x in kinds.items() if x}
        return offsets | {"down": down, "across": across, "frames": len(steps)}
