"""Reading plain rows quickly, with NumPy's parser.

This is only a fast path. Where it meets anything unusual it gives up, and `dialect.split_rows`
reads the table instead. Both ways must give the same table.
"""

import math
import re
from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.formats.cells import Cells
from cbd.formats.dialect import LONGEST_CELL, MARKS, MISSING, Row, is_comment, split_line
from cbd.formats.lines import Lines

PLAIN_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
RARE_BLANKS = "\v\f\x1c\x1d\x1e\x1f"  # at which NumPy splits, but `split_rows` does not


def read_in_bulk(lines: Lines, separator: str, top: list[Row], width: int) -> Cells | None:
    """The cells, or None unless each line is a full row with numbers where the `top` rows do."""
    sample = [set(cells) for cells in zip(*(row.cells for row in top), strict=False)]
    if len(sample) != width or not _split_simply(lines, separator):
        return None
    parser = Parser(sample, separator)
    try:
        numbers = parser.read(lines)
    except ValueError:
        return None

    vocabularies = {column: parser.vocabulary(column) for column in parser.codes}
    words: list[NDArray[Any] | None] = [None] * width
    for column, vocabulary in vocabularies.items():
        if max(map(len, vocabulary)) > LONGEST_CELL:
            return None
        codes = numbers[:, column].astype(np.int32)
        words[column] = np.array(vocabulary, object)[codes]  # equal cells are shared
    cells = Cells(
        words,
        numbers=numbers,
        text=lines,
        separator=separator,
        decimal_mark="," if parser.swap else ".",
        places=list(range(width)),
        text_width=width,
        vocabularies=vocabularies,
    )
    return None if _has_comment(cells) or _has_empty_row(cells) else cells


def _split_simply(lines: Lines, separator: str) -> bool:
    """Whether NumPy will split them as `split_rows` does."""
    if separator == " ":
        is_ascii = all("".join(batch).isascii() for batch in lines.batches())
        return is_ascii and not any(map(lines.have, '"' + RARE_BLANKS))
    # They agree if every quotation mark belongs to a cell that is quoted from end to end.
    within = f"[^{separator}\n]"
    whole_cell = re.compile(f'"(?<!{within}")(?:[^"\n\t]++|"")*+"(?!{within})')
    return not any('"' in whole_cell.sub("", "\n".join(batch)) for batch in lines.batches('"'))


def _has_comment(cells: Cells) -> bool:
    """Whether a line is a comment. If one is, its comment mark was read as part of a word."""
    words = "".join(map("".join, cells.vocabularies.values()))
    if not any(mark in words for mark in MARKS):
        return False
    return any(is_comment(line, cells.separator) for line in cells.text)


def _has_empty_row(cells: Cells) -> bool:
    """Whether a row is all empty cells. Only the rows with no number and no word are split."""
    suspects = np.ones(len(cells.text), bool)
    for column, words in enumerate(cells.words):
        suspects &= np.isnan(cells.numbers[:, column]) if words is None else words == ""
        if not suspects.any():
            return False
    return not all(split_line(line, cells.separator) for line in cells.text[suspects])


class Parser:
    """Reads lines as a matrix of floats, in which each distinct word is a code number.

    `sample` has the cells that each column holds in the first rows. A later cell or row that does
    not fit them is a ValueError.
    """

    def __init__(self, sample: list[set[str]], separator: str) -> None:
        self.width = len(sample)
        self.numeric = [i for i, cells in enumerate(sample) if _are_plain(cells - MISSING)]
        self.with_gaps = [i for i in self.numeric if sample[i] & MISSING]
        # For each column of words, a dictionary that gives a new word the next code.
        self.codes: dict[int, dict[str, int]] = {}
        for i in set(range(self.width)).difference(self.numeric):
            self.codes[i] = defaultdict(count().__next__)
        # NumPy knows only decimal points, so the two marks change places while it reads.
        has_commas = any("," in cell for i in self.numeric for cell in sample[i])
        self.swap = str.maketrans(".,", ",.") if has_commas else {}
        self.delimiter = None if separator == " " else separator.translate(self.swap)

    def read(self, lines: Lines) -> NDArray[np.float64]:
        # Every cell takes a character, so short rows under a wide top cannot ask for gigabytes.
        if len(lines) * (self.width - 1) > lines.characters:
            raise ValueError("the rows have another width")
        numbers = np.empty((len(lines), self.width))
        row = 0
        for batch in lines.batches():
            numbers[row : row + len(batch)] = self._read_batch(batch)
            row += len(batch)
        return numbers

    def vocabulary(self, column: int) -> list[str]:
        """A column's words, in the order of their codes."""
        words = list(map(str.strip, self.codes[column]))
        return [word.translate(self.swap) for word in words] if self.swap else words

    def _read_batch(self, lines: list[str]) -> NDArray[np.float64]:
        if not lines[0].strip():  # NumPy would warn if all the lines were empty
            raise ValueError("a row is empty")
        if self.swap:
            lines = "\n".join(lines).translate(self.swap).split("\n")
        # NumPy is fastest alone, so at first it gets help only in columns known to have gaps.
        with suppress(ValueError):
            return self._load(lines, self.with_gaps)
        return self._load(lines, self.numeric)

    def _load(self, lines: list[str], with_gaps: list[int]) -> NDArray[np.float64]:
        converters: Any = {i: known.__getitem__ for i, known in self.codes.items()}
        converters |= dict.fromkeys(with_gaps, _number_or_gap)
        numbers = np.loadtxt(
            lines,
            delimiter=self.delimiter,
            comments=None,
            quotechar='"',
            converters=converters,
            ndmin=2,
        )
        if numbers.shape != (len(lines), self.width):
            raise ValueError("the rows have another width, or one is empty")
        return numbers


def _are_plain(cells: set[str]) -> bool:
    return bool(cells) and all(map(PLAIN_NUMBER.fullmatch, cells))


def _number_or_gap(cell: str) -> float:
    if "_" in cell:  # which Python allows in a number
        raise ValueError(cell)
    return math.nan if cell in MISSING else float(cell)
