"""A table's body, kept so that a large one is quick to read and small in memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.formats.dialect import split_rows
from cbd.formats.lines import Lines


def packed(cells: Iterable[str]) -> NDArray[Any]:
    """Cells as an array, which takes a quarter of the memory of Python's strings."""
    return np.fromiter(cells, np.dtypes.StringDType())


@dataclass(eq=False)
class Cells:
    """A table's body. Plain numbers are read in bulk, and their text is cut out only on demand."""

    words: list[NDArray[Any] | None]  # each column's text, or None if it is in `numbers`
    numbers: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    text: Lines = field(default_factory=lambda: Lines.of([])[:0])  # the rows of `numbers`
    separator: str = ""
    decimal_mark: str = "."  # the one that `numbers` were read with
    places: list[int] = field(default_factory=list)  # where each column is in a row of `text`
    text_width: int = 0
    vocabularies: dict[int, list[str]] = field(default_factory=dict)  # of some columns of words

    def column(self, column: int, rows: Any = slice(None)) -> NDArray[Any]:
        if (words := self.words[column]) is not None:
            return np.asarray(words[rows])
        lines = self.text[rows]
        place = self.places[column]
        after = self.text_width - place
        separator = self.separator.strip(" ") or None  # a run of blanks is one separator
        if lines.have('"'):
            cells = (row.cells[place] for row in split_rows("", lines, self.separator))
        elif place < after:  # split from the nearer end
            cells = (line.split(separator, place + 1)[place] for line in lines)
        else:
            cells = (line.rsplit(separator, after)[-after] for line in lines)
        return packed(map(str.strip, cells))

    def spellings(self, column: int) -> list[str]:
        """Each of a column's cells at least once. To search these is quick if few differ."""
        return self.vocabularies.get(column) or self.column(column).tolist()

    def whole(self) -> NDArray[Any]:
        if not len(self.text):
            return np.column_stack([self.column(i) for i in range(len(self.words))])
        rows = (row.cells for row in split_rows("", self.text, self.separator))
        return packed(chain.from_iterable(rows)).reshape(len(self.text), -1)[:, self.places]

    def as_words(self) -> "Cells":
        return Cells(list(self.whole().T))

    def rows(self, keep: Any) -> "Cells":
        words = [None if column is None else column[keep] for column in self.words]
        kept = replace(self, words=words, vocabularies={})
        if len(self.text):
            kept.numbers = self.numbers[keep]
            kept.text = self.text[keep]
        return kept

    def columns(self, keep: list[int]) -> "Cells":
        kept = replace(self, words=[self.words[i] for i in keep], vocabularies={})
        if len(self.text):
            kept.numbers = self.numbers[:, keep]
            kept.places = [self.places[i] for i in keep]
        return kept

    def is_empty(self, column: int) -> bool:
        if self.words[column] is None and not all(map(math.isnan, self.numbers[:, column])):
            return False
        return not any(self.column(column))

    def containing(self, mark: str) -> Iterator[str]:
        """The cells that hold a point, or a comma."""
        anywhere = mark == self.decimal_mark and self.text.have(mark)
        anywhere = anywhere and any(column is None for column in self.words)
        for i, column in enumerate(self.whole().T if anywhere else self.words):
            if column is None:
                continue
            if column.dtype == object:
                yield from (cell for cell in self.spellings(i) if mark in cell)
            else:
                yield from column[np.strings.find(column, mark) >= 0]
