"""Event iteration: at one instant, the switches settle on their sides, and events fire.

One switch may set off another, so it goes in passes, until a pass changes nothing. In each:

1. The switches choose their `sides`.
2. Events are read: in the first pass, with the old sides, and again once those are stable.
3. The events that fired reset their states. Each such event goes back to its former side, and is
   read once more without firing. Otherwise a ball could fall through the floor.
"""

from collections.abc import Sequence
from typing import Any

from cbd.blocks.continuous import Log
from cbd.build.signals import Signal, apply, diagram_of
from cbd.rewrite.control_flow import repeat, when
from cbd.solvers import history, zeno
from cbd.solvers.memory import Instants, Memory, Status, failing
from cbd.solvers.report import Failure
from cbd.solvers.sides import UNSEEN, Marks, Sides
from cbd.solvers.task import SAME_TIME, Task
from cbd.solvers.vectors import (
    Vector,
    all_of,
    any_of,
    finite_or,
    minimum,
    not_,
    sign,
    spread,
    where,
)

MOST_PASSES = 100  # and four more for each event, since they may set each other off in a row


def settle(task: Task, memory: Memory, wanted: Signal, log: Log | None) -> Memory:
    """The memory once the switches have settled, if that is `wanted`."""
    surfaces = task.wiring.surfaces
    marks = Marks(
        touching=abs(memory.switches.crossed),
        followed=surfaces.full(0),
        tried_surface=surfaces.full(0),
        silent=surfaces.full(1) & memory.status.starting,
        was_reset=0.0,
        passes=0.0,
    )

    def one_pass(variables: tuple[Memory, Marks]) -> tuple[tuple[Memory, Marks], Any]:
        return Pass(task, *variables, log).result()

    memory, _ = repeat("settle", wanted, (memory, marks), one_pass)
    return memory


class Pass:
    """The blocks of one pass."""

    def __init__(self, task: Task, memory: Memory, marks: Marks, log: Log | None) -> None:
        self.task = task
        self.wiring = task.wiring
        self.memory = memory
        self.marks = marks
        self.system = task.system(memory)
        d = diagram_of(memory.t)
        with d.group("switches", generated=True):
            self.sides = Sides(task, self.system, memory, marks)
        with d.group("events", generated=True):
            self.read_events()
            self.read_before_reset()
            self.reset_states()
            if log:
                self.add_to(log)

    def read_events(self) -> None:
        """Find which events fire, and the `side` that each surface is left on.

        An event's side is the sign that its signal last had. It fires when that changes in its
        direction. After its reset, it is sent back to the side that it came from.
        """
        wiring = self.wiring
        memory = self.memory
        sides = self.sides
        old = memory.switches.side
        new = sides.side
        by_motion = ~sides.jumped & sides.is_first_pass
        self.is_read = ~wiring.is_event | by_motion | sides.stable

        # Leaving 0 is a crossing only by a jump or a reset, and not if reaching 0 already was one.
        was_pushed = sides.jumped | self.marks.was_reset
        is_pushed_off = was_pushed & (new * memory.instants.came_from >= 0)
        goes_its_way = (new != old) & ((new - old) * wiring.direction >= 0)
        comes_to_rest = (new == 0) & self.marks.touching  # on 0, where it was already
        crosses = goes_its_way & ((old != 0) | is_pushed_off) & ~comes_to_rest
        self.fired = wiring.is_event & self.is_read & ~self.marks.silent & crosses

        resetting = wiring.has_reset & self.fired
        self.any_reset = resetting.any()
        self.sent_back = resetting & ~sides.jumped
        former = where(old != 0, old, -new)
        self.side = where(self.sent_back, former, where(self.is_read, new, old))

    def read_before_reset(self) -> None:
        """A reset may undo a crossing at once, so first show the new sides to all that read them.

        If a reset sets x to 0 at x = 1, no later pass would see that `x >= 1` was true.
        """
        wiring = self.wiring
        flow = wiring.flow
        memory = self.memory
        self.latched = self.sides.latched
        readers = [*(x.g for x in flow.surfaces if x.is_event), *flow.next_discrete]
        if not (any(flow.resets) and any(map(wiring.reads_switch, readers))):
            return
        after = self.system.at(memory.t, memory.x, "new sides", self.sides.side)
        self.latched = where(self.any_reset, Vector(after.values(flow.next_discrete)), self.latched)
        way = sign(self.system.signals(after))
        changes_sign = way * self.sides.g < 0
        is_out_of_date = way * self.side < 0
        may_cross = wiring.is_switched_event & ~self.fired & ~self.marks.silent & self.any_reset
        crosses = may_cross & changes_sign & is_out_of_date
        self.fired = self.fired | (crosses & (way * wiring.direction >= 0))
        self.side = where(crosses, way * 0.5, self.side)

    def reset_states(self) -> None:
        """The states after this pass. Of two events that set one, the later in the diagram wins."""
        memory = self.memory
        flow = self.wiring.flow
        states = self.wiring.states
        here = self.system.at(memory.t, memory.x, "resets")
        values = dict(zip(flow.x, states.unpack(memory.x), strict=True))
        values |= zip(flow.discrete, self.latched, strict=True)
        for fired, resets in zip(self.wiring.of_events(self.fired), flow.resets, strict=True):
            for state, value in resets:
                values[state] = where(fired, here.value(value), values[state])

        # When all else is still, a state that is at its limit is put exactly on it.
        is_still = all_of(self.sides.stable, not_(self.any_reset))
        for state, on_limit in flow.on_limits.items():
            values[state] = where(is_still, here.value(on_limit), values[state])

        may_change = any(flow.resets) or flow.on_limits
        self.x = states.pack([values[node] for node in flow.x]) if may_change else memory.x
        self.discrete = [spread(values[node], node.shape) for node in flow.discrete]
        was_limited = (self.x != memory.x).any() if flow.on_limits else 0.0
        self.states_changed = any_of(self.any_reset, was_limited)

    def add_to(self, log: Log) -> None:
        memory = self.memory
        discrete = zip(memory.discrete, self.wiring.flow.discrete_states, strict=True)
        modes = [value for value, node in discrete if node.name]

        def add_row(_: Any) -> Any:
            row = [memory.t, *self.wiring.of_events(self.fired), *memory.x, *modes]
            return apply(Log(log.events, log.states, len(row)), *row)

        when("log", self.fired.any(), 0.0, add_row)

    def result(self) -> tuple[tuple[Memory, Marks], Any]:
        """The variables after this pass, and whether there must be another."""
        memory = self.memory
        sides = self.sides
        again = any_of(not_(sides.stable), self.states_changed)
        instants = self.next_instants()
        status = self.next_status(again, instants)
        histories, smoothness = self.next_histories()
        switches = memory.switches._replace(
            side=self.side,
            sliding=sides.sliding if self.wiring.sliders else memory.switches.sliding,
            reading=sides.reading,
            crossed=self.wiring.surfaces.full(0),
        )
        memory = memory._replace(
            x=self.x,
            slope=self.system.slope(memory.t, memory.x),  # right by the last pass, which is still
            discrete=self.discrete,
            switches=switches,
            instants=instants,
            histories=histories,
            smoothness=smoothness,
            status=status,
        )
        return (memory, self.next_marks()), all_of(again, status.failure == 0)

    def next_marks(self) -> Marks:
        marks = self.marks
        sides = self.sides
        # A rate that was followed says nothing once something else has changed.
        followed = (marks.followed & not_(sides.latching)) | sides.followed
        followed = followed & ~sides.jumped & ~sides.tries_surface & not_(self.any_reset)
        return Marks(
            touching=where(self.is_read, sides.near, marks.touching),
            followed=followed,
            tried_surface=marks.tried_surface | sides.tries_surface,
            silent=(marks.silent & ~self.is_read) | self.sent_back,
            was_reset=any_of(marks.was_reset, self.any_reset),
            passes=marks.passes + 1,
        )

    def next_instants(self) -> Instants:
        sides = self.sides
        noise = sides.noise + sides.overshoot
        instants = zeno.count_idle_crossings(self.wiring, self.memory, sides.reading.rate, noise)
        unread = where(sides.jumped, UNSEEN, instants.g)  # so that a jump waits to be read
        is_off_surface = self.wiring.is_event & (self.side != 0)
        return instants._replace(
            g=where(self.is_read, sides.g, unread),
            came_from=where(is_off_surface, self.side, instants.came_from),
            unshown=instants.unshown | self.fired,
            longest_gap=instants.longest_gap * not_(self.any_reset),  # a reset is a fresh start
        )

    def next_status(self, again: Any, instants: Instants) -> Status:
        wiring = self.wiring
        first = wiring.surfaces.first
        old = self.memory.status
        ended = (Vector(wiring.of_events(self.fired)) & Vector(wiring.flow.ends_run)).any()
        status = old._replace(
            unsettled=again,
            rewound=all_of(old.rewound, again),
            starting=all_of(old.starting, again),
            ended=any_of(old.ended, ended),
            effort=old.effort + 1,
        )
        if wiring.sliders:
            tied = self.tied_to_sliders() & not_(again)
            status = failing(status, tied.any(), Failure.SHARED_SURFACE, first(tied))
        is_endless = all_of(self.marks.passes > MOST_PASSES + 4 * len(wiring.flow.events), again)
        status = failing(status, is_endless, Failure.UNSETTLED, first(self.sides.changed))
        chatters = instants.idle > zeno.MOST_IDLE
        return failing(status, chatters.any(), Failure.ZENO, first(chatters))

    def tied_to_sliders(self) -> Vector:
        """The switches that have no one side, because they are tied to one that slides.

        Such a signal rests on its surface only on average, or reads what the sliding switch gives.
        """
        wiring = self.wiring
        memory = self.memory
        reading = self.sides.reading
        sliding = memory.switches.sliding
        here = self.system.at(memory.t, memory.x)
        lower_slope = wiring.states.pack(here.values(wiring.flow.slopes))
        lower_rate = abs(finite_or(self.system.rates(here, lower_slope), 0))
        mean_rate = abs(reading.rate)
        rests = mean_rate <= reading.rate_noise
        would_move = lower_rate > reading.rate_noise * zeno.NOISY + mean_rate * zeno.NOISY
        cannot_slide_too = ~wiring.can_slide | (wiring.is_stairs & ~sliding)
        is_dragged = wiring.jumps & cannot_slide_too & self.sides.near & rests & would_move
        return Vector(is_dragged | (wiring.read_by_switches & sliding))

    def next_histories(self) -> tuple[Sequence[history.History], Any]:
        """Let any break that is due out of its transport delay, and find how smooth t is."""
        memory = self.memory
        if not memory.histories:
            return [], memory.smoothness
        has_switched = any_of(abs(memory.switches.crossed).any(), memory.status.rewound)
        smoothness = where(all_of(has_switched, self.sides.is_first_pass), 0, memory.smoothness)
        # An integrator makes a break one order smoother, but it may reach a delay without one.
        smoothing = 0 if self.wiring.flow.has_delays_in_series else 1
        histories = []
        for line in self.task.delay_lines(memory):
            moved = line.moved_on(memory.t * (1 + SAME_TIME))
            last = line.history.window.last
            has_come_out = moved.window.first > last
            order = line.order_of(last + 1) + smoothing
            smoothness = where(has_come_out, minimum(smoothness, order), smoothness)
            histories.append(moved)
        return histories, smoothness
