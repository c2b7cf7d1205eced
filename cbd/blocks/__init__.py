"""The primitive blocks. Everything else is a diagram made of these."""

from cbd.blocks.algebra import MatMul, Reduce, Solve
from cbd.blocks.arithmetic import (
    Adder,
    Broadcast,
    Compare,
    Divide,
    Elementwise,
    HardLimit,
    Product,
    Select,
    Wire,
)
from cbd.blocks.arrays import AddAt, Concatenate, Reshape, Slice, Take, Transpose
from cbd.blocks.base import Array, Block, Shape
from cbd.blocks.control import Check, Function, Loop, Result
from cbd.blocks.maths import Math
from cbd.blocks.sources import (
    Clock,
    Constant,
    Given,
    Input,
    Noise,
    Parameter,
    Source,
    Tick,
    Time,
    TimeStep,
)
from cbd.blocks.state import Delay, State

__all__ = [
    "AddAt", "Adder", "Array", "Block", "Broadcast", "Check", "Clock", "Compare", "Concatenate",
    "Constant", "Delay", "Divide", "Elementwise", "Function", "Given", "HardLimit", "Input",
    "Loop", "MatMul", "Math", "Noise", "Parameter", "Product", "Reduce", "Reshape", "Result",
    "Select", "Shape", "Slice", "Solve", "Source", "State", "Take", "Tick", "Time", "TimeStep",
    "Transpose", "Wire",
]  # fmt: skip
