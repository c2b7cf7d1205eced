"""Finding the block that first made a NaN or an infinity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbd.backends.python import PythonCode, Writer, watched_in_step
from cbd.blocks import (
    Array,
    Check,
    Constant,
    Delay,
    Divide,
    Elementwise,
    Guard,
    Hold,
    Math,
    Result,
    Select,
)
from cbd.blocks.control import While
from cbd.blocks.stateful import Step
from cbd.core.errors import SimulationError
from cbd.core.node import Node


class Probe(NamedTuple):
    """A block in the step that failed. Inside a Loop, it is seen as of the last round."""

    node: Node
    writer: Writer
    variables: dict[str, Any]
    outer: "Probe | None" = None  # the Loop that it is in

    @property
    def value(self) -> Any:
        if isinstance(self.node.block, Constant):
            return self.node.block.value
        return self.variables.get(self.writer.terms.get(self.node, ""), 0.0)

    def at(self, node: Node) -> "Probe":
        return self._replace(node=node)

    def within(self, node: Node) -> "Probe":
        return Probe(node, self.writer.loops[self.node], self.variables, self)


def explain(
    code: PythonCode, state: Array, sources: Sequence[Array], starting: bool, when: str
) -> SimulationError:
    """Replay the step that failed, in Python, and follow the bad value upstream."""
    program = code.program
    error = code.run(state, sources, np.empty((1, program.row.size)), starting).error
    variables = code.variables(error) if error else {}
    roots = [node.inputs[1] for node in program.watched_delays if starting]
    roots += watched_in_step(program)
    candidates = with_inner_checks([Probe(node, code.writer, variables) for node in roots])
    culprit = None
    while cause := next((probe for probe in candidates if is_bad(probe.value)), None):
        culprit = cause
        candidates = suspects(cause, starting)
    if culprit is None:
        return SimulationError(f"a value overflowed {when}.")
    block = culprit.node.block
    if isinstance(block, Guard):
        failure = block.describe(*[culprit.at(source).value for source in culprit.node.inputs[1:]])
        return replace(failure, problem=f"{when}, {failure.problem}")
    return SimulationError(describe(culprit, when), block=culprit.node.owner.path)


def with_inner_checks(probes: Sequence[Probe]) -> Iterator[Probe]:
    for probe in probes:
        yield probe
        if body := probe.writer.loops.get(probe.node):
            yield from with_inner_checks([*map(probe.within, body.routine.checks)])


def is_bad(value: Any) -> bool:
    return not np.isfinite(value).all()


def suspects(probe: Probe, starting: bool) -> Iterator[Probe]:
    """The blocks that a bad output may have come from."""
    node = probe.node
    inputs = list(map(probe.at, node.inputs))
    match node.block:
        case Delay():
            inputs = inputs[1:] if starting or probe.outer else []  # or it was caught coming in
        case Guard():
            inputs = inputs[1:]
        case Result(output=name):
            loop = inputs[0]
            output = probe.writer.loops[loop.node].routine.outputs[name]
            if isinstance(loop.node.block, While):  # which gives a Delay's next value, if it ran
                output = output.inputs[0 if loop.value else 1]
            inputs = [loop.within(output)]
        case Select():
            condition, then, otherwise = inputs
            chosen = np.asarray(condition.value) != 0
            taken = [(then, chosen), (otherwise, ~chosen)]
            inputs = [condition, *(x for x, mask in taken if is_bad(np.where(mask, x.value, 0)))]
        case _ if probe.outer and node in probe.writer.routine.inputs:
            port = probe.writer.routine.inputs.index(node)
            inputs = [probe.outer.at(probe.outer.node.inputs[port])]
    return iter(inputs)


def describe(probe: Probe, when: str) -> str:
    node = probe.node
    block = node.block
    values = [probe.at(source).value for source in node.inputs]
    if isinstance(block, Check):
        return f"{node} failed {when}: {block.message}"
    if isinstance(block, Step):
        values = values[2:]  # the user's inputs follow the object and the tick
    result = np.asarray(probe.value)
    place = tuple(map(int, np.argwhere(~np.isfinite(result))[0])) if result.ndim else ()
    element = f" in element {list(place)}" if place else ""
    if isinstance(block, Hold):  # it kept a block's output for the solver, from the last tick
        return f"{node} gave {result[place]}{element} a tick before the solver failed {when}."
    if isinstance(block, Elementwise):
        values = [np.broadcast_to(x, node.shape)[place] for x in values]
    texts = list(map(brief, values))
    if isinstance(block, Math):
        origin = f" from {block.function}({', '.join(texts)})"
    elif texts and not isinstance(block, Delay):
        origin = f" from {(' / ' if isinstance(block, Divide) else ' and ').join(texts)}"
    else:
        origin = ""
    return f"{node} gave {result[place]}{element} {when}{origin}."


def brief(value: Any) -> str:
    if np.size(value) <= 6:
        return repr(np.asarray(value, dtype=float).tolist())
    return f"an array of shape {value.shape} from {value.min():.3g} to {value.max():.3g}"
