"""Choosing between plain fixed steps and the whole solver, which is imported only if needed."""

from typing import TYPE_CHECKING

from cbd.blocks import Event, Integrator, TransportDelay, Turning
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.lazy import Lazy
from cbd.solvers.fixed import take_fixed_steps
from cbd.solvers.report import Report
from cbd.solvers.tableaus import FIXED_STEP

if TYPE_CHECKING:
    from cbd.solvers.continuous import add_solver
else:
    add_solver = Lazy("cbd.solvers.continuous:add_solver")


def is_continuous(node: Node) -> bool:
    return isinstance(node.block, Integrator | Event | TransportDelay | Turning)


def discretise(d: Diagram, method: str, standalone: bool, in_lanes: bool) -> Report[Node] | None:
    """Rewrite a diagram's continuous blocks as plain ones.

    A `standalone` diagram is exported, and runs with no driver. One `in_lanes` runs many members
    of a sweep at once. If the whole solver is needed, this returns the Holds of its report.
    """
    kinds = {type(node.block) for node in d.nodes if is_continuous(node)}
    if method in FIXED_STEP and kinds == {Integrator}:
        take_fixed_steps(d, FIXED_STEP[method])
        return None
    return add_solver(d, method, standalone, in_lanes)
