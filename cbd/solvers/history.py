"""What a transport delay remembers: a polynomial for each step, in a ring of the latest ones.

A break is a point at which a signal is not smooth: a jump is of order 0, a corner of order 1, and
so on. Each step records the order at its start. When a break comes out of the delay, the solver
stops there, as at a switch. Once integrated, it is a new break, one order smoother.
"""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cbd.blocks import Shape
from cbd.build.functions import add_at, concatenate, fmod, minimum, stack, where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, summed
from cbd.solvers.vectors import all_of

T = TypeVar("T")
CAPACITY = 1 << 14  # steps within one delay
MOST_NUMBERS = 1 << 24  # in the ring, so that a large array keeps fewer steps
AHEAD = 4  # one step reads at most so many recorded steps, so it cannot stride over a bump
SMOOTH = 4  # a break of this order does not disturb a step
NODES = (1 - np.cos(np.linspace(0, np.pi, 6))) / 2  # where in a step its input is sampled
PROBE = 0.5  # and where the polynomial through those is checked
FITTING = np.linalg.inv(np.vander(NODES, increasing=True)).round(9)  # fixed digits on any machine
START, SIZE, ORDER = range(3)  # the columns of `steps`


class Window(NamedTuple, Generic[T]):
    """The ring, and the numbers of the recorded steps that the current step may read."""

    steps: T
    polynomials: T
    first: T
    last: T


class History(NamedTuple):
    window: Window[Any]
    count: Any  # how many steps have been recorded
    peak: Any  # the input's largest size so far


def window_shapes(shape: Shape) -> list[Shape]:
    rows = max(64, min(CAPACITY, MOST_NUMBERS // (len(NODES) * int(np.prod(shape)))))
    return [(rows, 3), (rows, len(NODES), *shape), (), ()]


def empty(initial: Signal, delay: Signal) -> History:
    """A history of one step, which stands for the time before the start."""
    d = initial.diagram
    steps, polynomials, *_ = window_shapes(initial.shape)
    first = stack([initial, *[initial.filled(0)] * (len(NODES) - 1)])
    window = Window(
        add_at(d.zeros(steps), 0, stack([-delay, delay, SMOOTH])),
        add_at(d.zeros(polynomials), 0, first),
        0.0,
        0.0,
    )
    return History(window, 1.0, abs(initial))


def row(ring: Signal, number: Any) -> Signal:
    return ring[fmod(number, len(ring))]


def value_at(window: Window[Signal], then: Signal) -> Signal:
    """The input as it was at a time. Beyond the window, its last polynomial goes on."""
    later = [window.first + i for i in range(1, AHEAD + 1)]
    have_begun = [all_of(i <= window.last, then >= row(window.steps, i)[START]) for i in later]
    number = window.first + summed(have_begun)
    step = row(window.steps, number)
    return polynomial(list(row(window.polynomials, number)), (then - step[START]) / step[SIZE])


def polynomial(coefficients: Sequence[Signal], fraction: Any) -> Signal:
    """By Horner's rule. The constant term comes first."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * fraction + coefficient
    return total


class DelayLine:
    """A transport delay at the time `now`, where its input has a break of this `order`."""

    def __init__(self, history: History, delay: Signal, now: Signal, order: Signal) -> None:
        self.history = history
        self.delay = delay
        self.now = now
        self.order = order

    def arrival(self, number: Signal) -> Signal:
        """When a step begins to come out of the delay."""
        recorded = row(self.history.window.steps, number)[START]
        return where(number < self.history.count, recorded, self.now) + self.delay

    def order_of(self, number: Signal) -> Signal:
        recorded = row(self.history.window.steps, number)[ORDER]
        return where(number < self.history.count, recorded, self.order)

    def moved_on(self, time: Signal) -> History:
        """The history, with its window from the step that comes out at `time` to the next break."""
        window = self.history.window
        newest = self.history.count - 1
        arrived = [self.arrival(window.first + i) <= time for i in range(1, AHEAD + 2)]
        first = minimum(window.first + summed(arrived), newest)
        last = first
        for i in range(1, AHEAD):
            is_smooth = self.order_of(first + i) >= SMOOTH
            goes_on = all_of(last == first + (i - 1), is_smooth, last < newest)
            last = last + goes_on
        return self.history._replace(window=window._replace(first=first, last=last))


def fitted(samples: Sequence[Signal]) -> tuple[list[Signal], Signal]:
    """The polynomial through samples at the NODES, and its error at the PROBE, which comes last."""
    first, *others, probe = samples
    changes = [sample - first for sample in others]  # so that a constant stays exact
    coefficients = [first]
    for weights in FITTING[1:, 1:]:
        coefficients.append(summed([w * x for w, x in zip(weights, changes, strict=True)]))
    return coefficients, polynomial(coefficients, PROBE) - probe


def written(history: History, step: Sequence[Any], coefficients: Sequence[Signal]) -> History:
    """With a trial step in the ring's next place. It counts only once it is accepted."""

    def overwritten(ring: Signal, values: Signal) -> Signal:
        place = fmod(history.count, len(ring))
        # This is ring[place] = values: take the old ones away, and then add the new.
        amounts = concatenate([-ring[place][None], finite_or(values, 0)[None]])
        return add_at(ring, stack([place, place]), amounts)

    window = history.window._replace(
        steps=overwritten(history.window.steps, stack(step)),
        polynomials=overwritten(history.window.polynomials, stack(coefficients)),
    )
    return history._replace(window=window)
