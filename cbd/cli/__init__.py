"""Run, check, draw, export or sweep a block diagram."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import get_args

from cbd.backends.choice import Backend
from cbd.build.diagram import Method
from cbd.cli import commands
from cbd.cli.console import execute
from cbd.cli.opening import blaming_user

COMMANDS = {name: getattr(commands, name) for name in ("run", "check", "draw", "export", "sweep")}


def parser_for(command: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"cbd {command}", description=COMMANDS[command].__doc__)
    parser.set_defaults(output=None, plot=None, inputs=None, set=[])
    add = parser.add_argument
    add("file", help="draw.io, JSON, a trained network, or a Python file that defines a diagram")
    add("--diagram", metavar="NAME", help="which of the file's diagrams")
    add("--library", metavar="FILE", action="append", default=[], help="a drawing of more classes")
    add("--dt", type=float, default=1.0, help="the time between ticks; default: 1")
    add("--method", choices=get_args(Method), help="for integrators; default: the diagram's own")
    if command == "check":
        add("--open", action="store_true", help="list the primitives inside library blocks")
        return parser
    add(
        "--set", metavar="NAME=VALUE", action="append", help="a parameter, constant, state or input"
    )
    add("-o", "--output", metavar="FILE", required=command in ("draw", "export"))
    if command == "export":
        return parser
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, metavar="N", help="the number of samples")
    length.add_argument("--until", type=float, metavar="T", help="the time of the last sample")
    add("--inputs", metavar="TABLE", help="a column for each input, and a row for each step")
    add("--interpolate", action="store_true", help="follow that table along straight lines")
    add("--header", action=BooleanOptionalAction, help="whether that table names its columns")
    add("--seed", type=int, default=0, help="for noise")
    add("--backend", choices=get_args(Backend), default="auto")
    if command == "draw":
        add("--expand", action="store_true", help="arrays as single wires, neuron by neuron")
        add(
            "--rewritten", action="store_true", help="with its loops closed and its solver's stages"
        )
        add("--depth", type=int, help="how many levels of groups to open")
        add("--open", metavar="GROUP", action="append", default=[])
        add("--fold", metavar="GROUP", action="append", default=[])
        return parser
    add("--stop", metavar="SIGNAL", help="end at the first step where this is not 0")
    add("--record", metavar="SIGNAL", action="append", default=[], help="beside the outputs")
    if command == "sweep":
        add(
            "--vary",
            metavar="NAME=VALUES",
            action="append",
            required=True,
            help="1,2,5 or FIRST:LAST:COUNT",
        )
    else:
        add("--plot", metavar="FILE", help="plot the outputs, as .png, .svg or .pdf")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    summary = "\n".join(f"  {name:8}{action.__doc__}" for name, action in COMMANDS.items())
    top = ArgumentParser(
        "cbd", description=f"{__doc__}\n\n{summary}", formatter_class=RawDescriptionHelpFormatter
    )
    top.add_argument("command", choices=COMMANDS, help="see cbd COMMAND --help")
    command = top.parse_args(words[:1] or ["--help"]).command
    return execute(parser_for(command), blaming_user(COMMANDS[command]), words[1:])
