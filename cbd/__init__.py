"""Causal block diagrams: the diagram you see is the program that runs."""

import os
import sys

# `python -m cbd` puts the current folder first on the import path, so a student's numpy.py there
# would run in place of NumPy. Take the folder off the path, unless this package itself lives in it.
if (
    sys.argv[:1] == ["-m"]  # as it is while Python looks for the module to run
    and sys.orig_argv[-len(sys.argv)] in ("cbd", "-mcbd")
    and not sys.flags.safe_path
    and sys.path[0] != os.path.dirname(__path__[0])  # noqa: PTH120 (pathlib is not safe yet)
):
    del sys.path[0]

from typing import TYPE_CHECKING

from cbd import blocks, course, standard
from cbd.backends.preparation import rewritten
from cbd.blocks import *  # noqa: F403
from cbd.build import functions
from cbd.build.composites import block, function, loop
from cbd.build.diagram import Diagram
from cbd.build.functions import *  # noqa: F403
from cbd.build.gradients import gradient
from cbd.build.listing import Schedule, schedule
from cbd.build.signals import Signal
from cbd.build.stateful import Stateful
from cbd.core.errors import DataError, DiagramError, SimulationError
from cbd.formats import files
from cbd.formats.files import export, load, save
from cbd.lazy import Lazy
from cbd.rewrite.expansion import expand
from cbd.run.ensemble import Sweep
from cbd.run.linearisation import linearise
from cbd.run.simulation import Simulation, simulate
from cbd.run.steady import steady_state
from cbd.run.sweeps import sweep
from cbd.run.trace import Trace
from cbd.standard import *  # noqa: F403

# Imports point inward only, so the outer packages hand these methods to the inner ones' classes.
Diagram._repr_svg_ = Lazy("cbd.drawing:to_svg")
Schedule.draw = Lazy("cbd.drawing.dependencies:draw_dependencies")
Sweep.plot = Lazy("cbd.drawing.plotting:plot_sweep")
Trace.plot = Lazy("cbd.drawing.plotting:plot")
Trace.to_csv = Lazy("cbd.formats.traces:to_csv")
files.DRAWINGS[".drawio"] = Lazy("cbd.drawing:to_drawio")

# Most programs never draw, so these load when they are first asked for.
_ON_DEMAND = {
    "drawing": Lazy("cbd.drawing"),
    "draw": Lazy("cbd.drawing:draw"),
    "show": Lazy("cbd.drawing:show"),
    "equations": Lazy("cbd.formats.exports.latex:equations"),
}
if TYPE_CHECKING:
    from cbd import drawing as drawing
    from cbd.drawing import draw, show
    from cbd.formats.exports.latex import equations
else:

    def __getattr__(name):
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'cbd' has no attribute {name!r}")
        return _ON_DEMAND[name].loaded

    def __dir__():
        return [*globals(), *_ON_DEMAND]


__all__ = [
    "DataError", "Diagram", "DiagramError", "Schedule", "Signal", "Simulation", "SimulationError",
    "Stateful", "Sweep", "Trace", "block", "course", "draw", "equations", "expand", "export",
    "function", "gradient", "linearise", "load", "loop", "rewritten", "save", "schedule", "show",
    "simulate", "steady_state", "sweep",
]  # fmt: skip
__all__ += blocks.__all__
__all__ += functions.__all__
__all__ += standard.__all__
