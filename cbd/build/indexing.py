"""NumPy's subscripts, as Slice, Take and Reshape blocks."""

from typing import Any

import numpy as np

from cbd.blocks import Compare, Reshape, Slice, Take, Transpose
from cbd.core.errors import DiagramError


def subscript(x: Any, key: Any) -> Any:
    """The signal `x[key]`."""
    parts = spell_out(key if isinstance(key, tuple) else (key,), x)
    picks = {
        i: position(part, x)
        for i, part in enumerate(parts)
        if part is not None and not isinstance(part, slice)
    }
    arrays = sum(pick.ndim > 0 for pick in picks.values())
    # NumPy pairs index arrays up, and moves their axis when a slice stands between two indices.
    if arrays > 1 or (arrays and max(picks) - min(picks) >= len(picks)):
        raise DiagramError(f"index {x.node} by one array at a time, as in x[rows][:, columns].")
    axis = 0
    for i, part in enumerate(parts):
        if i in picks:
            require_in_range(picks[i], x, axis)
            x = x.through(Take(axis), picks[i])
            axis += picks[i].ndim
            continue
        if part is None:
            x = x.reshape(*x.shape[:axis], 1, *x.shape[axis:])
        elif (bounds := part.indices(x.shape[axis])) != (0, x.shape[axis], 1):
            x = x.through(Slice(axis, *bounds))
        axis += 1
    return x


def spell_out(parts: tuple[Any, ...], x: Any) -> list[Any]:
    """The subscript with whole slices in the place of `...`."""
    spare = x.ndim - sum(part is not None and part is not ... for part in parts)
    if spare < 0 or sum(part is ... for part in parts) > 1:
        raise DiagramError(f"too many indices for {x.node}, which has shape {x.shape}.")
    return [each for part in parts for each in ([slice(None)] * spare if part is ... else [part])]


def position(part: Any, x: Any) -> Any:
    if isinstance(part, type(x)):
        index = part
        masks = index.ndim and is_mask(index)
    else:
        index = np.asarray(part)
        masks = index.dtype == bool
    if masks:
        raise DiagramError(f"a mask cannot index {x.node}: shapes are fixed. Use cbd.where.")
    return index


def is_mask(signal: Any) -> bool:
    """Whether its elements come from a comparison."""
    d = signal.diagram
    node = d.driver_of(signal.node)
    while isinstance(node.block, Reshape | Slice | Take | Transpose) and d.inputs_of(node)[0]:
        node = d.driver_of(node.inputs[0])
    return isinstance(node.block, Compare)


def require_in_range(index: Any, x: Any, axis: int) -> None:
    size = x.shape[axis]
    if isinstance(index, np.ndarray) and not np.isin(index, np.arange(-size, size)).all():
        raise DiagramError(f"{index} is not a position among the {size} of {x.node}.")
