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
    """`first_words` are those that a typed row may begin with."""
    text = " ".join(options.data).strip("[]() ")
    first = re.split(r"[,;\s]", text)[0]
    is_row = first == "?" or NUMERAL.fullmatch(first) or first in first_words
    is_file = os.path.exists(options.data[0])  # noqa: PTH110
    is_one_cell = not is_file and (text in first_words or is_date(text))
    is_row = is_row or is_one_cell or ("," in text and not FILE_NAME.fullmatch(text))
    if is_row and not is_file:
        cell = text.replace('"', '""')
        row = f'"{cell}"' if is_one_cell else text  # a word or a date may hold blanks
        return parse_table("the typed row", [row], header=False, advice=ADVICE)
    if len(options.data) > 1:
        raise DataError(f"this network takes one table, not {some(options.data)}.")
    return read_table(options.data[0], options.header, advice=ADVICE)
