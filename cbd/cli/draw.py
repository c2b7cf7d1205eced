"""Draw it as .svg, .png, .pdf, .dot or .html; with values, if a run is asked for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import cbd
from cbd.cli import arguments
from cbd.cli.inputs import run_arguments
from cbd.cli.opening import open_diagram


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    arguments.add_settings(parser)
    arguments.add_run(parser)
    arguments.add_output(parser, required=True)
    arguments.add_watch(parser)
    add = parser.add_argument
    add("--expand", action="store_true", help="arrays as single wires, neuron by neuron")
    add("--rewritten", action="store_true", help="with its loops closed and its solver's stages")
    add("--dependencies", type=int, metavar="K", help="the dependency graph of iteration 0 or 1")
    add("--depth", type=int, help="how many levels of groups to open")
    add("--open", metavar="GROUP", action="append", default=[])
    add("--fold", metavar="GROUP", action="append", default=[])


def act(options: Namespace) -> None:
    d = open_diagram(options)
    if options.dependencies is not None:
        cbd.schedule(d).draw(options.output, iteration=options.dependencies)
        return
    runs = options.steps is not None or options.until is not None or options.inputs
    viewer = Path(options.output).suffix.lower() == ".html" and not d.inputs
    arguments = run_arguments(d, options) if runs or viewer or options.interpolate else None
    d = cbd.rewritten(d, dt=options.dt) if options.rewritten else d
    d = cbd.expand(d) if options.expand else d
    values = cbd.simulate(d, record=True, **arguments) if arguments else None
    cbd.draw(d, options.output, values, depth=options.depth, open=options.open, fold=options.fold)
