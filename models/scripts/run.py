"""The command run-nn."""

from argparse import Namespace
from collections.abc import Sequence

import cbd
from cbd.cli.console import drafts, execute
from cbd.formats.model import Model, load_model
from cbd.formats.records import blaming
from cbd.models.saving.networks import MEMORIES
from cbd.models.scripts import demo, memories, pages, running, weights
from cbd.models.scripts.options import (
    add_backend_option,
    add_output_options,
    add_table_options,
    new_parser,
    refuse,
)

DESCRIPTION = """\
Print a trained network's answer for each row of DATA. If the rows hold the
right answers too, print its score. With no arguments, show a small memory,
Kunzle's auto-associator, repairing damaged patterns."""
EXAMPLES = """\
examples:
  %(prog)s xor.model 0,1
  %(prog)s penguins.model more_penguins.csv -o answers.csv
  %(prog)s penguins.model --weights weights.csv"""


def run(options: Namespace) -> None:
    with drafts(options, [options.model, *options.data]):
        if not (options.model or options.output or options.plot or options.weights):
            refuse(options, ["target", "ignore", "header", "skip_missing"], "Kunzle's recall")
            return demo.show_recall(options)
        wants_answers = options.output or options.plot or options.draw or not options.weights
        if not options.model or (wants_answers and not options.data):
            raise cbd.DataError("give a MODEL, and then the DATA to run it on.")
        model = load_model(options.model)
        with blaming(options.model, "a damaged model"):
            if options.weights:
                weights.write(model, options.weights)
            if options.data:
                answer(model, options)


def answer(model: Model, options: Namespace) -> None:
    rows = (
        memories.run(model, options) if model.network in MEMORIES else running.run(model, options)
    )
    if options.draw:
        pages.draw_answer(options.draw, model, rows[-1])


def main(argv: Sequence[str] | None = None) -> int:
    parser = new_parser("MODEL DATA [-o OUT.csv] [options]", DESCRIPTION, EXAMPLES)
    parser.add_argument("model", nargs="?", metavar="MODEL", help="a file that train-nn saved")
    parser.add_argument(
        "data",
        nargs="*",
        metavar="DATA",
        help="a file like the one used in training, or one typed row such as 1,?,2.5, where ? is "
        "a missing value",
    )
    add_backend_option(parser, "auto")  # a few rows are answered sooner than LLVM is loaded
    add_output_options(parser, "OUT.csv", "save the answers as a table, instead of printing them")
    add_table_options(parser)
    return execute(parser, run, argv)
