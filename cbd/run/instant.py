"""A diagram at one instant, as a function of its states: for linearising, and for steady states."""

from collections.abc import Mapping, Sequence

import numpy as np

from cbd.blocks import Array, Constant, Delay, Event, Integrator, Math, Piecewise, State, Tick, Time
from cbd.blocks.stateful import refuse_stateful
from cbd.build.diagram import Diagram
from cbd.build.functions import where
from cbd.build.naming import first_names, state_names
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.rewrite.cones import Cone, descendants
from cbd.rewrite.constants import constants_among, with_parameters
from cbd.rewrite.jacobian import sparse_jacobian
from cbd.rewrite.loops import close_loops
from cbd.run.setup import Values
from cbd.run.simulation import simulate


class Instant:
    """A copy of the diagram: `freeze` it, add blocks, `set_outputs`, and read their `values`.

    Its `states` are the Integrators and the plain Delays. Other Delays, such as a mode or a relay's
    memory, count as constants.
    """

    def __init__(self, diagram: Diagram, time: float, dt: float, parameters: Values = None) -> None:
        diagram.order()  # so that faults are reported in the user's blocks
        refuse_stateful(diagram.nodes, "it has no linear model and no steady state to find")
        self.d = with_parameters(diagram, constants_among(diagram, parameters or {}))
        self.time = time
        self.dt = dt
        self.states: dict[str, Node] = {}
        for node, name in first_names(state_names(self.d)).items():
            if isinstance(node.block, Integrator) or type(node.block) is Delay:
                self.states[name] = node
            elif not isinstance(node.block, Delay):
                raise DiagramError(
                    f"{node} remembers more than its present value, so it is no ordinary state.",
                    remedy="Put a wire or a transfer function in its place.",
                    block=node.owner.path,
                )

    def freeze(self) -> None:
        """Stop the clock, and solve the algebraic loops."""
        d = self.d
        for node in d.nodes:
            if isinstance(node.block, Time):
                d.replace(node, Constant(self.time))
            elif isinstance(node.block, Tick):
                # Past step 0, blocks such as the derivator follow their rule, not their start.
                d.replace(node, Constant(max(1, round(self.time / self.dt))))
            elif isinstance(node.block, Event):
                d.replace(node, Constant(0), [])
        close_loops(d)

    def jacobian(self, results: Sequence[Signal], leaves: Sequence[Node]) -> Signal:
        """A row for each element of the results, and a column for each of the leaves'."""
        d = self.d
        varying = descendants(d, leaves, lambda x: not isinstance(x.block, State | Piecewise))
        cone = Cone(d, leaves, [result.node for result in results], varying)
        return sparse_jacobian(cone)

    def set_outputs(self, signals: Mapping[str, Signal]) -> None:
        """Make these the outputs. The states stay as they start, so no solver is needed."""
        self.d.set_outputs({name: signal.node for name, signal in signals.items()})
        for node in self.states.values():
            self.d.replace(node, Delay(), [node, node.inputs[1]])

    def values(self, state: Values, inputs: Values, parameters: Values) -> dict[str, Array]:
        """The outputs. An input that is not given is 0."""
        d = self.d
        zeros = {name: np.zeros(node.shape) for name, node in d.inputs.items()}
        held = zeros | dict(inputs or {})
        for name, node in d.inputs.items():
            if np.ndim(held[name]) > len(node.shape):
                problem = f"{node} needs one value here, and not a row for each step."
                raise DiagramError(problem, block=name)
        trace = simulate(
            d, 1, dt=self.dt, inputs=held, parameters=parameters, initial=state, method="euler"
        )
        return {name: trace[name][0] for name in d.outputs}


def is_counter(node: Node) -> bool:
    """Whether it counts ticks round and round, as a block with a period does."""
    return node.block == Math("fmod") and isinstance(node.inputs[0].block, Tick)


def limits_of(state: Signal) -> list[Signal]:
    """An integrator's low and high limits, if it has them."""
    return [Signal(state.diagram, node) for node in state.node.inputs[2:]]


def driving(state: Signal) -> Signal:
    """A Delay's next value, or an integrator's derivative, which is 0 while a limit holds it."""
    source = Signal(state.diagram, state.node.inputs[0])
    if not limits_of(state):
        return source
    low, high = limits_of(state)
    stopped = ((state <= low) & (source < 0)) | ((state >= high) & (source > 0))
    return where(stopped, 0, source)
