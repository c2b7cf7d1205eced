"""Plots of traces, with matplotlib."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cbd.core.errors import DataError
from cbd.formats.atomic import replacing
from cbd.run.trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINES = 50  # of one signal
MOST_NAMED = 12  # lines in a legend


def plot(
    trace: Trace, *names: str, path: str | os.PathLike[str] | None = None, ax: Any = None
) -> Any:
    """Plot signals, by default all, against time: to a file, on `ax`, or in a pyplot figure."""
    from matplotlib.figure import Figure  # slow to import

    time = trace.time
    events = trace.events
    signals = {name: trace[name] for name in names or trace}
    if ax is None and path is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7, 4), layout="constrained").subplots()
    elif ax is None:
        ax = Figure(figsize=(7, 4), layout="constrained").subplots()
    handles, labels = [], []
    for name, values in signals.items():
        table = values.reshape(len(time), -1)
        lines = ax.plot(time, table[:, :MOST_LINES], marker="." if len(time) <= 60 else None)
        if 1 < len(lines) <= 4:
            handles += lines
            labels += [f"{name}[{i}]" for i in range(len(lines))]
        else:
            for line in lines[1:]:
                line.set(color=lines[0].get_color(), alpha=0.5)
            handles.append(lines[0])
            labels.append(name + f" (first {MOST_LINES})" * (table.shape[1] > MOST_LINES))
    for i, name in enumerate(dict.fromkeys(name for name, _ in events)):
        times = [when for which, when in events if which == name]
        style = {"colors": "0.5", "linewidths": 0.8, "linestyles": [":", "--", "-."][i % 3]}
        handles.append(ax.vlines(times, 0, 1, transform=ax.get_xaxis_transform(), **style))
        labels.append(name)
    ax.set_xlabel("time")
    ax.grid(alpha=0.3)
    if 0 < len(handles) <= MOST_NAMED:
        legend = ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    if path is not None:
        save_figure(ax.figure, path)
    return ax


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf", ".jpg"):
        raise DataError(f"cannot write a plot as {path}: use .png, .svg, .pdf or .jpg.")
    with replacing(path) as stream:
        figure.savefig(stream, format=suffix[1:], dpi=150)
