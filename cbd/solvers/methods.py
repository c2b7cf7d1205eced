"""The stepper: one step of each integration method, as blocks. A method is a tableau.

Each method's `step` goes from the point (t, x), where x' is `slope`, to the time `end`. `sizes` are
rough sizes of the states, for any differencing. `has_row` says whether a row of the trace will
be read from this step's curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from cbd.build.signals import Signal, summed
from cbd.rewrite.control_flow import when
from cbd.solvers.vectors import Vector, each, finite_or, maximum, sqrt

Row = Sequence[float]


class Equation(Protocol):
    """x' = f(t, x)"""

    def slope(self, t: Signal, x: Vector) -> Vector: ...


class Curve(NamedTuple):
    """The dense output of a step. With s the fraction of the step that has passed, and r = 1 - s,

    x = origin + s (terms[0] + r (terms[1] + s (terms[2] + r (...))))
    """

    start: Any
    size: Any
    origin: Vector
    terms: Sequence[Vector]

    def at(self, t: Signal) -> Vector:
        return self.part_way((t - self.start) / self.size)

    def part_way(self, s: Any) -> Vector:
        factors = [s, 1 - s]
        total = self.terms[-1]
        for i in reversed(range(1, len(self.terms))):
            total = self.terms[i - 1] + total * factors[i % 2]
        x: Vector = self.origin + total * s
        return x

    def defect(self, f: Equation, s: float = 0.3) -> Vector:
        """How far the curve is from obeying the equation, a fraction `s` of the way along."""
        r = 1 - s
        derivatives = []  # of each term's factor s^a r^b
        for i in range(len(self.terms)):
            a = (i + 2) // 2
            b = (i + 1) // 2
            derivatives.append(s**a * r**b * (a / s - b / r))
        slope = f.slope(self.start + s * self.size, self.part_way(s))
        defect: Vector = slope * self.size - combination(1, derivatives, self.terms)
        return defect


class Trial(NamedTuple):
    """A step that has been taken, but not yet judged."""

    x: Vector
    slope: Vector  # at its end
    curve: Curve
    errors: Sequence[Vector] = ()  # estimates, if the method makes any
    damping: Any = None  # for a stiff method: the factor by which each state's errors shrink
    points_at_end: Any = None  # two estimates of x with their slopes, which show stiffness


@each
def total(*terms: Any) -> Any:
    return summed(terms) if any(isinstance(x, Signal) for x in terms) else sum(terms)


def combination(h: Any, row: Row, slopes: Sequence[Vector], *rest: Vector) -> Vector:
    """h (row . slopes) + rest. `rest` is added last, which keeps the small terms' digits."""
    weights = [h if a == 1 else h * a for a in row]
    terms = [scaled(w, k) for a, w, k in zip(row, weights, slopes, strict=False) if a]
    result: Vector = total(*terms, *rest)
    return result


@each
def scaled(weight: Any, x: Any) -> Any:
    return x if isinstance(weight, int | float) and weight == 1 else weight * x


def between(t: Signal, h: Signal, end: Signal, fraction: float) -> Signal:
    """The time of a stage. The last is exactly `end`, which t + h might pass by rounding."""
    if fraction == 0:
        return t
    return end if fraction == 1 else t + h * fraction


@dataclass(frozen=True)
class RungeKutta:
    """Butcher's tableau. `error` is `b` less the weights of a method of lower order.

    The curve is Hermite's cubic, and a further term for each row of `dense`. Those rows, like
    `error`, may also weigh the slope at the end, and then the stages `dense_c` and `dense_a`.
    """

    order: int
    c: Row
    a: Sequence[Row]
    b: Row
    error: Row = ()
    coarse_error: Row = ()  # of a still lower order, from which `error` is scaled to this one
    dense: Sequence[Row] = ()
    dense_c: Row = ()
    dense_a: Sequence[Row] = ()

    @property
    def terms(self) -> int:
        """How many terms its curve has. For Euler's method the curve is a straight line."""
        return 1 if self.order == 1 else 3 + len(self.dense)

    def stages(
        self, f: Equation, t: Signal, h: Signal, end: Signal, x: Vector, slope: Vector
    ) -> tuple[list[Vector], Vector]:
        """The slope at each stage, and the last stage's point."""
        slopes = [slope]
        point = x
        for fraction, row in zip(self.c[1:], self.a[1:], strict=True):
            point = combination(h, row, slopes, x)
            slopes.append(f.slope(between(t, h, end, fraction), point))
        return slopes, point

    def step(
        self,
        f: Any,
        t: Signal,
        end: Signal,
        x: Vector,
        slope: Vector,
        sizes: Vector,
        has_row: Any,
    ) -> Trial:
        h = end - t
        slopes, point = self.stages(f, t, h, end, x, slope)
        change = combination(h, self.b, slopes)
        new = x + change
        slopes.append(f.slope(end, new))
        bend = slope * h - change
        hermite = [change, bend, change - slopes[-1] * h - bend]
        terms = hermite[: self.terms]
        errors = [combination(h, self.error, slopes)] if self.error else []
        if self.coarse_error:  # Hairer's estimate for DOP853
            ratio = combination(h, self.coarse_error, slopes) / errors[0]
            errors = [errors[0] / sqrt(finite_or(ratio * ratio * 0.01, 0) + 1)]
        points_at_end = (point, slopes[-2]), (new, slopes[-1])

        def further_terms(f: Equation) -> list[Vector]:
            more = list(slopes)
            for fraction, row in zip(self.dense_c, self.dense_a, strict=True):
                more.append(f.slope(t + h * fraction, combination(h, row, more, x)))
            return [combination(h, row, more) for row in self.dense]

        if self.dense_c:  # stages of their own, which only a step that holds a row is worth
            unused = [f.states.full(0)] * len(self.dense)
            terms += when("curve", has_row, unused, lambda _: further_terms(f.afresh()))
            # Near rest, a step far too long to be stable can end well, and yet have a wild curve.
            # A sound curve's terms shrink, so the last must not outgrow the first three.
            errors.append(maximum(0.0, abs(terms[-1]) - total(*map(abs, terms[:3]))))
        else:
            terms += further_terms(f)
        return Trial(new, slopes[-1], Curve(t, h, x, terms), errors, points_at_end=points_at_end)


@dataclass(frozen=True)
class Rosenbrock:
    """Each stage solves (I - gamma h J) k = gamma (h f + coupling . k + drift h^2 df/dt).

    The last stage is the error, and the step ends on the last point plus that stage.
    """

    order: int
    gamma: float
    c: Row
    a: Sequence[Row]
    coupling: Sequence[Row]
    drift: Row
    dense: Sequence[Row]
    terms = 4

    def step(
        self,
        f: Any,
        t: Signal,
        end: Signal,
        x: Vector,
        slope: Vector,
        sizes: Vector,
        has_row: Any,
    ) -> Trial:
        h = end - t
        jacobian, df_dt = f.linearised(t, h, x, sizes)
        ones = f.states.full(1)
        solve = jacobian.solver(ones * (-self.gamma * h), ones, f.standalone)
        stages: list[Vector] = []
        for fraction, row, coupling, drift in zip(
            self.c, self.a, self.coupling, self.drift, strict=True
        ):
            if stages:
                slope = f.slope(between(t, h, end, fraction), combination(1, row, stages, x))
            push = slope + df_dt * (drift * h) if drift else slope
            right = combination(1, coupling, stages, push * h)
            stages.append(solve(right * self.gamma))
        change = combination(1, [*self.a[-1], 1], stages)
        first, second, third = (combination(1, row, stages) for row in self.dense)
        curve = Curve(t, h, x, [change, first, second + third, -third])  # its last factor is s

        # A stiff state is pulled onto its path, so a step may end well and be wrong on the way.
        errors = [stages[-1], solve(curve.defect(f) * self.gamma)]
        new = x + change
        damping = abs(jacobian.diagonal()) * h + 1
        return Trial(new, f.slope(end, new), curve, errors, damping)
