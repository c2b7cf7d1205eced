"""Write it as equations (.tex), code (.py, .c), an FMU (.fmu) or JSON (.json)."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

import cbd
from cbd.cli import arguments
from cbd.cli.console import note
from cbd.cli.opening import open_diagram
from cbd.formats.exports.latex.forms import Form


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_settings(parser)
    arguments.add_output(parser, required=True)
    parser.add_argument("--form", choices=get_args(Form), help="of equations; default: continuous")


def act(options: Namespace) -> None:
    cbd.export(open_diagram(options), options.output, dt=options.dt, form=options.form)
    if Path(options.output).suffix.lower() in (".py", ".c", ".fmu"):
        note(f"{options.output} ticks every {options.dt:g}, as --dt says.")
