"""The equations of the default method's workloads, written once for us and for every peer.

`slopes(m, y, p)` gives the derivatives of the states `y`, with the parameter `p`. It takes its
functions from the module `m`, and so builds a diagram, an expression, or a function's source.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

GRAVITY = 9.81
REFERENCE, CARRIER = 2 * np.pi * 5.03, 2 * np.pi * 1000  # of the PWM, in rad/s
SIDE = 32  # of the square Brusselator


class Problem(NamedTuple):
    slopes: Callable
    start: Sequence[float]
    end: float
    span: tuple[float, float] = (0, 0)  # of the parameter, in a sweep


def lorenz(m, y, rho):
    x, v, z = y
    return [10 * (v - x), x * (rho - z) - v, x * v - 8 / 3 * z]


def pid(m, y, gain, limit=None):
    """Around a damped mass, with back-calculation against windup."""
    x, v, total, smooth = y
    change = 20 * (1 - x - smooth)
    wanted = gain * (1 - x) + total + 0.5 * change
    push = wanted if limit is None else m.saturation(wanted, -limit, limit)
    return [v, push - x - v, 2 * (1 - x) + (push - wanted), change]


def saturated(m, y, gain):
    return pid(m, y, gain, limit=1.5)


def fall(m, y, restitution):
    return [y[1], -GRAVITY]


def pendulum(m, y, p):
    return [y[1], -GRAVITY * m.sin(y[0])]


def inverse_cube(m, x, y):
    square = x * x + y * y
    return 1 / (square * m.sqrt(square))


def arenstorf(m, states, p):
    x, y, u, v = states
    moon = 0.012277471
    earth = 1 - moon
    to_earth = earth * inverse_cube(m, x + moon, y)
    to_moon = moon * inverse_cube(m, x - earth, y)
    along = x + 2 * v - (x + moon) * to_earth - (x - earth) * to_moon
    return [u, v, along, y - 2 * u - y * to_earth - y * to_moon]


def pleiades(m, states, p):
    """Seven stars in a plane, of masses 1 to 7: each x, each y, and then their speeds."""
    pulls = [0] * 14
    for i, j in combinations(range(7), 2):
        apart = states[j] - states[i], states[j + 7] - states[i + 7]
        weight = inverse_cube(m, *apart)
        for first, distance in zip((0, 7), apart, strict=True):
            pull = distance * weight
            pulls[first + i] += (j + 1) * pull
            pulls[first + j] -= (i + 1) * pull
    return [*states[14:], *pulls]


def rober(m, y, p):
    slow = 0.04 * y[0] - 1e4 * y[1] * y[2]
    fast = 3e7 * y[1] * y[1]
    return [-slow, slow - fast, fast]


def hires(m, y, p):
    binding = 280 * y[5] * y[7]
    return [
        -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007,
        1.71 * y[0] - 8.75 * y[1],
        -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4],
        8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3],
        -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
        0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5] + 0.69 * y[6] - binding,
        binding - 1.81 * y[6],
        1.81 * y[6] - binding,
    ]


# Verwer's model of air pollution: each reaction's constant, reactants and products, from 1.
REACTIONS = [
    (0.35, [1], [2, 3]), (26.6, [2, 4], [1]), (12300, [5, 2], [1, 6]), (8.6e-4, [7], [5, 5, 8]),
    (8.2e-4, [7], [8]), (15000, [7, 6], [5, 8]), (1.3e-4, [9], [5, 8, 10]), (24000, [9, 6], [11]),
    (16500, [11, 2], [1, 10, 12]), (9000, [11, 1], [13]), (0.022, [13], [1, 11]),
    (12000, [10, 2], [1, 14]), (1.88, [14], [5, 7]), (16300, [1, 6], [15]), (4.8e6, [3], [4]),
    (3.5e-4, [4], [16]), (0.0175, [4], [3]), (1e8, [16], [6, 6]), (4.44e11, [16], [3]),
    (1240, [17, 6], [5, 18]), (2.1, [19], [2]), (5.78, [19], [1, 3]), (0.0474, [1, 4], [19]),
    (1780, [19, 1], [20]), (3.12, [20], [1, 19]),
]  # fmt: skip


def pollution(m, y, p):
    slopes = [0] * len(y)
    for rate, reactants, products in REACTIONS:
        for species in reactants:
            rate = rate * y[species - 1]
        for species in reactants:
            slopes[species - 1] -= rate
        for species in products:
            slopes[species - 1] += rate
    return slopes


STARS = [3, 3, -1, -3, 2, -2, 2, 3, -3, 2, 0, 0, -4, 4]
STARS += [0, 0, 0, 0, 0, 1.75, -1.5, 0, 0, 0, -1.25, 1, 0, 0]
AIR = [0, 0.2, 0, 0.04, 0, 0, 0.1, 0.3, 0.01, 0, 0, 0, 0, 0, 0, 0, 0.007, 0, 0, 0]
PROBLEMS = {
    "lorenz": Problem(lorenz, [1, 1, 1], 5, span=(20, 35)),
    "pid": Problem(pid, [0, 0, 0, 0], 10, span=(1, 10)),
    "saturated": Problem(saturated, [0, 0, 0, 0], 10, span=(1, 10)),
    "ball": Problem(fall, [10, 0], 15, span=(0.85, 0.95)),
    "pendulum": Problem(pendulum, [2.5, 0], 100),
    "arenstorf": Problem(arenstorf, [0.994, 0, 0, -2.00158510637908], 17.0652165601579),
    "pleiades": Problem(pleiades, STARS, 3),
    "rober": Problem(rober, [1, 0, 0], 1e5),
    "hires": Problem(hires, [1, 0, 0, 0, 0, 0, 0, 0.0057], 321.8122),
    "pollution": Problem(pollution, AIR, 60),
}


def line_start(points):
    """The Brusselator on a line: a row for each point, with its u and v."""
    x = np.arange(1, points + 1) / (points + 1)
    return np.stack([1 + np.sin(2 * np.pi * x), np.full(points, 3.0)], axis=-1)


def square_start():
    x, y = np.meshgrid(*[np.arange(SIDE) / SIDE] * 2, indexing="ij")
    return np.stack([22 * y * (1 - y) ** 1.5, 27 * x * (1 - x) ** 1.5], axis=-1)


def bounces(restitution, count):
    """When each flight of a ball dropped from 10 m starts, and how fast. The first is half over."""
    speeds = np.sqrt(2 * GRAVITY * np.longdouble(10)) * restitution ** np.arange(count + 2)
    return np.cumsum([-speeds[0], *2 * speeds[:-1]]) / GRAVITY, speeds


def height(times, starts, speeds):
    flight = np.searchsorted(starts, times, "right") - 1
    since = times - starts[flight]
    return (speeds[flight] * since - GRAVITY / 2 * since**2).astype(float)


def lag(times, start, edges, levels, tau):
    """x' = (level - x) / tau, where the level takes its two values in turn at the edges."""
    levels = np.resize(levels, len(edges))
    at_edges = [start]
    for level, span in zip(levels, np.diff(edges), strict=False):
        at_edges.append(level + (at_edges[-1] - level) * np.exp(-span / tau))
    k = np.searchsorted(edges, times, "right") - 1
    return levels[k] + (np.array(at_edges)[k] - levels[k]) * np.exp((edges[k] - times) / tau)


def exact_bounces(count):
    """This and the next two give 101 times that span `count` events, and the closed form there."""
    starts, speeds = bounces(np.longdouble(0.9999), count)
    times = np.linspace(0, np.ceil(float(starts[count])), 101)
    return times, height(times, starts, speeds)


def exact_thermostat(count):
    edges = np.append(0, 10 * np.log(10 / 9) + 10 * np.log(11 / 9) * np.arange(count + 2))
    times = np.linspace(0, np.ceil(edges[count]), 101)
    return times, lag(times, 20.0, edges, [30.0, 10.0], 10)


def exact_pwm(count):
    k = np.arange(count + 2)
    edges = np.zeros(len(k))
    for _ in range(30):  # the carrier is so much the faster that this converges at once
        edges = (
            np.pi * (k + 0.5) - (-1) ** k * np.arcsin(0.8 * np.sin(REFERENCE * edges))
        ) / CARRIER
    times = np.linspace(0, count * np.pi / CARRIER, 101)
    return times, lag(times, 0.0, np.append(0, edges), [0.0, 1.0], 0.01)
