"""Turning a data file into lines of text. The file may be text, gzip or a workbook."""

import gzip
import io
import os
import unicodedata
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass
from pathlib import Path

from cbd.core.errors import DataError
from cbd.formats.lines import Lines, blocks_of
from cbd.formats.lrn import lrn_as_table
from cbd.formats.unpacking import BYTES_PER_LINE, SAVE_AS, most_unpacked, too_large
from cbd.lazy import Lazy

UnicodeDammit = Lazy("bs4.dammit:UnicodeDammit")

LONGEST_LINE = 4_000_000  # characters
GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
# How the files begin that people most often take for a table.
NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or one with a password",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "rich text",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"version https://git-lfs": "a Git LFS pointer to a file that was not downloaded",
}


@dataclass
class Source:
    """The text of a data file."""

    lines: Lines
    notes: list[str]  # what was skipped or assumed
    separator: str | None = None  # between the cells, if the format settles it


def read_source(path: str) -> Source:
    """The lines of a file. Those of a workbook are the rows of one sheet, as CSV."""
    file, sheet = split_sheet(path)
    data = _read_bytes(file)
    if data.startswith(GZIP):
        data = _gunzip(file, data)
    if data.startswith(ZIP):
        from cbd.formats.workbooks import workbook_as_csv  # which is slow to import

        text, notes = workbook_as_csv(file, data, sheet)
        return Source(_lines(file, text), notes, separator=",")

    text, notes = _decode(file, data)
    del data  # so that a large file is not in memory three times
    lines = _lines(file, text)
    if file.lower().removesuffix(".gz").endswith(".lrn"):
        lines = Lines.of(lrn_as_table(file, lines, notes))
    return Source(lines, notes)


def split_sheet(path: str) -> tuple[str, str | None]:
    """The file and the sheet in "book.xlsx#Sheet 2". Any other path is all file."""
    for suffix in (".xlsx#", ".xlsm#"):
        start = path.lower().find(suffix)
        if start >= 0 and not os.path.exists(path):  # noqa: PTH110 (Path.exists may raise)
            end = start + len(suffix)
            return path[: end - 1], path[end:]
    return path, None


def _read_bytes(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        raise DataError(f"{path} does not exist.", file=path) from None
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.", file=path) from None


def _gunzip(path: str, packed: bytes) -> bytes:
    most = most_unpacked(len(packed))
    remedy = "If you trust it, unpack it first."
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
            if stream.seek(most + 1) > most:  # seeking measures the contents without keeping them
                raise too_large(path, most, remedy)
            stream.seek(0)
            data = stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(
            f"{path} is damaged ({error}).", remedy="Download or pack it again.", file=path
        ) from None
    most_lines = most // BYTES_PER_LINE
    if max(data.count(b"\n"), data.count(b"\r")) > most_lines:
        raise too_large(path, most_lines, remedy, unit="lines")
    return data


def _decode(path: str, data: bytes) -> tuple[str, list[str]]:
    """The text, and a note if it was not Unicode."""
    if data in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):
        raise DataError(f"{path} is empty.", file=path)
    for start, kind in NOT_READ.items():
        if data.startswith(start):
            raise DataError(f"{path} is {kind}, which cannot be read.", remedy=SAVE_AS, file=path)

    # A byte-order mark overrides this list. Latin-1 fits any bytes, so the library never guesses.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        problem = f"{path} is not text: line {line} has a NUL character."
        raise DataError(problem, remedy=SAVE_AS, file=path, row=line)
    if decoded.original_encoding.startswith("utf"):
        return text, []
    return text, [f"{path}: read as Western European text, as it is not UTF-8."]


def _lines(path: str, text: str) -> Lines:
    lines = Lines(map(_normalised, blocks_of(text)))
    if number := lines.first_longer_than(LONGEST_LINE):
        raise DataError(
            f"{path}, line {number} has more than {LONGEST_LINE:,} characters.",
            remedy="Put each row on a line of its own.",
            file=path,
            row=number,
        )
    return lines


def _normalised(text: str) -> str:
    """The text with one kind of line break, and one way to write each accented letter."""
    text = unicodedata.normalize("NFC", text)  # a Mac may keep an accent apart from its letter
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
