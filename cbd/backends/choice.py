"""The choice between the back ends.

Python starts at once but runs slowly, and native code must first be compiled. So "auto" estimates
both times, and compiles once that would pay.
"""

import logging
from contextvars import ContextVar
from functools import cache, partial
from importlib.util import find_spec
from math import prod
from typing import Literal, TypeAlias, get_args

from cbd.backends.base import Runner, with_log
from cbd.backends.interpreted import interpret
from cbd.backends.kernels import has_rule
from cbd.backends.program import Program, Routine
from cbd.backends.python import PythonCode
from cbd.backends.threads import cores, is_stateless, shared_among
from cbd.blocks import Delay, Elementwise, Function, Loop, MatMul, Result, Solve, Source, State
from cbd.blocks.continuous import Log
from cbd.blocks.control import While
from cbd.core.errors import DiagramError
from cbd.core.node import Node

Backend: TypeAlias = Literal["auto", "interpreter", "python", "native"]

# Rough times in seconds, from which the estimates are made.
PYTHON_SCALAR = 25e-9  # to run a scalar block in Python
PYTHON_ARRAY = 1.2e-6  # to run an array block in Python, apart from its elements
ELEMENT = 0.5e-9  # for each of those elements
LOAD_LLVM = 0.03
COMPILE_SCALAR = 50e-6  # for each block of a small program, which is always optimised
COMPILE_PLAINLY = 25e-6  # for each block of a large program, which at first is not
COMPILE_ARRAY = 1e-3  # extra, for each array block
OPTIMISE_SCALAR = 300e-6  # to optimise a block of a large program
GAIN_SCALAR = 0.3e-9  # what that saves in each step
QUICK_COMPILE = 0.3  # an array diagram that compiles faster is compiled, however short its run
THREAD = 0.02  # the least work, timed as in Python, that is worth starting a thread for

SMALL_PROGRAM = 1000  # blocks
SMALL_WITH_SOLVER = 12_000  # blocks. Those of a solver are quick to optimise.
STRIP = 16  # a multiple of the number of sweep members that any processor runs at once
TYPICAL_ROUNDS = 10  # of a Loop that may stop early
RUNS_ONCE = ContextVar("whether no call will be repeated, as in a command", default=False)


@cache
def can_compile() -> bool:
    """LLVM is not made for every machine. Without it everything still runs, and we say so once."""
    if find_spec("llvmlite"):
        return True
    logging.getLogger("cbd").warning(
        "Note: llvmlite is not installed, so diagrams run in Python, and not as native code."
    )
    return False


def python_code(program: Program) -> PythonCode:
    """The program as a Python function, which is generated only once."""
    code: PythonCode | None = program.compiled.get("python")
    return code or program.compiled.setdefault("python", PythonCode(program))


def python_seconds(routine: Routine, worst: bool = False) -> float:
    """About how long a step takes in Python: typically, or at `worst`."""

    def seconds(node: Node) -> float:
        block = node.block
        sizes = [prod(x.shape) for x in (node, *node.inputs)]
        if isinstance(block, While):  # a solver's loop pauses by itself, so one round counts
            return python_seconds(routine.bodies[node], worst)
        if isinstance(block, Loop):
            rounds = block.limit if worst or not block.until else min(block.limit, TYPICAL_ROUNDS)
            return rounds * (PYTHON_SCALAR + python_seconds(routine.bodies[node], worst))
        if isinstance(block, Function):
            return 1.0 if worst else 0.0  # unknown, and the same in every back end
        if isinstance(block, MatMul | Solve):  # BLAS does about 8 products in an element's time
            sizes.append(sizes[0] * node.inputs[0].shape[-1] // 8)
        return PYTHON_ARRAY + ELEMENT * max(sizes) if max(sizes) > 1 else PYTHON_SCALAR

    return 4 * PYTHON_SCALAR + sum(map(seconds, routine.step))


def fits_lanes(node: Node) -> bool:
    """Whether a scalar block can run for several members of a sweep at once."""
    if node.inputs and isinstance(node.block, Elementwise):
        return has_rule(node.block)
    return isinstance(node.block, Source | Delay | While | Result | Log)


def works_on_arrays(node: Node) -> bool:
    if isinstance(node.block, Source | State):
        return False
    return any(x.shape for x in (node, *node.inputs))


class Costs:
    """The estimates for one program, and a tally of all its runs so far. Times are in seconds."""

    def __init__(self, program: Program) -> None:
        nodes = program.nodes
        self.blocks = len(nodes)
        self.arrays = len([node for node in nodes if works_on_arrays(node)])
        self.scalar = not any(node.shape for node in nodes)
        self.fits_lanes = self.scalar and all(map(fits_lanes, nodes))
        self.stateless = is_stateless(program)
        self.adaptive = program.report is not None  # then a step's work cannot be foreseen
        self.is_small = self.blocks <= (SMALL_WITH_SOLVER if self.adaptive else SMALL_PROGRAM)

        self.step = python_seconds(program)
        self.worst_step = python_seconds(program, worst=True)
        per_block = COMPILE_SCALAR if self.is_small else COMPILE_PLAINLY
        self.compiling = LOAD_LLVM + per_block * self.blocks + COMPILE_ARRAY * self.arrays

        self.steps = 0  # that runs have asked for
        self.seconds = 0.0  # that they have taken
        self.safe_steps = 0  # the last size of chunk that native code was seen to finish quickly


def costs_of(program: Program) -> Costs:
    costs: Costs | None = program.compiled.get("costs")
    return costs or program.compiled.setdefault("costs", Costs(program))


def require_backend(backend: Backend) -> Backend:
    if backend not in get_args(Backend):
        raise DiagramError(
            f'backend is "auto", "interpreter", "python" or "native", not {backend!r}.'
        )
    return backend


class Chooser:
    """Picks the code for each chunk of one simulation. `name` is the latest back end picked."""

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program = program
        self.backend = backend
        self.costs = costs_of(program)
        self.name = backend
        if backend == "auto" or (backend == "native" and not can_compile()):
            self.name = "python"
        self.steps = 0
        self.runners: dict[bool, list[Runner]] = {}  # native ones, by whether they are optimised

    def __getstate__(self) -> dict[str, object]:
        """A copy needs scratch memory of its own."""
        return vars(self) | {"runners": {}}

    def expect(self, steps: int) -> None:
        """Note that the run is to go on for this many more steps."""
        self.steps += steps
        self.costs.steps += steps

    def spent(self, seconds: float) -> None:
        """Note how long a chunk took. The interpreter's time says nothing of the other two."""
        if self.name != "interpreter":
            self.costs.seconds += seconds

    def found_safe(self, steps: int) -> None:
        """Note a size of chunk that ran quickly, so that later runs may start with it.

        Their steps may be slower, so this is safe only with a solver, which pauses by itself.
        """
        costs = self.costs
        can_pause = costs.adaptive and not self.program.lanes
        is_predictable = costs.worst_step == costs.step  # no Python function or open-ended Loop
        if self.name == "native" and can_pause and is_predictable:
            costs.safe_steps = steps

    def runner(self, count: int) -> Runner:
        """The code for the next chunk, which has `count` steps."""
        may_change = self.backend == "auto" and self.name == "python"
        if may_change and self._is_worth_compiling() and can_compile():
            self.name = "native"
        if self.name == "native":
            return self._native(count)
        if self.name == "interpreter":
            run: Runner = partial(interpret, self.program)
        else:
            run = python_code(self.program).run
        return partial(with_log, run) if self.program.log else run

    def steps_within(self, seconds: float) -> int:
        """The size of a first chunk: how many steps should end within `seconds`, at worst."""
        costs = self.costs
        step = costs.worst_step
        if self.name == "native":  # which does not pay NumPy's cost for each call
            step = max(step - PYTHON_ARRAY * costs.arrays, step / 20)
        known = costs.safe_steps if self.backend in ("auto", "native") else 0
        return max(int(seconds / step), known, 1)

    def _steps_that_count(self) -> int:
        # Scalars give the same bits in every back end, so earlier runs may count toward compiling.
        # Arrays agree only to rounding, and a result must not depend on what ran before.
        return self.costs.steps if self.costs.scalar else self.steps

    def _is_worth_compiling(self) -> bool:
        costs = self.costs
        if self._steps_that_count() * costs.step > costs.compiling:
            return True
        if costs.scalar:
            return costs.seconds > costs.compiling
        # Even a short run of arrays may be the first of many, and all must give the same bits.
        return costs.adaptive or (costs.compiling < QUICK_COMPILE and not RUNS_ONCE.get())

    def _is_worth_optimising(self) -> bool:
        """Optimising changes no bit, so earlier runs may always count toward it."""
        costs = self.costs
        per_block = COMPILE_SCALAR if costs.adaptive else OPTIMISE_SCALAR
        optimising = per_block * costs.blocks + COMPILE_ARRAY * costs.arrays
        will_pay = self._steps_that_count() * GAIN_SCALAR > OPTIMISE_SCALAR
        return costs.is_small or will_pay or costs.seconds > optimising

    def _threads_for(self, count: int) -> int:
        worthwhile = int(count * self.costs.step / THREAD)
        if self.costs.stateless and worthwhile > 1:
            return min(worthwhile, count, cores())
        return 1

    def _native(self, count: int) -> Runner:
        optimise = self._is_worth_optimising()
        if self.program.lanes:
            from cbd.backends import lanes  # loads LLVM

            threads = min(cores(), self.program.lanes // STRIP)
            return lanes.lanes_runner(self.program, optimise, threads)
        threads = self._threads_for(count)
        runners = self.runners.setdefault(optimise, [])
        while len(runners) < threads:
            from cbd.backends.calling import Caller
            from cbd.backends.native import code_for  # loads LLVM

            runners.append(Caller(self.program, code_for(self.program, optimise)).run)
        return shared_among(runners[:threads], self.program) if threads > 1 else runners[0]
