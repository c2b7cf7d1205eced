"""Calling `numerics` from a block's `compute`, in a way that the Python back end can follow."""

from typing import Any

import numpy as np

from cbd.blocks import numerics


class Symbolic:
    """A stand-in for a value. Handed to `compute`, it writes down what is done to it."""

    __slots__ = ()

    def call(self, name: str, *arguments: Any) -> Any:
        raise NotImplementedError


def call(name: str, *arguments: Any) -> Any:
    """The function of that name in `numerics`, which takes floats for scalars."""
    for x in arguments:
        if isinstance(x, Symbolic):
            return x.call(name, *arguments)
    plain = [float(x) if isinstance(x, np.ndarray) and not x.ndim else x for x in arguments]
    return getattr(numerics, name)(*plain)
