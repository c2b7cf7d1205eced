"""Tables of data, read as people save them and written as CSV."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, compress, islice
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats import dialect
from cbd.formats.atomic import replacing
from cbd.formats.cells import Cells, packed, read_in_bulk
from cbd.formats.dialect import AMBIGUOUS, MISSING, NUMERAL, Row, quote
from cbd.formats.layout import Layout, Top
from cbd.formats.quantities import common_unit, has_thousands, without_unit
from cbd.formats.sources import Source, read_source

TOTALS = ("total", "totals", "sum", "grand total")
MEANS = ("mean", "average")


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
    # For a column with units or thousands separators, each of its cells as a bare number.
    bare: dict[int, dict[str, str]] = field(default_factory=dict, repr=False)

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
        unusable = self._numerals(column, np.isinf(self._values(column)))
        return all(map(NUMERAL.fullmatch, unusable))

    def is_text(self, column: int) -> bool:
        """Whether most cells are no numbers. A column of numbers with a typo in it is not text."""
        values = self._values(column)
        unusable = self._numerals(column, np.isinf(values))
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
        return self.body.words[column] is None

    def _numerals(self, column: int, rows: Any = slice(None)) -> list[str]:
        cells: list[str] = self.body.column(column, rows).tolist()
        return [self.bare[column][cell] for cell in cells] if column in self.bare else cells

    def _values(self, column: int) -> NDArray[np.float64]:
        """`dialect.to_number` of a whole column, in bulk if nothing in it needs a closer look."""
        if self._is_plain(column):
            return self.body.numbers[:, column]
        cells = self._numerals(column)
        text = "".join(cells)
        if "_" not in text and not (self.decimal_comma and "." in text):
            plain = [cell.replace(",", ".") for cell in cells] if self.decimal_comma else cells
            with suppress(ValueError):
                return np.array(plain, dtype=float)
        value = {cell: dialect.to_number(cell, self.decimal_comma) for cell in set(cells)}
        return np.array([value[cell] for cell in cells])

    def _cell_error(self, row: int, column: int) -> DataError:
        """Why a cell cannot be used, and what the user can do about it."""
        cell = self._numerals(column, [row])[0]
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
        A text file with tabs, semicolons, bars, commas or blanks between its cells, which may be
        packed as .gz; a .lrn file; or a workbook. "book.xlsx#Test" names a sheet.
    header
        Whether a row names the columns. By default the first rows decide.
    advice
        For a program with options of its own: those that errors and notes should suggest.
    """
    path = os.fspath(path)
    return table_of(path, read_source(path), header, advice)


def table_of(path: str, source: Source, header: bool | None, advice: Advice) -> Table:
    """The table in a file that has been read."""
    table = parse_table(path, source.lines, header, advice=advice, separator=source.separator)
    table.notes[:0] = source.notes
    return table


def parse_table(
    path: str,
    text: list[str],
    header: bool | None = None,
    *,
    advice: Advice = IN_PYTHON,
    separator: str | None = None,
) -> Table:
    """The table in the lines of a file."""
    separator = separator or dialect.find_separator(text)
    if separator == "\t":
        text = dialect.without_aligning_tabs(text)
    comments: list[int] = []
    sample = list(islice(dialect.split_rows(path, text, separator, comments), dialect.SAMPLE))
    if not sample:
        raise DataError(f"{path} {'has only comments' if comments else 'is empty'}.", file=path)
    layout = Layout(text, sample, separator)
    top = layout.split_top(header, comments)
    if not top.data:
        raise DataError(f"{path} has no rows of data.", file=path)
    if top.titles and not top.heading and header is None and layout.may_be_one_column():
        raise DataError(
            f"{path} may have a title over two columns, or one column with decimal commas.",
            remedy=f"Give {advice.no_header} for the first, or save it with decimal points.",
            file=path,
        )

    first = top.data[0].line
    last, footnotes = layout.find_end(first)
    body, lines = _read_body(path, layout, top.data, last)
    table = Table(path, None, body, lines, [], advice=advice)
    _note_header(table, layout, top, header)
    _note_skipped(table, layout, top, footnotes)
    _name_columns(table, top.heading)
    _find_units(table)
    _find_decimal_mark(table, separator)
    if len(body.text) and table.decimal_comma != (body.decimal_mark == ","):
        table.body = table.body.as_words()  # as the numbers were read with the wrong mark
    _find_thousands(table)
    return _without_summaries(table)


def _read_body(path: str, layout: Layout, top: list[Row], last: int) -> tuple[Cells, Sequence[int]]:
    """The cells from the first row of data to line `last`, and the line of each row."""
    first = top[0].line
    lines = layout.text[first - 1 : last]
    top = [row for row in top if row.line <= last]
    if body := read_in_bulk(lines, layout.separator, top, layout.width):
        return body, range(first, last + 1)
    in_place = chain([""] * (first - 1), lines)
    return _gather(path, dialect.split_rows(path, in_place, layout.separator, []), layout.width)


def _note_header(table: Table, layout: Layout, top: Top, header: bool | None) -> None:
    """Say where the choice between a header and none was a close one."""
    path = table.path
    advice = table.advice
    if top.heading and not header:
        line, names = top.heading
        is_clear = top.heading in layout.rows and layout.numeric and layout.count_names(names) > 1
        if not is_clear:
            table.notes.append(f"{path}: took line {line} as the header; see {advice.no_header}.")
    elif header is None and _counts_up(top.data[0].cells):
        line = top.data[0].line
        table.notes.append(f"{path}: took line {line} as data; if it is not, give {advice.header}.")


def _note_skipped(table: Table, layout: Layout, top: Top, footnotes: list[Row]) -> None:
    """Account for every line that is neither the header nor data."""
    parts = [(row, "a title") for row in top.titles]
    parts += [(top.units, "units")] if top.units else []
    parts += [(row, "a footnote") for row in footnotes]
    for (line, cells), part in parts:
        words = quote(" ".join(filter(None, cells)))
        table.notes.append(f"{table.path}: skipped line {line} as {part}: {words}.")

    unread = np.ones(len(layout.text) + 1, dtype=bool)
    unread[[0, top.heading.line if top.heading else 0]] = False
    unread[np.array(table.lines)] = False
    comments = []
    empty = []
    for number in np.flatnonzero(unread).tolist():
        line = layout.text[number - 1]
        if line.strip(layout.separator + ' \t"'):
            if dialect.is_comment(line, layout.separator):
                comments.append(number)
        elif table.lines[0] < number < table.lines[-1]:
            empty.append(number)
    if comments:
        table.notes.append(f"{table.path}: skipped lines as comments: {some(comments)}.")
    if empty:
        table.notes.append(f"{table.path}: skipped empty rows: {some(empty)}.")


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

    cells = packed(chain.from_iterable(checked()))
    return Cells(list(cells.reshape(-1, width).T)), lines


def _name_columns(table: Table, heading: Row | None) -> None:
    """Apply the header, and drop the columns that have neither name nor values.

    With no header a column is known by its place, so only those at the right can go.
    """
    names = heading.cells if heading else []
    named = {i for i, name in enumerate(names) if name}
    used = [i for i in range(table.width) if i in named or not table.body.is_empty(i)]
    width = used[-1] + 1
    if heading and not max(named, default=0) < width <= len(names):
        raise DataError(
            f"{table.path}, line {heading.line}: the header has {max(named) + 1} names, "
            f"but the rows have {width} cells.",
            remedy="Give each column one name.",
            file=table.path,
            row=heading.line,
        )
    if width < table.width:
        table.notes.append(f"{table.path}: skipped the empty columns after column {width}.")
    if heading and len(used) < width:
        gone = sorted(i + 1 for i in set(range(width)).difference(used))
        table.notes.append(
            f"{table.path}: skipped, and did not count, empty columns: {some(gone)}."
        )
    keep = used if heading else list(range(width))
    if len(keep) < table.width:
        table.body = table.body.columns(keep)
    if heading:
        table.names = [names[i] for i in keep]


def _without_summaries(table: Table) -> Table:
    """Skip the last rows if they are labelled as sums or means, and hold those of the rest."""
    end = len(table)
    labels = []
    while end > max(1, len(table) - 2):
        label = table.body.column(0, [end - 1])[0]
        if label.lower().rstrip(":") not in TOTALS + MEANS:
            break
        labels.insert(0, label)
        end -= 1
    if not labels:
        return table
    above = table.rows(np.arange(len(table)) < end)
    if set(labels) & set(above.body.column(0).tolist()):  # a word that recurs is a class
        return table

    values = np.column_stack([table._values(column) for column in range(table.width)])
    for row, label in enumerate(labels, end):
        line = table.lines[row]
        is_total = label.lower().rstrip(":") in TOTALS
        kind = "totals" if is_total else "means"
        if not _sums_up(values[row], values[:end], is_total):
            table.notes.append(f"{table.path}: took line {line} as data, as it holds no {kind}.")
            return table
        if end < 3 and not above.is_numeric(0):  # so few rows may add up by chance
            raise DataError(
                f"{table.path}, line {line} may be a row of {kind}, or data named {quote(label)}.",
                remedy="Delete it, or give it another name.",
                file=table.path,
                row=line,
            )
        above.notes.append(f"{table.path}: skipped line {line} as a row of {kind}.")
    return above


def _sums_up(row: NDArray[np.float64], above: NDArray[np.float64], is_total: bool) -> bool:
    """Whether a row's numbers are, but for rounding, the sums or the means of the rows above."""
    given = np.isfinite(row)
    with np.errstate(all="ignore"):
        expected = np.nansum(above[:, given], axis=0)
        if not is_total:
            expected /= np.sum(~np.isnan(above[:, given]), axis=0)
    return bool(given.any() and np.allclose(row[given], expected, rtol=0.01))


def _find_units(table: Table) -> None:
    """Read a column as numbers if the same unit stands beside each."""
    for column, words in enumerate(table.body.words):
        if words is None or not common_unit(words[: dialect.SAMPLE]):
            continue
        cells = set(words.tolist())
        if unit := common_unit(cells):
            table.bare[column] = {cell: without_unit(cell, unit) for cell in cells}
            how = "as fractions of 1" if unit == "%" else f"without their unit, {unit}"
            table.notes.append(f"{table.path}: read the numbers in {table.title(column)} {how}.")


def _find_thousands(table: Table) -> None:
    """Where the table shows which mark is its decimal mark, the other may set off thousands."""
    decimal, other = ",." if table.decimal_comma else ".,"
    is_proven = cache(partial(_is_decimal_mark, table))
    for column in range(table.width):
        if table._is_plain(column) or not any(other in cell for cell in table._numerals(column)):
            continue
        typed = set(table.body.column(column).tolist())
        bare = table.bare.get(column) or {cell: cell for cell in typed}
        if not has_thousands(bare.values(), other):
            continue
        is_repeated = any(cell.count(other) > 1 for cell in bare.values())  # as in 1,000,000
        if is_repeated or (is_proven(decimal) and not is_proven(other)):
            table.bare[column] = {cell: bare[cell].replace(other, "") for cell in typed}
            cell = min(cell for cell in bare.values() if other in cell)
            table.notes.append(
                f"{table.path}: read {cell} in {table.title(column)} as {cell.replace(other, '')}."
            )


def _is_decimal_mark(table: Table, mark: str) -> bool:
    """Whether some cell shows that it is. One in the first rows usually does."""
    top = table.body.rows(slice(dialect.SAMPLE))
    bare = (cell for cells in table.bare.values() for cell in cells.values() if mark in cell)
    cells = chain(top.containing(mark), bare, table.body.containing(mark))
    return any(dialect.proves_decimal_mark(mark, cell) for cell in cells)


def _find_decimal_mark(table: Table, separator: str) -> None:
    """Take commas as decimal marks if some cell shows that they are, and none that points are."""
    commas = _is_decimal_mark(table, ",")
    if not (commas or separator == ";") or _is_decimal_mark(table, "."):
        return
    top = table.body.rows(slice(dialect.SAMPLE))
    if commas:
        table.decimal_comma = True
        cell = next(filter(AMBIGUOUS.fullmatch, top.containing(",")), "")
        example = f", so {cell} is {dialect.to_number(cell, True)}" if cell else ""
        table.notes.append(f"{table.path}: read commas in numbers as decimal marks{example}.")
    elif cell := next(filter(AMBIGUOUS.fullmatch, table.body.containing(".")), ""):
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
