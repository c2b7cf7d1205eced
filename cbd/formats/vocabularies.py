"""How a table's words reach a trained network: each as its place in the column's vocabulary."""

from collections import Counter

import numpy as np

from cbd.blocks import Array
from cbd.formats.dialect import MISSING, quote
from cbd.formats.tables import Table, some

# Stands for a word that is missing or unknown. It equals no word's number, so that it turns no
# one-hot input on, and it lies halfway between two words that share a single input.
NO_WORD = 0.5
TRUTHS = {"false": 0, "0": 0, "true": 1, "1": 1}


def cells_of(table: Table, column: int) -> list[str]:
    cells: list[str] = table.body.column(column).tolist()
    return cells


def numbered_words(cells: list[str], vocabulary: list[str]) -> Array:
    """Each cell's place in the vocabulary: NaN for a gap, and NO_WORD for a word not in it."""
    exact = {word: number for number, word in enumerate(vocabulary)}
    # Capitals count only where they part two of the words.
    spellings = Counter(word.lower() for word in vocabulary)
    loose = {word.lower(): exact[word] for word in vocabulary if spellings[word.lower()] == 1}
    if vocabulary == ["False", "True"]:
        loose = TRUTHS

    def number(cell: str) -> float:
        return np.nan if cell in MISSING else exact.get(cell, loose.get(cell.lower(), NO_WORD))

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
