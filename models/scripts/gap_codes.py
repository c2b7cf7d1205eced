"""Numbers such as -999, which many tables write where a measurement is missing.

A price may well be 99, and a temperature -9. So a number becomes a gap only if the table leaves no
doubt, or if the user says so.
"""

from dataclasses import dataclass

import numpy as np

from cbd import Array, DataError
from cbd.formats.tables import Table, some
from cbd.formats.vocabularies import read_gap_code
from cbd.models.scripts.kinds import FEW

SURE_CODES = (-999, -9999, -99999)
OTHER_CODES = (-200, -99, -9, 99, 999, 9999, 99999)
FEWEST_VALUES = 5  # different ones in a column, for one of them to lie far from the others


@dataclass
class Suspect:
    """The lowest or the highest value of a column, which is also a common code."""

    column: int
    value: float
    repeats: bool
    is_far: bool  # from the other values, by several times their range


def read_gap_codes(
    table: Table, inputs: list[int], targets: list[int], given: list[float]
) -> dict[int, float]:
    """Make gaps of the codes in these columns of numbers, and return each column's code.

    A `given` code counts wherever it stands. A column has only one: that furthest from 0.
    """
    codes = {}
    suspects = []
    for column in inputs + targets:
        values = table.values(column)
        if present := [code for code in given if code in values]:
            codes[column] = max(present, key=abs)
        else:
            suspects += suspects_in(column, values)

    # Once a number is known to be a code, it need not repeat in another column.
    sure = {code for code in SURE_CODES + OTHER_CODES if is_proven(code, suspects)}
    for suspect in suspects:
        if suspect.value in sure:
            codes[suspect.column] = suspect.value
        elif suspect.repeats and suspect.is_far:
            raise doubtful(table, suspect, is_target=suspect.column in targets)
        elif suspect.repeats:
            table.notes.append(
                f"took {suspect.value:g} in {table.title(suspect.column)} as a true value. "
                f"If it marks a gap, add --gap-code {suspect.value:g}."
            )

    for column, code in codes.items():
        read_gap_code(table, column, code)
    if codes:
        listed = some([f"{code:g} in {table.title(column)}" for column, code in codes.items()])
        first = next(iter(codes))
        table.notes.append(
            f"took as missing values: {listed}. To keep one as a number, add --keep {first + 1}."
        )
    return codes


def suspects_in(column: int, values: Array) -> list[Suspect]:
    """The column's ends, if they are common codes and stand apart from its other values."""
    codes = SURE_CODES + OTHER_CODES
    values = values[np.isfinite(values)]
    if not len(values) or not (values.min() in codes or values.max() in codes):
        return []  # with no need to sort the column
    different, counts = np.unique(values, return_counts=True)
    if len(different) < FEWEST_VALUES:
        return []
    times_further = 3 if len(different) > FEW else 10  # few values say less about their range
    suspects = []
    for end, others in [(0, different[1:]), (-1, different[:-1])]:
        value = float(different[end])
        is_far = abs(value - others[end]) > times_further * np.ptp(others)
        is_only_negative = value < 0 <= others[0]
        if value in codes and (is_far or is_only_negative):
            suspects.append(Suspect(column, value, counts[end] > 1, is_far))
    return suspects


def is_proven(code: float, suspects: list[Suspect]) -> bool:
    """Whether a number is surely a code. Several columns hardly share a true, far negative."""
    repeated = [suspect for suspect in suspects if suspect.value == code and suspect.repeats]
    if code in SURE_CODES:
        return bool(repeated)
    return code < 0 and len(repeated) >= 3 and any(suspect.is_far for suspect in repeated)


def doubtful(table: Table, suspect: Suspect, is_target: bool) -> DataError:
    """A wrong guess would lose true values or spoil every answer, so the user must decide."""
    code = suspect.value
    row = int(np.argmax(table.values(suspect.column) == code))
    place = table.locate(row, suspect.column)
    number = suspect.column + 1
    keep = f"--target {number} --keep {number}" if is_target else f"--keep {number}"
    return place.error(
        f"{place}: {code:g} repeats far outside the column's other values, so it may mark a gap.",
        f"If it does, add --gap-code {code:g}. If it is a true value, add {keep}.",
    )
