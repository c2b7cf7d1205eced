"""Limits, switches and tables."""

from math import nan
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from cbd.blocks import Adder, Array, Hold, Piecewise, Time
from cbd.build.composites import block
from cbd.build.functions import clip, maximum, minimum, take, trunc, where
from cbd.build.signals import Signal, Value, apply, require_ordered
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.standard.sources import just_after

UNROLLED = 16  # entries of a table that are written out as scalar blocks


@block(icon="saturation", settings=("low", "high"))
def saturation(u: Signal, low: Value = -1, high: Value = 1) -> Signal:
    """u, kept from `low` to `high`."""
    require_ordered(low, high)
    return minimum(high, maximum(low, u))


@block(icon="dead_zone", settings=("low", "high"))
def dead_zone(u: Signal, low: Value = -1, high: Value = 1) -> Signal:
    """0 between the limits, and beyond them the distance to the limit."""
    return u - clip(u, low, high)


@block(icon="relay")
def relay(
    u: Signal, low: Value = -1, high: Value = 1, off: Value = 0, on: Value = 1, initial: Value = 0
) -> Signal:
    """`on` from when u reaches `high` until it falls to `low`. Each switch is an event.

    If u starts between the two, `initial` says which way the relay is: 1 for on, or 0 for off.
    """
    d = u.diagram
    if isinstance(initial, Real) and initial not in (0, 1):
        raise DiagramError(f"a relay's initial is 1 for on or 0 for off, not {initial}.")
    d.check(d.signal_of(low) < high, "its low threshold must be below its high one.")
    memory = d.put(Hold(initial))
    closed = where(u >= high, 1, where(u <= low, 0, memory))
    memory.next = closed
    d.event("on", closed - 0.5, "rising")
    d.event("off", closed - 0.5, "falling")
    return where(closed, on, off)


@block(icon="multiplexer")
def multiplexer(select: Signal, *inputs: Value) -> Signal:
    """The input numbered `select`, from 0. A fraction is dropped."""
    d = select.diagram
    number = trunc(select)
    y = d.constant(nan)
    d.check((number >= 0) & (number < len(inputs)), "it has no input of that number.")
    for i, u in enumerate(inputs):
        y = where(number == i, u, y)
    return y


@block(icon="lookup")
def lookup(u: Signal, x: ArrayLike, y: ArrayLike, interpolate: bool = True) -> Signal:
    """The table's `y` at `u`: along straight lines, or from the last entry not past `u`.

    Beyond the table's ends, the value at the end holds.
    """
    d = u.diagram
    x = as_array(x, "a table's x")
    y = as_array(y, "a table's y")
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2 or not (np.diff(x) > 0).all():
        raise DiagramError("a table needs two or more x, in rising order, and a y for each.")
    is_timed = isinstance(d.driver_of(u.node).block, Time)  # then each entry is a switching time
    place = just_after(d) if is_timed else u
    if len(x) > UNROLLED:
        row = binary_search(x, place)
    else:
        row = apply(Adder(len(x) - 1), *[place >= entry for entry in x[1:]])
    if is_timed:
        row = row.through(Piecewise())
    if not interpolate:
        return entry_of(y, row)
    slopes = np.append(np.diff(y) / np.diff(x), 0)
    return entry_of(y, row) + entry_of(slopes, row) * (maximum(x[0], u) - entry_of(x, row))


def entry_of(column: Array, row: Signal) -> Signal:
    """column[row]. A short column is written out, so that a scalar diagram stays scalar."""
    if len(column) > UNROLLED:
        return take(column, row)
    entry = row.diagram.constant(column[0])
    for k in range(1, len(column)):
        entry = where(row == k, column[k], entry)
    return entry


def binary_search(x: Array, place: Signal) -> Signal:
    """The position of the last of `x` that is not past `place`, or else 0."""
    d = place.diagram
    entries = d.constant(x)
    first = d.constant(0)
    count = len(x)  # of the positions from `first` on, among which it lies
    while count > 1:
        half = count // 2
        first = first + half * (place >= take(entries, first + half))
        count -= half
    return first
