"""Jobs in other processes, where a crash, an endless loop or a full memory harms no other job.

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
POLL_INTERVAL = 0.02  # seconds between two looks at the workers
SEARCH_INTERVAL = 0.5  # seconds between two searches for their children, which are slow
MOST_WORKERS = 16
READY = "ready"
ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # or a student's signal.py in the current folder would be imported
    "PYTHONDONTWRITEBYTECODE": "1",  # into the students' folders
    "MPLBACKEND": "agg",  # a plot's window would wait for ever
}


class Limits(NamedTuple):
    """What one job may take."""

    seconds: float
    memory: float  # in bytes


class Failure(Enum):
    TIME = "time"
    MEMORY = "memory"
    CRASH = "crash"


def run_all(
    work: Callable[[T], R], jobs: Sequence[T], limits: Limits, runs_code: Callable[[T], bool]
) -> Iterator[tuple[T, R | Failure]]:
    """Yield each job with its result, as soon as it ends.

    A job that `runs_code` could leave anything behind, so its process does no further job.
    """
    room = int(psutil.virtual_memory().available // limits.memory)
    most = max(1, min(os.cpu_count() or 1, room, MOST_WORKERS))
    waiting = deque(jobs)
    unfinished = len(jobs)
    workers: list[Worker] = []
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)  # a killed worker tidies nothing
    try:
        while unfinished:
            while len(workers) < min(most, unfinished):
                workers.append(Worker(work, scratch.name))
            wait([worker.pipe for worker in workers], POLL_INTERVAL)
            for worker in list(workers):
                if worker.is_busy and (result := worker.result(limits)) is not None:
                    unfinished -= 1
                    yield worker.job, result
                    is_spoilt = isinstance(result, Failure) or runs_code(worker.job)
                    is_full = worker.memory() > limits.memory / 2  # unfair to the next job
                    if is_spoilt or is_full or not waiting:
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
        self.itself = psutil.Process(self.process.pid)
        self.children: set[psutil.Process] = set()  # the processes that its jobs have started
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
        """Its job's result, or a Failure, or None while the job goes on."""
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

    def find_children(self) -> None:
        """Those that were found before are kept, since a worker that crashes loses its own."""
        with suppress(psutil.Error):
            self.children.update(self.itself.children(recursive=True))
        self.searched = time.monotonic()

    def memory(self) -> int:
        if time.monotonic() - self.searched > SEARCH_INTERVAL:
            self.find_children()
        total = 0
        for process in (self.itself, *self.children):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> None:
        self.find_children()
        for process in (self.itself, *self.children):
            with suppress(psutil.Error):
                process.kill()
        self.process.join()
        self.pipe.close()


def serve(pipe: Any, work: Callable[[Any], Any]) -> None:
    """What a worker does: one job after another, with all that they print thrown away."""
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
