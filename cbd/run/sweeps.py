"""Many runs of one diagram: compiled once, on every core, and in SIMD lanes where they fit."""

from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from math import ceil, prod
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.program import program_for
from cbd.backends.threads import cores
from cbd.blocks import Array, State
from cbd.blocks.base import as_array
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, SimulationError, choices
from cbd.rewrite.initial import parameter_for
from cbd.rewrite.lanes import fits_lanes
from cbd.run.driver import Driver, Setup
from cbd.run.ensemble import Part, Sweep
from cbd.run.progress import Progress
from cbd.run.simulation import Simulation, Values, find, recorded
from cbd.run.trace import Trace

LANES = 512  # the most members in one array run
BATCH = 128  # the most members in one job, where they run one after another
WORTH_LANES = 200_000  # member-steps, below which compiling a second form does not pay


@dataclass
class Job:
    """Everything that a worker needs, here or on another machine."""

    diagram: Diagram
    settings: dict[str, Any]  # of a Simulation
    length: dict[str, Any]  # of its run
    final_only: bool
    lanes: int = 0
    cancelled: Event | None = None

    def simulation(self, values: Mapping[str, Any]) -> Simulation:
        settings, known = dict(self.settings), self.diagram.names
        for name, value in values.items():
            if name not in known:
                settings[name] = int(value)  # the seed
            else:
                kind = "initial" if isinstance(known[name].block, State) else "parameters"
                settings[kind] = {**(settings.get(kind) or {}), name: value}
        return Simulation(self.diagram, **settings)

    def finish(self, simulation: Simulation) -> Trace:
        simulation.driver.forgetful, simulation.driver.cancelled = self.final_only, self.cancelled
        return simulation.run(**self.length)

    def in_lanes(self, values: Mapping[str, Array]) -> Trace:
        simulation = self.simulation({name: column[0] for name, column in values.items()})
        setup, starts = simulation.driver.setup, dict(self.settings.get("initial") or {})
        given = {**setup.parameters, **{parameter_for(name): x for name, x in starts.items()}}
        wide = {}
        for name, column in values.items():
            if name not in self.diagram.parameters:
                starts[name], name = column[0], parameter_for(name)
            wide[name] = np.resize(column, self.lanes)
        request = setup.request._replace(initial=tuple(starts), swept=tuple(wide), lanes=self.lanes)
        program = program_for(self.diagram, request, setup.dt)
        simulation.driver = Driver(
            Setup(self.diagram, request, program, setup.dt, given | wide, setup.seed, "native")
        )
        return self.finish(simulation)

    def __call__(self, first: int, values: Mapping[str, Array]) -> list[Part]:
        """Run some members, numbered from `first`."""
        members, parts = list(zip(*values.values(), strict=True)), []
        if self.lanes:
            with suppress(SimulationError):  # one failure must not cost the others their results
                return [Part(slice(first, first + len(members)), self.in_lanes(values), lanes=True)]
        for i, member in enumerate(members, first):
            simulation = self.simulation(dict(zip(values, member, strict=True)))
            try:
                parts.append(Part(slice(i, i + 1), self.finish(simulation)))
            except Exception as error:
                parts.append(Part(slice(i, i + 1), simulation.trace, error.with_traceback(None)))
        return parts


def members_of(
    diagram: Diagram, grid: Values, paired: Values
) -> tuple[dict[str, Array], tuple[int, ...]]:
    """Each swept name's value for every member, and the shape that the members make."""
    grid, paired = grid or {}, paired or {}
    states = [path for path, node in diagram.names.items() if isinstance(node.block, State)]
    known = [*diagram.parameters, *states, *(["seed"] if "seed" not in diagram.names else [])]
    columns = {
        name: as_array(x, f'the values of "{name}"') for name, x in {**grid, **paired}.items()
    }
    if not columns or len(columns) < len(grid) + len(paired):
        raise DiagramError("name what to sweep, once each, in grid= or in paired=.")
    for name, column in columns.items():
        if name not in known:
            raise DiagramError(
                f'"{diagram.name}" has nothing to sweep called "{name}".{choices(name, known)}'
            )
        if not column.ndim or not len(column):
            raise DiagramError(f'"{name}" needs a list of values to sweep.')
        if name not in diagram.names:
            # Swept values are floats, which tell whole numbers apart only below 2**53.
            for seed in column.ravel().tolist():
                if not (seed.is_integer() and 0 <= seed < 2**53):
                    raise DiagramError(f"seeds are whole numbers from 0 to 2**53 - 1, not {seed}.")
    if len(lengths := {len(columns[name]) for name in paired}) > 1:
        raise DiagramError(f"paired values must be equally many, not {sorted(lengths)}.")
    shape = (*(len(columns[name]) for name in grid), *lengths)
    axes = np.indices(shape).reshape(len(shape), -1)
    return {name: x[axes[min(i, len(grid))]] for i, (name, x) in enumerate(columns.items())}, shape


def sweep(
    diagram: Diagram,
    grid: Mapping[str, ArrayLike] | None = None,
    *,
    paired: Mapping[str, ArrayLike] | None = None,
    steps: int | None = None,
    until: float | None = None,
    inputs: Values = None,
    final_only: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Sweep:
    """Run a diagram for many values of its parameters, its initial states, or "seed".

    Each name in `grid` has an axis of its own. Those in `paired` go together, along one last axis.
    Every member gives the very bits that `simulate` would, whose other arguments apply here too.
    With `final_only`, only each member's last row is kept. The default `executor` is threads.
    """
    members, shape = members_of(diagram, grid, paired)
    # Signals do not travel to other processes, but their names do.
    if settings.get("record") is not True:
        settings["record"] = list(recorded(diagram, settings.get("record", ())))
    if (stop := settings.get("stop")) is not None and not isinstance(stop, str):
        node = find(diagram, stop)
        settings["stop"] = next((n for n, x in diagram.outputs.items() if x is node), node.path)
    job = Job(diagram, settings, {"steps": steps, "until": until, "inputs": inputs}, final_only)

    first = job.simulation({name: column[0] for name, column in members.items()})
    ticks, _ = first._plan(steps, until, inputs, None)  # bad arguments raise here, just once
    count = prod(shape)
    program, chooser = first.driver.program, first.driver.chooser
    workers = cores()
    size = max(1, min(BATCH, count // (4 * workers)))
    plain = not program.stop and chooser.backend != "python" and set(members) <= set(diagram.names)
    if plain and count >= 16 and count * ticks >= WORTH_LANES and fits_lanes(program.blocks()):
        size = job.lanes = min(LANES, 16 * ceil(count / max(8, workers) / 16))
    else:
        chooser.costs.steps += count * ticks  # so that a scalar diagram compiles at once

    parts: list[Part] = []
    with ExitStack() as stack:
        if executor is None:
            executor, job.cancelled = stack.enter_context(ThreadPoolExecutor(workers)), Event()
            stack.callback(job.cancelled.set)
        futures = []
        for start in range(0, count, size):
            some = {name: column[start : start + size] for name, column in members.items()}
            futures.append(executor.submit(job, start, some))
            stack.callback(futures[-1].cancel)
        with Progress(diagram.name, count, "run") as progress:
            for future in futures:
                parts += future.result()
                progress.reach(parts[-1].members.stop)
        result = Sweep(members, shape, final_only)
        result._gather(parts, executor.map if job.cancelled and len(parts) <= 64 else map)
    return result
