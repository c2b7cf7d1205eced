"""A diagram made ready to run: the one description that every back end is generated from."""

from collections.abc import Hashable, Iterator, Mapping
from math import prod
from threading import RLock
from typing import Any, Generic, TypeVar

from cbd.backends.preparation import Request, prepare
from cbd.blocks import (
    Array,
    Check,
    Constant,
    Delay,
    Event,
    Hold,
    Input,
    Integrator,
    Loop,
    OnTick,
    Shape,
    Source,
    Span,
)
from cbd.build.diagram import Diagram
from cbd.core.graph import Graph, Node, ancestors
from cbd.core.schedule import Schedule, needed_next, schedule
from cbd.rewrite.periods import has_period
from cbd.solvers.continuous import SOLVER, STOP

K = TypeVar("K", bound=Hashable)
BUILDING = RLock()  # threads that want the same code wait for one to make it
CACHE_LINE = 8  # numbers


class Layout(Generic[K]):
    """Where each of some arrays lies along one flat axis."""

    def __init__(self, shapes: Mapping[K, Shape], align: int = 1) -> None:
        self.shapes = dict(shapes)
        self.offsets: dict[K, int] = {}
        self.spans: dict[K, slice] = {}
        self.size = 0
        for key, shape in shapes.items():
            self.size += -self.size % align if shape else 0
            self.offsets[key] = self.size
            self.size += prod(shape)
            self.spans[key] = slice(self.offsets[key], self.size)

    def view(self, flat: Array, key: K) -> Array:
        return flat[..., self.spans[key]].reshape(flat.shape[:-1] + self.shapes[key])


class Routine:
    """The blocks that matter, in order: `fixed` once, then `start` once, then `step` repeatedly."""

    def __init__(
        self,
        diagram: Graph,
        outputs: Mapping[str, Node],
        order: Schedule,
        stop: str | None,
        inner: bool = False,
    ) -> None:
        self.inputs = list(diagram.inputs.values())
        self.outputs = dict(outputs)
        self.stop = None if stop is None else self.outputs.get(stop)
        self.delays = [node for node in diagram.nodes if isinstance(node.block, Delay)]
        self.watched_delays: list[Node] = []  # in a Loop, a NaN may belong to a rejected trial
        self.checks = [node for node in diagram.nodes if isinstance(node.block, Check)]
        self.bodies = {
            node: Routine(body, body.outputs, schedule(body), node.block.until, inner=True)
            for node in diagram.nodes
            if isinstance(node.block, Loop) and (body := node.block.body)
        }
        checked = [node for node, body in self.bodies.items() if body.has_checks]
        self.has_checks: bool = bool(self.checks or checked)
        results = [*self.outputs.values(), *self.checks, *checked]
        repeated = ancestors([*results, *self.delays], needed_next)
        live = repeated.union(order.start)
        fixed: dict[Node, None] = {}
        for node in order.step:
            held = node.block.steady or (inner and isinstance(node.block, Input))
            if node in live and held and all(x in fixed for x in node.inputs):
                fixed[node] = None
        self.fixed = list(fixed)
        self.start = [node for node in order.start if node not in fixed]
        self.bodies = {node: body for node, body in self.bodies.items() if node in live}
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


class Program(Routine):
    """A whole diagram, with the layout of its state and of a row of its trace."""

    def __init__(self, diagram: Diagram, request: Request, dt: float) -> None:
        ready, outputs, order = prepare(diagram, request, dt)
        super().__init__(ready, outputs, order, STOP)
        self.name, self.exact = diagram.name, bool(request.lanes)
        self.timed = any(map(has_period, diagram.nodes))  # then it holds for this dt alone
        self.integrates = any(isinstance(node.block, Integrator) for node in diagram.nodes)
        self.events = [node for node in diagram.nodes if isinstance(node.block, Event)]
        self.ending_events = [i for i, x in enumerate(self.events) if getattr(x.block, "ends", 0)]
        self.records = {name: node for name, node in outputs.items() if name != STOP}
        results = {STOP, *diagram.outputs}
        # What is recorded only on request may be NaN, as in a branch that is not selected.
        self.watched = [node for name, node in outputs.items() if name in results]
        self.watched_delays = [node for node in self.delays if not isinstance(node.block, Hold)]
        own = [node for node in self.watched_delays if node.number < len(diagram.nodes)]
        self.finals = {diagram.nodes[node.number].path: node for node in own}
        self.parameters, self.named_inputs = ready.parameters, ready.inputs
        self.solver = {x.name: x for x in self.delays if x.name and x.group.name == SOLVER}
        self.sources = list(dict.fromkeys(self.handed_in()))
        # A solver is told that step 0 takes no time, so that step runs apart from the rest.
        self.spans = any(isinstance(node.block, Span | OnTick) for node in self.sources)
        self.state = Layout({node: node.shape for node in self.delays}, align=CACHE_LINE)
        self.row = Layout({name: node.shape for name, node in self.records.items()})
        self.compiled: dict[Any, Any] = {}  # by the back ends


def is_literal(node: Node) -> bool:
    """Scalar constants are written into the code. Arrays never are."""
    return isinstance(node.block, Constant) and not node.shape


def program_for(diagram: Diagram, request: Request, dt: float) -> Program:
    """The diagram's program, made once for as long as the diagram is not edited."""
    with BUILDING:
        program: Program | None = diagram.derived.get(request) or diagram.derived.get((request, dt))
        if program is None:
            program = Program(diagram, request, dt)
            diagram.derived[(request, dt) if program.timed else request] = program
        return program
