"""List every fault in it or, if it has none, its schedule."""

from argparse import ArgumentParser, Namespace

import cbd
from cbd.cli import arguments, orders
from cbd.cli.console import count, note
from cbd.cli.opening import open_diagram


def declare(parser: ArgumentParser) -> None:
    arguments.add_diagram(parser)
    parser.add_argument(
        "--open", action="store_true", help="list the primitives inside library blocks"
    )
    orders.add_order(parser, "check your own order of the blocks")
    parser.add_argument(
        "--iteration", type=int, default=1, metavar="K", help="that the order is for; default: 1"
    )


def act(options: Namespace) -> None:
    d = open_diagram(options)
    order = cbd.schedule(d, open=options.open)
    if options.order:
        order.check(options.order, options.iteration)
        print(f"The order is right for iteration {options.iteration}.")
        return
    simulation = cbd.Simulation(d, dt=options.dt)
    if not d.inputs:
        simulation.step()  # a singular loop shows only in numbers
    print(order)
    loops = f", and {count(len(order.loops), 'algebraic loop')}" if order.loops else ""
    print(f'"{d.name}" has {count(len(order), "block")}{loops}. No fault was found.')
    if d.inputs and order.loops:
        note("whether the loops can be solved shows only in a run, which needs the inputs.")
