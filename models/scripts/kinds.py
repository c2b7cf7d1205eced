"""What a column holds: numbers, words that repeat, or ids."""

import re
from collections import Counter
from enum import Enum, auto

import numpy as np

from cbd import Array
from cbd.formats.dialect import MISSING, NUMERAL, quote
from cbd.formats.tables import Table, some
from cbd.formats.vocabularies import PLACEHOLDERS, TRUTHS, cells_of, usual_spellings

FEW = 20  # different values, which a network can take as words even if they seldom repeat
MOST_WORDS = 100  # in a vocabulary, since each is an input of the network
# A number that has a currency, a bound or a unit: $5, <0.5, 12%, 3 kg.
AMOUNT = re.compile(rf"[$€£¥<>~]?\s?({NUMERAL.pattern})\s?[%°$€£a-zA-Z/]{{0,4}}")
# The titles "ID", "patient_id" and "PassengerId", but not "acid"; and those of rows' numbers.
ID_TITLE = re.compile(r"(.*[\W_])?(?i:id|key|index|idx)|.*[a-z\d]I[dD]|(?i:id[\W_].*)")
ROW_TITLE = re.compile(r"|#|Unnamed: \d+|(?i:no\.?|nr\.?|row([\W_]?(no|number|names))?)")


class Kind(Enum):
    NUMBERS = auto()
    WORDS = auto()
    IDS = auto()  # numbers, names or free text, which tell one row from the others
    EMPTY = auto()


def word_counts(table: Table, column: int) -> Counter[str]:
    return Counter(cell for cell in cells_of(table, column) if cell not in MISSING)


def kind_of(table: Table, column: int) -> Kind:
    """Numbers with a typo among them are still NUMBERS, so that reading them finds the typo."""
    if table.is_numeric(column):
        if not table.complete([column]).any():
            return Kind.EMPTY
        return Kind.IDS if is_numbering(table, column) else Kind.NUMBERS
    counts = word_counts(table, column)
    if are_truths(counts):
        return Kind.WORDS
    if not holds_words(counts) and not has_id_title(table, column):
        return Kind.NUMBERS
    return Kind.IDS if seldom_repeats(len(counts), counts.total()) else Kind.WORDS


def are_truths(counts: Counter[str]) -> bool:
    return all(word.lower() in TRUTHS for word in counts)


def holds_words(counts: Counter[str]) -> bool:
    """Whether cells that are not all numbers were meant as words."""
    if len(counts) <= min(FEW, counts.total() / 2):
        # Where a few values repeat, such as 1, 2 and "3 or more", nothing is lost as words.
        texts = sum(n for cell, n in counts.items() if not NUMERAL.fullmatch(cell))
        is_common = 2 * texts > counts.total() or texts >= max(5, counts.total() / 20)
        return is_common or any(map(is_whole_word, counts))
    words = sum(not AMOUNT.fullmatch(cell) and cell.lower() not in PLACEHOLDERS for cell in counts)
    return 2 * words > len(counts) or words > max(FEW / 2, len(counts) / 20)


def is_whole_word(cell: str) -> bool:
    """Such as "rotary" among 4, 6 and 8 cylinders: no slip of the finger, and no gap."""
    return len(cell) > 3 and cell.isalpha() and cell.lower() not in PLACEHOLDERS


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
    if are_truths(counts):
        return ["False", "True"]
    counts = merged(table, column, counts)
    if len(counts) > MOST_WORDS:
        table.notes.append(
            f"{table.title(column)} has {len(counts):,} different words. "
            f"The model learns only the {MOST_WORDS} commonest."
        )
    return sorted(word for word, _ in counts.most_common(MOST_WORDS))


def merged(table: Table, column: int, counts: Counter[str]) -> Counter[str]:
    """The counts with each word under its usual spelling, and a note if any had another."""
    usual = usual_spellings(counts)
    totals: Counter[str] = Counter()
    for word, number in counts.items():
        totals[usual[word]] += number
    if pairs := [
        f"{quote(word)} for {quote(usual[word])}" for word in counts if word not in totals
    ]:
        table.notes.append(f"in {table.title(column)}, took {some(pairs)}.")
    return totals


def row_names(table: Table, ids: list[int]) -> list[str] | None:
    """Each row's name, from the column of ids that holds text and tells most rows apart."""
    texts = [cells_of(table, column) for column in ids if not table.is_numeric(column)]
    return max(texts, key=lambda cells: len(set(cells)), default=None)
