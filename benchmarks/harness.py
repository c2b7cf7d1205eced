"""Timing a workload against its peers, in one process, with the results checked."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Any

WARM_UP = 0.3  # seconds of calls before any counts as warm
ROUNDS = 5  # the least number of warm calls
PATIENCE = 3  # seconds, after which fewer rounds will do
CORES = sorted(os.sched_getaffinity(0))
HEADING = "| Workload | Ours | Fastest peer | First call | Warm | Target | |\n" + "|---" * 7 + "|"


@dataclass
class Timing:
    """Seconds for the first call, and for the quickest later one."""

    first: float
    warm: float
    result: Any


@dataclass
class Piece:
    """A slow peer does only 1 / `parts` of the job. `expected` is its answer, if not ours."""

    call: Callable[[], Any]
    parts: int
    expected: Any = None


@dataclass
class Result:
    """A row of the final table."""

    title: str
    ours: str
    peer: str = ""
    first: str = ""
    warm: str = ""
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = ""
        if self.target:
            verdict = "met" if self.met else "**missed**"
        cells = self.title, self.ours, self.peer, self.first, self.warm, self.target, verdict
        return f"| {' | '.join(cells)} |"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{figure(seconds)} s"
    if seconds >= 1e-3:
        return f"{figure(seconds * 1e3)} ms"
    return f"{figure(seconds * 1e6)} us"


def megabytes(field: str) -> float:
    """This process's memory: "VmRSS" now, or "VmHWM" at its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def added_megabytes(call: Callable[[], object]) -> float:
    """How far the memory rose during a call."""
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = megabytes("VmRSS")
    call()
    return megabytes("VmHWM") - before


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keep this thread, and whatever it starts, to this many cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in a copy of this process, so that nothing compiled or allocated is left behind."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def python(code: str) -> list[float]:
    """The numbers that a new interpreter prints."""
    command = [sys.executable, "-c", code]
    return list(map(float, subprocess.check_output(command, cwd=Path(__file__).parent).split()))


def chosen(names: Sequence[str], words: Sequence[str]) -> list[str]:
    """The names that begin with any of `words`, or all of them."""
    if unknown := [word for word in words if not any(n.startswith(word) for n in names)]:
        raise SystemExit(f"No workload begins {unknown[0]!r}. They are: {', '.join(names)}.")
    return [name for name in names if name.startswith(tuple(words) or "")]


def measure(call: Callable[[], Any], parts: int = 1) -> Timing:
    """The first call's time, and the best of the warm ones. A slow call is repeated less."""
    began = perf_counter()
    result = call()
    first = perf_counter() - began
    times = []
    spent = 0.0
    while spent < WARM_UP or (len(times) < ROUNDS and spent < PATIENCE):
        began = perf_counter()
        result = call()
        times.append(perf_counter() - began)
        spent += times[-1]
    return Timing(first + (parts - 1) * min(times), parts * min(times), result)


def compare(
    title: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any] | Piece],
    agree: Callable[[Any, Any], bool],
    target: float | None = None,
) -> Result:
    """Print how many times faster we are than each peer, and hold the fastest to the target."""

    def times(timing: Timing) -> str:
        return f"first {duration(timing.first):>9}, warm {duration(timing.warm):>9}"

    own = measure(ours)
    timings = {}
    print(f"{title}\n  {'cbd':30} {times(own)}")
    for name, call in peers.items():
        piece = call if isinstance(call, Piece) else Piece(call, 1)
        label = name if piece.parts == 1 else f"{name}, scaled from 1/{piece.parts}"
        peer = timings[label] = measure(piece.call, piece.parts)
        expected = own.result if piece.expected is None else piece.expected
        if not agree(expected, peer.result):
            raise AssertionError(f"{title}: we give {expected}, and {name} gives {peer.result}")
        first = figure(peer.first / own.first)
        warm = figure(peer.warm / own.warm)
        print(f"  {label:30} {times(peer)}: {first:>7}x first, {warm:>7}x warm")
    name = min(timings, key=lambda name: timings[name].warm)
    fastest = timings[name]
    result = Result(title, duration(own.warm), f"{name}, {duration(fastest.warm)}")
    result.first = f"{figure(fastest.first / own.first)}x"
    result.warm = f"{figure(fastest.warm / own.warm)}x"
    if target is not None:
        result.target = f"{figure(target)}x"
        result.met = fastest.warm / own.warm >= target
    return result
