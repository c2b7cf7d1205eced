"""The models that a Python file defines, for the commands that take such a file."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import signature
from typing import Any

from cbd.build.diagram import Diagram
from cbd.core.errors import DataError, choices
from cbd.pycbd.model import CBD


def choose_model(
    variables: Mapping[str, Any], file: str, name: str | None, preferred: str | None
) -> Diagram | None:
    """The model or class called `preferred` or `name`, or else the only outermost one."""
    made = {key: x for key, x in variables.items() if isinstance(x, CBD)}
    classes = classes_in(variables)
    known = [*made, *classes]
    if not known:
        return None
    wanted = preferred if preferred in known else name
    picked = [wanted] if wanted else outermost_models(variables)
    if len(picked) != 1 or picked[0] not in known:
        raise DataError(f"say which model of {file} with --diagram.{choices(name or '', known)}")

    model = made.get(picked[0]) or example_of(classes[picked[0]])
    d = model.diagram()
    if type(model) is not CBD:
        d.name = model.getBlockType()  # as in a drawing
    return d


def outermost_models(variables: Mapping[str, Any]) -> list[str]:
    """The models that the file made itself or, if there are none, the classes that none uses."""
    if made := [key for key, x in variables.items() if isinstance(x, CBD) and not x._parent]:
        return made
    classes = classes_in(variables)
    used = set()
    for kind in classes.values():
        with suppress(Exception):  # which shows if this class is the one that is chosen
            used |= set(map(type, example_of(kind).getBlocks()))
    return [key for key, kind in classes.items() if kind not in used]


def classes_in(variables: Mapping[str, Any]) -> dict[str, type[CBD]]:
    kinds = {key: x for key, x in variables.items() if isinstance(x, type) and x is not CBD}
    return {key: kind for key, kind in kinds.items() if issubclass(kind, CBD)}


def example_of(kind: Callable[..., CBD]) -> CBD:
    """A class takes its block's name first, unless that has a default."""
    parameters = list(signature(kind).parameters.values())
    needs_name = parameters and parameters[0].default is parameters[0].empty
    arguments = [kind.__name__] if needs_name else []
    try:
        signature(kind).bind(*arguments)
    except TypeError as error:
        remedy = "Give it a default, or make the model in the file."
        raise DataError(f"{kind.__name__} is {error}.", remedy=remedy) from None
    return kind(*arguments)
