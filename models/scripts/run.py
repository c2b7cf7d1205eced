"""Run a trained network. With no arguments, show Kunzle's recall."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import cbd
from cbd.cli.console import drafts, execute
from cbd.formats.model import Model, load_model
from cbd.formats.records import blaming
from cbd.models.saving.networks import MEMORIES
from cbd.models.scripts import demo, memories, pages, running, weights
from cbd.models.scripts.options import add_common, refuse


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
    rows = (memories if model.network in MEMORIES else running).run(model, options)
    if options.draw:
        pages.draw_answer(options.draw, model, rows[-1])


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__, usage="%(prog)s MODEL DATA [-o OUT.csv] [options]")
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help="a file that train-nn wrote")
    add("data", nargs="*", metavar="DATA", help="files as for training, or one row such as 1,0,2.5")
    add("-o", "--output", metavar="OUT.csv", help="write a row for each row of the data")
    add_common(parser, backend="auto")  # a few rows are answered sooner than LLVM is loaded
    return execute(parser, run, argv)
