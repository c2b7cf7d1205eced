"""Running a diagram: `simulate` for a whole run, and `Simulation` to step and resume."""

from copy import deepcopy
from typing import Any, Self

from numpy.typing import ArrayLike

from cbd.backends.choice import Backend, python_code
from cbd.build.diagram import Diagram, Method
from cbd.build.orders import OwnOrder
from cbd.build.signals import Signal
from cbd.run.driver import Driver
from cbd.run.ordered import in_own_order
from cbd.run.setup import Recording, Values, set_up
from cbd.run.times import Length, prepare
from cbd.run.trace import Trace


class Simulation:
    """A run that can be stepped, resumed and reset. Its arguments are those of `simulate`.

    It can be copied or pickled at any point, and the copy goes on by itself.
    """

    def __init__(
        self,
        diagram: Diagram,
        *,
        dt: float = 1.0,
        parameters: Values = None,
        initial: Values = None,
        record: Recording = (),
        stop: str | Signal | None = None,
        method: Method | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
        backend: Backend = "auto",
    ) -> None:
        setup = set_up(
            diagram, dt=dt, parameters=parameters, initial=initial, record=record, stop=stop,
            method=method, rtol=rtol, atol=atol, seed=seed, backend=backend,
        )  # fmt: skip
        self._driver = Driver(setup)

    def __copy__(self) -> Self:
        """A copy goes on by itself, from where this one is."""
        return deepcopy(self)

    def reset(self) -> None:
        """Go back to before step 0. Traces already handed out stay as they are."""
        self._driver.close()
        self._driver = Driver(self._driver.setup)

    @property
    def diagram(self) -> Diagram:
        """The one that it runs."""
        return self._driver.setup.diagram

    @property
    def dt(self) -> float:
        """The time between ticks."""
        return self._driver.setup.dt

    @property
    def trace(self) -> Trace:
        """Everything since step 0. Its arrays are read-only, since later traces share them."""
        return self._driver.trace(writable=False)

    @property
    def steps(self) -> int:
        """How many are done."""
        return self._driver.steps

    @property
    def stopped(self) -> bool:
        """Whether `stop` or an event ended the last run."""
        return self._driver.stopped

    @property
    def source(self) -> str:
        """The diagram as the Python back end writes it."""
        return python_code(self._driver.setup.program).source

    def step(self, inputs: Values = None, parameters: Values = None) -> dict[str, Any]:
        """Run one step, and return what it recorded."""
        self._driver.advance(self._driver.plan(1, None, inputs, parameters))
        return self._driver.last_row()

    def run(
        self,
        steps: int | None = None,
        *,
        until: float | None = None,
        inputs: Values = None,
        parameters: Values = None,
    ) -> Trace:
        """Run `steps` more steps, or up to the time `until`, and return the trace since step 0.

        The inputs' first row is for the next tick. `parameters` hold until they are set again.
        """
        self._driver.advance(self._driver.plan(steps, until, inputs, parameters))
        return self.trace


def simulate(
    diagram: Diagram,
    steps: int | None = None,
    *,
    until: float | None = None,
    times: ArrayLike | None = None,
    dt: float = 1.0,
    inputs: Values = None,
    parameters: Values = None,
    initial: Values = None,
    record: Recording = (),
    stop: str | Signal | None = None,
    method: Method | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    backend: Backend = "auto",
    order: OwnOrder | None = None,
) -> Trace:
    """Run a diagram from its start. The same call always gives the same result.

    Parameters
    ----------
    steps, until
        The number of rows, or the time of the last. By default, a step for each row of `inputs`.
    times
        Instead of those, the times of the rows, in rising order. They need not be ticks.
    dt
        The time between ticks.
    inputs
        By name, a row for each step or one value to hold.
    parameters
        By name, values in the place of the defaults.
    initial
        By name, values for states to start from, such as an earlier trace's `final`.
    record
        Signals or their names, to record beside the outputs. True records every block.
    stop
        A scalar signal or its name. The first step at which it is not 0 is the last.
    method
        For integrators; by default the diagram's own. "euler", "heun" and "rk4" take one step a
        tick. "rk45", "stiff" and "auto" take as many as `rtol` and `atol` call for.
    rtol, atol
        The error that a state may have in one of those steps: atol + rtol |state|.
    seed
        For the Noise blocks.
    backend
        "python", "native", or "auto" for whichever should finish first. "interpreter" is the
        core's own loop: slow, and what the others are tested against.
    order
        Your own order of the blocks in a step, by name. It is checked as `Schedule.check` does,
        and the interpreter then runs the blocks in it.

    Returns
    -------
    Trace
        Each output and recorded signal by name, with a row for each step.
    """
    setup = set_up(
        diagram, dt=dt, parameters=parameters, initial=initial, record=record, stop=stop,
        method=method, rtol=rtol, atol=atol, seed=seed, backend=backend,
    )  # fmt: skip
    if order is not None:
        setup = in_own_order(setup, order)
    run = prepare(setup, Length(steps, until, times, inputs))
    run.go()
    return run.trace()
