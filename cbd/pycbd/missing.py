"""The parts of pyCBD that are not here. Each is refused by name, with what to use instead."""

from typing import Any, NoReturn

from cbd.core.errors import DiagramError

EVENTS = "Use the method event of model.diagram(), which finds the crossing itself."
LOOPS = "Algebraic loops are solved without one, linear or not."
PLOTS = "Plot a collector's data_xy after the run."
# Classes and functions.
NAMES = {
    "StateEvent": EVENTS,
    "Direction": EVENTS,
    "LinearStateEventLocator": EVENTS,
    "RegulaFalsiStateEventLocator": EVENTS,
    "RKPreprocessor": 'Use cbd.simulate(model.diagram(), method="rk45").',
    "SympySolver": LOOPS,
    "CBD2Latex": 'Use cbd.export(model.diagram(), "model.tex").',
    "CBD2C": 'Use cbd.export(model.diagram(), "model.c").',
    "PlotManager": PLOTS,
    "StatisticsCollectorBlock": "Use a SignalCollectorBlock, and NumPy on its data_xy.",
    "WriteCSV": "Use the method to_csv of cbd.simulate(model.diagram(), ...).",
    "gvDepGraph": 'Use cbd.schedule(model.diagram()).draw("graph.svg").',
}
# Methods of the Simulator.
METHODS = {
    "registerStateEvent": EVENTS,
    "setStateEventLocator": EVENTS,
    "setAlgebraicLoopSolver": LOOPS,
    "setBlockRate": "Use model.diagram(), and cbd.sample_and_hold.",
    "setScheduler": "cbd.schedule(model.diagram()) gives the order.",
}


class Missing:
    """Stands in for a class or a function, so that using it gives advice and not a NameError."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise DiagramError(f"cbd.pycbd has no {self._name}.", remedy=NAMES[self._name])

    def __getattr__(self, attribute: str) -> NoReturn:
        if attribute.startswith("_"):  # Python and its tools look for these
            raise AttributeError(attribute)
        self()
