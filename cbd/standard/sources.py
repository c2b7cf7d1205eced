"""Signals of time. Each takes the diagram, as in `cbd.step(d, at=1)`."""

from collections.abc import Sequence
from math import tau

from numpy.typing import ArrayLike

from cbd.blocks import Integrator, Piecewise, Sample, State, Time
from cbd.blocks.ticks import ROUNDING
from cbd.build.composites import block
from cbd.build.diagram import Diagram
from cbd.build.functions import floor, fmod, maximum, sin, where
from cbd.build.signals import Signal, Value
from cbd.core.node import Node
from cbd.core.schedule import ancestors


def just_after(d: Diagram) -> Signal:
    """The time, nudged so that a switching time within rounding of a tick is that tick."""
    return d.time * (1 + ROUNDING)


def switching(value: Signal, *settings: Value) -> Signal:
    """Mark `value` as one that jumps at set times, unless a setting may move those meanwhile."""
    d = value.diagram

    def between_ticks(node: Node) -> Sequence[Node]:
        return () if isinstance(node.block, State | Sample) else d.inputs_of(node)

    sources = ancestors([x.node for x in settings if isinstance(x, Signal)], between_ticks)
    if any(isinstance(x.block, Time | Integrator) or None in between_ticks(x) for x in sources):
        return value
    return value.through(Piecewise())


@block(icon="step")
def step(d: Diagram, at: Value = 0, before: Value = 0, after: Value = 1) -> Signal:
    """`before`, and from the time `at` on, `after`."""
    done = just_after(d) >= at
    return where(switching(done, at), after, before)


@block(icon="ramp")
def ramp(d: Diagram, slope: Value = 1, at: Value = 0) -> Signal:
    """0, and from the time `at` on, slope (t - at)."""
    return step(d, at) * maximum(d.time - at, 0) * slope


@block(icon="sine")
def sine(d: Diagram, amplitude: Value = 1, frequency: Value = 1, phase: Value = 0) -> Signal:
    """amplitude sin(2 pi frequency t + phase). The frequency is in cycles per unit of time."""
    return sin(d.time * tau * frequency + phase) * amplitude


@block(icon="pulse")
def pulse(
    d: Diagram, period: Value = 1, width: Value | None = None, at: Value = 0, height: Value = 1
) -> Signal:
    """From the time `at` on, `height` for the first `width` of each period: by default, half."""
    t = just_after(d)
    period = d.signal_of(period)
    width = period / 2 if width is None else d.signal_of(width)
    d.check((period > 0) & (width >= 0) & (width <= period), "a width must lie within the period.")
    rise = maximum(floor((t - at) / period), 0) * period + at
    on = (t >= rise) & (t < rise + width)
    return switching(on, period, width, at) * height


@block(icon="sequence")
def sequence(d: Diagram, values: ArrayLike) -> Signal:
    """One of `values` at each tick, over and over."""
    table = d.constant(values)
    return table[fmod(d.tick, len(table))]
