"""Users' names and numbers as LaTeX that any installation, and any notebook, can typeset."""

import re
import unicodedata
from math import isfinite, isnan

from cbd.blocks import Array

GREEK = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
"""
LETTERS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", GREEK.split(), strict=True))
SIGNS = {
    **{sign: sign for sign in " .,:;()/+=*@"},
    **{sign: rf"\{sign}" for sign in "_#%&"},
    **{sign: f"{{{sign}}}" for sign in "-'`!?[]"},  # in braces, they join no ligature or option
    **{sign: rf"\({sign}\)" for sign in "<>|"},
    **{letter: rf"\(\{name}\)" for letter, name in LETTERS.items()},
    "{": r"\(\lbrace\)",
    "}": r"\(\rbrace\)",
    "\\": r"\(\backslash\)",
    "$": r"\(\$\)",
    "~": r"\(\sim\)",
    "^": r"\^{}",
    '"': "{''}",
}
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}
LONGEST = 80  # characters of a name


def text(name: str) -> str:
    """For text mode. A character that the standard fonts lack is given by its code."""
    parts = []
    for letter in unicodedata.normalize("NFC", name)[:LONGEST]:
        base, *marks = list(unicodedata.normalize("NFD", letter))
        if letter.isascii() and letter.isalnum():
            parts.append(letter)
        elif letter in SIGNS:
            parts.append(SIGNS[letter])
        elif base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
            parts.append(f"\\{ACCENTS[marks[0]]}{{{base}}}")
        else:
            parts.append(f"{{\\scriptsize U+{ord(letter):04X}}}")
    return "".join(parts) + ("..." if len(name) > LONGEST else "")


def symbol(name: str) -> str:
    """For maths mode: x, x with a subscript for x1, or a word."""
    if name in ("t", "k"):
        return rf"\mathsf{{{name}}}"  # to tell it from the time, or the step
    stem = name.rstrip("0123456789")
    if len(stem) == 1 and stem.isascii() and stem.isalpha() and len(name) < 9:
        return f"{{{stem}_{{{name[1:]}}}}}" if name[1:] else name
    if re.fullmatch(r"[A-Za-z0-9_#.]+", name) and len(name) <= LONGEST:
        return rf"\mathit{{{text(name)}}}"  # notebooks read the escapes only in maths mode
    return f"\\textit{{{text(name)}}}"


def number(value: float) -> str:
    if not isfinite(value):
        return r"\mathrm{NaN}" if isnan(value) else r"\infty" if value > 0 else r"-\infty"
    digits, _, power = f"{value:.12g}".partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def array(value: Array) -> str:
    if value.ndim == 0:
        return number(float(value))
    if value.ndim > 2 or max(value.shape) > 10:
        size = r" \times ".join(map(str, value.shape))
        return rf"\langle {size} \text{{ numbers}} \rangle"
    rows = []
    for row in value.reshape(len(value), -1):
        rounded = [float(f"{x:.6g}") for x in row]
        rows.append(" & ".join(map(number, rounded)))
    return r"\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"
