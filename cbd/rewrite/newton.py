"""Newton's method for an algebraic loop z = F(z), as blocks.

In plain Python, the blocks do this:

    until the step is negligible:
        trial = z - damping * step
        if |trial - F(trial)| is the least so far:
            z = trial
            step = (z - F(z)) / (1 - F'(z))
            damping = 1
        else:
            damping = damping / 2

Convergence is judged relative to z and to the terms of F, and so alike in any units.

If that fails it starts again, with two more measures:

- Each equation of a system counts in proportion to its terms, so that none hides the others.
- Each exponential goes on along its tangent above a ceiling, which rises until the root lies below
  it. A diode's would otherwise overflow.
"""

from functools import partial
from math import inf, log
from sys import float_info
from typing import NamedTuple, Protocol

from cbd.blocks import Math, Wire
from cbd.blocks.maths import FUNCTIONS
from cbd.build import functions as f
from cbd.build.functions import where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, apply, diagram_of
from cbd.core.node import Node
from cbd.rewrite.body import Body
from cbd.rewrite.cones import Cone
from cbd.rewrite.jacobian import is_opaque, jacobian
from cbd.rewrite.pieces import Pieces, largest
from cbd.rewrite.rounding import term_sizes

TOLERANCE = 1e-10  # for the last step, relative to z; the result is far closer still
STALLED = 1e-7  # the same, if it can get no further, as at a double root
RESIDUAL_ROUNDING = 1e-15  # a residual this small relative to its terms is as good as 0
OPAQUE_ROUNDING = 1e-14  # absolute, since a Function's terms cannot be seen
LEAST_DAMPING = 1e-12
ROUNDS = 1000  # an exponent comes down by 1 a round, from 709 at most
ATTEMPTS = 200
OVERFLOW = log(float_info.max)


class Problem(Protocol):
    """z = F(z), where F is a cone of blocks and z is one signal."""

    cone: Cone
    size: int
    scalar: bool
    identity: Signal

    def join(self, pieces: Pieces) -> Signal: ...
    def part(self, z: Signal) -> Pieces: ...
    def divided(self, right: Signal, matrix: Signal) -> Signal: ...
    def is_regular(self, slope: Signal) -> Signal: ...


class Image(NamedTuple):
    """F at one point."""

    value: Pieces
    blocks: list[Node]  # those that compute it, in order
    exponents: list[Signal]


class Root(NamedTuple):
    z: Signal
    solved: Signal
    exponent: Signal  # the highest in F, at z


def find_root(problem: Problem, start: Signal) -> tuple[Signal, Signal]:
    """The root, and whether it was found."""
    if problem.scalar and not exponentials(problem.cone):
        attempt = newton(problem, start, start.diagram.constant(inf))
        return attempt.z, attempt.solved

    # The first attempt has no ceiling. As a rule it is the only one.
    body = Body(start.diagram, "attempts")
    z = body.delay("z", start)
    ceiling = body.delay("ceiling", inf)
    attempt = newton(problem, z, ceiling)
    z.next = where(attempt.solved, attempt.z, z)
    # An exponential reaches the value of its tangent at ceiling + log(1 + excess).
    excess = f.maximum(attempt.exponent - ceiling, 0)
    ceiling.next = where(ceiling == inf, 0, ceiling + f.log1p(excess) + 1)
    solved = attempt.solved & (excess == 0)
    failed = ~attempt.solved & (ceiling < inf)
    root, solved = body.repeat(ATTEMPTS, solved | failed, [attempt.z, solved])
    return root, solved


def newton(problem: Problem, start: Signal, ceiling: Signal) -> Root:
    """One attempt, as a Loop. Its Delays hold the best point so far, and what is known there."""
    body = Body(start.diagram, "Newton")
    z = body.delay("z", start)
    step = body.delay("step", -where(start, abs(start), 1))  # only if F is undefined at the start
    damping = body.delay("damping", 0)
    least = body.delay("least residual", inf)
    scale = body.delay("scale", z.filled(1))
    slope = body.delay("slope", problem.identity)
    rounded = body.delay("within rounding", 0)
    is_first_attempt = ceiling == inf

    trial = z - damping * step
    image = evaluate(problem.cone, problem.part(trial), ceiling)
    residual = trial - problem.join(image.value)
    terms = abs(residual) + problem.join(term_sizes(image.value, image.blocks))
    new_scale = scale if problem.scalar else where(is_first_attempt, scale, terms)
    new_slope = slope_at(problem, trial, ceiling)
    # Where the slope leaves no step to take, this one is to F(z).
    new_step = finite_or(problem.divided(residual, problem.identity - new_slope), residual)

    better = norm(residual, scale) < least
    z.next = where(better, trial, z)
    step.next = where(better, new_step, step)
    damping.next = where(better, 1, where(least < inf, damping / 2, next_probe(damping)))
    least.next = where(better, norm(residual, new_scale), least)
    scale.next = where(better, new_scale, scale)
    slope.next = where(better, new_slope, slope)
    rounded.next = where(better, within(residual, RESIDUAL_ROUNDING * finite_or(terms, 0)), rounded)

    defined = least.next < inf  # F has been finite somewhere
    exponent = largest([body.constant(-inf), *image.exponents])
    arrived = within(step.next, TOLERANCE * abs(z.next))
    stalled = (damping.next < LEAST_DAMPING) | (rounded & ~better)
    overflowed = is_first_attempt & (exponent > OVERFLOW)
    done = where(defined, arrived | stalled, overflowed)

    slack = OPAQUE_ROUNDING if is_opaque(problem.cone) else 0
    close = defined & within(step.next, STALLED * abs(z.next) + slack)
    root = where(close, z.next - step.next, z.next)
    guessed = (damping == 0) & (least.next == 0)  # the start was exactly right
    results = [root, close | rounded.next, guessed, slope.next, exponent]
    root, converged, guessed, last_slope, exponent = body.repeat(ROUNDS, done, results)
    # z = z + exp(-z) has no root, yet for a large z its residual rounds to 0. Its slope shows that.
    return Root(root, converged & (guessed | problem.is_regular(last_slope)), exponent)


def next_probe(damping: Signal) -> Signal:
    """While F is undefined, as 1 / z is at 0, both sides are tried at every scale.

    The factors are 0, 1, -1, 1/2, -1/2, 2, -2, 1/4, -1/4, 4 and so on.
    """
    next_distance = where(damping <= -1, -0.5, -1) / damping
    return where(damping == 0, 1, where(damping > 0, -damping, next_distance))


def norm(residual: Signal, scale: Signal) -> Signal:
    """The largest element over its scale, or inf if any is undefined."""
    return finite_or(largest([abs(residual) / where(scale, scale, inf)]), inf)


def within(x: Signal, bound: Signal) -> Signal:
    return finite_or(largest([abs(x) - bound]), inf) <= 0


def slope_at(problem: Problem, z: Signal, ceiling: Signal) -> Signal:
    function = partial(value_at, problem.cone, ceiling)
    slope = jacobian(function, problem.part(z), problem.size, is_opaque(problem.cone))
    return finite_or(slope, 0)  # an infinite one would give a step of 0


def value_at(cone: Cone, ceiling: Signal, values: Pieces) -> Pieces:
    return evaluate(cone, values, ceiling).value


def evaluate(cone: Cone, values: Pieces, ceiling: Signal) -> Image:
    """F at `values`, with its exponentials kept to the ceiling."""
    d = diagram_of(*values)
    first = d.size
    results = cone(values, "around")
    copies = d.nodes[first:]
    limited = exponentials(cone)
    blocks = []
    exponents = []
    for node in copies:
        if node.original in limited:
            first = d.size
            with d.on_behalf_of(node):
                y, exponent = below_ceiling(Signal(d, node), ceiling)
            d.replace(node, Wire(), [y.node])
            blocks += d.nodes[first:]
            exponents.append(finite_or(exponent, -inf))
        blocks.append(node)
    return Image(results, blocks, exponents)


def exponentials(cone: Cone) -> set[Node]:
    """The originals of the blocks that grow exponentially with z."""
    varying = {*cone.order, *cone.leaves}
    kinds = [Math(name) for name in ("exp", "expm1", "sinh", "cosh", "power")]
    found = [node for node in cone.order if node.block in kinds and node.inputs[-1] in varying]
    return {node.original or node for node in found}


def below_ceiling(y: Signal, ceiling: Signal) -> tuple[Signal, Signal]:
    """An exponential that follows its tangent once its exponent passes the ceiling; and that."""
    d = y.diagram
    block = y.node.block
    assert isinstance(block, Math)
    *base, x = (Signal(d, source) for source in y.node.inputs)
    if base:
        rate = finite_or(f.log(abs(base[0])), 0)
    elif block.function in ("sinh", "cosh"):
        rate = f.hardlimit(x)
    else:
        rate = d.constant(1)
    exponent = rate * x
    above = exponent > ceiling
    point = where(above, ceiling / rate, x)
    value = apply(block, *base, point)
    slope = FUNCTIONS[block.function][-1]
    assert slope is not None
    return where(above, value + slope(value, *base, point) * (x - point), value), exponent
