"""--plot: a model file and its answers, as the views that `cbd.models.plots` draws."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cbd import Array
from cbd.formats.model import Model
from cbd.models import plots
from cbd.models.grid import Grid
from cbd.models.plots.canvas import FontWarning
from cbd.models.plots.memories import MemoryView
from cbd.models.plots.view import View
from cbd.models.saving.preparation import OneHot
from cbd.models.scripts.answers import Answers
from cbd.models.scripts.printing import say_notes


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print a plot's warnings as the command's other notes are, with no line of code."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FontWarning)
        yield
    say_notes([str(warning.message) for warning in caught])


def plot_answers(
    path: str,
    answers: Answers,
    t: Array,
    curves: tuple[Sequence[float], Sequence[float]] = ((), ()),
    held: tuple[Answers, Array] | None = None,
    names: list[str] | None = None,
) -> None:
    """`t` is NaN where a target is not known. `held` is of a model trained without those rows."""
    view = view_of(answers, t, "training rows" if answers.are_training_rows(t) else "rows")
    view.names = names
    view.errors, view.validation_errors = curves
    held_out = view_of(*held, "held-out rows") if held else None
    with warnings_as_notes():
        plots.summary(view, held_out=held_out, path=path)


def view_of(answers: Answers, t: Array, rows: str) -> View:
    """What the plots need of a model and its answers. `rows` is what a title calls them."""
    model = answers.model
    facts = model.facts
    arrays = model.arrays
    one_hot = OneHot.from_facts(facts)  # prototypes have a column for each word, so the rows do too

    def outputs(answers: Answers) -> Array:
        return answers.trace["winner"][:, None] if answers.task == "clustering" else answers.y

    def predict(x: Array) -> Array:
        return outputs(Answers(model, one_hot.inverse(x), answers.backend))

    classes = answers.classes
    if classes and (t == -1).any():
        t = np.where(t == -1, len(classes), t)
        classes = [*classes, "(new)"]
    view = View(
        network=model.network,
        task=answers.task,
        features=one_hot.names(facts),
        targets=facts["targets"],
        classes=classes,
        predict=predict,
        x=one_hot.of(answers.x),
        y=outputs(answers),
        t=t,
        rows=rows,
        bounds=one_hot.of(np.array([arrays["low"], arrays["high"]])),
        prototypes=arrays.get("prototypes"),
        prototype_classes=arrays.get("prototype_classes"),
    )
    if model.network == "som":
        view.heights = arrays["heights"]
        view.grid = Grid(view.heights.shape, facts["topology"])
        view.colours = bool(re.search("rgb|colou?r", Path(facts.get("source", "")).name.lower()))
    return view


def plot_recall(path: str, model: Model, probes: Array, names: list[str], recalled: Array) -> None:
    """Pixels are -1 or +1, and 0 if unknown."""
    view = MemoryView(
        diagram=model.diagram,
        stored=model.arrays["stored"],
        stored_names=model.facts["names"],
        probes=probes,
        probe_names=names,
        recalled=recalled,
    )
    with warnings_as_notes():
        plots.recall(view, shape=model.facts["shape"], path=path)
