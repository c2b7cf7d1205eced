"""Write a diagram as equations, code, an FMU, a drawing or JSON.

The ending of the name after -o picks the format: .tex for equations in LaTeX,
.py or .c for code, .fmu for other simulators, .drawio or .json.

Example:  cbd export pid.drawio --diagram PID --dt 0.01 -o pid.c
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

import cbd
from cbd.cli import arguments
from cbd.cli.console import note
from cbd.cli.opening import open_diagram
from cbd.formats.exports.latex.forms import Form

USAGE = "FILE -o TARGET [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_output(parser, "the file to write", required=True)
    add = parser.add_argument
    add(
        "--form",
        choices=get_args(Form),
        metavar="NAME",
        help="which equations to write: %(choices)s (default: continuous)",
    )
    add("--no-binary", action="store_true", help="put only C sources in the FMU; do not compile")
    parser.set_defaults(dt=None)  # an FMU that is given no --dt takes its steps from its user


def act(options: Namespace) -> None:
    d = open_diagram(options)
    cbd.export(d, options.output, dt=options.dt, form=options.form, binary=not options.no_binary)
    suffix = Path(options.output).suffix.lower()
    if suffix in (".py", ".c") or (suffix == ".fmu" and options.dt):
        note(f"{options.output} ticks every {options.dt or 1:g}. For another step, use --dt.")
