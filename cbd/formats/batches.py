"""Patterns as one source gives them, before their coding is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cbd.formats.tables import Place


@dataclass(eq=False)
class Batch:
    """Patterns of one size from one file, picture or typed pattern."""

    source: Place
    values: NDArray[np.float64]  # a pattern on each row, as it was written, with NaN for ?
    names: list[str]
    locate: Callable[[int, int], Place]  # finds a pixel, from its pattern's index and its own
    shape: tuple[int, int] | None = None
    drawn: bool = False  # whether it is an image or marks, which suit either coding
    is_table: bool = False
    columns: list[str] | None = None  # the pixels' names in a table's header
    hint: str = ""  # added to the remedy for any wrong pixel

    def size(self) -> str:
        """The size for a message, such as "9x7" or "63"."""
        return "{}x{}".format(*self.shape) if self.shape else str(self.values.shape[1])

    def find(self, where: NDArray[np.bool_]) -> Place:
        """The place of the first pixel for which `where` is true."""
        pattern, pixel = divmod(int(where.argmax()), where.shape[1])
        return self.locate(pattern, pixel)

    def refuse(self, wrong: NDArray[np.bool_], problem: str, remedy: str = "") -> None:
        """Raise an error at the first wrong pixel, if there is one."""
        if wrong.any():
            place = self.find(wrong)
            raise place.error(f"{place}: {problem}", f"{remedy} {self.hint}".strip())
