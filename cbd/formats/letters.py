"""Patterns that are typed as pictures, with a line of text for each row of pixels."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np

from cbd.formats.batches import Batch
from cbd.formats.dialect import RULE, quote
from cbd.formats.sources import Source
from cbd.formats.tables import Place

ON_MARKS = "#Xx*@█■+Oo1"
OFF_MARKS = ".-_·□Oo0"
NUMBERS = {"1": 1.0, "+1": 1.0, "0": 0.0, "-1": -1.0, "?": math.nan}

Line = tuple[Place, str]


@dataclass(frozen=True)
class Alphabet:
    """What stands for on and off in one file."""

    on: str
    off: str

    @property
    def is_numeric(self) -> bool:
        return (self.on, self.off) == ("1", "0")

    @property
    def values(self) -> dict[str, float]:
        return NUMBERS if self.is_numeric else {self.on: 1.0, self.off: -1.0, "?": math.nan}

    def split(self, line: str) -> list[str]:
        """A line's pixels, be they packed or set apart."""
        if self.off == " ":
            return list(line)
        if self.is_numeric and re.search(r"[-\s,;]", line.strip()):
            return re.split(r"\s*[,;]\s*|\s+", line.strip().rstrip(",;"))
        return list("".join(line.split()))

    def is_row(self, line: str) -> bool:
        return set(self.split(line)) <= self.values.keys()


HASHES = Alphabet("#", ".")


@dataclass
class Letter:
    start: Place
    name: str = ""
    rows: list[Line] = field(default_factory=list)


def read_letters(path: str, source: Source, size: int | None, is_table: bool) -> list[Batch]:
    """The pictures in a file, or none if it is a table with a pattern on each row.

    Numbers may be either. `size` is that of a pattern, if it is known, and `is_table` says that
    the user gave an option that only a table has.
    """
    alphabet = _find_alphabet(source.lines)
    if not alphabet or (alphabet.is_numeric and is_table):
        return []
    file = Place(path, file=path)
    lines = [(file.at_row(n), text.rstrip()) for n, text in enumerate(source.lines, 1)]
    letters, titles = _split_letters(lines, alphabet)
    if not letters or (alphabet.is_numeric and not _are_pictures(letters, alphabet, size)):
        return []

    for place, text in titles:
        source.notes.append(f"{path}: skipped line {place.row} as a title: {quote(text)}.")
    if alphabet.is_numeric:
        source.notes.append(f"{path}: read each block of rows as one picture.")
    if _blanks_are_off(letters, alphabet):
        source.notes.append(f"{path}: read blanks as pixels that are off.")
        alphabet = Alphabet(alphabet.on, " ")
        _square_up(letters)
    return [drawing(letter.start, letter.rows, alphabet, letter.name) for letter in letters]


def drawing(source: Place, rows: list[Line], alphabet: Alphabet, name: str = "") -> Batch:
    """One pattern, from the place and the text of each of its rows."""
    grid: list[list[float]] = []
    for place, text in rows:
        pixels = _drawn_row(place, text, alphabet)
        if grid and len(pixels) != len(grid[0]):
            raise place.error(
                f"{place} has {len(pixels)} pixels, but the row above has {len(grid[0])}."
            )
        grid.append(pixels)
    width = len(grid[0])

    def locate(_: int, pixel: int) -> Place:
        row, column = divmod(pixel, width)
        place, _text = rows[row]
        return place.at_column(column + 1)

    values = np.reshape(grid, (1, -1))
    return Batch(source, values, [name], locate, (len(grid), width), drawn=not alphabet.is_numeric)


def _find_alphabet(lines: Iterable[str]) -> Alphabet | None:
    """The two marks that the most lines are drawn with, if at least half are."""
    sample = list(islice(filter(str.strip, lines), 1000))
    present = set("".join(sample))
    ons = [mark for mark in ON_MARKS if mark in present or mark == "#"]
    offs = [mark for mark in OFF_MARKS if mark in present or mark in ".0"]
    alphabets = [Alphabet(on, off) for on in ons for off in offs if on != off]
    alphabets = [each for each in alphabets if each.is_numeric or each.on != "1"]

    def count_pixels(alphabet: Alphabet) -> int:
        """A mark by itself may be a name."""
        return sum(len(line) for line in sample if len(line) > 1 and alphabet.is_row(line))

    best = max(alphabets, key=count_pixels)
    rows = sum(map(best.is_row, sample))
    return best if rows and 2 * rows >= len(sample) else None


def _split_letters(lines: list[Line], alphabet: Alphabet) -> tuple[list[Letter], list[Line]]:
    """A blank line or a name starts a letter. Text with no drawing under it is a title."""
    letters: list[Letter] = []
    is_open = False
    for (place, text), (_, below) in pairwise([*lines, (lines[-1][0], "")]):
        is_rule = RULE.fullmatch(text) and not alphabet.is_row(text)
        if not text.strip(" \t,;") or is_rule:
            is_open = False
            continue
        if _is_name(text, below, alphabet):
            name = text.strip(" \t,;")
            letters.append(Letter(place.named(name), name.removesuffix(":")))
        elif is_open or (letters and not letters[-1].rows):
            letters[-1].rows.append((place, text))
        else:
            letters.append(Letter(place, rows=[(place, text)]))
        is_open = True
    titles = [(letter.start, letter.name) for letter in letters if not letter.rows]
    return [letter for letter in letters if letter.rows], titles


def _is_name(line: str, below: str, alphabet: Alphabet) -> bool:
    """Whether a line is a name, and not a row of pixels, even one with a typo."""
    cells = alphabet.split(line)
    width = len(alphabet.split(below))
    marks = sum(cell in alphabet.values for cell in cells)
    if len(cells) == width or marks == 0:
        return marks == 0
    if marks < len(cells):
        return 2 * marks <= len(cells)
    # A mark by itself, as the name of the letter X or the digit 1
    is_lone = len(cells) == 1 and width > 1 and line == line.lstrip()
    return is_lone and (line == "?" or line.isalnum())


def _are_pictures(letters: list[Letter], alphabet: Alphabet, size: int | None) -> bool:
    """Whether blocks of numbers are pictures. A table too may have a title, or an empty row."""
    heights = [len(letter.rows) for letter in letters]
    width = len(alphabet.split(letters[0].rows[0][1]))
    if size:
        return size != width and size == heights[0] * width
    if len(letters) == 1 or min(heights) == 1:
        return False
    if all(letter.name for letter in letters):
        return True
    is_packed = width == len(letters[0].rows[0][1].strip())
    is_regular = len(set(heights)) == 1 or len(letters) > 2
    return is_packed or (is_regular and width < 2 * heights[0])


def _blanks_are_off(letters: list[Letter], alphabet: Alphabet) -> bool:
    """Whether only the pixels that are on are typed, so that rows have different numbers."""
    rows = [text for letter in letters for _, text in letter.rows]
    if alphabet.is_numeric or any(alphabet.off in row for row in rows):
        return False
    return len({len(alphabet.split(row)) for row in rows}) > 1


def _square_up(letters: list[Letter]) -> None:
    """Remove the common margin, and put back the blanks at the ends of the rows."""
    rows = [text for letter in letters for _, text in letter.rows]
    margin = min(len(row) - len(row.lstrip()) for row in rows)
    end = max(map(len, rows))
    for letter in letters:
        letter.rows = [(place, text.ljust(end)[margin:]) for place, text in letter.rows]


def _drawn_row(place: Place, text: str, alphabet: Alphabet) -> list[float]:
    """The pixels of a row such as "##." or "# # ."."""
    marks = alphabet.split(text)
    values = alphabet.values
    for column, mark in enumerate(marks, 1):
        if mark not in values:
            cell = place.at_column(column)
            raise cell.error(
                f"{cell}: {quote(mark)} is not a pixel.",
                remedy=f"Draw with {alphabet.on} and {alphabet.off.strip() or 'blanks'} "
                "(? if unknown), and leave a blank line between patterns.",
            )
    may_have_gaps = alphabet.is_numeric or alphabet.off == " "
    if not may_have_gaps and len(text.split()) not in (1, len(marks)):
        raise place.error(
            f"{place} has a gap.",
            remedy=f"Put patterns under each other, with {alphabet.off} for off.",
        )
    return [values[mark] for mark in marks]
