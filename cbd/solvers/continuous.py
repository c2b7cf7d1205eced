"""Wiring a solver into a diagram, in the place of its integrators, events and transport delays.

A step of the diagram first lets the solver cover that step's time, and reads the states from its
curve. The user's blocks then run as ever. If they change what the flow reads, the solver goes back.

The solver may stop short: at an event that ends the run, or to let the driver hear Ctrl-C. Such a
step is no tick. Sampled blocks hold, and the driver, told by the STOP output, asks again.
"""

from copy import copy

from cbd import blocks
from cbd.blocks import Check, Delay, Guard, Hold, Time, Wire
from cbd.blocks.continuous import Log
from cbd.build.diagram import Diagram
from cbd.build.naming import first_names, state_names
from cbd.build.signals import Signal, apply
from cbd.core.node import Node
from cbd.core.schedule import ancestors
from cbd.rewrite.cones import separate_start, unchanging
from cbd.rewrite.control_flow import leaves, quieten, rebuilt, when
from cbd.solvers import history, solver
from cbd.solvers.controller import Tolerances, finest_step
from cbd.solvers.flow import Flow
from cbd.solvers.memory import Memory
from cbd.solvers.report import CURVE, SOLVER, STOP, Culprits, Failure, Report
from cbd.solvers.sampling import hold_between_ticks, sampled_blocks
from cbd.solvers.settling import settle
from cbd.solvers.sliding import VisibleSliders
from cbd.solvers.stepping import SAME_TIME, Task
from cbd.solvers.structure import Wiring
from cbd.solvers.tableaus import FIXED_STEP, method_for
from cbd.solvers.vectors import Vector, clip, either, finite_or, spread, where


class Installation:
    """Each method below adds the blocks of one part of a step, in order."""

    task: Task
    memory: Memory
    arrived: Signal  # whether the solver reached the step's own time
    now: Signal  # and if not, where it stopped

    def __init__(self, d: Diagram, method: str, standalone: bool, in_lanes: bool) -> None:
        self.in_lanes = in_lanes
        self.d = d
        self.standalone = standalone
        self.flow = flow = Flow(d, adaptive=method not in FIXED_STEP)
        self.wiring = Wiring(flow)
        self.constant = unchanging(d)
        self.log = self.new_log()
        self.culprits = Culprits(
            list(map(copy, flow.integrators)),  # as they are now, and as the user knows them
            self.wiring.states,
            [copy(surface.user) for surface in flow.surfaces],
            self.wiring.surfaces,
            list(map(copy, flow.delays)),
        )
        self.sliders = VisibleSliders(d, self.wiring)
        clocks = [node for node in d.nodes if isinstance(node.block, Time)]
        sampled = sampled_blocks(d)
        states = [*flow.integrators, *flow.discrete_states, *flow.delays]
        self.wires = d.interpose([*clocks, *states, *sampled, *self.sliders.nodes])
        limits = [x for node in flow.integrators for x in node.inputs[2:]]
        self.first_limits = dict(zip(limits, separate_start(d, limits), strict=True))

        with d.group(SOLVER, generated=True):
            self.set_task(method)
            self.starts = [self.within_limits(node) for node in flow.integrators]
            first = d.size
            self.recall()
            self.memory = solver.advance(self.task, self.memory, self.log)
            with d.group("sampler", generated=True):
                self.sample()
                self.raise_failures()
            with d.group("held values", generated=True):
                self.follow_changes()
            quieten(d, d.nodes[first:])
            self.report = self.remember()
            on_tick = d.put(blocks.OnTick()) * self.arrived
        for node in clocks:
            d.rewire(self.wires[node], 0, self.now.node)
        hold_between_ticks(d, {node: self.wires[node] for node in sampled}, on_tick)

    def signal(self, node: Node) -> Signal:
        """One of the user's blocks, as its readers see it."""
        return Signal(self.d, self.wires.get(node, node))

    def new_log(self) -> Log | None:
        flow = self.flow
        if not flow.events:
            return None
        names = first_names(state_names(self.d))
        states = [*flow.integrators, *(node for node in flow.discrete_states if node.name)]
        shapes = tuple((names[node], node.shape) for node in states)
        return Log(tuple(event.path for event in flow.events), shapes, 0)

    def set_task(self, name: str) -> None:
        d = self.d
        flow = self.flow
        delays = [Signal(d, node.inputs[2]) for node in flow.delays]
        for node, delay in zip(flow.delays, delays, strict=True):
            with d.on_behalf_of(node):
                d.check(delay > 0, "its delay must be a time above 0.")

        # Between ticks, what the flow reads keeps the value that it had at the last one.
        self.last_held = {}
        for node in flow.held:
            if node not in self.constant:
                with d.on_behalf_of(node):
                    self.last_held[node] = d.put(Hold(self.signal(node).filled(0)))
        restarts = flow.surfaces or flow.delays or not flow.changing.isdisjoint(flow.held)
        method, rtol = method_for(name, is_smooth=not (restarts or flow.watch.is_blind))
        self.task = Task(
            wiring=self.wiring,
            method=method,
            adaptive=name not in FIXED_STEP,
            may_turn_stiff=name == "auto" and bool(flow.x),
            standalone=self.standalone,
            target=d.time,
            dt=d.dt,
            tolerances=Tolerances(d.parameter("rtol", rtol), d.parameter("atol", 0)),
            held=[self.last_held.get(node, self.signal(node)) for node in flow.held],
            delays=delays,
        )

    def recall(self) -> None:
        """The solver's memory, as the last step of the diagram left it."""
        d = self.d
        flow = self.flow
        initial = [Signal(d, node.inputs[1]) for node in flow.delays]
        first = solver.at_the_start(self.task, list(map(history.empty, initial, self.task.delays)))
        self.holds = []
        for name, value in leaves(first):
            with d.group(CURVE if name.startswith("curve") else "(memory)", generated=True):
                self.holds.append(d.put(Hold(value), name=name))
        memory = rebuilt(first, iter(self.holds))
        self.memory = memory._replace(
            discrete=[Signal(d, node) for node in flow.discrete_states],
            instants=memory.instants._replace(fired=self.wiring.surfaces.full(0)),
            status=memory.status._replace(ended=0.0),
        )
        self.failed_before = memory.status.failure != 0
        self.is_first = 1 - d.put(Hold(0), 1)

    def sample(self) -> None:
        """Show the user's blocks the states at the step's time, or where the solver stopped."""
        d = self.d
        flow = self.flow
        memory = self.memory
        target = self.task.target
        packing = self.wiring.states
        failed = memory.status.failure != 0
        self.arrived = either(self.is_first, (memory.t >= target * (1 - SAME_TIME)) * (1 - failed))
        self.is_sample = either(self.arrived, memory.status.ended)
        self.now = where(self.arrived, target, memory.t)

        # A sample at the very time of a reset shows the states before it.
        last = packing.pack([Signal(d, node) for node in flow.integrators])
        on_curve = self.is_sample * (1 - self.is_first)
        curve = self.task.system(memory).confined(self.now, memory.curve.at(self.now))
        self.shown = where(on_curve, curve, last)
        self.x = where(on_curve * (memory.t <= target * (1 + SAME_TIME)), memory.x, self.shown)
        for node, value in zip(flow.integrators, packing.unpack(self.shown), strict=True):
            d.rewire(self.wires[node], 0, value.node)
        for node, value in zip(flow.discrete_states, memory.discrete, strict=True):
            d.rewire(self.wires[node], 0, value.node)
        for node, past in zip(flow.delays, self.task.pasts(memory), strict=True):
            window = past.moved_on(self.now * (1 + SAME_TIME)).window
            d.rewire(self.wires[node], 0, history.value_at(window, self.now - past.delay).node)
        self.sliders.show(self.wires, self.task.system(memory), self.now, self.shown, on_curve)

    def within_limits(self, node: Node) -> Signal:
        """An integrator's initial value."""
        initial = Signal(self.d, node.inputs[1])
        limits = [Signal(self.d, self.first_limits[source]) for source in node.inputs[2:]]
        return clip(initial, *limits) if limits else initial

    def raise_failures(self) -> None:
        """A driver first hears of a pause, so that the failing step is quick to look into."""
        memory = self.memory
        status = memory.status
        failed = status.failure != 0 if self.standalone else self.failed_before

        def just_after(_: Vector) -> Vector:
            h = 4 * finest_step(memory.t, self.task.dt)
            later = self.task.system(memory).at(
                memory.t + h, memory.x + finite_or(memory.slope, 0) * h
            )
            flow = self.flow
            return Vector(
                [*self.wiring.states.pack(later.values(flow.slopes)), *later.values(flow.delayed)]
            )

        zeros = Vector(
            [*self.wiring.states.full(0), *(spread(0, x.shape) for x in self.flow.delayed)]
        )
        causes = when(
            "find the NaN", failed * (status.failure == int(Failure.NOT_FINITE)), zeros, just_after
        )
        facts = [status.failure, status.culprit, memory.t, *causes, *memory.x]
        verdict = apply(Guard(self.culprits.error, len(facts)), 1 - failed, *facts)
        apply(Check("its solver failed."), verdict)

    def follow_changes(self) -> None:
        """If this step's blocks changed what the flow reads, the solver goes back to it."""
        d = self.d
        flow = self.flow
        memory = self.memory
        old = [*self.last_held.values(), *memory.discrete]
        new = [
            *map(self.signal, self.last_held),
            *(Signal(d, x.inputs[0]) for x in flow.discrete_states),
        ]
        changed = (~(Vector(new) == Vector(old))).any() * self.arrived
        memory = solver.rewind(self.task, memory, either(self.is_first, changed), self.now, self.x)

        # Values that have just changed are likely to again, so the next step ends on its tick.
        likely = where(self.is_first, not flow.changing.isdisjoint(flow.held), changed)
        wary = where(self.arrived, likely, memory.control.stop_at_ticks)
        values = where(self.arrived, Vector(new), Vector(old))
        self.memory = memory._replace(
            discrete=values[len(self.last_held) :],
            control=memory.control._replace(stop_at_ticks=wary),
        )
        for hold, value in zip(self.last_held.values(), values, strict=False):
            hold.next = value

        self.fired = self.memory.instants.fired
        read = ancestors(surface.g for surface in flow.surfaces if surface.is_event)
        if any(x in read and node in flow.changing for node, x in flow.held.items()):
            # The events that a held value sets off belong to this tick.
            now_held = dict(zip(self.last_held, values, strict=False))
            task = self.task._replace(held=[now_held.get(x, self.signal(x)) for x in flow.held])
            due = either(self.is_first, changed)
            self.memory = settle(task, self.memory, due, self.log)
            self.x = where(due, self.memory.x, self.x)

    def remember(self) -> Report[Node]:
        """Wire each variable to its Hold, and turn the user's continuous blocks into plain ones."""
        d = self.d
        flow = self.flow
        memory = self.memory
        status = memory.status
        weary = 0.0 if self.standalone else status.effort >= solver.budget(self.wiring)
        rested = either(weary, self.in_lanes)  # lanes cannot pause, so each tick has a new budget
        too_stiff = solver.is_too_stiff(self.task, memory) * (1 - self.is_sample)
        kept = memory._replace(
            discrete=[], status=status._replace(effort=where(rested, 0, status.effort))
        )
        for hold, (_, value) in zip(self.holds, leaves(kept), strict=True):
            hold.next = spread(value, hold.shape)

        ends = self.wiring.states.unpack(self.x)
        for node, start, end in zip(flow.integrators, self.starts, ends, strict=True):
            d.replace(node, Delay(), [end.node, start.node])
        for node, value in zip(flow.discrete_states, memory.discrete, strict=True):
            d.rewire(node, 0, value.node)
        for node in d.nodes:
            if isinstance(node.block, blocks.Turning):
                d.replace(node, Wire())
        for node in flow.delays:
            d.replace(node, Wire(), [self.wires[node]])
        fired = self.wiring.surfaces.unpack(self.fired)
        for node, flag in zip(reversed(flow.events), reversed(fired), strict=False):
            d.replace(node, Wire(), [d.node_of(flag)])

        asked = self.arrived * (Signal(d, d.outputs[STOP]) != 0) if STOP in d.outputs else 0.0
        report = Report(self.now, self.arrived, status.ended, asked, too_stiff)
        if not self.standalone:
            attention = either(1 - self.arrived, status.ended)
            if not self.in_lanes:
                attention = either(attention, either(asked, weary))
            d.set_outputs(d.outputs | {STOP: attention.node})
        with d.group("report", generated=True):
            holds = [d.put(Hold(0), x, name=name) for name, x in report._asdict().items()]
        return Report(*(hold.node for hold in holds))
