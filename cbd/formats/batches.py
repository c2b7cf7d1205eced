"""Patterns as one source gives them, before their coding is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbd.formats.tables import Place


@dataclass(eq=False)
class Batch:
    """Patterns of one size from one place, with values as they were written and NaN for `?`."""

    source: Place
    values: NDArray[np.float64]
    names: list[str]
    locate: Callable[[int, int], Place]  # from the numbers of a pattern and of its pixel
    shape: tuple[int, int] | None = None
    drawn: bool = False  # a drawing suits either coding
    is_table: bool = False
    columns: list[str] | None = None
    hint: str = ""  # ends the remedy for any wrong pixel

    def size(self) -> str:
        return "{}x{}".format(*self.shape) if self.shape else str(self.values.shape[1])

    def find(self, where: NDArray[np.bool_]) -> Place:
        """The first of these pixels."""
        pattern, pixel = divmod(int(where.argmax()), where.shape[1])
        return self.locate(pattern, pixel)

    def refuse(self, wrong: NDArray[np.bool_], problem: str, remedy: str = "") -> None:
        if wrong.any():
            place = self.find(wrong)
            raise place.error(f"{place}: {problem}", f"{remedy} {self.hint}".strip())
