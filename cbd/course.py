"""The blocks of the modelling course, under its names and with its ports: IN1, IC, OUT1.

>>> d.add("sum", course.block("Adder", numberOfInputs=3))  # doctest: +SKIP
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from cbd import standard
from cbd.blocks import Adder, Age, Delay, Integrator, Math, Product, Sample
from cbd.build import composites
from cbd.build import functions as f
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, apply, at_rest
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices
from cbd.standard import derivator, multiplexer

MOST_INPUTS = 1000


class Kind(NamedTuple):
    """`build(d, *ports, **settings)` gives OUT1. "IN*" is as many ports as `numberOfInputs`."""

    ports: str
    build: Callable[..., Any]
    settings: dict[str, Any] = {}  # noqa: RUF012


# The functions of Python's `math` that a Generic block may name.
GENERIC: dict[str, Callable[[Signal], Any]] = {
    **{name: getattr(f, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh", "sqrt"]},
    **{name: getattr(f, name) for name in ["exp", "expm1", "log", "log1p", "log2", "log10"]},
    **{name: getattr(f, name) for name in ["floor", "ceil", "trunc"]},
    "asin": f.arcsin,
    "acos": f.arccos,
    "atan": f.arctan,
    "fabs": abs,
    "degrees": lambda u: u * (180 / math.pi),
    "radians": lambda u: u * (math.pi / 180),
}


def generic(d: Diagram, u: Signal, block_operator: Any) -> Any:
    if not isinstance(block_operator, str) or block_operator not in GENERIC:
        raise DiagramError(
            f"Generic has no function {block_operator!r}. It has {', '.join(GENERIC)}."
        )
    return GENERIC[block_operator](u)


def repeated(d: Diagram, sequence: Any) -> Signal:
    if isinstance(sequence, Signal):
        raise DiagramError("a sequence is a list of plain numbers, such as [1, 2].")
    return standard.sequence(d, as_array(sequence, "a sequence").ravel())


@composites.block(icon="integral")
def running_sum(u: Signal, initial: Signal, step: Signal) -> Signal:
    """y[0] = initial, y[k + 1] = y[k] + step[k] u[k]"""
    y = u.diagram.delay("y", initial)
    y.next = y + step * u
    return y


@composites.block(icon="derivator")
def difference(u: Signal, initial: Signal, step: Signal) -> Signal:
    """y[0] = initial, y[k] = (u[k] - u[k - 1]) / step[k]"""
    d = u.diagram
    last = d.put(Delay(), u, at_rest(u), name="last")
    return f.where(d.put(Age()) == 0, initial, (u - last) / step).through(Sample())


KINDS = {
    "Constant": Kind("", lambda d, value: d.signal_of(value), {"value": 0}),
    "Time": Kind("", lambda d: d.time),
    "DeltaT": Kind("", lambda d: d.dt),
    "Sequence": Kind("", repeated, {"sequence": [0]}),
    "Adder": Kind("IN*", lambda d, *u: apply(Adder(len(u)), *u)),
    "Product": Kind("IN*", lambda d, *u: apply(Product(len(u)), *u)),
    "Min": Kind("IN*", lambda d, *u: reduce(f.minimum, u)),
    "Max": Kind("IN*", lambda d, *u: reduce(f.maximum, u)),
    "And": Kind("IN*", lambda d, *u: reduce(lambda a, b: f.where(a, b, a), u)),
    "Or": Kind("IN*", lambda d, *u: reduce(lambda a, b: f.where(a, a, b), u)),
    "Multiplexer": Kind("select IN*", lambda d, select, *u: multiplexer(select, *u)),
    "Negator": Kind("IN1", lambda d, u: -u),
    "Inverter": Kind("IN1", lambda d, u: 1 / u),
    "AddOne": Kind("IN1", lambda d, u: u + 1),
    "Abs": Kind("IN1", lambda d, u: abs(u)),
    "Not": Kind("IN1", lambda d, u: ~u),
    "Int": Kind("IN1", lambda d, u: f.trunc(u)),
    "Gain": Kind("IN1", lambda d, u, value: u * value, {"value": 1}),
    "Clamp": Kind("IN1", lambda d, u, min, max: f.clip(u, min, max), {"min": -1, "max": 1}),
    "Generic": Kind("IN1", generic, {"block_operator": None}),
    "Modulo": Kind("IN1 IN2", lambda d, a, b: f.fmod(a, b)),
    "Root": Kind("IN1 IN2", lambda d, a, b: a ** (1 / b)),
    "Power": Kind("IN1 IN2", lambda d, a, b: apply(Math("power"), a, b)),
    "LessThan": Kind("IN1 IN2", lambda d, a, b: a < b),
    "LessThanOrEquals": Kind("IN1 IN2", lambda d, a, b: a <= b),
    "Equals": Kind("IN1 IN2", lambda d, a, b: a == b),
    "Delay": Kind("IN1 IC", lambda d, u, initial: apply(Delay(), u, initial)),
    "Integrator": Kind("IN1 IC", lambda d, u, initial: apply(Integrator(), u, initial)),
    "Derivator": Kind("IN1 IC", lambda d, u, initial: derivator(u, initial)),
}
# The blocks that were different up to 2021.
OLD = {
    "Multiplexer": Kind("select IN1 IN2", lambda d, select, a, b: f.where(select, b, a)),
    "Integrator": Kind("IN1 IC delta_t", lambda d, *u: running_sum(*u)),
    "Derivator": Kind("IN1 IC delta_t", lambda d, *u: difference(*u)),
}


def ports_of(ports: str, count: Any) -> list[str]:
    if isinstance(count, Signal) or count not in range(1, MOST_INPUTS + 1):
        raise DiagramError(f"numberOfInputs is from 1 to {MOST_INPUTS}, not {count!r}.")
    many = " ".join(f"IN{i + 1}" for i in range(int(count)))
    return ports.replace("IN*", many).split()


def block(kind: str, /, numberOfInputs: int = 2, old: bool = False, **settings: Any) -> Diagram:
    """One of the course's blocks, as a diagram to `add` or to call.

    `old` gives it as it was up to 2021. A setting that is a signal becomes a further input.
    """
    kind = kind.removesuffix("Block")
    if kind not in KINDS:
        raise DiagramError(f'the course has no block "{kind}".{choices(kind, KINDS)}')
    ports, build, defaults = OLD[kind] if old and kind in OLD else KINDS[kind]
    d = Diagram(kind)
    d.is_block = True
    inputs = [d.input(port) for port in ports_of(ports, numberOfInputs)]
    for name, value in settings.items():
        if name not in defaults:
            raise DiagramError(f'{kind} has no setting "{name}".{choices(name, defaults)}')
        settings[name] = d.input(name) if isinstance(value, Signal) else value
    d.output("OUT1", build(d, *inputs, **defaults | settings))
    return d
