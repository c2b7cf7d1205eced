"""A table once it is read: its columns as numbers or labels, and where each cell came from."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats import dialect
from cbd.formats.cells import Cells
from cbd.formats.dialect import AMBIGUOUS, MISSING, NUMERAL, quote, some

# (2.1) and 2.1- as accountants write them, and a dash as a word processor does.
ODD_NEGATIVE = re.compile(r"\(([\d.,]{1,30})\)|([\d.,]{1,30})-|[\u2013\u2014]([\d.,]{1,30})")


@dataclass(frozen=True)
class Advice:
    """The options that errors and notes should suggest, such as "--header" for a command.

    The defaults suit a call from Python. An option that is left empty is not suggested.
    """

    header: str = "header=True"
    no_header: str = "header=False"
    skip_missing: str = ""  # the option that leaves out rows with missing values
    ignore: str = ""  # the option that leaves out columns, with {columns} in their place
    # Whole sentences, which may hold {column}, about a cell that is not a number:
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
    """A table's cells, as they were typed.

    A column becomes numbers only when it is asked for, so a bad cell in a column that is not used
    is no error. Columns count from 0 in code, and from 1 in messages.
    """

    path: str
    names: list[str] | None  # from the header, if there is one
    body: Cells = field(repr=False)
    lines: Sequence[int] = field(repr=False)  # where each row is in the file
    notes: list[str]  # what was skipped or assumed
    decimal_comma: bool = False
    advice: Advice = field(default=IN_PYTHON, repr=False)
    # For a column with units or thousands separators, such as {"$1,200": "1200"}.
    bare: dict[int, dict[str, str]] = field(default_factory=dict, repr=False)
    # The columns in which a cell such as 1.360 could be either 1.36 or 1360.
    ambiguous: set[int] = field(default_factory=set, repr=False)
    # The lines among the data that were skipped as empty, but could be rows of missing values.
    empty_rows: list[int] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.body.words)

    @property
    def decimal_mark(self) -> str:
        return "," if self.decimal_comma else "."

    @property
    def cells(self) -> NDArray[Any]:
        """All the text, which is slow to make for a large table."""
        return self.body.whole()

    def title(self, column: int) -> str:
        """A column's name, or "column 3" if it has none."""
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
        if not self.is_plain(column):
            first_cells = self.numerals(column, slice(9))
            if any(map(self._is_word, first_cells)):
                return False  # a column of words need not be read to its end
        unusable = self.numerals(column, np.isinf(self.values(column)))
        return all(map(NUMERAL.fullmatch, unusable))

    def is_text(self, column: int) -> bool:
        """Whether most cells are words. A column of numbers with a typo in it is not text."""
        values = self.values(column)
        unusable = self.numerals(column, np.isinf(values))
        words = sum(not NUMERAL.fullmatch(cell) for cell in unusable)
        return bool(2 * words > np.sum(~np.isnan(values)))

    def numbers(self, columns: Sequence[int], missing_ok: bool = False) -> NDArray[np.float64]:
        """Read some columns as numbers.

        Parameters
        ----------
        columns
            Their indices, from 0.
        missing_ok
            Whether a missing value becomes NaN. By default it is an error.

        Returns
        -------
        array
            A matrix with a row for each of the table's rows.

        Raises
        ------
        DataError
            For the first cell that is not a finite number.
        """
        if any(map(self.is_plain, columns)):
            values = self.body.numbers.take(columns, axis=1)
        else:
            values = np.empty((len(self), len(columns)))
        for i, column in enumerate(columns):
            if not self.is_plain(column):
                values[:, i] = self.values(column)
        if np.isfinite(values).all():
            return values
        wrong = np.isinf(values) if missing_ok else ~np.isfinite(values)
        if wrong.any():
            row, i = divmod(int(wrong.argmax()), len(columns))
            raise self._cell_error(row, columns[i])
        return values

    def labels(self, column: int) -> list[str]:
        """A column as text. A missing value is an error."""
        labels: list[str] = self.body.column(column).tolist()
        if missing := MISSING.intersection(self.body.vocabularies.get(column, labels)):
            raise self._cell_error(min(map(labels.index, missing)), column)
        return labels

    def complete(self, columns: Sequence[int]) -> NDArray[np.bool_]:
        """Which rows have a value in each of the columns."""
        keep = np.ones(len(self), dtype=bool)
        for column in columns:
            keep &= ~np.isnan(self.values(column))
        return keep

    def rows(self, keep: NDArray[np.bool_]) -> "Table":
        """A table of the rows where `keep` is true."""
        lines = list(compress(self.lines, keep))
        return replace(self, body=self.body.rows(keep), lines=lines, notes=[*self.notes])

    def without_missing(self, columns: Sequence[int]) -> "Table":
        """A table of the rows that have a value in each of the columns."""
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

    def _is_word(self, cell: str) -> bool:
        return dialect.to_number(cell, self.decimal_comma) == np.inf and not NUMERAL.fullmatch(cell)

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

    def is_plain(self, column: int) -> bool:
        """Whether the column holds only plain numbers, and was read in bulk."""
        return self.body.words[column] is None

    def numerals(self, column: int, rows: Any = slice(None)) -> list[str]:
        """A column's cells, without any unit or thousands separators."""
        cells: list[str] = self.body.column(column, rows).tolist()
        return [self.bare[column][cell] for cell in cells] if column in self.bare else cells

    def values(self, column: int) -> NDArray[np.float64]:
        """A column as numbers: NaN where one is missing, and infinity where it is unusable."""
        if self.is_plain(column):
            return self.body.numbers[:, column]
        cells = self.numerals(column)
        text = "".join(cells)
        # NumPy is quicker than `to_number`, but would accept 1_0, and 1.360 among decimal commas.
        needs_care = "_" in text or (self.decimal_comma and "." in text)
        if not needs_care and column not in self.ambiguous:
            plain = [cell.replace(",", ".") for cell in cells] if self.decimal_comma else cells
            with suppress(ValueError):
                return np.array(plain, dtype=float)
        value = {cell: dialect.to_number(cell, self.decimal_comma) for cell in set(cells)}
        if column in self.ambiguous:
            value |= dict.fromkeys(filter(AMBIGUOUS.fullmatch, cells), np.inf)
        return np.array([value[cell] for cell in cells])

    def _cell_error(self, row: int, column: int) -> DataError:
        """Why a cell cannot be used, and what the user can do about it."""
        cell = self.numerals(column, [row])[0]
        advice = self.advice
        missing = np.isnan(dialect.to_number(cell, self.decimal_comma))
        hints = []
        if missing:
            problem = "the value is missing."
            option = advice.skip_missing
            remedy = f"Leave out such rows with {option}" if option else "Fill it in"
        else:
            problem, remedy = _why_no_number(cell)
            if row == 0 and not self.names and not NUMERAL.fullmatch(cell):
                hints.append(f"If this row names the columns, give {advice.header}.")
        hint = advice.text_column if self.is_text(column) else advice.stray_word
        if hint and not missing:
            hints.append(hint.format(column=column + 1))
        if advice.ignore:
            remedy += f", or leave the column out with {advice.ignore.format(columns=column + 1)}"
        place = self.locate(row, column)
        return place.error(f"{place}: {problem}", " ".join([f"{remedy}.", *hints]))


def _why_no_number(cell: str) -> tuple[str, str]:
    """The problem with a cell that is not missing, and the start of its remedy."""
    shown = quote(cell)
    if AMBIGUOUS.fullmatch(cell):
        whole = re.sub("[.,]", "", cell)
        problem = f"{shown} may have a thousands separator or a decimal mark."
        return problem, f"Write such numbers as {whole} for the first, or {cell}0 for the second"
    if NUMERAL.fullmatch(cell) and re.search(r"[,\s]|\.\d{3}$", cell):
        problem = f"{shown} uses commas or points in another way than the table's other numbers."
        return problem, "Save the table with decimal points and no thousands separators"
    problem = f"{shown} is not a finite number."
    if negative := ODD_NEGATIVE.fullmatch(cell):
        return problem, f"If it is negative, write -{negative[negative.lastindex or 0]}"
    if not cell.isascii() and NUMERAL.fullmatch(plain := unicodedata.normalize("NFKC", cell[:60])):
        return problem, f"Type it with ordinary characters, as {plain}"
    return problem, "Correct it"
