"""A run, thinned until it fits in a file of a few megabytes."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from math import ceil, prod
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.core.node import Node
from cbd.drawing.values import Values

BYTES = 2_400_000  # of numbers; as text they take a third more
MOST_STEPS, FEWEST_STEPS = 2000, 40
SIDE = 64  # rows or columns of a picture


class Recording:
    """The `steps` that are kept, the `series` of each signal at them, and `notes` of the rest."""

    def __init__(self, values: Values, signals: Mapping[str, Sequence[Node]]) -> None:
        self.values = values
        costs = {key: self._cost(nodes) for key, nodes in signals.items()}
        kept, total, least = [], 0.0, min(values.steps, FEWEST_STEPS)
        # What has no name is the first to go, and of that the largest.
        for key in sorted(costs, key=lambda key: (not signals[key][0].name, costs[key])):
            if (total + costs[key]) * least <= BYTES:
                kept.append(key)
                total += costs[key]
        stride = ceil(values.steps / min(MOST_STEPS, BYTES // max(total, 1)))
        self.steps = sorted({*range(0, values.steps, stride), values.step, values.steps - 1})
        self.series = {key: self._series(signals[key]) for key in kept}

        self.notes = []
        if len(self.steps) < values.steps:
            self.notes.append(f"Thinned to one step in {stride:,}, of {values.steps:,}.")
        if any(max(values.grid(signals[key])) > SIDE for key in kept):
            self.notes.append(f"Large arrays are thinned to {SIDE} rows and columns.")
        if len(kept) < len(signals):
            self.notes.append(f"Signals left out to save room: {len(signals) - len(kept):,}.")

    def _cost(self, nodes: Sequence[Node]) -> float:
        """Bytes a step. A constant is written once, and so its cost is shared out."""
        size = prod(min(side, SIDE) for side in self.values.grid(nodes))
        cost = max(8, 4 * size)
        return cost / min(self.values.steps, FEWEST_STEPS) if self._is_fixed(nodes) else cost

    def _is_fixed(self, nodes: Sequence[Node]) -> bool:
        return all(len(self.values.histories[node.number]) == 1 for node in nodes)

    def _series(self, nodes: Sequence[Node]) -> dict[str, Any]:
        down, across = (ceil(side / SIDE) for side in self.values.grid(nodes))
        steps = [0] if self._is_fixed(nodes) else self.steps
        # A few steps at a time, since the whole of a large array's history may not fit twice.
        parts = [steps[i : i + 50] for i in range(0, len(steps), 50)]
        grids = np.concatenate(
            [self.values.at(nodes, x)[:, ::down, ::across].copy() for x in parts]
        )
        numbers = narrowed(grids[:1] if (grids == grids[0]).all() else grids)
        return {
            "rows": grids.shape[1],
            "columns": grids.shape[2],
            "thinned": down * across > 1,
            "bytes": numbers.itemsize,
            "numbers": b64encode(numbers.tobytes()).decode(),
        }


def narrowed(grids: Array) -> Any:
    """Arrays go in single precision, which is more than a picture shows, if it can hold them."""
    largest = abs(grids[np.isfinite(grids)]).max(initial=0)
    fits = grids[0].size > 1 and (largest == 0 or 1e-20 < largest < 1e38)
    return grids.astype("<f4" if fits else "<f8")
