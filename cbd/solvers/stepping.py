"""One attempt at a step: the stepper, the controller, the locator and the stiffness detector."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from cbd.build.functions import sqrt
from cbd.build.signals import Signal, diagram_of
from cbd.rewrite.control_flow import when
from cbd.solvers import controller, history, locator, stiffness
from cbd.solvers.controller import finest_step
from cbd.solvers.history import History
from cbd.solvers.memory import NEVER, Control, Memory, Status, failing
from cbd.solvers.report import Failure
from cbd.solvers.system import HUGE, Reading
from cbd.solvers.task import SAME_TIME, Task
from cbd.solvers.tolerance import allowed_errors
from cbd.solvers.vectors import (
    Vector,
    all_of,
    any_of,
    differs,
    finite_or,
    maximum,
    minimum,
    not_,
    where,
)

TOO_EARLY = 0.01  # a crossing this early in a step needs a shorter step, to be located well
MOST_FORCED = 20  # inaccurate steps in a row, each as short as a step can be
PACE_CHECK = 300_000  # attempts between two checks that the run is getting anywhere
HOPELESS = 1e8  # it is not, if a tick would take more attempts than this


class Attempt:
    """The blocks of one attempt. Each method adds one part, and `result` is the new memory."""

    def __init__(self, task: Task, memory: Memory) -> None:
        self.task = task
        now = memory.t * (1 + SAME_TIME)
        histories = [line.moved_on(now) for line in task.delay_lines(memory)]
        self.memory = memory._replace(histories=histories)
        self.system = task.system(self.memory)
        self.flow = task.wiring.flow
        self.d = diagram_of(memory.t)

    def result(self) -> Memory:
        with self.d.group("controller", generated=True):
            self.choose_end()
        with self.d.group("stepper", generated=True):
            self.take_step()
        with self.d.group("controller"):
            self.measure_error()
            self.record_delayed_signals()
        with self.d.group("locator", generated=True):
            self.measure_surfaces()
            self.judge()
            self.pass_harmless_crossings()
            self.locate()
        with self.d.group("controller"):
            memory = self.outcome()
        if self.task.may_turn_stiff:
            with self.d.group("stiffness detector", generated=True):
                count = self.stiffness_count()
            memory = memory._replace(status=memory.status._replace(stiffness=count))
        return memory

    def choose_end(self) -> None:
        """The step goes as far as the controller wants, unless there is something to stop for."""
        memory = self.memory
        task = self.task
        control = memory.control
        self.finest = finest_step(memory.t, task.dt)
        always_stops = self.flow.watch.has_hidden_switches or not task.adaptive
        limit = where(any_of(always_stops, control.stop_at_ticks), task.target, NEVER)
        for line in task.delay_lines(memory):
            limit = minimum(limit, line.arrival(line.history.window.last + 1))
        limit = maximum(minimum(limit, control.stop_at), memory.t + self.finest)

        self.may_have_poles = bool(self.flow.features and self.flow.surfaces)
        self.leaps = control.leap if self.may_have_poles else 0.0
        h = where(self.leaps, locator.LEAP * self.finest, maximum(control.h, self.finest))
        end = memory.t + h
        self.end = where(end >= limit - self.finest, limit, end)
        self.size = self.end - memory.t
        self.is_smallest = self.size <= 2.5 * self.finest

    def take_step(self) -> None:
        memory = self.memory
        sizes = maximum(abs(memory.x), memory.control.peak * 1e-3) + abs(memory.slope) * self.size
        has_row = self.end >= self.task.target * (1 - SAME_TIME)
        self.trial = self.task.method.step(
            self.system, memory.t, self.end, memory.x, memory.slope, sizes, has_row
        )
        self.stages = list(self.system.stages)

    def measure_error(self) -> None:
        """The step is too long if its `error` is above 1, or if its `roughness` is.

        Roughness says that it may have stepped over something: a narrow bump, or two crossings.
        """
        memory = self.memory
        self.allowed, self.starting_up = allowed_errors(
            self.system, memory.control, self.trial, self.end, self.task.tolerances, self.task.dt
        )
        self.ratios = controller.error_ratios(self.trial, self.allowed)
        self.error = self.ratios.max(self.d.constant(1e-30))  # both are divisors later
        self.roughness: Any = 1e-9
        if self.task.adaptive and self.flow.features:
            stages = [self.system.at(memory.t, memory.x), *self.stages]
            self.roughness = maximum(controller.feature_ratio(self.system, stages), 1e-9)

    def record_delayed_signals(self) -> None:
        """Fit a polynomial to each transport delay's input. Its error counts as the step's."""
        memory = self.memory
        self.histories: list[History] = []
        if not self.flow.delays:
            return
        times = [memory.t + self.size * fraction for fraction in (*history.NODES, history.PROBE)]
        samples = [self.system.means(t, self.trial.curve.at(t), self.flow.delayed) for t in times]
        for old, *values in zip(memory.histories, *samples, strict=True):
            coefficients, error = history.fitted(values)
            size = reduce(np.maximum, map(abs, values))
            peak = finite_or(maximum(old.peak, size), old.peak)
            allowed = (size + 1e-4 * peak) * self.task.tolerances.rtol + 1e-300
            # Just as a signal leaves 0, no fit is right relative to the signal itself.
            is_excused = all_of(peak > 1e3 * old.peak, self.size < self.task.dt * 1e-6)
            counts = not_(is_excused) if self.task.adaptive else 0
            ratio = abs(error) / allowed * counts  # a NaN counts in any case
            self.error = Vector([finite_or(ratio, HUGE)]).max(self.error)
            step = [memory.t, self.size, memory.smoothness]
            self.histories.append(history.written(old, step, coefficients)._replace(peak=peak))

    def measure_surfaces(self) -> None:
        """Read the surfaces at the step's end, and see whether it was too rough for them."""
        memory = self.memory
        switches = memory.switches
        self.reading = switches.reading
        self.near_pole: Any = 0.0
        if not self.flow.surfaces:
            return
        self.reading, _, _ = self.system.read_surfaces(self.end, self.trial.x)
        ignored = self.system.inactive(memory.t, memory.x) | self.leaps
        drift, leeway = self.margins()
        self.bounds, self.noise = locator.bounds_for_step(
            self.task.wiring, switches, self.reading, drift, leeway, ignored
        )
        is_on_tick = self.end == self.task.target
        arrivals = locator.arrivals(
            self.task.wiring, switches, self.reading, self.size, self.finest, leeway
        )
        self.arrivals = arrivals * ~ignored * (is_on_tick if leeway is None else 1.0)
        times = [memory.t + self.size * fraction for fraction in locator.PROBES]
        probes = [self.system.values(t, self.trial.curve.at(t)) for t in times]
        bends = locator.bend_ratios(
            switches, probes, self.reading, self.bounds, self.noise, self.size
        )
        worst_bend = finite_or(bends, 0).max(self.d.constant(0))
        self.roughness = maximum(self.roughness, sqrt(worst_bend))
        # Past a crossing a NaN does no harm, since the step will be cut short.
        self.crosses = abs(self.bounds.crossed(self.reading.value)).any()
        hides_nan = all_of(self.system.switches_on_nan(self.end, self.trial.x), not_(self.crosses))
        self.error = where(hides_nan, HUGE, self.error)
        if self.may_have_poles:
            # Nothing can be located at a pole, so the solver leaps over it, and sees a jump.
            rushed, near = locator.toward_pole(switches.reading, self.reading, self.finest)
            self.roughness = maximum(self.roughness, 2 * rushed)
            self.near_pole = all_of(near, not_(self.leaps))

    def margins(self) -> tuple[Vector, Vector | None]:
        """For each surface, the drift from rounding in this step, and the leeway.

        The leeway is how far past its surface a value must get. Only the stiff method has one.
        """
        trial = self.trial
        if trial.damping is None:
            rates = maximum(self.memory.switches.reading.rate_noise, self.reading.rate_noise)
            return rates * self.size, None
        # Rounding does not pile up in a very stiff state. But its curve errs, and it must be
        # further past a surface than that, or it would be pulled back across.
        error = self.allowed * 4
        is_pulled = (trial.damping - 1) * error > abs(trial.x - self.memory.x)
        errors = is_pulled * error
        rates, leeway = self.system.stiff_margins(self.end, trial.x, trial.damping, errors)
        return rates * self.size, leeway

    def judge(self) -> None:
        """Accept a step that is good, or that is finite and could be no shorter."""
        self.is_finite = self.error < HUGE
        self.is_accurate = self.error <= 1
        is_good = all_of(self.is_accurate, any_of(self.roughness <= 1, self.leaps))
        self.accepted = any_of(is_good, all_of(self.is_smallest, self.is_finite))

    def pass_harmless_crossings(self) -> None:
        """A fixed step is not split for a crossing that changes nothing, and only notes its side.

        Such is an event's in the direction that does not fire, or a relay's that is on already.
        """
        switches = self.memory.switches
        self.side = switches.side
        if self.task.adaptive or not self.flow.surfaces:
            return
        wiring = self.task.wiring
        way = self.bounds.crossed(self.reading.value)
        crossed = abs(way)
        flipped = where(crossed, -switches.side, switches.side)
        fires = wiring.is_event & (way * wiring.direction >= 0)
        must_stop = fires | wiring.is_turn | wiring.is_stairs | switches.sliding
        # Two switches may undo each other. And an inactive one, which the step ignored, may wake.
        is_alone = (crossed & ~wiring.is_event).sum() <= 1
        is_wrong = abs(locator.bounds_of(wiring, flipped).crossed(self.reading.value))
        objections = (crossed & must_stop) | is_wrong

        def changes_nothing(_: Any) -> Any:
            system = self.system.afresh()
            nodes = [*self.flow.results, *wiring.gs]
            old = Vector(system.at(self.end, self.trial.x).values(nodes))
            new = Vector(system.at(self.end, self.trial.x, side=flipped).values(nodes))
            return not_(differs(new, old).any())

        might_pass = all_of(self.accepted, self.crosses, is_alone, not_(objections.any()))
        passes = when("harmless", might_pass, 0.0, changes_nothing)
        self.side = where(passes, flipped, switches.side)
        self.crosses = all_of(self.crosses, not_(passes))

    def locate(self) -> None:
        """Cut the step short at its first crossing, if it has one. It then ends at `t` and `x`."""
        memory = self.memory
        self.t = self.end
        self.x = self.trial.x
        self.crossed = memory.switches.crossed
        self.too_early: Any = 0.0
        if not self.flow.surfaces:
            return
        curve = self.trial.curve
        dt = self.task.dt

        def values_at(t: Signal) -> Vector:
            return self.task.system(memory).values(t, curve.at(t))

        found = all_of(self.accepted, self.crosses)
        before = memory.switches.reading.value
        whole_step = locator.Bracket(memory.t, self.end, before, self.reading.value)
        bracket = locator.locate(found, whole_step, self.bounds, dt, values_at)
        crossing = locator.exact_time(bracket, self.bounds, self.noise, memory.t, dt)
        self.t = where(found, crossing, self.end)
        self.x = where(found, curve.at(self.t), self.x)

        is_early = self.t - memory.t < TOO_EARLY * self.size
        is_first_try = memory.control.stop_at == NEVER
        self.too_early = all_of(found, is_early, is_first_try, not_(self.is_smallest))
        self.accepted = all_of(self.accepted, not_(self.too_early))
        way = where(self.crosses, self.bounds.crossed(bracket.after), self.arrivals)
        self.crossed = way * self.accepted

    def kept(self, new: Any, old: Any) -> Any:
        """`new` if the step is accepted, and otherwise `old`."""
        return where(self.accepted, new, old)

    def outcome(self) -> Memory:
        memory = self.memory
        t = self.kept(self.t, memory.t)
        x = self.kept(self.x, memory.x)
        control = self.next_control(t, x)
        reading = Reading(*map(self.kept, self.reading, memory.switches.reading))
        discrete = dict(zip(self.flow.discrete_states, memory.discrete, strict=True))
        came_from = memory.instants.came_from
        if self.side is not memory.switches.side:
            came_from = where(self.side != 0, self.side, came_from)
        histories = []
        for new, old in zip(self.histories, memory.histories, strict=True):
            peak = self.kept(new.peak, old.peak)
            histories.append(new._replace(count=new.count + self.accepted, peak=peak))
        smoothness = memory.smoothness
        if histories:
            smoothness = self.kept(history.SMOOTH, smoothness)
        return memory._replace(
            t=t,
            x=x,
            slope=self.kept(self.trial.slope, memory.slope),
            curve=self.trial.curve,
            modes_on_curve=[discrete[node] for node in self.flow.modes],
            control=control,
            switches=memory.switches._replace(
                side=self.side, reading=reading, crossed=self.crossed
            ),
            instants=memory.instants._replace(came_from=came_from),
            histories=histories,
            smoothness=smoothness,
            status=self.with_failures(self.next_status(t), t, control, histories),
        )

    def next_control(self, t: Signal, x: Vector) -> Control:
        memory = self.memory
        control = memory.control
        has_crossed = abs(self.crossed).any()
        growth = 0.9 / self.roughness
        if self.task.adaptive:
            growth = minimum(growth, controller.growth(self.error, self.task.method.order))
        growth = where(self.is_finite, growth, 0)
        # A step that ran past a crossing was long enough, however small its error.
        growth = where(has_crossed, minimum(growth, 1), growth)
        growth = where(self.too_early, 0, growth)
        twice_as_far = 2 * self.t - memory.t + 4 * self.finest  # as the crossing

        peak = maximum(control.peak, abs(x))
        at_rest_until = where(peak > 0, where(self.starting_up, control.at_rest_until, -1), t)
        checks_pace = control.attempts >= PACE_CHECK
        return Control(
            h=controller.next_size(self.size, control.h, growth),
            stop_at=where(self.too_early, twice_as_far, NEVER),
            # A NaN may lie past the end of the run, where it must not matter.
            stop_at_ticks=any_of(control.stop_at_ticks, not_(self.is_finite)),
            leap=all_of(self.near_pole, self.accepted, not_(has_crossed)),
            peak=peak,
            at_rest_until=self.kept(at_rest_until, control.at_rest_until),
            forced=self.kept(where(self.is_accurate, 0, control.forced + 1), control.forced),
            attempts=where(checks_pace, 0, control.attempts + 1),
            checked=where(checks_pace, t, control.checked),
        )

    def next_status(self, t: Signal) -> Status:
        """The switches must settle after a crossing, a leap, or a break in a delayed signal."""
        status = self.memory.status
        has_leapt = all_of(self.accepted, self.leaps)
        unsettled = any_of(abs(self.crossed).any(), has_leapt)
        for line in self.task.delay_lines(self.memory):
            following = line.history.window.last + 1
            is_break = line.order_of(following) < history.SMOOTH
            is_due = line.arrival(following) <= t * (1 + SAME_TIME)
            unsettled = any_of(unsettled, all_of(self.accepted, is_break, is_due))
        return status._replace(
            unsettled=unsettled, rewound=any_of(status.rewound, has_leapt), effort=status.effort + 1
        )

    def with_failures(
        self, status: Status, t: Signal, control: Control, histories: Sequence[History]
    ) -> Status:
        failure = where(self.is_crawling(t), int(Failure.CRAWLING), 0)
        failure = where(control.forced > MOST_FORCED, int(Failure.TOO_FAST), failure)
        is_stuck = all_of(self.is_smallest, not_(self.is_finite))
        failure = where(is_stuck, int(Failure.NOT_FINITE), failure)
        worst = self.system.states.first(self.ratios >= self.ratios.max())
        status = status._replace(failure=failure, culprit=worst)
        for number, past in enumerate(histories):
            is_full = past.count - past.window.first >= len(past.window.steps) - 1
            status = failing(status, is_full, Failure.LONG_DELAY, number)
        return status

    def is_crawling(self, t: Signal) -> Any:
        """Whether the steps since the last check were so small that the run would never end."""
        control = self.memory.control
        dt = self.task.dt
        # A hidden switch may flip for ever, so its pace is measured against the whole run.
        horizon = maximum(t, dt) if self.flow.watch.has_hidden_switches else dt
        mean_step = (t - control.checked) / PACE_CHECK
        is_slow = mean_step < minimum(horizon / HOPELESS, dt / 100)
        is_not_growing = t < 3 * control.checked  # steps that grow with t get there in the end
        return all_of(control.attempts >= PACE_CHECK, is_slow, is_not_growing)

    def stiffness_count(self) -> Any:
        memory = self.memory
        span = maximum(self.task.dt, self.task.target - memory.t)  # rows may be further apart
        return stiffness.counted(memory.status.stiffness, self.trial, self.allowed, span)
