"""Excel workbooks, as people make them."""

import random
import zipfile
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from cbd.cli.console import check_outputs
from cbd.core.errors import DataError
from cbd.formats.patterns import read_patterns
from cbd.formats.tables import read_table

ROWS = [["x", "y", "kind"], [0.123456789012345, -2, "a"], [3, 1e-20, 'b, "c"'], [5, 6, "a"]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def book_of(rows, top=1, left=1):
    book = Workbook()
    for i, row in enumerate(rows, top):
        for j, value in enumerate(row, left):
            book.active.cell(i, j, value)
    return book


def read(book):
    book.save("book.xlsx")
    return read_table("book.xlsx")


def rewrite(old, new):
    """Change the first sheet's XML, to get what openpyxl does not write."""
    with zipfile.ZipFile("book.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[SHEET]
    parts[SHEET] = parts[SHEET].replace(old, new)
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def assert_is_the_table(table):
    assert table.names == ROWS[0]
    assert table.numbers([0, 1]).tolist() == [row[:2] for row in ROWS[1:]]
    assert table.labels(2) == [row[2] for row in ROWS[1:]]


def test_a_plain_sheet():
    table = read(book_of(ROWS))
    assert_is_the_table(table)
    assert table.notes == []


def test_a_sheet_that_is_laid_out_for_people():
    book = book_of(ROWS, top=4, left=2)
    sheet = book.active
    sheet["B1"] = "Plants, spring"
    sheet.merge_cells("B1:D2")
    sheet["B9"] = "Source: our garden"
    sheet["G5"] = "mean"
    sheet["H5"] = "=AVERAGE(B5:B7)"
    sheet["B5"].number_format = "0%"
    sheet["XFD1048576"].font = Font(bold=True)
    table = read(book)
    assert_is_the_table(table)
    assert list(table.lines) == [5, 6, 7]
    for note in ("columns G:H", "line 1 as a title", "line 9 as a footnote"):
        assert note in " ".join(table.notes)


def test_a_stray_value_in_the_last_cell():
    book = book_of(ROWS)
    book.active["XFD1048576"] = 1
    assert_is_the_table(read(book))


def test_kinds_of_cell():
    row = [date(2024, 1, 31), datetime(2024, 1, 31, 9, 30), time(9, 30), True, "007", "#N/A", None]
    names = ["day", "moment", "clock", "is\nwet", "code", "lost", "gap", "n"]
    table = read(book_of([names, [*row, 2.0]]))
    assert table.names[3] == "is wet"
    assert table.cells.tolist() == [
        ["2024-01-31", "2024-01-31 09:30:00", "09:30:00", "TRUE", "007", "#N/A", "", "2"]
    ]


def test_formulas_give_their_saved_values():
    with pytest.raises(DataError, match=r"the formula in B2 has no value yet\. Open"):
        read(book_of([["x", "y"], [2, "=A2*3"], [4, 5]]))
    rewrite(b"</f>", b"</f><v>6</v>")
    assert read_table("book.xlsx").numbers([1]).tolist() == [[6], [5]]
    rewrite(b"<v>6</v>", b"")
    rewrite(b'<c r="B2"', b'<c r="B2" t="str"')  # as for =IF(A2 > 9, A2, "")
    assert np.isnan(read_table("book.xlsx").numbers([1], missing_ok=True)[0, 0])


def test_merged_cells():
    rows = [["kind", "Size", None], [None, "x", "y"], ["a", 1, 2], [None, 3, 4], ["b", 5, 6]]
    book = book_of(rows)
    for span in ("A1:A2", "B1:C1", "A3:A4"):
        book.active.merge_cells(span)
    table = read(book)
    assert (table.names, table.labels(0)) == (["kind", "x", "y"], ["a", "a", "b"])


def test_which_sheet():
    book = book_of([["About this file"], ["Version", 2]])
    for name, rows in [("Old", [[7, 8]] * 9), ("Train", ROWS), ("Test 2", [[1, 0], [0, 1]] * 3)]:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    table = read(book)
    assert_is_the_table(table)
    assert "read the sheet 'Train'. For 'Sheet', 'Test 2', give" in table.notes[0]
    assert len(read_table("book.xlsx#test 2")) == 6
    assert read_patterns(["book.xlsx#Test 2"]).pixels.shape == (6, 2)
    with pytest.raises(DataError, match=r"no sheet 'New'\. It has 'Sheet', 'Old'"):
        read_table("book.xlsx#New")
    with pytest.raises(DataError, match="would be overwritten"):
        check_outputs(["book.xlsx"], ["book.xlsx#Train"])


@pytest.mark.parametrize("first", [[[0, 1], [1, 0], [1, 1]], [["red", "round"]] * 40])
def test_a_small_table_is_not_passed_over_as_a_cover(first):
    book = book_of(first)
    second = book.create_sheet("More")
    for i in range(50):
        second.append([i, 2 * i])
    with pytest.raises(DataError, match=r"may be the sheet 'Sheet' or 'More'.*#NAME"):
        read(book)


def test_a_column_with_many_gaps_is_no_remark():
    book = book_of([["x", "y", None, "z"], *([i, 2 * i] for i in range(20))])
    book.active["D18"] = 5
    book.active["F1"] = "Checked"
    book.active["F2"] = "on Monday"
    table = read(book)
    assert table.names == ["x", "y", "z"]
    assert "skipped columns F:F" in table.notes[0]


@pytest.mark.parametrize(
    ("member", "message"),
    [("content.xml", "OpenDocument"), ("iris.csv", "Unpack it"), ("workbook.xml", "as a workbook")],
)
def test_other_archives(member, message):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr(member, "1,2")
    with pytest.raises(DataError, match=message):
        read_table("data.zip")


def test_an_empty_workbook():
    with pytest.raises(DataError, match="is empty"):
        read(Workbook())


def test_a_small_file_cannot_ask_for_much():
    read(book_of(ROWS))
    rewrite(b"<sheetData>", b"<sheetData>" + b"<row/>" * 4_000_000)
    with pytest.raises(DataError, match="unpacks to more than 20,000,000 bytes"):
        read_table("book.xlsx")

    for cells, message in [(20_000, "a row has 20,000 cells"), (500_000, "400,000 XML tags")]:
        read(book_of(ROWS))
        rewrite(b"<sheetData>", b"<sheetData><row>" + b"<c/>" * cells + b"</row>")
        with pytest.raises(DataError, match=message):
            read_table("book.xlsx")

    read(book_of(ROWS))
    rewrite(b"<worksheet", b'<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet')
    with pytest.raises(DataError, match="XML entities"):
        read_table("book.xlsx")

    diagonal = Workbook()
    for i in range(1, 3000):
        diagonal.active.cell(i, i, 1)
    with pytest.raises(DataError, match="unpacks to more than"):
        read(diagonal)

    read(book_of([["long" * 8000, 0], *([None, i] for i in range(999))]))
    rewrite(b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="A1:A999"/></mergeCells>')
    with pytest.raises(DataError, match="unpacks to more than"):
        read_table("book.xlsx")


def test_fuzz_damage_is_an_error_and_no_crash():
    rng = random.Random(0)
    read(book_of(ROWS))
    clean = Path("book.xlsx").read_bytes()
    for _ in range(40):
        damaged = bytearray(clean)
        damaged[rng.randrange(len(clean))] ^= 0xFF
        Path("book.xlsx").write_bytes(damaged)
        with suppress(DataError):
            assert_is_the_table(read_table("book.xlsx"))
    Path("book.xlsx").write_bytes(clean[:-30])
    with pytest.raises(DataError, match="cannot be read as a workbook"):
        read_table("book.xlsx")
