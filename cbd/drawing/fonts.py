"""Showing the user's own words in a plot. matplotlib's usual font has no Chinese or Japanese."""

from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font


def as_typed(text: str) -> dict[str, Any]:
    """The style in which matplotlib shows this text as it was typed.

    It is never read as a formula, and letters that the usual font lacks come from another.
    """
    others = [] if text.isascii() else extra_fonts(text)[0]
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *others]}


def extra_fonts(text: str) -> tuple[list[str], set[str]]:
    """The fonts that the text needs besides the usual one, and the letters that no font has."""
    usual = font_manager.findfont(font_manager.FontProperties())
    missing = set(filter(str.isprintable, text)) - letters_in(usual)
    families = []
    while missing:
        # The font that has the most of them, so that a word does not change font halfway.
        best = max(installed_fonts(), key=lambda font: len(missing & letters_in(font.fname)))
        found = missing & letters_in(best.fname)
        if not found:
            break
        families.append(best.name)
        missing -= found
    return families, missing


def installed_fonts() -> list[font_manager.FontEntry]:
    """The upright fonts, with those of normal weight first."""
    fonts = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    # A "Last Resort" font claims every letter, but draws only boxes.
    fonts = [font for font in fonts if "lastresort" not in font.name.replace(" ", "").lower()]
    return sorted(fonts, key=lambda font: (font.weight not in (400, "normal"), font.name))


@cache
def letters_in(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, FT2Font(str(path)).get_charmap()))
    except OSError:  # the font was removed after matplotlib listed it
        return frozenset()
