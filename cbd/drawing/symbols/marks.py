"""Shapes and text, of which a drawing is made. Lengths are in points, and y runs down."""

import unicodedata
from dataclasses import dataclass, field, replace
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
    whole = abs(value) < 1e7 and value == round(value)
    return (f"{round(value)}" if whole else f"{value:.{digits}g}").replace("-", MINUS)


def dimensions(shape: Shape) -> str:
    return f"[{TIMES.join(map(str, shape))}]"


def literal(value: Array) -> str:
    if value.ndim == 1 and value.size <= 4:
        return f"({', '.join(map(number, value))})"
    return dimensions(value.shape) if value.ndim else number(float(value))
