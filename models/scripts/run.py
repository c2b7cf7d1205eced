"""Run a trained network. With no arguments, show Kunzle's recall."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import cbd
from cbd.cli.console import drafts, execute
from cbd.formats.model import load_model
from cbd.formats.records import blaming
from cbd.models.scripts import demo, memories, tabular
from cbd.models.scripts.networks import MEMORIES
from cbd.models.scripts.options import add_common, refuse


def run(options: Namespace) -> None:
    with drafts(options, [options.model, *options.data]):
        if not (options.model or options.output or options.plot):
            refuse(options, ["target", "ignore", "header", "skip_missing"], "Kunzle's recall")
            return demo.show_recall(options)
        if not options.data:
            raise cbd.DataError("give a MODEL, and then the DATA to run it on.")
        model = load_model(options.model)
        with blaming(options.model, "a damaged model"):
            rows = (memories if model.network in MEMORIES else tabular).run(model, options)
            if options.draw:
                last = dict.fromkeys(model.diagram.inputs, rows[-1:])
                trace = cbd.simulate(model.diagram, inputs=last, record=True)
                pictures = {"p": tuple(model.facts["shape"])} if model.network in MEMORIES else None
                cbd.draw(model.diagram, options.draw, trace, pictures=pictures)


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(description=__doc__, usage="%(prog)s MODEL DATA [-o OUT.csv] [options]")
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help="a file that train-nn wrote")
    add("data", nargs="*", metavar="DATA", help="files as for training, or one row such as 1,0,2.5")
    add("-o", "--output", metavar="OUT.csv", help="write a row for each row of the data")
    add_common(parser)
    return execute(parser, run, argv)
