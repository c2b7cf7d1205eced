"""The pictures that a block or a group may name as its `icon`, and how each shows its settings."""

from collections.abc import Callable, Mapping, Sequence
from math import exp, isfinite, pi, sin, tanh
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cbd.core.block import Block
from cbd.drawing.content.wiring import icon_of
from cbd.drawing.symbols.marks import MINUS, Point, literal, number

Settings: TypeAlias = Mapping[str, Any]
HIGHEST_ORDER = 5  # of a fraction that is written out
POWERS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Icon(NamedTuple):
    """What is drawn in a block's box. With no curve and no caption, it is the block's name."""

    curve: Sequence[Point] = ()
    caption: str = ""
    formula: Callable[[Settings], str] | None = None  # written below, in place of the settings
    fraction: Callable[[Settings], list[str]] | None = None  # written in it, in place of all else
    is_source: bool = False  # it has no main input, so even a lone port needs its name
    outputs: Mapping[str, str] = {}  # what is written at its outputs, in place of out1 and so on


def setting_text(value: Any) -> str:
    return str(value) if isinstance(value, bool) else literal(np.array(value, dtype=float))


def filled_in(template: str, settings: Settings, **stand_ins: str) -> str:
    """A formula with the settings in it, or "" if it has none. A wired one shows its stand-in."""
    given = {name: setting_text(settings[name]) for name in stand_ins if name in settings}
    return template.format(**stand_ins | given) if given else ""


def limits(settings: Settings) -> str:
    return filled_in("{low} … {high}", settings, low="low", high="high")


def remainder(settings: Settings) -> str:
    return filled_in("{a} mod {b}", settings, a="u", b="u")


def ratio(settings: Settings) -> list[str]:
    """A numerator and a denominator, scaled so that the denominator leads with 1."""
    top = coefficients(settings.get("numerator", ()))
    bottom = coefficients(settings.get("denominator", ()))
    if "numerator" not in settings or not 0 < len(bottom) - 1 <= HIGHEST_ORDER:
        return []
    top = [x / bottom[0] for x in top]
    bottom = [x / bottom[0] for x in bottom]
    if not all(map(isfinite, top + bottom)):
        return []
    letter = "z" if settings.get("discrete") else "s"
    return [polynomial(top, letter), polynomial(bottom, letter)]


def coefficients(setting: Any) -> list[float]:
    return [float(x) for x in np.trim_zeros(np.ravel(setting), "f")]


def polynomial(coefficients: Sequence[float], letter: str) -> str:
    """From the coefficients, highest power first."""
    terms = []
    for place, value in enumerate(coefficients):
        power = len(coefficients) - 1 - place
        if value:
            sign = "+" if value > 0 else MINUS
            size = "" if power and abs(value) == 1 else number(abs(value))
            variable = letter if power else ""
            exponent = str(power).translate(POWERS) if power > 1 else ""
            terms.append(f"{sign} {size}{variable}{exponent}")
    return " ".join(terms).removeprefix("+ ") or "0"


PULSES = [(-11, 7), (-11, -7), (-5, -7), (-5, 7), (1, 7), (1, -7), (7, -7), (7, 7), (12, 7)]
ICONS = {
    "hard limit": Icon([(-10, 7), (0, 7), (0, -7), (10, -7)]),
    "sample": Icon([(-11, 4), (-5, 4), (6, -6)]),
    "saturation": Icon([(-11, 7), (-5, 7), (5, -7), (11, -7)], formula=limits),
    "dead_zone": Icon([(-11, 7), (-4, 0), (4, 0), (11, -7)], formula=limits),
    "relay": Icon([(-11, 7), (4, 7), (4, -7), (11, -7), (-4, -7), (-4, 7)]),
    "backlash": Icon([(-11, 7), (-2, 7), (11, -7), (2, -7), (-11, 7)]),
    "lookup": Icon([(-11, 7), (-5, -3), (3, 1), (11, -7)]),
    "sample_and_hold": Icon([(-11, 7), (-4, 7), (-4, 0), (3, 0), (3, -7), (11, -7)]),
    "step": Icon([(-11, 7), (-4, 7), (-4, -7), (11, -7)], is_source=True),
    "ramp": Icon([(-11, 7), (-4, 7), (11, -7)], is_source=True),
    "pulse": Icon(PULSES, is_source=True),
    "sine": Icon([(x, -7 * sin(pi * (x + 11) / 11)) for x in range(-11, 12)], is_source=True),
    "sigmoid": Icon([(x, -7 * tanh(x / 4)) for x in range(-11, 12)]),
    "gaussian": Icon([(x, 7 - 14 * exp(-(x**2) / 24)) for x in range(-11, 12)]),
    "matrix product": Icon(caption="A·B"),
    "relu": Icon([(-11, 7), (0, 7), (11, -7)]),
    "pid": Icon(caption="PID"),
    "integral": Icon(caption="1/s"),
    "motion": Icon(caption="motion", outputs={"out1": "position", "out2": "speed"}),
    "transport_delay": Icon(caption=f"u(t {MINUS} delay)"),
    "derivator": Icon(caption="Δu/Δt"),
    "delay_by": Icon(caption="z⁻ⁿ"),
    "rate_limiter": Icon(caption="rate limiter"),
    "state_space": Icon(caption="state space"),
    "transfer_function": Icon(caption="transfer function", fraction=ratio),
    "mod": Icon(formula=remainder),
}


def icon_named(name: str) -> Icon:
    return ICONS.get(name, Icon())


def signs_of(block: Block) -> str:
    """For a sum, the sign of each port. Any other block has none."""
    if icon_of(block) != "sum":
        return ""
    return getattr(block, "signs", "+" * len(block.ports))


def fraction(icon: Icon, settings: Settings) -> list[str]:
    return icon.fraction(settings) if icon.fraction else []


def formula(icon: Icon, settings: Settings) -> str:
    return icon.formula(settings) if icon.formula else ""
