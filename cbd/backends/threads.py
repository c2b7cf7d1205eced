"""A diagram with no state may run its steps in any order, and so on every core at once."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from cbd.backends.base import Outcome, Runner
from cbd.backends.program import Program
from cbd.blocks import Array, Function


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_stateless(program: Program) -> bool:
    calls_python = any(isinstance(node.block, Function) for node in program.blocks())
    return not (program.delays or program.stop or calls_python)


def shared_among(runners: Sequence[Runner], program: Program) -> Runner:
    """One Runner that gives each of these an equal part of the steps, on a thread of its own."""

    def run(state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        def run_part(runner: Runner, part: slice) -> Outcome:
            pairs = zip(program.sources, sources, strict=True)
            own = [x[part] if node.block.time_varying else x for node, x in pairs]
            outcome = runner(state, own, rows[part], starting)
            return outcome._replace(done=part.start + outcome.done)

        ends = [len(rows) * i // len(runners) for i in range(len(runners) + 1)]
        parts = [slice(start, stop) for start, stop in pairwise(ends)]
        with ThreadPoolExecutor(len(runners)) as pool:
            outcomes = list(pool.map(run_part, runners, parts))
        failures = [outcome for outcome in outcomes if outcome.error]
        return failures[0] if failures else outcomes[-1]

    return run
