"""The usual symbols of the standard blocks, which a reader knows without opening them."""

from collections.abc import Sequence
from math import pi, sin, tanh

import numpy as np

from cbd.blocks import Adder, Constant, Integrator, Product, State
from cbd.core.node import Group, Node
from cbd.drawing.marks import MINUS, Point, number

LIMITER: list[Point] = [(-11, 7), (-5, 7), (5, -7), (11, -7)]
CURVES: dict[str, list[Point]] = {
    "HardLimit": [(-10, 7), (0, 7), (0, -7), (10, -7)],
    "Sample": [(-11, 4), (-5, 4), (6, -6)],
    "clip": LIMITER,
    "saturation": LIMITER,
    "dead_zone": [(-11, 7), (-4, 0), (4, 0), (11, -7)],
    "relay": [(-11, 7), (4, 7), (4, -7), (11, -7), (-4, -7), (-4, 7)],
    "lookup": [(-11, 7), (-5, -3), (3, 1), (11, -7)],
    "sample_and_hold": [(-11, 7), (-4, 7), (-4, 0), (3, 0), (3, -7), (11, -7)],
    "step": [(-11, 7), (-4, 7), (-4, -7), (11, -7)],
    "ramp": [(-11, 7), (-4, 7), (11, -7)],
    "pulse": [(-11, 7), (-11, -7), (-5, -7), (-5, 7), (1, 7), (1, -7), (7, -7), (7, 7), (12, 7)],
    "sine": [(x, -7 * sin(pi * (x + 11) / 11)) for x in range(-11, 12)],
    "sigmoid": [(x, -7 * tanh(x / 4)) for x in range(-11, 12)],
    "relu": [(-11, 7), (0, 7), (11, -7)],
}  # fmt: skip
CAPTIONS = {
    "pid": "PID", "integral": "1/s", "derivator": "Δu/Δt", "delay_by": "z⁻ⁿ",
    "rate_limiter": "rate limiter", "state_space": "state space",
    "transfer_function": "transfer function",
}  # fmt: skip
SOURCES = {"step", "ramp", "pulse", "sine"}
FAMILIAR = {*CURVES, *CAPTIONS, "mod", "multiplexer", "sequence", "softmax", "start"}
POWERS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def fraction(group: Group, nodes: Sequence[Node]) -> list[str]:
    """A transfer function's numerator and denominator, read back from its controllable form."""
    states = [node for node in nodes if isinstance(node.block, State)]
    if group.kind != "transfer_function" or not 0 < len(states) < 6 or "out" not in group.outputs:
        return []
    feedback, output = weights(states[0].inputs[0], nodes), weights(group.outputs["out"], nodes)
    bottom = np.array([1, *(-feedback.pop(x, 0) for x in states)])
    top = np.array([0, *(output.pop(x, 0) for x in states)]) + sum(output.values()) * bottom
    if len(feedback | output) != 1:  # only its input should be left
        return []
    letter = "s" if isinstance(states[0].block, Integrator) else "z"
    return [polynomial(p.tolist(), letter) for p in (top, bottom)]


def weights(total: Node, within: Sequence[Node]) -> dict[Node, float]:
    """The terms of a weighted sum."""
    found: dict[Node, float] = {}
    for term in total.inputs if total in within and isinstance(total.block, Adder) else [total]:
        match term.inputs if term in within and isinstance(term.block, Product) else []:
            case [Node(block=Constant(value=value), shape=()), signal]:
                found[signal] = float(value)
            case _:
                found[term] = 1
    return found


def polynomial(coefficients: Sequence[float], letter: str) -> str:
    terms = []
    for power, value in reversed(list(enumerate(reversed(coefficients)))):
        if abs(value) > 1e-14 * max(map(abs, coefficients)):
            size = "" if power and abs(value) == 1 else number(abs(value))
            variable = letter * (power > 0) + str(power).translate(POWERS) * (power > 1)
            terms.append(f"{'+' if value > 0 else MINUS} {size}{variable}")
    return " ".join(terms).removeprefix("+ ") or "0"
