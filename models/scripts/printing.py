"""Notes and tables on the terminal."""

from typing import Any

Column = tuple[str, Any]  # its name, and a value for each row
MOST_LINES = 200


def say_notes(notes: list[str]) -> None:
    for note in notes:
        print("Note:", note)


def spelled(value: object, digits: int) -> str:
    return f"{value + 0.0:.{digits}g}" if isinstance(value, float) else str(value)  # no -0


def aligned(table: list[Column], digits: int = 6) -> str:
    """Named columns side by side."""
    cells = []
    for name, values in table:
        cells.append([name, *(spelled(value, digits) for value in values[:MOST_LINES])])
    widths = [max(map(len, column)) for column in cells]
    lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True))
    return "\n".join(lines)


def show(table: list[Column]) -> None:
    print("", aligned(table), "", sep="\n")
    if (more := len(table[0][1]) - MOST_LINES) > 0:
        print(f"There are {more:,} more. To keep them all, add -o OUT.csv.")
