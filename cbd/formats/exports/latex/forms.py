"""The three ways to list the equations: continuous, discrete, and discrete in sorted order."""

from collections import defaultdict
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from cbd import blocks
from cbd.blocks.control import While
from cbd.build.diagram import Diagram, Method
from cbd.build.listing import branch_taken, needed_in
from cbd.core.node import Group, Node
from cbd.core.schedule import Needs, ancestors, by_number, needed_in_step, sort
from cbd.formats.exports.latex import tex
from cbd.formats.exports.latex.symbols import Symbols
from cbd.formats.exports.latex.writing import STEP, TIME, Moment, Writer

Form: TypeAlias = Literal["continuous", "discrete", "sorted"]
Line: TypeAlias = list[str]  # one block's equation, and perhaps its value at the start
WHERE = r"\qquad \text{where } "


class Run(NamedTuple):
    """Some lines that follow each other."""

    lines: list[Line]
    is_loop: bool = False  # they must be solved together


class Section(NamedTuple):
    heading: str  # in LaTeX
    runs: list[Run]


def sections_of(d: Diagram, form: Form, method: Method) -> list[Section]:
    d.order()  # which reports any fault
    listing = Listing(d, method)
    if form == "sorted":
        sections = [listing.in_order(0), listing.in_order(1)]
    else:
        sections = listing.by_group(TIME if form == "continuous" else STEP)
    for node in listing.nodes:
        if isinstance(node.block, blocks.Loop):
            body = node.block.body
            title = tex.text(body.name) + rf" ({rounds_of(node.block)}, where \(k\) is the round)"
            sections.append(Section(title, []))
            sections += sections_of(body, "sorted" if form == "sorted" else "discrete", method)
    return sections


def rounds_of(loop: blocks.Loop) -> str:
    until = tex.text(loop.until or "")
    if isinstance(loop, While):
        return f"a loop that runs while {until} is above 0"
    return f"a loop of up to {loop.limit} rounds" + (f", until {until}" if until else "")


class Listing:
    """The lines of one diagram's equations, by group or in the order of evaluation."""

    def __init__(self, d: Diagram, method: Method) -> None:
        self.d = d
        self.symbols = Symbols(d)
        self.writer = Writer(self.symbols, method)
        self.nodes = sorted({*self.symbols, *self.symbols.checks}, key=by_number)

    def parts_of(self, node: Node, needs: Needs) -> list[Node]:
        """What a block's formula is made of, down to and including the symbols."""
        reached = ancestors(needs(node), lambda x: () if x in self.symbols else needs(x))
        return sorted(reached, key=by_number)

    def outputs(self, now: Moment) -> list[Line]:
        return [
            [f"{self.writer.named(symbol, node, now).text} = {self.writer.seen(node, now).text}"]
            for symbol, node in self.symbols.outputs.items()
        ]

    def line(self, node: Node, now: Moment) -> Line:
        inner = [node, *(x for x in self.parts_of(node, needed_in_step) if x not in self.symbols)]
        line = [self.writer.equation(node, now)]
        if any(isinstance(x.block, blocks.State) or branch_taken(x, True) for x in inner):
            line.append(self.writer.equation(node, now.start()))
        if not now.is_step and (remark := self.writer.own_step(inner)):
            line.append(remark)
        return line

    def entry(self, nodes: list[Node], now: Moment) -> list[Line]:
        """One block's line. The states and long parts of a library block are set in below it."""
        outputs = [node for node in nodes if node in self.symbols.own] or nodes
        lines = [self.line(node, now) for node in outputs]
        for node in nodes:
            if node not in outputs:
                first, *rest = self.line(node, now)
                lines.append([WHERE + first, *rest])
        return lines

    def by_group(self, now: Moment) -> list[Section]:
        """In the order of placing, with a section for each sub-diagram."""
        members: dict[Node | Group, list[Node]] = defaultdict(list)
        for node in self.nodes:
            members[node.group.outermost_block or node].append(node)
        lines: dict[Group | None, list[Line]] = defaultdict(list)
        for block, nodes in members.items():
            home = block.parent if isinstance(block, Group) else block.group
            lines[home] += self.entry(nodes, now)
        sections = [Section("", [Run(lines[self.d.root] + self.outputs(now))])]
        for group in self.d.groups.values():
            if group in lines:
                heading = group.path
                if not group.name.startswith(group.kind):
                    heading += f" ({group.kind})"
                sections.append(Section(tex.text(heading), [Run(lines[group])]))
        return sections

    def in_order(self, iteration: int) -> Section:
        """Each equation comes after those that it reads at the same step."""
        now = STEP.start() if iteration == 0 else STEP
        needs = needed_in(iteration)
        waits = {}
        for node in self.nodes:
            waits[node] = [x for x in self.parts_of(node, needs) if x in self.symbols]
        order, loops = sort(self.nodes, waits.__getitem__)
        loop_of = {node: number for number, loop in enumerate(loops) for node in loop}
        runs = []
        for number, nodes in groupby(order, loop_of.get):
            lines = [[self.writer.equation(node, now)] for node in nodes]
            runs.append(Run(lines, is_loop=number is not None))
        heading = "Iteration 0" if iteration == 0 else r"Iteration \(k \ge 1\)"
        return Section(heading, [*runs, Run(self.outputs(now))])
