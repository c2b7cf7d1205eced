"""Which panels --plot shows for each network, and how they are written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbd import Array
from cbd.formats.atomic import replacing
from cbd.models.scripts import maps, panels
from cbd.models.scripts.answers import Answers

MOST_PLANES, MOST_TARGETS, MOST_CLASSES = 12, 5, 30


@contextmanager
def figure(path: str, width: float, height: float) -> Iterator[Figure]:
    # A name such as "$5 to $9" is the user's text, not a formula.
    with rc_context({"text.parse_math": False, "font.size": 9, "axes.titlesize": 10}):
        page = Figure((width, height), dpi=150, layout="constrained")
        yield page
        with replacing(path) as stream:
            page.savefig(stream, format=Path(path).suffix[1:].lower())


def plot_answers(
    path: str,
    answers: Answers,
    t: Array,
    estimator: Any = None,
    held: tuple[Answers, Array] | None = None,
    names: list[str] | None = None,
) -> None:
    """`t` is NaN where a target is not known."""
    errors = getattr(estimator, "errors_", estimator)
    model, known = answers.model, np.isfinite(t).any()
    main: list[Callable[[Axes], None]] = []
    if errors:
        main += [partial(panels.learning_curve, errors=errors, network=model.network)]
    if model.network == "som":
        main += [partial(maps.u_matrix, answers=answers, t=t)]
    elif answers.task == "patterns":
        main += [partial(panels.patterns, answers=answers, t=t)]
    elif answers.task == "regression":
        shown = range(min(t.shape[1], MOST_TARGETS))
        main += [partial(panels.fitted, answers=answers, t=t, target=i) for i in shown]
    else:
        main += [partial(panels.regions, answers=answers, t=t)]
    if answers.task == "classification" and known and len(answers.classes) <= MOST_CLASSES:
        main += [partial(panels.confusion, answers=answers, t=t)]

    if model.network != "som":
        down = -(-len(main) // 3)
        across = -(-len(main) // down)
        with figure(path, 4.6 * across, 4.3 * down) as page:
            for i, panel in enumerate(main, 1):
                panel(page.add_subplot(down, across, i))
        return
    planes = min(answers.x.shape[1], MOST_PLANES)
    across, down = min(max(planes, 3), 4), -(-planes // 4)
    with figure(path, 11, 5.5 + 2.4 * down) as page:
        halves = page.add_gridspec(2, height_ratios=[5.5, 2.4 * down])
        top, bottom = page.add_subfigure(halves[0]), page.add_subfigure(halves[1])
        widths = top.add_gridspec(1, len(main), width_ratios=[2, 3][-len(main) :])
        for i, panel in enumerate(main):
            panel(top.add_subplot(widths[i]))
        # Where there are too many inputs to show, those that vary most across the map.
        spreads = model.arrays["prototypes"].std(0)
        for i, feature in enumerate(sorted(np.argsort(-spreads)[:planes]), 1):
            maps.component(bottom.add_subplot(down, across, i), model, feature)
        which = f", of the {planes} inputs that vary most" * (planes < len(spreads))
        bottom.suptitle("Component planes" + which, size=10)


def plot_recall(
    path: str,
    bands: dict[str, Array],
    names: list[str],
    shape: tuple[int, int],
    energies: list[Array],
) -> None:
    """A band of pictures for each stage of recall, and beside them any energies."""
    width, beside = 0.4 + 1.1 * len(names), 4.5 * bool(energies)
    height = max(0.3 + len(bands) * np.clip(1.1 * shape[0] / shape[1], 0.9, 1.6), beside * 0.7)
    with figure(path, width + beside, height) as page:
        parts = page.add_gridspec(1, 2, width_ratios=[width, beside or 1e-3])
        cells = parts[0].subgridspec(len(bands), len(names))
        for row, (stage, patterns) in enumerate(bands.items()):
            for column, pattern in enumerate(patterns):
                axes = page.add_subplot(cells[row, column])
                axes.imshow(pattern.reshape(shape), "gray_r", vmin=-1, vmax=1)
                axes.set(xticks=[], yticks=[], ylabel=stage * (column == 0))
                axes.set_title(panels.short(names[column], 12) * (row == 0))
        if energies:
            panels.energy(page.add_subplot(parts[1]), energies, names)
