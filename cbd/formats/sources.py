"""From a user's data file, be it text, packed text or a workbook, to lines of text."""

import gzip
import io
import os
import unicodedata
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cbd.core.errors import DataError
from cbd.formats.lines import Lines, blocks_of
from cbd.formats.lrn import lrn_as_table
from cbd.formats.unpacking import SAVE_AS, most_unpacked, too_large
from cbd.lazy import Lazy

UnicodeDammit = Lazy("bs4.dammit:UnicodeDammit")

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
    lines: Sequence[str]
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
        return Source(_lines(text), notes, separator=",")

    text, notes = _decode(file, data)
    del data  # a large file is not to be in memory three times
    if file.lower().removesuffix(".gz").endswith(".lrn"):
        return Source(lrn_as_table(file, _lines(text), notes), notes)
    return Source(_lines(text), notes)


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


def _gunzip(path: str, data: bytes) -> bytes:
    most = most_unpacked(len(data))
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            if stream.seek(most + 1) <= most:  # which measures it without keeping it
                stream.seek(0)
                return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(
            f"{path} is damaged ({error}).", remedy="Download or pack it again.", file=path
        ) from None
    raise too_large(path, most, remedy="If you trust it, unpack it first.")


def _decode(path: str, data: bytes) -> tuple[str, list[str]]:
    if data in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):
        raise DataError(f"{path} is empty.", file=path)
    for start, kind in NOT_READ.items():
        if data.startswith(start):
            raise DataError(f"{path} is {kind}, which cannot be read.", remedy=SAVE_AS, file=path)

    try:
        text = data.decode("utf-8-sig")
        encoding = "utf-8"
    except UnicodeDecodeError:
        # A byte-order mark comes first. Latin-1 fits any bytes, so nothing is left to a guess.
        decoded = UnicodeDammit(data, user_encodings=["windows-1252", "latin-1"])
        text = decoded.unicode_markup or ""
        encoding = decoded.original_encoding
    if "\0" in text:
        raise DataError(f"{path} is not text.", remedy=SAVE_AS, file=path)
    if encoding in ("windows-1252", "latin-1"):
        return text, [f"{path}: read as Western European text, as it is not UTF-8."]
    return text, []


def _lines(text: str) -> Lines:
    return Lines(map(_normalised, blocks_of(text)))


def _normalised(text: str) -> str:
    text = unicodedata.normalize("NFC", text)  # a Mac may keep an accent apart from its letter
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
