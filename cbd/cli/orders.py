"""What the commands say of schedules: a user's own order, and the loops that a run solved."""

from argparse import ArgumentParser

from cbd.build.diagram import Diagram
from cbd.build.listing import Schedule
from cbd.cli.console import note

MOST_LOOPS = 10  # that are noted one by one
MOST_BLOCKS = 12  # that are named in each


def add_order(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--order", metavar="BLOCK", nargs="+", help=purpose)


def note_loops(d: Diagram) -> None:
    """A loop may be meant, but as often it is a forgotten Delay."""
    order = d.order()
    if not (order.loops or order.start_loops):
        return
    schedule = Schedule(d)
    loops = [(loop, "") for loop in schedule.loops]
    loops += [(loop, " at the start") for loop in schedule.start_loops]
    for loop, when in loops[:MOST_LOOPS]:
        names = ", ".join(f'"{name}"' for name in loop.blocks[:MOST_BLOCKS])
        if len(loop.blocks) > MOST_BLOCKS:
            names += f" and {len(loop.blocks) - MOST_BLOCKS:,} more"
        kind = "linear" if loop.linear else "nonlinear"
        note(f"solved a {kind} algebraic loop{when}, through {names}. Is a Delay missing?")
    if len(loops) > MOST_LOOPS:
        note(f"there are {len(loops):,} algebraic loops in all. cbd check lists them.")
