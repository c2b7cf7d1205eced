"""The blocks of the modelling course, under its names and with its ports: IN1, IC, OUT1.

>>> d.add("sum", course.block("Adder", numberOfInputs=3))  # doctest: +SKIP
"""

import logging
import math
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any, NamedTuple

from cbd import standard
from cbd.blocks import Adder, Age, Delay, Integrator, Math, Product, Sample
from cbd.blocks.ticks import ROUNDING
from cbd.build import composites
from cbd.build import functions as f
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, apply, at_rest
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices
from cbd.standard import derivator, multiplexer

MOST_PORTS = 1000


class Kind(NamedTuple):
    """One kind of block: its inputs, what it computes, and its settings with their defaults.

    In `ports`, "IN*" stands for IN1, IN2, ... up to `numberOfInputs`.
    `build(d, *inputs, **settings)` gives OUT1, or else a dict of all the outputs.
    """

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


def delta_t(d: Diagram, min: Any) -> Signal:
    is_unlimited = not isinstance(min, Signal) and min == 0
    return d.dt if is_unlimited else f.maximum(d.dt, min)


def inverse(d: Diagram, u: Signal, tolerance: Any) -> Signal:
    if tolerance is not None:
        d.check(abs(u) >= tolerance, "it divides by a number closer to 0 than its tolerance.")
    return 1 / u


def root(d: Diagram, u: Signal, degree: Signal, tolerance: Any) -> Signal:
    return u ** inverse(d, degree, tolerance)


def pick(d: Diagram, select: Signal, *inputs: Signal, zero: Any) -> Signal:
    return multiplexer(select if is_true("zero", zero) else select - 1, *inputs)


def split(d: Diagram, u: Signal, numberOfOutputs: Any) -> dict[str, Signal]:
    return dict.fromkeys(numbered("OUT", "numberOfOutputs", numberOfOutputs), u)


def clock(d: Diagram, h: Signal, start_delta: Any, start_time: Any) -> dict[str, Signal]:
    """A block cannot set the step of a run. So this one stops a run that has another step."""
    for step in (h,) if start_delta is None else (h, start_delta):
        is_dt = abs(step - d.dt) <= ROUNDING * d.dt
        d.check(is_dt, "its step is not the run's dt. Give the run that dt, or use DT ports.")
    d.check(d.signal_of(start_time) == 0, "its start_time must be 0, where every run starts.")
    time = d.time
    return {"time": time, "rel_time": time, "delta_t": d.dt}


def log(d: Diagram, u: Signal, string: Any, lev: Any, logger: Any) -> dict[str, Signal]:
    """From the level of an error up, stop the run. `lev` is a number, or a name like "ERROR"."""
    level = logging.WARNING if lev is None else lev
    if isinstance(level, str):
        level = logging.getLevelNamesMapping().get(level)
    if not isinstance(level, int | float):
        raise DiagramError(f"lev is a level such as logging.ERROR, not {lev!r}.")
    if level >= logging.ERROR:
        d.check(u == 0, str(string or "its input is not 0."))
    return {}


def scope(d: Diagram, u: Signal, k: Any) -> Signal:
    """What it shows: its input at every kth step, held until the next."""
    if isinstance(k, Signal):
        d.check((k >= 1) & (k == f.floor(k)), "k must be a whole number of steps above 0.")
    elif not (isinstance(k, int | float) and k >= 1 and k % 1 == 0):
        raise DiagramError(f"k is a whole number of steps above 0, not {k!r}.")
    elif k == 1:
        return u
    held = d.delay("held", initial=at_rest(u))
    shown = f.where(f.fmod(d.put(Age()), k) == 0, u, held).through(Sample())
    held.next = shown
    return shown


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
    "DeltaT": Kind("", delta_t, {"min": 0}),
    "Clock": Kind("h", clock, {"start_delta": None, "start_time": 0}),
    "Sequence": Kind("", repeated, {"sequence": [0]}),
    "Adder": Kind("IN*", lambda d, *u: apply(Adder(len(u)), *u)),
    "Product": Kind("IN*", lambda d, *u: apply(Product(len(u)), *u)),
    "Min": Kind("IN*", lambda d, *u: reduce(f.minimum, u)),
    "Max": Kind("IN*", lambda d, *u: reduce(f.maximum, u)),
    "And": Kind("IN*", lambda d, *u: reduce(lambda a, b: f.where(a, b, a), u)),
    "Or": Kind("IN*", lambda d, *u: reduce(lambda a, b: f.where(a, a, b), u)),
    "Multiplexer": Kind("select IN*", pick, {"zero": True}),
    "Split": Kind("IN1", split, {"numberOfOutputs": 2}),
    "Negator": Kind("IN1", lambda d, u: -u),
    "Inverter": Kind("IN1", inverse, {"tolerance": None}),
    "AddOne": Kind("IN1", lambda d, u: u + 1),
    "Abs": Kind("IN1", lambda d, u: abs(u)),
    "Not": Kind("IN1", lambda d, u: ~u),
    "Int": Kind("IN1", lambda d, u: f.trunc(u)),
    "Gain": Kind("IN1", lambda d, u, value: u * value, {"value": 1}),
    "Clamp": Kind("IN1", lambda d, u, min, max: f.clip(u, min, max), {"min": -1, "max": 1}),
    "Generic": Kind("IN1", generic, {"block_operator": None}),
    "Modulo": Kind("IN1 IN2", lambda d, a, b: f.fmod(a, b)),
    "Root": Kind("IN1 IN2", root, {"tolerance": None}),
    "Power": Kind("IN1 IN2", lambda d, a, b: apply(Math("power"), a, b)),
    "LessThan": Kind("IN1 IN2", lambda d, a, b: a < b),
    "LessThanOrEquals": Kind("IN1 IN2", lambda d, a, b: a <= b),
    "Equals": Kind("IN1 IN2", lambda d, a, b: a == b),
    "Delay": Kind("IN1 IC", lambda d, u, initial: apply(Delay(), u, initial)),
    "Integrator": Kind("IN1 IC", lambda d, u, initial: apply(Integrator(), u, initial)),
    "Derivator": Kind("IN1 IC", lambda d, u, initial: derivator(u, initial)),
    "Logging": Kind("IN1", log, {"string": None, "lev": None, "logger": None}),
    "Scope": Kind("IN1", scope, {"k": 1}),
}
# What a block becomes if it has a port that it need not have.
VARIANTS = {
    ("Time", "relative"): Kind("", lambda d: dict.fromkeys(["OUT1", "relative"], d.time)),
    ("Integrator", "DT"): Kind("IN1 IC DT", lambda d, *u: running_sum(*u)),
    ("Derivator", "DT"): Kind("IN1 IC DT", lambda d, *u: difference(*u)),
}
# With use_const=False, a Clamp takes its limits from ports.
WIRED_CLAMP = Kind("IN1 IN2 IN3", lambda d, *u, min, max: f.clip(*u), KINDS["Clamp"].settings)
# The blocks that were different up to 2021.
OLD = {
    "Multiplexer": Kind("select IN1 IN2", lambda d, select, a, b: f.where(select, b, a)),
    "Integrator": Kind("IN1 IC delta_t", lambda d, *u: running_sum(*u)),
    "Derivator": Kind("IN1 IC delta_t", lambda d, *u: difference(*u)),
}


def numbered(stem: str, setting: str, count: Any) -> list[str]:
    if isinstance(count, Signal) or count not in range(1, MOST_PORTS + 1):
        raise DiagramError(f"{setting} is from 1 to {MOST_PORTS}, not {count!r}.")
    return [f"{stem}{i + 1}" for i in range(int(count))]


def is_true(setting: str, value: Any) -> bool:
    if isinstance(value, Signal) or value not in (False, True):
        raise DiagramError(f"{setting} is True or False, not {value!r}.")
    return bool(value)


def variant(kind: str, old: bool, ports: Collection[str]) -> Kind:
    """The version of a block that has these optional ports, or that is from up to 2021."""
    if kind not in KINDS:
        raise DiagramError(f'the course has no block "{kind}".{choices(kind, KINDS)}')
    optional = [port for owner, port in VARIANTS if owner == kind]
    for port in ports:
        if port not in optional:
            raise DiagramError(f'{kind} cannot be given a port "{port}".{choices(port, optional)}')
    if ports:
        return VARIANTS[kind, optional[0]]  # no block has more than one
    return OLD[kind] if old and kind in OLD else KINDS[kind]


def block(
    kind: str,
    /,
    numberOfInputs: int = 2,
    old: bool = False,
    ports: Collection[str] = (),
    **settings: Any,
) -> Diagram:
    """One of the course's blocks, as a diagram to `add` or to call.

    Parameters
    ----------
    kind
        Its name, such as "Adder" or "AdderBlock".
    numberOfInputs
        For the blocks that take any number.
    old
        Whether to give it as it was up to 2021.
    ports
        Those that it has only on request: "DT" of Integrator and Derivator, "relative" of Time.
    **settings
        As the course names them. One that is a signal becomes a further input.
    """
    kind = kind.removesuffix("Block")
    names, build, defaults = variant(kind, old, [ports] if isinstance(ports, str) else ports)
    if kind == "Clamp" and not is_true("use_const", settings.pop("use_const", True)):
        names, build, defaults = WIRED_CLAMP
    d = Diagram(kind)
    d.is_block = True
    many = " ".join(numbered("IN", "numberOfInputs", numberOfInputs))
    inputs = [d.input(port) for port in names.replace("IN*", many).split()]
    for name, value in settings.items():
        if name not in defaults:
            raise DiagramError(f'{kind} has no setting "{name}".{choices(name, defaults)}')
        if value is None and defaults[name] is not None:
            raise DiagramError(f'its setting "{name}" is blank.')
        settings[name] = d.input(name) if isinstance(value, Signal) else value
    result = build(d, *inputs, **defaults | settings)
    outputs = result if isinstance(result, dict) else {"OUT1": result}
    for port, signal in outputs.items():
        d.output(port, signal)
    return d
