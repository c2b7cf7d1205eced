"""What the driver and the back ends agree on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from cbd.blocks import Array
from cbd.blocks.numerics import EVENT_LOG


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
