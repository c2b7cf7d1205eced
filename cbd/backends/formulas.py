"""The native rule of each primitive that works element by element.

A rule prints the code for one element. It gets that element of each input in `x`, and prints with
`n.p`. For example, `n.p.op("/", x[0], x[1])` prints a division, and returns the quotient's Value.
"""

from collections.abc import Sequence
from functools import partial, reduce, singledispatch
from math import inf, nan

from cbd import blocks
from cbd.backends.elementary import VECTOR_FORMS
from cbd.backends.nests import Nests
from cbd.backends.printer import Printer, Value
from cbd.blocks.quiet import QuietCompare, QuietExtreme, QuietSelect


@singledispatch
def formula(block: blocks.Block, n: Nests, x: Sequence[Value]) -> Value:
    """Print one element of the block's output. The block's class picks the rule below."""
    raise NotImplementedError


@formula.register
def adder(block: blocks.Adder, n: Nests, x: Sequence[Value]) -> Value:
    total = x[0] if block.signs[0] == "+" else n.p.op("negate", x[0])
    for sign, term in zip(block.signs[1:], x[1:], strict=True):
        total = n.p.op(sign, total, term)
    return total


@formula.register
def multiply(block: blocks.Product, n: Nests, x: Sequence[Value]) -> Value:
    return reduce(partial(n.p.op, "*"), x)


@formula.register
def divide(block: blocks.Divide, n: Nests, x: Sequence[Value]) -> Value:
    return n.p.op("/", *x)


@formula.register
def function(block: blocks.Math, n: Nests, x: Sequence[Value]) -> Value:
    name = block.function
    if name in VECTOR_FORMS and x[0].lanes > 1 and not n.exact:
        return VECTOR_FORMS[name](n.p, x[0])
    return n.combine(name, *x) if len(x) == 2 else n.p.op(name, *x)


@formula.register
def hard_limit(block: blocks.HardLimit, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    below = p.op("<", x[0], p.number(-block.tolerance))
    above = p.op(">", x[0], p.number(block.tolerance))
    low = p.op("select", below, p.number(-1), p.number(block.at_zero))
    return unless_nan(p, p.op("select", above, p.number(1), low), *x)


@formula.register
def compare(block: blocks.Compare, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    holds = p.op(block.relation, *x)
    return unless_nan(p, p.one_if(holds), *x)


@formula.register
def select(block: blocks.Select, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    condition, then, otherwise = x
    holds = p.op("!=", condition, p.number(0))
    return unless_nan(p, p.op("select", holds, then, otherwise), condition)


@formula.register
def quiet_compare(block: QuietCompare, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    if block.relation == "!=":
        holds = p.op("or", p.op("<", *x), p.op(">", *x))
    else:
        holds = p.op(block.relation, *x)
    return p.one_if(holds)


@formula.register
def quiet_select(block: QuietSelect, n: Nests, x: Sequence[Value]) -> Value:
    condition, then, otherwise = x
    return n.p.op("select", n.p.op("!=", condition, n.p.number(0)), then, otherwise)


@formula.register
def quiet_extreme(block: QuietExtreme, n: Nests, x: Sequence[Value]) -> Value:
    return n.p.op("select", n.p.op(block.relation, *x), *x)


@formula.register
def finite(block: blocks.Finite, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    holds = p.op("<", p.op("absolute", x[0]), p.number(inf))
    return p.one_if(holds)


@formula.register
def verdict(block: blocks.Verdict, n: Nests, x: Sequence[Value]) -> Value:
    p = n.p
    holds = p.op(">", p.op("absolute", x[0]), p.number(0))
    return p.op("select", holds, p.number(1), p.number(nan))


@formula.register
def same(block: blocks.Wire | blocks.Broadcast, n: Nests, x: Sequence[Value]) -> Value:
    return x[0]


def unless_nan(p: Printer, value: Value, *inputs: Value) -> Value:
    """`value`, or NaN if one of the inputs is. There may be one or two of them."""
    return p.op("select", p.op("unordered", inputs[0], inputs[-1]), p.number(nan), value)
