"""Many runs of one diagram, compiled once and spread over every core.

A processor can do one operation on several numbers at once (SIMD). Where a scalar diagram fits,
each of those numbers, or lanes, belongs to another member of the sweep.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil, inf, prod
from threading import Event
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.choice import STRIP, can_compile, costs_of
from cbd.backends.preparation import DROPPED
from cbd.backends.threads import cores
from cbd.blocks import Array
from cbd.build.diagram import Diagram
from cbd.build.naming import first_names, state_names
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices
from cbd.rewrite.constants import settable_names
from cbd.run.ensemble import Part, Sweep
from cbd.run.progress import Progress
from cbd.run.setup import Setup, Values, find, recorded, set_up
from cbd.run.states import FinalState
from cbd.run.times import AtTicks, BetweenTicks, Length, prepare

LANES = 4096  # the most members in one run in lanes
MEMBER_SECONDS = 100e-6  # to set one member's run up
COMPILE_IN_LANES = 250e-6  # seconds a block
BATCH = 128  # the most members in one job, where they run one after another
WORTH_LANES = 200_000  # member-steps, below which compiling a second form does not pay
Task: TypeAlias = Callable[[Sequence[int], Mapping[str, Array]], list[Part]]


@dataclass
class Job:
    """Everything that a worker needs, here or on another machine."""

    diagram: Diagram
    settings: dict[str, Any]  # for `set_up`
    length: Length
    kinds: dict[str, str]  # the setting that each swept name belongs to
    final_only: bool
    cancelled: Event | None = None

    def in_lanes(self, members: Sequence[int], values: Mapping[str, Array]) -> list[Part]:
        """Run some members that have consecutive numbers, all at once."""
        wide = {name: np.resize(column, lanes_for(len(members))) for name, column in values.items()}
        settings: dict[str, Any] = self.settings | {"backend": "native", "in_lanes": wide}
        run = self.prepare(set_up(self.diagram, **settings))
        run.go()
        return [Part(slice(members[0], members[-1] + 1), run.trace(), lanes=True)]

    def singly(self, members: Sequence[int], values: Mapping[str, Array]) -> list[Part]:
        """Run some members one by one. One's failure does not cost the others their results."""
        parts = []
        for i, *member in zip(members, *values.values(), strict=True):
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

    def prepare(self, setup: Setup) -> AtTicks:
        setup = setup._replace(last_row_only=self.final_only, cancelled=self.cancelled)
        return prepare(setup, self.length)


def lanes_for(count: int) -> int:
    """`count`, rounded up by at most a quarter, so that sweeps of like sizes share their code."""
    unit = max(STRIP, 2 ** (count.bit_length() - 3))
    return ceil(count / unit) * unit


def dropped(part: Part) -> list[int]:
    """The members that a run in lanes left unfinished."""
    members = np.arange(part.members.start, part.members.stop)
    marks = part.trace.final.hidden[DROPPED][: len(members)]
    return list(map(int, members[marks != 0]))


def sweepable(diagram: Diagram) -> dict[str, str]:
    """Each name that can be swept, with the argument of `simulate` that it belongs to."""
    kinds = {"dt": "dt"}  # unless the diagram has a value of that name
    kinds |= dict.fromkeys(settable_names(diagram), "parameters")
    kinds |= dict.fromkeys(state_names(diagram), "initial")
    if "seed" not in diagram.names:
        kinds.setdefault("seed", "seed")
    return kinds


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
        require_valid(known[name], column)
    if len(lengths := {len(columns[name]) for name in paired}) > 1:
        raise DiagramError(f"paired values must be equally many, not {sorted(lengths)}.")
    shape = (*(len(columns[name]) for name in grid), *lengths)
    axes = np.indices(shape).reshape(len(shape), -1)
    members = {name: columns[name][axes[axis]] for axis, name in enumerate(grid)}
    members |= {name: columns[name][axes[-1]] for name in paired}
    return members, shape


def require_valid(kind: str, column: Array) -> None:
    if kind == "dt" and (column.ndim > 1 or not ((column > 0) & (column < inf)).all()):
        raise DiagramError("each dt to sweep must be a time above 0.")
    if kind == "seed":
        # Swept values are floats, which tell whole numbers apart only below 2**53.
        for seed in column.ravel().tolist():
            if not (seed.is_integer() and 0 <= seed < 2**53):
                raise DiagramError(f"seeds are whole numbers from 0 to 2**53 - 1, not {seed}.")


def are_lanes_worth_it(setup: Setup, count: int, work: int) -> bool:
    """A solver's work cannot be foreseen, so there the time that its runs have taken counts."""
    program = setup.program
    costs = costs_of(program)
    if program.report:
        worth = costs.seconds + count * MEMBER_SECONDS > costs.blocks * COMPILE_IN_LANES
    else:
        worth = work >= WORTH_LANES
    fits = costs.fits_lanes and setup.backend in ("auto", "native") and not setup.request.stop
    return count >= STRIP and work > 0 and worth and fits and can_compile()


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
    """Run a diagram for many values of its parameters or initial states.

    Each run is a member of the sweep, and gives exactly the numbers that `simulate` would.

    Parameters
    ----------
    grid
        By name, the values to try, in every combination. Each name has an axis in the result. A
        name is that of a parameter, a named constant or a state, or is "dt" or "seed".
    paired
        The same, but the first values go together, then the second, and so on, along one last axis.
    final_only
        Keep only each member's last row.
    executor
        Where the members run. By default, on a thread for each core.
    steps, until, times, inputs, **settings
        As for `simulate`.
    """
    kinds = sweepable(diagram)
    members, shape = members_of(diagram, kinds, grid, paired)
    kinds = {name: kinds[name] for name in members}
    length = Length(steps, until, times, inputs)
    job = Job(diagram, portable(diagram, settings), length, kinds, final_only)
    result = Sweep(members, shape, final_only, own_times="dt" in kinds.values())
    result.gather(run_members(job, members, prod(shape), executor))
    return result


def run_members(
    job: Job, members: Mapping[str, Array], count: int, executor: Executor | None
) -> list[Part]:
    """In lanes if that pays, and then one by one, for any that are left."""
    # Bad arguments raise here, just once.
    first = job.setup({name: column[0] for name, column in members.items()})
    trial = prepare(first, job.length)
    work = count * trial.plan.ticks
    # Lanes share their ticks and their noise, and rows between ticks would lose their failures.
    in_step = {"dt", "seed"}.isdisjoint(job.kinds.values()) and not isinstance(trial, BetweenTicks)

    with ExitStack() as stack:
        progress = stack.enter_context(Progress(job.diagram.name, count, "run"))

        def run(task: Task, numbers: Sequence[int], size: int, pool: Executor | None) -> list[Part]:
            batches = [numbers[start : start + size] for start in range(0, len(numbers), size)]
            values = [{name: x[batch] for name, x in members.items()} for batch in batches]
            done: list[Part] = []
            for some in (pool.map if pool else map)(task, batches, values):
                done += some
                progress.reach(done[-1].members.stop)
            return done

        parts: list[Part] = []
        left: Sequence[int] = range(count)
        if in_step and are_lanes_worth_it(first, count, work):
            # Here, one run uses every core. An executor gets several, to spread over its workers.
            batches = max(ceil(count / LANES), 8 if executor else 1)
            parts = run(job.in_lanes, left, lanes_for(ceil(count / batches)), executor)
            left = [member for part in parts for member in dropped(part)]
            parts = parts if len(left) < count else []
        if left:
            costs = costs_of(first.program)
            costs.steps += work  # so that a scalar diagram compiles at once
            costs.seconds += len(left) * MEMBER_SECONDS
            if executor is None:
                executor = stack.enter_context(ThreadPoolExecutor(cores()))
                job.cancelled = Event()
                stack.callback(job.cancelled.set)
            size = max(1, min(BATCH, len(left) // (4 * cores())))
            parts += run(job.singly, left, size, executor)
    return parts
