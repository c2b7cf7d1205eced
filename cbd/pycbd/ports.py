"""A port, and the values that have passed through it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cbd.core.errors import DiagramError


class Signal(NamedTuple):
    """One sample."""

    time: float
    value: Any


class Connector(NamedTuple):
    """One wire."""

    source: "Port"
    target: "Port"


class Port:
    """`source` is the port that drives this one. A CBD's own ports both drive and are driven."""

    def __init__(self, name: str, block: Any) -> None:
        self.name = name
        self.block = block
        self.source: Port | None = None
        self.history: list[Signal] = []
        # A run keeps its numbers in an array. This gives the samples from some step on.
        self.recorded: Callable[[int], list[Signal]] | None = None

    def __repr__(self) -> str:
        return f'port "{self.name}" of {self.block}'

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the samples, and not the run."""
        return vars(self) | {"history": self.getHistory(), "recorded": None}

    def attach(self, block: Any, source: "Port | None") -> None:
        """Finish a port that was made before its block."""
        self.block = block
        self.source = source

    def drive(self, target: "Port") -> None:
        if target.source:
            raise DiagramError(f"{target} is already driven by {target.source}.")
        target.source = self

    def getIncoming(self) -> Connector | None:
        return Connector(self.source, self) if self.source else None

    def getOutgoing(self) -> list[Connector]:
        is_input = self in self.block.getInputPorts()
        model = self.block if is_input else self.block._parent
        targets = model._driven() if model else []
        return [Connector(self, target) for target in targets if target.source is self]

    def getHistory(self) -> list[Signal]:
        if self.recorded:
            self.history += self.recorded(len(self.history))
        return self.history

    def getPreviousPortClosure(self) -> "Port":
        """Where its value comes from, through the ports of any CBDs on the way."""
        port = self
        seen = set()
        while port.source and port not in seen:
            seen.add(port)
            port = port.source
        return port

    def clear(self) -> None:
        self.history = []
        self.recorded = None
