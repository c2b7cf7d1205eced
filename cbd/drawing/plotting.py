"""Plots of traces and of sweeps, with matplotlib."""

import os
from collections import defaultdict
from itertools import cycle
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cbd.blocks import Array
from cbd.build.elements import element_names
from cbd.build.naming import name_in_trace
from cbd.build.signals import Signal
from cbd.core.errors import DataError, DiagramError
from cbd.drawing.fonts import as_typed
from cbd.formats.atomic import replacing
from cbd.run.ensemble import Sweep
from cbd.run.trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINES = 50  # of one signal
MOST_NAMED = 12  # lines in a legend
COLOURS = 10  # that matplotlib cycles through
MOST_PANELS = 8
MOST_RATIO = 20  # between the sizes of two signals that share a panel
MOST_CURVES = 2000  # in one panel of a sweep


def plot(
    trace: Trace, *names: str | Signal, path: str | os.PathLike[str] | None = None, ax: Any = None
) -> Any:
    """Plot signals against time, with a vertical line at each event.

    Signals of very different sizes get panels of their own, unless `ax` is given.

    Parameters
    ----------
    names
        The signals or their names; by default, all.
    path, ax
        A file to write, or the axes to draw on. With neither, it makes a pyplot figure.

    Returns
    -------
    Axes
        The top panel. The others are in its `figure.axes`.
    """
    labels = [name_in_trace(x) if isinstance(x, Signal) else x for x in names or trace]
    signals = {label: trace[label] for label in labels}
    if ax is None:
        panels = grouped_by_size(signals)
        figure = new_figure(height=2.5 + 1.5 * len(panels), shown=path is None)
        axes = list(figure.subplots(len(panels), sharex=True, squeeze=False).flat)
    else:
        panels = [list(signals)]
        axes = [ax]
    for panel, members in zip(axes, panels, strict=True):
        legend = []
        for name in members:
            legend += plot_signal(panel, name, trace.time, signals[name])
        events = mark_events(panel, trace)
        if panel is axes[0]:
            legend += events
        if 0 < len(legend) <= MOST_NAMED:
            add_legend(panel, [line for line, _ in legend], [label for _, label in legend])
        panel.grid(alpha=0.3)
    axes[-1].set_xlabel("time")
    if path is not None:
        save_figure(axes[0].figure, path)
    return axes[0]


def grouped_by_size(signals: dict[str, Array]) -> list[list[str]]:
    """The names for each panel, so that no signal is flattened by a much larger one."""
    sizes = {name: abs(x[np.isfinite(x)]).max(initial=0) for name, x in signals.items()}
    scales: list[float] = []  # the size of the largest signal in each panel
    scale_of = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        is_flattened = not scales or 0 < sizes[name] < scales[-1] / MOST_RATIO
        if is_flattened and len(scales) < MOST_PANELS:
            scales.append(sizes[name])
        scale_of[name] = scales[-1]
    panels = defaultdict(list)
    for name in signals:
        panels[scale_of[name]].append(name)
    return list(panels.values()) or [[]]


def plot_signal(ax: Any, name: str, time: Array, values: Array) -> list[tuple[Any, str]]:
    """Returns its entries for the legend. A large array has one colour, and one entry."""
    table = values.reshape(len(time), -1)
    lines = ax.plot(time, table[:, :MOST_LINES], marker="." if len(time) <= 60 else None)
    if 1 < len(lines) <= 4:
        return list(zip(lines, element_names(name, values.shape[1:]), strict=True))
    for line in lines[1:]:
        line.set(color=lines[0].get_color(), alpha=0.5)
    is_cut = table.shape[1] > MOST_LINES
    return [(lines[0], f"{name} (first {MOST_LINES})" if is_cut else name)]


def mark_events(ax: Any, trace: Trace) -> list[tuple[Any, str]]:
    """Returns an entry for the legend for each event's name."""
    times = defaultdict(list)
    for name, time in trace.events:
        times[name].append(time)
    legend = []
    for name, dashes in zip(times, cycle([":", "--", "-."])):
        style = {"colors": "0.5", "linewidths": 0.8, "linestyles": dashes}
        lines = ax.vlines(times[name], 0, 1, transform=ax.get_xaxis_transform(), **style)
        legend.append((lines, name))
    return legend


def plot_sweep(
    runs: Sweep,
    *names: str,
    last: bool = False,
    path: str | os.PathLike[str] | None = None,
    ax: Any = None,
) -> Any:
    """Plot a sweep, with a panel for each signal.

    Parameters
    ----------
    names
        The signals; by default, all.
    last
        Plot each run's last value against the first thing swept, and not the run against time.
        A sweep made with `final_only` is always plotted so.
    path, ax
        A file to write, or the axes to draw on. With neither, it makes a pyplot figure.

    Returns
    -------
    Axes, or an array of them if there are several panels.
    """
    last = last or runs.final_only
    swept = columns_of(runs.parameters, len(runs.shape))
    if last:
        label = next(iter(swept))
        across = swept.pop(label)
        panels = columns_of({name: runs.last(name) for name in names or runs}, len(runs.shape))
    else:
        label = "time"
        across = np.broadcast_to(runs.time, (*runs.shape, runs.time.shape[-1]))
        panels = columns_of({name: runs[name] for name in names or runs}, across.ndim)
    if not 0 < len(panels) <= MOST_PANELS:
        problem = f"a sweep's plot shows 1 to {MOST_PANELS} numbers, not {len(panels)}."
        raise DiagramError(problem, remedy="Plot other signals, or fewer.")

    def curves(values: Array) -> Array:
        """The values, with a row for each curve."""
        if last:
            return values.reshape(len(values), -1).T
        return values.reshape(runs.end.size, -1)

    x = curves(across)
    if len(x) > MOST_CURVES:
        problem = f"a sweep's plot has at most {MOST_CURVES:,} curves, not {len(x):,}."
        raise DiagramError(problem, remedy="Sweep fewer values.")
    # A legend can name a curve only by the swept values that stay the same along it.
    keys = {name: curves(column) for name, column in swept.items()}
    keys = {name: key[:, 0] for name, key in keys.items() if (key == key[:, :1]).all()}

    if ax is None:
        figure = new_figure(height=1.5 + 2.3 * len(panels), shown=path is None)
        ax = figure.subplots(len(panels), sharex=True)
    axes = np.ravel(ax)
    if len(axes) != len(panels):
        raise DiagramError(f"ax needs an Axes for each of {', '.join(panels)}.")
    for panel, (name, values) in zip(axes, panels.items(), strict=True):
        y = curves(values)
        order = np.argsort(x[0]) if last else slice(None)
        lines = panel.plot(x[:, order].T, y[:, order].T, marker="." if x.shape[1] <= 60 else None)
        tell_apart(panel, lines, keys, with_legend=panel is axes[0])
        panel.set_ylabel(f"last {name}" if last else name, **as_typed(name))
        panel.grid(alpha=0.3)
        if last and is_geometric(x[0]):  # an error's order is then the slope of its line
            panel.set_xscale("log")
            if spans_decades(y):
                panel.set_yscale("log")
    axes[-1].set_xlabel(label, **as_typed(label))
    if path is not None:
        save_figure(axes[0].figure, path)
    return ax


def columns_of(arrays: dict[str, Array], leading: int) -> dict[str, Array]:
    """Each element of each array by name, where the `leading` axes are not the signal's own."""
    columns = {}
    for name, values in arrays.items():
        flat = values.reshape(*values.shape[:leading], prod(values.shape[leading:]))
        for i, element in enumerate(element_names(name, values.shape[leading:])):
            columns[element] = flat[..., i]
    return columns


def tell_apart(ax: Any, lines: list[Any], keys: dict[str, Array], with_legend: bool) -> None:
    """Name a few lines by their swept values. Colour many by the first of those."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm, Normalize

    if keys and len(lines) > COLOURS:
        name, values = next(iter(keys.items()))
        scale = ScalarMappable(LogNorm() if is_geometric(values) else Normalize())
        for line, colour in zip(lines, scale.to_rgba(values), strict=True):
            line.set(color=colour, linewidth=0.8)
        ax.figure.colorbar(scale, ax=ax).set_label(name, **as_typed(name))
    elif keys and with_legend:
        settings = [[f"{name} = {x:g}" for x in values] for name, values in keys.items()]
        add_legend(ax, lines, [", ".join(each[:3]) for each in zip(*settings, strict=True)])


def spans_decades(values: Array) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and finite.min() > 0 and finite.max() >= 10 * finite.min())


def is_geometric(values: Array) -> bool:
    """Whether values are spread more evenly on a logarithmic axis, as 0.1, 0.01 and 0.001 are."""
    distinct = np.unique(values)
    if len(distinct) < 3 or not spans_decades(distinct):
        return False
    gaps = np.diff(distinct)
    log_gaps = np.diff(np.log(distinct))
    return bool(log_gaps.max() / log_gaps.sum() < gaps.max() / gaps.sum())


def new_figure(height: float, shown: bool) -> "Figure":
    """Only a figure that is to be shown needs pyplot, which looks for a screen."""
    if shown:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(7, height), layout="constrained")
    from matplotlib.figure import Figure  # slow to import

    return Figure(figsize=(7, height), layout="constrained")


def add_legend(ax: Any, handles: list[Any], labels: list[str]) -> None:
    legend = ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text in legend.get_texts():
        text.set(**as_typed(text.get_text()))


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf", ".jpg"):
        raise DataError(f"cannot write a plot as {path}: use .png, .svg, .pdf or .jpg.")
    with replacing(path) as stream:
        figure.savefig(stream, format=suffix[1:], dpi=150)
