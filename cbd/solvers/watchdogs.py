"""Guards against a run that cannot end. They are blocks, so exported code has them too."""

from functools import partial
from math import inf

from cbd.blocks import Guard, Hold
from cbd.build.functions import maximum, where
from cbd.build.signals import Signal, apply
from cbd.core.node import Node

CHATTER, MOST_CHATTER = 1e-9, 50  # a gap this small beside the time, this many times running
ZENO = 1e-5  # gaps that have shrunk steadily to this share of the first are heading for a limit
HOPELESS, MOST_WASTED = 1e8, 3e5  # rounds: that the pace would take, and spent at it


def against_chatter(event: Node, fired: Signal, now: Signal) -> Signal:
    """1, or NaN once an event fires ever faster."""
    d = now.diagram
    last, last_gap, first_gap = d.put(Hold(-inf)), d.put(Hold(inf)), d.put(Hold(inf))
    streak, chatter = d.put(Hold(0)), d.put(Hold(0))
    gap = now - last
    shrinking = (gap < 0.999 * last_gap) & (last_gap < inf)
    last.next, last_gap.next = where(fired, now, last), where(fired, gap, last_gap)
    first_gap.next = where(fired & ~shrinking, gap, first_gap)
    streak.next = where(fired, shrinking * (streak + 1), streak)
    chatter.next = where(fired, (gap <= CHATTER * now) * (chatter + 1), chatter)
    endless = chatter.next > MOST_CHATTER
    if len(event.inputs) > 1:  # only a reset can carry the state through its limit
        endless = endless | (fired & (streak.next >= 3) & (gap < ZENO * first_gap))
    return apply(Guard(partial(chatters, repr(event)), 1, event.owner.path), ~endless, now)


def chatters(event: str, now: float) -> str:
    return (
        f"{event} chatters: it fires ever faster near t = {now:.10g}, so the run cannot pass that "
        "time. End the run before it, or let the model come to rest sooner."
    )


def against_crawling(due: Signal, rounds: Signal, now: Signal, switches: bool) -> Signal:
    """1, or NaN once the solver has long kept a hopeless pace. It looks when `due`, after `rounds`.

    A switch that flips for ever is hopeless beside the whole run, however near the next tick is.
    """
    d = now.diagram
    last, wasted = d.put(Hold(0)), d.put(Hold(0))
    pace = (now - last) / rounds
    slow = (pace < (maximum(now, d.dt) if switches else d.dt) / HOPELESS) & (pace < d.dt / 100)
    last.next, wasted.next = where(due, now, last), where(due, slow * (wasted + rounds), wasted)
    return apply(Guard(crawls, 1), wasted.next <= MOST_WASTED, now)


def crawls(now: float) -> str:
    return (
        f"the solver's steps became too small to get on from t = {now:.10g}. If the model is "
        'stiff, use method="stiff". If a switch flips back and forth there, as in sticking '
        "friction or a clamped integrator, smooth it with tanh, give it hysteresis, or use a "
        'fixed-step method such as "rk4".'
    )
