"""What a run was asked for, kept with its trace so that a page can run it again."""

from collections.abc import Mapping
from typing import NamedTuple

from cbd.blocks import Array
from cbd.rewrite.initial import parameter_for
from cbd.run.setup import Setup

MOST_KEPT = 1 << 16  # numbers of inputs; more are known only if the trace recorded them


class Recipe(NamedTuple):
    setup: Setup
    parameters: Mapping[str, Array]
    ticks: int = 0  # that were asked for, even if the run stopped sooner
    until: float | None = None
    inputs: Mapping[str, Array] = {}  # only of a run that was asked for in one piece
    retuned: bool = False  # a parameter was changed on the way

    def extended(
        self,
        ticks: int,
        until: float | None,
        inputs: Mapping[str, Array],
        parameters: Mapping[str, Array],
    ) -> "Recipe":
        """The same run, going on to this many ticks in all."""
        if self.ticks:
            retuned = self.retuned or any(map(self._is_new, parameters.items()))
            return Recipe(self.setup, self.parameters, ticks, until, {}, retuned)
        is_small = sum(x.size for x in inputs.values()) <= MOST_KEPT
        copies = {name: x.copy() for name, x in inputs.items()} if is_small else {}
        return Recipe(self.setup, {**self.parameters, **parameters}, ticks, until, copies)

    def given_values(self) -> dict[int, Array]:
        """What its parameters, and the constants that it set, began as, by block number."""
        return {
            node.number: self.parameters.get(node.path, node.block.compute())
            for node in self.setup.program.parameters.values()
        }

    def initial_values(self) -> dict[str, Array]:
        """Those that the run was given, by the names of their states."""
        setup = self.setup
        program = setup.program
        if setup.state is not None:
            return {name: program.state.view(setup.state, x) for name, x in program.states.items()}
        return {name: self.parameters[parameter_for(name)] for _, name in setup.request.initial}

    def _is_new(self, setting: tuple[str, Array]) -> bool:
        name, value = setting
        old = self.parameters.get(name)
        if old is None:
            old = self.setup.program.parameters[name].block.compute()
        return value.tobytes() != old.tobytes()  # which is quicker than comparing arrays
