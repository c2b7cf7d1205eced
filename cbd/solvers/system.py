"""The flow as a solver sees it: x' = f(t, x), and how near each switching surface is.

Where both sides of a surface push toward it, the solution slides along it. Then f is the mixture
of the two sides' that keeps the surface's rate at 0, as Filippov defined it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from cbd.build.signals import Signal
from cbd.core.node import Node
from cbd.rewrite.control_flow import when
from cbd.rewrite.tangents import NUDGE
from cbd.solvers.evaluation import Evaluation
from cbd.solvers.history import Window
from cbd.solvers.matrices import by_colours
from cbd.solvers.vectors import Vector, clip, finite_or, is_nan, maximum, not_, or_zero, where
from cbd.solvers.wiring import Wiring

EPSILON = 2.0**-49  # a few units in the last place
SLACK = 1e-8  # added to the diagonal for the weights; solving twice leaves its square
HUGE = 1e300  # in place of infinity, which arithmetic turns into NaN


class Context(NamedTuple):
    """All that the flow reads apart from t and x. It is fixed within a step."""

    side: Vector  # of each surface; the lower one, while it slides
    sliding: Vector
    discrete: Sequence[Any]
    held: Sequence[Any]
    windows: Sequence[Window[Any]]


class Field(NamedTuple):
    """f at one point, and how it was mixed from the two sides of any surface that slides."""

    slope: Vector
    weight: Vector  # the upper side's share, for each surface that slides
    response: Vector  # how much that surface's rate differs between its sides
    mixed: Vector  # the summed sizes of what was mixed into each slope


class Reading(NamedTuple):
    """For each surface. `value` is its signal g or, while it slides, its weight."""

    value: Vector
    noise: Vector  # a bound on the rounding in that
    rate: Vector  # of g
    rate_noise: Vector


class System:
    """The flow, with one context. Its signals belong to the loop body in which it was made."""

    def __init__(self, wiring: Wiring, context: Context, standalone: bool = False) -> None:
        self.wiring = wiring
        self.flow = wiring.flow
        self.states = wiring.states
        self.surfaces = wiring.surfaces
        self.context = context
        self.standalone = standalone
        self.any_slides: Any = context.sliding.any() if wiring.sliders else 0.0
        self.stages: list[Evaluation] = []  # where f was asked for
        self._fields: dict[tuple[int, ...], tuple[Field, Any]] = {}

    def afresh(self) -> "System":
        """The same, for use in another loop body."""
        return System(self.wiring, self.context, self.standalone)

    def at(
        self, t: Signal, x: Vector, title: str = "flow", side: Vector | None = None
    ) -> Evaluation:
        """The flow at a point, with the context's sides or with others."""
        flow = self.flow
        context = self.context
        sides = self.surfaces.unpack(context.side if side is None else side)
        inputs: dict[Node, Any] = {flow.t: t, flow.watch.any_slides: self.any_slides}
        inputs |= zip(flow.x, self.states.unpack(x), strict=True)
        inputs |= zip(self.wiring.side_nodes, sides, strict=True)
        sliding = self.surfaces.unpack(context.sliding)
        inputs |= zip((surface.sliding for surface in flow.surfaces), sliding, strict=True)
        inputs |= zip(flow.discrete, context.discrete, strict=True)
        inputs |= zip(flow.held.values(), context.held, strict=True)
        for nodes, window in zip(flow.windows, context.windows, strict=True):
            inputs |= zip(nodes, window, strict=True)
        return Evaluation(flow, inputs, title)

    def slope(self, t: Signal, x: Vector) -> Vector:
        return self.field(t, x).slope

    def field(self, t: Signal, x: Vector) -> Field:
        key = (id(t), *map(id, x))  # since == on signals would place blocks
        if key not in self._fields:
            stage = self.at(t, x, "stage")
            self.stages.append(stage)
            zeros = self.surfaces.full(0)
            field = Field(
                self.states.pack(stage.values(self.flow.slopes)), zeros, zeros, self.states.full(0)
            )
            if self.wiring.sliders:
                field = when("slide", self.any_slides, field, partial(self._slide, t, x))
            self._fields[key] = field, (t, x)  # holding them keeps their ids from being reused
        return self._fields[key][0]

    def values(self, t: Signal, x: Vector) -> Vector:
        """Each surface's signal, or its weight while it slides."""
        g = self.signals(self.at(t, x, "surfaces"))
        if not self.wiring.sliders:
            return g
        return Vector(where(self.context.sliding, self.field(t, x).weight, g))

    def signals(self, here: Evaluation) -> Vector:
        """Each surface's signal g. One that is NaN, as in an unselected branch, keeps its side."""
        g = self.surfaces.pack(here.values(self.wiring.gs))
        return Vector(finite_or(clip(g, -HUGE, HUGE), self.context.side))

    def switches_on_nan(self, t: Signal, x: Vector) -> Any:
        """Whether a frozen switch hides a NaN that the user's own blocks would pass on."""
        if not self.flow.may_switch_on_nan:
            return 0.0

        def reaches_result(_: Any) -> Any:
            here = self.afresh().at(t, x, "unfrozen")
            return is_nan(Vector(here.values(self.flow.unfrozen_results))).any()

        g = self.surfaces.pack(self.at(t, x, "surfaces").values(self.wiring.gs))
        return when("look for a NaN", is_nan(g).any(), 0.0, reaches_result)

    def inactive(self, t: Signal, x: Vector) -> Vector:
        """The surfaces in branches that are not selected. While any slides, there are none."""
        active = self.at(t, x, "surfaces").gates(self.wiring.surface_gates)
        inactive: Vector = ~active & not_(self.any_slides)
        return self.surfaces.pack(inactive) if self.surfaces.is_joined else inactive

    def means(self, t: Signal, x: Vector, nodes: list[Node]) -> list[Any]:
        """The values of some nodes, mixed between the sides of each surface that slides."""
        plain = self.at(t, x).values(nodes)
        if not self.wiring.sliders:
            return plain
        sparsity = self.wiring.switched(nodes)
        if not any(sparsity.pattern):
            return plain
        sliding = self.context.sliding

        def mixed(lower: Vector) -> Vector:
            again = self.afresh()

            def flipped(chosen: Vector) -> list[Vector]:
                upper = again.at(t, x, "other side", self.context.side + (chosen & sliding))
                return [sparsity.rows.pack(upper.values(nodes)) - lower]

            [jumps] = by_colours([sparsity], flipped, t, most_unrolled=2)
            return Vector(lower + jumps.times(where(sliding, again.field(t, x).weight, 0)))

        return sparsity.rows.unpack(when("mean", self.any_slides, sparsity.rows.pack(plain), mixed))

    def confined(self, t: Signal, x: Vector) -> Vector:
        """With no state past a limit, as one may be by rounding."""
        if not self.flow.confined:
            return x
        nodes = [self.flow.confined.get(node, node) for node in self.flow.x]
        return self.states.pack(self.at(t, x, "limits").values(nodes))

    def slope_terms(self, t: Signal, x: Vector) -> Vector:
        """The summed sizes of each slope's terms."""
        here = self.at(t, x, "rounding")
        sizes = here.bounds(self.flow.slopes, self.seeds(abs(t), abs(x)), rounding=True)
        field = self.field(t, x)
        total = maximum(self.states.pack(sizes), abs(field.slope))
        return or_zero(total + field.mixed if self.wiring.sliders else total)

    def slope_error(self, t: Signal, x: Vector, errors: Vector) -> Vector:
        """At most how far each slope is out, when the states are out by so much."""
        here = self.at(t, x, "rounding")
        sizes = here.bounds(self.flow.slopes, self.seeds(0.0, errors), rounding=False)
        return or_zero(self.states.pack(sizes))

    def read_surfaces(self, t: Signal, x: Vector) -> tuple[Reading, Vector, Vector]:
        """The reading of each surface, and its signal g and the rounding in that."""
        gs = self.wiring.gs
        here = self.at(t, x, "surfaces")
        field = self.field(t, x)
        g = self.signals(here)
        noise = self.rounding(here.bounds(gs, self.seeds(abs(t), abs(x)), rounding=True))
        rate_noise = self.rate_noise(here, self.slope_terms(t, x))
        rate = or_zero(self.rates(here, field.slope))
        if self.flow.may_switch_on_nan:  # log(h) has a slope even where it has no value
            rate = where(is_nan(self.surfaces.pack(here.values(gs))), 0, rate)
        if not self.wiring.sliders:
            return Reading(g, noise, rate, rate_noise), g, noise
        sliding = self.context.sliding
        rate_noise = rate_noise + abs(field.response) * EPSILON
        weight_noise = or_zero(rate_noise / abs(field.response))
        value = where(sliding, field.weight, g)
        return Reading(value, where(sliding, weight_noise, noise), rate, rate_noise), g, noise

    def stiff_margins(
        self, t: Signal, x: Vector, damping: Vector, errors: Vector
    ) -> tuple[Vector, Vector]:
        """The rounding in each surface's rate, and how far the states' `errors` put it out."""
        here = self.at(t, x, "surfaces")
        rate_noise = self.rate_noise(here, self.slope_terms(t, x) / damping)
        sizes = here.bounds(self.wiring.gs, self.seeds(0.0, errors), rounding=False)
        return rate_noise, or_zero(self.surfaces.pack(sizes))

    def rate_noise(self, here: Evaluation, pushes: Vector) -> Vector:
        return self.rounding(here.bounds(self.wiring.gs, self.seeds(1.0, pushes), rounding=False))

    def rounding(self, sizes: list[Any]) -> Vector:
        return or_zero(self.surfaces.pack(sizes) * EPSILON)

    def rates(self, here: Evaluation, slope: Vector) -> Vector:
        """How fast each surface's signal changes, if the states have this slope."""
        return self.surfaces.pack(here.changes(self.wiring.gs, self.seeds(1.0, slope)))

    def seeds(self, t: Any, x: Vector) -> dict[Node, Any]:
        """A value for the time and for each state, by their nodes in the flow."""
        return {self.flow.t: t, **dict(zip(self.flow.x, self.states.unpack(x), strict=True))}

    def _slide(self, t: Signal, x: Vector, lower: Field) -> Field:
        """f = lower + weight (upper - lower), with the weight that keeps the surface's rate at 0.

        `pushes` is upper - lower for each surface, and `responses` is its effect on their rates.
        A weight above 1 or below 0 means that the solution leaves the surface on that side.
        """
        sliding = self.context.sliding
        here = self.at(t, x)
        lower_rates = self.rates(here, lower.slope)

        def flipped(chosen: Vector) -> list[Vector]:
            upper = self.at(t, x, "other side", self.context.side + (chosen & sliding))
            slope = self.states.pack(upper.values(self.flow.slopes))
            return [slope - lower.slope, where(sliding, self.rates(here, slope) - lower_rates, 0)]

        pushes, responses = by_colours(self.wiring.sliding, flipped, t, most_unrolled=2)
        response = responses.diagonal()
        wanted = where(sliding, -lower_rates, 0)
        if self.wiring.sliders_interact:
            # They may be redundant, like three contacts of two bodies, and then share the load.
            slack = abs(responses).times(sliding) * -SLACK
            solve = responses.solver(sliding, where(sliding, slack, 1), self.standalone)
            weight = sliding * 0.5
            for _ in range(2):
                weight = weight + solve(where(sliding, wanted - responses.times(weight), 0))
        else:
            weight = responses.solver(sliding, ~sliding, self.standalone)(wanted)
        mixed = abs(lower.slope) + abs(pushes).times(sliding)
        slope = lower.slope + pushes.times(weight)
        slope = where(abs(slope) <= mixed * (16 * EPSILON), 0, slope)  # what is held is still
        # After another switch, a surface may attract no more. Then it is left as the rate says.
        weight = where(sliding & (response >= 0), where(lower_rates > 0, 2, -1), weight)
        return Field(slope, finite_or(clip(weight, -HUGE, HUGE), 0.5), response, mixed)

    def linearised(self, t: Signal, h: Signal, x: Vector, sizes: Vector) -> tuple[Any, Vector]:
        """df/dx and df/dt. An infinite one, as of a square root at 0, is left to error control."""
        sparsity = self.wiring.jacobian
        if not self.wiring.sliders:

            def change(seeds: dict[Node, Any]) -> Vector:
                changes = self.at(t, x, "Jacobian").changes(self.flow.slopes, seeds)
                return or_zero(self.states.pack(changes))

            def column(chosen: Vector) -> list[Vector]:
                return [change(self.seeds(0.0, chosen))]

            [matrix] = by_colours([sparsity], column, t, most_unrolled=sparsity.count)
            return matrix, change({self.flow.t: 1.0})

        # The weights of sliding have no formula, so they are differenced.
        def difference(later: Any, nudges: Vector) -> Vector:
            again = self.afresh()
            rise = again.slope(t + later, x + nudges) - again.slope(t - later, x - nudges)
            return or_zero(rise * 0.5)

        sizes = sizes + self.field(t, x).mixed * h  # or the nudge would be lost in rounding
        nudges = where(sizes > 0, sizes, 1e-100) * NUDGE

        def differenced_column(chosen: Vector) -> list[Vector]:
            return [difference(0, chosen * nudges)]

        [matrix] = by_colours([sparsity], differenced_column, t, most_unrolled=0)
        return matrix.over(nudges), difference(h / 20, self.states.full(0)) / (h / 20)
