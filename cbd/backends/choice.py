"""The choice between the back ends."""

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

# Rough times in seconds. They decide only how soon a result comes.
PYTHON_SCALAR, PYTHON_ARRAY, ELEMENT = 25e-9, 1.2e-6, 0.5e-9  # a block, a block, an element
LOAD_LLVM, COMPILE_SCALAR, COMPILE_ARRAY = 0.03, 50e-6, 1e-3  # once, a block, a block
OPTIMISE_SCALAR, GAIN_SCALAR = 300e-6, 0.3e-9  # what optimising a block costs, and saves a step
COMPILE_PLAINLY = 25e-6  # a block, with no optimising
A_MOMENT = 0.3  # that an array diagram may take to compile, however short its run
THREAD = 0.02  # the work, timed as in Python, that is worth starting a thread for
ALWAYS_OPTIMISED, FOR_A_SOLVER = 1000, 12_000  # blocks; a solver's are quick to optimise
STRIP = 16  # members; whole strips of SIMD lanes make this many on every processor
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
    code: PythonCode | None = program.compiled.get("python")
    return code or program.compiled.setdefault("python", PythonCode(program))


def python_seconds(routine: Routine, worst: bool = False) -> float:
    """About how long a step takes in Python."""

    def seconds(node: Node) -> float:
        block = node.block
        sizes = [prod(x.shape) for x in (node, *node.inputs)]
        if isinstance(block, While):  # a solver's, which pauses by itself
            return python_seconds(routine.bodies[node], worst)
        if isinstance(block, Loop):
            rounds = block.limit if worst or not block.until else min(block.limit, TYPICAL_ROUNDS)
            return rounds * (PYTHON_SCALAR + python_seconds(routine.bodies[node], worst))
        if isinstance(block, Function):
            return 1.0 if worst else 0.0  # unknown, and the same in every back end
        if isinstance(block, MatMul | Solve):
            sizes.append(sizes[0] * node.inputs[0].shape[-1] // 8)
        return PYTHON_ARRAY + ELEMENT * max(sizes) if max(sizes) > 1 else PYTHON_SCALAR

    return 4 * PYTHON_SCALAR + sum(map(seconds, routine.step))


def fits_lanes(node: Node) -> bool:
    if node.inputs and isinstance(node.block, Elementwise):
        return has_rule(node.block)
    return isinstance(node.block, Source | Delay | While | Result | Log)


class Costs:
    def __init__(self, program: Program) -> None:
        blocks = program.nodes
        arrays = sum(
            any(x.shape for x in (node, *node.inputs))
            and not isinstance(node.block, Source | State)
            for node in blocks
        )
        self.blocks = len(blocks)
        self.arrays = arrays
        self.scalar = not any(node.shape for node in blocks)
        self.fits_lanes = self.scalar and all(map(fits_lanes, blocks))
        self.step = python_seconds(program)
        self.worst_step = python_seconds(program, worst=True)
        self.adaptive = program.report is not None  # then a step's work cannot be foreseen
        self.is_small = len(blocks) <= (FOR_A_SOLVER if self.adaptive else ALWAYS_OPTIMISED)
        a_block = COMPILE_SCALAR if self.is_small else COMPILE_PLAINLY
        self.compiling = LOAD_LLVM + a_block * len(blocks) + COMPILE_ARRAY * arrays
        self.stateless = is_stateless(program)
        self.steps = 0  # asked of this program by every run so far
        self.seconds = 0.0  # and spent on them
        self.safe_steps = 0  # that native code was last seen to run in a moment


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
    """Picks the code that runs each stretch of one simulation. `name` says which it last was."""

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
        self.steps += steps
        self.costs.steps += steps

    def spent(self, seconds: float) -> None:
        if self.name != "interpreter":  # whose time says nothing of what compiling would save
            self.costs.seconds += seconds

    def found_safe(self, steps: int) -> None:
        """Later runs may begin with so many. A solver pauses by itself if they take long."""
        costs = self.costs
        pauses = costs.adaptive and not self.program.lanes
        if self.name == "native" and pauses and costs.worst_step == costs.step:  # as no Loop does
            costs.safe_steps = steps

    def runner(self, count: int) -> Runner:
        """For a stretch of `count` steps."""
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
        """A number of steps that is safe to run before any has been timed."""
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
        if costs.scalar:
            pays = costs.seconds > costs.compiling
        else:  # even a short run may be the first of many, and all must give the same bits
            pays = costs.adaptive or (costs.compiling < A_MOMENT and not RUNS_ONCE.get())
        return pays or self._steps_that_count() * costs.step > costs.compiling

    def _is_worth_optimising(self) -> bool:
        """Optimising changes no bit, so earlier runs may always count toward it."""
        costs = self.costs
        a_block = COMPILE_SCALAR if costs.adaptive else OPTIMISE_SCALAR  # a solver's are quicker
        return (
            costs.is_small
            or self._steps_that_count() * GAIN_SCALAR > OPTIMISE_SCALAR
            or costs.seconds > a_block * costs.blocks + COMPILE_ARRAY * costs.arrays
        )

    def _native(self, count: int) -> Runner:
        optimise = self._is_worth_optimising()
        if self.program.lanes:
            from cbd.backends import lanes  # loads LLVM

            threads = min(cores(), self.program.lanes // STRIP)
            return lanes.lanes_runner(self.program, optimise, threads)
        worth = int(count * self.costs.step / THREAD) if self.costs.stateless else 0
        threads = min(worth, count, cores()) if worth > 1 else 1
        runners = self.runners.setdefault(optimise, [])
        while len(runners) < threads:
            from cbd.backends.calling import Caller
            from cbd.backends.native import code_for  # loads LLVM

            runners.append(Caller(self.program, code_for(self.program, optimise)).run)
        return shared_among(runners[:threads], self.program) if threads > 1 else runners[0]
