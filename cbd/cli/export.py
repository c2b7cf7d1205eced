"""Write it as equations (.tex), code (.py, .c), an FMU (.fmu) or JSON (.json)."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import cbd
from cbd.cli import arguments
from cbd.cli.console import note
from cbd.cli.opening import open_diagram


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_settings(parser)
    arguments.add_output(parser, required=True)


def act(options: Namespace) -> None:
    cbd.export(open_diagram(options), options.output, dt=options.dt)
    if Path(options.output).suffix.lower() in (".py", ".c", ".fmu"):
        note(f"{options.output} ticks every {options.dt:g}, as --dt says.")
