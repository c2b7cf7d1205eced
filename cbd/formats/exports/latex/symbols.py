"""Which blocks have a symbol, and so an equation. The rest are written inside their readers'."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from math import prod

from cbd import blocks
from cbd.build.diagram import Diagram
from cbd.core.node import Node
from cbd.core.schedule import ancestors, by_number, needed_in_step, sort
from cbd.formats.exports.latex import tex
from cbd.formats.exports.latex.notation import MOST_CASES
from cbd.formats.exports.own_blocks import own_blocks
from cbd.rewrite.cones import descendants
from cbd.rewrite.loops import cut

OPERATORS = blocks.Adder | blocks.Product | blocks.Divide | blocks.Compare | blocks.MatMul
WIDEST = 24  # a part with more operations and operands than this gets a symbol
WIDEST_REPEATED = 4  # the same, for a part that would be written more than once


def is_wrapping(node: Node) -> bool:
    """Whether it only turns a number into an array of one, or back, which is not written."""
    return isinstance(node.block, blocks.Reshape) and prod(node.shape) == 1


def is_requirement(node: Node) -> bool:
    """Whether it is a check that gets a line. A library block's own checks get none.

    The exception is a block with no output, such as Logging, which does nothing but check.
    """
    block = node.group.outermost_block
    return node.block.checks and not (block and block.outputs)


class Symbols(dict[Node, str]):
    """The LaTeX symbol of each of the user's blocks, and of each other that cannot go in line."""

    def __init__(self, d: Diagram) -> None:
        self.d = d
        self.taken: set[str] = set()
        self.numbers = count(1)
        self.changing = descendants(d, [node for node in d.nodes if node.block.time_varying])
        self.own = own_blocks(d)
        for node, name in self.own.items():
            self[node] = self.new(name)
        self.outputs = self.name_outputs()

        self.checks = [node for node in d.nodes if is_requirement(node)]
        events = [node for node in d.nodes if isinstance(node.block, blocks.Event)]
        self.nodes = sorted(ancestors([*self, *self.checks, *events]), key=by_number)
        for node in self.nodes:
            if self.needs_symbol(node):
                self.give(node)
        for loop in sort([x for x in self.nodes if x not in self], needed_in_step)[1]:
            for node in cut(loop):
                self.give(node)
        self.shorten()
        self.keep_delays_apart()

    def new(self, name: str) -> str:
        """A symbol that no other has, even if two names look alike in print, as "a/b" and "a.b"."""
        name = name.replace("/", ".")
        symbol = tex.symbol(name)
        while symbol in self.taken:
            symbol = rf"{{{tex.symbol(name)}}}_{{({next(self.numbers)})}}"
        self.taken.add(symbol)
        return symbol

    def give(self, node: Node) -> None:
        """Give a block a symbol, unless it has one."""
        if node in self:
            return
        self[node] = self.new(node.path if node.name else self.free_name(node))

    def free_name(self, node: Node) -> str:
        """The next of v1, v2, ... that is free, in the node's group."""
        owner = node.group.outermost_block or node.group
        while True:
            name = f"{owner.prefix}v{next(self.numbers)}"
            if name != node.path and tex.symbol(name) not in self.taken:
                return name

    def name_outputs(self) -> dict[str, Node]:
        """An output names its block if it can. Returns the others, which need an equation."""
        others = {}
        for name, node in self.d.outputs.items():
            symbol = tex.symbol(name.replace("/", "."))
            if self.get(node) == symbol:
                continue
            symbol = self.new(f"{name} (output)" if symbol in self.taken else name)
            if node in self:
                others[symbol] = node
            else:
                self[node] = symbol
        return others

    def needs_symbol(self, node: Node) -> bool:
        if isinstance(node.block, blocks.State):
            return not self.only_looks_back(node)
        kinds = blocks.Input | blocks.Parameter | blocks.Noise | blocks.Loop | blocks.Event
        return isinstance(node.block, kinds)

    def only_looks_back(self, node: Node) -> bool:
        """Whether it is a library block's Delay of its own input, which reads as u[k - 1]."""
        block = node.block
        if type(block) is not blocks.Delay or block.period or not node.group.outermost_block:
            return False
        source, initial = node.inputs
        return self.d.driver_of(source).owner is not node.owner and initial not in self.changing

    def in_line(self, node: Node) -> Sequence[Node]:
        """The inputs that are written inside its formula."""
        return [source for source in needed_in_step(node) if source not in self]

    def shorten(self) -> None:
        """Give a symbol to each part that is too long, or is long and would be repeated."""
        readers = Counter(source for node in self.nodes for source in set(node.inputs))
        widths: dict[Node, int] = {}
        depths: dict[Node, int] = {}
        for node in sort(self.nodes, self.in_line)[0]:
            if node in self:
                continue
            parts = [1 if x in self else widths[x] for x in needed_in_step(node)]
            if isinstance(node.block, blocks.Select):  # its cases lie one above the other
                widths[node] = max(parts[0] + parts[1], parts[2], WIDEST_REPEATED + 1)
            elif isinstance(node.block, blocks.Wire) or is_wrapping(node):
                widths[node] = parts[0]
            else:
                is_sign = not parts or isinstance(node.block, OPERATORS)
                widths[node] = sum(parts) + (1 if is_sign else 3)  # a function's name is wider
            depths[node] = 1 + max((depths[x] for x in self.in_line(node)), default=0)
            widest = WIDEST_REPEATED if readers[node] > 1 else WIDEST
            if (widths[node] > widest or depths[node] > MOST_CASES) and not node.block.checks:
                self.give(node)

    def keep_delays_apart(self) -> None:
        """A Delay can go in line only at step k, where it is known whether that is the first."""
        delays = [x for x in self.nodes if isinstance(x.block, blocks.State) and x not in self]
        looking_back = descendants(self.d, delays, lambda x: x not in self and x.block.feedthrough)
        for node in self.nodes:
            if isinstance(node.block, blocks.State | blocks.Event):
                for source in node.inputs:
                    if source in looking_back:
                        self.give(source)
