"""Comparison and choice as a processor does them: a comparison with NaN is simply false.

Users' blocks pass every NaN on, so that none is lost. That doubles their cost, and a solver, which
looks for NaN itself, has no need of it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbd.blocks.arithmetic import RELATIONS, Compare, Select
from cbd.blocks.maths import Math
from cbd.core.block import Block


@dataclass(unsafe_hash=True)
class QuietCompare(Compare):
    """y = 1 if `in1 relation in2` holds, else 0. No relation holds of NaN, not even !=."""

    def compute(self, a: Any, b: Any) -> Any:
        holds = (a < b) | (a > b) if self.relation == "!=" else RELATIONS[self.relation](a, b)
        return np.where(holds, 1.0, 0.0)


@dataclass(unsafe_hash=True)
class QuietSelect(Select):
    """y = `else` where the condition is 0, and otherwise `then`."""

    def compute(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return np.where(condition, then, otherwise)


@dataclass(unsafe_hash=True)
class QuietExtreme(Math):
    """y = in1 if it is the "minimum", or the "maximum", and else in2. So only in2 can give NaN."""

    @property
    def relation(self) -> str:
        return "<" if self.function == "minimum" else ">"

    def compute(self, *inputs: Any) -> Any:
        return np.where(RELATIONS[self.relation](*inputs), *inputs)


def quiet_form(block: Block) -> Block | None:
    if type(block) is Compare:
        return QuietCompare(block.relation)
    if type(block) is Select:
        return QuietSelect()
    if type(block) is Math and block.selects:
        return QuietExtreme(block.function)
    return None
