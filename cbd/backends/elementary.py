"""exp and tanh on SIMD vectors, where the C library would take one lane at a time."""

from math import factorial, log

from cbd.backends.printer import Printer, Value

# log(2) in two parts. The first ends in zero bits, so its product with a small integer is exact.
LOG2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
LOG2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
TERMS = 13  # of Taylor's series; the next is below rounding for |r| <= log(2) / 2


def reduce_range(p: Printer, x: Value, low: float, high: float) -> tuple[Value, Value]:
    """k and e such that exp(x) = 2^k (1 + e), after x is clipped. A NaN stays in e.

    With x = k log(2) + r, the rest r is small, so Taylor's series gives e = exp(r) - 1.
    """
    x = p.op("select", p.op("<", x, p.number(low)), p.number(low), x)
    x = p.op("select", p.op(">", x, p.number(high)), p.number(high), x)
    k = p.op("rint", p.op("*", x, p.number(1 / log(2))))
    r = p.op("fma", k, p.number(-LOG2_LOW), p.op("fma", k, p.number(-LOG2_HIGH), x))
    series = p.number(1 / factorial(TERMS))
    for n in range(TERMS - 1, 0, -1):
        series = p.op("fma", series, r, p.number(1 / factorial(n)))
    return k, p.op("*", series, r)


def exp(p: Printer, x: Value) -> Value:
    k, e = reduce_range(p, x, -746, 710)  # beyond these, the result is 0 or infinity
    half = p.op("rint", p.op("*", k, p.number(0.5)))  # 2^k itself may be out of range
    first = p.op("exp2", half)
    second = p.op("exp2", p.op("-", k, half))
    return p.op("*", p.op("fma", e, first, first), second)


def tanh(p: Printer, x: Value) -> Value:
    """(exp(2 x) - 1) / (exp(2 x) + 1), in a form that stays accurate near 0."""
    k, e = reduce_range(p, p.op("+", x, x), -50, 50)  # beyond these, the result is -1 or 1
    scale = p.op("exp2", k)
    expm1 = p.op("fma", e, scale, p.op("-", scale, p.number(1)))
    return p.op("/", expm1, p.op("+", expm1, p.number(2)))


VECTOR_FORMS = {"exp": exp, "tanh": tanh}
