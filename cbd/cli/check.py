"""List a diagram's faults, or the order in which its blocks run.

Example:  cbd check pid.drawio
"""

from argparse import ArgumentParser, Namespace

import cbd
from cbd.cli import arguments, orders
from cbd.cli.console import count, note
from cbd.cli.opening import open_diagram, runs_unasked

USAGE = "FILE [options]"


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser, settable=False)
    add = parser.add_argument
    add("--open", action="store_true", help="also list the blocks inside the library's blocks")
    orders.add_order(parser, "say whether the blocks can be evaluated in this order")
    add(
        "--iteration",
        type=int,
        default=1,
        metavar="K",
        help="the step that --order is for: 0 is the first, and 1 any later one (default: 1)",
    )


def act(options: Namespace) -> None:
    d = open_diagram(options)
    order = cbd.schedule(d, open=options.open)
    if options.order:
        order.check(options.order, options.iteration)
        print(f"The order is right for iteration {options.iteration}.")
        return
    simulation = cbd.Simulation(d, dt=options.dt)
    is_tried = runs_unasked(d)
    if is_tried:
        simulation.step()  # a singular loop shows only in numbers
    print(order)
    loops = f", and {count(len(order.loops), 'algebraic loop')}" if order.loops else ""
    print(f'"{d.name}" has {count(len(order), "block")}{loops}. No fault was found.')
    if order.loops and not is_tried:
        needs = ", which needs the inputs" if d.inputs else ""
        note(f"whether the loops can be solved shows only in a run{needs}.")
