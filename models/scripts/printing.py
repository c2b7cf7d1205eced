"""Notes and tables on the terminal."""

from typing import Any

MOST_LINES = 200


def say_notes(notes: list[str]) -> None:
    for note in notes:
        print("Note:", note)


def show(table: list[tuple[str, Any]]) -> None:
    """Print named columns side by side."""
    cells = [
        [name, *(f"{v:.6g}" if isinstance(v, float) else str(v) for v in values[:MOST_LINES])]
        for name, values in table
    ]
    widths = [max(map(len, column)) for column in cells]
    lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True))
    print("", *lines, "", sep="\n")
    if (more := len(table[0][1]) - MOST_LINES) > 0:
        print(f"There are {more:,} more. To keep them all, add -o OUT.csv.")
