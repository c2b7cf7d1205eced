"""An FMU's variables, sorted into the inputs, outputs and parameters that a diagram has."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from cbd.blocks import Array, Shape
from cbd.formats.fmu.limits import MOST_NUMBERS

NO_NUMBERS = ("String", "Binary", "Clock")
TRUTH_VALUES = {"true": "1", "false": "0"}


class Variable(NamedTuple):
    name: str
    reference: int  # the number by which the FMU knows it
    type: str  # as in the names of the functions that get and set it
    shape: Shape
    start: Array
    tunable: bool  # it may change during a run

    @property
    def size(self) -> int:
        return prod(self.shape)


class Variables:
    """Those that hold numbers, by name, from FMPy's records. A fault is a ValueError."""

    def __init__(self, records: Sequence[Any], version: int) -> None:
        self.all: dict[str, Variable] = {}
        self.inputs: dict[str, Variable] = {}
        self.outputs: dict[str, Variable] = {}
        self.parameters: dict[str, Variable] = {}
        self.states: list[Variable] = []  # those whose start value can be set

        numeric = [x for x in records if x.type not in NO_NUMBERS]
        if any(length < 0 for x in numeric for length in x.shape):
            raise ValueError("one of its arrays has a length below 0.")
        numeric = [x for x in numeric if 0 not in x.shape]
        if sum(prod(x.shape) for x in numeric) > MOST_NUMBERS:
            raise ValueError(f"its variables hold more than {MOST_NUMBERS:,} numbers.")
        for record in numeric:
            if record.name in self.all:
                raise ValueError(f"two of its variables are called {record.name!r}.")
            if record.alias:  # another name for a variable that is listed already
                self.all[record.name] = self.all[record.alias.name]._replace(name=record.name)
            else:
                self.add(variable_of(record, version), record)
        for state in self.states:
            name = f"{state.name}.start"
            while name in self.all:
                name += "'"
            self.parameters[name] = state

    def add(self, variable: Variable, record: Any) -> None:
        self.all[variable.name] = variable
        can_be_set = record.initial == "exact" and record.variability != "constant"
        if record.causality == "input":
            self.inputs[variable.name] = variable
        elif record.causality == "parameter" and can_be_set:
            self.parameters[variable.name] = variable
        elif record.causality in ("local", "output") and can_be_set:
            self.states.append(variable)
        if record.causality == "output":
            self.outputs[variable.name] = variable


def variable_of(record: Any, version: int) -> Variable:
    kind = record.type
    if kind == "Enumeration":
        kind = "Integer" if version == 2 else "Int64"
    if not 0 <= record.valueReference < 2**32:  # ctypes would wrap it round to another variable's
        raise ValueError(f"the valueReference of {record.name!r} is out of range.")
    tunable = record.variability == "tunable"
    return Variable(
        record.name, record.valueReference, kind, record.shape, start_of(record), tunable
    )


def start_of(record: Any) -> Array:
    """One number stands for every element of an array."""
    words = (record.start or "").split() or ["0"]
    try:
        numbers = [float(TRUTH_VALUES.get(word, word)) for word in words]
        if len(numbers) == 1:
            return np.full(record.shape, numbers[0])
        return np.reshape(numbers, record.shape)
    except ValueError:
        raise ValueError(f"{record.name!r} cannot start at {record.start!r}.") from None
