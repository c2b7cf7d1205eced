"""Initial values that a run gives, as parameters: changing them needs no new code."""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import Parameter, State
from cbd.build.diagram import Diagram


def parameter_for(state: str) -> str:
    return f"{state} at the start"


def open_initial_values(d: Diagram, paths: Iterable[str]) -> None:
    states = {node.path: node for node in d.nodes if isinstance(node.block, State)}
    for path in paths:
        node = states[path]
        with d.coming_from(node.origin):
            d.rewire(node, 1, d.place(Parameter(np.zeros(node.shape)), name=parameter_for(path)))
