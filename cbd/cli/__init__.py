"""The `cbd` command, as in `cbd run pid.drawio --until 10 --dt 0.01`.

Each name in COMMANDS is a module. Its docstring is its help, `declare` adds its options to a
parser, and `act` does the work. The other modules are shared:

arguments  the common options
opening    from FILE to a diagram; `tracking` notes which files a Python program reads
inputs     from --steps, --until and --inputs to the arguments of a run
console    short messages for errors, and outputs that never replace an input
watching   --watch
"""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from cbd.cli.console import execute
from cbd.cli.opening import blaming_user
from cbd.cli.watching import watch

COMMANDS = ["run", "check", "draw", "export", "sweep", "mark", "library"]


def main(argv: Sequence[str] | None = None) -> int:
    """Do the command in `argv`, or else the one on the command line, and give its exit status."""
    words = sys.argv[1:] if argv is None else argv
    name = words[0] if words and words[0] in COMMANDS else choose(words)
    command = module_of(name)
    parser = ArgumentParser(
        prog=f"cbd {name}",
        usage=f"cbd {name} {command.USAGE}",
        description=command.__doc__,
        formatter_class=RawDescriptionHelpFormatter,
    )
    command.declare(parser)
    act = blaming_user(command.act)

    def once_or_watching(options: Namespace) -> None:
        if vars(options).get("watch"):
            watch(options, lambda: execute(parser, act, words[1:]))
        else:
            act(options)

    return execute(parser, once_or_watching, words[1:])


def module_of(name: str) -> ModuleType:
    """Import one command. The others are left alone, so that it starts quickly."""
    return import_module(f"cbd.cli.{name}")


def choose(words: Sequence[str]) -> str:
    """List the commands, or say that the first word is none of them."""
    lines = ["Work with causal block diagrams. The commands are:", ""]
    for name in COMMANDS:
        summary = str(module_of(name).__doc__).splitlines()[0]
        lines.append(f"  {name:9}{summary}")
    lines += ["", "For a command's options and an example, type cbd COMMAND --help."]
    top = ArgumentParser(
        "cbd", description="\n".join(lines), formatter_class=RawDescriptionHelpFormatter
    )
    top.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those above")
    return str(top.parse_args(words[:1] or ["--help"]).command)
