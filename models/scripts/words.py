"""What a column holds: numbers, words that repeat, or ids; and how words become numbers."""

import re
from collections import Counter
from enum import Enum, auto

import numpy as np

from cbd import Array
from cbd.cli.console import count
from cbd.formats.dialect import MISSING, NUMERAL, quote
from cbd.formats.tables import Table, some
from cbd.models.saving.preparation import NO_WORD

FEW = 20  # different values, which a network can take as words even if they seldom repeat
MOST_WORDS = 100  # in a vocabulary, since each is an input of the network
# A number that has a currency, a bound or a unit: $5, <0.5, 12%, 3 kg.
AMOUNT = re.compile(rf"[$€£¥<>~]?\s?({NUMERAL.pattern})\s?[%°$€£a-zA-Z/]{{0,4}}")
# The titles "ID", "patient_id" and "PassengerId", but not "acid"; and those of rows' numbers.
ID_TITLE = re.compile(r"(.*[\W_])?(?i:id|key|index|idx)|.*[a-z\d]I[dD]|(?i:id[\W_].*)")
ROW_TITLE = re.compile(r"|#|Unnamed: \d+|(?i:no\.?|nr\.?|row([\W_]?(no|number|names))?)")
TRUTHS = {"false": 0, "0": 0, "true": 1, "1": 1}


class Kind(Enum):
    NUMBERS = auto()
    WORDS = auto()
    IDS = auto()  # numbers, names or free text, which tell one row from the others
    EMPTY = auto()


def cells_of(table: Table, column: int) -> list[str]:
    cells: list[str] = table.body.column(column).tolist()
    return cells


def word_counts(table: Table, column: int) -> Counter[str]:
    return Counter(cell for cell in cells_of(table, column) if cell not in MISSING)


def kind_of(table: Table, column: int) -> Kind:
    """Numbers with a typo among them are still NUMBERS, so that reading them finds the typo."""
    if table.is_numeric(column):
        if not table.complete([column]).any():
            return Kind.EMPTY
        return Kind.IDS if is_numbering(table, column) else Kind.NUMBERS
    counts = word_counts(table, column)
    if not holds_words(counts) and not has_id_title(table, column):
        return Kind.NUMBERS
    return Kind.IDS if seldom_repeats(len(counts), counts.total()) else Kind.WORDS


def holds_words(counts: Counter[str]) -> bool:
    """Whether cells that are not all numbers were meant as words."""
    if len(counts) <= FEW:  # such as 1, 2 and "3 or more": as words, none of them is lost
        texts = sum(n for cell, n in counts.items() if not NUMERAL.fullmatch(cell))
        return 2 * texts > counts.total() or texts >= max(5, counts.total() / 20)
    words = [cell for cell in counts if not AMOUNT.fullmatch(cell)]
    return len(words) > FEW / 2 and len(words) > len(counts) / 20


def seldom_repeats(different: int, rows: int) -> bool:
    return different > max(FEW, rows / 2) or different == rows > 2


def has_id_title(table: Table, column: int) -> bool:
    return bool(table.names and ID_TITLE.fullmatch(table.names[column]))


def is_numbering(table: Table, column: int) -> bool:
    """Whether a column's numbers only tell rows apart.

    Measurements may all differ too, so it takes a title that says so or, in a table with no
    header, a first column that counts the rows.
    """
    if table.names:
        title = table.names[column]
        if not (ID_TITLE.fullmatch(title) or (column == 0 and ROW_TITLE.fullmatch(title))):
            return False
    elif column > 0:
        return False
    values = table.numbers([column], missing_ok=True)[:, 0]
    if not (values % 1 == 0).all():
        return False
    if not table.names:
        return len(values) > FEW and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    if title.lower().endswith("index") and title.lower() != "index":  # as in "price index"
        return len(values) > FEW and bool((np.diff(values) == 1).all())
    return title.lower() == "id" or seldom_repeats(len(np.unique(values)), len(values))


def may_be_ids(values: Array, title: str, first: bool) -> bool:
    """Whole numbers that hardly repeat, and that come first, count up or are named so."""
    named = re.search(r"(\b|_)(id|index|no|number)\b", title, re.IGNORECASE)
    placed = first or named or (np.diff(values) == 1).all()
    whole = placed and (values % 1 == 0).all()
    return bool(whole and len(np.unique(values)) > max(FEW, 0.9 * len(values)))


def vocabulary_of(table: Table, column: int) -> list[str]:
    """A column's words, in order. Of very many, it keeps the commonest."""
    counts = word_counts(table, column)
    if {word.lower() for word in counts} <= TRUTHS.keys():
        return ["False", "True"]
    if len(counts) > MOST_WORDS:
        table.notes.append(
            f"{table.title(column)} has {len(counts):,} different words. "
            f"The model knows the {MOST_WORDS} commonest, and treats the others alike."
        )
    return sorted(word for word, _ in counts.most_common(MOST_WORDS))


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
    """The columns as a diagram takes them, with a word as its number and a gap as NaN."""
    if not any(vocabularies):
        return table.numbers(columns, missing_ok=True)
    x = np.empty((len(table), len(columns)))
    numeric = [i for i, vocabulary in enumerate(vocabularies) if not vocabulary]
    x[:, numeric] = table.numbers([columns[i] for i in numeric], missing_ok=True)
    for i, vocabulary in enumerate(vocabularies):
        if vocabulary:
            x[:, i] = numbered_words(cells_of(table, columns[i]), vocabulary)
    return x


def note_new_words(
    table: Table, columns: list[int], vocabularies: list[list[str]], x: Array
) -> None:
    for column, vocabulary, values in zip(columns, vocabularies, x.T, strict=True):
        if not vocabulary or NO_WORD not in values:
            continue
        rows = np.flatnonzero(values == NO_WORD)
        cells = cells_of(table, column)
        new = list(dict.fromkeys(quote(cells[row]) for row in rows))
        rare = ", or too seldom" if len(vocabulary) == MOST_WORDS else ""
        table.notes.append(
            f"{table.locate(rows[0], column)}: {some(new)} was not seen in training{rare}. "
            f"In {count(len(rows), 'row')}, the answer rests on the other columns. "
            f"The model knows {some([quote(word) for word in vocabulary], 8)}."
        )


def row_names(table: Table, ids: list[int]) -> list[str] | None:
    """Each row's name, from the column of ids that holds text and tells most rows apart."""
    texts = [cells_of(table, column) for column in ids if not table.is_numeric(column)]
    return max(texts, key=lambda cells: len(set(cells)), default=None)
