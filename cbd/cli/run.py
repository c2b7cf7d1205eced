"""Simulate a diagram, and print, save or plot its outputs.

Example:  cbd run pid.drawio --until 10 --dt 0.01 --set Ki=5 --plot speed.png
"""

from argparse import ArgumentParser, Namespace

import cbd
from cbd.cli import arguments, orders
from cbd.cli.arguments import recording
from cbd.cli.console import drafts, note
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import open_diagram
from cbd.run.trace import SHOWN

USAGE = "FILE [--steps N | --until T] [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_run(parser)
    arguments.add_output(parser, "save every step in a .csv file")
    parser.add_argument("--plot", metavar="FILE", help="plot the outputs, as .png, .svg or .pdf")
    arguments.add_watch(parser)
    orders.add_order(parser, "evaluate the blocks in this order, which you worked out yourself")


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
