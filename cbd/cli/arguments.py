"""The options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, get_args

from cbd.backends.choice import Backend
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DataError


def add_diagram(parser: ArgumentParser, metavar: str = "FILE") -> None:
    """What `open_diagram` reads."""
    parser.set_defaults(output=None, plot=None, inputs=None, set=[])
    add = parser.add_argument
    add(
        "file",
        metavar=metavar,
        help="draw.io, JSON, a trained network, an FMU, or a Python file that defines a diagram",
    )
    add("--diagram", metavar="NAME", help="which of the file's diagrams")
    add(
        "--library",
        metavar="FILE",
        action="append",
        default=[],
        help="a drawing of more classes, or an FMU that the drawing may run",
    )
    add("--dt", type=float, default=1.0, help="the time between ticks; default: 1")
    add("--method", choices=get_args(Method), help="for integrators; default: the diagram's own")


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", metavar="NAME=VALUE", action="append", help="a parameter, constant, state or input"
    )


def add_output(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", required=required)


def add_watch(parser: ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="do it again whenever a file is saved")


def add_run(parser: ArgumentParser) -> None:
    """What `run_arguments` reads."""
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, metavar="N", help="the number of samples")
    length.add_argument("--until", type=float, metavar="T", help="the time of the last sample")
    add = parser.add_argument
    add("--inputs", metavar="TABLE", help="a column for each input, and a row for each step")
    add("--interpolate", action="store_true", help="follow that table along straight lines")
    add("--header", action=BooleanOptionalAction, help="whether that table names its columns")
    add("--seed", type=int, default=0, help="for noise")
    add("--backend", choices=get_args(Backend), default="auto")


def add_recording(parser: ArgumentParser) -> None:
    """What `recording` reads."""
    add = parser.add_argument
    add("--stop", metavar="SIGNAL", help="end at the first step where this is not 0")
    add("--record", metavar="SIGNAL", action="append", default=[], help="beside the outputs")


def recording(d: Diagram, options: Namespace) -> dict[str, Any]:
    if not d.outputs and not options.record:
        raise DataError(f'"{d.name}" has no outputs. Name a block to watch with --record.')
    if Path(options.output or "").suffix.lower() not in ("", ".csv", ".txt"):
        raise DataError(f"-o writes CSV, so name a .csv file, not {options.output}.")
    return {"record": options.record, "stop": options.stop}
