"""One picture each, drawn on the axes given."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cbd import Array
from cbd.models.scripts.answers import Answers

MOST_POINTS, MOST_ROWS = 3000, 40
ERRORS = {
    "perceptron": "share of rows wrong",
    "lvq": "share of rows wrong",
    "mlp": "mean cost",
    "competitive": "mean distance to the winner",
    "som": "mean distance to the winner",
}


def short(text: str, most: int = 20) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def colours(numbers: Any) -> Array:
    """Ten strong colours and then ten pale ones. A class that is not known is white."""
    numbers = np.nan_to_num(numbers, nan=-1).astype(int)
    palette = colormaps["tab20"]((2 * numbers + numbers // 10 % 2) % 20)
    return np.where(numbers[..., None] < 0, 1, palette)


def class_legend(axes: Axes, classes: list[str], below: float) -> None:
    names, inks = list(map(short, classes)), colours(np.arange(len(classes)))
    dots = [Line2D([], [], marker="o", linestyle="", color=ink) for ink in inks]
    across = max(1, 60 // (max(map(len, names)) + 5))
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -below), "ncols": across}
    axes.legend(dots, names, frameon=False, handletextpad=0, columnspacing=0.3, **place)


def learning_curve(axes: Axes, errors: Sequence[float], network: str) -> None:
    axes.plot(np.arange(1, len(errors) + 1), errors, marker="." if len(errors) < 30 else "")
    axes.set(title="Learning curve", xlabel="epoch", ylim=(0, None))
    axes.set_ylabel(ERRORS.get(network, "mean squared error"))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def energy(axes: Axes, energies: list[Array], names: list[str]) -> None:
    lines = [axes.plot(e, marker="." if len(e) < 30 else "")[0] for e in energies]
    axes.set(title="Energy while settling", xlabel="step", ylabel="energy")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.legend(lines, map(short, names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def plane(answers: Answers) -> tuple[Callable[[Array], Array], Array, Array, list[str]]:
    """A plane through the inputs: the way onto it, its origin, its two axes and their names."""
    x, names = answers.x, answers.model.facts["features"]
    if len(names) <= 2 or len(x) <= 2:  # two rows span no plane of their own
        axes = np.eye(2, len(names))
        return lambda points: points @ axes.T, x.mean(0) * (1 - axes.sum(0)), axes, [*names, ""][:2]
    reach = answers.model.arrays["high"] - answers.model.arrays["low"]
    origin, unit = x.mean(0), np.where(reach > 0, reach, 1)
    sample = x[:: len(x) // 1000 + 1]
    axes = np.linalg.svd((sample - origin) / unit, full_matrices=False).Vh[:2]
    names = ["principal component 1", "principal component 2"]
    return lambda points: (points - origin) / unit @ axes.T, origin, axes * unit, names


def regions(axes: Axes, answers: Answers, t: Array) -> None:
    """The answer at every point of a plane, under the rows in the colours of their targets."""
    model, every = answers.model, len(answers.x) // MOST_POINTS + 1
    project, origin, directions, names = plane(answers)
    points, flat = project(answers.x[::every]), len(origin) <= 2
    seen = np.vstack([points, project(np.array([model.arrays["low"], model.arrays["high"]]))])
    seen = seen if flat or len(points) <= 2 else points
    margin = np.where(np.ptp(seen, axis=0) > 0, 0.15 * np.ptp(seen, axis=0), 1)
    low, high = seen.min(0) - margin, seen.max(0) + margin
    side = min(400, int(np.sqrt(1e7 / len(origin))))
    grid = np.stack(np.meshgrid(*np.linspace(low, high, side).T), axis=-1).reshape(-1, 2)
    ground = Answers(model, origin + grid @ directions, answers.backend).y.reshape(side, side)
    extent = low[0], high[0], low[1], high[1]
    axes.imshow(colours(ground), alpha=0.25, origin="lower", extent=extent, aspect="auto")

    truth = t if np.isfinite(t).any() else answers.y
    size, inks = 40 if len(points) < 50 else 14, colours(truth[::every, 0])
    axes.scatter(points[:, 0], points[:, 1], size, inks, edgecolors="black", linewidths=0.3)
    if "prototypes" in model.arrays:
        axes.plot(*project(model.arrays["prototypes"]).T, "k+", markersize=9)
    if 0 < len(answers.classes) <= 20:
        class_legend(axes, answers.classes, below=0.13)
    title = "Decision regions" if flat else f"Decision regions, in a slice of {len(origin)} inputs"
    axes.set(title=title, xlabel=names[0], ylabel=names[1])
    if not names[1]:
        axes.set_yticks([])


def confusion(axes: Axes, answers: Answers, t: Array) -> None:
    names, known = [short(name, 15) for name in answers.classes], t[:, 0] >= 0
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (t[known, 0].astype(int), answers.y[known, 0].astype(int)), 1)
    axes.imshow(counts, "Blues", vmin=0)
    for row, column in np.argwhere(counts):
        ink = "white" if counts[row, column] > counts.max() / 2 else "black"
        size = min(9, 90 / len(names))
        axes.text(column, row, counts[row, column], color=ink, size=size, ha="center", va="center")
    slant: Any = {"rotation": 40, "ha": "right"} if len("".join(names)) > 30 else {}
    axes.set_xticks(range(len(names)), names, **slant)
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Confusion matrix", xlabel="prediction", ylabel="target")


def fitted(axes: Axes, answers: Answers, t: Array, target: int) -> None:
    """The curve, where there is one input. Otherwise the predictions against the targets."""
    model, every = answers.model, len(t) // MOST_POINTS + 1
    x, y, truth = answers.x[::every], answers.y[::every, target], t[::every, target]
    name, known = model.facts["targets"][target], np.isfinite(truth).any()
    if x.shape[1] == 1:
        ends = np.concatenate([x[:, 0], model.arrays["low"], model.arrays["high"]])
        line = np.linspace(ends.min(), ends.max(), 400)[:, None]
        axes.scatter(x, truth if known else y, 12, label="target" if known else "prediction")
        axes.plot(line, Answers(model, line, answers.backend).y[:, target], "C1", label="network")
        axes.set(title=name, xlabel=model.facts["features"][0], ylabel=name)
        axes.legend()
    elif known:
        axes.scatter(truth, y, 12)
        axes.axline((y[0], y[0]), slope=1, color="grey", linewidth=0.8)
        axes.set(title=name, xlabel="target", ylabel="prediction")
    else:
        axes.scatter(np.arange(1, len(t) + 1, every), y, 12)
        axes.set(title=name, xlabel="row", ylabel="prediction")


def patterns(axes: Axes, answers: Answers, t: Array) -> None:
    y, t, names = answers.y[:MOST_ROWS], t[:MOST_ROWS], answers.model.facts["targets"]
    edges = np.arange(len(names) + 1) + 0.5, np.arange(len(y) + 1) + 0.5
    axes.pcolormesh(*edges, y > 0, cmap="gray_r", vmin=0, vmax=1.3, edgecolor="grey", linewidth=0.5)
    wrong = np.argwhere(np.isfinite(t) & (y != t)) + 1
    axes.scatter(wrong[:, 1], wrong[:, 0], color="red", marker="x")
    if len(names) <= 12:
        axes.set_xticks(range(1, len(names) + 1), [short(name, 10) for name in names])
    axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.set(title="Recalled: dark is on, a cross is wrong", ylabel="row")
    axes.set_ylim(len(y) + 0.5, 0.5)
