"""Tables as they come: with words, gaps, ids and names."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from test_scripts import rows_of
from test_scripts_tables import figure

import cbd
from cbd import cli
from cbd.formats import dates
from cbd.formats.model import load_model
from cbd.formats.tables import parse_table, write_table
from cbd.models.saving.preparation import Filling, OneHot, Preparation, Scale
from cbd.models.scripts import run, train
from cbd.models.scripts.kinds import Kind, kind_of
from cbd.models.scripts.training import held_out

BOXES = ["filling", "one-hot coding", "scaling"]
SOILS = {"clay": 0, "loam": 4, "sand": -3}


def save(path, columns):
    write_table(path, list(columns), zip(*columns.values(), strict=True))


def column(path, name):
    with Path(path).open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


def boxes(path):
    return [box for box in BOXES if box in load_model(path).diagram.groups]


def fields(rows=120):
    """A harvest that depends on a word, a truth value and a number, which has gaps."""
    rng = np.random.default_rng(0)
    soil = rng.choice(list(SOILS), rows)
    watered = rng.choice([False, True], rows)
    rain = rng.normal(5, 1, rows).round(2)
    harvest = [SOILS[word] for word in soil] + 2 * watered + rain
    return {
        "FieldId": range(100, 100 + rows),
        "soil": soil.tolist(),
        "remark": [f"seen on day {day}" for day in range(rows)],
        "watered": [str(truth) for truth in watered],
        "rain": ["" if row % 10 == 3 else value for row, value in enumerate(rain)],
        "harvest": harvest,
    }


def test_a_raw_table_gives_what_a_pipeline_gives(call):
    table = fields()
    save("t.csv", table)
    printed = call(train, "adaline", "t.csv", "--rate", "0.002", "-o", "m")
    assert "left out as ids, names or free text: FieldId, remark" in printed
    assert "coded the words of soil (clay, loam, sand), watered (False, True)" in printed
    assert "filled the gaps in rain (12, with the median" in printed
    assert boxes("m") == BOXES
    call(run, "m", "t.csv", "-o", "out.csv")
    assert rows_of("out.csv")[0] == ["FieldId", "remark", "prediction"]
    assert column("out.csv", "FieldId") == column("t.csv", "FieldId")

    rain = [np.nan if value == "" else value for value in table["rain"]]
    x = np.array([table["soil"], table["watered"], rain], dtype=object).T
    steps = (OneHotEncoder(), [0, 1]), (SimpleImputer(strategy="median"), [2])
    peer = make_pipeline(make_column_transformer(*steps), LinearRegression())
    wanted = peer.fit(x, table["harvest"]).predict(x)
    answers = np.array(column("out.csv", "prediction"), float)
    np.testing.assert_allclose(answers, wanted, atol=0.03)

    # The diagram alone does all of it: loam is word 1, True is word 1, and NaN is a gap.
    rows = [[1, 1, np.nan], [1, 1, np.nanmedian(rain)]]
    gap, median = cbd.simulate(cbd.load("m"), inputs={"x": rows})["y"][:, 0]
    assert gap == median == pytest.approx(4 + 2 + np.nanmedian(rain), abs=0.1)


def test_the_boxes_do_what_training_did(backend):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 4, 30), rng.normal(size=30), rng.integers(0, 3, 30)])
    x[rng.random(x.shape) < 0.2] = np.nan
    scale = Scale(rng.normal(size=8), rng.uniform(1, 2, 8))
    steps = Preparation(Filling(np.array([0.5, -1, 0.5])), OneHot([4, 0, 3]), scale)
    d = cbd.Diagram("preparation")
    d.output("y", steps.blocks(d.input("x", 3)))
    np.testing.assert_allclose(cbd.simulate(d, inputs={"x": x}, backend=backend)["y"], steps.of(x))
    whole = x[np.isfinite(x).all(1)]
    assert (steps.one_hot.inverse(steps.one_hot.of(whole)) == whole).all()


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("a,b,t 1,1,1 1,-1,-1 -1,1,-1 -1,-1,-1", []),
        ("a,b,t 1,1,1 1,-1,-1 -1,?,-1 -1,1,-1", ["filling"]),
        ("a,b,t True,True,y TRUE,False,n false,True,n False,False,n", ["scaling"]),
        ("a,t red,y green,n blue,n red,y", ["one-hot coding", "scaling"]),
    ],
)
def test_a_box_with_nothing_to_do_is_absent(text, wanted, call):
    Path("t.csv").write_text(text.replace(" ", "\n"))
    assert figure(call(train, "rbf", "t.csv", "-o", "m"), "training rows") == 100
    assert boxes("m") == wanted


def test_new_words_are_reported_and_other_capitals_are_not(call):
    save("t.csv", fields())
    call(train, "adaline", "t.csv", "-o", "m")
    Path("new.csv").write_text("soil,watered,rain\nloam,True,5\nLOAM,1,5\npeat,TRUE,5\n,true,5\n")
    printed = call(run, "m", "new.csv", "-o", "out.csv")
    assert "row 4, column 1 ('soil'): 'peat' was not seen in training" in printed
    assert printed.count("not seen") == 1
    loam, capitals, peat, gap = column("out.csv", "prediction")
    assert loam == capitals != peat == gap
    call(run, "m", "loam,True,5", "-o", "out.csv")
    assert column("out.csv", "prediction") == [loam]


def test_gaps_are_filled_even_if_training_had_none(call):
    Path("t.csv").write_text("a,b,t\n1,10,11\n2,30,32\n6,20,26\n")
    call(train, "adaline", "t.csv", "-o", "m")
    assert "filling" not in boxes("m")
    Path("new.csv").write_text("a,b\n?,10\n2,10\n")
    assert "filled the gaps in a, in row 2" in call(run, "m", "new.csv", "-o", "out.csv")
    gap, median = column("out.csv", "prediction")
    assert gap == median


@pytest.mark.parametrize("options", [["competitive", "--units", "2"], ["som", "--shape", "1x2"]])
@pytest.mark.parametrize("gaps", ["", "?,?,?\n?,0,100\n"])
def test_a_map_ignores_gaps(options, gaps, call):
    """Filled with the medians, the probe would join the larger cluster."""
    Path("t.csv").write_text("a,b,c\n" + "0,0,100\n" * 6 + "9,9,200\n" * 3 + gaps)
    call(train, options[0], "t.csv", *options[1:], "-o", "m")
    assert "filling" not in boxes("m")
    Path("new.csv").write_text("a,b,c\n9,9,200\n?,?,200\n?,?,?\n0,0,100\n")
    assert "ignored the gaps in a, b" in call(run, "m", "new.csv", "-o", "out.csv")
    whole, probe, blank, other = column("out.csv", "winner")
    assert whole == probe != other
    assert blank == ""


def test_rows_with_no_target_are_left_out(call):
    Path("t.csv").write_text("a,kind\n1,cat\n2,\n8,dog\n")
    assert "left out 1 row with a gap in kind: 3" in call(train, "lvq", "t.csv")


def test_a_column_whose_one_value_is_held_out(call):
    row = held_out(np.zeros(50), seed=0).argmax()
    sparse = [3 if i == row else "" for i in range(50)]
    save("t.csv", {"a": np.arange(50) / 7, "b": sparse, "t": np.arange(50) / 3})
    assert figure(call(train, "adaline", "t.csv"), "held-out") > 0.99


@pytest.mark.parametrize(
    "title, cells, kind",
    [
        ("PassengerId", range(5, 65), Kind.IDS),
        ("patient id", range(60, 0, -1), Kind.IDS),
        ("ID", [1, 1, 2] * 20, Kind.IDS),
        ("", range(60), Kind.IDS),
        ("store_id", [1, 2, 3] * 20, Kind.NUMBERS),
        ("acid", range(60), Kind.NUMBERS),
        ("year", range(1950, 2010), Kind.NUMBERS),
        ("price index", range(100, 400, 5), Kind.NUMBERS),
        ("ticket", [f"PC {i}" if i % 4 == 0 else i for i in range(60)], Kind.IDS),
        ("children", [0, 1, 2, "3+"] * 15, Kind.WORDS),
        ("cylinders", [4, 6, 8] * 20 + ["rotary"], Kind.WORDS),
        ("rooms", [4, 6, 8] * 20 + ["unknown"], Kind.NUMBERS),
        ("typo", [0, 1] * 30 + ["l"], Kind.NUMBERS),
        ("dashes", [i if i % 3 == 0 else "-" for i in range(90)], Kind.NUMBERS),
        ("price", [f"${i}.50" for i in range(60)], Kind.NUMBERS),
        ("few prices", ["$5", "$7.50", "$12"], Kind.NUMBERS),
        ("losses", [f"({i}.1)" for i in range(60)], Kind.NUMBERS),
        ("debts", [f"{i}.1-" for i in range(60)], Kind.NUMBERS),
        ("francs", [f"{i}'234" for i in range(60)], Kind.NUMBERS),
        ("fortran", [f"{i}.5D+03" for i in range(60)], Kind.NUMBERS),
        ("typeset", [f"\u2013{i}.5" for i in range(60)], Kind.NUMBERS),
        ("wide", [f"\uff12\uff0e{i}" for i in range(60)], Kind.NUMBERS),
        ("phone", [f"555-01{i:02}" for i in range(60)], Kind.IDS),
        ("postcode", range(10000, 10060), Kind.IDS),
        ("nothing", [""] * 60, Kind.EMPTY),
    ],
)
def test_what_a_column_holds(title, cells, kind):
    lines = [f"{title},x,t", *(f"{cell},1.5,2.5" for cell in cells)]
    assert kind_of(parse_table("t.csv", lines, header=True), 0) is kind


def test_an_id_can_be_kept(call):
    save("t.csv", {"id": range(30), "noise": [0.5, 1.5] * 15, "t": np.arange(30) / 2})
    assert figure(call(train, "adaline", "t.csv"), "training rows") < 0.1
    assert figure(call(train, "adaline", "t.csv", "--keep", "id"), "training rows") > 0.99


def test_only_the_commonest_of_many_words_are_learned(call):
    towns = [f"town{i}" for i in range(100)] * 4 + [f"village{i}" for i in range(50)]
    save("t.csv", {"place": towns, "t": np.arange(450) % 2})
    assert "has 150 different words" in call(train, "hebb", "t.csv", "-o", "m")
    assert load_model("m").facts["words"] == [sorted(towns[:100])]


@pytest.mark.parametrize(
    "header, target",
    [
        ("label,a,b", "label"),
        ("a,Class,b", "Class"),
        ("class,target,b", "target"),
        ("a,class_label,b", "class_label"),
        ("classic,labelled,b", "b"),
        ("x,y,z", "z"),
        ("a,b,id", "b"),
    ],
)
def test_the_default_target(header, target, call):
    Path("t.csv").write_text(header + "\n1,0,1\n0,1,0\n1,1,0\n")
    call(train, "hebb", "t.csv", "-o", "m")
    assert load_model("m").facts["targets"] == [target]


def test_names_are_no_classes(call):
    rng = np.random.default_rng(0)
    names = [f"town {i}" for i in range(40)]
    save("t.csv", {"a": rng.normal(size=40), "b": rng.normal(size=40), "name": names})
    for options in ([], ["--target", "name"]):
        printed = call(train, "som", "t.csv", "--shape", "3x3", "-o", "m", *options)
        assert "accuracy" not in printed
        call(run, "m", "t.csv", "-o", "out.csv")
        assert column("out.csv", "name") == names
    assert "Target: b (--target chooses another)" in call(train, "adaline", "t.csv")


@pytest.mark.parametrize("fruits", [2, 3])
def test_a_name_calls_up_its_pattern(fruits, call):
    lines = ["fruit,round,heavy", "apple,1,1", "pine apple,0,1", "plum,1,0"]
    Path("t.csv").write_text("\n".join(lines[: fruits + 1]))
    assert figure(call(train, "outstar", "t.csv", "--target", "2-3", "-o", "m"), "training") == 100
    call(run, "m", "pine apple", "-o", "out.csv")
    assert rows_of("out.csv") == [["round", "heavy"], ["0", "1"]]


def test_a_column_that_gives_the_target_away(call):
    save("t.csv", {"alive": ["no", "yes"] * 30, "age": np.arange(60) / 2, "survived": [0, 1] * 30})
    assert "alive gives the target away" in call(train, "hebb", "t.csv")


def test_a_skipped_row_keeps_its_id(call):
    save("t.csv", fields())
    call(train, "adaline", "t.csv", "-o", "m")
    call(run, "m", "t.csv", "--skip-missing", "--ignore", "remark", "-o", "out.csv")
    assert rows_of("out.csv")[4] == ["103", ""]


def test_penguins(call, shared):
    table = shared / "tables" / "penguins.csv"
    printed = call(train, "mlp", table, "--target", "species", "-o", "m")
    assert figure(printed, "held-out") > 97
    call(run, "m", table, "-o", "out.csv")
    assert np.mean(np.equal(column("out.csv", "prediction"), column(table, "species"))) > 0.98


@pytest.mark.parametrize(
    "cells, first",
    [
        (["2024-07-02"], 2024.5),  # 183 of 366 days have gone
        (["2023/07/02 12:00"], 2023.5),
        (["2023-07-02T12:00:00Z"], 2023.5),
        (["7/2/2023 12:00 PM", "7/13/2023 1:00 AM"], 2023.5),
        (["2.7.2024", "13.7.2024", ""], 2024.5),
        (["Jul 2, 2024"], 2024.5),
        (["02-Jul-24"], 2024.5),
        (["January 2000"], 2000),
        (["01/02/2024", "01/03/2024"], None),
        (["07/01/2024", "08/01/2024", "01/01/2025"], 2024 + 182 / 366),
        (["01/07/2024", "01/08/2024", "01/01/2025"], 2024 + 182 / 366),
        (["2024-07-02", "soon"], None),
    ],
)
def test_dates_as_years(cells, first):
    form = dates.form_of(cells)
    assert (dates.year_of(cells[0], form) if form else None) == first


def test_dates_that_repeat_give_a_trend(call):
    days = [f"13/{month:02}/{year}" for year in (2020, 2021, 2022) for month in range(1, 13)]
    save("t.csv", {"shop": "ab" * 36, "day": np.repeat(days, 2), "sold": np.arange(72) // 2 + 0.5})
    assert "dates in day as years" in call(train, "adaline", "t.csv", "-o", "m")
    for day in ("01/07/2023", "2023-07-01"):  # the first is read as in training
        call(run, "m", f"a,{day}", "-o", "out.csv")
        assert float(column("out.csv", "prediction")[0]) == pytest.approx(42.1, abs=0.1)
    Path("new.csv").write_text("shop,day\na,01/07/2023\n")
    call(cli, "run", "m", "--inputs", "new.csv", "-o", "out.csv")
    assert float(rows_of("out.csv")[1][-1]) == pytest.approx(42.1, abs=0.1)
    for day in ("31/02/2023", "45108"):
        assert f"'{day}' is not a date" in call(run, "m", f"a,{day}", status=1)


def test_dates_that_differ_are_an_input_only_if_kept_or_alone(call):
    days = [f"{year}-01-01" for year in range(1990, 2020)]
    save("t.csv", {"day": days, "noise": [0.5, 1.5] * 15, "t": np.arange(30) / 2})
    assert "free text: day" in call(train, "adaline", "t.csv")
    assert figure(call(train, "adaline", "t.csv", "--keep", "day"), "training rows") > 0.99
    call(train, "adaline", "t.csv", "--ignore", "noise", "-o", "m")
    call(run, "m", "Jan 1, 2030", "-o", "out.csv")
    assert float(column("out.csv", "prediction")[0]) == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("mark", ["-", ".", "Unknown", "None"])
def test_a_mark_among_numbers_is_a_gap(mark, call):
    for name, gap in {"marked": mark, "empty": ""}.items():
        table = fields(40)
        table["rain"] = [gap if value == "" else value for value in table["rain"]]
        table["harvest"] = [gap, *table["harvest"][1:]]
        pd.DataFrame(table).to_csv("t.csv", index=False)
        printed = call(train, "adaline", "t.csv", "-o", "m")
        assert (f"took '{mark}' in rain for a gap" in printed) == bool(gap)
        call(run, "m", "t.csv", "-o", f"{name}.csv")
    assert rows_of("marked.csv") == rows_of("empty.csv")


def test_spellings_of_one_word_are_one_word(call):
    table = {
        "home": ["rent", "Rent", "own", "rent.", "own", "OWN"],
        "genes": ["AA", "Aa", "aa"] * 2,
        "letter": "AaB" * 2,
        "pays": ["yes", "Yes", "no", "yes.", "no", "No"],
    }
    save("t.csv", table)
    printed = call(train, "perceptron", "t.csv", "-o", "m")
    assert "took 'Rent' for 'rent'" in printed
    assert "Classes: no (3), yes (3)" in printed
    assert load_model("m").facts["words"] == [["own", "rent"], ["AA", "Aa", "aa"], ["A", "B", "a"]]


def save_levels(others, code):
    values = [*others, code, code]
    save("t.csv", {"a": np.arange(len(values)) / 2, "level": values[::-1], "t": np.cos(values)})


@pytest.mark.parametrize(
    "others, code, is_gap",
    [
        (range(-25, 25), -999, True),
        (range(0, 5000, 100), -9999, True),
        (range(-990, 0, 20), -999, False),
        (range(-25, 25), -30, False),
        (range(950, 998), 999, False),
        (range(1, 50), 0, False),
        ([9, 19, 25, 29] * 5, 99, False),
        (range(5, 30), 99, False),  # prices
        (range(30, 330, 10), 999, False),
        (range(30), -9, False),  # temperatures
        (range(-10, 20), -100, False),  # changes in per cent
        (range(0, 5000, 100), -200, False),  # balances
    ],
)
def test_only_a_number_that_is_surely_a_code_becomes_a_gap(others, code, is_gap, call):
    save_levels(others, code)
    assert (f"as missing values: {code} in level" in call(train, "adaline", "t.csv")) == is_gap


@pytest.mark.parametrize("others, code", [(range(50), -200), (range(50), 999), (range(1, 6), 99)])
def test_a_far_number_that_may_be_a_code_is_for_the_user_to_judge(others, code, call):
    save_levels(others, code)
    refusal = call(train, "adaline", "t.csv", status=1)
    assert f"--gap-code {code}. If it is a true value, add --keep 2" in refusal
    assert "missing" not in call(train, "adaline", "t.csv", "--keep", "2")
    assert f"values: {code} in level" in call(train, "adaline", "t.csv", "--gap-code", str(code))


def test_a_far_negative_that_three_columns_share_is_a_code(call):
    columns = {f"x{scale}": [*(scale * np.arange(30)), -200, -200] for scale in (1, 10, 100)}
    save("t.csv", columns | {"t": np.cos(np.arange(32))})
    assert "-200 in x1, -200 in x10, -200 in x100" in call(train, "adaline", "t.csv")


@pytest.mark.parametrize("unit", ["", " mm"])
def test_a_code_for_a_gap_is_learned_and_answered_as_an_empty_cell_is(unit, call):
    rows = [f"{i}{unit},{i / 4}" for i in range(40)]
    rows += [f"GAP{unit},5", f"GAP{unit},4", f"7{unit},GAP"]
    text = "\n".join(["level,flow", *rows])
    Path("coded.csv").write_text(text.replace("GAP", "-999"))
    Path("empty.csv").write_text(text.replace(f"GAP{unit}", "").replace("GAP", ""))
    scores = []
    for name in ("coded", "empty"):
        call(train, "adaline", f"{name}.csv", "-o", name)
        printed = call(run, name, f"{name}.csv", "-o", f"{name}.out")
        scores.append(figure(printed, "Score on the rows that it was trained on"))
    assert Path("coded.out").read_text() == Path("empty.out").read_text()
    assert scores[0] == scores[1] > 0.5
    assert "missing" not in call(train, "adaline", "coded.csv", "--target", "2", "--keep", "1-2")


def test_a_code_that_only_the_target_has_is_for_the_user_to_judge(call):
    save("t.csv", {"stake": np.arange(42) / 2, "gain": [*range(40), 999, 999]})
    assert "--target 2 --keep 2" in call(train, "adaline", "t.csv", status=1)
    assert "42 rows" in call(train, "adaline", "t.csv", "--target", "2", "--keep", "2")


def test_postcodes_are_words(call):
    save("t.csv", {"zip": ["02134", "10001", "94110"] * 10, "rent": [1.5, 9.5, 2.5] * 10})
    assert figure(call(train, "adaline", "t.csv", "-o", "m"), "training rows") > 0.99
    assert "9.5" in call(run, "m", "10001")


def test_rows_that_take_turns_are_all_sampled(call):
    save("t.csv", {"a": [1, 2, 1, 2, 3, 2] * 400, "t": np.arange(2400) % 7 / 2})
    call(train, "adaline", "t.csv", "--epochs", "1", "-o", "m")
    assert load_model("m").arrays["usual"] == [2]
