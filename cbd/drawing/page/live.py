"""What a browser needs to make a run again: steppers, and the numbers that feed them.

A `Model` is a diagram that keeps all the signals of a step in one row. The first model is the
whole diagram. The body of each Loop is another, whose steps are the Loop's rounds.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cbd.backends.javascript import LIBRARY
from cbd.backends.preparation import Request
from cbd.backends.program import Program
from cbd.blocks import Array, Block, Given, Input, Loop, Noise, Parameter, Result
from cbd.blocks.control import While
from cbd.blocks.ticks import whole_ticks
from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import needed_in_step, sort
from cbd.drawing.content.values import settings_of
from cbd.drawing.content.wrappers import is_wire
from cbd.drawing.page.packing import Store
from cbd.drawing.page.slider_settings import make_parameters, slider_settings
from cbd.drawing.page.steppers import CannotRun, Stepper
from cbd.drawing.symbols.marks import printable
from cbd.rewrite.initial import parameter_for
from cbd.run.feeds import NoiseStream
from cbd.run.recipe import Recipe
from cbd.run.setup import Setup, find
from cbd.run.trace import Trace

MOST_STEPS = 2_000_000
MOST_BLOCKS = 20_000
MOST_NUMBERS = 4_000_000  # in all the signals of one step, and again in all that is fed in
MOST_BYTES = 4_000_000  # of what is fed in, once it is packed
MOST_INPUTS = 16_000_000  # numbers of one input, counting repeats
FEW_INPUTS = 50_000  # up to this many, repeated rows are not looked for
EDITED = "the diagram is no longer the one that was run"
TOO_MUCH_DATA = "its data are too large for a page"


class Feed(NamedTuple):
    """Where a source's numbers are in the store."""

    position: int
    stride: int = 0  # from one step to the next
    order: int | None = None  # if repeated rows are stored once, where their indices are


class Model:
    """A diagram with its steppers and its inputs.

    In the drawing's graph, its block n has the number `first` + n, and its paths have a `prefix`.
    """

    def __init__(
        self, diagram: Diagram, first: int = 0, prefix: str = "", is_drawn: bool = True
    ) -> None:
        self.diagram = diagram
        self.is_drawn = is_drawn
        self.first = first
        self.prefix = prefix
        self.parent: int | None = None  # the model that feeds it
        # What it takes from its parent: an offset in that row, a position in the store, a size.
        self.links: list[tuple[int, int, int]] = []
        self.feeds: dict[str, Feed] = {}  # by path
        self.clock: dict[str, Any] = {}
        self.steppers: list[Stepper] = []  # a second one is for a run that turns stiff

    def build(self, request: Request, dt: float = 1.0) -> None:
        d = self.diagram
        starts = dict.fromkeys(map(d.driver_of, d.nodes))
        if sum(prod(node.shape) for node in starts) > MOST_NUMBERS:
            raise CannotRun("its signals are too large for a page")
        request = request._replace(extras=tuple((row_name(node), node) for node in starts))
        program = Program(d, request, dt)
        self.steppers.append(Stepper(program))
        if program.report and request.method == "auto":
            with suppress(CannotRun):  # that of a large system needs SciPy, and may not be needed
                self.steppers.append(Stepper(Program(d, request._replace(method="stiff"), dt)))

    def offset(self, node: Node) -> int:
        """Where one of its signals is in a row."""
        return self.steppers[0].program.row.offsets[row_name(self.diagram.driver_of(node))]

    def nan_candidates(self) -> list[tuple[int, int, str]]:
        """The offset, size and name of each block that could make a NaN, in the order they run."""
        order, _ = sort(self.diagram.nodes, needed_in_step)
        computed = [x for x in order if not (isinstance(x.block, Given | Loop) or is_wire(x))]
        return [(self.offset(x), prod(x.shape), printable(str(x))) for x in computed]


class LiveRun:
    """Raises CannotRun if the run that made the trace cannot be made again in a browser."""

    def __init__(self, diagram: Diagram, graph: Diagram, trace: Trace) -> None:
        recipe = recipe_of(trace)
        if graph.size > MOST_BLOCKS:
            raise CannotRun(f"it has more than {MOST_BLOCKS:,} blocks")
        self.graph = graph
        self.store = Store()
        self.positions: dict[Block, int] = {}  # of each Given's value in the store
        self.parameters = dict(recipe.parameters)  # and those that the rewrites add
        try:
            diagram.order()
            self.slider_settings = slider_settings(diagram)
            self.top = Model(with_parameters(diagram, recipe.given_values()))
            make_parameters(self.top.diagram, self.slider_settings)
            self.top.build(self._request(recipe), recipe.setup.dt)
        except (DiagramError, KeyError):
            raise CannotRun(EDITED) from None
        self.models = [self.top]
        self.inputs = inputs_of(diagram, recipe, trace)
        self.top.clock = self._clock(recipe, trace)
        self._feed(recipe.setup)
        for number, model in enumerate(self.models):  # which grow, so inner Loops are reached
            for node in model.diagram.nodes:
                if isinstance(node.block, Loop) and not isinstance(node.block, While):
                    self._add_body(number, node, node.block)
        self.to_json()  # which fills the store
        self._require_room(0)
        if len(self.store.packed()) > MOST_BYTES:
            raise CannotRun(TOO_MUCH_DATA)

    def code(self) -> str:
        """JavaScript that lists the makers of each model's steppers."""
        lists = [",\n".join(x.text() for x in model.steppers) for model in self.models]
        return LIBRARY + "const MAKERS = [[\n" + "\n], [\n".join(lists) + "\n]];\n"

    def to_json(self) -> list[dict[str, Any]]:
        """What static/driver.js needs for each model."""
        return [
            {
                "name": printable(model.prefix[:-1]),
                "parent": model.parent,
                "links": model.links,
                "clock": model.clock,
                "nanCandidates": model.nan_candidates() if model is self.top else [],
                "steppers": [self._stepper_json(model, stepper) for stepper in model.steppers],
            }
            for model in self.models
        ]

    def _stepper_json(self, model: Model, stepper: Stepper) -> dict[str, Any]:
        sources = [self._source(model, stepper, node) for node in stepper.program.sources]
        return stepper.to_json() | {"sources": sources}

    def position(self, block: Given) -> int:
        """Where the value of a constant or a parameter is in the store."""
        if block not in self.positions:
            self.positions[block] = self.store.add(block.value)
        return self.positions[block]

    def offsets(self) -> list[dict[int, int]]:
        """For each model, the offset in its row of each signal, by the graph's numbers."""
        tables = []
        for model in self.models:
            offsets = {
                model.first + node.number: model.offset(node) for node in model.diagram.nodes
            }
            for node in model.diagram.nodes:  # a drawing knows a Loop's result by its source
                if isinstance(node.block, Result):
                    source = self.graph.nodes[model.first + node.number]
                    while source.inputs and source is not self.graph.driver_of(source):
                        source = source.inputs[0]
                        offsets.setdefault(source.number, model.offset(node))
            tables.append(offsets)
        return tables

    def _request(self, recipe: Recipe) -> Request:
        d = self.top.diagram
        asked = recipe.setup.request
        initial = recipe.initial_values()
        self.parameters |= {parameter_for(name): value for name, value in initial.items()}
        states = recipe.setup.program.states
        numbered = tuple((states[name].number, name) for name in initial)
        stop = asked.stop and find(d, asked.stop.path)
        return Request(asked.method, stop=stop, initial=numbered)

    def _clock(self, recipe: Recipe, trace: Trace) -> dict[str, Any]:
        """When the steps are. Tick k is at k * dt, unless "times" lists them all.

        If the run ends between two ticks, "short" is the time of that last, shorter step. If its
        chosen times begin after 0, it has one "unwanted" tick before them, which gives no row.
        """
        setup = recipe.setup
        lengths = [len(x) for name, x in self.inputs.items() if not self.is_held(name)]
        ticks = min([recipe.ticks, *lengths])
        if ticks > MOST_STEPS:
            raise CannotRun(f"it has more than {MOST_STEPS:,} steps")
        times = np.arange(ticks) * setup.dt if setup.tick_times is None else setup.tick_times.copy()
        short = None
        if recipe.until is not None and ticks == recipe.ticks:
            if whole_ticks(recipe.until, setup.dt) is not None:
                times[-1] = recipe.until
            elif setup.program.integrates:
                short = recipe.until
        unwanted = 1 if setup.tick_times is not None and trace.time[0] > 0 else 0
        on_ticks = trace.time[:-1]  # an event may have ended it between two
        expected = times[unwanted:][: len(on_ticks)]
        if len(expected) < len(on_ticks) or not np.allclose(on_ticks, expected, rtol=1e-12, atol=0):
            raise CannotRun("its rows are not at its ticks")
        return {
            "dt": setup.dt,
            "ticks": ticks,
            "last": float(times[-1]),
            "times": None if setup.tick_times is None else self.store.add(times),
            "short": short,
            "age": setup.age,
            "unwanted": unwanted,
        }

    def is_held(self, name: str) -> bool:
        """Whether an input was given one value for the whole run."""
        return bool(self.inputs[name].shape == self.top.diagram.inputs[name].shape)

    def _feed(self, setup: Setup) -> None:
        """Noise is drawn here, so that the page has the very numbers that the run had."""
        ticks = self.top.clock["ticks"]
        for node in self.top.diagram.nodes:
            size = prod(node.shape)
            if isinstance(node.block, Noise):
                self._require_room(size * ticks)
                noise = NoiseStream(node, setup.seed, setup.age)
                feed = Feed(self.store.add(noise.rows(0, ticks)), size)
            elif not isinstance(node.block, Input):
                continue
            elif self.is_held(node.path):
                feed = Feed(self.store.add(self.inputs[node.path]))
            else:
                feed = self._store_rows(self.inputs[node.path][:ticks])
            self.top.feeds[node.path] = feed

    def _store_rows(self, values: Array) -> Feed:
        """Training shows the same samples in every epoch, so a large input's are stored once."""
        stride = values[0].size
        if values.size > MOST_INPUTS:
            raise CannotRun(TOO_MUCH_DATA)
        if values.size > FEW_INPUTS and values.ndim > 1:
            rows = np.ascontiguousarray(values).reshape(-1, values.shape[-1])
            as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
            _, firsts, order = np.unique(as_bytes, return_index=True, return_inverse=True)
            if 2 * len(firsts) <= len(rows):
                self._require_room(rows[firsts].size + len(order))
                return Feed(self.store.add(rows[firsts]), stride, self.store.add(order))
        self._require_room(values.size)
        return Feed(self.store.add(values), stride)

    def _require_room(self, numbers: int) -> None:
        if self.store.size + numbers > MOST_NUMBERS:
            raise CannotRun(TOO_MUCH_DATA)

    def _add_body(self, parent: int, node: Node, loop: Loop) -> None:
        """Add a model for the body of a Loop."""
        outer = self.models[parent]
        body = loop.body
        group = self.graph.nodes[outer.first + node.number].group
        if not body.outputs:
            return
        name, output = next(iter(body.outputs.items()))
        model = Model(body, group.outputs[name].number - output.number, group.prefix)
        model.parent = parent
        model.clock = step_clock(loop.limit)
        model.build(Request(stop=body.outputs.get(loop.until)))
        for (path, port), source in zip(body.inputs.items(), node.inputs, strict=True):
            position = self.store.add(np.zeros(port.shape))
            model.feeds[path] = Feed(position)
            model.links.append((outer.offset(source), position, prod(port.shape)))
        self.models.append(model)

    def _source(self, model: Model, stepper: Stepper, node: Node) -> dict[str, Any]:
        """Its place in `given`, and either the clock that it reads or its place in the store."""
        block = node.block
        at = stepper.given.offsets[node]
        if isinstance(block, Given):
            is_added = model is self.top and node.number >= model.diagram.size and node.name
            if is_added and node.path in self.parameters and block not in self.positions:
                self.positions[block] = self.store.add(self.parameters[node.path])
            feed = Feed(self.position(block))
        elif node.path in model.feeds:
            feed = model.feeds[node.path]
        else:
            return {"at": at, "clock": block.kind}
        return {"at": at, "size": prod(node.shape), "width": prod(node.shape[-1:])} | feed._asdict()


def row_name(node: Node) -> str:
    return f"\0{node.number}"  # unlike the name of any output


def step_clock(ticks: int) -> dict[str, Any]:
    """The clock of a model in which no time passes."""
    usual = {"times": None, "short": None, "age": 0, "unwanted": 0}
    return {"dt": 1, "ticks": ticks, "last": ticks - 1} | usual


def recipe_of(trace: Trace) -> Recipe:
    recipe = trace.recipe
    if recipe is None or recipe.setup.request.lanes:
        raise CannotRun("its trace does not say how it was run")
    if recipe.setup.last_row_only:
        raise CannotRun("its rows are not at its ticks")
    if recipe.retuned:
        raise CannotRun("a parameter was changed during the run")
    return recipe


def inputs_of(diagram: Diagram, recipe: Recipe, trace: Trace) -> dict[str, Array]:
    inputs = {}
    for name in diagram.inputs:
        if name in recipe.inputs:
            inputs[name] = recipe.inputs[name]
        elif name in trace.recorded:
            inputs[name] = trace[name]
        else:
            raise CannotRun(f'the input "{name}" was not recorded. Simulate with record=True')
    return inputs


def with_parameters(diagram: Diagram, values: Mapping[int, Array]) -> Diagram:
    """A copy in which each named constant is a Parameter, inside Loops too."""
    d = diagram.copy()
    named = settings_of(d)
    for node in d.nodes:
        block = node.block
        if isinstance(block, Given) and node in named:
            d.replace(node, Parameter(values.get(node.number, block.value)))
        elif isinstance(block, Loop) and not isinstance(block, While):
            d.replace(node, replace(block, body=with_parameters(block.body, {})))
    return d
