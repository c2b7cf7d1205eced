"""What the driver and the back ends agree on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cbd.blocks import Array, Function
from cbd.blocks.base import as_array
from cbd.core.errors import SimulationError
from cbd.core.graph import Node


class Outcome(NamedTuple):
    done: int  # whole steps
    state: Array  # after them; meaningless if there is an error
    stopped: bool = False
    error: BaseException | None = None  # from the step after them, or perhaps an earlier one


# run(state, sources, rows, starting): fill each row of the trace with a step. It gets one array
# for each of the program's sources, with a row a step unless the source is steady. It never
# changes `state`, so a stretch that fails can be run again.
Runner: TypeAlias = Callable[[Array, Sequence[Array], Array, bool], Outcome]


def guarded(node: Node) -> Callable[..., Any]:
    """A Function block's function, kept from changing its inputs or returning another shape."""
    block = node.block
    assert isinstance(block, Function)

    def call(*inputs: Any) -> Any:
        try:
            result = block.function(*(np.array(x) if np.ndim(x) else float(x) for x in inputs))
        except Exception as error:
            error.add_note(f"raised in {node}")
            raise
        value = as_array(result, f"the result of {node}")
        if value.shape != node.shape:
            raise SimulationError(
                f"{node} returned shape {value.shape}, not {node.shape}. "
                f"Declare it with @cbd.function(shape={value.shape})."
            )
        return value.copy() if value.shape else float(value)

    return call
