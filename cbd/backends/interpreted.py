"""The interpreter back end: the core's own loop, fed by the driver."""

from collections.abc import Sequence

import numpy as np

from cbd.backends.base import Outcome
from cbd.backends.program import Program
from cbd.blocks import Array
from cbd.blocks.numerics import require_finite
from cbd.core.interpreter import Interpreter


def interpret(
    program: Program, state: Array, sources: Sequence[Array], rows: Array, starting: bool
) -> Outcome:
    """Run a step for each row. `partial(interpret, program)` is a Runner."""
    remembered = {delay: program.state.view(state, delay) for delay in program.delays}
    interpreter = Interpreter(program.order, None if starting else remembered)
    watched = [*program.checks, *program.watched, *program.watched_delays]
    watched += [delay.inputs[0] for delay in program.watched_delays]
    for k, row in enumerate(rows):
        given = {
            node: value[k] if node.block.time_varying else value
            for node, value in zip(program.sources, sources, strict=True)
        }
        try:
            values = interpreter.step(given)
            require_finite((), *[values[node] for node in watched])
        except Exception as error:
            return Outcome(k, state, error=error)
        for name, node in program.records.items():
            program.row.view(row, name)[...] = values[node]
        stopped = bool(program.stop and values[program.stop])
        if stopped:
            break
    after = np.zeros_like(state)
    for delay in program.delays:
        program.state.view(after, delay)[...] = values[delay.inputs[0]]
    return Outcome(k + 1, after, stopped)
