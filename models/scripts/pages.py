"""What --draw makes of a network: a picture of its diagram or, for .html, a page that runs it."""

import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cbd
from cbd import Array
from cbd.cli.console import count
from cbd.formats.model import Model
from cbd.models.saving.networks import MEMORIES
from cbd.models.scripts.dataset import Dataset

MOST_NUMBERS = 8_000_000  # of the inputs of the steps that a page learns from
MOST_SAMPLES = 300_000  # numbers of distinct samples, which the page holds once each
POINTS = {"competitive": "W", "som": "W", "lvq": "W", "rbf": "centres"}  # units that are places


def is_page(path: str) -> bool:
    return Path(path).suffix.lower() == ".html"


def draw_learning(path: str, estimator: Any, data: Dataset, options: Namespace) -> None:
    """Draw the training diagram. A page repeats the fit, from the same start, in the same order."""
    from cbd.models.estimators.replay import replay  # these load scikit-learn
    from cbd.models.scripts.fitting import prepared, targets_for

    d = estimator.training_diagram_
    if not is_page(path):
        return cbd.draw(d, path)
    x, inward = prepared(data, options)
    y, _ = targets_for(estimator, data, options)
    steps = replay(estimator, x, y, MOST_NUMBERS if x.size <= MOST_SAMPLES else MOST_SAMPLES // 2)
    trace = cbd.simulate(d, inputs=steps.inputs, record=list(d.inputs), backend=options.backend)
    lesson = cbd.drawing.Lesson(epoch=steps.epoch if trace.steps >= 3 * steps.epoch else 1)
    if not steps.is_whole:
        epochs = trace.steps // steps.epoch
        part = count(epochs, "epoch") if epochs else count(trace.steps, "step")
        print(f"Note: the page has room for only the first {part}.")
        lesson = lesson._replace(note=f"This is only the first {part} of the fit.")
    whole = np.isfinite(x).all(axis=1)  # a map also learns from rows with gaps, which are no points
    if x.shape[1] == 2 and whole.any():
        lesson = in_the_plane(lesson, estimator, data, y)
        lesson = lesson._replace(
            samples=x[whole],
            labels=None if lesson.labels is None else np.asarray(lesson.labels)[whole],
            points=POINTS.get(options.network),
            axes=inward.one_hot.names(data.facts),
            centre=inward.scale.centre,
            spread=inward.scale.spread,
        )
    cbd.draw(d, path, trace, lesson=lesson)


def in_the_plane(
    lesson: "cbd.drawing.Lesson", estimator: Any, data: Dataset, y: Any
) -> "cbd.drawing.Lesson":
    """Say what colours the plane of two inputs: a class, a value, or the unit that wins."""
    recall = estimator.recall_diagram_.copy()
    values = "net" if "net" in recall.outputs else "y"
    task = data.facts["task"]
    if hasattr(estimator, "grid_"):
        return lesson._replace(edges=estimator.grid_.neighbours())
    if task == "clustering":
        units = [f"unit {number}" for number in range(len(estimator.weights_))]
        return lesson._replace(recall=recall, classes=units)
    if task == "classification":
        if "winner" not in recall.outputs:  # an associator has a unit for each class
            recall.output("winner", recall[values].argmax())
        classes = data.facts["classes"]
        return lesson._replace(recall=recall, labels=data.t[:, 0], classes=classes)
    return lesson._replace(recall=recall, answer=values, labels=np.reshape(y, (len(y), -1))[:, 0])


def draw_storing(path: str, training: cbd.Diagram, pixels: Array, shape: tuple[int, int]) -> None:
    """A memory's page stores a pattern a step."""
    if not is_page(path):
        return cbd.draw(training, path)
    trace = cbd.simulate(training, inputs={"p": pixels}, record="p")
    cbd.draw(training, path, trace, pictures={"p": shape})


def draw_network(path: str, model: Model, trace: cbd.Trace) -> None:
    """Draw a model with its network's box open, and a map's distances laid out like its units."""
    d = model.diagram
    opened = [name for name in d.groups if re.fullmatch(r"(model/)?network(/layer \d+)?", name)]
    pictures: dict[str, Any] = {}
    heights = model.arrays.get("heights")
    if heights is not None and heights.size >= 25 and "network/distances" in d.names:
        pictures["network/distances"] = heights.shape  # fewer are drawn as a column
    columns = columns_of(model)
    lesson = cbd.drawing.Lesson(columns=columns)
    answers = [name for name in columns if name in d.outputs]
    cbd.draw(d, path, trace, open=opened, pictures=pictures, plots=answers, lesson=lesson)


def columns_of(model: Model) -> dict[str, list[tuple[str, Sequence[str]]]]:
    """What the numbers of its input and of its answer are called in the user's table."""
    d = model.diagram
    facts = model.facts
    words = facts.get("words") or [()] * len(facts["features"])
    columns = {name: list(zip(facts["features"], words, strict=True)) for name in d.inputs}
    if facts["task"] in ("regression", "patterns"):
        return columns | {"y": [(name, ()) for name in facts["targets"]]}
    answer = "label" if "label" in d.outputs else "winner"
    return columns | {answer: [(answer, facts["classes"])]}


def draw_answer(path: str, model: Model, row: Array) -> None:
    """A network's answer to one row. The page of one that settles has a step for each round."""
    d = model.diagram
    trace = cbd.simulate(d, 1, inputs=dict.fromkeys(d.inputs, row), record=True)
    if model.network not in MEMORIES:
        return draw_network(path, model, trace)
    shape = tuple(model.facts["shape"])
    node = next((node for node in d.nodes if isinstance(node.block, cbd.Loop)), None)
    if node is None or not is_page(path):
        return cbd.draw(d, path, trace, pictures={"p": shape, "recalled": shape})
    loop: Any = node.block
    probe = {"p": trace[node.inputs[0].path][0]}
    settling = loop.body.copy()
    settling.name = f"{d.name}, settling"
    rounds = cbd.simulate(settling, loop.limit, inputs=probe, stop=loop.until)
    cbd.draw(settling, path, rounds, pictures={"p": shape, "state": shape}, plots=["energy"])
