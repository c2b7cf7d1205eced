"""A diagram near an operating point, as the matrices A, B, C and D."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cbd.blocks import Array, Compare, Delay, Finite, Integrator, Piecewise, Sample, State
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError, SimulationError
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step
from cbd.rewrite.cones import descendants
from cbd.rewrite.periods import has_period
from cbd.rewrite.pieces import joined
from cbd.run.instant import Instant, driving, is_counter
from cbd.run.setup import Values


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
    """The linear model that a diagram follows near an operating point.

    Parameters
    ----------
    state
        By name, the values of the states there. By default, their initial values.
    inputs
        By name, the values of the inputs there. By default, 0.
    parameters
        By name, values in the place of the defaults.
    time, dt
        The time at which the clock is stopped, and the time between ticks.

    Returns
    -------
    Linear
        The matrices A, B, C and D, and the names of the states, inputs and outputs.
    """
    instant = Instant(diagram, time, dt, parameters)
    d = instant.d
    states = list(instant.states.values())
    ports = list(d.inputs.values())
    require_one_rate(d, states)
    require_no_hold(d, states)
    if not (states or ports) or not (states or d.outputs):
        raise DiagramError(f'"{d.name}" needs states, or inputs and outputs, to be linearised.')

    labels = elements(instant.states), elements(d.inputs), elements(d.outputs)
    discrete = any(isinstance(node.block, Delay) for node in states)
    instant.freeze()
    results = [driving(Signal(d, x)) for x in states] + [Signal(d, x) for x in d.outputs.values()]
    jacobian = instant.jacobian(results, [*states, *ports])
    outputs = {"values": joined(results), "slopes": finite_or(jacobian, 0)}
    instant.set_outputs(outputs | {"finite": jacobian.through(Finite())})
    found = instant.values(state, inputs, parameters)
    require_finite(found["finite"], [*labels[0], *labels[2]], [*labels[0], *labels[1]])
    whole = found["slopes"]
    n = len(labels[0])
    return Linear(whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:], *labels, discrete)


def require_finite(is_finite: Array, rows: list[str], columns: list[str]) -> None:
    if not is_finite.all():
        row, column = np.argwhere(is_finite == 0)[0]
        problem = f'at this point, "{rows[row]}" has no finite slope by "{columns[column]}".'
        raise SimulationError(problem, remedy="Linearise at a point nearby.", block=rows[row])


def require_one_rate(d: Diagram, states: list[Node]) -> None:
    kinds = {isinstance(node.block, Integrator) for node in states}
    if len(kinds) > 1 or any(map(has_period, states)):
        raise DiagramError(
            f'"{d.name}" has states that move at different rates, so it has no single A. '
            "Linearise its continuous part and its sampled parts one by one."
        )
    if counters := list(filter(is_counter, d.nodes)):
        node = counters[0]
        problem = f"{node} counts ticks, so the diagram has no single A."
        raise DiagramError(problem, block=node.owner.path)


def require_no_hold(d: Diagram, states: list[Node]) -> None:
    """A hold lags, which matrices cannot say. Inputs and outputs are sampled in any case."""

    def passes_slope(node: Node) -> bool:
        return not isinstance(node.block, State | Piecewise | Compare)

    integrators = [node for node in states if isinstance(node.block, Integrator)]
    from_integrators = descendants(d, integrators, passes_slope)
    from_anything = descendants(d, [*states, *d.inputs.values()], passes_slope)
    to_states = ancestors([node.inputs[0] for node in states], needed_in_step)
    to_anything = to_states | ancestors(d.outputs.values(), needed_in_step)
    samples = [x for x in from_integrators & to_states if isinstance(x.block, Sample)]
    memories = [x for x in to_anything - set(states) if isinstance(x.block, State)]
    holds = [x for x in memories if x.inputs[0] in from_anything]
    if samples or holds:
        node = min([*samples, *holds], key=by_number)
        raise DiagramError(
            f"{node} holds its signal for a while, and the matrices cannot show that lag.",
            remedy="Linearise the parts before and after it one by one.",
            block=node.owner.path,
        )


def elements(nodes: dict[str, Node]) -> list[str]:
    return [each for name, node in nodes.items() for each in element_names(name, node.shape)]
