"""Finding the block that first made a NaN or an infinity."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbd.backends.python import PythonCode, Writer, watched_in_step
from cbd.blocks import Array, Check, Constant, Delay, Divide, Elementwise, Math, Select
from cbd.graph import Node


def explain(
    code: PythonCode, state: Array, sources: Sequence[Array], starting: bool, when: str
) -> str:
    """Replay the step that failed, in Python, and follow the bad value upstream."""
    program = code.program
    error = code.run(state, sources, np.empty((1, program.row.size)), starting).error
    variables = code.variables(error) if error else {}
    roots = [*program.delays, *watched_in_step(program)]
    return trace_back(code.writer, roots, variables, when) or f"a value overflowed {when}."


def trace_back(
    writer: Writer, roots: Sequence[Node], variables: dict[str, Any], when: str
) -> str | None:
    def value(node: Node) -> Any:
        if isinstance(node.block, Constant):
            return node.block.value
        return variables.get(writer.terms.get(node, ""), 0.0)

    for body in writer.loops.values():
        if found := trace_back(body, body.routine.checks, variables, when):
            return found
    node = next((root for root in roots if is_bad(value(root))), None)
    if node is None:
        return None
    while (cause := next((x for x in suspects(node, value) if is_bad(value(x))), None)) is not None:
        node = cause
    if isinstance(node.block, Check):
        return f"{node} failed {when}: {node.block.message}"
    result = np.asarray(value(node))
    place = tuple(map(int, np.argwhere(~np.isfinite(result))[0])) if result.ndim else ()
    element = f" in element {list(place)}" if place else ""
    return f"{node} gave {result[place]}{element} {when}{operands(node, place, value)}."


def is_bad(value: Any) -> bool:
    return not np.isfinite(value).all()


def suspects(node: Node, value: Callable[[Node], Any]) -> Sequence[Node]:
    """The inputs that a bad output may have come from."""
    if isinstance(node.block, Delay):
        return node.inputs[1:]  # a later value would have been caught on its way in
    if isinstance(node.block, Select):
        condition, then, otherwise = node.inputs
        chosen = np.asarray(value(condition)) != 0
        taken = [(then, chosen), (otherwise, ~chosen)]
        return [condition, *(x for x, mask in taken if is_bad(np.where(mask, value(x), 0)))]
    return node.inputs


def operands(node: Node, place: tuple[int, ...], value: Callable[[Node], Any]) -> str:
    block, values = node.block, [value(source) for source in node.inputs]
    if isinstance(block, Elementwise):
        values = [np.broadcast_to(x, node.shape)[place] for x in values]
    texts = [np.array2string(x, threshold=8) if np.ndim(x) else repr(float(x)) for x in values]
    if isinstance(block, Math):
        return f" from {block.function}({', '.join(texts)})"
    if isinstance(block, Divide):
        return f" from {' / '.join(texts)}"
    return f" from {' and '.join(texts)}" if texts else ""
