"""The driver: it runs a back end a chunk of steps at a time, and keeps what it records."""

from copy import copy
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, NoReturn

import numpy as np

from cbd.backends.base import Outcome
from cbd.backends.choice import Chooser, python_code
from cbd.backends.program import program_for
from cbd.blocks import Array
from cbd.blocks.numerics import NotFinite
from cbd.blocks.ticks import last_tick, whole_ticks
from cbd.core.errors import DiagramError, SimulationError
from cbd.core.node import Node
from cbd.run.diagnosis import explain
from cbd.run.events import events_in
from cbd.run.feeds import Feeds, input_values, parameter_values
from cbd.run.progress import Progress
from cbd.run.recipe import Recipe
from cbd.run.setup import Setup, Values
from cbd.run.states import FinalState, final_state
from cbd.run.timeline import Chunk, Timeline
from cbd.run.trace import Trace
from cbd.solvers.report import Report

CHUNK_SECONDS = 0.03  # native code cannot hear Ctrl-C, so it returns this often
CHUNK_NUMBERS = 1 << 18  # the most numbers of noise and time to make for one chunk


class Position(NamedTuple):
    """How far a run has come. It is replaced whole, so that Ctrl-C cannot leave it half done."""

    state: Array
    rows: int = 0
    ticks: int = 0
    between: float | None = None  # the state's time, if that is no tick
    logged: int = 0  # batches of the event log


class Plan(NamedTuple):
    """How far to go next, and with what."""

    ticks: int
    until: float | None
    inputs: dict[str, Array]
    parameters: dict[str, Array]


class Driver:
    """`plan` checks a run's arguments, `advance` runs them, and `trace` hands out the result."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.stopped = False
        self._program = program = setup.program
        self._timeline = Timeline(setup.dt, setup.tick_times)
        self._feeds = Feeds(program, self._timeline, setup.seed, setup.age)
        self._feeds.parameters |= setup.parameters
        self._chooser = Chooser(program, setup.backend)
        self._chunk_size = self._chooser.steps_within(CHUNK_SECONDS)
        self._at = Position(np.zeros(program.state.size) if setup.state is None else setup.state)
        self._table = np.empty((0, program.row.size))
        self._log: list[Array] = []
        self._recipe = Recipe(setup, setup.parameters)

    @property
    def steps(self) -> int:
        return self._at.rows

    @property
    def ticks(self) -> int:
        return self._at.ticks

    def __copy__(self) -> "Driver":
        """One that can take a short step, and leave this one as it is."""
        twin = object.__new__(Driver)
        vars(twin).update(vars(self))
        twin._table = self._table[: self._kept].copy()
        twin._log = self._log.copy()
        twin._timeline = copy(self._timeline)
        twin._timeline.extras = self._timeline.extras.copy()
        return twin

    def trace(self, writable: bool = True) -> Trace:
        """Everything so far, uncopied. If the run may go on, its rows must not be writable."""
        at = self._at
        rows = self._table[: self._kept]
        rows.flags.writeable = writable
        final: Any = FinalState
        if at.rows:
            final = partial(final_state, self._program, at.state, self.setup.age + at.ticks)
        lanes = self.setup.request.lanes
        return Trace(
            self._program.row,
            rows,
            self.setup.listed,
            self._chooser.name,
            self._recipe,
            time=partial(self._timeline.rows, at.rows, at.ticks, self._kept),
            final=final,
            events=partial(events_in, self._program.log, self._log, at.logged, lanes),
        )

    def close(self) -> None:
        """The run will not go on, so its Python objects may free what they hold."""
        self._feeds.close()

    def last_row(self) -> dict[str, Any]:
        row = self._table[self._kept - 1].copy()
        return {name: self._program.row.view(row, name)[()] for name in self.setup.listed}

    def plan(
        self,
        steps: int | None = None,
        until: float | None = None,
        inputs: Values = None,
        parameters: Values = None,
    ) -> Plan:
        """Check a run's arguments. This changes nothing, so after an error the run can go on."""
        program = self._program
        given = input_values(program, {} if inputs is None else inputs)
        nodes = program.named_inputs
        lengths = {name: len(x) for name, x in given.items() if x.shape != nodes[name].shape}
        if until is not None:
            if steps is not None:
                raise DiagramError("give steps= or until=, not both.")
            steps = last_tick(until, self.setup.dt) + 1 - self._at.ticks
            if steps < 0 or until < (self._at.between or 0):
                raise DiagramError(f"the run is already past until = {until}.")
        elif steps is None:
            if not lengths:
                raise DiagramError("say how long to run: steps=, until=, or inputs with rows.")
            steps = max(lengths.values())
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise DiagramError(f"steps must be a whole number of 0 or more, not {steps!r}.")
        if steps >= 2**53:
            raise DiagramError(f"{steps:.3g} steps are too many to count. Is dt too small?")
        for name, length in lengths.items():
            if length < steps:
                problem = f'the input "{name}" has {length} rows for {steps} steps.'
                raise DiagramError(problem, block=name)
        values = parameter_values(program, parameters) if parameters else {}
        return Plan(int(steps), until, given, values)

    def advance(self, plan: Plan, short_step: bool = True) -> None:
        """Run some more ticks and then, if `until` is no tick, a short step to that time."""
        setup = self.setup
        if setup.diagram.edits != setup.revision[1]:
            raise self._edited()
        first = self._at.ticks
        end = first + plan.ticks
        self._place_last_tick(plan)
        off_tick = self._off_tick_time(plan) if short_step else None
        self._recipe = self._recipe.extended(end, plan.until, plan.inputs, plan.parameters)
        self._feeds.set_inputs(plan.inputs, first)
        self._feeds.parameters |= plan.parameters
        self._chooser.expect(plan.ticks)
        self.stopped = False
        if not (setup.request.stop or self._program.log or setup.last_row_only):
            self._reserve(self._at.rows + plan.ticks + (0 if off_tick is None else 1))

        with Progress(self._program.name, plan.ticks) as progress:
            while not self.stopped and (chunk := self._next_chunk(end, off_tick)):
                self._run(chunk)
                progress.reach(self._at.ticks - first)
                if setup.cancelled and setup.cancelled.is_set():
                    raise KeyboardInterrupt
        self._feeds.set_inputs({}, end)  # they are the caller's, and may be large

    @property
    def _kept(self) -> int:
        """The rows of the table that are in use."""
        return min(self._at.rows, 1) if self.setup.last_row_only else self._at.rows

    @property
    def _starting(self) -> bool:
        return not self._at.rows and self.setup.state is None

    @property
    def _time(self) -> float:
        """The time of the state."""
        at = self._at
        return self._timeline.time_of(at.ticks - 1) if at.between is None else at.between

    def _place_last_tick(self, plan: Plan) -> None:
        """If `until` is within rounding of a tick, that tick is put at exactly `until`."""
        if plan.until is not None and plan.ticks:
            tick = whole_ticks(plan.until, self.setup.dt)
            if tick is not None:
                self._timeline.end_at(tick, float(plan.until))

    def _off_tick_time(self, plan: Plan) -> float | None:
        """`until`, if it falls between ticks and there are integrators to take that far."""
        if plan.until is None or not self._program.integrates:
            return None
        return float(plan.until) if whole_ticks(plan.until, self.setup.dt) is None else None

    def _next_chunk(self, end: int, off_tick: float | None) -> Chunk | None:
        """The next steps to run. Any that is not dt after the one before runs by itself."""
        at = self._at
        if at.ticks >= end:
            if off_tick is None or self._time >= off_tick:
                return None
            return Chunk(at.ticks, 1, off_tick - self._time, off_tick)
        if not at.ticks and self._program.reads_span:
            return Chunk(0, 1, 0.0)
        if at.between is not None:
            return Chunk(at.ticks, 1, self._timeline.time_of(at.ticks) - at.between)
        numbers = self._feeds.numbers_a_step
        if self.setup.last_row_only:
            numbers += self._program.row.size
        longest = CHUNK_NUMBERS // numbers or 1
        return Chunk(at.ticks, min(self._chunk_size, longest, end - at.ticks), self.setup.dt)

    def _run(self, chunk: Chunk) -> None:
        outcome, seconds = self._attempt(chunk)
        if outcome.error:
            self._fail(chunk, outcome.done, outcome.error)
        self._chooser.spent(seconds)
        self._resize_chunks(outcome, seconds)
        if outcome.stopped and self._program.report:
            self._follow_report(chunk, outcome, self._program.report)
        else:
            self._keep(outcome, chunk.off_tick)
            self.stopped = outcome.stopped

    def _resize_chunks(self, outcome: Outcome, seconds: float) -> None:
        """Aim at CHUNK_SECONDS, but grow by steps, in case later ticks take longer."""
        fitting = outcome.done * CHUNK_SECONDS / (seconds or 1e-9)
        grown = 4 * outcome.done if outcome.stopped else max(4 * outcome.done, self._chunk_size)
        self._chunk_size = int(min(fitting, grown)) or 1
        self._chooser.found_safe(self._chunk_size)

    def _attempt(self, chunk: Chunk) -> tuple[Outcome, float]:
        """Call the back end, and time it. The run moves on only when the outcome is kept."""
        first = 1 if self.setup.last_row_only else self._at.rows
        self._reserve(first + chunk.steps)
        run = self._chooser.runner(chunk.steps)
        rows = self._table[first : first + chunk.steps]
        began = perf_counter()
        sources = self._feeds.values(self._program, chunk)
        outcome = run(self._at.state, sources, rows, self._starting)
        return outcome, perf_counter() - began

    def _keep(self, outcome: Outcome, between: float | None, with_last_row: bool = True) -> None:
        """Move on by the steps done. The last was at the time `between`, if it was no tick."""
        at = self._at
        rows = outcome.done if with_last_row else outcome.done - 1
        ticks = outcome.done if between is None else outcome.done - 1
        if between is not None and with_last_row:
            self._timeline.add_extra(at.rows + rows - 1, between)
        if self.setup.last_row_only and rows:
            self._table[0] = self._table[rows]
        self._log[at.logged :] = [batch for batch in outcome.log if len(batch)]
        self._at = Position(
            outcome.state, at.rows + rows, at.ticks + ticks, between, len(self._log)
        )

    def _follow_report(self, chunk: Chunk, outcome: Outcome, nodes: Report[Node]) -> None:
        """The solver has something to report, and may not have reached the step's time."""
        offsets = self._program.state.offsets
        report = Report(*(outcome.state.item(offsets[node]) for node in nodes))
        self.stopped = bool(report.ended or report.asked_to_stop)
        if report.arrived:
            self._keep(outcome, chunk.off_tick)
        else:
            self._keep(outcome, report.time, with_last_row=self.stopped)
        if report.too_stiff:
            self._turn_stiff()

    def _turn_stiff(self) -> None:
        """Go on with the stiff method, which is compiled only for a system that needs it."""
        setup = self.setup
        if setup.diagram.revision != setup.revision:
            raise self._edited()
        old = self._program
        new = program_for(setup.diagram, setup.request._replace(method="stiff"), setup.dt)
        state = np.zeros(new.state.size)
        state[new.lasting_cells] = self._at.state[old.lasting_cells]
        self._program = new
        self._chooser = Chooser(new, setup.backend)
        self._chunk_size = self._chooser.steps_within(CHUNK_SECONDS)
        self._at = self._at._replace(state=state)

    def _edited(self) -> DiagramError:
        problem = f'"{self._program.name}" was edited during its run.'
        return DiagramError(problem, remedy="Start a new one.")

    def _fail(self, chunk: Chunk, good: int, error: BaseException) -> NoReturn:
        """Keep the steps before the one that failed, and say what went wrong in that one."""
        if not isinstance(error, Exception):
            raise error
        while good:  # the failure is at most this many steps on, so find it by bisection
            steps = (good + 1) // 2
            outcome, _ = self._attempt(chunk._replace(steps=steps))
            if outcome.error:
                good = outcome.done
                error = outcome.error
            else:
                self._keep(outcome, None)
                good -= steps
                chunk = chunk._replace(tick=chunk.tick + steps)
        time = chunk.off_tick or self._timeline.time_of(chunk.tick)
        when = f"at step {self.steps} (t = {time:.10g})"
        if isinstance(error, NotFinite):
            sources = self._feeds.values(self._program, chunk._replace(steps=1))
            code = python_code(self._program)
            error = explain(code, self._at.state, sources, self._starting, when)
        else:
            error.add_note(when)
        if isinstance(error, SimulationError):
            error.step = self.steps
            error.time = time
            error.trace = self.trace(writable=False)
        raise error

    def _reserve(self, rows: int) -> None:
        if rows <= len(self._table):
            return
        kept = self._kept
        width = self._program.row.size
        try:
            table: Array = np.empty((max(rows, 2 * kept), width))
        except (MemoryError, ValueError):
            raise SimulationError(
                f"the recording needs {rows * width * 8 / 1e9:,.1f} GB.",
                remedy="Record fewer signals, or fewer steps.",
                trace=self.trace(writable=False),
            ) from None
        table[:kept] = self._table[:kept]
        self._table = table
