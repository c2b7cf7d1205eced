"""The flow: the part of a diagram that moves between ticks, copied out with its switches frozen."""

from collections.abc import Hashable, Iterable, Sequence
from math import copysign
from typing import Any

from cbd import blocks
from cbd.blocks import (
    Constant,
    Elementwise,
    Event,
    Hold,
    Integrator,
    Math,
    Mode,
    Piecewise,
    Product,
)
from cbd.blocks.arithmetic import Feature
from cbd.build.diagram import Diagram
from cbd.build.functions import broadcast_to, clip, sign, where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step, sort
from cbd.rewrite.cones import descendants
from cbd.rewrite.control_flow import Merging
from cbd.rewrite.tangents import tangents
from cbd.solvers import history
from cbd.solvers.surfaces import Surface, linear_form


def flows(node: Node) -> bool:
    """Whether its output follows its inputs between ticks."""
    return node.block.feedthrough and not isinstance(node.block, blocks.Sample | Event)


def is_discrete(node: Node) -> bool:
    """Whether it is a state that changes at switches and events, as a rewrite's Holds do not."""
    return isinstance(node.block, Mode | Hold) and not node.group.generated


class Flow:
    """`model` is a diagram of its own. Its inputs are the time `t`, the states `x`, the `discrete`
    states, the `held` values that change only at ticks, and the side of each of the `surfaces`.

    Under a fixed-step method, only the switches that an event or a limit needs are frozen.
    """

    def __init__(self, d: Diagram, adaptive: bool) -> None:
        self.d = d
        self.integrators = [node for node in d.nodes if isinstance(node.block, Integrator)]
        self.discrete_states = list(filter(is_discrete, d.nodes))
        self.delays = [node for node in d.nodes if isinstance(node.block, blocks.TransportDelay)]
        self.events = [node for node in d.nodes if isinstance(node.block, Event)]
        self.model = Merging("flow")
        self.model.serve(d)
        self.copies: dict[Node, Node] = {}  # in the model, of the user's nodes
        self.held: dict[Node, Node] = {}  # the inputs of the model that stand for other nodes
        self.surfaces: list[Surface] = []
        self.jumpers: set[Node] = set()  # the user's blocks that jump at a surface
        self.features: dict[Node, Feature] = {}  # by the node of the model that has it
        self.fallbacks: dict[Node, Node] = {}  # what a node gives only in the place of a NaN
        self.at_stops: dict[Node, Node] = {}  # each limited state, exactly on a limit that it is at
        self.confined: dict[Node, Node] = {}  # and the same, only kept within its limits
        self.is_blind = False  # whether it has switches or features that cannot be watched
        self._known: dict[Hashable, tuple[Surface, float]] = {}
        self._turning: list[tuple[Node, Node]] = []
        self._is_complete = False  # then a switch may share a surface, but not add one
        self._classified = 0  # how many nodes of the model have been sorted into these sets
        self._moving: set[Node] = set()  # within a step
        self._driven: set[Node] = set()  # which depend on the states
        self._jumping: set[Node] = set()  # which jump at a surface that the states may slide along
        self._partial: set[Node] = set()  # which may be NaN
        self._unfrozen: dict[Node, Node] = {}  # the same as a node, but with no switch frozen

        self.changing = descendants(d, [x for x in d.nodes if x.block.time_varying])
        self.t = self._input("t", (), moving=True)
        self.x = [self._input(f"x{i}", x.shape, True) for i, x in enumerate(self.integrators)]
        self._driven.update(self.x)
        self.discrete = [self._input(f"d{i}", x.shape) for i, x in enumerate(self.discrete_states)]
        self.copies |= zip(self.integrators, self.x, strict=True)
        self.copies |= zip(self.discrete_states, self.discrete, strict=True)
        self.copies |= {x: self.t for x in d.nodes if isinstance(x.block, blocks.Time)}
        self._flowing = descendants(d, [*self.copies, *self.delays], flows)
        self.windows = [self._look_back(i, node) for i, node in enumerate(self.delays)]
        for node in self.integrators:
            if node.inputs[2:] and self._flowing.isdisjoint(node.inputs[2:]):
                self._unfrozen[self.copies[node]] = self._confine(node)
        self._copy_blocks(adaptive)

        self.slopes = list(map(self._slope, self.integrators))
        self.next_discrete = [self.copy_of(node.inputs[0]) for node in self.discrete_states]
        self.delayed = [self.copy_of(node.inputs[0]) for node in self.delays]
        # Whether a jump that comes out of one transport delay can go straight into another.
        self.echoes = not ancestors(self.delayed).isdisjoint(map(self.copy_of, self.delays))
        self.resets = list(map(self._resets, self.events))
        self._watch_turns()
        for event in self.events:
            self._user = event
            surface = self._new_surface(self.copy_of(event.inputs[0]))
            surface.is_event = True
            surface.direction = event.block.direction  # type: ignore[attr-defined]
        self.results = [*self.slopes, *self.next_discrete, *self.delayed, *self.at_stops.values()]
        self.results += [value for resets in self.resets for _, value in resets]

    def share_surfaces(self, nodes: set[Node]) -> None:
        """Find which of some more of the user's blocks switch on the surfaces that there are."""
        self._is_complete = True
        for node in sort(nodes & self._flowing, needed_in_step)[0]:
            sources = [x for x in node.inputs if x not in self.copies]
            is_known = all(isinstance(self.d.driver_of(x).block, Constant) for x in sources)
            if node not in self.copies and is_known and isinstance(node.block, Elementwise):
                self._user = node
                self.copies[node] = self._copy(node, switching=True)

    def moves(self, node: Node) -> bool:
        """Whether a node of the model may change within a step."""
        self._classify()
        return node in self._moving

    def copy_of(self, node: Node) -> Node:
        """The model's node for one of the user's. What does not flow is an input, or a constant."""
        if node not in self.copies:
            source = self.d.driver_of(node)
            if isinstance(source.block, Constant):
                self.copies[node] = self.model.place(source.block)
            else:
                self.copies[node] = self.held[node] = self._input(f"in{len(self.held)}", node.shape)
        return self.copies[node]

    def signal(self, node: Node) -> Signal:
        return Signal(self.model, node)

    def cone(self, targets: Iterable[Node]) -> list[Node]:
        """The nodes of the model that some depend on, in order."""
        return sorted(ancestors(targets), key=by_number)

    # What a block's `switch` may ask for.

    def side(self, g: Signal) -> Signal:
        """A stand-in for g, with the same sign, that is frozen within a step."""
        return self._frozen(g, jumps=True)

    def corner(self, g: Signal) -> Signal:
        """The same, for a block that does not jump. If g itself may slide, it is only watched."""
        side = self._frozen(g, jumps=False)
        return g if g.node in self._jumping else side

    def stair(self, g: Signal) -> Signal:
        """A stand-in for g, between the same whole numbers."""
        return self._frozen(g, jumps=True, stairs=True)

    def turns(self, u: Signal) -> None:
        self._turning.append((u.node, self._user))

    def cannot_see(self, y: Signal) -> Signal:
        self.is_blind = self.is_blind or y.size < self.signal(y.node.inputs[0]).size
        return y

    def _input(self, name: str, shape: Any, moving: bool = False) -> Node:
        node = self.model.input(name, shape).node
        if moving:
            self._moving.add(node)
        return node

    def _classify(self) -> None:
        """Each new node of the model inherits what is true of its inputs."""
        for node in self.model.nodes[self._classified :]:
            for marked in (self._moving, self._driven, self._jumping, self._partial):
                if not marked.isdisjoint(node.inputs):
                    marked.add(node)
            if node.block.partial and node in self._moving:
                self._partial.add(node)
        self._classified = self.model.size

    def _copy_blocks(self, adaptive: bool) -> None:
        states = [*self.integrators, *self.discrete_states, *self.delays]
        flowing = self._flowing

        def needs(node: Node) -> Sequence[Node]:
            return needed_in_step(node) if node in flowing else ()

        def feeds(node: Node) -> Sequence[Node]:  # a verdict's workings switch nothing
            return () if isinstance(node.block, blocks.Verdict) else needs(node)

        roots = [x for node in states for x in (node.inputs[0], *node.inputs[2:])]
        needed = ancestors([*roots, *(x for node in self.events for x in node.inputs)], needs)
        located = [node.inputs[0] for node in (*self.events, *self.discrete_states, *self.delays)]
        located += roots if adaptive else [x for x in needed if isinstance(x.block, Piecewise)]
        switching = ancestors(located, feeds)
        for node in sort(needed & flowing, needed_in_step)[0]:
            if node not in self.copies:
                self._user = node
                self.copies[node] = self._copy(node, node in switching)

    def _copy(self, node: Node, switching: bool) -> Node:
        block = node.block
        inputs = [self.copy_of(source) for source in node.inputs]
        self._classify()
        x = [self.signal(source) for source in inputs]
        moving = not self._moving.isdisjoint(inputs)
        first = self.model.size
        frozen = block.switch(x, self) if switching and moving else None
        feature = block.sharp(x) if switching and moving and not self._is_complete else None
        self.is_blind = self.is_blind or (moving and block.opaque and not self._is_complete)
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
        self._classify()
        if frozen is not None or unfrozen != inputs:
            plain = self.model.duplicate(node, block, unfrozen, named=False)
            may_stray = block.partial or isinstance(block, blocks.Select) or frozen is not None
            if may_stray and copy in self._partial:
                copy = finite_or(self.signal(copy), self.signal(plain)).node
                self.fallbacks[copy] = plain
            self._unfrozen[copy] = plain
        return copy

    def _needs_watching(self, feature: Feature) -> bool:
        """A divisor that is a sum of exponentials, as in a sigmoid, is watched through those."""
        node = feature.argument.node
        if not self.moves(node):
            return False
        terms = [term for term in linear_form(node) if term in self._moving]
        return bool(feature.room) or not all(x and x.block == Math("exp") for x in terms)

    def _frozen(self, g: Signal, jumps: bool, stairs: bool = False) -> Signal:
        self._classify()
        if g.node not in self._moving:
            return g
        form = {g.node: 1.0} if stairs else linear_form(g.node)
        terms = sorted((x for x in form if x in self._moving), key=by_number)
        if not terms:
            return g
        lead = terms[0]
        assert lead is not None
        factors = [x for x in lead.inputs if x not in self._moving]
        if not stairs and len(form) == 1 and lead.block == Product() and factors:
            [moving] = [x for x in lead.inputs if x in self._moving]
            scale = sign(self.signal(factors[0])) * copysign(1, form[lead])
            return self._frozen(self.signal(moving), jumps) * scale

        key = stairs, g.shape, frozenset((x, weight / form[lead]) for x, weight in form.items())
        if self._is_complete and not (key in self._known and self._known[key][0].jumps and jumps):
            return g
        if key not in self._known:
            self._known[key] = self._new_surface(g.node), form[lead]
        surface, weight = self._known[key]
        surface.is_stairs = stairs
        side = self.signal(surface.side)
        if jumps:
            if not surface.jumps:
                surface.user = self._user
            surface.jumps = True
            self.jumpers.add(self._user)
            side = side + 0  # a node of its own, which corners on the same surface do not read
            if g.node in self._driven:
                self._jumping.add(side.node)
        return side if weight * form[lead] > 0 else -side

    def _new_surface(self, g: Node) -> Surface:
        surface = Surface(g, self._input(f"side{len(self.surfaces)}", g.shape), self._user)
        self.surfaces.append(surface)
        return surface

    def _slope(self, node: Node) -> Node:
        slope = self.signal(self.copy_of(node.inputs[0]))
        if not isinstance(node.block, blocks.LimitedIntegrator):
            return slope.node
        low, high = (self.signal(self.copy_of(limit)) for limit in node.inputs[2:])
        self._classify()
        if not self._moving.isdisjoint([low.node, high.node]):
            problem = f"the limits of {node} may jump, but they cannot move continuously."
            remedy = "Pass them through cbd.sample_and_hold."
            raise DiagramError(problem, remedy=remedy, block=node.owner.path)
        self._user = node
        x = self.signal(self.copies[node])
        self.confined[x.node] = self._confine(node)
        at_high = self._frozen(x - high, jumps=False) >= 0
        at_low = self._frozen(x - low, jumps=False) <= 0
        self.at_stops[x.node] = where(at_high, high, where(at_low, low, x)).node
        is_held = where(self.corner(slope) > 0, at_high, at_low)
        return where(is_held, 0, slope).node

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
        self._user = node
        if node.inputs[2] in self.changing:
            problem = f"the delay of {node} must be a constant or a parameter."
            raise DiagramError(problem, block=node.owner.path)
        shapes = history.window_shapes(node.shape)
        window = history.Window(
            *(self._input(f"past{number} {i}", x) for i, x in enumerate(shapes))
        )
        then = self.signal(self.t) - self.signal(self.copy_of(node.inputs[2]))
        self.copies[node] = history.value_at(history.Window(*map(self.signal, window)), then).node
        return window

    def _watch_turns(self) -> None:
        seeds = {self.t: 1.0} | dict(zip(self.x, map(self.signal, self.slopes), strict=True))
        for u, user in self._turning:
            self._user = user
            order = self.cone([u])
            rates = tangents(order, {node: self.signal(node) for node in order}, seeds)
            if u in rates:
                self._frozen(rates[u], jumps=False)
