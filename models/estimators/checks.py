"""Checks of the settings that users give."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbd import Array
from cbd.models.errors import bad_setting
from cbd.models.parts import unmasked

LARGEST_COUNT = 10**9  # of epochs, units and the like


def whole_number(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise bad_setting(name, f"must be a whole number above 0, not {value!r}.")
    if value > LARGEST_COUNT:
        raise bad_setting(name, f"can be at most {LARGEST_COUNT:,}, not {value:,}.")
    return int(value)


def whole_numbers(name: str, values: Any) -> list[int]:
    numbers: list[int] = np.ravel(values).tolist()
    if not all(isinstance(n, int) and 1 <= n <= LARGEST_COUNT for n in numbers):
        raise bad_setting(name, f"takes whole numbers from 1 to {LARGEST_COUNT:,}, not {values!r}.")
    return numbers


def positive(name: str, value: Any, most: float = inf) -> float:
    if not isinstance(value, int | float | np.number) or not 0 < value <= most or value == inf:
        limit = f" and at most {most}" if most < inf else ""
        raise bad_setting(name, f"must be a number above 0{limit}, not {value!r}.")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value < inf:
        raise bad_setting(name, f"must be 0 or more, not {value!r}.")
    return float(value)


def given(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """Starting weights that the user gave, or zeros."""
    if value is None:
        return np.zeros(shape)
    array = np.array(unmasked(name, value), dtype=np.float64)
    if array.size != np.prod(shape) or array.shape[-1:] not in (shape[-1:], ()):
        raise bad_setting(name, f"must have shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise bad_setting(name, "must be finite.")
    return array.reshape(shape)
