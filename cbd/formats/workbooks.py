"""Turning one sheet of an Excel workbook into CSV text, which is then read like any table."""

import csv
import io
import warnings
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from cbd.core.errors import DataError
from cbd.formats.dialect import quote, some
from cbd.formats.unpacking import SAVE_AS, most_unpacked, too_large

LAST_ROW = 2**20  # as in Excel
LAST_COLUMN = 2**14
FEW_NUMBERS = 30  # a cover sheet has no more
# Each XML tag takes a hundred bytes or more once it is parsed. Excel's files have up to two tags
# for each byte of the file.
TAGS_ALWAYS_ALLOWED = 400_000
TAGS_NEVER_ALLOWED = 40_000_000
TAGS_PER_BYTE = 4
AS_CSV = "Save the sheet as CSV."
NOT_COMPUTED = "#UNCOMPUTED!"


@dataclass
class Sheet:
    """Only the cells that hold something, since formatting can reach to the ends of a sheet."""

    name: str
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)  # both count from 1
    merged: list[str] = field(default_factory=list)  # ranges such as "A2:A9"

    def count_numbers(self) -> int:
        return sum(map(_count_numbers, self.rows.values()))

    def is_only_prose(self) -> bool:
        """Whether it is too short for a table of words, and has too few numbers for any other."""
        with_numbers = list(filter(_count_numbers, self.rows.values()))
        return len(self.rows) <= FEW_NUMBERS and len(with_numbers) < 3


def _count_numbers(row: dict[int, Any]) -> int:
    return sum(1 for value in row.values() if type(value) in (int, float))


class SheetParser(WorkSheetParser):
    """openpyxl's streaming parser, which is not public. pyproject.toml pins its version.

    Neither public reader will do. The ordinary one makes an object for each cell of a merged range,
    so a file of 5 KB can fill the memory. The read-only one does not report merged cells, and gives
    a formula with no saved value as an empty cell.
    """

    def parse_row(self, row: Any) -> Any:
        if len(row) > LAST_COLUMN:
            raise ValueError(f"a row has {len(row):,} cells")
        return super().parse_row(row)

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        # A formula with no saved value would pass for a gap. One that gave "" has another type.
        is_blank = cell["value"] is None and cell["data_type"] == "n"
        if is_blank and element.find(FORMULA_TAG) is not None:
            cell["value"] = NOT_COMPUTED
        return cell


def workbook_as_csv(path: str, data: bytes, wanted: str | None) -> tuple[str, list[str]]:
    """The text, in which each row keeps its number, and notes on what was skipped or assumed."""
    most = most_unpacked(len(data))
    notes: list[str] = []
    try:
        _check_archive(path, data)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            sheets = _read_sheets(path, data, wanted)
    except DataError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        raise DataError(
            f"{path} cannot be read as a workbook ({error!s:.100}).", remedy=SAVE_AS, file=path
        ) from None

    sheet = _choose_sheet(path, sheets, notes)
    columns = _table_columns(path, sheet, notes)
    if 4 * len(sheet.rows) * len(columns) > most:  # scattered cells would fill a huge rectangle
        raise too_large(path, most, AS_CSV)
    _fill_merged(path, sheet, columns, notes)
    return _as_csv(path, sheet, columns, most), notes


def _check_archive(path: str, data: bytes) -> None:
    """Refuse a ZIP file that is not a workbook, or that would take too much memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _require_workbook(path, archive.namelist())
        most_bytes = most_unpacked(len(data))
        # The stated sizes can be trusted, since zipfile never gives more than they say.
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise too_large(path, most_bytes, AS_CSV)
        most_tags = min(max(TAGS_ALWAYS_ALLOWED, TAGS_PER_BYTE * len(data)), TAGS_NEVER_ALLOWED)
        if _count_tags(archive) > most_tags:
            raise too_large(path, most_tags, AS_CSV, unit="XML tags")


def _require_workbook(path: str, names: list[str]) -> None:
    if any("workbook" in name.lower() and name.endswith(".xml") for name in names):
        return
    remedy = SAVE_AS
    if "content.xml" in names:
        kind = "an OpenDocument file (.ods)"
    elif "[Content_Types].xml" in names or "Index/Document.iwa" in names:
        kind = "a document of another kind than .xlsx"
    else:
        kind = "a zip archive"
        remedy = "Unpack it, and give the table in it."
    raise DataError(f"{path} is {kind}, which cannot be read.", remedy=remedy, file=path)


def _count_tags(archive: zipfile.ZipFile) -> int:
    """The number of XML tags. Entities are refused, since one can stand for millions of tags."""
    tags = 0
    for member in archive.infolist():
        with archive.open(member) as stream:
            tail = b""  # of the chunk before, in which an entity's declaration may begin
            while chunk := stream.read(2**20):
                tags += chunk.count(b"<")
                if b"<!ENTITY" in (tail + chunk).replace(b"\0", b""):  # UTF-16 has NULs
                    raise ValueError("it declares XML entities")
                tail = chunk[-16:]
    return tags


def _read_sheets(path: str, data: bytes, wanted: str | None) -> list[Sheet]:
    """The sheet that is asked for, or else all that are not hidden."""
    book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    if wanted is None:
        pages = [page for page in book.worksheets if page.sheet_state == "visible"]
    else:
        pages = [page for page in book.worksheets if page.title.lower() == wanted.lower()]
        if not pages:
            names = some([quote(page.title) for page in book.worksheets], 20)
            raise DataError(
                f"{path} has no sheet {quote(wanted)}.", remedy=f"It has {names}.", file=path
            )
    if len({page._worksheet_path for page in pages}) < len(pages):
        raise ValueError("two sheets are stored in one file")
    return [_read_sheet(book, page) for page in pages]


def _read_sheet(book: Any, page: Any) -> Sheet:
    sheet = Sheet(page.title)
    with page._get_source() as stream:
        parser: Any = SheetParser(
            stream,
            page._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, cells in parser.parse():
            if not 1 <= number <= LAST_ROW:
                raise ValueError(f"it has a row {number}")
            row = {cell["column"]: cell["value"] for cell in cells if _is_filled(cell["value"])}
            if row:
                sheet.rows[number] = row
    if parser.merged_cells:
        sheet.merged = [merged.ref for merged in parser.merged_cells.mergeCell]
    return sheet


def _is_filled(value: Any) -> bool:
    if isinstance(value, str):
        return value != "" and not value.isspace()
    return value is not None


def _choose_sheet(path: str, sheets: list[Sheet], notes: list[str]) -> Sheet:
    """The first sheet, unless it is only a cover for a later one with many more numbers."""
    filled = [sheet for sheet in sheets if sheet.rows]
    if not filled:
        raise DataError(f"{path} is empty.", file=path)
    counts = [sheet.count_numbers() for sheet in filled]
    enough = min(max(counts) / 4, FEW_NUMBERS)
    first = next(i for i, count in enumerate(counts) if count >= enough)
    chosen = filled[first]
    for sheet in filled[:first]:
        if not sheet.is_only_prose():
            raise DataError(
                f"{path}: the table may be the sheet {quote(sheet.name)} or {quote(chosen.name)}.",
                remedy=f"Choose one by giving {path}#NAME as the file.",
                file=path,
            )
    if others := [quote(sheet.name) for sheet in filled if sheet is not chosen]:
        notes.append(
            f"{path}: read the sheet {quote(chosen.name)}. "
            f"For {some(others)}, give {path}#NAME as the file."
        )
    return chosen


def _table_columns(path: str, sheet: Sheet, notes: list[str]) -> list[int]:
    """The columns that belong to the table.

    Empty columns cut the sheet into blocks. A block with few cells is a remark, unless it starts
    in the row of the table's header and reaches past the middle, as a column with many gaps does.
    """
    filled_rows = defaultdict(list)  # of each column
    for number in sorted(sheet.rows):
        for column in sheet.rows[number]:
            filled_rows[column].append(number)
    tallest = max(filled_rows.values(), key=len)
    middle = tallest[len(tallest) // 2]
    header = _first_row_of_words(sheet, tallest)

    columns = []
    skipped = []
    for block in _runs(sorted(filled_rows)):
        cells = [filled_rows[column] for column in block]
        is_tall = any(2 * len(rows) > len(tallest) for rows in cells)
        has_gaps = any(rows[0] == header and rows[-1] > middle for rows in cells)
        if is_tall or has_gaps:
            columns += block
        else:
            skipped.append(f"{get_column_letter(block[0])}:{get_column_letter(block[-1])}")
    if skipped:
        notes.append(f"{path}: skipped columns {some(skipped)}, which stand apart from the table.")
    return columns


def _first_row_of_words(sheet: Sheet, rows: list[int]) -> int | None:
    """The likely header: the first of these rows with several cells and no number."""
    for number in rows:
        row = sheet.rows[number]
        if len(row) > 1 and not _count_numbers(row):
            return number
    return None


def _runs(numbers: list[int]) -> list[list[int]]:
    """Split rising numbers where one is left out: 1, 2, 5 gives [1, 2] and [5]."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return runs


def _fill_merged(path: str, sheet: Sheet, columns: list[int], notes: list[str]) -> None:
    """Copy the value of each merged cell into the rows of the table that it covers."""
    in_table = set(columns)
    # Only ranges that overlap, or that reach far below the table, cover more rows than this.
    room = len(columns) * len(sheet.rows) + LAST_ROW
    filled = []
    for span in sheet.merged:
        left, top, _, bottom = range_boundaries(span)
        if not (left in in_table and top and bottom and left in sheet.rows.get(top, {})):
            continue
        room -= bottom - top
        if room < 0:
            raise DataError(f"{path} has too many merged cells.", remedy=AS_CSV, file=path)
        below = [sheet.rows[row] for row in range(top + 1, bottom + 1) if row in sheet.rows]
        for row in below:
            row[left] = sheet.rows[top][left]
        if below:
            filled.append(span)
    if filled:
        notes.append(f"{path}: gave each row the value of its merged cell, as in {filled[0]}.")


def _as_csv(path: str, sheet: Sheet, columns: list[int], most: int) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    written = 0
    size = 0
    for number, row in sorted(sheet.rows.items()):
        cells = []
        for column in columns:
            value = row.get(column, "")
            if value is NOT_COMPUTED:
                raise DataError(
                    f"{path}: the formula in {get_column_letter(column)}{number} has no value yet.",
                    remedy="Open the workbook in a spreadsheet, and save it.",
                    file=path,
                    row=number,
                    column=column,
                )
            cells.append(_spell(value))
            size += len(cells[-1])  # many cells can share one long text
            if size > most:
                raise too_large(path, most, AS_CSV)
        text.write("\n" * (number - written - 1))
        writer.writerow(cells)
        written = number
    return text.getvalue()


def _spell(value: Any) -> str:
    """A value as one line of text, with all its digits, however few the sheet shows."""
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).removesuffix(".0")
