"""One run's instance of an FMU, called in an order that FMI 2 and 3 both allow."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from itertools import accumulate
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np

from cbd.blocks import Array
from cbd.build.stateful import Stateful
from cbd.core.errors import DataError, DiagramError, SimulationError
from cbd.formats.fmu.archive import Archive
from cbd.formats.fmu.variables import Variable

LOADING = Lock()  # FMPy changes the working directory while it loads a binary
# FMI 2's numbers for the status of a step that was not completed, and for what to ask for then.
DISCARD = 2
LAST_SUCCESSFUL_TIME = 2
TERMINATED = 3
SAME_TIME = 1e-6  # as a fraction of dt
REALS = ("Real", "Float32", "Float64")


class Unit(Stateful):
    """`step` takes the last tick's inputs, the parameters, and dt. It gives this tick's outputs.

    Each is a vector that holds its variables end to end.
    """

    def __init__(
        self, archive: Archive, inputs: Sequence[Variable], outputs: Sequence[Variable]
    ) -> None:
        self.archive = archive
        self.inputs = inputs
        self.input_parts = with_parts(inputs)
        self.output_parts = with_parts(outputs)
        self.parameter_parts = with_parts(list(archive.variables.parameters.values()))
        self.size = sum(x.size for x in outputs) or 1
        self.shape = (self.size,)
        self.fmu: Any = None
        self.ticks = 0
        self.end = inf  # the time at which the FMU ended its run
        self.is_healthy = False  # it was called, and the last call did not fail

    def __getstate__(self) -> dict[str, Any]:
        if self.fmu:
            problem = f"{self.archive.name} is running, so its simulation cannot be copied."
            raise DiagramError(problem, remedy="Copy it before its first step.")
        return vars(self)

    def start(self) -> None:
        """Each run loads a copy of the binary, so that not even its global variables are shared."""
        with ExitStack() as resources:
            folder = resources.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            self.fmu = self.instantiate(Path(folder))
            resources.callback(self.fmu.freeInstance)
            self.resources = resources.pop_all()

    def instantiate(self, folder: Path, rebuild: bool = False) -> Any:
        import fmpy

        archive = self.archive
        archive.unpack(folder, rebuild)
        try:
            with LOADING, chdir("."):  # to come back, even if it fails
                return fmpy.instantiate_fmu(str(folder), archive.description, "CoSimulation")
        except Exception as error:  # FMPy has no class for these
            if archive.built or not archive.sources():
                raise DataError(f"{archive.name} could not be started: {error!s:.300}") from None
        # A folder such as darwin64 may hold a binary for another processor.
        return self.instantiate(folder / "rebuilt", rebuild=True)

    def close(self) -> None:
        with self.resources, suppress(SimulationError):
            if self.is_healthy:  # after an error, the standard allows only freeing it
                with self.calling():
                    self.fmu.terminate()

    def step(self, inputs: Array, parameters: Array, dt: float) -> Array:
        with self.calling():
            if self.ticks == 0:
                self.initialise(inputs, parameters)
            elif self.end == inf:
                self.set_inputs(inputs)
                self.end = self.do_step((self.ticks - 1) * dt, dt)
            if self.end < (self.ticks - SAME_TIME) * dt:
                problem = f"{self.archive.name} ended its run at t = {self.end:.10g}."
                raise SimulationError(problem, remedy="Run no further than that.")
            outputs = np.zeros(self.size)
            for variable, part in self.output_parts:
                outputs[part] = self.get(variable)
            self.set_parameters(parameters)  # for the step from this tick on
        self.ticks += 1
        return outputs

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Turn the failure of a call to the FMU into a SimulationError."""
        from fmpy.fmi1 import FMICallException

        self.is_healthy = False
        try:
            yield
        except FMICallException as error:
            problem = f"{self.archive.name} reported an error: {error}"
            raise SimulationError(problem, remedy="Any message of its own is above.") from None
        self.is_healthy = True

    def initialise(self, inputs: Array, parameters: Array) -> None:
        starts = [x.start.ravel() for x, _ in self.parameter_parts]
        self.parameters = np.concatenate(starts) if starts else parameters
        if self.archive.version == 2:
            self.fmu.setupExperiment(startTime=0.0)
        self.set_parameters(parameters, running=False)
        self.fmu.enterInitializationMode()
        self.set_inputs(inputs)
        self.fmu.exitInitializationMode()

    def set_inputs(self, values: Array) -> None:
        for variable, part in self.input_parts:
            self.set(variable, values[part])

    def set_parameters(self, values: Array, running: bool = True) -> None:
        """Set the parameters that have changed."""
        if np.array_equal(values, self.parameters):
            return
        for variable, part in self.parameter_parts:
            if np.array_equal(values[part], self.parameters[part], equal_nan=True):
                continue
            if running and not variable.tunable:
                problem = f'{self.archive.name} cannot change "{variable.name}" during a run.'
                raise SimulationError(problem)
            self.set(variable, values[part])
        self.parameters = values

    def do_step(self, time: float, dt: float) -> float:
        """Returns the time at which the FMU ended its run, or infinity if it goes on."""
        from fmpy.fmi1 import FMICallException

        if self.archive.version == 3:
            _, has_ended, _, end = self.fmu.doStep(time, dt)
            return end if has_ended else inf
        try:
            self.fmu.doStep(time, dt)
        except FMICallException as error:
            if error.status != DISCARD or not self.fmu.getBooleanStatus(TERMINATED):
                raise
            return float(self.fmu.getRealStatus(LAST_SUCCESSFUL_TIME))
        return inf

    def get(self, variable: Variable) -> Any:
        getter = getattr(self.fmu, f"get{variable.type}")
        if variable.shape:
            return getter([variable.reference], variable.size)
        return getter([variable.reference])

    def set(self, variable: Variable, values: Array) -> None:
        numbers: list[Any] = values.tolist()
        if variable.type == "Boolean":
            numbers = [bool(number) for number in numbers]
        elif variable.type not in REALS:
            limits = np.iinfo("int32" if variable.type == "Integer" else variable.type.lower())
            if not all(x.is_integer() and limits.min <= x <= limits.max for x in numbers):
                raise SimulationError(
                    f'"{variable.name}" of {self.archive.name} takes whole numbers from '
                    f"{limits.min} to {limits.max}, not {', '.join(map(str, numbers)):.60}."
                )
            numbers = [int(number) for number in numbers]
        getattr(self.fmu, f"set{variable.type}")([variable.reference], numbers)


def with_parts(variables: Sequence[Variable]) -> list[tuple[Variable, slice]]:
    """Each variable, with its part of a vector that holds them all."""
    ends = accumulate(x.size for x in variables)
    return [(x, slice(end - x.size, end)) for x, end in zip(variables, ends, strict=True)]
