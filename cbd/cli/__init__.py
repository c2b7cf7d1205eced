"""Run, check, draw, export, sweep or mark a block diagram."""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from cbd.cli.console import execute
from cbd.cli.opening import blaming_user
from cbd.cli.watching import watch

# A command is a module: its docstring is its line of help, `declare` adds its options to a parser,
# and `act` does the work.
COMMANDS = ["run", "check", "draw", "export", "sweep", "mark", "library"]


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    name = words[0] if words and words[0] in COMMANDS else choose(words)
    command = module_of(name)
    parser = ArgumentParser(prog=f"cbd {name}", description=command.__doc__)
    command.declare(parser)
    act = blaming_user(command.act)

    def once_or_watching(options: Namespace) -> None:
        if vars(options).get("watch"):
            watch(options, lambda: execute(parser, act, words[1:]))
        else:
            act(options)

    return execute(parser, once_or_watching, words[1:])


def module_of(name: str) -> ModuleType:
    """Only the command that is asked for is loaded."""
    return import_module(f"cbd.cli.{name}")


def choose(words: Sequence[str]) -> str:
    """List the commands, or say that the first word is none of them."""
    summary = "\n".join(f"  {name:8}{module_of(name).__doc__}" for name in COMMANDS)
    top = ArgumentParser(
        "cbd", description=f"{__doc__}\n\n{summary}", formatter_class=RawDescriptionHelpFormatter
    )
    top.add_argument("command", choices=COMMANDS, help="see cbd COMMAND --help")
    return str(top.parse_args(words[:1] or ["--help"]).command)
