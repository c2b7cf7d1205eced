"""Tables are read as people save them, and nothing is dropped or retyped in silence."""

import random
from contextlib import suppress

import numpy as np
import pytest

from cbd.core.errors import DataError
from cbd.formats import dialect, tables
from cbd.formats.tables import Advice, read_table, write_table


@pytest.fixture
def read(tmp_path):
    def read(content, header=None, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, header, **options)

    return read


def values(table, **options):
    return table.numbers(range(table.width), **options).tolist()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x,y,kind\n1.5,-2,a\n3,4,b\n", None),
        ("\ufeffx,y,kind\r\n1.5,-2,a\r\n3,4,b\r\n\r\n", None),
        ("x,y,kind\r1.5,\u22122,a\r3,4e0,b", None),
        ("x\ty\tkind\n1.5\t-2\ta\n3\t4\tb\n", None),
        ("  x   y kind\n1.5  -2 a \n  3   4 b\n", None),
        ('"x", "y", "kind"\n"1.5", "-2", "a" \n3 , 4 , b\n', None),
        ("x,y,kind,,\n1.5,-2,a\n3,4,b\n", None),
        ("x;y;kind\n1,5;-2;a\n3;4;b\n", "decimal marks"),
        ("x y kind\n1,5 -2,0 a\n3,0 4,0 b\n", "decimal marks"),
        ('x,y,kind\n"1,5",-2,a\n3,4,b\n', "decimal marks"),
        ("Plants; spring 2024\n\nx,y,kind\n1.5,-2,a\n3,4,b\n", "line 1 as a title"),
        ("Plants,,\nRows:,2\nx,y,kind\n1.5,-2,a\n3,4,b\n", "line 2 as a title"),
        ("All the plants we found\nx y kind\n1.5 -2 a\n3 4 b\n", "line 1 as a title"),
        ("sep=;\nx;y;kind\n1.5;-2;a\n3;4;b\n", "'sep='"),
        ("x,y,kind\n1.5,-2,a\n\n,,\n3,4,b\n", "empty rows: 3, 4"),
        ("x,y,kind,,\n1.5,-2,a,,\n3,4,b,,\n", "empty columns after column 3"),
        ("x,y,kind\n1.5,-2,a,\n3,4,b,\n", "empty columns after column 3"),
        ("x,y,kind\n1.5,-2,a\n3,4,b\nTotal,2,\n", "line 4 as a row of totals"),
    ],
)
def test_the_same_table_saved_in_many_ways(read, text, note):
    table = read(text)
    assert (table.names, table.width, len(table)) == (["x", "y", "kind"], 3, 2)
    assert table.numbers([0, 1]).tolist() == [[1.5, -2], [3, 4]]
    assert table.labels(2) == ["a", "b"]
    assert note in " ".join(table.notes) if note else table.notes == []


@pytest.mark.parametrize(
    "text",
    [
        "op,a,b\nproduct,2,3\nratio,1,5\nsum,4,1\n",
        "op,a,b\nsum,2,3\nratio,1,5\nsum,3,8\n",
        "op,a,b\n1,2,3\n2,1,5\nsum,4,1\n",
        "op,a,b\nproduct,2,3\nratio,1,5\nsum,?,?\n",
    ],
)
def test_a_row_labelled_sum_is_kept(read, text):
    table = read(text)
    assert (len(table), table.labels(0)[-1]) == (3, "sum")


def test_a_last_row_that_is_like_the_others_is_data_whatever_its_name(read):
    text = "company,revenue,staff\nShell,260,80\nBP,160,65\nExxon,280,62\nTotal,180,100\n"
    assert len(read(text)) == 4


def test_sums_under_names_may_be_totals_or_data(read):
    with pytest.raises(DataError, match="line 3 may be a row of totals, or data named 'Sum'"):
        read("Left;1,5;0\nRight;0;1\nSum;1,5;1\n")


def test_a_text_column_makes_no_header(read):
    table = read("5.1,3.5,setosa\n7.0,3.2,versicolor\n\n")
    assert (table.names, list(table.lines), table.notes) == (None, [1, 2], [])
    assert [table.is_numeric(column) for column in range(3)] == [True, True, False]
    assert table.title(2) == "column 3"


@pytest.mark.parametrize("title", ["Flowers", "Flowers,,", "#flowers, 1936"])
def test_a_title_with_no_header(read, title):
    table = read(f"{title}\n5,3,1\n7,3,2\n")
    assert (table.names, list(table.lines)) == (None, [2, 3])
    assert "skipped line 1 as a title" in table.notes[0]


@pytest.mark.parametrize(
    "first", ["5.l,3,a", "x,3,a", "?,?,a", "?,x,c", "NA,NA,c", ",,a", ",,c", "5,,", "5.l,3.o,c"]
)
def test_a_damaged_first_row_is_still_data(read, first):
    table = read(f"{first}\n4,3,a\n7,3,b\n6,2,b\n")
    assert (table.names, list(table.lines)) == (None, [1, 2, 3, 4])
    with pytest.raises(DataError, match="row 1, column"):
        table.numbers([0, 1])


def test_a_doubtful_header_is_noted_and_can_be_settled(read):
    assert read("l.5,a\n2,a\n3,b\n").names is None
    assert "took line 1 as the header" in read("x,kind\n2,a\n3,b\n").notes[0]
    assert "took line 1 as data" in read("0,1,2,kind\n5,3,1,a\n").notes[0]
    assert read("0,1,2\n5,3,1\n", header=True).names == ["0", "1", "2"]
    assert read("x,y\n5,3\n", header=False).labels(0) == ["x", "5"]


@pytest.mark.parametrize("names", [["RI", "Na"], ["", "x"], ["label", "1x1"], ["#", "x"]])
def test_unusual_headers(read, names):
    assert read(",".join(names) + "\n0,5\n1,6\n").names == names


def test_one_column(read):
    table = read("petal length\n1.5\n2\n")
    assert (table.names, values(table)) == (["petal length"], [[1.5], [2]])


def test_quoted_cells_keep_separators_and_line_numbers(read):
    table = read('1,"a; ""b"",\nc"\n2,007\n')
    assert (table.labels(1), list(table.lines)) == (['a; "b",\nc', "007"], [1, 3])


def test_times_are_not_numbers(read):
    table = read("Time;CO\n18.00.00;2,6\n19.00.00;1,234\n")
    assert not table.is_numeric(0)
    assert table.numbers([1]).tolist() == [[2.6], [1.234]]
    assert table.notes[-1].endswith("so 1,234 is 1.234.")


@pytest.mark.parametrize("text", ["1,234;2\n", '"1,234",2\n', "$1,234;2\n", "1,234;2,5;2.5\n"])
def test_thousands_are_not_guessed(read, text):
    table = read(text)
    assert table.is_numeric(0)
    with pytest.raises(DataError, match=r"row 1, column 1: .* thousands separator"):
        table.numbers([0])


@pytest.mark.parametrize(
    "text",
    [
        "1.360;2\n2.950;3\n",
        "1,360;2,6\n950;2,5\n",
        "1,360;2,6;1,046\n1,292;2,5;955\n",  # the third column casts doubt on the first
        "1,000;2,6\n500;2,5\n",
        "1,361;2,6\n950;2,5\n",
        "1.360\t2\n950\t3\n",
        "1,360 g;2,6\n950 g;2,5\n",
    ],
)
def test_a_decimal_mark_that_may_separate_thousands_is_refused(read, text):
    table = read(text)
    assert table.is_numeric(0) and len(table.numbers([1])) == 2
    with pytest.raises(DataError, match=r"row 1, column 1: .* thousands .* as 1\d+ .* 1[.,]\d+0 "):
        table.numbers([0])
    cell = text[:5]
    assert read(text.replace(cell, cell + "0")).numbers([0])[0, 0] == float(cell.replace(",", "."))


@pytest.mark.parametrize("text", ["100\t1\n95.123\t2\n", "100;0,5\n95,123;1\n110,517;1,5\n"])
def test_a_whole_number_among_decimals_of_its_size_is_no_reason_for_doubt(read, text):
    assert values(read(text))[1][0] == 95.123
    with pytest.raises(DataError, match="may have a thousands separator"):
        values(read(text.replace("123", "120")))


def test_thousands_far_below_the_first_rows_are_found(read):
    with pytest.raises(DataError, match=r"row 201, column 1: '1,360' may have a thousands"):
        values(read("950;2,5\n" * 200 + "1,360;2,5\n"))


@pytest.mark.parametrize(
    "text",
    [
        "1,360;2,6\n1,292;2,5\n",
        "1,360;2,6\n950;2\n0,125;2\n",
        "1.360;2.5\n950;2\n",
        "1.360,2\n950,3\n",
        "1.360 2\n1.292 3\n",
    ],
)
def test_three_decimals_are_no_reason_for_doubt(read, text):
    assert values(read(text))[0][0] == 1.36


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [("(2.1)", "-2.1"), ("2.1-", "-2.1"), ("\u20132.1", "-2.1"), ("\uff12\uff0e\uff11", "as 2.1")],
)
def test_an_odd_number_is_shown_as_it_should_be_typed(read, cell, remedy):
    with pytest.raises(DataError, match=f"row 2, column 2: .* {remedy}"):
        values(read(f"1,2\n3,{cell}\n"))


@pytest.mark.parametrize(
    "text",
    [
        "country,2020,2021\nA,5,3\nB,6,2\n",
        "1990,2000,2005\n5,3,1\n6,2,8\n",
        "0,1,2\n" + "".join(f"0.{i}5,1.{i}5,2.{i}5\n" for i in range(10)),  # as pandas writes
        "0,1,2,3,4,5,6,7,8,9\n0,0,0,0,0,0,0,0,0,0\n",
    ],
)
def test_a_header_of_numbers_is_not_taken_for_data(read, text):
    with pytest.raises(DataError, match=r"line 1 may be a header.* header=True .* header=False"):
        read(text)
    assert len(read(text, header=False)) == len(read(text, header=True)) + 1


@pytest.mark.parametrize(
    "text", ["1,2,3\n4,5,6\n7,8,9\n", "1,2,3\n0,0,0\n0,0,0\n", "1990,2000\n1985,2010\n1999,1970\n"]
)
def test_data_may_count_up_by_chance(read, text):
    assert len(read(text)) == 3


def test_rows_of_years_and_the_start_of_a_curve_are_data(read):
    assert len(read("1901,1950,a\n1985,2010,b\n1990,2005,a\n1988,2011,b\n")) == 4
    t = np.arange(30) / 10
    rows = np.column_stack([t, np.exp(-t), 2 + np.sin(t)])
    text = "".join(f"{a:g},{b:g},{c:g}\n" for a, b, c in rows)
    assert text.startswith("0,1,2\n")
    assert len(read(text)) == 30
    with pytest.raises(DataError, match="line 1 may be a header"):
        read("0,1,2\n" + text.replace("0,1,2\n", "", 1).split("\n", 5)[-1])


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("extra", [{}, {"target": 1}])
def test_an_array_as_pandas_saves_it(read, width, extra):
    pandas = pytest.importorskip("pandas")
    array = np.random.default_rng(0).integers(0, 4, (6, width))
    text = pandas.DataFrame(array).assign(**extra).to_csv(lineterminator="\n")
    for table in map(read, [text, "My results\n" + text, text.replace("\n", ",\n")]):
        assert table.names == ["", *map(str, range(width)), *extra]
        assert table.numbers(range(1, width + 1)).tolist() == array.tolist()
    assert len(read(",0,1\n5,1,0\n5,0,0\n")) == 3  # a gap, since no index repeats


def test_missing_values(read):
    table = read("x,y\n1,2\n?,4\n5,\nNaN,NA\n")
    assert table.is_numeric(0)
    expected = [[1, 2], [np.nan, 4], [5, np.nan], [np.nan, np.nan]]
    np.testing.assert_equal(values(table, missing_ok=True), expected)
    for use in (lambda: table.numbers([1, 0]), lambda: table.labels(0)):
        with pytest.raises(DataError, match=r"row 3, column 1 \('x'\): the value is missing"):
            use()
    kept = table.without_missing([0])
    assert (kept.lines, kept.numbers([0]).tolist()) == ([2, 4], [[1], [5]])
    assert kept.notes[0].endswith("missing values: 3, 5.")
    assert (len(table), table.notes) == (4, [])
    with pytest.raises(DataError, match="every row has a missing value"):
        read("1,?\n2,?\n").without_missing([1])


@pytest.mark.parametrize("cell", ["abc", "inf", "1e999", "1_0", "0x10", "5%"])
def test_unusable_numbers(read, cell):
    with pytest.raises(DataError, match=rf"data.csv, row 2, column 2: '{cell}' is not a finite"):
        values(read(f"1,2\n3,{cell}\n"), missing_ok=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of data"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells where other rows have 3"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 has 2 cells"),
        ("1 2\n3 4 5\n6 7 8\n", "line 1 has 2 cells"),
        ("1,2\n" * 200 + "3,4,5\n", "line 201 has 3 cells"),
        ("x,y\n1,2,3\n4,5,6\n", "the header has 2 names, but the rows have 3"),
        ("x\n1,5\n2,25\n", "decimal commas"),
        ('1,a\n2,"b\n3,c\n', "line 2: .* quotation marks"),
        ("# a\n# b\n", "has only comments"),
        ("1,2".encode("utf-16-le"), "is not text"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "row", "column"),
    [
        ("Title\n\nx,y\n1,2\n3,four\n", 5, 2),
        ("x,y\n1,2\n?,4\n", 3, 1),
        ("1,2,3\n4,5\n6,7,8\n", 2, None),
        ("x,y\n1,2,3\n4,5,6\n", 1, None),
        ('1,a\n2,"b\n3,c\n', 2, None),
        ("Left;1,5;0\nRight;0;1\nSum;1,5;1\n", 3, None),
        ("x\n1,5\n2,25\n", None, None),
        (b"1,2\n\0,1", 2, None),
    ],
)
def test_an_error_has_its_place_and_its_remedy_as_fields(read, tmp_path, content, row, column):
    with pytest.raises(DataError) as caught:
        values(read(content))
    error = caught.value
    assert (error.file, error.row, error.column) == (str(tmp_path / "data.csv"), row, column)
    assert error.remedy and error.remedy not in error.problem
    assert "--" not in error.remedy


@pytest.mark.parametrize(
    ("content", "in_python", "advised"),
    [
        (
            "1,2\n3,?\n",
            "Fill it in.",
            "Leave out such rows with -s, or leave the column out with -i2.",
        ),
        ("1,2\n3,x\n5,6\n", "Correct it.", "Correct it, or leave the column out with -i2. Typo?"),
        ("1,2x\n3,4x\n", "give header=True.", "give -h. Is column 2 text?"),
        ("x\n1,5\n2,25\n", "Give header=False for the first", "Give -n for the first"),
    ],
)
def test_a_remedy_names_only_the_callers_options(read, content, in_python, advised):
    advice = Advice("-h", "-n", "-s", "-i{columns}", "Is column {column} text?", "Typo?")
    for options, remedy in [({}, in_python), ({"advice": advice}, advised)]:
        with pytest.raises(DataError) as caught:
            values(read(content, **options))
        assert remedy in caught.value.remedy


def test_a_note_names_only_the_callers_options(read):
    assert read("x,kind\n2,a\n3,b\n").notes[0].endswith("see header=False.")
    assert read("0,1,2\n5,3,1\n", advice=Advice(header="-h")).notes[0].endswith("give -h.")


def test_no_file(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="cannot be read"):
        read_table(tmp_path)


def test_select(read):
    table = read('id,Size,"a, b",x-y,id\n1,2,3,4,5\n')
    assert table.select("x-y, size,1-3") == [3, 1, 0, 2]
    assert table.select("a, b") == [2]
    for spec in ("0", "6", "4-2", "2-6", "weight", ""):
        with pytest.raises(DataError, match=r"no column .* 1 to 5, named 'id', 'Size'"):
            table.select(spec)
    with pytest.raises(DataError, match="could be column 1 or 5"):
        table.select("id")
    with pytest.raises(DataError, match=r"could be column 1 or 2\. .* 2-2"):
        read("0,1\n5,6\n", header=True).select("1")


def test_write(tmp_path):
    path = tmp_path / "out.csv"
    rows = [[1.0, 0.1 + 0.2, "=1+1"], [np.int64(2**60), np.float64(-0.0), "-1"], [1e300, -2, "@é,"]]
    write_table(path, ["a", "+b", "c"], rows)
    assert path.read_bytes().decode() == (
        "a,'+b,c\n1,0.30000000000000004,'=1+1\n1152921504606846976,0,-1\n1e+300,-2,\"'@é,\"\n"
    )


def test_numbers_survive_writing_exactly(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(50, 2)) * [1e-20, 1e20]
    write_table(tmp_path / "out.csv", ["a", "b"], numbers)
    assert values(read_table(tmp_path / "out.csv")) == numbers.tolist()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["a"], ([1 / n] for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_fuzz_noise(read):
    rng = random.Random(0)
    pieces = [*'0123,,;;\t  \n\n\n\r".-?#e_é²', "1,5", "1.234", "x,y\n", "1,2\n", "nan", "Total"]
    tables = 0
    numeric = 0
    for _ in range(1500):
        with suppress(DataError):
            text = "".join(rng.choices(pieces, k=rng.randrange(25)))
            table = read(text, rng.choice([None, None, True, False]))
            assert len(table) and table.cells.shape == (len(table), table.width)
            assert table.names is None or len(table.names) == table.width
            tables += 1
            columns = table.select(rng.choice(["1", f"1-{table.width}", "x", text]))
            table.is_numeric(columns[0])
            assert np.isfinite(table.without_missing(columns).numbers(columns)).all()
            numeric += 1
    assert 400 < tables < 1000
    assert numeric > 20


def saved_somehow(rows, rng):
    """The rows as a file, with separators, quotes and line ends that change nothing."""
    separator = rng.choice([",", ", ", ";", "\t", " ", "   "])
    lines = [separator.join(rng.choice([c, c, f'"{c}"']) for c in row) for row in rows]
    end = rng.choice(["\n", "\r\n", "\r"])
    return rng.choice(["", "\ufeff"]) + end.join(lines) + end * rng.randrange(3)


def test_fuzz_a_table_is_read_rightly_and_its_damage_is_found(read):
    rng = random.Random(0)
    for _ in range(200):
        numbers = [[rng.randrange(-99, 99) / 4 for _ in range(3)] for _ in range(8)]
        rows = [["x", "y", "z"], *([str(x) for x in row] for row in numbers)]
        table = read(saved_somehow(rows, rng))
        assert (table.names, values(table)) == (["x", "y", "z"], numbers)

        row = rng.randrange(1, len(rows))
        column = rng.randrange(3)
        damage = rng.choice(["1.2.3", "5x", "inf", "?", "lost"])
        if damage == "lost":
            del rows[row][column]
        else:
            rows[row][column] = damage
        with pytest.raises(DataError) as caught:
            values(read(saved_somehow(rows, rng)))
        assert caught.value.row == row + 1
        assert caught.value.column == (None if damage == "lost" else column + 1)


def all_that_is_read(read, text):
    def attempt(use, *arguments):
        try:
            return repr(np.asarray(use(*arguments)).tolist())
        except DataError as error:
            return str(error)

    try:
        table = read(text)
    except DataError as error:
        return str(error)
    columns = range(table.width)
    uses = table.labels, table.is_numeric, table.is_text, lambda i: table.numbers([i])
    seen = [attempt(use, i) for use in uses for i in columns]
    seen += [attempt(table.numbers, columns), attempt(lambda: table.without_missing(columns).cells)]
    return table.names, list(table.lines), table.notes, table.cells.tolist(), seen


def test_reading_in_bulk_changes_nothing(read, monkeypatch, rounds=600):
    monkeypatch.setattr(dialect, "SAMPLE", 4)  # so that surprises come after the sample
    monkeypatch.setattr("cbd.formats.lines.BLOCK", 20)  # and in a later block
    rng = random.Random(0)
    kinds = [["1", "007", "-2"], ["1.234", "2.5", "1e3"], ["1.234"], ["a", '"b"', "c d"], [""]]
    kinds += [["1", "", "NA"], ["1,5", "2"], ["1,234"], ['"a,b;c"', '"d""e"'], ['"1"', "2"]]
    odd = ["", " ", "?", "nan", "inf", "1e999", "1_0", "1,5", " 3 ", "\u22122", "1\xa0234", "4\t"]
    odd += ['"', '"a', 'a"', '"a" ', '"1"', '"a,b"', '"a\nb"', "\n", "5\n", "#", "Total", "\u0663"]
    odd += ["# a", "---", "1,234.5", "5 mm", '""', '\t"a"']
    refused = 0
    for _ in range(rounds):
        columns, separator = rng.choices(kinds, k=rng.randint(1, 4)), rng.choice(",;\t |")
        rows = [[rng.choice(kind) for kind in columns] for _ in range(8)]
        for _ in range(rng.randrange(3)):
            rng.choice(rows)[rng.randrange(len(columns))] = rng.choice(odd)
        if rng.random() < 0.3:
            filler = rng.choice(["", "-", "---", "# a", "#"])
            rows.insert(
                rng.randrange(9), rng.choice([[filler], ["", *[filler] * len(columns)][:-1]])
            )
        header = [list("wxyz"[: len(columns)])] * rng.randrange(2)
        text = "\n".join(map(separator.join, header + rows)) + rng.choice(["", "\n", "\n \n"])
        in_bulk = all_that_is_read(read, text)
        with monkeypatch.context() as patch:
            patch.setattr(tables, "read_in_bulk", lambda *_: None)
            assert in_bulk == all_that_is_read(read, text), text
        refused += isinstance(in_bulk, str)
    assert refused < rounds / 2  # two refusals agree too easily


def test_plain_numbers_are_not_kept_as_cells(read):
    rows = '1.5,2,"a"\n' * 200
    table = read(f"x,y,kind\n{rows}\n# more\n{rows}")
    assert table.lines[199:201] == [201, 204]
    assert [words is None for words in table.body.words] == [True, True, False]
