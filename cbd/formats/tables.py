"""Tables of data, read as people save them and written as CSV.

A table is read in these steps, each in a module of its own:

1. `sources` turns the file into lines of text.
2. `dialect` finds the separator, and splits the first rows into cells.
3. `layout` tells the header and the data from titles, units and footnotes.
4. `bulk` reads the data quickly if it is regular. Otherwise `dialect` splits every row.
5. `notation` finds the units, the decimal mark and the thousands separators.
6. `summaries` drops the rows of totals.

The result is a `Table`, which is defined in `columns`.
"""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from numbers import Integral, Real

import numpy as np

from cbd.core.errors import DataError
from cbd.formats import dialect
from cbd.formats.atomic import replacing
from cbd.formats.bulk import read_in_bulk
from cbd.formats.cells import Cells, packed
from cbd.formats.columns import IN_PYTHON, Advice, Place, Table
from cbd.formats.dialect import NUMERAL, Row, quote, some
from cbd.formats.layout import Layout, Top, counts_up, may_be_numbered_header
from cbd.formats.lines import Lines
from cbd.formats.notation import settle_notation
from cbd.formats.sources import Source, read_source
from cbd.formats.summaries import without_summaries

__all__ = [
    "Advice",
    "Place",
    "Table",
    "parse_table",
    "read_table",
    "some",
    "spell",
    "table_of",
    "write_table",
]


def read_table(
    path: str | os.PathLike[str], header: bool | None = None, *, advice: Advice = IN_PYTHON
) -> Table:
    """Read a table.

    Parameters
    ----------
    path
        A text file with tabs, semicolons, bars, commas or blanks between its cells, which may be
        packed as .gz; a .lrn file; or a workbook. "book.xlsx#Test" names a sheet.
    header
        Whether a row names the columns. By default the first rows decide.
    advice
        For a program with options of its own: those that errors and notes should suggest.

    Returns
    -------
    Table
        Its `names` are the header, `numbers` and `labels` give its columns, and its `notes` say
        what was skipped or assumed.
    """
    path = os.fspath(path)
    return table_of(path, read_source(path), header, advice)


def table_of(path: str, source: Source, header: bool | None, advice: Advice) -> Table:
    """The table in a file that has been read."""
    table = parse_table(path, source.lines, header, advice=advice, separator=source.separator)
    table.notes[:0] = source.notes
    return table


def parse_table(
    path: str,
    text: Sequence[str],
    header: bool | None = None,
    *,
    advice: Advice = IN_PYTHON,
    separator: str | None = None,
) -> Table:
    """The table in the lines of a file."""
    text = Lines.of(text)
    separator = separator or dialect.find_separator(text)
    if separator == "\t":
        text = dialect.without_aligning_tabs(text)
    comments: list[int] = []
    sample = list(islice(dialect.split_rows(path, text, separator, comments), dialect.SAMPLE))
    if not sample:
        raise DataError(f"{path} {'has only comments' if comments else 'is empty'}.", file=path)
    layout = Layout(text, sample, separator)
    top = layout.split_top(header, comments)
    if not top.data:
        raise DataError(f"{path} has no rows of data.", file=path)
    if header is None and not top.heading:
        _require_no_doubt(path, layout, top, advice)

    first = top.data[0].line
    last, footnotes = layout.find_end(first)
    body, lines = _read_body(path, layout, top.data, last)
    table = Table(path, None, body, lines, [], advice=advice)
    _note_header(table, layout, top, header)
    _note_prose(table, top, footnotes)
    _note_fillers(table, layout, top)
    _name_columns(table, top.heading)
    settle_notation(table, separator)
    return without_summaries(table)


def _require_no_doubt(path: str, layout: Layout, top: Top, advice: Advice) -> None:
    """Refuse a table in which no header was found, if its first line could well be one."""
    if top.titles and layout.may_be_one_column():
        raise DataError(
            f"{path} may have a title over two columns, or one column with decimal commas.",
            remedy=f"Give {advice.no_header} for the first, or save it with decimal points.",
            file=path,
        )
    if may_be_numbered_header(top.data):
        line = top.data[0].line
        raise DataError(
            f"{path}, line {line} may be a header: its numbers count up, unlike those below.",
            remedy=f"Give {advice.header} if it is, or {advice.no_header} if it is data.",
            file=path,
            row=line,
        )


def _read_body(path: str, layout: Layout, top: list[Row], last: int) -> tuple[Cells, Sequence[int]]:
    """The cells from the first row of data to line `last`, and the line of each row."""
    first = top[0].line
    lines = Lines.of(layout.text)[first - 1 : last]
    top = [row for row in top if row.line <= last]
    separator = layout.separator
    if body := read_in_bulk(lines, separator, top, layout.width):
        return body, range(first, last + 1)

    # Empty lines and comments among the rows may be all that was in the way.
    is_row = np.fromiter((not dialect.is_filler(line, separator) for line in lines), bool)
    if not is_row.all() and (body := read_in_bulk(lines[is_row], separator, top, layout.width)):
        return body, (first + np.flatnonzero(is_row)).tolist()

    padded = chain(repeat("", first - 1), lines)  # so that the lines keep their numbers
    rows = dialect.split_rows(path, padded, separator, comments=[])
    return _read_as_text(path, rows, layout.width)


def _note_header(table: Table, layout: Layout, top: Top, header: bool | None) -> None:
    """Say where the choice between a header and none was a close one."""
    path = table.path
    advice = table.advice
    if top.heading and not header:
        line, names = top.heading
        is_comment = top.heading not in layout.rows
        if is_comment or not layout.numeric or layout.count_names(names) < 2:
            table.notes.append(f"{path}: took line {line} as the header; see {advice.no_header}.")
    elif header is None and counts_up(top.data[0].cells):
        line = top.data[0].line
        table.notes.append(f"{path}: took line {line} as data; if it is not, give {advice.header}.")


def _note_prose(table: Table, top: Top, footnotes: list[Row]) -> None:
    """Account for the titles, the row of units and the footnotes."""
    parts = [(row, "a title") for row in top.titles]
    if top.units:
        parts.append((top.units, "units"))
    parts += [(row, "a footnote") for row in footnotes]
    for (line, cells), part in parts:
        words = quote(" ".join(filter(None, cells)))
        table.notes.append(f"{table.path}: skipped line {line} as {part}: {words}.")


def _note_fillers(table: Table, layout: Layout, top: Top) -> None:
    """Account for the comments, and for the empty rows among the data."""
    lines = table.lines
    separator = layout.separator
    is_unread = np.ones(len(layout.text) + 1, dtype=bool)  # by line number, so from 1
    is_unread[0] = False
    if top.heading:
        is_unread[top.heading.line] = False
    is_unread[slice(lines.start, lines.stop) if isinstance(lines, range) else lines] = False

    comments = []
    empty = []
    for number in np.flatnonzero(is_unread).tolist():
        text = layout.text[number - 1]
        if text.strip(separator + ' \t"'):
            if dialect.is_comment(text, separator):
                comments.append(number)
        elif lines[0] < number < lines[-1]:
            empty.append(number)
            if separator != " " and text.count(separator) == layout.width - 1:
                table.empty_rows.append(number)
    if comments:
        table.notes.append(f"{table.path}: skipped lines as comments: {some(comments)}.")
    if empty:
        table.notes.append(f"{table.path}: skipped empty rows: {some(empty)}.")


def _read_as_text(path: str, rows: Iterable[Row], width: int) -> tuple[Cells, list[int]]:
    """The slow way, which reads any rows: their cells as text, and the line of each row."""
    lines = []

    def checked() -> Iterator[list[str]]:
        for line, cells in rows:
            if len(cells) < width or any(cells[width:]):
                raise DataError(
                    f"{path}, line {line} has {_cells(len(cells))} where other rows have {width}.",
                    remedy="Correct or delete it; write ? for a missing value.",
                    file=path,
                    row=line,
                )
            lines.append(line)
            yield cells[:width]

    cells = packed(chain.from_iterable(checked()))
    return Cells(list(cells.reshape(-1, width).T)), lines


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count} cells"


def _name_columns(table: Table, heading: Row | None) -> None:
    """Apply the header, and drop the columns that have neither name nor values.

    With no header a column is known by its place, so only those at the right can go.
    """
    names = heading.cells if heading else []
    named = {i for i, name in enumerate(names) if name}
    used = [i for i in range(table.width) if i in named or not table.body.is_empty(i)]
    width = used[-1] + 1
    last_named = max(named, default=0)
    if heading and (last_named >= width or len(names) < width):
        raise DataError(
            f"{table.path}, line {heading.line}: the header has {last_named + 1} names, "
            f"but the rows have {width} cells.",
            remedy="Give each column one name.",
            file=table.path,
            row=heading.line,
        )
    if width < table.width:
        table.notes.append(f"{table.path}: skipped the empty columns after column {width}.")
    if heading and len(used) < width:
        gone = sorted(i + 1 for i in set(range(width)).difference(used))
        table.notes.append(
            f"{table.path}: skipped, and did not count, empty columns: {some(gone)}."
        )
    keep = used if heading else list(range(width))
    if len(keep) < table.width:
        table.body = table.body.columns(keep)
    if heading:
        table.names = [names[i] for i in keep]


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write a CSV file. If that fails, any file of this name stays as it was.

    Parameters
    ----------
    path
        The file to write.
    header
        The columns' names.
    rows
        The cells of each row, which may be numbers or text.
    """
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "replace", newline="", write_through=True)
        try:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerows(map(spell, row) for row in chain([header], rows))
        finally:
            text.detach()  # `replacing` closes the stream


def spell(value: object) -> str:
    """A value as a cell of CSV. A number is exact, and a whole one has no ".0"."""
    if isinstance(value, float):  # first, since the tests for any kind of number are slow
        return repr(float(value) + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0
    if isinstance(value, str):
        return _as_text(str(value))
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    return spell(float(value) if isinstance(value, Real) else str(value))


def _as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMERAL.fullmatch(text)
    return "'" + text if formula else text
