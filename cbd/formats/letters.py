"""Patterns that are typed as pictures, with a line of text for each row of pixels."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from cbd.formats.batches import Batch
from cbd.formats.dialect import RULE, quote
from cbd.formats.images import MAX_PIXELS
from cbd.formats.sources import Source
from cbd.formats.tables import Place

ON_MARKS = "#Xx*@█■+Oo1"
OFF_MARKS = ".-_·□Oo0"
NUMBERS = {"1": 1.0, "+1": 1.0, "0": 0.0, "-1": -1.0, "?": math.nan}
MOST_LINES = 100_000
MOST_PADDED = 10**7  # pixels in a file that has blanks for off
SAMPLE = 50_000  # the characters from which the marks are judged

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
        """A line's pixels, with or without separators between them."""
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
    """The lines of one picture."""

    start: Place
    name: str = ""
    rows: list[Line] = field(default_factory=list)


def read_letters(path: str, source: Source, size: int | None, is_table: bool) -> list[Batch]:
    """The pictures in a file, or none if it is a table with a pattern on each row.

    A file of numbers could be either. Two things help to decide: `size`, the number of pixels in a
    pattern if that is known, and `is_table`, which says that the user gave a table's option.
    """
    alphabet = _find_alphabet(source.lines)
    if not alphabet or (alphabet.is_numeric and is_table):
        return []
    file = Place(path, file=path)
    lines = [(file.at_row(n), text.rstrip()) for n, text in enumerate(source.lines[:MOST_LINES], 1)]
    letters, titles = _split_letters(lines, alphabet)
    is_too_long = len(source.lines) > MOST_LINES
    if is_too_long and len(letters) > 1:
        letters.pop()  # it may be cut short
    if not letters or (alphabet.is_numeric and not _are_pictures(letters, alphabet, size)):
        return []
    if is_too_long:
        raise file.error(f"{path} has more than {MOST_LINES:,} lines.", "Give fewer pictures.")

    for place, text in titles:
        source.notes.append(f"{path}: skipped line {place.row} as a title: {quote(text)}.")
    if alphabet.is_numeric:
        source.notes.append(f"{path}: read each block of rows as one picture.")
    if _blanks_are_off(letters, alphabet):
        source.notes.append(f"{path}: read blanks as pixels that are off.")
        alphabet = Alphabet(alphabet.on, " ")
        _pad_rows(letters)
    return [drawing(letter.start, letter.rows, alphabet, letter.name) for letter in letters]


def drawing(source: Place, rows: list[Line], alphabet: Alphabet, name: str = "") -> Batch:
    """One pattern, from the place and the text of each of its rows."""
    grid: list[list[float]] = []
    for place, text in rows:
        _require_few_pixels(source, len(rows), len(alphabet.split(text)))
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


def _require_few_pixels(source: Place, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise source.error(f"{source} has more than {MAX_PIXELS:,} pixels.", "Draw it smaller.")


def _first_lines(lines: Iterable[str]) -> list[str]:
    """Lines that are not empty, up to about SAMPLE characters."""
    sample = []
    room = SAMPLE
    for line in filter(str.strip, lines):
        sample.append(line[:SAMPLE])
        room -= len(line)
        if room <= 0 or len(sample) == 1000:
            break
    return sample


def _find_alphabet(lines: Iterable[str]) -> Alphabet | None:
    """The two marks that most lines are drawn with, or None if under half the lines are."""
    sample = _first_lines(lines)
    present = set("".join(sample))
    ons = [mark for mark in ON_MARKS if mark in present or mark == "#"]
    offs = [mark for mark in OFF_MARKS if mark in present or mark in ".0"]
    alphabets = [Alphabet(on, off) for on in ons for off in offs if on != off]
    # A 1 goes only with 0: among points it would make a picture of a number such as 1.1.
    alphabets = [each for each in alphabets if each.is_numeric or each.on != "1"]

    def count_pixels(alphabet: Alphabet) -> int:
        rows = filter(alphabet.is_row, sample)
        return sum(len(row) for row in rows if len(row) > 1)  # a mark by itself may be a name

    best = max(alphabets, key=count_pixels)
    rows = sum(map(best.is_row, sample))
    return best if rows and 2 * rows >= len(sample) else None


def _split_letters(lines: list[Line], alphabet: Alphabet) -> tuple[list[Letter], list[Line]]:
    """A blank line or a name starts a letter. Text with no drawing under it is a title."""
    letters: list[Letter] = []
    is_open = False  # whether the line above belongs to the last letter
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
    pixels = alphabet.values
    marks = sum(1 for cell in cells if cell in pixels)
    if marks == 0:
        return True
    if len(cells) == width:
        return False
    if marks < len(cells):
        return 2 * marks <= len(cells)  # as in "fig. 2"
    # One mark by itself may be the name of the letter X or the digit 1.
    is_lone = len(cells) == 1 and width > 1 and line == line.lstrip()
    return is_lone and (line == "?" or line.isalnum())


def _are_pictures(letters: list[Letter], alphabet: Alphabet, size: int | None) -> bool:
    """Whether blocks of numbers are pictures. A table too may have a title, or an empty row."""
    heights = [len(letter.rows) for letter in letters]
    _, first_row = letters[0].rows[0]
    width = len(alphabet.split(first_row))
    if size:
        return size != width and size == heights[0] * width
    if len(letters) == 1 or min(heights) == 1:
        return False
    if all(letter.name for letter in letters):
        return True
    is_packed = width == len(first_row.strip())  # as in 010
    is_regular = len(set(heights)) == 1 or len(letters) > 2
    return is_packed or (is_regular and width < 2 * heights[0])


def _blanks_are_off(letters: list[Letter], alphabet: Alphabet) -> bool:
    """Whether only the pixels that are on are typed, so that the rows differ in length."""
    rows = [text for letter in letters for _, text in letter.rows]
    if alphabet.is_numeric or any(alphabet.off in row for row in rows):
        return False
    return len({len(alphabet.split(row)) for row in rows}) > 1


def _pad_rows(letters: list[Letter]) -> None:
    """Remove the common margin, and put back the blanks at the ends of the rows."""
    rows = [text for letter in letters for _, text in letter.rows]
    margin = min(len(row) - len(row.lstrip()) for row in rows)
    end = max(map(len, rows))
    if len(rows) * (end - margin) > MOST_PADDED:  # one long row makes every other row as long
        first = letters[0].start
        raise first.error(f"{first.file} has more than {MOST_PADDED:,} pixels in all.")
    for letter in letters:
        letter.rows = [(place, text[margin:].ljust(end - margin)) for place, text in letter.rows]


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
