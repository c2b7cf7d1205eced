"""Rows of totals and means under a table, which are not data."""

import numpy as np
from numpy.typing import NDArray

from cbd.core.errors import DataError
from cbd.formats.columns import Table
from cbd.formats.dialect import quote

TOTALS = ("total", "totals", "grand total", "sum")
MEANS = ("mean", "average")
MOST_ROWS = 8  # how many of the last rows are searched


def without_summaries(table: Table) -> Table:
    """Skip the last rows if they are labelled as sums or means, and hold those of the rest.

    A row that is only partly like that is an error, since it may be either data or a summary.
    """
    start = max(1, len(table) - MOST_ROWS)
    labels = table.body.column(0, slice(start, None)).tolist()
    kinds = {row: kind for row, label in enumerate(labels, start) if (kind := _kind(label))}
    if not kinds:
        return table
    end = min(kinds)
    data = table.rows(np.arange(len(table)) < end)
    label = labels[end - start]
    if labels.count(label) > 1 or label in data.body.column(0).tolist():
        return table  # a word that recurs is a class

    values = np.column_stack([table.values(column) for column in range(table.width)])
    agreement = _agreement(values[end], values[:end], kinds[end])
    if agreement < 1:
        # Any of the labels may be a name or a class, but a last "Total" needs less evidence.
        is_last_total = "total" in label.lower() and len(table) - 1 in kinds
        may_be_sums = agreement > 0 or _is_larger(values[end], values[:end])
        if agreement >= 0.5 or (is_last_total and may_be_sums):
            raise _doubt(table, end, kinds[end], "Some of its numbers do not fit the rows above.")
        line = table.lines[end]
        table.notes.append(f"{table.path}: took line {line} as data, as it holds no {kinds[end]}.")
        return table
    if end < 3 and not data.is_numeric(0):
        raise _doubt(table, end, kinds[end], "So few rows could add up by chance.")
    for row in range(end, len(table)):
        if row not in kinds or _agreement(values[row], values[:end], kinds[row]) < 1:
            raise _doubt(table, end, kinds[end], "Other rows follow it.")
        data.notes.append(
            f"{table.path}: skipped line {table.lines[row]} as a row of {kinds[row]}."
        )
    return data


def _kind(label: str) -> str:
    """What a row with this label would hold: "totals", "means", or "" for data."""
    word = label.lower().rstrip(":")
    if word in TOTALS:
        return "totals"
    return "means" if word in MEANS else ""


def _agreement(row: NDArray[np.float64], above: NDArray[np.float64], kind: str) -> float:
    """The fraction of a row's numbers that are the sums or the means of the rows above."""
    given = np.isfinite(row)
    if not given.any():
        return 0
    with np.errstate(all="ignore"):
        sums = np.nansum(above[:, given], axis=0)
        means = sums / np.sum(~np.isnan(above[:, given]), axis=0)
        fits = _is_rounded(row[given], means)
        if kind == "totals":  # such a row often has a mean where a sum makes no sense
            fits |= _is_rounded(row[given], sums)
    return float(fits.mean())


def _is_larger(row: NDArray[np.float64], above: NDArray[np.float64]) -> bool:
    """Whether some number is far larger than any above it, as a sum that is out of date is."""
    largest = np.max(abs(above), axis=0, where=np.isfinite(above), initial=0)
    return bool((np.isfinite(row) & (abs(row) / 1.5 > largest)).any())


def _is_rounded(shown: NDArray[np.float64], exact: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which numbers are within 1% of the exact ones, or equal them to one or two decimals."""
    fits = np.isclose(shown, exact, rtol=0.01)
    for decimals in (1, 2):
        fits |= shown == exact.round(decimals)
    return fits


def _doubt(table: Table, row: int, kind: str, reason: str) -> DataError:
    line = table.lines[row]
    label = quote(table.body.column(0, [row])[0])
    return DataError(
        f"{table.path}, line {line} may be a row of {kind}, or data named {label}. {reason}",
        remedy="Delete the summary, or give this row another name.",
        file=table.path,
        row=line,
    )
