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
from cbd.blocks.continuous import Event, Hold, Integrator, Piecewise, Sample, Unknown
from cbd.blocks.control import Check, Finite, Function, Guard, Loop, Result, Verdict
from cbd.blocks.maths import Math
from cbd.blocks.sources import (
    Clock,
    Constant,
    Given,
    Input,
    Noise,
    OnTick,
    Parameter,
    Source,
    Span,
    Tick,
    Time,
    TimeStep,
)
from cbd.blocks.state import Delay, State

__all__ = [
    "AddAt", "Adder", "Array", "Block", "Broadcast", "Check", "Clock", "Compare", "Concatenate",
    "Constant", "Delay", "Divide", "Elementwise", "Event", "Finite", "Function", "Given", "Guard",
    "HardLimit", "Hold", "Input", "Integrator", "Loop", "MatMul", "Math", "Noise", "OnTick",
    "Parameter", "Piecewise", "Product", "Reduce", "Reshape", "Result", "Sample", "Select",
    "Shape", "Slice", "Solve", "Source", "Span", "State", "Take", "Tick", "Time", "TimeStep",
    "Transpose", "Unknown", "Verdict", "Wire",
]  # fmt: skip
