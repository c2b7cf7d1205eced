"""Which of a table's lines are its titles, header, units, data and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import mode

from cbd.formats.dialect import (
    COMMENT_MARK,
    NUMERAL,
    Row,
    find_separator,
    is_filler,
    is_word,
    split_line,
    typical,
)
from cbd.formats.quantities import UNIT

MOST_FOOTNOTES = 20


@dataclass
class Top:
    """The first rows of a table, by their parts."""

    titles: list[Row]
    heading: Row | None
    units: Row | None
    data: list[Row]


class Layout:
    """What the first rows show: the table's width, and which of its columns hold numbers."""

    def __init__(self, text: Sequence[str], rows: list[Row], separator: str) -> None:
        self.text = text
        self.rows = rows
        self.separator = separator
        self.top = [row.cells for row in rows]
        numbered = [row for row in self.top if any(map(NUMERAL.fullmatch, row))]
        body = typical(self.top, numbered)
        self.data = numbered or self.top
        self.width = mode(map(len, self.data + body[1:]))
        self.numeric = {i for row in body for i, cell in enumerate(row) if NUMERAL.fullmatch(cell)}
        # Empty columns may pad the table on any side.
        self.used = {i for row in self.top for i, cell in enumerate(row) if cell}
        self._name_row_names()

    def split_top(self, header: bool | None, comments: list[int]) -> Top:
        """Tell the parts apart. `header` settles whether there is one, unless it is None."""
        rows = self.rows
        found = None if header is False else self._find_header()
        start = len(list(takewhile(self._is_title, self.top))) if found is None else found
        if start == len(rows) or header is False:
            return Top(rows[:start], None, None, rows[start:])

        heading = None
        if found is None or self._is_units(rows[found].cells):
            heading = self._commented_header([n for n in comments if n < rows[start].line])
        data = rows[start:]
        if not heading and (found is not None or header):
            heading = data.pop(0)
        units = data.pop(0) if heading and data and self._is_units(data[0].cells) else None
        return Top(rows[:start], heading, units, data)

    def find_end(self, first: int) -> tuple[int, list[Row]]:
        """The last line of the data that begin at line `first`, and the footnotes under them."""
        footnotes: list[Row] = []
        candidates: list[Row] = []
        sampled = dict(self.rows)
        for number in range(len(self.text), first, -1):
            line = self.text[number - 1]
            if is_filler(line, self.separator):
                footnotes += candidates  # they stand apart from the table
                candidates = []
                continue
            cells = sampled.get(number) or split_line(line, self.separator)
            if line.count('"') % 2 or not self._is_prose(cells):
                break
            if len(footnotes) + len(candidates) == MOST_FOOTNOTES:
                break
            candidates.append(Row(number, cells))
            words = " ".join(cells)
            if ":" in words or len(words.split()) > 3:  # a sentence is no name of a row
                footnotes += candidates
                candidates = []
        else:
            number = first
        last = candidates[0].line if candidates else number
        return last, footnotes[::-1]

    def count_names(self, row: list[str]) -> int:
        """How many different words a possible header has where the rows below have numbers."""
        filled = sum(map(bool, row))
        # Data frames leave the column of row numbers without a name.
        full = 2 * (filled + (row[0] == "" and 0 in self.used)) > min(self.width, len(self.used))
        # Blanks split any sentence, so there only the right number of words makes a header.
        fits = len(row) == self.width or not (self.separator == " " or row[0].startswith("#"))
        if not (full and fits) or "?" in row:
            return 0
        names = [row[i] for i in self.numeric or range(len(row)) if i < len(row)]
        words = len(set(filter(is_word, names)))
        labels = self._count_labels(row)
        is_data = (words == 1 and labels) or (not self.numeric and 2 * labels >= filled)
        return 0 if is_data else words

    def may_be_one_column(self) -> bool:
        """Whether the rows under a lone name read as well as numbers with decimal commas."""
        pairs = all(re.fullmatch(r"-?\d+,\d+", self.separator.join(row)) for row in self.top[1:])
        return len(self.top[0]) == 1 and pairs

    def _name_row_names(self) -> None:
        """R writes no name, not even an empty one, over its quoted names of rows."""
        is_quoted = all(self.text[row.line - 1].startswith('"') for row in self.rows)
        first = self.top[0]
        if is_quoted and len(first) == self.width - 1 > 1 and all(map(is_word, first)):
            first.insert(0, "")

    def _find_header(self) -> int | None:
        """The row above the numbers that names the most columns."""
        best = None
        best_score = (0, 0)
        for i, row in enumerate(takewhile(lambda row: not self._is_data(row), self.top)):
            has_numbers = any(map(NUMERAL.fullmatch, row))
            is_units = best == i - 1 and self._is_units(row)
            names = 0 if has_numbers or is_units else self.count_names(row)
            score = (names, sum(map(bool, row)))
            if names and score > best_score:
                best = i
                best_score = score
            if not self.numeric and len(row) == self.width and all(row):
                break  # with no numbers to go by, the table has begun by its first full row
        return best

    def _commented_header(self, comments: list[int]) -> Row | None:
        """The last comment with a name for each column, as NumPy's savetxt and gnuplot have it."""
        found = None
        for number in comments:
            line = self.text[number - 1]
            if mark := COMMENT_MARK.match(line):
                line = re.sub(r"(?i)^(columns|fields):", "", line[mark.end() :].strip())
                names = _names_in(line, self.separator if self.separator in line.strip() else "")
                if len(names) != self.width:
                    names = _names_in(line, find_separator([line]))
                are_names = all(is_word(name) and not re.search("[:=]", name) for name in names)
                if len(names) == self.width and are_names and not (found and self._is_units(names)):
                    found = Row(number, names)
        return found

    def _is_data(self, row: list[str]) -> bool:
        numbers = sum(map(bool, map(NUMERAL.fullmatch, row)))
        is_detail = row[0].endswith(":")  # as in "Samples:,150"
        is_full = len(row) == self.width and 2 * sum(map(bool, row)) >= len(self.used)
        return is_full and not is_detail and 2 * numbers >= max(len(self.numeric), 1)

    def _is_units(self, row: list[str]) -> bool:
        """Whether there are no numbers in a row, and mostly units where others have numbers."""
        cells = [row[i] for i in self.numeric if i < len(row) and row[i]]
        units = [cell for cell in cells if UNIT.fullmatch(cell)]
        if any(map(NUMERAL.fullmatch, row)) or not units:
            return False
        if set(units) == {"-"}:  # which also stands for a gap
            return not any(map(is_word, row))
        return 2 * len(units) >= len(cells) and not self._count_labels(row)

    def _count_labels(self, row: list[str]) -> int:
        """How many words of this row come again in their columns of data, as classes do."""
        others = [other for other in self.data if other is not row]
        return sum(
            is_word(cell) and any(other[i : i + 1] == [cell] for other in others)
            for i, cell in enumerate(row)
        )

    def _is_title(self, row: list[str]) -> bool:
        """Whether a row with no header under it is a line of prose."""
        if self.width == 1 or self._count_labels(row):
            return False
        alone = is_word(row[0]) and not any(row[1:])
        if len(row) == self.width:  # a spreadsheet pads its title with empty cells
            return alone and 0 in self.numeric
        sentence = self.separator == " " and 2 * sum(map(is_word, row)) > len(row)
        return alone or sentence or row[0].startswith("#")

    def _is_prose(self, row: list[str]) -> bool:
        """Whether a row under the data is one piece of text, where a row of data has more."""
        filled = list(filter(None, row))
        if len(self.used) == 1 or not (self.numeric and filled) or self._count_labels(row):
            return False
        if self.separator == " ":
            return len(row) != self.width and 2 * sum(map(is_word, row)) > len(row)
        is_short = len(row) < self.width and not any(map(NUMERAL.fullmatch, row))
        return (len(filled) == 1 or is_short) and is_word(filled[0])


def _names_in(line: str, separator: str) -> list[str]:
    """Where blanks separate names, a unit in brackets belongs to the name before it."""
    if separator == " ":
        return re.findall(r"\S+(?:\s+(?:\([^()]*\)|\[[^\[\]]*\]))?", line)
    return split_line(line, separator) if separator else [line]
