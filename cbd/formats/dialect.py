"""How a table was typed or saved: how it spells numbers, and what separates its cells."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from cbd.core.errors import DataError
from cbd.formats.lines import Lines

T = TypeVar("T")

SAMPLE = 100  # the rows from which the layout is judged
MOST_COLUMNS = 100_000
LONGEST_CELL = 2**17  # characters, which is the limit of Python's csv module
# "Na" is sodium, and "-" and "None" are common classes, so none of them is here.
MISSING = {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>"}
# A number as any country writes it, with or without thousands separators.
NUMERAL = re.compile(r"[-+\u2212]?(?=[.,]?\d)(\d{1,3}([.,\s]\d{3})+|\d*)([.,]\d*)?([eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")  # about one, or about a thousand?
# Thousands that cannot be mistaken: a blank sets them off, or another mark follows them.
THOUSANDS = re.compile(
    r"[-+\u2212]?[1-9]\d{0,2}"
    r"(?:(?:\s\d{3})+(?:[.,]\d+)?|(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+)"
)
COMMENT_MARK = re.compile(r" *(#+|%+|//)")
# Cells that only look like comments: spreadsheets' errors, colours and ranks.
NO_COMMENT = re.compile(r" *#(N/A|[A-Z/0]+[!?]|[0-9a-fA-F]{6}\b|\d)")
RULE = re.compile(r"\s*```\w*\s*|(?=[-=+|: ]*(---|===))[-=+|: ]+")  # or Markdown's fence
MARKS = ("#", "%", "//", "```", "---", "===")  # every comment or rule has one


class Row(NamedTuple):
    """A row's cells, and the number from 1 of the line on which it starts."""

    line: int
    cells: list[str]


def quote(text: str) -> str:
    """The user's text, short and safe enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(items: Sequence[object], most: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def to_number(cell: str, decimal_comma: bool) -> float:
    """A cell's value: NaN if it is missing, and infinity if it is no usable number."""
    if cell in MISSING:
        return math.nan
    if "_" in cell or (decimal_comma and "." in cell and AMBIGUOUS.fullmatch(cell)):
        return math.inf
    if THOUSANDS.fullmatch(cell):
        cell = re.sub(r"\s|[.,](?=\d{3}[.,])", "", cell)  # all but the decimal mark
    if decimal_comma:
        cell = cell.replace(",", ".")
    try:
        return float(cell.replace("\u2212", "-"))
    except ValueError:
        return math.inf


def proves_decimal_mark(mark: str, cell: str) -> bool:
    """Whether a cell's last mark is this one, and cannot be there to set off thousands."""
    if not NUMERAL.fullmatch(cell) or AMBIGUOUS.fullmatch(cell):
        return False
    is_last = cell.rfind(mark) == max(cell.rfind("."), cell.rfind(","))
    return is_last and math.isfinite(to_number(cell, decimal_comma=True))


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a mistyped number such as 5.l or 3cm."""
    numberlike = re.match(r"[-+.,]*\d|[-+]?inf$", cell, re.IGNORECASE)
    return cell not in MISSING and not numberlike and any(map(str.isalpha, cell))


def is_comment(line: str, separator: str) -> bool:
    """Whether a line is a remark or a ruled line, and no row of the table."""
    mark = COMMENT_MARK.match(line)
    if not mark:
        return bool(RULE.fullmatch(line))
    if NO_COMMENT.match(line):
        return False
    if separator == " " or separator not in line:
        return True
    # The line could be a row, so it takes a blank after the mark to make it a comment.
    is_name = line.lstrip().startswith(("# of ", "% "))  # as in "# of rooms" and "% fat"
    return line[mark.end() :].startswith(" ") and not is_name


def is_filler(line: str, separator: str) -> bool:
    """Whether a line is empty or a comment."""
    return not line.strip(separator + " \t") or is_comment(line, separator)


def typical(rows: list[T], with_numbers: list[T]) -> list[T]:
    """Rows that are almost surely data: the later half, since titles come first.

    If most rows have numbers, only those count, which leaves out the footnotes.
    """
    if 2 * len(with_numbers) >= len(rows):
        rows = with_numbers
    return rows[len(rows) // 2 :]


def find_separator(lines: Iterable[str]) -> str:
    """The tab, semicolon, bar, comma or blank that most rows have outside quotes."""
    filled = (line for line in lines if line.strip() and not is_comment(line, " "))
    top = "\n".join(islice(filled, SAMPLE))
    top = re.sub(r'"[^"]*"', "x", top)  # a quoted cell may hold any separator
    top = re.sub(r"([,;|])\t+", r"\1", top)  # such tabs only line the cells up
    every_row = [row.strip(" ") for row in top.split("\n")]
    rows = typical(every_row, [row for row in every_row if re.search(r"\d", row)])

    def is_common(separator: str) -> bool:
        return 2 * sum(separator in row for row in rows) >= len(rows)

    def merit(separator: str) -> tuple[int, int]:
        """How many characters end up in numbers, and then how many rows have the separator.

        This decides cases such as "1,5;2,5" and "1,2,a;b", where two marks are common.
        """
        cells = (cell.strip() for row in rows for cell in row.split(separator, MOST_COLUMNS))
        digits = sum(len(cell) for cell in cells if NUMERAL.fullmatch(cell))
        return digits, sum(separator in row for row in every_row)

    if is_common("\t"):
        return " " if all(map(_mixes_tabs_and_blanks, rows)) else "\t"
    has_decimal_commas = any(re.search(r",\d+ +-?\d+,\d", row) for row in rows)  # "1,5 2,5"
    candidates = ";|" if has_decimal_commas else ";|,"
    if common := list(filter(is_common, candidates)):
        return max(common, key=merit)
    return " " if is_common(" ") else "\t"  # with one column, any separator will do


def _mixes_tabs_and_blanks(row: str) -> bool:
    """Whether several numbers stand between two tabs."""
    for cell in row.split("\t"):
        parts = cell.split()
        is_numbers = all(part in MISSING or NUMERAL.fullmatch(part) for part in parts)
        if len(parts) > 1 and is_numbers and not THOUSANDS.fullmatch(cell.strip()):
            return True
    return False


def without_aligning_tabs(lines: Lines) -> Lines:
    """Make each run of tabs one tab, if the runs line the columns up and stand for no gaps."""
    if not lines.have("\t\t"):
        return lines
    shapes = set()  # for each row, which of its cells are filled
    counts = set()  # of filled cells in a row
    for line in lines:
        if "\t" in line.strip() and not is_comment(line, "\t"):
            shape = tuple(bool(cell.strip()) for cell in line.split("\t"))
            shapes.add(shape)
            counts.add(shape.count(True))
        if len(counts) > 1:  # so some rows have gaps
            return lines
    is_ragged = len({len(shape) for shape in shapes}) > 1
    is_doubled = all(not any(shape[1::2]) for shape in shapes)
    if shapes and (is_ragged or is_doubled):
        return Lines.of(re.sub(r"\t\s*", "\t", line.strip()) for line in lines)
    return lines


def split_rows(
    path: str, lines: Iterable[str], separator: str, comments: list[int] | None = None
) -> Iterator[Row]:
    """The rows that are not empty, with their cells stripped.

    If a list of `comments` is given, comments are skipped and their lines are added to it.
    """
    start = 1  # the line on which the next row starts

    def prepared() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            # Within a quoted cell of several lines, nothing is a comment.
            if comments is not None and number == start and is_comment(line, separator):
                comments.append(number)
                line = ""
            if separator == " ":
                line = line.replace("\t", " ").strip()
            elif separator != "\t":
                line = line.replace(separator + "\t", separator + " ")
            yield line.rstrip(" ") + "\n"

    def error(problem: str, remedy: str) -> DataError:
        return DataError(f"{path}, line {start}: {problem}.", remedy=remedy, file=path, row=start)

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            if len(raw) > MOST_COLUMNS:
                problem = f"a table may have {MOST_COLUMNS:,} columns, not {len(raw):,}"
                raise error(problem, "Put each row on a line of its own.")
            cells = list(map(str.strip, raw))
            if any(cells):
                yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as cause:
        if "field limit" in str(cause):
            problem = f"a cell has more than {LONGEST_CELL:,} characters"
        else:
            problem = "a quoted cell does not end where it should"
        raise error(problem, "Check its quotation marks.") from None


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line. There are none if the line is not a whole row."""
    try:
        return [cell for row in split_rows("", [line], separator) for cell in row.cells]
    except DataError:
        return []
