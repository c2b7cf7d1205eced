"""The driver: it runs generated code a chunk of steps at a time, and keeps what it records."""

from collections.abc import Iterable, Mapping
from math import inf, prod
from time import perf_counter
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends import Backend, Chooser, python_code
from cbd.backends.base import Outcome, Runner
from cbd.backends.runtime import NotFinite
from cbd.blocks import Array
from cbd.clock import last_tick, whole_ticks
from cbd.diagnosis import explain
from cbd.diagram import Diagram
from cbd.errors import DiagramError, SimulationError
from cbd.feeds import Feeds
from cbd.graph import Node
from cbd.program import Request, program_for
from cbd.progress import Progress
from cbd.rewrite.initial import parameter_for
from cbd.signals import Signal
from cbd.trace import Trace

Values: TypeAlias = Mapping[str, ArrayLike] | None
Recording: TypeAlias = Iterable[str | Signal] | str | Literal[True]

CHUNK_SECONDS = 0.03  # native code cannot hear Ctrl-C, so it returns this often
CHUNK_NUMBERS = 1 << 18  # of noise and time, drawn ahead


class Simulation:
    """A run that can be stepped, resumed and reset. Its arguments are those of `simulate`."""

    def __init__(
        self,
        diagram: Diagram,
        *,
        dt: float = 1.0,
        parameters: Values = None,
        initial: Values = None,
        record: Recording = (),
        stop: str | Signal | None = None,
        seed: int = 0,
        backend: Backend = "auto",
    ) -> None:
        if not 0 < dt < inf:
            raise DiagramError(f"dt must be a time above 0, not {dt}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise DiagramError(f"seed must be a whole number of 0 or more, not {seed!r}.")
        last = None if stop is None else find(diagram, stop)
        if last and last.shape:
            raise DiagramError(f"stop must be a scalar, but {last} has shape {last.shape}.")
        self.dt = float(dt)
        self._seed: int = seed
        self._backend: Backend = backend
        request = Request(tuple(recorded(diagram, record).items()), last, tuple(initial or ()))
        self._program = program_for(diagram, request, self.dt)
        starts = {parameter_for(name): value for name, value in (initial or {}).items()}
        self._parameters = {**(parameters or {}), **starts}
        self.reset()

    def reset(self) -> None:
        """Go back to before step 0. Traces already handed out stay as they are."""
        self._feeds = Feeds(self._program, self.dt, self._parameters, self._seed)
        self._chooser = Chooser(self._program, self._backend)
        self._chunk = self._chooser.steps_within(CHUNK_SECONDS)
        self._state = np.zeros(self._program.state.size)
        self._rows = np.empty((0, self._program.row.size))
        self.steps = 0  # done so far
        self.stopped = False  # by `stop`, in the last run

    @property
    def trace(self) -> Trace:
        """Everything since step 0."""
        state = self._state if self.steps else None
        rows, backend = self._rows[: self.steps], self._chooser.name
        return Trace(self._program, rows, state, self.dt, self._feeds.ends, backend)

    @property
    def source(self) -> str:
        """The diagram as the Python back end writes it."""
        return python_code(self._program).source

    def step(self, inputs: Values = None, parameters: Values = None) -> dict[str, Any]:
        """Run one step, and return what it recorded."""
        self._advance(self._plan(1, None, inputs, parameters))
        layout, row = self._program.row, self._rows[self.steps - 1].copy()
        return {name: layout.view(row, name)[()] for name in layout.shapes}

    def run(
        self,
        steps: int | None = None,
        *,
        until: float | None = None,
        inputs: Values = None,
        parameters: Values = None,
    ) -> Trace:
        """Run `steps` more steps, or up to the time `until`, and return the trace since step 0.

        The inputs' first row is for the next step. `parameters` hold until they are set again.
        """
        self._advance(self._plan(steps, until, inputs, parameters))
        return self.trace

    def _plan(
        self, steps: int | None, until: float | None, inputs: Values, parameters: Values
    ) -> int:
        """Take in a run's arguments, and return its number of steps."""
        lengths = self._feeds.set_inputs(inputs or {}, self.steps)
        if until is not None:
            if steps is not None:
                raise DiagramError("give steps= or until=, not both.")
            steps = last_tick(until, self.dt) + 1 - self.steps
            if steps < 0:
                raise DiagramError(f"the run is already past until = {until}.")
        elif steps is None:
            if not lengths:
                raise DiagramError(
                    "say how long to run: steps=, until=, or a row of inputs a step."
                )
            steps = max(lengths.values())
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise DiagramError(f"steps must be a whole number of 0 or more, not {steps!r}.")
        for name, length in lengths.items():
            if length < steps:
                raise DiagramError(f'the input "{name}" has {length} rows for {steps} steps.')
        self._feeds.set_parameters(parameters or {})
        if until is not None and steps and (tick := whole_ticks(until, self.dt)) is not None:
            self._feeds.ends[tick] = until
        return int(steps)

    def _advance(self, steps: int) -> None:
        program, first, end = self._program, self.steps, self.steps + steps
        self.stopped = False
        if not program.stop:
            self._reserve(end)
        run = self._chooser.runner(steps)
        drawn = 1 + sum(prod(node.shape) for node in self._feeds.streams)
        longest = max(1, CHUNK_NUMBERS // drawn)
        with Progress(program.name, steps) as progress:
            while self.steps < end and not self.stopped:
                count, began = min(self._chunk, longest, end - self.steps), perf_counter()
                outcome = self._attempt(run, count)
                if outcome.error:
                    self._fail(run, outcome.done, outcome.error)
                self._keep(outcome)
                fitting = count * CHUNK_SECONDS / (perf_counter() - began or 1e-9)
                self._chunk = int(min(fitting, max(4 * count, self._chunk))) or 1
                progress.reach(self.steps - first)

    def _attempt(self, run: Runner, count: int) -> Outcome:
        self._reserve(self.steps + count)
        rows = self._rows[self.steps : self.steps + count]
        return run(self._state, self._feeds(self.steps, count), rows, self.steps == 0)

    def _keep(self, outcome: Outcome) -> None:
        # One statement, so that Ctrl-C cannot part the state from its step.
        self._state, self.steps = outcome.state, self.steps + outcome.done
        self.stopped = outcome.stopped

    def _fail(self, run: Runner, good: int, error: BaseException) -> NoReturn:
        """Keep the steps before the one that failed, and say what went wrong in that one."""
        if not isinstance(error, Exception):
            raise error
        failed = self.steps + good
        if good and not (outcome := self._attempt(run, good)).error:
            self._keep(outcome)
        when = f"at step {failed} (t = {failed * self.dt:.10g})"
        if isinstance(error, NotFinite):
            code, sources = python_code(self._program), self._feeds(self.steps, 1)
            message = explain(code, self._state, sources, self.steps == 0, when)
            raise SimulationError(message, self.trace) from None
        error.add_note(when)
        raise error

    def _reserve(self, steps: int) -> None:
        if steps <= len(self._rows):
            return
        try:
            rows: Array = np.empty((max(steps, 2 * self.steps), self._program.row.size))
        except (MemoryError, ValueError):
            size = steps * self._program.row.size * 8 / 1e9
            message = f"recording {steps:,} steps needs {size:,.1f} GB. Record less, or run fewer."
            raise SimulationError(message, self.trace) from None
        rows[: self.steps] = self._rows[: self.steps]
        self._rows = rows


def find(diagram: Diagram, signal: str | Signal) -> Node:
    if isinstance(signal, str):
        return diagram.outputs.get(signal) or diagram[signal].node
    if not isinstance(signal, Signal):
        raise DiagramError(f"expected a signal or its name, not {signal!r}.")
    return diagram.node_of(signal)


def recorded(diagram: Diagram, record: Recording) -> dict[str, Node]:
    """The signals to record beside the outputs. An output keeps its name."""
    if record is True:
        wanted = {node.path: node for node in diagram.nodes}
    else:
        signals = [record] if isinstance(record, str | Signal) else record or ()
        wanted = {s if isinstance(s, str) else s.node.path: find(diagram, s) for s in signals}
    return {name: node for name, node in wanted.items() if name not in diagram.outputs}


def simulate(
    diagram: Diagram,
    steps: int | None = None,
    *,
    until: float | None = None,
    dt: float = 1.0,
    inputs: Values = None,
    parameters: Values = None,
    initial: Values = None,
    record: Recording = (),
    stop: str | Signal | None = None,
    seed: int = 0,
    backend: Backend = "auto",
) -> Trace:
    """Run a diagram from its start. The same call always gives the same result.

    Parameters
    ----------
    steps, until
        The number of samples, or the time of the last. By default, one step a row of `inputs`.
    dt
        The time between ticks.
    inputs
        By name, a row for each step or one value to hold.
    parameters
        By name, values in the place of the defaults.
    initial
        By name, values for states to start from, such as an earlier trace's `final`.
    record
        Signals or their names, to record beside the outputs. True records every block.
    stop
        A scalar signal or its name. The first step at which it is not 0 is the last.
    seed
        For the Noise blocks.
    backend
        "python", "native", or "auto" for whichever should finish first.
    """
    simulation = Simulation(
        diagram,
        dt=dt,
        parameters=parameters,
        initial=initial,
        record=record,
        stop=stop,
        seed=seed,
        backend=backend,
    )
    return simulation.run(steps, until=until, inputs=inputs)
