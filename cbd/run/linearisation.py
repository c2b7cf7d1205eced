"""A diagram near an operating point, as the matrices A, B, C and D."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cbd.blocks import Array, Constant, Delay, Integrator, Math, Piecewise, State, Tick, Time
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.build.naming import first_names, state_names
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.rewrite.cones import Cone, descendants
from cbd.rewrite.jacobian import is_opaque, jacobian
from cbd.rewrite.loops import close_loops
from cbd.rewrite.periods import has_period
from cbd.run.setup import Values
from cbd.run.simulation import simulate


@dataclass
class Linear:
    """x' = A x + B u, or x[k + 1] if `discrete`, and y = C x + D u. It unpacks to A, B, C, D."""

    A: Array
    B: Array
    C: Array
    D: Array
    states: list[str]
    inputs: list[str]
    outputs: list[str]
    discrete: bool

    def __iter__(self) -> Iterator[Array]:
        return iter((self.A, self.B, self.C, self.D))


def linearise(
    diagram: Diagram,
    state: Values = None,
    inputs: Values = None,
    *,
    parameters: Values = None,
    time: float = 0.0,
    dt: float = 1.0,
) -> Linear:
    """Linearise at `state` and `inputs`: by default, the initial values and zeros."""
    d = diagram.copy()
    states = [node for node in d.nodes if type(node.block) in (Delay, Integrator)]
    if len({type(node.block) for node in states}) > 1 or any(map(has_period, states)):
        raise DiagramError(
            f'"{d.name}" has states that move at different rates, so it has no single A. '
            "Linearise its continuous part and its sampled parts one by one."
        )
    for node in d.nodes:
        if node.block == Math("fmod") and isinstance(node.inputs[0].block, Tick):
            raise DiagramError(f"{node} counts ticks, so the diagram has no single A.")
    ports = list(d.inputs.values())
    if not (states or ports) or not (states or d.outputs):
        raise DiagramError(f'"{d.name}" needs states, or inputs and outputs, to be linearised.')
    # Past step 0, blocks such as the derivator follow their rule and not their initial value.
    for node in d.nodes:
        if isinstance(node.block, Time | Tick):
            reading = time if isinstance(node.block, Time) else max(1, round(time / dt))
            d.replace(node, Constant(reading))
    close_loops(d)
    leaves = [*states, *ports]
    targets = [*(node.inputs[0] for node in states), *d.outputs.values()]
    varying = descendants(d, leaves, lambda node: not isinstance(node.block, State | Piecewise))
    cone = Cone(d, leaves, targets, varying)
    sizes = [Signal(d, node).size for node in targets]
    listed = first_names(state_names(d))
    labels = elements({listed[x]: x for x in states}), elements(d.inputs), elements(d.outputs)
    matrix = jacobian(cone, [Signal(d, node) for node in leaves], sum(sizes), is_opaque(cone))
    d.set_outputs({"Jacobian": matrix.reshape(sum(sizes), -1).node})
    values = {node.path: np.zeros(node.shape) for node in ports} | dict(inputs or {})
    options = {"inputs": values, "parameters": parameters, "initial": state}
    whole = simulate(d, 1, dt=dt, method="euler", **options)["Jacobian"][0]  # type: ignore[arg-type]
    n = len(labels[0])
    discrete = any(isinstance(node.block, Delay) for node in states)
    return Linear(whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:], *labels, discrete)


def elements(nodes: dict[str, Node]) -> list[str]:
    return [each for name, node in nodes.items() for each in element_names(name, node.shape)]
