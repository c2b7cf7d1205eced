"""Initial values that a run gives, as parameters: changing them needs no new code."""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import Parameter
from cbd.build.diagram import Diagram


def parameter_for(state: str) -> str:
    return f"{state} at the start"


def open_initial_values(d: Diagram, states: Iterable[tuple[int, str]]) -> None:
    """Wire a Parameter to the `initial` port of each state, given by its number and its name."""
    for number, name in states:
        node = d.nodes[number]
        with d.coming_from(node.origin):
            d.rewire(node, 1, d.place(Parameter(np.zeros(node.shape)), name=parameter_for(name)))
