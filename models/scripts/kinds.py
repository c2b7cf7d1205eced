"""What a column holds: numbers, words that repeat, or ids."""

import re
import unicodedata
from collections import Counter
from enum import Enum, auto

import numpy as np

from cbd import Array
from cbd.formats.dialect import MISSING, NUMERAL, quote
from cbd.formats.tables import Table, some
from cbd.formats.vocabularies import PLACEHOLDERS, TRUTHS, cells_of, usual_spellings

FEW = 20  # different values, which a network can take as words even if they seldom repeat
MOST_WORDS = 100  # in a vocabulary, since each is an input of the network
# A number that has a currency, a bound or a unit, or an accountant's minus: $5, <0.5, 3 kg, (2.1).
AMOUNT = re.compile(rf"[-(]?[$€£¥<>~]?\s?({NUMERAL.pattern})\s?[%°$€£a-zA-Z/]{{0,4}}[-)]?")
# Other spellings inside a number: a dash for a minus, Swiss thousands, and Fortran's 1.5D+03.
RESPELLINGS = [(r"^[\u2013\u2212]", "-"), (r"(?<=\d)['\u2019](?=\d{3})", ""), (r"D(?=[-+]\d)", "E")]
POSTCODE_TITLE = re.compile(r"(.*[\W_])?(zip([\W_]?code)?|post(al)?[\W_]?code|plz)", re.IGNORECASE)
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
    is_numeric = table.is_numeric(column)
    if is_numeric and not table.complete([column]).any():
        return Kind.EMPTY
    if is_numeric and not holds_postcodes(table, column):
        return Kind.IDS if is_numbering(table, column) else Kind.NUMBERS
    counts = word_counts(table, column)
    if are_truths(counts):
        return Kind.WORDS
    if not (holds_words(counts) or has_id_title(table, column) or holds_postcodes(table, column)):
        return Kind.NUMBERS
    return Kind.IDS if seldom_repeats(len(counts), counts.total()) else Kind.WORDS


def holds_postcodes(table: Table, column: int) -> bool:
    """Postcodes are words, though they are written in digits: 20000 is not twice 10000."""
    return bool(POSTCODE_TITLE.fullmatch(table.title(column)))


def is_read_as_text(table: Table, column: int) -> bool:
    return not table.is_numeric(column) or holds_postcodes(table, column)


def is_amount(cell: str) -> bool:
    """Whether a cell was meant as a number, even if it cannot be read as one."""
    if AMOUNT.fullmatch(cell):
        return True
    if not any(map(str.isdigit, cell)):
        return False
    cell = unicodedata.normalize("NFKC", cell)  # full-width digits become plain ones
    for spelling, usual in RESPELLINGS:
        cell = re.sub(spelling, usual, cell)
    return bool(AMOUNT.fullmatch(cell))


def are_truths(counts: Counter[str]) -> bool:
    """Whether every cell is true or false, in some spelling."""
    return all(word.lower() in TRUTHS for word in counts)


def holds_words(counts: Counter[str]) -> bool:
    """Whether cells that are not all numbers were meant as words."""
    if len(counts) <= min(FEW, counts.total() / 2):
        # Where a few values repeat, such as 1, 2 and "3 or more", nothing is lost as words.
        texts = sum(n for cell, n in counts.items() if not NUMERAL.fullmatch(cell))
        is_common = 2 * texts > counts.total() or texts >= max(5, counts.total() / 20)
        return is_common or any(map(is_whole_word, counts))
    words = len([cell for cell in counts if not (is_amount(cell) or cell.lower() in PLACEHOLDERS)])
    return 2 * words > len(counts) or words > max(FEW / 2, len(counts) / 20)


def is_whole_word(cell: str) -> bool:
    """Whether it is neither a typo nor a gap, as "rotary" is not among 4, 6 and 8 cylinders."""
    return len(cell) > 3 and cell.isalpha() and cell.lower() not in PLACEHOLDERS


def seldom_repeats(different: int, rows: int) -> bool:
    """Whether most of the rows have a value of their own."""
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
    counts_up = len(values) > FEW and bool((np.diff(values) == 1).all())
    if not table.names:
        return counts_up and values[0] in (0, 1)
    if title.lower().endswith("index") and title.lower() != "index":  # as in "price index"
        return counts_up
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
    respelled = [word for word in counts if word not in totals]
    if respelled:
        pairs = [f"{quote(word)} for {quote(usual[word])}" for word in respelled]
        table.notes.append(f"in {table.title(column)}, took {some(pairs)}.")
    return totals


def row_names(table: Table, ids: list[int]) -> list[str] | None:
    """Each row's name, from the column of ids that holds text and tells most rows apart."""
    texts = [cells_of(table, column) for column in ids if not table.is_numeric(column)]
    return max(texts, key=lambda cells: len(set(cells)), default=None)
