"""Continuous time. An Integrator becomes a Delay of its last value, and a solver's way on from it.

A step first moves the integrators up to its own time, so that nothing is evaluated past the end.
The solver may pause short of that time, at an event or a switching time. Such a step is no tick:
sampled blocks hold, and the driver, told by the STOP output, asks again for the same tick.
"""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from math import prod
from operator import or_

from cbd import blocks
from cbd.blocks import Delay, Event, Hold, Integrator, Piecewise, Sample, Time
from cbd.blocks.ticks import ROUNDING
from cbd.build.diagram import Diagram
from cbd.build.functions import maximum, minimum, sign, where
from cbd.build.signals import Signal
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.rewrite.cones import Cone, Vector, descendants, is_held, separate_start, unchanging
from cbd.rewrite.jacobian import is_opaque
from cbd.solvers.control import Limits, Reached, crossed, integrate, patience, rounds
from cbd.solvers.methods import FIXED_STEP, METHODS
from cbd.solvers.watchdogs import against_chatter, against_crawling

STOP = ""  # the output that ends a run; no user's output has this name
RTOL, ATOL = 1e-8, 1e-12
FINEST_FEATURE = 1e-4  # of dt: the solver looks this closely at corners and jumps
SOLVER = "(solver)"  # the group of the parameters below, and of the Holds that the driver reads


def is_continuous(node: Node) -> bool:
    return isinstance(node.block, Integrator | Event)


def of_kind(d: Diagram, kind: type) -> list[Node]:
    return [node for node in d.nodes if type(node.block) is kind]


class Flow:
    """The blocks that change between ticks, as f(t, x) and g(t, x)."""

    def __init__(self, d: Diagram, wires: dict[Node, Node], moving: Sequence[Node]) -> None:
        states, events = of_kind(d, Integrator), of_kind(d, Event)
        # Copies, so that messages can name them as the user knows them.
        self.states: Sequence[Node] = list(map(copy, states))
        self.directions: Sequence[int] = [
            node.block.direction for node in events if isinstance(node.block, Event)
        ]
        leaves = [wires[node] for node in moving]
        self.clocks = len(moving) - len(states)
        flowing = descendants(d, leaves, flows)
        self.f = Cone(d, leaves, [node.inputs[0] for node in states], flowing)
        self.g = Cone(d, leaves, [node.inputs[0] for node in events], flowing)
        with d.group(SOLVER, generated=True):
            pairs = [sides(d, node) for node in dict.fromkeys([*self.f.order, *self.g.order])]
        flowing = descendants(d, leaves, flows)
        self.k = Cone(d, leaves, [x for pair in pairs for x in pair], flowing)
        self.has_kinks = bool(self.k.targets)
        self.opaque, self.work = is_opaque(self.f), sum(prod(x.shape) for x in self.f.order)
        self.work += sum(prod(node.shape) for node in states)
        self.timed = not self.f.used.isdisjoint(leaves[: self.clocks])

        # Everything else that they read keeps the value that it had in the last step.
        constant = unchanging(d)
        outside = dict.fromkeys([*self.f.outside, *self.g.outside, *self.k.outside])
        held = [x for x in outside if x not in constant and not isinstance(x.block, Hold)]
        self.f.instead = self.g.instead = self.k.instead = instead = {}
        for node, start in zip(held, separate_start(d, held), strict=True):
            with d.on_behalf_of(node):
                instead[node] = d.place(Hold(), [node, start])

    def slope(self, t: Signal, x: Vector) -> Vector:
        return self.f([*[t] * self.clocks, *x], "stage")

    def levels(self, t: Signal, x: Vector) -> Vector:
        return self.g([*[t] * self.clocks, *x], "levels")

    def kinks(self, t: Signal, x: Vector) -> list[tuple[Signal, Signal]]:
        """Pairs of values: f has a corner or a jump wherever those of a pair meet."""
        values = self.k([*[t] * self.clocks, *x], "kinks")
        return list(zip(values[::2], values[1::2], strict=True))


def flows(node: Node) -> bool:
    """Whether its output follows its inputs between ticks."""
    return node.block.feedthrough and not is_held(node)


def sides(d: Diagram, node: Node) -> list[Node]:
    """The two values that meet where a block has a corner or a jump, if it has any."""
    pair = node.block.switch(Signal(d, node), [Signal(d, source) for source in node.inputs])
    return [d.node_of(side) for side in pair or ()]


def discretise(d: Diagram, method: str) -> None:
    states, events, clocks = (of_kind(d, kind) for kind in (Integrator, Event, Time))
    kinds = Delay, Sample, blocks.Input, blocks.Noise, blocks.Tick, blocks.Age
    sampled, switches = [node for kind in kinds for node in of_kind(d, kind)], of_kind(d, Piecewise)
    resets = {event: resets_of(d, event) for event in events}
    wires = d.interpose([*clocks, *states, *sampled])
    flow = Flow(d, wires, [*clocks, *states])
    last = [Signal(d, node) for node in states]

    with d.group(SOLVER):
        now, on_tick = d.time, d.put(blocks.OnTick())
        fired: Vector = []
        if method in FIXED_STEP and not events:
            before = hold(now, 0) if flow.timed else now
            x = METHODS[method](flow, before, d.put(blocks.Span()), now, last).x
        else:
            x, now, arrived, fired = controlled(d, flow, method, last, switches, resets)
            on_tick = on_tick & arrived

    for node in clocks:
        d.rewire(wires[node], 0, now.node)
    for node, value in zip(states, x, strict=True):
        d.replace(node, Delay(), [value.node, node.inputs[1]])
        d.rewire(wires[node], 0, value.node)
    for event, happened in zip(events, fired, strict=True):
        with d.on_behalf_of(event):
            for state, value in zip(resets[event], event.inputs[2::2], strict=True):
                new = where(happened, Signal(d, value), Signal(d, state.inputs[0]))
                d.rewire(state, 0, new.node)
        d.replace(event, blocks.Wire(), [happened.node])
    for node in sampled:
        signal = Signal(d, node)
        with d.on_behalf_of(node):
            shown = d.put(Hold(signal.filled(0)))
            shown.next = where(on_tick, signal, shown)
            d.rewire(wires[node], 0, shown.next.node)
            if isinstance(node.block, Delay):
                d.rewire(node, 0, where(on_tick, signal.next, signal).node)


def controlled(
    d: Diagram,
    flow: Flow,
    method: str,
    last: Vector,
    switches: Sequence[Node],
    resets: dict[Node, list[Node]],
) -> tuple[Vector, Signal, Signal, Vector]:
    """The integrators, the time reached, whether that is the step's own, and each event."""
    target, adaptive = d.time, method not in FIXED_STEP
    t, h = d.put(Hold(0), name="time"), d.put(Hold(d.dt * (1e-4 if adaptive else 2)), name="h")
    strain, effort, jolted = d.put(Hold(0)), d.put(Hold(0)), d.put(Hold(0))
    end = target
    for switch in switches:
        until = hold(Signal(d, switch.inputs[1]), float("inf"))
        end = where((until > t) & (until < target * (1 - ROUNDING)), minimum(end, until), end)
    # After a reset comes a pause of no length, in which the other blocks see the new states.
    end = where(jolted, t, end) if any(resets.values()) else end
    overshoots = [d.put(Hold(0)) for _ in resets]
    tolerances = d.parameter("rtol", RTOL), d.parameter("atol", ATOL)
    limits = Limits(end, *tolerances, FINEST_FEATURE * d.dt if adaptive else None, overshoots)
    reached = integrate(flow, method, Reached(t, h, strain, effort, last, [], []), limits)
    arrived = reached.t >= target

    fired = []
    for i, (event, states) in enumerate(resets.items()):
        # A crossing in the solver's last step, or a jump as sampled blocks or a reset moved on.
        level, earlier, direction = Signal(d, event.inputs[0]), d.put(Hold(0)), flow.directions[i]
        before, after = where(jolted, earlier, reached.before[i]), reached.after[i]
        fired.append(crossed(direction, before, after) | crossed(direction, before, level))
        # A jump away from 0 counts too, unless reaching 0 from the other side already did.
        side, away = d.put(Hold(0)), sign(level) * (after == 0)
        came = where(before, sign(before), side)
        side.next = where(level, sign(level), came)
        fired[-1] |= (away != 0) & (away * direction >= 0) & (away * came >= 0)
        earlier.next = where(fired[-1], 0, level)
        peak = d.put(Hold(0))
        peak.next = maximum(peak, abs(before))
        slight = fired[-1] & (abs(after) < 1e-9 * peak.next) & bool(states)
        overshoots[i].next = where(slight, after, overshoots[i])
        hold(fired[-1], 0, f"event {i}")
    jolts = [happened for happened, states in zip(fired, resets.values(), strict=True) if states]
    t.next, jolted.next = reached.t, reduce(or_, jolts, d.constant(0))
    # The solver then starts from a tiny step, or it could miss the whole of a low bounce.
    h.next = where(jolted.next, ROUNDING * reached.t, reached.h)
    strain.next = where(arrived, 0, reached.strain)
    weary = reached.effort >= rounds(flow)  # time for the driver to listen for Ctrl-C
    effort.next = where(weary, 0, reached.effort)

    asked = arrived & Signal(d, d.outputs[STOP]) if STOP in d.outputs else d.constant(0)
    hold(reached.strain > patience(flow), 0, "too stiff")
    hold(asked, 0, "asked to stop")
    hold(arrived, 0, "arrived")
    verdict = against_crawling(weary, reached.effort, reached.t, flow.has_kinks)
    for event, happened in zip(resets, fired, strict=True):
        verdict = verdict * against_chatter(event, happened, reached.t)
    pause = reduce(or_, fired, asked | weary | ~arrived) * verdict
    d.set_outputs(d.outputs | {STOP: pause.node})
    return reached.x, reached.t, arrived, fired


def hold(signal: Signal, initial: float, name: str | None = None) -> Signal:
    return signal.diagram.put(Hold(initial), signal, name=name)


def resets_of(d: Diagram, event: Node) -> list[Node]:
    """The integrators that an event sets. Each may have come through ports or under a new name."""
    states = [d.driver_of(node) for node in event.inputs[1::2]]
    for node in states:
        if not isinstance(node.block, Integrator):
            raise DiagramError(f"{event} can reset only integrators, and {node} is not one.")
    return states
