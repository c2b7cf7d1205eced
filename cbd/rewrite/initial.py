"""Initial values that a run gives, as parameters: changing them needs no new code."""

from collections.abc import Iterable

import numpy as np

from cbd.blocks import Parameter, State
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, choices


def parameter_for(state: str) -> str:
    return f"{state} at the start"


def open_initial_values(d: Diagram, names: Iterable[str]) -> None:
    states = {node.path: node for node in d.nodes if isinstance(node.block, State)}
    for name in names:
        if name not in states:
            raise DiagramError(f'"{d.name}" has no state "{name}".{choices(name, states)}')
        node = states[name]
        with d.on_behalf_of(node), d.inside(d.root):
            node.inputs[1] = d.place(Parameter(np.zeros(node.shape)), (), parameter_for(name))
