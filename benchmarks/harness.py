"""Timing a workload beside its peers, in one process, with the results checked."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

WARM_UP = 0.3  # seconds of calls before any counts as warm
ROUNDS = 5


@dataclass
class Timing:
    first: float
    warm: float
    result: Any


def measure(call: Callable[[], Any]) -> Timing:
    """The first call's time, and the best of the warm ones. A slow call is repeated less."""
    times = []
    while sum(times[1:]) < WARM_UP or (len(times) <= ROUNDS and sum(times) < 10):
        began = perf_counter()
        result = call()
        times.append(perf_counter() - began)
    return Timing(times[0], min(times[1:]), result)


def compare(
    title: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]],
    agree: Callable[[Any, Any], bool],
    target: float | None = None,
) -> bool:
    """Print how many times faster we are than each peer. True if the target is met."""
    own = measure(ours)
    print(f"{title}\n  {'cbd':14} first {own.first * 1e3:10.2f} ms, warm {own.warm * 1e3:10.3f} ms")
    ratios = []
    for name, call in peers.items():
        peer = measure(call)
        if not agree(own.result, peer.result):
            raise AssertionError(f"{title}: we give {own.result}, and {name} gives {peer.result}")
        ratios.append(peer.warm / own.warm)
        print(
            f"  {name:14} first {peer.first * 1e3:10.2f} ms, warm {peer.warm * 1e3:10.3f} ms:"
            f" {peer.first / own.first:8.2f}x first, {ratios[-1]:8.2f}x warm",
            flush=True,
        )
    met = target is None or min(ratios) >= target
    if target is not None:
        print(f"  target {target:g}x the fastest: {'met' if met else 'MISSED'}")
    return met
