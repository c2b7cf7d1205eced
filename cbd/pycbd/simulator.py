"""pyCBD's Simulator, over a Simulation."""

import time
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from cbd.core.errors import DiagramError, SimulationError
from cbd.pycbd import missing
from cbd.pycbd.base import Clock
from cbd.pycbd.building import TIMING, Builder
from cbd.pycbd.library import ConstantBlock, FMUBlock
from cbd.pycbd.model import CBD
from cbd.pycbd.ports import Port, Signal
from cbd.run.simulation import Simulation

STEPS_AT_ONCE = 10**6
SLACK = 5e-9  # pyCBD compares times to eight decimals


class Simulator:
    """Runs a model. Afterwards, each block's `getSignalHistory` has its samples."""

    def __init__(self, model: CBD) -> None:
        self.model = model
        self._delta = 1.0
        self._end = inf
        self._condition: Callable[[CBD, int], Any] | None = None
        self._pace: float | None = None  # seconds for a unit of time, if it runs in real time
        self._is_running = False
        self._listings: list[str | None] = []  # files, or None for the screen

    def __getattr__(self, name: str) -> Any:
        advice = missing.METHODS.get(name, "")
        raise AttributeError(f"this Simulator has no {name}. {advice}".strip())

    def setDeltaT(self, delta_t: float) -> None:
        """A Clock in the model overrules this."""
        self._delta = delta_t

    def setTerminationTime(self, term_time: float) -> None:
        if self._is_running:
            raise SimulationError("a run's termination time cannot change.", remedy="Call stop().")
        self._end = term_time

    def setTerminationCondition(self, func: Callable[[CBD, int], Any]) -> None:
        """`func(model, iteration)` is asked before each iteration."""
        self._condition = func

    def setRealTime(self, enabled: bool = True, scale: float = 1.0) -> None:
        self._pace = scale if enabled else None

    def setProgressBar(self, enabled: bool = True) -> None:
        """A long run shows one by itself."""

    def setVerbose(self, filename: str | None = None) -> None:
        """List every signal at every iteration, when the run is over."""
        self._listings.append(filename)

    def getClock(self) -> Clock:
        return self.model.getClock()

    def getTime(self) -> float:
        return self.getClock().getTime()

    def getRelativeTime(self) -> float:
        return self.getClock().getRelativeTime()

    def getDeltaT(self) -> float:
        return self.getClock().getDeltaT() if self.model._run_clock else self._delta

    def is_running(self) -> bool:
        return self._is_running

    def stop(self) -> None:
        self._is_running = False

    def run(self, term_time: float | None = None) -> None:
        """Run from the start, for as many whole steps as end by the termination time."""
        if term_time is not None:
            self._end = term_time
        self.model._run_clock = self._clock()
        self.model.clearSignals()
        run = Run(self.model, self._end)
        self._is_running = True
        try:
            if self._condition or self._pace is not None or run.has_python:
                self._run_step_by_step(run)
            elif self._end == inf:
                raise DiagramError("this run would never end.", remedy="Give it a time: run(10).")
            else:
                while not run.is_over():
                    run.advance(STEPS_AT_ONCE)
        finally:
            self._is_running = False
        for filename in self._listings:
            write_listing(self.model, filename)

    def _run_step_by_step(self, run: "Run") -> None:
        """The user's Python may read any signal, set a Constant, or stop the run."""
        began = time.monotonic()
        while self._is_running and not run.is_over():
            if self._condition and self._condition(self.model, run.simulation.steps):
                break
            if self._pace:
                time.sleep(max(0, began + self._pace * self.getRelativeTime() - time.monotonic()))
            run.advance(1)

    def _clock(self) -> Clock:
        clocks = [block for block in self.model._leaves() if isinstance(block, Clock)]
        if len(clocks) > 1:
            raise DiagramError(f"a model has one Clock, not both {clocks[0]} and {clocks[1]}.")
        clock = clocks[0] if clocks else Clock("clock", self._delta)
        if not 0 < clock.start_delta < inf:
            raise DiagramError(f"delta_t must be a time above 0, not {clock.start_delta}.")
        clock.reset()
        return clock


class Run:
    """One run of a model. It lets each port read its samples from the trace."""

    def __init__(self, model: CBD, end: float) -> None:
        if ports := model.getInputPorts():
            raise DiagramError(f"nothing drives {ports[0]}.", remedy="Put it inside another CBD.")
        self.clock = model.getClock()
        self.end = end + SLACK
        self.is_computing = False
        builder = Builder(model, self.clock)
        d = builder.d
        assert builder.timing is not None
        timing = builder.timing
        with d.group(TIMING):
            d.check(timing.h > 0, "a Clock's h must be above 0.")
            if any(isinstance(block, FMUBlock) for block in model._leaves()):
                d.check(timing.delta == d.dt, "an FMUBlock needs a step that does not change.")
            is_last = timing.time + timing.next_delta + timing.next_delta > self.end  # see is_over
        self.timing = [signal.node.path for signal in (timing.time, timing.next_delta)]

        self.leaves = builder.leaves
        in_python = {x for x in self.leaves.values() if x._has_compute()}
        self.has_python = bool(in_python)
        self.constants = {
            path: (block, block.getValue())
            for path, block in self.leaves.items()
            if isinstance(block, ConstantBlock) and block not in in_python
        }
        paths = {x: node.path for x, node in builder.nodes.items() if x.block not in in_python}
        recorded = [*self.timing, *paths.values()]
        self.simulation = Simulation(d, dt=self.clock.start_delta, record=recorded, stop=is_last)
        for port, path in paths.items():
            port.recorded = partial(self.samples, port, path)

    def is_over(self) -> bool:
        return self.clock.time + self.clock.delta > self.end

    def advance(self, steps: int) -> None:
        self.is_computing = True
        try:
            trace = self.simulation.run(steps, parameters=self.changed_constants())
        except SimulationError as error:
            if failure := getattr(self.leaves.get(error.block or ""), "_failure", None):
                raise failure(str(error)) from None
            raise
        finally:
            self.is_computing = False
        now, delta = (float(trace[path][-1]) for path in self.timing)
        self.clock.time = now + delta
        self.clock.delta = delta

    def changed_constants(self) -> dict[str, Any]:
        changed = {}
        for path, (block, value) in self.constants.items():
            if block.getValue() is not value:
                changed[path] = block.getValue()
                self.constants[path] = (block, changed[path])
        return changed

    def samples(self, port: Port, path: str, first: int) -> list[Signal]:
        """A port's samples from iteration `first` on. The current one is not in the trace yet."""
        if self.is_computing:
            problem = f"a compute cannot read the samples of {port}."
            raise SimulationError(problem, remedy="Connect it to an input, and use getInputSignal.")
        if first >= self.simulation.steps:
            return []
        trace = self.simulation.trace
        times = trace[self.timing[0]][first:].tolist()
        return list(map(Signal, times, trace[path][first:].tolist()))


def write_listing(model: CBD, filename: str | None) -> None:
    ports = [port for block in [*model._leaves(), model] for port in block.getOutputPorts()]
    lines = []
    for iteration, samples in enumerate(zip(*(port.getHistory() for port in ports), strict=False)):
        lines.append(f"Iteration {iteration}, at time {samples[0].time:.10g}")
        for port, sample in zip(ports, samples, strict=True):
            lines.append(f"    {port.block.getPath()}.{port.name} = {sample.value}")
    if filename:
        Path(filename).write_text("\n".join(lines) + "\n", "utf-8")
    else:
        print(*lines, sep="\n")
