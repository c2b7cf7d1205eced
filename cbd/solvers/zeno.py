"""Detecting Zeno behaviour: ever more switches in ever less time, as when a ball stops bouncing.

A crossing is idle if its signal has hardly left the surface since the last one. Some idle
crossings in a row mean that the run will never get past this time.
"""

from cbd.solvers.memory import Instants, Memory
from cbd.solvers.vectors import Vector, maximum, where
from cbd.solvers.wiring import Wiring

MOST_IDLE = 20  # crossings in a row
NOISY = 1000  # a quantity below this many times its rounding error counts as 0
SHRUNK = 1e-5  # gaps that fall to this fraction of the longest, and swings to its square, are idle


def count_idle_crossings(wiring: Wiring, memory: Memory, rate: Vector, noise: Vector) -> Instants:
    """`rate` is that of each surface's signal, and `noise` is how well that signal is known."""
    instants = memory.instants
    crossed = abs(memory.switches.crossed) & ~memory.switches.sliding
    gap = -instants.last_crossed + memory.t
    swing = gap * abs(rate)
    gap_has_shrunk = gap < instants.longest_gap * SHRUNK
    swing_has_shrunk = swing < instants.largest_swing * SHRUNK**2
    is_idle = (swing <= noise * NOISY) | (wiring.jumps & gap_has_shrunk & swing_has_shrunk)
    jumped = wiring.jumps & crossed
    return instants._replace(
        last_crossed=where(crossed, memory.t, instants.last_crossed),
        longest_gap=where(jumped, maximum(gap, instants.longest_gap), instants.longest_gap),
        largest_swing=where(jumped, maximum(swing, instants.largest_swing), instants.largest_swing),
        idle=where(crossed, (instants.idle + 1) * is_idle, instants.idle),
    )
