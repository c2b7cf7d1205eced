"""A CBD: a block that is made of blocks."""

from collections.abc import Collection, Iterable, Iterator
from typing import Self, TypeVar

from cbd.build.diagram import Diagram
from cbd.core.errors import DiagramError, choices
from cbd.pycbd.base import BaseBlock, Clock
from cbd.pycbd.library import ConstantBlock
from cbd.pycbd.ports import Port

B = TypeVar("B", bound=BaseBlock)


class CBD(BaseBlock):
    """A model. Fill it with `addBlock` and `addConnection`, and hand it to a Simulator."""

    def __init__(
        self,
        block_name: str,
        input_ports: Iterable[str] | None = None,
        output_ports: Iterable[str] | None = None,
    ) -> None:
        super().__init__(block_name, input_ports or (), output_ports or ())
        self._blocks: dict[str, BaseBlock] = {}

    def addBlock(self, block: B) -> B:
        name = block.getBlockName()
        if name in self._blocks or name in self._input_ports or name in self._output_ports:
            raise DiagramError(f'{self} already has a block or a port called "{name}".')
        self._blocks[name] = block
        block._parent = self
        return block

    def addConnection(
        self,
        from_block: str | BaseBlock,
        to_block: str | BaseBlock,
        input_port_name: str | None = None,
        output_port_name: str | None = None,
    ) -> None:
        """Either end may be one of this CBD's own ports. An unnamed input is the next free IN."""
        if isinstance(from_block, str) and from_block in self._input_ports:
            source = self._input_ports[from_block]
        else:
            source = self._block(from_block).getOutputPortByName(output_port_name or "OUT1")
        source.drive(self._target(to_block, input_port_name))

    def addFixedRateClock(
        self, prefix: str = "clock", delta_t: float = 1.0, start_time: float = 0.0
    ) -> None:
        clock = self.addBlock(Clock(f"{prefix}-clock", delta_t, start_time))
        step = self.addBlock(ConstantBlock(f"{prefix}-delta", delta_t))
        self.addConnection(step, clock, input_port_name="h")

    def getBlocks(self) -> list[BaseBlock]:
        return list(self._blocks.values())

    def hasBlock(self, name: str) -> bool:
        return name in self._blocks

    def getBlockByName(self, name: str) -> BaseBlock:
        if name not in self._blocks:
            raise DiagramError(f'{self} has no block "{name}".{choices(name, self._blocks)}')
        return self._blocks[name]

    def find(self, path: str, sep: str = ".") -> tuple[BaseBlock | Port, str]:
        """The block or port at a path such as "plant.speed", and its whole path."""
        ports = self._input_ports | self._output_ports
        head, _, rest = path.partition(sep)
        if not path:
            return self, self.getPath(sep)
        if path in ports:
            return ports[path], self.getPath(sep) + sep + path
        if path not in self._blocks and isinstance(inner := self._blocks.get(head), CBD):
            return inner.find(rest, sep)
        block = self.getBlockByName(path)
        return block, block.getPath(sep)

    def clearSignals(self) -> None:
        self.clearPorts()

    def flatten(self, ignore: Collection[str] | None = None, psep: str = ".") -> None:
        """Put the blocks of each inner CBD in its place, unless `ignore` names its class."""
        for inner in self.getBlocks():
            if not isinstance(inner, CBD) or inner.getBlockType() in (ignore or ()):
                continue
            inner.flatten(ignore, psep)
            del self._blocks[inner.getBlockName()]
            for block in inner.getBlocks():
                block._block_name = inner.getBlockName() + psep + block.getBlockName()
                self.addBlock(block)
        for port in self._driven():
            passed = set()
            while port.source and not self._holds(port.source) and port.source not in passed:
                passed.add(port.source)
                port.source = port.source.source

    def flattened(self, ignore: Collection[str] | None = None, psep: str = ".") -> Self:
        twin = self.clone()
        twin.flatten(ignore, psep)
        return twin

    def diagram(self) -> Diagram:
        """The model as a `cbd.Diagram`, to draw, export or sweep. Its Constants are parameters."""
        from cbd.pycbd.building import Builder

        return Builder(self).d

    def run(self, steps: int, delta_t: float = 1.0) -> None:
        """Run it without a Simulator, as the course did in its early years."""
        from cbd.pycbd.simulator import Simulator

        simulator = Simulator(self)
        simulator.setDeltaT(delta_t)
        simulator.run(steps * delta_t)

    def _leaves(self) -> Iterator[BaseBlock]:
        """The blocks that compute, at any depth."""
        for block in self.getBlocks():
            yield from block._leaves() if isinstance(block, CBD) else [block]

    def _all_ports(self) -> list[Port]:
        inner = [port for block in self.getBlocks() for port in block._all_ports()]
        return super()._all_ports() + inner

    def _driven(self) -> list[Port]:
        inputs = [port for block in self.getBlocks() for port in block.getInputPorts()]
        return inputs + self.getOutputPorts()

    def _holds(self, port: Port) -> bool:
        return port.block is self or self._blocks.get(port.block.getBlockName()) is port.block

    def _block(self, block: str | BaseBlock) -> BaseBlock:
        if isinstance(block, str):
            return self.getBlockByName(block)
        if block._parent is not self:
            raise DiagramError(f"{block} is not in {self}.", remedy="Call addBlock first.")
        return block

    def _target(self, block: str | BaseBlock, port: str | None) -> Port:
        if isinstance(block, str) and block in self._output_ports:
            return self._output_ports[block]
        found = self._block(block)
        return found.getInputPortByName(port or found.defaultInputPortNameIdentifier())
