"""A block's equation at one moment: at the start, at the time t, or at step k.

No library block has an equation of its own. Its primitives are written inside each other, with
the Delay of an input as u[k - 1] and with `where(tick == 0, ...)` decided. So a Derivator comes
out as y[0] = IC and y[k] = (u[k] - u[k - 1]) / dt.
"""

from typing import NamedTuple

from cbd import blocks
from cbd.build.diagram import Method
from cbd.build.listing import branch_taken
from cbd.core.node import Node
from cbd.formats.exports.latex import tex
from cbd.formats.exports.latex.notation import (
    ATOM,
    PRODUCT,
    SUM,
    Formula,
    call,
    condition,
    formula,
    spelled_out,
)
from cbd.formats.exports.latex.symbols import Symbols

DT = r"\Delta t"
CROSSINGS = {1: "rises through", -1: "falls through", 0: "crosses"}


class Moment(NamedTuple):
    """When an equation holds: at a step such as k - 1, or at a time such as t."""

    at: Formula
    is_step: bool
    is_first: bool | None = None  # whether it is the start; None if it may be

    @property
    def time(self) -> Formula:
        if self.is_step and not self.is_first:
            return Formula(rf"{self.at.within(PRODUCT)} \cdot {DT}", PRODUCT)
        return self.at

    @property
    def tick(self) -> Formula:
        if self.is_step or self.is_first:
            return self.at
        return Formula(rf"\left\lfloor \frac{{{self.at.text}}}{{{DT}}}\right\rfloor")

    def start(self) -> "Moment":
        return Moment(Formula("0"), self.is_step, is_first=True)

    def before(self) -> "Moment":
        return Moment(Formula(f"{self.at.text} - {1 if self.is_step else DT}", SUM), self.is_step)


STEP = Moment(Formula("k"), is_step=True, is_first=False)
TIME = Moment(Formula("t"), is_step=False, is_first=False)
ANY_TIME = Moment(Formula("t"), is_step=False)


def difference_in(node: Node) -> tuple[Node, Node] | None:
    """The u and h of a derivator's (u - last u) / h."""
    if node.group.icon == "derivator" and isinstance(node.block, blocks.Divide):
        change, step = node.inputs
        if change.block == blocks.Adder("+-"):
            u, last = change.inputs
            if type(last.block) is blocks.Delay and last.inputs[0] is u:
                return u, step
    return None


def sum_in(node: Node) -> tuple[Node, Node] | None:
    """The u and h of an integrator that is made of a Delay y, whose next value is y + h u."""
    if node.group.icon == "integral" and type(node.block) is blocks.Delay:
        total = node.inputs[0]
        if total.block == blocks.Adder() and total.inputs[0] is node:
            term = total.inputs[1]
            if term.block == blocks.Product():
                return term.inputs[1], term.inputs[0]
    return None


class Writer:
    """Writes the formula or the equation of any block, at any moment."""

    def __init__(self, symbols: Symbols, method: Method) -> None:
        self.symbols = symbols
        self.method = method

    def named(self, symbol: str, node: Node, now: Moment) -> Formula:
        """A symbol with its moment, as in x[k] or x(t). What never changes needs none."""
        if node not in self.symbols.changing:
            return Formula(symbol)
        return Formula(f"{symbol}[{now.at.text}]" if now.is_step else f"{symbol}({now.at.text})")

    def seen(self, node: Node, now: Moment) -> Formula:
        """A block as its readers write it."""
        if node in self.symbols:
            return self.named(self.symbols[node], node, now)
        return self.value(node, now)

    def value(self, node: Node, now: Moment) -> Formula:
        """A block in terms of its inputs."""
        block = node.block
        if now.is_first is not None and (taken := branch_taken(node, now.is_first)):
            return self.seen(taken, now)
        if isinstance(block, blocks.State):
            if now.is_first:
                return self.seen(node.inputs[1], now)
            return self.seen(node.inputs[0], now.before())
        if isinstance(block, blocks.Time):
            return now.time
        if isinstance(block, blocks.Tick):
            return now.tick
        if not now.is_step and (parts := difference_in(node)):
            return Formula(rf"\frac{{d}}{{dt}} {self.seen(parts[0], now).within(ATOM)}", SUM)
        x = [self.seen(source, now) for source in node.inputs]
        if isinstance(block, blocks.Sample) and not now.is_step:
            return x[0] if now.is_first or node.group.icon == "derivator" else call("sampled", *x)
        if isinstance(block, blocks.Loop):
            return call(rf"\text{{{tex.text(block.body.name)}}}", *x)
        return formula(node, x)

    def equation(self, node: Node, now: Moment) -> str:
        block = node.block
        if block.checks:
            return rf"\text{{required: }} {condition(self.seen(node.inputs[0], now))}"
        y = self.seen(node, now).text
        match block:
            case blocks.Input():
                return rf"{y} \text{{ is an input}}"
            case blocks.Parameter(value=value):
                return rf"{y} = {tex.array(value)} \quad \text{{(a parameter)}}"
            case blocks.Event():
                return self.event(node, block)
            case blocks.State() if not now.is_first:
                return self.evolution(node, now)
        return f"{y} = {spelled_out(self.value(node, now))}"

    def event(self, node: Node, block: blocks.Event) -> str:
        u, *resets = (self.seen(source, ANY_TIME).text for source in node.inputs)
        acts = [rf"{x} \leftarrow {to}" for x, to in zip(resets[::2], resets[1::2], strict=True)]
        if block.ends:
            acts.append(r"\text{stop}")
        crossing = rf"{u} \text{{ {CROSSINGS[block.direction]} }} 0"
        event = rf"{self.symbols[node]} \text{{ occurs when }} {crossing}"
        return rf"{event}: \quad " + r",\ ".join(acts) if acts else event

    def evolution(self, node: Node, now: Moment) -> str:
        """How a state moves on after the start."""
        y = self.seen(node, now).text
        source, initial, *more = node.inputs
        match node.block:
            case blocks.LimitedIntegrator():
                low, high = (self.seen(limit, now).text for limit in more)
                return rf"{self.integration(node, now)} \text{{ within }} {low} \le {y} \le {high}"
            case blocks.Integrator():
                return self.integration(node, now)
            case blocks.Mode():
                return rf"{y} \text{{ changes only at events}}"
            case blocks.Hold():
                held = self.seen(source, ANY_TIME).within(ATOM)
                return rf"{y} = {held} \text{{ at the last tick, switch or event}}"
            case blocks.TransportDelay():
                wait = self.seen(more[0], now).within(PRODUCT)
                then = f"{now.time.text} - {wait}"
            case blocks.Delay(period=float() | int() as period):
                wait = tex.number(period)
                periods = rf"\left\lfloor \frac{{{now.time.text}}}{{{wait}}}\right\rfloor"
                then = rf"{wait} \cdot \left({periods} - 1\right)"
            case _ if not now.is_step and (parts := sum_in(node)):
                return rf"\frac{{d}}{{dt}} {y} = {self.seen(parts[0], now).text}"
            case _:
                return f"{y} = {self.value(node, now).text}"
        late = self.seen(source, Moment(Formula(then, SUM), is_step=False)).text
        early = self.seen(initial, now.start()).text
        rows = rf"{early} & \text{{if }} {now.time.text} < {wait} \\ {late} & \text{{otherwise}}"
        return rf"{y} = \begin{{cases}} {rows} \end{{cases}}"

    def integration(self, node: Node, now: Moment) -> str:
        """Only Euler's method is one line. Any other is shown as the integral that it finds."""
        y = self.seen(node, now).text
        if not now.is_step:
            return rf"\frac{{d}}{{dt}} {y} = {self.seen(node.inputs[0], now).text}"
        before = now.before()
        if self.method == "euler":
            change = rf"{DT} \cdot {self.seen(node.inputs[0], before).within(PRODUCT)}"
        else:
            slope = self.seen(node.inputs[0], ANY_TIME).within(PRODUCT)
            change = rf"\int_{{{before.time.text}}}^{{{now.time.text}}} {slope} \, dt"
        return f"{y} = {self.seen(node, before).text} + {change}"

    def own_step(self, nodes: list[Node]) -> str:
        """In continuous time, a remark on an integrator or derivator whose step is not dt."""
        for node in nodes:
            parts = sum_in(node) or difference_in(node)
            if parts and not isinstance(self.symbols.d.driver_of(parts[1]).block, blocks.TimeStep):
                return rf"\text{{in steps of }} {self.seen(parts[1], TIME).text}"
        return ""
