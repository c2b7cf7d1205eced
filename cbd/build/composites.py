"""Blocks that users define: from other blocks, from Python, or by repeating a diagram."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from inspect import BoundArguments, Parameter, Signature, signature
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from cbd import blocks
from cbd.blocks.shapes import as_shape
from cbd.blocks.stateful import refuse_stateful
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, Value, apply, diagram_of
from cbd.core.block import as_array
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Group, Node

P = ParamSpec("P")
R = TypeVar("R")
LONGEST_SETTING = 64  # a longer list of numbers is data, and no picture shows it


@overload
def block(build: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def block(
    *, gradient: Callable[..., Any] | None = None, icon: str = "", settings: Sequence[str] = ()
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def block(
    build: Any = None,
    /,
    *,
    gradient: Callable[..., Any] | None = None,
    icon: str = "",
    settings: Sequence[str] = (),
) -> Any:
    """Make a function of signals a block: each call puts what it builds into a box of its own.

    Parameters
    ----------
    build
        It returns a signal, or a tuple, list or dict of them.
    gradient
        `gradient(g, y, *inputs)` gives the gradient at each signal input, where the composed one
        would be slow or overflow.
    icon
        The standard block whose symbol it has in drawings, such as "saturation".
    settings
        The parameters that its picture shows even if they are defaults, or lists of numbers.
        Any other is shown only if it is given as a single number.
    """
    if build is None:
        return partial(block, gradient=gradient, icon=icon, settings=settings)
    parameters = signature(build)
    for name in settings:
        if name not in parameters.parameters:
            known = choices(name, parameters.parameters)
            raise DiagramError(f'{build.__name__} has no parameter "{name}".{known}')
    traits = {"is_block": True, "gradient": gradient, "icon": icon}

    @wraps(build)
    def place(*inputs: Any, **named: Any) -> Any:
        arguments = [*inputs, *named.values()]
        if takes_diagram(parameters) and not any(isinstance(x, Diagram) for x in arguments):
            raise DiagramError(f"give the diagram first, as in {build.__name__}(d, ...).")
        d = diagram_of(*arguments)
        with d.instance(build.__name__, **traits) as group:
            return fill(group, build, parameters.bind(*inputs, **named), settings)

    def add_to(d: Diagram, name: str, inputs: Sequence[Any], named: Mapping[str, Any]) -> Any:
        """What `Diagram.add` calls. Each missing argument becomes a port to connect later."""
        first = [d] if takes_diagram(parameters) else []
        call = parameters.bind_partial(*first, *inputs, **named)
        with d.inside(d.new_group(name, d.scope, build.__name__, **traits)) as group:
            for port, parameter in parameters.parameters.items():
                variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                required = parameter.default is parameter.empty and not variadic
                if required and port not in call.arguments:
                    call.arguments[port] = d.put(blocks.Wire())
            return fill(group, build, call, settings)

    place.add_to = add_to  # type: ignore[attr-defined]
    return place


def takes_diagram(parameters: Signature) -> bool:
    """Whether the first parameter is annotated as a Diagram, as that of `cbd.step(d, at=1)` is."""
    annotations = [parameter.annotation for parameter in parameters.parameters.values()]
    return bool(annotations) and annotations[0] in (Diagram, "Diagram", "cbd.Diagram")


def fill(
    group: Group, build: Callable[..., Any], call: BoundArguments, declared: Sequence[str]
) -> Any:
    """Build a block's inside, and declare its ports and settings."""
    group.inputs = {}
    for name, value in call.arguments.items():
        if call.signature.parameters[name].kind is not Parameter.VAR_POSITIONAL:
            group.inputs |= signals_in(name, value)
    result = build(*call.args, **call.kwargs)
    if isinstance(result, tuple | list):
        outputs = {f"out{i}": x for i, x in enumerate(result, 1)}
    else:
        outputs = result if isinstance(result, dict) else {"out": result}
    group.outputs = {str(port): x.node for port, x in outputs.items() if isinstance(x, Signal)}
    group.settings = settings_of(call, declared) | group.settings  # `build` may declare some
    return result


def signals_in(name: str, value: Any) -> dict[str, Node]:
    """An argument's signals by port: "gain" for a lone one, and "A[0][1]" for one in lists."""
    if isinstance(value, Signal):
        return {name: value.node}
    ports: dict[str, Node] = {}
    if isinstance(value, list | tuple):
        for i, entry in enumerate(value):
            ports |= signals_in(f"{name}[{i}]", entry)
    return ports


def settings_of(call: BoundArguments, declared: Sequence[str]) -> dict[str, Any]:
    """Python's own numbers, and tuples of floats, so that a file can hold them exactly."""
    defaults = {name: call.signature.parameters[name].default for name in declared}
    settings: dict[str, Any] = {}
    for name, value in (defaults | arguments_of(call)).items():
        if isinstance(value, Integral):
            settings[name] = value if isinstance(value, bool) else int(value)
        elif isinstance(value, Real):
            settings[name] = float(value)
        elif isinstance(value, np.bool_):
            settings[name] = bool(value)
        elif name in declared and value is not None and not signals_in(name, value):
            array = as_array(value, f'the setting "{name}"')
            if array.size <= LONGEST_SETTING:
                settings[name] = tuple(array.ravel().tolist()) if array.ndim else float(array)
    return settings


def arguments_of(call: BoundArguments) -> dict[str, Any]:
    """By name, with `*inputs` spelled out as inputs[0], inputs[1] and so on."""
    given = dict(call.arguments)
    for name, parameter in call.signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            given |= {f"{name}[{i}]": x for i, x in enumerate(given.get(name, ()))}
    return given


def function(
    compute: Callable[..., Any] | None = None, /, *, shape: int | Sequence[int] | None = None
) -> Any:
    """Make a pure Python function of floats and arrays a block.

    Give `shape` unless the result has the shape that the inputs broadcast to.
    """
    if compute is None:
        return partial(function, shape=shape)
    size = None if shape is None else as_shape(shape)

    @wraps(compute)
    def build(*inputs: Value, **named: Value) -> Signal:
        call = signature(compute).bind(*inputs, **named)
        if call.kwargs:
            raise DiagramError(f"pass the inputs of {compute.__name__} in order, with no gaps.")
        return apply(blocks.Function(compute, len(call.args), size), *call.args)

    build.function = compute  # type: ignore[attr-defined]
    return block(build)


def loop(body: Diagram, *inputs: Value, limit: int, until: str | None = None) -> dict[str, Signal]:
    """Run a diagram over and over within one step, as a `while` loop does.

    Parameters
    ----------
    body
        It starts afresh in each step. Its Delays carry values from one round to the next.
    inputs
        A signal for each of the body's inputs, in order.
    limit
        The most rounds to run.
    until
        The name of one of the body's outputs. The first round in which it is not 0 is the last.

    Returns
    -------
    dict
        The body's outputs in the last round, by name. `until` is 0 if the limit ended the loop.
    """
    return place_loop(diagram_of(*inputs), blocks.Loop(body.copy(), limit, until), inputs)


def place_loop(diagram: Diagram, repeat: blocks.Loop, inputs: Sequence[Value]) -> dict[str, Signal]:
    require_loopable(repeat)
    body = repeat.body
    with diagram.instance(body.name, is_block=True) as group:
        rounds = diagram.put(repeat, *inputs)
        results = {
            name: rounds.through(blocks.Result(name, node.shape))
            for name, node in body.outputs.items()
        }
    group.outputs = {name: signal.node for name, signal in results.items()}
    return results


def require_loopable(repeat: blocks.Loop) -> None:
    body = repeat.body
    order = body.order()
    if order.loops or order.start_loops:
        raise DiagramError(f'"{body.name}" has an algebraic loop, so it cannot be a loop\'s body.')
    if not isinstance(repeat.limit, int) or not 0 < repeat.limit < 2**53:
        raise DiagramError(f"a loop's limit must be a whole number above 0, not {repeat.limit!r}.")
    until = repeat.until
    if until is not None and (until not in body.outputs or body.outputs[until].shape):
        raise DiagramError(f'"{until}" is not a scalar output.{choices(until, body.outputs)}')
    refuse_stateful(body.nodes, "it cannot be inside a loop, where no time passes")
    for node in body.nodes:
        if isinstance(node.block, blocks.Clock | blocks.Noise | blocks.Parameter):
            problem = f"{node} cannot be inside a loop: pass it in as an input."
            raise DiagramError(problem, block=node.owner.path)
        if node.block.needs_clock:
            problem = f"{node} cannot be inside a loop, where no time passes."
            raise DiagramError(problem, block=node.owner.path)
