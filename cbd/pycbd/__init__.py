"""The names of pyCBD, the modelling course's simulator, over this package's engine.

With `from cbd.pycbd import *` in place of pyCBD's imports, a model and its experiment run as they
are. The classes here only note what was asked for; `building` turns that into a Diagram.

ports -> base (a block) -> library, endpoints and model (a CBD) -> building -> simulator
"""

import logging

from cbd.pycbd import library
from cbd.pycbd.base import BaseBlock, Clock
from cbd.pycbd.endpoints import (
    CollectorBlock,
    Interpolation,
    LoggingBlock,
    PositionCollectorBlock,
    ReadCSV,
    SignalCollectorBlock,
    StatisticsCollectorBlock,
    WriteCSV,
)
from cbd.pycbd.graphs import TopologicalScheduler, createDepGraph, gvDepGraph, gvDraw
from cbd.pycbd.library import *  # noqa: F403
from cbd.pycbd.model import CBD
from cbd.pycbd.ports import Port, Signal
from cbd.pycbd.simulator import Simulator

__all__ = [
    "CBD", "BaseBlock", "Clock", "CollectorBlock", "Interpolation", "LoggingBlock", "Port",
    "PositionCollectorBlock", "ReadCSV", "Signal", "SignalCollectorBlock", "Simulator",
    "StatisticsCollectorBlock", "TopologicalScheduler", "WriteCSV", "createDepGraph", "gvDepGraph",
    "gvDraw", "logging",
]  # fmt: skip
__all__ += library.__all__
