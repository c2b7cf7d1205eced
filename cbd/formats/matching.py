"""Finding a table's columns by the names that a diagram or a trained network knows them by."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from cbd.core.errors import DataError
from cbd.formats.dialect import quote
from cbd.formats.tables import Table, some

Spelling = Callable[[str], str]

# As in "speed (m/s)" or "speed [m/s]". The brackets of "x[0]" hold an index, and no unit.
UNIT = re.compile(r"(\([^()]*\)|\[(?![\d, ]*\])[^\[\]]*\])$")


def loosely(name: str) -> str:
    """A name without what people vary: its capitals, blanks, underscores and a leading #."""
    return re.sub(r"^#+(?=.)|[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def find_columns(
    table: Table, names: Sequence[str], among: Iterable[int] | None = None
) -> list[int | None]:
    """Find the column of each name.

    A column with exactly that name comes first. Next comes one that differs in capitals, blanks and
    underscores, and last one that adds a unit, as in "Speed (m/s)". No column serves two names.

    Parameters
    ----------
    table
        The table to search. A column with no name goes by its title, such as "column 3".
    names
        The names to look for.
    among
        The columns to consider. By default, all.

    Returns
    -------
    list
        For each name its column, or None if it has none.

    Raises
    ------
    DataError
        If a name fits several columns equally well, or a column several names.
    """
    free = {i: table.title(i) for i in (range(table.width) if among is None else among)}
    found: list[int | None] = [None] * len(names)
    spellings: list[tuple[Spelling, Spelling]] = [
        (str, str),
        (loosely, loosely),
        (loosely, _without_unit),
    ]
    # Each round compares the names that are left in a looser way.
    for spell_name, spell_title in spellings:
        wanted = {i: spell_name(name) for i, name in enumerate(names) if found[i] is None}
        if not wanted:
            break
        times_wanted = Counter(wanted.values())
        columns = defaultdict(list)
        for column, title in free.items():
            columns[spell_title(title)].append(column)
        for i, key in wanted.items():
            if fits := columns.get(key):
                if len(fits) > 1 or times_wanted[key] > 1:
                    raise _ambiguity(table, names[i], fits)
                found[i] = fits[0]
                del free[fits[0]]
    return found


def require_columns(
    table: Table, names: Sequence[str], among: Iterable[int] | None = None, *, needed_by: str
) -> list[int]:
    """As `find_columns`, but a name with no column is an error, which says who needs it."""
    among = list(range(table.width) if among is None else among)
    found = find_columns(table, names, among)
    absent = [quote(name) for name, column in zip(names, found, strict=True) if column is None]
    if absent:
        raise DataError(
            f"{table.path} has no column {some(absent)}, which {needed_by} needs.",
            remedy=f"It has {some([quote(table.title(column)) for column in among], 20)}.",
            file=table.path,
        )
    return [column for column in found if column is not None]


def _without_unit(title: str) -> str:
    return UNIT.sub("", loosely(title))


def _ambiguity(table: Table, name: str, columns: list[int]) -> DataError:
    if len(columns) > 1:
        numbers = some([column + 1 for column in columns])
        problem = f"{quote(name)} names several columns: {numbers}."
    else:
        problem = f"column {columns[0] + 1} could stand for several columns named {quote(name)}."
    return DataError(
        f"{table.path}: {problem}", remedy="Give each column a name of its own.", file=table.path
    )
