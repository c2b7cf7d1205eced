"""The .lrn tables of Databionic ESOM and Somoclu.

Up to four lines that begin with % give the number of rows, the number of columns, each column's
type and each column's name. The rows follow.
"""

from collections.abc import Sequence

from cbd.core.errors import DataError

NOT_DATA = {"0": "unused", "9": "the key"}  # types of column


def lrn_as_table(path: str, lines: Sequence[str], notes: list[str]) -> list[str]:
    """The same lines with only a header and the columns of data, and tabs between the cells."""
    heading = [i for i, line in enumerate(lines) if line.startswith("%")]
    rows = {i: _cells(line) for i, line in enumerate(lines) if line.strip() and line[0] not in "#%"}
    declared = [lines[i][1:].split() for i in heading]
    if declared and declared[0] != [str(len(rows))]:
        notes.append(f"{path} has {len(rows)} rows, which line {heading[0] + 1} does not say.")
    if len(heading) > 3:
        rows = {heading[3]: _cells(lines[heading[3]][1:], len(declared[2]))} | rows

    types = declared[2] if len(declared) > 2 else []
    for column, kind in enumerate(types, 1):
        if kind in NOT_DATA:
            notes.append(f"{path}: skipped column {column}, which is marked as {NOT_DATA[kind]}.")

    table = [""] * len(lines)
    for i, cells in rows.items():
        if types and len(cells) != len(types):
            raise DataError(
                f"{path}, line {i + 1} has {len(cells)} cells, but line {heading[2] + 1} gives "
                f"the types of {len(types)} columns.",
                remedy="Correct or delete it; write NaN for a missing value.",
                file=path,
                row=i + 1,
            )
        if types:
            cells = [cell for cell, kind in zip(cells, types, strict=True) if kind not in NOT_DATA]
        table[i] = "\t".join(cells)
    return table


def _cells(line: str, width: int = 0) -> list[str]:
    """Blanks serve as well as tabs, but names that tabs separate may hold blanks."""
    tabbed = line.strip().split("\t")
    return tabbed if len(tabbed) == width else line.split()
