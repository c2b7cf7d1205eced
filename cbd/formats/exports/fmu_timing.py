"""What an FMU does about the gap between its master's steps.

A master sets the inputs, takes a step, and then gets the outputs. So an FMU sees each input as a
staircase, and its master sees each output only at the end of a stair. Most outputs lose little by
that. A derivative loses everything: it answers each stair with a spike, which is over by the end.

So an output that can act as a derivative is *averaged*: the master gets its mean over the step,
spike and all. The inputs behind it are extrapolated along their slopes, so that a smooth input has
no stairs, and makes no spikes for a limit to cut off. fmi.c works out the means.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cbd import blocks
from cbd.build.diagram import Diagram, Method
from cbd.build.functions import clip, delay, maximum, minimum, where
from cbd.build.gradients import finite_or
from cbd.build.signals import Signal, at_rest
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, sort
from cbd.rewrite.cones import descendants
from cbd.rewrite.periods import has_period
from cbd.standard import derivator

FILTERS = ("pid", "transfer_function", "state_space")  # the icons of the library's linear blocks


class Timing(NamedTuple):
    diagram: Diagram  # the one to export, in which the user's blocks keep their numbers
    averaged: set[str]  # the outputs of which a master gets the mean over its step
    areas: dict[str, str]  # for those that move between ticks, the output that integrates that move


def read_in_step(node: Node) -> Sequence[Node]:
    """The inputs that act on a block's output at once. For a state, those are only its limits."""
    return node.inputs if node.block.feedthrough else node.inputs[2:]


def require_free_step(d: Diagram) -> None:
    """An FMU can tick at its master's steps unless a block counts ticks to tell the time."""
    reads_dt = descendants(d, [x for x in d.nodes if isinstance(x.block, blocks.TimeStep)])
    for node in d.nodes:
        reads_tick = any(isinstance(x.block, blocks.Tick) for x in node.inputs)
        if has_period(node) or (reads_tick and node in reads_dt):
            raise DiagramError(
                f"{node.owner} counts ticks to tell the time, so the FMU needs a fixed step.",
                remedy="Export it with a dt, such as --dt 0.01 or dt=0.01.",
                block=node.owner.path,
            )


class Routes:
    """By how many routes each input reaches a block: directly, or through different lags.

    A lag is a transport delay, or some integrators with feedback, which can catch up with an input
    within one step. Two routes can then cancel, as they do in a filtered derivative.
    """

    def __init__(self, d: Diagram) -> None:
        self.d = d
        # A place on a route is an input, or a lag. A lag goes by the first of its states.
        self.place_of = {node: node for node in d.inputs.values()}
        self.reached_by = {node: {node} for node in d.inputs.values()}
        self.reached_twice_by: dict[Node, set[Node]] = {node: set() for node in d.inputs.values()}
        # A transfer function is a chain of states. All but the last are derivatives already.
        self.derivatives = {
            node.inputs[0]
            for node in d.nodes
            if isinstance(node.block, blocks.Integrator) and node.group.icon == "transfer_function"
        }
        for lag in self.lags():
            once, twice = self.inputs_of(state.inputs[0] for state in lag)
            self.place_of |= dict.fromkeys(lag, lag[0])
            self.reached_by[lag[0]] = once
            self.reached_twice_by[lag[0]] = twice

    def lags(self) -> list[list[Node]]:
        """The states of each lag. A lag comes after those that feed it."""
        kinds = blocks.Integrator | blocks.TransportDelay
        states = {node for node in self.d.nodes if isinstance(node.block, kinds)}
        feeding = {x: list(ancestors(x.inputs[:1], read_in_step) & states) for x in states}
        order, loops = sort(states, feeding.__getitem__)
        loop_from = {loop[0]: loop for loop in loops}
        in_a_loop = {state for loop in loops for state in loop}
        lags = []
        for state in order:
            if state in loop_from:
                lags.append(loop_from[state])
            elif state not in in_a_loop and isinstance(state.block, blocks.TransportDelay):
                lags.append([state])
        return lags

    def inputs_of(self, nodes: Iterable[Node]) -> tuple[set[Node], set[Node]]:
        """The inputs that reach some blocks at all, and those that do by two routes or more."""
        sources = ancestors(nodes, read_in_step)
        once: set[Node] = set()
        twice: set[Node] = set()
        for place in {self.place_of[x] for x in sources if x in self.place_of}:
            twice |= self.reached_twice_by[place] | (once & self.reached_by[place])
            once |= self.reached_by[place]
        for state in sources & self.derivatives & self.place_of.keys():
            twice |= self.reached_by[self.place_of[state]]
        return once, twice

    def twice(self, node: Node) -> set[Node]:
        return self.inputs_of([node])[1]


def timing_of(original: Diagram, method: Method) -> Timing:
    d = original.copy()
    routes = Routes(d)
    inputs = set(d.inputs.values())
    delays = {node for node in descendants(d, inputs) if type(node.block) is blocks.Delay}

    sampled_derivatives = []
    filtered_derivatives = []
    for name, node in d.outputs.items():
        sources = ancestors([node], read_in_step)
        is_direct = not sources.isdisjoint(inputs)
        # Euler's method does nothing between ticks, so only a direct output can miss anything.
        if routes.twice(node) and (is_direct or method != "euler"):
            filtered_derivatives.append(name)
        elif is_direct and not sources.isdisjoint(delays):
            sampled_derivatives.append(name)

    if method != "euler":
        readers = [*d.outputs.values(), *(node.inputs[0] for node in delays)]
        extrapolate(d, {source for node in readers for source in routes.twice(node)})
    areas = add_areas(d, filtered_derivatives)
    return Timing(d, {*sampled_derivatives, *filtered_derivatives}, areas)


def extrapolate(d: Diagram, inputs: Collection[Node]) -> None:
    """Between ticks, let each input go on along the gentler of its last two slopes.

    This is the minmod limiter. An input that jumps, or turns round, has no slope and is held.
    """
    for node, wire in d.interpose(sorted(inputs, key=by_number)).items():
        with d.instance("extrapolation", is_block=True):
            u = Signal(d, node)
            latest = derivator(u, at_rest(u))
            earlier = delay(latest, at_rest(u))
            slope = clip(latest, minimum(earlier, 0), maximum(earlier, 0))
            since_tick = d.time - d.time.through(blocks.Sample())
            d.rewire(wire, 0, (u + slope * since_tick).node)


def add_areas(d: Diagram, names: Sequence[str]) -> dict[str, str]:
    """Integrate how far each output has moved since the last tick. Returns the new outputs' names.

    The mean over a step is then the value at the tick, plus the area over the step's length. An
    output that stays still has no area, so its mean has no rounding error.
    """
    if not names:
        return {}
    outputs = dict(d.outputs)
    before = before_the_start(d, [outputs[name] for name in names])
    areas = {}
    for name in names:
        with d.instance("mean", is_block=True):
            y = shown = Signal(d, outputs[name])
            if y.node in before:
                shown = where(d.time == 0, finite_or(Signal(d, before[y.node]), y), y)
            area = d.integrator("area", at_rest(y))
            area.derivative = y - shown.through(blocks.Sample())
        areas[name] = f"{name} area"
        while areas[name] in outputs:
            areas[name] += "'"
        outputs[name] = shown.node
        outputs[areas[name]] = area.node
    d.set_outputs(outputs)
    return areas


def filter_inputs(d: Diagram) -> set[Node]:
    """The signals that are 0 while a filter is at rest.

    For the library's filters, that is the input. For one made by hand, it is the derivative of its
    integrator, unless that is itself an output, as a plant's acceleration may be.
    """
    filters = [group for group in d.groups.values() if group.icon in FILTERS]
    signals = {next(iter(group.inputs.values())) for group in filters}
    outputs = set(map(d.driver_of, d.outputs.values()))
    for node in d.nodes:
        if isinstance(node.block, blocks.Integrator):
            derivative = d.driver_of(node.inputs[0])
            sources = ancestors([derivative], read_in_step)
            is_lag = node in sources and not sources.isdisjoint(d.inputs.values())
            if is_lag and derivative not in outputs:
                signals.add(derivative)
    return signals


def before_the_start(d: Diagram, outputs: Sequence[Node]) -> dict[Node, Node]:
    """Copies of the blocks between the filters and some outputs, with the filters at rest.

    A filter starts from rest, so its first input is a jump, which it answers with a spike. The
    first mean has that spike's true area. A master that got its peak would hold it for a step.
    """
    sources = ancestors(outputs, read_in_step)
    zeros = filter_inputs(d) & sources

    def passes_on(node: Node) -> bool:
        is_event = isinstance(node.block, blocks.Event)
        return node in sources and node.block.feedthrough and not is_event

    copies = {}
    with d.instance("before the start", is_block=True):
        for node in sorted(descendants(d, zeros, passes_on), key=by_number):
            block = blocks.Constant(np.zeros(node.shape)) if node in zeros else node.block
            copies[node] = d.duplicate(node, block, named=False)
    for node, copy in copies.items():
        if node not in zeros:
            d.replace(copy, node.block, [copies.get(x, x) for x in node.inputs])
    return copies
