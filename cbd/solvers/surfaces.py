"""Switching surfaces: where a signal g meets 0 or, for a staircase, any whole number.

Which side of its surface g is on is one number, its `side`: the level itself if g is on it, and
half way to the next level if not. Within a step the side is frozen, and a switching block reads
it in place of g. So floor(g) becomes floor(2.5), and g > 0 becomes 0.5 > 0.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from cbd.blocks import Adder, Constant, Divide, Product
from cbd.core.node import Node

Form: TypeAlias = dict[Node | None, float]  # a weighted sum of nodes; None stands for the number 1
MOST_TERMS = 16


class Kind(Enum):
    """What a block does at a surface."""

    CORNER = auto()
    JUMP = auto()
    EQUALITY = auto()  # it has a value of its own on the surface
    STAIRS = auto()  # it jumps at each whole number


@dataclass(eq=False)
class Surface:
    g: Node  # its signal
    side: Node  # the input of the flow that holds its side
    sliding: Node  # and the one that says whether it slides
    user: Node  # the user's block, for messages
    is_stairs: bool = False
    jumps: bool = False  # a block jumps here, and does not only have a corner
    has_equality: bool = False  # an == or a != reads it
    is_turn: bool = False  # the solver must stop here for a Hold to see a peak
    never_above: bool = False  # it is an integrator's limit, so g cannot pass 0
    never_below: bool = False
    is_event: bool = False
    direction: int = 0  # of an event
    has_reset: bool = False

    def add_reader(self, user: Node, kind: Kind) -> None:
        if kind is not Kind.CORNER and not self.jumps:
            self.jumps = True
            self.user = user
        self.is_stairs = kind is Kind.STAIRS
        self.has_equality = self.has_equality or kind is Kind.EQUALITY


def linear_form(node: Node) -> Form:
    """A node as a weighted sum, by which `x > 1` and `sign(2 - 2 * x)` find their one surface."""
    form: Form = defaultdict(float)
    pending = [(node, 1.0)]
    for _ in range(4 * MOST_TERMS):
        if not pending:
            return {term: weight for term, weight in form.items() if weight}
        term, weight = pending.pop()
        numbers = [x for x in term.inputs if number_of(x) is not None]
        if (number := number_of(term)) is not None:
            form[None] += weight * number
        elif isinstance(term.block, Adder):
            for sign, source in zip(term.block.signs, term.inputs, strict=True):
                pending.append((source, weight if sign == "+" else -weight))
        elif term.block == Product() and len(numbers) == 1:
            [other] = [x for x in term.inputs if x is not numbers[0]]
            pending.append((other, weight * float(numbers[0].block.value)))
        elif term.block == Divide() and number_of(term.inputs[1]):
            pending.append((term.inputs[0], weight / float(term.inputs[1].block.value)))
        else:
            form[term] += weight
    return {node: 1.0}


def number_of(node: Node) -> float | None:
    is_number = isinstance(node.block, Constant) and not node.shape
    return float(node.block.value) if is_number else None  # type: ignore[attr-defined]
