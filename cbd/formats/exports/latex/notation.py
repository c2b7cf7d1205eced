"""How each primitive is written, in terms of the formulas of its inputs."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from cbd import blocks
from cbd.blocks.stateful import Step
from cbd.core.errors import DiagramError
from cbd.core.node import Node
from cbd.formats.exports.latex import tex

SUM, PRODUCT, ATOM = range(3)  # how tightly a formula holds together
RELATIONS = {"<": "<", "<=": r"\le", "==": "=", "!=": r"\ne", ">=": r"\ge", ">": ">"}
FENCES = {
    "absolute": r"\left|{}\right|",
    "floor": r"\left\lfloor {}\right\rfloor",
    "ceil": r"\left\lceil {}\right\rceil",
    "sqrt": r"\sqrt{{{}}}",
}
MOST_CASES = 30  # a longer list of cases is split
SHORT_NAMES = {"minimum": "min", "maximum": "max", "log": "ln"}


class Formula(NamedTuple):
    text: str
    binding: int = ATOM
    relation: str = ""  # for a comparison, its text without the brackets
    cases: tuple[str, ...] = ()  # for a choice, the rows of its cases

    def within(self, binding: int) -> str:
        """Its text, in brackets if its place needs it to hold together more tightly."""
        return self.text if self.binding >= binding else rf"\left({self.text}\right)"


def cases(rows: Sequence[str]) -> Formula:
    text = r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
    return Formula(text, SUM, cases=tuple(rows))


def spelled_out(value: Formula) -> str:
    """A comparison that has a line to itself has room to say that it is 1 or 0."""
    if not value.relation:
        return value.text
    return cases([rf"1 & \text{{if }} {value.relation}", r"0 & \text{otherwise}"]).text


def condition(value: Formula) -> str:
    return value.relation or rf"{value.text} \ne 0"


def choice(node: Node, test: Formula, then: Formula, otherwise: Formula) -> Formula:
    """A chain of Selects is one list of cases, of which the first that holds counts."""
    row = rf"{then.text} & \text{{if }} {condition(test)}"
    last = node.inputs[2].block
    if isinstance(last, blocks.Constant) and np.isnan(last.value).all():
        return cases([row])  # there is no value otherwise
    rest = otherwise.cases or [rf"{otherwise.text} & \text{{otherwise}}"]
    return cases([*rest, row] if excludes_the_rest(node) else [row, *rest])


def excludes_the_rest(node: Node) -> bool:
    """Whether a chain of Selects tests one signal against distinct numbers, and ends in NaN.

    Its cases can then be listed in the order in which they were placed.
    """
    signal = node.inputs[0].inputs[:1]
    numbers: list[float] = []
    while isinstance(node.block, blocks.Select) and len(numbers) < MOST_CASES:
        test = node.inputs[0]
        match [x.block for x in (test, *test.inputs)]:
            case [blocks.Compare(relation="=="), _, blocks.Constant(value=x)] if not x.shape:
                numbers.append(float(x))
            case _:
                return False
        if test.inputs[:1] != signal:
            return False
        node = node.inputs[2]
    is_open = isinstance(node.block, blocks.Constant) and np.isnan(node.block.value).all()
    return bool(is_open) and len(set(numbers)) == len(numbers)


def call(name: str, *x: Formula, below: str = "") -> Formula:
    inside = ", ".join(each.text for each in x)
    subscript = f"_{{{below}}}" if below else ""
    return Formula(rf"\operatorname{{{name}}}{subscript}\left({inside}\right)")


def constant(value: blocks.Array) -> Formula:
    text = tex.array(value)
    if text.startswith("-"):
        return Formula(text, SUM)
    return Formula(text, PRODUCT if "10^" in text else ATOM)


def signed_sum(signs: str, x: Sequence[Formula]) -> Formula:
    terms: list[str] = []
    for sign, term in zip(signs, x, strict=True):
        doubles_a_sign = bool(terms) and term.text.startswith("-")
        terms.append(f"{sign} {term.within(PRODUCT if sign == '-' or doubles_a_sign else SUM)}")
    return Formula(" ".join(terms).removeprefix("+ "), SUM)


def indexed(array: Formula, axis: int, index: str) -> Formula:
    """As in NumPy, since a subscript would read as a name such as x1."""
    return Formula(f"{array.within(ATOM)}[{'{:},' * axis}{index}]")


def slice_text(block: blocks.Slice) -> str:
    parts = [str(block.start), str(block.stop) if block.stop >= 0 else ""]
    if block.step != 1:
        parts.append(str(block.step))
    return "{:}".join(parts)


def formula(node: Node, x: Sequence[Formula]) -> Formula:
    """One block, in terms of its inputs."""
    match block := node.block:
        case blocks.Constant(value=value):
            return constant(value)
        case blocks.TimeStep():
            return Formula(r"\Delta t")
        case blocks.Noise(distribution=distribution):
            return Formula(rf"\text{{{distribution} noise}}")
        case blocks.Adder(signs=signs):
            return signed_sum(signs, x)
        case blocks.Product(count=1):
            return x[0]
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
            if name in FENCES:
                return Formula(FENCES[name].format(x[0].text))
            return call(SHORT_NAMES.get(name, name), *x)
        case blocks.Compare(relation=relation):
            text = f"{x[0].text} {RELATIONS[relation]} {x[1].text}"
            return Formula(rf"\left[{text}\right]", relation=text)
        case blocks.Select():
            return choice(node, *x)
        case blocks.HardLimit(at_zero=tie, tolerance=tolerance):
            zero = rf"\pm {tex.number(tolerance)}" if tolerance else "0"
            below = rf"{zero} \mapsto {tex.number(tie)}" if tie != 1 or tolerance else ""
            return call("hardlimit", *x, below=below)
        case blocks.Transpose(axes=(1, 0)):
            return Formula(rf"{{{x[0].within(ATOM)}}}^{{\mathsf T}}")
        case blocks.Take(axis=axis):
            return indexed(x[0], axis, x[1].text)
        case blocks.Reshape() if prod(node.shape) == 1:
            return x[0]
        case blocks.Concatenate() if node.shape == (len(x),):
            return Formula(rf"\left({', '.join(u.text for u in x)}\right)")
        case blocks.Slice(start=start) if node.shape == (1,):
            return indexed(x[0], 0, str(start))
        case blocks.Slice(axis=axis):
            return indexed(x[0], axis, slice_text(block))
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
        case blocks.Wire() | blocks.Broadcast():
            return x[0]
        case Step():
            return call(rf"\text{{{tex.text(node.group.kind)}}}", *x[2:], below=r"\text{memory}")
        case blocks.Function():
            raise DiagramError(f"{node} calls Python, so it has no equation. Use @cbd.block.")
    if not x:
        return Formula(rf"\operatorname{{{operator_name(block)}}}")
    return call(operator_name(block), *x)


def operator_name(block: blocks.Block) -> str:
    """For a block that has no notation of its own: its symbol, or else its kind."""
    return rf"\text{{{tex.text(block.symbol or block.kind.lower())}}}"
