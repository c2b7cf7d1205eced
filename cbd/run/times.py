"""A run whose rows are at times that the user chose."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from cbd.blocks import Array
from cbd.core.block import as_array
from cbd.core.errors import DiagramError
from cbd.run.driver import Driver
from cbd.run.setup import Setup, Values
from cbd.run.trace import Trace


def at_times(setup: Setup, times: ArrayLike, inputs: Values) -> Trace:
    wanted = as_array(times, "times").copy()
    rising = wanted.ndim == 1 and wanted.size and (np.diff(wanted) > 0).all()
    if not (rising and wanted[0] >= 0 and np.isfinite(wanted[-1])):
        raise DiagramError("times must be a list of finite times from 0 on, in rising order.")
    if setup.program.needs_ticks:
        return between_ticks(setup, wanted, inputs)

    # Nothing acts at ticks, so the ticks may as well be at those times. The first is at 0.
    skipped = 1 if wanted[0] else 0
    driver = Driver(setup._replace(tick_times=np.concatenate([[0.0] * skipped, wanted])))
    driver.advance(driver.plan(skipped + len(wanted), inputs=inputs))
    trace = driver.trace()
    return trace.with_rows(trace.rows[skipped:], trace.time[skipped:])


def between_ticks(setup: Setup, times: Array, inputs: Values) -> Trace:
    """The ticks go on as ever, and each row is a look aside that leaves no mark on them."""
    driver = Driver(setup._replace(last_row_only=True))
    given = driver.plan(until=times[-1], inputs=inputs).inputs
    shapes = {name: node.shape for name, node in setup.program.named_inputs.items()}
    rows = []
    reached = []
    for time in times.tolist():
        first = driver.ticks
        rest = {name: x if x.shape == shapes[name] else x[first:] for name, x in given.items()}
        plan = driver.plan(until=time, inputs=rest)
        driver.advance(plan, short_step=False)
        aside = driver
        if not driver.stopped:
            aside = copy(driver)
            aside.advance(plan._replace(ticks=0))
        last = aside.trace()
        rows.append(last.rows[-1].copy())
        reached.append(last.time[-1] if aside.stopped else time)
        if aside.stopped:
            break
    return last.with_rows(np.array(rows), np.array(reached))
