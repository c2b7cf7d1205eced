"""Columns are found by name, and never by a guess between two."""

import pytest

from cbd.core.errors import DataError
from cbd.formats.matching import find_columns, require_columns
from cbd.formats.tables import parse_table


def headed(*names):
    return parse_table("t.csv", [";".join(names), ";".join("1" * len(names))], header=True)


@pytest.mark.parametrize(
    ("header", "names", "columns"),
    [
        (["v", "u"], ["u", "v", "w"], [1, 0, None]),
        (["V", "v"], ["v", "V"], [1, 0]),
        (["v", "w"], ["V", "v"], [None, 0]),
        (["Petal Length", "x [0]"], ["x[0]", "petal_length"], [1, 0]),
        (["cafe\u0301", "b"], ["Café"], [0]),
        (["u (V)", "v [m/s]", "x[0]"], ["v", "u", "x"], [1, 0, None]),
        (["u (V)", "U"], ["u"], [1]),
        (["mass (kg)", "b"], ["mass (g)"], [None]),
        (["", "a", "a", "b"], ["column 1", "b"], [0, 3]),
    ],
)
def test_the_closest_spelling_wins(header, names, columns):
    assert find_columns(headed(*header), names) == columns


@pytest.mark.parametrize(
    ("header", "names"),
    [(["a", "a"], ["a"]), (["A b", "a_b"], ["ab"]), (["a", "b"], ["a", "a"])],
)
def test_a_tie_is_an_error(header, names):
    with pytest.raises(DataError, match="several columns"):
        find_columns(headed(*header), names)


def test_a_column_that_is_needed():
    table = headed("a", "b", "a")
    assert require_columns(table, ["b", "a"], [1, 2], needed_by="the model") == [1, 2]
    with pytest.raises(DataError, match=r"no column 'c', which the model needs\. It has 'a', 'b'"):
        require_columns(table, ["b", "c"], needed_by="the model")
