"""A diagram as data: blocks, and the wires between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .block import Block
from .errors import DiagramError, choices
from .five import Constant, State
from .node import Group, Node, Origin, caller

T = TypeVar("T")


class Graph:
    """Blocks may be placed and wired in any order: `add` and `connect` do it by name."""

    def __init__(self, name: str = "diagram") -> None:
        self.name = name
        self.root = Group()
        self.scope = self.root  # new blocks go into this group
        self.origin: Origin | None = None  # and come from here, if not from the caller's line
        self.size = 0
        self._nodes: list[Node] = []
        self._names: dict[str, Node] = {}

    @property
    def nodes(self) -> list[Node]:
        """Every block, by its number."""
        return self._nodes

    def add(self, name: str, block: Block, /) -> Any:
        """Place a block under a name, with its ports still to be connected."""
        if not isinstance(block, Block):
            raise DiagramError(f'"{name}" needs a block, such as Adder(), not {block!r}.')
        return self.place(block, name=name)

    def connect(self, source: str, target: str) -> None:
        """Wire a block to another's port, as in `connect("x", "sum.in1")`.

        A port need not be named if it is the only one, or is called "in".
        """
        self.wire(self.output_of(source), *self.input_of(target))

    def place(
        self, block: Block, inputs: Sequence[Node | None] = (), name: str | None = None
    ) -> Node:
        """Add a block, with `inputs` on its first ports."""
        if name is not None:
            self.require_free(name, self.scope)
        if isinstance(block, State) and block.initial is not None:
            inputs = [*(inputs or [None]), self.place(Constant(block.initial))]
            block = replace(block, initial=None)
        open_ports = len(block.ports) - len(inputs)
        wires = [*inputs, *[None] * open_ports]
        node = Node(block, wires, name, self.scope, self.size, self.here())
        if open_ports < 0:
            problem = f"{node} takes {len(block.ports)} inputs, not {len(inputs)}."
            raise DiagramError(problem, block=node.owner.path)
        self._enter(node)
        return node

    def wire(self, source: Node, target: Node, port: int) -> None:
        """Let `source` drive a port of `target`. An output may drive many; a port has one."""
        if target.inputs[port] is not None:
            raise DiagramError(
                f"port {target.port_name(port)} of {target} is already driven by "
                f"{target.inputs[port]}, so {source} cannot drive it too.",
                block=target.owner.path,
                port=target.port_name(port),
            )
        target.inputs[port] = source

    def output_of(self, name: str) -> Node:
        """The node that "block" or "block.port" means, as a source."""
        found, port = self.find(name)
        ports = found.outputs if isinstance(found, Group) else {"out": found}
        return self.pick(ports, port, found, "output")

    def input_of(self, name: str) -> tuple[Node, int]:
        """The node, and the number of its port, that the name means as a target."""
        found, port = self.find(name)
        if isinstance(found, Group):
            node = self.pick(found.inputs, port, found, "input")
            if node.group is not found:  # it was given a signal in place of a port
                problem = f"that port of {found} is already driven by {node} ({self.here()})."
                raise DiagramError(problem, block=found.path, port=port)
            return node, 0
        numbers = {label: number for number, label in enumerate(found.block.ports)}
        return found, self.pick(numbers, port, found, "input")

    def find(self, name: str) -> tuple[Node | Group, str | None]:
        """Split a name such as "sum.in1" into a block, and a port if it names one."""
        if found := self.lookup(name):
            return found, None
        for i, letter in enumerate(name):  # names may hold dots of their own
            if letter == "." and (found := self.lookup(name[:i])):
                return found, name[i + 1 :]
        raise DiagramError(f'"{self.name}" has no block "{name}".{choices(name, self.known())}')

    def lookup(self, path: str) -> Node | Group | None:
        return self._names.get(path)

    def known(self) -> Iterable[str]:
        return self._names

    def pick(self, ports: Mapping[str, T], name: str | None, owner: object, side: str) -> T:
        """The port called `name` or, with no name, the main one."""
        if name is None and len(ports) == 1:
            [name] = ports
        elif name is None and "in" in ports:
            name = "in"
        if name is None or name not in ports:
            fault = f'has no {side} "{name}"' if name else f"has {len(ports)} {side} ports"
            raise DiagramError(f"{owner} {fault} ({self.here()}).{choices(name, ports)}", port=name)
        return ports[name]

    def require_free(self, name: str, group: Group) -> None:
        if not isinstance(name, str) or not name:
            raise DiagramError(f"a name must be text, not {name!r}.")
        path = group.prefix + name
        if path in self._names:
            problem = f'the name "{path}" ({self.here()}) is taken by {self._names[path]}.'
            raise DiagramError(problem, block=path)

    def here(self) -> Origin:
        return self.origin or caller()

    def _enter(self, node: Node) -> None:
        self._nodes.append(node)
        self.size += 1
        if node.name:
            self._names[node.path] = node
