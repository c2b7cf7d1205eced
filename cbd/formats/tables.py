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


@dataclass(eq=False)
class Table:
    """Cells as they were typed. Columns count from 0 in code, and from 1 in messages."""

    path: str
    names: list[str] | None
    body: Cells = field(repr=False)
    lines: Sequence[int] = field(repr=False)  # where each row is in the file
    notes: list[str]  # what was skipped or assumed
    decimal_comma: bool = False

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

    def locate(self, row: int, column: int) -> str:
        """A cell's place, for messages. Rows are numbered as in an editor or a spreadsheet."""
        name = f" ({quote(self.names[column])})" if self.names else ""
        return f"{self.path}, row {self.lines[row]}, column {column + 1}{name}"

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
            raise self._complaint(row, columns[i])
        return values

    def labels(self, column: int) -> list[str]:
        labels: list[str] = self.body.column(column).tolist()
        if missing := MISSING.intersection(labels):
            raise self._complaint(min(map(labels.index, missing)), column)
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
            raise DataError(
                f"{self.path}: every row has a missing value. Leave out its column with --ignore."
            )
        table, gone = self.rows(keep), list(compress(self.lines, ~keep))
        table.notes.append(f"{self.path}: left out rows with missing values: {some(gone)}.")
        return table

    def _find(self, part: str) -> Sequence[int]:
        names = self.names or []
        named = [i for i, name in enumerate(names) if part and name == part]
        named = named or [
            i for i, name in enumerate(names) if part and name.lower() == part.lower()
        ]
        span = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        numbered = list(range(first - 1, last)) if 1 <= first <= last <= self.width else []
        if len(named) > 1 or (named and numbered and named != numbered):
            raise DataError(
                f"{self.path}: {quote(part)} could be column "
                f"{' or '.join(str(i + 1) for i in sorted({*named, *numbered}))}. "
                f"Give its place as a range, such as {named[0] + 1}-{named[0] + 1}."
            )
        if not (named or numbered):
            known = f"named {some([quote(n) for n in names], 20)}" if names else "with no header"
            raise DataError(
                f"{self.path} has no column {quote(part)}. "
                f"Its columns are 1 to {self.width}, {known}."
            )
        return named or numbered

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

    def _complaint(self, row: int, column: int) -> DataError:
        cell = self.body.column(column, [row])[0]
        ignore = f"leave the column out with --ignore {column + 1}"
        if np.isnan(dialect.to_number(cell, self.decimal_comma)):
            problem = f"the value is missing. Leave out such rows with --skip-missing, or {ignore}."
        elif NUMERAL.fullmatch(cell) and re.search(r"[,\s]|\.\d{3}$", cell):
            problem = (
                f"{quote(cell)} may have a thousands separator or a decimal mark. "
                f"Save the table with decimal points and no thousands separators, or {ignore}."
            )
        else:
            problem = f"{quote(cell)} is not a finite number. Correct it, or {ignore}."
            if row == 0 and not self.names:
                problem += " If this row names the columns, give --header."
        return DataError(f"{self.locate(row, column)}: {problem}")


def read_table(path: str | os.PathLike[str], header: bool | None = None) -> Table:
    """Read a table. Unless `header` says whether it has one, its first rows decide."""
    path = os.fspath(path)
    return parse_table(path, dialect.read_lines(path), header)


def parse_table(path: str, text: list[str], header: bool | None = None) -> Table:
    """The table in the lines of a file."""
    separator = dialect.find_separator(text)
    rows = dialect.split_rows(path, text, separator)
    top = list(islice(rows, dialect.SAMPLE))
    if not top:
        raise DataError(f"{path} is empty.")
    layout = dialect.Layout(top, separator)
    found = None if header is False else layout.find_header()
    start = len(list(takewhile(layout.is_title, layout.top))) if found is None else found
    titles, top = top[:start], top[start:]
    heading = top.pop(0) if top and (header or found is not None) else None
    if not top:
        raise DataError(f"{path} has no rows of data.")
    if titles and not heading and header is None and layout.may_be_one_column():
        raise DataError(
            f"{path} may have a title over two columns, or one column with decimal commas. "
            "Give --no-header for the first, or save it with decimal points."
        )

    first, end = top[0].line, next(n for n in range(len(text), 0, -1) if text[n - 1].strip())
    lines: Sequence[int] = range(first, end + 1)
    empty: list[int] = []
    if not (body := dialect.read_in_bulk(text[first - 1 : end], separator, top, layout.width)):
        body, lines = _gather(path, chain(top, rows), layout.width)
        empty = [n for n in range(first, lines[-1]) if not text[n - 1].strip(separator + ' "')]
    table = Table(path, None, body, lines, notes=[])
    for line, title in titles:
        words = quote(" ".join(filter(None, title)))
        table.notes.append(f"{path}: skipped line {line} as a title: {words}.")
    if heading and not header and (layout.count_names(heading.cells) < 2 or not layout.numeric):
        table.notes.append(f"{path}: took line {heading.line} as the header; see --no-header.")
    if header is None and not heading and _counts_up(top[0].cells):
        table.notes.append(f"{path}: took line {lines[0]} as data; if it is not, give --header.")
    if empty:
        table.notes.append(f"{path}: skipped empty rows: {some(empty)}.")
    _name_columns(table, heading)
    _find_decimal_mark(table, separator)
    return _without_totals(table)


def _gather(path: str, rows: Iterable[Row], width: int) -> tuple[Cells, list[int]]:
    """Any rows, all as text, and their lines."""
    lines = []

    def checked() -> Iterator[list[str]]:
        for line, cells in rows:
            if len(cells) < width or any(cells[width:]):
                raise DataError(
                    f"{path}, line {line} has {len(cells)} cells where other rows have {width}. "
                    "Correct or delete it; write ? for a missing value."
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
                f"but the rows have {width} cells. Give each column one name."
            )
        table.names = names[:width]


def _without_totals(table: Table) -> Table:
    """Skip a last row of sums, but only where its "Total" cannot be a name or a class."""
    label, place = table.body.column(0, [-1])[0], f"line {table.lines[-1]}"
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
        table.notes.append(f"{table.path}: took {place} as data, as it does not hold the sums.")
        return table
    if not above.is_numeric(0):
        raise DataError(
            f"{table.path}, {place} may be a row of totals, or data named {quote(label)}. "
            "Delete it, or give it another name."
        )
    above.notes.append(f"{table.path}: skipped {place} as a row of totals.")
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
