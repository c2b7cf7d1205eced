"""Train a network. With no arguments, show Kunzle's training."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from cbd.console import check_outputs, execute
from cbd.formats.model import save_model
from cbd.formats.patterns import read_patterns
from cbd.models import kunzle
from cbd.models.autoassociator import RULES
from cbd.models.scripts import demo, memories
from cbd.models.scripts.options import add_common, grid


def train(options: Namespace) -> None:
    check_outputs([options.output, options.draw], options.data)
    if options.data:
        model = memories.train(memories.read(options), options)
    elif options.output or options.rule:
        model = memories.train(read_patterns([str(kunzle.P1), str(kunzle.P2)]), options)
    else:
        return demo.show_training(options)
    if options.output:
        save_model(model, options.output)
        print(f"Saved {options.output}.")
    else:
        print("Nothing was saved. To keep the model, add -o MODEL.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("network", nargs="?", choices=["autoassociator"], default="autoassociator")
    add("data", nargs="*", help="tables, letters typed as # and ., images, or a folder of images")
    add("-o", "--output", metavar="MODEL", help="the model file to write")
    add("--rule", choices=RULES, help="default: hebb if every pattern then recalls itself")
    add("--shape", type=grid, metavar="ROWSxCOLUMNS", help="of a pattern's picture")
    add_common(parser)
    return execute(parser, train, argv)
