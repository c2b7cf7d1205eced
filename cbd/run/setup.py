"""From a run's arguments to all that it begins from."""

from collections.abc import Iterable, Mapping
from math import inf
from threading import Event
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cbd.backends.choice import Backend, require_backend
from cbd.backends.preparation import Request
from cbd.backends.program import Program, program_for
from cbd.blocks import Array
from cbd.build.diagram import Diagram, Method, require_method
from cbd.build.naming import signal_name, user_signals
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.rewrite.constants import constants_among
from cbd.rewrite.initial import parameter_for
from cbd.run.feeds import parameter_values
from cbd.run.states import FinalState, initial_values, whole_state
from cbd.solvers.report import SOLVER

Values: TypeAlias = Mapping[str, ArrayLike] | None
Recording: TypeAlias = Iterable[str | Signal] | str | Literal[True]
LEAST_TOLERANCES = {"rtol": 1e-14, "atol": 1e-300}


class Setup(NamedTuple):
    """All that a run begins from. It shares no array with the caller.

    Blocks that are added to the diagram later do not reach it.
    """

    diagram: Diagram
    revision: tuple[int, int]  # of the diagram
    request: Request
    program: Program
    dt: float
    parameters: Mapping[str, Array]
    seed: int
    backend: Backend
    state: Array | None  # given this, the diagram's initial values are not needed
    age: int  # the ticks of the run that this one resumes
    listed: tuple[str, ...]  # the signals that its trace lists
    tick_times: Array | None = None  # if they are not dt apart
    last_row_only: bool = False
    cancelled: Event | None = None  # how Ctrl-C reaches a thread


def set_up(
    diagram: Diagram,
    *,
    dt: float = 1.0,
    parameters: Values = None,
    initial: Values = None,
    record: Recording = (),
    stop: str | Signal | None = None,
    method: Method | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    backend: Backend = "auto",
    in_lanes: Mapping[str, Array] = {},
) -> Setup:
    """The arguments are those of `simulate`.

    `in_lanes` gives some parameters or states a value for each member of a sweep.
    """
    if not 0 < dt < inf:
        raise DiagramError(f"dt must be a time above 0, not {dt}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise DiagramError(f"seed must be a whole number of 0 or more, not {seed!r}.")
    dt = float(dt)
    require_backend(backend)
    extras = recorded(diagram, record)
    request = Request(
        require_method(method or diagram.method),
        tuple(extras.items()),
        None if stop is None else find(diagram, stop),
        constants=constants_among(diagram, {**(parameters or {}), **dict.fromkeys(in_lanes)}),
    )
    program = program_for(diagram, request, dt)
    values = parameter_values(program, parameters or {}) | tolerances(program, rtol, atol)

    # If `initial` gives the whole state, the run just starts from there. Otherwise it needs
    # another program, in which the states that are given take their values from parameters.
    starts = {} if initial is None else initial_values(program, initial)
    state = None if in_lanes else whole_state(program, starts)
    given_starts = starts if state is None else {}
    swept = []
    for name, lanes in in_lanes.items():
        request = request._replace(lanes=len(lanes))
        if name in program.parameters:
            path = program.parameters[name].path
            values[path] = lanes
            swept.append(path)
        else:
            name = program.state_aliases.get(name, name)
            given_starts[name] = lanes
            swept.append(parameter_for(name))
    if given_starts or swept:
        values |= {parameter_for(name): x for name, x in given_starts.items()}
        numbered = tuple((program.states[name].number, name) for name in given_starts)
        request = request._replace(initial=numbered, swept=tuple(swept))
        program = program_for(diagram, request, dt)

    age = initial.age if isinstance(initial, FinalState) else 0
    listed = tuple(diagram.outputs | (user_signals(diagram) if record is True else extras))
    return Setup(
        diagram, diagram.revision, request, program, dt, values, seed, backend, state, age, listed
    )


def tolerances(program: Program, rtol: float | None, atol: float | None) -> dict[str, Array]:
    """Those that are given, as parameters of the solver if it has them."""
    values = {}
    for name, tolerance in (("rtol", rtol), ("atol", atol)):
        if tolerance is None:
            continue
        if not LEAST_TOLERANCES[name] <= tolerance < inf:
            raise DiagramError(f"{name} must be {LEAST_TOLERANCES[name]} or more, not {tolerance}.")
        if f"{SOLVER}/{name}" in program.parameters:
            values[f"{SOLVER}/{name}"] = np.array(float(tolerance))
    return values


def find(diagram: Diagram, signal: str | Signal) -> Node:
    if isinstance(signal, str):
        return diagram.outputs.get(signal) or diagram[signal].node
    if not isinstance(signal, Signal):
        raise DiagramError(f"expected a signal or its name, not {signal!r}.")
    return diagram.node_of(signal)


def recorded(diagram: Diagram, record: Recording) -> dict[str, Node]:
    """The signals to record beside the outputs. An output keeps its name.

    True records the inside of library blocks as well, for drawings that open them.
    """
    if record is True:
        wanted = {node.path: node for node in diagram.nodes} | user_signals(diagram)
    else:
        wanted = {}
        for signal in [record] if isinstance(record, str | Signal) else record or ():
            node = find(diagram, signal)
            name = signal if isinstance(signal, str) else signal_name(node)
            require_no_other_output(diagram, name, node)
            wanted[name] = node
    return {name: node for name, node in wanted.items() if name not in diagram.outputs}


def require_no_other_output(diagram: Diagram, name: str, node: Node) -> None:
    output = diagram.outputs.get(name, node)
    if diagram.driver_of(output) is not diagram.driver_of(node):
        problem = f'{node} cannot be recorded, since another signal is the output "{name}".'
        raise DiagramError(problem, remedy="Give one of them another name.", block=name)
