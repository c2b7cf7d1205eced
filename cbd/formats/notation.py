"""How a table writes its numbers, judged from all of its cells."""

from functools import cache, partial
from itertools import chain

from cbd.formats import dialect
from cbd.formats.columns import Table
from cbd.formats.dialect import AMBIGUOUS
from cbd.formats.quantities import common_unit, has_thousands, without_unit


def settle_notation(table: Table, separator: str) -> None:
    """Find the table's units, decimal mark and thousands separators, and note each."""
    _find_units(table)
    _find_decimal_mark(table, separator)
    if len(table.body.text) and table.decimal_comma != (table.body.decimal_mark == ","):
        table.body = table.body.as_words()  # as the numbers were read with the wrong mark
    _find_thousands(table)


def _find_units(table: Table) -> None:
    """Read a column as numbers if the same unit stands beside each."""
    for column, words in enumerate(table.body.words):
        if words is None or not common_unit(words[: dialect.SAMPLE]):
            continue
        cells = set(table.body.spellings(column))
        if unit := common_unit(cells):
            table.bare[column] = {cell: without_unit(cell, unit) for cell in cells}
            how = "as fractions of 1" if unit == "%" else f"without their unit, {unit}"
            table.notes.append(f"{table.path}: read the numbers in {table.title(column)} {how}.")


def _find_thousands(table: Table) -> None:
    """Where the table shows which mark is its decimal mark, the other may set off thousands."""
    decimal, other = ",." if table.decimal_comma else ".,"
    is_proven = cache(partial(_is_decimal_mark, table))
    for column in range(table.width):
        if table.is_plain(column):
            continue
        cells = table.body.spellings(column)
        if other not in "".join(cells):
            continue
        typed = set(cells)
        bare = table.bare.get(column) or {cell: cell for cell in typed}
        if not has_thousands(bare.values(), other):
            continue
        is_repeated = any(cell.count(other) > 1 for cell in bare.values())  # as in 1,000,000
        if is_repeated or (is_proven(decimal) and not is_proven(other)):
            table.bare[column] = {cell: bare[cell].replace(other, "") for cell in typed}
            cell = min(cell for cell in bare.values() if other in cell)
            table.notes.append(
                f"{table.path}: read {cell} in {table.title(column)} as {cell.replace(other, '')}."
            )


def _is_decimal_mark(table: Table, mark: str) -> bool:
    """Whether some cell shows that it is. One in the first rows usually does."""
    top = table.body.rows(slice(dialect.SAMPLE))
    bare = (cell for cells in table.bare.values() for cell in cells.values() if mark in cell)
    cells = chain(top.containing(mark), bare, table.body.containing(mark))
    return any(dialect.proves_decimal_mark(mark, cell) for cell in cells)


def _find_decimal_mark(table: Table, separator: str) -> None:
    """Take commas as decimal marks if some cell shows that they are, and none that points are."""
    commas = _is_decimal_mark(table, ",")
    if not (commas or separator == ";") or _is_decimal_mark(table, "."):
        return
    top = table.body.rows(slice(dialect.SAMPLE))
    if commas:
        table.decimal_comma = True
        cell = next(filter(AMBIGUOUS.fullmatch, top.containing(",")), "")
        example = f", so {cell} is {dialect.to_number(cell, True)}" if cell else ""
        table.notes.append(f"{table.path}: read commas in numbers as decimal marks{example}.")
    elif cell := next(filter(AMBIGUOUS.fullmatch, table.body.containing(".")), ""):
        # Where semicolons separate cells, points often separate thousands.
        table.notes.append(f"{table.path}: read the point in {cell} as a decimal mark.")
