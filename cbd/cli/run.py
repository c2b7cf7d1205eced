"""Simulate it, and print or write its outputs."""

from argparse import ArgumentParser, Namespace

import cbd
from cbd.cli import arguments, orders
from cbd.cli.arguments import recording
from cbd.cli.console import drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import open_diagram
from cbd.run.trace import SHOWN


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_settings(parser)
    arguments.add_run(parser)
    arguments.add_recording(parser)
    arguments.add_output(parser)
    arguments.add_watch(parser)
    parser.add_argument("--plot", metavar="FILE", help="plot the outputs, as .png, .svg or .pdf")
    orders.add_order(parser, "run the interpreter in your own order of the blocks")


def act(options: Namespace) -> None:
    d = open_diagram(options)
    settings = run_arguments(d, options) | recording(d, options)
    trace = cbd.simulate(d, order=options.order, **settings)
    orders.note_loops(d)
    with drafts(options, [], note):
        if options.plot:
            trace.plot(path=options.plot)
        if options.output:
            trace.to_csv(options.output)
    if not options.output:
        print(trace)
        if trace.steps > SHOWN and not options.plot:
            note("for every row, give -o FILE.csv.")
