"""Naming the elements of arrays, as tables and expanded diagrams do: x[0], or W[1,2]."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from cbd.blocks import Shape


def element_name(name: str, at: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, at))}]" if at else name


def element_names(name: str, shape: Shape) -> list[str]:
    return [element_name(name, at) for at in np.ndindex(shape)]


def shape_among(name: str, names: Collection[str]) -> Shape | None:
    """The shape of the array `name`, if `names` holds its elements."""
    for ndim in range(1, 5):
        if element_name(name, (0,) * ndim) in names:
            shape = [1] * ndim
            for axis in range(ndim):
                at = [0] * ndim
                while element_name(name, tuple(at)) in names:
                    at[axis] += 1
                shape[axis] = at[axis]
            return tuple(shape)
    return None


def by_element(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """`values`, with an array split up where `names` knows only its elements."""
    result: dict[str, Any] = {}
    for name, value in values.items():
        shape = None if name in names else shape_among(name, names)
        if shape and np.shape(value)[-len(shape) :] == shape:
            array = np.asanyarray(value)  # which keeps a mask, to be refused later
            result |= {element_name(name, at): array[(..., *at)] for at in np.ndindex(shape)}
        else:
            result[name] = value
    return result
