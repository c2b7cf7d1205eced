"""The schedule as users read it: in their own blocks, with a library block as one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

from cbd.blocks import Compare, Constant, Input, Integrator, Select, Tick, Wire
from cbd.build.diagram import Diagram
from cbd.build.orders import OwnOrder, flattened, require_sorted
from cbd.core.errors import DiagramError, choices
from cbd.core.node import Group, Node
from cbd.core.schedule import Needs, ancestors, by_number, in_order, needed_at_start, needed_in_step
from cbd.lazy import nx

Unit: TypeAlias = Node | Group  # one line of a schedule: a primitive, or a whole library block


class AlgebraicLoop(NamedTuple):
    """Blocks that wait for each other. A linear loop is solved exactly, and any other by Newton."""

    blocks: list[str]
    linear: bool


def is_linear(loop: Collection[Node]) -> bool:
    """Whether each block of an algebraic loop is linear in what reaches it from the loop."""
    members = set(loop)
    return all(
        node.block.is_linear([port for port, x in enumerate(node.inputs) if x in members])
        for node in loop
    )


def branch_taken(node: Node, first: bool) -> Node | None:
    """For a library block's `where(tick == 0, a, b)`: `a` in the first iteration, and then `b`."""
    if not isinstance(node.block, Select) or not node.group.outermost_block:
        return None
    test, then, otherwise = node.inputs
    match [x.block for x in (test, *test.inputs) if x.owner is node.owner]:
        case [Compare(relation="=="), Tick(), Constant(value=zero)] if not zero.any():
            taken: Node = then if first else otherwise
            return taken if taken.shape == node.shape else None
    return None


def needed_in(iteration: int) -> Needs:
    """What a block's output depends on in one iteration, which is step 0 or any later one."""
    if not isinstance(iteration, int) or iteration < 0:
        raise DiagramError(f"an iteration is a whole number of 0 or more, not {iteration!r}.")

    def needs(node: Node) -> Sequence[Node]:
        if taken := branch_taken(node, first=iteration == 0):
            return [taken]
        return needed_at_start(node) if iteration == 0 else needed_in_step(node)

    return needs


def schedule(diagram: Diagram, open: bool = False) -> "Schedule":
    """Order the blocks so that each comes after those that it waits for.

    Parameters
    ----------
    diagram
        It must have every port connected.
    open
        List the primitives that library blocks are made of, and not each as one block.

    Returns
    -------
    Schedule
        Print it, iterate over it for the names, or ask for its `index`, `loops` or `graph`.
        It also gives the `dependencies` of an iteration, and can `check` an order of your own.
    """
    return Schedule(diagram, open)


class Schedule:
    """The order of the blocks: once at the start, for the initial values, and then in a step."""

    draw: ClassVar[Callable[..., None]]  # the drawing package gives it

    def __init__(self, diagram: Diagram, open: bool = False) -> None:
        order = diagram.order()
        self._diagram = diagram
        self.name = diagram.name
        self._units: dict[Node, Unit] = {
            node: node if open else node.group.outermost_block or node for node in order.step
        }
        self._states = order.states
        self._start = Phase(self._units, order.start, order.start_loops, needed_at_start)
        self._step = Phase(self._units, order.step, order.loops, needed_in_step)

    def __iter__(self) -> Iterator[str]:
        return (unit.path for unit in self._step.order)

    def __len__(self) -> int:
        return len(self._step.order)

    def index(self, name: str) -> int:
        """A block's place in a step, from 0."""
        names = list(self)
        if name not in names:
            raise DiagramError(f'the schedule has no block "{name}".{choices(name, names)}')
        return names.index(name)

    @property
    def loops(self) -> list[AlgebraicLoop]:
        """The algebraic loops of a step."""
        return [
            AlgebraicLoop([unit.path for unit in units], linear)
            for units, linear in self._step.loops
        ]

    @property
    def start_loops(self) -> list[AlgebraicLoop]:
        """The algebraic loops among the initial values, which a step does not have."""
        in_steps = {frozenset(units) for units, _ in self._step.loops}
        return [
            AlgebraicLoop([unit.path for unit in units], linear)
            for units, linear in self._start.loops
            if frozenset(units) not in in_steps
        ]

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        """Which block waits for which in a step, by name. Each has its `block` and `shape`."""
        return self.dependencies(1)

    def dependencies(self, iteration: int = 1) -> "nx.DiGraph[str]":
        """The dependency graph of an iteration, with an edge to each block from those it waits for.

        In iteration 0 a Delay, an Integrator or a Derivator waits only for its initial value. All
        later iterations have one graph, in which a Delay or an Integrator waits for nothing.
        """
        waits = Waiting(self._units, list(self._units), needed_in(iteration)).waits
        graph: nx.DiGraph[str] = nx.DiGraph()
        for unit in self._step.order:
            if isinstance(unit, Node):
                graph.add_node(unit.path, block=unit.block, shape=unit.shape)
            else:
                shapes = [node.shape for node in unit.outputs.values()]
                graph.add_node(unit.path, block=unit, shape=shapes[0] if len(shapes) == 1 else None)
        graph.add_edges_from((x.path, unit.path) for unit in self._step.order for x in waits[unit])
        return graph

    def check(self, order: OwnOrder, iteration: int = 1) -> None:
        """Check an order of your own, and raise DiagramError at the first block that is too early.

        Parameters
        ----------
        order
            The blocks' names. Those of an algebraic loop may be in a list or a set of their own.
            Ports, and constants that have no name, may be left out.
        iteration
            0, or any later one.
        """
        graph = self.dependencies(iteration)
        optional = {unit.path for unit in self._step.order if may_be_left_out(unit)}
        require_sorted(graph, flattened(order), optional, iteration)

    def __repr__(self) -> str:
        lines = []
        if self._start.order:
            lines += ["At the start:", *self._start.lines()]
        lines += ["In every step:", *self._step.lines()]
        if self._states:
            lines += ["Then, all at once:", *(" " * 8 + line for line in self._updates())]
        return "\n".join(lines)

    def _updates(self) -> Iterator[str]:
        states = defaultdict(list)
        for node in self._states:
            states[self._units[node]].append(node)
        for unit, nodes in states.items():
            feeding = outside_sources(self._units, unit, [x.inputs[0] for x in nodes])
            sources = ", ".join(source.path for source in feeding)
            if isinstance(unit, Node) or self._is_bare_state(unit, nodes):
                verb = "integrates" if isinstance(nodes[0].block, Integrator) else "<-"
                yield f"{unit.path} {verb} {sources or unit.path}"
            else:
                yield f"{unit.path} updates its state" + (f" from {sources}" if sources else "")

    def _is_bare_state(self, block: Group, states: list[Node]) -> bool:
        """Whether a library block is only ports around one state, as the course's Delay is."""
        outputs = [self._diagram.driver_of(node) for node in block.outputs.values()]
        source = self._diagram.driver_of(states[0].inputs[0])
        return outputs == states and self._units[source] is not block


def may_be_left_out(unit: Unit) -> bool:
    """Whether a user's own order need not list it: a port, or a constant with no name."""
    if isinstance(unit, Group):
        return False
    unnamed_constant = isinstance(unit.block, Constant) and not unit.name
    return unnamed_constant or type(unit.block) in (Wire, Input)


class Waiting:
    """The units that some nodes belong to, and the others that each of them waits for."""

    def __init__(self, units: dict[Node, Unit], nodes: list[Node], needs: Needs) -> None:
        members: dict[Unit, list[Node]] = defaultdict(list)
        for node in nodes:
            members[units[node]].append(node)
        read = {x for node in nodes for x in needs(node) if units[x] is not units[node]}
        self.waits: dict[Unit, list[Unit]] = {}
        self.inner_only: set[Unit] = set()  # library blocks whose outputs the start does not need
        for unit, inside in members.items():
            if isinstance(unit, Node):
                self.waits[unit] = [units[source] for source in needs(unit)]
                continue
            # A library block waits only for what its outputs do: an integrator, for nothing.
            exits = [node for node in inside if node in read or node in unit.outputs.values()]
            starting = needs is needed_at_start
            if starting and not exits:
                self.inner_only.add(unit)
            roots = inside if starting or not exits else exits
            self.waits[unit] = outside_sources(units, unit, roots, needs)


class Phase(Waiting):
    """The start or a step: the units in order, and the loops among them."""

    def __init__(
        self, units: dict[Node, Unit], nodes: list[Node], loops: list[list[Node]], needs: Needs
    ) -> None:
        super().__init__(units, nodes, needs)
        self.order = list(self.waits)
        if any(isinstance(unit, Group) for unit in self.waits):
            parts = in_order(self.waits)
            if loops and needs is needed_in_step:
                # A loop through a derivator's initial value exists only in step 0. List its
                # blocks in the order that the later steps need.
                later = in_order(Waiting(units, nodes, needed_in(1)).waits)
                turns = {unit: turn for turn, part in enumerate(later) for unit in part}
                parts = [sorted(part, key=turns.__getitem__) for part in parts]
            self.order = [unit for part in parts for unit in part]
        places = {unit: place for place, unit in enumerate(self.order)}
        self.loops = [
            (sorted({units[node] for node in loop}, key=places.__getitem__), is_linear(loop))
            for loop in loops
        ]

    def lines(self) -> Iterator[str]:
        headings = defaultdict(list)
        for units, linear in self.loops:
            how = "linear algebraic loop, solved exactly"
            if not linear:
                how = "nonlinear algebraic loop, solved by Newton's method"
            headings[units[0]].append(f"        A {how} (is a Delay missing?):")
        looped = {unit for units, _ in self.loops for unit in units}
        for place, unit in enumerate(self.order):
            yield from headings[unit]
            bar = "| " if unit in looped else ""
            kind = unit.kind if isinstance(unit, Group) else unit.block.kind
            inputs = ", ".join(source.path for source in self.waits[unit])
            action = f"= {kind}({inputs})"
            if unit in self.inner_only:
                action = "sets its initial state" + (f" from {inputs}" if inputs else "")
            yield f"{place:6}  {bar}{unit.path} {action}"


def outside_sources(
    units: dict[Node, Unit], unit: Unit, roots: Sequence[Node], needs: Needs = needed_in_step
) -> list[Unit]:
    """The other units that feed some nodes of this unit, in the order of this unit's ports."""
    reached = ancestors(roots, lambda node: needs(node) if units[node] is unit else ())
    ports = unit.inputs.values() if isinstance(unit, Group) else ()
    # A port is a Wire inside the block, or else the outside signal itself.
    sources = [port.inputs[0] if units[port] is unit and port.inputs else port for port in ports]
    sources = [x for x in sources if x in reached and units[x] is not unit]
    others = [x for x in reached.difference(sources) if units[x] is not unit]
    return [units[x] for x in [*sources, *sorted(others, key=by_number)]]
