"""Tables of data, read as people save them and written as CSV."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, compress, islice, takewhile
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats import dialect
from cbd.formats.atomic import replacing
from cbd.formats.dialect import AMBIGUOUS, MISSING, NUMERAL, Cells, Row, quote


@dataclass(frozen=True)
class Advice:
    """How the caller's users ask for things, for the readers' errors and notes to name.

    The defaults suit a call from Python. What is left empty is not suggested.
    """

    header: str = "header=True"
    no_header: str = "header=False"
    skip_missing: str = ""  # the option that leaves out rows with missing values
    ignore: str = ""  # the option that leaves out columns, with {columns} in their place
    # Whole sentences, which may hold {column}, about a cell that is no number:
    text_column: str = ""  # if its column is mostly text
    stray_word: str = ""  # if its column is mostly numbers


IN_PYTHON = Advice()


@dataclass(frozen=True)
class Place:
    """Where something is in the user's data, in words for a message and as an error's fields."""

    words: str
    file: str | None = None
    row: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return self.words

    def at_row(self, row: int) -> "Place":
        return replace(self, words=f"{self}, row {row}", row=row)

    def at_column(self, column: int) -> "Place":
        return replace(self, words=f"{self}, column {column}", column=column)

    def named(self, name: str) -> "Place":
        return replace(self, words=f"{self} ({quote(name)})")

    def error(self, problem: str, remedy: str = "") -> DataError:
        return DataError(problem, remedy=remedy, file=self.file, row=self.row, column=self.column)


@dataclass(eq=False)
class Table:
    """Cells as they were typed. Columns count from 0 in code, and from 1 in messages."""

    path: str
    names: list[str] | None
    body: Cells = field(repr=False)
    lines: Sequence[int] = field(repr=False)  # where each row is in the file
    notes: list[str]  # what was skipped or assumed
    decimal_comma: bool = False
    advice: Advice = field(default=IN_PYTHON, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.body.words)

    @property
    def cells(self) -> NDArray[Any]:
        """All the text, which is slow to make for a large table."""
        return self.body.whole()

    def title(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    def locate(self, row: int, column: int) -> Place:
        """A cell's place. Rows are numbered as in an editor or a spreadsheet."""
        place = Place(self.path, file=self.path).at_row(self.lines[row]).at_column(column + 1)
        return place.named(self.names[column]) if self.names else place

    def select(self, spec: str) -> list[int]:
        """The columns of a list such as "species,1,64-70"."""
        parts = [spec] if spec in (self.names or []) else spec.split(",")
        return list(dict.fromkeys(chain.from_iterable(self._find(p.strip()) for p in parts)))

    def is_numeric(self, column: int) -> bool:
        """Whether every cell that is not missing is written as a number."""
        unusable = self.body.column(column, np.isinf(self._values(column)))
        return all(map(NUMERAL.fullmatch, unusable))

    def is_text(self, column: int) -> bool:
        """Whether most cells are no numbers. A column of numbers with a typo in it is not text."""
        values = self._values(column)
        unusable = self.body.column(column, np.isinf(values))
        words = sum(not NUMERAL.fullmatch(cell) for cell in unusable)
        return bool(2 * words > np.sum(~np.isnan(values)))

    def numbers(self, columns: Sequence[int], missing_ok: bool = False) -> NDArray[np.float64]:
        """The columns' values. If `missing_ok`, a missing one is NaN."""
        if any(map(self._is_plain, columns)):
            values = self.body.numbers.take(columns, axis=1)
        else:
            values = np.empty((len(self), len(columns)))
        for i, column in enumerate(columns):
            if not self._is_plain(column):
                values[:, i] = self._values(column)
        wrong = np.isinf(values) if missing_ok else ~np.isfinite(values)
        if wrong.any():
            row, i = divmod(int(wrong.argmax()), len(columns))
            raise self._cell_error(row, columns[i])
        return values

    def labels(self, column: int) -> list[str]:
        labels: list[str] = self.body.column(column).tolist()
        if missing := MISSING.intersection(labels):
            raise self._cell_error(min(map(labels.index, missing)), column)
        return labels

    def complete(self, columns: Sequence[int]) -> NDArray[np.bool_]:
        """Which rows have a value in each of the columns."""
        keep = np.ones(len(self), dtype=bool)
        for column in columns:
            keep &= ~np.isnan(self._values(column))
        return keep

    def rows(self, keep: NDArray[np.bool_]) -> "Table":
        lines = list(compress(self.lines, keep))
        return replace(self, body=self.body.rows(keep), lines=lines, notes=[*self.notes])

    def without_missing(self, columns: Sequence[int]) -> "Table":
        keep = self.complete(columns)
        if keep.all():
            return self
        if not keep.any():
            option = self.advice.ignore.format(columns="COLUMNS")
            raise DataError(
                f"{self.path}: every row has a missing value.",
                remedy=f"Leave out its column with {option}." if option else "",
                file=self.path,
            )
        table = self.rows(keep)
        gone = list(compress(self.lines, ~keep))
        table.notes.append(f"{self.path}: left out rows with missing values: {some(gone)}.")
        return table

    def _find(self, part: str) -> Sequence[int]:
        """The columns that one name, number or range stands for."""
        named = self._named(part)
        numbered = self._numbered(part)
        if len(named) > 1 or (named and numbered and named != numbered):
            candidates = " or ".join(str(i + 1) for i in sorted({*named, *numbered}))
            raise DataError(
                f"{self.path}: {quote(part)} could be column {candidates}.",
                remedy=f"Give its place as a range, such as {named[0] + 1}-{named[0] + 1}.",
                file=self.path,
            )
        if not (named or numbered):
            names = [quote(name) for name in self.names or []]
            known = f"named {some(names, 20)}" if names else "with no header"
            raise DataError(
                f"{self.path} has no column {quote(part)}.",
                remedy=f"Its columns are 1 to {self.width}, {known}.",
                file=self.path,
            )
        return named or numbered

    def _named(self, wanted: str) -> list[int]:
        """The columns with this name or, if there are none, with it in other capitals."""
        if not (wanted and self.names):
            return []
        exact = [i for i, name in enumerate(self.names) if name == wanted]
        return exact or [i for i, name in enumerate(self.names) if name.lower() == wanted.lower()]

    def _numbered(self, part: str) -> list[int]:
        """The columns of a number such as 3 or a range such as 64-70, if the table has them."""
        span = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", part)
        if not span:
            return []
        first = int(span[1])
        last = int(span[2] or span[1])
        return list(range(first - 1, last)) if 1 <= first <= last <= self.width else []

    def _is_plain(self, column: int) -> bool:
        return self.body.words[column] is None and not self.decimal_comma

    def _values(self, column: int) -> NDArray[np.float64]:
        """`dialect.to_number` of a whole column, in bulk if nothing in it needs a closer look."""
        if self._is_plain(column):
            return self.body.numbers[:, column]
        cells: list[str] = self.body.column(column).tolist()
        text = "".join(cells)
        if "_" not in text and not (self.decimal_comma and "." in text):
            plain = [cell.replace(",", ".") for cell in cells] if self.decimal_comma else cells
            with suppress(ValueError):
                return np.array(plain, dtype=float)
        value = {cell: dialect.to_number(cell, self.decimal_comma) for cell in set(cells)}
        return np.array([value[cell] for cell in cells])

    def _cell_error(self, row: int, column: int) -> DataError:
        """Why a cell cannot be used, and what the user can do about it."""
        cell = self.body.column(column, [row])[0]
        advice = self.advice
        missing = np.isnan(dialect.to_number(cell, self.decimal_comma))
        hints = []
        if missing:
            problem = "the value is missing."
            option = advice.skip_missing
            remedy = f"Leave out such rows with {option}" if option else "Fill it in"
        elif NUMERAL.fullmatch(cell) and re.search(r"[,\s]|\.\d{3}$", cell):
            problem = f"{quote(cell)} may have a thousands separator or a decimal mark."
            remedy = "Save the table with decimal points and no thousands separators"
        else:
            problem = f"{quote(cell)} is not a finite number."
            remedy = "Correct it"
            if row == 0 and not self.names:
                hints.append(f"If this row names the columns, give {advice.header}.")
        hint = advice.text_column if self.is_text(column) else advice.stray_word
        if hint and not missing:
            hints.append(hint.format(column=column + 1))
        if advice.ignore:
            remedy += f", or leave the column out with {advice.ignore.format(columns=column + 1)}"
        place = self.locate(row, column)
        return place.error(f"{place}: {problem}", " ".join([f"{remedy}.", *hints]))


def read_table(
    path: str | os.PathLike[str], header: bool | None = None, *, advice: Advice = IN_PYTHON
) -> Table:
    """Read a table.

    Parameters
    ----------
    path
        A UTF-8 text file, with tabs, semicolons, commas or blanks between its cells.
    header
        Whether a row names the columns. By default the first rows decide.
    advice
        For a program with options of its own: those that errors and notes should suggest.
    """
    path = os.fspath(path)
    return parse_table(path, dialect.read_lines(path), header, advice=advice)


def parse_table(
    path: str, text: list[str], header: bool | None = None, *, advice: Advice = IN_PYTHON
) -> Table:
    """The table in the lines of a file."""
    separator = dialect.find_separator(text)
    rows = dialect.split_rows(path, text, separator)
    sample = list(islice(rows, dialect.SAMPLE))
    if not sample:
        raise DataError(f"{path} is empty.", file=path)
    layout = dialect.Layout(sample, separator)
    titles, heading, top = _split_top(sample, layout, header)
    if not top:
        raise DataError(f"{path} has no rows of data.", file=path)
    if titles and not heading and header is None and layout.may_be_one_column():
        raise DataError(
            f"{path} may have a title over two columns, or one column with decimal commas.",
            remedy=f"Give {advice.no_header} for the first, or save it with decimal points.",
            file=path,
        )

    notes = []
    for line, cells in titles:
        words = quote(" ".join(filter(None, cells)))
        notes.append(f"{path}: skipped line {line} as a title: {words}.")
    if heading and not header and (layout.count_names(heading.cells) < 2 or not layout.numeric):
        notes.append(f"{path}: took line {heading.line} as the header; see {advice.no_header}.")
    first = top[0].line
    if header is None and not heading and _counts_up(top[0].cells):
        notes.append(f"{path}: took line {first} as data; if it is not, give {advice.header}.")

    last = next(n for n in range(len(text), 0, -1) if text[n - 1].strip())
    lines: Sequence[int] = range(first, last + 1)
    body = dialect.read_in_bulk(text[first - 1 : last], separator, top, layout.width)
    if not body:
        body, lines = _gather(path, chain(top, rows), layout.width)
        empty = [n for n in range(first, lines[-1]) if not text[n - 1].strip(separator + ' "')]
        if empty:
            notes.append(f"{path}: skipped empty rows: {some(empty)}.")

    table = Table(path, None, body, lines, notes, advice=advice)
    _name_columns(table, heading)
    _find_decimal_mark(table, separator)
    return _without_totals(table)


def _split_top(
    rows: list[Row], layout: dialect.Layout, header: bool | None
) -> tuple[list[Row], Row | None, list[Row]]:
    """The first rows as titles, the header if there is one, and data."""
    found = None if header is False else layout.find_header()
    if found is not None:
        return rows[:found], rows[found], rows[found + 1 :]
    start = len(list(takewhile(layout.is_title, layout.top)))
    if header and start < len(rows):
        return rows[:start], rows[start], rows[start + 1 :]
    return rows[:start], None, rows[start:]


def _gather(path: str, rows: Iterable[Row], width: int) -> tuple[Cells, list[int]]:
    """Any rows, all as text, and their lines."""
    lines = []

    def checked() -> Iterator[list[str]]:
        for line, cells in rows:
            if len(cells) < width or any(cells[width:]):
                raise DataError(
                    f"{path}, line {line} has {len(cells)} cells where other rows have {width}.",
                    remedy="Correct or delete it; write ? for a missing value.",
                    file=path,
                    row=line,
                )
            lines.append(line)
            yield cells[:width]

    cells = dialect.packed(chain.from_iterable(checked()))
    return Cells(list(cells.reshape(-1, width).T)), lines


def _name_columns(table: Table, heading: Row | None) -> None:
    """Apply the header, and drop the columns at the right that have neither name nor values."""
    names = heading.cells if heading else []
    named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    width = table.width
    while width > named and (last := table.body.words[width - 1]) is not None and not any(last):
        width -= 1
    if width < table.width:
        table.notes.append(f"{table.path}: skipped the empty columns after column {width}.")
        del table.body.words[width:]
    if heading:
        if not named <= width <= len(names):
            raise DataError(
                f"{table.path}, line {heading.line}: the header has {named} names, "
                f"but the rows have {width} cells.",
                remedy="Give each column one name.",
                file=table.path,
                row=heading.line,
            )
        table.names = names[:width]


def _without_totals(table: Table) -> Table:
    """Skip a last row of sums, but only where its "Total" cannot be a name or a class."""
    label = table.body.column(0, [-1])[0]
    line = table.lines[-1]
    if label.lower().rstrip(":") not in ("total", "totals", "sum") or len(table) == 1:
        return table
    above = table.rows(np.arange(len(table)) < len(table) - 1)
    if label in above.body.column(0).tolist():  # a word that recurs is a class
        return table
    values = np.column_stack([table._values(column) for column in range(table.width)])
    given = np.isfinite(values[-1])
    with np.errstate(all="ignore"):
        sums = np.nansum(values[:-1, given], axis=0)
    if not (given.any() and np.allclose(values[-1, given], sums, rtol=0.01)):
        table.notes.append(f"{table.path}: took line {line} as data, as it does not hold the sums.")
        return table
    if not above.is_numeric(0):
        raise DataError(
            f"{table.path}, line {line} may be a row of totals, or data named {quote(label)}.",
            remedy="Delete it, or give it another name.",
            file=table.path,
            row=line,
        )
    above.notes.append(f"{table.path}: skipped line {line} as a row of totals.")
    return above


def _find_decimal_mark(table: Table, separator: str) -> None:
    """Take commas as decimal marks if some cell shows that they are, and none that points are."""
    containing, top = table.body.containing, table.body.rows(slice(dialect.SAMPLE))
    commas = any(map(dialect.proves_decimal_mark, containing(",")))
    points = chain(top.containing("."), containing("."))
    if not (commas or separator == ";") or any(map(dialect.proves_decimal_mark, points)):
        return
    if commas:
        table.decimal_comma = True
        cell = next(filter(AMBIGUOUS.fullmatch, top.whole().ravel()), "")
        example = f", so {cell} is {dialect.to_number(cell, True)}" if "," in cell else ""
        table.notes.append(f"{table.path}: read commas in numbers as decimal marks{example}.")
    elif cell := next(filter(AMBIGUOUS.fullmatch, containing(".")), ""):
        # Where semicolons separate cells, points often separate thousands.
        table.notes.append(f"{table.path}: read the point in {cell} as a decimal mark.")


def _counts_up(cells: list[str]) -> bool:
    """Whether a row's numbers run 0, 1, 2... or 2020, 2021, 2022..., as a header's may."""
    counts = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(counts) >= max(3, len(cells) - 1) and bool((np.diff(counts) == 1).all())


def some(items: Sequence[object], most: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write a CSV file, whole or not at all."""
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "replace", newline="", write_through=True)
        try:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerows(map(spell, row) for row in chain([header], rows))
        finally:
            text.detach()  # `replacing` closes the stream


def spell(value: object) -> str:
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    if isinstance(value, Real):
        return repr(float(value) + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0
    text = str(value)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMERAL.fullmatch(text)
    return "'" + text if formula else text
