"""An instant, in which no time passes: the switches settle on their sides, and events fire.

It goes in passes, until one changes nothing. In a pass:

- A signal that jumped, or is clear of its surface, takes the side that it is on.
- A Hold, such as a relay's memory, takes its input before any rate is followed.
- A signal that is on its surface follows its rate. If that turns it back, it slides.
- But first it tries the surface itself, where `sign` is 0 and `==` holds, and stays if it can. So
  does one that lies flat on its surface, or that an equality reads.
- Events are read in the first pass, with the old sides, and again once the switches have settled.
- After its reset an event goes back to its former side, and is read again in silence.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cbd.blocks.continuous import Log
from cbd.build.signals import Signal, apply, diagram_of
from cbd.rewrite.control_flow import repeat, when
from cbd.solvers import history
from cbd.solvers.controller import finest_step
from cbd.solvers.locator import bounds_of
from cbd.solvers.memory import Instants, Memory, failing
from cbd.solvers.report import Failure
from cbd.solvers.stepping import SAME_TIME, Task
from cbd.solvers.system import HUGE
from cbd.solvers.vectors import (
    Vector,
    either,
    finite_or,
    maximum,
    minimum,
    rint,
    sign,
    spread,
    where,
)

MOST_PASSES = 100  # and four more for each event, since they may set each other off in a row
MOST_IDLE = 20  # crossings in a row
IDLE = 1000  # noises: a swing between two crossings that is no more gets nowhere
SHRUNK = 1e-5  # gaps and swings that have fallen to this share, and its square, head for a limit


class Marks(NamedTuple):
    """What is known of each surface within one instant."""

    touching: Vector  # it is on its surface
    flipped: Vector  # it has followed its rate once already
    levelled: Vector  # it has tried the surface itself, as a side of its own
    silent: Vector  # an event, at the start or after its own reset
    was_reset: Any
    passes: Any


def settle(task: Task, memory: Memory, wanted: Signal, log: Log | None) -> Memory:
    surfaces = task.wiring.surfaces
    silent = surfaces.full(1) * memory.status.starting
    marks = Marks(
        abs(memory.switches.crossed), surfaces.full(0), surfaces.full(0), silent, 0.0, 0.0
    )

    def one_pass(variables: tuple[Memory, Marks]) -> tuple[tuple[Memory, Marks], Any]:
        return Pass(task, *variables, log).result()

    return repeat("settle", wanted, (memory, marks), one_pass)[0]


class Pass:
    def __init__(self, task: Task, memory: Memory, marks: Marks, log: Log | None) -> None:
        self.task = task
        self.wiring = task.wiring
        self.memory = memory
        self.marks = marks
        self.system = task.system(memory)
        self.is_first = marks.passes == 0
        self.reading, self.g, self.noise = self.system.survey(memory.t, memory.x)
        self.finest = finest_step(memory.t, task.dt)
        self.late = abs(self.reading.rate) * self.finest  # how far past its surface it may be
        d = diagram_of(memory.t)
        with d.group("switches", generated=True):
            self.find_jumps()
            self.latch()
            self.choose_sides()
        with d.group("events", generated=True):
            self.read_events()
            self.reset()
            if log:
                self.add_to(log)

    def find_jumps(self) -> None:
        memory = self.memory
        status = memory.status
        g = self.g
        may_jump = maximum(1 - self.is_first, status.rewound)
        was_late = abs(memory.switches.reading.rate) * self.finest
        moved = abs(g - memory.instants.g) > self.noise + minimum(self.late, was_late)
        unwatched = self.system.dormant(memory.t, memory.x) | status.starting
        self.jumped = (moved & may_jump) | (unwatched & self.is_first)
        self.level = where(self.wiring.is_stairs, rint(g), 0)
        gap = abs(g - self.level)
        wrong_side = abs(bounds_of(self.wiring, memory.switches.side).crossed(g))
        stayed = self.marks.touching | memory.switches.sliding | wrong_side
        self.near = where(self.jumped, gap <= self.noise, stayed | (gap <= self.noise + self.late))

    def latch(self) -> None:
        """Each Hold takes its input, unless a side that it reads may be out of date."""
        memory = self.memory
        inputs = self.system.at(memory.t, memory.x, "holds").values(self.wiring.flow.next_discrete)
        stale = (~self.wiring.is_event & self.jumped).any()
        self.latched = where(stale, Vector(memory.discrete), Vector(inputs))
        self.latching = (self.latched != Vector(memory.discrete)).any()

    def choose_sides(self) -> None:
        wiring = self.wiring
        switches = self.memory.switches
        marks = self.marks
        reading = self.reading
        level = self.level
        starting = self.memory.status.starting
        rearmed = wiring.is_event & marks.silent & self.near & (1 - starting)
        literal = level + sign(self.g - level) * 0.5
        side = where((self.jumped & ~rearmed) | ~self.near, literal, switches.side)
        rests = wiring.is_floor & (side == 0) & starting
        side = where(rests, wiring.direction * -0.5, side)

        stale = either((~wiring.is_event & (side != switches.side)).any(), self.latching)
        follows = self.near & (wiring.is_event | (~self.jumped & (1 - stale)))
        up = follows & (reading.rate > reading.rate_noise) & (side < level + 0.5)
        down = follows & (reading.rate < -reading.rate_noise) & (side > level - 0.5)
        sliding = switches.sliding & ~self.jumped
        up = where(sliding, reading.value > reading.noise + 1, up)
        down = where(sliding, reading.value < -reading.noise, down)
        up = where(switches.crossed, switches.crossed > 0, up)
        down = where(switches.crossed, switches.crossed < 0, down)

        self.followed = up | down
        turned_back = wiring.can_slide & self.followed & marks.flipped & ~sliding
        lies_flat = wiring.may_lie_flat & follows & (self.g == level) & (reading.rate == 0)
        arrives = wiring.has_equality & abs(switches.crossed)
        self.levelled = ((lies_flat & ~self.followed) | arrives | turned_back) & (
            ~marks.levelled & ~sliding & (side != level)
        )
        lets_go = wiring.has_equality & wiring.can_slide & self.followed & (side == level)
        turned_back = (turned_back & ~self.levelled) | lets_go  # sliding, the equality may hold on
        self.sliding = (sliding & ~self.followed) | turned_back
        side = where(down | turned_back, level - 0.5, where(up, level + 0.5, side))
        self.side = where(self.levelled, level, side)
        self.changed = (self.side != switches.side) | self.followed | self.jumped
        self.busy = either((~wiring.is_event & self.changed).any(), self.latching)
        if self.memory.histories:  # a break comes out of a delay after the first pass
            self.busy = either(self.busy, self.is_first)

    def read_events(self) -> None:
        wiring = self.wiring
        memory = self.memory
        old = memory.switches.side
        new = self.side
        by_motion = ~self.jumped & self.is_first
        self.read = ~wiring.is_event | by_motion | (1 - self.busy)
        # Leaving 0 counts if it is by a jump or a reset, unless reaching 0 already did.
        pushed_off = (self.jumped | self.marks.was_reset) & (new * memory.instants.came_from >= 0)
        crossing = (new != old) & ((new - old) * wiring.direction >= 0) & ((old != 0) | pushed_off)
        crossing = crossing & ~((new == 0) & self.marks.touching)  # it only came to rest there
        self.fired = wiring.is_event & self.read & ~self.marks.silent & crossing

        resets = iter(wiring.flow.resets)
        has_reset = [x.is_event and bool(next(resets)) for x in wiring.flow.surfaces]
        self.resetting = wiring.surfaces.pack(has_reset) & self.fired
        self.rearmed = self.resetting & ~self.jumped
        former = where(old != 0, old, -new)
        self.side = where(self.rearmed, former, where(self.read, new, old))

    def reset(self) -> None:
        """The states after this pass. Of two events that set one, the later in the diagram wins."""
        memory = self.memory
        flow = self.wiring.flow
        states = self.wiring.states
        here = self.system.at(memory.t, memory.x, "resets")
        values = dict(zip(flow.x, states.unpack(memory.x), strict=True))
        values |= zip(flow.discrete, self.latched, strict=True)
        for fired, resets in zip(self.of_events(self.fired), flow.resets, strict=True):
            for state, value in resets:
                values[state] = where(fired, here.values([value])[0], values[state])
        settled = (1 - self.busy) * (1 - self.resetting.any())
        for state, stopped in flow.at_stops.items():
            values[state] = where(settled, here.values([stopped])[0], values[state])
        touched = any(flow.resets) or flow.at_stops
        self.x = states.pack([values[node] for node in flow.x]) if touched else memory.x
        self.discrete = [spread(values[node], node.shape) for node in flow.discrete]
        limited = (self.x != memory.x).any() if flow.at_stops else 0.0
        self.states_changed = either(self.resetting.any(), limited)

    def of_events(self, truths: Vector) -> list[Any]:
        parts = self.wiring.surfaces.unpack(truths)
        return parts[len(parts) - len(self.wiring.flow.events) :]

    def add_to(self, log: Log) -> None:
        memory = self.memory

        def add(done: Any) -> Any:
            modes = [
                x
                for x, node in zip(memory.discrete, self.wiring.flow.discrete_states, strict=True)
                if node.name
            ]
            row = [memory.t, *self.of_events(self.fired), *memory.x, *modes]
            return apply(Log(log.events, log.states, len(row)), *row)

        when("log", self.fired.any(), 0.0, add)

    def idleness(self) -> Instants:
        """Count the crossings that got nowhere. A run of them is Zeno behaviour."""
        memory = self.memory
        instants = memory.instants
        hit = abs(memory.switches.crossed) & ~memory.switches.sliding
        gap = -instants.last_crossed + memory.t
        swing = gap * abs(self.reading.rate)
        idle = swing <= (self.noise + self.late) * IDLE
        shrunk = (gap < instants.longest_gap * SHRUNK) & (
            swing < instants.largest_swing * SHRUNK**2
        )
        idle = idle | (self.wiring.jumps & shrunk)
        return instants._replace(
            last_crossed=where(hit, memory.t, instants.last_crossed),
            longest_gap=where(
                self.wiring.jumps & hit, maximum(gap, instants.longest_gap), instants.longest_gap
            ),
            largest_swing=where(
                self.wiring.jumps & hit,
                maximum(swing, instants.largest_swing),
                instants.largest_swing,
            ),
            idle=where(hit, (instants.idle + 1) * idle, instants.idle),
        )

    def tied(self) -> Vector:
        """The switches that have no one side, because they are tied to one that slides."""
        wiring = self.wiring
        memory = self.memory
        sliding = memory.switches.sliding
        here = self.system.at(memory.t, memory.x)
        lower = self.system.rates(here, wiring.states.pack(here.values(wiring.flow.slopes)))
        noise = self.reading.rate_noise
        only_on_average = (abs(self.reading.rate) <= noise) & (
            abs(finite_or(lower, 0)) > noise * IDLE + abs(self.reading.rate) * IDLE
        )
        cannot_join = ~wiring.can_slide | (wiring.is_stairs & ~sliding)
        dragged = wiring.jumps & cannot_join & self.near & only_on_average
        return Vector(dragged | (wiring.read_by_switches & sliding))

    def moved_histories(self) -> tuple[Sequence[history.History], Any]:
        """The histories with any break that is due let out, and the order of the one made here."""
        memory = self.memory
        flow = self.wiring.flow
        own = either(abs(memory.switches.crossed).any(), memory.status.rewound)
        order = where(own * self.is_first, 0, memory.smoothness)
        histories = []
        for past in self.task.pasts(memory):
            histories.append(past.moved_on(memory.t * (1 + SAME_TIME)))
            arrived = histories[-1].window.first > past.history.window.last
            smoother = past.order_of(past.history.window.last + 1) + (0 if flow.echoes else 1)
            order = where(arrived, minimum(order, smoother), order)
        return histories, order if histories else memory.smoothness

    def result(self) -> tuple[tuple[Memory, Marks], Any]:
        memory = self.memory
        marks = self.marks
        wiring = self.wiring
        surfaces = wiring.surfaces
        again = either(self.busy, self.states_changed) + 0 * marks.passes
        instants = self.idleness()
        unread = where(self.jumped, -2 * HUGE, instants.g)  # so that it stays a jump
        instants = instants._replace(
            g=where(self.read, self.g, unread),
            came_from=where(wiring.is_event & (self.side != 0), self.side, instants.came_from),
            fired=instants.fired | self.fired,
            longest_gap=instants.longest_gap * (1 - self.resetting.any()),  # a fresh start
        )
        ends = [event.block.ends for event in wiring.flow.events]  # type: ignore[attr-defined]
        ended = (Vector(self.of_events(self.fired)) & Vector(ends)).any()
        status = memory.status._replace(
            unsettled=again,
            rewound=memory.status.rewound * again,
            starting=memory.status.starting * again,
            ended=either(memory.status.ended, ended),
            effort=memory.status.effort + 1,
        )
        if wiring.sliders:
            tied = self.tied() & (1 - again)
            status = failing(status, tied.any(), Failure.SHARED_SURFACE, surfaces.first(tied))
        endless = marks.passes > MOST_PASSES + 4 * len(wiring.flow.events)
        status = failing(status, endless * again, Failure.UNSETTLED, surfaces.first(self.changed))
        zeno = instants.idle > MOST_IDLE
        status = failing(status, zeno.any(), Failure.ZENO, surfaces.first(zeno))

        histories, smoothness = self.moved_histories()
        memory = memory._replace(
            x=self.x,
            slope=self.system.slope(memory.t, memory.x),
            discrete=self.discrete,
            switches=memory.switches._replace(
                side=self.side,
                sliding=self.sliding if wiring.sliders else memory.switches.sliding,
                reading=self.reading,
                crossed=surfaces.full(0),
            ),
            instants=instants,
            histories=histories,
            smoothness=smoothness,
            status=status,
        )
        flipped = (marks.flipped & (1 - self.latching)) | self.followed
        marks = Marks(
            levelled=marks.levelled | self.levelled,
            touching=where(self.read, self.near, marks.touching),
            flipped=flipped & ~self.jumped & ~self.levelled & (1 - self.resetting.any()),
            silent=(marks.silent & ~self.read) | self.rearmed,
            was_reset=either(marks.was_reset, self.resetting.any()),
            passes=marks.passes + 1,
        )
        return (memory, marks), again * (status.failure == 0)
