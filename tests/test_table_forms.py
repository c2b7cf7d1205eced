"""The ways in which people and their programs lay a table out, and those that only look alike."""

import gzip
import random

import numpy as np
import pytest

from cbd.core.errors import DataError
from cbd.formats import unpacking
from cbd.formats.tables import read_table

HEAD = "a,b,c\n"
ROWS = "1.5,2.5,3.5\n4.5,5.5,6.5\n7.5,8.5,9.5\n"
PLAIN = HEAD + ROWS
TABS = PLAIN.replace(",", "\t")
BLANKS = ROWS.replace(",", " ")
VALUES = [[1.5, 2.5, 3.5], [4.5, 5.5, 6.5], [7.5, 8.5, 9.5]]


@pytest.fixture
def read(tmp_path):
    def read(content, header=None, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, header)

    return read


def values(table):
    return table.numbers(range(table.width), missing_ok=True).tolist()


def around(text, left, right=""):
    return "".join(f"{left}{line}{right}\n" for line in text.splitlines())


FORMS = {
    "UTF-16": (TABS.encode("utf-16"), None),
    "UTF-16, big end first": (("\ufeff" + TABS).encode("utf-16-be"), None),
    "packed": (gzip.compress(PLAIN.encode()), None),
    "doubled tabs": (TABS.replace("\t", "\t\t"), None),
    "one doubled tab": (TABS.replace("4.5\t", "4.5\t\t"), None),
    "tabs and blanks": ("a b c\n" + BLANKS.replace(" 2", "\t2").replace(" 8", "\t8"), None),
    "a tab before blanks": (TABS.replace("\t", " ").replace("\n", "\n\t"), None),
    "a comma and a tab": (PLAIN.replace(",", ",\t"), None),
    "bars": (PLAIN.replace(",", "|"), None),
    "bars and decimal commas": (PLAIN.replace(",", "|").replace(".", ","), "decimal marks"),
    "Markdown": (
        around(HEAD + "---,:-:,--:\n" + ROWS, "|", "|").replace(",", " | "),
        "comments: 2",
    ),
    "a code fence": (f"```csv\n{PLAIN}```\n", "comments: 1, 6"),
    "units": (HEAD + "m,s,kg\n" + ROWS, "line 2 as units"),
    "no units": (HEAD + "-,-,-\n" + ROWS, "line 2 as units"),
    "some units": (HEAD + ",m/s²,-\n" + ROWS, "line 2 as units"),
    "units in brackets": (HEAD + "[apples],(pears),%\n" + ROWS, "line 2 as units"),
    "names of groups": ("In,In,Out\n" + PLAIN, "line 1 as a title"),
    "details": ("Samples:,3,4\n" + PLAIN, "line 1 as a title"),
    "comments": (
        '# logged, by "hand, today\n' + PLAIN.replace("4.5", "# paused\n4.5") + "#end\n",
        "comments: 1, 4, 7",
    ),
    "a row that is commented out": (PLAIN.replace("4.5", "# 0,0,0\n4.5"), "comments: 3"),
    "MATLAB's comments": ("% run 7\n% a b c\n" + BLANKS, "line 2 as the header"),
    "savetxt": ("# " + PLAIN, "line 1 as the header"),
    "savetxt, with its default blanks": ("# " + HEAD + BLANKS, "line 1 as the header"),
    "savetxt, with blanks over commas": ("# a b c\n" + ROWS, "line 1 as the header"),
    "commented names and units": ("# a b c\n# m s kg\n" + BLANKS, "line 1 as the header"),
    "commented names over units": ("# " + HEAD + "m,s,kg\n" + ROWS, "line 2 as units"),
    "an empty first column": (around(PLAIN, ","), "empty columns: 1"),
    "wide margins": (around(PLAIN, ",,,,", ",,,,"), "empty columns: 1, 2, 3, 4"),
    "a footnote": (PLAIN + "Source: our lab,,\n", "line 5 as a footnote"),
    "footnotes apart": (PLAIN + "\nNotes\nUnchecked\n", "line 7 as a footnote"),
    "a footnote under blanks": ("a b c\n" + BLANKS + "All are in metres\n", "as a footnote"),
    "totals and means": (PLAIN + "Total,16.5,19.5\nMean,5.5,6.5\n", "line 6 as a row of means"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, read):
    content, note = FORMS[form]
    table = read(content)
    assert (table.names, values(table)) == (["a", "b", "c"], VALUES)
    assert note in " ".join(table.notes) if note else table.notes == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["°C", "sí", "Größe", "€", "µm", "À"])
def test_encodings(word, encoding, read):
    table = read(f"x,{word}\n1,2\n".encode(encoding))
    assert table.names == ["x", word]
    assert any("Western European" in note for note in table.notes) == (encoding == "cp1252")


def test_accents_are_the_same_however_they_are_stored(read):
    assert read("1,caf\u00e9\n2,cafe\u0301\n").labels(1) == ["café", "café"]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("#ff0000,1\n#00ff00,2\n", [["#ff0000", "1"], ["#00ff00", "2"]]),
        ("#ff0000 1\n#00ff00 2\n", [["#ff0000", "1"], ["#00ff00", "2"]]),
        ("1,2\n#N/A,3\n#DIV/0!,4\n", [["1", "2"], ["#N/A", "3"], ["#DIV/0!", "4"]]),
        ('1,"a\n# b"\n2,c\n', [["1", "a\n# b"], ["2", "c"]]),
        ("a\tb\t1\n\t# c\t2\n", [["a", "b", "1"], ["", "# c", "2"]]),
        ("1,2,a|b\n3,4,c|d\n", [["1", "2", "a|b"], ["3", "4", "c|d"]]),
        ("1,2,a;b\n3,4,c;d\n", [["1", "2", "a;b"], ["3", "4", "c;d"]]),
        ("1\t\t3\n4\t5\t6\n", [["1", "", "3"], ["4", "5", "6"]]),
        ("1\t\t3\n\t5\t6\n", [["1", "", "3"], ["", "5", "6"]]),
        (",2,3\n,5,6\n", [["", "2", "3"], ["", "5", "6"]]),
        ("x,y,z\nm,1,2\nf,3,4\nGentoo,,\n", [["m", "1", "2"], ["f", "3", "4"], ["Gentoo", "", ""]]),
        ("x,kind\n-,m\n1,f\n2,m\n", [["-", "m"], ["1", "f"], ["2", "m"]]),
        ("p,x,s\ne,x,y\np,b,s\n", [["p", "x", "s"], ["e", "x", "y"], ["p", "b", "s"]]),
    ],
)
def test_data_that_only_looks_like_something_else(text, cells, read):
    assert read(text).cells.tolist() == cells


@pytest.mark.parametrize("name", ["# of rooms", "% fat", "#"])
def test_a_name_may_begin_as_a_comment_does(name, read):
    assert read(f"{name},price\n1,2\n3,4\n").names == [name, "price"]


def test_a_comment_is_a_header_only_if_it_could_be(read):
    assert read("# time (s)  u [V]\n0 1\n2 3\n").names == ["time (s)", "u [V]"]
    assert read("# Source: lab\n0 1\n2 3\n").names is None
    assert read("# the rain gauge\n0 1\n2 3\n").names is None
    assert read("# u v\n0 1\n2 3\n", header=False).names is None


def test_names_of_rows_as_r_writes_them(read):
    table = read('"x" "y"\n"Mazda RX4" 21 6\n"Valiant" 18.1 6\n')
    assert (table.names, table.numbers([1]).tolist()) == (["", "x", "y"], [[21], [18.1]])


TOWNS = "town,n,age\nAyr,1,30\nEly,2,40\nRye,4,50\n"


@pytest.mark.parametrize("summary", ["Total,7,120", "Total,7,40", "Average,2.3,40"])
def test_totals_under_many_names(summary, read):
    assert read(TOWNS + summary).labels(0) == ["Ayr", "Ely", "Rye"]


@pytest.mark.parametrize("summary", ["Total,9,99", "Mean,3,40", "Total,7,120\nMax,4,50"])
def test_what_is_partly_a_summary_is_not_taken_for_data(summary, read):
    with pytest.raises(DataError, match="line 5 may be a row of"):
        read(TOWNS + summary)


@pytest.mark.parametrize("cell", ["1,234.5", "1.234,5", "1\xa0234,5", "1 234.5"])
def test_thousands_that_are_beyond_doubt(cell, read):
    assert values(read(f"x;y\n{cell};1\n7;2\n")) == [[1234.5, 1], [7, 2]]


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ('x,y\n"3,750",2.5\n"1,000,000",1\n', [3750, 1e6], "1,000,000 in x as 1000000"),
        ('x,y\n"3,750",2\n"1,000,000",1\n', [3750, 1e6], "as 1000000"),
        ("x;y\n3.750;2,5\n12;1\n", [3750, 12], "3.750 in x as 3750"),
        ('x,y\n"$1,200.50",1\n-$3,2\n', [1200.5, -3], "without their unit, $"),
        ("x;y\n1,5 €;1\n2 €;2\n", [1.5, 2], "without their unit, €"),
        ("x,y\n39.1 mm,1\n40mm,2\n", [39.1, 40], "without their unit, mm"),
        ("x,y\n2 m/s2,1\n3 m/s2,2\n", [2, 3], "without their unit, m/s2"),
        ("x,y\n45%,1\n7.5%,2\n", [0.45, 0.075], "as fractions"),
    ],
)
def test_numbers_as_a_spreadsheet_shows_them(text, expected, note, read):
    table = read(text)
    assert table.numbers([0])[:, 0].tolist() == expected
    assert note in " ".join(table.notes)


@pytest.mark.parametrize("cells", [["1 m", "2 km"], ["1st", "21st"], ["5 kg", "heavy"]])
def test_different_units_are_not_dropped(cells, read):
    table = read("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert table.is_text(0)


LRN = "# two points\n% 2\n% 4\n% 9\t1\t0\t1\t\n% Key\tx pos\tjunk\ty\t\n1\t0.5 7 2\n2\tNaN\t7\t3\n"


def test_lrn(read):
    table = read(LRN, name="points.LRN")
    assert (table.names, list(table.lines)) == (["x pos", "y"], [6, 7])
    np.testing.assert_equal(values(table), [[0.5, 2], [np.nan, 3]])
    assert "column 1, which is marked as the key" in table.notes[0]
    assert len(read(LRN.replace("% 2", "% 1"), name="a.lrn")) == 2
    with pytest.raises(DataError, match="has 2 rows, but line 2 says 9"):
        read(LRN.replace("% 2", "% 9"), name="a.lrn")
    with pytest.raises(DataError, match="line 6 has 3 cells, but line 4 gives the types of 4"):
        read(LRN.replace(" 7", ""), name="a.lrn")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old Excel workbook .* as \.xlsx or \.csv"),
        (b"<!DOCTYPE html>\n<p>1,2", "a web page"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "is damaged"),
        (b"\x1f\x8b" + PLAIN.encode(), "is damaged"),
    ],
)
def test_files_that_are_not_read(content, message, read):
    with pytest.raises(DataError, match=message):
        read(content)


def test_a_packed_file_may_grow_only_so_much(read, monkeypatch):
    with pytest.raises(DataError, match="unpacks to more than 20,000,000 bytes"):
        read(gzip.compress(b"1,2\n" * 10**6) * 6)
    with pytest.raises(DataError, match="unpacks to more than 1,250,000 lines"):
        read(gzip.compress(b"\n" * 2 * 10**6))
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED", 10)
    assert values(read(gzip.compress(PLAIN.encode()))) == VALUES


def test_a_row_may_be_only_so_long(read):
    with pytest.raises(DataError, match="line 2 has more than 4,000,000 characters"):
        read("x\n" + "1," * 2_000_001)
    with pytest.raises(DataError, match="line 1: a table may have 100,000 columns"):
        read("1," * 100_001)
    with pytest.raises(DataError, match="line 201: a cell has more than 131,072 characters"):
        read("1,a\n" * 200 + "1," + "a" * 140_000)


def test_fuzz_forms_in_any_combination(read):
    rng = random.Random(0)
    for _ in range(300):
        width = rng.randint(2, 5)
        numbers = [[rng.randrange(-99, 99) / 4 for _ in range(width)] for _ in range(12)]
        names = ["length", "mass", "speed", "force", "cost"][:width]
        separator = rng.choice([",", ";", "\t", "\t\t", "|", " ", ",\t", " | "])
        lines = [separator.join(map(str, row)) for row in numbers]
        if rng.random() < 0.3:
            lines.insert(rng.randrange(1, 12), rng.choice(["# paused, 2 min", "", "// again"]))
        if rng.random() < 0.3:
            lines.insert(0, separator.join(["m", "kg", "m/s", "N", "$"][:width]))
        lines.insert(0, rng.choice(["", "# "]) + separator.join(names))
        above = rng.choice([[], ["The results of our run on Monday", ""], ["# Date: 2024-01-31"]])
        below = rng.choice([[], ["", "Measured in the lab by both of us"], ["# end"]])
        text = rng.choice(["\n", "\r\n"]).join(above + lines + below)
        table = read(text.encode(rng.choice(["utf-8", "utf-16"])))
        assert (table.names, values(table)) == (names, numbers), text
