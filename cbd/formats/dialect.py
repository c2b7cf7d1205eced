"""How a table was saved: what separates its cells, how it spells numbers, and where it starts."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError

SAMPLE = 100  # the rows from which the layout is judged
# "Na" is sodium, and "-" and "None" are common classes, so none of them is here.
MISSING = {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>"}
# A number as any country writes it, with or without thousands separators.
NUMERAL = re.compile(r"[-+\u2212]?(?=[.,]?\d)(\d{1,3}([.,\s]\d{3})+|\d*)([.,]\d*)?([eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")  # about one, or about a thousand?


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_lines(path: str) -> list[str]:
    not_text = DataError(f"{path} is not UTF-8 text.", remedy="Save it as UTF-8 CSV.", file=path)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    except FileNotFoundError:
        raise DataError(f"{path} does not exist.", file=path) from None
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.", file=path) from None
    if "\0" in text:
        raise not_text
    return text.split("\n")


def quote(text: str) -> str:
    """The user's text, short and safe enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def to_number(cell: str, decimal_comma: bool) -> float:
    """A cell's value: NaN if it is missing, and infinity if it is no usable number."""
    if cell in MISSING:
        return math.nan
    if "_" in cell or (decimal_comma and "." in cell and AMBIGUOUS.fullmatch(cell)):
        return math.inf
    try:
        return float((cell.replace(",", ".") if decimal_comma else cell).replace("\u2212", "-"))
    except ValueError:
        return math.inf


def proves_decimal_mark(cell: str) -> bool:
    """Whether the one comma or point in a cell cannot be there to set off thousands."""
    return math.isfinite(to_number(cell, decimal_comma=True)) and not AMBIGUOUS.fullmatch(cell)


def find_separator(lines: Iterable[str]) -> str:
    """The first of tab, semicolon, comma and blank that most rows have outside quotes."""
    top = "\n".join(islice(filter(str.strip, lines), SAMPLE))
    rows = re.sub(r'"[^"]*"', "x", top).split("\n")
    rows = rows[len(rows) // 2 :]  # clear of any title
    # In "1,5 2,5" the commas are decimal marks.
    comma = "" if any(re.search(r",\d+ +-?\d+,\d", row) for row in rows) else ","
    for separator in f"\t;{comma} ":
        if 2 * sum(separator in row.strip(" ") for row in rows) >= len(rows):
            return separator
    return "\t"  # one column


def split_rows(path: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty, with their cells stripped."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for raw in reader:
            if any(cells := list(map(str.strip, raw))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {line}: {error}.",
            remedy="Check its quotation marks.",
            file=path,
            row=line,
        ) from None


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

    def column(self, column: int, rows: Any = slice(None)) -> NDArray[Any]:
        if (words := self.words[column]) is not None:
            return np.asarray(words[rows])
        mark, after = self.separator, self.numbers.shape[1] - column
        if column < after:  # split from the nearer end
            cells = (line.split(mark, column + 1)[column] for line in self.text[rows])
        else:
            cells = (line.rsplit(mark, after)[-after] for line in self.text[rows])
        return packed(map(str.strip, cells))

    def whole(self) -> NDArray[Any]:
        if not len(self.text):
            return np.column_stack([self.column(i) for i in range(len(self.words))])
        rows = (row.cells[: len(self.words)] for row in split_rows("", self.text, self.separator))
        return packed(chain.from_iterable(rows)).reshape(len(self.text), -1)

    def rows(self, keep: Any) -> "Cells":
        kept = replace(self, words=[None if w is None else w[keep] for w in self.words])
        if len(self.text):
            kept.numbers, kept.text = self.numbers[keep], self.text[keep]
        return kept

    def containing(self, mark: str) -> Iterator[str]:
        """The cells that hold a point, or a comma, which no plain number does."""
        anywhere = mark == "." and any(mark in line for line in self.text)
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
    sample = zip(*(row.cells for row in top), strict=False)
    plain = [all(re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", c) for c in cells) for cells in sample]
    if len(plain) != width or not any(plain):
        return None
    codes: dict[int, dict[str, int]] = {
        i: defaultdict(count().__next__) for i in range(width) if not plain[i]
    }
    coders: Any = {i: known.__getitem__ for i, known in codes.items()}
    words: list[NDArray[Any] | None] = [None] * width
    try:
        numbers = np.loadtxt(lines, delimiter=separator, comments=None, converters=coders, ndmin=2)
        for i, known in codes.items():
            # Each different cell must stay one cell when another follows it.
            pairs = split_rows("", (f"{cell}{separator}0" for cell in known), separator)
            cells = [cell for (_, (cell, _)), _ in zip(pairs, known, strict=True)]
            words[i] = np.array(cells, object)[numbers[:, i].astype(int)]  # equal cells are shared
    except (ValueError, DataError):
        return None
    if numbers.shape != (len(lines), width):
        return None
    return Cells(words, numbers, np.array(lines, object), separator)


class Layout:
    """What the first rows show: the table's width, and which are titles, header and data."""

    def __init__(self, top: list[Row], separator: str) -> None:
        self.top = [row.cells for row in top]
        self.separator = separator
        body = self.top[len(top) // 2 :]  # clear of any title
        # The most common width of the rows that hold numbers, or failing those, of all.
        numbered = [row for row in self.top if any(map(NUMERAL.fullmatch, row))]
        self.width = mode(map(len, (numbered or self.top) + body[1:]))
        self.numeric = {i for row in body for i, cell in enumerate(row) if NUMERAL.fullmatch(cell)}

    def find_header(self) -> int | None:
        """The row above the numbers that names the most columns."""
        scores = []
        for row in self.top:
            numbers = sum(map(bool, map(NUMERAL.fullmatch, row)))
            if len(row) == self.width and 2 * numbers >= max(len(self.numeric), 1):
                break
            scores.append(0 if numbers else self.count_names(row))
        return scores.index(max(scores)) if any(scores) else None

    def count_names(self, row: list[str]) -> int:
        """How many words a possible header has where the rows below have numbers."""
        filled = sum(map(bool, row))
        # Data frames leave the column of row numbers without a name.
        full = 2 * (filled + (row[0] == "")) > self.width
        # Blanks split any sentence, so there only the right number of words makes a header.
        fits = self.separator != " " or (len(row) == self.width and row[0] != "#")
        fits &= len(row) == self.width or not row[0].startswith("#")
        if not (full and fits) or "?" in row:
            return 0
        names = sum(is_word(row[i]) for i in self.numeric or range(len(row)) if i < len(row))
        return 0 if names == 1 and self.has_label(row) else names

    def has_label(self, row: list[str]) -> bool:
        """Whether a word of this row comes again in its column, as classes do."""
        others = (other for other in self.top if other is not row)
        return any(a == b and is_word(a) for o in others for a, b in zip(row, o, strict=False))

    def is_title(self, row: list[str]) -> bool:
        """Whether a row with no header under it is a line of prose."""
        if self.width == 1 or self.has_label(row):
            return False
        alone = is_word(row[0]) and not any(row[1:])
        if (
            len(row) == self.width and row[0] != "#"
        ):  # a spreadsheet pads its title with empty cells
            return alone and 0 in self.numeric
        sentence = self.separator == " " and 2 * sum(map(is_word, row)) > len(row)
        return alone or sentence or row[0].startswith("#")

    def may_be_one_column(self) -> bool:
        """Whether the rows under a lone name read as well as numbers with decimal commas."""
        pairs = all(re.fullmatch(r"-?\d+,\d+", self.separator.join(row)) for row in self.top[1:])
        return len(self.top[0]) == 1 and pairs


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a mistyped number such as 5.l or 3cm."""
    numberlike = re.match(r"[-+.,]*\d|[-+]?inf$", cell, re.IGNORECASE)
    return cell not in MISSING and not numberlike and any(map(str.isalpha, cell))
