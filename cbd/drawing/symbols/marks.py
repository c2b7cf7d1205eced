"""Shapes and text, of which a drawing is made. Lengths are in points, and y runs down."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from math import isclose
from typing import TypeAlias

from cbd.blocks import Array, Shape

Point: TypeAlias = tuple[float, float]

INK = "#1c1c1c"
GREY = "#707070"
RED = "#c8102e"
BLUE = "#0b63b0"
ORANGE = "#e07000"
TERMINAL_FILL = "#eeeeee"
BOX_FILL = "#f3f5f8"
ROLES = {"weight": RED, "backward": BLUE}
FONT = "Helvetica,Arial,sans-serif"
EXACT = 1e-12  # a relative error this small is only floating-point rounding
LONGEST = 40  # characters of a name
MINUS = "\N{MINUS SIGN}"
TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class Mark:
    """Something drawn about the centre (x, y), with Graphviz's attributes for a node."""

    width: float
    height: float
    style: dict[str, str] = field(default_factory=dict)
    x: float = 0
    y: float = 0
    side: int = 0  # text starts at its left edge (1), ends at its right (-1), or is centred

    def at(self, x: float, y: float, across: int = 0, down: int = 0) -> "Mark":
        """Centred on a point, or beside it.

        With across=1 it lies to the right of the point, and with -1 to the left. With down=1 it
        lies below the point, and with -1 above.
        """
        x += across * self.width / 2
        y += down * self.height / 2
        return replace(self, x=x, y=y, side=across or self.side)

    def styled(self, **style: str) -> "Mark":
        return replace(self, style=self.style | style)


def text(words: str, size: float = 11, colour: str = INK, longest: int = LONGEST) -> Mark:
    """One line, shown as it is: Graphviz would read backslashes and entities in it."""
    words = shortened(words, longest)
    # A leading < could start an HTML label.
    label = words.replace("\\", "\\\\").replace("&", "&amp;").replace("<", "&lt;")
    style = {"label": label, "fontsize": f"{size:g}", "fontcolor": colour}
    return Mark(size * sum(map(letter_width, words)), size * 1.2, style)


def shortened(words: str, longest: int) -> str:
    if len(words) > longest:
        words = words[: longest - 1] + "…"
    return printable(words)


def printable(words: str) -> str:
    """With each control character spelled out, as in a Python string."""
    return "".join(ascii(c)[1:-1] if is_control(c) else c for c in words)


def is_control(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cs", "Cn", "Zl", "Zp")


def letter_width(letter: str) -> float:
    """A letter's width in ems. An estimate, so that the layout is the same whatever the fonts."""
    if letter in "mwMW@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in " .,:;'!|()[]fijlrtI":
        return 0.36
    return 0.72 if letter.isupper() else 0.63


def number(value: float, digits: int = 4) -> str:
    """To this many significant digits, but with all of its whole part and at least one decimal.

    Only an exact number loses its last zeros. So 0.99999 is 1.000, and only 1 is 1.
    """
    size = abs(value)
    if size == 0:
        return "0"
    if 1 <= size < 1e7:
        decimals = max(1, digits - len(str(int(size))))
        words = f"{value:.{decimals}f}"
    else:
        words = f"{value:#.{digits}g}"
    if isclose(float(words), value, rel_tol=EXACT):
        words = re.sub(r"\.?0*(?=e|$)", "", words, count=1)
    return words.replace("-", MINUS)


def dimensions(shape: Shape) -> str:
    return f"[{TIMES.join(map(str, shape))}]"


def literal(value: Array) -> str:
    """A number or a short vector in full, and of any other array its size."""
    if value.ndim == 0:
        return number(float(value))
    if value.ndim > 1:
        return dimensions(value.shape)
    if value.size > 4:
        return f"[{value.size} numbers]"  # since [5] would read as the number 5
    return f"({', '.join(map(number, value))})"
