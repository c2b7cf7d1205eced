"""Draw a picture of a diagram, or a web page that runs it.

With --steps, --until or --inputs, the diagram is run first, and the picture
shows the values on its wires.

Example:  cbd draw pid.drawio -o pid.svg
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import cbd
from cbd.cli import arguments
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import open_diagram, runs_unasked

USAGE = "FILE -o PICTURE [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_run(parser, records=False)
    arguments.add_output(parser, "the picture: .svg, .png, .pdf, .dot or .html", required=True)
    arguments.add_watch(parser)
    add = parser.add_argument
    add("--depth", type=int, metavar="N", help="show the inside of sub-diagrams, N levels deep")
    add("--open", metavar="NAME", action="append", default=[], help="show this one's inside")
    add("--fold", metavar="NAME", action="append", default=[], help="show this one as a box")
    add("--expand", action="store_true", help="draw a wire for each number of an array")
    add(
        "--rewritten",
        action="store_true",
        help="show the blocks that are added to integrate, and to solve algebraic loops",
    )
    add(
        "--dependencies",
        type=int,
        metavar="K",
        help="draw which block waits for which, at the first step (0) or at any later one (1)",
    )


def act(options: Namespace) -> None:
    d = open_diagram(options)
    if options.dependencies is not None:
        cbd.schedule(d).draw(options.output, iteration=options.dependencies)
        return
    has_length = options.steps is not None or options.until is not None
    has_table = options.inputs or options.interpolate
    is_page = Path(options.output).suffix.lower() == ".html"
    needs_run = has_length or has_table or (is_page and runs_unasked(d))
    settings = run_arguments(d, options) if needs_run else None
    if options.rewritten:
        d = cbd.rewritten(d, dt=options.dt)
    if options.expand:
        d = cbd.expand(d)
    values = cbd.simulate(d, record=True, **settings) if settings else None
    cbd.draw(d, options.output, values, depth=options.depth, open=options.open, fold=options.fold)
