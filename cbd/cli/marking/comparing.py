"""Where a submission's run first differs from the reference's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbd.blocks import Array
from cbd.build.elements import element_name
from cbd.core.errors import DiagramError, choices
from cbd.run.trace import Trace

ROUNDING = 1e-12  # the rounding that is allowed in a result of 0, among numbers near 1
SAME_TIME = 1e-6  # relative; a run that an event stops may end between two steps


class Difference(NamedTuple):
    output: str  # blank if the runs differ only in when they end
    time: float
    expected: float
    found: float

    def __str__(self) -> str:
        if not self.output:
            return f"it ends at t = {self.found:.10g}, and should end at {self.expected:.10g}."
        return (
            f'at t = {self.time:.10g}, "{self.output}" is {self.found:.12g} '
            f"and should be {self.expected:.12g}."
        )


class Answer:
    """The reference's outputs, and how far from them a submission may be.

    The tolerance is relative to an output's largest size so far. Its size at the moment would fail
    a right answer wherever it crosses 0, and its largest size in the whole run would pass a wrong
    start to a factorial.
    """

    def __init__(self, trace: Trace, relative: float, absolute: float | None) -> None:
        self.time = trace.time
        self.outputs = dict(trace)
        self.relative = relative
        largest = max(size(values).max(initial=0) for values in trace.values())
        self.absolute = ROUNDING * min(largest or 1, 1) if absolute is None else absolute

    def first_difference(self, trace: Trace) -> Difference | None:
        rows = min(len(self.time), trace.steps)
        differences = []
        for name, expected in self.outputs.items():
            found = self.counterpart(name, trace)
            if found.shape[1:] != expected.shape[1:]:
                raise DiagramError(
                    f'"{name}" has shape {found.shape[1:]}, and not {expected.shape[1:]}.'
                )
            is_wrong = ~self.agree(expected[:rows], found[:rows])
            if is_wrong.any():
                at = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
                element = element_name(name, tuple(map(int, at[1:])))
                differences.append(Difference(element, self.time[at[0]], expected[at], found[at]))
        if differences:
            return min(differences, key=lambda difference: difference.time)
        end = trace.time[-1]
        if trace.steps != len(self.time) or abs(end - self.time[-1]) > SAME_TIME * end:
            return Difference("", min(end, self.time[-1]), self.time[-1], end)
        return None

    def counterpart(self, name: str, trace: Trace) -> Array:
        """The student's output of that name, in upper or lower case. A lone one needs no name."""
        if name in list(trace):
            return trace[name]
        others = [other for other in trace if other not in self.outputs]
        alike = [other for other in others if other.lower() == name.lower()]
        if len(alike) == 1:
            return trace[alike[0]]
        if len(trace) == len(self.outputs) == 1:
            return trace[others[0]]
        raise DiagramError(f'it has no output "{name}".{choices(name, trace)}')

    def agree(self, expected: Array, found: Array) -> NDArray[np.bool_]:
        allowed = self.relative * np.maximum.accumulate(size(expected)) + self.absolute
        return np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)


def size(values: Array) -> Array:
    """The absolute values, with 0 for an infinity, which would make every later value right."""
    return np.where(np.isfinite(values), abs(values), 0)
