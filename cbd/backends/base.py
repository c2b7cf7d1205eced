"""What the driver and the back ends agree on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from cbd.blocks import Array


class Outcome(NamedTuple):
    done: int  # whole steps
    state: Array  # after them; meaningless if there is an error
    stopped: bool = False
    error: BaseException | None = None  # from the step after them, or perhaps an earlier one


# run(state, sources, rows, starting): fill each row of the trace with a step. It gets one array
# for each of the program's sources, with a row a step if the source varies in time. It never
# changes `state`, so a stretch that fails can be run again.
Runner: TypeAlias = Callable[[Array, Sequence[Array], Array, bool], Outcome]
