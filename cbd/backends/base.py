"""What the driver and the back ends agree on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import Array, Shape
from cbd.blocks.numerics import EVENT_LOG


@dataclass
class Picked:
    """An input whose rows are `table[order]`. Native code reads them where they lie."""

    table: Array
    order: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, key: int | slice) -> Any:
        rows = self.order[key]
        return Picked(self.table, rows) if isinstance(key, slice) else self.table[rows]

    @property
    def shape(self) -> Shape:
        return (len(self), *self.table.shape[1:])

    @property
    def size(self) -> int:
        return prod(self.shape)

    def copy(self) -> Array:
        return self.table[self.order]


class Outcome(NamedTuple):
    """What came of running a chunk of steps."""

    done: int  # the number of steps that were completed
    state: Array  # the state after them. It means nothing if there is an error.
    stopped: bool = False
    error: BaseException | None = None  # it arose in the next step, or perhaps in an earlier one
    log: Sequence[Array] = ()  # the rows of the event log, in batches


# run(state, sources, rows, starting) runs one step for each of the rows, and fills that row in.
# It gets one array for each of the program's sources, with a row a step if the source varies in
# time. It never changes `state`, so a chunk that fails can be run again.
Runner: TypeAlias = Callable[[Array, Sequence[Array], Array, bool], Outcome]


@contextmanager
def event_log() -> Iterator[list[Array]]:
    """Gather the rows that Log blocks add."""
    rows: list[Array] = []
    token = EVENT_LOG.set(rows)
    try:
        yield rows
    finally:
        EVENT_LOG.reset(token)


def with_log(run: Runner, *arguments: Any) -> Outcome:
    """Call a Runner, and put the event log into its Outcome."""
    with event_log() as rows:
        return run(*arguments)._replace(log=rows)
