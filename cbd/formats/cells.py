"""A table's body, kept so that a large one is quick to read and small in memory."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.formats.dialect import COMMENT_MARK, MISSING, RULE, Row, split_rows

PLAIN_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def packed(cells: Iterable[str]) -> NDArray[Any]:
    """Cells as an array, which takes a quarter of the memory of Python's strings."""
    return np.fromiter(cells, np.dtypes.StringDType())


@dataclass(eq=False)
class Cells:
    """A table's body. Plain numbers are read in bulk, and their text is cut out only on demand."""

    words: list[NDArray[Any] | None]  # each column's text, or None if it is in `numbers`
    numbers: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    text: NDArray[Any] = field(default_factory=lambda: np.empty(0, object))  # the rows of `numbers`
    separator: str = ""
    decimal_mark: str = "."  # the one that `numbers` were read with
    places: list[int] = field(default_factory=list)  # where each column is in a row of `text`
    text_width: int = 0

    def column(self, column: int, rows: Any = slice(None)) -> NDArray[Any]:
        if (words := self.words[column]) is not None:
            return np.asarray(words[rows])
        lines = self.text[rows]
        place = self.places[column]
        after = self.text_width - place
        if any('"' in line for line in lines):
            cells = (row.cells[place] for row in split_rows("", lines, self.separator))
        elif place < after:  # split from the nearer end
            cells = (line.split(self.separator, place + 1)[place] for line in lines)
        else:
            cells = (line.rsplit(self.separator, after)[-after] for line in lines)
        return packed(map(str.strip, cells))

    def whole(self) -> NDArray[Any]:
        if not len(self.text):
            return np.column_stack([self.column(i) for i in range(len(self.words))])
        rows = (row.cells for row in split_rows("", self.text, self.separator))
        return packed(chain.from_iterable(rows)).reshape(len(self.text), -1)[:, self.places]

    def as_words(self) -> "Cells":
        return Cells(list(self.whole().T))

    def rows(self, keep: Any) -> "Cells":
        kept = replace(self, words=[None if w is None else w[keep] for w in self.words])
        if len(self.text):
            kept.numbers = self.numbers[keep]
            kept.text = self.text[keep]
        return kept

    def columns(self, keep: list[int]) -> "Cells":
        kept = replace(self, words=[self.words[i] for i in keep])
        if len(self.text):
            kept.numbers = self.numbers[:, keep]
            kept.places = [self.places[i] for i in keep]
        return kept

    def is_empty(self, column: int) -> bool:
        if self.words[column] is None and not np.isnan(self.numbers[:, column]).all():
            return False
        return not any(self.column(column))

    def containing(self, mark: str) -> Iterator[str]:
        """The cells that hold a point, or a comma."""
        anywhere = mark == self.decimal_mark and any(mark in line for line in self.text)
        for column in self.whole().T if anywhere else self.words:
            if column is None:
                continue
            if column.dtype == object:
                yield from (cell for cell in column if mark in cell)
            else:
                yield from column[np.strings.find(column, mark) >= 0]


def read_in_bulk(lines: list[str], separator: str, top: list[Row], width: int) -> Cells | None:
    """The cells by NumPy's parser, if each line is a full row with numbers where `top` has them.

    It accepts less than `split_rows` and `to_number` do, and they still read all that is no number.
    """
    sample = [set(cells) for cells in zip(*(row.cells for row in top), strict=False)]
    numeric = [i for i, cells in enumerate(sample) if _are_plain(cells - MISSING)]
    simple = _simple_rows(lines, separator)
    if len(sample) != width or not numeric or not simple:
        return None

    # NumPy knows only decimal points, so the two marks change places while it reads.
    has_commas = any("," in cell for i in numeric for cell in sample[i])
    swap = str.maketrans(".,", ",.") if has_commas else {}
    # It is fastest alone, so it gets help with gaps only in columns known to have them, at first.
    for with_gaps in ([i for i in numeric if sample[i] & MISSING], numeric):
        with suppress(ValueError):
            words, numbers = _load(simple, separator, width, numeric, with_gaps, swap)
            text = np.array(simple, object)
            mark = "," if has_commas else "."
            return Cells(words, numbers, text, separator, mark, list(range(width)), width)
    return None


def _are_plain(cells: set[str]) -> bool:
    return bool(cells) and all(map(PLAIN_NUMBER.fullmatch, cells))


def _simple_rows(lines: list[str], separator: str) -> list[str] | None:
    """The lines, if NumPy will split them as `split_rows` does and none of them is empty."""
    if not all(line.strip(separator + ' \t"') for line in lines):
        return None
    if separator == " ":
        is_simple = all(line.isascii() and '"' not in line for line in lines)
        return [" ".join(line.split()) for line in lines] if is_simple else None
    quoted = "\n".join(line for line in lines if '"' in line)
    within = f"[^{separator}\n]"
    whole_cell = f'"(?<!{within}")(?:[^"\n\t]++|"")*+"(?!{within})'
    return None if '"' in re.sub(whole_cell, "", quoted) else lines


def _load(
    lines: list[str],
    separator: str,
    width: int,
    numeric: list[int],
    with_gaps: list[int],
    swap: dict[int, int],
) -> tuple[list[NDArray[Any] | None], NDArray[np.float64]]:
    """NumPy reads each different word as a code number. Anything odd is a ValueError."""
    codes: dict[int, dict[str, int]] = {
        i: defaultdict(count().__next__) for i in set(range(width)).difference(numeric)
    }
    converters: Any = {i: known.__getitem__ for i, known in codes.items()}
    converters |= dict.fromkeys(with_gaps, _number_or_gap)
    if swap:
        lines = [line.translate(swap) for line in lines]
        separator = separator.translate(swap)
    numbers = np.loadtxt(
        lines, delimiter=separator, comments=None, quotechar='"', converters=converters, ndmin=2
    )
    if numbers.shape != (len(lines), width):
        raise ValueError("the rows have another width")
    if any(COMMENT_MARK.match(cell) or RULE.match(cell) for cell in codes.get(0, ())):
        raise ValueError("a row may be a comment")

    words: list[NDArray[Any] | None] = [None] * width
    for i, known in codes.items():
        different = np.array([cell.strip().translate(swap) for cell in known], object)
        words[i] = different[numbers[:, i].astype(int)]  # equal cells are shared
    return words, numbers


def _number_or_gap(cell: str) -> float:
    if "_" in cell:  # which Python allows in a number
        raise ValueError(cell)
    return math.nan if cell in MISSING else float(cell)
