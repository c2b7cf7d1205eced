"""The options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, get_args

from cbd.backends.choice import Backend
from cbd.build.diagram import Diagram, Method
from cbd.core.errors import DataError


def add_diagram(parser: ArgumentParser, metavar: str = "FILE", settable: bool = True) -> None:
    """The options that `open_diagram` reads."""
    parser.set_defaults(output=None, plot=None, inputs=None, set=[])
    parser.add_argument(
        "file",
        metavar=metavar,
        help="a draw.io drawing, a Python or JSON file, a trained network or an FMU",
    )
    add = parser.add_argument_group("options for the diagram").add_argument
    add("--diagram", metavar="NAME", help="which diagram to use, if the file has several")
    add(
        "--library",
        metavar="FILE",
        action="append",
        default=[],
        help="another drawing to take classes from, or an FMU that the drawing may run",
    )
    if settable:
        add(
            "--set",
            metavar="NAME=VALUE",
            action="append",
            help="change a parameter, a named constant or an initial value, or hold an input "
            "at one value; repeat it for each name",
        )
    add("--dt", type=float, default=1.0, help="the time from one step to the next (default: 1)")
    add(
        "--method",
        choices=get_args(Method),
        metavar="NAME",
        help="how to integrate: %(choices)s (default: the diagram's own method)",
    )


def add_output(parser: ArgumentParser, help: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", required=required, help=help)


def add_watch(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--watch",
        action="store_true",
        help="repeat the command each time that you save a file that it reads, until Ctrl-C",
    )


def add_run(parser: ArgumentParser, records: bool = True) -> None:
    """The options of `run_arguments` and, if the command `records`, those of `recording`."""
    group = parser.add_argument_group("options for the run")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, metavar="N", help="run N steps; the first is at t = 0")
    length.add_argument("--until", type=float, metavar="T", help="run up to and including time T")
    add = group.add_argument
    if records:
        add("--stop", metavar="SIGNAL", help="stop at the first step where this signal is not 0")
        add(
            "--record",
            metavar="SIGNAL",
            action="append",
            default=[],
            help="record this signal as well as the outputs; repeat it for each signal",
        )
    add(
        "--inputs",
        metavar="TABLE",
        help="read the inputs from a table, such as a CSV file, with a column for each input",
    )
    add("--interpolate", action="store_true", help="join that table's rows with straight lines")
    add(
        "--header",
        action=BooleanOptionalAction,
        help="whether that table's first row holds names (default: guess)",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed of random noise (default: 0)")
    add(
        "--backend",
        choices=get_args(Backend),
        default="auto",
        metavar="NAME",
        help="what runs the diagram: %(choices)s (default: auto, which picks the quickest)",
    )


def recording(d: Diagram, options: Namespace) -> dict[str, Any]:
    """The arguments `record` and `stop` of a run."""
    if not d.outputs and not options.record:
        raise DataError(f'"{d.name}" has no outputs. Name a block to watch with --record.')
    if Path(options.output or "").suffix.lower() not in ("", ".csv", ".txt"):
        raise DataError(f"-o writes CSV, so name a .csv file, not {options.output}.")
    return {"record": options.record, "stop": options.stop}
