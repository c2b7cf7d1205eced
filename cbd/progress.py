"""A progress bar that appears only for long runs, and only on a terminal."""

import sys
from time import perf_counter
from typing import Any, Self

PATIENCE = 1.0  # seconds


class Progress:
    def __init__(self, title: str, total: int, unit: str = "step") -> None:
        self.settings = {"desc": title, "total": total, "unit": unit}
        self.began = perf_counter()
        self.bar: Any = None

    def reach(self, done: int) -> None:
        if self.bar is not None:
            self.bar.update(done - self.bar.n)
        elif perf_counter() - self.began > PATIENCE and sys.stderr and sys.stderr.isatty():
            from tqdm import tqdm

            self.bar = tqdm(initial=done, leave=False, unit_scale=True, **self.settings)  # type: ignore[call-overload]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.close()
