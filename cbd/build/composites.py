"""Blocks that users define: from other blocks, from Python, or by repeating a diagram."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from inspect import BoundArguments, signature
from numbers import Real
from typing import Any, ParamSpec, TypeVar, overload

from cbd import blocks
from cbd.blocks.base import as_shape
from cbd.build.diagram import Diagram
from cbd.build.signals import Signal, Value, apply, diagram_of
from cbd.core.errors import DiagramError, choices
from cbd.core.graph import Group
from cbd.core.schedule import schedule

P = ParamSpec("P")
R = TypeVar("R")


@overload
def block(build: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def block(*, gradient: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def block(build: Any = None, /, *, gradient: Callable[..., Any] | None = None) -> Any:
    """Make a function of signals a block: each call puts what it builds into a box of its own.

    It returns a signal, or a tuple or dict of them. `gradient(g, y, *inputs)` may give the
    gradient at each signal input, where the composed one would be slow or overflow.
    """
    if build is None:
        return partial(block, gradient=gradient)
    parameters = signature(build)

    def expand(group: Group, call: BoundArguments) -> Any:
        result = build(*call.args, **call.kwargs)
        if isinstance(result, tuple):
            outputs = {f"out{i}": x for i, x in enumerate(result, 1)}
        else:
            outputs = result if isinstance(result, dict) else {"out": result}
        group.inputs, group.outputs = (
            {port: x.node for port, x in side.items() if isinstance(x, Signal)}
            for side in (call.arguments, outputs)
        )
        group.gradient, group.settings = gradient, plain_numbers(call)
        return result

    @wraps(build)
    def place(*inputs: Any, **named: Any) -> Any:
        with diagram_of(*inputs, *named.values()).instance(build.__name__) as group:
            return expand(group, parameters.bind(*inputs, **named))

    place.expand = expand  # type: ignore[attr-defined]
    return place


def plain_numbers(call: BoundArguments) -> dict[str, Any]:
    given = dict(call.arguments)
    for name, parameter in call.signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            given |= {f"{name}[{i}]": x for i, x in enumerate(given.get(name, ()))}
    return {name: x for name, x in given.items() if isinstance(x, Real)}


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

    return block(build)


def loop(body: Diagram, *inputs: Value, limit: int, until: str | None = None) -> dict[str, Signal]:
    """Run `body` within one step, until its output so named is not 0, or for `limit` rounds.

    Returns the body's outputs at the last round, by name.
    """
    return place_loop(diagram_of(*inputs), blocks.Loop(body.copy(), limit, until), inputs)


def place_loop(diagram: Diagram, repeat: blocks.Loop, inputs: Sequence[Value]) -> dict[str, Signal]:
    require_loopable(repeat)
    body = repeat.body
    with diagram.instance(body.name):
        rounds = diagram.put(repeat, *inputs)
        return {
            name: rounds.through(blocks.Result(name, node.shape))
            for name, node in body.outputs.items()
        }


def require_loopable(repeat: blocks.Loop) -> None:
    body, limit, until = repeat.body, repeat.limit, repeat.until
    if (order := schedule(body)).loops or order.start_loops:
        raise DiagramError(f'"{body.name}" has an algebraic loop, so it cannot be a loop\'s body.')
    if not isinstance(limit, int) or not 0 < limit < 2**53:
        raise DiagramError(f"a loop's limit must be a whole number above 0, not {limit!r}.")
    if until is not None and (until not in body.outputs or body.outputs[until].shape):
        raise DiagramError(f'"{until}" is not a scalar output.{choices(until, body.outputs)}')
    for node in body.nodes:
        timed = getattr(node.block, "period", None)
        if isinstance(node.block, blocks.Integrator | blocks.Event):
            raise DiagramError(f"{node} cannot be inside a loop, where no time passes.")
        if timed or isinstance(node.block, blocks.Clock | blocks.Noise | blocks.Parameter):
            raise DiagramError(f"{node} cannot be inside a loop: pass it in as an input.")
