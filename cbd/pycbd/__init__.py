"""The names of pyCBD, the modelling course's simulator, over this package's engine.

>>> from cbd.pycbd import *
>>> model = CBD("model", [], ["y"])
>>> time = model.addBlock(TimeBlock("time"))
>>> model.addConnection(time, "y")
>>> Simulator(model).run(3)
>>> [sample.value for sample in model.getSignalHistory("y")]
[0.0, 1.0, 2.0]

The classes only note which blocks and connections were asked for. A run builds a Diagram of them.

ports, base, model    Port, BaseBlock and CBD
library, endpoints    the standard blocks; those that collect, log and read
building, computing   from a CBD to a Diagram; a block with its own `compute`
simulator, graphs     Simulator; the dependency graph
finding, missing      the model in a file, for the `cbd` command; what is refused
"""

import logging

from cbd.pycbd import library, missing
from cbd.pycbd.base import BaseBlock, Clock
from cbd.pycbd.endpoints import (
    CollectorBlock,
    Interpolation,
    LoggingBlock,
    PositionCollectorBlock,
    ReadCSV,
    SignalCollectorBlock,
)
from cbd.pycbd.graphs import TopologicalScheduler, createDepGraph, gvDraw
from cbd.pycbd.library import *  # noqa: F403
from cbd.pycbd.model import CBD
from cbd.pycbd.ports import Port, Signal
from cbd.pycbd.simulator import Simulator

globals().update({name: missing.Missing(name) for name in missing.NAMES})

__all__ = [
    "CBD", "BaseBlock", "Clock", "CollectorBlock", "Interpolation", "LoggingBlock", "Port",
    "PositionCollectorBlock", "ReadCSV", "Signal", "SignalCollectorBlock", "Simulator",
    "TopologicalScheduler", "createDepGraph", "gvDraw", "logging",
]  # fmt: skip
__all__ += library.__all__
__all__ += missing.NAMES
