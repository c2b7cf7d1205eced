"""A progress bar that appears only for long runs, and only on a terminal."""

import sys
from threading import current_thread, main_thread
from time import perf_counter
from typing import Any, Self

PATIENCE = 1.0  # seconds


def has_terminal() -> bool:
    """Only the main thread may draw on it, or a sweep's members would each have a bar."""
    return current_thread() is main_thread() and bool(sys.stderr and sys.stderr.isatty())


class Progress:
    def __init__(self, title: str, total: int, unit: str = "step") -> None:
        self.settings = {"desc": title, "total": total, "unit": unit}
        self.began = perf_counter()
        self.bar: Any = None

    def reach(self, done: int) -> None:
        if self.bar is not None:
            self.bar.update(done - self.bar.n)
        elif perf_counter() - self.began > PATIENCE and has_terminal():
            from tqdm import tqdm

            self.bar = tqdm(initial=done, leave=False, unit_scale=True, **self.settings)  # type: ignore[call-overload]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.close()
