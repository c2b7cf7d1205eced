"""Run a trained network. With no arguments, show Kunzle's recall."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from cbd import DataError
from cbd.console import check_outputs, execute
from cbd.formats.model import load_model
from cbd.models.scripts import demo, memories
from cbd.models.scripts.options import add_common


def run(options: Namespace) -> None:
    check_outputs([options.output, options.draw], [options.model, *options.data])
    if options.model is None and not options.output:
        return demo.show_recall(options)
    if not options.data:
        raise DataError("give a MODEL, and then the DATA to run it on.")
    memories.run(load_model(options.model), options)


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", help="a file that train-nn wrote")
    add("data", nargs="*", help='files as for training, or one pattern such as "1,1,?,-1"')
    add("-o", "--output", metavar="OUT.csv", help="write a row for each row of the data")
    add_common(parser)
    return execute(parser, run, argv)
