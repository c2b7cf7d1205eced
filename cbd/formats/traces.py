"""A trace as a file."""

import os

from cbd.formats.tables import write_table
from cbd.run.trace import Trace


def to_csv(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write a column for `time`, and one for each number recorded."""
    table = trace.columns()
    write_table(path, list(table), zip(*table.values(), strict=True))
