"""Jobs in other processes, so that one that crashes, swells or never ends harms no other.

Python cannot interrupt native code, and a Mac and Windows have no `ulimit` that bounds memory. So
this process watches the others, and kills any that goes too far. A worker does job after job, since
starting one takes far longer than most jobs do.
"""

import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from multiprocessing.connection import wait
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

import psutil

T = TypeVar("T")
R = TypeVar("R")
GLANCE = 0.02  # seconds between two looks at the workers
SEARCH = 0.5  # seconds between two searches for their children, which go through every process
MOST_WORKERS = 16
READY = "ready"
ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # or a student's signal.py in the current folder would be imported
    "PYTHONDONTWRITEBYTECODE": "1",  # into the students' folders
    "MPLBACKEND": "agg",  # a plot's window would wait for ever
}


class Limits(NamedTuple):
    """For one job."""

    seconds: float
    memory: float  # in bytes


class Failure(Enum):
    TIME = "time"
    MEMORY = "memory"
    CRASH = "crash"


def run_all(
    work: Callable[[T], R], jobs: Sequence[T], limits: Limits, is_dirty: Callable[[T], bool]
) -> Iterator[tuple[T, R | Failure]]:
    """Each job with its result, as it ends. A dirty job is the last one of its process."""
    room = int(psutil.virtual_memory().available // limits.memory)
    most = max(1, min(os.cpu_count() or 1, room, MOST_WORKERS))
    waiting = deque(jobs)
    workers: list[Worker] = []
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)  # a killed worker tidies nothing
    try:
        while waiting or any(worker.is_busy for worker in workers):
            while (
                sum(not worker.is_busy for worker in workers) < len(waiting) and len(workers) < most
            ):
                workers.append(Worker(work, scratch.name))
            wait([worker.pipe for worker in workers], GLANCE)
            for worker in list(workers):
                if worker.is_busy and (result := worker.result(limits)) is not None:
                    yield worker.job, result
                    # What a job leaves behind must not count against the next.
                    is_full = worker.memory() > limits.memory / 2
                    if (
                        isinstance(result, Failure)
                        or is_dirty(worker.job)
                        or is_full
                        or not waiting
                    ):
                        worker.kill()
                        workers.remove(worker)
                        continue
                if not worker.is_busy and worker.is_ready() and waiting:
                    worker.begin(waiting.popleft())
    finally:
        for worker in workers:
            worker.kill()
        scratch.cleanup()


class Worker:
    """A process, as seen by the one that started it."""

    def __init__(self, work: Callable[[Any], Any], scratch: str) -> None:
        context = multiprocessing.get_context("spawn")  # the one way that every system has
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, work))
        with patch.dict(os.environ, ENVIRONMENT | {"TMPDIR": scratch, "TMP": scratch}):
            self.process.start()
        far_end.close()
        self.has_started = False
        self.is_busy = False
        self.job: Any = None
        self.began = 0.0
        self.family = [psutil.Process(self.process.pid)]  # with any that a job has started
        self.searched = time.monotonic()

    def is_ready(self) -> bool:
        if not self.has_started and self.pipe.poll():
            try:
                self.has_started = self.pipe.recv() == READY
            except EOFError:
                raise OSError("could not start another Python process.") from None
        return self.has_started

    def begin(self, job: Any) -> None:
        self.pipe.send(job)
        self.job = job
        self.is_busy = True
        self.began = time.monotonic()

    def result(self, limits: Limits) -> Any:
        """That of its job, or a Failure, or None while the job goes on."""
        try:
            if self.pipe.poll():
                self.is_busy = False
                return self.pipe.recv()
        except (EOFError, OSError):
            return Failure.CRASH
        if self.memory() > limits.memory:
            return Failure.MEMORY
        if time.monotonic() - self.began > limits.seconds:
            return Failure.TIME
        return None

    def find_family(self) -> None:
        with suppress(psutil.Error):
            self.family[1:] = self.family[0].children(recursive=True)
        self.searched = time.monotonic()

    def memory(self) -> int:
        if time.monotonic() - self.searched > SEARCH:
            self.find_family()
        total = 0
        for process in self.family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> None:
        self.find_family()
        for process in self.family:
            with suppress(psutil.Error):
                process.kill()
        self.process.join()
        self.pipe.close()


def serve(pipe: Any, work: Callable[[Any], Any]) -> None:
    """The life of a worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    Thread(target=end_with_parent, daemon=True).start()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    pipe.send(READY)
    while True:
        pipe.send(work(pipe.recv()))


def end_with_parent() -> None:
    """An endless job must not go on after its terminal has been closed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
