"""The solver's loop, which takes its memory on to a tick."""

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
from cbd.solvers.stepping import SAME_TIME, Attempt, Task
from cbd.solvers.structure import Wiring
from cbd.solvers.system import HUGE, Reading
from cbd.solvers.vectors import Vector, maximum, where

FIRST_STEP = 2.0**-10  # of dt


def at_the_start(task: Task, histories: Sequence[history.History]) -> Memory:
    """The states themselves come from the diagram, when it is first rewound to time 0."""
    states = task.wiring.states.full(0)
    surfaces = task.wiring.surfaces.full(0)
    h = task.dt * (FIRST_STEP if task.adaptive else 2)
    return Memory(
        t=0.0,
        x=states,
        slope=states,
        discrete=[],
        curve=Curve(0.0, 1.0, states, [states] * task.method.terms),
        control=Control(h, NEVER, 0.0, 0.0, states, states, 0.0, 0.0, 0.0),
        switches=Switches(surfaces, surfaces, Reading(*[surfaces] * 4), surfaces),
        instants=Instants(*[surfaces] * len(Instants._fields)),
        histories=histories,
        smoothness=0.0,
        status=Status(0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    )


def budget(wiring: Wiring) -> int:
    """The effort after which it pauses for the driver: some milliseconds' worth."""
    work = sum(prod(node.shape) for node in wiring.flow.model.nodes)
    return int(np.clip(2e6 / (work + 10 * wiring.states.size), 3, 10_000))


def is_too_stiff(task: Task, memory: Memory) -> Any:
    if not task.may_turn_stiff:
        return 0.0
    return memory.status.stiffness > stiffness.patience(task.wiring.states.size)


def advance(task: Task, memory: Memory, log: Log | None) -> Memory:
    """Go on until the last step covers the target, and nothing up to it is left to settle."""

    def is_well(memory: Memory) -> Any:
        return (memory.status.failure == 0) * (1 - memory.status.ended)

    def must_settle(memory: Memory) -> Any:
        due = memory.t <= task.target * (1 + SAME_TIME)
        return memory.status.unsettled * due * is_well(memory)

    def must_step(memory: Memory) -> Any:
        behind = memory.t < task.target * (1 - SAME_TIME)
        wanted = behind * (1 - memory.status.unsettled) * is_well(memory)
        if task.standalone:  # there is no driver to pause for
            return wanted
        rested = memory.status.effort < budget(task.wiring)
        return wanted * rested * (1 - is_too_stiff(task, memory))

    def attempt(memory: Memory) -> tuple[Memory, Any]:
        memory = Attempt(task, memory).result
        return memory, must_step(memory)

    def settle_and_step(memory: Memory) -> tuple[Memory, Any]:
        memory = settle(task, memory, must_settle(memory), log)
        memory = repeat("step", must_step(memory), memory, attempt)
        return memory, must_settle(memory)

    return repeat(
        "advance", maximum(must_settle(memory), must_step(memory)), memory, settle_and_step
    )


def rewind(task: Task, memory: Memory, wanted: Signal, t: Signal, x: Vector) -> Memory:
    """Go back to a sample, because the last step ran past it with values that no longer hold."""

    def go_back(memory: Memory) -> Memory:
        system = task.system(memory)
        g = system.signals(system.at(t, x))
        return memory._replace(
            t=t,
            x=x,
            control=memory.control._replace(stop_at=NEVER, leap=0.0),
            switches=memory.switches._replace(crossed=task.wiring.surfaces.full(0)),
            instants=memory.instants._replace(g=where(system.dormant(t, x), -2 * HUGE, g)),
            status=memory.status._replace(unsettled=1.0, rewound=1.0),
        )

    return when("rewind", wanted, memory, go_back)
