"""One sheet of an Excel workbook, as the CSV text that the table's reader takes."""

import csv
import io
import warnings
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import groupby
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from cbd.core.errors import DataError
from cbd.formats.columns import some
from cbd.formats.dialect import quote
from cbd.formats.unpacking import SAVE_AS, most_unpacked, too_large

LAST_ROW = 2**20  # as in Excel
FEW_NUMBERS = 30  # a cover sheet has no more
AS_CSV = "Save the sheet as CSV."
NOT_COMPUTED = "#UNCOMPUTED!"


@dataclass
class Sheet:
    """Only the cells that hold something, since formatting can reach to the ends of a sheet."""

    name: str
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)  # both count from 1
    merged: list[str] = field(default_factory=list)  # ranges such as "A2:A9"

    def count_numbers(self) -> int:
        return sum(type(x) in (int, float) for row in self.rows.values() for x in row.values())


class SheetParser(WorkSheetParser):
    """openpyxl's streaming parser. Its public readers either pad every row or ignore merging."""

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
        _check_archive(path, data, most)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            sheets = _read_sheets(path, data, wanted)
    except DataError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        raise DataError(
            f"{path} cannot be read as a workbook ({error}).", remedy=SAVE_AS, file=path
        ) from None

    sheet = _choose(path, sheets, notes)
    columns = _table_columns(path, sheet, notes)
    if 4 * len(sheet.rows) * len(columns) > most:  # the least that a full sheet's cells would take
        raise too_large(path, most, AS_CSV)
    _fill_merged(path, sheet, columns, notes)
    return _as_csv(path, sheet, columns, most), notes


def _check_archive(path: str, data: bytes, most: int) -> None:
    """zipfile never gives more of a member than the size that the archive states."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    names = {member.filename for member in members}
    if not any("workbook" in name.lower() and name.endswith(".xml") for name in names):
        if "content.xml" in names:
            problem, remedy = "an OpenDocument file (.ods)", SAVE_AS
        elif "[Content_Types].xml" in names or "Index/Document.iwa" in names:
            problem, remedy = "a document of another kind than .xlsx", SAVE_AS
        else:
            problem, remedy = "a zip archive", "Unpack it, and give the table in it."
        raise DataError(f"{path} is {problem}, which cannot be read.", remedy=remedy, file=path)
    if sum(member.file_size for member in members) > most:
        raise too_large(path, most, AS_CSV)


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
        raise ValueError("two sheets have the same contents' file")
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
    return bool(value) and not value.isspace() if isinstance(value, str) else value is not None


def _choose(path: str, sheets: list[Sheet], notes: list[str]) -> Sheet:
    """The first sheet, unless it has so few numbers that it must be a cover or a legend."""
    filled = [sheet for sheet in sheets if sheet.rows]
    if not filled:
        raise DataError(f"{path} is empty.", file=path)
    counts = [sheet.count_numbers() for sheet in filled]
    enough = min(max(counts) / 4, FEW_NUMBERS)
    chosen = next(sheet for sheet, count in zip(filled, counts, strict=True) if count >= enough)
    if others := [quote(sheet.name) for sheet in filled if sheet is not chosen]:
        notes.append(
            f"{path}: read the sheet {quote(chosen.name)}. "
            f"For {some(others)}, give {path}#NAME as the file."
        )
    return chosen


def _table_columns(path: str, sheet: Sheet, notes: list[str]) -> list[int]:
    """The table's columns. A short block that empty columns set apart from it is a remark."""
    heights = Counter(column for row in sheet.rows.values() for column in row)
    tallest = max(heights.values())
    columns = []
    for _, run in groupby(enumerate(sorted(heights)), key=lambda pair: pair[1] - pair[0]):
        block = [column for _, column in run]
        if 2 * max(heights[column] for column in block) > tallest:
            columns += block
        else:
            span = ":".join(map(get_column_letter, (block[0], block[-1])))
            notes.append(f"{path}: skipped columns {span}, which stand apart from the table.")
    return columns


def _fill_merged(path: str, sheet: Sheet, columns: list[int], notes: list[str]) -> None:
    """A cell that is merged down over rows of the table holds for each of them."""
    in_table = set(columns)
    room = len(columns) * len(sheet.rows) + LAST_ROW  # more only if ranges overlap or run far on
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
    """A value in full, whatever the cell's format shows of it, and on one line."""
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).removesuffix(".0")
