"""Causal block diagrams: the diagram you see is the program that runs."""

from cbd import blocks, functions
from cbd.activations import relu, sigmoid, softmax
from cbd.autodiff import gradient
from cbd.blocks import *  # noqa: F403
from cbd.compose import block, function, loop
from cbd.diagram import Diagram
from cbd.drawing import draw
from cbd.errors import DataError, DiagramError, SimulationError
from cbd.functions import *  # noqa: F403
from cbd.scheduling import Schedule, schedule
from cbd.signals import Signal
from cbd.simulation import Simulation, simulate
from cbd.trace import Trace

__all__ = [
    "DataError", "Diagram", "DiagramError", "Schedule", "Signal", "Simulation", "SimulationError",
    "Trace", "block", "draw", "function", "gradient",
    "loop", "relu", "schedule", "sigmoid", "simulate", "softmax",
]  # fmt: skip
__all__ += blocks.__all__
__all__ += functions.__all__
