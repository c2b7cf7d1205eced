"""Rewrites from diagram to diagram, so that back ends know only the primitives."""

from typing import NamedTuple

from cbd.build.diagram import Diagram, Method, require_method
from cbd.core.errors import DiagramError
from cbd.core.graph import Node
from cbd.core.schedule import Schedule, schedule
from cbd.rewrite.initial import open_initial_values
from cbd.rewrite.lanes import widen
from cbd.rewrite.loops import close_loops
from cbd.rewrite.periods import has_period, remove_periods
from cbd.rewrite.twins import find_twins, merge_twins
from cbd.solvers.continuous import SOLVER, STOP, discretise, is_continuous


class Request(NamedTuple):
    """What a run asks for that changes the code, as opposed to the numbers handed to it."""

    method: Method = "auto"
    extras: tuple[tuple[str, Node], ...] = ()  # to record beside the outputs
    stop: Node | None = None
    initial: tuple[str, ...] = ()  # the states whose initial values the run gives
    swept: tuple[str, ...] = ()  # the parameters that have a value for each of `lanes` members
    lanes: int = 0


def prepare(d: Diagram, request: Request, dt: float) -> tuple[Diagram, dict[str, Node], Schedule]:
    """A diagram of primitives and Delays, with its outputs and its schedule. `d` is unchanged."""
    order = schedule(d)  # so that faults are reported in the user's blocks, not in a rewrite's
    if request.stop and request.stop.shape:
        raise DiagramError(
            f"stop must be a scalar, but {request.stop} has shape {request.stop.shape}."
        )
    outputs = d.outputs | dict(request.extras) | ({STOP: request.stop} if request.stop else {})
    special = any(is_continuous(node) or has_period(node) for node in d.nodes)
    twins = {} if order.loops else find_twins(order.step)
    if not (
        special or twins or order.loops or order.start_loops or request.initial or request.lanes
    ):
        return d, outputs, order
    d = d.copy()
    d.outputs = {name: d.nodes[node.number] for name, node in outputs.items()}
    merge_twins(d.nodes, {d.nodes[a.number]: d.nodes[b.number] for a, b in twins.items()})
    open_initial_values(d, request.initial)
    remove_periods(d, dt)
    close_loops(d)
    if any(map(is_continuous, d.nodes)):
        discretise(d, request.method)
    if request.lanes:
        widen(d, request.swept, request.lanes)
    return d, d.outputs, schedule(d)


def rewritten(diagram: Diagram, method: Method | None = None, dt: float = 1.0) -> Diagram:
    """The diagram that a back end is given, with its loops closed and its solver's stages."""
    d = prepare(diagram, Request(require_method(method or diagram.method)), dt)[0].copy()
    if d.outputs.pop(STOP, None):  # no driver listens to this copy's solver
        with d.group(SOLVER):
            d.check(d["arrived"].next, "its solver paused between ticks. Run the original diagram.")
    return d
