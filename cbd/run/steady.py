"""The states at which nothing moves.

SciPy's least squares looks for them, with each state and each rate on a scale of its own. Where it
gets stuck, as on the flat of a saturation, the diagram's own motion leads to a better start.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np

from cbd.blocks import Age, Array, Constant, Integrator, Noise
from cbd.build.diagram import Diagram
from cbd.build.elements import element_names
from cbd.build.functions import broadcast_to, clip
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError, SimulationError
from cbd.core.node import Node
from cbd.core.schedule import ancestors, needed_in_step, sort
from cbd.rewrite.pieces import joined, split
from cbd.rewrite.rounding import term_sizes
from cbd.run.instant import Instant, driving, is_counter, limits_of
from cbd.run.setup import Values

TOLERANCE = 1e-13  # for each rate, relative to the sizes of its terms
INEXACT = 1e-8  # the same, for a conserved sum
NEGLIGIBLE = 1e-12  # a state this small relative to its scale may be 0
SEARCHES = 3  # from one start, each on the scales of the last one's result
EVALUATIONS = 100  # in a search
STARTS = 20
STEPS = 40  # of the motion, from one start to the next
NUDGE = 0.01  # of the time scale: the first step
LONGEST = 1e15  # times the time scale; any slower motion is lost in rounding
GROWTH = 100  # times a state's scale, at which it needs a new one
RUNAWAY = 1e7  # times the first scale; much further, and a steady drift would be lost in rounding


def steady_state(
    diagram: Diagram,
    inputs: Values = None,
    parameters: Values = None,
    *,
    initial: Values = None,
    time: float = 0.0,
    dt: float = 1.0,
) -> dict[str, Any]:
    """The states at which every derivative is 0, and every Delay keeps its value.

    It finds one near the start, stable or not. Sums that the diagram conserves keep their values.

    Parameters
    ----------
    inputs
        By name, a value to hold: by default, 0.
    parameters
        By name, values in the place of the defaults.
    initial
        By name, values for states to start the search from: by default, their initial values.
    time
        The time at which the clock is stopped.
    dt
        The time between ticks, for blocks that depend on it.

    Returns
    -------
    dict
        Each state by name, as `simulate(initial=)` and `linearise` take them.
    """
    rates = Rates(Instant(diagram, time, dt, parameters), initial, inputs, parameters)
    with np.errstate(all="ignore"):  # a trial may leave the range in which the diagram is defined
        # A very slow leak looks like rounding. It is believed only if there is no rest otherwise.
        for tolerance in (INEXACT, TOLERANCE):
            sums = Conserved(rates.start, tolerance)
            for start in starts(rates):
                if (found := search(rates, start, sums)) is not None:
                    return rates.by_name(found.x)
        raise not_found(rates, sums)


class Point(NamedTuple):
    x: Array
    rate: Array  # an Integrator's derivative, or a Delay's change in a step
    slope: Array  # the Jacobian
    terms: Array  # the size of each rate's terms

    @property
    def is_defined(self) -> bool:
        return bool(np.isfinite(self.rate).all())

    @property
    def is_steady(self) -> bool:
        return bool((abs(self.rate) <= TOLERANCE * self.terms).all())


class Rates:
    """How fast the states move, as a function of one vector of them all."""

    def __init__(self, instant: Instant, initial: Values, inputs: Values, parameters: Values):
        if not instant.states:
            raise DiagramError(f'"{instant.d.name}" has no states, and so no steady state.')
        self.instant = instant
        self.initial = {} if initial is None else initial
        self.inputs = inputs
        self.parameters = parameters
        output_rates(instant)
        self.start = self._evaluate(initial)
        self._cached = lru_cache(maxsize=2)(self._at)  # SciPy asks for the rate, then the slope

    def at(self, x: Array) -> Point:
        """NaN where the diagram is undefined, or fails a check."""
        return self._cached(x.tobytes())

    def by_name(self, x: Array) -> dict[str, Any]:
        states = self.instant.states
        parts = split(x.copy(), [node.shape for node in states.values()])
        return {name: part[()] for name, part in zip(states, parts, strict=True)}

    def _at(self, data: bytes) -> Point:
        x = np.frombuffer(data)
        if np.isfinite(x).all():
            with suppress(SimulationError):
                return self._evaluate(self.initial | self.by_name(x))  # type: ignore[operator]
        return Point(x, x * nan, np.zeros((len(x), len(x))), x * nan)

    def _evaluate(self, state: Values) -> Point:
        point = Point(**self.instant.values(state, self.inputs, self.parameters))
        # The second part stands for the terms inside a Function or a Loop, which cannot be seen.
        return point._replace(terms=point.terms + abs(point.slope) @ abs(point.x))


def output_rates(instant: Instant) -> None:
    """Give the diagram an output for each field of a Point."""
    d = instant.d
    states = list(instant.states.values())
    hold_still(d)
    values = [kept_in_limits(d, node) for node in states]
    instant.freeze()
    rates = [rate_of(Signal(d, node)) for node in states]
    order, _ = sort(ancestors([rate.node for rate in rates], needed_in_step), needed_in_step)
    outputs = {
        "x": joined(values),
        "rate": joined(rates),
        "slope": finite_or(instant.jacobian(rates, states), 0),  # sqrt's is infinite at 0
        "terms": finite_or(joined(term_sizes(rates, order)), 0),
    }
    instant.set_outputs(outputs)


def hold_still(d: Diagram) -> None:
    """Noise is at its mean, and every period starts now: at rest, one tick is like another."""
    for group in list(d.groups.values()):
        if group.icon == "delay_by" and (ring := d.names.get(group.prefix + "ring")):
            d.rewire(ring, 0, broadcast_to(Signal(d, group.inputs["u"]), ring.shape).node)
    states = [node for node in d.nodes if not node.block.feedthrough]
    moving = ancestors([node.inputs[0] for node in states], needed_in_step)
    for node in d.nodes:
        # A sampled block counts its Age. A count of Ticks is a pattern, such as a square wave.
        if is_counter(node) and node in moving and not isinstance(node.inputs[0].block, Age):
            problem = f"{node} counts ticks, so the diagram never comes to rest."
            raise DiagramError(problem, block=node.owner.path)
    for node in d.nodes:
        if is_counter(node):
            d.replace(node, Constant(np.zeros(node.shape)), [])
        elif isinstance(node.block, Noise):
            mean = 0.5 if node.block.distribution == "uniform" else 0.0
            d.replace(node, Constant(np.full(node.shape, mean)))


def kept_in_limits(d: Diagram, node: Node) -> Signal:
    """The state as its readers see it: a trial past a limit is on that limit."""
    state = Signal(d, node)
    if not limits_of(state):
        return state
    wire = d.interpose([node])[node]
    d.rewire(wire, 0, clip(state, *limits_of(state)).node)
    return Signal(d, wire)


def rate_of(state: Signal) -> Signal:
    return driving(state) if isinstance(state.node.block, Integrator) else driving(state) - state


def scales(point: Point) -> tuple[Array, Array]:
    """A size for each state and for each rate, which change with the units as they do.

    A rate's size is that of its terms. A state's is the least change in it that would alter some
    rate by that rate's size. Sizes spread from state to state along a chain that starts from zeros.
    """
    slope = abs(point.slope)
    state_scales = np.zeros(len(slope))
    rate_scales = point.terms
    while True:
        changes = np.where(rate_scales[:, None] > 0, rate_scales[:, None] / slope, np.inf).min(
            axis=0
        )
        new = (state_scales == 0) & (changes > 0) & np.isfinite(changes)
        if not new.any():
            break
        state_scales[new] = changes[new]
        rate_scales = point.terms + slope @ state_scales
    state_scales = nonzero(np.maximum(state_scales, abs(point.x)))
    return state_scales, nonzero(point.terms + slope @ state_scales)


class Conserved:
    """Conservation laws: weighted sums of the states that the diagram cannot change.

    Two joined tanks are at rest at any equal levels, but only one of those holds the water that
    they began with. At first every sum counts as conserved, and each point seen rules some out.
    """

    def __init__(self, start: Point, tolerance: float) -> None:
        self.start = start.x
        self.tolerance = tolerance  # a change this small relative to its terms is none
        self.weights = np.eye(len(start.x))  # a row for each sum

    def see(self, point: Point) -> None:
        """Gaussian elimination: each motion that changes some sums leaves one sum fewer.

        A change is judged relative to its own terms, so the rank is the same in any units.
        """
        _, rate_scales = scales(point)
        motions = [*((column, abs(column)) for column in point.slope.T), (point.rate, point.terms)]
        for least in (1e-3, self.tolerance):  # the clearest first, which lose the fewest digits
            for motion, terms in motions:
                changes = self.weights @ motion
                clarity = abs(changes) / nonzero(abs(self.weights) @ terms)
                if (clarity > least).any():
                    sizes = abs(changes) / (abs(self.weights) @ rate_scales)
                    pivot = int(np.where(clarity > least, sizes, -1).argmax())
                    self._eliminate(changes * (clarity > self.tolerance), pivot)

    def drift(self, x: Array) -> Array:
        return self.weights @ (x - self.start)

    def hold_at(self, x: Array) -> bool:
        terms = abs(self.weights) @ (abs(x) + abs(self.start))
        return bool((abs(self.drift(x)) <= INEXACT * terms).all())

    def _eliminate(self, changes: Array, pivot: int) -> None:
        weights = self.weights - np.outer(changes / changes[pivot], self.weights[pivot])
        weights[abs(weights) <= TOLERANCE * abs(self.weights)] = 0
        self.weights = np.delete(weights, pivot, axis=0)


def nonzero(sizes: Array) -> Array:
    """1 stands in for a size of which nothing is known."""
    return np.where(sizes > 0, sizes, 1)


def search(rates: Rates, point: Point, sums: Conserved) -> Point | None:
    """A steady point near this one."""
    sums.see(point)
    if point.is_steady and sums.hold_at(point.x):
        return point
    state_scales, _ = scales(point)
    for _ in range(SEARCHES):
        point = nearest_to_rest(rates, point, sums)
        sums.see(point)
        # A root at 0 is only ever neared, and never looks small relative to its own terms.
        zeroed = rates.at(np.where(abs(point.x) < NEGLIGIBLE * state_scales, 0.0, point.x))
        for candidate in (point, zeroed):
            if candidate.is_steady and sums.hold_at(candidate.x):
                return candidate
    return None


def nearest_to_rest(rates: Rates, start: Point, sums: Conserved) -> Point:
    from scipy import optimize  # only here, since it is slow to import

    state_scales, rate_scales = scales(start)
    equation_scales = np.concatenate([rate_scales, abs(sums.weights) @ state_scales])

    def residuals(move: Array) -> Array:
        x = start.x + move * state_scales
        return np.concatenate([rates.at(x).rate, sums.drift(x)]) / equation_scales

    def slopes(move: Array) -> Array:
        slope = rates.at(start.x + move * state_scales).slope
        scaled: Array = np.vstack([slope, sums.weights]) * state_scales / equation_scales[:, None]
        return scaled

    # Of SciPy's methods, this takes the shortest step where the Jacobian is singular.
    settings = {"xtol": 1e-15, "ftol": 1e-15, "gtol": None, "max_nfev": EVALUATIONS}
    result = optimize.least_squares(residuals, 0 * start.x, slopes, method="dogbox", **settings)
    return rates.at(start.x + result.x * state_scales)


def starts(rates: Rates) -> Iterator[Point]:
    """The given start, and then points along the motion from it."""
    point = rates.start
    yield point
    # A state that is 0 has no scale until it has moved a little.
    for _ in point.x:
        moved = rates.at(point.x + NUDGE * time_scale(point) * point.rate)
        if not (point.rate[point.x == 0].any() and moved.is_defined):
            break
        point = moved
    first_scales, _ = scales(point)
    step = NUDGE * time_scale(point)
    for _ in range(STARTS):
        point, step = followed(rates, point, step)
        if not point.is_defined or (abs(point.x) > RUNAWAY * first_scales).any():
            return
        yield point


def time_scale(point: Point) -> float:
    """That of the quickest motion."""
    state_scales, rate_scales = scales(point)
    quickest = abs(np.linalg.eigvals(point.slope)).max() or (rate_scales / state_scales).max()
    return float(1 / quickest)


def followed(rates: Rates, start: Point, step: float) -> tuple[Point, float]:
    """Where some steps of the motion lead, and the length of the last."""
    from scipy import integrate, linalg

    state_scales, _ = scales(start)
    motion = integrate.BDF(
        lambda t, x: rates.at(x).rate,
        t0=0,
        y0=start.x,
        t_bound=np.inf,
        first_step=step,
        atol=1e-6 * state_scales,
        jac=lambda t, x: rates.at(x).slope,
    )
    # BDF shortens a step that is so long that its matrix is singular.
    with catch_warnings(action="ignore", category=linalg.LinAlgWarning):
        for _ in range(STEPS):
            motion.step()
            if motion.status != "running" or (abs(motion.y) > GROWTH * state_scales).any():
                break
    return rates.at(motion.y), min(motion.step_size or step, LONGEST * time_scale(start))


def not_found(rates: Rates, sums: Conserved) -> SimulationError:
    """It names the state that is furthest from rest after a search from the start."""
    point = nearest_to_rest(rates, rates.start, sums)
    worst = int(np.argmax(abs(point.rate) / scales(rates.start)[1]))
    states = rates.instant.states.items()
    name, node = [(each, x) for name, x in states for each in element_names(name, x.shape)][worst]
    return SimulationError(
        f'"{rates.instant.d.name}" has no steady state that could be found: at best, "{name}" '
        f"still changes by {point.rate[worst]:.3g}, at {point.x[worst]:.6g}.",
        remedy="If there is one, start nearer to it with initial=.",
        block=node.owner.path,
    )
