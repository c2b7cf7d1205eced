"""The errors that users meet."""

from typing import Any


class DiagramError(ValueError):
    """The model is wrong: a wire, a name or a shape."""


class SimulationError(RuntimeError):
    """The run went wrong. `trace` holds the steps before it did."""

    def __init__(self, message: str, trace: Any = None) -> None:
        super().__init__(message)
        self.trace = trace


class DataError(ValueError):
    """A file or a typed value cannot be used."""
