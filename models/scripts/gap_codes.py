"""Numbers such as -999, which many tables write where a measurement is missing."""

import numpy as np

from cbd import Array, DataError
from cbd.formats.tables import Table, some
from cbd.formats.vocabularies import read_gap_code
from cbd.models.scripts.kinds import FEW

NINES = (99, 999, 9999, 99999)
FEWEST_VALUES = 5  # different ones in a column, for one of them to lie far from the others


def read_gap_codes(table: Table, inputs: list[int], targets: list[int]) -> dict[int, float]:
    """Make gaps of the codes in these columns of numbers, and return each column's code.

    A code looks like one, repeats, and lies far outside the rest of its column. Once a number is
    known to be a code, it need not repeat in another column.
    """
    outliers = {column: far_ends(table.values(column)) for column in inputs + targets}
    in_inputs = repeated_codes([outliers[column] for column in inputs])
    for column in targets:
        if doubtful := repeated_codes([outliers[column]]) - in_inputs:
            raise doubtful_target(table, column, min(doubtful))

    codes = {}
    for column, ends in outliers.items():
        if found := in_inputs.intersection(ends):
            codes[column] = min(found)
            read_gap_code(table, column, codes[column])
    if codes:
        listed = some([f"{code:g} in {table.title(column)}" for column, code in codes.items()])
        first = next(iter(codes))
        table.notes.append(
            f"took as missing values: {listed}. To keep one as a number, add --keep {first + 1}."
        )
    return codes


def far_ends(values: Array) -> dict[float, int]:
    """The lowest and highest values, with their counts, if they look like codes and lie far out."""
    values = values[np.isfinite(values)]
    if not len(values) or not (looks_like_code(values.min()) or looks_like_code(values.max())):
        return {}  # with no need to sort the column
    different, counts = np.unique(values, return_counts=True)
    if len(different) < FEWEST_VALUES:
        return {}
    times_further = 3 if len(different) > FEW else 10  # few values say less about their range
    ends = {}
    for end, neighbour in [(0, 1), (-1, -2)]:
        value = float(different[end])
        is_only_negative = value < 0 <= different[1]
        is_far = is_only_negative or abs(value) > times_further * abs(different[neighbour])
        if is_far and looks_like_code(value):
            ends[value] = int(counts[end])
    return ends


def looks_like_code(value: float) -> bool:
    """Such as 999, -9 or -200."""
    return bool(abs(value) in NINES or value == -9 or (value < 0 and value % 100 == 0))


def repeated_codes(columns: list[dict[float, int]]) -> set[float]:
    return {code for ends in columns for code, count in ends.items() if count > 1}


def doubtful_target(table: Table, column: int, code: float) -> DataError:
    """A wrong guess here would drop rows or spoil every answer, so the user must decide."""
    row = int(np.argmax(table.values(column) == code))
    place = table.locate(row, column)
    return place.error(
        f"{place}: {code:g} repeats far outside the target's other values, so it may mark a gap.",
        "If it does, empty those cells. If it is a true value, add "
        f"--target {column + 1} --keep {column + 1}.",
    )
