"""The table that DATA stands for: a file, or one row that was typed."""

import os
import re
from argparse import Namespace
from collections.abc import Sequence

from cbd import DataError
from cbd.formats.dates import is_date
from cbd.formats.dialect import NUMERAL
from cbd.formats.tables import Table, parse_table, read_table, some
from cbd.models.scripts.options import ADVICE

FILE_NAME = re.compile(r".*\.[a-zA-Z]{2,4}")


def read(options: Namespace, first_words: Sequence[str] = ()) -> Table:
    """Read DATA. A typed row may begin with one of `first_words`, its first column's vocabulary."""
    if not os.path.exists(options.data[0]):  # noqa: PTH110
        text = " ".join(options.data).strip("[]() ")
        if text in first_words or is_date(text):  # one cell, which may hold blanks
            return typed_row('"' + text.replace('"', '""') + '"')
        if looks_like_row(text, first_words):
            return typed_row(text)
    if len(options.data) > 1:
        raise DataError(f"this network takes one table, not {some(options.data)}.")
    return read_table(options.data[0], options.header, advice=ADVICE)


def looks_like_row(text: str, first_words: Sequence[str]) -> bool:
    """Whether the text is a row of cells, and not the name of a file that is missing."""
    first = re.split(r"[,;\s]", text)[0]
    if first == "?" or NUMERAL.fullmatch(first) or first in first_words:
        return True
    return "," in text and not FILE_NAME.fullmatch(text)


def typed_row(text: str) -> Table:
    return parse_table("the typed row", [text], header=False, advice=ADVICE)
