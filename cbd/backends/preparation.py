"""The rewrites that a diagram goes through before it runs, in their order."""

from typing import NamedTuple

from cbd.blocks import Hold
from cbd.build.diagram import Diagram, Method, require_method
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import Order
from cbd.rewrite.constants import with_parameters
from cbd.rewrite.initial import open_initial_values
from cbd.rewrite.loops import close_loops
from cbd.rewrite.periods import has_period, remove_periods
from cbd.rewrite.repeats import find_repeats
from cbd.solvers.choice import discretise, is_continuous
from cbd.solvers.report import STOP, Report

DROPPED = "(dropped)"  # the state that is 1 for each member that lanes could not finish


class Request(NamedTuple):
    """What a run asks for that changes the code, as opposed to the numbers handed to it."""

    method: Method = "auto"
    extras: tuple[tuple[str, Node], ...] = ()  # to record as well as the outputs
    stop: Node | None = None
    initial: tuple[tuple[int, str], ...] = ()  # the numbers and names of the states that it starts
    swept: tuple[str, ...] = ()  # the parameters that have a value for each of `lanes` members
    lanes: int = 0  # how many members of a sweep run at once
    standalone: bool = False  # it is for an export, and so will run with no driver and no Python
    constants: tuple[str, ...] = ()  # the named Constants whose values the run gives


class Prepared(NamedTuple):
    diagram: Diagram  # of primitives and Delays, in which the user's blocks keep their numbers
    outputs: dict[str, Node]
    order: Order
    report: Report[Node] | None = None  # if it has a solver of the kind that reports


def prepare(diagram: Diagram, request: Request, dt: float) -> Prepared:
    """Rewrite a diagram into primitives and Delays. The user's own is left as it is."""
    order = diagram.order()  # so that faults are reported in the user's blocks, not in a rewrite's
    outputs = diagram.outputs | dict(request.extras)
    if stop := request.stop:
        if stop.shape:
            problem = f"stop must be a scalar, but {stop} has shape {stop.shape}."
            raise DiagramError(problem, block=stop.owner.path)
        outputs[STOP] = stop
    if request.constants:  # first, since other rewrites rely on a Constant's value
        diagram = with_parameters(diagram, request.constants)
        outputs = {name: diagram.nodes[node.number] for name, node in outputs.items()}
        order = diagram.order()
    clocked = [node for node in diagram.nodes if node.block.needs_clock]
    has_time = any(is_continuous(node) or has_period(node) for node in clocked)
    has_loops = order.loops or order.start_loops
    repeats = {} if order.loops else find_repeats(order.step)
    if not (has_time or has_loops or repeats or request.initial or request.lanes):
        return Prepared(diagram, outputs, order)

    d = diagram.copy()
    nodes = d.nodes
    d.set_outputs({name: nodes[node.number] for name, node in outputs.items()})
    d.redirect({nodes[x.number]: nodes[first.number] for x, first in repeats.items()}, nodes)
    remove_periods(d, dt)
    open_initial_values(d, request.initial)
    close_loops(d)
    report = None
    if any(map(is_continuous, d.nodes)):
        report = discretise(d, request.method, request.standalone, bool(request.lanes))
    if request.lanes:
        dropped = d.put(Hold(0), name=DROPPED)
        dropped.next = dropped
    return Prepared(d, d.outputs, d.order(), report)


def rewritten(diagram: Diagram, method: Method | None = None, dt: float = 1.0) -> Diagram:
    """The diagram that really runs, with its solver and its algebraic loops as plain blocks.

    Parameters
    ----------
    diagram
        Any diagram. It is not changed.
    method
        The integration method; by default the diagram's own.
    dt
        The time between ticks. It matters only for Delays that have a period.

    Returns
    -------
    Diagram
        A new diagram of primitives and Delays, which can be read, drawn or run.
    """
    request = Request(require_method(method or diagram.method), standalone=True)
    prepared = prepare(diagram, request, dt)
    d = prepared.diagram.copy()
    if prepared.report and any(getattr(node.block, "ends", False) for node in diagram.nodes):
        ended = d.nodes[prepared.report.ended.number].inputs[0]
        with d.on_behalf_of(ended):
            d.check(~Signal(d, ended), "an event ended the run. To stop there, run the original.")
    return d
