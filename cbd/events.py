"""The driver's side of continuous time: listing events, and refusing a run that cannot end."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from cbd.graph import Node

CHATTER, MOST_CHATTER = 1e-9, 50  # a gap this small beside the time, this many times running
ZENO = 1e-5  # gaps that have shrunk steadily to this share of the first are heading for a limit
HOPELESS, MOST_HOPELESS = 1e-4, 30  # the share of the way gained between pauses, as often as this


class Happening(NamedTuple):
    """An event in a trace."""

    name: str
    time: float


@dataclass
class Rhythm:
    """The gaps between the firings of one event."""

    last: float = -inf
    gap: float = inf
    shrinking: list[float] = field(default_factory=list)
    chatter: int = 0

    def is_endless(self, time: float, resets: bool) -> bool:
        gap = time - self.last
        self.chatter = self.chatter + 1 if gap <= CHATTER * time else 0
        if gap < 0.999 * self.gap:
            self.shrinking.append(gap)
        else:
            self.shrinking = [gap] if gap < inf else []
        self.last, self.gap = time, gap
        zeno = resets and len(self.shrinking) > 3 and gap < ZENO * self.shrinking[0]
        return zeno or self.chatter > MOST_CHATTER


class Watchdog:
    """Each method returns what is wrong, if anything is."""

    def __init__(self) -> None:
        self.rhythms: dict[Node, Rhythm] = {}
        self.hopeless = 0

    def fired(self, event: Node, time: float) -> str | None:
        if not self.rhythms.setdefault(event, Rhythm()).is_endless(time, len(event.inputs) > 1):
            return None
        return (
            f"{event} chatters: it fires ever faster near t = {time:.10g}, so the run cannot pass "
            "that time. End the run before it, or give the model a state of rest."
        )

    def paused(self, before: float, now: float, target: float) -> str | None:
        self.hopeless = self.hopeless + 1 if now - before < HOPELESS * (target - before) else 0
        if self.hopeless <= MOST_HOPELESS:
            return None
        return (
            f"the solver's steps have become too small to reach t = {target:.10g} from "
            f't = {now:.10g}. If the model is stiff, use method="stiff". If a switch flips back '
            "and forth there, use a relay with hysteresis, or a fixed-step method."
        )
