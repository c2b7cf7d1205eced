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
    def run(state: Array, sources: Sequence[Array], rows: Array, starting: bool) -> Outcome:
        def share(runner: Runner, part: slice) -> Outcome:
            pairs = zip(program.sources, sources, strict=True)
            own = [x[part] if node.block.time_varying else x for node, x in pairs]
            outcome = runner(state, own, rows[part], starting)
            return outcome._replace(done=part.start + outcome.done)

        ends = [len(rows) * i // len(runners) for i in range(len(runners) + 1)]
        with ThreadPoolExecutor(len(runners)) as pool:
            outcomes = list(pool.map(share, runners, [slice(*pair) for pair in pairwise(ends)]))
        return next((outcome for outcome in outcomes if outcome.error), outcomes[-1])

    return run
