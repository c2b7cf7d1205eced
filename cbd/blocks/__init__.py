"""The primitive blocks: the core's five, and the others by family.

Each is one class, whose `compute` is its meaning. Everything else is a diagram made of these.

    arithmetic, maths, algebra, arrays      what operators and NumPy's functions place
    sources                                 inputs, parameters, noise and clocks
    continuous                              integrators and events, which a rewrite replaces
    control, stateful                       Python functions and objects, and loops
    checks                                  blocks that stop a run
    quiet, sparse                           blocks that only the solver places
"""

from cbd.blocks.algebra import MatMul, Reduce, Solve
from cbd.blocks.arithmetic import Compare, Divide, Select
from cbd.blocks.arrays import AddAt, Broadcast, Concatenate, Reshape, Slice, Take, Transpose, Wire
from cbd.blocks.checks import Check, Finite, Guard, Verdict
from cbd.blocks.continuous import (
    Event,
    Hold,
    Integrator,
    LimitedIntegrator,
    Mode,
    Piecewise,
    Sample,
    TransportDelay,
    Turning,
    Unknown,
)
from cbd.blocks.control import Function, Loop, Result
from cbd.blocks.maths import Math
from cbd.blocks.sources import (
    Age,
    Clock,
    Input,
    Noise,
    OnTick,
    Parameter,
    Span,
    Tick,
    Time,
    TimeStep,
)
from cbd.core.block import Array, Block, Elementwise, Shape
from cbd.core.five import Adder, Constant, Delay, Given, HardLimit, Product, Source, State

__all__ = [
    "AddAt", "Adder", "Age", "Array", "Block", "Broadcast", "Check", "Clock", "Compare",
    "Concatenate", "Constant", "Delay", "Divide", "Elementwise", "Event", "Finite", "Function",
    "Given", "Guard", "HardLimit", "Hold", "Input", "Integrator", "LimitedIntegrator", "Loop",
    "MatMul", "Math", "Mode", "Noise", "OnTick", "Parameter", "Piecewise", "Product", "Reduce",
    "Reshape", "Result", "Sample", "Select", "Shape", "Slice", "Solve", "Source", "Span", "State",
    "Take", "Tick", "Time", "TimeStep", "TransportDelay", "Transpose", "Turning", "Unknown",
    "Verdict", "Wire",
]  # fmt: skip
