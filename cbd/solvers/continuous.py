"""Wiring a solver into a diagram, in the place of its integrators, events and transport delays.

A step of the new diagram goes like this:

1. The solver advances until it has covered the step's time.
2. The states at that time are read from its curve, and the user's blocks run as ever.
3. If they changed a value that the flow reads, the solver is rewound to that time.

The solver may stop short: at an event that ends the run, or to let the driver hear Ctrl-C. Such a
step is no tick. Sampled blocks hold, and the driver, told by the STOP output, asks again.
"""

from copy import copy
from typing import Any

from cbd import blocks
from cbd.blocks import Check, Delay, Guard, Hold, Time, Wire
from cbd.blocks.continuous import Log
from cbd.build.diagram import Diagram
from cbd.build.naming import first_names, state_names
from cbd.build.signals import Signal, apply
from cbd.core.node import Node
from cbd.core.schedule import ancestors, needed_in_step
from cbd.rewrite.cones import separate_start, unchanging
from cbd.rewrite.control_flow import leaves, quieten, rebuilt, when
from cbd.solvers import history, solver
from cbd.solvers.controller import finest_step
from cbd.solvers.flow import Flow
from cbd.solvers.memory import Memory
from cbd.solvers.report import CURVE, SOLVER, STOP, Culprits, Failure, Report
from cbd.solvers.sampling import hold_between_ticks, sampled_blocks
from cbd.solvers.settling import settle
from cbd.solvers.sliding import VisibleSliders
from cbd.solvers.tableaus import FIXED_STEP, method_for
from cbd.solvers.task import SAME_TIME, Task
from cbd.solvers.tolerance import Tolerances
from cbd.solvers.vectors import (
    Packing,
    Vector,
    all_of,
    any_of,
    clip,
    differs,
    finite_or,
    not_,
    spread,
    where,
)
from cbd.solvers.wiring import Wiring


def add_solver(d: Diagram, method: str, standalone: bool, in_lanes: bool) -> Report[Node]:
    """Rewrite `d` in place, and return the Holds in which its solver reports to the driver."""
    return Rewrite(d, standalone, in_lanes).carry_out(method)


class Rewrite:
    """`carry_out` calls the methods below it in order. Each adds the blocks of one part."""

    task: Task
    memory: Memory  # as the blocks added so far leave it
    is_first: Signal  # whether this is step 0
    arrived: Signal  # whether the solver reached the step's own time
    now: Signal  # that time or, if it did not, the time at which it stopped
    stopped_here: Signal  # whether its last step ended at that very time
    x: Vector  # the states to go on from at that time
    fired: list[Any]  # the signal of each event

    def __init__(self, d: Diagram, standalone: bool, in_lanes: bool) -> None:
        self.d = d
        self.standalone = standalone
        self.in_lanes = in_lanes

    def carry_out(self, method: str) -> Report[Node]:
        d = self.d
        self.flow = flow = Flow(d, adaptive=method not in FIXED_STEP)
        self.wiring = Wiring(flow)
        self.constant = unchanging(d)
        self.log = self.new_log()
        culprits = self.name_culprits()
        self.sliders = VisibleSliders(d, self.wiring)

        # The user's blocks will read all these through Wires, which the solver drives.
        clocks = [node for node in d.nodes if isinstance(node.block, Time)]
        sampled = sampled_blocks(d)
        states = [*flow.integrators, *flow.discrete_states, *flow.delays]
        self.wires = d.interpose([*clocks, *states, *sampled, *self.sliders.nodes])
        limits = [limit for node in flow.integrators for limit in node.inputs[2:]]
        first_limits = dict(zip(limits, separate_start(d, limits), strict=True))

        with d.group(SOLVER, generated=True):
            self.set_task(method)
            starts = [self.initial_value(node, first_limits) for node in flow.integrators]
            first = d.size
            self.load_memory()
            failed_before = self.memory.status.failure != 0
            self.memory = solver.advance(self.task, self.memory, self.log)
            with d.group("sampler", generated=True):
                self.sample()
                self.raise_failures(culprits, failed_before)
            with d.group("held values", generated=True):
                self.follow_changes()
            quieten(d, d.nodes[first:])
            is_over_budget = self.is_over_budget()
            self.store_memory(is_over_budget)
            self.replace_continuous_blocks(starts)
            report = self.report(is_over_budget)
            on_tick = all_of(d.put(blocks.OnTick()), self.arrived)
        for node in clocks:
            self.drive(node, self.now)
        hold_between_ticks(d, {node: self.wires[node] for node in sampled}, on_tick)
        return report

    def signal(self, node: Node) -> Signal:
        """One of the user's blocks, as its readers see it."""
        return Signal(self.d, self.wires.get(node, node))

    def drive(self, node: Node, value: Signal) -> None:
        """Let the readers of one of the user's blocks see this value."""
        self.d.rewire(self.wires[node], 0, value.node)

    def new_log(self) -> Log | None:
        flow = self.flow
        if not flow.events:
            return None
        names = first_names(state_names(self.d))
        modes = [node for node in flow.discrete_states if node.name]
        shapes = tuple((names[node], node.shape) for node in [*flow.integrators, *modes])
        return Log(tuple(event.path for event in flow.events), shapes, 0)

    def name_culprits(self) -> Culprits:
        """The nodes are copied, so that an error names them as they were before this rewrite."""
        flow = self.flow
        return Culprits(
            integrators=[copy(node) for node in flow.integrators],
            states=self.wiring.states,
            switches=[copy(surface.user) for surface in flow.surfaces],
            surfaces=self.wiring.surfaces,
            delays=[copy(node) for node in flow.delays],
        )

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
                d.adopt([self.last_held[node].node], node)

        method, rtol = method_for(name, flow.is_smooth)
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

    def initial_value(self, integrator: Node, first_limits: dict[Node, Node]) -> Signal:
        initial = Signal(self.d, integrator.inputs[1])
        limits = [Signal(self.d, first_limits[limit]) for limit in integrator.inputs[2:]]
        return clip(initial, *limits) if limits else initial

    def load_memory(self) -> None:
        """Give each of the solver's variables a Hold, which has it as the last step left it."""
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
            status=memory.status._replace(ended=0.0),
        )
        self.is_first = not_(d.put(Hold(0), 1))

    def sample(self) -> None:
        """Show the user's blocks the states at the step's time, or where the solver stopped.

        The solver is often ahead of that time. `shown` is the states for the row, and `self.x` is
        those to go on from. They differ only just after a reset.
        """
        d = self.d
        flow = self.flow
        memory = self.memory
        target = self.task.target
        states = self.wiring.states
        has_got_there = all_of(memory.t >= target * (1 - SAME_TIME), memory.status.failure == 0)
        self.arrived = any_of(self.is_first, has_got_there)
        self.is_row = any_of(self.arrived, memory.status.ended)
        self.now = where(self.arrived, target, memory.t)

        reads_curve = all_of(self.is_row, not_(self.is_first))
        on_curve = self.task.system(memory).confined(self.now, memory.curve.at(self.now))
        as_before = states.pack([Signal(d, node) for node in flow.integrators])
        shown = where(reads_curve, on_curve, as_before)
        # A row at the very time of a reset shows the states before it, but the run goes on after.
        self.stopped_here = all_of(reads_curve, memory.t <= target * (1 + SAME_TIME))
        self.x = where(self.stopped_here, memory.x, shown)

        for node, value in zip(flow.integrators, states.unpack(shown), strict=True):
            self.drive(node, value)
        discrete = dict(zip(flow.discrete_states, memory.discrete, strict=True))
        for node, value in zip(flow.modes, memory.modes_on_curve, strict=True):
            discrete[node] = where(reads_curve, value, discrete[node])
        for node, value in discrete.items():
            self.drive(node, value)
        for node, line in zip(flow.delays, self.task.delay_lines(memory), strict=True):
            window = line.moved_on(self.now * (1 + SAME_TIME)).window
            self.drive(node, history.value_at(window, self.now - line.delay))
        self.sliders.show(self.wires, self.task.system(memory), self.now, shown, reads_curve)

    def raise_failures(self, culprits: Culprits, failed_before: Signal) -> None:
        """A failure becomes a NaN, from a Guard that knows its message.

        With a driver, the solver first pauses, and fails in the next step. That step does no work,
        so the driver can quickly replay it to find the block at fault.
        """
        memory = self.memory
        status = memory.status
        flow = self.flow
        suspects = [*flow.slopes, *flow.delayed]
        if flow.may_switch_on_nan:
            suspects += flow.unfrozen_results
        packing = Packing(node.shape for node in suspects)
        failed = status.failure != 0 if self.standalone else failed_before

        def just_after(_: Vector) -> Vector:
            h = 4 * finest_step(memory.t, self.task.dt)
            x = memory.x + finite_or(memory.slope, 0) * h
            later = self.task.system(memory).at(memory.t + h, x)
            return packing.pack(later.values(suspects))

        met_nan = all_of(failed, status.failure == int(Failure.NOT_FINITE))
        causes = when("find the NaN", met_nan, packing.full(0), just_after)
        facts = [status.failure, status.culprit, memory.t, *causes, *memory.x]
        verdict = apply(Guard(culprits.error, len(facts)), not_(failed), *facts)
        apply(Check("its solver failed."), verdict)

    def follow_changes(self) -> None:
        """If this step's blocks changed what the flow reads, the solver goes back to this time."""
        flow = self.flow
        memory = self.memory
        new_held = [self.signal(node) for node in self.last_held]
        new_discrete = self.discrete_at_tick()
        old = Vector([*self.last_held.values(), *memory.discrete])
        new = Vector([*new_held, *new_discrete])
        changed = all_of(differs(new, old).any(), self.arrived)
        restarts = any_of(self.is_first, changed)
        memory = solver.rewind(self.task, memory, restarts, self.now, self.x)

        # Values that have just changed are likely to again, so the next step ends on its tick.
        will_change = where(self.is_first, flow.reads_ticks, changed)
        stop_at_ticks = where(self.arrived, will_change, memory.control.stop_at_ticks)
        values = where(self.arrived, new, old)
        held = dict(zip(self.last_held, values, strict=False))
        for node, value in held.items():
            self.last_held[node].next = value
        self.memory = memory._replace(
            discrete=values[len(held) :],
            control=memory.control._replace(stop_at_ticks=stop_at_ticks),
        )

        # Each event's own signal is 1 in the first row after it has fired.
        fired = self.memory.instants.unshown
        self.fired = self.wiring.of_events(fired)
        self.set_unshown(fired & not_(self.is_row))
        watched = ancestors(surface.g for surface in flow.surfaces if surface.is_event)
        if any(copy in watched and node in flow.changing for node, copy in flow.held.items()):
            self.fire_on_tick(held, restarts, sources=[x.node for x in new])

    def discrete_at_tick(self) -> list[Any]:
        """Each Hold takes its input at a tick, unless that was computed from before a reset."""
        flow = self.flow
        memory = self.memory
        is_stale: Any = 0.0
        if any(flow.resets):
            has_settled = (memory.instants.last_crossed == memory.t).any()
            is_stale = all_of(self.stopped_here, has_settled)
        return [
            old if node in flow.modes else where(is_stale, old, Signal(self.d, node.inputs[0]))
            for node, old in zip(flow.discrete_states, memory.discrete, strict=True)
        ]

    def fire_on_tick(self, held: dict[Node, Signal], wanted: Signal, sources: list[Node]) -> None:
        """The events that a new held value sets off belong to this tick, so they cannot wait."""
        flow = self.flow
        task = self.task._replace(held=[held.get(node, self.signal(node)) for node in flow.held])
        self.memory = settle(task, self.memory, wanted, self.log)
        self.x = where(wanted, self.memory.x, self.x)

        # If an event's own signal feeds a held value, showing it now would make an algebraic
        # loop. So that one shows a row later.
        read = ancestors(sources, needed_in_step)
        fired = self.memory.instants.unshown
        for i, flag in enumerate(self.wiring.of_events(fired)):
            if flow.events[i] not in read:
                self.fired[i] = any_of(self.fired[i], flag)
        is_shown = self.wiring.surfaces.pack([x.user not in read for x in flow.surfaces])
        self.set_unshown(fired & ~(is_shown & self.is_row))

    def set_unshown(self, fired: Vector) -> None:
        self.memory = self.memory._replace(instants=self.memory.instants._replace(unshown=fired))

    def is_over_budget(self) -> Any:
        """Whether it is time to give the driver a chance to hear Ctrl-C."""
        return 0.0 if self.standalone else self.memory.status.effort >= solver.budget(self.wiring)

    def store_memory(self, is_over_budget: Any) -> None:
        """Wire each variable to its Hold, for the next step."""
        status = self.memory.status
        # Lanes cannot pause one by one, so there each tick has a new budget.
        effort = where(any_of(is_over_budget, self.in_lanes), 0, status.effort)
        stored = self.memory._replace(discrete=[], status=status._replace(effort=effort))
        for hold, (_, value) in zip(self.holds, leaves(stored), strict=True):
            hold.next = spread(value, hold.shape)

    def replace_continuous_blocks(self, starts: list[Signal]) -> None:
        """Turn the user's continuous blocks into plain ones, under the same names."""
        d = self.d
        flow = self.flow
        ends = self.wiring.states.unpack(self.x)
        for node, start, end in zip(flow.integrators, starts, ends, strict=True):
            d.replace(node, Delay(), [end.node, start.node])
        for node, value in zip(flow.discrete_states, self.memory.discrete, strict=True):
            d.rewire(node, 0, value.node)
        for node in d.nodes:
            if isinstance(node.block, blocks.Turning):
                d.replace(node, Wire())
        for node in flow.delays:
            d.replace(node, Wire(), [self.wires[node]])
        for node, fired in zip(flow.events, self.fired, strict=True):
            d.replace(node, Wire(), [d.node_of(fired)])

    def report(self, is_over_budget: Any) -> Report[Node]:
        """Put the report into Holds, and let the STOP output call the driver to read it."""
        d = self.d
        ended = self.memory.status.ended
        too_stiff = all_of(solver.is_too_stiff(self.task, self.memory), not_(self.is_row))
        asked_to_stop = 0.0
        if STOP in d.outputs:
            asked_to_stop = all_of(self.arrived, Signal(d, d.outputs[STOP]) != 0)
        if not self.standalone:
            calls_driver = any_of(not_(self.arrived), ended)
            if not self.in_lanes:
                calls_driver = any_of(calls_driver, asked_to_stop, is_over_budget)
            d.set_outputs(d.outputs | {STOP: calls_driver.node})
        report = Report(self.now, self.arrived, ended, asked_to_stop, too_stiff)
        with d.group("report", generated=True):
            holds = [d.put(Hold(0), x, name=name) for name, x in report._asdict().items()]
        return Report(*(hold.node for hold in holds))
