"""The solver's main loop, which settles and steps in turn until it reaches a tick."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from cbd.blocks.continuous import Log
from cbd.build.signals import Signal
from cbd.rewrite.control_flow import repeat, when
from cbd.solvers import history, stiffness
from cbd.solvers.memory import NEVER, Control, Instants, Memory, Status, Switches
from cbd.solvers.methods import Curve
from cbd.solvers.settling import settle
from cbd.solvers.sides import UNSEEN
from cbd.solvers.stepping import Attempt
from cbd.solvers.system import Reading
from cbd.solvers.task import SAME_TIME, Task
from cbd.solvers.vectors import Vector, all_of, any_of, not_, spread, where
from cbd.solvers.wiring import Wiring

FIRST_STEP = 2.0**-10  # as a fraction of dt


def advance(task: Task, memory: Memory, log: Log | None) -> Memory:
    """Go on until the last step covers the target, and nothing up to it is left to settle."""

    def is_running(memory: Memory) -> Any:
        return all_of(memory.status.failure == 0, not_(memory.status.ended))

    def must_settle(memory: Memory) -> Any:
        is_due = memory.t <= task.target * (1 + SAME_TIME)
        return all_of(memory.status.unsettled, is_due, is_running(memory))

    def must_step(memory: Memory) -> Any:
        is_behind = memory.t < task.target * (1 - SAME_TIME)
        wanted = all_of(is_behind, not_(memory.status.unsettled), is_running(memory))
        if task.standalone:
            return wanted
        within_budget = memory.status.effort < budget(task.wiring)
        return all_of(wanted, within_budget, not_(is_too_stiff(task, memory)))

    def attempt(memory: Memory) -> tuple[Memory, Any]:
        memory = Attempt(task, memory).result()
        return memory, must_step(memory)

    def settle_and_step(memory: Memory) -> tuple[Memory, Any]:
        memory = settle(task, memory, must_settle(memory), log)
        memory = repeat("step", must_step(memory), memory, attempt)
        return memory, must_settle(memory)

    has_work = any_of(must_settle(memory), must_step(memory))
    return repeat("advance", has_work, memory, settle_and_step)


def rewind(task: Task, memory: Memory, wanted: Signal, t: Signal, x: Vector) -> Memory:
    """Go back to a tick, because the last step ran past it with values that no longer hold."""

    def go_back(memory: Memory) -> Memory:
        system = task.system(memory)
        g = system.signals(system.at(t, x))
        return memory._replace(
            t=t,
            x=x,
            control=memory.control._replace(stop_at=NEVER, leap=0.0),
            switches=memory.switches._replace(crossed=task.wiring.surfaces.full(0)),
            instants=memory.instants._replace(g=where(system.inactive(t, x), UNSEEN, g)),
            status=memory.status._replace(unsettled=1.0, rewound=1.0),
        )

    return when("rewind", wanted, memory, go_back)


def at_the_start(task: Task, histories: Sequence[history.History]) -> Memory:
    """The first memory. The initial states come later, when the solver is rewound to time 0."""
    per_state = task.wiring.states.full(0)
    per_surface = task.wiring.surfaces.full(0)
    control = Control(
        h=task.dt * (FIRST_STEP if task.adaptive else 2),  # a fixed step is cut short at the tick
        stop_at=NEVER,
        stop_at_ticks=0.0,
        leap=0.0,
        peak=per_state,
        at_rest_until=per_state,
        forced=0.0,
        attempts=0.0,
        checked=0.0,
    )
    reading = Reading(*[per_surface] * len(Reading._fields))
    return Memory(
        t=0.0,
        x=per_state,
        slope=per_state,
        discrete=[],
        curve=Curve(start=0.0, size=1.0, origin=per_state, terms=[per_state] * task.method.terms),
        modes_on_curve=[spread(0, node.shape) for node in task.wiring.flow.modes],
        control=control,
        switches=Switches(per_surface, per_surface, reading, per_surface),
        instants=Instants(*[per_surface] * len(Instants._fields)),
        histories=histories,
        smoothness=0.0,
        status=Status(),
    )


def budget(wiring: Wiring) -> int:
    """The steps and passes after which it pauses for the driver: some milliseconds' worth."""
    work = sum(prod(node.shape) for node in wiring.flow.model.nodes)
    return int(np.clip(2e6 / (work + 10 * wiring.states.size), 3, 10_000))


def is_too_stiff(task: Task, memory: Memory) -> Any:
    if not task.may_turn_stiff:
        return 0.0
    return memory.status.stiffness > stiffness.patience(task.wiring.states.size)
