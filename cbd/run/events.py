"""The events of a run, from the rows that its Log block added."""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbd.backends.layout import Layout
from cbd.blocks import Array
from cbd.blocks.continuous import Log


class EventRecord(namedtuple("EventRecord", ["name", "time"])):
    """An event in a trace. It unpacks to its `name` and its `time`."""

    row: Array
    layout: Layout[str]

    @property
    def states(self) -> dict[str, Any]:
        """Each integrator and mode by name, as it was at the event, before any reset."""
        return {name: self.layout.view(self.row, name).copy()[()] for name in self.layout.shapes}


def events_in(log: Log | None, batches: Sequence[Array], count: int, lanes: int) -> list[Any]:
    """Those of the first `count` batches. For a run in lanes, it is a list for each lane."""
    if log is None or not count:
        return []
    rows = np.concatenate(batches[:count])
    if not lanes:
        return listed(log, rows)
    # Each entry of a row is then a strip of lanes, and the first is the members' numbers.
    entries = 2 + len(log.events) + len(log.states)
    rows = rows.reshape(len(rows), entries, -1).transpose(0, 2, 1).reshape(-1, entries)
    rows = rows[rows[:, 0].argsort(kind="stable")]
    starts = np.searchsorted(rows[:, 0], np.arange(1, lanes))
    return [listed(log, own) for own in np.split(rows[:, 1:], starts)]


def listed(log: Log, rows: Array) -> list[EventRecord]:
    layout = Layout(dict(log.states))
    first_state = 1 + len(log.events)
    happened, numbers = np.nonzero(rows[:, 1:first_state])
    rows = rows[happened]
    events = []
    for number, time, states in zip(
        numbers.tolist(), rows[:, 0].tolist(), rows[:, first_state:], strict=True
    ):
        event = EventRecord(log.events[number], time)
        event.row = states
        event.layout = layout
        events.append(event)
    return events
