"""Columns of dates, which a network reads as years: 2024-07-02 is 2024.5."""

import re
from collections.abc import Collection
from datetime import MAXYEAR, datetime, timedelta

from cbd.formats.dialect import MISSING, NUMERAL, quote
from cbd.formats.tables import Table

# The orders of a date's parts, in strptime's terms. Any marks may stand between the parts.
FORMS = [
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y",
    "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y",
    "%Y %m", "%b %Y", "%B %Y",
]  # fmt: skip
TIME_OF_DAY = re.compile(
    r"[T ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AP]M)?(?:Z|UTC|[-+]\d\d:?\d\d)?$", re.IGNORECASE
)


def moment_of(cell: str, form: str) -> datetime:
    """A cell's date and time. It raises ValueError if the cell is not a date in this form."""
    day = TIME_OF_DAY.sub("", cell)
    return datetime.strptime(re.sub(r"[-/., ]+", " ", day), form) + time_of_day(cell)


def year_of(cell: str, form: str) -> float:
    """A date as its year and a fraction."""
    moment = moment_of(cell, form)
    start = datetime(moment.year, 1, 1)
    days = datetime(moment.year, 12, 31).timetuple().tm_yday
    return moment.year + (moment - start) / timedelta(days)


def time_of_day(cell: str) -> timedelta:
    """The time since midnight, as the clock showed it. A time zone is ignored."""
    time = TIME_OF_DAY.search(cell)
    if not time:
        return timedelta()
    hours = int(time[1])
    if time[4]:
        hours = hours % 12 + (12 if time[4].upper() == "PM" else 0)
    return timedelta(hours=hours, minutes=int(time[2]), seconds=float(time[3] or 0))


def years_in(cells: Collection[str], form: str) -> dict[str, float] | None:
    """Each cell's year, if all are dates in this form."""
    try:
        return {cell: year_of(cell, form) for cell in cells if cell not in MISSING}
    except (ValueError, OverflowError):
        return None


def is_date(text: str) -> bool:
    """Whether the text is one date, and not a row of numbers such as 1,2,10."""
    is_row = all(map(NUMERAL.fullmatch, re.split("[, ]+", text)))
    return not is_row and any(years_in([text], form) for form in FORMS)


def form_of(cells: Collection[str]) -> str:
    """The form of these dates. It is "" if they have none, or if day and month could be swapped."""
    readings = {form: years for form in FORMS if (years := years_in(cells, form))}
    form = next(iter(readings), "")
    if all(years == readings[form] for years in readings.values()):
        return form
    return next((form for form in readings if is_monthly(readings[form], form)), "")


def is_monthly(cells: Collection[str], form: str) -> bool:
    """Whether the dates are firsts of months in several years. In one, they may be January's."""
    moments = [moment_of(cell, form) for cell in cells]
    return {moment.day for moment in moments} == {1} and len({m.year for m in moments}) > 1


def form_of_dates(table: Table, column: int) -> str:
    """The form of a column's dates, or "" if it does not clearly hold dates."""
    return "" if table.is_numeric(column) else form_of(set(table.body.column(column).tolist()))


def read_dates(table: Table, column: int, usual: str) -> None:
    """Read a column's dates as years. They are in the `usual` form, or in another clear one."""
    if table.is_numeric(column) and not (table.values(column) > MAXYEAR).any():
        return  # they are years already, and not a spreadsheet's numbers for days
    typed = table.body.column(column).tolist()
    cells = set(typed)
    years = years_in(cells, usual) or years_in(cells, form_of(cells))
    if years is None:
        row = next(row for row, cell in enumerate(typed) if years_in([cell], usual) is None)
        place = table.locate(row, column)
        raise place.error(
            f"{place}: {quote(typed[row])} is not a date in the form of those in training.",
            "Write all the column's dates as in training, or as 2024-01-31.",
        )
    table.bare[column] = {cell: str(years.get(cell, "")) for cell in cells}
