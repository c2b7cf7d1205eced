"""Many runs of one diagram: compiled once, on every core, and in SIMD lanes where they fit."""

from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from math import ceil, inf, prod
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.choice import can_compile, costs_of
from cbd.backends.kernels import has_rule
from cbd.backends.threads import cores
from cbd.blocks import Array, Elementwise
from cbd.build.diagram import Diagram
from cbd.build.naming import first_names, state_names
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, SimulationError, choices
from cbd.rewrite.constants import settable_names
from cbd.rewrite.lanes import fits_lanes
from cbd.run.ensemble import Part, Sweep
from cbd.run.progress import Progress
from cbd.run.setup import Setup, Values, find, recorded, set_up
from cbd.run.states import FinalState
from cbd.run.times import AtTicks, Length, prepare

LANES = 512  # the most members in one array run
SOLVER_LANES = 32  # fewer with a solver, since all wait for the one that needs most steps
MEMBER_SECONDS = 100e-6  # to set one member's run up
COMPILE_IN_LANES = 250e-6  # seconds a block
BATCH = 128  # the most members in one job, where they run one after another
WORTH_LANES = 200_000  # member-steps, below which compiling a second form does not pay


@dataclass
class Job:
    """Everything that a worker needs, here or on another machine."""

    diagram: Diagram
    settings: dict[str, Any]  # for `set_up`
    length: Length
    kinds: dict[str, str]  # the setting that each swept name belongs to
    final_only: bool
    lanes: int = 0
    cancelled: Event | None = None

    def __call__(self, first: int, values: Mapping[str, Array]) -> list[Part]:
        """Run some members, numbered from `first`."""
        members = list(zip(*values.values(), strict=True))
        if self.lanes:
            with suppress(SimulationError):  # one failure must not cost the others their results
                run = self.prepare(self.setup_in_lanes(values))
                run.go()
                return [Part(slice(first, first + len(members)), run.trace(), lanes=True)]
        parts = []
        for i, member in enumerate(members, first):
            run = self.prepare(self.setup(dict(zip(values, member, strict=True))))
            failure = None
            try:
                run.go()
            except Exception as error:
                failure = error.with_traceback(None)
            parts.append(Part(slice(i, i + 1), run.trace(), failure))
        return parts

    def setup(self, values: Mapping[str, Any]) -> Setup:
        """For one member."""
        settings = dict(self.settings)
        for name, value in values.items():
            kind = self.kinds[name]
            if kind == "seed":
                settings[kind] = int(value)
            elif kind == "dt":
                settings[kind] = float(value)
            else:
                settings[kind] = settings[kind] | {name: value}
        return set_up(self.diagram, **settings)

    def setup_in_lanes(self, values: Mapping[str, Array]) -> Setup:
        wide = {name: np.resize(column, self.lanes) for name, column in values.items()}
        settings: dict[str, Any] = self.settings | {"backend": "native", "in_lanes": wide}
        return set_up(self.diagram, **settings)

    def prepare(self, setup: Setup) -> AtTicks:
        setup = setup._replace(last_row_only=self.final_only, cancelled=self.cancelled)
        return prepare(setup, self.length)


def sweepable(diagram: Diagram) -> dict[str, str]:
    """Each name that can be swept, with the argument of `simulate` that it belongs to."""
    kinds = {"dt": "dt"}  # unless the diagram has a value of that name
    kinds |= dict.fromkeys(settable_names(diagram), "parameters")
    kinds |= dict.fromkeys(state_names(diagram), "initial")
    return kinds if "seed" in diagram.names else kinds | {"seed": kinds.get("seed", "seed")}


def portable(diagram: Diagram, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with names for signals, which do not travel to other processes."""
    settings = dict(settings)
    if settings.get("record") is not True:
        settings["record"] = list(recorded(diagram, settings.get("record", ())))
    if (stop := settings.get("stop")) is not None and not isinstance(stop, str):
        node = find(diagram, stop)
        settings["stop"] = first_names(diagram.outputs).get(node, node.path)
    for kind in ("parameters", "initial"):
        if not isinstance(settings.get(kind), FinalState):
            settings[kind] = dict(settings.get(kind) or {})
    return settings


def members_of(
    diagram: Diagram, known: Mapping[str, str], grid: Values, paired: Values
) -> tuple[dict[str, Array], tuple[int, ...]]:
    """Each swept name's value for every member, and the shape that the members make."""
    grid = grid or {}
    paired = paired or {}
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
        if known[name] == "dt" and (column.ndim > 1 or not ((column > 0) & (column < inf)).all()):
            raise DiagramError("each dt to sweep must be a time above 0.")
        if known[name] == "seed":
            # Swept values are floats, which tell whole numbers apart only below 2**53.
            for seed in column.ravel().tolist():
                if not (seed.is_integer() and 0 <= seed < 2**53):
                    raise DiagramError(f"seeds are whole numbers from 0 to 2**53 - 1, not {seed}.")
    if len(lengths := {len(columns[name]) for name in paired}) > 1:
        raise DiagramError(f"paired values must be equally many, not {sorted(lengths)}.")
    shape = (*(len(columns[name]) for name in grid), *lengths)
    axes = np.indices(shape).reshape(len(shape), -1)
    return {name: x[axes[min(i, len(grid))]] for i, (name, x) in enumerate(columns.items())}, shape


def are_lanes_worth_it(setup: Setup, count: int, work: int) -> bool:
    """A solver's work cannot be foreseen, so there the time that its runs have taken counts."""
    program = setup.program
    costs = costs_of(program)
    if program.report:
        worth = costs.seconds + count * MEMBER_SECONDS > costs.blocks * COMPILE_IN_LANES
    else:
        worth = work >= WORTH_LANES
    if count < 16 or not worth or setup.backend not in ("auto", "native") or setup.request.stop:
        return False
    operations = [
        x.block for x in program.blocks() if x.inputs and isinstance(x.block, Elementwise)
    ]
    return fits_lanes(program.blocks()) and all(map(has_rule, operations)) and can_compile()


def sweep(
    diagram: Diagram,
    grid: Mapping[str, ArrayLike] | None = None,
    *,
    paired: Mapping[str, ArrayLike] | None = None,
    steps: int | None = None,
    until: float | None = None,
    times: ArrayLike | None = None,
    inputs: Values = None,
    final_only: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Sweep:
    """Run a diagram for many values of its parameters, its initial states, "dt" or "seed".

    Each name in `grid` has an axis of its own. Those in `paired` go together, along one last axis.
    Every member gives the very bits that `simulate` would, whose other arguments apply here too.
    With `final_only`, only each member's last row is kept. The default `executor` is threads.
    """
    kinds = sweepable(diagram)
    members, shape = members_of(diagram, kinds, grid, paired)
    count = prod(shape)
    length = Length(steps, until, times, inputs)
    kinds = {name: kinds[name] for name in members}
    job = Job(diagram, portable(diagram, settings), length, kinds, final_only)

    # Bad arguments raise here, just once.
    first = job.setup({name: column[0] for name, column in members.items()})
    work = count * prepare(first, length).plan.ticks
    workers = cores()
    share_ticks_and_noise = {"dt", "seed"}.isdisjoint(kinds.values())
    if share_ticks_and_noise and are_lanes_worth_it(first, count, work):
        most = SOLVER_LANES if first.program.report else LANES
        size = job.lanes = min(most, 16 * ceil(count / max(8, workers) / 16))
    else:
        size = max(1, min(BATCH, count // (4 * workers)))
        costs = costs_of(first.program)
        costs.steps += work  # so that a scalar diagram compiles at once
        costs.seconds += count * MEMBER_SECONDS

    parts: list[Part] = []
    with ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(workers))
            job.cancelled = Event()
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
        result = Sweep(members, shape, final_only, own_times="dt" in kinds.values())
        result.gather(parts, executor.map if job.cancelled and len(parts) <= 64 else map)
    return result
