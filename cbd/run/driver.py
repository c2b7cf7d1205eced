"""The driver: it runs generated code a chunk of steps at a time, and keeps what it records."""

from collections.abc import Mapping
from functools import partial
from math import prod
from threading import Event
from time import perf_counter
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.base import Outcome
from cbd.backends.choice import Backend, Chooser, python_code
from cbd.backends.preparation import Request
from cbd.backends.program import Program, program_for
from cbd.backends.runtime import NotFinite
from cbd.blocks import Array
from cbd.blocks.ticks import Stretch, tick_times
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, SimulationError
from cbd.run.diagnosis import explain
from cbd.run.feeds import Feeds
from cbd.run.progress import Progress
from cbd.run.trace import Happening, Trace

CHUNK_SECONDS = 0.03  # native code cannot hear Ctrl-C, so it returns this often
CHUNK_NUMBERS = 1 << 18  # of noise and time, drawn ahead


class Position(NamedTuple):
    """How far a run has come. It is replaced whole, so that Ctrl-C cannot leave it half done."""

    state: Array
    rows: int = 0
    ticks: int = 0
    between: float | None = None  # the state's time, if that is no tick


class Setup(NamedTuple):
    """All that a run begins from. Later edits to the diagram do not reach its program."""

    diagram: Diagram
    request: Request
    program: Program
    dt: float
    parameters: Mapping[str, ArrayLike]
    seed: int
    backend: Backend
    state: Array | None = None  # given this, the diagram's initial values are not needed


class Driver:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.program, self.dt = setup, setup.program, setup.dt
        self.feeds = Feeds(self.program, self.dt, setup.parameters, setup.seed)
        self.chooser = Chooser(self.program, setup.backend)
        self.chunk = self.chooser.steps_within(CHUNK_SECONDS)
        self.at = Position(
            np.zeros(self.program.state.size) if setup.state is None else setup.state
        )
        self.table = np.empty((0, self.program.row.size))
        self.off_tick: dict[int, float] = {}  # the times of the rows that are no ticks
        self.events: list[Happening] = []
        self.stopped = False
        self.forgetful = False  # then only the last row is kept
        self.cancelled: Event | None = None  # how Ctrl-C reaches a thread

    @property
    def trace(self) -> Trace:
        at, kept = self.at, self.kept
        times = partial(row_times, at, kept, self.dt, dict(self.feeds.ends), dict(self.off_tick))
        state = at.state if at.rows else None
        return Trace(self.program, self.table[:kept], state, times, self.events, self.chooser.name)

    @property
    def kept(self) -> int:
        """The rows of the table that are in use."""
        return min(self.at.rows, 1) if self.forgetful else self.at.rows

    @property
    def starting(self) -> bool:
        return not self.at.rows and self.setup.state is None

    @property
    def time(self) -> float:
        """The time of the state."""
        return self.tick_time(self.at.ticks - 1) if self.at.between is None else self.at.between

    def tick_time(self, tick: int) -> float:
        return self.feeds.ends.get(tick, tick * self.dt)

    def advance(self, ticks: int, short: float | None = None) -> None:
        """Run some more ticks, and then a short step to the time `short`."""
        program, first, end = self.program, self.at.ticks, self.at.ticks + ticks
        self.stopped = False
        if not (self.setup.request.stop or program.events or self.forgetful):
            self.reserve(self.at.rows + ticks + (short is not None))
        self.chooser.expect(ticks)
        numbers = 1 + sum(prod(stream.drawn.shape[1:]) for stream in self.feeds.streams.values())
        longest = max(1, CHUNK_NUMBERS // (numbers + program.row.size * self.forgetful))
        with Progress(program.name, ticks) as progress:
            while not self.stopped:
                at = self.at
                if at.ticks >= end:
                    if short is None or self.time >= short:
                        break
                    stretch = Stretch(at.ticks, 1, short - self.time, short)
                elif at.between is not None or (program.spans and not at.ticks):
                    span = self.tick_time(at.ticks) - self.time if at.ticks else 0.0
                    stretch = Stretch(at.ticks, 1, span)
                else:
                    stretch = Stretch(at.ticks, min(self.chunk, longest, end - at.ticks), self.dt)
                self.run(stretch)
                progress.reach(self.at.ticks - first)
                if self.cancelled and self.cancelled.is_set():
                    raise KeyboardInterrupt

    def run(self, stretch: Stretch) -> None:
        outcome, seconds = self.attempt(stretch)
        if outcome.error:
            self.fail(stretch, outcome.done, outcome.error)
        self.chooser.spent(seconds)
        fitting = outcome.done * CHUNK_SECONDS / (seconds or 1e-9)
        grown = 4 * outcome.done if outcome.stopped else max(4 * outcome.done, self.chunk)
        self.chunk = int(min(fitting, grown)) or 1
        if outcome.stopped and "arrived" in self.program.solver:
            self.pause(stretch, outcome)
        else:
            self.keep(outcome, stretch.short, True)
            self.stopped = outcome.stopped

    def attempt(self, stretch: Stretch) -> tuple[Outcome, float]:
        first = 1 if self.forgetful else self.at.rows
        self.reserve(first + stretch.steps)
        run = self.chooser.runner(stretch.steps)
        rows = self.table[first : first + stretch.steps]
        began = perf_counter()
        outcome = run(self.at.state, self.feeds(stretch), rows, self.starting)
        return outcome, perf_counter() - began

    def keep(self, outcome: Outcome, between: float | None, last_row: bool) -> None:
        """Move on by the steps done. The last was at `between`, if it was no tick."""
        rows, ticks = outcome.done - (not last_row), outcome.done - (between is not None)
        if between is not None and last_row:
            self.off_tick[self.at.rows + rows - 1] = between
        if self.forgetful and rows:
            self.table[0] = self.table[rows]
        self.at = Position(outcome.state, self.at.rows + rows, self.at.ticks + ticks, between)

    def pause(self, stretch: Stretch, outcome: Outcome) -> None:
        """The solver has something to report, and may not have reached the step's time."""
        offsets = self.program.state.offsets
        report = {name: outcome.state.item(offsets[x]) for name, x in self.program.solver.items()}
        now, arrived = report["time"], bool(report["arrived"])
        fired = [node for i, node in enumerate(self.program.events) if report[f"event {i}"]]
        ended = any(report[f"event {i}"] for i in self.program.ending_events)
        self.stopped = ended or bool(report["asked to stop"])
        self.events += [Happening(node.path, now) for node in fired]
        self.keep(outcome, stretch.short if arrived else now, arrived or self.stopped)
        if report["too stiff"]:
            self.turn_stiff()

    def turn_stiff(self) -> None:
        """Go on with the stiff method. Its program has the same Delays, so the state fits it."""
        diagram, request = self.setup.diagram, self.setup.request._replace(method="stiff")
        if self.program not in diagram.derived.values():
            raise DiagramError(f'"{diagram.name}" was edited during its run. Start a new one.')
        self.program = program_for(diagram, request, self.dt)
        self.feeds.program, self.chooser = self.program, Chooser(self.program, self.chooser.backend)

    def fail(self, stretch: Stretch, good: int, error: BaseException) -> NoReturn:
        """Keep the steps before the one that failed, and say what went wrong in that one."""
        if not isinstance(error, Exception):
            raise error
        while good:  # it failed no later than this many steps on, so halve the way to it
            steps = (good + 1) // 2
            outcome = self.attempt(stretch._replace(steps=steps))[0]
            if outcome.error:
                good, error = outcome.done, outcome.error
            else:
                self.keep(outcome, None, True)
                good, stretch = good - steps, stretch._replace(tick=stretch.tick + steps)
        failed = stretch._replace(steps=1)
        when = f"at step {self.at.rows} (t = {stretch.short or self.tick_time(failed.tick):.10g})"
        if isinstance(error, NotFinite):
            code, starting = python_code(self.program), self.starting
            message = explain(code, self.at.state, self.feeds(failed), starting, when)
            raise SimulationError(message, trace=self.trace) from None
        error.add_note(when)
        raise error

    def reserve(self, rows: int) -> None:
        if rows <= len(self.table):
            return
        kept = self.kept
        try:
            table: Array = np.empty((max(rows, 2 * kept), self.program.row.size))
        except (MemoryError, ValueError):
            size = rows * self.program.row.size * 8 / 1e9
            message = f"the recording needs {size:,.1f} GB. Record fewer signals, or fewer steps."
            raise SimulationError(message, trace=self.trace) from None
        table[:kept] = self.table[:kept]
        self.table = table


def row_times(
    at: Position, kept: int, dt: float, ends: Mapping[int, float], off_tick: Mapping[int, float]
) -> Array:
    """The times of the last `kept` rows."""
    extra = {row: time for row, time in off_tick.items() if at.rows - kept <= row < at.rows}
    count = kept - len(extra)
    times = tick_times(at.ticks - count, count, dt, ends)
    places = [row - (at.rows - kept) - i for i, row in enumerate(extra)]
    return np.insert(times, places, list(extra.values())) if extra else times
