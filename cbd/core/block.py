"""A block: an operation with some input ports and one output."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import DiagramError

Shape: TypeAlias = tuple[int, ...]
Array: TypeAlias = NDArray[np.float64]
Gradients: TypeAlias = Sequence[Callable[[], Any] | None]


class Block:
    """A block holds only its settings. Its name and its wires belong to the graph.

    To run, it needs only `ports`, `feedthrough` and `compute`. The rest are traits, which let the
    layers around the core work with a block whose class they have never heard of. In `switch`,
    `feature` and `gradient` the arguments are signals, and `x.through(block)` places a block.
    """

    ports: tuple[str, ...] = ("in",)
    feedthrough = True  # its output waits for this step's inputs

    time_varying = False  # its output may change although its inputs do not
    needs_clock = False  # it depends on the time, of which the core knows nothing
    checks = False  # a NaN from it stops the run, even if nothing reads it
    opaque = False  # its derivative can be found only by trying nearby inputs
    may_give_nan = False  # from finite inputs, as a square root does
    rearranges = False  # it only moves elements about
    selects = False  # some elements of its inputs may have no effect on its output, as in max
    hides_nan = False  # it does not even pass on a NaN in those elements
    symbol = ""  # what a drawing writes on it, if not its kind
    icon = ""  # or the picture that stands for it
    port_labels: tuple[str, ...] = ()  # what a drawing writes at its ports, if not their names
    notes: tuple[str, ...] = ()  # the settings that its symbol does not show

    @property
    def kind(self) -> str:
        return type(self).__name__

    def compute(self, *inputs: Any) -> Any:
        """The output, from a number or an array at each port. This is the block's meaning."""
        raise NotImplementedError(f"{self.kind} blocks need their values handed in.")

    def shape(self, inputs: Sequence[Shape]) -> Shape:
        """The output's shape: by default, NumPy's broadcast. A misfit raises ValueError."""
        if len(set(inputs)) == 1:
            return inputs[0]
        try:
            return np.broadcast_shapes(*set(inputs))
        except ValueError:
            raise ValueError("these shapes do not broadcast") from None

    def declared_shape(self, inputs: Sequence[Shape | None]) -> Shape | None:
        """The output's shape, if it is known before all the inputs' shapes are."""
        return None

    def is_linear(self, varying: Collection[int]) -> bool:
        """Whether the output is linear in the `varying` ports, while the others stay fixed."""
        return self.rearranges

    def switch(self, x: Sequence[Any], watch: Any) -> Any:
        """If it has corners or jumps: its output with those frozen. See `cbd.solvers.watch`."""
        return None

    def feature(self, x: Sequence[Any]) -> Any:
        """If it can turn a slow input into a narrow bump, as exp can: what to watch for that."""
        return None

    def gradient(self, g: Any, y: Any, x: Sequence[Any]) -> Gradients:
        """From the gradient `g` at the output `y`, how to build the gradient at each input `x`.

        Each is a function, so that only those that are wanted add blocks. None stands for zero.
        """
        raise NotImplementedError


class Elementwise(Block):
    """A block that treats each element alone, with NumPy's broadcasting."""


@cache
def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"in{i}" for i in range(1, count + 1))


def as_array(value: ArrayLike, what: str) -> Array:
    """`value` as float64, copied only if it has to be. `what` names it in an error."""
    try:
        if is_masked(value):
            raise ValueError("some of its values are masked")
        array = np.asarray(value)
        if array.dtype.kind in "biuf" or isinstance(value, int):
            return np.asarray(array, dtype=np.float64, order="C")
    except (ValueError, OverflowError, RecursionError) as error:
        raise DiagramError(f"{what} must be a number or an array of numbers: {error}.") from None
    raise DiagramError(f"{what} must be a real number or an array of them, not {value!r:.60}.")


def is_masked(value: Any) -> bool:
    """NumPy drops a mask in silence, and would leave the values under it as data."""
    if isinstance(value, list | tuple):
        only_numbers = set(map(type, value)) <= {int, float, np.float64}
        return not only_numbers and any(map(is_masked, value))
    return hasattr(value, "recordmask") and bool(np.any(value.mask))
