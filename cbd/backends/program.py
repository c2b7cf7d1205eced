"""A diagram made ready to run: the one description that every back end works from."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np

from cbd.backends.layout import CACHE_LINE, Layout
from cbd.backends.preparation import DROPPED, Request, prepare
from cbd.blocks import (
    Constant,
    Hold,
    Input,
    Loop,
    OnTick,
    Source,
    Span,
    TransportDelay,
)
from cbd.blocks.continuous import Log
from cbd.blocks.control import While
from cbd.build.diagram import Diagram
from cbd.build.naming import first_names, state_names
from cbd.core.node import Node
from cbd.core.schedule import Order, by_number
from cbd.rewrite.constants import settable
from cbd.rewrite.periods import has_period, held_name
from cbd.solvers.choice import is_continuous
from cbd.solvers.report import CURVE, STOP
from cbd.solvers.sampling import sampled_blocks
from cbd.solvers.tableaus import FIXED_STEP

BUILDING = RLock()  # threads that want the same code wait for one to make it
MOST_PROGRAMS = 8  # that a diagram keeps; the one least recently used goes first


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the garbage collector. Making many blocks sets it off, and it finds nothing to free."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Routine:
    """The blocks of a diagram, or of a Loop's body, in the order in which they run.

    The `fixed` blocks never change, so they run once. Then `start` finds the initial values, and
    then `step` is repeated. A block that no output, state or check needs is left out.

    To *watch* a value is to test it for a NaN or an infinity, which stops the run.
    """

    def __init__(
        self,
        diagram: Diagram,
        outputs: Mapping[str, Node],
        order: Order,
        stop: str | None,
        inputs_are_fixed: bool = False,
    ) -> None:
        self.inputs = list(diagram.inputs.values())
        self.outputs = dict(outputs)
        self.stop = None if stop is None else self.outputs.get(stop)
        self.read_after_step = list(outputs.values())
        self.delays = order.states
        self.watched_delays: list[Node] = []  # none in a Loop: its NaN may be a rejected trial's
        self.checks = [node for node in order.step if node.block.checks]
        self.order = order.needed_for([*self.outputs.values(), *self.checks])

        live = {*self.order.start, *self.order.step}
        fixed: dict[Node, None] = {}  # a set that keeps its order
        for node in order.step:
            is_fixed_input = inputs_are_fixed and isinstance(node.block, Input)
            varies = node.block.time_varying and not is_fixed_input
            if node in live and not varies and all(x in fixed for x in node.inputs):
                fixed[node] = None
        self.fixed = list(fixed)
        self.start = [node for node in self.order.start if node not in fixed]
        self.step = [node for node in self.order.step if node not in fixed]
        self.bodies = {
            node: body_of(node.block)
            for node in order.step
            if isinstance(node.block, Loop) and node in live
        }

    def blocks(self) -> Iterator[Node]:
        """Every block, those inside loops too."""
        yield from dict.fromkeys([*self.fixed, *self.start, *self.step])
        for body in self.bodies.values():
            yield from body.blocks()

    def external_sources(self, in_loop: bool = False) -> Iterator[Node]:
        """The sources whose values the driver supplies. A loop's inputs come from its ports."""
        for node in (*self.fixed, *self.start, *self.step):
            from_port = in_loop and node.block.time_varying
            if isinstance(node.block, Source) and not from_port and not is_literal(node):
                yield node
        for body in self.bodies.values():
            yield from body.external_sources(in_loop=True)


def body_of(loop: Loop) -> Routine:
    """The Routine inside a Loop. What depends only on its inputs is computed before its rounds.

    That is not done for a While, which may have no rounds at all.
    """
    order = loop.body.order()
    is_while = isinstance(loop, While)
    body = Routine(loop.body, loop.body.outputs, order, loop.until, inputs_are_fixed=not is_while)
    if is_while:
        body.read_after_step.clear()  # its outputs are its Delays, as the last round leaves them
    return body


class Program(Routine):
    """A whole diagram, with the layout of its state and of a row of its trace.

    `diagram` is the rewritten one. `report` holds the states in which its solver, if it has one,
    tells the driver how far it has come.
    """

    def __init__(self, diagram: Diagram, request: Request, dt: float) -> None:
        self.diagram, outputs, order, self.report = prepare(diagram, request, dt)
        super().__init__(self.diagram, outputs, order, STOP)
        self.name = diagram.name
        self.lanes = request.lanes  # how many members of a sweep it runs at once, or 0
        members = (self.lanes,) if self.lanes else ()
        self.compiled: dict[Any, Any] = {}  # each back end keeps its code here
        self.nodes = list(self.blocks())

        # What goes in.
        self.parameters = self.diagram.parameters
        for name in request.constants:
            constant = settable(diagram, name)
            assert constant
            self.parameters[name] = self.diagram.nodes[constant.number]
        self.swept = [self.diagram.names[path] for path in request.swept]
        self.named_inputs = self.diagram.inputs
        self.sources = list(dict.fromkeys(self.external_sources()))
        self.source_paths = [node.path for node in self.sources]

        # What comes out. Only outputs are watched: a signal in an unselected branch may be NaN.
        self.records = {name: node for name, node in outputs.items() if name != STOP}
        self.watched = [x for name, x in outputs.items() if name == STOP or name in diagram.outputs]
        self.row = Layout({name: node.shape + members for name, node in self.records.items()})

        # What it remembers.
        self.state = Layout({node: node.shape + members for node in self.delays}, align=CACHE_LINE)
        self.watched_delays = [node for node in self.delays if not isinstance(node.block, Hold)]
        self._name_states(diagram)
        if self.lanes:
            self.hidden[DROPPED] = self.diagram.names[DROPPED]

        # How time passes.
        self.has_periods = any(has_period(node) for node in self._own_states)
        self.integrates = any(is_continuous(x) for x in diagram.nodes if x.block.needs_clock)
        self.needs_ticks = (
            not self.report or request.method in FIXED_STEP or bool(sampled_blocks(diagram))
        )
        self.log = next((x.block for x in self.nodes if isinstance(x.block, Log)), None)
        # A solver is told that step 0 takes no time, so that step runs apart from the rest.
        self.reads_span = any(isinstance(node.block, Span | OnTick) for node in self.sources)

    def _name_states(self, diagram: Diagram) -> None:
        """Sort the states into `finals`, which a trace lists, and `hidden` ones, for resuming."""
        nodes = self.diagram.nodes
        names = state_names(diagram)
        listed = first_names(names)
        self._own_states = list(listed)
        # A transport delay remembers a whole stretch of time, which no one value could stand for.
        self.delay_lines = [x.owner.path for x in listed if isinstance(x.block, TransportDelay)]
        listed = {x: name for x, name in listed.items() if not isinstance(x.block, TransportDelay)}
        names = {name: x for name, x in names.items() if x in listed}
        self.finals: dict[str, Node] = {}
        self.hidden: dict[str, Node] = {}
        self.slow: dict[str, str] = {}  # each hidden output of a Delay with a period: that Delay
        for node, name in listed.items():
            kept = self.hidden if isinstance(node.block, Hold) else self.finals
            kept[name] = nodes[node.number]
            if has_period(node):
                self.slow[held_name(node)] = name
                self.hidden[held_name(node)] = self.diagram.names[held_name(node)]
        self.states = self.finals | self.hidden
        self.state_aliases = {name: listed[x] for name, x in names.items() if name != listed[x]}

    @cached_property
    def lasting_cells(self) -> Any:
        """The places in the state that every method has, to carry over when a run turns stiff.

        They are all but those of the curve through the solver's last step.
        """
        delays = sorted((x for x in self.delays if x.group.name != CURVE), key=by_number)
        return np.r_[tuple(self.state.spans[x] for x in delays)]

    def __getstate__(self) -> dict[str, Any]:
        """Generated code is made again when it is needed."""
        return vars(self) | {"compiled": {}}


def is_literal(node: Node) -> bool:
    """Scalar constants are written into the code. Arrays never are."""
    return isinstance(node.block, Constant) and not node.shape


def program_for(diagram: Diagram, request: Request, dt: float) -> Program:
    """The diagram's program. The last few are kept, for as long as the diagram is not changed."""
    with BUILDING:
        kept = diagram.derived  # in order of use. Only a program with periods depends on dt.
        program: Program | None = kept.pop(request, None) or kept.pop((request, dt), None)
        if program is None:
            with without_collecting():
                program = Program(diagram, request, dt)
        kept[(request, dt) if program.has_periods else request] = program
        if len(kept) > MOST_PROGRAMS:
            del kept[next(iter(kept))]
        return program
