"""A table's body, kept so that a large one is quick to read and small in memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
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
    """The cells of a table's rows of data.

    Either every column is held as text, or the table was read in bulk. Then its columns of plain
    numbers are held as floats, and their text is cut out of the lines only on demand.
    """

    words: list[NDArray[Any] | None]  # each column's text, or None if it is in `numbers`
    _: KW_ONLY
    # The other fields are only for a table that was read in bulk.
    numbers: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    text: Lines = field(default_factory=lambda: Lines.of([])[:0])  # a line for each row
    separator: str = ""
    decimal_mark: str = "."  # the one that `numbers` were read with
    places: list[int] = field(default_factory=list)  # where each column is in a line
    text_width: int = 0  # how many cells a line has, even after columns are dropped
    vocabularies: dict[int, list[str]] = field(default_factory=dict)  # columns' distinct words

    @property
    def in_bulk(self) -> bool:
        return len(self.text) > 0

    def column(self, column: int, rows: Any = slice(None)) -> NDArray[Any]:
        """The text of one column, in the rows that a slice, a mask or a list picks."""
        if (words := self.words[column]) is not None:
            return np.asarray(words[rows])
        lines = self.text[rows]
        if not len(lines):
            return packed([])
        place = self.places[column]
        from_end = self.text_width - place
        separator = None if self.separator == " " else self.separator  # None is a run of blanks
        if lines.have('"'):
            cells = (row.cells[place] for row in split_rows("", lines, self.separator))
        elif place < from_end:  # split from the nearer end
            cells = (line.split(separator, place + 1)[place] for line in lines)
        else:
            cells = (line.rsplit(separator, from_end)[-from_end] for line in lines)
        return packed(map(str.strip, cells))

    def spellings(self, column: int) -> list[str]:
        """A column's cells, perhaps without repeats, which makes them quicker to search."""
        return self.vocabularies.get(column) or self.column(column).tolist()

    def whole(self) -> NDArray[Any]:
        """The text of every cell, as a matrix."""
        if not self.in_bulk:
            return np.column_stack([self.column(i) for i in range(len(self.words))])
        rows = (row.cells for row in split_rows("", self.text, self.separator))
        # The columns are picked here, as NumPy 2.2 can garble text that a list indexes in a matrix.
        cells = (row[place] for row in rows for place in self.places)
        return packed(cells).reshape(len(self.text), len(self.places))

    def as_words(self) -> "Cells":
        """The same cells, all held as text."""
        return Cells(list(self.whole().T)) if self.in_bulk else self

    def rows(self, keep: Any) -> "Cells":
        words = [None if column is None else column[keep] for column in self.words]
        kept = replace(self, words=words, vocabularies={})
        if self.in_bulk:
            kept.numbers = self.numbers[keep]
            kept.text = self.text[keep]
        return kept

    def columns(self, keep: list[int]) -> "Cells":
        kept = replace(self, words=[self.words[i] for i in keep], vocabularies={})
        if self.in_bulk:
            kept.numbers = self.numbers[:, keep]
            kept.places = [self.places[i] for i in keep]
        return kept

    def is_empty(self, column: int) -> bool:
        if self.words[column] is None and not all(map(math.isnan, self.numbers[:, column])):
            return False
        return not any(self.column(column))

    def containing(self, mark: str) -> Iterator[str]:
        """The cells that contain this mark, which is a point or a comma."""
        has_plain_columns = any(column is None for column in self.words)
        may_be_in_numbers = has_plain_columns and mark == self.decimal_mark and self.text.have(mark)
        columns = self.whole().T if may_be_in_numbers else self.words
        for i, column in enumerate(columns):
            if column is None:
                continue
            if column.dtype == object:
                yield from (cell for cell in self.spellings(i) if mark in cell)
            else:
                yield from column[np.strings.find(column, mark) >= 0]
