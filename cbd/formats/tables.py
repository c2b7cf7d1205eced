"""Tables of data, read as people save them and written as CSV.

`sources` turns a file into `lines`, `dialect` splits them into cells, and `layout` tells the header
and the data from the rest. `bulk` reads plain rows quickly, `cells` holds the data, `notation`
settles how their numbers are written, and `summaries` drops the totals. The result is the `Table`
of `columns`.
"""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from numbers import Integral, Real

import numpy as np

from cbd.core.errors import DataError
from cbd.formats import dialect
from cbd.formats.atomic import replacing
from cbd.formats.bulk import read_in_bulk
from cbd.formats.cells import Cells, packed
from cbd.formats.columns import IN_PYTHON, Advice, Place, Table, some
from cbd.formats.dialect import NUMERAL, Row, quote
from cbd.formats.layout import Layout, Top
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
    if top.titles and not top.heading and header is None and layout.may_be_one_column():
        raise DataError(
            f"{path} may have a title over two columns, or one column with decimal commas.",
            remedy=f"Give {advice.no_header} for the first, or save it with decimal points.",
            file=path,
        )

    first = top.data[0].line
    last, footnotes = layout.find_end(first)
    body, lines = _read_body(path, layout, top.data, last)
    table = Table(path, None, body, lines, [], advice=advice)
    _note_header(table, layout, top, header)
    _note_skipped(table, layout, top, footnotes)
    _name_columns(table, top.heading)
    settle_notation(table, separator)
    return without_summaries(table)


def _read_body(path: str, layout: Layout, top: list[Row], last: int) -> tuple[Cells, Sequence[int]]:
    """The cells from the first row of data to line `last`, and the line of each row."""
    first = top[0].line
    lines = Lines.of(layout.text)[first - 1 : last]
    top = [row for row in top if row.line <= last]
    separator = layout.separator
    if body := read_in_bulk(lines, separator, top, layout.width):
        return body, range(first, last + 1)

    # Empty lines and comments among the rows may be all that was in the way.
    is_row = np.array([not dialect.is_filler(line, separator) for line in lines])
    if not is_row.all() and (body := read_in_bulk(lines[is_row], separator, top, layout.width)):
        return body, (first + np.flatnonzero(is_row)).tolist()

    in_place = chain([""] * (first - 1), lines)
    return _gather(path, dialect.split_rows(path, in_place, separator, []), layout.width)


def _note_header(table: Table, layout: Layout, top: Top, header: bool | None) -> None:
    """Say where the choice between a header and none was a close one."""
    path = table.path
    advice = table.advice
    if top.heading and not header:
        line, names = top.heading
        is_clear = top.heading in layout.rows and layout.numeric and layout.count_names(names) > 1
        if not is_clear:
            table.notes.append(f"{path}: took line {line} as the header; see {advice.no_header}.")
    elif header is None and _counts_up(top.data[0].cells):
        line = top.data[0].line
        table.notes.append(f"{path}: took line {line} as data; if it is not, give {advice.header}.")


def _note_skipped(table: Table, layout: Layout, top: Top, footnotes: list[Row]) -> None:
    """Account for every line that is neither the header nor data."""
    parts = [(row, "a title") for row in top.titles]
    parts += [(top.units, "units")] if top.units else []
    parts += [(row, "a footnote") for row in footnotes]
    for (line, cells), part in parts:
        words = quote(" ".join(filter(None, cells)))
        table.notes.append(f"{table.path}: skipped line {line} as {part}: {words}.")

    unread = np.ones(len(layout.text) + 1, dtype=bool)
    unread[[0, top.heading.line if top.heading else 0]] = False
    lines = table.lines
    unread[slice(lines.start, lines.stop) if isinstance(lines, range) else lines] = False
    comments = []
    empty = []
    for number in np.flatnonzero(unread).tolist():
        text = layout.text[number - 1]
        if text.strip(layout.separator + ' \t"'):
            if dialect.is_comment(text, layout.separator):
                comments.append(number)
        elif table.lines[0] < number < table.lines[-1]:
            empty.append(number)
    if comments:
        table.notes.append(f"{table.path}: skipped lines as comments: {some(comments)}.")
    if empty:
        table.notes.append(f"{table.path}: skipped empty rows: {some(empty)}.")


def _gather(path: str, rows: Iterable[Row], width: int) -> tuple[Cells, list[int]]:
    """Any rows, all as text, and their lines."""
    lines = []

    def checked() -> Iterator[list[str]]:
        for line, cells in rows:
            if len(cells) < width or any(cells[width:]):
                raise DataError(
                    f"{path}, line {line} has {len(cells)} cells where other rows have {width}.",
                    remedy="Correct or delete it; write ? for a missing value.",
                    file=path,
                    row=line,
                )
            lines.append(line)
            yield cells[:width]

    cells = packed(chain.from_iterable(checked()))
    return Cells(list(cells.reshape(-1, width).T)), lines


def _name_columns(table: Table, heading: Row | None) -> None:
    """Apply the header, and drop the columns that have neither name nor values.

    With no header a column is known by its place, so only those at the right can go.
    """
    names = heading.cells if heading else []
    named = {i for i, name in enumerate(names) if name}
    used = [i for i in range(table.width) if i in named or not table.body.is_empty(i)]
    width = used[-1] + 1
    if heading and not max(named, default=0) < width <= len(names):
        raise DataError(
            f"{table.path}, line {heading.line}: the header has {max(named) + 1} names, "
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


def _counts_up(cells: list[str]) -> bool:
    """Whether a row's numbers run 0, 1, 2... or 2020, 2021, 2022..., as a header's may."""
    counts = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(counts) >= max(3, len(cells) - 1) and bool((np.diff(counts) == 1).all())


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write a CSV file, whole or not at all."""
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "replace", newline="", write_through=True)
        try:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerows(map(spell, row) for row in chain([header], rows))
        finally:
            text.detach()  # `replacing` closes the stream


def spell(value: object) -> str:
    if isinstance(value, float):  # first, since the tests for any kind of number are slow
        return repr(float(value) + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0
    if isinstance(value, str):
        return _as_text(str(value))
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    return spell(float(value) if isinstance(value, Real) else str(value))


def _as_text(text: str) -> str:
    """Keep a spreadsheet from taking it for a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMERAL.fullmatch(text)
    return "'" + text if formula else text
