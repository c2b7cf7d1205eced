"""Run, check, draw, export, sweep or mark a block diagram."""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence

from cbd.cli import check, draw, export, library, mark, run, sweep
from cbd.cli.console import execute
from cbd.cli.opening import blaming_user
from cbd.cli.watching import watch

# A command is a module: its docstring is its line of help, `declare` adds its options to a parser,
# and `act` does the work.
COMMANDS = {
    "run": run,
    "check": check,
    "draw": draw,
    "export": export,
    "sweep": sweep,
    "mark": mark,
    "library": library,
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    summary = "\n".join(f"  {name:8}{module.__doc__}" for name, module in COMMANDS.items())
    top = ArgumentParser(
        "cbd", description=f"{__doc__}\n\n{summary}", formatter_class=RawDescriptionHelpFormatter
    )
    top.add_argument("command", choices=COMMANDS, help="see cbd COMMAND --help")
    name = top.parse_args(words[:1] or ["--help"]).command

    command = COMMANDS[name]
    parser = ArgumentParser(prog=f"cbd {name}", description=command.__doc__)
    command.declare(parser)
    act = blaming_user(command.act)

    def once_or_watching(options: Namespace) -> None:
        if vars(options).get("watch"):
            watch(options, lambda: execute(parser, act, words[1:]))
        else:
            act(options)

    return execute(parser, once_or_watching, words[1:])
