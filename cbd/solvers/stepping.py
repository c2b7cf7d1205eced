"""One attempt at a step: the stepper, the controller, the locator and the stiffness detector."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cbd.blocks.ticks import ROUNDING
from cbd.build.functions import sqrt
from cbd.build.signals import Signal, diagram_of
from cbd.solvers import controller, history, locator, stiffness
from cbd.solvers.controller import Tolerances, finest_step
from cbd.solvers.memory import NEVER, Memory, failing
from cbd.solvers.methods import Rosenbrock, RungeKutta, Trial
from cbd.solvers.report import Failure
from cbd.solvers.structure import Wiring
from cbd.solvers.system import HUGE, Reading, System
from cbd.solvers.vectors import Vector, either, finite_or, maximum, minimum, times, where

SAME_TIME = 4 * ROUNDING  # relative: so near a tick is at that tick
TOO_EARLY = 0.01  # of a step: so early a crossing needs a step of its own, to be located well
MOST_FORCED = 20  # steps in a row
WINDOW, HOPELESS = 300_000, 1e8  # attempts between looks at the pace; and a tick's worth that is


class Task(NamedTuple):
    """What a solver is asked to do in one step of the diagram."""

    wiring: Wiring
    method: RungeKutta | Rosenbrock
    adaptive: bool
    may_turn_stiff: bool
    standalone: bool
    target: Signal  # the time to reach
    dt: Signal
    tolerances: Tolerances
    held: Sequence[Signal]
    delays: Sequence[Signal]  # how long each transport delay is

    def system(self, memory: Memory) -> System:
        return System(self.wiring, memory.context(self.held), self.standalone)

    def pasts(self, memory: Memory) -> list[history.Reading]:
        pairs = zip(memory.histories, self.delays, strict=True)
        return [history.Reading(past, delay, memory.t, memory.smoothness) for past, delay in pairs]


class Attempt:
    """`result` is the solver's memory after it."""

    def __init__(self, task: Task, memory: Memory) -> None:
        self.task = task
        now = memory.t * (1 + SAME_TIME)
        self.memory = memory._replace(histories=[past.moved_on(now) for past in task.pasts(memory)])
        self.system = task.system(self.memory)
        d = diagram_of(memory.t)

        with d.group("controller", generated=True):
            self.choose_end()
        with d.group("stepper", generated=True):
            sizes = (
                maximum(abs(memory.x), memory.control.peak * 1e-3) + abs(memory.slope) * self.size
            )
            is_read = self.end >= task.target * (1 - SAME_TIME)
            self.trial: Trial = task.method.step(
                self.system, memory.t, self.end, memory.x, memory.slope, sizes, is_read
            )
            self.stages = list(self.system.stages)
        with d.group("controller"):
            self.judge_error()
            self.record_past()
        with d.group("locator", generated=True):
            self.judge_surfaces()
            self.locate()
        with d.group("controller"):
            self.result = self.outcome()
        if task.may_turn_stiff:
            with d.group("stiffness detector", generated=True):
                tick = maximum(task.dt, task.target - memory.t)  # rows may be further apart
                count = stiffness.counted(memory.status.stiffness, self.trial, self.scale, tick)
            self.result = self.result._replace(status=self.result.status._replace(stiffness=count))

    def choose_end(self) -> None:
        memory = self.memory
        task = self.task
        control = memory.control
        self.finest = finest_step(memory.t, task.dt)
        always = task.wiring.flow.watch.is_blind or not self.task.adaptive
        limit = where(either(always, control.stop_at_ticks), task.target, NEVER)
        for past in task.pasts(memory):
            limit = minimum(limit, past.arrival(past.history.window.last + 1))
        limit = maximum(minimum(limit, control.stop_at), memory.t + self.finest)
        self.may_leap = bool(task.wiring.flow.features and task.wiring.flow.surfaces)
        self.leaps = control.leap if self.may_leap else 0.0
        h = where(self.leaps, locator.LEAP * self.finest, maximum(control.h, self.finest))
        end = memory.t + h
        self.end = where(end >= limit - self.finest, limit, end)
        self.size = self.end - memory.t
        self.is_smallest = self.size <= 2.5 * self.finest

    def judge_error(self) -> None:
        """`error` and `roughness` are above 1 if the step is too long."""
        memory = self.memory
        tolerances = self.task.tolerances
        self.scale, self.steep = controller.error_scale(
            self.system, memory.control, self.trial, self.end, tolerances, self.task.dt
        )
        self.ratios = controller.error_ratios(self.trial, self.scale)
        self.error = self.ratios.max(self.size * 0 + 1e-30)
        self.roughness: Any = 1e-9
        if self.task.adaptive and self.system.flow.features:
            stages = [self.system.at(memory.t, memory.x), *self.stages]
            self.roughness = maximum(controller.feature_ratio(self.system, stages), 1e-9)

    def record_past(self) -> None:
        """Fit a polynomial to each transport delay's input. It has to be accurate too."""
        memory = self.memory
        flow = self.system.flow
        self.histories = []
        if not flow.delays:
            return
        moments = [memory.t + self.size * share for share in (*history.NODES, history.PROBE)]
        samples = [self.system.means(t, self.trial.curve.at(t), flow.delayed) for t in moments]
        for past, *values in zip(memory.histories, *samples, strict=True):
            coefficients, error = history.fitted(values)
            size = reduce(np.maximum, map(abs, values))
            peak = finite_or(maximum(past.peak, size), past.peak)
            scale = (size + 1e-4 * peak) * self.task.tolerances.rtol + 1e-300
            began = peak > 1e3 * past.peak  # at its very onset, no fit is relatively right
            ratio = abs(error) / scale * (1 - began * (self.size < self.task.dt * 1e-6))
            self.error = Vector([finite_or(ratio if self.task.adaptive else 0 * ratio, HUGE)]).max(
                self.error
            )
            step = [memory.t, self.size, memory.smoothness]
            self.histories.append(history.written(past, step, coefficients)._replace(peak=peak))

    def judge_surfaces(self) -> None:
        switches = self.memory.switches
        self.reading = switches.reading
        if switches.side:
            self.reading = self.system.survey(self.end, self.trial.x)[0]
            ignored = self.system.dormant(self.memory.t, self.memory.x) | self.leaps
            self.bounds, self.noise = locator.guards(
                self.task.wiring, switches, self.reading, *self.margins(), ignored
            )
            moments = [self.memory.t + self.size * share for share in locator.PROBES]
            probes = [self.system.values(t, self.trial.curve.at(t)) for t in moments]
            bends = locator.bend_ratios(
                switches, probes, self.reading, self.bounds, self.noise, self.size
            )
            self.roughness = maximum(self.roughness, sqrt(finite_or(bends, 0).max(self.size * 0)))
        self.near_pole: Any = 0.0
        if self.may_leap:
            # Nothing can be located at a pole, so the solver leaps it, and sees a jump.
            rushed, near = locator.toward_pole(switches.reading, self.reading, self.finest)
            self.roughness = maximum(self.roughness, 2 * rushed)
            self.near_pole = near * (1 - self.leaps)
        self.is_finite = self.error < HUGE
        self.is_accurate = self.error <= 1
        good = self.is_accurate * either(self.roughness <= 1, self.leaps)
        self.accepted = maximum(good, self.is_smallest * self.is_finite)

    def margins(self) -> tuple[Vector, Vector | None]:
        """How far rounding may have moved each surface's value, and how far past it must get."""
        trial = self.trial
        if trial.damping is None:
            rates = maximum(self.memory.switches.reading.rate_noise, self.reading.rate_noise)
            return rates * self.size, None
        # Rounding does not pile up in a very stiff state. But its curve errs, and it must be
        # further past a surface than that, or it would be pulled back across.
        error = self.scale * 4
        is_pulled = (trial.damping - 1) * error > abs(trial.x - self.memory.x)
        errors = is_pulled * error
        rates, leeway = self.system.stiff_margins(self.end, trial.x, trial.damping, errors)
        return rates * self.size, leeway

    def locate(self) -> None:
        """Cut the step short at the first crossing, if it has one."""
        memory = self.memory
        self.t = self.end
        self.x = self.trial.x
        self.crossed = memory.switches.crossed
        self.too_early: Any = 0.0
        if not self.crossed:
            return
        curve = self.trial.curve
        start = memory.switches.reading.value
        found = self.accepted * abs(self.bounds.crossed(self.reading.value)).any()
        bracket = locator.locate(
            found,
            locator.Bracket(memory.t, self.end, start, self.reading.value, 1.0, 0.0, 0.0),
            self.bounds,
            self.task.dt,
            lambda t: self.task.system(memory).values(t, curve.at(t)),
        )
        crossing = locator.exact_time(bracket, self.bounds, self.noise, memory.t, self.task.dt)
        self.t = where(found, crossing, self.end)
        self.x = where(found, curve.at(self.t), self.x)
        early = self.t - memory.t < TOO_EARLY * self.size
        self.too_early = found * early * (memory.control.stop_at == NEVER) * (1 - self.is_smallest)
        self.accepted = self.accepted - self.too_early
        self.crossed = self.bounds.crossed(bracket.after) * self.accepted

    def outcome(self) -> Memory:
        memory = self.memory
        control = memory.control
        trial = self.trial

        def kept(new: Any, old: Any) -> Any:
            return where(self.accepted, new, old)

        t = kept(self.t, memory.t)
        x = kept(self.x, memory.x)
        growth = 0.9 / self.roughness
        if self.task.adaptive:
            growth = minimum(growth, controller.growth(self.error, self.task.method.order))
        growth = where(self.is_finite, growth, 0)
        # A step that ran past a crossing was long enough, however small its error.
        has_crossed = abs(self.crossed).any()
        growth = where(self.too_early, 0, where(has_crossed, minimum(growth, 1), growth))
        checking = control.attempts >= WINDOW
        peak = maximum(control.peak, abs(x))
        at_rest_until = where(peak > 0, where(self.steep, control.at_rest_until, -1), t)
        control = control._replace(
            h=controller.next_size(self.size, control.h, growth),
            stop_at=where(self.too_early, 2 * self.t - memory.t + 4 * self.finest, NEVER),
            stop_at_ticks=maximum(control.stop_at_ticks, 1 - self.is_finite),
            leap=times(self.near_pole, self.accepted * (1 - has_crossed)),
            peak=peak,
            at_rest_until=kept(at_rest_until, control.at_rest_until),
            forced=kept(where(self.is_accurate, 0, control.forced + 1), control.forced),
            attempts=where(checking, 0, control.attempts + 1),
            checked=where(checking, t, control.checked),
        )
        reading = [kept(*pair) for pair in zip(self.reading, memory.switches.reading, strict=True)]
        switches = memory.switches._replace(reading=Reading(*reading), crossed=self.crossed)

        leapt = times(self.accepted, self.leaps)
        unsettled = either(has_crossed, leapt)
        histories = []
        for past, new in zip(self.task.pasts(memory), self.histories, strict=True):
            following = past.history.window.last + 1
            is_break = past.order_of(following) < history.SMOOTH
            due = past.arrival(following) <= t * (1 + SAME_TIME)
            unsettled = maximum(unsettled, self.accepted * is_break * due)
            histories.append(
                new._replace(
                    count=new.count + self.accepted, peak=kept(new.peak, past.history.peak)
                )
            )
        status = self.status(t, control.forced, checking, histories)
        return memory._replace(
            t=t,
            x=x,
            slope=kept(trial.slope, memory.slope),
            curve=trial.curve,
            control=control,
            switches=switches,
            histories=histories,
            smoothness=kept(history.SMOOTH, memory.smoothness) if histories else memory.smoothness,
            status=status._replace(
                unsettled=unsettled, rewound=either(status.rewound, leapt), effort=status.effort + 1
            ),
        )

    def status(self, t: Signal, forced: Signal, checking: Signal, histories: Sequence[Any]) -> Any:
        memory = self.memory
        task = self.task
        # A switch that cannot be seen may flip for ever, which is hopeless beside the whole run.
        horizon = maximum(t, task.dt) if task.wiring.flow.watch.is_blind else task.dt
        pace = (t - memory.control.checked) / WINDOW
        crawling = checking * (pace < minimum(horizon / HOPELESS, task.dt / 100))
        crawling = crawling * (t < 3 * memory.control.checked)  # steps that grow with t get there
        failure = where(crawling, int(Failure.CRAWLING), 0)
        failure = where(forced > MOST_FORCED, int(Failure.TOO_FAST), failure)
        failure = where(self.is_smallest * (1 - self.is_finite), int(Failure.NOT_FINITE), failure)
        worst = self.system.states.first(self.ratios >= self.ratios.max())
        status = memory.status._replace(failure=failure, culprit=worst)
        for number, past in enumerate(histories):
            full = past.count - past.window.first >= len(past.window.steps) - 1
            status = failing(status, full, Failure.LONG_DELAY, number)
        return status
