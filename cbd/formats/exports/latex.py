"""A diagram's equations, with their initial conditions, in a section for each sub-diagram."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from cbd import blocks
from cbd.blocks.control import While
from cbd.build.diagram import Diagram, Method
from cbd.build.naming import library_blocks
from cbd.core.errors import DiagramError
from cbd.core.node import Group, Node
from cbd.formats.exports import tex

SUM, PRODUCT, ATOM = range(3)  # how tightly a formula holds together
LONGEST = 240  # characters of LaTeX in a formula, before it is given a symbol
RELATIONS = {"<": "<", "<=": r"\le", "==": "=", "!=": r"\ne", ">=": r"\ge", ">": ">"}
CLOCKS = {"Time": "t", "Tick": r"\mathrm{tick}", "Age": r"\mathrm{tick}", "TimeStep": r"\Delta t"}
FENCES = {
    "absolute": r"\left|{}\right|",
    "floor": r"\left\lfloor {}\right\rfloor",
    "ceil": r"\left\lceil {}\right\rceil",
    "sqrt": r"\sqrt{{{}}}",
}
PAGE = r"""\documentclass{article}
\usepackage{amsmath}
\newcommand{\eq}[1]{\par\smallskip\noindent\hangindent=4em\quad$\displaystyle #1$\par}
\begin{document}
\raggedright
%s
\end{document}
"""


class Formula(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else rf"\left({self.text}\right)"


def call(name: str, *x: Formula, below: str = "") -> Formula:
    inside = ", ".join(each.text for each in x)
    return Formula(rf"\operatorname{{{name}}}{below and f'_{{{below}}}'}\left({inside}\right)")


def formula(node: Node, x: Sequence[Formula]) -> Formula:
    """One block, in terms of its inputs."""
    match block := node.block:
        case blocks.Constant(value=value):
            text = tex.array(value)
            return Formula(text, SUM if text[0] == "-" else PRODUCT if "10^" in text else ATOM)
        case blocks.Time() | blocks.Tick() | blocks.TimeStep():
            return Formula(CLOCKS[block.kind])
        case blocks.Noise(distribution=distribution):
            return Formula(rf"\text{{{distribution} noise}}")
        case blocks.Adder(signs=signs):
            terms = [
                f"{sign} {u.within(PRODUCT if sign == '-' or (i and u.text[0] == '-') else SUM)}"
                for i, (sign, u) in enumerate(zip(signs, x, strict=True))
            ]
            return Formula(" ".join(terms).removeprefix("+ "), SUM)
        case blocks.Product(count=2) if node.inputs[0] is node.inputs[1]:
            return Formula(f"{{{x[0].within(ATOM)}}}^2", PRODUCT)
        case blocks.Product() if sum(bool(u.shape) for u in node.inputs) > 1:
            return Formula(r" \odot ".join(u.within(ATOM) for u in x), PRODUCT)
        case blocks.Product():
            return Formula(r" \cdot ".join(u.within(PRODUCT) for u in x), PRODUCT)
        case blocks.MatMul():
            dot = "" if any(len(u.shape) == 2 for u in node.inputs) else r"^{\mathsf T}"
            return Formula(rf"{{{x[0].within(ATOM)}}}{dot}\,{x[1].within(ATOM)}", PRODUCT)
        case blocks.Solve():
            return Formula(rf"{{{x[0].within(ATOM)}}}^{{-1}}\,{x[1].within(ATOM)}", PRODUCT)
        case blocks.Divide():
            return Formula(rf"\frac{{{x[0].text}}}{{{x[1].text}}}", PRODUCT)
        case blocks.Math(function="power"):
            return Formula(f"{{{x[0].within(ATOM)}}}^{{{x[1].text}}}", PRODUCT)
        case blocks.Math(function=name):
            return Formula(FENCES[name].format(x[0].text)) if name in FENCES else call(name, *x)
        case blocks.Compare(relation=relation):
            return Formula(rf"\left[{x[0].text} {RELATIONS[relation]} {x[1].text}\right]")
        case blocks.Select():
            cases = rf"{x[1].text} & \text{{if }} {x[0].text} \\ {x[2].text} & \text{{otherwise}}"
            return Formula(rf"\begin{{cases}} {cases} \end{{cases}}", SUM)
        case blocks.HardLimit(at_zero=tie):
            return call("hardlimit", *x, below="" if tie == 1 else rf"0 \mapsto {tex.number(tie)}")
        case blocks.Transpose(axes=(1, 0)):
            return Formula(rf"{{{x[0].within(ATOM)}}}^{{\mathsf T}}")
        case blocks.Take(axis=axis):  # a subscript would read as a name such as x1
            return Formula(f"{x[0].within(ATOM)}[{'{:},' * axis}{x[1].text}]")
        case blocks.Slice(axis=axis, start=start, stop=stop, step=step):
            part = [start, stop if stop >= 0 else "", step][: 2 if step == 1 else 3]
            return Formula(f"{x[0].within(ATOM)}[{'{:},' * axis}{'{:}'.join(map(str, part))}]")
        case blocks.Concatenate(axis=axis) | blocks.AddAt(axis=axis) if axis:
            return call(operator_name(block), *x, below=rf"\text{{axis {axis}}}")
        case blocks.Transpose(axes=axes):
            return call("transpose", *x, below=", ".join(map(str, axes)))
        case blocks.Reduce(operation=name, axis=axis):
            return call(name, *x, below=rf"\text{{axis {axis}}}" if node.shape else "")
        case blocks.Reshape(size=size):
            return call("reshape", *x, below=r" \times ".join(map(str, size)))
        case blocks.Result(output=name):
            return Formula(rf"{x[0].text}.{tex.symbol(name)}")
        case blocks.Sample():
            return call("sampled", *x)
        case blocks.Wire() | blocks.Broadcast():
            return x[0]
        case blocks.Function():
            raise DiagramError(f"{node} calls Python, so it has no equation. Use @cbd.block.")
    if not x:
        return Formula(rf"\operatorname{{{operator_name(block)}}}")
    return call(operator_name(block), *x)


def operator_name(block: blocks.Block) -> str:
    """For a block that has no notation of its own: its symbol, or else its kind."""
    return rf"\text{{{tex.text(block.symbol or block.kind.lower())}}}"


def rounds_of(loop: blocks.Loop) -> str:
    if isinstance(loop, While):
        return f"a loop that runs while {loop.until} is above 0"
    end = f", until {loop.until}" if loop.until else ""
    return f"a loop of up to {loop.limit} rounds{end}"


def evolution(block: blocks.Block, y: str, u: Formula, more: Sequence[Formula]) -> str:
    """How a state y follows from its input u, and from the `more` ports after its initial value."""
    match block:
        case blocks.LimitedIntegrator():
            low, high = more
            limits = rf"{low.text} \le {y} \le {high.text}"
            return rf"\frac{{d}}{{dt}} {y} = {u.text} \text{{ within }} {limits}"
        case blocks.Integrator():
            return rf"\frac{{d}}{{dt}} {y} = {u.text}"
        case blocks.TransportDelay():
            return rf"{y}(t) = \left.{u.within(PRODUCT)}\right|_{{t - {more[0].within(PRODUCT)}}}"
        case blocks.Mode():
            return rf"{y} \text{{ changes only at events}}"
        case blocks.Hold():
            return rf"{y} = {u.within(ATOM)} \text{{ at the last tick, switch or event}}"
    period = getattr(block, "period", None)
    later = tex.number(period) if period else r"\Delta t"
    return f"{y}(t + {later}) = {u.text}"


def is_library_port(node: Node) -> bool:
    """Such as the IN1 of the course's Gain, which is no name of the user's."""
    return node.group.is_block and node.group.inputs.get(node.label) is node


class Equations:
    """A block with a name, a state or several readers has a symbol. The rest go in line."""

    def __init__(self, d: Diagram, title: str) -> None:
        self.d = d
        self.title = title
        order = d.order()
        self.lines: dict[Group, list[str]] = defaultdict(list)
        self.bodies: list[Equations] = []
        self.names = {node: name for name, node in reversed(d.outputs.items())}
        named = {node: node.name for node in d.nodes if node.name and not is_library_port(node)}
        self.titled = {node.group for node in named}
        given = [block for block in library_blocks(d) if block.name.partition("#")[0] != block.kind]
        self.titled |= {block.parent for block in given if block.parent}
        self.names |= self.results_of(given) | named
        self.taken = {*self.names.values(), *d.outputs}
        self.fresh = (name for i in count(1) if (name := f"v{i}") not in self.taken)
        self.inline: dict[Node, Formula] = {}
        looped = {node for loop in order.loops for node in loop}
        # A port with no name says nothing, so its readers read what drives it.
        self.drivers: dict[Node, Node] = {}
        for node in order.step:
            if type(node.block) is blocks.Wire and node not in self.names and node not in looped:
                self.drivers[node] = self.sources(node)[0]
        nodes = [node for node in order.step if node not in self.drivers]
        wires = {(source, node) for node in nodes for source in self.sources(node)}
        # A formula speaks its own section's names, so it cannot be written in line in another.
        crossing = {a for a, b in wires if a.inputs and self.home(a) is not self.home(b)}
        readers = Counter(source for source, _ in wires)
        for node in nodes:
            stateful = isinstance(node.block, blocks.State | blocks.Loop)
            shared = readers[node] > 1 and node.inputs
            if stateful or shared or node in looped or node in crossing:
                self.names[node] = self.names.get(node) or next(self.fresh)
        for node in nodes:
            if not isinstance(node.block, blocks.State):
                self.define(node)
        for node in nodes:
            if isinstance(node.block, blocks.State):
                self.advance(node)
        for name, node in d.outputs.items():
            if self.names[node] != name or self.home(node) is not d.root:
                self.say(d.root, f"{tex.symbol(name)} = {self.seen(node, d.root).text}")

    def results_of(self, given: Sequence[Group]) -> dict[Node, str]:
        """A library block that has no section gives its result the name that its user gave it."""
        names = {}
        for block in given:
            if len(block.outputs) == 1:
                [result] = block.outputs.values()
                if result.group.outermost_block is block and not self.home(result).outermost_block:
                    names[result] = block.name
        return names

    def sources(self, node: Node) -> list[Node]:
        return [self.drivers.get(source, source) for source in node.inputs]

    def home(self, node: Node) -> Group:
        """The section that a block's equation is in. A box with no named blocks has none."""
        group = node.group
        while group.parent and group not in self.titled:
            group = group.parent
        return group

    def say(self, group: Group, equation: str) -> None:
        self.lines[group].append(rf"\eq{{{equation}}}")

    def seen(self, node: Node, section: Group) -> Formula:
        """A block as it is written in a section. One from another has its path, where it must."""
        if node in self.inline:
            return self.inline[node]
        home, name = self.home(node), self.names[node]
        if not home.parent and home is not section and section.prefix + name in self.d.names:
            return Formula(tex.symbol(f"{self.d.name}.{name}"))
        return Formula(
            tex.symbol(home.prefix.removeprefix(section.prefix).replace("/", ".") + name)
        )

    def define(self, node: Node) -> None:
        block, home = node.block, self.home(node)
        x = [self.seen(source, home) for source in self.sources(node)]
        if isinstance(block, blocks.Check):
            return self.say(home, rf"\text{{required: }} {x[0].text}")
        if isinstance(block, blocks.Event):
            way = {1: "rises through", -1: "falls through", 0: "crosses"}[block.direction]
            acts = [rf"{a.text} \leftarrow {b.text}" for a, b in zip(x[1::2], x[2::2], strict=True)]
            acts = [rf"\text{{event }} {self.seen(node, home).text}", *acts] + [
                r"\text{stop}"
            ] * block.ends
            return self.say(
                home, rf"\text{{when }} {x[0].text} \text{{ {way} }} 0: \quad " + r",\ ".join(acts)
            )
        if isinstance(block, blocks.Input):
            value = Formula(r"\text{an input}")
        elif isinstance(block, blocks.Parameter):
            value = Formula(rf"{tex.array(block.value)} \quad \text{{(a parameter)}}")
        elif isinstance(block, blocks.Loop):
            self.bodies.append(Equations(block.body, f"{block.body.name} ({rounds_of(block)})"))
            value = call(rf"\text{{{tex.text(block.body.name)}}}", *x)
        else:
            value = formula(node, x)
        if node not in self.names and len(value.text) <= LONGEST:
            self.inline[node] = value
        else:
            self.names[node] = self.names.get(node) or next(self.fresh)
            self.say(home, f"{self.seen(node, home).text} = {value.text}")

    def advance(self, node: Node) -> None:
        home = self.home(node)
        y, u, start, *more = (self.seen(each, home) for each in (node, *self.sources(node)))
        initial = self.sources(node)[1]
        fixed = not initial.inputs and not initial.block.time_varying
        at_start = start.text if fixed else rf"\left.{start.text}\right|_{{t = 0}}"
        first = f"{y.text}(0) = {at_start}"
        if isinstance(node.block, blocks.TransportDelay):
            first = rf"{y.text}(t) = {at_start} \text{{ for }} t < {more[0].text}"
        self.say(home, rf"{evolution(node.block, y.text, u, more)}, \qquad {first}")

    def sections(self) -> list[str]:
        text = [rf"\section*{{{tex.text(self.title)}}}", *self.lines.get(self.d.root, [])]
        for group in self.d.groups.values():
            if group in self.lines:
                kind = (
                    f" ({group.kind})"
                    if group.kind and not group.name.startswith(group.kind)
                    else ""
                )
                text += ["", rf"\subsection*{{{tex.text(group.path + kind)}}}", *self.lines[group]]
        return text + [line for body in self.bodies for line in ["", *body.sections()]]


def write(diagram: Diagram, name: str, dt: float, method: Method) -> str:
    return PAGE % "\n".join(Equations(diagram, diagram.name).sections())
