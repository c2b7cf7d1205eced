"""The options that both scripts take, and the forms of their values."""

import re
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from ast import literal_eval
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from cbd import DataError
from cbd.formats.tables import Advice

ADVICE = Advice(
    header="--header",
    no_header="--no-header",
    skip_missing="--skip-missing",
    ignore="--ignore {columns}",
)
# An option with no value. It is None unless it is given, as `refuse` expects.
SWITCH: dict[str, Any] = {"action": "store_const", "const": True}


def new_parser(usage: str, description: str, examples: str) -> ArgumentParser:
    """The description and the examples are printed with their own line breaks."""
    return ArgumentParser(
        usage=f"%(prog)s {usage}",
        description=description,
        epilog=examples,
        formatter_class=RawDescriptionHelpFormatter,
    )


def add_table_options(parser: ArgumentParser) -> Callable[..., object]:
    """Add the options for reading a table, and return the function that adds more to the group."""
    about = "COLUMNS are names, or numbers counted from 1, such as species or id,3,64-70."
    add = parser.add_argument_group("reading the table", about).add_argument
    add("--target", metavar="COLUMNS", help="the columns that hold the right answers")
    add("--ignore", metavar="COLUMNS", help="columns to leave out")
    add(
        "--header",
        action=BooleanOptionalAction,
        help="whether the first row names the columns (default: guessed)",
    )
    add("--skip-missing", **SWITCH, help="leave out rows that have a missing value")
    return add


def add_output_options(parser: ArgumentParser, output: str, meaning: str) -> None:
    add = parser.add_argument_group("files to write").add_argument
    add("-o", "--output", metavar=output, help=meaning)
    add(
        "--plot",
        type=ending("png", "svg", "pdf"),
        metavar="FILE",
        help="plot the results, as .png, .svg or .pdf",
    )
    add(
        "--draw",
        type=ending("svg", "png", "pdf", "dot", "gv", "html"),
        metavar="FILE",
        help="draw the network's block diagram, as .svg, .png, .pdf or .dot, or as an .html page "
        "that runs it",
    )
    add(
        "--weights",
        type=ending("csv"),
        metavar="FILE.csv",
        help="write the network's weights as a table",
    )


def add_backend_option(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--backend",
        choices=["native", "python", "auto"],
        default=default,
        help="run the diagram as machine code, as Python, or as whichever is quicker "
        f"(default: {default})",
    )


def refuse(options: Namespace, names: Iterable[str], network: str) -> None:
    """Refuse any of these options that was given, since it would have no effect."""
    for name in names:
        if getattr(options, name, None) is not None:
            raise DataError(f"{flag(name)} does not apply to {network}.")


def flag(name: str) -> str:
    """An option as the user types it."""
    return "--" + name.replace("_", "-")


def ending(*suffixes: str) -> Callable[[str], str]:
    """The type of an option that names a file with one of these endings."""

    def file(name: str) -> str:
        if Path(name).suffix.lower()[1:] not in suffixes:
            raise ArgumentTypeError(f"end the name {name!r} in .{' or .'.join(suffixes)}")
        return name

    return file


def grid(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"([1-9]\d*)[xX,]([1-9]\d*)", text):
        return int(match[1]), int(match[2])
    raise ArgumentTypeError(f"expected rows x columns, such as 9x7, not {text!r}")


def sizes(text: str) -> tuple[int, ...]:
    if re.fullmatch(r"[1-9]\d*(, *[1-9]\d*)*", text):
        return tuple(map(int, text.split(",")))
    raise ArgumentTypeError(f"expected the size of each layer, such as 32 or 16,8, not {text!r}")


def at_least_one(text: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,8}", text):
        return int(text)
    raise ArgumentTypeError(f"expected a whole number above 0, not {text!r}")


def seed(text: str) -> int:
    if re.fullmatch(r"\d{1,10}", text) and int(text) < 2**32:
        return int(text)
    raise ArgumentTypeError(f"expected a whole number from 0 to {2**32 - 1}, not {text!r}")


def class_weights(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        pairs = (part.rsplit("=", 1) for part in text.split(","))
        return {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        problem = f"expected balanced, or weights such as yes=3,no=1, not {text!r}"
        raise ArgumentTypeError(problem) from None


def setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, such as activation=tanh, not {text!r}")
    try:
        return name, literal_eval(value)
    except (SyntaxError, ValueError):
        return name, value  # a bare word
