"""Choosing the side of each switch, in one pass of settling.

1. A signal that jumped, or is clear of its surface, takes the side that it is on.
2. A Hold, such as a relay's memory, takes its input before any rate is followed.
3. A signal that is on its surface goes the way that its rate points.
4. If it has done so once already, and now points back, both sides push toward the surface. It
   first tries the surface itself, where `sign` is 0 and `==` holds, and stays there if it can. So
   does a signal that lies flat on its surface, or that an equality reads.
5. If it cannot stay there either, it slides.

For v' = t - 2 sign(v) at t = 1, v is 0 and rises (3), then falls (4), rises from the surface
itself (3) and falls again (5). So it slides: friction holds the body still.
"""

from typing import Any, NamedTuple

from cbd.solvers.controller import finest_step
from cbd.solvers.locator import bounds_of
from cbd.solvers.memory import Memory
from cbd.solvers.system import HUGE, System
from cbd.solvers.task import Task
from cbd.solvers.vectors import Vector, any_of, minimum, not_, rint, sign, where

UNSEEN = -2 * HUGE  # as a signal's last value: whatever it is next, it has jumped


class Marks(NamedTuple):
    """What the earlier passes of this instant found. Each vector has an element a surface."""

    touching: Vector  # its signal was on it, in the last pass
    followed: Vector  # it has followed its rate once already
    tried_surface: Vector  # it has tried the surface itself, as a side of its own
    silent: Vector  # it is an event that must not fire: at the start, or after its own reset
    was_reset: Any  # some event has reset a state
    passes: Any


class Sides:
    """The new `side` of each switch, whether it is `sliding`, and whether all that is `stable`."""

    def __init__(self, task: Task, system: System, memory: Memory, marks: Marks) -> None:
        self.wiring = task.wiring
        self.system = system
        self.memory = memory
        self.marks = marks
        self.is_first_pass = marks.passes == 0
        self.reading, self.g, self.noise = system.read_surfaces(memory.t, memory.x)
        self.level = where(self.wiring.is_stairs, rint(self.g), 0)  # of the nearest surface
        finest = finest_step(memory.t, task.dt)
        self.overshoot = abs(self.reading.rate) * finest  # since no crossing is timed exactly

        self.jumped = self.has_jumped(abs(memory.switches.reading.rate) * finest)
        self.near = self.is_near()
        self.latched = self.latch()
        self.latching = (self.latched != Vector(memory.discrete)).any()
        self.choose()

        self.changed = (self.side != memory.switches.side) | self.followed | self.jumped
        unstable = any_of((~self.wiring.is_event & self.changed).any(), self.latching)
        if memory.histories:  # a break comes out of a transport delay after the first pass
            unstable = any_of(unstable, self.is_first_pass)
        self.stable = not_(unstable)

    def has_jumped(self, old_overshoot: Vector) -> Vector:
        """Whether each signal changed while no time passed: by a reset, a held value or a switch.

        One that nobody was watching counts too, since its side may be out of date.
        """
        memory = self.memory
        may_jump = any_of(not_(self.is_first_pass), memory.status.rewound)
        change = abs(self.g - memory.instants.g)
        has_moved = change > self.noise + minimum(self.overshoot, old_overshoot)
        was_unwatched = self.system.inactive(memory.t, memory.x) | memory.status.starting
        return Vector((has_moved & may_jump) | (was_unwatched & self.is_first_pass))

    def is_near(self) -> Vector:
        """Whether each signal is on its surface, as far as can be told."""
        switches = self.memory.switches
        gap = abs(self.g - self.level)
        is_past = abs(bounds_of(self.wiring, switches.side).crossed(self.g))
        stayed = self.marks.touching | switches.sliding | is_past
        arrived = gap <= self.noise + self.overshoot
        return Vector(where(self.jumped, gap <= self.noise, stayed | arrived))

    def latch(self) -> Vector:
        """Rule 2. The Holds wait if a side that they read may be out of date."""
        memory = self.memory
        inputs = self.system.at(memory.t, memory.x, "holds").values(self.wiring.flow.next_discrete)
        must_wait = (~self.wiring.is_event & self.jumped).any()
        return Vector(where(must_wait, Vector(memory.discrete), Vector(inputs)))

    def by_value(self) -> Vector:
        """Rule 1. The others keep their sides, and so does an event just after its own reset."""
        wiring = self.wiring
        starting = self.memory.status.starting
        just_reset = wiring.is_event & self.marks.silent & self.near & not_(starting)
        actual = self.level + sign(self.g - self.level) * 0.5
        side = where((self.jumped & ~just_reset) | ~self.near, actual, self.memory.switches.side)
        # A ball that starts on the floor counts as above it, so that it can bounce.
        starts_on_floor = wiring.is_bounce & (side == 0) & starting
        return Vector(where(starts_on_floor, wiring.direction * -0.5, side))

    def by_rate(self, side: Vector, may_follow: Vector, sliding: Vector) -> tuple[Vector, Vector]:
        """Rule 3: whether each goes up, and whether it goes down."""
        reading = self.reading
        crossed = self.memory.switches.crossed
        up = may_follow & (reading.rate > reading.rate_noise) & (side < self.level + 0.5)
        down = may_follow & (reading.rate < -reading.rate_noise) & (side > self.level - 0.5)
        # One that slides leaves when the weight of its upper side is no longer from 0 to 1.
        up = where(sliding, reading.value > reading.noise + 1, up)
        down = where(sliding, reading.value < -reading.noise, down)
        # What the locator saw counts for more than either.
        return where(crossed, crossed > 0, up), where(crossed, crossed < 0, down)

    def choose(self) -> None:
        wiring = self.wiring
        switches = self.memory.switches
        level = self.level
        side = self.by_value()

        # The rates were found with the old sides and Holds, so they count only if those stand.
        rates_are_stale = any_of((~wiring.is_event & (side != switches.side)).any(), self.latching)
        may_follow = self.near & (wiring.is_event | (~self.jumped & not_(rates_are_stale)))
        sliding = switches.sliding & ~self.jumped
        up, down = self.by_rate(side, may_follow, sliding)
        self.followed = up | down

        # Rule 4.
        turns_back = wiring.can_slide & self.followed & self.marks.followed & ~sliding
        lies_flat = wiring.may_lie_flat & may_follow & (self.g == level) & (self.reading.rate == 0)
        meets_equality = wiring.has_equality & self.followed
        may_try = ~self.marks.tried_surface & ~sliding & (side != level)
        self.tries_surface = may_try & ((lies_flat & ~self.followed) | meets_equality | turns_back)

        # Rule 5. One that would leave an equality slides too, in case the equality can hold on.
        leaves_equality = wiring.has_equality & wiring.can_slide & self.followed & (side == level)
        starts_sliding = (turns_back & ~self.tries_surface) | leaves_equality
        self.sliding = (sliding & ~self.followed) | starts_sliding

        side = where(up, level + 0.5, side)
        side = where(down | starts_sliding, level - 0.5, side)
        is_past_limit = (wiring.never_above & (side > 0)) | (wiring.never_below & (side < 0))
        stops_at_limit = is_past_limit & self.near & ~self.sliding
        self.side = where(self.tries_surface | stops_at_limit, level, side)
