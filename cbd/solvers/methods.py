"""One step of each integration method, as blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cbd.build.functions import solve
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, summed
from cbd.rewrite.cones import Vector, joined, parted
from cbd.rewrite.jacobian import jacobian

Row = Sequence[float]


class System(Protocol):
    """x' = f(t, x)"""

    opaque: bool
    timed: bool

    def slope(self, t: Signal, x: Vector) -> Vector: ...


class Step(NamedTuple):
    x: Vector
    error: Vector | None  # an estimate, if the method makes one
    points: Sequence[Vector]  # where it evaluated f, and what f was there
    slopes: Sequence[Vector]


def mixed(weights: Sequence[Signal | float | None], vectors: Sequence[Vector]) -> list[Signal]:
    """A weighted sum of vectors, piece by piece. A weight of None is 1."""
    sums = []
    for pieces in zip(*vectors, strict=True):
        terms = [x if w is None else w * x for w, x in zip(weights, pieces, strict=True)]
        sums.append(summed(terms))
    return sums


def moved(x: Vector | None, h: Signal | float, row: Row, slopes: Sequence[Vector]) -> Vector:
    """x + h (row . slopes). x goes last, so that the small terms are not rounded to it."""
    used = [(h if a == 1 else h * a, k) for a, k in zip(row, slopes, strict=False) if a]
    terms = [*used, (None, x)] if x is not None else used
    return mixed([w for w, _ in terms], [k for _, k in terms])


def between(t: Signal, h: Signal, end: Signal, share: float) -> Signal:
    return t if share == 0 else end if share == 1 else t + h * share  # never past the end


@dataclass(frozen=True)
class RungeKutta:
    """Butcher's tableau. `error` is `b` less the weights of a method of lower order."""

    order: int
    c: Row
    a: Sequence[Row]
    b: Row
    error: Row | None = None

    def __call__(self, f: System, t: Signal, h: Signal, end: Signal, x: Vector) -> Step:
        points: list[Vector] = []
        slopes: list[Vector] = []
        for share, row in zip(self.c, self.a, strict=True):
            points.append(moved(x, h, row, slopes))
            slopes.append(f.slope(between(t, h, end, share), points[-1]))
        new = points[-1] if self.a[-1] == self.b else moved(x, h, self.b, slopes)
        return Step(new, moved(None, h, self.error, slopes) if self.error else None, points, slopes)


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

    def __call__(self, f: System, t: Signal, h: Signal, end: Signal, x: Vector) -> Step:
        size, first = sum(piece.size for piece in x), f.slope(t, x)
        # A slope that is infinite, as that of a square root at 0, is left to the error control.
        slope = finite_or(jacobian(lambda at: f.slope(t, at), x, size, f.opaque), 0)
        inverse = solve(np.eye(size) - self.gamma * h * slope, self.gamma * np.eye(size))
        if f.timed:
            later = t + 1e-6 * h
            ageing = h * h * finite_or((joined(f.slope(later, x)) - joined(first)) / (later - t), 0)
        start = joined(x)
        stages: list[Vector] = []
        for share, row, coupling, drift in zip(
            self.c, self.a, self.coupling, self.drift, strict=True
        ):
            [point] = moved([start], 1, row, stages)
            value = f.slope(between(t, h, end, share), parted(point, x)) if stages else first
            [right] = moved([h * joined(value)], 1, coupling, stages)
            stages.append([inverse @ (right + drift * ageing if f.timed and drift else right)])
        [error] = stages[-1]
        return Step(parted(point + error, x), parted(error, x), [x], [first])


EULER = RungeKutta(order=1, c=[0], a=[[]], b=[1])
HEUN = RungeKutta(order=2, c=[0, 1], a=[[], [1]], b=[1 / 2, 1 / 2])
RK4 = RungeKutta(
    order=4,
    c=[0, 1 / 2, 1 / 2, 1],
    a=[[], [1 / 2], [0, 1 / 2], [0, 0, 1]],
    b=[1 / 6, 1 / 3, 1 / 3, 1 / 6],
)
FIFTH = [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84]
DORMAND_PRINCE = RungeKutta(
    order=5,
    c=[0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1],
    a=[
        [],
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        FIFTH,
    ],
    b=FIFTH,
    error=[71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40],
)
THIRD = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950]
RODAS = Rosenbrock(  # Hairer and Wanner's
    order=4,
    gamma=0.25,
    c=[0, 0.386, 0.21, 0.63, 1, 1],
    a=[
        [],
        [1.544],
        [0.9466785280815826, 0.2557011698983284],
        [3.314825187068521, 2.896124015972201, 0.9986419139977817],
        THIRD,
        [*THIRD, 1],
    ],
    coupling=[
        [],
        [-5.6688],
        [-2.430093356833875, -0.2063599157091915],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160],
        [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
         -6.058818238834054],
    ],
    drift=[0.25, -0.1043, 0.1035, -0.0362, 0, 0],
)  # fmt: skip

METHODS: dict[str, RungeKutta | Rosenbrock] = {
    "euler": EULER,
    "heun": HEUN,
    "rk4": RK4,
    "rk45": DORMAND_PRINCE,
    "auto": DORMAND_PRINCE,  # until it finds the system stiff
    "stiff": RODAS,
}
FIXED_STEP = ("euler", "heun", "rk4")
