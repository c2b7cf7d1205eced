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
    done: int  # whole steps
    state: Array  # after them; meaningless if there is an error
    stopped: bool = False
    error: BaseException | None = None  # from the step after them, or perhaps an earlier one
    log: Sequence[Array] = ()  # the rows that its Log block added, in batches


# run(state, sources, rows, starting): fill each row of the trace with a step. It gets one array
# for each of the program's sources, with a row a step if the source varies in time. It never
# changes `state`, so a stretch that fails can be run again.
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
    with event_log() as rows:
        return run(*arguments)._replace(log=rows)
