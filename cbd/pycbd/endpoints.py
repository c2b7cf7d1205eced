"""Blocks that collect, log and read. They use `compute`, as a student's own blocks do."""

import logging
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np

from cbd.core.errors import DataError, choices
from cbd.pycbd.base import BaseBlock


class Sink(BaseBlock):
    """A block with no outputs. A diagram that is drawn or exported can do without its Python."""


class LoggingBlock(Sink):
    """Logs `string` at each step where its input is not 0. An error also ends the program."""

    def __init__(
        self, block_name: str, string: str, lev: int = logging.WARNING, logger: str = "CBD"
    ) -> None:
        super().__init__(block_name, ["IN1"])
        self.string = string
        self.lev = lev
        self.logger = logger

    def compute(self, curIteration: int) -> None:
        if self.getInputSignal().value:
            time = self.getClock().getTime()
            logging.getLogger(self.logger).log(self.lev, "At t = %g: %s", time, self.string)
            if self.lev >= logging.ERROR:
                raise SystemExit(1)


class CollectorBlock(Sink):
    def __init__(self, block_name: str, input_ports: Iterable[str], data: Any = None) -> None:
        super().__init__(block_name, input_ports)
        self._data = [] if data is None else data

    @property
    def data(self) -> Any:
        return self._data

    def clear(self) -> None:
        self._data.clear()


class PairCollector(CollectorBlock):
    """With a `buffer_size` above 0, it keeps only that many of the latest pairs."""

    def __init__(self, block_name: str, input_ports: list[str], buffer_size: int) -> None:
        super().__init__(block_name, input_ports)
        self.buffer_size = buffer_size

    def compute(self, curIteration: int) -> None:
        values = [port.history[-1].value for port in self.getInputPorts()]
        if len(values) == 1:
            values.insert(0, self.getClock().getTime())
        self._data.append(tuple(values))
        if self.buffer_size > 0:
            del self._data[: -self.buffer_size]

    @property
    def data_xy(self) -> tuple[list[float], list[float]]:
        return [x for x, _ in self._data], [y for _, y in self._data]


class SignalCollectorBlock(PairCollector):
    """Collects (time, IN1)."""

    def __init__(self, block_name: str, buffer_size: int = -1) -> None:
        super().__init__(block_name, ["IN1"], buffer_size)


class PositionCollectorBlock(PairCollector):
    """Collects (X, Y)."""

    def __init__(self, block_name: str, buffer_size: int = -1) -> None:
        super().__init__(block_name, ["X", "Y"], buffer_size)


class Interpolation(IntEnum):
    """Between two rows: the earlier, the later, or a straight line."""

    FIRST = 0
    LAST = 1
    LINEAR = 2


class ReadCSV(BaseBlock):
    """Gives a table's columns over time. With `repeat`, its last row is that of time 0 too."""

    def __init__(
        self,
        block_name: str,
        file_name: str,
        hold: int = Interpolation.FIRST,
        time_col: str = "time",
        repeat: bool = False,
    ) -> None:
        from cbd.formats.tables import read_table

        table = read_table(file_name, header=True)
        names = table.names or []
        if time_col not in names:
            raise DataError(f'{file_name} has no column "{time_col}".{choices(time_col, names)}')
        rows = table.numbers(list(range(table.width)))
        self.columns = dict(zip(names, rows.T, strict=True))
        self.times = self.columns.pop(time_col)
        if repeat:
            self.times = np.append(0, self.times)
            self.columns = {name: np.append(y[-1], y) for name, y in self.columns.items()}
        if (np.diff(self.times) <= 0).any():
            start = "start above 0, and " if repeat else ""
            raise DataError(f"the times in {file_name} must {start}rise from row to row.")
        super().__init__(block_name, [], self.columns)
        self.hold = Interpolation(hold)
        self.repeat = repeat

    def compute(self, curIteration: int) -> None:
        time = self.getClock().getTime()
        if self.repeat:
            time %= self.times[-1]
        if self.hold == Interpolation.FIRST:
            row = max(int(np.searchsorted(self.times, time, side="right")) - 1, 0)
        else:
            row = min(int(np.searchsorted(self.times, time)), len(self.times) - 1)
        for name, values in self.columns.items():
            is_linear = self.hold == Interpolation.LINEAR
            value = np.interp(time, self.times, values) if is_linear else values[row]
            self.appendToSignal(float(value), name)
