"""A whole run, whose rows are at its ticks, or at times that the user chose."""

from contextlib import closing
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cbd.blocks import Array
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.run.driver import Driver
from cbd.run.setup import Setup, Values
from cbd.run.trace import Trace


class Length(NamedTuple):
    """The arguments that say how long a run is."""

    steps: int | None
    until: float | None
    times: ArrayLike | None
    inputs: Values


def prepare(setup: Setup, length: Length) -> "AtTicks":
    """A run that is ready to `go`. Bad arguments raise here."""
    steps, until, times, inputs = length
    if times is None:
        return AtTicks(setup, steps, until, inputs)
    if steps is not None or until is not None:
        raise DiagramError("give times= without steps= or until=.")
    times = as_array(times, "times").copy()
    rising = times.ndim == 1 and times.size and (np.diff(times) > 0).all()
    if not (rising and times[0] >= 0 and np.isfinite(times[-1])):
        raise DiagramError("times must be a list of finite times from 0 on, in rising order.")
    return (BetweenTicks if setup.program.needs_ticks else MovedTicks)(setup, times, inputs)


class AtTicks:
    """The usual run, with a row at each tick."""

    def __init__(self, setup: Setup, steps: int | None, until: float | None, inputs: Values):
        self.driver = Driver(setup)
        self.plan = self.driver.plan(steps, until, inputs)

    def go(self) -> None:
        with closing(self.driver):
            self.advance()

    def advance(self) -> None:
        self.driver.advance(self.plan)

    def trace(self) -> Trace:
        """The rows so far, even if the run failed."""
        return self.driver.trace()


class MovedTicks(AtTicks):
    """If no block acts at ticks, the ticks can be moved to the chosen times. The first is at 0."""

    def __init__(self, setup: Setup, times: Array, inputs: Values) -> None:
        ticks = np.concatenate([[0.0], times]) if times[0] else times
        super().__init__(setup._replace(tick_times=ticks), len(ticks), None, inputs)
        self.unwanted = 0 if setup.last_row_only else len(ticks) - len(times)

    def trace(self) -> Trace:
        trace = super().trace()
        return trace.with_rows(trace.rows[self.unwanted :], trace.time[self.unwanted :])


class BetweenTicks(AtTicks):
    """The ticks stay dt apart. Each row is a short step that a copy of the driver takes."""

    def __init__(self, setup: Setup, times: Array, inputs: Values) -> None:
        super().__init__(setup._replace(last_row_only=True), None, times[-1], inputs)
        self.shapes = {name: node.shape for name, node in setup.program.named_inputs.items()}
        self.times = times
        self.kept = slice(-1 if setup.last_row_only else 0, None)
        self.rows: list[Array] = []
        self.reached: list[float] = []
        self.last = super().trace()

    def advance(self) -> None:
        driver = self.driver
        for time in self.times.tolist():
            rest = {
                name: x if x.shape == self.shapes[name] else x[driver.ticks :]
                for name, x in self.plan.inputs.items()
            }
            plan = driver.plan(until=time, inputs=rest)
            driver.advance(plan, short_step=False)
            aside = driver
            if not driver.stopped:
                aside = copy(driver)
                aside.advance(plan._replace(ticks=0))
            self.last = aside.trace()
            self.rows.append(self.last.rows[-1].copy())
            self.reached.append(self.last.time[-1] if aside.stopped else time)
            if aside.stopped:
                break

    def trace(self) -> Trace:
        if not self.rows:
            return self.last
        rows = np.array(self.rows[self.kept])
        return self.last.with_rows(rows, np.array(self.reached[self.kept]))
