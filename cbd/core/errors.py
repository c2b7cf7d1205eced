"""The errors that users meet. Each holds its facts as fields, as well as in its message."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(eq=False, repr=False)
class Error(Exception):
    """What went wrong and, if we know, what to do about it."""

    problem: str = ""
    _: KW_ONLY
    remedy: str = ""

    def __post_init__(self) -> None:
        self.args = (self.problem,)

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}" if self.remedy else self.problem


@dataclass(eq=False, repr=False, kw_only=True)
class DiagramError(Error, ValueError):
    """The model or the call is wrong: a wire, a name or a shape."""

    block: str | None = None
    port: str | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class SimulationError(Error, RuntimeError):
    """The run went wrong. `trace` holds the steps before it did."""

    block: str | None = None
    step: int | None = None
    time: float | None = None
    trace: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class DataError(Error, ValueError):
    """A file or a typed value cannot be used. Rows and columns count from 1."""

    file: str | None = None
    row: int | None = None
    column: int | None = None


def choices(wanted: object, names: Iterable[str]) -> str:
    """The sentence that follows "there is no such name"."""
    known = list(names)
    if len(known) > 8:
        close = get_close_matches(str(wanted)[:60], known[:2000], n=1)  # more would be slow
        return f' Did you mean "{close[0]}"?' if close else ""
    listed = ", ".join(f'"{name}"' for name in known)
    return f" The choices are {listed}." if known else ""
