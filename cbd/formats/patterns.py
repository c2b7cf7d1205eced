"""Patterns of on and off pixels, from tables, typed letters, images and the command line."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbd.core.errors import DataError
from cbd.formats.batches import Batch
from cbd.formats.dialect import MISSING, NUMERAL, quote
from cbd.formats.images import IMAGE_SUFFIX, MAX_PIXELS, image_files, read_image
from cbd.formats.letters import HASHES, drawing, read_letters
from cbd.formats.sources import read_source, split_sheet
from cbd.formats.tables import Advice, Place, Table, table_of

__all__ = ["MAX_PIXELS", "Patterns", "pictures", "read_patterns"]

PAGE_WIDTH = 100
IN_PYTHON = Advice(ignore='ignore="{columns}"')


@dataclass(eq=False)
class Patterns:
    """Patterns of one size, from all the sources that were given."""

    pixels: NDArray[np.float64]  # one pattern a row: +1 on, -1 off, 0 unknown
    shape: tuple[int, int] | None  # the picture's rows and columns, if the source says
    names: list[str]
    coding: str  # "binary" for 0/1, "bipolar" for -1/+1
    columns: list[str] | None = None  # the pixels' names in a table's header
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed


def read_patterns(
    sources: Sequence[str],
    coding: str | None = None,
    ignore: str | None = None,
    header: bool | None = None,
    *,
    size: int | None = None,
    advice: Advice = IN_PYTHON,
) -> Patterns:
    """Read patterns to store, or patterns to recall.

    Parameters
    ----------
    sources
        Tables, files of letters, images, folders of images, or typed patterns such as "1,?,-1".
    coding
        For patterns to recall, the model's: "binary" or "bipolar".
    ignore
        The columns of a table that are not pixels, such as "id,64-70".
    size
        For patterns to recall, the model's number of pixels. It tells a grid of numbers that is
        one picture from a table with a pattern on each row.
    header, advice
        As for `read_table`.

    Returns
    -------
    Patterns
        Their `pixels` are +1 for on, -1 for off and 0 for unknown, whatever the `coding`.
    """
    notes: list[str] = []
    batches = []
    for source in sources:
        batches += _read(os.fspath(source), ignore, header, size, advice, notes)
    if not batches:
        raise DataError("No patterns were given.")
    if ignore and not any(batch.is_table for batch in batches):
        option = advice.ignore.format(columns=ignore)
        notes.append(f"{option} had no effect: it applies to the columns of a table.")
    shape, columns = _common_layout(batches)
    for batch in batches:
        is_pixel = np.isin(batch.values, (-1, 0, 1)) | np.isnan(batch.values)
        batch.refuse(~is_pixel, "a pixel must be 0 or 1, or else -1 or 1.")
    coding = coding or _infer_coding(batches)
    pixels = np.concatenate([_decode(batch, coding, notes) for batch in batches])
    given = [name for batch in batches for name in batch.names]
    names = [name or str(number) for number, name in enumerate(given, 1)]
    return Patterns(pixels, shape, names, coding, columns, notes)


def _common_layout(batches: list[Batch]) -> tuple[tuple[int, int] | None, list[str] | None]:
    """The picture's shape and the pixels' names, on which all the batches must agree."""
    shaped = next((batch for batch in batches if batch.shape), batches[0])
    headed = next((batch for batch in batches if batch.columns), batches[0])
    for batch in batches:
        same_count = batch.values.shape[1] == shaped.values.shape[1]
        if not same_count or batch.shape not in (None, shaped.shape):
            raise batch.source.error(
                f"{batch.source} has {batch.size()} pixels, but {shaped.source} has "
                f"{shaped.size()}.",
                remedy="All patterns must have the same size.",
            )
        if batch.columns not in (None, headed.columns):
            raise batch.source.error(
                f"{batch.source} and {headed.source} have different headers.",
                remedy="Give them the same columns in the same order.",
            )
    return shaped.shape, headed.columns


def _infer_coding(batches: list[Batch]) -> str:
    """Whether patterns to store are written as 0/1 ("binary") or as -1/+1 ("bipolar")."""
    for batch in batches:
        batch.refuse(np.isnan(batch.values), "a pattern to store cannot have an unknown pixel.")
    written = [batch for batch in batches if not batch.drawn]
    negative = next((batch for batch in written if (batch.values == -1).any()), None)
    if negative is None:
        return "binary" if any((batch.values == 0).any() for batch in written) else "bipolar"
    for batch in written:
        batch.refuse(
            batch.values == 0,
            f"this pixel is 0, but there is a -1 at {negative.find(negative.values == -1)}.",
            remedy="Write patterns to store with 0 and 1, or with -1 and 1.",
        )
    return "bipolar"


def _decode(batch: Batch, coding: str, notes: list[str]) -> NDArray[np.float64]:
    """The pixels as +1, -1 and 0 for unknown."""
    values = batch.values
    if coding == "binary" and not batch.drawn:
        batch.refuse(values == -1, "this pixel is -1, but the model's are 0 and 1 (? if unknown).")
        values = 2 * values - 1
    elif (values == 0).any() and not (values == -1).any():
        notes.append(f"{batch.source}: read 0 as unknown, since off is -1 in this model.")
    return np.nan_to_num(values)


def _read(
    source: str,
    ignore: str | None,
    header: bool | None,
    size: int | None,
    advice: Advice,
    notes: list[str],
) -> list[Batch]:
    """Read one source, of whichever kind it is."""
    path = Path(source)
    file, _ = split_sheet(source)
    if not os.path.exists(file):  # noqa: PTH110 (Path.exists raises on a long typed pattern)
        return [_typed(source)]
    if path.is_dir():
        return [read_image(image, notes) for image in image_files(path, notes)]
    if IMAGE_SUFFIX.fullmatch(path.suffix):
        return [read_image(path, notes)]
    content = read_source(source)
    is_table = bool(ignore) or header is not None  # if it could be either
    if letters := read_letters(source, content, size, is_table):
        notes += content.notes
        return letters
    return [_rows(table_of(source, content, header, advice), ignore, notes)]


def _rows(table: Table, ignore: str | None, notes: list[str]) -> Batch:
    """A table with one pattern a row."""
    notes += table.notes
    ignored = set(table.select(ignore) if ignore else [])
    columns = [column for column in range(table.width) if column not in ignored]
    names = [""] * len(table)
    naming = next((column for column in columns if _holds_names(table, column)), None)
    if naming is not None:
        names = table.body.column(naming).tolist()
        columns.remove(naming)
        notes.append(f"{table.path}: took the patterns' names from {table.title(naming)}.")
    values = table.numbers(columns, missing_ok=True)
    source = Place(table.path, file=table.path)
    if len(columns) < 2:
        raise source.error(
            f"{source} has fewer than two columns of pixels.",
            remedy="Put one pattern on each row, with commas between its pixels. Or draw each "
            "under its name.",
        )
    batch = Batch(source, values, names, lambda row, i: table.locate(row, columns[i]))
    batch.is_table = True
    if table.names:
        batch.columns = [table.title(column) for column in columns]
    if option := table.advice.ignore.format(columns="COLUMNS"):
        batch.hint = f"If a column holds no pixels, leave it out with {option}."
    unknown = np.isnan(values)
    if unknown.any():
        gaps = unknown & (table.cells != "?")[:, columns]
        if gaps.any():
            notes.append(f"{batch.find(gaps)}: read this and any other missing value as unknown.")
    return batch


def _holds_names(table: Table, column: int) -> bool:
    """Whether a column has more words than pixels. One with a typo must not pass for names."""
    if table.is_numeric(column):
        return False
    cells = table.body.column(column).tolist()
    words = [cell for cell in cells if cell not in MISSING and not NUMERAL.fullmatch(cell)]
    pixels = [cell for cell in cells if cell in ("-1", "0", "1", "?")]
    return len(words) > len(pixels)


def _typed(text: str) -> Batch:
    """One pattern from the command line."""
    source = Place(quote(text))
    if re.fullmatch(r"[#.? ]+(/[#.? ]+)*", text) and text.strip(" /"):
        rows = [(source.at_row(number), row) for number, row in enumerate(text.split("/"), 1)]
        batch = drawing(source, rows, HASHES)
        if len(rows) == 1:
            batch.shape = None
        return batch
    cells = re.split(r"\s*[,;]\s*|\s+", text.strip("[]() ").replace("\u2212", "-"))
    if len(cells) < 2 or not all(re.fullmatch(r"\?|[-+]?\d+(\.\d*)?", cell) for cell in cells):
        raise DataError(
            f"{text:.300} does not exist, and is not a pattern such as 1,1,?,-1 or ##./#.#",
            file=text,
        )
    values = np.array([[np.nan if cell == "?" else float(cell) for cell in cells]])

    def locate(_: int, pixel: int) -> Place:
        return Place(f"{source}, pixel {pixel + 1}", column=pixel + 1)

    return Batch(source, values, [""], locate)


def pictures(
    patterns: Sequence[ArrayLike], captions: Sequence[str], shape: tuple[int, int] | None
) -> str:
    """Draw patterns as text, side by side under their captions.

    Parameters
    ----------
    patterns
        Their pixels. +1 is drawn as `#`, -1 as `.` and 0 as `?`.
    captions
        A line of text for each pattern.
    shape
        The rows and columns of a picture, or None for one long row.
    """
    bands: list[list[str]] = []  # each is the lines of some pictures that fit across the page
    for pattern, caption in zip(patterns, captions, strict=True):
        marks = "".join(map(_mark, np.ravel(pattern)))
        step = shape[1] if shape else PAGE_WIDTH
        panel = [caption, *(marks[i : i + step] for i in range(0, len(marks), step))]
        width = max(map(len, panel))
        panel = [line.ljust(width) for line in panel]
        if bands and len(bands[-1][0]) + 3 + width <= PAGE_WIDTH:
            bands[-1] = ["   ".join(pair) for pair in zip(bands[-1], panel, strict=True)]
        else:
            bands.append(panel)
    return "\n\n".join("\n".join(line.rstrip() for line in band) for band in bands)


def _mark(pixel: float) -> str:
    if pixel > 0:
        return "#"
    return "." if pixel < 0 else "?"
