"""The flow: the part of a diagram that moves between ticks, copied out with its switches frozen."""

from collections.abc import Iterable, Sequence

import numpy as np

from cbd import blocks
from cbd.blocks import (
    Constant,
    Event,
    Hold,
    Integrator,
    Math,
    Mode,
    Piecewise,
)
from cbd.blocks.arithmetic import Feature
from cbd.build.diagram import Diagram
from cbd.build.functions import broadcast_to, clip, where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step, sort
from cbd.rewrite.cones import descendants
from cbd.rewrite.control_flow import SharingDiagram
from cbd.rewrite.tangents import tangents
from cbd.solvers import history
from cbd.solvers.surfaces import Kind, linear_form
from cbd.solvers.watch import Watch


def flows(node: Node) -> bool:
    """Whether its output follows its inputs between ticks."""
    return node.block.feedthrough and not isinstance(node.block, blocks.Sample | Event)


def is_discrete(node: Node) -> bool:
    """Whether it is a state that changes at switches and events, as a rewrite's Holds do not."""
    return isinstance(node.block, Mode | Hold) and not node.group.generated


class Flow:
    """x' = f(t, x), as a diagram of its own: the `model`.

    Its inputs are the time `t`, the states `x`, the `discrete` states, the `held` values that
    change only at ticks, and the side of each of the `surfaces`. From those it computes the
    `slopes`, the events' `resets`, and what goes into the discrete states and transport delays.

    An adaptive method freezes every switch. A fixed-step method freezes only those that an event
    needs, unless an integrator has a limit, which cannot be located while other switches chatter.
    """

    def __init__(self, d: Diagram, adaptive: bool) -> None:
        self.d = d
        self.integrators = [node for node in d.nodes if isinstance(node.block, Integrator)]
        self.discrete_states = list(filter(is_discrete, d.nodes))
        self.modes = [node for node in self.discrete_states if isinstance(node.block, Mode)]
        self.delays = [node for node in d.nodes if isinstance(node.block, blocks.TransportDelay)]
        self.events = [node for node in d.nodes if isinstance(node.block, Event)]
        self.model = SharingDiagram("flow")
        self.model.take_origin_from(d)
        self.copies: dict[Node, Node] = {}  # in the model, of the user's nodes
        self.held: dict[Node, Node] = {}  # the inputs of the model that stand for other nodes
        self.watch = watch = Watch(self.model)
        self.surfaces = watch.surfaces
        self.features: dict[Node, Feature] = {}  # by the node of the model that has it
        self.fallbacks: dict[Node, Node] = {}  # what a node gives in place of a NaN
        self.confined: dict[Node, Node] = {}  # each limited state, clipped to its limits
        self.on_limits: dict[Node, Node] = {}  # or put exactly on a limit that it has reached
        self._unfrozen: dict[Node, Node] = {}  # the same as a node, but with no switch frozen

        self.changing = descendants(d, [x for x in d.nodes if x.block.time_varying])
        self.t = watch.input("t", (), moving=True)
        self.x = [watch.input(f"x{i}", x.shape, state=True) for i, x in enumerate(self.integrators)]
        self.discrete = [watch.input(f"d{i}", x.shape) for i, x in enumerate(self.discrete_states)]
        self.copies |= zip(self.integrators, self.x, strict=True)
        self.copies |= zip(self.discrete_states, self.discrete, strict=True)
        self.copies |= {x: self.t for x in d.nodes if isinstance(x.block, blocks.Time)}
        self._flowing = descendants(d, [*self.copies, *self.delays], flows)
        self.windows = [self._look_back(i, node) for i, node in enumerate(self.delays)]
        for node in self.integrators:
            if node.inputs[2:] and self._flowing.isdisjoint(node.inputs[2:]):
                self._unfrozen[self.copies[node]] = self._confine(node)
        self._copy_blocks(adaptive)

        self._derivatives = [self.copy_of(node.inputs[0]) for node in self.integrators]
        self.slopes = list(map(self._slope, self.integrators))
        self.next_discrete = [self.copy_of(node.inputs[0]) for node in self.discrete_states]
        self.delayed = [self.copy_of(node.inputs[0]) for node in self.delays]
        # Whether a jump that comes out of one transport delay can go straight into another.
        outputs = map(self.copy_of, self.delays)
        self.has_delays_in_series = not ancestors(self.delayed).isdisjoint(outputs)
        self.resets = list(map(self._resets, self.events))
        self._watch_turns()
        self.ends_run: list[bool] = []  # for each event
        for event in self.events:
            self._watch_event(event)
        self.results = [*self.slopes, *self.next_discrete, *self.delayed, *self.on_limits.values()]
        self.results += [value for resets in self.resets for _, value in resets]

    @property
    def reads_ticks(self) -> bool:
        """Whether it reads a value that may change at any tick, such as an input."""
        return not self.changing.isdisjoint(self.held)

    @property
    def is_smooth(self) -> bool:
        """Whether nothing will cut the solver's steps short."""
        has_breaks = self.surfaces or self.delays or self.reads_ticks
        return not (has_breaks or self.watch.has_hidden_switches)

    @property
    def unfrozen_results(self) -> list[Node]:
        """What the flow computes, as the user's blocks would: with no switch frozen."""
        events = [surface.g for surface in self.surfaces if surface.is_event]
        nodes = [*self._derivatives, *self.next_discrete, *self.delayed, *events]
        return [self._unfrozen.get(node, node) for node in nodes]

    @property
    def may_switch_on_nan(self) -> bool:
        """Whether the signal of some surface can be NaN while the states are finite."""
        given = set(self.held.values())
        for node in self.cone(surface.g for surface in self.surfaces):
            block = node.block
            is_nan = isinstance(block, Constant) and np.isnan(block.value).any()
            if node in given or is_nan or block.may_give_nan or block.opaque:
                return True
        return False

    def share_surfaces(self, nodes: set[Node]) -> None:
        """Copy more of the user's blocks, which may share the surfaces but add none."""
        self.watch.is_complete = True
        for node in sort(nodes & self._flowing, needed_in_step)[0]:
            sources = [x for x in node.inputs if x not in self.copies]
            is_known = self.changing.isdisjoint(sources)
            if node not in self.copies and is_known and not node.block.opaque:
                self.watch.user = node
                self.copies[node] = self._copy(node, switching=True)

    def copy_of(self, node: Node) -> Node:
        """The model's node for one of the user's. What does not flow is an input, or a constant."""
        if node not in self.copies:
            source = self.d.driver_of(node)
            if isinstance(source.block, Constant):
                self.copies[node] = self.model.place(source.block)
            else:
                self.held[node] = self.watch.input(f"in{len(self.held)}", node.shape)
                self.copies[node] = self.held[node]
        return self.copies[node]

    def signal(self, node: Node) -> Signal:
        return Signal(self.model, node)

    def cone(self, targets: Iterable[Node]) -> list[Node]:
        """The nodes of the model that some depend on, in order."""
        return sorted(ancestors(targets), key=by_number)

    def _copy_blocks(self, adaptive: bool) -> None:
        states = [*self.integrators, *self.discrete_states, *self.delays]
        flowing = self._flowing

        def needs(node: Node) -> Sequence[Node]:
            return needed_in_step(node) if node in flowing else ()

        def feeds(node: Node) -> Sequence[Node]:  # what leads only to a check needs no locating
            return () if isinstance(node.block, blocks.Verdict) else needs(node)

        roots = [x for node in states for x in (node.inputs[0], *node.inputs[2:])]
        needed = ancestors([*roots, *(x for node in self.events for x in node.inputs)], needs)
        located = [node.inputs[0] for node in (*self.events, *self.discrete_states, *self.delays)]
        located += [x for x in needed if isinstance(x.block, Piecewise)]
        if adaptive or any(node.inputs[2:] for node in self.integrators):
            located += roots
        switching = ancestors(located, feeds)
        driving = ancestors([node.inputs[0] for node in (*self.integrators, *self.delays)], needs)
        for node in sort(needed & flowing, needed_in_step)[0]:
            if node not in self.copies:
                self.watch.user = node
                is_comparison = isinstance(node.block, blocks.Compare)
                self.watch.drives_no_state = is_comparison and node not in driving
                self.copies[node] = self._copy(node, node in switching)
        self.watch.drives_no_state = False

    def _copy(self, node: Node, switching: bool) -> Node:
        """Copy a block into the model: frozen, if it is `switching` and has a switch."""
        block = node.block
        inputs = [self.copy_of(source) for source in node.inputs]
        x = [self.signal(source) for source in inputs]
        moving = any(map(self.watch.moves, inputs))
        first = self.model.size
        frozen = block.switch(x, self.watch) if switching and moving else None
        feature = block.feature(x) if switching and moving and not self.watch.is_complete else None
        if moving and block.opaque and not self.watch.is_complete:
            self.watch.has_hidden_switches = True
        if isinstance(block, blocks.Wire):
            return inputs[0]
        if frozen is None:
            copy = self.model.duplicate(node, block, inputs, named=False)
        else:
            copy = broadcast_to(frozen, node.shape).node
            self.model.adopt(self.model.nodes[first:], node)
        if feature and self._needs_watching(feature):
            self.features[copy] = feature

        # Past its switch a frozen branch may leave its domain, as in where(x > 0, sqrt(x), 0).
        unfrozen = [self._unfrozen.get(source, source) for source in inputs]
        if frozen is not None or unfrozen != inputs:
            plain = self.model.duplicate(node, block, unfrozen, named=False)
            may_stray = block.may_give_nan or isinstance(block, blocks.Select) or frozen is not None
            if may_stray and self.watch.may_be_nan(copy):
                copy = finite_or(self.signal(copy), self.signal(plain)).node
                self.fallbacks[copy] = plain
            self._unfrozen[copy] = plain
        return copy

    def _needs_watching(self, feature: Feature) -> bool:
        """A divisor that is a sum of exponentials, as in a sigmoid, is watched through those."""
        node = feature.argument.node
        if not self.watch.moves(node):
            return False
        terms = [term for term in linear_form(node) if self.watch.moves(term)]
        return bool(feature.room) or not all(x and x.block == Math("exp") for x in terms)

    def _slope(self, node: Node) -> Node:
        """An integrator's derivative, which is 0 while it pushes against a limit."""
        slope = self.signal(self.copy_of(node.inputs[0]))
        if not isinstance(node.block, blocks.LimitedIntegrator):
            return slope.node
        low, high = (self.signal(self.copy_of(limit)) for limit in node.inputs[2:])
        if self.watch.moves(low.node) or self.watch.moves(high.node):
            problem = f"the limits of {node} may jump, but they cannot move continuously."
            remedy = "Pass them through cbd.sample_and_hold."
            raise DiagramError(problem, remedy=remedy, block=node.owner.path)
        self.watch.user = node
        x = self.signal(self.copies[node])
        self.confined[x.node] = self._confine(node)
        at_high = self.watch.limit(x - high, is_upper=True) >= 0
        at_low = self.watch.limit(x - low, is_upper=False) <= 0
        self.on_limits[x.node] = where(at_high, high, where(at_low, low, x)).node
        direction = self.watch.corner(slope)
        slope = where(at_low, where(direction <= 0, 0, slope), slope)
        return where(at_high, where(direction >= 0, 0, slope), slope).node

    def _confine(self, node: Node) -> Node:
        return clip(*(self.signal(self.copy_of(x)) for x in (node, *node.inputs[2:]))).node

    def _resets(self, event: Node) -> list[tuple[Node, Node]]:
        """The model's input for each state that an event sets, and its new value."""
        resets = []
        for port, value in zip(event.inputs[1::2], event.inputs[2::2], strict=True):
            state = self.d.driver_of(port)  # it may have come through ports, or under a new name
            if not isinstance(state.block, Integrator | Mode):
                problem = f"{event} can reset only integrators and modes, and {state} is neither."
                raise DiagramError(problem, block=event.owner.path)
            resets.append((self.copies[state], self.copy_of(value)))
        return resets

    def _look_back(self, number: int, node: Node) -> history.Window[Node]:
        """A transport delay's output, as a function of the time and of what was recorded."""
        self.watch.user = node
        if node.inputs[2] in self.changing:
            problem = f"the delay of {node} must be a constant or a parameter."
            raise DiagramError(problem, block=node.owner.path)
        shapes = history.window_shapes(node.shape)
        window = history.Window(
            *(self.watch.input(f"past{number} {i}", x) for i, x in enumerate(shapes))
        )
        then = self.signal(self.t) - self.signal(self.copy_of(node.inputs[2]))
        self.copies[node] = history.value_at(history.Window(*map(self.signal, window)), then).node
        return window

    def _watch_event(self, event: Node) -> None:
        """An event is a surface that no block reads. Those of the events come last."""
        assert isinstance(event.block, Event)
        self.watch.user = event
        surface = self.watch.new_surface(self.copy_of(event.inputs[0]))
        surface.is_event = True
        surface.direction = event.block.direction
        surface.has_reset = event.block.resets > 0
        self.ends_run.append(event.block.ends)

    def _watch_turns(self) -> None:
        """A signal turns where its rate crosses 0."""
        seeds = {self.t: 1.0} | dict(zip(self.x, map(self.signal, self.slopes), strict=True))
        for u, user in self.watch.turning:
            self.watch.user = user
            order = self.cone([u])
            rates = tangents(order, {node: self.signal(node) for node in order}, seeds)
            if u in rates:
                read = ancestors([self.watch.frozen(rates[u], Kind.CORNER).node])
                for surface in self.surfaces:
                    surface.is_turn = surface.is_turn or surface.side in read
