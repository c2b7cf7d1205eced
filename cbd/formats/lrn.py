"""The .lrn tables of Databionic ESOM and Somoclu.

Up to four lines that begin with % give the number of rows, the number of columns, each column's
type and each column's name. The rows follow.
"""

from collections.abc import Iterator, Sequence

from cbd.core.errors import DataError
from cbd.formats.dialect import some

NOT_DATA = {"9": "the key", "0": "unused"}  # types of column


def lrn_as_table(path: str, lines: Sequence[str], notes: list[str]) -> Iterator[str]:
    """The header and the columns of data, with tabs between the cells.

    Every other line becomes an empty one, so that the rows keep their numbers.
    """
    marked = (number for number, line in enumerate(lines, 1) if line.startswith("%"))
    count_line, _, types_line, names_line = (next(marked, None) for _ in range(4))
    if count_line:
        _check_row_count(path, lines, count_line)
    types = lines[types_line - 1][1:].split() if types_line else []
    for kind, meaning in NOT_DATA.items():
        if columns := [column for column, each in enumerate(types, 1) if each == kind]:
            notes.append(f"{path}: skipped column {some(columns)}, which is marked as {meaning}.")

    for number, line in enumerate(lines, 1):
        if number == names_line:
            cells = _names(line[1:], len(types))
        elif _is_row(line):
            cells = line.split()
        else:
            yield ""
            continue
        if types and len(cells) != len(types):
            raise DataError(
                f"{path}, line {number} has {len(cells)} cells, but line {types_line} gives "
                f"the types of {len(types)} columns.",
                remedy="Correct or delete it; write NaN for a missing value.",
                file=path,
                row=number,
            )
        if types:
            cells = [cell for cell, kind in zip(cells, types, strict=True) if kind not in NOT_DATA]
        yield "\t".join(cells)


def _is_row(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "%"))


def _check_row_count(path: str, lines: Sequence[str], count_line: int) -> None:
    """Refuse a file that was cut short. Rows that someone has added do no harm."""
    declared = lines[count_line - 1][1:].strip()
    rows = sum(map(_is_row, lines))
    if declared.isdecimal() and float(declared) > rows:
        raise DataError(
            f"{path} has {rows} rows, but line {count_line} says {declared:.20}.",
            remedy="If no rows were lost, correct that number.",
            file=path,
            row=count_line,
        )


def _names(line: str, width: int) -> list[str]:
    """Blanks serve as well as tabs, but names that tabs separate may hold blanks."""
    tabbed = line.strip().split("\t")
    return tabbed if len(tabbed) == width else line.split()
