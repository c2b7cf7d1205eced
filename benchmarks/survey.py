"""Processor time and memory of every interface, at one size and at ten times it: survey.py [names]

A case takes a size, prepares, and returns the calls to time: ours, and the usual tool's if any.
Each runs in a new process, on one core. Memory is the peak that the first call adds, which for
compiled code includes about 70 MB of LLVM.
"""

import gc
import resource
import signal
import sys
import warnings
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir
from tempfile import TemporaryDirectory
from typing import NamedTuple

import survey_course
import survey_diagrams
import survey_networks
from harness import added_megabytes, apart, chosen, cores, duration
from threadpoolctl import threadpool_limits

CASES = survey_networks.CASES | survey_diagrams.CASES | survey_course.CASES
LIMIT = 40  # seconds for a case at one size
SUPERLINEAR = 15  # a cost that grows more than this, at ten times the size, is flagged


class Cost(NamedTuple):
    first: float
    again: float | None
    memory: float

    def __str__(self) -> str:
        again = duration(self.again) if self.again else ""
        return f"{duration(self.first):>9} {again:>9} {self.memory:5.0f} MB"


def processor_time() -> float:
    """Of this process and of those that it ran. Other work on the machine hardly changes it."""
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(use.ru_utime + use.ru_stime for use in uses)


def seconds(call) -> float:
    gc.collect()  # or one call pays for the garbage of another
    began = processor_time()
    call()
    return processor_time() - began


def cost(call) -> Cost:
    times = []
    added = added_megabytes(lambda: times.append(seconds(call)))
    memory = getattr(call, "peak", added)  # a script reports its own
    [first] = times
    again = seconds(call) if first < 1 else None
    return Cost(first, again, memory)


def costs(name: str, size: int, folder: str) -> dict[str, Cost]:
    signal.alarm(LIMIT)
    gc.freeze()  # the survey's own imports are no part of a case
    with chdir(folder), cores(1), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return {tool: cost(call) for tool, call in CASES[name][0](size).items()}


def growth(small: Cost, large: Cost) -> str:
    first = large.first / small.first
    again = large.again / small.again if large.again and small.again else None
    memory = large.memory / max(small.memory, 4)  # less is the allocator's noise
    warning = "  SUPERLINEAR" if max(first, again or 0, memory) > SUPERLINEAR else ""
    again_text = f"{again:.1f}x" if again else ""
    return f"{first:5.1f}x {again_text:>6} {memory:5.1f}x{warning}"


def main(*words: str) -> bool:
    names = chosen(list(CASES), words)
    finished = True
    columns = f"{'first':>9} {'again':>9} {'memory':>8}"
    print(f"{'':16}{'at the size':>28} | {'at ten times':>28} | growth")
    print(f"{'':16}{columns} | {columns} |  first  again memory")
    for name in names:
        _, size, unit = CASES[name]
        print(f"{name}, {size:,} {unit}")
        small = {}
        try:
            with TemporaryDirectory() as folder:
                small = apart(costs, name, size, folder)
                large = apart(costs, name, 10 * size, folder)
        except Exception as error:  # the other cases are still worth having
            finished = False
            killed = isinstance(error, BrokenProcessPool)
            for tool in small:
                print(f"  {tool:14}{small[tool]} |")
            print(f"  FAILED: {f'crashed, or took over {LIMIT} s' if killed else repr(error)}")
            continue
        for tool in small:
            print(f"  {tool:14}{small[tool]} | {large[tool]} | {growth(small[tool], large[tool])}")
    return finished


if __name__ == "__main__":
    raise SystemExit(not main(*sys.argv[1:]))
