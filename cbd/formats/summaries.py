"""Rows of totals and means under a table, which are no data."""

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats.columns import Table
from cbd.formats.dialect import quote

TOTALS = ("total", "totals", "sum", "grand total")
MEANS = ("mean", "average")


def without_summaries(table: Table) -> Table:
    """Skip the last rows if they are labelled as sums or means, and hold those of the rest."""
    end = len(table)
    labels: list[str] = []
    while end > max(1, len(table) - 2):
        label = table.body.column(0, [end - 1])[0]
        if label.lower().rstrip(":") not in TOTALS + MEANS:
            break
        labels.insert(0, label)
        end -= 1
    if not labels:
        return table
    above = table.rows(np.arange(len(table)) < end)
    if set(labels) & set(above.body.column(0).tolist()):  # a word that recurs is a class
        return table

    values = np.column_stack([table.values(column) for column in range(table.width)])
    for row, label in enumerate(labels, end):
        line = table.lines[row]
        is_total = label.lower().rstrip(":") in TOTALS
        kind = "totals" if is_total else "means"
        if not _sums_up(values[row], values[:end], is_total):
            table.notes.append(f"{table.path}: took line {line} as data, as it holds no {kind}.")
            return table
        if end < 3 and not above.is_numeric(0):  # so few rows may add up by chance
            raise DataError(
                f"{table.path}, line {line} may be a row of {kind}, or data named {quote(label)}.",
                remedy="Delete it, or give it another name.",
                file=table.path,
                row=line,
            )
        above.notes.append(f"{table.path}: skipped line {line} as a row of {kind}.")
    return above


def _sums_up(row: NDArray[np.float64], above: NDArray[np.float64], is_total: bool) -> bool:
    """Whether a row's numbers are, but for rounding, the sums or the means of the rows above."""
    given = np.isfinite(row)
    with np.errstate(all="ignore"):
        expected = np.nansum(above[:, given], axis=0)
        if not is_total:
            expected /= np.sum(~np.isnan(above[:, given]), axis=0)
    return bool(given.any() and np.allclose(row[given], expected, rtol=0.01))
