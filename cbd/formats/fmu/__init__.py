"""Another tool's co-simulation FMU as a block, through FMPy. Loading one runs none of its code.

    plant = load_fmu("plant.fmu")
    trace = cbd.simulate(plant, until=5, dt=0.1, inputs={"u": 1})

`archive` reads the file, once `limits` has checked it, and `variables` sorts what it declares. A
`unit` is the block that owns one run's instance. This file puts a unit into a diagram.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from cbd.build.diagram import Diagram
from cbd.build.signals import Signal
from cbd.build.stateful import place_stateful
from cbd.core.errors import DataError, DiagramError, choices
from cbd.core.node import Origin
from cbd.formats.fmu.archive import Archive, unusable
from cbd.formats.fmu.limits import MOST_PORTS
from cbd.formats.fmu.unit import Unit
from cbd.formats.fmu.variables import Variable
from cbd.rewrite.pieces import joined

__all__ = ["drawn_fmu", "load_fmu"]


def load_fmu(
    path: str | os.PathLike[str],
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
) -> Diagram:
    """An FMI 2 or 3 co-simulation FMU, as a diagram to run, to call or to `add`.

    Like a Delay, it gives at each tick what came of the inputs of the tick before.

    Parameters
    ----------
    path
        The .fmu file. Its code runs when the diagram does, and not before.
    inputs
        The inputs that become ports; by default, all. The others keep their start values.
    outputs
        The variables that become outputs, which may be inner ones; by default, the FMU's outputs.
    """
    archive = Archive(Path(path))
    variables = archive.variables
    unit = Unit(
        archive,
        inputs=picked(archive, variables.inputs, inputs, "input"),
        outputs=picked(archive, variables.all, outputs or list(variables.outputs), "variable"),
    )
    if len(unit.inputs) + len(unit.output_parts) + len(unit.parameter_parts) > MOST_PORTS:
        problem = f"it has more than {MOST_PORTS:,} inputs, outputs and parameters."
        raise unusable(str(path), ValueError(problem))
    d = Diagram(Path(path).stem)
    d.is_block = True
    try:
        with d.coming_from(Origin(str(path), 1)):
            place_unit(d, unit)
    except DiagramError as error:
        raise unusable(str(path), error) from None
    return d


def place_unit(d: Diagram, unit: Unit) -> None:
    ports = [d.input(x.name, x.shape) for x in unit.inputs]
    declared = unit.archive.variables.parameters
    parameters = [d.parameter(name, x.start) for name, x in declared.items()]
    with d.instance("FMU", is_block=True) as group:
        delays = []
        for variable, port in zip(unit.inputs, ports, strict=True):
            last_input = d.delay(variable.name, initial=variable.start)
            last_input.next = port
            delays.append(last_input)
        values = place_stateful(d, unit, [packed(d, delays), packed(d, parameters), d.dt])
        results = {x.name: unpacked(values, x, part) for x, part in unit.output_parts}
    group.inputs = {x.name: port.node for x, port in zip(unit.inputs, ports, strict=True)}
    group.outputs = {name: d.output(name, signal).node for name, signal in results.items()}


def picked(
    archive: Archive, known: Mapping[str, Variable], names: Sequence[str] | None, kind: str
) -> list[Variable]:
    """The variables of these names or, with no names, all that are `known`."""
    for name in names or ():
        if name not in known:
            raise DataError(f'{archive.name} has no {kind} "{name}".{choices(name, known)}')
    return [known[name] for name in (known if names is None else names)]


def packed(d: Diagram, signals: Sequence[Signal]) -> Signal:
    """One vector, so that a tick's cost does not grow with the number of parameters."""
    return joined(signals) if signals else d.constant(0)


def unpacked(values: Signal, variable: Variable, part: slice) -> Signal:
    return values[part].reshape(variable.shape) if variable.shape else values[part.start]


def drawn_fmu(allowed: Sequence[str | os.PathLike[str]]) -> Callable[..., Any]:
    """The FMU block of drawings. It runs only the files that the user named, never the drawing's.

    They are matched by file name, since a drawing holds a path on its author's machine.
    """

    def block(
        u: Signal, fmu_path: Any = None, input_name: Any = "u", output_name: Any = "y"
    ) -> Any:
        if not all(isinstance(text, str) for text in (fmu_path, input_name, output_name)):
            raise DataError('its fmu_path, input_name and output_name are quoted, as in "y".')
        name = PureWindowsPath(fmu_path).name  # which takes either kind of slash
        matches = {Path(x).resolve() for x in allowed if Path(x).name.lower() == name.lower()}
        if not matches:
            raise DataError(
                f'an FMU is a program, so "{name}" runs only if you name it too. If you trust '
                "it, give its path with --library, or in library=."
            )
        if len(matches) > 1:
            raise DataError(f'several of the files that you named are called "{name}".')
        return load_fmu(matches.pop(), [input_name], [output_name])(u)

    return block
