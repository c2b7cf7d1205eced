"""Whether a diagram needs no solver, only fixed steps, or the whole solver, which then loads."""

from typing import TYPE_CHECKING

from cbd.blocks import Event, Integrator, TransportDelay, Turning
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.lazy import Lazy
from cbd.solvers.fixed import take_fixed_steps
from cbd.solvers.report import Report
from cbd.solvers.tableaus import FIXED_STEP

if TYPE_CHECKING:
    from cbd.solvers.continuous import Installation
else:
    Installation = Lazy("cbd.solvers.continuous:Installation")


def is_continuous(node: Node) -> bool:
    return isinstance(node.block, Integrator | Event | TransportDelay | Turning)


def discretise(d: Diagram, method: str, standalone: bool, in_lanes: bool) -> Report[Node] | None:
    """Returns the Holds in which the solver reports, if it is of the kind that does."""
    kinds = {type(node.block) for node in d.nodes if is_continuous(node)}
    if method in FIXED_STEP and kinds == {Integrator}:
        take_fixed_steps(d, FIXED_STEP[method])
        return None
    return Installation(d, method, standalone, in_lanes).report
