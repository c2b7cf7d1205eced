"""Patterns of on and off pixels, from tables, typed letters, images and the command line."""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbd.core.errors import DataError
from cbd.formats.dialect import MISSING, NUMERAL, quote, read_lines
from cbd.formats.tables import Advice, Place, Table, parse_table

MARKS = {"#": 1.0, ".": -1.0, "?": np.nan}
IMAGE_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]  # none runs another program
IMAGE_SUFFIX = re.compile(r"\.(bmp|gif|jpe?g|png|p[bgnp]m|tiff?|webp)", re.IGNORECASE)
MAX_PIXELS = 10_000  # a memory has a weight for each pair of pixels, which then take 800 MB
PAGE_WIDTH = 100
IN_PYTHON = Advice(ignore='ignore="{columns}"')


@dataclass(eq=False)
class Patterns:
    pixels: NDArray[np.float64]  # one pattern a row: +1 on, -1 off, 0 unknown
    shape: tuple[int, int] | None  # the picture's rows and columns, if the source says
    names: list[str]
    coding: str  # "binary" for 0/1, "bipolar" for -1/+1
    columns: list[str] | None = None  # the pixels' names in a table's header
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed


@dataclass(eq=False)
class _Batch:
    """Patterns of one size from one place, with values as they were written and NaN for `?`."""

    source: Place
    values: NDArray[np.float64]
    names: list[str]
    locate: Callable[[int, int], Place]  # from the numbers of a pattern and of its pixel
    shape: tuple[int, int] | None = None
    drawn: bool = False  # a drawing suits either coding
    is_table: bool = False
    columns: list[str] | None = None
    hint: str = ""  # ends the remedy for any wrong pixel

    def size(self) -> str:
        return "{}x{}".format(*self.shape) if self.shape else str(self.values.shape[1])

    def find(self, where: NDArray[np.bool_]) -> Place:
        """The first of these pixels."""
        pattern, pixel = divmod(int(where.argmax()), where.shape[1])
        return self.locate(pattern, pixel)

    def refuse(self, wrong: NDArray[np.bool_], problem: str, remedy: str = "") -> None:
        if wrong.any():
            place = self.find(wrong)
            raise place.error(f"{place}: {problem}", f"{remedy} {self.hint}".strip())


def read_patterns(
    sources: Sequence[str],
    coding: str | None = None,
    ignore: str | None = None,
    header: bool | None = None,
    *,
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
    header, advice
        As for `read_table`.
    """
    notes: list[str] = []
    batches = []
    for source in sources:
        batches += _read(os.fspath(source), ignore, header, advice, notes)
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


def _common_layout(batches: list[_Batch]) -> tuple[tuple[int, int] | None, list[str] | None]:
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


def _infer_coding(batches: list[_Batch]) -> str:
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


def _decode(batch: _Batch, coding: str, notes: list[str]) -> NDArray[np.float64]:
    values = batch.values
    if coding == "binary" and not batch.drawn:
        batch.refuse(values == -1, "this pixel is -1, but the model's are 0 and 1 (? if unknown).")
        values = 2 * values - 1
    elif (values == 0).any() and not (values == -1).any():
        notes.append(f"{batch.source}: read 0 as unknown, since off is -1 in this model.")
    return np.nan_to_num(values)


def _read(
    source: str, ignore: str | None, header: bool | None, advice: Advice, notes: list[str]
) -> list[_Batch]:
    path = Path(source)
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on a long typed pattern)
        return [_typed(source)]
    if path.is_dir():
        return [_image(file, notes) for file in _image_files(path, notes)]
    if IMAGE_SUFFIX.fullmatch(path.suffix):
        return [_image(path, notes)]
    lines = read_lines(source)
    filled = [line for line in lines if line.strip()]
    drawn = [line for line in filled if re.fullmatch(r"[#.?\s]+", line)]
    if drawn and 2 * len(drawn) >= len(filled):
        return list(_letters(source, lines))
    return [_rows(parse_table(source, lines, header, advice=advice), ignore, notes)]


def _rows(table: Table, ignore: str | None, notes: list[str]) -> _Batch:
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
            remedy="Put one pattern on each row, with commas between its pixels.",
        )
    batch = _Batch(source, values, names, lambda row, i: table.locate(row, columns[i]))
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
    words = sum(cell not in MISSING and not NUMERAL.fullmatch(cell) for cell in cells)
    pixels = sum(cell in ("-1", "0", "1", "?") for cell in cells)
    return words > pixels


def _letters(path: str, lines: list[str]) -> Iterator[_Batch]:
    """Drawings with blank lines between them, each perhaps under its name."""
    file = Place(path, file=path)
    for filled, group in groupby(enumerate(lines, 1), key=lambda item: bool(item[1].strip())):
        if filled:
            rows = [(file.at_row(number), line.strip()) for number, line in group]
            source, first = rows[0]
            if len(rows) > 1 and _is_name(first, rows[1][1]):
                yield _drawing(source.named(first), rows[1:], first.removesuffix(":"))
            else:
                yield _drawing(source, rows)


def _is_name(line: str, below: str) -> bool:
    """Whether a line is a name, and not a row of pixels, even one with a typo."""
    line, below = "".join(line.split()), "".join(below.split())
    marks = sum(character in MARKS for character in line)
    return marks == 0 if len(line) == len(below) else 2 * marks <= len(line) or len(line) == 1


def _drawing(source: Place, rows: list[tuple[Place, str]], name: str = "") -> _Batch:
    """One pattern, from the place and the text of each of its rows."""
    grid: list[list[float]] = []
    for place, text in rows:
        pixels = _drawn_row(place, text)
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

    return _Batch(source, np.reshape(grid, (1, -1)), [name], locate, (len(grid), width), drawn=True)


def _drawn_row(place: Place, text: str) -> list[float]:
    """The pixels of a row such as "##." or "# # ."."""
    marks = "".join(text.split())
    for column, mark in enumerate(marks, 1):
        if mark not in MARKS:
            cell = place.at_column(column)
            raise cell.error(
                f"{cell}: {quote(mark)} is not a pixel.",
                remedy="Draw with # and . (? if unknown), and leave a blank line between patterns.",
            )
    if len(text.split()) not in (1, len(marks)):
        raise place.error(
            f"{place} has a gap.", remedy="Put patterns under each other, with . for off."
        )
    return [MARKS[mark] for mark in marks]


def _typed(text: str) -> _Batch:
    """One pattern from the command line."""
    source = Place(quote(text))
    if re.fullmatch(r"[#.? ]+(/[#.? ]+)*", text) and text.strip(" /"):
        rows = [(source.at_row(number), row) for number, row in enumerate(text.split("/"), 1)]
        batch = _drawing(source, rows)
        if len(rows) == 1:
            batch.shape = None
        return batch
    cells = re.split(r"\s*[,;]\s*|\s+", text.strip("[]() ").replace("\u2212", "-"))
    if len(cells) < 2 or not all(re.fullmatch(r"\?|[-+]?\d+(\.\d*)?", cell) for cell in cells):
        raise DataError(
            f"{text} does not exist, and is not a pattern such as 1,1,?,-1 or ##./#.#", file=text
        )
    values = np.array([[np.nan if cell == "?" else float(cell) for cell in cells]])

    def locate(_: int, pixel: int) -> Place:
        return Place(f"{source}, pixel {pixel + 1}", column=pixel + 1)

    return _Batch(source, values, [""], locate)


def _image_files(folder: Path, notes: list[str]) -> list[Path]:
    try:
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    except OSError as error:
        raise DataError(f"{folder} cannot be read: {error.strerror}.", file=str(folder)) from None
    images = [file for file in files if IMAGE_SUFFIX.fullmatch(file.suffix)]
    if not images:
        raise DataError(f"{folder} holds no images ({', '.join(IMAGE_FORMATS)}).", file=str(folder))
    if others := sorted(set(files) - set(images)):
        notes.append(f"{folder}: skipped {len(others)} besides images, such as {others[0].name}.")
    return images


def _image(path: Path, notes: list[str]) -> _Batch:
    dark = _brightness(path, notes) < 0.5
    if dark.all() or not dark.any():
        notes.append(
            f"{path}: every pixel is {'darker' if dark.all() else 'lighter'} than mid-grey."
        )
    values = np.where(dark, 1.0, -1.0).reshape(1, -1)
    shape = (dark.shape[0], dark.shape[1])
    source = Place(str(path), file=str(path))
    return _Batch(source, values, [path.stem], lambda *_: source, shape, drawn=True)


def _brightness(path: Path, notes: list[str]) -> NDArray[np.float64]:
    """An image as it looks on white paper, from 0 for black to 1 for white."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, "r", IMAGE_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if getattr(file, "is_animated", False):
                notes.append(f"{path}: read only the first frame.")
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # converting these would clip them at 255
                grey = np.asarray(image, dtype=float)
                white = 1 if image.mode == "F" else 65535
                return np.where(grey == image.info.get("transparency"), 1.0, grey / white)
            paper = Image.new("RGBA", image.size, "white")
            paper.alpha_composite(image.convert("RGBA"))
            return np.asarray(paper.convert("L"), dtype=np.float64) / 255
    except Image.DecompressionBombError:
        raise DataError(
            f"{path} has more than {MAX_PIXELS:,} pixels.", remedy="Scale it down.", file=str(path)
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise DataError(
            f"{path} cannot be read as an image ({error}).",
            remedy="Save it as PNG.",
            file=str(path),
        ) from None


def pictures(
    patterns: Sequence[ArrayLike], captions: Sequence[str], shape: tuple[int, int] | None
) -> str:
    """Patterns of +1, -1 and 0 drawn with `#`, `.` and `?`, side by side under their captions."""
    bands: list[list[str]] = []
    for pattern, caption in zip(patterns, captions, strict=True):
        marks = "".join("#" if x > 0 else "." if x < 0 else "?" for x in np.ravel(pattern))
        step = shape[1] if shape else PAGE_WIDTH
        panel = [caption, *(marks[i : i + step] for i in range(0, len(marks), step))]
        width = max(map(len, panel))
        panel = [line.ljust(width) for line in panel]
        if bands and len(bands[-1][0]) + 3 + width <= PAGE_WIDTH:
            bands[-1] = ["   ".join(pair) for pair in zip(bands[-1], panel, strict=True)]
        else:
            bands.append(panel)
    return "\n\n".join("\n".join(line.rstrip() for line in band) for band in bands)
