"""Running a diagram: `simulate` for a whole run, and `Simulation` to step and resume."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.choice import Backend, python_code
from cbd.backends.preparation import Request
from cbd.backends.program import Program, program_for
from cbd.blocks.base import Array, as_array
from cbd.blocks.ticks import last_tick, whole_ticks
from cbd.build.diagram import Diagram, Method, require_method
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.graph import Node
from cbd.rewrite.initial import parameter_for
from cbd.run.driver import Driver, Setup
from cbd.run.trace import Trace
from cbd.solvers.continuous import SOLVER

Values: TypeAlias = Mapping[str, ArrayLike] | None
Recording: TypeAlias = Iterable[str | Signal] | str | Literal[True]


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
        method: Method | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
        backend: Backend = "auto",
    ) -> None:
        if not 0 < dt < inf:
            raise DiagramError(f"dt must be a time above 0, not {dt}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise DiagramError(f"seed must be a whole number of 0 or more, not {seed!r}.")
        last = None if stop is None else find(diagram, stop)
        extras = tuple(recorded(diagram, record).items())
        method = require_method(method or diagram.method)
        request, self.dt = Request(method, extras, last), float(dt)
        program = program_for(diagram, request, self.dt)
        values, state = {}, whole_state(program, initial or {})
        if initial and state is None:
            request = request._replace(initial=tuple(initial))
            values = {parameter_for(name): value for name, value in initial.items()}
            program = program_for(diagram, request, self.dt)
        for name, tolerance, least in [("rtol", rtol, 1e-14), ("atol", atol, 1e-300)]:
            if tolerance is not None and not least <= tolerance < inf:
                raise DiagramError(f"{name} must be {least} or more, not {tolerance}.")
            if tolerance is not None and f"{SOLVER}/{name}" in program.parameters:
                values[f"{SOLVER}/{name}"] = tolerance
        values = {**(parameters or {}), **values}
        self.driver = Driver(
            Setup(diagram, request, program, self.dt, values, seed, backend, state)
        )

    def reset(self) -> None:
        """Go back to before step 0. Traces already handed out stay as they are."""
        self.driver = Driver(self.driver.setup)

    @property
    def trace(self) -> Trace:
        """Everything since step 0."""
        return self.driver.trace

    @property
    def steps(self) -> int:
        """How many are done."""
        return self.driver.at.rows

    @property
    def stopped(self) -> bool:
        """Whether `stop` or an event ended the last run."""
        return self.driver.stopped

    @property
    def source(self) -> str:
        """The diagram as the Python back end writes it."""
        return python_code(self.driver.program).source

    def step(self, inputs: Values = None, parameters: Values = None) -> dict[str, Any]:
        """Run one step, and return what it recorded."""
        self.driver.advance(*self._plan(1, None, inputs, parameters))
        layout, row = self.driver.program.row, self.driver.table[self.steps - 1].copy()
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

        The inputs' first row is for the next tick. `parameters` hold until they are set again.
        """
        self.driver.advance(*self._plan(steps, until, inputs, parameters))
        return self.trace

    def _plan(
        self, steps: int | None, until: float | None, inputs: Values, parameters: Values
    ) -> tuple[int, float | None]:
        """Take in a run's arguments. Returns its ticks, and the time of any short last step."""
        driver, short = self.driver, None
        lengths = driver.feeds.set_inputs({} if inputs is None else inputs, driver.at.ticks)
        if until is not None:
            if steps is not None:
                raise DiagramError("give steps= or until=, not both.")
            steps = last_tick(until, self.dt) + 1 - driver.at.ticks
            if steps < 0 or until < (driver.at.between or 0):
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
                raise DiagramError(f'the input "{name}" has {length} rows for {steps} steps.')
        driver.feeds.set_parameters(parameters or {})
        if until is not None:
            if (tick := whole_ticks(until, self.dt)) is None:
                short = float(until) if driver.program.integrates else None
            elif steps:
                driver.feeds.ends[tick] = float(until)
        return int(steps), short


def whole_state(program: Program, initial: Mapping[str, ArrayLike]) -> Array | None:
    """The state itself, if `initial` gives all of it. Resuming then needs no new code."""
    if (
        not initial
        or len(initial) != len(program.delays)
        or initial.keys() != program.finals.keys()
    ):
        return None
    state = np.zeros(program.state.size)
    for name, node in program.finals.items():
        value = as_array(initial[name], f'the initial value of "{name}"')
        if value.shape != node.shape:
            return None
        program.state.view(state, node)[...] = value
    return state if np.isfinite(state).all() else None  # the other way names what is wrong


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
    method: Method | None = None,
    rtol: float | None = None,
    atol: float | None = None,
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
    method
        For integrators; by default the diagram's own. "euler", "heun" and "rk4" take one step a
        tick. "rk45", "stiff" and "auto" take as many as `rtol` and `atol` call for.
    seed
        For the Noise blocks.
    backend
        "python", "native", or "auto" for whichever should finish first.
    """
    simulation = Simulation(
        diagram, dt=dt, parameters=parameters, initial=initial, record=record, stop=stop,
        method=method, rtol=rtol, atol=atol, seed=seed, backend=backend,
    )  # fmt: skip
    return simulation.run(steps, until=until, inputs=inputs)
