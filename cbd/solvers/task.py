"""What a solver is asked to do in one step of the diagram."""

from collections.abc import Sequence
from typing import NamedTuple

from cbd.blocks.ticks import ROUNDING
from cbd.build.signals import Signal
from cbd.solvers.history import DelayLine
from cbd.solvers.memory import Memory
from cbd.solvers.methods import Rosenbrock, RungeKutta
from cbd.solvers.system import System
from cbd.solvers.tolerance import Tolerances
from cbd.solvers.wiring import Wiring

SAME_TIME = 4 * ROUNDING  # two times are one if they differ by less than this fraction


class Task(NamedTuple):
    wiring: Wiring
    method: RungeKutta | Rosenbrock
    adaptive: bool  # it chooses its own steps, and does not take one a tick
    may_turn_stiff: bool  # the driver will change methods if the system proves stiff
    standalone: bool  # it is exported, so it has no driver to pause for and no SciPy to call
    target: Signal  # the time to reach
    dt: Signal
    tolerances: Tolerances
    held: Sequence[Signal]  # the values that the flow reads, and that change only at ticks
    delays: Sequence[Signal]  # how long each transport delay is

    def system(self, memory: Memory) -> System:
        """x' = f(t, x), with the switches frozen as they are in `memory`."""
        return System(self.wiring, memory.context(self.held), self.standalone)

    def delay_lines(self, memory: Memory) -> list[DelayLine]:
        pairs = zip(memory.histories, self.delays, strict=True)
        return [DelayLine(history, delay, memory.t, memory.smoothness) for history, delay in pairs]
