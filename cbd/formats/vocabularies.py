"""How a table's words reach a trained network: each as its place in the column's vocabulary."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.formats.dates import read_dates
from cbd.formats.dialect import MISSING, quote
from cbd.formats.tables import Table, some

# Stands for a word that is missing or unknown. It equals no word's number, so that it turns no
# one-hot input on, and it lies halfway between two words that share a single input.
NO_WORD = 0.5
TRUTHS = {"false": 0, "0": 0, "true": 1, "1": 1}
# Among numbers these mark a gap, though among words they may be words like any other.
PLACEHOLDERS = {"-", "--", "\u2013", "\u2014", ".", ".."}
PLACEHOLDERS |= {"none", "unknown", "missing", "n.a.", "#div/0!"}


def cells_of(table: Table, column: int) -> list[str]:
    cells: list[str] = table.body.column(column).tolist()
    return cells


def plain(word: str) -> str:
    """A word without what people vary by accident: capitals, blanks and a last full stop."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split()).removesuffix(".")


def usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Each word's commonest spelling.

    Capitals still part single letters, and words that differ in nothing else, as AA, Aa and aa do.
    """
    if len({plain(word) for word in counts}) == 1:
        return {word: word for word in counts}
    usual: dict[str, str] = {}
    return {
        word: usual.setdefault(plain(word), word) if len(word) > 1 else word
        for word, _ in counts.most_common()
    }


def by_plain_spelling(words: list[str]) -> dict[str, int]:
    """Each word's place under its plain spelling, unless two of the words share that."""
    spellings = Counter(map(plain, words))
    return {plain(word): place for place, word in enumerate(words) if spellings[plain(word)] == 1}


def read_placeholders(table: Table, column: int) -> None:
    """Take a dash, "unknown" or the like for a gap, in a column that is to be read as numbers."""
    if table.is_numeric(column):
        return
    cells = set(cells_of(table, column))
    if marks := sorted(cell for cell in cells if cell.lower() in PLACEHOLDERS):
        _take_for_gaps(table, column, marks)
        listed = some([quote(mark) for mark in marks])
        table.notes.append(f"{table.path}: took {listed} in {table.title(column)} for a gap.")


def read_gap_code(table: Table, column: int, code: float) -> None:
    """Take a number such as -999 for a gap."""
    is_code = table.values(column) == code
    if table.is_plain(column):
        table.body.numbers[is_code, column] = np.nan
    elif is_code.any():
        _take_for_gaps(table, column, table.body.column(column, is_code).tolist())


def _take_for_gaps(table: Table, column: int, gaps: list[str]) -> None:
    bare = table.bare.get(column) or {cell: cell for cell in cells_of(table, column)}
    table.bare[column] = bare | dict.fromkeys(gaps, "")


def read_as_in_training(
    table: Table, columns: list[int], vocabularies: list[list[str]], facts: dict[str, Any]
) -> None:
    """Read the dates and the gaps in the columns of a model that has these `facts`."""
    forms = facts.get("dates") or [""] * len(columns)
    codes = facts.get("gap codes") or [None] * len(columns)
    for column, vocabulary, form, code in zip(columns, vocabularies, forms, codes, strict=True):
        if form:
            read_dates(table, column, form)
        elif not vocabulary:
            read_placeholders(table, column)
        if code is not None:
            read_gap_code(table, column, code)


def numbered_words(cells: list[str], vocabulary: list[str]) -> Array:
    """Each cell's place in the vocabulary: NaN for a gap, and NO_WORD for a word not in it."""
    exact = {word: number for number, word in enumerate(vocabulary)}
    loose = TRUTHS if vocabulary == ["False", "True"] else by_plain_spelling(vocabulary)

    def number(cell: str) -> float:
        return np.nan if cell in MISSING else exact.get(cell, loose.get(plain(cell), NO_WORD))

    numbers = {cell: number(cell) for cell in set(cells)}
    return np.array([numbers[cell] for cell in cells], dtype=float)


def rows_of(table: Table, columns: list[int], vocabularies: list[list[str]]) -> Array:
    """Read columns as a model's diagram takes them.

    Parameters
    ----------
    table, columns
        Where the model's features are, in its order.
    vocabularies
        For each, its words, or an empty list if it holds numbers: the model's fact "words".

    Returns
    -------
    array
        A row for each of the table's, with a word as its number and a gap as NaN.
    """
    if not any(vocabularies):
        return table.numbers(columns, missing_ok=True)
    x = np.empty((len(table), len(columns)))
    numeric = [i for i, vocabulary in enumerate(vocabularies) if not vocabulary]
    x[:, numeric] = table.numbers([columns[i] for i in numeric], missing_ok=True)
    for i, vocabulary in enumerate(vocabularies):
        if vocabulary:
            x[:, i] = numbered_words(cells_of(table, columns[i]), vocabulary)
    return x


def new_words(
    table: Table, columns: list[int], vocabularies: list[list[str]], x: Array
) -> list[str]:
    """A note for each column of `x` with words that its vocabulary lacks."""
    notes = []
    for column, vocabulary, values in zip(columns, vocabularies, x.T, strict=True):
        if not vocabulary or NO_WORD not in values:
            continue
        rows = np.flatnonzero(values == NO_WORD)
        cells = cells_of(table, column)
        new = list(dict.fromkeys(quote(cells[row]) for row in rows))
        others = f" and in {len(rows) - 1:,} more" if len(rows) > 1 else ""
        place = table.locate(rows[0], column)
        notes.append(
            f"{place}: {some(new)} was not seen in training, or too seldom. "
            f"In this row{others}, the answer rests on the other columns. "
            f"The model knows {some([quote(word) for word in vocabulary], 8)}."
        )
    return notes
