"""The options that both scripts take."""

import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction


def add_common(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--draw", metavar="FILE", help="write the diagram that ran, as .svg, .png, .pdf or .dot")
    add("--ignore", metavar="COLUMNS", help="columns to leave out, such as id,3,64-70")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--backend", choices=["native", "python", "auto"], default="native", help="default: native")


def grid(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"([1-9]\d*)[xX,]([1-9]\d*)", text):
        return int(match[1]), int(match[2])
    raise ArgumentTypeError(f"expected rows x columns, such as 9x7, not {text!r}")
