"""What every block has, and the clock that it can ask for the time."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, Self

from cbd.core.errors import DiagramError, choices
from cbd.core.node import caller
from cbd.pycbd.ports import Port, Signal


class BaseBlock:
    """A block with named ports. Give a subclass a `compute` that calls `appendToSignal`.

    Students' subclasses set attributes of their own, so those here begin with an underscore.
    """

    def __init__(
        self, name: str, input_ports: Iterable[str] = (), output_ports: Iterable[str] = ()
    ) -> None:
        self._block_name = name
        self._input_ports = {port: Port(port, self) for port in input_ports}
        self._output_ports = {port: Port(port, self) for port in output_ports}
        self._parent: Any = None  # a CBD
        self._origin = caller()
        self._run_clock: Clock | None = None  # on the outermost block

    def __repr__(self) -> str:
        return f'{self.getBlockType()} "{self.getPath()}"'

    def compute(self, curIteration: int) -> None:
        remedy = "Write it in full: a standard block has none to inherit."
        raise DiagramError(f"{self} has no method compute.", remedy=remedy)

    def getDependencies(self, curIteration: int) -> list[Port]:
        """The ports that it waits for in this iteration."""
        return [port.source for port in self.getInputPorts() if port.source]

    def getInputSignal(
        self, curIteration: int | None = -1, input_port: str | None = None
    ) -> Signal:
        """An input's sample of that iteration; by default, the latest."""
        port = self.getInputPortByName(input_port or "IN1")
        return port.getHistory()[-1 if curIteration is None else curIteration]

    def appendToSignal(self, value: Any, name_output: str | None = None) -> None:
        self.getSignalHistory(name_output).append(Signal(self.getClock().getTime(), value))

    def getSignalHistory(self, name_output: str | None = None) -> list[Signal]:
        """An output's samples, as (time, value) pairs."""
        return self.getOutputPortByName(name_output or "OUT1").getHistory()

    getSignal = getSignalHistory  # its name up to 2021

    def getClock(self) -> "Clock":
        top = self.getTopCBD()
        if top._run_clock is None:
            top._run_clock = Clock("clock")
        return top._run_clock

    def getTopCBD(self) -> "BaseBlock":
        block = self
        while block._parent:
            block = block._parent
        return block

    def getBlockName(self) -> str:
        return self._block_name

    def getBlockType(self) -> str:
        return type(self).__name__

    def getPath(self, sep: str = ".", ignore_parent: bool = False) -> str:
        """With `ignore_parent`, the outermost name is left out."""
        if not self._parent:
            return "" if ignore_parent else self._block_name
        outer: str = self._parent.getPath(sep, ignore_parent)
        return outer + sep + self._block_name if outer else self._block_name

    def addInputPort(self, name: str) -> Port:
        return self._input_ports.setdefault(name, Port(name, self))

    def addOutputPort(self, name: str) -> Port:
        return self._output_ports.setdefault(name, Port(name, self))

    def getInputPorts(self) -> list[Port]:
        return list(self._input_ports.values())

    def getOutputPorts(self) -> list[Port]:
        return list(self._output_ports.values())

    def getInputPortNames(self) -> list[str]:
        return list(self._input_ports)

    def getOutputPortNames(self) -> list[str]:
        return list(self._output_ports)

    def hasInputPortWithName(self, name: str) -> bool:
        return name in self._input_ports

    def hasOutputPortWithName(self, name: str) -> bool:
        return name in self._output_ports

    def getInputPortByName(self, name: str) -> Port:
        if name not in self._input_ports:
            raise DiagramError(f'{self} has no input "{name}".{choices(name, self._input_ports)}')
        return self._input_ports[name]

    def getOutputPortByName(self, name: str) -> Port:
        if name not in self._output_ports:
            raise DiagramError(f'{self} has no output "{name}".{choices(name, self._output_ports)}')
        return self._output_ports[name]

    def getPortConnectedToInput(self, input_port: str) -> Port | None:
        return self.getInputPortByName(input_port).source

    def defaultInputPortNameIdentifier(self) -> str:
        """The first of IN1, IN2, ... that is still free."""
        for name, port in self._input_ports.items():
            if name.startswith("IN") and name[2:].isdigit() and not port.source:
                return name
        raise DiagramError(
            f"{self} has no free port IN1, IN2, ...",
            remedy=f"Name one with input_port_name=.{choices('', self._input_ports)}",
        )

    def clearPorts(self) -> None:
        for port in self._all_ports():
            port.clear()

    def clone(self) -> Self:
        """A deep copy, with no parent, no connections to the outside and no samples."""
        # The ports are copied here, since `deepcopy` would recurse along a chain of any length.
        twins = {port: Port(port.name, None) for port in self._all_ports()}
        copies: dict[int, Any] = {id(self._parent): None}
        copies |= {id(port): twin for port, twin in twins.items()}
        clone = deepcopy(self, copies)
        for port, twin in twins.items():
            twin.attach(copies[id(port.block)], twins.get(port.source) if port.source else None)
        clone._run_clock = None
        return clone

    def _overrides(self, method: str, kind: type) -> bool:
        """Whether a user's subclass has its own version of a method of `kind`."""
        return getattr(type(self), method, None) is not getattr(kind, method, None)

    def _has_compute(self) -> bool:
        return self._overrides("compute", BaseBlock)

    def _driven(self) -> list[Port]:
        """The ports that its own connections end at. Only a CBD has any."""
        return []

    def _all_ports(self) -> list[Port]:
        return self.getInputPorts() + self.getOutputPorts()


class Clock(BaseBlock):
    """The time. Placed in a model, it sets each next step to its input `h`."""

    def __init__(self, block_name: str, start_delta: float = 0.1, start_time: float = 0.0) -> None:
        super().__init__(block_name, ["h"], ["time", "rel_time", "delta_t"])
        self.start_delta = start_delta
        self.start_time = start_time
        self.reset()

    def reset(self) -> None:
        self.time = self.start_time  # of the step that is being taken, or else of the next
        self.delta = self.start_delta
        self.times: list[float] = []  # of the steps that Python's blocks have seen

    def getTime(self, curIt: int = -1) -> float:
        return self.times[curIt] if 0 <= curIt < len(self.times) else self.time

    def getRelativeTime(self, curIt: int = -1) -> float:
        return self.getTime(curIt) - self.start_time

    def getStartTime(self) -> float:
        return self.start_time

    def getDeltaT(self) -> float:
        return self.delta

    def getDependencies(self, curIteration: int) -> list[Port]:
        return []
