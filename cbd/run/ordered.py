"""Running the interpreter in a user's own order of the blocks."""

from copy import copy

from cbd.build.listing import Schedule
from cbd.build.orders import OwnOrder, flattened
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import needed_in_step
from cbd.lazy import nx
from cbd.run.setup import Setup


def in_own_order(setup: Setup, order: OwnOrder) -> Setup:
    """Each of the user's blocks takes its turn, just after any added blocks that it needs.

    Those are what rewrites put in, to integrate or to solve a loop.
    """
    if setup.backend not in ("auto", "interpreter"):
        raise DiagramError(f'an order of your own runs on the interpreter, not "{setup.backend}".')
    names = flattened(order)
    Schedule(setup.diagram).check(names)
    turns = {name: turn for turn, name in enumerate(names)}
    originals = setup.diagram.nodes

    def turn_of(node: Node) -> int:
        is_users = node.number < len(originals)  # rewrites keep the numbers
        return turns.get(originals[node.number].owner.path, len(names)) if is_users else len(names)

    program = copy(setup.program)  # which leaves the compiled code behind
    step = program.order.step
    needs: nx.DiGraph[Node | str] = nx.DiGraph()
    needs.add_edges_from(("step", node) for node in sorted(step, key=turn_of))
    needs.add_edges_from((node, source) for node in step for source in needed_in_step(node))
    visited = nx.dfs_postorder_nodes(needs, "step")
    program.order = program.order._replace(step=[x for x in visited if isinstance(x, Node)])
    return setup._replace(program=program, backend="interpreter")
