"""How a table writes its numbers: their units, decimal mark and thousands separators.

A cell such as 2,6 proves that the comma is a decimal mark. A cell such as 1,360 proves nothing, so
the table's other cells must decide it. If they do not, using that cell is an error.
"""

import re
from collections.abc import Iterable
from functools import cache, partial
from itertools import chain

import numpy as np

from cbd.formats import dialect
from cbd.formats.columns import Table
from cbd.formats.dialect import AMBIGUOUS, SAMPLE
from cbd.formats.quantities import common_unit, has_thousands, without_unit

HUNDREDS = re.compile(r"[-+\u2212]?[1-9]\d\d")


def settle_notation(table: Table, separator: str) -> None:
    """Find the table's units, decimal mark and thousands separators, and note each."""
    _find_units(table)
    table.decimal_comma = _is_decimal_mark(table, ",") and not _is_decimal_mark(table, ".")
    if table.body.in_bulk and table.decimal_mark != table.body.decimal_mark:
        table.body = table.body.as_words()  # the numbers were read with the wrong mark
    _find_thousands(table)
    _find_ambiguous_columns(table, separator)
    if table.decimal_comma:
        _note_decimal_commas(table)


def _find_units(table: Table) -> None:
    """Read a column as numbers if each of its cells has the same unit."""
    for column, words in enumerate(table.body.words):
        if words is None or not common_unit(words[:SAMPLE]):
            continue
        cells = set(table.body.spellings(column))
        if unit := common_unit(cells):
            table.bare[column] = {cell: without_unit(cell, unit) for cell in cells}
            how = "as fractions of 1" if unit == "%" else f"without their unit, {unit}"
            table.notes.append(f"{table.path}: read the numbers in {table.title(column)} {how}.")


def _is_decimal_mark(table: Table, mark: str) -> bool:
    """Whether some cell proves it. The first rows are searched first, since one usually does."""
    top = table.body.rows(slice(SAMPLE))
    without_units = chain.from_iterable(cells.values() for cells in table.bare.values())
    return _proves(mark, chain(top.containing(mark), without_units, table.body.containing(mark)))


def _proves(mark: str, cells: Iterable[str]) -> bool:
    return any(mark in cell and dialect.proves_decimal_mark(mark, cell) for cell in cells)


def _find_thousands(table: Table) -> None:
    """Once the decimal mark is proven, the other mark may be a thousands separator."""
    other = "." if table.decimal_comma else ","
    is_proven = cache(partial(_is_decimal_mark, table))
    for column in range(table.width):
        if table.is_plain(column):
            continue
        cells = table.body.spellings(column)
        if other not in "".join(cells):
            continue
        bare = table.bare.get(column) or {cell: cell for cell in cells}
        if not has_thousands(bare.values(), other):
            continue
        is_repeated = any(cell.count(other) > 1 for cell in bare.values())  # as in 1,000,000
        if is_repeated or (is_proven(table.decimal_mark) and not is_proven(other)):
            table.bare[column] = {cell: number.replace(other, "") for cell, number in bare.items()}
            example = min(cell for cell in bare.values() if other in cell)[:30]
            table.notes.append(
                f"{table.path}: read {example} in {table.title(column)} "
                f"as {example.replace(other, '')}."
            )


def _find_ambiguous_columns(table: Table, separator: str) -> None:
    """Find the columns in which the decimal mark may really be a thousands separator."""
    mark = table.decimal_mark
    if mark == "." and (separator == "," or _is_decimal_mark(table, ".")):
        return
    if mark == "." and separator == ";":
        # Where semicolons separate cells, points usually separate thousands.
        is_in_doubt = any(map(AMBIGUOUS.fullmatch, table.body.containing(".")))
    else:
        is_in_doubt = _mixes_hundreds_and_thousands(table, mark)
    if is_in_doubt:
        table.body = table.body.as_words()
        columns = range(table.width)
        table.ambiguous = {i for i in columns if has_thousands(table.numerals(i), mark)}


def _mixes_hundreds_and_thousands(table: Table, mark: str) -> bool:
    """Whether some column is like 950, 1,360, 1,402, which is hardly 950, 1.36 and 1.402."""
    top = table.body.rows(slice(SAMPLE)).whole().T.tolist()
    suspects = [i for i, cells in enumerate(top) if _may_mix(table, i, cells, mark)]
    if suspects:
        table.body = table.body.as_words()
    for column in suspects:
        cells = set(table.numerals(column))
        if has_thousands(cells, mark) and _fits_thousands_better(cells, mark):
            return True
    return False


def _fits_thousands_better(cells: set[str], mark: str) -> bool:
    """950 is more like 1360 than like 1.36, but 100 is more like 95.123 than like 95123."""
    hundreds = [int(cell[-3:]) for cell in cells if HUNDREDS.fullmatch(cell)]
    marked = [cell for cell in cells if mark in cell]
    if not hundreds:
        return False
    if any(cell.endswith("0") for cell in marked):
        return True  # what writes 45.12 as 45.120 would write 950 as 950.000
    smallest = min(abs(dialect.to_number(cell, decimal_comma=mark == ",")) for cell in marked)
    return max(hundreds) / smallest > 1000 * smallest / max(hundreds)


def _may_mix(table: Table, column: int, first_cells: list[str], mark: str) -> bool:
    """A quick test that rules out most columns, without cutting out all their text."""
    if _proves(mark, first_cells) or not table.is_numeric(column):
        return False
    sizes = abs(table.values(column))
    whole_parts = np.floor(sizes)
    has_mark = mark in "".join(first_cells) or (sizes > whole_parts).any()
    return bool(has_mark and (sizes[sizes == whole_parts] >= 100).any())


def _note_decimal_commas(table: Table) -> None:
    top = table.body.rows(slice(SAMPLE))
    cell = next(filter(AMBIGUOUS.fullmatch, top.containing(",")), "")
    example = ""
    if cell and not table.ambiguous:
        example = f", so {cell} is {dialect.to_number(cell, decimal_comma=True)}"
    table.notes.append(f"{table.path}: read commas in numbers as decimal marks{example}.")
