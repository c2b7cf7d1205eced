"""Freezing a switch: a block asks the Watch for a stand-in for its signal.

Take abs(x). Its `switch` method calls `watch.corner(x)`. The Watch notes a surface at x = 0, and
returns that surface's side: an input of the flow, which is -0.5 or 0.5 for a whole step. The block
then builds `where(side < 0, -x, x)`, which is smooth in x. See `surfaces` for the sides.
"""

from collections.abc import Hashable
from math import copysign

from cbd.blocks import Divide, Product, Select, Shape
from cbd.build.functions import broadcast_to, sign, where
from cbd.build.signals import Signal, summed
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number
from cbd.rewrite.control_flow import SharingDiagram
from cbd.solvers.surfaces import Form, Kind, Surface, linear_form

MOST_SPLITS = 4  # choices, one inside another, that a switch looks through


class Watch:
    """It keeps the surfaces of a `model`, and what is true of each of that diagram's nodes."""

    user: Node  # the user's block that is asking

    def __init__(self, model: SharingDiagram) -> None:
        self.model = model
        self.surfaces: list[Surface] = []
        self.jumping_blocks: set[Node] = set()  # the user's blocks that jump at a surface
        self.drives_no_state = False  # then the asking block sees g = 0 while g slides
        self.averaged: set[Node] = set()  # the stand-ins that chatter while g slides
        self.turning: list[tuple[Node, Node]] = []  # signals to stop at the peaks of, and for whom
        self.has_hidden_switches = False  # as a Python function may have
        self.is_complete = False  # then a switch may share a surface, but not add one
        self._known: dict[Hashable, tuple[Surface, float]] = {}
        self._classified = 0  # how many of the model's nodes have been sorted into these sets:
        self._moving: set[Node] = set()  # which change within a step
        self._driven: set[Node] = set()  # which depend on the states
        self._jumping: set[Node] = set()  # which jump at a surface that the states may slide along
        self._partial: set[Node] = set()  # which may be NaN
        self.any_slides = self.input("any slides", ())

    def side(self, g: Signal, equality: bool = False) -> Signal:
        """A stand-in for g, with the same sign. For an `equality` it is 0 while g slides."""
        return self.frozen(g, Kind.EQUALITY if equality else Kind.JUMP)

    def corner(self, g: Signal) -> Signal:
        """The same, for a block that does not jump. While g slides, it has no one side."""
        side = self.frozen(g, Kind.CORNER)
        if g.node not in self._jumping:
            return side
        return where(Signal(self.model, self.any_slides), g, side)

    def limit(self, g: Signal, is_upper: bool) -> Signal:
        """The same, for an integrator's distance from a limit, which it can never pass."""
        form = linear_form(g.node)
        side = self.frozen(g, Kind.CORNER)
        terms = self._moving_terms(form)
        if terms and (known := self._known.get(key_of(g, form, form[terms[0]], Kind.CORNER))):
            surface, its_scale = known
            if is_upper == (its_scale * form[terms[0]] > 0):
                surface.never_above = True
            else:
                surface.never_below = True
        return side

    def stair(self, g: Signal) -> Signal:
        """A stand-in for g, between the same whole numbers."""
        return self.frozen(g, Kind.STAIRS)

    def turns(self, u: Signal) -> None:
        self.turning.append((u.node, self.user))

    def cannot_see(self, y: Signal) -> Signal:
        """Note that the block of `y` chooses among too many elements to watch them all."""
        if not self.is_complete and y.size < Signal(self.model, y.node.inputs[0]).size:
            self.has_hidden_switches = True
        return y

    def input(self, name: str, shape: Shape, moving: bool = False, state: bool = False) -> Node:
        node = self.model.input(name, shape).node
        if moving or state:
            self._moving.add(node)
        if state:
            self._driven.add(node)
        return node

    def moves(self, node: Node | None) -> bool:
        """Whether a node may change within a step."""
        self._classify()
        return node in self._moving

    def may_be_nan(self, node: Node) -> bool:
        self._classify()
        return node in self._partial

    def new_surface(self, g: Node) -> Surface:
        number = len(self.surfaces)
        side = self.input(f"side{number}", g.shape)
        self.surfaces.append(Surface(g, side, self.input(f"sliding{number}", g.shape), self.user))
        return self.surfaces[-1]

    def frozen(self, g: Signal, kind: Kind, splits: int = 0) -> Signal:
        """The stand-in. Equal switches must find one surface, so g is simplified first.

        For example, 3 x > 0 uses the surface of x. And with c frozen, where(c, a, b) > 0 becomes
        where(c, a > 0, b > 0).
        """
        if not self.moves(g.node):
            return g
        form: Form = {g.node: 1.0} if kind is Kind.STAIRS else linear_form(g.node)
        terms = self._moving_terms(form)
        if not terms:
            return g
        if kind is not Kind.STAIRS:
            if len(form) == 1 and (scaled := self._without_factor(terms[0])):
                x, factor = scaled
                scale = sign(factor) * copysign(1, form[terms[0]])
                return self.frozen(x, kind, splits) * scale
            if splits < MOST_SPLITS and (choice := self._only_choice(terms)):
                kind = Kind.JUMP if kind is Kind.EQUALITY else kind  # one branch holds the equality
                sides = [
                    self.frozen(self._with(form, choice, branch, g.shape), kind, splits + 1)
                    for branch in choice.inputs[1:]
                ]
                return where(Signal(self.model, choice.inputs[0]), *sides)
        return self._side_of(g, form, form[terms[0]], kind)

    def _moving_terms(self, form: Form) -> list[Node]:
        return sorted((x for x in form if x and self.moves(x)), key=by_number)

    def _without_factor(self, node: Node) -> tuple[Signal, Signal] | None:
        """For x k or x / k, where only x moves: x and k."""
        if node.block not in (Product(), Divide()):
            return None
        x, k = node.inputs
        if self.moves(k) and node.block == Product():
            x, k = k, x
        return None if self.moves(k) else (Signal(self.model, x), Signal(self.model, k))

    def _only_choice(self, terms: list[Node]) -> Node | None:
        """The frozen Select in a g such as `clip(w) - 1` or `clip(w) - w`, which switch on w."""
        choices = [x for x in terms if isinstance(x.block, Select) and not self.moves(x.inputs[0])]
        return choices[0] if len(choices) == 1 and ancestors(choices) >= set(terms) else None

    def _with(self, form: Form, old: Node, new: Node, shape: Shape) -> Signal:
        """A weighted sum, with another node in the place of one. What cancels is left out."""
        weights = {term: weight for term, weight in form.items() if term is not old}
        for term, weight in linear_form(new).items():
            weights[term] = weights.get(term, 0) + weight * form[old]
        parts = [Signal(self.model, x) * weight for x, weight in weights.items() if x and weight]
        return broadcast_to(summed([*parts, self.model.signal_of(weights.get(None, 0))]), shape)

    def _side_of(self, g: Signal, form: Form, scale: float, kind: Kind) -> Signal:
        """The side of g's surface, which is a new one unless a multiple of g has one already."""
        key = key_of(g, form, scale, kind)
        if self.is_complete and not (key in self._known and kind is not Kind.CORNER):
            return g
        if key not in self._known:
            self._known[key] = self.new_surface(g.node), scale
        surface, its_scale = self._known[key]
        side = Signal(self.model, surface.side)
        if not self.is_complete:
            surface.add_reader(self.user, kind)
        # While g slides, most blocks see it chatter about 0, but these see exactly 0.
        sees_zero = kind is Kind.EQUALITY or (kind is Kind.JUMP and self.drives_no_state)
        if sees_zero:
            side = side * (1 - Signal(self.model, surface.sliding))
        if kind is not Kind.CORNER:
            self.jumping_blocks.add(self.user)
            side = side + 0  # a node of its own, which corners on the same surface do not read
            if g.node in self._driven:
                self._jumping.add(side.node)
            if not sees_zero:
                self.averaged.add(side.node)
        return side if its_scale * scale > 0 else -side

    def _classify(self) -> None:
        """Each new node inherits what is true of its inputs."""
        for node in self.model.nodes[self._classified :]:
            for marked in (self._moving, self._driven, self._jumping, self._partial):
                if not marked.isdisjoint(node.inputs):
                    marked.add(node)
            if node.block.may_give_nan and node in self._moving:
                self._partial.add(node)
        self._classified = self.model.size


def key_of(g: Signal, form: Form, scale: float, kind: Kind) -> Hashable:
    """It is the same for signals that are multiples of each other."""
    return kind is Kind.STAIRS, g.shape, frozenset((x, w / scale) for x, w in form.items())
