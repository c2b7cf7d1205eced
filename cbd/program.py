"""A diagram made ready to run: the one description that every back end is generated from."""

from collections.abc import Hashable, Iterator, Mapping
from math import prod
from typing import Any, Generic, NamedTuple, TypeVar

from cbd.blocks import Array, Check, Constant, Delay, Loop, Shape, Source
from cbd.diagram import Diagram
from cbd.graph import Graph, Node, ancestors
from cbd.rewrite.initial import open_initial_values
from cbd.rewrite.periods import has_period, remove_periods
from cbd.scheduling import schedule

K = TypeVar("K", bound=Hashable)
CACHE_LINE = 8  # numbers
STOP = ""  # the output that ends a run; no user's output has this name


class Layout(Generic[K]):
    """Where each of some arrays lies along one flat axis."""

    def __init__(self, shapes: Mapping[K, Shape], align: int = 1) -> None:
        self.shapes = dict(shapes)
        self.offsets: dict[K, int] = {}
        self.size = 0
        for key, shape in shapes.items():
            self.size += -self.size % align if shape else 0
            self.offsets[key] = self.size
            self.size += prod(shape)

    def view(self, flat: Array, key: K) -> Array:
        start, shape = self.offsets[key], self.shapes[key]
        return flat[..., start : start + prod(shape)].reshape(flat.shape[:-1] + shape)


class Routine:
    """The blocks that matter, in order: `fixed` once, then `start` once, then `step` repeatedly."""

    def __init__(self, diagram: Graph, stop: str | None) -> None:
        order = schedule(diagram)
        self.inputs = list(diagram.inputs.values())
        self.outputs = dict(diagram.outputs)
        self.stop = None if stop is None else self.outputs[stop]
        self.delays = [node for node in diagram.nodes if isinstance(node.block, Delay)]
        self.checks = [node for node in diagram.nodes if isinstance(node.block, Check)]
        self.bodies = {
            node: Routine(node.block.body, node.block.until)
            for node in diagram.nodes
            if isinstance(node.block, Loop)
        }
        checked = [node for node, body in self.bodies.items() if body.has_checks]
        self.has_checks: bool = bool(self.checks or checked)
        results = [*self.outputs.values(), *self.checks, *checked]
        repeated = ancestors([*results, *self.delays], in_step_or_next)
        live = repeated.union(order.start)
        fixed: dict[Node, None] = {}
        for node in order.step:
            if node in live and node.block.steady and all(x in fixed for x in node.inputs):
                fixed[node] = None
        self.fixed = list(fixed)
        self.start = [node for node in order.start if node not in fixed]
        self.step = [node for node in order.step if node in repeated and node not in fixed]

    def blocks(self) -> Iterator[Node]:
        """Every block, those inside loops too."""
        yield from dict.fromkeys([*self.fixed, *self.start, *self.step])
        for body in self.bodies.values():
            yield from body.blocks()

    def handed_in(self, inner: bool = False) -> Iterator[Node]:
        """The sources whose values come by pointer. A loop's inputs come from its ports instead."""
        for node in (*self.fixed, *self.start, *self.step):
            outside = node.block.steady or not inner
            if outside and isinstance(node.block, Source) and not is_literal(node):
                yield node
        for body in self.bodies.values():
            yield from body.handed_in(inner=True)


class Request(NamedTuple):
    """What a run asks for that changes the code, as opposed to the numbers handed to it."""

    extras: tuple[tuple[str, Node], ...] = ()  # to record beside the outputs
    stop: Node | None = None
    initial: tuple[str, ...] = ()  # the states whose initial values the run gives


class Program(Routine):
    """A whole diagram, with the layout of its state and of a row of its trace."""

    def __init__(self, diagram: Diagram, request: Request, dt: float) -> None:
        self.name = diagram.name
        results, stop = list(diagram.outputs), request.stop
        wanted = diagram.outputs | dict(request.extras) | ({STOP: stop} if stop else {})
        self.timed = any(map(has_period, diagram.nodes))  # then it holds for this dt alone
        if self.timed or request.initial:
            schedule(diagram)  # faults are reported in the user's blocks, not a rewrite's
            diagram = diagram.copy()
            diagram.outputs = {name: diagram.nodes[node.number] for name, node in wanted.items()}
            open_initial_values(diagram, request.initial)
            remove_periods(diagram, dt)
            wanted = diagram.outputs
        super().__init__(with_outputs(diagram, wanted), STOP if stop else None)
        self.records = {name: node for name, node in self.outputs.items() if name != STOP}
        # What is recorded only on request may be NaN, as in a branch that is not selected.
        self.watched = [self.outputs[name] for name in results] + ([self.stop] if self.stop else [])
        self.parameters = diagram.parameters
        self.named_inputs = diagram.inputs
        self.sources = list(dict.fromkeys(self.handed_in()))
        self.state = Layout({node: node.shape for node in self.delays}, align=CACHE_LINE)
        self.row = Layout({name: node.shape for name, node in self.records.items()})
        self.compiled: dict[Any, Any] = {}  # by the back ends


def in_step_or_next(node: Node) -> list[Node]:
    """What serves only as an initial value is not computed again at each step."""
    return node.inputs[:1] if isinstance(node.block, Delay) else node.inputs


def with_outputs(diagram: Graph, outputs: dict[str, Node]) -> Graph:
    """The same blocks, not copied, with other outputs."""
    view = Graph(diagram.name)
    view.nodes, view.names, view.outputs = diagram.nodes, diagram.names, outputs
    return view


def is_literal(node: Node) -> bool:
    """Scalar constants are written into the code. Arrays never are."""
    return isinstance(node.block, Constant) and not node.shape


def program_for(diagram: Diagram, request: Request, dt: float) -> Program:
    """The diagram's program, made once for as long as the diagram is not edited."""
    program: Program | None = diagram.derived.get(request) or diagram.derived.get((request, dt))
    if program is None:
        program = Program(diagram, request, dt)
        diagram.derived[(request, dt) if program.timed else request] = program
    return program
