"""The two ways in which a Hopfield network's units move: all at once, or one at a time.

Each takes the units' votes, which are -1, +1, or 0 for a tie. It gives the `next` state, and says
whether the network is `done`: it has `settled`, or it swings in a `two-cycle`.
"""

import numpy as np
from numpy.typing import ArrayLike

import cbd
from cbd import Signal
from cbd.models.errors import bad_setting
from cbd.models.parts import unmasked


def wanted_state(vote: Signal, state: Signal, coding: str) -> Signal:
    """A unit follows its vote. On a tie it stays as it is or, if it was unknown, turns on."""
    off = 0 if coding == "binary" else -1
    is_on = cbd.where(vote == 0, state > off, vote > 0)
    return cbd.where(is_on, 1, off).named("wanted")


@cbd.block
def all_at_once(vote: Signal, state: Signal, coding: str) -> dict[str, Signal]:
    """Every unit moves at each step. Coming back to the state before is a two-cycle."""
    wanted = wanted_state(vote, state, coding)
    settled = (wanted == state).all()
    cycling = ~settled & (wanted == cbd.delay(state, initial=state)).all()
    return {"next": wanted, "settled": settled, "two-cycle": cycling, "done": settled | cycling}


@cbd.block
def one_at_a_time(vote: Signal, state: Signal, coding: str, order: ArrayLike) -> dict[str, Signal]:
    """Units are visited in `order`, round and round. A step goes on to the next that changes."""
    d = state.diagram
    units = state.size
    if sorted(np.ravel(unmasked("order", order))) != list(range(units)):
        raise bad_setting("order", f"must list each unit from 0 to {units - 1} once.")
    wanted = wanted_state(vote, state, coding)

    turn = d.constant(np.argsort(order), "turn")  # each unit's place in the order
    now = d.delay("now", initial=0)  # the place that has been reached
    next_turn = cbd.where(turn < now, turn + units, turn)  # those before it wait for the next round
    never = 2 * units
    unit = cbd.where(wanted != state, next_turn, never).argmin().named("unit")
    now.next = turn[unit] + 1

    change = wanted[unit] - state[unit]
    settled = change == 0
    cycling = d.constant(0, "never")  # each change lowers the energy
    moved = cbd.add_at(state, unit, change)
    return {"next": moved, "settled": settled, "two-cycle": cycling, "done": settled}


@cbd.block(icon="matrix product")
def running_product(w: Signal, state: Signal) -> Signal:
    """W state, kept up to date: a step moves one unit at most, so one column of W is enough."""
    change = state - cbd.delay(state, initial=state)
    unit = cbd.where(change, np.arange(state.size), 0).sum()
    column = w[unit]  # W is symmetric, and a row is quicker to read
    product = state.diagram.delay("product", initial=w @ state)
    updated = product + change.sum() * column
    product.next = updated
    return updated
