"""Causal block diagrams: the diagram you see is the program that runs."""

from cbd import blocks, course, functions, standard
from cbd.autodiff import gradient
from cbd.blocks import *  # noqa: F403
from cbd.compose import block, function, loop
from cbd.diagram import Diagram
from cbd.drawing import draw
from cbd.ensemble import Sweep
from cbd.errors import DataError, DiagramError, SimulationError
from cbd.files import export, load, save
from cbd.functions import *  # noqa: F403
from cbd.linearisation import linearise
from cbd.rewrite import rewritten
from cbd.rewrite.expansion import expand
from cbd.scheduling import Schedule, schedule
from cbd.signals import Signal
from cbd.simulation import Simulation, simulate
from cbd.standard import *  # noqa: F403
from cbd.sweeps import sweep
from cbd.trace import Trace

__all__ = [
    "DataError", "Diagram", "DiagramError", "Schedule", "Signal", "Simulation", "SimulationError",
    "Sweep", "Trace", "block", "course", "draw", "expand", "export", "function", "gradient",
    "linearise", "load", "loop", "rewritten", "save", "schedule", "simulate", "sweep",
]  # fmt: skip
__all__ += blocks.__all__
__all__ += functions.__all__
__all__ += standard.__all__
