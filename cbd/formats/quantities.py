"""Columns of numbers as a spreadsheet shows them, such as "$3,750", "45%" and "39.1 mm"."""

import re
from collections.abc import Collection

from cbd.formats.dialect import MISSING, NUMERAL

SYMBOL = (
    r"[pnuµμmcdhkMG]?(m|g|s|A|V|W|Wh|N|Nm|J|Pa|Hz|K|l|L|Ω|[oO]hm|bar|mol|rad|B)|°[CF]?|%|deg ?[CF]?"
    r"|C|F|h|hr|min|sec|rpm|ppm|ppb|psi|mph|mmHg|bpm|kcal|ft|in|lbs?|oz|[$€£]|USD|EUR|units?|count"
    r"|(second|minute|hour|day|week|month|year|degree|percent|met(er|re)|gram|volt)s?"
)
# The next three match m^2, then kg/m^2 or (anything), and then -$1,200 or 39.1 mm.
POWER = rf"({SYMBOL})(\^?-?\d|[²³])?"
UNIT = re.compile(rf"\(.*\)|\[.*\]|-|(1/)?{POWER}([/*·. ]{POWER}){{0,3}}")
QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£]?) ?(?P<number>-?[\d.,]*\d)\s?(?P<after>[^-\d.,(\[].{0,15})?"
)


def common_unit(cells: Collection[str]) -> str:
    """The unit that every cell has, apart from missing ones. It is "" if there is none."""
    units = set()
    for cell in cells:
        if cell in MISSING:
            continue
        parts = QUANTITY.fullmatch(cell)
        if not (parts and NUMERAL.fullmatch(parts["sign"] + parts["number"])):
            return ""
        units.add(parts["before"] + (parts["after"] or ""))
    unit = units.pop() if len(units) == 1 else ""
    return unit if UNIT.fullmatch(unit) else ""


def without_unit(cell: str, unit: str) -> str:
    """The bare number. 45% is 0.45, as it is in a workbook."""
    if cell in MISSING:
        return cell
    number = "".join(cell.replace(unit, "").split())
    return number + "e-2" if unit == "%" else number


def has_thousands(cells: Collection[str], mark: str) -> bool:
    """Whether the mark occurs in a column of numbers, and always before three digits."""
    grouped = re.compile(rf"[-+\u2212]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^{mark}\d]\d+)?")
    is_numbers = all(cell in MISSING or NUMERAL.fullmatch(cell) for cell in cells)
    marked = [cell for cell in cells if mark in cell] if is_numbers else []
    return bool(marked) and all(map(grouped.fullmatch, marked))
