"""The settings of blocks and groups in a file.

A block's settings are the fields of its dataclass. Their types say whether it can be saved and what
a file may give for each, so a new class in `cbd.blocks` needs no line here.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache
from inspect import isclass, signature
from math import isfinite
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from cbd import blocks
from cbd.blocks import Array, Block
from cbd.build.diagram import Diagram

BASE_CLASSES = (
    Block,
    blocks.Clock,
    blocks.Elementwise,
    blocks.Given,
    blocks.Source,
    blocks.State,
    blocks.Verdict,
)
NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no such numbers
FEW_PORTS = 100  # a block may have this many ports without listing its inputs


def block_class(kind: str) -> Any:
    """The primitive's class. It is None for an unknown name, and for a block that holds code."""
    found = vars(blocks).get(kind)
    is_primitive = isclass(found) and issubclass(found, Block) and found not in BASE_CLASSES
    return found if is_primitive and is_made_of_data(found) else None


@cache
def is_made_of_data(cls: Any) -> bool:
    """Whether a file can give every argument of the class, except those that default to None."""
    types = setting_types(cls)
    return all(name in types or x.default is None for name, x in signature(cls).parameters.items())


@cache
def setting_types(cls: Any) -> dict[str, Any]:
    """The type of each field that a file can hold."""
    if not dataclasses.is_dataclass(cls):
        return {}
    hints = get_type_hints(cls)
    types = {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}
    # A block cannot import Diagram, so that is what Any stands for.
    types = {name: Diagram if hint is Any else hint for name, hint in types.items()}
    return {name: x for name, x in types.items() if x in (Array, Diagram) or is_plain(x)}


def is_plain(hint: Any) -> bool:
    """Whether JSON has values of this type."""
    if get_origin(hint) in (Union, UnionType, tuple):
        return all(is_plain(part) for part in get_args(hint) if part is not ...)
    return get_origin(hint) is Literal or hint in (bool, int, float, str, NoneType)


def as_plain(value: Any) -> Any:
    """A setting, without NumPy's types."""
    if isinstance(value, tuple | list):
        return [as_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def checked(name: str, value: Any, hint: Any) -> Any:
    """A file's value for a setting, if it is of the type `hint`. A list becomes a tuple.

    Settings end up in generated code, so each must be exactly what its block expects.
    """
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    if any(fits(value, option) for option in options):
        return value
    items = value if type(value) is list else [value]
    for option in options:
        if get_origin(option) is tuple and fits_tuple(items, get_args(option)):
            return tuple(items)
    raise ValueError(f"{name} cannot be {value!r:.40}")


def fits(value: Any, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return any(type(value) is type(x) and value == x for x in get_args(hint))
    if hint is int:
        return type(value) is int and abs(value) < 2**31
    if hint is float:
        return type(value) in (int, float) and isfinite(value)
    return type(value) is hint


def fits_tuple(items: list[Any], hints: tuple[Any, ...]) -> bool:
    if hints[-1] is ...:
        hints = hints[:1] * len(items)
    return len(items) == len(hints) and all(map(fits, items, hints))


def constructed(cls: type[Block], settings: Mapping[str, Any], inputs: int) -> Block:
    """Make a block whose entry in the file lists this many `inputs`.

    Some settings give the number of ports, as in Product(2) and Adder("+-"), and a billion ports
    would fill the memory. So a trial block is made first, with each large setting cut down. If
    even that has too many ports, the file is refused.
    """
    most = max(inputs, FEW_PORTS)
    trial = dict(settings)
    for name, value in settings.items():
        if type(value) is int:
            trial[name] = min(value, most + 1)
        elif type(value) is str:
            trial[name] = value[: most + 1]
    block = cls(**trial)
    if len(block.ports) > most:
        raise ValueError(f"its settings do not fit the {inputs} inputs that are listed")
    was_cut = any(trial[name] is not value for name, value in settings.items())
    return cls(**settings) if was_cut else block


def group_setting_to_record(value: Any) -> Any:
    """A truth value, a number or a tuple of numbers, as JSON can hold it with no digit lost."""
    if isinstance(value, tuple):
        return [group_setting_to_record(item) for item in value]
    return as_plain(value) if isfinite(value) else str(float(value))


def group_setting_from_record(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(number_from_record, value))
    return value if type(value) is bool else number_from_record(value)


def number_from_record(value: Any) -> float:
    if value in NOT_FINITE:
        return float(value)
    if type(value) not in (int, float) or not isfinite(value):
        raise ValueError(f"a setting is a number or a list of numbers, not {value!r:.40}")
    number: float = value
    return number
