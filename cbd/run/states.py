"""The states that a run ends with, and that another may start from."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.program import Program
from cbd.blocks import Array
from cbd.blocks.stateful import refuse_stateful
from cbd.build.elements import by_element, element_names, shape_among
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices


class FinalState(dict[str, Any]):
    """Each state by name. Given as `initial=`, it resumes the run exactly where it ended.

    For that it also carries what the user does not see: a relay's memory, the value that a slow
    Delay is holding, and how far the sampled blocks are into their periods.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.hidden: dict[str, Any] = {}
        self.samples: dict[str, tuple[str, Any]] = {}  # for each held value, its Delay as it ended
        self.age = 0  # in ticks
        self.aliases: dict[str, str] = {}  # other names for the states

    def __missing__(self, name: str) -> Any:
        """Another name for a state, or that of an array which `expand` has taken apart."""
        if shape := shape_among(name, self):
            return np.reshape([self[element] for element in element_names(name, shape)], shape)
        return self[self.aliases[name]]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self.aliases.get(name, name))  # type: ignore[call-overload]

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self.aliases.get(name, name), default)

    def resumed(self) -> dict[str, Any]:
        """The hidden values. A slow Delay that was given another value holds the old no longer."""
        hidden = dict(self.hidden)
        for held, (name, value) in self.samples.items():
            if not np.array_equal(self.get(name), value):
                del hidden[held]
        return hidden

    def copy(self) -> Self:
        return copy(self)

    def __or__(self, changes: Any) -> Any:
        result = self.copy()
        result.update(changes)
        return result


def final_state(program: Program, flat: Array, age: int) -> FinalState:
    own = flat.copy()
    final = FinalState((name, program.state.view(own, x)[()]) for name, x in program.finals.items())
    final.hidden = {name: program.state.view(own, x)[()] for name, x in program.hidden.items()}
    final.samples = {held: (name, final[name].copy()) for held, name in program.slow.items()}
    final.age = age
    final.aliases = program.state_aliases
    return final


def initial_values(program: Program, initial: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """A checked copy of each value, under its state's first name."""
    given = by_element(initial, program.states)
    if isinstance(initial, FinalState):
        if initial.age:
            remedy = "To go on, use a cbd.Simulation. To start it afresh, give dict(final)."
            refuse_stateful(program.step, "a final state cannot resume it", remedy)
        if initial.age and program.delay_lines:
            line = program.delay_lines[0]
            raise DiagramError(
                f'a final state does not hold what is on its way through "{line}".',
                remedy="To go on, use a cbd.Simulation. To start it empty, give dict(final).",
                block=line,
            )
        given |= {name: x for name, x in initial.resumed().items() if name in program.hidden}
    values = {}
    for name, value in given.items():
        listed = program.state_aliases.get(name, name)
        if listed not in program.states:
            problem = f'"{program.name}" has no state "{name}".{choices(name, program.finals)}'
            raise DiagramError(problem, block=name)
        shape = program.states[listed].shape
        values[listed] = as_array(value, f'the initial value of "{name}"').copy()
        if values[listed].shape != shape:
            problem = f'the state "{name}" has shape {shape}, not {values[listed].shape}.'
            raise DiagramError(problem, block=name)
    return values


def whole_state(program: Program, values: Mapping[str, Array]) -> Array | None:
    """The state itself, if `values` is all of it. Resuming then needs no new code."""
    if not values or len(values) != len(program.delays):
        return None
    state = np.zeros(program.state.size)
    for name, value in values.items():
        program.state.view(state, program.states[name])[...] = value
    return state if np.isfinite(state).all() else None  # the other way names what is wrong
