"""Which of a table's lines are its titles, header, units, data and footnotes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from cbd.formats.dialect import (
    COMMENT_MARK,
    NUMERAL,
    SAMPLE,
    Row,
    find_separator,
    is_filler,
    is_word,
    split_line,
    to_number,
    typical,
)
from cbd.formats.quantities import UNIT

MOST_FOOTNOTES = 20
YEARS = range(1800, 2200)


@dataclass
class Top:
    """The first rows of a table, sorted into titles, header, units and data."""

    titles: list[Row]
    heading: Row | None
    units: Row | None
    data: list[Row]


class Layout:
    """What the first rows show: the table's width, and which of its columns hold numbers."""

    def __init__(self, text: Sequence[str], rows: list[Row], separator: str) -> None:
        self.text = text  # all the lines
        self.rows = rows  # the first rows
        self.separator = separator
        self.sample = [row.cells for row in rows]
        with_numbers = [row for row in self.sample if _has_number(row)]
        self.likely_data = with_numbers or self.sample
        surely_data = typical(self.sample, with_numbers)
        self.width = mode(map(len, self.likely_data + surely_data[1:]))
        self.numeric = _columns_where(NUMERAL.fullmatch, surely_data)
        self.used = _columns_where(bool, self.sample)  # empty columns may pad it on either side
        self._name_row_names()

    def split_top(self, header: bool | None, comments: list[int]) -> Top:
        """Tell the parts apart. `header` settles whether there is one, unless it is None."""
        rows = self.rows
        found = None if header is False else self._find_header()
        # The titles end at the header or, if there is none, at the first row that is not prose.
        start = len(list(takewhile(self._is_title, self.sample))) if found is None else found
        if start == len(rows) or header is False:
            return Top(rows[:start], None, None, rows[start:])

        heading = None
        if found is None or self._is_units(rows[found].cells):
            heading = self._commented_header([n for n in comments if n < rows[start].line])
        data = rows[start:]
        if not heading and (found is not None or header):
            heading = data.pop(0)
        units = None
        if heading and data and self._is_units(data[0].cells):
            units = data.pop(0)
        return Top(rows[:start], heading, units, data)

    def find_end(self, first: int) -> tuple[int, list[Row]]:
        """The last line of the data that begin at line `first`, and the footnotes under them.

        It reads upwards from the end. A word or two could be the name of a row with no values, so
        it counts as a footnote only if an empty line or a sentence stands above it.
        """
        footnotes: list[Row] = []
        candidates: list[Row] = []  # those that are still in doubt
        sampled = dict(self.rows)
        for number in range(len(self.text), first, -1):
            line = self.text[number - 1]
            if is_filler(line, self.separator):
                footnotes += candidates  # they stand apart from the table
                candidates = []
                continue
            cells = sampled.get(number) or split_line(line, self.separator)
            is_part_of_cell = line.count('"') % 2 == 1  # a quoted cell may have several lines
            if is_part_of_cell or not self._is_prose(cells):
                break
            if len(footnotes) + len(candidates) == MOST_FOOTNOTES:
                break
            candidates.append(Row(number, cells))
            words = " ".join(cells)
            if ":" in words or len(words.split()) > 3:  # a sentence
                footnotes += candidates
                candidates = []
        else:
            number = first
        last = candidates[0].line if candidates else number
        return last, footnotes[::-1]

    def count_names(self, row: list[str]) -> int:
        """How many different words a possible header has where the rows below have numbers."""
        filled = _count_filled(row)
        has_index = row[0] == "" and 0 in self.used  # pandas gives its row numbers no name
        named = filled + 1 if has_index else filled
        is_full = 2 * named > min(self.width, len(self.used))
        # Blanks split any sentence, so there only the right number of words makes a header.
        may_be_prose = self.separator == " " or row[0].startswith("#")
        if not is_full or (may_be_prose and len(row) != self.width) or "?" in row:
            return 0
        names = [row[i] for i in self.numeric or range(len(row)) if i < len(row)]
        words = len(set(filter(is_word, names)))
        labels = self._count_labels(row)
        if words == 1 and labels > 0:
            return 0  # a row of data with one typo
        if not self.numeric and 2 * labels >= filled:
            return 0  # a row of data in a table of words
        return words

    def may_be_one_column(self) -> bool:
        """Whether the rows under a lone name could also be numbers with decimal commas."""
        first, *rest = self.sample
        are_pairs = all(re.fullmatch(r"-?\d+,\d+", self.separator.join(row)) for row in rest)
        return len(first) == 1 and are_pairs

    def _name_row_names(self) -> None:
        """Add the empty name that R leaves out, over its quoted names of rows."""
        is_quoted = all(self.text[row.line - 1].startswith('"') for row in self.rows)
        first = self.sample[0]
        lacks_one = len(first) > 1 and len(first) == self.width - 1
        if is_quoted and lacks_one and all(map(is_word, first)):
            first.insert(0, "")

    def _find_header(self) -> int | None:
        """The row above the numbers that names the most columns."""
        best = None
        best_score = (0, 0)
        for i, row in enumerate(self.sample):
            if best is None and self._is_pandas_header(row, self.sample[i + 1 :]):
                return i
            if self._is_data(row):
                break
            is_units = best == i - 1 and self._is_units(row)
            names = 0 if _has_number(row) or is_units else self.count_names(row)
            score = (names, _count_filled(row))
            if names and score > best_score:
                best = i
                best_score = score
            if not self.numeric and len(row) == self.width and all(row):
                break  # with no numbers to go by, the table has begun by its first full row
        return best

    def _is_pandas_header(self, row: list[str], below: list[list[str]]) -> bool:
        """Whether it is the ",0,1,2" that pandas writes over an array and its index."""
        numbers = [cell for cell in row if NUMERAL.fullmatch(cell)]
        if row[0] or not numbers or numbers != [str(i) for i in range(len(numbers))]:
            return False
        names_the_rest = _count_filled(row) == len(self.used) - 1
        index = {other[0] for other in below} - {""}
        return names_the_rest and len(index) == len(below) > 1

    def _commented_header(self, comments: list[int]) -> Row | None:
        """The last comment with a name for each column, as NumPy's savetxt and gnuplot have it."""
        found = None
        for number in comments[-SAMPLE:]:
            names = self._names_in_comment(self.text[number - 1])
            are_names = all(is_word(name) and not re.search("[:=]", name) for name in names)
            if len(names) == self.width and are_names and not (found and self._is_units(names)):
                found = Row(number, names)
        return found

    def _names_in_comment(self, line: str) -> list[str]:
        """A comment's words, split at the table's separator or else at one of its own."""
        mark = COMMENT_MARK.match(line)
        if not mark:
            return []
        text = re.sub(r"(?i)^(columns|fields):", "", line[mark.end() :].strip())
        names = _names_in(text, self.separator) if self.separator in text.strip() else [text]
        return names if len(names) == self.width else _names_in(text, find_separator([text]))

    def _is_data(self, row: list[str]) -> bool:
        """Whether a row is full, and has at least half the numbers that a row of data has."""
        numbers = sum(1 for cell in row if NUMERAL.fullmatch(cell))
        is_detail = row[0].endswith(":")  # as in "Samples:,150"
        is_full = len(row) == self.width and 2 * _count_filled(row) >= len(self.used)
        return is_full and not is_detail and 2 * numbers >= max(len(self.numeric), 1)

    def _is_units(self, row: list[str]) -> bool:
        """Whether there are no numbers in a row, and mostly units where others have numbers."""
        cells = [row[i] for i in self.numeric if i < len(row) and row[i]]
        units = [cell for cell in cells if UNIT.fullmatch(cell)]
        if _has_number(row) or not units:
            return False
        if set(units) == {"-"}:  # which also stands for a gap
            return not any(map(is_word, row))
        return 2 * len(units) >= len(cells) and not self._count_labels(row)

    def _count_labels(self, row: list[str]) -> int:
        """How many words of this row come again in their columns of data, as classes do."""
        labels: set[int] = set()
        words = [(i, cell) for i, cell in enumerate(row) if is_word(cell)]
        for other in self.likely_data:
            if other is not row:
                labels.update(i for i, word in words if i < len(other) and other[i] == word)
        return len(labels)

    def _is_title(self, row: list[str]) -> bool:
        """Whether a row with no header under it is a line of prose."""
        if self.width == 1 or self._count_labels(row):
            return False
        alone = is_word(row[0]) and not any(row[1:])
        if len(row) == self.width:  # a spreadsheet pads its title with empty cells
            return alone and 0 in self.numeric
        sentence = self.separator == " " and _is_mostly_words(row)
        return alone or sentence or row[0].startswith("#")

    def _is_prose(self, row: list[str]) -> bool:
        """Whether a row under the data is one piece of text, where a row of data has more."""
        filled = list(filter(None, row))
        if len(self.used) == 1 or not (self.numeric and filled) or self._count_labels(row):
            return False
        if self.separator == " ":
            return len(row) != self.width and _is_mostly_words(row)
        is_short = len(row) < self.width and not _has_number(row)
        return (len(filled) == 1 or is_short) and is_word(filled[0])


def counts_up(cells: list[str]) -> bool:
    """Whether a row's numbers are like 0, 1, 2 or 1990, 2000, as those of a header may be."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    if len(numbers) < 2 or len(numbers) < sum(1 for cell in cells if NUMERAL.fullmatch(cell)):
        return False
    steps = np.diff(numbers)
    if all(number in YEARS for number in numbers):
        return bool((steps > 0).all())
    return len(numbers) >= max(3, len(cells) - 1) and bool((steps == 1).all())


def may_be_numbered_header(rows: list[Row]) -> bool:
    """Whether the first row counts up, and is unlike the rows under it."""
    first = rows[0].cells
    if len(rows) < 2 or not counts_up(first) or counts_up(rows[1].cells):
        return False
    numbered = [i for i, cell in enumerate(first) if NUMERAL.fullmatch(cell)]
    if len(numbered) >= 10:  # so long a count is no accident
        return True
    unlike = 0
    for i in numbered:
        below = [row.cells[i] for row in rows[1:] if i < len(row.cells)]
        if _stands_out(int(first[i]), below):
            unlike += 1
    return 2 * unlike > len(numbered)


def _stands_out(number: int, cells: list[str]) -> bool:
    """Whether a whole number is far from these cells' numbers, or most of those are not whole."""
    values = np.array([to_number(cell, decimal_comma="," in cell) for cell in cells])
    values = values[abs(values) < 1e300]  # finite, and so is their spread
    if len(set(values)) < 2:
        return False
    spread = np.ptp(values)
    is_far = not values.min() - 2 * spread <= number <= values.max() + 2 * spread
    has_fractions = len(values) >= 10 and np.mean(values % 1 != 0) > 0.5
    return bool(is_far or (has_fractions and not _starts_curve(number, values)))


def _starts_curve(number: int, values: NDArray[np.float64]) -> bool:
    """Whether the values lie on a smooth curve that begins at the number, as a run's results do."""
    bends = abs(np.diff([number, *values], n=2))
    is_smooth = bends[1:].max() < np.ptp(values) / 4
    return bool(is_smooth and bends[0] <= 2 * bends[1:].max() + 1e-9)


def _columns_where(test: Callable[[str], object], rows: list[list[str]]) -> set[int]:
    """The columns in which some cell passes the test."""
    return {i for row in rows for i, cell in enumerate(row) if test(cell)}


def _has_number(row: list[str]) -> bool:
    return any(map(NUMERAL.fullmatch, row))


def _count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_mostly_words(row: list[str]) -> bool:
    return 2 * len(list(filter(is_word, row))) > len(row)


def _names_in(line: str, separator: str) -> list[str]:
    """Split a line into names. Among blanks, a unit in brackets belongs to the name before it."""
    if separator == " ":
        return re.findall(r"\S+(?:\s+(?:\([^()]*\)|\[[^\[\]]*\]))?", line)
    return split_line(line, separator)
