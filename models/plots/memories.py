"""What an auto-associator or a Hopfield network recalls, and how its energy falls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecBase
from numpy.typing import ArrayLike

import cbd
from cbd import Array, models
from cbd.drawing.fonts import as_typed
from cbd.models.parts import coding_of, unmasked
from cbd.models.plots.canvas import (
    File,
    axes_or_new,
    label,
    legend,
    new_figure,
    save,
    short,
    whole_ticks,
)
from cbd.models.plots.images import picture_shape
from cbd.models.plots.reading import named, numbers, steps_of, transformed

MOST_SHOWN = 10
PICTURE = 1.15  # inches across


@dataclass(kw_only=True)
class MemoryView:
    """What the plots need to know of a memory. Pixels are -1 or +1, and 0 if unknown."""

    diagram: cbd.Diagram  # recall
    stored: Array
    stored_names: list[str]
    probes: Array
    probe_names: list[str]
    recalled: Array
    binary_units: bool = False

    def loop(self) -> cbd.blocks.Loop | None:
        """The block in which a Hopfield network settles."""
        blocks = [node.block for node in self.diagram.nodes]
        return next((block for block in blocks if isinstance(block, cbd.blocks.Loop)), None)

    def reached(self, pattern: Array) -> str:
        """The name of the stored pattern that this one is."""
        overlaps = self.stored @ pattern
        if overlaps.max() == len(pattern):
            return self.stored_names[overlaps.argmax()]
        if overlaps.min() == -len(pattern):
            return "negative " + self.stored_names[overlaps.argmin()]
        return "not stored"


def recall(
    network: Any,
    X: ArrayLike | None = None,
    *,
    shape: tuple[int, int] | None = None,
    names: Sequence[str] | None = None,
    path: File | None = None,
) -> Figure:
    """Show up to ten stored patterns, inputs and what they recall, with Hopfield's energy.

    Parameters
    ----------
    network : fitted AutoAssociator or Hopfield
    X : array or DataFrame, optional
        The inputs, with NaN for an unknown pixel. By default, the stored patterns with a tenth of
        their pixels flipped.
    shape : (rows, columns), optional
        Of one picture. By default it is as square as can be.
    names : list of str, optional
        Of the stored patterns.
    path : str or Path, optional
        A PNG, SVG or PDF file to write. By default the figure is pyplot's.

    Returns
    -------
    Figure
    """
    view = memory_view_of(network, X, names)
    shape = picture_shape(view.stored.shape[1], shape)
    recalled = view.recalled[:MOST_SHOWN]
    bands = {
        "stored": (view.stored, view.stored_names),
        "input": (view.probes, view.probe_names),
        "recalled": (recalled, [view.reached(pattern) for pattern in recalled]),
    }
    across = min(MOST_SHOWN, max(len(view.stored), len(view.probes)))
    width = 0.4 + PICTURE * across
    height = 3 * (0.35 + np.clip(PICTURE * shape[0] / shape[1], 0.6, 1.6))
    cells: GridSpecBase
    if view.loop():
        figure = new_figure(width + 5, max(height, 4), path)
        halves = figure.add_gridspec(1, 2, width_ratios=[width, 4.6])
        energy(view, ax=figure.add_subplot(halves[1]))
        cells = halves[0].subgridspec(3, across)
    else:
        figure = new_figure(width, height, path)
        cells = figure.add_gridspec(3, across)

    for row, (stage, (patterns, titles)) in enumerate(bands.items()):
        for column, pattern in enumerate(patterns[:MOST_SHOWN]):
            ax = figure.add_subplot(cells[row, column], xticks=[], yticks=[])
            ax.imshow(pattern.reshape(shape), "gray_r", vmin=-1, vmax=1)
            ax.set_title(short(titles[column], 14), size=10, **as_typed(titles[column]))
            if column == 0:
                ax.set_ylabel(stage, size=12)
    save(figure, path)
    return figure


def energy(network: Any, X: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot a Hopfield network's energy while it settles, from each of up to ten inputs.

    Parameters
    ----------
    network : fitted Hopfield
    X : array or DataFrame, optional
        The inputs. By default, the stored patterns with a tenth of their pixels flipped.
    ax : Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
    """
    view = memory_view_of(network, X)
    loop = view.loop()
    if loop is None:
        raise ValueError("this plot needs a Hopfield network.")
    ax = axes_or_new(ax)
    keys: list[tuple[Artist, str]] = []
    for probe, name in zip(view.probes[:MOST_SHOWN], view.probe_names, strict=False):
        # The energy on the way is a signal inside the loop, so the loop's body is run by itself.
        start = (probe + 1) / 2 if view.binary_units else probe
        trace = cbd.simulate(loop.body, loop.limit, inputs={"p": start}, stop=loop.until)
        energies = trace["energy"]
        [line] = ax.plot(energies, marker="." if len(energies) < 30 else "")
        keys.append((line, name))
    legend(ax, keys)
    ax.grid(alpha=0.3)
    whole_ticks(ax.xaxis)
    label(ax, "Energy while settling", "step", "energy")
    return ax


def memory_view_of(network: Any, X: Any, names: Sequence[str] | None = None) -> MemoryView:
    """The view of a fitted memory. A MemoryView is returned as it is."""
    if isinstance(network, MemoryView):
        return network
    *steps, net = steps_of(network)
    if not is_memory(net):
        raise TypeError(f"expected an AutoAssociator or a Hopfield, not {type(net).__name__}.")
    diagram = net.recall_diagram_
    stored = np.where(net.patterns_ > 0, 1.0, -1.0)
    binary = coding_of(net.patterns_) == "binary"
    stored_names = numbered(len(stored)) if names is None else [str(name) for name in names]
    if len(stored_names) != len(stored):
        raise ValueError(f"there are {len(stored_names)} names for {len(stored)} stored patterns.")
    if X is None:
        probes = with_noise(stored[:MOST_SHOWN], seed=0)
        probe_names = [f"noisy {name}" for name in stored_names]
        X = named(net, (probes + 1) / 2 if binary else probes)
    else:
        X = transformed(steps, unmasked("X", X))
        probes = np.nan_to_num(2 * numbers(X) - 1 if binary else numbers(X))
        probe_names = [f"input {name}" for name in numbered(len(probes))]
    return MemoryView(
        diagram=diagram,
        stored=stored,
        stored_names=stored_names,
        probes=probes,
        probe_names=probe_names,
        recalled=np.where(net.predict(X) > 0, 1.0, -1.0),
        binary_units=getattr(net, "units", "") == "binary",
    )


def is_memory(net: Any) -> bool:
    return isinstance(net, models.AutoAssociator | models.Hopfield)


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def with_noise(patterns: Array, seed: int) -> Array:
    """Each pattern with a tenth of its pixels flipped, and at least one."""
    flips = max(1, patterns.shape[1] // 10)
    order = np.random.default_rng(seed).random(patterns.shape).argsort()
    return np.where(order < flips, -patterns, patterns)
