"""Newton's method for an algebraic loop z = F(z), as blocks.

It is damped: a step that does not lower the residual is halved. Whether it has converged is judged
beside z and the terms of F, and so alike in any units.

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

TOLERANCE = 1e-10  # of the last step, beside the unknown; the result is far closer still
STALLED = 1e-7  # the same, if it can get no further, as at a double root
ROUNDING = 1e-15  # a residual this small beside its terms is as good as 0
OPAQUE_ROUNDING = 1e-14  # absolute, since a Function's terms cannot be seen
LEAST_SHARE = 1e-12
ROUNDS = 1000  # an exponent comes down by 1 a round, from 709 at most
ATTEMPTS = 200
OVERFLOW = log(float_info.max)


class System(Protocol):
    """z = F(z), where F is a cone of blocks and z is one signal."""

    cone: Cone
    size: int
    scalar: bool
    identity: Signal

    def join(self, pieces: Pieces) -> Signal: ...
    def part(self, z: Signal) -> Pieces: ...
    def divided(self, right: Signal, matrix: Signal) -> Signal: ...
    def is_regular(self, slope: Signal) -> Signal: ...


class Evaluation(NamedTuple):
    image: Pieces
    blocks: list[Node]  # those that compute it, in order
    exponents: list[Signal]


class Attempt(NamedTuple):
    root: Signal
    solved: Signal
    exponent: Signal  # the highest there


def find_root(system: System, start: Signal) -> tuple[Signal, Signal]:
    """The root, and whether it was found."""
    if system.scalar and not exponentials(system.cone):
        attempt = newton(system, start, start.diagram.constant(inf))
        return attempt.root, attempt.solved

    # The first attempt has no ceiling. As a rule it is the only one.
    body = Body(start.diagram, "attempts")
    z = body.delay("z", start)
    ceiling = body.delay("ceiling", inf)
    attempt = newton(system, z, ceiling)
    z.next = where(attempt.solved, attempt.root, z)
    # An exponential reaches the value of its tangent at ceiling + log(1 + excess).
    excess = f.maximum(attempt.exponent - ceiling, 0)
    ceiling.next = where(ceiling == inf, 0, ceiling + f.log1p(excess) + 1)
    solved = attempt.solved & (excess == 0)
    failed = ~attempt.solved & (ceiling < inf)
    root, solved = body.repeat(ATTEMPTS, solved | failed, [attempt.root, solved])
    return root, solved


def newton(system: System, start: Signal, ceiling: Signal) -> Attempt:
    """Each round tries a share of the step from z, the best point so far."""
    body = Body(start.diagram, "Newton")
    z = body.delay("z", start)
    step = body.delay("step", -where(start, abs(start), 1))  # only if F is undefined at the start
    share = body.delay("share", 0)
    least = body.delay("least residual", inf)
    scale = body.delay("scale", z.filled(1))
    slope = body.delay("slope", system.identity)
    rounded = body.delay("within rounding", 0)
    is_first_attempt = ceiling == inf

    trial = z - share * step
    evaluation = evaluate(system.cone, system.part(trial), ceiling)
    residual = trial - system.join(evaluation.image)
    terms = abs(residual) + system.join(term_sizes(evaluation.image, evaluation.blocks))
    new_scale = scale if system.scalar else where(is_first_attempt, scale, terms)
    new_slope = slope_at(system, trial, ceiling)
    # Where the slope leaves no step to take, this one is to F(z).
    new_step = finite_or(system.divided(residual, system.identity - new_slope), residual)

    better = norm(residual, scale) < least
    z.next = where(better, trial, z)
    step.next = where(better, new_step, step)
    share.next = where(better, 1, where(least < inf, share / 2, next_probe(share)))
    least.next = where(better, norm(residual, new_scale), least)
    scale.next = where(better, new_scale, scale)
    slope.next = where(better, new_slope, slope)
    rounded.next = where(better, within(residual, ROUNDING * finite_or(terms, 0)), rounded)

    defined = least.next < inf
    exponent = largest([body.constant(-inf), *evaluation.exponents])
    arrived = within(step.next, TOLERANCE * abs(z.next))
    stalled = (share.next < LEAST_SHARE) | (rounded & ~better)
    overflowed = is_first_attempt & (exponent > OVERFLOW)
    done = where(defined, arrived | stalled, overflowed)

    slack = OPAQUE_ROUNDING if is_opaque(system.cone) else 0
    close = defined & within(step.next, STALLED * abs(z.next) + slack)
    root = where(close, z.next - step.next, z.next)
    guessed = (share == 0) & (least.next == 0)
    results = [root, close | rounded.next, guessed, slope.next, exponent]
    root, converged, guessed, last_slope, exponent = body.repeat(ROUNDS, done, results)
    # Where F(z) only nears z, the residual vanishes by rounding, and the slope gives it away.
    return Attempt(root, converged & (guessed | system.is_regular(last_slope)), exponent)


def next_probe(share: Signal) -> Signal:
    """While F is undefined, as 1 / z is at 0, both sides are tried at every scale.

    The shares are 0, 1, -1, 1/2, -1/2, 2, -2, 1/4, -1/4, 4 and so on.
    """
    next_distance = where(share <= -1, -0.5, -1) / share
    return where(share == 0, 1, where(share > 0, -share, next_distance))


def norm(residual: Signal, scale: Signal) -> Signal:
    """The largest element beside its scale, or inf if any is undefined."""
    return finite_or(largest([abs(residual) / where(scale, scale, inf)]), inf)


def within(x: Signal, bound: Signal) -> Signal:
    return finite_or(largest([abs(x) - bound]), inf) <= 0


def slope_at(system: System, z: Signal, ceiling: Signal) -> Signal:
    function = partial(image, system.cone, ceiling)
    slope = jacobian(function, system.part(z), system.size, is_opaque(system.cone))
    return finite_or(slope, 0)  # an infinite one would give a step of 0


def image(cone: Cone, ceiling: Signal, values: Pieces) -> Pieces:
    return evaluate(cone, values, ceiling).image


def evaluate(cone: Cone, values: Pieces, ceiling: Signal) -> Evaluation:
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
    return Evaluation(results, blocks, exponents)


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
