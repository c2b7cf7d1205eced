"""Our own primitives in a drawing, as "cbd.HardLimit", for what the course has no block for."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from cbd import blocks
from cbd.blocks import Array, Block, Shape
from cbd.build.diagram import Diagram
from cbd.build.shapes import require_size
from cbd.core.errors import DataError, choices
from cbd.formats import settings
from cbd.formats.drawio.classes import Part
from cbd.formats.drawio.expressions import parsed

PREFIX = "cbd."


def drawable_class(kind: str) -> Any:
    """The primitive of that name, or None unless a few plain settings make one."""
    cls = settings.block_class(kind)
    if cls is None or cls in (blocks.Input, blocks.Result):
        return None
    is_plain = not {Array, Diagram} & set(settings.setting_types(cls).values())
    return cls if is_plain else None


def ports_of(block: Block) -> list[str]:
    """Its inputs, named as the course would."""
    renamed = {"in": "IN1", "initial": "IC"}
    return [renamed.get(port) or re.sub(r"^in(?=\d)", "IN", port) for port in block.ports]


def settings_of(block: Block) -> dict[str, str]:
    cls: Any = type(block)
    values = {name: getattr(block, name) for name in settings.setting_types(cls)}
    return {name: repr(settings.as_plain(x)) for name, x in values.items() if x is not None}


def block_of(part: Part) -> Block:
    cls = drawable_class(part.kind.removeprefix(PREFIX))
    if cls is None:
        known = [PREFIX + kind for kind in blocks.__all__ if drawable_class(kind)]
        raise DataError(f"there is no such block.{choices(part.kind, known)}")
    if cls is blocks.Noise and not part.name:
        raise DataError("it needs a block_name, from which its numbers are drawn.")
    given = read_settings(part.settings, settings.setting_types(cls))
    try:
        return settings.constructed(cls, given, len(part.inputs))
    except (TypeError, ValueError) as error:
        raise DataError(f"{str(error).rstrip('.')}.") from None


def read_shape(text: str) -> Shape:
    shape: Shape = read_settings({"shape": text}, {"shape": Shape})["shape"]
    require_shape(shape)
    return shape


def require_shape(shape: Shape | None) -> None:
    try:
        if shape:
            require_size(shape)
    except ValueError as error:
        raise DataError(f"{error}.") from None


def read_settings(texts: Mapping[str, str], types: Mapping[str, Any]) -> dict[str, Any]:
    """Read each setting as a plain value of its declared type, since it goes into compiled code."""
    given = {}
    for name, text in texts.items():
        if name not in types:
            raise DataError(f'it has no setting "{name}".{choices(name, types)}')
        try:
            value = settings.as_plain(ast.literal_eval(parsed(text.strip() or "None")))
            given[name] = settings.checked(name, value, types[name])
        except (ArithmeticError, RecursionError, TypeError, ValueError, DataError):
            problem = f'cannot use {name}="{text:.60}": give a plain value of the right kind.'
            raise DataError(problem) from None
    return given
