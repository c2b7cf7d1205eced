"""Write it as equations (.tex), code (.py, .c), an FMU (.fmu), .drawio or .json."""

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
    parser.add_argument("--no-binary", action="store_true", help="an FMU of sources only")
    parser.set_defaults(dt=None)  # which an FMU tells apart from 1


def act(options: Namespace) -> None:
    d = open_diagram(options)
    cbd.export(d, options.output, dt=options.dt, form=options.form, binary=not options.no_binary)
    suffix = Path(options.output).suffix.lower()
    if suffix in (".py", ".c") or (suffix == ".fmu" and options.dt):
        note(f"{options.output} ticks every {options.dt or 1:g}. For another step, use --dt.")
